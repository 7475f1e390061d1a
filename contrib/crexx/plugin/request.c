#include "request.h"

#include <stdlib.h>
#include <string.h>

#include "value.h"

static void destroy(void *handle)
{
    struct request *request = handle;

    if (request->is_live)
        request->kind->let_go(request);
    handle_drop(request->owner);
    free(request->message);
    tp_value_free(request->value);
    tp_value_free(request->details);
}

static const struct handle_type request_type = {"task or request", sizeof(struct request), destroy,
                                                NULL};

struct request *request_new(const struct request_kind *kind, void *owner, slot into)
{
    struct request *request = handle_new(&request_type, into);

    if (request) {
        request->kind = kind;
        request->owner = handle_hold(owner);
    }
    return request;
}

/* Leaves a copy that an earlier attempt has made. */
static tp_status keep(const tp_value *value, tp_value **copy)
{
    return *copy || tp_value_kind(value) == TP_KIND_NULL ? TP_OK : tp_value_copy(value, copy);
}

static bool may_hold_reference(const tp_value *value)
{
    tp_kind kind = tp_value_kind(value);

    return kind == TP_KIND_REFERENCE || kind == TP_KIND_ARRAY || kind == TP_KIND_RECORD;
}

tp_status request_settle(struct request *request, const tp_completion *completion)
{
    const char *message = tp_completion_message(completion);
    tp_status status = keep(tp_completion_value(completion), &request->value);

    if (status != TP_OK ||
        (status = keep(tp_completion_details(completion), &request->details)) != TP_OK)
        return status;
    if (message[0] != '\0' && !(request->message = strdup(message)))
        return no_memory();
    request->state = tp_completion_state(completion);
    request->error_code = tp_completion_error_code(completion);
    /* What a task has kept for the references in its result lasts only until its release. */
    request->is_live = may_hold_reference(tp_completion_value(completion));
    if (!request->is_live)
        request->kind->let_go(request);
    return TP_OK;
}

tp_status set_sentinel(slot into, tp_status status)
{
    if (status != TP_WOULD_BLOCK && status != TP_TIMEOUT && status != TP_NOTHING_OUTSTANDING)
        return status;
    return handle_new(&request_type, into) ? TP_OK : no_memory();
}

/* `arg` has the request, the time and the completion. */
static tp_status wait_for(slot *arg)
{
    int64_t wait_ms = get_integer(arg[1]);
    const tp_completion *completion;
    struct request *request;
    tp_status status = handle_get(arg[0], &request_type, &request);

    if (status != TP_OK)
        return status;
    if (wait_ms < TP_FOREVER)
        return refuse(TP_INVALID_ARGUMENT, "a time is -1, 0 or more milliseconds");
    if (request->state == TP_STATE_NONE) {
        if ((status = request->kind->wait(request, wait_ms, &completion)) != TP_OK)
            return set_sentinel(arg[2], status);
        status = request_settle(request, completion);
    }
    return status == TP_OK ? set_handle(arg[2], handle_hold(request)) : status;
}

/* `arg` has the request and the reason. */
static tp_status cancel(slot *arg)
{
    struct request *request;
    tp_status status = handle_get(arg[0], &request_type, &request);

    if (status == TP_OK && request->state == TP_STATE_NONE)
        status = request->kind->cancel(request, get_optional_value(arg[1]));
    return status == TP_ALREADY_TERMINAL ? TP_OK : status;
}

NATIVE(wait_for_task, ".void", SELF(task) ",ms=.int," INTO(completion))
{
    return wait_for(arg);
}

NATIVE(cancel_task, ".void", SELF(task) ",reason=" CLASS(channelvalue))
{
    return cancel(arg);
}

NATIVE(wait_for_request, ".void", SELF(channelrequest) ",ms=.int," INTO(completion))
{
    return wait_for(arg);
}

NATIVE(cancel_request, ".void", SELF(channelrequest) ",reason=" CLASS(channelvalue))
{
    return cancel(arg);
}

static const struct request *get_completion(slot from)
{
    static const struct request sentinel;
    const struct handle *handle = get_handle(from);

    return handle && handle->type == &request_type ? (const struct request *)handle : &sentinel;
}

NATIVE(state, ".int", SELF(completion))
{
    return set_integer(result, get_completion(arg[0])->state);
}

NATIVE(error_code, ".int", SELF(completion))
{
    return set_integer(result, get_completion(arg[0])->error_code);
}

NATIVE(message, ".binary", SELF(completion))
{
    const char *message = get_completion(arg[0])->message;

    return set_text(result, message ? message : "");
}

NATIVE(has_value, ".int", SELF(completion))
{
    return set_integer(result, get_completion(arg[0])->value != NULL);
}

NATIVE(value, ".void", SELF(completion) "," INTO(channelvalue))
{
    const struct request *ended = get_completion(arg[0]);

    if (!ended->value)
        return refuse(TP_INVALID_ARGUMENT, "the completion has no value (%s%s%s)",
                      tp_state_name(ended->state), ended->message ? ": " : "",
                      ended->message ? ended->message : "");
    return set_view(arg[1], ended->value, get_handle(arg[0]));
}

NATIVE(details, ".void", SELF(completion) "," INTO(channelvalue))
{
    const tp_value *details = get_completion(arg[0])->details;

    return set_view(arg[1], details ? details : null_value, get_handle(arg[0]));
}
