#include "daemon/program.h"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "daemon/loop.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/helper.h"
#include "proto/bridge/bulletin.h"
#include "proto/control/gateway.h"

/* A list ended by NULL, in one allocation with its texts. */
static char **new_texts(const char *first, const ProtobufCBinaryData *rest, size_t n_rest)
{
    size_t size = (n_rest + 2) * sizeof(char *) + strlen(first) + 1;

    for (size_t i = 0; i < n_rest; i++)
        size += rest[i].len + 1;
    char **texts = calloc(1, size);
    if (!texts)
        return NULL;
    char *at = texts[0] = (char *)(texts + n_rest + 2);
    at = stpcpy(at, first) + 1;
    for (size_t i = 0; i < n_rest; i++) {
        texts[i + 1] = at;
        if (rest[i].len > 0)
            memcpy(at, rest[i].data, rest[i].len);
        at += rest[i].len + 1;
    }
    return texts;
}

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* What a process was started with stays in its memory, so a strict one gets only what it may need
 * to start at all. */
static char **new_environment(const Control__OpenPool *order)
{
    char **environment = new_texts(WORKER_VARIABLE "=1", order->environment, order->n_environment);

    if (!environment || !order->limits || !order->limits->strict)
        return environment;
    char **kept = environment + 1;
    for (char **each = kept; *each; each++)
        if (starts_with(*each, "PATH=") || starts_with(*each, "LD_LIBRARY_PATH="))
            *kept++ = *each;
    *kept = NULL;
    return environment;
}

static tp_status find_helper(const char *name, char path[PATH_MAX])
{
    return helper_find(name, "../libexec/taskpool", PKGLIBEXECDIR, path);
}

static tp_status use_helper(struct program *program, const char *name, ProtobufCBinaryData argument)
{
    char path[PATH_MAX];
    tp_status status = find_helper(name, path);

    if (status != TP_OK)
        return status;
    program->executable = open(path, O_PATH | O_CLOEXEC);
    if (program->executable < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot open %s", path);
    program->arguments = new_texts(name, &argument, argument.len > 0);
    return TP_OK;
}

static tp_status use_own_worker(struct program *program, const char *mode)
{
    return use_helper(program, "taskpool-worker", control_text(mode));
}

static tp_status choose_executable(struct program *program, const Control__OpenPool *order,
                                   int *file)
{
    switch (order->kind) {
    case CONTROL__OPEN_POOL__KIND__PROGRAM:
    case CONTROL__OPEN_POOL__KIND__SCRIPT:
        program->executable = steal_fd(file);
        program->arguments = new_texts(program->name, order->arguments, order->n_arguments);
        return TP_OK;
    case CONTROL__OPEN_POOL__KIND__MODULE:
        program->module = steal_fd(file);
        return use_own_worker(program, "module");
    case CONTROL__OPEN_POOL__KIND__BUILTIN:
        return use_own_worker(program, "");
    case CONTROL__OPEN_POOL__KIND__COMMANDS:
        return use_own_worker(program, "commands");
    case CONTROL__OPEN_POOL__KIND__REMOTE:
        return use_helper(program, "taskpool-bridge", order->arguments[0]);
    default:
        return error_set(TP_INVALID_CONFIGURATION, "there is no kind of pool %d", order->kind);
    }
}

/* A private supervisor can pass on a directory that it may not enter. */
static bool is_own_directory(int directory)
{
    struct stat theirs;
    struct stat ours;

    return fstat(directory, &theirs) == 0 && stat("/proc/self/cwd", &ours) == 0 &&
           theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

static int pinned_fd(const struct program *program)
{
    return program->module >= 0 ? program->module : program->executable;
}

tp_status program_init(struct program *program, const Control__OpenPool *order,
                       struct descriptors *passed)
{
    bool has_file = order->kind == CONTROL__OPEN_POOL__KIND__PROGRAM ||
                    order->kind == CONTROL__OPEN_POOL__KIND__MODULE;
    int none = -1;
    WITHOUT_TICK;

    *program = (struct program){.executable = -1,
                                .module = -1,
                                .directory = -1,
                                .confinement = {.ruleset = -1},
                                .umask = order->umask & 0777};
    if (passed->truncated)
        return error_literal(TP_RESOURCE_EXHAUSTED, "the supervisor has no descriptors left");
    if (passed->count != 1U + has_file)
        return error_set(TP_INVALID_CONFIGURATION,
                         "this kind of pool takes %d descriptors, not %zu", 1 + has_file,
                         passed->count);
    if (!is_own_directory(passed->fds[0]))
        program->directory = steal_fd(&passed->fds[0]);

    program->name = order->path.len > 0 ? strndup((const char *)order->path.data, order->path.len)
                                        : strdup("taskpool-worker");
    program->environment = new_environment(order);
    if (!program->name || !program->environment)
        return error_no_memory();
    tp_status status = choose_executable(program, order, has_file ? &passed->fds[1] : &none);
    if (status != TP_OK)
        return status;
    if (fstat(pinned_fd(program), &program->pinned) == 0 && !S_ISREG(program->pinned.st_mode))
        return error_set(TP_PROVIDER_UNAVAILABLE, "%s is not a regular file", program->name);
    if (!program->arguments)
        return error_no_memory();
    return confinement_init(&program->confinement, order,
                            program->directory >= 0 ? program->directory : AT_FDCWD);
}

void program_deinit(struct program *program)
{
    free(program->name);
    free(program->arguments);
    free(program->environment);
    close_at(&program->executable);
    close_at(&program->module);
    close_at(&program->directory);
    confinement_deinit(&program->confinement);
}

static bool was_overwritten(const struct program *program)
{
    const struct stat *then = &program->pinned;
    struct stat now;
    WITHOUT_TICK;

    return pinned_fd(program) >= 0 && fstat(pinned_fd(program), &now) == 0 &&
           (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
            now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

/* Every descriptor of ours is close-on-exec, and those that the worker gets were opened after the
 * first six were taken, so nothing needs closing and no dup2 overwrites a later source. */
static bool connect_descriptors(const struct program *program, const struct plumbing *plumbing)
{
    int ruleset = program->confinement.ruleset;

    return dup2(plumbing->output, STDOUT_FILENO) >= 0 &&
           dup2(plumbing->errors, STDERR_FILENO) >= 0 && dup2(plumbing->control, CONTROL_FD) >= 0 &&
           (program->module < 0 || dup2(program->module, WORKER_MODULE_FD) >= 0) &&
           (plumbing->bulletin < 0 || dup2(plumbing->bulletin, BULLETIN_FD) >= 0) &&
           (ruleset < 0 || dup2(ruleset, WORKER_RULESET_FD) >= 0);
}

static bool become_user(const struct identity *user)
{
    return !user || (user->uid == geteuid() && user->uid != 0) ||
           (setgroups(user->n_groups, user->groups) == 0 && setgid(user->gid) == 0 &&
            setuid(user->uid) == 0);
}

/* Runs in the child of a vfork. Returns only on failure, with the step's name. posix_spawn can set
 * neither the death signal, the umask nor a limit. */
static const char *become_worker(const struct program *program, const struct plumbing *plumbing,
                                 const struct rlimit *open_files, pid_t supervisor)
{
    /* glibc's own call refuses the two signals that its posix_spawn leaves ignored. */
    for (int number = 1; number < NSIG; number++)
        (void)syscall(SYS_rt_sigaction, number, &(struct sigaction){0}, NULL, NSIG / 8);
    /* First, as it clears the death signal. */
    if (!become_user(program->user))
        return "change to the user of";
    /* In a group of its own, a task's kill(0, ...) reaches nobody else. */
    if (setpgid(0, 0) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != supervisor ||
        prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || !connect_descriptors(program, plumbing) ||
        setrlimit(RLIMIT_NOFILE, open_files) < 0)
        return "prepare a process for";
    if (program->directory >= 0 && fchdir(program->directory) < 0)
        return "enter the working directory of";
    (void)umask(program->umask);
    (void)sigprocmask(SIG_SETMASK, &program->blocked, NULL);
    if (program->executable >= 0)
        (void)fexecve(program->executable, program->arguments, program->environment);
    else
        (void)execve(program->name, program->arguments, program->environment);
    return "run";
}

tp_status program_start(const struct program *program, const struct plumbing *plumbing,
                        const struct rlimit *open_files, pid_t *pid)
{
    const char *volatile failed_step = NULL;
    pid_t supervisor = getpid();
    int was_dumpable = program->user ? prctl(PR_GET_DUMPABLE) : 0;
    sigset_t all;
    sigset_t before;

    if (was_overwritten(program))
        return error_set(TP_PROVIDER_UNAVAILABLE,
                         "%s was overwritten in place after the pool opened: install by rename, "
                         "or open a new pool",
                         program->name);

    /* No handler of ours may run in the child, which shares our memory, errno included. */
    (void)sigfillset(&all);
    (void)sigprocmask(SIG_SETMASK, &all, &before);
    pid_t child = vfork();
    if (child == 0) {
        failed_step = become_worker(program, plumbing, open_files, supervisor);
        _exit(EXIT_FAILURE);
    }
    int error = errno;
    (void)sigprocmask(SIG_SETMASK, &before, NULL);
    /* The child's change of user has marked the memory that it shared with us. */
    if (program->user)
        (void)prctl(PR_SET_DUMPABLE, was_dumpable);
    if (child > 0 && !failed_step) {
        *pid = child;
        return TP_OK;
    }
    if (child > 0)
        (void)waitpid(child, NULL, 0);
    errno = error;
    return error_system(TP_PROVIDER_UNAVAILABLE, "cannot %s %s",
                        failed_step ? failed_step : "start a process for", program->name);
}

tp_status program_start_helper(char **arguments, const struct identity *user,
                               const struct plumbing *plumbing, const struct rlimit *open_files,
                               pid_t *pid)
{
    char path[PATH_MAX];
    struct program program = {.name = path,
                              .arguments = arguments,
                              .environment = environ,
                              .executable = -1,
                              .module = -1,
                              .directory = -1,
                              .umask = S_IWGRP | S_IWOTH,
                              .user = user,
                              .confinement = {.ruleset = -1}};
    tp_status status = find_helper(arguments[0], path);

    (void)sigaddset(&program.blocked, GATEWAY_SHUTDOWN_SIGNAL);
    return status == TP_OK ? program_start(&program, plumbing, open_files, pid) : status;
}
