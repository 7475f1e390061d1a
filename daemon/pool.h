/* A pool, as its supervisor keeps it: opening, open, then closing until its last seat is vacant.
 * Whatever has ended is freed by a sweep, on a later turn of the loop. */
#pragma once

#include "daemon/client.h"
#include "daemon/seat.h"
#include "proto/base/cleanup.h"

struct pool {
    struct list link; /* in host.pools */
    struct host *host;
    struct named *named; /* NULL for a private pool */
    enum {
        POOL_OPENING,
        POOL_OPEN,
        POOL_CLOSING
    } phase;
    tp_status refusal; /* why a private pool has not opened */
    char *failure;     /* likewise; or why a named pool's workers last failed to start */

    struct ledger ledger;

    struct list workshops;
    struct list clients;
    struct list
        leaving; /* clients of a named pool that have closed, and may still have tasks running */
    struct event *sweep;
    bool needs_review;
};

#define pool_for_each_seat(item, pool)                                         \
    list_for_each (struct workshop, item##_workshop, &(pool)->workshops, link) \
        list_for_each (struct seat, item, &item##_workshop->seats, link)

/* `name` is NULL for a private pool. */
tp_status pool_create(struct host *host, const char *name, struct pool **made);

/* Only once it has no workers. */
void pool_free(struct pool *pool);

DEFINE_CLEANUP(struct pool *, pool_free)

tp_status pool_open_private(struct host *host, struct client_owner *owner, struct list *owners_list,
                            uint64_t number, const Control__OpenPool *order,
                            struct descriptors *passed);

/* The newest that is not leaving, or NULL. */
struct workshop *pool_workshop(const struct pool *pool);

/* A private pool's one client. */
static inline struct client *pool_client(const struct pool *pool)
{
    return container_of(pool->clients.next, struct client, link);
}

/* Whose lane the ticket would be of, or NULL. */
struct client *pool_client_of(const struct pool *pool, uint64_t ticket);

/* On which its workers sleep. */
_Atomic uint32_t *pool_bell(const struct pool *pool);

void pool_sweep_soon(struct pool *pool);

/* Has every worker's tasks looked at. */
void pool_review_soon(struct pool *pool);

/* No worker will start. */
bool pool_is_hopeless(const struct pool *pool);

bool pool_has_tasks(const struct pool *pool);
void pool_close(struct pool *pool);

/* Tells the submitters why, first. */
void pool_shut_down(struct pool *pool);

/* Starts the next few workers, or goes on with the pool if all have been ready. */
void pool_open_seats(struct workshop *workshop);

/* What its seats tell it. None of these frees the seat. The report has a `start_failure` whenever
 * the worker never served. */
void pool_on_ready(struct seat *seat);
void pool_on_ended(struct seat *seat, Control__WorkerEnded *report);
void pool_on_connect(struct seat *seat, int socket);

/* Fills in what the seat's watch needs to know of the lanes. */
void pool_complete_rules(struct pool *pool, struct watch_rules *rules);

/* The same for a new worker. The descriptors stay the pool's or the seat's, and lack the boards. */
tp_status pool_equip(struct seat *seat, Control__Assignment *assignment,
                     struct descriptors *passed);
