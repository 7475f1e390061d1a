#include "client/wait/wait.h"

#include <sched.h>

#include "client/station/context.h"
#include "client/station/current.h"
#include "client/station/herald.h"
#include "client/wait/scheduler.h"
#include "proto/lane/bell.h"

/* A spin outlasts the waking of a peer on an idle core, or two sleepers could never find their way
 * back to spinning. A wait that slept includes one more waking. */
#define LONGEST_SPIN (60 * MICROSECOND)
#define LONGEST_SHORT_WAIT (100 * MICROSECOND)

/* Waiting out the peer's copy costs no more than our own did. Past this, a waking hardly shows. */
#define LONGEST_COPY (500 * MICROSECOND)

enum {
    LONGEST_UNHEARD_SLEEP_MS = 20,
    BYTES_PER_NANOSECOND = 3,
    LOOKS_PER_CLOCK_READ = 64,
    SMALLEST_BACKLOG = 16,
    LARGEST_BACKLOG = 256,
};

_Thread_local struct current current;

static inline bool is_ready(const struct wait *wait)
{
    if (wait->listening)
        return wait->listening->is_ready(wait->listening->subject);
    for (struct interest *interest = wait->interests; interest; interest = interest->next)
        if (interest->kind->may_proceed(interest))
            return true;
    return false;
}

/* The task's time is left to the timeout. */
static inline bool is_over(const struct wait *wait)
{
    return is_ready(wait) || (wait->task && context_stop_at(wait->task, LONG_AGO) != STOP_NONE);
}

static bool look_for_a_while(const struct wait *wait)
{
    for (int i = 0; i < LOOKS_PER_CLOCK_READ; i++) {
        if (is_ready(wait))
            return true;
        cpu_relax();
    }
    return false;
}

static inline bool is_thread_wanted(const struct fiber *fiber)
{
    return fiber && scheduler_is_wanted(fiber->scheduler);
}

void wait_for_peer_to_get_ahead(uint32_t backlog)
{
    if (backlog < SMALLEST_BACKLOG || is_thread_wanted(current.fiber))
        return;
    for (uint32_t i = 0; i < 2 * backlog && i < 2 * LARGEST_BACKLOG; i++)
        cpu_relax();
}

static bool spin(const struct wait *wait, const struct fiber *fiber, int64_t until)
{
    while (!is_thread_wanted(fiber) && clock_now() < until)
        if (look_for_a_while(wait))
            return true;
    return false;
}

static bool does_peer_need_this_cpu(const struct wait *wait)
{
    bool is_needed = wait->peer_needs_this_cpu;
    int cpu = wait->interests ? sched_getcpu() : 0;

    for (const struct interest *interest = wait->interests; interest; interest = interest->next) {
        if (interest->own_cpu &&
            atomic_load_explicit(interest->own_cpu, memory_order_relaxed) != cpu)
            atomic_store_explicit(interest->own_cpu, cpu, memory_order_relaxed);
        is_needed |= interest->peer_cpu &&
                     atomic_load_explicit(interest->peer_cpu, memory_order_relaxed) == cpu;
    }
    return is_needed;
}

/* A fence follows, which pairs with the waker's between publishing and looking for waiters. */
static inline tp_status enlist(const struct wait *wait)
{
    for (struct interest *interest = wait->interests; interest; interest = interest->next) {
        interest_enlist(interest, wait->waiter);
        bool needs_relay = wait->waiter->fiber || interest->source->bell != wait->waiter->bell;
        tp_status status = interest->kind->arm ? interest->kind->arm(interest, needs_relay) : TP_OK;
        if (status != TP_OK)
            return status;
    }
    return TP_OK;
}

static int64_t end_of(const struct wait *wait)
{
    return wait->task ? clock_earlier(wait->deadline, wait->task->taken.due.at) : wait->deadline;
}

/* Its worker wakes it for its task's stop. */
static inline tp_status park(const struct wait *wait, struct fiber *fiber)
{
    if (!wait->waiter->fiber)
        wait->waiter->fiber = fiber;
    tp_status status = enlist(wait);
    if (status != TP_OK)
        return status;
    fence_after_swap(); /* that of a lock, or of arming */
    if (!is_over(wait))
        return fiber_park(fiber, end_of(wait));
    if (is_thread_wanted(fiber))
        fiber_yield(fiber); /* or a run of false alarms would starve the others */
    return TP_OK;
}

/* The first that other processes ring, so that the usual wait needs no relay. */
static void choose_bell(struct waiter *waiter, const struct interest *interests)
{
    for (const struct interest *interest = interests; interest; interest = interest->next) {
        if (!waiter->bell)
            waiter->bell = interest->source->bell;
        if (waiter->bell == interest->source->bell)
            waiter->bell_bits |= interest->source->bell_bits;
    }
    if (!waiter->bell) {
        waiter->bell = &waiter->own_bell;
        waiter->bell_bits = BELL_ALL;
    }
}

static void set_asleep(const struct wait *wait, bool asleep)
{
    if (!wait->listening)
        atomic_store(&wait->waiter->is_asleep, asleep);
    else if (wait->listening->set_asleep)
        wait->listening->set_asleep(wait->listening->subject, asleep);
}

__attribute__((noinline)) static tp_status sleep_on_bell(const struct wait *wait)
{
    if (!wait->listening && !wait->waiter->bell)
        choose_bell(wait->waiter, wait->interests);

    struct sleeper sleeper = wait->listening
                                 ? SLEEPER(wait->listening->bell, wait->listening->bell_bits)
                                 : SLEEPER(wait->waiter->bell, wait->waiter->bell_bits);
    /* A count that a wild write could put back would let it swallow a ring. */
    uint32_t rings = tally_read(sleeper.bell);
    int64_t end = end_of(wait);

    if (wait->task && !herald_add(wait->task->post->station, &sleeper.hearer))
        end = clock_earlier(end, clock_after_ms(LONGEST_UNHEARD_SLEEP_MS));
    set_asleep(wait, true);
    tp_status status = enlist(wait);
    atomic_thread_fence(memory_order_seq_cst);
    if (status == TP_OK && !is_over(wait))
        bell_sleep(sleeper.bell, rings, sleeper.bits, end);
    if (wait->task)
        herald_remove(wait->task->post->station, &sleeper.hearer);
    set_asleep(wait, false);
    return status;
}

static inline tp_status rest(const struct wait *wait, struct fiber *fiber)
{
    return fiber ? park(wait, fiber) : sleep_on_bell(wait);
}

__attribute__((noinline)) static tp_status spin_and_rest(const struct wait *wait,
                                                         struct fiber *fiber)
{
    const struct listening *listening = wait->listening;
    _Atomic bool *waits_are_long = &wait->habit->waits_are_long;
    bool spins = !does_peer_need_this_cpu(wait) &&
                 !atomic_load_explicit(waits_are_long, memory_order_relaxed);

    if (spins && listening)
        wait_for_peer_to_get_ahead(listening->backlog);
    if (spins && look_for_a_while(wait))
        return TP_OK;
    int64_t began = clock_now();
    int64_t allowance =
        listening ? clock_earlier((int64_t)listening->bytes_in_flight / BYTES_PER_NANOSECOND,
                                  LONGEST_COPY)
                  : 0;
    if (spins && spin(wait, fiber, clock_earlier(began + LONGEST_SPIN, wait->deadline)))
        return TP_OK;
    /* A peer that has not shown up by now has been woken onto this core. */
    if (spins && allowance > 0 && listening->peer_runs_elsewhere(listening->subject) &&
        spin(wait, fiber, clock_earlier(began + LONGEST_SPIN + allowance, wait->deadline)))
        return TP_OK;
    tp_status status = rest(wait, fiber);
    atomic_store_explicit(waits_are_long, clock_now() - began > LONGEST_SHORT_WAIT + allowance,
                          memory_order_relaxed);
    return status;
}

tp_status wait_once(const struct wait *wait)
{
    struct fiber *fiber = wait->listening ? NULL : current.fiber;

    return !wait->habit || is_thread_wanted(fiber) ? rest(wait, fiber) : spin_and_rest(wait, fiber);
}
