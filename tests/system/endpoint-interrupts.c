/* Tasks that are blocked on an endpoint: what interrupts them, and that nothing else wakes them. */
#include "tests/system/harness/endpoints.h"

/* Makes the call that the board's `manner` names, and returns its status. */
TARGET(block_on_endpoint)
{
    tp_endpoint *adapter;
    tp_status status = tp_context_endpoint(context, published(), &adapter);
    struct job *job = &board()->jobs[integer_in(request)];

    job->pid = gettid();
    word_add(&job->runs, 1);
    if (status == TP_OK)
        status = blocking_calls[board()->manner](adapter, TP_FOREVER);
    word_add(&job->saw_stop, 1);
    return tp_value_new_integer(status, result);
}

static struct job *start_blocked(tp_scope *scope)
{
    struct job *job = job_start(scope, "block_on_endpoint");

    eventually(is_asleep(job->pid));
    return job;
}

/* The controller calls nothing until the task has been let go. */
static void expect_interrupted(struct job *job, struct outcome outcome)
{
    await_word(&job->saw_stop);
    expect_job(job, outcome);
    expect_equal(integer_in(value_of(job->task)), TP_INTERRUPTED);
}

static void for_each_call(void (*stop)(tp_pool *pool))
{
    tp_pool *pool = open_pool(2, 4);

    for (int call = 0; call < BLOCKING_CALLS; call++) {
        ENDPOINT *endpoint = open_endpoint(200);

        board()->manner = (uint32_t)call;
        publish(endpoint, prepare_for_call(endpoint, call));
        stop(pool);
    }
}

static void stop_by_cancel(tp_pool *pool)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *job = start_blocked(scope);
    struct job *sibling = start_blocked(scope);

    expect_ok(tp_task_cancel(job->task, NULL));
    expect_interrupted(job, CANCELLED);
    expect(!sibling->saw_stop);
    expect_ok(tp_scope_cancel(scope, NULL));
    expect_interrupted(sibling, CANCELLED);
}

NEARBY_POOL_TEST(a_cancel_interrupts_a_blocked_task)
{
    for_each_call(stop_by_cancel);
}

static void stop_by_fail_fast(tp_pool *pool)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(pool, TP_FOREVER);
    struct job *job = start_blocked(scope);

    job_submit(scope, "fail");
    expect_interrupted(job, CANCELLED_BY_SIBLING);
}

NEARBY_POOL_TEST(fail_fast_interrupts_a_blocked_task)
{
    for_each_call(stop_by_fail_fast);
}

static void stop_by_run_limit(tp_pool *pool)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_interrupted(job_hold(scope, "block_on_endpoint", SUBMIT_OPTIONS(.run_limit_ms = 10)),
                       PAST_RUN_LIMIT);
}

NEARBY_POOL_TEST(a_run_limit_interrupts_a_blocked_task)
{
    for_each_call(stop_by_run_limit);
}

static void stop_by_deadline(tp_pool *pool)
{
    AUTO(tp_scope_free) tp_scope *scope = NULL;

    expect_interrupted(start_under_deadline(pool, "block_on_endpoint", &scope), PAST_DEADLINE);
}

NEARBY_POOL_TEST(a_deadline_interrupts_a_blocked_task)
{
    for_each_call(stop_by_deadline);
}

static void stop_by_close(UNUSED tp_pool *spared)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *job = start_blocked(scope);

    tp_pool_close(pool);
    expect(job->saw_stop);
    expect_job(job, POOL_CLOSED);
}

NEARBY_POOL_TEST(closing_its_pool_interrupts_a_blocked_task)
{
    for_each_call(stop_by_close);
}

TARGET(block_through_own_runtime)
{
    AUTO(tp_runtime_close) tp_runtime *own = NULL;
    ENDPOINT *endpoint = NULL;
    struct job *job = &board()->jobs[integer_in(request)];

    expect_ok(tp_runtime_open(NULL, &own));
    expect_ok(tp_endpoint_memory(own, TP_DUPLEX, 1, NULL, &endpoint));
    job->pid = gettid();
    word_add(&job->runs, 1);

    tp_status status = blocking_calls[0](endpoint, TP_FOREVER);

    word_add(&job->saw_stop, 1);
    return tp_value_new_integer(status, result);
}

NEARBY_POOL_TEST(a_cancel_interrupts_a_task_that_waits_through_a_runtime_of_its_own)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "block_through_own_runtime");

    eventually(is_asleep(job->pid));
    expect_ok(tp_task_cancel(job->task, NULL));
    expect_interrupted(job, CANCELLED);
}

static void block_in_every_way(void)
{
    tp_pool *pools[3];
    const tp_submit_options *options = SUBMIT_OPTIONS(.run_limit_ms = 3600000);

    reopen_runtime(NULL);
    for (int call = 0; call < BLOCKING_CALLS; call++) {
        tp_endpoint *endpoint = open_endpoint(200);

        prepare_for_call(endpoint, call);
        expect(!has_returned(start_blocking(call, endpoint)));
    }
    publish(open_endpoint(200), TP_READ);
    expect_ok(tp_pool_process(runtime, 2, 2, NULL, &pools[0]));
    expect_ok(tp_pool_threads(runtime, 8, 2, NULL, &pools[1]));
    expect_ok(tp_pool_local(runtime, 8, 2, NULL, &pools[2]));
    for (size_t i = 0; i < ARRAY_SIZE(pools); i++)
        await_word(&job_hold(collectall(pools[i], TP_FOREVER), "block_on_endpoint", options)->runs);
}

TEST(blocked_calls_and_idle_threads_never_wake)
{
    pid_t controller = fork_lingering(block_in_every_way);

    await_stillness(2000);
    for (uint32_t i = 0; i < board()->job_count; i++)
        expect(!board()->jobs[i].saw_stop);
    kill_peer(controller);
}

TEST(a_task_that_waits_through_a_runtime_of_its_own_never_wakes)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    job_start(scope, "block_through_own_runtime");
    await_stillness(500);
}
