#include "client/runtime/dial.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <taskpool/runtime.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/helper.h"

enum {
    PATIENCE_AT_EXIT_MS = 3000
};

/* Also bounds connect(), which waits while a stopped daemon's backlog is full. */
static int limit_sends(int socket, int ms)
{
    struct timeval limit = {.tv_sec = ms / 1000, .tv_usec = ms % 1000 * 1000};

    return setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
}

static int patience_ms(const struct directions *directions)
{
    return directions->timeout_ms ?: HANDSHAKE_TIMEOUT_MS;
}

static tp_status connect_to(const char *path, int timeout_ms, struct connection *connection)
{
    struct sockaddr_un address;
    struct ucred peer;
    socklen_t size = sizeof peer;
    tp_status status = control_address(path, &address);

    if (status != TP_OK)
        return status;
    AUTO(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || limit_sends(fd, timeout_ms) < 0 ||
        TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, sizeof address)) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return errno == EAGAIN
                   ? error_set(TP_TIMEOUT, "the supervisor at %s took no connection in %d ms", path,
                               timeout_ms)
                   : error_system(TP_PROVIDER_UNAVAILABLE, "no supervisor answers at %s", path);
    wire_init(&connection->wire, steal_fd(&fd));
    connection->pid = peer.pid;
    connection->user = peer.uid;
    return TP_OK;
}

/* After su, the variable may still name another user's directory. */
static tp_status connect_to_own_daemon(int timeout_ms, struct connection *connection,
                                       char path[PATH_MAX])
{
    const char *directory = secure_getenv("XDG_RUNTIME_DIR");

    if (!directory || directory[0] != '/')
        return TP_PROVIDER_UNAVAILABLE;
    (void)snprintf(path, PATH_MAX, "%s/" USER_SOCKET_DIRECTORY "/" SOCKET_NAME, directory);
    tp_status status = connect_to(path, timeout_ms, connection);
    if (status != TP_OK || connection->user == geteuid())
        return status;
    wire_deinit(&connection->wire);
    return TP_PROVIDER_UNAVAILABLE;
}

/* It gets a process group of its own, so that Ctrl-C is the program's alone to act on, but stays in
 * the session, so that a command can join the terminal's foreground. Gives an error number. */
static int spawn_supervisor(const char *path, int socket, pid_t *pid)
{
    char *arguments[] = {"taskpoold", "--private", NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    (void)sigemptyset(&none);
    (void)posix_spawnattr_init(&attributes);
    (void)posix_spawnattr_setsigmask(&attributes, &none);
    (void)posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    (void)posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, socket, CONTROL_FD);
    if (error == 0)
        error = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    if (error == 0)
        error = posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDOUT_FILENO);
    if (error == 0)
        error = posix_spawn(pid, path, &actions, &attributes, arguments, environ);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return error;
}

static tp_status start_private(struct connection *connection, char path[PATH_MAX])
{
    tp_status status = helper_find("taskpoold", "../bin", BINDIR, path);
    int ends[2];

    if (status != TP_OK)
        return status;
    status = passing_new_pair(SOCK_STREAM, ends);
    if (status != TP_OK)
        return status;
    AUTO(close) int ours = ends[0];
    AUTO(close) int theirs = ends[1];
    (void)limit_sends(ours, HANDSHAKE_TIMEOUT_MS);
    errno = spawn_supervisor(path, theirs, &connection->pid);
    if (errno != 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot start %s", path);
    /* Unlike its number, this cannot come to mean another process if the program reaps it. */
    close_at(&theirs);
    connection->child = (int)syscall(SYS_pidfd_open, connection->pid, 0);
    connection->user = geteuid();
    connection->is_private = true;
    wire_init(&connection->wire, steal_fd(&ours));
    return TP_OK;
}

static tp_status shake_hands(struct wire *wire, int timeout_ms)
{
    AUTO(received_release) struct received answer = {0};

    /* A supervisor that refuses us may have closed already; its reason is still there to read. */
    (void)wire_send_hello(wire);
    tp_status status = wire_await(wire, timeout_ms, &answer);
    if (status != TP_OK)
        return status == TP_TIMEOUT || status == TP_RESOURCE_EXHAUSTED ? status
                                                                       : TP_PROVIDER_UNAVAILABLE;
    if (answer.frame->body_case == CONTROL__FRAME__BODY_REFUSAL)
        return control_take_refusal(answer.frame->refusal);
    if (answer.frame->body_case != CONTROL__FRAME__BODY_HELLO)
        return error_literal(TP_PROVIDER_UNAVAILABLE, "it did not say hello");
    return control_check_protocol("program", CONTROL_PROTOCOL, answer.frame->hello->protocol);
}

static tp_status connect_through(struct wire *gateway, struct connection *connection)
{
    struct ucred supervisor;
    socklen_t size = sizeof supervisor;
    int ends[2];

    if (getsockopt(gateway->socket, SOL_SOCKET, SO_PEERCRED, &supervisor, &size) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot reach the worker's supervisor");
    AUTO(close) int ours = ends[0];
    AUTO(descriptors_close) struct descriptors theirs = {.fds = {ends[1]}, .count = 1};
    (void)limit_sends(ours, HANDSHAKE_TIMEOUT_MS);
    tp_status status = wire_send(gateway, CONTROL_SIGNAL(CONNECT, connect), &theirs);
    if (status != TP_OK)
        return status;
    wire_init(&connection->wire, steal_fd(&ours));
    connection->pid = supervisor.pid;
    connection->user = supervisor.uid;
    return TP_OK;
}

static tp_status adopt(struct connection *connection)
{
    struct ucred supervisor;
    socklen_t size = sizeof supervisor;
    AUTO(close) int fd = fcntl(CONTROL_FD, F_DUPFD_CLOEXEC, 0);

    if (fd < 0 || limit_sends(fd, HANDSHAKE_TIMEOUT_MS) < 0 ||
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &supervisor, &size) < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot reach the supervisor");
    wire_init(&connection->wire, steal_fd(&fd));
    connection->pid = supervisor.pid;
    connection->user = supervisor.uid;
    return TP_OK;
}

static tp_status reach(const struct directions *directions, struct connection *connection,
                       char where[PATH_MAX])
{
    int timeout_ms = patience_ms(directions);

    if (directions->gateway) {
        (void)snprintf(where, PATH_MAX, "descriptor %d", directions->gateway->socket);
        return connect_through(directions->gateway, connection);
    }
    if (directions->is_connected) {
        (void)snprintf(where, PATH_MAX, "descriptor %d", CONTROL_FD);
        return adopt(connection);
    }
    if (directions->socket_path) {
        (void)snprintf(where, PATH_MAX, "%s", directions->socket_path);
        return connect_to(directions->socket_path, timeout_ms, connection);
    }
    tp_status status = directions->flags == TP_RUNTIME_PRIVATE
                           ? TP_PROVIDER_UNAVAILABLE
                           : connect_to_own_daemon(timeout_ms, connection, where);
    /* An order that was meant for a daemon which hangs must not go to another. */
    if (status == TP_OK || (status == TP_TIMEOUT && directions->flags == TP_RUNTIME_SHARED))
        return status;
    if (directions->flags != TP_RUNTIME_SHARED)
        return start_private(connection, where);
    (void)snprintf(where, PATH_MAX,
                   SYSTEM_RUNTIME_DIRECTORY "/" USER_SOCKET_DIRECTORY "/" SOCKET_NAME);
    status = connect_to(where, timeout_ms, connection);
    return status == TP_OK ? TP_OK
                           : error_set(status, "this user runs no daemon, and %s", tp_last_error());
}

const char *dial_named_socket(const char *given)
{
    const char *named = secure_getenv(SOCKET_VARIABLE);

    return given || !named || !*named ? given : named;
}

tp_status dial_noting(const struct directions *directions, struct connection *connection,
                      char where[PATH_MAX])
{
    *connection = (struct connection){.child = -1};
    wire_init(&connection->wire, -1);
    tp_status status = reach(directions, connection, where);
    if (status != TP_OK)
        return status;

    status = shake_hands(&connection->wire, patience_ms(directions));
    if (status == TP_OK)
        return TP_OK;
    dial_hang_up(connection);
    wire_deinit(&connection->wire);
    return error_set(status, "cannot use the supervisor at %s: %s", where, tp_last_error());
}

tp_status dial(const struct directions *directions, struct connection *connection)
{
    char where[PATH_MAX];
    tp_status status = dial_noting(directions, connection, where);

    return status == TP_TIMEOUT ? TP_PROVIDER_UNAVAILABLE : status;
}

void dial_hang_up(struct connection *connection)
{
    (void)shutdown(connection->wire.socket, SHUT_RDWR);
    if (!connection->is_private)
        return;
    /* It takes a moment at most, unless it has been stopped. */
    struct pollfd exited = {.fd = connection->child, .events = POLLIN};
    if (connection->child >= 0 && TEMP_FAILURE_RETRY(poll(&exited, 1, PATIENCE_AT_EXIT_MS)) == 0)
        (void)syscall(SYS_pidfd_send_signal, connection->child, SIGKILL, NULL, 0);
    /* It fails only where the program has reaped it already, or ignores SIGCHLD. */
    (void)TEMP_FAILURE_RETRY(waitpid(connection->pid, NULL, 0));
    close_at(&connection->child);
}
