#include "client/task/stop.h"

#include "client/task/audience.h"
#include "client/task/requests.h"
#include "client/task/settle.h"
#include "client/task/wake.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"

tp_status stop_check_reason(const tp_value *reason)
{
    if (reason && tp_value_encoded_size(reason) > TP_MAX_REASON_SIZE)
        return error_set(TP_INVALID_ARGUMENT,
                         "a cancel reason of %zu bytes is past the limit of %d",
                         tp_value_encoded_size(reason), TP_MAX_REASON_SIZE);
    return TP_OK;
}

bool stop_withdraw(tp_pool *pool, tp_task *task, const struct ending *ending)
{
    if (!requests_withdraw(pool, task))
        return false;
    STEP("cancel.withdrawn");
    task_settle(pool, task, TAKER_WITHDRAWN, ending);
    wake_waiters_and_loop(pool);
    return true;
}

static void ask_to_stop(tp_pool *pool, tp_task *task, const struct stop_order *order)
{
    if (task->stop == STOP_NONE) {
        task->stop = order->stop;
        audience_remove_stuck(pool, task);
        /* Without memory the reason is lost, but not the cancel. */
        if (order->reason)
            (void)tp_value_copy(order->reason, &task->reason);
    } else if (!order->without_grace) {
        return;
    }
    requests_ask_to_stop(pool, task, task->stop | (order->without_grace ? STOP_WITHOUT_GRACE : 0U));
}

void stop_task(tp_pool *pool, tp_task *task, const struct stop_order *order)
{
    if (!stop_withdraw(pool, task, &(struct ending){.stop = order->stop, .reason = order->reason}))
        ask_to_stop(pool, task, order);
}

void stop_withdraw_queued(tp_scope *scope, const struct ending *ending)
{
    list_for_each (tp_task, task, &scope->unfinished, queue_link)
        (void)stop_withdraw(scope->pool, task, ending);
}

void stop_scope(tp_scope *scope, const struct stop_order *order)
{
    if (scope->stop == STOP_NONE)
        scope->stop = order->stop;
    list_unlink(&scope->tripped_link);
    /* The queue first, or a worker that stops would start the next. */
    stop_withdraw_queued(scope, &(struct ending){.stop = order->stop, .reason = order->reason});
    list_for_each (tp_task, task, &scope->unfinished, queue_link)
        ask_to_stop(scope->pool, task, order);
    wake_waiters(scope->pool);
    source_notify(&scope->audience.source);
}

void stop_cancel_task(tp_pool *pool, tp_task *task, const tp_value *reason)
{
    tp_scope *scope = task->scope;

    stop_task(pool, task, &(struct stop_order){STOP_CANCELLED, reason, false});
    if (scope->is_fail_fast)
        stop_scope(scope, &(struct stop_order){.stop = STOP_FAIL_FAST});
}

void stop_tripped_scopes(tp_pool *pool)
{
    while (!list_is_empty(&pool->tripped_scopes)) {
        tp_scope *scope = container_of(pool->tripped_scopes.next, tp_scope, tripped_link);
        /* A worker may notice the deadline before our timer does. */
        enum stop stop = clock_has_passed(scope->deadline.at) ? STOP_DEADLINE : STOP_FAIL_FAST;
        stop_scope(scope, &(struct stop_order){.stop = stop});
    }
}
