/* A worker's lightweight tasks. Each runs on a runner: a fiber, a context and a desk. A runner goes
 * from task to task for as long as none parks, so a task that never blocks costs no switch. When
 * one does, the loop starts another runner. A proxy's runners have no stack. */
#pragma once

#include <signal.h>

#include "client/station/context.h"
#include "client/wait/scheduler.h"
#include "client/worker/rota.h"
#include "client/worker/run.h"

struct runner {
    struct fiber fiber;
    struct juggler *juggler;
    struct list link;      /* in juggler.idle or juggler.busy */
    struct list room_link; /* in berth.short_of_room */
    bool is_idle;
    bool is_used;     /* a task has ended on it since it was trimmed */
    bool awaits_room; /* and has left its desk for that */
    bool has_verdict; /* from its proxy */
    struct verdict verdict;
    tp_context context;
};

struct juggler {
    struct scheduler scheduler;
    struct rota *rota;
    void (*serve)(struct juggler *juggler, tp_context *context); /* runs tasks, while it may */

    struct list idle; /* the last to be used first */
    struct list busy;
    struct list cramped;  /* the berths whose runners are short of room */
    uint32_t *free_desks; /* those that runners have given back */
    uint32_t n_free_desks;
    uint32_t n_desks_ever;
    uint32_t n_awaiting_room;
    int64_t out_of_stacks_until; /* 0 unless the last could not be had */
    bool is_untidy;

    /* What it has passed on to its tasks. */
    uint32_t n_alerts;
    uint32_t retire;

    stack_t signal_stack;
};

/* `serve` is NULL for a proxy. Call juggler_deinit even if it fails. */
tp_status juggler_init(struct juggler *juggler, struct rota *rota,
                       void (*serve)(struct juggler *juggler, tp_context *context),
                       bool (*is_wanted_at_home)(struct scheduler *scheduler));
void juggler_deinit(struct juggler *juggler);

/* On its thread, before and after all else. */
void juggler_begin(struct juggler *juggler);
void juggler_end(struct juggler *juggler);

static inline bool juggler_is_full(const struct juggler *juggler)
{
    return list_is_empty(&juggler->idle) &&
           (juggler->out_of_stacks_until != 0 ||
            juggler->scheduler.n_fibers == juggler->rota->chair->station->desks.count);
}

static inline bool juggler_is_done(const struct juggler *juggler)
{
    return list_is_empty(&juggler->busy) && board_is_leaving(juggler->rota->chair->board);
}

bool juggler_has_room_again(struct juggler *juggler);

/* Whether juggler_attend has anything to do, beside what the scheduler knows of. */
static inline bool juggler_has_news(struct juggler *juggler)
{
    const struct berth *berth = juggler->rota->current;
    const struct board *board = juggler->rota->chair->board;

    return (berth && atomic_load_explicit(&berth->post.lane.requests->n_stops,
                                          memory_order_relaxed) != berth->n_stops) ||
           atomic_load_explicit(&board->n_alerts, memory_order_relaxed) != juggler->n_alerts ||
           atomic_load_explicit(&board->retire, memory_order_relaxed) != juggler->retire ||
           rota_has_calls(juggler->rota) ||
           (juggler->out_of_stacks_until != 0 && clock_has_passed(juggler->out_of_stacks_until)) ||
           (!list_is_empty(&juggler->cramped) && juggler_has_room_again(juggler));
}

/* When it next has something to do, if nobody rings. */
static inline int64_t juggler_alarm(const struct juggler *juggler)
{
    return clock_earlier(heap_earliest(&juggler->scheduler.timers),
                         juggler->out_of_stacks_until != 0 ? juggler->out_of_stacks_until : NEVER);
}

/* At home: wakes the tasks that are due, that are to stop, or whose results now fit. */
void juggler_attend(struct juggler *juggler);

/* At home, unless it is full. NULL if there is no memory for one. */
struct runner *juggler_find_idle(struct juggler *juggler);
void juggler_engage(struct runner *runner);
void juggler_disengage(struct runner *runner);

/* The same: lets a runner serve. */
void juggler_start_runner(struct juggler *juggler);

static inline struct runner *runner_of(tp_context *context)
{
    return container_of(context, struct runner, context);
}

static inline struct runner **juggler_place_of(const tp_context *context)
{
    return &berth_of(context->post)
                ->by_slot[lane_index(&context->post->lane, context->taken.ticket)];
}

/* For a runner, around each task. */
static inline void juggler_note_task(tp_context *context)
{
    *juggler_place_of(context) = runner_of(context);
}

static inline void juggler_forget_task(struct juggler *juggler, tp_context *context)
{
    runner_of(context)->is_used = juggler->is_untidy = true;
    *juggler_place_of(context) = NULL;
}

/* For a runner whose task has ended. True if a largest result would fit, or its client has gone.
 * If not, it is woken in its turn to ask again. */
bool juggler_may_publish(struct runner *runner);

/* Frees the idle runners but one, and what earlier tasks have left on the stacks of the rest. */
void juggler_tidy(struct juggler *juggler);

/* After pthread_exit has unwound the running fiber: it begins afresh, by failing its task. */
void juggler_revive(struct juggler *juggler);
