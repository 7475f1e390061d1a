#include "tests/system/harness/steps.h"

#include <linux/futex.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "tests/system/harness/damage.h"
#include "tests/system/harness/sanitizer.h"

/* Only the start of each mapping is watched, which is where a young object has everything. */
enum {
    WATCHED_SIZE = 64 * 1024
};

static struct {
    char *start;
    size_t size;
    char last_seen[WATCHED_SIZE];
} watched[16];
static size_t watched_count;

static void watch_mapping(char *start, const char *end)
{
    size_t size = (size_t)(end - start);

    expect(watched_count < ARRAY_SIZE(watched));
    watched[watched_count].start = start;
    watched[watched_count++].size = size < WATCHED_SIZE ? size : WATCHED_SIZE;
}

static bool memory_has_changed(void)
{
    bool changed = false;

    for (size_t i = 0; i < watched_count; i++)
        if (memcmp(watched[i].last_seen, watched[i].start, watched[i].size) != 0) {
            memcpy(watched[i].last_seen, watched[i].start, watched[i].size);
            changed = true;
        }
    return changed;
}

void begin_steps(void)
{
    expect_that(ptrace(PTRACE_TRACEME, 0, NULL, NULL) == 0, "ptrace: %s", strerror(errno));
    expect(raise(SIGTRAP) == 0);
}

static void await_stop(struct actor *actor)
{
    int status;

    expect_equal(waitpid(actor->pid, &status, 0), actor->pid);
    expect_that(WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP, "a traced actor failed");
}

struct actor *start_victim(actor_role *role, const struct props *props)
{
    use_setting(PROGRAMS);

    struct actor *victim = start_actor(role, props);

    await_stop(victim);
    use_setting(THREADS);
    return victim;
}

static void take_step(struct actor *actor, int request)
{
    expect(ptrace(request, actor->pid, NULL, NULL) == 0);
    await_stop(actor);
}

static bool kill_traced(struct actor *actor)
{
    kill_actor(actor);
    return !actor->returned;
}

bool pause_after_stores(struct actor *actor, int count)
{
    if (sanitizer_has_threads())
        skip_under_sanitizer("it watches memory that other threads write, which is a race");
    watched_count = 0;
    for_each_shared_mapping(watch_mapping);
    memory_has_changed();
    for (; count > 0 && !actor->returned; count -= memory_has_changed())
        take_step(actor, PTRACE_SINGLESTEP);
    return !actor->returned;
}

static bool is_at_sleep(pid_t pid)
{
    char *call = format("%s", read_file(format("/proc/%d/syscall", pid)));
    long number = strtol(call, &call, 0);

    (void)strtoull(call, &call, 0); /* the address */
    return number == SYS_futex && strtoull(call, NULL, 0) == FUTEX_WAIT_BITSET;
}

void pause_before_sleep(struct actor *actor)
{
    do
        take_step(actor, PTRACE_SYSCALL);
    while (!is_at_sleep(actor->pid));
}

void resume_victim(struct actor *actor)
{
    expect(ptrace(PTRACE_DETACH, actor->pid, NULL, NULL) == 0);
}

bool kill_after_stores(struct actor *actor, int count)
{
    pause_after_stores(actor, count);
    return kill_traced(actor);
}

bool kill_after_system_calls(struct actor *actor, int count)
{
    for (; count > 0 && !actor->returned; count--)
        take_step(actor, PTRACE_SYSCALL);
    return kill_traced(actor);
}
