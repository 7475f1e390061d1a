/* Workers that take their tasks instead of being called. */
#include "tests/system/harness/named.h"
#include "tests/system/harness/pulling.h"

#define PULLER FIXTURE("puller")
#define PULL_OPTIONS(...) (&(tp_pull_options){.size = sizeof(tp_pull_options), __VA_ARGS__})

static tp_pool *open_pullers(uint32_t workers)
{
    if (pools_are_local())
        return open_pool_with(workers, 16,
                              POOL_OPTIONS(.pull = PULL_OPTIONS(.serve = pull_targets)));
    return open_pool_with(workers, 16, POOL_OPTIONS(.program = PULLER, .grace_ms = 40000));
}

static tp_pool *open_processes(uint32_t workers, int64_t grace_ms)
{
    tp_pool *pool;

    expect_ok(tp_pool_process(runtime, workers, 16,
                              POOL_OPTIONS(.program = PULLER, .grace_ms = grace_ms), &pool));
    return pool;
}

/* On processes, on a host's threads and on local ones. */
#define PULL_TEST(name) \
    DEFINE_TEST(name, 3, use_pool_kind(round == 0 ? 0 : count_pool_kinds() - 3 + round))

PULL_TEST(a_pulled_task_has_its_request_and_arguments)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pullers(2), TP_FOREVER);
    const tp_submit_options *options = SUBMIT_OPTIONS(.factory_arguments = string_value("two"));

    for (int64_t i = 0; i < 600; i++)
        expect_equal(integer_in(value_of(submit(scope, "echo", integer_value(i)))), i);
    expect_equal(size_of_binary(value_of(submit(scope, "echo", zeros_value(MIB)))), MIB);
    expect_text(text_in(value_of(submit_with(scope, "arguments", NULL, options))), "two");
    expect_equal(tp_value_kind(value_of(submit(scope, "arguments", NULL))), TP_KIND_NULL);
}

PULL_TEST(every_puller_serves)
{
    expect_workers(open_pullers(3), 3);
}

PULL_TEST(a_puller_chooses_how_its_task_fails)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pullers(1), TP_FOREVER);
    const struct outcome outcomes[] = {FAILED, FACTORY_FAILED, INVALID_RESULT, NO_TARGET};

    for (size_t i = 0; i < ARRAY_SIZE(outcomes); i++) {
        tp_task *task = submit(scope, "end_with", integer_value(outcomes[i].error_code));
        expect_end(task, outcomes[i]);
        expect_text(message_of(task), "as asked");
    }
    expect_text(message_of(submit(scope, "missing", NULL)), "no target 'missing'");
    expect_end(submit(scope, "misuse", NULL), SUCCEEDED);
}

PULL_TEST(a_pulled_failure_stops_its_siblings)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pullers(2), TP_FOREVER);
    struct job *running = job_start(scope, "obey");
    struct job *failing = job_start(scope, "fail");
    struct job *queued = job_submit(scope, "succeed");

    job_proceed(failing);
    expect_job(failing, FAILED);
    expect_job(running, CANCELLED_BY_SIBLING);
    expect_unstarted(queued, CANCELLED_BY_SIBLING);
}

TEST(a_puller_that_dies_or_overstays_is_replaced)
{
    tp_pool *pool = open_processes(1, TP_NO_GRACE);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_equal(state_of(job_submit(scope, "abort")->task), TP_OUTCOME_UNKNOWN);
    struct job *deaf = job_start(scope, "succeed");
    expect_ok(tp_task_cancel(deaf->task, NULL));
    expect_equal(state_of(deaf->task), TP_KILLED);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}

TEST(pullers_are_told_when_their_pool_closes)
{
    expect_ok(tp_pool_close(open_processes(2, 40000)));
    expect_equal(board()->ready, 2);
}

NAMED_TEST(a_puller_serves_the_clients_of_a_named_pool)
{
    serve_pool(2, "program = \"" PULLER "\"");
    AUTO(tp_scope_free) tp_scope *one = new_client();
    AUTO(tp_scope_free) tp_scope *other = new_client();

    for (int64_t i = 0; i < 50; i++)
        expect_equal(ask(i % 2 ? one : other, "echo", integer_value(i)), i);
}

static tp_pool *open_local(void (*serve_function)(tp_worker *, void *))
{
    tp_pool *pool;

    expect_ok(tp_pool_local(runtime, 1, 4,
                            POOL_OPTIONS(.pull = PULL_OPTIONS(.serve = serve_function)), &pool));
    return pool;
}

TEST(a_local_puller_that_leaves_costs_one_task)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_local(pull_targets), TP_FOREVER);

    expect_text(message_of(submit(scope, "walk_out", NULL)), "stopped serving");
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_end(submit(scope, "end_thread", NULL), FAILED);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}

static void never_serve(UNUSED tp_worker *worker, UNUSED void *argument)
{
}

TEST(a_local_puller_that_never_serves_fails_each_task)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_local(never_serve), TP_FOREVER);

    for (int i = 0; i < 3; i++)
        expect_end(submit(scope, "echo", NULL), FAILED);
}

TEST(pulling_is_refused_where_it_cannot_work)
{
    const tp_pull_options *pull = PULL_OPTIONS(.serve = pull_targets);
    const char *const alone[] = {"alone", NULL};
    tp_worker *worker;
    tp_pool *pool;

    expect_error(tp_worker_open(NULL, &worker), TP_PROVIDER_UNAVAILABLE, "not started as a worker");
    expect_invalid(tp_worker_open(PULL_OPTIONS(.flags = 1), &worker), "flags");
    expect_invalid(tp_worker_finish(NULL, 0, NULL), "no task in hand");
    expect_invalid(tp_pool_local(runtime, 1, 1, POOL_OPTIONS(.pull = PULL_OPTIONS()), &pool),
                   "serve");
    expect_invalid(tp_pool_process(runtime, 1, 1, POOL_OPTIONS(.pull = pull), &pool), "local pool");
    expect_invalid(
        tp_pool_local(runtime, 1, 1, POOL_OPTIONS(.pull = pull, .tasks_per_worker = 2), &pool),
        "one task");
    expect_error(tp_pool_process(runtime, 1, 4,
                                 POOL_OPTIONS(.program = PULLER, .tasks_per_worker = 2), &pool),
                 TP_PROVIDER_UNAVAILABLE, "one task at a time");
    expect_error(
        tp_pool_threads(runtime, 2, 4, POOL_OPTIONS(.program = PULLER, .arguments = alone), &pool),
        TP_PROVIDER_UNAVAILABLE, "more threads");
}
