#include "daemon/listener.h"

#include <fcntl.h>
#include <libgen.h>
#include <poll.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>

#include "proto/base/cleanup.h"

#define LOCK_SUFFIX ".lock"
#define PAUSE_WITHOUT_DESCRIPTORS (250 * MILLISECOND)

enum {
    LOCK_PATH_SIZE = PATH_MAX + sizeof LOCK_SUFFIX,
    LOCK_PATIENCE_MS = 2000,
    LOCK_RETRY_MS = 5,
};

static tp_status choose_path(struct listener *listener, const char *path)
{
    const char *named = getenv(SOCKET_VARIABLE);
    const char *runtime = getenv("XDG_RUNTIME_DIR");

    if (path || (named && *named)) {
        (void)snprintf(listener->path, sizeof listener->path, "%s", path ? path : named);
        return TP_OK;
    }
    if (!runtime || runtime[0] != '/') {
        if (geteuid() != 0)
            return error_literal(TP_INVALID_ARGUMENT,
                                 "XDG_RUNTIME_DIR is not set: name a socket with --socket");
        runtime = SYSTEM_RUNTIME_DIRECTORY;
    }
    (void)snprintf(listener->path, sizeof listener->path, "%s/" USER_SOCKET_DIRECTORY, runtime);
    if (mkdir(listener->path, S_IRWXU) < 0 && errno != EEXIST)
        return error_system(TP_INVALID_ARGUMENT, "cannot make %s", listener->path);
    listener->owns_directory = true;
    (void)snprintf(listener->path, sizeof listener->path,
                   "%s/" USER_SOCKET_DIRECTORY "/" SOCKET_NAME, runtime);
    return TP_OK;
}

static const char *lock_path(const struct listener *listener, char path[LOCK_PATH_SIZE])
{
    (void)snprintf(path, LOCK_PATH_SIZE, "%s" LOCK_SUFFIX, listener->path);
    return path;
}

/* A killed daemon's lock and socket outlive it for a moment in any child that had yet to exec. */
static bool lock_patiently(int fd, int64_t deadline)
{
    while (flock(fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK || clock_has_passed(deadline))
            return false;
        (void)poll(NULL, 0, LOCK_RETRY_MS);
    }
    return true;
}

static tp_status take_lock(struct listener *listener)
{
    int64_t deadline = clock_after_ms(LOCK_PATIENCE_MS);
    char path[LOCK_PATH_SIZE];

    /* A daemon that leaves unlinks the file, and a lock on that one would keep nobody out. */
    for (;;) {
        AUTO(close)
        int fd = open(lock_path(listener, path), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
                      S_IRUSR | S_IWUSR);
        struct stat file;
        if (fd < 0)
            return error_system(TP_INVALID_ARGUMENT, "cannot open %s", path);
        bool is_locked = lock_patiently(fd, deadline);
        if (!is_locked && errno == EWOULDBLOCK)
            return error_set(TP_INVALID_ARGUMENT, "another taskpoold serves %s", listener->path);
        if (!is_locked || fstat(fd, &file) < 0)
            return error_system(TP_INVALID_ARGUMENT, "cannot lock %s", path);
        if (file.st_nlink > 0) {
            listener->lock = steal_fd(&fd);
            return TP_OK;
        }
    }
}

static tp_status remove_stale(const char *path, const struct sockaddr_un *address)
{
    struct stat file;

    if (lstat(path, &file) < 0)
        return TP_OK;
    if (!S_ISSOCK(file.st_mode))
        return error_set(TP_INVALID_ARGUMENT, "%s exists and is not a socket", path);
    AUTO(close) int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (connect(probe, (const struct sockaddr *)address, sizeof *address) == 0 ||
        errno != ECONNREFUSED)
        return error_set(TP_INVALID_ARGUMENT, "%s is another program's socket", path);
    return unlink(path) < 0 ? error_system(TP_INVALID_ARGUMENT, "cannot remove %s", path) : TP_OK;
}

static tp_status bind_privately(struct listener *listener, const struct sockaddr_un *address)
{
    AUTO(close) int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    mode_t mask = umask(0177);
    bool is_bound = fd >= 0 && bind(fd, (const struct sockaddr *)address, sizeof *address) == 0;

    (void)umask(mask);
    listener->socket = steal_fd(&fd);
    listener->owns_path = is_bound;
    if (!is_bound || listen(listener->socket, SOMAXCONN) < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot listen on %s", listener->path);
    return TP_OK;
}

static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct listener *listener = argument;
    struct log *log = &listener->peers->host->log;
    int socket = accept4(fd, NULL, NULL, SOCK_CLOEXEC);

    (void)what;
    if (socket >= 0 && peers_admit(listener->peers, socket) != TP_OK)
        log_event(log, "cannot take a connection: %s", tp_last_error());
    if (socket >= 0 || errno == EAGAIN || !error_is_exhaustion(errno))
        return;
    /* The connection stays in the backlog, and would wake us without end. */
    log_event(log, "cannot take a connection: %s", strerror(errno));
    (void)event_del(listener->readable);
    loop_set_timer(listener->pause, clock_now() + PAUSE_WITHOUT_DESCRIPTORS);
}

static void on_pause_over(evutil_socket_t fd, short what, void *argument)
{
    struct listener *listener = argument;

    (void)fd, (void)what;
    (void)event_add(listener->readable, NULL);
}

static tp_status watch(struct listener *listener)
{
    struct event_base *base = listener->peers->host->base;

    listener->pause = loop_new_timer(base, on_pause_over, listener);
    if (!listener->pause)
        return error_no_memory();
    return loop_watch(base, listener->socket, EV_READ, on_readable, listener, &listener->readable);
}

tp_status listener_open(struct listener *listener, struct peers *peers, const char *path)
{
    struct sockaddr_un address;

    *listener = (struct listener){.peers = peers, .lock = -1, .socket = -1};
    tp_status status = choose_path(listener, path);
    if (status == TP_OK)
        status = control_address(listener->path, &address);
    if (status == TP_OK)
        status = take_lock(listener);
    if (status == TP_OK)
        status = remove_stale(listener->path, &address);
    if (status == TP_OK)
        status = bind_privately(listener, &address);
    return status == TP_OK ? watch(listener) : status;
}

tp_status listener_adopt(struct listener *listener, struct peers *peers, int socket)
{
    struct sockaddr_un address = {0};
    socklen_t size = sizeof address;

    *listener = (struct listener){.peers = peers, .lock = -1, .socket = socket};
    if (getsockname(socket, (struct sockaddr *)&address, &size) < 0 ||
        fcntl(socket, F_SETFL, O_NONBLOCK) < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot use the socket that was passed");
    if (!address.sun_path[0])
        address.sun_path[0] = '@';
    memcpy(listener->path, address.sun_path, sizeof address.sun_path);
    return watch(listener);
}

static tp_status open_directory(const struct listener *listener)
{
    AUTO(free) char *copy = strdup(listener->path);
    const char *path = dirname(copy);
    struct stat directory;

    if (!copy)
        return error_no_memory();
    if (stat(path, &directory) < 0 || chmod(path, directory.st_mode | S_IXGRP | S_IXOTH) < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot let guests into %s", path);
    return TP_OK;
}

static void warn_if_shut(const struct listener *listener)
{
    struct stat file;

    if (stat(listener->path, &file) == 0 && !(file.st_mode & (S_IWGRP | S_IWOTH)))
        log_own(&listener->peers->host->log, LOG_WARNING,
                "guests are allowed, but the mode of %s keeps them out: see SocketMode= in "
                "systemd.socket(5)",
                listener->path);
}

tp_status listener_set_access(struct listener *listener, const struct config *config)
{
    bool has_guests = config_has_guests(config);
    mode_t mode = !has_guests ? 0600 : config->socket_group != NO_GROUP ? 0660 : 0666;

    if (!listener->owns_path) {
        if (has_guests)
            warn_if_shut(listener);
        return TP_OK;
    }
    if (lchown(listener->path, (uid_t)-1, config->socket_group) < 0 ||
        fchmodat(AT_FDCWD, listener->path, mode, AT_SYMLINK_NOFOLLOW) < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot set the group and the mode of %s",
                            listener->path);
    return has_guests && listener->owns_directory ? open_directory(listener) : TP_OK;
}

void listener_close(struct listener *listener)
{
    char path[LOCK_PATH_SIZE];

    loop_forget(&listener->readable);
    loop_forget(&listener->pause);
    if (listener->owns_path)
        (void)unlink(listener->path);
    listener->owns_path = false;
    if (listener->lock >= 0)
        (void)unlink(lock_path(listener, path));
    close_at(&listener->socket);
    close_at(&listener->lock);
}
