#include "tests/system/harness/fibers.h"

struct errand_request {
    errand *function;
    void *argument;
};

tp_pool *open_light_pool(uint32_t workers, uint32_t tasks_per_worker)
{
    return open_pool_with(
        workers, 2 * workers * tasks_per_worker,
        POOL_OPTIONS(.grace_ms = 2L * PATIENCE_MS, .tasks_per_worker = tasks_per_worker));
}

void run_as_task(const char *target)
{
    SCOPE *scope = collectall(open_light_pool(1, 256), TP_FOREVER);

    expect_end(submit(scope, target, NULL), SUCCEEDED);
}

void post_reference(tp_value *reference)
{
    expect_ok(tp_value_encode(reference, board()->reference, TP_REFERENCE_SIZE));
    tp_value_free(reference);
}

tp_value *posted_reference(void)
{
    return (tp_value *)published();
}

tp_channel *open_turnstile(void)
{
    tp_channel *turnstile;
    tp_value *reference;

    expect_ok(tp_channel_new(runtime_of_workers(), TP_UNBOUNDED, NULL, &turnstile));
    expect_ok(tp_channel_reference(turnstile, TP_DUPLEX, &reference));
    post_reference(reference);
    return turnstile;
}

void free_turnstile_at(tp_channel **turnstile)
{
    tp_channel_free(*turnstile);
}

tp_channel *turnstile_of(tp_context *context)
{
    AUTO(tp_value_free) tp_value *reference = posted_reference();
    tp_channel *turnstile;

    expect_ok(tp_context_channel(context, reference, &turnstile));
    return turnstile;
}

tp_status pass_turnstile(tp_channel *turnstile)
{
    AUTO(tp_value_free) tp_value *token = NULL;
    tp_status status = tp_channel_receive(turnstile, TP_FOREVER, &token);

    return status == TP_CLOSED ? TP_OK : status;
}

static tp_status end_job(struct job *job, tp_status status, tp_value **result)
{
    if (status == TP_INTERRUPTED)
        word_add(&job->saw_stop, 1);
    return status == TP_OK ? tp_value_new_integer(job_number(job), result) : status;
}

TARGET(park)
{
    tp_channel *turnstile = turnstile_of(context);
    struct job *job = job_arrive(request);

    return end_job(job, pass_turnstile(turnstile), result);
}

TARGET(doze)
{
    struct job *job = job_arrive(request);

    return end_job(job, tp_sleep(HOUR_MS), result);
}

struct job *start_jobs(tp_scope *scope, const char *target, size_t count)
{
    struct job *first = &board()->jobs[board()->job_count];

    for (size_t i = 0; i < count; i++)
        job_submit(scope, target);
    await_jobs(first, count);
    return first;
}

void await_jobs(struct job *first, size_t count)
{
    /* From the last, so as not to be woken for each. */
    while (count-- > 0)
        await_word(&first[count].runs);
}

size_t count_runs(const struct job *first, size_t count)
{
    size_t runs = 0;

    for (size_t i = 0; i < count; i++)
        runs += first[i].runs;
    return runs;
}

void expect_service(tp_pool *pool)
{
    SCOPE *scope = collectall(pool, TP_FOREVER);

    expect_end(submit(scope, "echo", NULL), SUCCEEDED);
}

bool has_ended(tp_task *task)
{
    return tp_task_wait(task, 0, NULL) == TP_OK;
}

tp_pool *pool_of(tp_context *context)
{
    tp_pool *pool;

    expect_ok(tp_context_pool(context, &pool));
    return pool;
}

tp_scope *child_scope(tp_context *context)
{
    return collectall(pool_of(context), TP_FOREVER);
}

TARGET(run_errand)
{
    struct errand_request copy;
    const void *bytes;

    expect_ok(tp_value_as_binary(request, &bytes, &(size_t){0}));
    memcpy(&copy, bytes, sizeof copy);
    return copy.function(context, copy.argument);
}

tp_task *spawn_errand(tp_scope *scope, errand *function, void *argument)
{
    struct errand_request fields = {function, argument};
    AUTO(tp_value_free) tp_value *request = NULL;

    expect_ok(tp_value_new_binary(&fields, sizeof fields, &request));
    return submit(scope, "run_errand", request);
}
