/* A seat in a pool, and the worker processes that sit in it one after another. A host of threads
 * has all of its lane's seats, and is one here. It has one timer:
 *
 *   WAITING   no worker yet; the timer starts one                       -> STARTING, DORMANT
 *   STARTING  until it says hello; the timer gives up on it              -> READY, DYING
 *   READY     the timer is its watch's                                   -> DYING
 *   DYING     we have killed it; the reaper will say when it is gone
 *   DORMANT   none would start, and none is tried until there is work    -> WAITING
 *   VACANT    retired for good
 *
 * A worker's end leads to WAITING, DORMANT or VACANT. */
#pragma once

#include "daemon/confine/meter.h"
#include "daemon/minder.h"
#include "daemon/output.h"
#include "daemon/workshop.h"
#include "proto/control/wire.h"
#include "proto/lane/vigil.h"

struct seat {
    struct list link; /* in workshop.seats */
    struct workshop *workshop;
    enum {
        SEAT_WAITING,
        SEAT_STARTING,
        SEAT_READY,
        SEAT_DYING,
        SEAT_DORMANT,
        SEAT_VACANT
    } state;
    uint32_t taker; /* the first, of a host of threads */
    uint32_t n_takers;
    struct event *timer;
    unsigned n_failures; /* to start, in a row */
    uint64_t n_ends;
    int64_t retry_at;
    int64_t retired_at; /* or NEVER */
    bool has_opened;
    bool has_been_ready;
    bool is_leaving; /* its present worker is its last */

    /* The present worker. */
    struct child child;
    pid_t pid;                       /* outlasts the child's, for the report */
    int64_t ready_at;                /* or NEVER */
    const struct watch *fatal_watch; /* the one for which we have killed it */
    char *start_failure;
    tp_status start_status; /* for a pool that this keeps from opening */
    bool is_dismissed;
    int64_t idle_since; /* of a dismissed worker; else NEVER */
    int counter;        /* in a named pool, like the next two */
    int workers_counter;
    struct event *on_counter;
    const struct user *last_user; /* whose lane it has fetched */
    bool has_many_users;
    struct wire wire;
    struct event *readable;
    struct event *retry; /* of reading, after a lack of memory */
    struct vigil vigil;
    struct meter meter;
    struct minder minder;  /* of a remote pool's */
    struct totals counted; /* of what its boards say, so far */
    struct output output;
    struct output errors;
};

tp_status seat_new(struct workshop *workshop, uint32_t first_taker, struct seat **made);

/* The first worker starts on the loop's next turn. */
void seat_open(struct seat *seat);

/* Only for a seat with no worker. */
void seat_free(struct seat *seat);

/* After the doorbell: looks at the worker's task, or tries a dormant seat again. */
void seat_review(struct seat *seat);

/* Its worker is to stop and exit; the caller rings the workers' bell. */
void seat_retire(struct seat *seat);

/* Its worker is to end its tasks and exit. After the second it has a successor. */
void seat_dismiss(struct seat *seat);
void seat_replace(struct seat *seat);

bool seat_is_hopeless(const struct seat *seat);
