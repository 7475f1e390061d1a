/* Lightweight tasks at the limits: of a process's stacks, and of a crowd's grace period. */
#include "tests/system/harness/fibers.h"

NEARBY_POOL_TEST(too_many_tasks_for_a_worker_are_refused)
{
    expect_invalid(
        try_pool(1, 1, POOL_OPTIONS(.tasks_per_worker = TP_MAX_FIBERS + 1), &(tp_pool *){NULL}),
        "30000");
}

TEST(past_the_limit_of_a_process_tasks_stay_queued_and_children_still_run)
{
    tp_pool *pool;

    expect_ok(tp_pool_threads(
        runtime, 2, TP_MAX_FIBERS + 10,
        POOL_OPTIONS(.grace_ms = PATIENCE_MS, .tasks_per_worker = TP_MAX_FIBERS), &pool));

    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *dozing = start_jobs(scope, "doze", TP_MAX_FIBERS);
    tp_task *surplus = submit(scope, "nest", integer_value(10));

    expect_error(tp_task_wait(surplus, MOMENT_MS, NULL), TP_TIMEOUT, "");
    expect_ok(tp_task_cancel(dozing->task, NULL));
    expect_end(surplus, SUCCEEDED);
}

TEST(a_queued_task_starts_once_another_pool_gives_up_its_stacks)
{
    use_pool_kind(count_pool_kinds() - 1);

    tp_pool *greedy = open_light_pool(1, TP_MAX_FIBERS - 1);
    SCOPE *scope = collectall(open_light_pool(1, 16), TP_FOREVER);
    SCOPE *crowd = collectall(greedy, TP_FOREVER);

    start_jobs(crowd, "doze", TP_MAX_FIBERS - 1);
    start_jobs(scope, "doze", 1);

    struct job *queued = job_submit(scope, "succeed");

    expect_error(tp_task_wait(queued->task, MOMENT_MS, NULL), TP_TIMEOUT, "");
    expect_ok(tp_pool_close(greedy));
    expect_job(queued, SUCCEEDED);
}

enum {
    FAREWELL_MS = 5,
    FAREWELLS_PER_GRACE = 20,
};

TARGET(doze_and_leave_slowly)
{
    job_arrive(request);

    tp_status status = tp_sleep(HOUR_MS);

    let_time_pass(board()->manner);
    return status;
}

/* Together they take twice the grace period. */
static bool is_crowd_spared(uint32_t farewell_ms)
{
    tp_pool *pool = open_pool_with(
        1, 64, POOL_OPTIONS(.grace_ms = FAREWELLS_PER_GRACE * farewell_ms, .tasks_per_worker = 64));
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *crowd = start_jobs(scope, "doze_and_leave_slowly", 2 * FAREWELLS_PER_GRACE);

    board()->manner = farewell_ms;
    expect_ok(tp_scope_abort(scope, NULL));
    for (int i = 0; i < 2 * FAREWELLS_PER_GRACE; i++)
        if (state_of(crowd[i].task) != TP_CANCELLED)
            return false;
    return true;
}

/* A loaded machine may stall the worker for a short grace period, but not for every one. */
TEST(a_crowd_that_obeys_one_after_another_is_not_killed)
{
    for (uint32_t farewell_ms = FAREWELL_MS; !is_crowd_spared(farewell_ms); farewell_ms *= 4)
        expect_that(farewell_ms < 16 * FAREWELL_MS, "obedient tasks were killed");
}

static tp_status block_at_gate(void *request)
{
    job_arrive(request);
    return TP_OK;
}

TARGET(park_stubbornly)
{
    return tp_call_blocking(block_at_gate, (void *)request, TP_FOREVER);
}

TEST(later_stops_that_are_obeyed_do_not_spare_a_stubborn_task)
{
    tp_pool *pool = open_pool_with(1, 8, POOL_OPTIONS(.grace_ms = 100, .tasks_per_worker = 4));
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *stubborn = job_start(scope, "park_stubbornly");

    board()->manner = FAREWELL_MS;
    expect_ok(tp_task_cancel(stubborn->task, NULL));
    for (int64_t give_up = now_ms() + PATIENCE_MS; !has_ended(stubborn->task);) {
        expect(now_ms() < give_up);
        completion_of(submit_with(scope, "doze_and_leave_slowly", integer_value(1),
                                  SUBMIT_OPTIONS(.run_limit_ms = 1)));
    }
    expect_job(stubborn, KILLED("cancelled"));
}
