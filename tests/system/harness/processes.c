#include "tests/system/harness/processes.h"

#include <fcntl.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

#include "proto/base/cleanup.h"
#include "tests/system/harness/expect.h"
#include "tests/system/harness/files.h"
#include "tests/system/harness/sanitizer.h"

struct process {
    char state; /* 0 once it is gone */
    pid_t parent;
};

static const char *proc_path(pid_t pid, const char *name)
{
    static _Thread_local char path[64];

    (void)snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return path;
}

static struct process look_up(pid_t pid)
{
    const char *stat = try_read(proc_path(pid, "stat"));
    const char *name_end = stat ? strrchr(stat, ')') : NULL;

    if (!name_end)
        return (struct process){0};
    return (struct process){.state = name_end[2], .parent = (pid_t)strtol(name_end + 3, NULL, 10)};
}

static bool is_child(pid_t pid, pid_t parent)
{
    return look_up(pid).parent == parent;
}

bool is_descendant(pid_t pid, pid_t ancestor)
{
    while (pid > 0)
        if ((pid = look_up(pid).parent) == ancestor)
            return true;
    return false;
}

static struct pids find_relatives(bool (*is_related)(pid_t, pid_t), pid_t relative)
{
    struct pids found = {0};
    glob_t all;

    expect_equal(glob("/proc/[0-9]*", 0, NULL, &all), 0);
    for (size_t i = 0; i < all.gl_pathc && found.count < ARRAY_SIZE(found.pids); i++) {
        pid_t pid = (pid_t)strtol(all.gl_pathv[i] + strlen("/proc/"), NULL, 10);

        if (is_related(pid, relative))
            found.pids[found.count++] = pid;
    }
    globfree(&all);
    return found;
}

struct pids children_of(pid_t parent)
{
    return find_relatives(is_child, parent);
}

struct pids descendants(void)
{
    return find_relatives(is_descendant, getpid());
}

bool is_alive(pid_t pid)
{
    char state = look_up(pid).state;

    return state && state != 'Z' && state != 'X';
}

/* Twice, so that a passing wait for a lock is not taken for it. */
bool is_asleep(pid_t pid)
{
    if (look_up(pid).state != 'S')
        return false;
    let_time_pass(2);
    return look_up(pid).state == 'S';
}

bool all_are_dead(const struct pids *processes)
{
    for (size_t i = 0; i < processes->count; i++)
        if (is_alive(processes->pids[i]))
            return false;
    return true;
}

void signal_descendant(pid_t pid, int signal_number)
{
    expect_that(is_descendant(pid, getpid()), "process %d is not this test's", pid);
    expect_equal(kill(pid, signal_number), 0);
}

void stop_descendant(pid_t pid)
{
    signal_descendant(pid, SIGSTOP);
    eventually(look_up(pid).state == 'T');
}

bool reap_all(void)
{
    pid_t reaped;

    while ((reaped = waitpid(-1, NULL, WNOHANG | __WALL)) > 0)
        continue;
    return reaped < 0;
}

/* Only children are killed, whose numbers cannot be reused until they are reaped here. Their own
 * children then become ours. */
void kill_descendants(void)
{
    while (!reap_all()) {
        struct pids children = children_of(getpid());

        for (size_t i = 0; i < children.count; i++)
            (void)kill(children.pids[i], SIGKILL);
    }
}

static int64_t descendants_cpu_ns(void)
{
    struct pids all = descendants();
    int64_t total = 0;

    for (size_t i = 0; i < all.count; i++) {
        struct timespec used;
        clockid_t clock;

        expect(clock_getcpuclockid(all.pids[i], &clock) == 0 && clock_gettime(clock, &used) == 0);
        total += used.tv_sec * 1000000000 + used.tv_nsec;
    }
    return total;
}

void await_stillness(int64_t ms)
{
    int64_t start = now_ms();
    int64_t used_ns = -1;

    if (sanitizer_has_threads() && ms > MOMENT_MS)
        skip_under_sanitizer("it wants stillness, and the sanitizer wakes ten times a second");
    for (int64_t still_since = start; now_ms() - still_since < ms;) {
        int64_t earlier_ns = used_ns;

        let_time_pass(ms / 10);
        if ((used_ns = descendants_cpu_ns()) != earlier_ns)
            still_since = now_ms();
        expect_that(still_since - start < PATIENCE_MS, "a process keeps waking up");
    }
}

static size_t count_paths(const char *pattern)
{
    glob_t paths;

    expect_that(glob(pattern, 0, NULL, &paths) == 0, "nothing matches %s", pattern);

    size_t count = paths.gl_pathc;

    globfree(&paths);
    return count;
}

size_t count_descriptors(pid_t pid)
{
    return count_paths(proc_path(pid, "fd/*"));
}

size_t limit_descriptors(pid_t pid, size_t allowed)
{
    struct rlimit old;

    expect(prlimit(pid, RLIMIT_NOFILE, NULL, &old) == 0);
    expect(prlimit(pid, RLIMIT_NOFILE, &(struct rlimit){allowed, old.rlim_max}, NULL) == 0);
    return old.rlim_cur;
}

size_t count_threads(pid_t pid)
{
    if (sanitizer_has_threads())
        skip_under_sanitizer("it counts threads, and the sanitizer has its own");
    return count_paths(proc_path(pid, "task/*"));
}

size_t count_mappings(pid_t pid, const char *name_part)
{
    return count_occurrences(read_file(proc_path(pid, "maps")), name_part);
}

int64_t status_field(pid_t pid, const char *name)
{
    AUTO(free) char *label = format("\n%s:", name);
    const char *line = strstr(read_file(proc_path(pid, "status")), label);

    expect_that(line, "process %d has no %s", pid, name);
    if (strstr("VmSize VmRSS VmHWM VmData RssAnon", name))
        skip_under_sanitizer("it measures private memory, most of which is the sanitizer's");
    return strtoll(line + strlen(label), NULL, 10);
}

void run_in_child(void (*function)(void))
{
    pid_t child = fork();

    expect(child >= 0);
    if (child == 0) {
        function();
        _exit(0);
    }
    expect_equal(exit_status_of(child), 0);
}

pid_t fork_lingering(void (*function)(void))
{
    int ends[2];
    char done = 0;

    expect(pipe2(ends, O_CLOEXEC) == 0);

    AUTO(close) int reader = ends[0];
    pid_t child = fork();

    if (child == 0) {
        if (function)
            function();
        expect(write(ends[1], &done, 1) == 1);
        for (;;)
            pause();
    }
    expect(close(ends[1]) == 0 && read(reader, &done, 1) == 1);
    return child;
}

pid_t spawn_logged(const char *const *arguments, const char *log_path)
{
    posix_spawn_file_actions_t actions;
    pid_t child;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_path,
                                     O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    int error = posix_spawn(&child, arguments[0], &actions, NULL, (char **)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    expect_that(error == 0, "cannot run %s: %s", arguments[0], strerror(error));
    return child;
}

int exit_status_of(pid_t child)
{
    int status;

    expect_equal(waitpid(child, &status, 0), child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
