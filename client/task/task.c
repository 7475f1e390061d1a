#include "client/task/await.h"
#include "client/task/family.h"
#include "client/task/settle.h"
#include "client/wait/block.h"
#include "proto/lane/trace.h"

ALWAYS_INLINE tp_status enter(const tp_task *task)
{
    return task ? pool_enter(task->scope->pool) : error_null("the task");
}

static bool has_ended(void *task)
{
    return task_has_ended(task);
}

/* A sibling's wait, say, takes nothing from the scope's owner. */
static inline bool is_onlooker(const tp_scope *scope)
{
    return current.task && station_is_local(current.task->post->station) &&
           !(scope->family && scope->family->context == current.task);
}

tp_status tp_task_wait(tp_task *task, int64_t wait_ms, const tp_completion **completion)
{
    if (completion)
        *completion = &completion_none;
    tp_status status = wait_ms < TP_FOREVER ? error_bad_wait(wait_ms) : enter(task);
    if (status != TP_OK)
        return status;

    tp_scope *scope = task->scope;
    bool is_onlooking = is_onlooker(scope);
    task->n_onlookers += is_onlooking;
    status = await((struct await){scope->pool, scope, EXPECT_TASK, has_ended, task}, wait_ms);
    task->n_onlookers -= is_onlooking;
    if (status == TP_OK) {
        if (!is_onlooking)
            task_mark_seen(task);
        if (completion)
            *completion = &task->completion;
    }
    pool_unlock(scope->pool);
    return status;
}

const tp_completion *tp_task_completion(const tp_task *task)
{
    return task && task_has_ended(task) ? &task->completion : NULL;
}

ALWAYS_INLINE bool is_unfinished(tp_pool *pool, const tp_task *task)
{
    if (!task_has_ended(task))
        pool_refresh(pool);
    return !task_has_ended(task);
}

tp_status tp_task_cancel(tp_task *task, const tp_value *reason)
{
    tp_status status = stop_check_reason(reason);

    if (status != TP_OK || (status = enter(task)) != TP_OK)
        return status;
    tp_scope *scope = task->scope;
    if (is_unfinished(scope->pool, task)) {
        stop_cancel_task(scope->pool, task, reason);
    } else {
        status = error_literal(TP_ALREADY_TERMINAL, "the task has ended already");
    }
    pool_unlock(scope->pool);
    return status;
}

bool tp_task_was_cancelled(tp_task *task)
{
    if (enter(task) != TP_OK)
        return false;
    pool_refresh(task->scope->pool);
    bool was_cancelled = task->stop == STOP_CANCELLED || task->stop == STOP_FAIL_FAST ||
                         task->completion.state == TP_CANCELLED;
    pool_unlock(task->scope->pool);
    return was_cancelled;
}

void *tp_task_user_data(const tp_task *task)
{
    return task ? task->user_data : NULL;
}

const char *tp_task_trace_identity(tp_task *task)
{
    if (enter(task) != TP_OK)
        return NULL;
    tp_pool *pool = task->scope->pool;
    /* A refused task has no ticket, so it gets a number from the other end. */
    if (!task->trace && (task->trace = malloc(TRACE_IDENTITY_SIZE)))
        (void)trace_identity_write(task->trace, pool->lane_identity,
                                   task->ticket != 0 ? ticket_serial(task->ticket)
                                                     : --pool->last_stand_in);
    pool_unlock(pool);
    return task->trace;
}

/* One that another task is still waiting for stays until its scope is freed. */
static void release(tp_pool *pool, tp_task *task)
{
    if (task->n_onlookers == 0) {
        task_free(pool, task);
        return;
    }
    task_mark_seen(task);
    list_move(&task->scope->released, &task->child_link);
}

tp_status tp_task_release(tp_task *task)
{
    tp_status status = enter(task);

    if (status != TP_OK)
        return status;
    tp_pool *pool = task->scope->pool;
    if (is_unfinished(pool, task))
        status =
            error_literal(TP_WOULD_BLOCK, "the task has not ended: wait for it, or abandon it");
    else
        release(pool, task);
    pool_unlock(pool);
    return status;
}

void tp_task_abandon(tp_task *task)
{
    if (!task || enter(task) != TP_OK)
        return;
    tp_pool *pool = task->scope->pool;
    if (is_unfinished(pool, task)) {
        list_unlink(&task->child_link);
        list_unlink(&task->queue_link);
        task->origin = task->scope;
        task->scope = &pool->abandoned;
        list_append(&pool->abandoned.unfinished, &task->queue_link);
        stop_task(pool, task, &(struct stop_order){.stop = STOP_CANCELLED});
    } else {
        release(pool, task);
    }
    pool_unlock(pool);
}
