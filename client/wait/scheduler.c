#include "client/wait/scheduler.h"

#include "client/station/current.h"
#include "proto/lane/bell.h"

void scheduler_init(struct scheduler *scheduler, _Atomic uint32_t *bell, uint32_t bell_bits,
                    bool (*is_wanted_at_home)(struct scheduler *scheduler))
{
    *scheduler = (struct scheduler){.is_wanted_at_home = is_wanted_at_home, .bell_bits = bell_bits};
    scheduler->bell = bell;
    list_init(&scheduler->runnable);
    scheduler->last_hastened = &scheduler->runnable;
    source_init(&scheduler->helpers, NULL);
}

void scheduler_deinit(struct scheduler *scheduler)
{
    heap_deinit(&scheduler->timers);
}

static inline void unqueue(struct scheduler *scheduler, struct fiber *fiber)
{
    if (scheduler->last_hastened == &fiber->link)
        scheduler->last_hastened = fiber->link.previous;
    list_unlink(&fiber->link);
}

struct fiber *scheduler_add(struct scheduler *scheduler, size_t size,
                            void (*start)(struct fiber *fiber))
{
    if (heap_reserve(&scheduler->timers, scheduler->n_fibers + 1) != TP_OK)
        return NULL;
    struct fiber *fiber = start ? fiber_new(size, start) : fiber_new_stackless(size);
    if (fiber) {
        fiber->scheduler = scheduler;
        fiber->is_parked = true;
        list_init(&fiber->link);
        scheduler->n_fibers++;
    }
    return fiber;
}

void scheduler_remove(struct scheduler *scheduler, struct fiber *fiber)
{
    if (atomic_load(&fiber->is_mailed))
        scheduler_gather(scheduler);
    unqueue(scheduler, fiber);
    heap_remove(&scheduler->timers, &fiber->timer);
    scheduler->n_fibers--;
    fiber_free(fiber);
}

static void make_runnable(struct fiber *fiber)
{
    if (!fiber->is_parked)
        return;
    fiber->is_parked = false;
    list_append(&fiber->scheduler->runnable, &fiber->link);
}

static void gather_mail(struct scheduler *scheduler)
{
    struct fiber *oldest = NULL;

    for (struct fiber *next, *fiber = atomic_exchange(&scheduler->mailed, NULL); fiber;
         fiber = next) {
        next = fiber->next_mailed;
        fiber->next_mailed = oldest;
        oldest = fiber;
    }
    for (struct fiber *next, *fiber = oldest; fiber; fiber = next) {
        next = fiber->next_mailed;
        /* A swap, so that the fiber sees what was done by a waker that found it mailed already. */
        (void)atomic_exchange(&fiber->is_mailed, false);
        make_runnable(fiber);
    }
}

void scheduler_gather(struct scheduler *scheduler)
{
    if (atomic_load_explicit(&scheduler->mailed, memory_order_relaxed))
        gather_mail(scheduler);
    if (!clock_has_passed(heap_earliest(&scheduler->timers)))
        return;
    int64_t now = clock_now();
    for (struct heap_entry *due; (due = heap_take_due(&scheduler->timers, now));)
        make_runnable(container_of(due, struct fiber, timer));
}

static struct fiber *take_runnable(struct scheduler *scheduler)
{
    struct fiber *first = container_of(scheduler->runnable.next, struct fiber, link);

    unqueue(scheduler, first);
    return first;
}

struct fiber *scheduler_take_woken(struct scheduler *scheduler)
{
    if (list_is_empty(&scheduler->runnable))
        return NULL;
    struct fiber *first = take_runnable(scheduler);
    first->is_parked = true;
    return first;
}

void scheduler_run(struct scheduler *scheduler, struct fiber *parked)
{
    if (parked) {
        unqueue(scheduler, parked);
        parked->is_parked = false;
    }
    (void)fiber_switch(&scheduler->home, parked ? parked : take_runnable(scheduler));
}

static inline struct fiber *choose_next(struct scheduler *scheduler)
{
    return list_is_empty(&scheduler->runnable) || scheduler_has_news(scheduler)
               ? &scheduler->home
               : take_runnable(scheduler);
}

tp_status fiber_park(struct fiber *fiber, int64_t deadline)
{
    struct fiber *next = choose_next(fiber->scheduler);

    fiber->is_parked = true;
    fiber_set_alarm(fiber, deadline);
    return fiber_switch(fiber, next);
}

void fiber_yield(struct fiber *fiber)
{
    struct fiber *next = choose_next(fiber->scheduler);

    list_append(&fiber->scheduler->runnable, &fiber->link);
    (void)fiber_switch(fiber, next);
}

void scheduler_rouse(struct scheduler *scheduler)
{
    /* Pairs with the sleeper's fence between raising its flag and its last look. */
    if (atomic_load(&scheduler->is_asleep) && atomic_exchange(&scheduler->is_asleep, false))
        bell_ring(scheduler->bell, scheduler->bell_bits);
}

void fiber_unpark(struct fiber *fiber)
{
    struct scheduler *scheduler = fiber->scheduler;

    if (current.fiber && current.fiber->scheduler == scheduler) {
        make_runnable(fiber);
        return;
    }
    if (atomic_exchange(&fiber->is_mailed, true))
        return;
    struct fiber *newest = atomic_load_explicit(&scheduler->mailed, memory_order_relaxed);
    do
        fiber->next_mailed = newest;
    while (!atomic_compare_exchange_weak(&scheduler->mailed, &newest, fiber));
    scheduler_rouse(scheduler);
}

void fiber_hasten(struct fiber *fiber)
{
    struct scheduler *scheduler = fiber->scheduler;

    make_runnable(fiber);
    unqueue(scheduler, fiber);
    list_insert_after(scheduler->last_hastened, &fiber->link);
    scheduler->last_hastened = &fiber->link;
}
