/* .taskpool and .tasktarget. */
#include "pool.h"

#include <stdlib.h>

#include "engine.h"
#include "launch.h"
#include "value.h"
#include "worker.h"

struct pool {
    struct handle handle;
    tp_pool *pool; /* NULL once closed */
};

static void destroy_pool(void *handle)
{
    (void)tp_pool_close(((struct pool *)handle)->pool);
}

static void destroy_target(void *handle)
{
    struct target *target = handle;

    free(target->name);
    tp_value_free(target->arguments);
}

static const struct handle_type pool_type = {"pool", sizeof(struct pool), destroy_pool, NULL};
const struct handle_type target_type = {"target", sizeof(struct target), destroy_target, NULL};

tp_status options_for_processes(tp_pool_options *options)
{
    const struct launch *launch;
    tp_status status = launch_get(&launch);

    if (status == TP_OK)
        *options = (tp_pool_options){.size = sizeof *options, .arguments = launch->arguments};
    return status;
}

tp_status options_for_threads(tp_pool_options *options)
{
    static const tp_pull_options pull = {.size = sizeof pull, .serve = worker_serve_on_thread};

    *options = (tp_pool_options){.size = sizeof *options, .pull = &pull};
    return engine_check();
}

static tp_status set_pool(slot into, tp_pool *opened)
{
    struct pool *pool = handle_new(&pool_type, into);

    if (!pool) {
        (void)tp_pool_close(opened);
        return no_memory();
    }
    pool->pool = opened;
    handle_pin(pool);
    return TP_OK;
}

/* `arg` has the object, the workers and the admission. */
static tp_status open_pool(slot *arg, __typeof__(tp_pool_process) *open,
                           const tp_pool_options *options)
{
    size_t workers;
    size_t admission;
    tp_runtime *runtime;
    tp_pool *pool;
    tp_status status;

    if ((status = get_size(arg[1], "the number of workers", TP_MAX_WORKERS, &workers)) != TP_OK ||
        (status = get_size(arg[2], "the admission", TP_MAX_ADMISSION, &admission)) != TP_OK ||
        (status = get_runtime(&runtime)) != TP_OK ||
        (status = open(runtime, (uint32_t)workers, (uint32_t)admission, options, &pool)) != TP_OK)
        return status;
    return set_pool(arg[0], pool);
}

NATIVE(open_processes, ".void", INTO(taskpool) ",workers=.int,admission=.int")
{
    tp_pool_options options;
    tp_status status = options_for_processes(&options);

    return status == TP_OK ? open_pool(arg, tp_pool_process, &options) : status;
}

NATIVE(open_threads, ".void", INTO(taskpool) ",workers=.int,admission=.int")
{
    tp_pool_options options;
    tp_status status = options_for_threads(&options);

    return status == TP_OK ? open_pool(arg, tp_pool_local, &options) : status;
}

NATIVE(open_program, ".void", INTO(taskpool) ",workers=.int,admission=.int,path=.binary")
{
    AUTO(free) char *path = NULL;
    tp_status status = get_name(arg[3], "the program's path", &path);
    tp_pool_options options = {.size = sizeof options, .program = path};

    return status == TP_OK ? open_pool(arg, tp_pool_process, &options) : status;
}

NATIVE(attach, ".void", INTO(taskpool) ",name=.binary")
{
    AUTO(free) char *name = NULL;
    tp_runtime *runtime;
    tp_pool *pool;
    tp_status status;

    if ((status = get_name(arg[1], "the pool's name", &name)) != TP_OK ||
        (status = get_runtime(&runtime)) != TP_OK ||
        (status = tp_pool_attach(runtime, name, &pool)) != TP_OK)
        return status;
    return set_pool(arg[0], pool);
}

tp_status get_open_pool(slot from, tp_pool **pool)
{
    struct pool *own;
    tp_status status = handle_get(from, &pool_type, &own);

    if (status != TP_OK)
        return status;
    *pool = own->pool;
    return *pool ? TP_OK : refuse(TP_INVALID_ARGUMENT, "the pool is closed");
}

NATIVE(queued, ".int", SELF(taskpool))
{
    tp_pool *pool;
    tp_status status = get_open_pool(arg[0], &pool);

    return status == TP_OK ? set_integer(result, (int64_t)tp_pool_queued(pool)) : status;
}

NATIVE(running, ".int", SELF(taskpool))
{
    tp_pool *pool;
    tp_status status = get_open_pool(arg[0], &pool);

    return status == TP_OK ? set_integer(result, (int64_t)tp_pool_running(pool)) : status;
}

NATIVE(close_pool, ".void", SELF(taskpool))
{
    struct pool *own = (struct pool *)get_handle(arg[0]);
    tp_pool *pool;
    tp_status status = get_open_pool(arg[0], &pool);

    if (status != TP_OK || (status = tp_pool_close(pool)) == TP_WOULD_DEADLOCK)
        return status;
    own->pool = NULL;
    handle_unpin(own);
    return status;
}

NATIVE(new_target, ".void", INTO(tasktarget) ",name=.binary,arguments=" CLASS(channelvalue))
{
    const tp_value *arguments = get_optional_value(arg[2]);
    struct target *target = handle_new(&target_type, arg[0]);
    tp_status status = target ? get_name(arg[1], "the target's name", &target->name) : no_memory();

    return status == TP_OK && arguments ? tp_value_copy(arguments, &target->arguments) : status;
}

NATIVE(envelope, ".void", SELF(tasktarget) ",request=" CLASS(channelvalue) "," INTO(channelvalue))
{
    struct target *target;
    tp_status status = handle_get(arg[0], &target_type, &target);

    return status == TP_OK ? SET_NEW_VALUE(arg[2], tp_envelope_new_task, target->name,
                                           get_value(arg[1]), target->arguments)
                           : status;
}
