/* A task, an endpoint's operation or a channel's request. Once it is seen to have ended, it keeps a
 * copy of its completion, which so outlasts whatever it was started on. A .completion is then this
 * same handle, and one that was never started is the sentinel. */
#pragma once

#include "handle.h"

struct request;

struct request_kind {
    tp_status (*wait)(struct request *request, int64_t wait_ms, const tp_completion **completion);
    tp_status (*cancel)(struct request *request, const tp_value *reason);
    /* Frees the library's side if it has ended. */
    void (*let_go)(struct request *request);
};

struct request {
    struct handle handle;
    const struct request_kind *kind;
    struct handle *owner; /* held, or NULL */
    union {
        tp_task *task;
        tp_operation *operation;
        tp_request ticket;
    };
    bool is_live;

    tp_state state;
    int error_code;
    char *message;     /* NULL for none */
    tp_value *value;   /* likewise */
    tp_value *details; /* likewise */
};

/* The caller sets `is_live` while the library has it. NULL without memory. */
struct request *request_new(const struct request_kind *kind, void *owner, slot into);

/* Copies the completion, and lets go of the library's side if it can. */
tp_status request_settle(struct request *request, const tp_completion *completion);

/* If the status is that of a wait that found nothing. Any other it gives back. */
tp_status set_sentinel(slot into, tp_status status);
