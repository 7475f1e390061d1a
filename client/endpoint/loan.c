/* Reading and writing in place. A side stays locked for as long as its bytes are lent. */
#include <sys/param.h>

#include "client/endpoint/block.h"
#include "client/endpoint/side.h"
#include "proto/base/step.h"

struct loan {
    enum side side;
    size_t least;
    struct span span;
};

/* Keeps the lock if it succeeds. */
static inline tp_status borrow_step(tp_endpoint *endpoint, void *job, struct obstacle *obstacle)
{
    struct loan *loan = job;
    enum side side = loan->side;
    tp_status status = side == SIDE_READ ? side_enter_for_bytes(endpoint, obstacle)
                                         : side_enter(endpoint, side, obstacle);

    if (status != TP_OK)
        return status;
    /* A fresh look costs a transfer, and is for a poll or for one who found too little last time.
     */
    status = side_measure(endpoint, side, loan->least,
                          obstacle->may_pause && !endpoint->cursors[side].wants_more ? loan->least
                                                                                     : SIZE_MAX,
                          &loan->span, obstacle);
    if (status != TP_OK)
        side_leave(endpoint, side, false);
    return status;
}

/* A null endpoint lends memory that nobody reads, and that is never touched unless it is written.
 */
static tp_status borrow_sink(tp_endpoint *endpoint, struct span *span)
{
    uint8_t *sink = atomic_load(&endpoint->sink);
    uint8_t *made = sink ? NULL : malloc(TP_MAX_ENDPOINT_CAPACITY);

    if (made && atomic_compare_exchange_strong(&endpoint->sink, &sink, made))
        sink = STEAL(made);
    free(made);
    *span = (struct span){.bytes = sink, .size = MAX(span->size, MEMORY_GRAIN)};
    return sink ? TP_OK : error_no_memory();
}

static inline tp_status borrow(tp_endpoint *endpoint, enum side side, size_t least, int64_t wait_ms,
                               void **bytes, size_t *size)
{
    struct loan loan = {.side = side, .least = MAX(least, 1), .span = {.size = least}};
    tp_status status = bytes && size ? adapter_check(endpoint, side_right(side), wait_ms)
                                     : error_null("the place for the bytes or their size");

    if (status != TP_OK)
        return status;
    if (endpoint->capacity == 0 && side == SIDE_READ)
        return side_verdict(endpoint, side, atomic_load(&endpoint->header->state));
    if (loan.least > (endpoint->capacity > 0 ? endpoint->capacity : TP_MAX_ENDPOINT_CAPACITY))
        return error_set(TP_INVALID_ARGUMENT, "%zu bytes cannot be lent from a capacity of %zu",
                         loan.least, endpoint->capacity);
    struct cursor *cursor = &endpoint->cursors[side];
    if (atomic_load_explicit(&cursor->borrower, memory_order_relaxed) == current_identity())
        return side_refuse_borrower(side);
    status = endpoint->capacity > 0 ? block_until_done(endpoint, wait_ms, borrow_step, &loan)
                                    : borrow_sink(endpoint, &loan.span);
    if (status != TP_OK)
        return status;
    atomic_store_explicit(&cursor->borrower, current_identity(), memory_order_relaxed);
    if (side == SIDE_WRITE && endpoint->capacity > 0)
        atomic_store_explicit(&endpoint->header->sides[side].is_lent, true, memory_order_relaxed);
    STEP("loan.lent");
    *bytes = loan.span.bytes;
    *size = cursor->n_lent = loan.span.size;
    return TP_OK;
}

static inline tp_status end_loan(tp_endpoint *endpoint, enum side side, size_t size)
{
    struct object_side *shared = &endpoint->header->sides[side];
    struct cursor *cursor = &endpoint->cursors[side];
    uint64_t position = atomic_load_explicit(&shared->position, memory_order_relaxed);
    tp_status status = TP_OK;

    /* A reader that finds the stream ended and the room still lent knows that we will see it too.
     */
    if (side == SIDE_WRITE)
        atomic_store(&shared->is_lent, false);
    STEP("loan.returned");
    uint32_t state = atomic_load(&endpoint->header->state);
    if ((state & OBJECT_FLAGS) != 0) {
        if ((status = side_check_standing(endpoint)) != TP_OK)
            return status;
        if (side == SIDE_WRITE && size > 0)
            status = side_verdict(endpoint, side, state);
    }
    if (status == TP_OK && size > 0)
        side_commit(endpoint, side, position + size);
    if (side == SIDE_WRITE)
        side_warm_room(
            endpoint,
            &(struct span){position, endpoint->ring + (position & endpoint->mask), cursor->n_lent},
            size);
    cursor->wants_more = size == 0;
    side_leave(endpoint, side, size > 0);
    return status;
}

static inline tp_status give_back(tp_endpoint *endpoint, enum side side, size_t size)
{
    tp_status status = adapter_check(endpoint, side_right(side), 0);

    if (status != TP_OK)
        return status;
    struct cursor *cursor = &endpoint->cursors[side];
    if (atomic_load_explicit(&cursor->borrower, memory_order_relaxed) == 0)
        return error_set(TP_INVALID_ARGUMENT, "nothing has been %s",
                         side == SIDE_READ ? "peeked at" : "reserved");
    if (size > cursor->n_lent)
        return error_set(TP_INVALID_ARGUMENT, "%zu bytes are more than the %zu that were lent",
                         size, cursor->n_lent);

    atomic_store_explicit(&cursor->borrower, 0, memory_order_relaxed);
    return endpoint->capacity > 0 ? end_loan(endpoint, side, size) : TP_OK;
}

tp_status tp_endpoint_reserve(tp_endpoint *endpoint, size_t least, int64_t wait_ms, void **bytes,
                              size_t *size)
{
    return borrow(endpoint, SIDE_WRITE, least, wait_ms, bytes, size);
}

tp_status tp_endpoint_commit(tp_endpoint *endpoint, size_t size)
{
    return give_back(endpoint, SIDE_WRITE, size);
}

tp_status tp_endpoint_peek(tp_endpoint *endpoint, size_t least, int64_t wait_ms, const void **bytes,
                           size_t *size)
{
    return borrow(endpoint, SIDE_READ, least, wait_ms, (void **)bytes, size);
}

tp_status tp_endpoint_consume(tp_endpoint *endpoint, size_t size)
{
    return give_back(endpoint, SIDE_READ, size);
}
