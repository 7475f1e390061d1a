/* The worker's side: targets, and the context of a running task. See tp_worker(3). */
#ifndef TASKPOOL_WORKER_H
#define TASKPOOL_WORKER_H

#include <taskpool/endpoint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A longer failure message is cut; larger details are an invalid result. */
#define TP_MAX_MESSAGE_SIZE 1023
#define TP_MAX_DETAILS_SIZE 65536

/* For one more, a worker destroys the instance that it has used least recently. */
#define TP_MAX_INSTANCES 1024

typedef struct tp_context tp_context;

/* A list of targets ends with one whose name is NULL. */
typedef struct tp_target {
    const char *name;
    /* Any status but TP_OK fails the task. The worker frees `*result`; left NULL, it is null. */
    tp_status (*run)(tp_context *context, const tp_value *request, tp_value **result);
    /* Optional: makes this worker's instance for these factory arguments, before its first task. */
    tp_status (*create)(tp_context *context, const tp_value *arguments, void **instance);
    void (*destroy)(void *instance);
    void *reserved[4];
} tp_target;

/* What a module defines. */
extern const tp_target tp_module_targets[];

/* Returns at once, unless this process was started as a worker: then it serves, and exits. Call it
 * first in main. */
void tp_worker_main(const tp_target *targets);

/* What the target's factory made, or NULL. */
void *tp_context_instance(const tp_context *context);

/* Milliseconds to the scope's deadline or the run limit, whichever is first; else TP_FOREVER. */
int64_t tp_context_timeout_remaining(const tp_context *context);

/* True once the task should stop: it was cancelled, is out of time, or its pool is closing. */
bool tp_context_cancellation_requested(tp_context *context);

/* Has `callback` called once, in the task, if it is to stop: before a call gives TP_INTERRUPTED or
 * comes back from a wait, and at the latest when it returns. So `argument` must outlive the task's
 * function, unless that first takes the callback back with NULL. A later callback replaces an
 * earlier one. */
void tp_context_on_cancelled(tp_context *context, void (*callback)(void *argument), void *argument);

/* The reason given with the cancel, or NULL. Valid until the task returns. */
const tp_value *tp_context_cancel_reason(tp_context *context);

const char *tp_context_trace_identity(tp_context *context);

/* A runtime on the pool's supervisor, for making and attaching objects. It is the worker's: do not
 * close it. */
tp_status tp_context_runtime(tp_context *context, tp_runtime **runtime);

/* Attaches for this task: the adapter is freed when the task returns, unless the task has freed
 * it. After a task that failed or was stopped, the other side hears what it would of a death. */
tp_status tp_context_endpoint(tp_context *context, const tp_value *reference,
                              tp_endpoint **endpoint);

/* Holds the object until the submitter releases this task, so that a reference in the result is
 * still good after the worker has let go. */
tp_status tp_context_keep(tp_context *context, const tp_value *reference);

/* Makes a copy of `value` the result, straight in shared memory: one copy fewer than `*result`
 * takes. It stands unless the task also sets `*result`. */
tp_status tp_context_reply(tp_context *context, const tp_value *value);

/* Record why the task fails, and give the status that it should return. `details` is copied, and
 * becomes the field `task` of the completion's details. */
tp_status tp_context_fail(tp_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
tp_status tp_context_fail_with(tp_context *context, const tp_value *details, const char *format,
                               ...) __attribute__((format(printf, 3, 4)));

#ifdef __cplusplus
}
#endif

#endif
