/* Workers that share a program and its rules. A pool has one workshop; but while a named pool is
 * being restarted it has two, and the older is dismissed once the newer is complete. */
#pragma once

#include "daemon/host.h"
#include "daemon/program.h"
#include "proto/lane/board.h"

struct workshop {
    struct list link; /* in pool.workshops, the oldest first */
    struct pool *pool;
    struct host *host;
    struct pool_config *config; /* that it was made from; NULL in a private pool */
    struct program program;
    Control__OpenPool__Kind kind;
    bool has_threads; /* one process has every seat */
    uint32_t workers;
    uint32_t tasks_per_worker;
    struct desk_plan desks;
    uint32_t run_limit_ms; /* 0 for none */
    int64_t grace_ms;
    int64_t start_timeout_ms;

    struct list seats;
    bool is_complete; /* every seat has had a worker ready */
    bool is_leaving;
};

static inline bool workshop_is_remote(const struct workshop *workshop)
{
    return workshop->kind == CONTROL__OPEN_POOL__KIND__REMOTE;
}

/* It has no seats yet. `config` may be NULL. */
tp_status workshop_new(struct pool *pool, const Control__OpenPool *order,
                       struct descriptors *passed, struct pool_config *config,
                       struct workshop **made);

/* Only once no seat has a worker. */
void workshop_free(struct workshop *workshop);

/* Adds a seat, whose worker is started in its turn. */
tp_status workshop_add_seat(struct workshop *workshop, uint32_t first_taker);

/* Starts as many of the new seats as may start at once. True once all have been ready. */
bool workshop_open_seats(struct workshop *workshop);

/* Its workers end their tasks, and exit. */
void workshop_dismiss(struct workshop *workshop);

/* No seat that is to stay can be filled. */
bool workshop_is_hopeless(const struct workshop *workshop);
