/* Working on one side of an endpoint: take its lock, learn how much there is to move, move it,
 * commit, and leave. Whatever cannot go on gives TP_WOULD_BLOCK and fills in the obstacle. */
#pragma once

#include "client/endpoint/adapter.h"
#include "proto/base/step.h"

/* No caller of the library sees it. */
#define SIDE_VALUE_TORN TP_STALE_CAPABILITY

/* The bytes to read, or the room to write. They lie in one piece, as the ring is mapped twice. */
struct span {
    uint64_t position;
    uint8_t *bytes;
    size_t size;
};

tp_status side_enter_slowly(tp_endpoint *endpoint, enum side side, struct obstacle *obstacle);
tp_status side_check_standing(const tp_endpoint *endpoint);

COLD tp_status side_refuse_borrower(enum side side);
void side_wake(tp_endpoint *endpoint, enum side side, enum awaited awaited);

static inline bool side_try_to_enter(const tp_endpoint *endpoint, enum side side, uint64_t *holder)
{
    return header_try_lock(endpoint->header, side, endpoint->hold.slot, holder);
}

static inline tp_status side_enter(tp_endpoint *endpoint, enum side side, struct obstacle *obstacle)
{
    uint64_t holder;

    return side_try_to_enter(endpoint, side, &holder) ? TP_OK
                                                      : side_enter_slowly(endpoint, side, obstacle);
}

static inline tp_status side_enter_for_bytes(tp_endpoint *endpoint, struct obstacle *obstacle)
{
    if (atomic_load_explicit(&endpoint->arrival.is_parked, memory_order_relaxed))
        return error_literal(
            TP_INVALID_ARGUMENT,
            "this adapter is inside a value: only tp_endpoint_read_value can go on");
    return side_enter(endpoint, SIDE_READ, obstacle);
}

/* The other side sees it at once, but one that sleeps is woken only by side_announce or side_leave.
 */
static inline void side_commit(const tp_endpoint *endpoint, enum side side, uint64_t position)
{
    struct object_side *shared = &endpoint->header->sides[side];
    uint32_t n_commits = atomic_load_explicit(&shared->n_commits, memory_order_relaxed);

    atomic_store_explicit(&shared->n_commits, n_commits + 1, memory_order_relaxed);
    STEP("endpoint.copied");
    atomic_store_explicit(&shared->position, position, memory_order_release);
    STEP("endpoint.committed");
}

static inline void side_wake_if_awaited(tp_endpoint *endpoint, enum side side, enum awaited awaited)
{
    if (atomic_load_explicit(&endpoint->header->sleepers[side][awaited], memory_order_relaxed) != 0)
        side_wake(endpoint, side, awaited);
}

static inline void side_announce(tp_endpoint *endpoint, enum side side)
{
    /* Pairs with the sleeper's fence between raising its bit and its last look. */
    atomic_thread_fence(memory_order_seq_cst);
    side_wake_if_awaited(endpoint, side, AWAIT_POSITION);
}

static inline void side_leave(tp_endpoint *endpoint, enum side side, bool has_moved)
{
    atomic_store_explicit(&endpoint->header->sides[side].lock, 0, memory_order_release);
    STEP("endpoint.unlocked");
    atomic_thread_fence(memory_order_seq_cst);
    if (has_moved)
        side_wake_if_awaited(endpoint, side, AWAIT_POSITION);
    side_wake_if_awaited(endpoint, side, AWAIT_LOCK);
}

static inline size_t side_extent(const tp_endpoint *endpoint, enum side side, uint64_t position)
{
    uint64_t peer = endpoint->cursors[side].peer;

    return side == SIDE_READ ? peer - position : endpoint->capacity - (position - peer);
}

tp_status side_measure_slowly(tp_endpoint *endpoint, enum side side, size_t least, size_t wanted,
                              struct span *span, struct obstacle *obstacle);

/* A span of at least `least` bytes; it looks afresh unless it knows of `wanted`. A reader gets
 * fewer than `least` only where no more will come, and an error in place of none. SIDE_VALUE_TORN
 * tells a reader that is inside a value that its writer has given up. */
static inline tp_status side_measure(tp_endpoint *endpoint, enum side side, size_t least,
                                     size_t wanted, struct span *span, struct obstacle *obstacle)
{
    const struct object_header *header = endpoint->header;
    uint64_t position = atomic_load_explicit(&header->sides[side].position, memory_order_relaxed);
    size_t size = side_extent(endpoint, side, position);

    STEP("endpoint.locked");
    if (size < wanted || size > endpoint->capacity || !endpoint->cursors[side].has_role ||
        (atomic_load(&header->state) & OBJECT_FLAGS) != 0)
        return side_measure_slowly(endpoint, side, least, wanted, span, obstacle);
    *span = (struct span){position, endpoint->ring + (position & endpoint->mask), size};
    return TP_OK;
}

/* `used` bytes of the room were just written. */
static inline void side_warm_room(const tp_endpoint *endpoint, const struct span *room, size_t used)
{
    ring_warm(endpoint->ring, endpoint->mask, room->position, used, room->size);
}

/* What a call comes to, whatever is buffered, in this state; TP_OK if it may go on. */
tp_status side_verdict(const tp_endpoint *endpoint, enum side side, uint32_t state);
