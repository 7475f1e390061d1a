#include "client/task/settle.h"

#include <sys/socket.h>

#include "client/task/audience.h"
#include "client/task/requests.h"
#include "proto/base/cleanup.h"
#include "proto/base/sanitizer.h"

enum {
    MAX_SPARE_TASKS = 1024
};

tp_task *task_allocate(void)
{
    tp_task *task = calloc(1, sizeof *task);

    if (task) {
        list_init(&task->queue_link);
        list_init(&task->child_link);
    }
    return task;
}

static void close_descriptors(tp_task *task)
{
    if (task->descriptors) {
        descriptors_close(task->descriptors);
        free(STEAL(task->descriptors));
    }
}

/* Leaves the task as calloc made it, but for what a submit always writes. */
static void clear(tp_task *task)
{
    tp_completion *completion = &task->completion;

    value_view_release(&completion->value);
    if (task->large_result)
        free(STEAL(task->large_result));
    if (task->keeper) {
        (void)shutdown(task->keeper->fds[0], SHUT_RDWR); /* a forked child may have it too */
        descriptors_close(task->keeper);
        free(STEAL(task->keeper));
    }
    if (task->audience)
        free(STEAL(task->audience));
    if (task->trace)
        free(STEAL(task->trace));
    if (atomic_load_explicit(&completion->state, memory_order_relaxed) != TP_SUCCEEDED) {
        close_descriptors(task);
        tp_value_free(STEAL(task->reason));
        tp_value_free(STEAL(completion->details));
        free(STEAL(completion->message));
        completion->error_code = 0;
        task->stop = STOP_NONE;
    }
    atomic_store_explicit(&completion->state, TP_STATE_NONE, memory_order_relaxed);
    task->ticket = 0;
    task->group = 0;
}

void task_free(tp_pool *pool, tp_task *task)
{
    task_mark_seen(task);
    list_unlink(&task->child_link);
    clear(task);
    if (pool->n_spare_tasks == MAX_SPARE_TASKS) {
        free(task);
        return;
    }
    task->next_spare = pool->spare_tasks;
    pool->spare_tasks = task;
    pool->n_spare_tasks++;
}

static void note_failure(tp_pool *pool, tp_scope *scope, const tp_completion *completion,
                         enum stop stop)
{
    bool is_consequence = stop == STOP_FAIL_FAST || completion->error_code == TP_SCOPE_CANCELLED;

    if (scope->failure < (is_consequence ? FAILURE_CONSEQUENCE : FAILURE_CAUSE)) {
        scope->failure = is_consequence ? FAILURE_CONSEQUENCE : FAILURE_CAUSE;
        free(scope->failure_message);
        scope->failure_message = strdup(tp_completion_message(completion));
    }
    /* Tripping on a consequence would cancel the cause, whose own result is still on its way. */
    if (scope->is_fail_fast && scope->stop == STOP_NONE && !is_consequence &&
        completion->state != TP_REJECTED && list_is_empty(&scope->tripped_link))
        list_append(&pool->tripped_scopes, &scope->tripped_link);
}

COLD static void settle_unsuccessful(tp_pool *pool, tp_task *task, const struct ending *given)
{
    struct ending ending = given ? *given : (struct ending){.started = true};

    if (task->stop != STOP_NONE) {
        ending.stop = task->stop;
        ending.reason = task->reason;
    }
    completion_describe(&task->completion, &ending);
    note_failure(pool, task->scope, &task->completion, ending.stop);
}

/* One that failed an instant before it was abandoned has tripped fail-fast, and is its cause. */
COLD static void settle_abandoned(tp_pool *pool, tp_task *task, const struct ending *ending)
{
    if (task->origin && ending && ending->stop != STOP_CANCELLED && task->group != 0 &&
        atomic_load(&pool->lane.groups[task->group]) == GROUP_TRIPPED) {
        completion_describe(&task->completion, ending);
        note_failure(pool, task->origin, &task->completion, ending->stop);
    }
}

COLD static void settle_detached(tp_pool *pool, tp_task *task, const struct ending *ending)
{
    if (!ending || task->stop == STOP_POOL_CLOSED || ending->stop == STOP_POOL_CLOSED)
        return;
    pool->n_detached_failures++;
    settle_unsuccessful(pool, task, ending);
}

static inline void wake_audiences(tp_pool *pool, tp_task *task)
{
    if (!audience_is_there(pool))
        return;
    if (task->audience)
        audience_release(pool, task->audience);
    if (task->scope != &pool->detached)
        audience_release(pool, &task->scope->audience);
    audience_release(pool, &pool->audience);
    source_notify(&pool->vacancies);
}

static inline void count_ending(const tp_pool *pool, tp_state state)
{
    counter_add(&pool->lane.requests->n_ended[state], 1);
}

void task_settle(tp_pool *pool, tp_task *task, uint32_t taker, const struct ending *ending)
{
    tp_scope *scope = task->scope;

    sanitizer_take_over(pool);
    if (scope == &pool->abandoned)
        settle_abandoned(pool, task, ending);
    if (scope == &pool->detached)
        settle_detached(pool, task, ending);
    if (task->ticket != 0)
        requests_retire(pool, task, taker);
    close_descriptors(task);
    wake_audiences(pool, task);
    if (scope == &pool->abandoned || scope == &pool->detached) {
        count_ending(pool, ending || task->stop != STOP_NONE
                               ? task->completion.state ?: TP_CANCELLED
                               : TP_SUCCEEDED);
        task_free(pool, task);
        return;
    }

    if (ending || task->stop != STOP_NONE)
        settle_unsuccessful(pool, task, ending);
    else
        atomic_store_explicit(&task->completion.state, TP_SUCCEEDED, memory_order_release);
    count_ending(pool, atomic_load_explicit(&task->completion.state, memory_order_relaxed));
    if (list_is_empty(&scope->ready))
        list_append(&pool->ready_scopes, &scope->ready_link);
    list_move(&scope->ready, &task->queue_link);
}
