#include "daemon/bridge/jobs.h"

#include <sys/param.h>

#include "client/task/await.h"
#include "client/task/requests.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"

/* How much later than its own a task's deadline may be, for the sake of sharing a scope. */
#define DEADLINE_SLACK (10 * MILLISECOND)

/* A scope, for tasks that came one after another with the same deadline. */
struct batch {
    tp_scope *scope;
    int64_t deadline;
    size_t n_users;
};

void jobs_init(struct jobs *jobs, tp_pool *pool)
{
    *jobs = (struct jobs){.pool = pool};
    list_init(&jobs->spare);
}

struct pool_state jobs_pool_state(struct jobs *jobs)
{
    tp_pool *pool = jobs->pool;

    pool_lock(pool);
    struct pool_state state = {.admission = pool->lane.admission,
                               .has_ended = pool->closing != STOP_NONE || pool->is_severed,
                               .is_severed = pool->is_severed};
    state.is_closed = state.has_ended || pool_is_draining(pool) || pool->no_workers;
    for (const struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++)
        state.n_workers += seat->is_up;
    pool_unlock(pool);
    return state;
}

static void put_batch(struct batch *batch)
{
    if (!batch || --batch->n_users > 0)
        return;
    tp_scope_free(batch->scope);
    free(batch);
}

static bool choose_batch(struct jobs *jobs, uint64_t timeout_ms, int64_t now)
{
    int64_t deadline = clock_add_ms(now, (int64_t)timeout_ms);

    if (jobs->batch && jobs->batch->deadline >= deadline &&
        jobs->batch->deadline - DEADLINE_SLACK <= deadline)
        return true;
    AUTO(free) struct batch *batch = malloc(sizeof *batch);
    int64_t wait_ms =
        deadline == NEVER ? TP_FOREVER : (int64_t)timeout_ms + DEADLINE_SLACK / 2 / MILLISECOND;
    if (!batch || tp_scope_collectall(jobs->pool, wait_ms, &batch->scope) != TP_OK)
        return false;
    batch->deadline = clock_add_ms(now, wait_ms);
    batch->n_users = 1;
    put_batch(jobs->batch);
    jobs->batch = STEAL(batch);
    return true;
}

static struct job *first_spare(struct jobs *jobs)
{
    if (list_is_empty(&jobs->spare)) {
        struct job *job = malloc(sizeof *job);
        if (!job)
            return NULL;
        list_append(&jobs->spare, &job->link);
    }
    return container_of(jobs->spare.next, struct job, link);
}

tp_status jobs_submit(struct jobs *jobs, const struct record *task, int64_t now, struct job **made)
{
    struct job *job = first_spare(jobs);
    tp_submit_options options = {.size = sizeof options,
                                 .run_limit_ms = (int64_t)task->run_limit_ms,
                                 .user_data = job,
                                 .factory_arguments = task->arguments,
                                 .trace_identity = task->trace};

    if (!job || !choose_batch(jobs, task->timeout_ms, now))
        return error_no_memory();
    tp_status status = tp_scope_submit_with(jobs->batch->scope, task->target, task->value, &options,
                                            0, &job->task);
    if (status != TP_OK)
        return status;
    job->id = task->id;
    job->batch = jobs->batch;
    job->batch->n_users++;
    job->submitted_at = now;
    list_unlink(&job->link);
    jobs->n_running++;
    *made = job;
    return TP_OK;
}

void jobs_stop(struct job *job, unsigned stop, const tp_value *reason)
{
    tp_pool *pool = job->batch->scope->pool;

    pool_lock(pool);
    pool_refresh(pool);
    if (!task_has_ended(job->task))
        stop_task(pool, job->task,
                  &(struct stop_order){stop & ~(unsigned)STOP_WITHOUT_GRACE, reason,
                                       (stop & STOP_WITHOUT_GRACE) != 0});
    pool_unlock(pool);
}

const struct job *jobs_first_queued(struct jobs *jobs)
{
    pool_lock(jobs->pool);
    requests_find_first_queued(jobs->pool);
    const tp_task *task = requests_find(jobs->pool, jobs->pool->first_queued);
    pool_unlock(jobs->pool);
    return tp_task_user_data(task);
}

bool job_comes_before(const struct job *job, const struct job *other)
{
    return job->task->ticket < other->task->ticket;
}

bool jobs_withdraw(struct job *job)
{
    tp_pool *pool = job->batch->scope->pool;

    pool_lock(pool);
    bool was_queued = !task_has_ended(job->task) &&
                      stop_withdraw(pool, job->task, &(struct ending){.cause = CAUSE_NO_WORKERS});
    pool_unlock(pool);
    return was_queued;
}

struct job *jobs_next_ended(struct jobs *jobs)
{
    tp_task *task;

    if (jobs->n_running == 0 || tp_pool_next(jobs->pool, 0, &task) != TP_OK)
        return NULL;
    return tp_task_user_data(task);
}

static tp_status write_failure(uint32_t id, const tp_completion *completion,
                               struct evbuffer *stream)
{
    return record_append(stream, &(struct record){.kind = RECORD_FAILURE,
                                                  .id = id,
                                                  .state = completion->state,
                                                  .error_code = (uint64_t)completion->error_code,
                                                  .message = tp_completion_message(completion),
                                                  .value = &completion->value,
                                                  .details = tp_completion_details(completion)});
}

/* With none of the values that the task gave. */
static tp_status write_bare_failure(uint32_t id, struct ending ending, struct evbuffer *stream)
{
    tp_completion completion = {0};

    ending.reason = ending.task_details = NULL;
    completion_describe(&completion, &ending);
    tp_status status = write_failure(id, &completion, stream);
    free(completion.message);
    tp_value_free(completion.details);
    return status;
}

tp_status jobs_write_refusal(uint32_t id, tp_status refusal, struct evbuffer *stream)
{
    if (refusal == TP_BACKPRESSURE)
        return record_append(stream, &(struct record){.kind = RECORD_DECLINED, .id = id});
    return write_bare_failure(
        id,
        (struct ending){.cause = CAUSE_REFUSED, .refusal = refusal, .explanation = tp_last_error()},
        stream);
}

/* It did not run for a cause that lies with this host, so another may run it. */
static bool is_declined(const tp_completion *completion, const struct ending *ending)
{
    return completion->state == TP_LOST ||
           (completion->state == TP_REJECTED && completion->error_code != TP_CODE_NO_TARGET) ||
           (completion->state == TP_STATE_CLOSED && !ending->started);
}

tp_status job_write_answer(const struct job *job, struct evbuffer *stream)
{
    const tp_completion *completion = tp_task_completion(job->task);
    bool is_portable = value_is_portable(&completion->value);
    struct ending ending = {.cause = CAUSE_INVALID_RESULT,
                            .started = true,
                            .explanation = "the task's result holds a reference or a capability, "
                                           "which cannot leave its host"};

    if (completion->state == TP_SUCCEEDED && is_portable)
        return record_append(
            stream,
            &(struct record){.kind = RECORD_RESULT, .id = job->id, .value = &completion->value});
    if (completion->state == TP_SUCCEEDED)
        return write_bare_failure(job->id, ending, stream);

    ending = completion_recover_ending(completion->state, completion->error_code,
                                       tp_completion_message(completion),
                                       tp_completion_details(completion));
    if (is_declined(completion, &ending))
        return jobs_write_refusal(job->id, TP_BACKPRESSURE, stream);
    /* The caller's own supervisor is well. */
    if (ending.cause == CAUSE_SUPERVISOR_LOST)
        return write_bare_failure(
            job->id,
            (struct ending){
                .cause = CAUSE_HOST_LOST,
                .started = true,
                .explanation = "the daemon of the task's host was lost after the task had started"},
            stream);
    return is_portable && value_is_portable(tp_completion_details(completion))
               ? write_failure(job->id, completion, stream)
               : write_bare_failure(job->id, ending, stream);
}

void jobs_release(struct jobs *jobs, struct job *job)
{
    (void)tp_task_release(job->task);
    put_batch(job->batch);
    list_insert_after(&jobs->spare, &job->link);
    jobs->n_running--;
}

struct waiting {
    const tp_pool *pool;
    bool (*has_news)(void);
    enum stop closing;
    bool is_severed;
};

static bool is_over(void *subject)
{
    const struct waiting *waiting = subject;
    const tp_pool *pool = waiting->pool;

    return !list_is_empty(&pool->ready_scopes) || waiting->has_news() ||
           pool->closing != waiting->closing || pool->is_severed != waiting->is_severed;
}

void jobs_wait(struct jobs *jobs, bool (*has_news)(void), int64_t deadline)
{
    tp_pool *pool = jobs->pool;
    int64_t wait_ms = MAX(deadline - clock_now(), 0) / MILLISECOND + 1;

    pool_lock(pool);
    struct waiting waiting = {pool, has_news, pool->closing, pool->is_severed};
    (void)await((struct await){pool, NULL, EXPECT_ANY, is_over, &waiting}, wait_ms);
    pool_unlock(pool);
}

void jobs_wake(struct jobs *jobs)
{
    pool_lock(jobs->pool);
    wake_waiters(jobs->pool);
    pool_unlock(jobs->pool);
}
