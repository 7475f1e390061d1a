/* Lightweight tasks: how many run, where, and what is each one's own. */
#include "tests/system/harness/fibers.h"

enum {
    MULTITUDE = 10000,
    LIBRARY_THREADS = 4, /* at most, beside the workers of one process */
};

TARGET(park_on_one_thread)
{
    tp_channel *turnstile = turnstile_of(context);
    pid_t thread = gettid();

    job_arrive(request);
    expect_ok(pass_turnstile(turnstile));
    expect_equal(gettid(), thread);
    expect(tp_context_current() == context);
    return tp_value_new_integer(thread, result);
}

POOL_TEST(ten_thousand_blocked_tasks_use_two_threads)
{
    TURNSTILE *turnstile = open_turnstile();
    tp_pool *pool = open_light_pool(2, MULTITUDE / 2);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *jobs = start_jobs(scope, "park_on_one_thread", MULTITUDE);
    int on_first_thread = 0;
    int64_t second_thread = 0;

    expect_equal(tp_pool_running(pool), MULTITUDE);
    expect_equal(tp_pool_queued(pool), 0);
    ck_assert_uint_le(count_threads(jobs->pid), 2 + LIBRARY_THREADS);
    for (int i = 0; i < MULTITUDE; i++)
        expect_ok(tp_channel_send(turnstile, NULL, 0));
    expect_ok(tp_scope_finish(scope));
    for (int i = 0; i < MULTITUDE; i++) {
        int64_t thread = integer_in(value_of(jobs[i].task));

        if (thread == integer_in(value_of(jobs->task)))
            on_first_thread++;
        else if (second_thread)
            expect_equal(thread, second_thread);
        else
            second_thread = thread;
    }
    expect_equal(on_first_thread, MULTITUDE / 2);
    expect_equal(tp_channel_length(turnstile), 0);
}

NEARBY_POOL_TEST(ten_thousand_sleeping_tasks_use_two_threads)
{
    SCOPE *scope = collectall(open_light_pool(2, MULTITUDE / 2), TP_FOREVER);
    struct job *jobs = start_jobs(scope, "doze", MULTITUDE);

    ck_assert_uint_le(count_threads(jobs->pid), 2 + LIBRARY_THREADS);
    expect_ok(tp_scope_abort(scope, NULL));
    for (int i = 0; i < MULTITUDE; i++) {
        expect_job(&jobs[i], CANCELLED);
        expect_equal(jobs[i].saw_stop, 1);
    }
}

static const uint32_t widths[] = {0, 1, 2, 7};

POOL_TEST(a_worker_runs_only_as_many_tasks_as_it_is_set_to)
{
    TURNSTILE *turnstile = open_turnstile();

    for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
        size_t room = widths[i] ? widths[i] : 1;
        tp_pool *pool = open_pool_with(1, 16, POOL_OPTIONS(.tasks_per_worker = widths[i]));
        SCOPE *scope = collectall(pool, TP_FOREVER);

        start_jobs(scope, "park", room);

        struct job *surplus = job_submit(scope, "succeed");

        expect_error(tp_task_wait(surplus->task, MOMENT_MS, NULL), TP_TIMEOUT, "");
        expect_equal(tp_pool_queued(pool), 1);
        expect_ok(tp_channel_send(turnstile, NULL, 0));
        expect_job(surplus, SUCCEEDED);
    }
}

TARGET(sleep_for)
{
    int64_t start_us = now_us();

    expect_ok(tp_sleep(integer_in(request)));
    return tp_value_new_integer(now_us() - start_us, result);
}

POOL_TEST(sleepers_wake_no_sooner_than_they_asked_and_none_behind_a_longer_one)
{
    tp_pool *pool = open_light_pool(1, 512);
    SCOPE *patient = collectall(pool, TP_FOREVER);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    tp_task *tasks[400];

    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
        if (i % 10 == 0)
            job_submit(patient, "doze");
        tasks[i] = submit(scope, "sleep_for", integer_value((int64_t)(i * 7 % MOMENT_MS)));
    }
    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
        expect(integer_in(value_of(tasks[i])) >= (int64_t)(i * 7 % MOMENT_MS) * 1000);
}

TARGET(tell_time)
{
    return tp_value_new_integer(tp_now_ms(), result);
}

POOL_TEST(all_processes_read_one_monotonic_clock)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);
    int64_t before = now_ms();
    int64_t told = integer_in(value_of(submit(scope, "tell_time", NULL)));

    expect(before <= told && told <= tp_now_ms() && tp_now_ms() <= now_ms() + 1);
}

TEST(the_calls_for_tasks_work_outside_a_task)
{
    int64_t start_us = now_us();

    expect(!tp_context_current());
    expect_ok(tp_yield());
    expect_ok(tp_sleep(0));
    expect_ok(tp_sleep(MOMENT_MS));
    expect(now_us() - start_us >= MOMENT_MS * 1000);
    expect_invalid(tp_sleep(-2), "");
    expect_invalid(tp_context_pool(NULL, &(tp_pool *){NULL}), "");
}

/* Each part of a task's state is set, left across a park, and then looked at or reported. */
TARGET(keep_state_while_parked)
{
    tp_channel *turnstile = turnstile_of(context);
    const char *identity = tp_context_trace_identity(context);
    int number = (int)job_number(job_arrive(request));
    const char *name = format("job %d.", number);
    AUTO(tp_value_free) tp_value *token = NULL;

    tp_context_fail_with(context, request, "%s", name);
    expect_invalid(tp_pool_local(runtime_of(context), TP_MAX_WORKERS + 1 + (uint32_t)number, 1,
                                 NULL, &(tp_pool *){NULL}),
                   format("%d", TP_MAX_WORKERS + 1 + number));

    const char *error = format("%s", tp_last_error());

    expect_ok(tp_channel_receive(turnstile, TP_FOREVER, &token));
    expect_ok(tp_yield());
    expect_that(strcmp(tp_last_error(), error) == 0, "%s became %s", error, tp_last_error());
    expect_text(identity, name);
    expect_equal(integer_in(request), number);
    return TP_TASK_FAILURE;
}

POOL_TEST(a_task_keeps_its_last_error_and_its_failure_while_others_run)
{
    TURNSTILE *turnstile = open_turnstile();
    SCOPE *scope = collectall(open_light_pool(1, 32), TP_FOREVER);
    struct job *jobs = board()->jobs;

    for (int i = 0; i < 32; i++) {
        board()->job_count++;
        jobs[i].task = submit_with(scope, "keep_state_while_parked", integer_value(i),
                                   SUBMIT_OPTIONS(.trace_identity = format("job %d.", i)));
    }
    await_jobs(jobs, 32);
    for (int i = 0; i < 32; i++)
        expect_ok(tp_channel_send(turnstile, NULL, 0));
    for (int i = 0; i < 32; i++) {
        expect_job(&jobs[i], FAILED);
        expect_text(message_of(jobs[i].task), format("job %d.", i));
        expect_equal(integer_in(detail_of(jobs[i].task, "task")), i);
    }
}

static const int kinds_with_no_daemon[] = {0, 2, 3};

static void park_in_every_kind_of_pool(void)
{
    reopen_runtime(NULL);
    open_turnstile();
    for (size_t i = 0; i < ARRAY_SIZE(kinds_with_no_daemon); i++) {
        use_pool_kind(kinds_with_no_daemon[i]);

        tp_scope *scope = failfast(open_light_pool(2, 200), HOUR_MS);

        start_jobs(scope, "park", 100);
        start_jobs(scope, "doze", 100);
    }
}

TEST(nothing_wakes_while_all_tasks_are_parked)
{
    pid_t controller = fork_lingering(park_in_every_kind_of_pool);

    await_stillness(1200);
    expect_equal(descendants().count, 5);
    signal_descendant(controller, SIGKILL);
}
