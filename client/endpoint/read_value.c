#include <sys/param.h>

#include "client/codec/layout.h"
#include "client/endpoint/block.h"
#include "client/endpoint/values.h"
#include "proto/value/format.h"
#include "proto/value/validate.h"

/* A private copy of a document, not yet validated, which follows the room for its value. */
struct parcel {
    tp_value *copy;
    size_t size;
};

/* Reads a private copy of the header. */
static tp_status read_size(const uint8_t *shared, size_t *size)
{
    uint8_t header[HEADER_SIZE];

    memcpy(header, shared, sizeof header);
    copied_from_peer();
    *size = load_u64(header + HEADER_LENGTH_AT);
    if (memcmp(header, HEADER_START, HEADER_MAJOR_AT) != 0)
        return error_literal(
            TP_INVALID_CONFIGURATION,
            "the endpoint's next bytes are no value (rule H2: the magic is wrong)");
    return document_check_size(*size);
}

static tp_status accept_copy(tp_value *copy, size_t size, struct parcel *parcel)
{
    copied_from_peer();
    *parcel = (struct parcel){copy, size};
    return TP_OK;
}

static tp_status ended_inside_a_value(const tp_endpoint *endpoint)
{
    if (atomic_load(&endpoint->header->state) & ENDPOINT_WRITER_DIED)
        return error_literal(TP_PROVIDER_FAILURE, "a writer died inside a value");
    if (endpoint->hold.link->is_lost)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor was lost inside a value");
    return error_literal(TP_INVALID_CONFIGURATION, "the stream ends inside a value");
}

/* Below the size of a header, the writer is still inside any value that a reader begins. */
static uint64_t writers_end(const tp_endpoint *endpoint, uint64_t start)
{
    const struct object_side *writer = &endpoint->header->sides[SIDE_WRITE];
    uint64_t end = atomic_load(&writer->value_end);

    return atomic_load(&writer->value_start) == start && end > start ? end : VALUE_END_UNKNOWN;
}

/* While the size is unknown, the arrival is of the header alone. */
static tp_status size_arrival(tp_endpoint *endpoint, uint64_t start, size_t size)
{
    struct arrival *arrival = &endpoint->arrival;
    tp_value *grown = realloc(arrival->value, sizeof *grown + MAX(size, HEADER_SIZE));

    if (!grown)
        return error_no_memory();
    arrival->value = grown;
    arrival->size = size;
    mark_value(endpoint, SIDE_READ, start, size > 0 ? start + size : writers_end(endpoint, start));
    return TP_OK;
}

static tp_status gather(tp_endpoint *endpoint, struct obstacle *obstacle)
{
    struct arrival *arrival = &endpoint->arrival;
    tp_status status = TP_OK;
    struct span span;

    while (status == TP_OK && (arrival->size == 0 || arrival->n_read < arrival->size)) {
        struct transfer transfer = {(uint8_t *)(arrival->value + 1),
                                    MAX(arrival->size, HEADER_SIZE), arrival->n_read};
        size_t size;
        if (transfer.n_done == transfer.size) {
            status = read_size(transfer.bytes, &size);
            if (status == TP_OK)
                status = size_arrival(
                    endpoint, atomic_load(&endpoint->header->sides[SIDE_READ].value_start), size);
        } else if ((status = side_measure(endpoint, SIDE_READ, 1, transfer.size - transfer.n_done,
                                          &span, obstacle)) == TP_OK) {
            bytes_take(endpoint, &span, &transfer);
            arrival->n_read = transfer.n_done;
            side_announce(endpoint, SIDE_READ);
        }
    }
    return status;
}

/* Leaves the lock, unless it parks. */
static tp_status read_large(tp_endpoint *endpoint, struct parcel *parcel, struct obstacle *obstacle)
{
    struct arrival *arrival = &endpoint->arrival;
    tp_status status = gather(endpoint, obstacle);

    if (status == TP_WOULD_BLOCK) {
        /* Pairs with the other thread's raising its flag and then looking at ours. */
        atomic_store(&arrival->is_parked, true);
        if (atomic_load(&arrival->is_wanted) && atomic_exchange(&arrival->is_wanted, false))
            header_change(endpoint->header, adapter_bells(endpoint), 0, 0);
        return status;
    }
    tp_value *copy = STEAL(arrival->value);
    size_t size = arrival->size;
    arrival->n_read = 0;
    if (status != TP_RESOURCE_EXHAUSTED)
        mark_value(endpoint, SIDE_READ, 0, 0);
    leave_value(endpoint, SIDE_READ);
    if (status == TP_OK)
        return accept_copy(copy, size, parcel);
    free(copy);
    if (status == TP_END_OF_STREAM &&
        !(atomic_load(&endpoint->header->state) & ENDPOINT_READ_CLOSED))
        return ended_inside_a_value(endpoint);
    return status;
}

/* With the lock held. Gives a size past the capacity, or 0, for a value that has to stream. */
static inline tp_status find_value(tp_endpoint *endpoint, struct span *span, size_t *size,
                                   struct obstacle *obstacle)
{
    size_t least = MIN(endpoint->capacity, HEADER_SIZE);
    tp_status status = side_measure(endpoint, SIDE_READ, least, MAX(least, 1), span, obstacle);

    *size = 0;
    if (status != TP_OK || least < HEADER_SIZE)
        return status;
    if (span->size < HEADER_SIZE)
        return ended_inside_a_value(endpoint);
    status = read_size(span->bytes, size);
    if (status != TP_OK || *size <= span->size || *size > endpoint->capacity)
        return status;
    /* It is being written as plain bytes. */
    status = side_measure(endpoint, SIDE_READ, *size, *size, span, obstacle);
    return status == TP_OK && span->size < *size ? ended_inside_a_value(endpoint) : status;
}

static inline bool take_over(struct arrival *arrival)
{
    return atomic_load(&arrival->is_parked) && atomic_exchange(&arrival->is_parked, false);
}

static tp_status read_once(tp_endpoint *endpoint, struct parcel *parcel, struct obstacle *obstacle)
{
    struct arrival *arrival = &endpoint->arrival;
    tp_value *copy = NULL;
    struct span span;
    size_t size;

    if (take_over(arrival))
        return read_large(endpoint, parcel, obstacle);
    tp_status status = side_enter(endpoint, SIDE_READ, obstacle);
    if (status == TP_WOULD_BLOCK) {
        atomic_store(&arrival->is_wanted, true);
        if (take_over(arrival))
            return read_large(endpoint, parcel, obstacle);
    }
    if (status != TP_OK)
        return status;
    status = find_value(endpoint, &span, &size, obstacle);
    if (status == TP_OK && (size == 0 || size > endpoint->capacity)) {
        if ((status = size_arrival(endpoint, span.position, size)) == TP_OK)
            return read_large(endpoint, parcel, obstacle);
    } else if (status == TP_OK && !(copy = malloc(sizeof *copy + size))) {
        status = error_no_memory();
    } else if (status == TP_OK) {
        memcpy(copy + 1, span.bytes, size);
        side_commit(endpoint, SIDE_READ, span.position + size);
    }
    side_leave(endpoint, SIDE_READ, copy != NULL);
    return copy ? accept_copy(copy, size, parcel) : status;
}

static tp_status read_step(tp_endpoint *endpoint, void *parcel, struct obstacle *obstacle)
{
    tp_status status;

    do
        status = read_once(endpoint, parcel, obstacle);
    while (status == SIDE_VALUE_TORN);
    return status;
}

static inline tp_status receive(tp_endpoint *endpoint, int64_t wait_ms, struct parcel *parcel)
{
    tp_status status = adapter_check(endpoint, TP_READ, wait_ms);

    return status == TP_OK ? block_until_done(endpoint, wait_ms, read_step, parcel) : status;
}

static tp_status open_parcel(struct parcel *parcel, tp_status status, tp_value **value)
{
    if (status == TP_OK)
        status = document_view(parcel->copy, (const uint8_t *)(parcel->copy + 1), parcel->size);
    if (status == TP_OK)
        *value = parcel->copy;
    else
        free(parcel->copy);
    return status;
}

tp_status value_read_step(tp_endpoint *endpoint, tp_value **value, struct obstacle *obstacle)
{
    struct parcel parcel = {0};

    return open_parcel(&parcel, read_step(endpoint, &parcel, obstacle), value);
}

tp_status tp_endpoint_read_value(tp_endpoint *endpoint, int64_t wait_ms, tp_value **value)
{
    struct parcel parcel = {0};

    if (!value)
        return error_null("the place for the value");
    return open_parcel(&parcel, receive(endpoint, wait_ms, &parcel), value);
}

tp_status tp_endpoint_read_item(tp_endpoint *endpoint, const tp_layout *layout, void *item,
                                int64_t wait_ms, tp_value **record)
{
    struct parcel parcel = {0};
    tp_status status = unpack_check(layout, item, record);

    if (status == TP_OK)
        status = receive(endpoint, wait_ms, &parcel);
    if (status != TP_OK)
        return status;
    *record = parcel.copy;
    return unpack_document(layout, (const uint8_t *)(parcel.copy + 1), parcel.size, item, record);
}
