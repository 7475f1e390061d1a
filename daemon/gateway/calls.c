#include "daemon/gateway/calls.h"

#include "proto/base/cleanup.h"
#include "proto/base/error.h"

enum {
    MOST_HANDLES = 65536,
    MOST_SPARE_CALLS = 1024,
};

static struct call *spare_calls[MOST_SPARE_CALLS];
static size_t n_spare_calls;
static size_t n_calls;
static size_t n_handles;
static struct list ripe = {&ripe, &ripe};

size_t calls_count(void)
{
    return n_calls;
}

static tp_status check_id(uint64_t id)
{
    const struct id_entry *user = ids_find(id);

    if (id == 0)
        return error_literal(TP_INVALID_CONFIGURATION, "a call has no id");
    if (user)
        return error_set(TP_INVALID_CONFIGURATION, "the id %" PRIu64 " is in use, by %s", id,
                         user->kind ? user->kind->name : "a call that is unanswered");
    return ids_reserve();
}

tp_status call_new(const Control__Call *message, struct region *region, struct call **made)
{
    static TEMPLATE struct call blank = {.deadline = {NEVER}};
    tp_status status = check_id(message->id);

    if (status != TP_OK)
        return status;
    struct call *call = n_spare_calls > 0 ? spare_calls[--n_spare_calls] : malloc(sizeof *call);
    if (!call)
        return error_no_memory();
    *call = blank;
    call->entry.id = message->id;
    call->message = message;
    call->region = *region;
    *region = (struct region){0};
    ids_add(&call->entry);
    n_calls++;
    *made = call;
    return TP_OK;
}

void call_lighten(struct call *call)
{
    tp_value_free(STEAL(call->value));
    tp_value_free(STEAL(call->factory_arguments));
    region_release(&call->region);
    call->message = NULL;
}

static void leave_handle(struct call *call)
{
    struct handle *handle = STEAL(call->handle);

    if (handle && --handle->n_calls == 0 && handle->closer)
        list_append(&ripe, &handle->ripe_link);
}

void call_free(struct call *call)
{
    if (call->entry.id != 0)
        ids_remove(&call->entry);
    leave_handle(call);
    if (call->message)
        call_lighten(call);
    if (n_spare_calls < MOST_SPARE_CALLS)
        spare_calls[n_spare_calls++] = call;
    else
        free(call);
    n_calls--;
}

void call_answer_status(struct call *call, tp_status status)
{
    bool writes = call->message && call->message->body_case == CONTROL__CALL__BODY_WRITE;

    client_answer_status(call->message ? call->message->id : call->entry.id, status,
                         writes ? call->bytes.len : 0);
    call_free(call);
}

tp_status call_use(struct call *call, uint64_t id, const struct handle_kind *kind)
{
    struct handle *handle = (struct handle *)ids_find(id);

    if (!handle || !handle->entry.kind)
        return error_set(TP_STALE_CAPABILITY, "%" PRIu64 " is no open handle", id);
    if (kind && handle->entry.kind != kind)
        return error_set(TP_INVALID_ARGUMENT, "the handle %" PRIu64 " is %s, not %s", id,
                         handle->entry.kind->name, kind->name);
    if (handle->closer)
        return error_set(TP_STALE_CAPABILITY, "the handle %" PRIu64 " is being closed", id);
    handle->n_calls++;
    call->handle = handle;
    return TP_OK;
}

tp_status handle_new(size_t size, void **made)
{
    if (n_handles == MOST_HANDLES)
        return error_set(TP_RESOURCE_EXHAUSTED, "a client may have %d handles open: close some",
                         MOST_HANDLES);
    return (*made = calloc(1, size)) ? TP_OK : error_no_memory();
}

void handle_open(struct handle *handle, const struct handle_kind *kind, struct call *call)
{
    handle->entry = (struct id_entry){.id = call->entry.id, .kind = kind};
    ids_remove(&call->entry);
    ids_add(&handle->entry);
    call->entry.id = 0;
    n_handles++;
}

void call_close_handle(struct call *call)
{
    call->handle->closer = call;
    leave_handle(call);
}

void handles_close_ripe(void)
{
    while (!list_is_empty(&ripe)) {
        struct handle *handle = container_of(ripe.next, struct handle, ripe_link);
        list_unlink(&handle->ripe_link);
        ids_remove(&handle->entry);
        n_handles--;
        call_answer_status(handle->closer, handle->entry.kind->close(handle));
        free(handle);
    }
}
