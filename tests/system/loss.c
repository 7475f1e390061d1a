/* The death of a supervisor or of a controller. */
#include "tests/system/harness/harness.h"

static const bool shared[] = {false, true};

static void choose_supervisor(int round)
{
    if (shared[round])
        use_daemon();
}

TEST_EACH(a_lost_supervisor_settles_every_task_truthfully, shared)
{
    choose_supervisor(round);

    tp_pool *idle = open_pool(2, 2);
    tp_pool *pool = open_pool(1, 4);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *ended = job_submit(scope, "succeed");
    struct job *running = job_start(scope, "succeed");
    struct job *queued = job_submit(scope, "succeed");
    struct pids workers = children_of(supervisor_pid());

    signal_descendant(supervisor_pid(), SIGKILL);
    expect_job(running, UNKNOWN("supervisor_lost"));
    expect_unstarted(queued, LOST("supervisor_lost"));
    expect_job(ended, SUCCEEDED);
    expect_text(message_of(queued->task), "supervisor");
    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_PROVIDER_FAILURE));
    expect_error(tp_pool_health(pool), TP_PROVIDER_FAILURE, "supervisor");
    eventually(tp_pool_health(idle) == TP_PROVIDER_FAILURE);
    expect_equal(tp_pool_queued(pool) + tp_pool_running(pool), 0);
    expect_equal(workers.count, 3);
    eventually(all_are_dead(&workers));
    expect_equal(queued->runs, 0);
}

TEST(a_fail_fast_scope_still_tells_what_is_safe_to_send_again)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 4), TP_FOREVER);
    struct job *running[] = {job_start(scope, "succeed"), job_start(scope, "succeed")};
    struct job *queued = job_submit(scope, "succeed");

    signal_descendant(supervisor_pid(), SIGKILL);
    expect_job(running[0], UNKNOWN("supervisor_lost"));
    expect_job(running[1], UNKNOWN("supervisor_lost"));
    expect_unstarted(queued, LOST("supervisor_lost"));
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "supervisor");
}

TEST_EACH(the_next_pool_connects_afresh, shared)
{
    choose_supervisor(round);

    tp_pool *old_pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *old_scope = collectall(old_pool, TP_FOREVER);
    struct job *old = job_start(old_scope, "succeed");
    pid_t lost = supervisor_pid();

    signal_descendant(lost, SIGKILL);
    expect_job(old, UNKNOWN("supervisor_lost"));
    eventually(!is_alive(lost));

    pid_t successor = shared[round] ? start_daemon(DAEMON_SOCKET) : 0;
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "obey");

    expect(supervisor_pid() != lost);
    ck_assert_str_ne(tp_task_trace_identity(old->task), tp_task_trace_identity(job->task));
    expect_error(tp_task_cancel(old->task, NULL), TP_ALREADY_TERMINAL, "");
    expect_error(tp_pool_health(old_pool), TP_PROVIDER_FAILURE, "");
    tp_pool_close(old_pool);
    job_proceed(job);
    expect_job(job, SUCCEEDED);
    if (successor)
        stop_daemon(successor);
}

TEST(a_task_said_to_be_lost_never_runs_whenever_the_supervisor_dies)
{
    enum {
        BATCH = 1500
    };
    unsigned seed = 4;

    for (int lap = 0; lap < 40; lap++) {
        tp_pool *pool = open_pool(2, BATCH + 2);
        AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
        struct job *blockers[] = {job_start(scope, "succeed"), job_start(scope, "succeed")};
        struct pids workers = children_of(supervisor_pid());
        struct job *jobs[BATCH];

        for (int i = 0; i < BATCH; i++)
            jobs[i] = job_submit(scope, "succeed");
        job_proceed(blockers[0]);
        job_proceed(blockers[1]);
        spin_up_to(&seed, 300);
        signal_descendant(supervisor_pid(), SIGKILL);
        eventually(all_are_dead(&workers) && tp_pool_health(pool) != TP_OK);
        for (int i = 0; i < BATCH; i++) {
            tp_state state = state_of(jobs[i]->task);

            expect_job(jobs[i], state == TP_SUCCEEDED ? SUCCEEDED
                                : state == TP_LOST    ? LOST("supervisor_lost")
                                                      : UNKNOWN("supervisor_lost"));
        }
        tp_pool_close(pool);
    }
}

static void *kill_once_a_worker_starts(void *supervisor)
{
    await_word(&board()->program_starts);
    signal_descendant(*(pid_t *)supervisor, SIGKILL);
    return NULL;
}

TEST(losing_the_supervisor_ends_the_wait_for_a_pool)
{
    pid_t supervisor = supervisor_pid();
    pthread_t killer = start_thread(kill_once_a_worker_starts, &supervisor);
    tp_pool *pool;

    board()->startup = STARTUP_HANG;
    expect_error(
        tp_pool_process(runtime, 1, 1, POOL_OPTIONS(.program = FIXTURE("program-1")), &pool),
        TP_PROVIDER_FAILURE, "supervisor");
    join_thread(killer);
}

TEST(tasks_flow_while_the_supervisor_is_stopped)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 8), PATIENCE_MS);

    stop_descendant(supervisor_pid());
    for (int i = 0; i < 5000; i++)
        job_submit(scope, "succeed");
    expect_ok(tp_scope_finish(scope));
    signal_descendant(supervisor_pid(), SIGCONT);
}

static void start_obedient_queued_and_stubborn_jobs(void)
{
    bool has_daemon = access(DAEMON_SOCKET, F_OK) == 0;

    reopen_runtime(RUNTIME_OPTIONS(.socket_path = has_daemon ? DAEMON_SOCKET : NULL));

    tp_scope *patient = collectall(open_pool(1, 4), TP_FOREVER);

    job_start(patient, "obey");
    job_submit(patient, "succeed");
    job_start(collectall(open_pool_with(1, 1, NULL), TP_FOREVER), "succeed");
}

static void kill_controller_and_expect_its_tasks_to_stop(pid_t controller)
{
    struct job *obedient = &board()->jobs[0];
    struct job *queued = &board()->jobs[1];
    struct job *stubborn = &board()->jobs[2];

    signal_descendant(controller, SIGKILL);
    await_word(&obedient->saw_stop);
    eventually(!is_alive(obedient->pid) && !is_alive(stubborn->pid));
    expect_equal(queued->runs, 0);
}

TEST_EACH(a_dead_controllers_tasks_stop_and_its_workers_go, shared)
{
    choose_supervisor(round);
    kill_controller_and_expect_its_tasks_to_stop(
        fork_lingering(start_obedient_queued_and_stubborn_jobs));
    expect_workers(open_pool(1, 1), 1);
}

static void start_jobs_and_fork(void)
{
    start_obedient_queued_and_stubborn_jobs();
    board()->heir = fork_lingering(NULL);
}

/* The heir holds the controller's end of the control socket open. */
TEST_EACH(a_controllers_death_is_noticed_though_a_fork_of_it_lives, shared)
{
    choose_supervisor(round);
    kill_controller_and_expect_its_tasks_to_stop(fork_lingering(start_jobs_and_fork));
    signal_descendant(board()->heir, SIGKILL);
}

TEST(a_supervisor_that_has_just_died_does_not_fail_the_next_pool)
{
    for (int i = 0; i < 50; i++) {
        pid_t supervisor = supervisor_pid();

        signal_descendant(supervisor, i % 2 ? SIGKILL : SIGTERM);
        for (int64_t give_up = now_ms() + PATIENCE_MS; is_alive(supervisor);)
            expect(now_ms() < give_up);
        tp_pool_close(open_pool(1, 1));
    }
}

/* A worker that is stopped keeps no time and hears nothing, so the kernel ends it, at once. */
TEST(workers_need_no_time_to_follow_a_killed_daemon)
{
    pid_t daemon = use_daemon();
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *running = job_start(scope, "succeed");
    struct job *queued = job_submit(scope, "succeed");

    open_pool(2, 2);

    struct pids workers = children_of(daemon);

    expect_equal(workers.count, 3);
    for (size_t i = 0; i < workers.count; i++)
        stop_descendant(workers.pids[i]);
    signal_descendant(daemon, SIGKILL);
    eventually(all_are_dead(&workers));
    expect_job(running, UNKNOWN("supervisor_lost"));
    expect_unstarted(queued, LOST("supervisor_lost"));
}
