/* Tasks that belong to their pool, and scopes that outlive their runtime. */
#include "tests/system/harness/distance.h"
#include "tests/system/harness/fibers.h"

static struct job *detach(tp_pool *pool, const char *target, const tp_submit_options *options)
{
    struct job *job = &board()->jobs[board()->job_count++];

    expect_ok(tp_pool_submit_detached(pool, target, integer_value(job_number(job)), options,
                                      PATIENCE_MS));
    return job;
}

static void await_idleness(tp_pool *pool)
{
    eventually(tp_pool_queued(pool) + tp_pool_running(pool) == 0);
}

POOL_TEST(detached_tasks_run_with_nobody_collecting_them)
{
    tp_pool *pool = open_pool(2, 4);

    for (int i = 0; i < laps(2000); i++)
        detach(pool, "succeed", NULL);
    await_jobs(board()->jobs, board()->job_count);
    await_idleness(pool);
    expect_error(tp_pool_next(pool, 0, &(tp_task *){NULL}), TP_WOULD_BLOCK, "");
    expect_ok(tp_pool_check_detached(pool));
    expect_ok(tp_pool_close(pool));
}

static void stream_detached(tp_pool *pool, int count)
{
    for (int i = 0; i < count; i++)
        expect_ok(tp_pool_submit_detached(pool, i % 8 ? "echo" : "no_such_target", NULL, NULL,
                                          TP_FOREVER));
    await_idleness(pool);
}

TEST(detached_tasks_that_have_ended_take_no_memory)
{
    tp_pool *pool = open_pool(2, 64);

    stream_detached(pool, 8000);

    int64_t before = status_field(getpid(), "RssAnon");

    stream_detached(pool, 80000);
    ck_assert_int_lt(status_field(getpid(), "RssAnon") - before, 512);
    expect_error(tp_pool_check_detached(pool), TP_TASK_FAILURE, "11000");
}

POOL_TEST(failures_of_detached_tasks_are_reported_once_and_stop_nobody)
{
    tp_pool *pool = open_light_pool(1, 8);
    struct job *survivor = detach(pool, "doze", NULL);

    for (int i = 0; i < 17; i++)
        detach(pool, "fail", NULL);
    eventually(tp_pool_queued(pool) + tp_pool_running(pool) == 1);
    expect_error(tp_pool_check_detached(pool), TP_TASK_FAILURE, "job 1 failed");
    expect_text(tp_last_error(), "17");
    expect_ok(tp_pool_check_detached(pool));
    expect_equal(survivor->saw_stop, 0);
    detach(pool, "doze", SUBMIT_OPTIONS(.run_limit_ms = 1));
    eventually(tp_pool_check_detached(pool) == TP_TASK_FAILURE);
    expect_text(tp_last_error(), "run limit");
}

TEST(the_crash_of_a_detached_task_is_reported)
{
    tp_pool *pool = open_pool(1, 1);

    detach(pool, "abort", NULL);
    expect_service(pool);
    expect_error(tp_pool_check_detached(pool), TP_TASK_FAILURE, "signal 6");
}

POOL_TEST(a_pools_close_cancels_its_detached_tasks_and_that_is_no_failure)
{
    tp_pool *pool = open_light_pool(1, 4);

    for (int i = 0; i < 6; i++)
        detach(pool, "doze", NULL);
    await_jobs(board()->jobs, 4);
    expect_ok(tp_pool_close(pool));
    for (int i = 0; i < 6; i++)
        expect_equal(board()->jobs[i].saw_stop, i < 4);
}

POOL_TEST(a_close_reports_the_failure_that_nobody_asked_about)
{
    tp_pool *pools[] = {open_pool(1, 2), open_pool(1, 2)};

    for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
        detach(pools[i], "fail", NULL);
        await_word(&detach(pools[i], "doze", NULL)->runs);
    }
    expect_error(tp_pool_close(pools[0]), TP_TASK_FAILURE, "job 0 failed");
    expect_error(tp_runtime_close(STEAL(runtime)), TP_TASK_FAILURE, "job 2 failed");
}

POOL_TEST(a_detached_task_takes_admission)
{
    tp_pool *pool = open_pool(1, 1);

    detach(pool, "doze", NULL);
    expect_error(tp_pool_submit_detached(pool, "echo", NULL, NULL, 0), TP_BACKPRESSURE, "");
    expect_error(tp_pool_submit_detached(pool, "echo", NULL, NULL, 1), TP_TIMEOUT, "");
    expect_invalid(tp_pool_submit_detached(pool, NULL, NULL, NULL, 0), "");
    expect_invalid(tp_pool_submit_detached(NULL, "echo", NULL, NULL, 0), "");
    expect_ok(tp_pool_close(pool));
}

static tp_status detach_when_there_is_room(UNUSED tp_context *context, void *pool)
{
    return tp_pool_submit_detached(pool, "echo", NULL, NULL, TP_FOREVER);
}

/* The hog keeps the submitter from looking until the close is over. */
TEST(a_close_refuses_the_detached_task_that_was_waiting_for_room)
{
    use_pool_kind(count_pool_kinds() - 1);

    tp_pool *full = open_pool(1, 1);
    SCOPE *scope = collectall(open_light_pool(1, 4), TP_FOREVER);

    detach(full, "doze", NULL);

    tp_task *submitter = spawn_errand(scope, detach_when_there_is_room, full);
    struct job *hog = job_start(scope, "succeed");

    expect_ok(tp_pool_close(full));
    job_proceed(hog);
    expect_end(submitter, FAILED);
    expect_text(message_of(submitter), "closed");
}

TARGET(detach_a_failure)
{
    detach(pool_of(context), "fail", NULL);
    await_idleness(pool_of(context));
    return TP_OK;
}

TEST(a_worker_logs_the_failure_of_a_task_that_was_detached_in_it)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);

    submit(scope, "detach_a_failure", NULL);
    expect_ok(tp_scope_finish(scope));
    expect_ok(tp_runtime_close(STEAL(runtime)));
    expect_text(read_file(LOG), "job 0 failed");
}

static const struct {
    int signal;
    tp_status status;
} ends[] = {{SIGKILL, TP_PROVIDER_FAILURE}, {SIGTERM, TP_SHUTTING_DOWN}};

TEST_EACH(a_pool_with_no_supervisor_refuses_detached_tasks_and_reports_those_it_lost, ends)
{
    tp_pool *pool = open_pool(1, 2);

    await_word(&detach(pool, "doze", NULL)->runs);
    signal_descendant(supervisor_pid(), ends[round].signal);
    eventually(tp_pool_health(pool) != TP_OK);
    await_idleness(pool);
    expect_error(tp_pool_submit_detached(pool, "echo", NULL, NULL, 0), ends[round].status, "");
    expect_error(tp_pool_check_detached(pool), TP_TASK_FAILURE, "supervisor");
}

TARGET(detach_and_doze)
{
    detach(pool_of(context), "park", NULL);
    return tp_sleep(HOUR_MS);
}

NEARBY_POOL_TEST(a_detached_task_outlives_the_task_that_submitted_it)
{
    TURNSTILE *turnstile = open_turnstile();
    tp_pool *pool = open_light_pool(1, 4);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    tp_task *parent = submit(scope, "detach_and_doze", NULL);
    struct job *orphan = board()->jobs;

    await_word(&orphan->runs);
    expect_ok(tp_scope_abort(scope, NULL));
    expect_end(parent, CANCELLED);
    let_time_pass(MOMENT_MS);
    expect_equal(orphan->saw_stop, 0);
    expect_ok(tp_pool_close(pool));
    expect_equal(orphan->saw_stop, 1);
}

POOL_TEST(closing_a_runtime_ends_its_open_scopes_and_reports_the_leak)
{
    SCOPE *first = collectall(open_light_pool(1, 4), TP_FOREVER);
    SCOPE *second = failfast(open_pool(1, 1), TP_FOREVER);
    struct job *jobs = start_jobs(first, "doze", 3);

    start_jobs(second, "doze", 1);
    expect_error(tp_runtime_close(STEAL(runtime)), TP_SCOPE_LEAKED, "2 scopes");
    for (int i = 0; i < 4; i++) {
        expect_equal(jobs[i].saw_stop, 1);
        expect_job(&jobs[i], POOL_CLOSED);
    }
}

POOL_TEST(scopes_that_were_finished_aborted_or_freed_are_no_leak)
{
    tp_pool *pool = open_light_pool(1, 4);
    SCOPE *finished = collectall(pool, TP_FOREVER);
    SCOPE *aborted = collectall(pool, TP_FOREVER);
    tp_scope *freed = collectall(pool, TP_FOREVER);

    job_submit(finished, "fail");
    job_submit(aborted, "doze");
    job_submit(freed, "doze");
    detach(pool, "doze", NULL);
    expect_error(tp_scope_finish(finished), TP_TASK_FAILURE, "");
    expect_ok(tp_scope_abort(aborted, NULL));
    tp_scope_free(freed);
    expect_ok(tp_runtime_close(STEAL(runtime)));
}
