/* Workers that take their tasks instead of being called, as an interpreter must whose native code
 * cannot call back into it. See tp_pull(3). */
#ifndef TASKPOOL_PULL_H
#define TASKPOOL_PULL_H

#include <taskpool/worker.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One seat of a pool. It belongs to the thread that got it. */
typedef struct tp_worker tp_worker;

/* A task in hand. The library owns it, and all of it is valid until tp_worker_finish. */
typedef struct tp_job {
    tp_context *context;
    const char *target;
    const tp_value *factory_arguments; /* the null value where there are none */
    const tp_value *request;
} tp_job;

typedef struct tp_pull_options {
    uint32_t size;
    uint32_t flags;
    const char *const *targets; /* the names that a daemon's status shows, ended by NULL */
    /* What each thread runs that the library starts. If it returns before TP_SHUTTING_DOWN, the
     * task in hand fails, or else the next one, and it is called again. */
    void (*serve)(tp_worker *worker, void *argument);
    void *argument;
} tp_pull_options;

/* In place of tp_worker_main. TP_PROVIDER_UNAVAILABLE unless this process was started as a worker.
 */
tp_status tp_worker_open(const tp_pull_options *options, tp_worker **worker);

/* Waits for a task, which has then started. TP_SHUTTING_DOWN once no more will come. */
tp_status tp_worker_take(tp_worker *worker, const tp_job **job);

/* Ends the task in hand with 0, TP_CODE_FAILED, TP_CODE_NO_TARGET, TP_CODE_FACTORY_FAILED or
 * TP_CODE_INVALID_RESULT, and the message of tp_context_fail. `result` is copied, and may be NULL.
 */
tp_status tp_worker_finish(tp_worker *worker, int error_code, const tp_value *result);

/* Frees what tp_worker_open gave. Before TP_SHUTTING_DOWN it gives TP_WOULD_BLOCK and does nothing.
 */
tp_status tp_worker_close(tp_worker *worker);

#ifdef __cplusplus
}
#endif

#endif
