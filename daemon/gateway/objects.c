#include "daemon/gateway/objects.h"

#include <sys/param.h>

#include "daemon/gateway/values.h"
#include "daemon/gateway/waiters.h"
#include "proto/base/error.h"
#include "proto/object/reference.h"

enum {
    DEFAULT_SIZE = 65536 /* of an endpoint, and of a read */
};

struct object {
    struct handle handle;
    tp_endpoint *endpoint; /* or */
    tp_channel *channel;
    struct queue reads;
    struct queue writes;
};

static struct object *object_of(const struct call *call)
{
    return (struct object *)call->handle;
}

/* What has been written is still to arrive, but nothing more is to be taken. */
static tp_status begin_close(struct handle *handle, const Control__Call__Close *order)
{
    struct object *object = (struct object *)handle;
    tp_status status = TP_OK;

    if (order->destroy)
        status = object->endpoint ? tp_endpoint_destroy(object->endpoint)
                                  : tp_channel_destroy(object->channel);
    if (status == TP_OK)
        list_for_each (struct call, call, &object->reads.calls, link)
            queue_interrupt(call, TP_INTERRUPTED);
    return status;
}

static tp_status close_object(struct handle *handle)
{
    struct object *object = (struct object *)handle;

    tp_endpoint_free(object->endpoint);
    tp_channel_free(object->channel);
    return TP_OK;
}

static const struct handle_kind endpoint_kind = {"an endpoint", begin_close, close_object, NULL};
static const struct handle_kind channel_kind = {"a channel", begin_close, close_object, NULL};

static tp_status attach(struct object *object, tp_runtime *runtime, ProtobufCBinaryData document)
{
    AUTO(tp_value_free) tp_value *value = NULL;
    struct reference reference;
    tp_status status =
        reference_from_document(message_characters(document), document.len, 0, &reference);

    if (status != TP_OK || (status = reference_new_value(&reference, &value)) != TP_OK)
        return status;
    if (reference.provider == TP_PROVIDER_CHANNEL)
        return tp_channel_from_reference(runtime, value, &object->channel);
    return tp_endpoint_from_reference(runtime, value, &object->endpoint);
}

static tp_status new_endpoint(struct object *object, tp_runtime *runtime,
                              const Control__Call__NewEndpoint *order)
{
    const tp_endpoint_options options = {.size = sizeof options,
                                         .flags = order->held ? TP_OBJECT_HELD : 0};

    return tp_endpoint_memory(runtime, TP_DUPLEX, order->capacity ?: DEFAULT_SIZE, &options,
                              &object->endpoint);
}

static tp_status new_channel(struct object *object, tp_runtime *runtime,
                             const Control__Call__NewChannel *order)
{
    const tp_object_options options = {sizeof options, order->held ? TP_OBJECT_HELD : 0};

    if (order->unbounded && order->capacity > 0)
        return error_literal(TP_INVALID_ARGUMENT, "an unbounded channel has no capacity");
    return tp_channel_new(runtime, order->unbounded ? TP_UNBOUNDED : order->capacity, &options,
                          &object->channel);
}

static tp_status refer(const struct object *object, tp_direction rights, struct region *region,
                       ProtobufCBinaryData *document)
{
    AUTO(tp_value_free) tp_value *reference = NULL;
    tp_direction held = object->endpoint ? tp_endpoint_rights(object->endpoint)
                                         : tp_channel_rights(object->channel);

    if ((rights & ~held) != 0)
        return TP_OK;
    tp_status status = object->endpoint
                           ? tp_endpoint_reference(object->endpoint, rights, &reference)
                           : tp_channel_reference(object->channel, rights, &reference);
    if (status != TP_OK)
        return status;
    *document = (ProtobufCBinaryData){TP_REFERENCE_SIZE, region_take(region, TP_REFERENCE_SIZE)};
    return document->data ? tp_value_encode(reference, document->data, document->len)
                          : error_no_memory();
}

static tp_status obtain(struct object *object, tp_runtime *runtime, const Control__Call *message)
{
    if (message->body_case == CONTROL__CALL__BODY_NEW_ENDPOINT)
        return new_endpoint(object, runtime, message->new_endpoint);
    if (message->body_case == CONTROL__CALL__BODY_NEW_CHANNEL)
        return new_channel(object, runtime, message->new_channel);
    return attach(object, runtime, message->attach_object);
}

tp_status objects_open(struct call *call, tp_runtime *runtime)
{
    Control__Answer__References references = CONTROL__ANSWER__REFERENCES__INIT;
    ProtobufCBinaryData *documents[] = {&references.read, &references.write, &references.duplex};
    AUTO(free) struct object *object = NULL;
    tp_status status = handle_new(sizeof *object, (void **)&object);

    if (status != TP_OK || (status = obtain(object, runtime, call->message)) != TP_OK)
        return status;
    for (tp_direction rights = TP_READ; status == TP_OK && rights <= TP_DUPLEX; rights++)
        status = refer(object, rights, &call->region, documents[rights - TP_READ]);
    if (status != TP_OK) {
        (void)close_object(&object->handle);
        return status;
    }
    const struct handle_kind *kind = object->endpoint ? &endpoint_kind : &channel_kind;
    queue_init(&object->reads);
    queue_init(&object->writes);
    handle_open(&STEAL(object)->handle, kind, call);
    client_answer(ANSWER(call->message->id, REFERENCES, references, &references));
    call_free(call);
    return TP_OK;
}

static tp_status use_either(struct call *call, uint64_t id)
{
    const struct id_entry *entry = ids_find(id);
    bool is_endpoint = entry && entry->kind == &endpoint_kind;

    return call_use(call, id, is_endpoint ? &endpoint_kind : &channel_kind);
}

/* Memory is taken only once it is the read's turn. */
static tp_status attempt_read(struct call *call, int64_t wait_ms)
{
    tp_endpoint *endpoint = object_of(call)->endpoint;
    size_t most =
        MIN(call->message->read->most ?: DEFAULT_SIZE, tp_endpoint_capacity(endpoint) + 1);

    if (!call->bytes.data && !(call->bytes.data = region_take(&call->region, most)))
        return error_no_memory();
    return tp_endpoint_read(endpoint, call->bytes.data, most, wait_ms, &call->bytes.len);
}

static void conclude_read(struct call *call, tp_status status)
{
    if (status == TP_OK)
        client_answer(ANSWER(call->entry.id, DATA, data, call->bytes));
    else
        client_answer_status(call->entry.id, status, 0);
    call_free(call);
}

tp_status objects_read(struct call *call)
{
    static const struct call_kind kind = {attempt_read, waiter_start, conclude_read};
    tp_status status = call_use(call, call->message->read->endpoint, &endpoint_kind);

    if (status == TP_OK)
        queue_add(&object_of(call)->reads, call, &kind);
    return status;
}

static tp_status attempt_write(struct call *call, int64_t wait_ms)
{
    ProtobufCBinaryData data = call->message->write->data;
    size_t n_left = data.len - call->bytes.len;
    size_t written = 0;
    tp_status status =
        tp_endpoint_write(object_of(call)->endpoint, n_left ? data.data + call->bytes.len : NULL,
                          n_left, wait_ms, &written);

    call->bytes.len += written;
    if (status == TP_OK && written < n_left)
        return error_literal(TP_WOULD_BLOCK, "the endpoint is full");
    return status;
}

tp_status objects_write(struct call *call)
{
    static const struct call_kind kind = {attempt_write, waiter_start, call_answer_status};
    tp_status status = call_use(call, call->message->write->endpoint, &endpoint_kind);

    if (status == TP_OK)
        queue_add(&object_of(call)->writes, call, &kind);
    return status;
}

static tp_status attempt_send(struct call *call, int64_t wait_ms)
{
    const struct object *object = object_of(call);

    return object->endpoint ? tp_endpoint_write_value(object->endpoint, call->value, wait_ms)
                            : tp_channel_send(object->channel, call->value, wait_ms);
}

tp_status objects_send(struct call *call)
{
    static const struct call_kind kind = {attempt_send, waiter_start, call_answer_status};
    const Control__Call__Send *order = call->message->send;
    tp_status status = use_either(call, order->to);

    if (status == TP_OK)
        status = order->value.len > 0 ? value_from_message("the value", order->value, &call->value)
                                      : tp_value_new_null(&call->value);
    if (status == TP_OK)
        queue_add(&object_of(call)->writes, call, &kind);
    return status;
}

static tp_status attempt_receive(struct call *call, int64_t wait_ms)
{
    const struct object *object = object_of(call);

    return object->endpoint ? tp_endpoint_read_value(object->endpoint, wait_ms, &call->value)
                            : tp_channel_receive(object->channel, wait_ms, &call->value);
}

static void conclude_receive(struct call *call, tp_status status)
{
    if (status == TP_OK)
        client_answer_value(call->entry.id, call->value);
    else
        client_answer_status(call->entry.id, status, 0);
    call_free(call);
}

tp_status objects_receive(struct call *call)
{
    static const struct call_kind kind = {attempt_receive, waiter_start, conclude_receive};
    tp_status status = use_either(call, call->message->receive);

    if (status == TP_OK)
        queue_add(&object_of(call)->reads, call, &kind);
    return status;
}

static tp_status attempt_end(struct call *call, int64_t wait_ms)
{
    const struct object *object = object_of(call);

    (void)wait_ms;
    if (object->channel)
        return tp_channel_close(object->channel);
    return tp_endpoint_half_close(object->endpoint,
                                  call->message->end->reading ? TP_READ : TP_WRITE);
}

tp_status objects_end(struct call *call)
{
    static const struct call_kind kind = {attempt_end, waiter_start, call_answer_status};
    const Control__Call__End *order = call->message->end;
    tp_status status = order->reading ? call_use(call, order->handle, &endpoint_kind)
                                      : use_either(call, order->handle);

    if (status == TP_OK && order->reading)
        call_answer_status(call, attempt_end(call, 0));
    else if (status == TP_OK)
        queue_add(&object_of(call)->writes, call, &kind);
    return status;
}
