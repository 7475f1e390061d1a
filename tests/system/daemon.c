/* The life of a shared taskpoold: its socket, its lock and its end. */
#include <fcntl.h>
#include <grp.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "tests/system/harness/harness.h"

enum {
    NOBODY = 65534
};

static void expect_refusal_to_start(const char *socket_path, const char *part)
{
    pid_t daemon = spawn_logged((const char *[]){DAEMON, "--socket", socket_path, NULL}, "refusal");

    eventually(!is_alive(daemon));
    expect_equal(exit_status_of(daemon), 1);
    expect_text(read_file("refusal"), part);
}

static mode_t permissions_of(const char *path)
{
    struct stat file;

    expect(stat(path, &file) == 0);
    return file.st_mode & ALLPERMS;
}

TEST(the_default_socket_is_where_runtimes_look)
{
    umask(0);

    pid_t daemon = start_daemon(NULL);

    expect_equal(supervisor_pid(), daemon);
    expect_equal(permissions_of("taskpool"), 0700);
    stop_daemon(daemon);
}

TEST(the_socket_is_its_owners_alone_whatever_the_umask)
{
    umask(0);
    use_daemon();
    expect_equal(permissions_of(DAEMON_SOCKET) & 077, 0);
    expect_equal(permissions_of(DAEMON_SOCKET ".lock") & 077, 0);
}

static tp_status connect_as_nobody(void)
{
    pid_t pid;

    expect(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    return tp_runtime_supervisor_pid(runtime, &pid);
}

static void be_refused_by_the_kernel(void)
{
    expect_error(connect_as_nobody(), TP_PROVIDER_UNAVAILABLE, strerror(EACCES));
}

static void be_refused_by_the_daemon(void)
{
    expect_error(connect_as_nobody(), TP_WRONG_OWNER, "65534");
}

/* Only root can be a second user, so for others this test has no rounds. */
DEFINE_TEST(another_user_is_refused_even_past_the_files_mode, getuid() == 0, (void)0)
{
    umask(0);
    use_daemon();
    expect(chmod(".", 0711) == 0);
    run_in_child(be_refused_by_the_kernel);
    expect(chmod(DAEMON_SOCKET, 0666) == 0);
    run_in_child(be_refused_by_the_daemon);
    expect_workers(open_pool(1, 1), 1);
}

TEST(a_second_daemon_leaves_the_first_alone)
{
    pid_t first = use_daemon();

    expect_refusal_to_start(DAEMON_SOCKET, DAEMON_SOCKET);
    expect_equal(supervisor_pid(), first);
    expect_workers(open_pool(1, 1), 1);
}

TEST(of_daemons_that_race_for_a_stale_socket_one_wins)
{
    const char *arguments[] = {DAEMON, "--socket", DAEMON_SOCKET, NULL};
    pid_t killed = use_daemon();
    struct pids racers = {.count = 8};
    pid_t winner;

    signal_descendant(killed, SIGKILL);
    exit_status_of(killed);
    for (size_t i = 0; i < racers.count; i++)
        racers.pids[i] = spawn_logged(arguments, format("racer%zu", i));
    eventually(tp_runtime_supervisor_pid(runtime, &winner) == TP_OK);
    for (size_t i = 0; i < racers.count; i++)
        if (racers.pids[i] != winner)
            expect_equal(exit_status_of(racers.pids[i]), 1);
    expect_workers(open_pool(1, 1), 1);
    stop_daemon(winner);
}

TEST(a_restart_needs_no_help_and_signals_nobody)
{
    pid_t killed = use_daemon();
    pid_t bystander = start_daemon("bystander.socket");

    open_pool(2, 2);
    signal_descendant(killed, SIGKILL);
    exit_status_of(killed);
    write_file(DAEMON_SOCKET ".lock", format("%d\n", bystander), 0600);
    use_daemon();
    expect_workers(open_pool(1, 1), 1);
    expect(is_alive(bystander));
    stop_daemon(bystander);
}

/* The test stands for a child that the killed daemon had started, and that has yet to die. */
TEST(a_restart_outwaits_a_lock_that_is_about_to_go)
{
    const char *arguments[] = {DAEMON, "--socket", DAEMON_SOCKET, NULL};
    pid_t killed = use_daemon();
    int lock = open(DAEMON_SOCKET ".lock", O_RDWR | O_CLOEXEC);
    pid_t served_by;

    signal_descendant(killed, SIGKILL);
    exit_status_of(killed);
    expect(flock(lock, LOCK_EX) == 0);

    pid_t restarted = spawn_logged(arguments, "restarted");

    eventually(!is_alive(restarted) || is_asleep(restarted));
    close(lock);
    expect_that(is_alive(restarted), "%s", read_file("restarted"));
    eventually(tp_runtime_supervisor_pid(runtime, &served_by) == TP_OK);
    expect_equal(served_by, restarted);
    stop_daemon(restarted);
}

TEST(a_path_that_cannot_be_the_socket_is_refused_and_left_as_it_is)
{
    write_file("notes.txt", "precious", 0600);
    expect_refusal_to_start("notes.txt", "notes.txt");
    ck_assert_str_eq(read_file("notes.txt"), "precious");
    expect_refusal_to_start("notes.txt/socket", strerror(ENOTDIR));
    expect_refusal_to_start(format("%0200d", 0), "107");
}

TEST(a_wrong_command_line_is_refused)
{
    const char *program = DAEMON;
    const char *wrong[] = {"--no-such-option", "stray"};

    for (size_t i = 0; i < ARRAY_SIZE(wrong); i++) {
        const char *arguments[] = {program, "--socket", DAEMON_SOCKET, wrong[i], NULL};
        pid_t daemon = spawn_logged(arguments, "refusal");

        eventually(!is_alive(daemon));
        expect_equal(exit_status_of(daemon), 2);
        expect(*read_file("refusal") && access(DAEMON_SOCKET, F_OK) < 0);
    }
}

static const int polite_signals[] = {SIGTERM, SIGINT};

TEST_EACH(a_shutdown_closes_every_task_and_leaves_nothing, polite_signals)
{
    pid_t daemon = use_daemon();
    tp_pool *patient = open_pool(1, 4);
    AUTO(tp_scope_free) tp_scope *scope = collectall(patient, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = collectall(open_pool_with(2, 2, NULL), TP_FOREVER);
    struct job *ended = job_submit(scope, "succeed");
    struct job *obedient = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "succeed");
    struct job *stubborn = job_start(other, "succeed");

    signal_descendant(daemon, polite_signals[round]);
    expect_equal(exit_status_of(daemon), 0);
    expect_equal(descendants().count, 0);
    expect(access(DAEMON_SOCKET, F_OK) < 0);
    expect(obedient->saw_stop);
    expect_job(ended, SUCCEEDED);
    expect_job(obedient, SHUT_DOWN);
    expect_job(stubborn, SHUT_DOWN);
    expect_unstarted(queued, SHUT_DOWN);
    expect_error(tp_pool_health(patient), TP_SHUTTING_DOWN, "");
    expect_unstarted(job_submit(scope, "succeed"), REFUSED(TP_SHUTTING_DOWN));
}

TEST(a_daemon_that_is_shutting_down_opens_no_pool)
{
    pid_t daemon = use_daemon();
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *job = job_start(scope, "succeed");

    signal_descendant(daemon, SIGTERM);
    eventually(tp_pool_health(pool) == TP_SHUTTING_DOWN);
    expect(tp_pool_process(runtime, 1, 1, NULL, &pool) != TP_OK);
    job_proceed(job);
    expect_job(job, SHUT_DOWN);
    expect_equal(exit_status_of(daemon), 0);
}

static void start_a_stubborn_job(void)
{
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    job_start(collectall(open_pool_with(1, 1, NULL), TP_FOREVER), "succeed");
}

TEST(a_stopped_client_holds_up_neither_others_nor_a_shutdown)
{
    pid_t daemon = use_daemon();
    pid_t client = fork_lingering(start_a_stubborn_job);

    stop_descendant(client);
    expect_workers(open_pool(2, 2), 2);
    stop_daemon(daemon);
    signal_descendant(client, SIGKILL);
}
