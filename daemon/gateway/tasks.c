#include "daemon/gateway/tasks.h"

#include "daemon/gateway/events.h"
#include "daemon/gateway/queue.h"
#include "daemon/gateway/values.h"
#include "proto/base/error.h"
#include "proto/base/lock.h"
#include "proto/value/value.h"

/* It outlasts the waking of a worker, after which that spins for us in turn. */
#define LONGEST_SPIN (60 * MICROSECOND)

enum {
    MOST_SPINS_SKIPPED = 255
};

struct pool {
    struct handle handle;
    struct list link;
    tp_pool *pool;
    uint32_t is_stirred;
    size_t n_tasks;
    struct list scopes;
    struct list blocked; /* the queues of scopes that wait for admission, served in turn */

    struct scope *lone; /* of a task that has just come to an idle pool */
    unsigned n_spins_to_skip;
    unsigned n_spins_skipped;
};

struct scope {
    struct handle handle;
    struct list link;
    tp_scope *scope;
    struct pool *pool; /* NULL once that is closed */
    int64_t deadline;
    struct queue submits;
    bool is_aborted;
};

static struct list pools = {&pools, &pools};

static void answer(struct call *call)
{
    client_answer_completion(call->entry.id, tp_task_completion(call->task));
    (void)tp_task_release(call->task);
    call_free(call);
}

static void deliver(struct pool *pool, tp_task *task)
{
    struct call *call = tp_task_user_data(task);
    struct scope *scope = (struct scope *)call->handle;
    bool has_succeeded = tp_completion_state(tp_task_completion(task)) == TP_SUCCEEDED;

    pool->n_tasks--;
    answer(call);
    /* It may have stopped its scope, which then rejects the rest however full the pool is. */
    if (!has_succeeded)
        queue_advance(&scope->submits);
}

/* One from each scope in turn. A scope that finds no room keeps its place. */
static void admit(struct pool *pool)
{
    while (!list_is_empty(&pool->blocked)) {
        struct queue *queue = container_of(pool->blocked.next, struct queue, link);
        struct call *call = queue_first(queue);
        tp_status status = call->kind->attempt(call, 0);
        if (status == TP_BACKPRESSURE)
            return;
        queue_conclude(call, status);
        if (!list_is_empty(&queue->calls))
            list_move(&pool->blocked, &queue->link);
    }
}

/* A short task ends sooner than we could be woken. Each spin in vain doubles the next pause. */
static void spin_for_lone_task(struct pool *pool, struct scope *scope)
{
    tp_task *task;

    if (pool->n_spins_skipped++ < pool->n_spins_to_skip)
        return;
    pool->n_spins_skipped = 0;
    for (int64_t until = clock_now() + LONGEST_SPIN; clock_now() < until; cpu_relax()) {
        if (tp_scope_next(scope->scope, 0, &task) == TP_OK) {
            pool->n_spins_to_skip = 0;
            deliver(pool, task);
            return;
        }
    }
    if (pool->n_spins_to_skip < MOST_SPINS_SKIPPED)
        pool->n_spins_to_skip = 2 * pool->n_spins_to_skip + 1;
}

static void collect(struct pool *pool)
{
    struct scope *lone = STEAL(pool->lone);
    tp_task *task;

    if (lone && pool->n_tasks == 1)
        spin_for_lone_task(pool, lone);
    while (pool->n_tasks > 0 && tp_pool_next(pool->pool, 0, &task) == TP_OK) {
        deliver(pool, task);
        if (client_is_behind())
            return;
    }
    pool->is_stirred = false;
    admit(pool);
}

void tasks_collect(void)
{
    list_for_each (struct pool, pool, &pools, link)
        if (pool->is_stirred && !client_is_behind())
            collect(pool);
}

bool tasks_are_stirred(void)
{
    list_for_each (struct pool, pool, &pools, link)
        if (pool->is_stirred && !client_is_behind())
            return true;
    return false;
}

static tp_status begin_closing_pool(struct handle *handle, const Control__Call__Close *order)
{
    (void)handle;
    return order->destroy ? error_literal(TP_INVALID_ARGUMENT, "a pool is closed, not destroyed")
                          : TP_OK;
}

static tp_status close_pool(struct handle *handle)
{
    struct pool *pool = (struct pool *)handle;
    tp_task *task;

    client_flush();
    events_forget_pool(pool->pool);
    list_unlink(&pool->link);
    (void)tp_pool_close(pool->pool);
    list_for_each (struct scope, scope, &pool->scopes, link) {
        list_unlink(&scope->link);
        scope->pool = NULL;
        while (tp_scope_next(scope->scope, 0, &task) == TP_OK)
            deliver(pool, task);
        queue_advance(&scope->submits);
    }
    return TP_OK;
}

static const struct handle_kind pool_kind = {"a pool", begin_closing_pool, close_pool, NULL};

tp_status tasks_add_pool(struct call *call, tp_pool *opened)
{
    AUTO(free) struct pool *pool = NULL;
    tp_status status = handle_new(sizeof *pool, (void **)&pool);

    if (status != TP_OK || (status = events_watch_pool(opened, &pool->is_stirred)) != TP_OK) {
        (void)tp_pool_close(opened);
        return status;
    }
    pool->pool = opened;
    list_init(&pool->scopes);
    list_init(&pool->blocked);
    list_append(&pools, &pool->link);
    handle_open(&STEAL(pool)->handle, &pool_kind, call);
    call_answer_status(call, TP_OK);
    return TP_OK;
}

static tp_status cancel_scope(struct handle *handle, const tp_value *reason, bool kills)
{
    struct scope *scope = (struct scope *)handle;
    tp_status status = (kills ? tp_scope_kill : tp_scope_cancel)(scope->scope, reason);

    if (scope->pool)
        scope->pool->is_stirred = true;
    if (status == TP_OK)
        queue_advance(&scope->submits);
    return status;
}

static tp_status begin_closing_scope(struct handle *handle, const Control__Call__Close *order)
{
    if (order->destroy)
        return error_literal(TP_INVALID_ARGUMENT, "a scope is closed, not destroyed");
    ((struct scope *)handle)->is_aborted = true;
    return cancel_scope(handle, NULL, false);
}

static tp_status close_scope(struct handle *handle)
{
    struct scope *scope = (struct scope *)handle;
    tp_status status = scope->is_aborted ? TP_OK : tp_scope_finish(scope->scope);

    if (scope->pool && scope->pool->lone == scope)
        scope->pool->lone = NULL;
    list_unlink(&scope->link);
    tp_scope_free(scope->scope);
    return status;
}

static const struct handle_kind scope_kind = {"a scope", begin_closing_scope, close_scope,
                                              cancel_scope};

tp_status tasks_open_scope(struct call *call)
{
    const Control__Call__OpenScope *order = call->message->open_scope;
    bool has_deadline = order->deadline_case == CONTROL__CALL__OPEN_SCOPE__DEADLINE_TIMEOUT_MS;
    int64_t timeout_ms = has_deadline ? (int64_t)order->timeout_ms : TP_FOREVER;
    AUTO(free) struct scope *scope = NULL;
    tp_status status = call_use(call, order->pool, &pool_kind);

    if (status != TP_OK || (status = handle_new(sizeof *scope, (void **)&scope)) != TP_OK)
        return status;
    scope->pool = (struct pool *)call->handle;
    status = (order->fail_fast ? tp_scope_failfast
                               : tp_scope_collectall)(scope->pool->pool, timeout_ms, &scope->scope);
    if (status != TP_OK)
        return status;
    scope->deadline = clock_after_ms(timeout_ms);
    queue_init(&scope->submits);
    list_append(&scope->pool->scopes, &scope->link);
    handle_open(&STEAL(scope)->handle, &scope_kind, call);
    call_answer_status(call, TP_OK);
    return TP_OK;
}

tp_status tasks_finish_scope(struct call *call)
{
    tp_status status = call_use(call, call->message->finish_scope, &scope_kind);

    if (status == TP_OK)
        call_close_handle(call);
    return status;
}

static tp_status submit(struct call *call, const tp_value *request, int64_t wait_ms)
{
    struct scope *scope = (struct scope *)call->handle;
    const tp_submit_options options = {.size = sizeof options,
                                       .run_limit_ms = call->message->submit->run_limit_ms,
                                       .user_data = call,
                                       .factory_arguments = call->factory_arguments,
                                       .trace_identity = call->trace_identity};

    return tp_scope_submit_with(scope->scope, call->target, request, &options, wait_ms,
                                &call->task);
}

static tp_status attempt_submit(struct call *call, int64_t wait_ms)
{
    return submit(call, call->value, wait_ms);
}

static tp_status stall_submit(struct call *call)
{
    list_append(&((struct scope *)call->handle)->pool->blocked, &call->queue->link);
    return TP_OK;
}

static void conclude_submit(struct call *call, tp_status status)
{
    struct scope *scope = (struct scope *)call->handle;

    /* Its scope's deadline is no refusal to wait: the task is made, and rejected. */
    if (status == TP_TIMEOUT && clock_has_passed(scope->deadline))
        status = attempt_submit(call, 0);
    if (status != TP_OK) {
        call_answer_status(call, status == TP_WOULD_BLOCK ? TP_BACKPRESSURE : status);
    } else if (scope->pool) {
        call_lighten(call);
        scope->pool->is_stirred = true;
        scope->pool->lone = ++scope->pool->n_tasks == 1 ? scope : NULL;
    } else {
        answer(call);
    }
}

tp_status tasks_submit(struct call *call)
{
    static const struct call_kind kind = {attempt_submit, stall_submit, conclude_submit};
    const Control__Call__Submit *order = call->message->submit;
    tp_status status = call_use(call, order->scope, &scope_kind);

    if (status == TP_OK)
        status = message_text("the target", order->target, &call->region, &call->target);
    if (status == TP_OK && order->trace_identity.len > 0)
        status = message_text("the trace identity", order->trace_identity, &call->region,
                              &call->trace_identity);
    if (status == TP_OK)
        status = value_from_message("the factory arguments", order->factory_arguments,
                                    &call->factory_arguments);
    if (status != TP_OK)
        return status;

    /* A request that need not wait goes from the socket's buffer straight to the lane. */
    struct scope *scope = (struct scope *)call->handle;
    tp_value view;
    if (list_is_empty(&scope->submits.calls) && value_view_message(order->request, &view) &&
        submit(call, &view, 0) == TP_OK) {
        conclude_submit(call, TP_OK);
        return TP_OK;
    }
    if ((status = value_from_message("the request", order->request, &call->value)) != TP_OK)
        return status;
    call->deadline.at = scope->deadline;
    queue_add(&scope->submits, call, &kind);
    return TP_OK;
}

tp_status tasks_cancel(struct call *call, const tp_value *reason)
{
    ((struct scope *)call->handle)->pool->is_stirred = true;
    return tp_task_cancel(call->task, reason);
}
