#include "client/channel/ring.h"

#include "proto/base/step.h"
#include "proto/value/input.h"

enum {
    /* A lock is held for the length of a copy, and is no reason to call a channel full or empty.
     * But its holder may have been stopped, and a select has other arms to look at. Once it has run
     * out, the side counts as stalled, and is patient no more until the holder has gone on. */
    PATIENCE_OF_A_POLL_MS = 1000,
    PATIENCE_OF_A_STEP_MS = 50,

    PAUSE_PER_VALUE = 4, /* to the wait's rule, so that a stream is known from four values on */
};

#define error_closed() error_literal(TP_CLOSED, "the channel is closed")

static inline uint64_t position_of(const struct channel *channel, enum side side)
{
    /* Pairs with the release of its commit. */
    return atomic_load_explicit(&channel->attachment.header->sides[side].position,
                                memory_order_acquire);
}

size_t channel_length(const struct channel *channel)
{
    /* The head first, which cannot then be past the tail. */
    uint64_t head = position_of(channel, SIDE_READ);

    return MIN(values_between(head, position_of(channel, SIDE_WRITE)), channel->capacity);
}

/* Positions that make no sense count as room, so that a sender goes on to report them. */
size_t channel_room(const struct channel *channel)
{
    uint64_t head = position_of(channel, SIDE_READ);

    return channel->capacity - values_between(head, position_of(channel, SIDE_WRITE));
}

/* Differs once the lock's holder has gone on. 0 unless that is another hold. */
static uint64_t stall_of(const struct channel *channel, enum side locked)
{
    uint64_t holder = atomic_load(&channel->attachment.header->sides[locked].lock);

    if (lock_slot(holder) >= NO_SLOT || lock_slot(holder) == channel->attachment.hold.slot)
        return 0;
    return position_of(channel, locked) * NO_SLOT + holder;
}

static bool is_stalled_by(const struct channel *channel, enum side side, enum side locked)
{
    uint64_t stall =
        atomic_load_explicit(&channel->ends[side].stalls[locked], memory_order_relaxed);

    return stall != 0 && stall == stall_of(channel, locked);
}

bool channel_is_stalled(const struct channel *channel, enum side side)
{
    for (enum side locked = SIDE_READ; locked <= SIDE_WRITE; locked++) {
        if (!is_stalled_by(channel, side, locked))
            continue;
        header_await(channel->attachment.header, locked, AWAIT_LOCK, channel->attachment.hold.slot);
        return is_stalled_by(channel, side, locked);
    }
    return false;
}

COLD static tp_status lock_slowly(struct channel *channel, enum side side, enum side locked,
                                  int64_t wait_ms)
{
    int64_t patience_ms = wait_ms == 0 ? PATIENCE_OF_A_POLL_MS
                                       : (int64_t)MIN((uint64_t)wait_ms, PATIENCE_OF_A_STEP_MS);
    uint64_t stall = stall_of(channel, locked);
    tp_status status = line_lock(&channel->attachment, locked,
                                 is_stalled_by(channel, side, locked) ? 0 : patience_ms, NULL);

    if (status != TP_WOULD_BLOCK || patience_ms >= PATIENCE_OF_A_STEP_MS)
        atomic_store_explicit(&channel->ends[side].stalls[locked],
                              status == TP_WOULD_BLOCK ? stall : 0, memory_order_relaxed);
    return status;
}

/* For a step of `side`. */
static inline tp_status lock(struct channel *channel, enum side side, enum side locked,
                             int64_t wait_ms)
{
    uint64_t holder;

    return header_try_lock(channel->attachment.header, locked, channel->attachment.hold.slot,
                           &holder)
               ? TP_OK
               : lock_slowly(channel, side, locked, wait_ms);
}

/* Without the lock, so that a channel that is full or empty costs no more than this. */
static inline bool seems_ready(struct channel *channel, enum side side, int64_t wait_ms)
{
    struct channel_end *end = &channel->ends[side];

    if (atomic_load_explicit(&end->n_known, memory_order_relaxed) > 0)
        return true;
    uint32_t pace = atomic_load_explicit(&end->pace, memory_order_relaxed);
    if (pace > 1 && wait_ms != 0) {
        atomic_store_explicit(&end->pace, 0, memory_order_relaxed);
        wait_for_peer_to_get_ahead(PAUSE_PER_VALUE * pace);
    }
    uint64_t head = position_of(channel, SIDE_READ);
    uint32_t length = values_between(head, position_of(channel, SIDE_WRITE));
    if (side == SIDE_READ)
        return length != 0;
    return length != channel->capacity || position_of(channel, SIDE_READ) != head;
}

static inline const struct ring *ring_of(const struct channel_end *end)
{
    return atomic_load_explicit(&end->ring, memory_order_acquire);
}

static inline tp_status check_ring(struct channel *channel, enum side side)
{
    return atomic_load_explicit(&channel->attachment.header->ring_generation,
                                memory_order_relaxed) == channel->ends[side].generation
               ? TP_OK
               : ring_follow(channel, side);
}

/* Where the capacity is small for the stream, a pause would stall the peer. */
static inline void note_look(const struct channel *channel, struct channel_end *end, uint32_t found)
{
    atomic_store_explicit(&end->pace, found < channel->capacity / 4 ? MIN(found, UINT16_MAX) : 0,
                          memory_order_relaxed);
}

static inline void commit(struct channel *channel, enum side side, uint64_t position,
                          uint32_t n_known)
{
    struct channel_end *end = &channel->ends[side];

    STEP("channel.copied");
    end->own = position;
    atomic_store_explicit(&end->n_known, n_known, memory_order_relaxed);
    atomic_store_explicit(&channel->attachment.header->sides[side].position, position,
                          memory_order_release);
}

COLD static tp_status grow(struct channel *channel, size_t least, int64_t wait_ms)
{
    tp_status status = lock(channel, SIDE_WRITE, SIDE_READ, wait_ms);

    if (status == TP_OK) {
        status = ring_grow(channel, least);
        line_unlock(&channel->attachment, SIDE_READ, false);
    }
    return status;
}

/* Reads the receivers' line, which they keep writing, so it is done only when it matters. */
static tp_status find_room(struct channel *channel, uint64_t tail, size_t size, int64_t wait_ms)
{
    struct channel_end *end = &channel->ends[SIDE_WRITE];

    end->own = tail;
    end->peer = position_of(channel, SIDE_READ);
    uint32_t length = values_between(end->peer, tail);
    uint64_t used = bytes_between(end->peer, tail);
    if (length > channel->capacity || used > ring_of(end)->size)
        return error_overwritten_object(&channel->attachment);
    atomic_store_explicit(&end->n_known, 0, memory_order_relaxed);
    note_look(channel, end, channel->capacity - length);
    if (length == channel->capacity)
        return TP_WOULD_BLOCK;
    return used + size <= ring_of(end)->size ? TP_OK : grow(channel, used + size, wait_ms);
}

static inline tp_status put(struct channel *channel, const tp_value *value, int64_t wait_ms)
{
    struct channel_end *end = &channel->ends[SIDE_WRITE];
    size_t size = record_size(value->size);
    uint64_t tail = position_of(channel, SIDE_WRITE);

    STEP("channel.send_locked");
    /* After the lock, so that a receiver that finds it closed and unlocked has seen every value. */
    if (channel_is_closed(channel))
        return error_closed();
    tp_status status = check_ring(channel, SIDE_WRITE);
    if (status == TP_OK &&
        (tail != end->own || values_between(end->peer, tail) >= channel->capacity ||
         bytes_between(end->peer, tail) + size > ring_of(end)->size))
        status = find_room(channel, tail, size, wait_ms);
    if (status != TP_OK)
        return status;

    const struct ring *ring = ring_of(end);
    if (size > ring->size)
        return error_overwritten_object(&channel->attachment);
    size_t offset = position_offset(tail);
    uint64_t record = record_head(value->tag, value->size);
    memcpy(ring->bytes + (offset & (ring->size - 1)), &record, sizeof record);
    ring_write(ring, offset + sizeof record, value->payload, value->size);
    commit(channel, SIDE_WRITE, position_after(tail, size),
           channel->capacity - values_between(end->peer, tail) - 1);
    ring_warm(ring->bytes, ring->size - 1, offset, size,
              ring->size - bytes_between(end->peer, tail));
    return TP_OK;
}

tp_status channel_send(struct channel *channel, const tp_value *value, int64_t wait_ms)
{
    struct attachment *attachment = &channel->attachment;

    if (attachment_is_lost(attachment) || channel_is_closed(channel))
        return channel_is_closed(channel) ? error_closed() : error_supervisor_lost(attachment);
    tp_status status = seems_ready(channel, SIDE_WRITE, wait_ms)
                           ? lock(channel, SIDE_WRITE, SIDE_WRITE, wait_ms)
                           : TP_WOULD_BLOCK;
    if (status != TP_OK)
        return status;
    status = put(channel, value, wait_ms);
    line_unlock(attachment, SIDE_WRITE, status == TP_OK);
    return status;
}

static tp_status find_values(struct channel *channel, uint64_t head)
{
    struct channel_end *end = &channel->ends[SIDE_READ];

    end->own = head;
    end->peer = position_of(channel, SIDE_WRITE);
    uint32_t length = values_between(head, end->peer);
    atomic_store_explicit(&end->n_known, 0, memory_order_relaxed);
    note_look(channel, end, length);
    return length > 0 ? TP_OK : TP_WOULD_BLOCK;
}

/* The value has yet to be validated. */
static inline tp_status take(struct channel *channel, tp_value **value)
{
    struct channel_end *end = &channel->ends[SIDE_READ];
    uint64_t head = position_of(channel, SIDE_READ);
    tp_status status = head != end->own || values_between(head, end->peer) == 0
                           ? find_values(channel, head)
                           : TP_OK;

    if (status != TP_OK || (status = check_ring(channel, SIDE_READ)) != TP_OK)
        return status;

    const struct ring *ring = ring_of(end);
    size_t offset = position_offset(head);
    uint32_t length = values_between(head, end->peer);
    uint64_t used = bytes_between(head, end->peer);
    uint64_t record;
    memcpy(&record, ring->bytes + (offset & (ring->size - 1)), sizeof record);
    copied_from_peer();
    uint32_t payload_size = (uint32_t)record;
    size_t size = record_size(payload_size);
    if (payload_size > VALUE_MAX_PAYLOAD || size > used || used > ring->size ||
        length > channel->capacity)
        return error_overwritten_object(&channel->attachment);

    uint8_t *payload;
    if (!(*value = value_allocate((uint8_t)(record >> 32), payload_size, &payload)))
        return error_no_memory();
    ring_read(ring, offset + sizeof record, payload, payload_size);
    commit(channel, SIDE_READ, position_after(head, size), length - 1);
    if (length == 1 && end->generation != 0)
        ring_drained(channel);
    return TP_OK;
}

static tp_status lock_and_take(struct channel *channel, int64_t wait_ms, tp_value **value)
{
    struct attachment *attachment = &channel->attachment;
    tp_value *taken = NULL;
    tp_status status = lock(channel, SIDE_READ, SIDE_READ, wait_ms);

    if (status != TP_OK)
        return status;
    STEP("channel.receive_locked");
    status = take(channel, &taken);
    line_unlock(attachment, SIDE_READ, status == TP_OK);
    if (status == TP_OK && !attachment_is_local(attachment) &&
        value_view(taken, taken->tag, taken->payload, taken->size) != TP_OK) {
        free(taken);
        return error_overwritten_object(attachment);
    }
    if (status == TP_OK)
        *value = taken;
    return status;
}

/* A send that began before the close may still commit. */
COLD static tp_status receive_after_close(struct channel *channel, int64_t wait_ms,
                                          tp_value **value)
{
    if (atomic_load(&channel->attachment.header->sides[SIDE_WRITE].lock) != 0) {
        tp_status status = lock(channel, SIDE_READ, SIDE_WRITE, wait_ms);
        if (status != TP_OK)
            return status;
        line_unlock(&channel->attachment, SIDE_WRITE, false);
    }
    tp_status status =
        channel_length(channel) > 0 ? lock_and_take(channel, wait_ms, value) : TP_WOULD_BLOCK;
    return status == TP_WOULD_BLOCK && channel_length(channel) == 0 ? error_closed() : status;
}

tp_status channel_receive(struct channel *channel, int64_t wait_ms, tp_value **value)
{
    struct attachment *attachment = &channel->attachment;
    bool is_lost = attachment_is_lost(attachment);

    /* What is buffered can still be had from a supervisor that has died. */
    if (is_lost && attachment_is_dropped(attachment))
        return error_supervisor_lost(attachment);
    tp_status status = seems_ready(channel, SIDE_READ, wait_ms)
                           ? lock_and_take(channel, wait_ms, value)
                           : TP_WOULD_BLOCK;
    if (status != TP_WOULD_BLOCK)
        return status;
    if (channel_is_closed(channel))
        return receive_after_close(channel, wait_ms, value);
    return is_lost ? error_supervisor_lost(attachment) : TP_WOULD_BLOCK;
}
