#include "daemon/reaper.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "proto/base/children.h"
#include "proto/base/cleanup.h"

/* A process in uninterruptible sleep must not hold up a completion. */
#define PATIENCE_WITH_STRAYS (500 * MILLISECOND)

/* The link that leads to that child, or else the NULL at the end of its chain. */
static struct child **find_child(struct reaper *reaper, pid_t pid)
{
    struct child **link = &reaper->chains[(size_t)pid % ARRAY_SIZE(reaper->chains)];

    while (*link && (*link)->pid != pid)
        link = &(*link)->next;
    return link;
}

static pid_t *find_inherited(const struct reaper *reaper, pid_t pid)
{
    for (size_t i = 0; i < reaper->n_inherited; i++)
        if (reaper->inherited[i] == pid)
            return &reaper->inherited[i];
    return NULL;
}

static void reap(struct reaper *reaper)
{
    int status;

    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        struct child **found = find_child(reaper, pid);
        pid_t *inherited = find_inherited(reaper, pid);
        if (inherited)
            *inherited = 0;
        if (!*found)
            continue;
        struct child *child = *found;
        *found = child->next;
        child->pid = 0;
        child->status = status;
        list_append(&reaper->dead, &child->dead_link);
    }
}

/* Their own children come to us as they die, so a tree falls a level at a time. */
static bool kill_strays(struct reaper *reaper)
{
    AUTO(free) pid_t *pids = NULL;
    size_t count = 0;
    bool found = false;

    reaper->was_blind = children_list(getpid(), &pids, &count) != TP_OK;
    for (size_t i = 0; i < count; i++)
        if (!*find_child(reaper, pids[i]) && !find_inherited(reaper, pids[i]))
            found |= kill(pids[i], SIGKILL) == 0;
    return found;
}

static void announce_the_dead(struct reaper *reaper)
{
    loop_set_timer(reaper->timer, reaper->was_blind ? clock_now() + PATIENCE_WITH_STRAYS : NEVER);
    while (!list_is_empty(&reaper->dead)) {
        struct child *child = container_of(reaper->dead.next, struct child, dead_link);
        list_unlink(&child->dead_link);
        child->on_end(child);
    }
}

static void on_signal(evutil_socket_t signal, short what, void *argument)
{
    struct reaper *reaper = argument;

    (void)signal, (void)what;
    reap(reaper);
    if (!kill_strays(reaper))
        announce_the_dead(reaper);
    else if (!evtimer_pending(reaper->timer, NULL))
        loop_set_timer(reaper->timer, clock_now() + PATIENCE_WITH_STRAYS);
}

static void on_timer(evutil_socket_t fd, short what, void *reaper)
{
    (void)fd, (void)what;
    (void)kill_strays(reaper);
    announce_the_dead(reaper);
}

static bool proc_is_of_our_namespace(void)
{
    char self[16] = "";

    return readlink("/proc/self", self, sizeof self - 1) > 0 && strtol(self, NULL, 10) == getpid();
}

tp_status reaper_init(struct reaper *reaper, struct event_base *base)
{
    *reaper = (struct reaper){.timer = loop_new_timer(base, on_timer, reaper)};
    list_init(&reaper->dead);
    if (!reaper->timer)
        return error_no_memory();
    if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot become a subreaper");
    if (access("/proc/thread-self/children", R_OK) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot list child processes, which takes /proc and "
                                               "a kernel with CONFIG_PROC_CHILDREN");
    if (!proc_is_of_our_namespace())
        return error_literal(TP_INTERNAL_ERROR,
                             "/proc is another PID namespace's: mount it afresh");
    tp_status status = children_list(getpid(), &reaper->inherited, &reaper->n_inherited);
    if (status != TP_OK)
        return status;
    return loop_watch(base, SIGCHLD, EV_SIGNAL, on_signal, reaper, &reaper->on_signal);
}

void reaper_deinit(struct reaper *reaper)
{
    loop_forget(&reaper->on_signal);
    loop_forget(&reaper->timer);
    free(reaper->inherited);
}

void reaper_adopt(struct reaper *reaper, struct child *child, pid_t pid)
{
    child->pid = pid;
    child->next = NULL;
    *find_child(reaper, pid) = child;
}

void reaper_kill(const struct child *child)
{
    if (child->pid > 0)
        (void)kill(child->pid, SIGKILL);
}
