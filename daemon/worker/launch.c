/* posix_spawn would search our PATH rather than the caller's, could set neither the umask nor a
 * death signal, and spends a hundred system calls on handlers that we do not have. So this is
 * vfork, whose child borrows our memory until it execs, and reports a failure there. */
#include "daemon/worker/launch.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "client/station/confine.h"
#include "daemon/worker/execute.h"

void launcher_init(struct launcher *launcher)
{
    launcher->pid_namespace = own_pid_namespace();
    launcher->directory = getcwd(NULL, 0);
    launcher->pid = getpid();
}

/* The kernel lets us into the caller's group only within its session. Failing that the command
 * gets a session of its own, where it can reach neither our group nor our terminal. */
static bool join_callers_group(const struct launcher *launcher,
                               const struct command_request *request)
{
    if (request->group > 0 && request->pid_namespace != 0 &&
        request->pid_namespace == launcher->pid_namespace && setpgid(0, request->group) == 0)
        return true;
    (void)setsid();
    return false;
}

/* A caller can be in a directory that it could not enter by name, as after sudo. So can we, if we
 * were started there. */
static bool enter_directory(const struct launcher *launcher, const char *directory)
{
    if (chdir(directory) == 0)
        return true;
    return errno != ENOENT && launcher->directory && strcmp(launcher->directory, directory) == 0;
}

static bool install_descriptors(const int descriptors[3])
{
    for (int fd = 0; fd < 3; fd++)
        if (dup2(descriptors[fd], fd) < 0)
            return false;
    return true;
}

/* A worker starts with default dispositions, and this one changes none. */
static void unblock_signals(void)
{
    sigset_t none;

    sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
}

/* For when the worker and the supervisor are killed together, and nobody is left to do it. */
static bool die_with_worker(const struct launcher *launcher)
{
    return prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == launcher->pid;
}

static enum launch_failure prepare(const struct launcher *launcher,
                                   const struct command_request *request, const int descriptors[3],
                                   volatile struct launch *launch)
{
    if (!die_with_worker(launcher) || !install_descriptors(descriptors))
        return LAUNCH_NO_PROCESS;
    if (!enter_directory(launcher, request->directory))
        return LAUNCH_NO_DIRECTORY;
    (void)umask(request->umask);
    launch->is_in_callers_group = join_callers_group(launcher, request);
    unblock_signals();
    if (!confine_command())
        return LAUNCH_NO_LIMITS;
    closefrom(3);
    return LAUNCH_SUCCEEDED;
}

/* Returns only if it fails. Never inlined: it must keep off the frame that the parent resumes. */
__attribute__((noinline)) static void become_command(const struct launcher *launcher,
                                                     const struct command_request *request,
                                                     const int descriptors[3],
                                                     volatile struct launch *launch)
{
    launch->failure = prepare(launcher, request, descriptors, launch);
    if (launch->failure == LAUNCH_SUCCEEDED) {
        execute_program((char *const *)request->arguments);
        launch->failure = LAUNCH_NO_PROGRAM;
    }
    launch->error_number = errno;
}

struct launch launch_command(const struct launcher *launcher, const struct command_request *request,
                             const int descriptors[3])
{
    volatile struct launch launch = {0};
    char **own_environment = environ;

    /* execvp takes both the search path and the new environment from here. */
    environ = (char **)request->environment;

    pid_t pid = vfork();

    if (pid == 0) {
        become_command(launcher, request, descriptors, &launch);
        _exit(127);
    }
    environ = own_environment;
    if (pid < 0)
        return (struct launch){.failure = LAUNCH_NO_PROCESS, .error_number = errno};
    if (launch.failure != LAUNCH_SUCCEEDED)
        (void)TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    launch.pid = pid;
    return launch;
}
