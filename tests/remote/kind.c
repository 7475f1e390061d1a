/* Remote pools as one more kind for POOL_TEST. Each is a pool on a host and one on a caller, which
 * a reload adds. The host takes no task ahead of its places, so that what a test takes to be queued
 * is still with the caller. */
#include <sys/param.h>

#include "tests/remote/reports.h"
#include "tests/system/harness/fibers.h"

static struct node *host, *caller;

static bool is_available(void)
{
    static int available = -1;

    if (available < 0)
        available = server_program() != NULL;
    return available;
}

static void begin(void)
{
    open_farm(LONG_LEASE_MS);
    start_node(host = new_node("host"));
    start_node(caller = new_node("caller"));
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = caller->socket));
}

static void add_section(struct node *node, const char *section)
{
    node->sections = format("%s%s", node->sections, section);
    reload_node(node);
    await_links(node, "connected");
}

static tp_status open_remote(tp_runtime *opener, uint32_t workers, uint32_t admission,
                             const tp_pool_options *options, tp_pool **pool)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int n_pools;
    uint32_t each = options->tasks_per_worker ?: 1;
    const char *grace = format("grace = %dms", (int)MIN(options->grace_ms ?: 250, HOUR_MS));

    expect(options->grace_ms >= 0 && !options->program && !options->module && !options->limits);
    workers = workers ? workers : tp_default_workers(NULL);
    pthread_mutex_lock(&lock);

    const char *name = format("pool%d", n_pools++);

    add_section(host, export_section(name, workers,
                                     format("tasks-per-worker = %u\nadmission = %u\n%s", each,
                                            workers * each, grace)));
    add_section(caller, remote_section(name, format("admission = %u\n%s", admission, grace)));
    pthread_mutex_unlock(&lock);
    return tp_pool_attach(opener, name, pool);
}

static tp_runtime *runtime_of_host(void)
{
    return runtime_at(host);
}

const struct remote_kind remote_kind = {is_available, begin, open_remote, runtime_of_host,
                                        close_farm};
