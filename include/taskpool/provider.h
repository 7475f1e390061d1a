/* Providers: pools, scopes and endpoints behind one set of calls that take cREXX's records. See
 * tp_provider(3).
 *
 * A provider has one thread at a time, but any thread may cancel a request until the close begins.
 */
#ifndef TASKPOOL_PROVIDER_H
#define TASKPOOL_PROVIDER_H

#include <taskpool/pool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Provider types. */
#define TP_PROVIDER_LOCAL 1
#define TP_PROVIDER_PROCESS 2
#define TP_PROVIDER_REMOTE 3
#define TP_PROVIDER_ENDPOINT 4

/* Capabilities. Every type has the first four, and endpoints have the next three too. */
#define TP_CAN_BOUND_ADMISSION 0x001
#define TP_CAN_CANCEL 0x002
#define TP_CAN_KEEP_DEADLINES 0x004
#define TP_CAN_ORDER_COMPLETIONS 0x008
#define TP_CAN_STREAM 0x010
#define TP_CAN_MOVE_BYTES 0x020
#define TP_CAN_BE_CHILD_STDIO 0x040
#define TP_CAN_ISOLATE_TASKS 0x100
#define TP_CAN_REACH_HOSTS 0x200

typedef struct tp_provider tp_provider;

/* A ticket: positive, and never issued twice. A call that takes one may give:
 *   TP_STALE_CAPABILITY  it was released, or its provider closed
 *   TP_WRONG_OWNER       it is another runtime's
 *   TP_UNKNOWN_TICKET    it is another provider's */
typedef int64_t tp_request;

typedef enum tp_close_mode {
    TP_CLOSE_DRAIN = 1,
    TP_CLOSE_CANCEL = 2,
} tp_close_mode;

typedef enum tp_document_form {
    TP_FORM_FULL = 0,  /* all that the completion says */
    TP_FORM_CREXX = 1, /* the bytes that cREXX writes, which say less of a failure */
} tp_document_form;

/* Checks, in this order, the sign of `required`, the type, the capabilities and the configuration.
 * `options` says what a pool's workers run; for a named pool, a scope or an endpoint it is NULL. */
tp_status tp_provider_open(tp_runtime *runtime, int64_t type, int64_t required,
                           const tp_value *configuration, const tp_pool_options *options,
                           tp_provider **provider);
tp_status tp_provider_open_encoded(tp_runtime *runtime, int64_t type, int64_t required,
                                   const void *configuration, size_t size,
                                   const tp_pool_options *options, tp_provider **provider);

/* All that its type offers. */
int64_t tp_provider_capabilities(const tp_provider *provider);

/* The value of kind TP_KIND_CAPABILITY by which a scope's configuration names its pool. */
tp_status tp_provider_value(const tp_provider *provider, tp_value **value);

/* An envelope for a task. `request` and `factory_arguments` are copied, and may be NULL. */
tp_status tp_envelope_new_task(const char *target, const tp_value *request,
                               const tp_value *factory_arguments, tp_value **envelope);

/* Copies the envelope. For a task, `wait_ms` is the wait for admission; for an endpoint it is the
 * operation's own timeout, and the call never blocks. A refusal issues no ticket. */
tp_status tp_provider_start(tp_provider *provider, const tp_value *envelope, int64_t wait_ms,
                            tp_request *request);
tp_status tp_provider_start_encoded(tp_provider *provider, const void *envelope, size_t size,
                                    int64_t wait_ms, tp_request *request);

/* Hands over each request once, in the order in which they end. With none left to hand over it
 * gives TP_NOTHING_OUTSTANDING at once. */
tp_status tp_provider_next(tp_provider *provider, int64_t wait_ms, tp_request *request);

/* Waits for all requests to end, after cancelling them or not, and frees the provider with them. */
tp_status tp_provider_close(tp_provider *provider, tp_close_mode mode);

/* As tp_task_wait and tp_task_cancel. */
tp_status tp_request_wait(tp_provider *provider, tp_request request, int64_t wait_ms,
                          const tp_completion **completion);
tp_status tp_request_cancel(tp_provider *provider, tp_request request, const tp_value *reason);

/* TP_WOULD_BLOCK, with nothing changed, until a wait has seen the request end. */
tp_status tp_request_release(tp_provider *provider, tp_request request);

/* A record "crexx.channel.completion". A result that is too large or deep to go into one is
 * TP_PROVIDER_FAILURE, and stays in the completion. The first call polls, as a wait of 0 does. */
tp_status tp_request_document(tp_provider *provider, tp_request request, tp_document_form form,
                              tp_value **document);
tp_status tp_completion_document(const tp_completion *completion, int64_t type, int64_t sequence,
                                 tp_request request, tp_document_form form, tp_value **document);

#ifdef __cplusplus
}
#endif

#endif
