#include "client/endpoint/bytes.h"

#include <sys/param.h>

#include "client/endpoint/block.h"
#include "proto/lane/copy.h"

enum {
    LARGEST_COMMIT = 64 << 10, /* so that the other side can start before a large copy ends */
};

static inline void move(tp_endpoint *endpoint, enum side side, const struct span *span,
                        struct transfer *transfer)
{
    size_t total = MIN(span->size, transfer->size - transfer->n_done);

    for (size_t at = 0; at < total;) {
        size_t size = MIN(total - at, LARGEST_COMMIT);
        uint8_t *own = transfer->bytes + transfer->n_done + at;
        if (side == SIDE_READ)
            copy_across(own, span->bytes + at, size);
        else
            memcpy(span->bytes + at, own, size);
        at += size;
        side_commit(endpoint, side, span->position + at);
        if (at < total)
            side_announce(endpoint, side);
    }
    transfer->n_done += total;
    if (side == SIDE_WRITE)
        side_warm_room(endpoint, span, total);
}

void bytes_take(tp_endpoint *endpoint, const struct span *span, struct transfer *transfer)
{
    move(endpoint, SIDE_READ, span, transfer);
}

void bytes_put(tp_endpoint *endpoint, const struct span *span, struct transfer *transfer)
{
    move(endpoint, SIDE_WRITE, span, transfer);
}

tp_status bytes_read_step(tp_endpoint *endpoint, void *transfer, struct obstacle *obstacle)
{
    struct transfer *job = transfer;
    struct span span;
    tp_status status = side_enter_for_bytes(endpoint, obstacle);

    if (status != TP_OK)
        return status;
    status = side_measure(endpoint, SIDE_READ, 1, job->size - job->n_done, &span, obstacle);
    if (status == TP_OK)
        move(endpoint, SIDE_READ, &span, job);
    side_leave(endpoint, SIDE_READ, status == TP_OK);
    return status;
}

tp_status bytes_write_step(tp_endpoint *endpoint, void *transfer, struct obstacle *obstacle)
{
    struct transfer *job = transfer;
    size_t before = job->n_done;
    struct span span;

    if (endpoint->capacity == 0 || job->size == 0) {
        job->n_done = job->size;
        return TP_OK;
    }
    tp_status status = side_enter(endpoint, SIDE_WRITE, obstacle);
    if (status != TP_OK)
        return status;
    while ((status = side_measure(endpoint, SIDE_WRITE, 1, job->size - job->n_done, &span,
                                  obstacle)) == TP_OK) {
        move(endpoint, SIDE_WRITE, &span, job);
        if (job->n_done == job->size)
            break;
        side_announce(endpoint, SIDE_WRITE);
    }
    side_leave(endpoint, SIDE_WRITE, job->n_done != before);
    return status;
}

tp_status tp_endpoint_read(tp_endpoint *endpoint, void *bytes, size_t capacity, int64_t wait_ms,
                           size_t *size)
{
    struct transfer transfer = {.bytes = bytes, .size = capacity};
    tp_status status = adapter_check(endpoint, TP_READ, wait_ms);

    if (status != TP_OK)
        return status;
    if (!bytes || !size || capacity == 0)
        return error_literal(TP_INVALID_ARGUMENT,
                             "a read needs room for at least one byte, and a place for its size");
    status = block_until_done(endpoint, wait_ms, bytes_read_step, &transfer);
    *size = transfer.n_done;
    return status;
}

tp_status tp_endpoint_write(tp_endpoint *endpoint, const void *bytes, size_t size, int64_t wait_ms,
                            size_t *written)
{
    struct transfer transfer = {.bytes = (uint8_t *)bytes, .size = size};
    tp_status status =
        bytes || size == 0 ? adapter_check(endpoint, TP_WRITE, wait_ms) : error_null("the source");

    if (status == TP_OK)
        status = block_until_done(endpoint, wait_ms, bytes_write_step, &transfer);
    if (!written)
        return status;
    *written = transfer.n_done;
    return transfer.n_done > 0 && (status == TP_WOULD_BLOCK || status == TP_TIMEOUT) ? TP_OK
                                                                                     : status;
}
