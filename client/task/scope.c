#include "client/station/current.h"
#include "client/task/await.h"
#include "client/task/family.h"
#include "client/task/pool.h"
#include "client/task/settle.h"
#include "client/task/timers.h"
#include "proto/base/cleanup.h"

ALWAYS_INLINE tp_status enter(tp_scope *scope, int64_t wait_ms)
{
    if (!scope)
        return error_null("the scope");
    return wait_ms < TP_FOREVER ? error_bad_wait(wait_ms) : pool_enter(scope->pool);
}

static tp_status scope_new(tp_pool *pool, int64_t timeout_ms, bool is_fail_fast, tp_scope **made)
{
    if (!pool || !made)
        return error_null("the pool or the place for the scope");
    if (timeout_ms < TP_FOREVER)
        return error_bad_wait(timeout_ms);
    /* What a factory opens is for all the tasks of its instance. */
    tp_context *parent = current.task && !current.task->is_in_factory ? current.task : NULL;
    struct family *family = parent ? family_of(parent) : NULL;
    AUTO(free) tp_scope *scope = malloc(sizeof *scope);
    tp_status status = scope && (family || !parent) ? pool_enter(pool) : error_no_memory();
    if (status != TP_OK)
        return status;

    *scope = (tp_scope){.deadline = {clock_earlier(clock_after_ms(timeout_ms),
                                                   parent ? parent->taken.due.at : NEVER)},
                        .is_fail_fast = is_fail_fast};
    status = timers_add_scope(pool, scope);
    if (status == TP_OK) {
        pool_add_scope(pool, scope);
        pool->n_references++;
    }
    pool_unlock(pool);
    if (status != TP_OK)
        return status;
    if (family)
        family_add_scope(family, scope);
    *made = STEAL(scope);
    return TP_OK;
}

tp_status tp_scope_failfast(tp_pool *pool, int64_t timeout_ms, tp_scope **scope)
{
    return scope_new(pool, timeout_ms, true, scope);
}

tp_status tp_scope_collectall(tp_pool *pool, int64_t timeout_ms, tp_scope **scope)
{
    return scope_new(pool, timeout_ms, false, scope);
}

static bool is_joined(void *subject)
{
    const tp_scope *scope = subject;

    return list_is_empty(&scope->unfinished);
}

static bool has_answer(void *subject)
{
    const tp_scope *scope = subject;

    return !list_is_empty(&scope->ready) || is_joined(subject);
}

tp_status tp_scope_next(tp_scope *scope, int64_t wait_ms, tp_task **task)
{
    tp_status status = task ? enter(scope, wait_ms) : error_null("the place for the task");

    if (status != TP_OK)
        return status;
    status = await((struct await){scope->pool, scope, EXPECT_NEXT, has_answer, scope}, wait_ms);
    if (status == TP_OK && list_is_empty(&scope->ready))
        status = error_literal(TP_NOTHING_OUTSTANDING, "the scope has no child left to hand over");
    if (status == TP_OK)
        task_mark_seen(*task = scope_first_ready(scope));
    pool_unlock(scope->pool);
    return status;
}

static tp_status list_children(tp_scope *scope, tp_task *const **tasks, size_t *count)
{
    size_t n_children = 0;

    list_for_each (tp_task, task, &scope->children, child_link)
        n_children++;
    if (tasks) {
        tp_task **joined = reallocarray(scope->joined, n_children + 1, sizeof *joined);
        if (!joined)
            return error_no_memory();
        *tasks = scope->joined = joined;
        list_for_each (tp_task, task, &scope->children, child_link)
            *joined++ = task;
    }
    if (count)
        *count = n_children;
    return TP_OK;
}

tp_status tp_scope_join(tp_scope *scope, int64_t wait_ms, tp_task *const **tasks, size_t *count)
{
    tp_status status = enter(scope, wait_ms);

    if (status != TP_OK)
        return status;
    status = await((struct await){scope->pool, scope, EXPECT_JOIN, is_joined, scope}, wait_ms);
    if (status == TP_OK && (tasks || count))
        status = list_children(scope, tasks, count);
    pool_unlock(scope->pool);
    return status;
}

static void cancel_children(tp_scope *scope, const tp_value *reason, bool without_grace)
{
    /* What has ended already keeps its state. */
    pool_refresh(scope->pool);
    stop_scope(scope, &(struct stop_order){STOP_CANCELLED, reason, without_grace});
}

static tp_status cancel(tp_scope *scope, const tp_value *reason, bool without_grace)
{
    tp_status status = stop_check_reason(reason);

    if (status != TP_OK || (status = enter(scope, 0)) != TP_OK)
        return status;
    cancel_children(scope, reason, without_grace);
    pool_unlock(scope->pool);
    return TP_OK;
}

tp_status tp_scope_cancel(tp_scope *scope, const tp_value *reason)
{
    return cancel(scope, reason, false);
}

tp_status tp_scope_kill(tp_scope *scope, const tp_value *reason)
{
    return cancel(scope, reason, true);
}

static tp_status join_and_close(tp_scope *scope, enum expectation expectation)
{
    tp_status status =
        await((struct await){scope->pool, scope, expectation, is_joined, scope}, TP_FOREVER);

    if (status == TP_OK) {
        scope->is_closed = true;
        timers_remove_scope(scope->pool, scope);
    }
    return status;
}

static tp_status abort_scope(tp_scope *scope, const tp_value *reason)
{
    tp_status status = is_joined(scope) ? TP_OK : await_check_lineage(scope->pool, scope, NULL);

    if (status != TP_OK)
        return status;
    if (!is_joined(scope))
        cancel_children(scope, reason, false);
    return join_and_close(scope, EXPECT_ABORT);
}

static tp_status leave(tp_scope *scope, tp_status status)
{
    bool is_closed = scope->is_closed;

    pool_unlock(scope->pool);
    if (is_closed)
        family_remove_scope(scope);
    return status;
}

tp_status tp_scope_finish(tp_scope *scope)
{
    tp_status status = enter(scope, 0);

    if (status != TP_OK)
        return status;
    status = join_and_close(scope, EXPECT_FINISH);
    if (status == TP_OK && scope->failure != FAILURE_NONE)
        status = error_set(TP_TASK_FAILURE, "%s",
                           scope->failure_message ? scope->failure_message : "a task failed");
    return leave(scope, status);
}

tp_status tp_scope_abort(tp_scope *scope, const tp_value *reason)
{
    tp_status status = stop_check_reason(reason);

    if (status != TP_OK || (status = enter(scope, 0)) != TP_OK)
        return status;
    return leave(scope, abort_scope(scope, reason));
}

void tp_scope_free(tp_scope *scope)
{
    if (!scope || tp_scope_abort(scope, NULL) != TP_OK)
        return;
    tp_pool *pool = scope->pool;
    pool_lock(pool);
    list_for_each (tp_task, task, &scope->children, child_link)
        task_free(pool, task);
    list_for_each (tp_task, task, &scope->released, child_link)
        task_free(pool, task);
    list_for_each (tp_task, task, &pool->abandoned.unfinished, queue_link)
        if (task->origin == scope)
            task->origin = NULL;
    list_unlink(&scope->link);
    family_put(scope->family);
    free(scope->failure_message);
    free(scope->joined);
    free(scope);
    pool_leave(pool);
}
