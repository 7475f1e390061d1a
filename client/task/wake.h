/* Whom the submitter wakes: workers for new tasks, and its own threads and event loop for what
 * happened without a worker's telling them. */
#pragma once

#include "client/task/state.h"
#include "proto/base/doorbell.h"
#include "proto/lane/hall.h"

/* These, and wake_for_submit, give the bell bits of the workers to wake, or 0, for wake_workers
 * once the lock is dropped.
 *
 * A worker that falls asleep again as soon as it is woken is not needed, and would cost a system
 * call and two switches for each task of a stream. So submits then hold back their wake-ups, until
 * the submitter has nothing else to do, or the library thread finds that the stream has slowed. */
uint32_t wake_one_sleeper(tp_pool *pool);
uint32_t wake_for_rest(tp_pool *pool, bool only_if_all_sleep);
uint32_t wake_review(tp_pool *pool, int64_t now);

static inline uint32_t wake_for_submit(tp_pool *pool)
{
    return pool->n_outstanding > 1 && pool->held_until != NEVER ? 0 : wake_one_sleeper(pool);
}

/* These very workers. */
static inline void wake_seats(const tp_pool *pool, uint32_t bits)
{
    if (pool_is_named(pool))
        hall_call((void *)pool->hall.bytes, pool->lane.number, bits, INT32_MAX);
    else
        bell_ring(&pool->lane.bells->worker_bell, bits);
}

/* In a named pool, one that is not awake for us may be busy for another client. Any will do. */
static inline void wake_workers(const tp_pool *pool, uint32_t bits)
{
    if (bits != 0 && bits != BELL_ALL && pool_is_named(pool))
        hall_call_one((void *)pool->hall.bytes, pool->lane.number);
    else if (bits != 0)
        wake_seats(pool, bits);
}

/* Has the supervisor try again where it had given up on starting a worker. */
static inline void wake_dormant_seats(tp_pool *pool)
{
    if (pool->has_dormant_seat) {
        pool->has_dormant_seat = false;
        (void)doorbell_ring(pool->rings_supervisor);
    }
}

/* Tells the workers where the submitter runs, so that none spins in its way. */
void wake_show_cpu(tp_pool *pool);

/* Whether the workers have a deep queue, and use every CPU. */
bool wake_workers_are_saturated(const tp_pool *pool);

/* Whether spinning here would keep a worker from running. */
bool wake_worker_needs_this_cpu(tp_pool *pool);

/* Makes every thread that waits on the pool look again. */
void wake_waiters(tp_pool *pool);

/* The same, and the event loop too. */
void wake_waiters_and_loop(tp_pool *pool);

/* Spinning waiters see this; sleepers are rung by the worker whose result it is. */
static inline void wake_count_change(tp_pool *pool)
{
    uint32_t n_changes = atomic_load_explicit(&pool->n_changes, memory_order_relaxed);

    atomic_store_explicit(&pool->n_changes, n_changes + 1, memory_order_relaxed);
}
