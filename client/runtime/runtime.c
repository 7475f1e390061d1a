#include "client/runtime/runtime.h"

#include "client/runtime/directory.h"
#include "client/runtime/handles.h"
#include "client/task/await.h"
#include "client/task/pool.h"
#include "client/wait/block.h"
#include "client/wait/helper.h"
#include "client/worker/worker.h"
#include "proto/base/cleanup.h"
#include "proto/base/options.h"

struct tp_runtime {
    struct owner owner;
    struct directions directions;

    pthread_mutex_t lock;
    struct link *link;        /* or NULL */
    struct link *daemon_link; /* likewise; only where the first cannot serve named pools */
    struct list memberships;
    struct directory *directory; /* or NULL */

    struct handles handles;
};

static void runtime_free(tp_runtime *runtime)
{
    if (!runtime)
        return;
    directory_put(runtime->directory);
    owner_deinit(&runtime->owner);
    free(runtime->directions.socket_path);
    free(runtime);
}

DEFINE_CLEANUP(tp_runtime *, runtime_free)

static tp_status runtime_new(struct directions directions, const char *path, tp_runtime **made)
{
    AUTO(runtime_free) tp_runtime *runtime = malloc(sizeof *runtime);

    if (!runtime)
        return error_no_memory();
    *runtime = (tp_runtime){.directions = directions, .lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&runtime->memberships);
    handles_init(&runtime->handles);
    if (path && !(runtime->directions.socket_path = strdup(path)))
        return error_no_memory();
    tp_status status = owner_init(&runtime->owner);
    if (status == TP_OK)
        *made = STEAL(runtime);
    return status;
}

tp_status runtime_new_behind(struct wire *gateway, tp_runtime **runtime)
{
    return runtime_new((struct directions){.gateway = gateway}, NULL, runtime);
}

tp_status runtime_new_connected(tp_runtime **runtime)
{
    return runtime_new((struct directions){.is_connected = true}, NULL, runtime);
}

tp_status tp_runtime_open(const tp_runtime_options *options, tp_runtime **runtime)
{
    tp_runtime_options chosen;

    /* Each worker would open a pool of its own, without end. */
    if (worker_is_requested())
        worker_refuse("%s opened a runtime before it called tp_worker_main, which must come first "
                      "in main",
                      program_invocation_name);
    if (!runtime)
        return error_null("the place for the runtime");
    tp_status status = options_read(&chosen, sizeof chosen, options, "tp_runtime_options");
    if (status != TP_OK)
        return status;
    if (chosen.flags != 0 && chosen.flags != TP_RUNTIME_PRIVATE &&
        chosen.flags != TP_RUNTIME_SHARED)
        return error_set(TP_INVALID_ARGUMENT, "unknown or conflicting runtime flags %#x",
                         chosen.flags);

    return runtime_new((struct directions){.flags = chosen.flags},
                       dial_named_socket(chosen.socket_path), runtime);
}

tp_status runtime_check(const tp_runtime *runtime)
{
    return runtime ? owner_check(&runtime->owner) : error_null("the runtime");
}

struct handles *runtime_handles(tp_runtime *runtime)
{
    return &runtime->handles;
}

/* A daemon would take a hang-up for the death of adapters that are still in use, and let others at
 * the bytes that they have been lent. So they keep the connection. */
static void drop_link(struct link **place)
{
    struct link *link = STEAL(*place);

    if (!link)
        return;
    if (link->connection.is_private || link_is_lost(link))
        link_hang_up(link);
    link_put(link);
}

enum purpose {
    FOR_OWN_POOLS,
    FOR_NAMED_POOLS,
    FOR_OBJECTS
};

static struct link **choose_link(tp_runtime *runtime, enum purpose purpose)
{
    const struct directions *directions = &runtime->directions;
    bool is_never_private =
        directions->gateway || directions->socket_path || directions->flags == TP_RUNTIME_SHARED;

    if (purpose == FOR_OWN_POOLS || is_never_private)
        return &runtime->link;
    if (purpose == FOR_OBJECTS)
        return runtime->link || !runtime->daemon_link ? &runtime->link : &runtime->daemon_link;
    return runtime->link && !runtime->link->connection.is_private ? &runtime->link
                                                                  : &runtime->daemon_link;
}

static tp_status find_link(tp_runtime *runtime, enum purpose purpose, struct link **link)
{
    tp_status status = runtime_check(runtime);

    if (status != TP_OK)
        return status;
    (void)pthread_mutex_lock(&runtime->lock);
    if (runtime->link && link_is_lost(runtime->link))
        drop_link(&runtime->link);
    struct link **place = choose_link(runtime, purpose);
    struct directions directions = runtime->directions;
    if (place == &runtime->daemon_link)
        directions.flags = TP_RUNTIME_SHARED;
    if (*place && place != &runtime->link && link_is_lost(*place))
        drop_link(place);
    if (!*place)
        status = link_new(&directions, place);
    if (status == TP_OK)
        *link = link_get(*place);
    (void)pthread_mutex_unlock(&runtime->lock);
    return status;
}

tp_status runtime_own_link(tp_runtime *runtime, struct link **link)
{
    return find_link(runtime, FOR_OWN_POOLS, link);
}

tp_status runtime_daemon_link(tp_runtime *runtime, struct link **link)
{
    return find_link(runtime, FOR_NAMED_POOLS, link);
}

tp_status runtime_link(tp_runtime *runtime, struct link **link)
{
    return find_link(runtime, FOR_OBJECTS, link);
}

tp_status runtime_directory(tp_runtime *runtime, struct directory **directory)
{
    tp_status status = runtime_check(runtime);

    if (status != TP_OK)
        return status;
    (void)pthread_mutex_lock(&runtime->lock);
    if (!runtime->directory)
        status = directory_new(&runtime->directory);
    *directory = runtime->directory;
    (void)pthread_mutex_unlock(&runtime->lock);
    return status;
}

tp_status tp_runtime_supervisor_pid(tp_runtime *runtime, pid_t *pid)
{
    struct link *link;
    tp_status status = pid ? runtime_link(runtime, &link) : error_null("the place for the pid");

    if (status == TP_OK) {
        *pid = link->connection.pid;
        link_put(link);
    }
    return status;
}

void runtime_enrol(tp_runtime *runtime, struct membership *membership)
{
    membership->runtime = runtime;
    membership->pool->membership = membership;
    (void)pthread_mutex_lock(&runtime->lock);
    list_append(&runtime->memberships, &membership->link_in_runtime);
    (void)pthread_mutex_unlock(&runtime->lock);
}

/* A task cannot wait for the end of its own pool. */
static tp_status check_closer(tp_pool *pool)
{
    tp_status status = pool_enter(pool);

    if (status != TP_OK)
        return status;
    status = await_check_lineage(pool, NULL, NULL);
    pool_unlock(pool);
    return status;
}

static tp_status close_pool(void *argument)
{
    tp_pool *pool = argument;
    /* A scope can keep a closed pool's handle alive, for a second close to find. */
    struct membership *membership = STEAL(pool->membership);

    if (!membership)
        return TP_OK;
    (void)pthread_mutex_lock(&membership->runtime->lock);
    list_unlink(&membership->link_in_runtime);
    (void)pthread_mutex_unlock(&membership->runtime->lock);
    membership->close(membership);
    tp_status status = tp_pool_check_detached(pool);
    pool_put(pool);
    return status;
}

tp_status tp_pool_close(tp_pool *pool)
{
    tp_status status = pool ? check_closer(pool) : TP_OK;

    return pool && status == TP_OK ? helper_call(close_pool, pool) : status;
}

static tp_pool *oldest_pool(tp_runtime *runtime)
{
    (void)pthread_mutex_lock(&runtime->lock);
    struct list *first = runtime->memberships.next;
    (void)pthread_mutex_unlock(&runtime->lock);
    return first == &runtime->memberships
               ? NULL
               : container_of(first, struct membership, link_in_runtime)->pool;
}

static tp_status close_runtime(void *argument)
{
    tp_runtime *runtime = argument;
    AUTO(free) char *failure = NULL;
    size_t n_leaked = 0;

    /* The oldest first: a later one may be a local task's, for that task to close. */
    for (tp_pool *pool; (pool = oldest_pool(runtime));) {
        pool_lock(pool);
        pool->n_references++;
        pool_unlock(pool);
        if (close_pool(pool) != TP_OK && !failure)
            failure = strdup(tp_last_error());
        /* Only now have its tasks closed theirs. */
        n_leaked += pool_count_open_scopes(pool);
        pool_put(pool);
    }
    providers_close_all(&runtime->handles);
    drop_link(&runtime->link);
    drop_link(&runtime->daemon_link);
    runtime_free(runtime);
    if (n_leaked > 0)
        return error_set(TP_SCOPE_LEAKED, "%zu scope%s still open when the runtime closed%s%s",
                         n_leaked, n_leaked == 1 ? " was" : "s were", failure ? "; " : "",
                         failure ? failure : "");
    return failure ? error_set(TP_TASK_FAILURE, "%s", failure) : TP_OK;
}

tp_status tp_runtime_close(tp_runtime *runtime)
{
    if (!runtime)
        return TP_OK;
    tp_status status = runtime_check(runtime);
    if (status != TP_OK)
        return status;
    if (current.task && current.task->post->station->runtime == runtime)
        return error_literal(TP_WOULD_DEADLOCK, "a task cannot close the runtime that it runs in");
    return helper_call(close_runtime, runtime);
}
