/* How many tasks a host will take, and from whom.
 *
 * It has room for one at each place of its pool. So that short tasks do not wait out a round trip
 * between them, it adds what it has lately got through in 5 ms. Callers that want room get it in
 * turn, as credit. With none waiting, credit goes to one that has just been served. */
#pragma once

#include "daemon/bridge/jobs.h"
#include "daemon/bridge/session.h"

/* A caller, as its host knows it. */
struct customer {
    struct session session;
    struct list jobs;
    struct list waiting_link; /* in room.waiting */
    uint64_t n_tasks;         /* ever received */
    uint64_t limit;           /* on those */
    uint64_t highest_limit;
    int64_t granted_at;
    bool was_served; /* since room was last shared */
};

struct room {
    struct list waiting;
    uint32_t places;
    uint32_t size;
    int64_t unpromised; /* less than 0 when it has shrunk */
    bool is_cramped;    /* the pool has refused a task, and none has ended since */

    int64_t period_began;
    uint64_t n_ended;
    uint64_t n_ended_before; /* in the period before */
};

static inline uint64_t customer_credit(const struct customer *customer)
{
    return customer->limit > customer->n_tasks ? customer->limit - customer->n_tasks : 0;
}

/* Also has the jobs hand back what is now far past it. Gives when to measure again. */
int64_t room_measure(struct room *room, struct jobs *jobs, struct pool_state pool,
                     uint32_t tasks_per_worker, int64_t now);

void room_note_want(struct room *room, struct customer *customer);

/* For a task that has come: whether it may be submitted. */
bool room_admit(struct room *room, struct customer *customer);

void room_share(struct room *room, struct list *customers, uint32_t n_running, int64_t now);
