/* Making, attaching and closing adapters. */
#include "client/endpoint/adapter.h"

#include "client/endpoint/operation.h"
#include "client/station/context.h"
#include "proto/base/options.h"

tp_status adapter_refuse(const tp_endpoint *endpoint, uint32_t right, int64_t wait_ms)
{
    if (!endpoint)
        return error_null("the endpoint");
    if (wait_ms < TP_FOREVER)
        return error_bad_wait(wait_ms);
    if ((right & ~endpoint->hold.rights) != 0)
        return error_set(TP_INVALID_ARGUMENT, "this adapter has no right to %s",
                         right & ~endpoint->hold.rights & TP_READ ? "read" : "write");
    return owner_check(&endpoint->hold.link->owner);
}

void adapter_close(tp_endpoint *endpoint, bool is_abandoned)
{
    if (!endpoint || (endpoint->hold.link && !*endpoint->hold.link->owner.is_here))
        return;
    list_unlink(&endpoint->belonging.link);
    agenda_free(endpoint->agenda);
    if (!endpoint->header)
        hold_release(&endpoint->hold, CONTROL__RELEASE__MANNER__UNUSED);
    else
        hold_release(&endpoint->hold, is_abandoned ? CONTROL__RELEASE__MANNER__ABANDONED
                                                   : CONTROL__RELEASE__MANNER__CLOSED);
    free(endpoint->sink);
    memory_unmap(&endpoint->mapping);
    free(endpoint->arrival.value);
    free(endpoint);
}

void tp_endpoint_free(tp_endpoint *endpoint)
{
    adapter_close(endpoint, false);
}

DEFINE_CLEANUP(tp_endpoint *, tp_endpoint_free)

static void hear(struct subscriber *subscriber)
{
    atomic_thread_fence(memory_order_seq_cst);
    source_notify(&container_of(subscriber, tp_endpoint, hold.subscriber)->source);
}

static tp_status map(tp_endpoint *endpoint, int memory)
{
    size_t ring_size = endpoint->hold.ring_size;

    if (endpoint->hold.size > ring_size || ring_size > TP_MAX_ENDPOINT_CAPACITY ||
        (ring_size & (ring_size - 1)) != 0)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor's answer makes no sense");
    tp_status status = memory_map_mirrored(&endpoint->mapping, memory, ENDPOINT_RING_AT, ring_size);

    if (status != TP_OK)
        return status;
    endpoint->header = (void *)endpoint->mapping.bytes;
    endpoint->ring = endpoint->mapping.bytes + ENDPOINT_RING_AT;
    endpoint->mask = ring_size - 1;
    endpoint->capacity = endpoint->hold.size;
    for (enum side side = SIDE_READ; side <= SIDE_WRITE; side++)
        endpoint->cursors[side].peer = atomic_load(&endpoint->header->sides[!side].position);
    hold_place_source(&endpoint->hold, &endpoint->source);
    hold_subscribe(&endpoint->hold, hear);
    return TP_OK;
}

/* Creates by `order`, or else attaches by `reference`. */
static tp_status adapter_new(tp_runtime *runtime, Control__CreateObject *order,
                             const struct reference *reference, tp_endpoint **made)
{
    AUTO(close) int memory = -1;

    if (!made)
        return error_null("the place for the endpoint");
    AUTO(tp_endpoint_free)
    tp_endpoint *endpoint = aligned_alloc(_Alignof(tp_endpoint), sizeof *endpoint);
    if (!endpoint)
        return error_no_memory();
    *endpoint = (tp_endpoint){0};
    list_init(&endpoint->belonging.link);
    source_init(&endpoint->source, NULL);
    tp_status status = order ? hold_create(&endpoint->hold, runtime, order, NULL, &memory)
                             : hold_attach(&endpoint->hold, runtime, reference, &memory);
    if (status == TP_OK && (status = map(endpoint, memory)) == TP_OK)
        *made = STEAL(endpoint);
    return status;
}

static tp_status check_options(const tp_endpoint_options *options, size_t capacity)
{
    if ((options->flags & ~TP_OBJECT_HELD) != 0)
        return error_set(TP_INVALID_ARGUMENT, "unknown endpoint flags %#x", options->flags);
    if (options->initial_size > 0 && !options->initial)
        return error_null("the initial bytes");
    if (capacity > 0 && options->initial_size > capacity)
        return error_set(TP_RESOURCE_EXHAUSTED, "%zu initial bytes do not fit a capacity of %zu",
                         options->initial_size, capacity);
    return TP_OK;
}

tp_status tp_endpoint_memory(tp_runtime *runtime, tp_direction direction, size_t capacity,
                             const tp_endpoint_options *options, tp_endpoint **endpoint)
{
    Control__CreateObject order = CONTROL__CREATE_OBJECT__INIT;
    tp_endpoint_options chosen;
    tp_status status = options_read(&chosen, sizeof chosen, options, "tp_endpoint_options");

    if (status != TP_OK || (status = check_options(&chosen, capacity)) != TP_OK)
        return status;
    order.rights = direction;
    order.size = capacity;
    order.maker = current.task ? post_identity(current.task->post) : 0;
    order.is_held = (chosen.flags & TP_OBJECT_HELD) != 0;
    status = adapter_new(runtime, &order, NULL, endpoint);
    if (status != TP_OK || chosen.initial_size == 0)
        return status;

    /* Nobody else can have it yet. */
    struct object_header *header = (*endpoint)->header;
    memcpy((*endpoint)->ring, chosen.initial, chosen.initial_size);
    atomic_store(&header->sides[SIDE_WRITE].position, chosen.initial_size);
    atomic_store(&header->state, ENDPOINT_WRITE_CLOSED);
    return TP_OK;
}

tp_status tp_endpoint_null(tp_runtime *runtime, tp_direction direction, tp_endpoint **endpoint)
{
    Control__CreateObject order = CONTROL__CREATE_OBJECT__INIT;

    order.kind = CONTROL__OBJECT_KIND__NULL_ENDPOINT;
    order.rights = direction;
    return adapter_new(runtime, &order, NULL, endpoint);
}

tp_status tp_endpoint_from_reference(tp_runtime *runtime, const tp_value *reference,
                                     tp_endpoint **endpoint)
{
    struct reference token;
    tp_status status = reference_from_value(reference, PROVIDER_ENDPOINT, &token);

    return status == TP_OK ? adapter_new(runtime, NULL, &token, endpoint) : status;
}

tp_status tp_endpoint_from_encoded_reference(tp_runtime *runtime, const void *document, size_t size,
                                             tp_endpoint **endpoint)
{
    struct reference token;
    tp_status status = reference_from_document(document, size, PROVIDER_ENDPOINT, &token);

    return status == TP_OK ? adapter_new(runtime, NULL, &token, endpoint) : status;
}

static void let_go(struct belonging *belonging, bool has_failed)
{
    adapter_close(container_of(belonging, tp_endpoint, belonging), has_failed);
}

tp_status tp_context_endpoint(tp_context *context, const tp_value *reference,
                              tp_endpoint **endpoint)
{
    tp_runtime *runtime;
    tp_status status = tp_context_runtime(context, &runtime);

    if (status == TP_OK &&
        (status = tp_endpoint_from_reference(runtime, reference, endpoint)) == TP_OK)
        context_adopt(context, &(*endpoint)->belonging, let_go);
    return status;
}

tp_status tp_endpoint_reference(tp_endpoint *endpoint, tp_direction rights, tp_value **reference)
{
    tp_status status =
        reference ? adapter_check(endpoint, 0, 0) : error_null("the place for the reference");

    return status == TP_OK ? hold_reference(&endpoint->hold, rights, reference) : status;
}

tp_direction tp_endpoint_rights(const tp_endpoint *endpoint)
{
    return endpoint ? endpoint->hold.rights : 0;
}

size_t tp_endpoint_capacity(const tp_endpoint *endpoint)
{
    return endpoint ? endpoint->capacity : 0;
}

static bool may_another_write(const tp_endpoint *endpoint)
{
    const struct object_header *header = endpoint->header;
    uint32_t n_slots = atomic_load(&header->n_slots);

    for (uint32_t slot = 0; slot < n_slots && slot < TP_MAX_ADAPTERS; slot++)
        if (slot != endpoint->hold.slot && atomic_load(&header->adapters[slot].bell) != 0 &&
            adapter_roles(&header->adapters[slot]) != TP_READ)
            return true;
    return false;
}

tp_status tp_endpoint_half_close(tp_endpoint *endpoint, tp_direction sides)
{
    if (sides < TP_READ || sides > TP_DUPLEX)
        return error_set(TP_INVALID_ARGUMENT, "a direction is 1, 2 or 3, not %u", sides);
    tp_status status = adapter_check(endpoint, sides, 0);
    if (status != TP_OK)
        return status;
    /* Only the supervisor can tell that no other writer has died, so that the end is a clean one.
     */
    bool must_ask =
        (sides & TP_WRITE) && (may_another_write(endpoint) || link_is_lost(endpoint->hold.link));
    header_change(endpoint->header, adapter_bells(endpoint), must_ask ? sides & TP_READ : sides, 0);
    if (!must_ask)
        return TP_OK;

    Control__OfHold of_hold = CONTROL__OF_HOLD__INIT;
    Control__Frame frame = CONTROL_FRAME(END_STREAM, end_stream, &of_hold);
    of_hold.hold = endpoint->hold.number;
    return link_call(endpoint->hold.link, &frame, NULL, NULL);
}

tp_status tp_endpoint_cancel(tp_endpoint *endpoint)
{
    tp_status status = adapter_check(endpoint, 0, 0);

    if (status != TP_OK)
        return status;
    agenda_cancel(endpoint->agenda);
    atomic_fetch_add(&endpoint->n_cancels, 1);
    hold_ring(&endpoint->hold);
    return TP_OK;
}

tp_status tp_endpoint_destroy(tp_endpoint *endpoint)
{
    tp_status status = adapter_check(endpoint, 0, 0);

    return status == TP_OK ? hold_destroy(&endpoint->hold) : status;
}
