#include "daemon/worker/execute.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "client/station/confine.h"

static void execute_with_key(const char *path, char *const *arguments)
{
    const uint64_t *key = confine_orders()->exec_key;

    (void)syscall(SYS_execve, path, arguments, (char *[]){NULL}, (uintptr_t)key[0],
                  (uintptr_t)key[1], (uintptr_t)key[2]);
}

static void search_and_execute_with_key(char *const *arguments)
{
    const char *directories = getenv("PATH");
    int error = ENOENT;
    char path[PATH_MAX];

    for (const char *at = directories ? directories : "/bin:/usr/bin";; at++) {
        int length = (int)strcspn(at, ":");
        if (snprintf(path, sizeof path, "%.*s/%s", length ? length : 1, length ? at : ".",
                     arguments[0]) < PATH_MAX) {
            execute_with_key(path, arguments);
            error = errno == ENOENT || errno == ENOTDIR ? error : errno;
        }
        at += length;
        if (*at == '\0')
            break;
    }
    errno = error;
}

void execute_program(char *const *arguments)
{
    const Control__Confinement *orders = confine_orders();

    if (!orders || !orders->limits->strict)
        (void)execvp(arguments[0], arguments);
    else if (strchr(arguments[0], '/'))
        execute_with_key(arguments[0], arguments);
    else
        search_and_execute_with_key(arguments);
}

const char *execute_hint_at_launch(int error_number)
{
    const Control__Confinement *orders = confine_orders();

    if (orders && orders->limits_paths && error_number == EACCES)
        return " (a sandbox runs only the system's programs and those among its paths)";
    return error_number == ENOMEM ? execute_hint_at_signal(SIGSEGV) : "";
}

const char *execute_hint_at_signal(int signal)
{
    const Control__Confinement *orders = confine_orders();

    if (orders && orders->limits->address_space && (signal == SIGSEGV || signal == SIGABRT))
        return " (it may have run out of its address-space limit)";
    if (orders && orders->n_filters > 0 && signal == SIGSYS)
        return " (a sandbox runs only programs of the machine's own architecture)";
    return "";
}
