#include "client/codec/layout.h"
#include "client/endpoint/block.h"
#include "client/endpoint/values.h"
#include "proto/value/format.h"
#include "proto/value/validate.h"

struct departure {
    const tp_value *value;
    bool has_begun;
    uint8_t header[VALUE_PAYLOAD_OFFSET];
    struct transfer parts[2];
};

static inline tp_status write_small(tp_endpoint *endpoint, size_t size,
                                    void (*store)(const void *source, uint8_t *document),
                                    const void *source, struct obstacle *obstacle)
{
    struct span room;
    tp_status status = side_enter(endpoint, SIDE_WRITE, obstacle);

    if (status != TP_OK)
        return status;
    status = side_measure(endpoint, SIDE_WRITE, size, size, &room, obstacle);
    if (status == TP_OK) {
        store(source, room.bytes);
        side_commit(endpoint, SIDE_WRITE, room.position + size);
        side_warm_room(endpoint, &room, size);
    }
    side_leave(endpoint, SIDE_WRITE, status == TP_OK);
    return status;
}

static void store_value(const void *value, uint8_t *document)
{
    (void)tp_value_encode(value, document, SIZE_MAX);
}

static tp_status write_small_step(tp_endpoint *endpoint, void *job, struct obstacle *obstacle)
{
    const tp_value *value = job;

    return write_small(endpoint, VALUE_PAYLOAD_OFFSET + value->size, store_value, value, obstacle);
}

static void store_item(const void *packing, uint8_t *document)
{
    packing_store(packing, document);
}

static tp_status write_item_step(tp_endpoint *endpoint, void *job, struct obstacle *obstacle)
{
    const struct packing *packing = job;

    return write_small(endpoint, packing->size, store_item, packing, obstacle);
}

/* There is room to note only one torn value, so none may begin until the last has been dropped. */
static tp_status begin_departure(tp_endpoint *endpoint, struct departure *departure,
                                 struct obstacle *obstacle)
{
    struct span room;
    tp_status status = side_enter(endpoint, SIDE_WRITE, obstacle);

    if (status != TP_OK)
        return status;
    bool is_torn = (atomic_load(&endpoint->header->state) & ENDPOINT_TORN) != 0;
    size_t least = is_torn ? SIZE_MAX : 1;
    status = side_measure(endpoint, SIDE_WRITE, least, least, &room, obstacle);
    if (status == TP_WOULD_BLOCK && is_torn && !(obstacle->state & ENDPOINT_TORN))
        obstacle->state = ~obstacle->state; /* it went between the two looks */
    if (status != TP_OK) {
        side_leave(endpoint, SIDE_WRITE, false);
        return status;
    }
    mark_value(endpoint, SIDE_WRITE, room.position,
               room.position + tp_value_encoded_size(departure->value));
    departure->has_begun = true;
    return TP_OK;
}

static tp_status write_large_step(tp_endpoint *endpoint, void *job, struct obstacle *obstacle)
{
    struct departure *departure = job;
    tp_status status =
        departure->has_begun ? TP_OK : begin_departure(endpoint, departure, obstacle);
    struct span room;

    for (struct transfer *part = departure->parts;
         status == TP_OK && part < departure->parts + 2;) {
        if (part->n_done == part->size) {
            part++;
        } else if ((status = side_measure(endpoint, SIDE_WRITE, 1, part->size - part->n_done, &room,
                                          obstacle)) == TP_OK) {
            bytes_put(endpoint, &room, part);
            side_announce(endpoint, SIDE_WRITE);
        }
    }
    return status;
}

static tp_status write_large(tp_endpoint *endpoint, const tp_value *value, int64_t wait_ms)
{
    struct departure departure = {.value = value};

    if (wait_ms == 0) {
        tp_status status =
            side_verdict(endpoint, SIDE_WRITE, atomic_load(&endpoint->header->state));
        return status != TP_OK
                   ? status
                   : error_literal(TP_WOULD_BLOCK, "a value that is larger than the capacity "
                                                   "cannot be written without waiting");
    }
    document_write_header(value, departure.header);
    departure.parts[0] = (struct transfer){departure.header, sizeof departure.header, 0};
    departure.parts[1] = (struct transfer){(uint8_t *)value->payload, value->size, 0};
    tp_status status = block_until_done(endpoint, wait_ms, write_large_step, &departure);
    if (!departure.has_begun)
        return status;
    leave_value(endpoint, SIDE_WRITE);
    return status;
}

tp_status tp_endpoint_write_value(tp_endpoint *endpoint, const tp_value *value, int64_t wait_ms)
{
    tp_status status = value ? adapter_check(endpoint, TP_WRITE, wait_ms) : error_null("the value");

    if (status != TP_OK || endpoint->capacity == 0)
        return status;
    if (VALUE_PAYLOAD_OFFSET + value->size > endpoint->capacity)
        return write_large(endpoint, value, wait_ms);
    return block_until_done(endpoint, wait_ms, write_small_step, (void *)value);
}

static tp_status write_large_item(tp_endpoint *endpoint, const struct packing *packing,
                                  int64_t wait_ms)
{
    AUTO(free) uint8_t *document = malloc(packing->size);
    tp_value view;

    if (!document)
        return error_no_memory();
    packing_store(packing, document);
    load_member(TP_KIND_ARRAY, document + HEADER_SIZE, &view);
    view.flagless = packing->flags == 0;
    return write_large(endpoint, &view, wait_ms);
}

tp_status tp_endpoint_write_item(tp_endpoint *endpoint, const tp_layout *layout, const void *item,
                                 int64_t wait_ms)
{
    struct packing packing;
    tp_status status = adapter_check(endpoint, TP_WRITE, wait_ms);

    if (status == TP_OK)
        status = packing_prepare(&packing, layout, item);
    if (status != TP_OK || endpoint->capacity == 0)
        return status;
    if (packing.size > endpoint->capacity)
        return write_large_item(endpoint, &packing, wait_ms);
    return block_until_done(endpoint, wait_ms, write_item_step, &packing);
}
