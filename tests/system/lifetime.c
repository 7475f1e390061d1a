/* How a task and its handle learn of a cancel. */
#include "tests/system/harness/fibers.h"

struct witness {
    tp_context *context;
    pid_t thread;
    struct job *job;
};

/* Counts its calls as the job's `saw_stop`. */
static void bear_witness(void *argument)
{
    const struct witness *witness = argument;

    expect(tp_context_current() == witness->context && gettid() == witness->thread);
    expect(tp_context_cancellation_requested(witness->context));
    word_add(&witness->job->saw_stop, 1);
}

enum telling {
    BY_SLEEP,
    BY_RECEIVE,
    BY_YIELD,
    BY_ASKING,
    BY_REASON,
    TELLINGS,
};

static tp_status learn_of_stop(tp_context *context, enum telling telling)
{
    tp_status status = TP_OK;

    if (telling == BY_SLEEP)
        return tp_sleep(HOUR_MS);
    if (telling == BY_RECEIVE)
        return pass_turnstile(turnstile_of(context));
    while (telling == BY_REASON && !tp_context_cancel_reason(context))
        let_time_pass(1);
    while (telling == BY_YIELD && status == TP_OK)
        status = tp_yield();
    while (telling == BY_ASKING && !tp_context_cancellation_requested(context))
        let_time_pass(1);
    return telling == BY_YIELD ? status : TP_INTERRUPTED;
}

/* Returns how often the callback had run when the task was first told. */
TARGET(await_stop_with_callback)
{
    struct witness witness = {context, gettid(), &board()->jobs[integer_in(request)]};

    tp_context_on_cancelled(context, bear_witness, &witness);
    job_arrive(request);
    expect_equal(learn_of_stop(context, board()->manner), TP_INTERRUPTED);

    uint32_t calls = witness.job->saw_stop;

    expect_equal(tp_sleep(HOUR_MS), TP_INTERRUPTED);
    tp_context_on_cancelled(context, NULL, NULL);
    return tp_value_new_integer(calls, result);
}

static void expect_one_timely_callback(const struct job *job, struct outcome outcome)
{
    expect_job(job, outcome);
    expect_equal(integer_in(value_of(job->task)), 1);
    expect_equal(job->saw_stop, 1);
}

POOL_TEST(the_callback_runs_once_in_the_task_before_any_call_tells_of_the_stop)
{
    TURNSTILE *turnstile = open_turnstile();
    tp_pool *pools[] = {open_pool(1, 1), open_light_pool(1, 4)};

    for (int i = 0; i < 2 * TELLINGS; i++) {
        SCOPE *scope = collectall(pools[i / TELLINGS], TP_FOREVER);

        board()->manner = (uint32_t)i % TELLINGS;

        struct job *job = start_jobs(scope, "await_stop_with_callback", 1);

        expect_ok(tp_task_cancel(job->task, string_value("enough")));
        expect_one_timely_callback(job, CANCELLED);
    }
}

POOL_TEST(the_callback_runs_for_every_kind_of_stop)
{
    tp_pool *pool = open_light_pool(1, 8);
    SCOPE *failing = failfast(pool, TP_FOREVER);
    SCOPE *closed = collectall(pool, TP_FOREVER);
    SCOPE *timed = NULL;
    struct job *late = start_under_deadline(pool, "await_stop_with_callback", &timed);

    job_proceed(late);

    struct job *sibling = start_jobs(failing, "await_stop_with_callback", 1);
    struct job *last = start_jobs(closed, "await_stop_with_callback", 1);

    job_submit(failing, "fail");
    expect_one_timely_callback(sibling, CANCELLED_BY_SIBLING);
    expect_one_timely_callback(late, PAST_DEADLINE);
    expect_equal(last->saw_stop, 0);
    expect_ok(tp_pool_close(pool));
    expect_one_timely_callback(last, POOL_CLOSED);
}

/* It marks `saw_stop`, and then waits until the board's `ready` is set. */
static void mark_and_linger(void *argument)
{
    struct job *job = argument;

    word_add(&job->saw_stop, 1);
    await_word(&board()->ready);
}

static void never_call(UNUSED void *argument)
{
    expect_that(false, "a callback ran that had been replaced");
}

/* It never asks whether it is to stop. With a `manner`, it takes its callback back. */
TARGET(ignore_stop_with_callback)
{
    struct job *job = &board()->jobs[integer_in(request)];

    tp_context_on_cancelled(context, never_call, NULL);
    tp_context_on_cancelled(context, board()->manner ? NULL : mark_and_linger, job);
    return tp_value_new_integer(job_number(job_arrive(request)), result);
}

NEARBY_POOL_TEST(no_joiner_sees_the_completion_before_the_callback_has_returned)
{
    tp_pool *pools[] = {open_pool(1, 1), open_light_pool(1, 4)};

    for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
        SCOPE *scope = collectall(pools[i], TP_FOREVER);
        struct job *job = job_start(scope, "ignore_stop_with_callback");

        board()->ready = 0;
        expect_ok(tp_task_cancel(job->task, NULL));
        job_proceed(job);
        await_word(&job->saw_stop);
        expect_error(tp_task_wait(job->task, MOMENT_MS, NULL), TP_TIMEOUT, "");
        word_add(&board()->ready, 1);
        expect_job(job, CANCELLED);
    }
}

POOL_TEST(no_callback_runs_without_a_stop_or_for_a_later_task_or_once_taken_back)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *unstopped = job_submit(scope, "ignore_stop_with_callback");

    board()->ready = 1;
    expect_job(unstopped, SUCCEEDED);
    board()->manner = 1;
    for (int i = 0; i < 2; i++) {
        struct job *job = job_start(scope, i ? "ignore_stop_with_callback" : "succeed");

        expect_ok(tp_task_cancel(job->task, NULL));
        job_proceed(job);
        expect_job(job, CANCELLED);
        expect_equal(integer_in(value_of(job->task)), job_number(job));
        expect_equal(job->saw_stop + unstopped->saw_stop, 0);
    }
}

static void let_child_go(void *child)
{
    job_proceed(child);
}

TARGET(finish_with_callback)
{
    SCOPE *scope = child_scope(context);

    tp_context_on_cancelled(context, let_child_go, job_start(scope, "succeed"));
    word_add(&board()->ready, 1);
    return tp_scope_finish(scope);
}

POOL_TEST(the_callback_runs_while_its_task_waits_for_a_stubborn_child)
{
    SCOPE *scope = collectall(open_pool(2, 2), TP_FOREVER);
    tp_task *parent = submit(scope, "finish_with_callback", NULL);

    await_word(&board()->ready);
    expect_ok(tp_task_cancel(parent, NULL));
    expect_end(parent, CANCELLED);
}

static void say_farewell(void *turnstile)
{
    const tp_value *reason = tp_context_cancel_reason(tp_context_current());

    expect_ok(tp_channel_send(turnstile, reason, 0));
}

TARGET(doze_and_say_farewell)
{
    tp_context_on_cancelled(context, say_farewell, turnstile_of(context));
    job_arrive(request);
    return tp_sleep(HOUR_MS);
}

POOL_TEST(a_callback_has_the_reason_and_can_use_the_tasks_objects)
{
    TURNSTILE *turnstile = open_turnstile();
    SCOPE *scope = collectall(open_light_pool(1, 8), TP_FOREVER);
    struct job *jobs = start_jobs(scope, "doze_and_say_farewell", 8);

    for (int i = 0; i < 8; i++) {
        AUTO(tp_value_free) tp_value *farewell = NULL;

        expect_ok(tp_task_cancel(jobs[i].task, integer_value(i)));
        expect_job(&jobs[i], CANCELLED);
        expect_ok(tp_channel_receive(turnstile, 0, &farewell));
        expect_equal(integer_in(farewell), i);
    }
}

POOL_TEST(a_handle_says_whether_its_task_was_cancelled)
{
    SCOPE *scope = collectall(open_pool(2, 8), TP_FOREVER);
    struct job *ended = job_submit(scope, "succeed");
    struct job *own = job_start(scope, "succeed");
    struct job *with_scope = job_start(scope, "succeed");
    struct job *queued = job_submit(scope, "succeed");

    expect_job(ended, SUCCEEDED);
    expect(!tp_task_was_cancelled(own->task));
    expect_ok(tp_task_cancel(own->task, NULL));
    expect(tp_task_was_cancelled(own->task) && !has_ended(own->task));
    expect(!tp_task_was_cancelled(with_scope->task) && !tp_task_was_cancelled(queued->task));
    expect_ok(tp_scope_cancel(scope, NULL));
    for (int lap = 0; lap < 2; lap++) {
        for (int i = 0; i < 3; i++)
            expect(tp_task_was_cancelled(own[i].task));
        expect(!tp_task_was_cancelled(ended->task));
        job_proceed(&own[lap]);
        expect_job(&own[lap], CANCELLED);
    }
    expect(tp_task_was_cancelled(with_scope->task));
}

POOL_TEST(fail_fast_is_a_cancel_and_a_deadline_or_a_close_is_none)
{
    tp_pool *pool = open_light_pool(1, 8);
    SCOPE *failing = failfast(pool, TP_FOREVER);
    SCOPE *timed = collectall(pool, MOMENT_MS);
    SCOPE *closed = collectall(pool, TP_FOREVER);
    struct job *sibling = start_jobs(failing, "doze", 1);
    struct job *culprit = job_submit(failing, "fail");
    struct job *late = job_submit(timed, "doze");
    struct job *last = start_jobs(closed, "doze", 1);

    expect_job(sibling, CANCELLED_BY_SIBLING);
    expect_job(culprit, FAILED);
    completion_of(late->task);
    expect_ok(tp_pool_close(pool));
    expect(tp_task_was_cancelled(sibling->task));
    expect(!tp_task_was_cancelled(culprit->task));
    expect(!tp_task_was_cancelled(late->task));
    expect(!tp_task_was_cancelled(last->task));
}

TEST(a_task_that_was_killed_for_ignoring_a_cancel_was_cancelled)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "succeed");

    expect_ok(tp_scope_kill(scope, NULL));
    expect_job(job, KILLED("cancelled"));
    expect(tp_task_was_cancelled(job->task));
}
