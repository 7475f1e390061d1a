#include "client/endpoint/side.h"

#include <sched.h>
#include <sys/param.h>

#include "proto/base/lock.h"
#include "proto/base/step.h"

enum {
    LOOKS_AT_A_LOCK = 128,
    ITEMS_PER_COMMIT = 4, /* to the wait's rule, so that a stream is known from four commits on */
};

#define error_overwritten() \
    error_literal(TP_PROVIDER_FAILURE, "a holder has overwritten the endpoint's shared memory")

void side_wake(tp_endpoint *endpoint, enum side side, enum awaited awaited)
{
    struct object_header *header = endpoint->header;

    atomic_store_explicit(&header->cpus[side], sched_getcpu(), memory_order_relaxed);
    header_ring_slots(header, adapter_bells(endpoint),
                      atomic_exchange(&header->sleepers[side][awaited], 0), NO_SLOT);
}

tp_status side_verdict(const tp_endpoint *endpoint, enum side side, uint32_t state)
{
    if (state & OBJECT_ABORTED)
        return error_literal(TP_CLOSED,
                             "the endpoint has been closed by its creator, or destroyed");
    if (side == SIDE_READ && (endpoint->capacity == 0 || (state & ENDPOINT_READ_CLOSED)))
        return error_literal(TP_END_OF_STREAM, "the stream has ended");
    if (side == SIDE_WRITE && (state & (ENDPOINT_READ_CLOSED | ENDPOINT_WRITE_CLOSED)))
        return error_literal(TP_CLOSED, "the endpoint has been half-closed");
    return TP_OK;
}

static tp_status block(const tp_endpoint *endpoint, struct obstacle *obstacle, enum side side,
                       enum awaited awaited, uint64_t seen, uint32_t state)
{
    const struct object_side *shared = &endpoint->header->sides[side];

    /* Nobody would tell us of a death any more. */
    if (endpoint->hold.link->is_lost)
        return error_literal(TP_PROVIDER_FAILURE,
                             "the endpoint's supervisor is lost, or its runtime closed");
    *obstacle = (struct obstacle){.may_pause = obstacle->may_pause,
                                  .side = side,
                                  .awaited = awaited,
                                  .word = awaited == AWAIT_LOCK ? &shared->lock : &shared->position,
                                  .seen = seen,
                                  .state = state};
    return TP_WOULD_BLOCK;
}

tp_status side_check_standing(const tp_endpoint *endpoint)
{
    if (hold_has_standing(&endpoint->hold, endpoint->header))
        return TP_OK;
    return error_literal(TP_PROVIDER_FAILURE,
                         "the supervisor has shut down or dropped this adapter, or a holder has "
                         "overwritten the endpoint's shared memory");
}

tp_status side_refuse_borrower(enum side side)
{
    return error_set(TP_INVALID_ARGUMENT, "this thread's last %s",
                     side == SIDE_READ ? "peek has not been consumed"
                                       : "reserve has not been committed");
}

tp_status side_enter_slowly(tp_endpoint *endpoint, enum side side, struct obstacle *obstacle)
{
    const struct object_header *header = endpoint->header;
    uint32_t state = atomic_load(&header->state);
    tp_status status = side_verdict(endpoint, side, state);
    uint64_t holder = 0;

    if (status != TP_OK)
        return status;
    if (obstacle->may_pause && endpoint->cursors[side].borrower == current_identity())
        return side_refuse_borrower(side);
    /* Even a poll should not fail for a lock that is held for the length of a copy. */
    for (int i = 0; i < LOOKS_AT_A_LOCK; i++) {
        cpu_relax();
        holder = atomic_load_explicit(&header->sides[side].lock, memory_order_relaxed);
        if (holder == 0 && side_try_to_enter(endpoint, side, &holder))
            return TP_OK;
    }
    if (lock_slot(holder) >= TP_MAX_ADAPTERS)
        return error_overwritten();
    return block(endpoint, obstacle, side, AWAIT_LOCK, holder, state);
}

/* A reader that has also written cannot be the writer that it waits for. */
static bool is_any_alive(const tp_endpoint *endpoint, enum side side)
{
    const struct object_header *header = endpoint->header;
    uint32_t n_slots = atomic_load(&header->n_slots);

    for (uint32_t slot = 0; slot < MIN(n_slots, TP_MAX_ADAPTERS); slot++)
        if ((side == SIDE_READ || slot != endpoint->hold.slot) &&
            (adapter_roles(&header->adapters[slot]) & side_right(side)))
            return true;
    return false;
}

/* Gives a state that stood both before and after the look, so that what it says holds for what the
 * look found. */
static uint32_t look_at_peer(tp_endpoint *endpoint, enum side side, bool may_pause)
{
    const struct object_header *header = endpoint->header;
    const struct object_side *peer = &header->sides[!side];
    struct cursor *cursor = &endpoint->cursors[side];
    uint64_t before = cursor->peer;
    uint32_t state = atomic_load(&header->state);

    if (may_pause)
        wait_for_peer_to_get_ahead(ITEMS_PER_COMMIT * cursor->pace);
    for (int i = 0; i < LOOKS_AT_A_LOCK; i++) {
        uint32_t earlier = state;
        cursor->peer = atomic_load(&peer->position);
        state = atomic_load(&header->state);
        if (state == earlier)
            break;
    }
    uint32_t n_commits = atomic_load_explicit(&peer->n_commits, memory_order_relaxed);
    /* Where the ring is small for the stream, a pause would stall the peer. */
    cursor->pace = cursor->peer - before < endpoint->capacity / 4
                       ? MIN(n_commits - cursor->peer_commits, UINT16_MAX)
                       : 0;
    cursor->peer_commits = n_commits;
    return state;
}

static void take_span(const tp_endpoint *endpoint, enum side side, struct span *span)
{
    span->position =
        atomic_load_explicit(&endpoint->header->sides[side].position, memory_order_relaxed);
    span->bytes = endpoint->ring + (span->position & endpoint->mask);
    span->size = side_extent(endpoint, side, span->position);
}

static void drop(tp_endpoint *endpoint, uint64_t until, uint32_t flags_done)
{
    struct object_header *header = endpoint->header;

    side_commit(endpoint, SIDE_READ, until);
    side_announce(endpoint, SIDE_READ);
    if (flags_done == 0)
        return;
    atomic_store(&header->sides[SIDE_READ].value_end, 0);
    STEP("value.dropped");
    header_change(header, adapter_bells(endpoint), 0, flags_done);
}

/* Drops what is left of a value that somebody gave up on, and keeps the span short of any such.
 * SIDE_VALUE_TORN if the span has to be taken again. */
static tp_status skip_debris(tp_endpoint *endpoint, uint32_t state, struct span *span)
{
    struct object_header *header = endpoint->header;
    uint64_t torn_start = atomic_load(&header->torn_start);
    uint64_t torn_end = atomic_load(&header->torn_end);

    if ((state & ENDPOINT_TORN) && span->position >= torn_start) {
        if (torn_end - span->position > span->size)
            return error_overwritten();
        drop(endpoint, torn_end, ENDPOINT_TORN | ENDPOINT_SKIPPING);
        return SIDE_VALUE_TORN;
    }
    if (state & ENDPOINT_TORN)
        span->size = MIN(span->size, torn_start - span->position);
    if (!(state & ENDPOINT_SKIPPING))
        return TP_OK;

    uint64_t end = atomic_load(&header->sides[SIDE_READ].value_end);
    if (end == VALUE_END_UNKNOWN)
        return error_literal(
            TP_PROVIDER_FAILURE,
            "a reader went away inside a value's header, so the next value cannot be found");
    if (end > span->position + span->size && span->size == 0)
        return TP_OK;
    drop(endpoint, MAX(span->position, MIN(end, span->position + span->size)),
         end <= span->position + span->size ? ENDPOINT_SKIPPING : 0);
    return SIDE_VALUE_TORN;
}

/* The span is too short. TP_OK if it is all that will come. */
static tp_status await_bytes(tp_endpoint *endpoint, uint32_t state, const struct span *span,
                             struct obstacle *obstacle)
{
    const struct object_side *writer = &endpoint->header->sides[SIDE_WRITE];
    uint64_t seen = endpoint->cursors[SIDE_READ].peer;
    bool has_died = (state & ENDPOINT_WRITER_DIED) != 0;

    if (span->position + span->size < seen || (span->size > 0 && endpoint->hold.link->is_lost))
        return TP_OK;
    if (!(state & ENDPOINT_WRITE_CLOSED) && !(has_died && !is_any_alive(endpoint, SIDE_WRITE)))
        return block(endpoint, obstacle, SIDE_WRITE, AWAIT_POSITION, seen, state);
    /* A write that began before the end may still commit. */
    uint64_t holder = atomic_load(&writer->lock);
    if (lock_slot(holder) < TP_MAX_ADAPTERS &&
        !((state & ENDPOINT_WRITE_CLOSED) && atomic_load(&writer->is_lent)))
        return block(endpoint, obstacle, SIDE_WRITE, AWAIT_LOCK, holder, state);
    if (atomic_load(&writer->position) != seen)
        return block(endpoint, obstacle, SIDE_WRITE, AWAIT_POSITION, seen, state);
    if (span->size > 0)
        return TP_OK;
    if (has_died)
        return error_literal(TP_PROVIDER_FAILURE, "a writer died before the stream was ended");
    return error_literal(TP_END_OF_STREAM, "the stream has ended");
}

static tp_status measure_bytes(tp_endpoint *endpoint, size_t least, struct span *span,
                               struct obstacle *obstacle)
{
    tp_status status = SIDE_VALUE_TORN;
    uint32_t state = 0;

    for (int i = 0; status == SIDE_VALUE_TORN; i++) {
        state = look_at_peer(endpoint, SIDE_READ, obstacle->may_pause && i == 0);
        take_span(endpoint, SIDE_READ, span);
        if ((status = side_verdict(endpoint, SIDE_READ, state)) != TP_OK)
            return status;
        if (span->size > endpoint->capacity)
            return error_overwritten();
        if (state & (ENDPOINT_TORN | ENDPOINT_SKIPPING))
            status = skip_debris(endpoint, state, span);
        if (status == SIDE_VALUE_TORN && endpoint->arrival.value)
            return status;
    }
    return status != TP_OK || span->size >= least ? status
                                                  : await_bytes(endpoint, state, span, obstacle);
}

static tp_status measure_room(tp_endpoint *endpoint, size_t least, struct span *span,
                              struct obstacle *obstacle)
{
    uint32_t state = look_at_peer(endpoint, SIDE_WRITE, obstacle->may_pause);
    tp_status status = side_verdict(endpoint, SIDE_WRITE, state);

    take_span(endpoint, SIDE_WRITE, span);
    if (status != TP_OK)
        return status;
    if ((state & ENDPOINT_READER_DIED) && !is_any_alive(endpoint, SIDE_READ))
        return error_literal(TP_PROVIDER_FAILURE, "the endpoint's reader has died");
    if (span->size > endpoint->capacity)
        return error_overwritten();
    if (span->size >= least)
        return TP_OK;
    return block(endpoint, obstacle, SIDE_READ, AWAIT_POSITION, endpoint->cursors[SIDE_WRITE].peer,
                 state);
}

tp_status side_measure_slowly(tp_endpoint *endpoint, enum side side, size_t least, size_t wanted,
                              struct span *span, struct obstacle *obstacle)
{
    struct cursor *cursor = &endpoint->cursors[side];

    tp_status status = side_check_standing(endpoint);

    if (status != TP_OK)
        return status;
    if (!cursor->has_role) {
        cursor->has_role = true;
        atomic_fetch_or(&endpoint->header->adapters[endpoint->hold.slot].roles,
                        roles_word(side_right(side)));
        STEP("endpoint.role_shown");
        if (side == SIDE_READ)
            atomic_fetch_and(&endpoint->header->state, ~(uint32_t)ENDPOINT_READER_DIED);
    }
    /* It stays away only when it has nothing at all to work on. */
    take_span(endpoint, side, span);
    if (span->size >= MIN(least, wanted) && span->size <= endpoint->capacity)
        cursor->pace = 0;
    return side == SIDE_READ ? measure_bytes(endpoint, least, span, obstacle)
                             : measure_room(endpoint, least, span, obstacle);
}
