#include "tests/fault/chaos-victims.h"

#include <sys/syscall.h>

static const struct victim nobody = {.pidfd = -1};

/* If the process has gone by the time that it is looked up, the pidfd reaches nobody. */
struct victim pick_process(pid_t pid)
{
    AUTO(close) int pidfd = (int)syscall(SYS_pidfd_open, pid, 0);

    if (pidfd < 0 || !is_descendant(pid, getpid()) || !is_alive(pid))
        return nobody;
    return (struct victim){pid, steal_fd(&pidfd)};
}

struct victim pick_child(pid_t parent, unsigned *seed)
{
    AUTO(free) char *path = format("/proc/%d/task/%d/children", parent, parent);
    const char *list = try_read(path);
    size_t count = list ? count_occurrences(list, " ") : 0;

    if (count == 0)
        return nobody;
    for (uint32_t skipped = random_below(seed, (uint32_t)count); skipped > 0; skipped--)
        list = strchr(list, ' ') + 1;
    return pick_process((pid_t)strtol(list, NULL, 10));
}

static bool signal_victim(struct victim victim, int signal_number)
{
    return syscall(SYS_pidfd_send_signal, victim.pidfd, signal_number, NULL, 0) == 0;
}

static bool give_up_victim(struct victim victim, int signal_number)
{
    bool was_there = signal_victim(victim, signal_number);

    close_at(&victim.pidfd);
    return was_there;
}

bool kill_victim(struct victim victim)
{
    if (victim.pidfd >= 0)
        ledger_note_kill(victim.pid);
    return give_up_victim(victim, SIGKILL);
}

bool resume_victim(struct victim victim)
{
    return give_up_victim(victim, SIGCONT);
}

bool stop_victim(struct victim victim)
{
    AUTO(free) char *path = format("/proc/%d/comm", victim.pid);
    const char *name = try_read(path);

    return name && strcmp(name, "taskpoold\n") != 0 && signal_victim(victim, SIGSTOP);
}
