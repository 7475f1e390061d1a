/* How many tasks a host will take, and from whom.
 *
 * It has room for one at each place of its pool. So that short tasks do not wait out a round trip
 * between them, it adds what it has lately got through in 20 ms of work. Callers that want room get
 * it in turn, as credit. With none waiting, credit goes to one that has just been served. */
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
    int64_t slowness;  /* how long it has taken to use credit that was gone by then */
    uint32_t lease_ms; /* that it asked for */
    bool is_backed_up; /* it has a job in a queue that does not move */
    bool was_served;   /* since room was last shared */
};

struct room {
    struct list waiting;
    uint32_t places;
    uint32_t size;
    int64_t unpromised; /* less than 0 when it has shrunk */

    bool is_backed_up;
    int64_t shut_until;    /* after it has turned tasks back, so that they go elsewhere */
    int64_t queue_look_at; /* NEVER once no job is queued */

    /* The pace of the pool. */
    uint64_t backlog;
    uint64_t n_ended; /* in this period, like the next */
    int64_t busy_time;
    int64_t period_began;
    int64_t measured_at;
    bool was_busy;
};

static inline uint64_t customer_credit(const struct customer *customer)
{
    return customer->limit > customer->n_tasks ? customer->limit - customer->n_tasks : 0;
}

void room_init(struct room *room);

/* Gives when to measure again. */
int64_t room_measure(struct room *room, struct jobs *jobs, struct pool_state pool,
                     uint32_t tasks_per_worker, int64_t now);

/* Finds the customers that are backed up. Gives when to look again. */
int64_t room_look_at_queue(struct room *room, struct jobs *jobs, struct list *customers,
                           int64_t now);

/* Withdraws the customer's jobs that are still queued. */
void room_hand_back(struct room *room, struct customer *customer, int64_t now);

/* For a task that it has admitted and the pool has not. */
void room_note_refusal(struct room *room, int64_t now);

void room_note_want(struct room *room, struct customer *customer);

/* For a task that has come: whether it may be submitted. */
bool room_admit(struct room *room, struct customer *customer, int64_t now);

void room_share(struct room *room, struct list *customers, uint32_t n_running, int64_t now);
