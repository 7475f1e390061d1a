/* tp_call_blocking: a function that blocks its thread, run where that holds up no other task. */
#include "tests/system/harness/fibers.h"
#include "tests/system/harness/sanitizer.h"

static tp_status arrive_and_block(void *request)
{
    job_arrive(request);
    return TP_OK;
}

/* Returns the call's status. The board's `manner` is its wait for a helper, or 0 for no limit. */
TARGET(block_on_a_helper)
{
    int64_t wait_ms = board()->manner ? (int64_t)board()->manner : TP_FOREVER;
    pid_t thread = gettid();
    tp_status status = tp_call_blocking(arrive_and_block, (void *)request, wait_ms);

    expect_equal(gettid(), thread);
    return tp_value_new_integer(status, result);
}

static tp_status status_returned_by(const struct job *job)
{
    return (tp_status)integer_in(value_of(job->task));
}

POOL_TEST(blocking_functions_run_at_once_while_their_thread_serves_others)
{
    tp_pool *pool = open_light_pool(1, 16);
    SCOPE *scope = collectall(pool, TP_FOREVER);

    for (int i = 0; i < 10; i++)
        job_start(scope, "block_on_a_helper");
    expect_service(pool);
    for (int i = 9; i >= 0; i--) {
        job_proceed(&board()->jobs[i]);
        expect(next_of(scope) == board()->jobs[i].task);
        expect_equal(status_returned_by(&board()->jobs[i]), TP_OK);
    }
}

static tp_status note_thread_and_fail(void *thread)
{
    *(pid_t *)thread = gettid();
    return tp_value_as_float(integer_value(1), &(double){0});
}

/* Gives the thread that ran it. */
static pid_t call_failing_function(void)
{
    pid_t thread = 0;
    tp_status wanted = note_thread_and_fail(&thread);
    const char *error = format("%s", tp_last_error());

    expect_invalid(tp_call_blocking(NULL, NULL, TP_FOREVER), "");
    expect_equal(tp_call_blocking(note_thread_and_fail, &thread, 0), wanted);
    expect_text(tp_last_error(), error);
    return thread;
}

IN_TASK_TEST(a_helper_hands_back_status_and_error_and_is_used_again)
{
    for (int i = 0; i < 200; i++)
        expect(call_failing_function() != gettid());
    expect(sanitizer_has_threads() || count_threads(getpid()) < 50);
    return TP_OK;
}

TARGET(block_in_place)
{
    expect_equal(call_failing_function(), gettid());
    return TP_OK;
}

POOL_TEST(any_other_caller_runs_the_function_itself)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_equal(call_failing_function(), gettid());
    expect_end(submit(scope, "block_in_place", NULL), SUCCEEDED);
}

POOL_TEST(a_function_that_has_begun_is_waited_for_past_a_timeout_and_a_cancel)
{
    tp_pool *pool = open_light_pool(1, 4);
    SCOPE *scope = collectall(pool, TP_FOREVER);

    board()->manner = 1;

    struct job *job = job_start(scope, "block_on_a_helper");

    expect_ok(tp_task_cancel(job->task, NULL));
    expect_error(tp_task_wait(job->task, MOMENT_MS, NULL), TP_TIMEOUT, "");
    expect_service(pool);
    job_proceed(job);
    expect_job(job, CANCELLED);
    expect_equal(status_returned_by(job), TP_OK);
}

static void open_gate(void *job)
{
    job_proceed(job);
}

TARGET(block_until_called_back)
{
    tp_context_on_cancelled(context, open_gate, &board()->jobs[integer_in(request)]);
    return tp_call_blocking(arrive_and_block, (void *)request, TP_FOREVER);
}

POOL_TEST(the_callback_can_make_a_blocking_function_return)
{
    SCOPE *scope = collectall(open_light_pool(1, 4), TP_FOREVER);
    struct job *job = job_start(scope, "block_until_called_back");

    expect_ok(tp_task_cancel(job->task, NULL));
    expect_job(job, CANCELLED);
}

POOL_TEST(past_the_limit_a_function_waits_for_a_helper)
{
    tp_pool *pool = open_light_pool(1, 2 * TP_MAX_HELPERS);
    SCOPE *scope = collectall(pool, TP_FOREVER);

    for (int i = 0; i < TP_MAX_HELPERS; i++)
        job_hold(scope, "block_on_a_helper", NULL);
    await_jobs(board()->jobs, TP_MAX_HELPERS);

    struct job *cancelled = job_submit(scope, "block_on_a_helper");
    struct job *patient = job_submit(scope, "block_on_a_helper");

    expect_service(pool);
    board()->manner = 1;

    struct job *hurried = job_submit(scope, "block_on_a_helper");

    expect_equal(status_returned_by(hurried), TP_TIMEOUT);
    expect_ok(tp_task_cancel(cancelled->task, NULL));
    expect_equal(status_returned_by(cancelled), TP_INTERRUPTED);
    expect_equal(count_runs(cancelled, 3), 0);
    job_proceed(board()->jobs);
    expect_equal(status_returned_by(patient), TP_OK);
    for (int i = 1; i < TP_MAX_HELPERS; i++)
        job_proceed(&board()->jobs[i]);
    expect_ok(tp_scope_join(scope, PATIENCE_MS, NULL, NULL));
    expect_equal(count_runs(cancelled, 3), 1);
}
