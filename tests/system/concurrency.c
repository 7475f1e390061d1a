/* Many threads, scopes and tasks on one pool. */
#include <sys/time.h>

#include "tests/system/harness/distance.h"

static void run_threads(size_t count, void *(*function)(void *), void *argument)
{
    pthread_t threads[64];

    for (size_t i = 0; i < count; i++)
        threads[i] = start_thread(function, argument);
    for (size_t i = 0; i < count; i++)
        join_thread(threads[i]);
}

static void *run_batches(void *pool)
{
    unsigned seed = board()->ready++;

    for (int batch = 0; batch < 100; batch++) {
        AUTO(tp_scope_free) tp_scope *scope = failfast(pool, TP_FOREVER);
        struct job *jobs[12];
        uint32_t count = 1 + random_below(&seed, ARRAY_SIZE(jobs));

        for (uint32_t i = 0; i < count; i++)
            jobs[i] = job_submit(scope, "succeed");
        if (batch % 3 == 0)
            expect_ok(tp_scope_finish(scope));
        for (uint32_t i = 0; batch % 3 == 1 && i < count; i++)
            next_of(scope);
        for (uint32_t i = 0; i < count; i++)
            expect_job(jobs[i], SUCCEEDED);
    }
    return NULL;
}

static const struct {
    size_t threads;
    uint32_t workers;
    uint32_t admission;
} shapes[] = {{2, 2, 256}, {8, 1, 1}, {8, 4, 5}, {40, 3, 64}};

TEST_EACH(threads_share_a_pool, shapes)
{
    run_threads(shapes[round].threads, run_batches,
                open_pool(shapes[round].workers, shapes[round].admission));
}

static void *open_use_and_close(UNUSED void *unused)
{
    for (int i = 0; i < 10; i++) {
        tp_pool *pool = open_pool(2, 2);

        expect_workers(pool, 2);
        tp_pool_close(pool);
    }
    return NULL;
}

NEARBY_POOL_TEST(threads_share_a_runtime_from_its_first_use)
{
    run_threads(6, open_use_and_close, NULL);
    expect_equal(descendants().count, pools_are_local() ? 0 : 1);
}

POOL_TEST(thousands_of_scopes_share_a_pool_and_fail_alone)
{
    static tp_scope *scopes[5000];
    size_t n_scopes = (size_t)laps(ARRAY_SIZE(scopes));
    tp_pool *pool = open_pool(2, 16);

    for (size_t i = 0; i < n_scopes; i++) {
        scopes[i] = failfast(pool, TP_FOREVER);
        job_submit(scopes[i], i % 3 == 0 ? "fail" : "succeed");
    }
    for (size_t i = 0; i < n_scopes; i++)
        job_submit(scopes[i], "succeed");
    for (size_t i = 0; i < n_scopes; i++) {
        expect_equal(tp_scope_finish(scopes[i]), i % 3 == 0 ? TP_TASK_FAILURE : TP_OK);
        tp_scope_free(scopes[i]);
    }
}

POOL_TEST(long_tasks_block_no_others_over_many_laps)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(3, 4), TP_FOREVER);
    struct job *first = job_start(scope, "succeed");
    struct job *second = job_start(scope, "obey");

    for (int i = 0; i < laps(30000); i++)
        job_submit(scope, "succeed");
    for (int i = 0; i < laps(30000); i++)
        expect_job(&second[1 + i], SUCCEEDED);
    job_proceed(first);
    expect_job(first, SUCCEEDED);
    expect_ok(tp_task_cancel(second->task, NULL));
    expect_job(second, CANCELLED);
}

POOL_TEST(cancels_at_random_moments_harm_no_other_task)
{
    enum {
        TASKS = 5000
    };
    static bool was_in_time[TASKS];
    tp_pool *pool = open_pool(2, 32);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *jobs = board()->jobs;
    unsigned seed = 7;

    for (uint32_t i = 0; i < (uint32_t)laps(TASKS); i++) {
        job_submit(scope, "obey");
        if (i % 4 == 0)
            spin_up_to(&seed, 20);

        uint32_t victim = (i - random_below(&seed, i < 4 ? i + 1 : 4)) & ~1U;
        tp_status status = tp_task_cancel(jobs[victim].task, NULL);

        expect(status == TP_OK || status == TP_ALREADY_TERMINAL);
        was_in_time[victim] |= status == TP_OK;
    }
    for (int i = 0; i < laps(TASKS); i++)
        next_of(scope);
    expect_error(tp_scope_next(scope, 0, &(tp_task *){NULL}), TP_NOTHING_OUTSTANDING, "");
    for (int i = 0; i < laps(TASKS); i++) {
        expect_job(&jobs[i], was_in_time[i] ? CANCELLED : SUCCEEDED);
        expect(was_in_time[i] || !jobs[i].saw_stop);
    }
    expect_equal(tp_pool_queued(pool) + tp_pool_running(pool), 0);
    if (!pools_are_remote())
        await_stillness(100);
}

POOL_TEST(no_wake_up_is_lost_whatever_the_gap_between_tasks)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 2), TP_FOREVER);
    unsigned seed = 8;

    for (int i = 0; i < laps(10000); i++) {
        expect_job(job_submit(scope, "succeed"), SUCCEEDED);
        spin_up_to(&seed, 1U << random_below(&seed, 9));
    }
}

POOL_TEST(a_burst_wakes_as_many_workers_as_it_needs)
{
    tp_pool *pool = open_pool(8, 256);
    unsigned seed = 9;

    for (int burst = 0; burst < laps(200); burst++) {
        AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
        struct job *jobs[8];

        /* After a stream of tiny tasks, wake-ups may be held back. */
        for (uint32_t i = burst % 2 ? random_below(&seed, 2000) : 0; i > 0; i--)
            submit(scope, "echo", NULL);
        for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
            jobs[i] = job_hold(scope, "succeed", NULL);
        for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
            await_word(&jobs[i]->runs);
        for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
            job_proceed(jobs[i]);
        expect_ok(tp_scope_finish(scope));
        spin_up_to(&seed, 300);
    }
}

static void do_nothing(UNUSED int signal_number)
{
}

TEST(a_storm_of_signals_cuts_no_call_short)
{
    struct itimerval storm = {.it_interval.tv_usec = 200, .it_value.tv_usec = 200};

    expect(sigaction(SIGALRM, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0);
    expect(setitimer(ITIMER_REAL, &storm, NULL) == 0);

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 2), TP_FOREVER);
    struct job *job = job_start(scope, "obey");
    int64_t start = now_ms();

    expect_error(tp_scope_join(scope, MOMENT_MS, NULL, NULL), TP_TIMEOUT, "");
    ck_assert_int_ge(now_ms() - start, MOMENT_MS);
    expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
    reopen_runtime(NULL);
    expect(setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL) == 0);
    expect_job(job, POOL_CLOSED);
    expect_equal(descendants().count, 0);
}
