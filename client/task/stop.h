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

/* Brings the books up to date. Fail-fast acts last, as a sibling that has ended is past cancelling.
 */
static inline void pool_refresh(tp_pool *pool)
{
    results_collect(pool);
    if (!list_is_empty(&pool->tripped_scopes))
        stop_tripped_scopes(pool);
}

/* The same, but it may leave results for later, and then gives true. */
static inline bool pool_catch_up(tp_pool *pool)
{
    bool has_more = results_collect_some(pool);

    if (list_is_empty(&pool->tripped_scopes))
        return has_more;
    pool_refresh(pool);
    return false;
}
