/* libsystemd is loaded only once the environment shows a manager. Linked in, it and the six
 * libraries that it needs would slow the start of every private supervisor. */
#include "daemon/manager.h"

#include <dlfcn.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <systemd/sd-daemon.h>

#include "proto/base/cleanup.h"

#define LIBRARY "libsystemd.so.0"

struct systemd {
    __typeof__(sd_listen_fds) *sd_listen_fds;
    __typeof__(sd_is_socket_unix) *sd_is_socket_unix;
    __typeof__(sd_notify) *sd_notify;
    __typeof__(sd_watchdog_enabled) *sd_watchdog_enabled;
};

#define FIND(name) (systemd->name = dlsym(library, #name))

static tp_status load(struct manager *manager)
{
    AUTO(free) struct systemd *systemd = malloc(sizeof *systemd);

    if (!systemd)
        return error_no_memory();
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library || !FIND(sd_listen_fds) || !FIND(sd_is_socket_unix) || !FIND(sd_notify) ||
        !FIND(sd_watchdog_enabled))
        return error_set(TP_INTERNAL_ERROR, "cannot talk to the service manager: %s", dlerror());
    manager->systemd = STEAL(systemd);
    return TP_OK;
}

static tp_status take_socket(struct manager *manager)
{
    int count = manager->systemd->sd_listen_fds(true);

    errno = -count;
    if (count < 0)
        return error_system(TP_INVALID_ARGUMENT, "cannot take the service manager's socket");
    if (count == 0)
        return TP_OK;
    if (count > 1 ||
        manager->systemd->sd_is_socket_unix(SD_LISTEN_FDS_START, SOCK_STREAM, true, NULL, 0) <= 0)
        return error_literal(TP_INVALID_ARGUMENT,
                             "the service manager must pass one listening Unix stream socket: "
                             "give one path as ListenStream=, with Accept=no");
    manager->socket = SD_LISTEN_FDS_START;
    return TP_OK;
}

tp_status manager_init(struct manager *manager)
{
    *manager = (struct manager){.socket = -1};
    if (!getenv("LISTEN_FDS") && !getenv("NOTIFY_SOCKET"))
        return TP_OK;
    tp_status status = load(manager);
    return status == TP_OK ? take_socket(manager) : status;
}

void manager_deinit(struct manager *manager)
{
    loop_forget(&manager->watchdog);
    free(STEAL(manager->systemd));
}

static void on_watchdog(evutil_socket_t fd, short what, void *manager)
{
    (void)fd, (void)what;
    manager_notify(manager, "WATCHDOG=1");
}

tp_status manager_start_watchdog(struct manager *manager, struct event_base *base)
{
    uint64_t microseconds;

    if (!manager->systemd || manager->systemd->sd_watchdog_enabled(false, &microseconds) <= 0)
        return TP_OK;
    microseconds /= 2;
    struct timeval period = {(time_t)(microseconds / 1000000), (long)(microseconds % 1000000)};
    manager->watchdog = loop_new_event(base, -1, EV_PERSIST, on_watchdog, manager);
    return manager->watchdog && event_add(manager->watchdog, &period) == 0 ? TP_OK
                                                                           : error_no_memory();
}

void manager_notify(const struct manager *manager, const char *format, ...)
{
    char text[256];
    va_list arguments;

    if (!manager->systemd)
        return;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    (void)manager->systemd->sd_notify(false, text);
}

/* The variable is inherited even where stderr has been redirected since. */
bool manager_keeps_log(void)
{
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat file;
    char ours[48];

    if (!journal || fstat(STDERR_FILENO, &file) < 0)
        return false;
    (void)snprintf(ours, sizeof ours, "%ju:%ju", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino);
    return strcmp(journal, ours) == 0;
}
