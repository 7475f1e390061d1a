/* A worker's death costs only its own task. */
#include <sched.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/system/harness/harness.h"

TEST(three_deaths_among_a_hundred_tasks_cost_three_results)
{
    const char *fatal[100] = {[20] = "segfault", [50] = "abort", [80] = "quit"};
    tp_pool *pool = open_pool(4, 100);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *jobs[ARRAY_SIZE(fatal)];

    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_submit(scope, fatal[i] ? fatal[i] : "succeed");
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        expect_job(jobs[i], fatal[i] ? UNKNOWN(i == 80 ? "exited" : "crashed") : SUCCEEDED);
    expect_equal(integer_in(detail_of(jobs[20]->task, "signal")), SIGSEGV);
    expect_equal(integer_in(detail_of(jobs[50]->task, "signal")), SIGABRT);
    expect_equal(integer_in(detail_of(jobs[80]->task, "exitStatus")), 0);
    expect_workers(pool, 4);
    expect_equal(children_of(supervisor_pid()).count, 4);
    expect_ok(tp_pool_health(pool));
}

TEST(results_from_before_a_crash_are_kept)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 64), TP_FOREVER);
    struct job *first = job_start(scope, "succeed");
    tp_task *large = submit(scope, "echo", zeros_value(MIB));
    struct job *small = job_submit(scope, "succeed");
    struct job *crash = job_submit(scope, "abort");
    struct job *later = job_submit(scope, "succeed");

    job_proceed(first);
    await_word(&later->runs);
    expect_equal(size_of_binary(value_of(large)), MIB);
    expect_job(small, SUCCEEDED);
    expect_job(crash, UNKNOWN("crashed"));
    expect_job(later, SUCCEEDED);
}

TEST(tasks_that_always_crash_do_not_make_a_pool_unhealthy)
{
    tp_pool *pool = open_pool(2, 8);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    for (int i = 0; i < 100; i++)
        job_submit(scope, "abort");
    for (int i = 0; i < 100; i++)
        expect_job(&board()->jobs[i], UNKNOWN("crashed"));
    expect_ok(tp_pool_health(pool));
}

TEST(a_kill_from_outside_is_reported_as_just_that)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "succeed");

    signal_descendant(job->pid, SIGKILL);
    expect_job(job, UNKNOWN("crashed"));
    expect_equal(integer_in(detail_of(job->task, "signal")), SIGKILL);
    expect_text(message_of(job->task), "signal 9");
    expect(!strstr(message_of(job->task), "memory"));
}

TEST(a_large_request_outlives_a_stopped_worker_that_never_took_it)
{
    use_daemon();

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *first = job_submit(scope, "succeed");

    expect_job(first, SUCCEEDED);
    stop_descendant(first->pid);

    tp_task *task = submit(scope, "echo", zeros_value(15 * MIB));

    expect_workers(open_pool(1, 1), 1);
    signal_descendant(first->pid, SIGKILL);
    expect_end(task, SUCCEEDED);
    expect_equal(size_of_binary(value_of(task)), 15 * MIB);
}

TEST(a_task_submitted_as_an_idle_worker_is_killed_is_never_lost)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);

    for (int i = 0; i < 200; i++) {
        struct job *probe = job_submit(scope, "succeed");

        expect_job(probe, SUCCEEDED);
        signal_descendant(probe->pid, SIGKILL);

        struct job *job = job_submit(scope, "succeed");

        /* A spinning worker may take it before the signal lands. */
        expect_job(job, state_of(job->task) == TP_SUCCEEDED ? SUCCEEDED : UNKNOWN("crashed"));
        if (state_of(job->task) != TP_SUCCEEDED)
            expect_equal(integer_in(detail_of(job->task, "pid")), probe->pid);
    }
}

TEST(a_sleeping_pool_wakes_after_any_of_its_workers_died)
{
    tp_pool *pool = open_pool(3, 3);
    struct pids workers = children_of(supervisor_pid());

    expect_equal(workers.count, 3);
    for (size_t i = 0; i < workers.count; i++) {
        signal_descendant(workers.pids[i], SIGKILL);
        eventually(!is_alive(workers.pids[i]));
        expect_workers(pool, 3);
    }
}

TEST(kills_at_random_moments_cost_at_most_one_task_each)
{
    enum {
        KILLS = 100,
        BATCH = 300
    };
    tp_pool *pool = open_pool(3, BATCH);
    unsigned seed = 2;

    for (int kill = 0; kill < KILLS; kill++) {
        AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
        struct job *jobs[BATCH];
        int lost = 0;

        for (int i = 0; i < BATCH; i++)
            jobs[i] = job_submit(scope, "succeed");
        await_word(&jobs[0]->runs);
        spin_up_to(&seed, 100);
        signal_descendant(jobs[0]->pid, SIGKILL);
        for (int i = 0; i < BATCH; i++) {
            bool succeeded = state_of(jobs[i]->task) == TP_SUCCEEDED;

            expect_job(jobs[i], succeeded ? SUCCEEDED : UNKNOWN("crashed"));
            lost += !succeeded;
        }
        expect(lost <= 1);
        eventually(!is_alive(jobs[0]->pid));
    }
}

/* The helper holds all that the worker had open, and has left its session. */
TARGET(leave_helper)
{
    pid_t helper = fork();

    if (helper == 0) {
        setsid();
        job_arrive(request);
        _exit(0);
    }
    return helper > 0 ? TP_OK : TP_RESOURCE_EXHAUSTED;
}

TEST(the_descendants_of_a_task_end_with_its_worker)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *helper = job_start(scope, "leave_helper");

    expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
    eventually(!is_alive(helper->pid));

    helper = job_start(scope, "leave_helper");
    tp_pool_close(pool);
    eventually(!is_alive(helper->pid));
    eventually(children_of(supervisor_pid()).count == 0);
}

TARGET(return_twice)
{
    int64_t number = job_number(job_arrive(request));
    pid_t twin = fork();

    if (twin > 0)
        waitpid(twin, NULL, 0);
    return tp_value_new_integer(twin == 0 ? -1 : number, result);
}

POOL_TEST(a_fork_that_returns_from_its_task_settles_and_takes_nothing)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 8), TP_FOREVER);

    for (int i = 0; i < 8; i++)
        job_submit(scope, i % 2 ? "succeed" : "return_twice");
    for (int i = 0; i < 8; i++)
        expect_job(&board()->jobs[i], SUCCEEDED);
}

TARGET(become_false)
{
    execlp("false", "false", NULL);
    return TP_INTERNAL_ERROR;
}

TEST(a_task_that_execs_ends_with_that_program)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    tp_task *task = submit(scope, "become_false", NULL);

    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_end(task, UNKNOWN("exited"));
    expect_equal(integer_in(detail_of(task, "exitStatus")), 1);
}

TARGET(close_every_descriptor)
{
    job_arrive(request);
    closefrom(0);
    return tp_context_reply(context, request);
}

TEST(a_task_that_closes_every_descriptor_harms_no_other)
{
    tp_pool *pool = open_pool(1, 2);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    tp_state state = state_of(job_submit(scope, "close_every_descriptor")->task);

    expect(state == TP_SUCCEEDED || state == TP_OUTCOME_UNKNOWN);
    eventually(state_of(job_submit(scope, "succeed")->task) == TP_SUCCEEDED);
    expect_end(submit(scope, "echo", zeros_value(MIB)), SUCCEEDED);
}

static void *churn_the_heap(UNUSED void *unused)
{
    unsigned seed = 3;

    while (!board()->ready)
        free(format("%*s", (int)random_below(&seed, 100000), ""));
    return NULL;
}

TEST(workers_start_while_other_threads_hold_locks)
{
    pthread_t churner = start_thread(churn_the_heap, NULL);

    for (int i = 0; i < 20; i++) {
        reopen_runtime(NULL);

        AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

        expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
        expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    }
    word_add(&board()->ready, 1);
    join_thread(churner);
}

TARGET(allocate_and_log)
{
    job_arrive(request);
    while (!tp_context_cancellation_requested(context)) {
        AUTO(free) char *text = NULL;

        if (asprintf(&text, "%4000s", "busy") < 0 || fprintf(stderr, "%s\n", text + 3996) < 0)
            return TP_INTERNAL_ERROR;
        sched_yield();
    }
    return TP_OK;
}

THREAD_POOL_TEST(workers_are_replaced_while_thread_tasks_allocate_and_log)
{
    AUTO(tp_scope_free) tp_scope *threads = collectall(open_pool(2, 2), TP_FOREVER);
    tp_pool *pool;

    await_word(&job_submit(threads, "allocate_and_log")->runs);
    await_word(&job_submit(threads, "allocate_and_log")->runs);
    expect_ok(tp_pool_process(runtime, 1, 1, NULL, &pool));

    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    for (int i = 0; i < 50; i++) {
        expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
        expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    }
    expect_error(tp_scope_next(threads, 0, &(tp_task *){NULL}), TP_WOULD_BLOCK, "");
}
