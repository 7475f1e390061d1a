/* A request's life: started, observed, released. */
#include <inttypes.h>

#include "client/provider/provider.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

static tp_status check_call(const tp_provider *provider, int64_t wait_ms)
{
    return wait_ms < TP_FOREVER ? error_bad_wait(wait_ms) : provider_check(provider);
}

static tp_status request_new(tp_provider *provider, struct request **made)
{
    struct handles *handles = provider->handles;
    AUTO(free) struct request *request = calloc(1, sizeof *request);

    if (!request)
        return error_no_memory();
    request->handle = (struct handle){.provider = provider, .is_ticket = true};
    list_init(&request->ended_link);
    lock_acquire(&handles->lock);
    tp_status status = handles_add(handles, &request->handle);
    lock_release(&handles->lock);
    if (status != TP_OK)
        return status;
    list_append(&provider->requests, &request->link);
    *made = STEAL(request);
    return TP_OK;
}

/* After this no other thread is cancelling it, or can. */
static void withdraw_ticket(struct request *request)
{
    struct handles *handles = request->handle.provider->handles;

    lock_acquire(&handles->lock);
    handles_remove(handles, &request->handle);
    lock_release(&handles->lock);
}

void request_free(struct request *request)
{
    withdraw_ticket(request);
    list_unlink(&request->link);
    tp_value_free(request->result);
    free(request);
}

/* Needs the lock of the handles. */
static tp_status find_locked(const tp_provider *provider, tp_request ticket,
                             struct request **request)
{
    struct handle *handle;
    tp_status status = handles_find(provider->handles, ticket, true, &handle);

    if (status != TP_OK)
        return status;
    if (handle->provider != provider)
        return error_set(TP_UNKNOWN_TICKET, "the request %" PRId64 " is another provider's",
                         ticket);
    *request = container_of(handle, struct request, handle);
    return TP_OK;
}

/* For the provider's own thread, which alone frees requests. */
static tp_status find(const tp_provider *provider, tp_request ticket, int64_t wait_ms,
                      struct request **request)
{
    tp_status status = check_call(provider, wait_ms);

    if (status != TP_OK)
        return status;
    lock_acquire(&provider->handles->lock);
    status = find_locked(provider, ticket, request);
    lock_release(&provider->handles->lock);
    return status;
}

tp_status tp_provider_start(tp_provider *provider, const tp_value *envelope, int64_t wait_ms,
                            tp_request *request)
{
    struct request *made;
    tp_status status = check_call(provider, wait_ms);

    if (status == TP_OK && (!envelope || !request))
        status = error_null("the envelope or the place for the request");
    /* The ticket comes first, as nothing may fail once the work has begun. */
    if (status != TP_OK || (status = request_new(provider, &made)) != TP_OK)
        return status;
    if ((status = provider->type->backend->start(provider, envelope, wait_ms, made)) != TP_OK) {
        request_free(made);
        return status;
    }
    made->sequence = ++provider->n_accepted;
    *request = made->handle.number;
    return TP_OK;
}

tp_status tp_provider_start_encoded(tp_provider *provider, const void *envelope, size_t size,
                                    int64_t wait_ms, tp_request *request)
{
    tp_value *decoded = NULL;
    tp_status status = check_call(provider, wait_ms);

    if (status == TP_OK)
        status = tp_value_decode_in_place(envelope, size, &decoded);
    if (status == TP_OK)
        status = tp_provider_start(provider, decoded, wait_ms, request);
    tp_value_free(decoded);
    return status;
}

tp_status tp_provider_next(tp_provider *provider, int64_t wait_ms, tp_request *request)
{
    struct request *ended;
    tp_status status =
        request ? check_call(provider, wait_ms) : error_null("the place for the request");

    if (status == TP_OK)
        status = provider->type->backend->next(provider, wait_ms, &ended);
    if (status == TP_NOTHING_OUTSTANDING)
        return error_literal(status, "the provider has no request left to hand over");
    if (status != TP_OK)
        return status;
    ended->is_observed = true;
    *request = ended->handle.number;
    return TP_OK;
}

static tp_status observe(tp_provider *provider, tp_request ticket, int64_t wait_ms,
                         struct request **request, const tp_completion **completion)
{
    tp_status status = find(provider, ticket, wait_ms, request);

    if (status == TP_OK)
        status = provider->type->backend->wait(*request, wait_ms, completion);
    if (status == TP_OK)
        (*request)->is_observed = true;
    return status;
}

tp_status tp_request_wait(tp_provider *provider, tp_request request, int64_t wait_ms,
                          const tp_completion **completion)
{
    const tp_completion *seen = &completion_none;
    struct request *found;
    tp_status status = observe(provider, request, wait_ms, &found, &seen);

    if (completion)
        *completion = seen;
    return status;
}

tp_status tp_request_document(tp_provider *provider, tp_request request, tp_document_form form,
                              tp_value **document)
{
    const tp_completion *completion;
    struct request *found;
    tp_status status = observe(provider, request, 0, &found, &completion);

    if (status != TP_OK)
        return status;
    return tp_completion_document(completion, provider->type->number, found->sequence, request,
                                  form, document);
}

tp_status tp_request_cancel(tp_provider *provider, tp_request request, const tp_value *reason)
{
    struct request *found;
    tp_status status = provider_check(provider);

    if (status != TP_OK)
        return status;
    lock_acquire(&provider->handles->lock);
    status = find_locked(provider, request, &found);
    if (status == TP_OK)
        status = provider->type->backend->cancel(found, reason);
    lock_release(&provider->handles->lock);
    return status;
}

tp_status tp_request_release(tp_provider *provider, tp_request request)
{
    struct request *found;
    tp_status status = find(provider, request, 0, &found);

    if (status != TP_OK)
        return status;
    if (!found->is_observed)
        return error_literal(TP_WOULD_BLOCK, "no wait has seen the request end yet");
    withdraw_ticket(found);
    provider->type->backend->release(found);
    request_free(found);
    return TP_OK;
}
