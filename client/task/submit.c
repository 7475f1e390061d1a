#include "client/task/submit.h"

#include "client/task/await.h"
#include "client/task/requests.h"
#include "client/task/settle.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"
#include "proto/base/options.h"
#include "proto/base/step.h"

struct applicant {
    tp_task *task;
    size_t body_size;
    tp_status refusal;
};

static tp_status read_options(const tp_submit_options *given, struct outgoing *outgoing,
                              void **user_data)
{
    tp_submit_options options;
    tp_status status = options_read(&options, sizeof options, given, "tp_submit_options");

    if (status != TP_OK)
        return status;
    if (options.flags != 0)
        return error_set(TP_INVALID_ARGUMENT, "unknown submit flags %#x", options.flags);
    if (options.run_limit_ms < TP_FOREVER || options.run_limit_ms > UINT32_MAX)
        return error_set(TP_INVALID_ARGUMENT,
                         "a run limit is at most %u ms (49 days), not %" PRId64, UINT32_MAX,
                         options.run_limit_ms);
    if (options.trace_identity) {
        outgoing->trace = options.trace_identity;
        outgoing->trace_size = strnlen(options.trace_identity, TP_MAX_NAME_SIZE + 1);
        if (outgoing->trace_size > TP_MAX_NAME_SIZE)
            return error_set(TP_INVALID_ARGUMENT, "a trace identity takes at most %d bytes",
                             TP_MAX_NAME_SIZE);
    }
    if (options.factory_arguments)
        outgoing->arguments = options.factory_arguments;
    outgoing->run_limit_ms = options.run_limit_ms > 0 ? (uint32_t)options.run_limit_ms : 0;
    *user_data = options.user_data;
    return TP_OK;
}

static tp_status check(const struct submission *submission, struct outgoing *outgoing,
                       void **user_data)
{
    if (!submission->target)
        return error_null("the target's name");
    *outgoing = (struct outgoing){
        .name = submission->target,
        .name_size = strlen(submission->target),
        .value = submission->request ? submission->request : &value_null,
        .arguments = &value_null,
        .trace = "",
    };
    if (outgoing->name_size == 0 || outgoing->name_size > TP_MAX_NAME_SIZE)
        return error_set(TP_INVALID_ARGUMENT, "a target's name takes 1 to %d bytes, not %zu",
                         TP_MAX_NAME_SIZE, outgoing->name_size);
    tp_status status =
        submission->options ? read_options(submission->options, outgoing, user_data) : TP_OK;
    outgoing->body_size = outgoing_body_size(outgoing);
    return status;
}

static tp_status keep_descriptors(tp_task *task, const int *descriptors)
{
    if (!task->scope->pool->runs_commands)
        return error_literal(TP_INVALID_ARGUMENT, "a command needs a pool from tp_pool_commands");
    task->descriptors = malloc(sizeof *task->descriptors);
    if (!task->descriptors)
        return error_no_memory();
    if (!descriptors_duplicate(task->descriptors, descriptors, 3))
        return error_system(TP_INVALID_ARGUMENT, "cannot duplicate the command's descriptors");
    return TP_OK;
}

ALWAYS_INLINE tp_status refusal_of(const tp_scope *scope)
{
    const tp_pool *pool = scope->pool;

    if (pool->closing != STOP_NONE)
        return error_literal(TP_SHUTTING_DOWN, "the task was refused: its pool has closed");
    if (pool_is_draining(pool))
        return error_set(TP_SHUTTING_DOWN, "the task was refused: %s", pool_why_draining(pool));
    if (pool->is_severed)
        return error_literal(TP_PROVIDER_FAILURE, "the task was refused: the supervisor is lost");
    if (scope->stop != STOP_NONE && scope->stop != STOP_DEADLINE)
        return error_literal(TP_SCOPE_CANCELLED, "the task was refused: its scope is cancelled");
    /* A hold is renewed all the time, and so tells roughly what time it is. */
    if (scope->stop == STOP_DEADLINE ||
        (scope->deadline.at - SECOND < pool->held_until && clock_has_passed(scope->deadline.at)))
        return error_literal(TP_TIMEOUT, "the task was refused: its scope's deadline has passed");
    return TP_OK;
}

ALWAYS_INLINE bool is_decided(void *subject)
{
    struct applicant *applicant = subject;
    tp_task *task = applicant->task;

    applicant->refusal = refusal_of(task->scope);
    return applicant->refusal != TP_OK ||
           requests_admit(task->scope->pool, task, applicant->body_size);
}

static tp_status turn_away(tp_pool *pool, tp_status status)
{
    pool->is_admission_wanted = true;
    pool->n_changes_at_refusal = atomic_load_explicit(&pool->n_changes, memory_order_relaxed);
    if (status == TP_WOULD_BLOCK)
        status = TP_BACKPRESSURE;
    if (pool->n_outstanding < pool->lane.admission)
        return error_literal(status, "the pool is full: large requests fill its shared memory");
    return error_literal(status,
                         "the pool is full: its queued and running tasks fill its admission");
}

/* Gives the bell bits of a worker to wake, once the lock is dropped. */
static tp_status enlist(tp_pool *pool, tp_task *task, const struct outgoing *outgoing,
                        int64_t wait_ms, uint32_t *worker_bits)
{
    struct applicant applicant = {.task = task, .body_size = outgoing->body_size};
    tp_status status =
        await((struct await){pool, task->scope, EXPECT_ADMISSION, is_decided, &applicant}, wait_ms);

    if (status != TP_OK)
        return status == TP_WOULD_BLOCK || status == TP_TIMEOUT ? turn_away(pool, status) : status;
    if (applicant.refusal != TP_OK && task->scope == &pool->detached)
        return applicant.refusal;
    list_append(&task->scope->children, &task->child_link);
    counter_add(&pool->lane.requests->n_submitted, 1);
    if (applicant.refusal != TP_OK) {
        task_settle(pool, task, 0,
                    &(struct ending){.cause = CAUSE_REFUSED,
                                     .refusal = applicant.refusal,
                                     .explanation = tp_last_error()});
        wake_waiters_and_loop(pool);
        return TP_OK;
    }

    requests_publish(pool, task, outgoing);
    STEP("submit.published");
    *worker_bits = wake_for_submit(pool);
    wake_dormant_seats(pool);
    return TP_OK;
}

/* Only a lane that has shrunk is too small for any request. There the one target that is no
 * command gives its request back, which must then fit among the results. */
COLD static tp_status check_fit(const struct lane *lane, size_t size, bool is_command)
{
    size_t room = is_command || lane->largest_result == LARGEST_RESULT ? lane->request_budget
                                                                       : lane->largest_result / 2;

    if (size <= room)
        return TP_OK;
    return error_set(TP_RESOURCE_EXHAUSTED,
                     "a request of %zu bytes is past the %zu that the supervisor's limits leave "
                     "this pool (ulimit -f, ulimit -v)",
                     size, room);
}

static tp_status make_child(tp_scope *scope, const struct outgoing *outgoing,
                            const int *descriptors, tp_task **child)
{
    if (scope->is_closed)
        return error_literal(TP_INVALID_ARGUMENT, "the scope has been finished or aborted");
    if (outgoing->body_size > scope->pool->lane.largest_result / 2 &&
        check_fit(&scope->pool->lane, outgoing->body_size, descriptors != NULL) != TP_OK)
        return TP_RESOURCE_EXHAUSTED;
    tp_task *task = *child = task_new(scope);
    if (!task || (outgoing->trace_size > 0 && !(task->trace = strdup(outgoing->trace))))
        return error_no_memory();
    return descriptors ? keep_descriptors(task, descriptors) : TP_OK;
}

tp_status scope_submit(tp_scope *scope, const struct submission *submission, int64_t wait_ms,
                       tp_task **task)
{
    struct outgoing outgoing;
    void *user_data = NULL;
    tp_task *child = NULL;
    uint32_t worker_bits = 0;

    if (!scope)
        return error_null("the scope");
    if (wait_ms < TP_FOREVER)
        return error_bad_wait(wait_ms);
    tp_pool *pool = scope->pool;
    tp_status status = check(submission, &outgoing, &user_data);
    if (status != TP_OK || (status = pool_enter(pool)) != TP_OK)
        return status;

    status = make_child(scope, &outgoing, submission->descriptors, &child);
    if (status == TP_OK) {
        child->user_data = user_data;
        status = enlist(pool, child, &outgoing, wait_ms, &worker_bits);
    }
    if (status == TP_OK && task)
        *task = child;
    if (status != TP_OK && child)
        task_free(pool, child);
    pool_unlock(pool);
    wake_workers(pool, worker_bits);
    return status;
}

tp_status tp_scope_submit_with(tp_scope *scope, const char *target, const tp_value *request,
                               const tp_submit_options *options, int64_t wait_ms, tp_task **task)
{
    return scope_submit(scope, &(struct submission){target, request, options, NULL}, wait_ms, task);
}

tp_status tp_scope_submit(tp_scope *scope, const char *target, const tp_value *request,
                          tp_task **task)
{
    return scope_submit(scope, &(struct submission){target, request, NULL, NULL}, TP_FOREVER, task);
}
