/* Waiting for an attachment, waking those who do, and taking its locks. */
#pragma once

#include "client/object/attachment.h"
#include "proto/base/step.h"

void lines_init(struct attachment *attachment);

/* Wakes everybody, here and elsewhere, after setting flags in the state. */
void lines_change(struct attachment *attachment, uint32_t flags);

/* For an interest that is in a line. */
bool line_may_proceed(struct interest *interest);
tp_status line_arm(struct interest *interest, bool needs_relay);

extern const struct interest_kind line_taker;

static inline struct interest line_interest(struct attachment *attachment, enum side side)
{
    struct line *line = &attachment->lines[side][AWAIT_POSITION];

    return (struct interest){.kind = &line_taker,
                             .source = &line->source,
                             .habit = &line->habit,
                             .own_cpu = &attachment->header->cpus[!side],
                             .peer_cpu = &attachment->header->cpus[side]};
}

void line_wake(struct line *line);

/* After a change, and a fence that pairs with the waiter's between arming and its last look. */
static inline void line_notify(struct attachment *attachment, enum side side, enum awaited awaited)
{
    struct line *line = &attachment->lines[side][awaited];

    if ((atomic_load_explicit(&attachment->header->sleepers[side][awaited], memory_order_relaxed) |
         atomic_load_explicit(&line->source.n_waiting, memory_order_relaxed)) != 0)
        line_wake(line);
}

tp_status line_lock_slowly(struct attachment *attachment, enum side side, int64_t wait_ms,
                           tp_context *task);

/* As block_quietly. */
static inline tp_status line_lock(struct attachment *attachment, enum side side, int64_t wait_ms,
                                  tp_context *task)
{
    uint64_t holder;

    return header_try_lock(attachment->header, side, attachment->hold.slot, &holder)
               ? TP_OK
               : line_lock_slowly(attachment, side, wait_ms, task);
}

static inline void line_unlock(struct attachment *attachment, enum side side, bool has_moved)
{
    STEP("lock.opening");
    /* A swap, which is the fence too. */
    (void)atomic_exchange(&attachment->header->sides[side].lock, 0);
    fence_after_swap();
    STEP("lock.opened");
    if (has_moved)
        line_notify(attachment, side, AWAIT_POSITION);
    line_notify(attachment, side, AWAIT_LOCK);
}
