/* A pool of threads in the calling process: an ordinary lane, with the ordinary workers at it. One
 * more thread stands in for the library thread and for the supervisor, but it kills nobody. */
#include <dlfcn.h>
#include <poll.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include <taskpool/fiber.h>

#include "client/runtime/order.h"
#include "client/runtime/runtime.h"
#include "client/station/herald.h"
#include "client/task/audience.h"
#include "client/task/errands.h"
#include "client/task/pool.h"
#include "client/task/recover.h"
#include "client/worker/builtin.h"
#include "client/worker/crew.h"
#include "client/worker/worker.h"
#include "proto/base/cleanup.h"
#include "proto/base/doorbell.h"
#include "proto/base/thread.h"
#include "proto/lane/claim.h"
#include "proto/lane/supplies.h"
#include "proto/lane/vigil.h"

enum {
    SMALLEST_POOL_FOR_CHILDREN = 4096,
    STACKS_FOR_CHILDREN = 1024, /* beyond TP_MAX_FIBERS */
};

struct local {
    struct membership membership;
    void *module;
    const tp_target *target_lists[3];
    struct supplies supplies;
    struct vigil vigil;
    struct crew crew;

    pthread_t overseer;
    bool has_overseer;
    _Atomic bool is_over;
};

static void on_overdue(void *pool, uint64_t ticket)
{
    recover_overdue(pool, ticket);
}

static void *oversee(void *argument)
{
    struct local *local = argument;
    tp_pool *pool = local->membership.pool;
    struct watch_rules rules = {.grace_ms = TP_FOREVER,
                                .bell = &local->supplies.lane.bells->worker_bell,
                                .lane = &local->supplies.lane,
                                .overdue = on_overdue,
                                .subject = pool};
    struct pollfd sources[] = {{.fd = local->supplies.hears_ring, .events = POLLIN},
                               {.fd = pool->timer, .events = POLLIN},
                               {.fd = pool->hears_mail, .events = POLLIN}};

    for (int64_t look_at = NEVER; !atomic_load(&local->is_over);) {
        int64_t left = look_at - clock_now();
        struct timespec timeout = clock_timespec(left > 0 ? left : 0);
        if (ppoll(sources, ARRAY_SIZE(sources), look_at == NEVER ? NULL : &timeout, NULL) < 0)
            continue;
        if (sources[1].revents)
            errands_on_timer(pool);
        if (sources[2].revents)
            errands_on_mail(pool);
        if (!sources[0].revents && !clock_has_passed(look_at))
            continue;
        doorbell_drain(sources[0].fd);
        struct sighting sighting = vigil_look(&local->vigil, &rules);
        if (sighting.has_just_stopped)
            herald_alert(&local->crew.station);
        look_at = sighting.look_again_at;
    }
    return NULL;
}

static void dismiss(struct local *local)
{
    vigil_retire(&local->vigil, BOARD_RETIRE);
    if (local->crew.n_threads > 0)
        bell_ring(&local->supplies.lane.bells->worker_bell, BELL_ALL);
    crew_join(&local->crew);
    if (local->has_overseer) {
        atomic_store(&local->is_over, true);
        (void)doorbell_ring(local->membership.pool->rings_supervisor);
        (void)pthread_join(local->overseer, NULL);
    }
    crew_deinit(&local->crew);
    vigil_deinit(&local->vigil);
    supplies_deinit(&local->supplies);
    if (local->module)
        (void)dlclose(local->module);
    free(local);
}

static void close_pool(struct membership *membership)
{
    tp_pool *pool = membership->pool;

    recover_begin_close(pool, STOP_POOL_CLOSED);
    dismiss(container_of(membership, struct local, membership));
    recover_sever(pool);
}

static tp_status load_module(struct local *local, const char *path)
{
    char name[PATH_MAX];
    struct stat file;

    /* It is a path, as for any pool, and not a name for the loader to seek. */
    (void)snprintf(name, sizeof name, "%s%s", strchr(path, '/') ? "" : "./", path);
    if (stat(name, &file) == 0 && !S_ISREG(file.st_mode))
        return error_set(TP_PROVIDER_UNAVAILABLE, "%s is not a regular file", path);
    local->module = dlopen(name, RTLD_NOW | RTLD_LOCAL);
    if (!local->module)
        return error_set(TP_PROVIDER_UNAVAILABLE, "cannot load the module %s", dlerror());
    local->target_lists[0] = dlsym(local->module, "tp_module_targets");
    local->target_lists[1] = builtin_targets;
    if (!local->target_lists[0])
        return error_set(TP_PROVIDER_UNAVAILABLE, "the module %s does not define tp_module_targets",
                         path);
    return TP_OK;
}

static tp_status choose_pulling(struct station *station, const tp_pull_options *options)
{
    tp_status status = pull_read_options(options, &station->pull);

    if (status == TP_OK && !station->pull.serve)
        return error_literal(TP_INVALID_ARGUMENT, "a local pool that pulls needs `serve`");
    return status;
}

static tp_status choose_targets(struct local *local, const tp_pool_options *options)
{
    const tp_target *targets =
        options->flags & TP_POOL_BUILTIN ? builtin_targets : options->targets;

    if (options->pull)
        return choose_pulling(&local->crew.station, options->pull);
    if (options->module)
        return load_module(local, options->module);
    local->target_lists[0] = targets ? targets : worker_main_targets();
    if (!local->target_lists[0])
        return error_literal(TP_PROVIDER_UNAVAILABLE, "a local pool has no targets: call "
                                                      "tp_worker_main first, or set its options");
    return TP_OK;
}

static tp_status hire(struct local *local, struct pool_shape shape,
                      const tp_target *const *target_lists)
{
    struct supplies *supplies = &local->supplies;
    Control__Assignment assignment = CONTROL__ASSIGNMENT__INIT;
    Control__PoolOpened opened = CONTROL__POOL_OPENED__INIT;
    struct desk_plan desks;

    assignment.workers = assignment.n_takers = shape.workers;
    assignment.admission = shape.admission;
    assignment.tasks_per_worker = shape.tasks_per_worker;
    assignment.taker = taker_first(0);
    assignment.lane_identity = supplies->lane_identity;
    opened.lane_identity = supplies->lane_identity;
    tp_status status = desk_plan_init(&desks, shape.tasks_per_worker, shape.admission);
    if (status == TP_OK)
        status = vigil_init(&local->vigil, desks, assignment.taker, shape.workers,
                            &supplies->for_workers.fds[WORKER_BOARDS]);
    if (status == TP_OK)
        status = pool_attach(local->membership.pool, &opened, &supplies->for_submitter);
    if (status == TP_OK)
        status = crew_init(&local->crew, &assignment, &supplies->for_workers, target_lists);
    descriptors_close(&supplies->for_submitter);
    descriptors_close(&supplies->for_workers);
    if (status == TP_OK)
        status = thread_start_quiet(&local->overseer, oversee, local);
    local->has_overseer = status == TP_OK;
    return status == TP_OK ? crew_start(&local->crew, 0) : status;
}

/* With `options` NULL, it has `target_lists`. */
static tp_status open_pool(tp_runtime *runtime, struct pool_shape shape,
                           const tp_pool_options *options, const tp_target *const *target_lists,
                           tp_pool **pool)
{
    tp_pool *made;
    tp_status status = pool_new(&shape, &made);

    if (status != TP_OK)
        return status;
    struct local *local = calloc(1, sizeof *local);
    if (!local) {
        pool_put(made);
        return error_no_memory();
    }

    local->membership = (struct membership){.pool = made, .close = close_pool};
    station_init(&local->crew.station, -1, runtime);
    local->crew.station.is_for_children = !options;
    local->crew.station.pool = made;
    local->crew.station.relay = audience_relay;
    status =
        supplies_init(&local->supplies, (struct lane_shape){shape.workers, shape.admission, 0});
    if (status == TP_OK && options)
        status = choose_targets(local, options);
    if (status == TP_OK)
        status = hire(local, shape, options ? local->target_lists : target_lists);
    if (status != TP_OK) {
        dismiss(local);
        pool_put(made);
        return status;
    }
    runtime_enrol(runtime, &local->membership);
    *pool = made;
    return TP_OK;
}

tp_status tp_pool_local(tp_runtime *runtime, uint32_t workers, uint32_t admission,
                        const tp_pool_options *options, tp_pool **pool)
{
    tp_status status = pool ? runtime_check(runtime) : error_null("the place for the pool");
    tp_pool_options chosen;

    if (status != TP_OK || (status = order_read_options(options, ORDER_LOCAL, &chosen)) != TP_OK)
        return status;
    struct pool_shape shape = {workers != 0 ? workers : tp_default_workers(NULL), admission,
                               chosen.tasks_per_worker};
    return open_pool(runtime, shape, &chosen, NULL, pool);
}

/* It has places only for the stacks that it is sure to get, or it could not tell a deadlock. */
static struct pool_shape shape_for_children(const struct station *station, uint32_t admission)
{
    uint32_t workers = MIN(station->n_takers, STACKS_FOR_CHILDREN / 2);
    uint32_t n_parents = MIN(workers * station->desks.count, TP_MAX_FIBERS);
    uint32_t n_stacks = MIN(TP_MAX_FIBERS + STACKS_FOR_CHILDREN - n_parents, TP_MAX_FIBERS);

    return (struct pool_shape){workers, MAX(admission, SMALLEST_POOL_FOR_CHILDREN),
                               n_stacks / workers};
}

tp_status tp_context_pool(tp_context *context, tp_pool **pool)
{
    tp_runtime *runtime;
    tp_status status =
        pool ? tp_context_runtime(context, &runtime) : error_null("the place for the pool");

    if (status != TP_OK)
        return status;
    struct station *station = context->post->station;
    (void)pthread_mutex_lock(&station->lock);
    if (!station->pool)
        status = open_pool(runtime, shape_for_children(station, context->post->lane.admission),
                           NULL, station->target_lists, &station->pool);
    if (status == TP_OK)
        *pool = station->pool;
    (void)pthread_mutex_unlock(&station->lock);
    return status;
}
