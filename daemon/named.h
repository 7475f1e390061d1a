/* A pool of the configuration's. Its clients come and go (attach.c), and so do its workers
 * (named.c), and neither disturbs the other. */
#pragma once

#include "daemon/pool.h"
#include "proto/lane/hall.h"

struct peers;

struct named {
    struct pool_config *config; /* the latest; its workshops may be of earlier ones */
    struct peers *peers;
    uint32_t workers; /* that it should have */
    bool is_draining;
    bool is_removed; /* from the configuration: it closes once it has run dry */
    int64_t dry_since;

    struct mapping hall;
    struct mapping roster;
    int hall_fd;
    int roster_fd; /* read-only */
    struct client *clients[N_LANE_NUMBERS];
    uint32_t last_serial;
    uint32_t last_served; /* the lane of the last task of the last worker to end */

    /* For each seat's number: whether it is in use, and else the generation of its next taker. */
    bool is_seat_used[TP_MAX_WORKERS];
    uint16_t generations[TP_MAX_WORKERS];
};

static inline struct hall *named_hall(const struct named *named)
{
    return (void *)named->hall.bytes;
}

static inline struct client *named_find_client(const struct named *named, uint32_t number)
{
    return number < N_LANE_NUMBERS ? named->clients[number] : NULL;
}

/* Makes the named pools those of the host's configuration. What fails is logged, and leaves that
 * pool with the workers that it had. */
void named_apply(struct peers *peers);

/* NULL if there is none, or it has been removed. */
struct pool *named_find(const struct host *host, const char *name, size_t size);

/* These return at once, and no task is lost. Workers that are to go end their tasks first. On a
 * restart they go only when all their successors are ready, and stay if one of those fails. */
tp_status pool_resize(struct pool *pool, uint32_t workers);
tp_status pool_restart(struct pool *pool);

/* New tasks are rejected from the first until the second. */
void pool_drain(struct pool *pool);
tp_status pool_resume(struct pool *pool);

/* For the pool's own use. */
void named_free(struct named *named);
void named_sweep(struct pool *pool);
void named_admit(const struct workshop *workshop, int socket);
void named_on_complete(struct workshop *workshop);
void named_on_start_failure(struct workshop *workshop);
void named_give_back_seat(const struct seat *seat);

/* Its worker is unfit: it is to end its tasks and make way. */
void named_renew(struct seat *seat);

tp_status named_attach(struct pool *pool, struct client_owner *owner, struct list *owners_list,
                       uint64_t number, struct visitor visitor);
void named_detach(struct client *client);

/* As hall_call for the client's lane, but in the roster. */
void named_call(const struct client *client, uint32_t bits, int count);
void named_forget_client(struct client *client);

/* For a worker that has ended: its successor is to serve the other clients first. */
void named_pass_turn(const struct seat *seat);

/* Tells the client of the workers that there are, or why there are none. */
void named_introduce(struct client *client);

/* Frees the clients that have left and have no task running. Gives when to look again. */
int64_t named_see_off(struct pool *pool);
