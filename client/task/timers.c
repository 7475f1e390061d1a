#include "client/task/timers.h"

#include <stdlib.h>
#include <sys/timerfd.h>

/* Setting the timer also clears its last expiry. */
static void set_timer(tp_pool *pool, int64_t instant)
{
    struct itimerspec setting = {0};

    if (instant != NEVER)
        setting.it_value = clock_timespec(instant);
    pool->timer_at = instant;
    (void)timerfd_settime(pool->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

/* The timer is never put off, so that a stream of short scopes sets it once. */
void timers_fire_by(tp_pool *pool, int64_t instant)
{
    if (instant < pool->timer_at)
        set_timer(pool, instant);
}

tp_status timers_add_scope(tp_pool *pool, tp_scope *scope)
{
    if (scope->deadline.at == NEVER)
        return TP_OK;
    tp_status status = heap_reserve(&pool->deadlines, pool->deadlines.count + 1);
    if (status == TP_OK) {
        heap_add(&pool->deadlines, &scope->deadline);
        timers_fire_by(pool, scope->deadline.at);
    }
    return status;
}

void timers_remove_scope(tp_pool *pool, tp_scope *scope)
{
    heap_remove(&pool->deadlines, &scope->deadline);
}

tp_scope *timers_take_expired(tp_pool *pool, int64_t now)
{
    struct heap_entry *deadline = heap_take_due(&pool->deadlines, now);

    return deadline ? container_of(deadline, tp_scope, deadline) : NULL;
}

void timers_advance(tp_pool *pool, int64_t now)
{
    if (pool->arena.trim_at <= now)
        arena_trim(&pool->arena);
    int64_t deadline = heap_earliest(&pool->deadlines);
    int64_t look_at = clock_earlier(pool->check_at, pool->search_at);
    set_timer(pool, clock_earlier(clock_earlier(deadline, arena_plan_trim(&pool->arena)),
                                  clock_earlier(pool->held_until, look_at)));
}
