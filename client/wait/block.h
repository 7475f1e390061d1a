/* A blocking call is a step that never blocks, made again whenever one of its interests stirs. */
#pragma once

#include "client/station/context.h"
#include "client/station/current.h"
#include "client/wait/wait.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

/* TP_WOULD_BLOCK if it cannot go on. */
typedef tp_status block_step(void *job);

#define error_timed_out(ms) error_set(TP_TIMEOUT, "the wait of %" PRId64 " ms ran out", ms)

/* Runs the task's callback, and gives TP_INTERRUPTED. */
COLD tp_status block_interrupt(tp_context *task);

/* For a step that has just failed. The chain may be empty. The stop of `task`, unless that is NULL,
 * ends the wait. When the time is up it gives TP_WOULD_BLOCK, and sets no error. */
ALWAYS_INLINE tp_status block_quietly(tp_context *task, struct interest *interests, int64_t wait_ms,
                                      block_step *step, void *job)
{
    struct waiter waiter = {0};
    struct wait wait = {.interests = interests,
                        .waiter = &waiter,
                        .task = task,
                        .deadline = clock_after_ms(wait_ms)};
    tp_status status = TP_WOULD_BLOCK;
    bool is_stopped = false;

    for (struct interest *interest = interests; interest && !wait.habit; interest = interest->next)
        wait.habit = interest->habit;
    while (status == TP_WOULD_BLOCK && !clock_has_passed(wait.deadline) &&
           (status = wait_once(&wait)) == TP_OK) {
        /* The clock is read only if the step fails. */
        is_stopped = task && context_stop_at(task, LONG_AGO) != STOP_NONE;
        status = is_stopped ? TP_INTERRUPTED : step(job);
        if (status == TP_WOULD_BLOCK && task && (is_stopped = context_stop(task) != STOP_NONE))
            break;
    }
    interests_leave(interests);
    return is_stopped ? block_interrupt(task) : status;
}

/* The same, with the statuses of a public call. `obstacle` is the error of a poll. */
ALWAYS_INLINE tp_status block(struct interest *interests, int64_t wait_ms, block_step *step,
                              void *job, const char *obstacle)
{
    if (wait_ms == 0) {
        error_point_at(obstacle);
        return TP_WOULD_BLOCK;
    }
    tp_status status = block_quietly(current.task, interests, wait_ms, step, job);
    return status == TP_WOULD_BLOCK ? error_timed_out(wait_ms) : status;
}

/* How a call that may block begins, so that a task that is never kept waiting stops all the same.
 */
static inline tp_status block_check(int64_t wait_ms)
{
    if (wait_ms < TP_FOREVER)
        return error_bad_wait(wait_ms);
    tp_context *task = wait_ms != 0 ? current.task : NULL;
    return task && context_stop(task) != STOP_NONE ? block_interrupt(task) : TP_OK;
}
