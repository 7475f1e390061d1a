/* What a scope promises on every kind of pool. */
#include "tests/system/harness/distance.h"

POOL_TEST(a_task_gives_its_result)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 16), PATIENCE_MS);

    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_ok(tp_scope_finish(scope));
}

POOL_TEST(submit_copies_the_request_and_the_name)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *blocker = job_start(scope, "succeed");
    char name[] = "echo";
    tp_value *request;

    expect_ok(tp_value_new_string("original", TP_TERMINATED, &request));
    tp_task *task = submit(scope, name, request);
    tp_value_free(request);
    string_value("recycled");
    name[0] = 'X';
    job_proceed(blocker);
    ck_assert_str_eq(text_in(value_of(task)), "original");
}

POOL_TEST(submit_needs_neither_a_request_nor_a_handle)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_ok(tp_scope_submit(scope, "echo", NULL, NULL));
    expect_ok(tp_scope_submit_with(scope, "echo", NULL, NULL, TP_FOREVER, NULL));
    for (int i = 0; i < 2; i++) {
        tp_task *task = next_of(scope);

        expect_end(task, SUCCEEDED);
        expect_equal(tp_value_kind(value_of(task)), TP_KIND_NULL);
    }
}

POOL_TEST(next_hands_over_each_child_once_as_it_ends)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(3, 3), TP_FOREVER);
    struct job *jobs[3];
    tp_task *task = NULL;

    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_start(scope, "succeed");
    expect_error(tp_scope_next(scope, 0, &task), TP_WOULD_BLOCK, "");
    expect_error(tp_scope_next(scope, MOMENT_MS, &task), TP_TIMEOUT, "");
    expect(!task);
    for (size_t i = ARRAY_SIZE(jobs); i-- > 0;) {
        job_proceed(jobs[i]);
        expect(next_of(scope) == jobs[i]->task);
        expect(tp_task_completion(jobs[i]->task));
    }
    expect_error(tp_scope_next(scope, TP_FOREVER, &task), TP_NOTHING_OUTSTANDING, "");
}

POOL_TEST(next_skips_what_was_seen_and_other_scopes)
{
    tp_pool *pool = open_pool(1, 4);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = collectall(pool, TP_FOREVER);
    struct job *foreign = job_submit(other, "succeed");
    struct job *unseen = job_submit(scope, "succeed");
    tp_task *task;

    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect(next_of(scope) == unseen->task);
    expect_error(tp_scope_next(scope, TP_FOREVER, &task), TP_NOTHING_OUTSTANDING, "");
    expect(next_of(other) == foreign->task);
}

POOL_TEST(an_empty_scope_never_waits)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);
    tp_task *const *tasks;
    tp_task *task;
    size_t count = 1;

    expect_error(tp_scope_next(scope, TP_FOREVER, &task), TP_NOTHING_OUTSTANDING, "");
    expect_ok(tp_scope_join(scope, 0, &tasks, &count));
    expect_equal(count, 0);
    expect_ok(tp_scope_finish(scope));
}

POOL_TEST(join_lists_unreleased_children_in_submission_order)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 8), TP_FOREVER);
    struct job *slow = job_start(scope, "succeed");
    struct job *released = job_submit(scope, "succeed");
    tp_task *rejected = submit(scope, "no_such_target", NULL);
    struct job *failed = job_submit(scope, "fail");
    tp_task *const *tasks;
    size_t count;

    expect_job(released, SUCCEEDED);
    expect_ok(tp_task_release(released->task));
    expect_error(tp_scope_join(scope, 0, &tasks, &count), TP_WOULD_BLOCK, "");
    expect_error(tp_scope_join(scope, MOMENT_MS, &tasks, &count), TP_TIMEOUT, "");
    job_proceed(slow);
    expect_ok(tp_scope_join(scope, TP_FOREVER, &tasks, &count));
    expect_equal(count, 3);
    expect(tasks[0] == slow->task && tasks[1] == rejected && tasks[2] == failed->task);
    for (size_t i = 0; i < count; i++)
        expect(tp_task_completion(tasks[i]));

    struct job *late = job_submit(scope, "succeed");

    expect_ok(tp_scope_join(scope, TP_FOREVER, NULL, NULL));
    expect_ok(tp_scope_join(scope, 0, &tasks, &count));
    expect(count == 4 && tasks[3] == late->task);
}

POOL_TEST(collect_all_lets_siblings_of_a_failure_run)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 8), TP_FOREVER);
    struct job *sibling = job_start(scope, "obey");
    struct job *failure = job_submit(scope, "fail");

    expect_job(failure, FAILED);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    job_proceed(sibling);
    expect_job(sibling, SUCCEEDED);
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "job 1 failed");
}

POOL_TEST(fail_fast_acts_while_the_controller_is_elsewhere)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 8), TP_FOREVER);
    struct job *running = job_start(scope, "obey");
    struct job *failure = job_start(scope, "fail");
    struct job *queued = job_submit(scope, "succeed");

    job_proceed(failure);
    await_word(&running->saw_stop);
    expect_job(running, CANCELLED_BY_SIBLING);
    expect_job(failure, FAILED);
    expect_unstarted(queued, CANCELLED_BY_SIBLING);
    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_SCOPE_CANCELLED));
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "job 1 failed");
}

POOL_TEST(fail_fast_spares_other_scopes)
{
    tp_pool *pool = open_pool(2, 8);
    AUTO(tp_scope_free) tp_scope *failing = failfast(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = failfast(pool, TP_FOREVER);
    struct job *bystander = job_start(other, "obey");

    expect_job(job_submit(failing, "fail"), FAILED);
    expect_job(job_submit(other, "succeed"), SUCCEEDED);
    job_proceed(bystander);
    expect_ok(tp_scope_finish(other));
}

POOL_TEST(a_rejection_does_not_trip_fail_fast)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 8), TP_FOREVER);
    struct job *sibling = job_start(scope, "obey");

    expect_end(submit(scope, "no_such_target", NULL), NO_TARGET);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    job_proceed(sibling);
    expect_job(sibling, SUCCEEDED);
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "no_such_target");
}

POOL_TEST(finish_reports_the_first_failure_even_if_released)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 8), TP_FOREVER);
    struct job *second = job_start(scope, "fail");
    struct job *first = job_submit(scope, "fail");

    expect_job(first, FAILED);
    expect_ok(tp_task_release(first->task));
    job_proceed(second);
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "job 1 failed");
}

/* The siblings' results are there to be collected before the failure that caused them. */
POOL_TEST(finish_never_blames_a_cancelled_sibling)
{
    tp_pool *pool = open_pool(4, 8);

    for (int culprit = 0; culprit < 12; culprit++) {
        AUTO(tp_scope_free) tp_scope *scope = failfast(pool, TP_FOREVER);
        struct job *jobs[4];

        for (int i = 0; i < 4; i++)
            jobs[i] = job_start(scope, i == culprit % 4 ? "fail" : "obey");
        job_proceed(jobs[culprit % 4]);
        await_word(&jobs[(culprit + 1) % 4]->saw_stop);
        expect_error(tp_scope_finish(scope), TP_TASK_FAILURE,
                     format("job %d failed", (int)job_number(jobs[culprit % 4])));
    }
}

POOL_TEST(cancel_stops_children_and_rejects_later_ones)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 8), TP_FOREVER);
    struct job *ended = job_submit(scope, "succeed");
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "succeed");

    expect_ok(tp_scope_cancel(scope, string_value("first")));
    expect_ok(tp_scope_cancel(scope, string_value("second")));
    expect_job(ended, SUCCEEDED);
    expect_job(running, CANCELLED);
    expect_unstarted(queued, CANCELLED);
    ck_assert_str_eq(text_in(detail_of(running->task, "reason")), "first");
    ck_assert_str_eq(text_in(detail_of(queued->task, "reason")), "first");
    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_SCOPE_CANCELLED));
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "cancel");
}

static void *cancel_once_running(void *scope)
{
    await_word(&board()->jobs[0].runs);
    expect_ok(tp_scope_cancel(scope, NULL));
    return NULL;
}

POOL_TEST(another_thread_may_cancel)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_hold(scope, "obey", NULL);
    pthread_t canceller = start_thread(cancel_once_running, scope);

    expect_ok(tp_scope_join(scope, TP_FOREVER, NULL, NULL));
    join_thread(canceller);
    expect_job(job, CANCELLED);
}

POOL_TEST(abort_cancels_joins_and_blames_nobody)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 8), TP_FOREVER);
    struct job *failed = job_submit(scope, "fail");
    struct job *running = job_start(scope, "obey");

    expect_ok(tp_scope_abort(scope, integer_value(7)));
    expect(tp_task_completion(running->task));
    expect_job(failed, FAILED);
    expect_job(running, CANCELLED);
    expect_equal(integer_in(detail_of(running->task, "reason")), 7);
}

POOL_TEST(free_aborts_an_open_scope)
{
    tp_pool *pool = open_pool(1, 8);
    tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "succeed");

    tp_scope_free(scope);
    expect(running->saw_stop);
    expect_equal(tp_pool_queued(pool) + tp_pool_running(pool), 0);
    expect_workers(pool, 1);
    expect_equal(queued->runs, 0);
}

POOL_TEST(a_closed_scope_can_be_read_but_takes_no_child)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 8), TP_FOREVER);
    struct job *job = job_submit(scope, "succeed");
    size_t count;

    expect_ok(tp_scope_finish(scope));
    expect_error(tp_scope_submit(scope, "echo", NULL, NULL), TP_INVALID_ARGUMENT, "finished");
    expect_ok(tp_scope_abort(scope, NULL));
    expect_ok(tp_scope_join(scope, 0, NULL, &count));
    expect_equal(count, 1);
    expect_job(job, SUCCEEDED);
}

POOL_TEST(a_new_scope_inherits_nothing_from_a_freed_one)
{
    tp_pool *pool = open_pool(1, 2);

    for (int i = 0; i < laps(3000); i++) {
        AUTO(tp_scope_free) tp_scope *scope = failfast(pool, i % 4 == 3 ? 0 : TP_FOREVER);

        if (i % 4 != 3)
            expect_job(job_submit(scope, "obey"), SUCCEEDED);
        if (i % 4 == 0)
            expect_job(job_submit(scope, "fail"), FAILED);
        if (i % 4 == 1)
            expect_ok(tp_scope_cancel(scope, NULL));
    }
}
