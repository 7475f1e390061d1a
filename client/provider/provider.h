/* A provider and its requests add numbers and records to a scope and its tasks (tasks.c), or to an
 * endpoint and its operations (endpoints.c). Those do all the work and all the waiting. */
#pragma once

#include <taskpool/scope.h>

#include "client/runtime/handles.h"
#include "client/runtime/runtime.h"

struct request {
    struct handle handle;
    struct list link; /* in provider.requests */
    int64_t sequence;
    bool is_observed;

    tp_task *task;

    tp_operation *operation; /* NULL for a request that finished inside its start */
    struct list ended_link;  /* in provider.ended */
    tp_completion finished;
    tp_value *result; /* which `finished` borrows */
};

struct tp_provider {
    struct handle handle;
    struct list link; /* in handles.providers */
    tp_runtime *runtime;
    struct handles *handles;
    const struct provider_type *type;
    struct list requests;
    int64_t n_accepted;

    tp_scope *scope;
    tp_pool *pool;       /* NULL for a scope on another provider's pool */
    int64_t pool_handle; /* that provider's */

    tp_endpoint *endpoint;
    bool is_creator;
    struct list ended; /* to be handed over before any that the endpoint still has */
};

struct backend {
    tp_status (*open)(tp_provider *provider, const tp_value *configuration,
                      const tp_pool_options *options);
    tp_status (*start)(tp_provider *provider, const tp_value *envelope, int64_t wait_ms,
                       struct request *request);
    tp_status (*next)(tp_provider *provider, int64_t wait_ms, struct request **request);
    void (*close)(tp_provider *provider, tp_close_mode mode);
    tp_status (*wait)(struct request *request, int64_t wait_ms, const tp_completion **completion);
    tp_status (*cancel)(struct request *request, const tp_value *reason);
    void (*release)(struct request *request); /* of one that has ended */
};

struct provider_type {
    int64_t number;
    int64_t capabilities;
    const struct backend *backend;
};

extern const struct backend task_backend;
extern const struct backend endpoint_backend;

/* How every call on a provider begins. */
tp_status provider_check(const tp_provider *provider);

/* Leaves its task or operation alone. */
void request_free(struct request *request);
