/* A [pool NAME] as a whole. */
#include <pwd.h>

#include <taskpool/fiber.h>

#include "client/runtime/order.h"
#include "daemon/config/section.h"
#include "daemon/confine/confinement.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"
#define NAME_LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_.-"

enum {
    DEFAULT_ADMISSION = 256,
    DEFAULT_UMASK = 022,
    DEFAULT_REMOTE_GRACE_MS = 5000, /* for its hosts to stop their tasks and say so */
};

struct pool_config *pool_config_get(struct pool_config *pool)
{
    pool->n_references++;
    return pool;
}

void pool_config_put(struct pool_config *pool)
{
    if (!pool || --pool->n_references > 0)
        return;
    control__open_pool__free_unpacked(pool->order, NULL);
    free(pool->directory);
    free(pool->user);
    free(pool->bridge);
    free(pool->bridge_user);
    free(pool->allowed.grants);
    free(pool);
}

static tp_status check_name(const struct config *config, const char *name)
{
    if (!*name || *name == '-' || name[strspn(name, NAME_LETTERS)] ||
        strlen(name) > LONGEST_POOL_NAME)
        return error_set(TP_INVALID_ARGUMENT,
                         "a pool's name is 1 to %d letters, digits, '_', '.' and '-', with no '-' "
                         "first, not '%s'",
                         LONGEST_POOL_NAME, name);
    if (config_find_pool(config, name))
        return error_set(TP_INVALID_ARGUMENT, "there is a pool '%s' already", name);
    return TP_OK;
}

tp_status pool_begin(struct draft *draft, const char *name)
{
    struct config *config = draft->config;
    tp_status status = check_name(config, name);

    if (status != TP_OK)
        return status;
    AUTO(free) struct pool_config *pool = calloc(1, sizeof *pool);
    if (!pool || !(pool->order = malloc(sizeof *pool->order)))
        return error_no_memory();
    pool->n_references = 1;
    memcpy(pool->name, name, strlen(name) + 1);
    control__open_pool__init(pool->order);
    pool->order->admission = DEFAULT_ADMISSION;
    pool->order->tasks_per_worker = 1;
    pool->order->umask = DEFAULT_UMASK;
    pool->order->grace_ms = CONFIG_UNSET;
    pool->order->start_timeout_ms = DEFAULT_START_TIMEOUT_MS;
    if ((status = config_add_pool(config, pool)) == TP_OK)
        draft->pool = STEAL(pool);
    else
        free(pool->order);
    return status;
}

/* The daemon's own environment is the service manager's doing, and may hold secrets. */
static tp_status add_usual_variables(struct pool_config *pool)
{
    const struct passwd *account = getpwuid(pool->user ? pool->user->uid : geteuid());
    const char *const usual[][2] = {{"PATH", DEFAULT_PATH},
                                    {"HOME", account ? account->pw_dir : NULL},
                                    {"USER", account ? account->pw_name : NULL}};
    tp_status status = TP_OK;

    for (size_t i = 0; status == TP_OK && i < ARRAY_SIZE(usual); i++)
        if (usual[i][1] && !order_has_variable(pool->order, usual[i][0]))
            status = order_add_variable(pool->order, usual[i][0], usual[i][1]);
    return status;
}

/* As a host of one thread, its bridge is not killed for a task that another host is slow to stop.
 */
static void shape_as_remote(Control__OpenPool *order)
{
    order->kind = CONTROL__OPEN_POOL__KIND__REMOTE;
    order->has_threads = true;
    order->workers = 1;
    order->tasks_per_worker = TP_MAX_FIBERS;
}

tp_status pool_finish(struct draft *draft)
{
    struct pool_config *pool = STEAL(draft->pool);
    Control__OpenPool *order = pool->order;

    if (pool_config_is_remote(pool))
        shape_as_remote(order);
    else if (!order_has_code(order))
        return error_set(TP_INVALID_ARGUMENT,
                         "the pool '%s' needs a program, a module or builtin = yes", pool->name);
    if (order->grace_ms == CONFIG_UNSET)
        order->grace_ms = pool_config_is_remote(pool) ? DEFAULT_REMOTE_GRACE_MS : DEFAULT_GRACE_MS;
    if (order->n_arguments > 0 && order->kind != CONTROL__OPEN_POOL__KIND__PROGRAM &&
        order->kind != CONTROL__OPEN_POOL__KIND__SCRIPT)
        return error_set(TP_INVALID_ARGUMENT, "the pool '%s' has arguments, but no program",
                         pool->name);
    if (order->workers == 0)
        order->workers = tp_default_workers(NULL);
    if (!pool->directory && !(pool->directory = strdup("/")))
        return error_no_memory();
    tp_status status = confinement_check(order, pool->directory);
    return status == TP_OK ? add_usual_variables(pool) : status;
}

/* NULL for want of memory. */
static uint8_t *pack_but_for_workers(Control__OpenPool order, size_t *size)
{
    order.workers = 1;
    *size = control__open_pool__get_packed_size(&order);
    uint8_t *bytes = malloc(*size);
    if (bytes)
        control__open_pool__pack(&order, bytes);
    return bytes;
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino &&
           one->st_size == other->st_size && one->st_mtim.tv_sec == other->st_mtim.tv_sec &&
           one->st_mtim.tv_nsec == other->st_mtim.tv_nsec;
}

bool pool_config_has_same_bridge(const struct pool_config *one, const struct pool_config *other)
{
    return one->bridge && other->bridge &&
           memcmp(one->bridge, other->bridge, sizeof *one->bridge) == 0 &&
           identity_equals(one->bridge_user, other->bridge_user);
}

bool pool_config_needs_restart(const struct pool_config *old, const struct pool_config *new)
{
    size_t old_size;
    size_t new_size;
    AUTO(free) uint8_t *old_order = pack_but_for_workers(*old->order, &old_size);
    AUTO(free) uint8_t *new_order = pack_but_for_workers(*new->order, &new_size);

    return !old_order || !new_order || old_size != new_size ||
           memcmp(old_order, new_order, old_size) != 0 || !is_same_file(&old->file, &new->file) ||
           strcmp(old->directory, new->directory) != 0 || !identity_equals(old->user, new->user) ||
           old->run_limit_ms != new->run_limit_ms ||
           (pool_config_is_remote(new) && !pool_config_has_same_bridge(old, new));
}
