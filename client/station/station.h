/* What the workers of one process share: their boards, their ways to reach the other two parties,
 * and the lanes that they have mapped. */
#pragma once

#include <pthread.h>

#include <taskpool/pool.h>

#include "proto/control/wire.h"
#include "proto/lane/board.h"
#include "proto/lane/hall.h"
#include "proto/lane/lane.h"

struct mapped_lane {
    struct lane lane;
    uint64_t identity;
    uint32_t serial;
    uint32_t n_users;
};

struct station {
    struct mapping boards;
    struct desk_plan desks;
    uint32_t first_taker;
    uint32_t n_takers;
    uint32_t last_served;  /* the lane, by the worker before */
    uint32_t run_limit_ms; /* a named pool's own; 0 for none */
    bool has_threads;
    bool has_limits;
    bool is_for_children; /* the local pool that a worker process opens for its tasks */
    _Atomic uint32_t *bell;
    int rings_supervisor;
    int rings_loop; /* none in a named pool */
    int rings_mail;

    /* Either a private pool's one lane, or the rest. */
    struct mapped_lane own;
    struct mapping hall;
    struct mapping roster;
    pthread_mutex_t lanes_lock;
    struct mapped_lane **lanes; /* the latest of each number */

    struct wire supervisor; /* none in a local pool */
    pthread_mutex_t lock;
    struct list hearers;
    pthread_t herald;
    bool has_herald;
    tp_runtime *runtime;          /* a local pool's own; else made when a task first wants it */
    tp_pool *pool;                /* likewise, for its tasks' children */
    void (*relay)(tp_pool *pool); /* in a local pool, does at once what MAIL_RELAY asks for */
    const tp_target *const *target_lists;
    const struct proxy *proxy; /* or NULL */
    tp_pull_options pull;      /* of size 0 where the workers are called */
};

/* One worker's place there. */
struct chair {
    struct station *station;
    struct board *board;
    uint32_t taker;
};

void station_init(struct station *station, int supervisor, tp_runtime *runtime);

/* Maps what has been assigned, and takes the doorbells. */
tp_status station_open(struct station *station, const Control__Assignment *assignment,
                       struct descriptors *passed);
void station_close(struct station *station);

struct chair station_chair(struct station *station, uint32_t index);

/* Takes the notices of stops that have come. False if the supervisor is gone. */
bool station_drain_supervisor(struct station *station);

static inline bool station_is_local(const struct station *station)
{
    return station->supervisor.socket < 0;
}

/* NULL in a private pool. */
static inline struct hall *station_hall(const struct station *station)
{
    return (void *)station->hall.bytes;
}

/* The named pool's lane that has this number now. NULL if it has gone, or cannot be mapped. */
struct mapped_lane *station_get_lane(struct station *station, uint32_t number);
void station_put_lane(struct station *station, struct mapped_lane *mapped);

void station_ring(int doorbell);

/* The ticket names the lane. `reply_socket` may be -1. */
bool station_mail(const struct station *station, enum mail_kind kind, uint64_t ticket,
                  int reply_socket);

/* For a worker that can no longer do its part. Its death tells the others what it cannot. */
_Noreturn void station_desert(const char *reason);
