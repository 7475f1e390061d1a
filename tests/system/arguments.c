/* A bad argument gets a clear error, writes no result and disturbs nothing. */
#include "tests/system/harness/harness.h"

/* The options of a later release, with one more field. */
#define GROWN(type)     \
    struct {            \
        type known;     \
        uint64_t added; \
    }

TEST(runtime_calls_check_their_arguments)
{
    tp_runtime *made = NULL;
    pid_t pid;

    expect_invalid(tp_runtime_open(NULL, NULL), "");
    expect_invalid(tp_runtime_open(&(tp_runtime_options){0}, &made), "size");
    expect_invalid(tp_runtime_open(RUNTIME_OPTIONS(.flags = 1U << 31), &made), "flag");
    expect_invalid(tp_runtime_supervisor_pid(NULL, &pid), "");
    expect_invalid(tp_runtime_supervisor_pid(runtime, NULL), "");
    expect(!made);
}

NEARBY_POOL_TEST(opening_a_pool_checks_its_arguments)
{
    const tp_pool_options *bad_options[] = {
        &(tp_pool_options){0},
        POOL_OPTIONS(.flags = 1U << 31),
        POOL_OPTIONS(.grace_ms = -2),
        POOL_OPTIONS(.start_timeout_ms = -2),
        POOL_OPTIONS(.program = FIXTURE("program-1"), .module = MODULE("module-1")),
        POOL_OPTIONS(.program = FIXTURE("program-1"), .flags = TP_POOL_BUILTIN),
    };
    tp_pool *pool = NULL;

    expect_invalid(tp_pool_process(NULL, 1, 1, NULL, &pool), "");
    expect_invalid(tp_pool_threads(NULL, 1, 1, NULL, &pool), "");
    expect_invalid(tp_pool_local(NULL, 1, 1, NULL, &pool), "");
    expect_invalid(try_pool(1, 1, NULL, NULL), "");
    expect_invalid(try_pool(TP_MAX_WORKERS + 1, 1, NULL, &pool), "4096");
    expect_invalid(try_pool(1, 0, NULL, &pool), "admission");
    expect_invalid(try_pool(1, TP_MAX_ADMISSION + 1, NULL, &pool), "65535");
    for (size_t i = 0; i < ARRAY_SIZE(bad_options); i++)
        expect_that(try_pool(1, 1, bad_options[i], &pool) == TP_INVALID_ARGUMENT,
                    "bad options %zu were not refused as invalid", i);
    expect(!pool);
    expect_workers(open_pool(1, 1), 1);
}

TEST(pool_calls_check_their_arguments)
{
    tp_pool *pool = open_pool(1, 1);
    tp_task *task;
    int descriptor;

    expect_invalid(tp_pool_health(NULL), "");
    expect_invalid(tp_pool_descriptor(NULL, &descriptor), "");
    expect_invalid(tp_pool_descriptor(pool, NULL), "");
    expect_invalid(tp_pool_next(NULL, 0, &task), "");
    expect_invalid(tp_pool_next(pool, 0, NULL), "");
    expect_invalid(tp_pool_next(pool, -2, &task), "");
    expect_ok(tp_pool_health(pool));
}

TEST(scope_calls_check_their_arguments)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = NULL;
    tp_task *task;

    expect_invalid(tp_scope_failfast(NULL, TP_FOREVER, &scope), "");
    expect_invalid(tp_scope_failfast(pool, TP_FOREVER, NULL), "");
    expect_invalid(tp_scope_failfast(pool, -2, &scope), "");
    expect_invalid(tp_scope_collectall(pool, INT64_MIN, &scope), "");
    expect(!scope);
    expect_invalid(tp_scope_next(NULL, 0, &task), "");
    expect_invalid(tp_scope_join(NULL, 0, NULL, NULL), "");
    expect_invalid(tp_scope_cancel(NULL, NULL), "");
    expect_invalid(tp_scope_kill(NULL, NULL), "");
    expect_invalid(tp_scope_finish(NULL), "");
    expect_invalid(tp_scope_abort(NULL, NULL), "");

    scope = failfast(pool, TP_FOREVER);
    expect_invalid(tp_scope_next(scope, 0, NULL), "");
    expect_invalid(tp_scope_next(scope, -2, &task), "");
    expect_invalid(tp_scope_join(scope, -2, NULL, NULL), "");
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}

TEST(a_bad_submit_makes_no_child)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);
    const tp_submit_options *bad_options[] = {
        &(tp_submit_options){0},
        SUBMIT_OPTIONS(.flags = 1U << 31),
        SUBMIT_OPTIONS(.run_limit_ms = -2),
        SUBMIT_OPTIONS(.trace_identity = format("%*s", 100000, "")),
    };
    tp_task *task = NULL;

    expect_invalid(tp_scope_submit(NULL, "echo", NULL, &task), "");
    expect_invalid(tp_scope_submit(scope, NULL, NULL, &task), "");
    expect_invalid(tp_scope_submit(scope, "", NULL, &task), "name");
    expect_invalid(tp_scope_submit(scope, format("%0256d", 0), NULL, &task), "255");
    expect_invalid(tp_scope_submit_with(scope, "echo", NULL, NULL, -2, &task), "");
    for (size_t i = 0; i < ARRAY_SIZE(bad_options); i++)
        expect_that(tp_scope_submit_with(scope, "echo", NULL, bad_options[i], 0, &task) ==
                        TP_INVALID_ARGUMENT,
                    "bad options %zu were not refused as invalid", i);
    expect(!task);
    expect_error(tp_scope_next(scope, 0, &task), TP_NOTHING_OUTSTANDING, "");
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_ok(tp_scope_finish(scope));
}

TEST(task_calls_check_their_arguments)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_submit(scope, "succeed");
    const tp_completion *done;

    expect_invalid(tp_task_wait(NULL, 0, &done), "");
    expect_invalid(tp_task_wait(job->task, -2, &done), "");
    expect_invalid(tp_task_cancel(NULL, NULL), "");
    expect_job(job, SUCCEEDED);
}

TEST(a_reason_past_the_limit_cancels_nothing)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "obey");
    const tp_value *too_large = zeros_value(TP_MAX_REASON_SIZE - DOCUMENT_OVERHEAD + 1);

    expect_invalid(tp_task_cancel(job->task, too_large), "1024");
    expect_invalid(tp_scope_cancel(scope, too_large), "1024");
    expect_invalid(tp_scope_kill(scope, too_large), "1024");
    expect_invalid(tp_scope_abort(scope, too_large), "1024");
    job_proceed(job);
    expect_job(job, SUCCEEDED);

    job = job_start(scope, "obey");
    expect_ok(tp_task_cancel(job->task, zeros_value(TP_MAX_REASON_SIZE - DOCUMENT_OVERHEAD)));
    expect_equal(size_of_binary(detail_of(job->task, "reason")),
                 TP_MAX_REASON_SIZE - DOCUMENT_OVERHEAD);
}

TEST(options_may_grow_while_what_is_unknown_is_zero)
{
    GROWN(tp_runtime_options) for_runtime = {.known.size = sizeof for_runtime};
    GROWN(tp_pool_options) for_pool = {.known.size = sizeof for_pool};
    GROWN(tp_submit_options) for_submit = {.known.size = sizeof for_submit};
    tp_runtime *other_runtime;
    tp_pool *other_pool;

    reopen_runtime(&for_runtime.known);
    tp_pool *pool = open_pool_with(1, 1, &for_pool.known);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    expect_end(submit_with(scope, "echo", NULL, &for_submit.known), SUCCEEDED);

    for_runtime.added = for_pool.added = for_submit.added = 1;
    expect_invalid(tp_runtime_open(&for_runtime.known, &other_runtime), "");
    expect_invalid(tp_pool_process(runtime, 1, 1, &for_pool.known, &other_pool), "");
    expect_invalid(tp_scope_submit_with(scope, "echo", NULL, &for_submit.known, 0, NULL), "");
}

TEST(destructors_accept_null_and_leave_the_last_error)
{
    expect_invalid(tp_scope_finish(NULL), "");

    const char *error = format("%s", tp_last_error());

    tp_task_abandon(NULL);
    tp_scope_free(NULL);
    tp_pool_close(NULL);
    tp_runtime_close(NULL);
    ck_assert_str_eq(tp_last_error(), error);
}
