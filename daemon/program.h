/* What a pool's workers run, and the starting of one. */
#pragma once

#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "daemon/config/access.h"
#include "daemon/confine/confinement.h"
#include "proto/base/passing.h"
#include "proto/control/control.h"

struct program {
    char *name; /* for people: the program, the script or the module */
    char **arguments;
    char **environment;
    int executable; /* -1 for a script, which runs by path */
    int module;     /* or -1 */
    int directory;  /* -1 where it is the supervisor's own */
    mode_t umask;
    sigset_t blocked;
    const struct identity *user; /* NULL for the supervisor's own */
    struct stat pinned; /* the module, or else the executable, as it was when the pool opened */
    struct confinement confinement;
};

/* The worker's ends of its stdout, its stderr and its control connection. */
struct plumbing {
    int output;
    int errors;
    int control;
    int bulletin; /* a bridge's; else -1 */
};

/* Takes what it needs of `passed`. Call program_deinit even if it fails. */
tp_status program_init(struct program *program, const Control__OpenPool *order,
                       struct descriptors *passed);
void program_deinit(struct program *program);

/* `open_files` is the limit that the supervisor had before it raised its own. */
tp_status program_start(const struct program *program, const struct plumbing *plumbing,
                        const struct rlimit *open_files, pid_t *pid);

/* The same for the program of ours that `arguments` names first. It gets our environment, and
 * starts with GATEWAY_SHUTDOWN_SIGNAL blocked, which may come before its first instruction. */
tp_status program_start_helper(char **arguments, const struct identity *user,
                               const struct plumbing *plumbing, const struct rlimit *open_files,
                               pid_t *pid);
