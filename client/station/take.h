/* How a worker comes by a task. Each walks the tickets with a cursor of its own, and takes the
 * first that is still queued, so nothing waits behind a busy worker. */
#pragma once

#include "client/station/post.h"

struct taken {
    uint64_t ticket;
    const struct request_slot *slot;
    struct due due;
};

static inline bool take_may_succeed(const struct post *post, uint64_t cursor)
{
    /* Pairs with the submitter's release of the sequence, after it has filled the slot. */
    uint64_t sequence =
        atomic_load_explicit(&lane_slot(&post->lane, cursor)->sequence, memory_order_acquire);

    /* No ticket of another slot or lane has come here, whatever a wild submitter has left. */
    return sequence >= cursor && lane_index(&post->lane, sequence ^ cursor) == 0 &&
           lane_number_of(sequence) == post->lane.number;
}

/* False once the cursor has passed every ticket, or enough of them for one turn. */
bool take_next(const struct post *post, struct desk *desk, uint64_t *cursor, struct taken *taken);

/* Ends the supervisor's watch. Does not return if that has doomed the worker for the ticket. */
void take_clear_desk(struct desk *desk, uint64_t ticket);

static inline _Atomic uint64_t *take_holding(const struct post *post, uint64_t ticket)
{
    return lane_holding(&post->lane, &post->area, ticket, post->station->desks.is_lightweight);
}

/* Tells the submitter that the ticket is no longer in our hands. */
static inline void take_let_go(const struct post *post, uint64_t ticket)
{
    atomic_store_explicit(take_holding(post, ticket), 0, memory_order_release);
}
