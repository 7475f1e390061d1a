#include "client/task/wake.h"

#include <sched.h>

#include "client/task/requests.h"
#include "client/task/timers.h"

#define SHORTEST_USEFUL_WAKING (100 * MICROSECOND)
#define CHECK_TIME (50 * MILLISECOND)
#define RECALL_TIME (500 * MILLISECOND)
#define DEEP_QUEUE 16
#define HOLD_TIME (500 * MICROSECOND)
#define LONGEST_TINY_TASK MICROSECOND /* one more worker would only slow such tasks down */

/* A flag that is not this taker's has been overwritten, and then the worker may be asleep. */
static bool is_awake(const struct seat *seat, uint64_t asleep)
{
    return asleep == seat_asleep(seat->taker, 0) ||
           (asleep == seat->woken_from && asleep >> 32 == seat->taker);
}

struct roll_call {
    uint32_t n_awake;
    struct seat *sleeper; /* the first, if too few are awake */
    uint64_t its_sleep;
};

/* An awake worker has one of the outstanding tasks, or will look at the queue before it sleeps. So
 * while there is one for each, no task waits behind a busy worker, and no call is made. */
static struct roll_call call_roll(const tp_pool *pool)
{
    struct roll_call roll = {0};

    /* Pairs with the worker's fence between raising its flag and its last look. */
    atomic_thread_fence(memory_order_seq_cst);
    for (struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++) {
        if (!seat->is_up)
            continue;
        /* Acquires the sleeper's reading of the bell, so that our one ring comes after it. */
        uint64_t asleep = atomic_load_explicit(&seat->area.header->asleep, memory_order_acquire);
        if (is_awake(seat, asleep)) {
            if (++roll.n_awake >= pool->n_outstanding)
                return (struct roll_call){.n_awake = roll.n_awake};
        } else if (!roll.sleeper) {
            roll.sleeper = seat;
            roll.its_sleep = asleep;
        }
    }
    return roll;
}

static uint32_t rouse(const tp_pool *pool, struct seat *seat, uint64_t its_sleep)
{
    if (!pool_is_named(pool))
        seat->woken_from = its_sleep;
    return seat_bit((uint32_t)(seat - pool->seats));
}

static void hold(tp_pool *pool, int64_t now)
{
    pool->held_until = now + HOLD_TIME;
    pool->n_settled_at_hold = pool_n_settled(pool);
}

void wake_show_cpu(tp_pool *pool)
{
    int cpu = sched_getcpu();

    if (cpu != pool->cpu)
        atomic_store_explicit(&pool->lane.requests->cpu, pool->cpu = cpu, memory_order_relaxed);
}

uint32_t wake_one_sleeper(tp_pool *pool)
{
    bool is_stream = pool->n_outstanding > 1;

    wake_show_cpu(pool);
    if (pool->check_at == NEVER && pool->lane.n_seats > 1) {
        pool->check_at = clock_now() + CHECK_TIME;
        timers_fire_by(pool, pool->check_at);
    }
    struct roll_call roll = call_roll(pool);
    if (!roll.sleeper)
        return 0;
    if (is_stream) {
        int64_t now = clock_now();
        if (now - roll.sleeper->woken_at < SHORTEST_USEFUL_WAKING) {
            hold(pool, now);
            timers_fire_by(pool, pool->held_until);
            return 0;
        }
        roll.sleeper->woken_at = now;
    }
    return rouse(pool, roll.sleeper, roll.its_sleep);
}

uint32_t wake_for_rest(tp_pool *pool, bool only_if_all_sleep)
{
    if (pool->held_until == NEVER || pool->n_outstanding == 0)
        return 0;
    struct roll_call roll = call_roll(pool);
    if (!roll.sleeper || (only_if_all_sleep && roll.n_awake > 0))
        return 0;
    return rouse(pool, roll.sleeper, roll.its_sleep);
}

static uint32_t review_hold(tp_pool *pool, int64_t now)
{
    if (now < pool->held_until)
        return 0;
    int64_t held_for = now - pool->held_until + HOLD_TIME;
    if (pool_n_settled(pool) - pool->n_settled_at_hold > (uint64_t)(held_for / LONGEST_TINY_TASK)) {
        hold(pool, now);
        return wake_for_rest(pool, true);
    }

    uint32_t bits = 0;
    pool->held_until = NEVER;
    for (struct roll_call roll; pool->n_outstanding > 0 && (roll = call_roll(pool)).sleeper;) {
        if (pool_is_named(pool) || roll.its_sleep == roll.sleeper->woken_from)
            return BELL_ALL;
        bits |= rouse(pool, roll.sleeper, roll.its_sleep);
    }
    return bits;
}

/* Its call cannot be swallowed, so one is enough until the queue has moved or a worker has come. */
static void appeal_to_supervisor(tp_pool *pool)
{
    uint64_t progress = pool->first_queued + pool_n_settled(pool);

    if (progress != pool->progress_at_appeal)
        (void)doorbell_ring(pool->rings_supervisor);
    pool->progress_at_appeal = progress;
}

/* A worker that has been stopped counts as awake, and takes nothing. */
static bool is_queue_neglected(tp_pool *pool, int64_t now)
{
    if (now < pool->check_at)
        return false;
    pool->check_at = NEVER;
    requests_find_first_queued(pool);
    bool is_neglected = pool->n_taken < pool->n_outstanding;
    /* Another client may have swallowed our call, and may swallow the next. */
    if (is_neglected && pool_is_named(pool)) {
        pool->check_at = now + RECALL_TIME;
        appeal_to_supervisor(pool);
    }
    return is_neglected;
}

uint32_t wake_review(tp_pool *pool, int64_t now)
{
    uint32_t bits = review_hold(pool, now);

    if (pool->held_until != NEVER && pool->check_at != NEVER)
        pool->check_at = now + CHECK_TIME;
    return is_queue_neglected(pool, now) ? BELL_ALL : bits;
}

bool wake_workers_are_saturated(const tp_pool *pool)
{
    return pool->n_seats >= pool->n_cpus && pool->n_outstanding >= pool->n_seats + DEEP_QUEUE &&
           call_roll(pool).n_awake >= pool->n_cpus;
}

bool wake_worker_needs_this_cpu(tp_pool *pool)
{
    wake_show_cpu(pool);
    for (const struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++) {
        const struct seat_header *header = seat->area.header;
        if (seat->is_up && atomic_load_explicit(&header->cpu, memory_order_relaxed) == pool->cpu &&
            is_awake(seat, atomic_load_explicit(&header->asleep, memory_order_relaxed)))
            return true;
    }
    return false;
}

void wake_waiters(tp_pool *pool)
{
    wake_count_change(pool);
    if ((uint32_t)pool->asleep != 0 && pool->asleep != pool->woken_sleepers) {
        pool->woken_sleepers = pool->asleep;
        bell_ring(&pool->lane.bells->submitter_bell, BELL_ALL);
    }
}

void wake_waiters_and_loop(tp_pool *pool)
{
    wake_waiters(pool);
    if (pool->armed != pool->woken_loop) {
        pool->woken_loop = pool->armed;
        (void)doorbell_ring(pool->rings_loop);
    }
}
