/* Waiting for, cancelling, releasing and abandoning one task. */
#include "tests/system/harness/distance.h"

POOL_TEST(a_wait_that_finds_nothing_cancels_nothing)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "obey");
    const tp_completion *done = NULL;

    expect_error(tp_task_wait(job->task, 0, &done), TP_WOULD_BLOCK, "");
    expect_equal(tp_completion_state(done), TP_STATE_NONE);
    expect_error(tp_task_wait(job->task, MOMENT_MS, &done), TP_TIMEOUT, "");
    expect_equal(tp_completion_state(done), TP_STATE_NONE);
    expect_equal(tp_completion_error_code(done), 0);
    ck_assert_str_eq(tp_completion_message(done), "");
    expect_equal(tp_value_kind(tp_completion_value(done)), TP_KIND_NULL);
    expect_equal(tp_value_kind(tp_completion_details(done)), TP_KIND_NULL);
    expect(!tp_task_completion(job->task));
    job_proceed(job);
    expect_job(job, SUCCEEDED);
}

POOL_TEST(a_poll_finds_a_task_that_has_ended)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 128), TP_FOREVER);
    struct job *last = NULL;
    const tp_completion *done;

    for (int i = 0; i < 100; i++)
        last = job_submit(scope, "succeed");
    job_start(scope, "obey");
    expect_ok(tp_task_wait(last->task, 0, &done));
    expect(tp_task_completion(last->task) == done);
}

POOL_TEST(a_completion_lasts_until_its_release)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    tp_task *kept = submit(scope, "echo", string_value("kept"));
    const tp_completion *done = completion_of(kept);
    const tp_value *value = tp_completion_value(done);
    const tp_value *other = string_value("lost");

    for (int i = 0; i < laps(5000); i++) {
        tp_task *task = submit(scope, "echo", other);

        expect_end(task, SUCCEEDED);
        expect_ok(tp_task_release(task));
    }
    expect(completion_of(kept) == done);
    ck_assert_str_eq(text_in(value), "kept");
}

POOL_TEST(a_queued_task_is_cancelled_at_once_and_never_runs)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *blocker = job_start(scope, "succeed");
    struct job *job = job_submit(scope, "succeed");
    struct job *behind = job_submit(scope, "succeed");

    expect_ok(tp_task_cancel(job->task, string_value("not needed")));
    expect_unstarted(job, CANCELLED);
    ck_assert_str_eq(text_in(detail_of(job->task, "reason")), "not needed");
    job_proceed(blocker);
    expect_job(behind, SUCCEEDED);
    expect_equal(job->runs, 0);
}

POOL_TEST(a_cancel_decides_the_state_and_the_value_is_kept)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *job = job_start(scope, "succeed");

    expect_ok(tp_task_cancel(job->task, NULL));
    job_proceed(job);
    expect_job(job, CANCELLED);
    expect_equal(integer_in(value_of(job->task)), job_number(job));
    expect(!detail_of(job->task, "reason"));

    struct job *successor = job_submit(scope, "obey");

    expect_job(successor, SUCCEEDED);
    expect(successor->pid == job->pid && !successor->saw_stop);
}

POOL_TEST(a_cancel_outranks_a_later_failure)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *job = job_start(scope, "fail");

    expect_ok(tp_task_cancel(job->task, NULL));
    job_proceed(job);
    expect_job(job, CANCELLED);
}

POOL_TEST(the_first_reason_stands)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *job = job_start(scope, "succeed");

    expect_ok(tp_task_cancel(job->task, string_value("first")));
    expect_ok(tp_task_cancel(job->task, string_value("second")));
    expect_ok(tp_scope_cancel(scope, string_value("third")));
    job_proceed(job);
    ck_assert_str_eq(text_in(detail_of(job->task, "reason")), "first");
}

POOL_TEST(a_cancel_can_come_too_late)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 4), TP_FOREVER);
    struct job *ended = job_submit(scope, "succeed");
    struct job *sibling = job_start(scope, "obey");

    expect_error(tp_task_cancel(ended->task, NULL), TP_ALREADY_TERMINAL, "");
    job_proceed(sibling);
    expect_job(ended, SUCCEEDED);
    expect_ok(tp_scope_finish(scope));
}

POOL_TEST(cancelling_one_child_trips_fail_fast)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 4), TP_FOREVER);
    struct job *sibling = job_start(scope, "obey");
    struct job *job = job_submit(scope, "succeed");

    expect_ok(tp_task_cancel(job->task, NULL));
    await_word(&sibling->saw_stop);
    expect_job(sibling, CANCELLED_BY_SIBLING);
    expect_unstarted(job, CANCELLED);
}

POOL_TEST(only_an_ended_task_can_be_released)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *unseen = job_submit(scope, "succeed");
    struct job *job = job_start(scope, "obey");
    tp_task *task;

    expect_ok(tp_task_release(unseen->task));
    expect_error(tp_task_release(job->task), TP_WOULD_BLOCK, "");
    job_proceed(job);
    expect(next_of(scope) == job->task);
    expect_job(job, SUCCEEDED);
    expect_ok(tp_task_release(job->task));
    expect_error(tp_scope_next(scope, 0, &task), TP_NOTHING_OUTSTANDING, "");
}

POOL_TEST(abandoned_tasks_are_cancelled_and_spare_their_scope)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 8), TP_FOREVER);
    struct job *ended = job_submit(scope, "succeed");
    struct job *sibling = job_start(scope, "obey");
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "succeed");
    size_t count;

    tp_task_abandon(queued->task);
    tp_task_abandon(running->task);
    tp_task_abandon(ended->task);
    await_word(&running->saw_stop);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    job_proceed(sibling);
    expect(next_of(scope) == sibling->task);
    expect_ok(tp_scope_join(scope, TP_FOREVER, NULL, &count));
    expect_equal(count, 2);
    expect_ok(tp_scope_finish(scope));
    expect_equal(queued->runs, 0);
}

POOL_TEST(an_abandoned_task_that_fails_spares_its_scope)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 2), TP_FOREVER);
    struct job *job = job_start(scope, "fail");

    tp_task_abandon(job->task);
    job_proceed(job);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_ok(tp_scope_finish(scope));
}

POOL_TEST(an_abandoned_task_may_outlive_its_scope)
{
    tp_pool *pool = open_pool(1, 1);
    tp_scope *scope = failfast(pool, TP_FOREVER);
    struct job *job = job_start(scope, "fail");

    tp_task_abandon(job->task);
    expect_ok(tp_scope_finish(scope));
    tp_scope_free(scope);
    expect_equal(tp_pool_running(pool), 1);

    AUTO(tp_scope_free) tp_scope *successor = failfast(pool, TP_FOREVER);

    job_proceed(job);
    expect_job(job_submit(successor, "succeed"), SUCCEEDED);
}

POOL_TEST(user_data_comes_back)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    int data;

    submit_with(scope, "echo", NULL, SUBMIT_OPTIONS(.user_data = &data));
    tp_task *task = next_of(scope);
    expect(tp_task_user_data(task) == &data);
    expect_ok(tp_task_release(task));
    expect(!tp_task_user_data(submit(scope, "echo", NULL)));

    expect_ok(tp_scope_cancel(scope, NULL));
    task = submit_with(scope, "echo", NULL, SUBMIT_OPTIONS(.user_data = &data));
    expect(tp_task_user_data(task) == &data);
}
