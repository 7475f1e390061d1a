#include "tests/fault/steps/trap.h"

#include <glob.h>
#include <stdio.h>

#include "proto/base/children.h"
#include "tests/fault/steps/hook.h"

static void set(const char *step, struct snare snare, int n_passes)
{
    expect((size_t)snprintf(snare.step, sizeof snare.step, "%s", step) < sizeof snare.step);
    trap()->snare = snare;
    trap()->caught = 0;
    trap()->n_arrivals = n_passes + 1;
}

void set_trap(const char *step, pid_t pid, int n_passes)
{
    set(step, (struct snare){.pid = pid, .parent = -1}, n_passes);
}

void set_trap_for_child(const char *step, pid_t parent, int n_passes)
{
    set(step, (struct snare){.parent = parent}, n_passes);
}

pid_t await_trap(void)
{
    for (int64_t give_up = now_ms() + PATIENCE_MS; !trap()->caught;
         word_sleep(&trap()->caught, 0, PATIENCE_MS))
        expect_that(now_ms() < give_up, "the step %s was never reached: %.1500s",
                    trap()->snare.step, read_file(LOG));

    pid_t caught = (pid_t)trap()->caught;

    eventually(strstr(read_file(format("/proc/%d/status", caught)), "\nState:\tT"));
    return caught;
}

bool trap_has_sprung(void)
{
    return trap()->caught != 0;
}

void resume(pid_t pid)
{
    signal_descendant(pid, SIGCONT);
}

/* These add to a sum that changes whenever a thread has run. False if one can run now. */
static bool look_at_thread(const char *path, uint64_t *sum)
{
    const char *status = try_read(path);
    const char *state = status ? strstr(status, "\nState:\t") : NULL;

    if (!state || !strchr("STZ", state[strlen("\nState:\t")]))
        return false;
    for (const char *at = status; (at = strstr(at + 1, "_ctxt_switches:"));)
        *sum = *sum * 31 + strtoull(strchr(at, ':') + 1, NULL, 10) + 1;
    return true;
}

static bool look_at_tree(pid_t pid, uint64_t *sum)
{
    AUTO(free) char *pattern = format("/proc/%d/task/*/status", pid);
    AUTO(free) char *own = format("/proc/%d/task/%d/status", getpid(), gettid());
    AUTO(free) pid_t *children = NULL;
    size_t n_children = 0;
    glob_t threads = {0};
    bool is_calm = glob(pattern, 0, NULL, &threads) == 0;

    for (size_t i = 0; is_calm && i < threads.gl_pathc; i++)
        is_calm = strcmp(threads.gl_pathv[i], own) == 0 || look_at_thread(threads.gl_pathv[i], sum);
    globfree(&threads);
    is_calm = is_calm && children_list(pid, &children, &n_children) == TP_OK;
    for (size_t i = 0; is_calm && i < n_children; i++)
        is_calm = look_at_tree(children[i], sum);
    return is_calm;
}

static bool is_all_calm(void)
{
    uint64_t before = 0;
    uint64_t after = 0;

    return look_at_tree(getpid(), &before) && look_at_tree(getpid(), &after) && before == after;
}

void await_calm(void)
{
    eventually(is_all_calm());
}

struct pids living_children(pid_t parent)
{
    AUTO(free) pid_t *children = NULL;
    struct pids living = {0};
    size_t count = 0;

    expect_ok(children_list(parent, &children, &count));
    for (size_t i = 0; i < count && i < ARRAY_SIZE(living.pids); i++)
        if (is_alive(children[i]))
            living.pids[living.count++] = children[i];
    return living;
}

const char *with_own_program(const char *keys)
{
    return format("program = \"" BUILD_DIRECTORY "/tests/fault/steps/suites\"\n%s", keys);
}

tp_scope *serve_own_pool(uint32_t workers, const char *keys)
{
    serve(pool_section(POOL_NAME, workers, with_own_program(keys)));

    tp_pool *pool = attach_to(POOL_NAME);

    expect_workers(pool, workers);
    await_calm();
    return collectall(pool, TP_FOREVER);
}
