/* The submitter's side of a lane's results. */
#pragma once

#include "client/task/state.h"

/* Matches no entry: the seat's results are no longer read. */
#define NO_MORE_RESULTS UINT64_C(0x00005eedc105ed00)

/* Needs no lock. */
static inline const struct result_entry *results_peek(const tp_pool *pool, const struct seat *seat)
{
    /* Pairs with the collector's release, after it has counted the change. */
    uint64_t next = atomic_load_explicit(&seat->next_result, memory_order_acquire);
    const struct result_entry *entry = &seat->area.entries[next & (pool->lane.n_entries - 1)];

    return atomic_load_explicit(&entry->sequence, memory_order_acquire) == next ? entry : NULL;
}

/* Settles every task whose result has been published, in the order in which they ended. */
void results_collect(tp_pool *pool);

/* The first of them, as many as stay in the cache until they are used. True if more may be left. */
bool results_collect_some(tp_pool *pool);

/* Lets `taker` take tasks and write results at its seat. */
void results_grant_seat(tp_pool *pool, uint32_t taker);

/* Reads no more of its results, and has it replaced. Its death settles whatever it has taken. */
void results_condemn(tp_pool *pool, struct seat *seat);

static inline void results_close_seat(struct seat *seat)
{
    seat->taker = 0;
    atomic_store(&seat->next_result, NO_MORE_RESULTS);
}

void results_seat_is_up(tp_pool *pool, struct seat *seat);
