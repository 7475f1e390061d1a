/* One process's view of a lane. Its geometry follows from the pool's shape, and is private.
 */
#pragma once

#include <inttypes.h>
#include <string.h>

#include "proto/base/clock.h"
#include "proto/base/memory.h"
#include "proto/lane/claim.h"
#include "proto/lane/layout.h"
#include "proto/value/value.h"

/* The most that one task adds to each arena, with room to spare for alignment. */
#define LARGEST_REQUEST (2 * (size_t)TP_MAX_DOCUMENT_SIZE + MEMORY_GRAIN)
#define LARGEST_DETAILS (TP_MAX_DETAILS_SIZE + (16 << 10)) /* a task's, inside a completion's */
#define LARGEST_RESULT ((size_t)TP_MAX_DOCUMENT_SIZE + TP_MAX_DETAILS_SIZE + MEMORY_GRAIN)

/* As a pool's run limit: its tasks start on another host, which keeps their time. */
#define RUN_LIMIT_ELSEWHERE UINT32_MAX

/* What the supervisor passes, in this order. The three doorbells wake the supervisor, the
 * submitter's library thread (the mailbox) and the program's event loop. */
enum submitter_descriptor {
    SUBMITTER_REQUESTS,
    SUBMITTER_CLAIMS,
    SUBMITTER_RESULTS,
    SUBMITTER_RINGS_SUPERVISOR,
    SUBMITTER_RINGS_LOOP,
    SUBMITTER_HEARS_MAIL,
    SUBMITTER_HEARS_LOOP,
    SUBMITTER_DESCRIPTORS, /* and then, in a named pool, the hall */
};

enum worker_descriptor {
    WORKER_REQUESTS,
    WORKER_CLAIMS,
    WORKER_RESULTS,
    WORKER_RINGS_SUPERVISOR,
    WORKER_RINGS_LOOP,
    WORKER_RINGS_MAIL,
    WORKER_BOARDS,
    WORKER_DESCRIPTORS,
};

/* A worker of a named pool gets these instead, and the first three of those for each lane. */
enum named_descriptor {
    NAMED_HALL,
    NAMED_ROSTER,
    NAMED_RINGS_SUPERVISOR,
    NAMED_RINGS_MAIL,
    NAMED_BOARDS,
    NAMED_DESCRIPTORS,
};

/* The lanes of a named pool have their numbers in the high bits of their tickets. */
#define LANE_NUMBER_SHIFT 51

struct lane_shape {
    uint32_t workers; /* ignored in a named pool, whose lanes have room for any number */
    uint32_t admission;
    uint32_t number; /* 0 in a private pool */
};

struct lane {
    uint32_t n_seats;
    uint32_t admission;
    uint32_t number;
    uint64_t first_ticket;
    uint32_t n_slots;      /* a power of two */
    uint32_t lap_shift;    /* its logarithm */
    uint32_t n_entries;    /* in each seat's ring of results; a power of two */
    size_t request_budget; /* the bytes that outstanding requests may take */
    size_t arena_size;     /* more, so that room is never far to seek */
    size_t requests_size;
    size_t claims_size;
    size_t seat_size;
    size_t result_arena_size;
    size_t largest_result;

    struct mapping requests_mapping;
    struct requests_header *requests;
    struct seat_grant *grants;
    struct request_slot *slots;
    struct cancel_reason *reasons;
    _Atomic uint32_t *stops;
    _Atomic uint64_t *vetoes;
    uint8_t *arena;

    struct mapping claims_mapping;
    struct claims_header *bells;
    _Atomic uint64_t *claims;
    _Atomic uint32_t *groups;

    struct mapping results_mapping; /* a worker's own seats, or all of a private pool's */
};

struct seat_area {
    struct seat_header *header;
    struct result_entry *entries;
    _Atomic uint64_t *holdings;
    uint8_t *arena;
    size_t arena_size;
};

/* Works out the geometry, or refuses the numbers. Nothing is mapped yet. */
tp_status lane_init(struct lane *lane, struct lane_shape shape);

/* Commands have small results, so their lane need not be refused where limits leave little `room`
 * for each of its files. Its other users learn from those files that it has shrunk. */
void lane_shrink(struct lane *lane, size_t room);
void lane_follow_files(struct lane *lane, int requests, int results);
size_t lane_largest_file(const struct lane *lane);

tp_status lane_map(struct lane *lane, int requests, int claims, bool may_write_requests);
tp_status lane_map_results(const struct lane *lane, struct mapping *mapping, int results,
                           uint32_t first_seat, uint32_t n_seats, bool as_worker);
void lane_unmap(struct lane *lane);

/* For a worker process that has this many seats. */
size_t lane_mapped_size(const struct lane *lane, uint32_t n_seats);

/* `index` counts from the first seat that is mapped. */
struct seat_area lane_seat_area(const struct lane *lane, const struct mapping *results,
                                uint32_t index);

static inline uint32_t lane_number_of(uint64_t ticket)
{
    return (uint32_t)(ticket >> LANE_NUMBER_SHIFT);
}

/* One that only names the lane. */
static inline uint64_t lane_ticket_of(uint32_t number)
{
    return (uint64_t)number << LANE_NUMBER_SHIFT;
}

/* What a trace identity shows of it. */
static inline uint64_t ticket_serial(uint64_t ticket)
{
    return ticket & (lane_ticket_of(1) - 1);
}

static inline size_t lane_index(const struct lane *lane, uint64_t ticket)
{
    return ticket & (lane->n_slots - 1);
}

static inline struct request_slot *lane_slot(const struct lane *lane, uint64_t ticket)
{
    return &lane->slots[lane_index(lane, ticket)];
}

static inline _Atomic uint64_t *lane_claim(const struct lane *lane, uint64_t ticket)
{
    return &lane->claims[lane_index(lane, ticket)];
}

static inline _Atomic uint64_t *lane_holding(const struct lane *lane, const struct seat_area *area,
                                             uint64_t ticket, bool is_lightweight)
{
    return &area->holdings[is_lightweight ? 1 + lane_index(lane, ticket) : 0];
}

/* Whether the submitter can make no sense of this taker's results. */
static inline bool lane_has_condemned(const struct lane *lane, uint32_t taker)
{
    return atomic_load(&lane->grants[taker_seat(taker)].condemned) == taker;
}

/* Whether the supervisor's orders stop this task, and why. */
static inline enum stop lane_ordered_stop(const struct lane *lane, uint64_t ticket)
{
    uint32_t orders = atomic_load(&lane->requests->orders);

    if (orders == 0)
        return STOP_NONE;
    if ((orders & ORDER_VETOES) && atomic_load(&lane->vetoes[lane_index(lane, ticket)]) == ticket)
        return STOP_CANCELLED;
    return orders & ORDER_CLOSED ? STOP_POOL_CLOSED : STOP_NONE;
}

static inline uint32_t lane_lap(const struct lane *lane, uint64_t ticket)
{
    return (uint32_t)(ticket >> lane->lap_shift);
}

static inline bool result_fits_arena(const struct seat_area *area, size_t offset, size_t size)
{
    return offset <= area->arena_size && size <= area->arena_size - offset;
}

/* The fail-fast flag of the slot's task, or NULL. */
static inline _Atomic uint32_t *lane_group(const struct lane *lane, const struct request_slot *slot)
{
    uint32_t group = READ_ONCE(slot->group);

    return group != 0 && group <= lane->admission ? &lane->groups[group] : NULL;
}

/* A lane carries a value as its tag and its payload. Gives back the end of the copy. */
static inline uint8_t *payload_copy(uint8_t *out, const tp_value *value)
{
    if (value->size > 0)
        memcpy(out, value->payload, value->size);
    return out + value->size;
}

/* When a task's time is up, and which of its two limits says so. */
struct due {
    int64_t at;
    enum stop stop;
};

/* The shorter of the task's own and the pool's; 0 for none. */
static inline uint32_t request_run_limit(const struct request_slot *slot, uint32_t pools_ms)
{
    uint32_t own_ms = atomic_load_explicit(&slot->run_limit_ms, memory_order_relaxed);

    if (pools_ms == RUN_LIMIT_ELSEWHERE)
        return 0;
    return own_ms - 1 < pools_ms - 1 ? own_ms : pools_ms;
}

static inline struct due request_due(const struct request_slot *slot, int64_t started_at,
                                     uint32_t limit_ms)
{
    int64_t deadline = atomic_load_explicit(&slot->deadline, memory_order_relaxed);
    int64_t limit = limit_ms != 0 ? clock_add_ms(started_at, limit_ms) : NEVER;

    return limit < deadline ? (struct due){limit, STOP_RUN_LIMIT}
                            : (struct due){deadline, STOP_DEADLINE};
}

/* How long ago it was submitted, as far as the submitter is to be believed. */
static inline int64_t request_age_ms(const struct request_slot *slot, int64_t roughly_now)
{
    int32_t age = (int32_t)((uint32_t)(roughly_now / MILLISECOND) -
                            atomic_load_explicit(&slot->submitted_ms, memory_order_relaxed));

    return age > 0 ? age : 0;
}

/* Where a request of that size lies, or NULL if its submitter has put it out of bounds. */
static inline const uint8_t *request_body(const struct lane *lane, const struct request_slot *slot,
                                          size_t size)
{
    uint64_t offset;

    if (size <= REQUEST_INLINE_SIZE)
        return slot->body;
    memcpy(&offset, slot->body, sizeof offset);
    copied_from_peer();
    return offset <= lane->arena_size && size <= lane->arena_size - offset ? lane->arena + offset
                                                                           : NULL;
}
