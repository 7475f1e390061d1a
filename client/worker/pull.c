#include "client/worker/pull.h"

#include <sys/param.h>

#include "client/station/current.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/options.h"

const tp_target *const no_target_lists[] = {NULL};

tp_status pull_read_options(const tp_pull_options *given, tp_pull_options *options)
{
    tp_status status = options_read(options, sizeof *options, given, "tp_pull_options");

    if (status == TP_OK && options->flags != 0)
        return error_set(TP_INVALID_ARGUMENT, "unknown pull flags %#x", options->flags);
    return status;
}

/* False once the worker has been retired or dismissed. */
static bool await_task(struct loop *loop)
{
    current.task = &loop->context;
    while (!board_is_leaving(loop->chair.board)) {
        enum taking taking = loop_begin_task(loop, &loop->context);
        if (taking == TOOK_AND_BEGAN)
            return true;
        if (taking == TOOK_NONE && !board_is_leaving(loop->chair.board))
            loop_rest(loop, NEVER);
    }
    current.task = NULL;
    loop_depart(loop);
    return false;
}

static void describe_job(tp_worker *worker)
{
    tp_context *context = &worker->loop->context;
    const struct request *request = &context->request;
    size_t name_size = MIN(request->name_size, TP_MAX_NAME_SIZE);

    memcpy(worker->target, request->name, name_size);
    worker->target[name_size] = '\0';
    worker->job = (tp_job){context, worker->target, &request->arguments, &request->value};
}

tp_status tp_worker_take(tp_worker *worker, const tp_job **job)
{
    if (!worker || !job)
        return error_null("the worker or the place for the job");
    if (worker->has_job)
        return error_literal(TP_INVALID_ARGUMENT, "the worker has not finished its last task");
    if (worker->is_over || !await_task(worker->loop)) {
        worker->is_over = true;
        return error_literal(TP_SHUTTING_DOWN, "the worker has been retired");
    }
    describe_job(worker);
    worker->has_job = true;
    *job = &worker->job;
    return TP_OK;
}

static bool outcome_for(int error_code, enum outcome *outcome)
{
    static const struct {
        int error_code;
        enum outcome outcome;
    } endings[] = {
        {0, OUTCOME_SUCCEEDED},
        {TP_CODE_FAILED, OUTCOME_FAILED},
        {TP_CODE_NO_TARGET, OUTCOME_NO_TARGET},
        {TP_CODE_FACTORY_FAILED, OUTCOME_FACTORY_FAILED},
        {TP_CODE_INVALID_RESULT, OUTCOME_INVALID_RESULT},
    };

    for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
        *outcome = endings[i].outcome;
        if (endings[i].error_code == error_code)
            return true;
    }
    return false;
}

tp_status tp_worker_finish(tp_worker *worker, int error_code, const tp_value *result)
{
    enum outcome outcome;

    if (!worker || !worker->has_job)
        return error_literal(TP_INVALID_ARGUMENT, "the worker has no task in hand");
    if (!outcome_for(error_code, &outcome))
        return error_set(TP_INVALID_ARGUMENT, "a worker cannot end a task with the code %d",
                         error_code);
    if (result)
        (void)tp_context_reply(worker->job.context, result);
    worker->has_job = false;
    struct verdict verdict = {.outcome = run_explain(worker->job.context, outcome)};
    run_clock_out(worker->job.context, &verdict);
    loop_end_task(worker->loop, worker->job.context, &verdict, NULL);
    current.task = NULL;
    return TP_OK;
}

void pull_fail_job(tp_worker *worker)
{
    if (!worker->has_job)
        return;
    /* Its argument may have been on the stack. */
    tp_context_on_cancelled(worker->job.context, NULL, NULL);
    if (!worker->job.context->has_message)
        (void)tp_context_fail(worker->job.context, "the worker stopped serving");
    (void)tp_worker_finish(worker, TP_CODE_FAILED, NULL);
}

/* Each call of `serve` uses up a task, so one that cannot work neither spins nor hangs the pool. */
void pull_serve(tp_worker *worker)
{
    const tp_pull_options *options = &worker->loop->chair.station->pull;
    const tp_job *job;

    do {
        options->serve(worker, options->argument);
        if (!worker->has_job)
            (void)tp_worker_take(worker, &job);
        pull_fail_job(worker);
    } while (!worker->is_over);
}
