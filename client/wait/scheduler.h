/* The fibers of one thread. One that parks passes the thread straight to the next that can run. It
 * goes home, to the thread's own stack, when there is none or the owner has something to see to. */
#pragma once

#include "client/wait/fiber.h"
#include "client/wait/source.h"

struct scheduler {
    struct fiber home;
    struct list runnable;
    struct list *last_hastened; /* in that list, or its head */
    struct heap timers;
    size_t n_fibers;
    bool (*is_wanted_at_home)(struct scheduler *scheduler); /* asked at every switch */

    struct source helpers; /* fibers that wait for a helper thread */
    size_t n_helpers;

    /* Other threads mail it the fibers that they wake, and ring if it sleeps. */
    _Alignas(64) struct fiber *_Atomic mailed;
    _Atomic bool is_asleep;
    _Atomic uint32_t *bell;
    uint32_t bell_bits;
};

void scheduler_init(struct scheduler *scheduler, _Atomic uint32_t *bell, uint32_t bell_bits,
                    bool (*is_wanted_at_home)(struct scheduler *scheduler));
void scheduler_deinit(struct scheduler *scheduler);

/* As fiber_new, or with no `start` as fiber_new_stackless. It is parked. */
struct fiber *scheduler_add(struct scheduler *scheduler, size_t size,
                            void (*start)(struct fiber *fiber));
void scheduler_remove(struct scheduler *scheduler, struct fiber *fiber);

/* At home: makes runnable what has been mailed or is due. */
void scheduler_gather(struct scheduler *scheduler);

/* At home: runs a parked fiber, or with NULL the first runnable, and others until one comes home.
 */
void scheduler_run(struct scheduler *scheduler, struct fiber *parked);

/* For fibers with no stack, whose owner acts for them: parks the first runnable, or gives NULL. */
struct fiber *scheduler_take_woken(struct scheduler *scheduler);

static inline bool scheduler_has_news(struct scheduler *scheduler)
{
    return atomic_load_explicit(&scheduler->mailed, memory_order_relaxed) ||
           clock_has_passed(heap_earliest(&scheduler->timers)) ||
           scheduler->is_wanted_at_home(scheduler);
}

/* Whether anything but the running fiber needs the thread. */
static inline bool scheduler_is_wanted(struct scheduler *scheduler)
{
    return !list_is_empty(&scheduler->runnable) || scheduler_has_news(scheduler);
}

/* From any thread, after a sequentially consistent write that gives it news. */
void scheduler_rouse(struct scheduler *scheduler);

/* A timer outlasts its park, since the next is likely to have the same: the task's deadline. */
static inline void fiber_set_alarm(struct fiber *fiber, int64_t at)
{
    if (at == (fiber->timer.place != 0 ? fiber->timer.at : NEVER))
        return;
    heap_remove(&fiber->scheduler->timers, &fiber->timer);
    fiber->timer.at = at;
    if (at != NEVER)
        heap_add(&fiber->scheduler->timers, &fiber->timer);
}

/* For the running fiber. A park may end for no reason, and gives TP_OK. */
tp_status fiber_park(struct fiber *fiber, int64_t deadline);
void fiber_yield(struct fiber *fiber);

/* From any thread, which must know that the fiber and its scheduler outlive the call. */
void fiber_unpark(struct fiber *fiber);

/* On its own thread: the same, but it runs before those that have not been hastened. */
void fiber_hasten(struct fiber *fiber);
