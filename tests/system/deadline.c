/* Deadlines, run limits and bounded waits. Each is checked not to fire early; none for speed. */
#include "tests/system/harness/harness.h"

POOL_TEST(a_deadline_acts_while_the_controller_is_elsewhere)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = NULL;
    int64_t start = now_ms();
    struct job *job = start_under_deadline(pool, "obey", &scope);

    await_word(&job->saw_stop);
    ck_assert_int_ge(now_ms() - start, 100);
    expect_job(job, PAST_DEADLINE);
    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_TIMEOUT));
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "deadline");
}

POOL_TEST(a_task_that_ends_late_is_late_though_nobody_looked)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *job = job_hold(scope, "succeed", SUBMIT_OPTIONS(.run_limit_ms = MOMENT_MS));

    await_word(&job->runs);
    let_time_pass(MOMENT_MS + 1);
    job_proceed(job);
    job_start(scope, "obey");
    expect_job(job, PAST_RUN_LIMIT);
    expect_equal(integer_in(value_of(job->task)), job_number(job));
}

POOL_TEST(a_task_that_ended_in_time_stays_a_success)
{
    tp_pool *pool = open_pool(1, 2);
    AUTO(tp_scope_free) tp_scope *endless = collectall(pool, TP_FOREVER);

    for (int64_t timeout_ms = 100;; timeout_ms *= 2) {
        int64_t start = now_ms();
        AUTO(tp_scope_free) tp_scope *scope = collectall(pool, timeout_ms);
        struct job *job = job_submit(scope, "succeed");

        await_word(&job_submit(endless, "succeed")->runs);
        if (now_ms() - start >= timeout_ms)
            continue;
        let_time_pass(timeout_ms);
        expect_job(job, SUCCEEDED);
        expect_ok(tp_scope_finish(scope));
        return;
    }
}

POOL_TEST(queued_time_counts_toward_a_deadline_but_not_a_run_limit)
{
    enum {
        LIMIT_MS = 1000
    };
    tp_pool *pool = open_pool(1, 4);
    AUTO(tp_scope_free) tp_scope *endless = collectall(pool, TP_FOREVER);
    struct job *blocker = job_start(endless, "succeed");
    struct job *limited = job_hold(endless, "succeed", SUBMIT_OPTIONS(.run_limit_ms = LIMIT_MS));
    int64_t start = now_ms();
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, LIMIT_MS);
    struct job *expiring = job_submit(scope, "succeed");

    job_proceed(limited);
    expect_unstarted(expiring, PAST_DEADLINE);
    ck_assert_int_ge(now_ms() - start, LIMIT_MS);
    let_time_pass(LIMIT_MS);
    job_proceed(blocker);
    expect_job(limited, SUCCEEDED);
    expect_workers(pool, 1);
    expect_equal(expiring->runs, 0);
}

POOL_TEST(a_deadline_ends_the_wait_for_admission)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *other = collectall(pool, TP_FOREVER);

    job_start(other, "obey");

    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, MOMENT_MS);

    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_TIMEOUT));
}

POOL_TEST(an_expired_task_gives_its_room_to_another_scope)
{
    tp_pool *pool = open_pool(1, 2);
    AUTO(tp_scope_free) tp_scope *other = collectall(pool, TP_FOREVER);

    job_start(other, "obey");

    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, MOMENT_MS);

    job_submit(scope, "succeed");
    expect_ok(tp_scope_submit_with(other, "echo", NULL, NULL, PATIENCE_MS, NULL));
}

POOL_TEST(a_timeout_of_zero_has_expired_and_the_largest_never_does)
{
    tp_pool *pool =
        open_pool_with(1, 1, POOL_OPTIONS(.grace_ms = INT64_MAX, .start_timeout_ms = INT64_MAX));
    AUTO(tp_scope_free) tp_scope *expired = collectall(pool, 0);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, INT64_MAX);
    struct job *job = job_hold(scope, "obey", SUBMIT_OPTIONS(.run_limit_ms = UINT32_MAX));
    const tp_completion *done;

    expect_unstarted(job_submit(expired, "succeed"), REFUSED(TP_TIMEOUT));
    expect_error(tp_task_wait(job->task, MOMENT_MS, &done), TP_TIMEOUT, "");
    job_proceed(job);
    expect_ok(tp_task_wait(job->task, INT64_MAX, &done));
    expect_job(job, SUCCEEDED);

    job = job_start(scope, "succeed");
    expect_ok(tp_task_cancel(job->task, NULL));
    expect_error(tp_task_wait(job->task, MOMENT_MS, &done), TP_TIMEOUT, "");
    job_proceed(job);
    expect_job(job, CANCELLED);
}

POOL_TEST(a_run_limit_trips_fail_fast)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 2), TP_FOREVER);
    struct job *sibling = job_start(scope, "obey");
    struct job *job = job_hold(scope, "obey", SUBMIT_OPTIONS(.run_limit_ms = MOMENT_MS));

    await_word(&sibling->saw_stop);
    expect_job(sibling, CANCELLED_BY_SIBLING);
    expect_job(job, PAST_RUN_LIMIT);
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "limit");
}

POOL_TEST(a_bounded_wait_lasts_its_whole_time)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    tp_task *task = job_start(scope, "obey")->task;
    const tp_completion *done;
    int64_t start = now_ms();

    expect_equal(tp_task_wait(task, MOMENT_MS, &done), TP_TIMEOUT);
    expect_equal(tp_scope_next(scope, MOMENT_MS, &task), TP_TIMEOUT);
    expect_equal(tp_scope_join(scope, MOMENT_MS, NULL, NULL), TP_TIMEOUT);
    expect_equal(tp_pool_next(pool, MOMENT_MS, &task), TP_TIMEOUT);
    expect_equal(tp_scope_submit_with(scope, "echo", NULL, NULL, MOMENT_MS, NULL), TP_TIMEOUT);
    ck_assert_int_ge(now_ms() - start, 5L * MOMENT_MS);
}

TEST(a_deadline_kills_while_the_controller_is_elsewhere)
{
    tp_pool *pool = open_pool_with(1, 1, POOL_OPTIONS(.grace_ms = MOMENT_MS));
    AUTO(tp_scope_free) tp_scope *scope = NULL;
    int64_t start = now_ms();
    struct job *job = start_under_deadline(pool, "succeed", &scope);

    eventually(!is_alive(job->pid));
    ck_assert_int_ge(now_ms() - start, 100 + MOMENT_MS);
    expect_job(job, KILLED("deadline"));
    expect_workers(pool, 1);
}

TARGET(stop_self)
{
    return raise(SIGSTOP) == 0 ? TP_OK : TP_INTERNAL_ERROR;
}

TEST(a_stopped_worker_cannot_outlive_its_run_limit)
{
    tp_pool *pool = open_pool_with(1, 1, POOL_OPTIONS(.grace_ms = MOMENT_MS));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_end(submit_with(scope, "stop_self", NULL, SUBMIT_OPTIONS(.run_limit_ms = MOMENT_MS)),
               KILLED("run_limit"));
}

TEST(a_near_limit_is_kept_after_a_far_one_and_the_reverse)
{
    tp_pool *pool = open_pool_with(3, 3, POOL_OPTIONS(.grace_ms = TP_NO_GRACE));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *far = job_hold(scope, "succeed", SUBMIT_OPTIONS(.run_limit_ms = 3600000));

    await_word(&far->runs);

    struct job *near = job_hold(scope, "succeed", SUBMIT_OPTIONS(.run_limit_ms = MOMENT_MS));
    struct job *middle = job_hold(scope, "succeed", SUBMIT_OPTIONS(.run_limit_ms = 150));

    expect_job(near, KILLED("run_limit"));
    expect_job(middle, KILLED("run_limit"));
    job_proceed(far);
    expect_job(far, SUCCEEDED);
}
