#include "daemon/workshop.h"

#include "daemon/pool.h"

enum {
    STARTS_AT_ONCE = 64 /* each holds up the loop until its exec */
};

void workshop_free(struct workshop *workshop)
{
    if (!workshop)
        return;
    list_for_each (struct seat, seat, &workshop->seats, link)
        seat_free(seat);
    program_deinit(&workshop->program);
    if (workshop->config)
        pool_config_put(workshop->config);
    list_unlink(&workshop->link);
    free(workshop);
}

DEFINE_CLEANUP(struct workshop *, workshop_free)

tp_status workshop_new(struct pool *pool, const Control__OpenPool *order,
                       struct descriptors *passed, struct pool_config *config,
                       struct workshop **made)
{
    if (order->kind == CONTROL__OPEN_POOL__KIND__REMOTE && !config)
        return error_literal(TP_INVALID_CONFIGURATION,
                             "only a daemon's configuration has remote pools");
    AUTO(workshop_free) struct workshop *workshop = malloc(sizeof *workshop);

    if (!workshop)
        return error_no_memory();
    *workshop = (struct workshop){
        .pool = pool,
        .host = pool->host,
        .config = config ? pool_config_get(config) : NULL,
        .kind = order->kind,
        .has_threads = order->has_threads,
        .workers = order->workers,
        .tasks_per_worker = order->tasks_per_worker,
        .run_limit_ms = config ? (uint32_t)config->run_limit_ms : 0,
        .grace_ms = (int64_t)order->grace_ms,
        .start_timeout_ms = (int64_t)order->start_timeout_ms,
    };
    if (workshop_is_remote(workshop))
        workshop->run_limit_ms = RUN_LIMIT_ELSEWHERE;
    list_init(&workshop->seats);
    list_append(&pool->workshops, &workshop->link);
    tp_status status = program_init(&workshop->program, order, passed);
    if (status != TP_OK)
        return status;
    workshop->program.user = config ? config->user : NULL;
    if (order->kind == CONTROL__OPEN_POOL__KIND__COMMANDS &&
        (order->has_threads || order->tasks_per_worker > 1))
        return error_literal(TP_INVALID_CONFIGURATION,
                             "each command needs a worker process to itself");
    status = desk_plan_init(&workshop->desks, order->tasks_per_worker,
                            config ? UINT32_MAX : order->admission);
    if (status == TP_OK)
        *made = STEAL(workshop);
    return status;
}

tp_status workshop_add_seat(struct workshop *workshop, uint32_t first_taker)
{
    struct seat *seat;
    tp_status status = seat_new(workshop, first_taker, &seat);

    if (status == TP_OK)
        list_append(&workshop->seats, &seat->link);
    return status;
}

bool workshop_open_seats(struct workshop *workshop)
{
    uint32_t n_starting = 0;
    bool is_complete = true;

    list_for_each (struct seat, seat, &workshop->seats, link) {
        if (seat->has_been_ready || seat->is_leaving)
            continue;
        is_complete = false;
        if (seat->state != SEAT_DORMANT && ++n_starting > STARTS_AT_ONCE)
            return false;
        if (!seat->has_opened)
            seat_open(seat);
    }
    return is_complete;
}

void workshop_dismiss(struct workshop *workshop)
{
    workshop->is_leaving = true;
    list_for_each (struct seat, seat, &workshop->seats, link)
        seat_dismiss(seat);
    pool_sweep_soon(workshop->pool);
}

bool workshop_is_hopeless(const struct workshop *workshop)
{
    list_for_each (struct seat, seat, &workshop->seats, link)
        if (!seat->is_leaving && !seat_is_hopeless(seat))
            return false;
    return true;
}
