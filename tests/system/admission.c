/* The bound on queued plus running tasks, and the counts of both. */
#include "tests/system/harness/harness.h"

POOL_TEST(queued_and_running_are_real_counts)
{
    tp_pool *pool = open_pool(2, 8);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *jobs[5];

    expect_equal(tp_pool_queued(pool) + tp_pool_running(pool), 0);
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_hold(scope, "obey", NULL);
    await_word(&jobs[0]->runs);
    await_word(&jobs[1]->runs);
    expect_equal(tp_pool_running(pool), 2);
    expect_equal(tp_pool_queued(pool), 3);

    expect_ok(tp_task_cancel(jobs[4]->task, NULL));
    expect_equal(tp_pool_queued(pool), 2);

    job_proceed(jobs[0]);
    await_word(&jobs[2]->runs);
    expect_equal(tp_pool_running(pool), 2);
    expect_equal(tp_pool_queued(pool), 1);

    expect_ok(tp_scope_abort(scope, NULL));
    expect_equal(tp_pool_queued(pool) + tp_pool_running(pool), 0);
}

POOL_TEST(no_count_of_workers_means_the_default)
{
    uint32_t workers = tp_default_workers(NULL);
    tp_pool *pool = open_pool(0, workers + 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    for (uint32_t i = 0; i < workers; i++)
        job_start(scope, "obey");
    expect_error(
        tp_task_wait(job_submit(scope, "succeed")->task, MOMENT_MS, &(const tp_completion *){NULL}),
        TP_TIMEOUT, "");
    expect_equal(tp_pool_running(pool), workers);
}

POOL_TEST(a_full_pool_refuses_without_making_a_child)
{
    tp_pool *pool = open_pool(1, 3);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = collectall(pool, TP_FOREVER);
    tp_task *task = NULL;

    for (int i = 0; i < 3; i++)
        job_hold(scope, "obey", NULL);
    expect_error(tp_scope_submit_with(other, "echo", NULL, NULL, 0, &task), TP_BACKPRESSURE, "");
    expect_error(tp_scope_submit_with(other, "echo", NULL, NULL, MOMENT_MS, &task), TP_TIMEOUT, "");
    expect(!task);
    expect_error(tp_scope_next(other, 0, &task), TP_NOTHING_OUTSTANDING, "");
    expect_ok(tp_scope_finish(other));
}

POOL_TEST(admission_frees_when_a_task_ends_unobserved)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);

    job_submit(scope, "succeed");
    job_start(scope, "obey");
    expect_ok(tp_scope_submit_with(scope, "echo", NULL, NULL, 0, NULL));
}

POOL_TEST(admission_below_the_worker_count_caps_parallelism)
{
    tp_pool *pool = open_pool(4, 2);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    job_start(scope, "obey");
    job_start(scope, "obey");
    expect_error(tp_scope_submit_with(scope, "echo", NULL, NULL, 0, NULL), TP_BACKPRESSURE, "");
}

POOL_TEST(tasks_start_in_the_order_of_submission)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 7), TP_FOREVER);
    struct job *jobs[200];

    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_submit(scope, "succeed");
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        expect(next_of(scope) == jobs[i]->task);
}

static void *submit_job(void *scope)
{
    return job_submit(scope, "succeed");
}

/* The pause only makes it likely that the submit has blocked; either order has one outcome. */
static pthread_t start_blocked_submit(tp_scope *scope)
{
    pthread_t submitter = start_thread(submit_job, scope);

    let_time_pass(MOMENT_MS);
    return submitter;
}

POOL_TEST(a_blocked_submit_goes_on_when_there_is_room)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = collectall(pool, TP_FOREVER);
    struct job *blocker = job_start(other, "succeed");
    pthread_t submitter = start_blocked_submit(scope);

    expect_equal(tp_pool_queued(pool), 0);
    job_proceed(blocker);
    expect_job(join_thread(submitter), SUCCEEDED);
}

POOL_TEST(a_cancel_ends_a_blocked_submit)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = collectall(pool, TP_FOREVER);

    job_start(other, "obey");
    pthread_t submitter = start_blocked_submit(scope);
    expect_ok(tp_scope_cancel(scope, NULL));
    expect_unstarted(join_thread(submitter), REFUSED(TP_SCOPE_CANCELLED));
}

POOL_TEST(fail_fast_ends_a_blocked_submit)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);
    struct job *failure = job_start(scope, "fail");
    pthread_t submitter = start_blocked_submit(scope);

    job_proceed(failure);
    expect_unstarted(join_thread(submitter), REFUSED(TP_SCOPE_CANCELLED));
}

POOL_TEST(closing_the_pool_ends_a_blocked_submit)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    job_start(scope, "obey");
    pthread_t submitter = start_blocked_submit(scope);
    tp_pool_close(pool);
    expect_unstarted(join_thread(submitter), REFUSED(TP_SHUTTING_DOWN));
}

TEST(losing_the_supervisor_ends_a_blocked_submit)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    job_start(scope, "succeed");
    pthread_t submitter = start_blocked_submit(scope);
    signal_descendant(supervisor_pid(), SIGKILL);
    expect_unstarted(join_thread(submitter), REFUSED(TP_PROVIDER_FAILURE));
}

POOL_TEST(cancelled_tasks_give_their_room_back_while_every_worker_is_busy)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *blocker = job_start(scope, "succeed");

    for (int i = 0; i < 5000; i++) {
        struct job *job = job_hold(scope, "succeed", SUBMIT_OPTIONS());

        expect_ok(tp_task_cancel(job->task, NULL));
        expect_unstarted(job, CANCELLED);
    }

    struct job *last = job_submit(scope, "succeed");

    job_proceed(blocker);
    expect_job(last, SUCCEEDED);
}

POOL_TEST(the_largest_admission_can_be_filled)
{
    tp_pool *pool = open_pool(1, TP_MAX_ADMISSION);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *blocker = job_start(scope, "succeed");

    for (int i = 1; i < TP_MAX_ADMISSION; i++)
        expect_ok(tp_scope_submit_with(scope, "echo", NULL, NULL, 0, NULL));
    expect_error(tp_scope_submit_with(scope, "echo", NULL, NULL, 0, NULL), TP_BACKPRESSURE, "");
    expect_equal(tp_pool_queued(pool), TP_MAX_ADMISSION - 1);
    job_proceed(blocker);
    expect_ok(pools_are_remote() ? tp_scope_abort(scope, NULL) : tp_scope_finish(scope));
}

TEST(very_many_tasks_can_be_submitted_before_any_is_collected)
{
    enum {
        TASKS = 200000
    };
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 64), TP_FOREVER);
    int64_t supervisor_kib = status_field(supervisor_pid(), "VmRSS");
    size_t count;

    for (int i = 0; i < TASKS; i++)
        expect_ok(tp_scope_submit(scope, "echo", NULL, NULL));
    expect_ok(tp_scope_join(scope, TP_FOREVER, NULL, &count));
    expect_equal(count, TASKS);
    expect_ok(tp_scope_finish(scope));
    ck_assert_int_lt(status_field(supervisor_pid(), "VmRSS") - supervisor_kib, 512);
}

TEST(very_many_submits_that_do_not_wait_are_each_accepted_or_refused_as_full)
{
    pid_t daemon = use_daemon();
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 64), TP_FOREVER);
    struct job *blocker = job_start(scope, "succeed");
    int64_t daemon_kib = status_field(daemon, "VmRSS");
    size_t n_accepted = 1;
    size_t count;

    for (int i = 0; i < 200000; i++) {
        tp_status status = tp_scope_submit_with(scope, "echo", NULL, NULL, 0, NULL);

        expect(status == TP_OK || status == TP_BACKPRESSURE);
        n_accepted += status == TP_OK;
        if (i == 100000) {
            expect_equal(n_accepted, 64);
            expect_text(tp_last_error(), "full");
            job_proceed(blocker);
        }
    }
    expect_ok(tp_scope_join(scope, TP_FOREVER, NULL, &count));
    expect_equal(count, n_accepted);
    expect_ok(tp_scope_finish(scope));
    ck_assert_int_lt(status_field(daemon, "VmRSS") - daemon_kib, 512);
}
