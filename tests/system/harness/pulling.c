#include "tests/system/harness/pulling.h"

#include <pthread.h>
#include <string.h>

static bool refuses_misuse(tp_worker *worker)
{
    const tp_job *second;

    return tp_worker_take(worker, &second) == TP_INVALID_ARGUMENT &&
           tp_worker_finish(worker, TP_CODE_KILLED, NULL) == TP_INVALID_ARGUMENT &&
           tp_worker_close(worker) != TP_OK;
}

static int run_by_name(const tp_job *job, tp_value **result)
{
    for (const tp_target *target = all_targets(); target->name; target++)
        if (strcmp(target->name, job->target) == 0)
            return target->run(job->context, job->request, result) == TP_OK ? 0 : TP_CODE_FAILED;
    return TP_CODE_NO_TARGET;
}

static int perform(tp_worker *worker, const tp_job *job, tp_value **result)
{
    int64_t code;

    if (strcmp(job->target, "end_thread") == 0)
        pthread_exit(NULL);
    if (strcmp(job->target, "arguments") == 0)
        return tp_value_copy(job->factory_arguments, result) == TP_OK ? 0 : TP_CODE_FAILED;
    if (strcmp(job->target, "misuse") == 0)
        return refuses_misuse(worker) ? 0 : TP_CODE_FAILED;
    if (strcmp(job->target, "end_with") != 0 || tp_value_as_integer(job->request, &code) != TP_OK)
        return run_by_name(job, result);
    (void)tp_context_fail(job->context, "as asked");
    return (int)code;
}

void pull_targets(tp_worker *worker, UNUSED void *unused)
{
    for (const tp_job *job; tp_worker_take(worker, &job) == TP_OK;) {
        tp_value *result = NULL;
        if (strcmp(job->target, "walk_out") == 0)
            return;
        int code = perform(worker, job, &result);
        (void)tp_worker_finish(worker, code, result);
        tp_value_free(result);
    }
}
