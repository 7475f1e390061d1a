#include "tests/bench/daemon.h"

#include <err.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/cleanup.h"
#include "tests/bench/process.h"

#define DIRECTORY "/tmp/taskpool-bench-XXXXXX"

static struct daemon {
    char directory[sizeof DIRECTORY];
    char socket_path[sizeof DIRECTORY "/socket"];
    char configuration_path[sizeof DIRECTORY "/configuration"];
    pid_t pid;
} daemons[8];
static size_t n_daemons;

static void launch(struct daemon *daemon)
{
    char line[PATH_MAX];
    int log[2];

    if (pipe(log) < 0)
        err(1, "pipe");
    if ((daemon->pid = fork_helper()) == 0) {
        if (dup2(log[1], STDERR_FILENO) >= 0)
            execl(BENCH_BUILDDIR "/taskpoold", "taskpoold", "--socket", daemon->socket_path,
                  "--config", daemon->configuration_path, NULL);
        err(1, "cannot run the daemon");
    }
    (void)close(log[1]);
    /* It stays open, unread: the rest of its log would mix with the results. */
    ssize_t size = read(log[0], line, sizeof line);
    if (size <= 0 || !memmem(line, (size_t)size, "listening", strlen("listening")))
        errx(1, "the daemon did not start: %.*s", size > 0 ? (int)size : 0, line);
}

static struct daemon *new_daemon(void)
{
    if (n_daemons == ARRAY_SIZE(daemons))
        errx(1, "too many daemons");

    struct daemon *daemon = &daemons[n_daemons++];
    char directory[] = DIRECTORY;

    if (!mkdtemp(directory))
        err(1, "mkdtemp");
    memcpy(daemon->directory, directory, sizeof directory);
    (void)snprintf(daemon->socket_path, sizeof daemon->socket_path, "%s/socket", directory);
    (void)snprintf(daemon->configuration_path, sizeof daemon->configuration_path,
                   "%s/configuration", directory);
    return daemon;
}

const char *daemon_start(const char *configuration, ...)
{
    struct daemon *daemon = new_daemon();
    FILE *file = fopen(daemon->configuration_path, "we");
    va_list arguments;

    va_start(arguments, configuration);
    if (!file || vfprintf(file, configuration, arguments) < 0 || fclose(file) != 0)
        err(1, "cannot write %s", daemon->configuration_path);
    va_end(arguments);
    launch(daemon);
    return daemon->socket_path;
}

pid_t daemon_pid(void)
{
    return daemons[0].pid;
}

static void stop(const struct daemon *daemon)
{
    char lock_path[sizeof daemon->socket_path + sizeof ".lock"];

    if (kill(daemon->pid, SIGTERM) < 0 || !wait_for_success(daemon->pid, "the daemon"))
        errx(1, "the daemon did not shut down");
    (void)snprintf(lock_path, sizeof lock_path, "%s.lock", daemon->socket_path);
    (void)unlink(lock_path);
    (void)unlink(daemon->configuration_path);
    (void)rmdir(daemon->directory);
}

void daemon_stop(void)
{
    for (size_t i = 0; i < n_daemons; i++)
        stop(&daemons[i]);
}

const char *own_program(void)
{
    static char program[PATH_MAX];

    if (!realpath("/proc/self/exe", program))
        err(1, "cannot find this program");
    return program;
}
