/* Stopping tasks. A queued one is withdrawn and settled at once. A running one is asked to stop,
 * and the supervisor, which is told, kills its worker if the grace period runs out. */
#pragma once

#include "client/task/results.h"

struct stop_order {
    enum stop stop;
    const tp_value *reason; /* or NULL */
    bool without_grace;
};

tp_status stop_check_reason(const tp_value *reason);

/* The task must be unfinished. It may be freed, if it has been abandoned. */
void stop_task(tp_pool *pool, tp_task *task, const struct stop_order *order);

/* The same for a cancel, which in a fail-fast scope stops the siblings too. */
void stop_cancel_task(tp_pool *pool, tp_task *task, const tp_value *reason);

/* Also makes the scope reject new children. */
void stop_scope(tp_scope *scope, const struct stop_order *order);

void stop_tripped_scopes(tp_pool *pool);

/* Settles an unfinished task with `ending`, if it is still queued. */
bool stop_withdraw(tp_pool *pool, tp_task *task, const struct ending *ending);

/* Settles the scope's queued tasks with `ending`. */
void stop_withdraw_queued(tp_scope *scope, const struct ending *ending);

/* Collects some results, and lets fail-fast act on them. True if more may be left. */
static inline bool pool_catch_up(tp_pool *pool)
{
    bool has_more = results_collect_some(pool);

    if (list_is_empty(&pool->tripped_scopes))
        return has_more;
    /* A sibling that has ended is past cancelling. */
    if (has_more)
        results_collect(pool);
    stop_tripped_scopes(pool);
    return false;
}

/* Brings the books up to date. */
static inline void pool_refresh(tp_pool *pool)
{
    while (pool_catch_up(pool))
        continue;
}
