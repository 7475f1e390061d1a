/* A shutdown lets tasks end by themselves for a set time. */
#include <fcntl.h>
#include <sys/stat.h>

#include "tests/system/harness/endpoints.h"
#include "tests/system/harness/service.h"

static void begin_shutdown(pid_t daemon)
{
    signal_descendant(daemon, SIGTERM);
    eventually(strstr(read_file(DAEMON_LOG), "shutting down"));
}

static pid_t use_patient_daemon(void)
{
    return use_daemon_with("--drain", "1h");
}

static tp_status (*const openers[])(tp_runtime *, uint32_t, uint32_t, const tp_pool_options *,
                                    tp_pool **) = {tp_pool_process, tp_pool_threads};

TEST_EACH(running_and_queued_tasks_end_by_themselves, openers)
{
    pid_t daemon = use_patient_daemon();
    struct job *jobs[100];
    tp_pool *pool;

    expect_ok(openers[round](runtime, 1, ARRAY_SIZE(jobs), NULL, &pool));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = i == 0 ? job_start(scope, "obey") : job_submit(scope, "obey");
    begin_shutdown(daemon);
    let_time_pass(MOMENT_MS);
    expect(access(DAEMON_SOCKET, F_OK) < 0);
    job_proceed(jobs[0]);
    expect_equal(exit_status_of(daemon), 0);
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        expect_job(jobs[i], SUCCEEDED);
}

TEST(a_task_that_no_worker_has_taken_yet_is_waited_for)
{
    pid_t daemon = use_patient_daemon();
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    /* Many laps of the ring. */
    for (int i = 0; i < 1000; i++)
        expect_end(submit(scope, "echo", NULL), SUCCEEDED);
    pid_t worker = children_of(daemon).pids[0];
    eventually(is_asleep(worker));
    stop_descendant(worker);
    struct job *job = job_submit(scope, "obey");
    begin_shutdown(daemon);
    let_time_pass(MOMENT_MS);
    signal_descendant(worker, SIGCONT);
    expect_job(job, SUCCEEDED);
    expect_equal(exit_status_of(daemon), 0);
}

TEST(idle_and_cancelled_work_is_not_waited_for)
{
    pid_t daemon = use_patient_daemon();
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *first = job_start(scope, "succeed");

    open_pool(1, 1);
    expect_ok(tp_task_cancel(job_submit(scope, "succeed")->task, NULL));
    job_proceed(first);
    stop_daemon(daemon);
    expect_job(first, SUCCEEDED);
}

TEST(nothing_new_is_taken_meanwhile)
{
    pid_t daemon = use_patient_daemon();
    tp_pool *pool = open_pool(1, 2);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *job = job_start(scope, "obey");

    begin_shutdown(daemon);
    expect_error(try_pool(1, 1, NULL, &(tp_pool *){NULL}), TP_SHUTTING_DOWN, "shutting down");
    expect_error(tp_pool_health(pool), TP_SHUTTING_DOWN, "shutting down");
    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_SHUTTING_DOWN));
    job_proceed(job);
    expect_job(job, SUCCEEDED);
    expect_equal(exit_status_of(daemon), 0);
}

TARGET(make_an_endpoint_late)
{
    struct job *job = job_arrive(request);
    tp_endpoint *endpoint;
    tp_runtime *own;
    tp_status status = tp_context_runtime(context, &own);

    if (status != TP_OK ||
        (status = tp_endpoint_memory(own, TP_DUPLEX, 1, NULL, &endpoint)) != TP_OK)
        return status;
    tp_endpoint_free(endpoint);
    return tp_value_new_integer(job_number(job), result);
}

TEST(a_running_task_can_still_reach_the_supervisor)
{
    pid_t daemon = use_patient_daemon();
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "make_an_endpoint_late");

    begin_shutdown(daemon);
    job_proceed(job);
    expect_job(job, SUCCEEDED);
    expect_equal(exit_status_of(daemon), 0);
}

static void expect_the_rest_to_be_stopped(pid_t daemon, bool is_hurried)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "obey");

    begin_shutdown(daemon);
    if (is_hurried)
        signal_descendant(daemon, SIGINT);
    expect_equal(exit_status_of(daemon), 0);
    expect_job(running, SHUT_DOWN);
    expect_unstarted(queued, SHUT_DOWN);
    expect_text(read_file(DAEMON_LOG), "stopping the tasks that are left");
}

TEST(what_outlasts_the_configured_time_is_stopped)
{
    write_file(CONFIG, "[daemon]\ndrain = 200ms\nsocket = " DAEMON_SOCKET, 0600);
    pid_t daemon = spawn_logged((const char *[]){DAEMON, "--config", CONFIG, NULL}, DAEMON_LOG);

    eventually(strstr(read_file(DAEMON_LOG), "listening"));
    expect(!reload(daemon, "[daemon]\ndrain = 1h\nsocket = elsewhere"));
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    int64_t start = now_ms();
    expect_the_rest_to_be_stopped(daemon, false);
    ck_assert_int_ge(now_ms() - start, 200);
    expect_text(read_file(DAEMON_LOG), "tasks have 0.2 s");
}

TEST(a_second_signal_cuts_the_time_short)
{
    expect_the_rest_to_be_stopped(use_patient_daemon(), true);
}

/* A log that nobody reads makes the daemon's last step a long one. */
TEST(signals_that_come_as_it_exits_change_nothing)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};

    expect(mkfifo("unread", 0600) == 0);
    AUTO(close) int unread = open("unread", O_RDWR | O_NONBLOCK | O_CLOEXEC);
    while (write(unread, "\n", 1) == 1) {
    }
    write_file(CONFIG, "[daemon]\nsocket = " DAEMON_SOCKET, 0600);
    pid_t daemon = spawn_logged((const char *[]){DAEMON, "--config", CONFIG, NULL}, "unread");

    eventually(access(DAEMON_SOCKET, F_OK) == 0);
    for (size_t i = 0; is_alive(daemon); i++, let_time_pass(1))
        signal_descendant(daemon, signals[i % ARRAY_SIZE(signals)]);
    expect_equal(exit_status_of(daemon), 0);
}
