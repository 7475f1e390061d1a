#include "daemon/named.h"

#include <fcntl.h>
#include <syslog.h>

#include "daemon/peers.h"

/* A submit may be on its way that came just before the order to drain. */
#define TIME_TO_BE_DRY (100 * MILLISECOND)
#define DRAIN_LOOK_TIME (20 * MILLISECOND)

void named_free(struct named *named)
{
    if (!named)
        return;
    pool_config_put(named->config);
    memory_unmap(&named->hall);
    memory_unmap(&named->roster);
    close_at(&named->hall_fd);
    close_at(&named->roster_fd);
    free(named);
}

struct pool *named_find(const struct host *host, const char *name, size_t size)
{
    list_for_each (struct pool, pool, &host->pools, link)
        if (pool->named && !pool->named->is_removed && pool->phase == POOL_OPEN &&
            strlen(pool->named->config->name) == size &&
            memcmp(pool->named->config->name, name, size) == 0)
            return pool;
    return NULL;
}

/* ---- seats ---- */

/* The lowest run that is free, so that clients have few to look at. */
static tp_status add_seat(struct workshop *workshop)
{
    struct named *named = workshop->pool->named;
    uint32_t count = workshop->has_threads ? workshop->workers : 1;
    uint32_t first = 0;
    uint32_t generation = 1;

    for (uint32_t seat = 0; seat - first < count; seat++) {
        if (seat == TP_MAX_WORKERS)
            return error_set(TP_RESOURCE_EXHAUSTED,
                             "a pool has at most %d workers, counting those that are leaving",
                             TP_MAX_WORKERS);
        if (named->is_seat_used[seat])
            first = seat + 1;
    }
    for (uint32_t seat = first; seat < first + count; seat++)
        generation = MAX(generation, named->generations[seat]);
    tp_status status = workshop_add_seat(workshop, generation << 16 | first);
    if (status == TP_OK)
        memset(&named->is_seat_used[first], true, count);
    return status;
}

void named_give_back_seat(const struct seat *seat)
{
    struct named *named = seat->workshop->pool->named;

    for (uint32_t number = taker_seat(seat->taker);
         number < taker_seat(seat->taker) + seat->n_takers; number++) {
        named->is_seat_used[number] = false;
        named->generations[number] = (uint16_t)(seat->taker >> 16);
    }
}

/* An idle worker before a busy one, and the last of those. */
static struct seat *choose_to_dismiss(const struct workshop *workshop)
{
    struct seat *chosen = NULL;

    list_for_each (struct seat, seat, &workshop->seats, link)
        if (!seat->is_leaving &&
            (!chosen || !vigil_is_idle(&chosen->vigil) || vigil_is_idle(&seat->vigil)))
            chosen = seat;
    return chosen;
}

static tp_status fit_seats(struct workshop *workshop)
{
    uint32_t wanted = workshop->has_threads ? 1 : workshop->workers;
    uint32_t count = 0;
    tp_status status = TP_OK;

    list_for_each (struct seat, seat, &workshop->seats, link)
        count += !seat->is_leaving;
    for (; count > wanted; count--)
        seat_dismiss(choose_to_dismiss(workshop));
    for (; count < wanted && status == TP_OK; count++)
        status = add_seat(workshop);
    if (status == TP_OK)
        pool_open_seats(workshop);
    else
        (void)workshop_open_seats(workshop);
    pool_sweep_soon(workshop->pool);
    return status;
}

/* The successor starts at once, unless that would more than double the workers. */
void named_renew(struct seat *seat)
{
    int surplus = 0;

    if (seat->state != SEAT_READY || seat->is_leaving || seat->is_dismissed)
        return;
    list_for_each (struct seat, other, &seat->workshop->seats, link)
        surplus += other->is_leaving ? 1 : -1;
    /* With no seat for another, this one has the successor. */
    if (surplus >= 0 || add_seat(seat->workshop) != TP_OK) {
        seat_replace(seat);
        return;
    }
    seat_dismiss(seat);
    pool_open_seats(seat->workshop);
    pool_sweep_soon(seat->workshop->pool);
}

/* ---- workshops ---- */

static tp_status pass(struct descriptors *passed, const char *path)
{
    WITHOUT_TICK;
    int fd = open(path, O_PATH | O_CLOEXEC);

    if (fd < 0)
        return error_system(TP_PROVIDER_UNAVAILABLE, "cannot open %s", path);
    passed->fds[passed->count++] = fd;
    return TP_OK;
}

static tp_status add_workshop(struct pool *pool, struct workshop **made)
{
    struct pool_config *config = pool->named->config;
    Control__OpenPool order = *config->order;
    AUTO(descriptors_close) struct descriptors passed = {0};
    tp_status status = pass(&passed, config->directory);
    ProtobufCBinaryData name = control_text(config->name);

    order.workers = pool->named->workers;
    if (pool_config_is_remote(config)) {
        order.path = control_text("taskpool-bridge");
        order.arguments = &name;
        order.n_arguments = 1;
    }
    if (status == TP_OK && (order.kind == CONTROL__OPEN_POOL__KIND__PROGRAM ||
                            order.kind == CONTROL__OPEN_POOL__KIND__MODULE))
        status = pass(&passed, (const char *)order.path.data);
    if (status == TP_OK)
        status = workshop_new(pool, &order, &passed, config, made);
    if (status == TP_OK && (status = fit_seats(*made)) != TP_OK)
        workshop_dismiss(*made);
    return status;
}

tp_status pool_restart(struct pool *pool)
{
    struct workshop *newest = NULL;
    tp_status status = add_workshop(pool, &newest);

    pool->ledger.has_failed_restart = status != TP_OK;
    if (status != TP_OK) {
        ledger_note_start_failure(&pool->ledger, tp_last_error());
        return error_set(status, "the pool '%s' cannot start workers: %s",
                         pool->named->config->name, tp_last_error());
    }
    /* Only one that works is worth falling back on. */
    list_for_each (struct workshop, workshop, &pool->workshops, link)
        if (workshop != newest && !workshop->is_leaving &&
            (!workshop->is_complete || workshop_is_hopeless(workshop)))
            workshop_dismiss(workshop);
    return TP_OK;
}

void named_on_complete(struct workshop *workshop)
{
    struct pool *pool = workshop->pool;

    if (workshop->is_leaving)
        return;
    free(STEAL(pool->failure));
    list_for_each (struct workshop, older, &pool->workshops, link)
        if (older != workshop && !older->is_leaving)
            workshop_dismiss(older);
}

void named_on_start_failure(struct workshop *workshop)
{
    struct pool *pool = workshop->pool;
    bool has_older = false;

    list_for_each (struct workshop, other, &pool->workshops, link)
        has_older |= other != workshop && !other->is_leaving;
    if (workshop->is_complete || workshop->is_leaving || !has_older) {
        (void)workshop_open_seats(workshop);
        return;
    }
    pool->ledger.has_failed_restart = true;
    log_own(&pool->host->log, LOG_ERR, "the pool '%s' keeps the workers that it had: %s",
            pool->named->config->name, pool->failure ? pool->failure : "a new one did not start");
    workshop_dismiss(workshop);
}

/* A host of threads has as many as it was started with. */
tp_status pool_resize(struct pool *pool, uint32_t workers)
{
    struct workshop *workshop = pool_workshop(pool);

    if (workers < 1 || workers > TP_MAX_WORKERS)
        return error_set(TP_INVALID_ARGUMENT, "a pool takes 1 to %d workers, not %u",
                         TP_MAX_WORKERS, workers);
    if (pool_config_is_remote(pool->named->config) && workers != 1)
        return error_literal(TP_INVALID_ARGUMENT, "a remote pool is resized on its hosts");
    pool->named->workers = workers;
    if (!workshop || (workshop->has_threads && workshop->workers != workers))
        return pool_restart(pool);
    workshop->workers = workers;
    return fit_seats(workshop);
}

void named_admit(const struct workshop *workshop, int socket)
{
    struct peers *peers = workshop->pool->named->peers;
    const struct identity *identity = workshop->config->user;
    struct user *user;

    if (peers->is_shutting_down ||
        users_find(workshop->host, identity ? identity->uid : geteuid(), &user) != TP_OK)
        close_at(&socket);
    else if (peers_admit_worker(peers, socket, user, user->is_guest,
                                workshop->program.confinement.is_sandbox) != TP_OK)
        log_event(&workshop->host->log, "cannot take a worker's connection: %s", tp_last_error());
}

/* ---- the pool ---- */

static void set_draining(struct pool *pool, bool is_draining)
{
    pool->named->is_draining = is_draining;
    list_for_each (struct client, client, &pool->clients, link)
        client_set_draining(client, is_draining);
}

void pool_drain(struct pool *pool)
{
    set_draining(pool, true);
    pool_review_soon(pool);
}

tp_status pool_resume(struct pool *pool)
{
    if (pool->named->peers->is_draining)
        return error_literal(TP_SHUTTING_DOWN, "the supervisor is shutting down");
    set_draining(pool, false);
    return TP_OK;
}

void named_sweep(struct pool *pool)
{
    struct named *named = pool->named;
    int64_t look_at = named_see_off(pool);

    if (named->is_removed && pool->phase == POOL_OPEN) {
        int64_t now = clock_now();
        named->dry_since = pool_has_tasks(pool) ? NEVER : clock_earlier(named->dry_since, now);
        look_at = clock_earlier(look_at, now + DRAIN_LOOK_TIME);
        if (now - TIME_TO_BE_DRY >= named->dry_since)
            pool_close(pool);
    }
    /* Deleting a timer would also take back a sweep that has been asked for. */
    if (look_at != NEVER && pool->phase != POOL_CLOSING)
        loop_set_timer(pool->sweep, look_at);
}

static tp_status make_hall(struct named *named)
{
    AUTO(close) int roster = -1;
    tp_status status = memory_new("taskpool-hall", sizeof(struct hall), &named->hall_fd, NULL);

    if (status == TP_OK)
        status = memory_map(&named->hall, named->hall_fd, 0, sizeof(struct hall), true);
    if (status == TP_OK)
        status = memory_new("taskpool-roster", sizeof(struct roster), &roster, &named->roster_fd);
    return status == TP_OK ? memory_map(&named->roster, roster, 0, sizeof(struct roster), true)
                           : status;
}

/* One whose workers cannot start is there all the same, and tries again for each client. */
static tp_status add_pool(struct peers *peers, struct pool_config *config)
{
    AUTO(pool_free) struct pool *pool = NULL;
    tp_status status = pool_create(peers->host, config->name, &pool);

    if (status != TP_OK)
        return status;
    struct named *named = pool->named = calloc(1, sizeof *named);
    if (!named)
        return error_no_memory();
    named->config = pool_config_get(config);
    named->peers = peers;
    named->workers = config->order->workers;
    named->dry_since = NEVER;
    named->hall_fd = named->roster_fd = -1;
    if ((status = make_hall(named)) != TP_OK)
        return status;
    pool->phase = POOL_OPEN;
    return pool_restart(STEAL(pool));
}

static tp_status change_pool(struct pool *pool, struct pool_config *config)
{
    struct named *named = pool->named;
    const struct workshop *workshop = pool_workshop(pool);

    pool_config_put(named->config);
    named->config = pool_config_get(config);
    if (workshop && !pool_config_needs_restart(workshop->config, config))
        return pool_resize(pool, config->order->workers);
    named->workers = config->order->workers;
    return pool_restart(pool);
}

void named_apply(struct peers *peers)
{
    struct host *host = peers->host;

    list_for_each (struct pool, pool, &host->pools, link) {
        if (!pool->named || pool->named->is_removed ||
            config_find_pool(host->config, pool->named->config->name))
            continue;
        log_own(&host->log, LOG_NOTICE, "draining the pool '%s', which has been removed",
                pool->named->config->name);
        pool->named->is_removed = true;
        ledger_give_up_name(&pool->ledger, &host->history);
        pool_drain(pool);
    }
    for (size_t i = 0; i < host->config->n_pools; i++) {
        struct pool_config *config = host->config->pools[i];
        struct pool *pool = named_find(host, config->name, strlen(config->name));
        if ((pool ? change_pool(pool, config) : add_pool(peers, config)) != TP_OK)
            log_own(&host->log, LOG_ERR, "%s", tp_last_error());
    }
}
