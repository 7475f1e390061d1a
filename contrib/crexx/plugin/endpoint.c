/* .byteendpoint. */
#include "request.h"
#include "value.h"
#include "worker.h"

struct endpoint {
    struct handle handle;
    tp_endpoint *adapter; /* NULL once closed, which frees its operations */
    bool is_the_tasks;
};

static void destroy(void *handle)
{
    tp_endpoint_free(((struct endpoint *)handle)->adapter);
}

/* The library has closed it, in a way that tells the other side if the task failed. */
static void outlive_task(void *handle)
{
    struct endpoint *endpoint = handle;

    if (endpoint->is_the_tasks)
        endpoint->adapter = NULL;
}

static const struct handle_type endpoint_type = {"endpoint", sizeof(struct endpoint), destroy,
                                                 outlive_task};

static tp_status set_endpoint(slot into, tp_endpoint *adapter, bool is_the_tasks)
{
    struct endpoint *endpoint = handle_new(&endpoint_type, into);

    if (!endpoint) {
        tp_endpoint_free(adapter);
        return no_memory();
    }
    endpoint->adapter = adapter;
    endpoint->is_the_tasks = is_the_tasks;
    handle_pin(endpoint);
    return TP_OK;
}

static tp_status get_open_endpoint(slot from, struct endpoint **endpoint)
{
    tp_status status = handle_get(from, &endpoint_type, endpoint);

    return status != TP_OK || (*endpoint)->adapter
               ? status
               : refuse(TP_INVALID_ARGUMENT, "the endpoint is closed");
}

static tp_status get_direction(slot from, tp_direction *direction)
{
    size_t number = 0;
    tp_status status = get_size(from, "a direction", TP_DUPLEX, &number);

    *direction = (tp_direction)number;
    return status;
}

NATIVE(open_memory, ".void", INTO(byteendpoint) ",direction=.int,capacity=.int,initial=.binary")
{
    struct bytes initial = get_bytes(arg[3]);
    tp_endpoint_options options = {
        .size = sizeof options, .initial = initial.at, .initial_size = initial.size};
    tp_direction direction;
    tp_endpoint *adapter;
    tp_runtime *runtime;
    size_t capacity;
    tp_status status;

    if ((status = get_direction(arg[1], &direction)) != TP_OK ||
        (status = get_size(arg[2], "an endpoint's capacity", TP_MAX_ENDPOINT_CAPACITY,
                           &capacity)) != TP_OK ||
        (status = get_runtime(&runtime)) != TP_OK ||
        (status = tp_endpoint_memory(runtime, direction, capacity, &options, &adapter)) != TP_OK)
        return status;
    return set_endpoint(arg[0], adapter, false);
}

NATIVE(attach_endpoint, ".void", INTO(byteendpoint) ",shared=" CLASS(channelvalue))
{
    tp_endpoint *adapter;
    tp_runtime *runtime;
    tp_status status = get_runtime(&runtime);

    if (status == TP_OK)
        status = tp_endpoint_from_reference(runtime, get_value(arg[1]), &adapter);
    return status == TP_OK ? set_endpoint(arg[0], adapter, false) : status;
}

NATIVE(attach_encoded, ".void", INTO(byteendpoint) ",document=.binary")
{
    struct bytes document = get_bytes(arg[1]);
    tp_endpoint *adapter;
    tp_runtime *runtime;
    tp_status status = get_runtime(&runtime);

    if (status == TP_OK)
        status = tp_endpoint_from_encoded_reference(runtime, document.at, document.size, &adapter);
    return status == TP_OK ? set_endpoint(arg[0], adapter, false) : status;
}

NATIVE(attach_for_task, ".void", INTO(byteendpoint) ",shared=" CLASS(channelvalue))
{
    tp_endpoint *adapter;
    tp_context *context;
    tp_status status = get_context(&context);

    if (status == TP_OK)
        status = tp_context_endpoint(context, get_value(arg[1]), &adapter);
    return status == TP_OK ? set_endpoint(arg[0], adapter, true) : status;
}

/* With `rights` 0, it has all the adapter's. */
NATIVE(endpoint_reference, ".void", SELF(byteendpoint) ",rights=.int," INTO(channelvalue))
{
    struct endpoint *endpoint;
    tp_direction rights;
    tp_status status = get_open_endpoint(arg[0], &endpoint);

    if (status != TP_OK || (status = get_direction(arg[1], &rights)) != TP_OK)
        return status;
    return SET_NEW_VALUE(arg[2], tp_endpoint_reference, endpoint->adapter,
                         rights ? rights : tp_endpoint_rights(endpoint->adapter));
}

static bool is_stale(const struct request *request)
{
    return !((const struct endpoint *)request->owner)->adapter;
}

static tp_status wait_for_operation(struct request *request, int64_t wait_ms,
                                    const tp_completion **completion)
{
    return is_stale(request) ? refuse(TP_STALE_CAPABILITY, "the request's endpoint is closed")
                             : tp_operation_wait(request->operation, wait_ms, completion);
}

static tp_status cancel_operation(struct request *request, UNUSED const tp_value *reason)
{
    return is_stale(request) ? TP_OK : tp_operation_cancel(request->operation);
}

/* One that is still pending goes on, and is freed with its endpoint. */
static void release_operation(struct request *request)
{
    if (!is_stale(request))
        (void)tp_operation_release(request->operation);
}

static const struct request_kind operation_kind = {wait_for_operation, cancel_operation,
                                                   release_operation};

/* `arg` has the endpoint, what to move, the timeout and the request. */
static tp_status prepare(slot *arg, tp_endpoint **adapter, struct request **request)
{
    struct endpoint *endpoint;
    tp_status status = get_open_endpoint(arg[0], &endpoint);

    if (status != TP_OK)
        return status;
    *adapter = endpoint->adapter;
    *request = request_new(&operation_kind, endpoint, arg[3]);
    return *request ? TP_OK : no_memory();
}

NATIVE(start_write, ".void", SELF(byteendpoint) ",bytes=.binary,ms=.int," INTO(channelrequest))
{
    struct bytes bytes = get_bytes(arg[1]);
    struct request *request;
    tp_endpoint *adapter;
    tp_status status = prepare(arg, &adapter, &request);

    if (status != TP_OK)
        return status;
    status = tp_endpoint_start_write(adapter, bytes.at, bytes.size, get_integer(arg[2]),
                                     &request->operation);
    request->is_live = status == TP_OK;
    return status;
}

NATIVE(start_read, ".void", SELF(byteendpoint) ",most=.int,ms=.int," INTO(channelrequest))
{
    struct request *request;
    tp_endpoint *adapter;
    size_t most;
    tp_status status = get_size(arg[1], "the size of a read", TP_MAX_ENDPOINT_CAPACITY, &most);

    if (status != TP_OK || (status = prepare(arg, &adapter, &request)) != TP_OK)
        return status;
    status = tp_endpoint_start_read(adapter, most, get_integer(arg[2]), &request->operation);
    request->is_live = status == TP_OK;
    return status;
}

NATIVE(half_close, ".void", SELF(byteendpoint) ",direction=.int")
{
    struct endpoint *endpoint;
    tp_direction sides;
    tp_status status = get_open_endpoint(arg[0], &endpoint);

    if (status == TP_OK)
        status = get_direction(arg[1], &sides);
    return status == TP_OK ? tp_endpoint_half_close(endpoint->adapter, sides) : status;
}

NATIVE(cancel_endpoint, ".void", SELF(byteendpoint))
{
    struct endpoint *endpoint;
    tp_status status = get_open_endpoint(arg[0], &endpoint);

    return status == TP_OK ? tp_endpoint_cancel(endpoint->adapter) : status;
}

NATIVE(close_endpoint, ".void", SELF(byteendpoint))
{
    struct endpoint *endpoint;
    tp_status status = get_open_endpoint(arg[0], &endpoint);

    if (status != TP_OK)
        return status;
    tp_endpoint_free(endpoint->adapter);
    endpoint->adapter = NULL;
    handle_unpin(endpoint);
    return TP_OK;
}
