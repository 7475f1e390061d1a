/* Administration, through the library. */
#include "tests/system/harness/harness.h"

#define ADMIN_OPTIONS(...) (&(tp_admin_options){.size = sizeof(tp_admin_options), __VA_ARGS__})

DEFINE_CLEANUP(tp_admin *, tp_admin_close)

static tp_admin *open_admin(int64_t timeout_ms)
{
    tp_admin *admin = NULL;

    expect_ok(tp_admin_open(ADMIN_OPTIONS(.socket_path = DAEMON_SOCKET, .timeout_ms = timeout_ms),
                            &admin));
    return admin;
}

static bool has_field(const tp_value *record, const char *name)
{
    const tp_value *field;

    return tp_value_field(record, name, &field) == TP_OK;
}

TEST(a_report_has_the_lists_that_were_asked_for)
{
    static const char *const names[] = {"workers", "clients", "tasks", "deaths", "targets"};
    pid_t daemon = use_daemon();
    AUTO(tp_admin_close) tp_admin *admin = open_admin(TP_FOREVER);

    expect_equal(tp_admin_pid(admin), daemon);
    expect_text(tp_admin_socket(admin), DAEMON_SOCKET);
    for (uint32_t lists = 0; lists <= TP_REPORT_ALL; lists++) {
        AUTO(tp_value_free) tp_value *report = NULL;

        expect_ok(tp_admin_report(admin, NULL, lists, &report));
        for (size_t i = 0; i < ARRAY_SIZE(names); i++)
            expect_equal(has_field(report, names[i]), lists >> i & 1);
    }
}

TEST(an_administrator_cancels_by_the_default_trace_identity)
{
    use_daemon();
    AUTO(tp_admin_close) tp_admin *admin = open_admin(0);
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "obey");

    expect_ok(tp_admin_cancel(admin, tp_task_trace_identity(queued->task)));
    expect_unstarted(queued, CANCELLED);
    expect_ok(tp_admin_cancel(admin, tp_task_trace_identity(running->task)));
    expect_job(running, CANCELLED);
}

/* The shortest timeout would fail the handshake on a loaded machine, so the calls are retried. */
TEST(a_late_answer_is_not_taken_for_the_next)
{
    pid_t daemon = use_daemon();
    AUTO(tp_admin_close) tp_admin *admin = NULL;
    tp_status status;

    eventually(tp_admin_open(ADMIN_OPTIONS(.socket_path = DAEMON_SOCKET, .timeout_ms = MOMENT_MS),
                             &admin) == TP_OK);
    stop_descendant(daemon);
    expect_error(tp_admin_reload(admin), TP_TIMEOUT, "no answer came");
    signal_descendant(daemon, SIGCONT);
    eventually((status = tp_admin_drain(admin, "absent")) != TP_TIMEOUT);
    expect_equal(status, TP_PROVIDER_UNAVAILABLE);
}

TEST(misuse_of_administration_is_refused)
{
    use_daemon();
    AUTO(tp_admin_close) tp_admin *admin = open_admin(0);
    tp_admin *other;
    tp_value *report;

    expect_invalid(tp_admin_open(ADMIN_OPTIONS(.socket_path = DAEMON_SOCKET, .flags = 1), &other),
                   "flags");
    expect_invalid(
        tp_admin_open(ADMIN_OPTIONS(.socket_path = DAEMON_SOCKET, .timeout_ms = -2), &other), "-2");
    expect_invalid(tp_admin_reload(NULL), "NULL");
    expect_invalid(tp_admin_drain(admin, NULL), "a pool's name");
    expect_invalid(tp_admin_report(admin, "", 0, &report), "a pool's name");
    expect_invalid(tp_admin_report(admin, NULL, 32, &report), "no such lists");
    expect_invalid(tp_admin_cancel(admin, "7"), "no task's id");

    pid_t child = fork();
    if (child == 0)
        _exit(tp_admin_shut_down(admin));
    expect_equal(exit_status_of(child), TP_WRONG_OWNER);
}

TEST(the_identity_of_a_killed_daemons_task_matches_none_of_its_successors)
{
    pid_t killed = use_daemon();
    tp_scope *former = collectall(open_pool(1, 1), TP_FOREVER);
    const char *old = format("%s", tp_task_trace_identity(job_start(former, "obey")->task));

    signal_descendant(killed, SIGKILL);
    exit_status_of(killed);
    tp_scope_free(former);
    use_daemon();

    AUTO(tp_admin_close) tp_admin *admin = open_admin(TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "obey");

    ck_assert_str_ne(tp_task_trace_identity(job->task), old);
    expect(tp_admin_cancel(admin, old) != TP_OK);
    job_proceed(job);
    expect_job(job, SUCCEEDED);
}
