/* A task's life in the books: made, settled exactly once, seen, and freed. */
#pragma once

#include "client/task/state.h"

tp_task *task_allocate(void);

/* NULL without memory. It is in none of the scope's lists yet. */
static inline tp_task *task_new(tp_scope *scope)
{
    tp_pool *pool = scope->pool;
    tp_task *task = pool->spare_tasks;

    if (task) {
        pool->spare_tasks = task->next_spare;
        pool->n_spare_tasks--;
    } else if (!(task = task_allocate())) {
        return NULL;
    }
    task->scope = scope;
    return task;
}

void task_free(tp_pool *pool, tp_task *task);

/* The one place where a task ends. `ending` is NULL for a plain success, whose value is in place;
 * a stop that was recorded for the task outranks it. `taker` is as for requests_retire. The task
 * may be freed. Whoever settles without a worker's result must wake the waiters. */
void task_settle(tp_pool *pool, tp_task *task, uint32_t taker, const struct ending *ending);

/* Takes an ended task off its scope's ready list, if it is still there. */
static inline void task_mark_seen(tp_task *task)
{
    if (list_is_empty(&task->queue_link))
        return;
    list_unlink(&task->queue_link);
    if (list_is_empty(&task->scope->ready))
        list_unlink(&task->scope->ready_link);
}

static inline tp_task *scope_first_ready(const tp_scope *scope)
{
    return container_of(scope->ready.next, tp_task, queue_link);
}
