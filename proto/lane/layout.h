/* The memory of a lane, which joins one submitter to one pool. It is split by who writes it:
 *
 *   requests   the submitter, and for a few words the supervisor; workers read it
 *   claims     the submitter and all workers
 *   results    an area for each seat, written by the worker that sits there; the submitter reads it
 *
 * Any of it may be overwritten at any time by a peer that has run wild, so it holds only integers,
 * and a reader copies and checks what it uses. A change here changes CONTROL_PROTOCOL. */
#pragma once

#include <assert.h>
#include <stdatomic.h>
#include <stdint.h>

#include <taskpool/worker.h>

#define CACHE_LINE 64
/* Two lines, since processors fetch them in pairs. */
#define APART _Alignas(2 * CACHE_LINE)

/* Every locked instruction waits for the stores before it, so a store to a line that the peer read
 * a lap ago costs a whole transfer. Touching a run of free slots or entries at once, ahead of time,
 * overlaps those transfers. A prefetch does not: it is dropped for a line that is cached as shared.
 */
#define WARMING_RUN 16

static inline void warm(uint8_t *across_both_lines, size_t size)
{
    *(volatile uint8_t *)across_both_lines = 0;
    *(volatile uint8_t *)(across_both_lines + size - 1) = 0;
}

/* Why a task is to stop. */
enum stop {
    STOP_NONE,
    STOP_CANCELLED,
    STOP_FAIL_FAST,
    STOP_DEADLINE,
    STOP_RUN_LIMIT,
    STOP_POOL_CLOSED,
    STOP_SHUTDOWN,
    STOP_COUNT,
    STOP_WITHOUT_GRACE = 0x80, /* added to one of the above in request_slot.stop */
};

/* For a count that has one writer. A reader that sees an ending counted sees its submit too. */
static inline void counter_add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_store_explicit(counter, atomic_load_explicit(counter, memory_order_relaxed) + amount,
                          memory_order_release);
}

/* ---- requests ---- */

enum {
    REQUEST_INLINE_SIZE = 77,
    /* A scope has one of the bits below these. */
    WAKE_BIT_DRY = 30, /* of a thread that naps until the queue runs dry */
    WAKE_BIT_ANY = 31, /* of one that waits for any task to end */
};

struct requests_header {
    /* Below, a bit for each kind of sleeping thread; above, a count of the changes to those, so
     * that a worker wakes a sleeper only once. */
    APART _Atomic uint64_t asleep;
    _Atomic uint32_t armed;   /* likewise for the event loop's descriptor; 0 if there is none */
    _Atomic uint32_t relayed; /* likewise for waiters that the library thread has to wake */
    _Atomic int32_t cpu;

    APART _Atomic uint64_t first_queued; /* no earlier ticket is queued */

    /* Lightweight tasks that are asked to stop are logged by slot, in a ring of n_slots. */
    APART _Atomic uint64_t n_stops;
    _Atomic uint32_t orders; /* the supervisor's. It does not rely on their being obeyed. */

    /* For the supervisor to show. */
    APART _Atomic uint64_t n_submitted;
    _Atomic uint64_t n_ended[TP_KILLED + 1]; /* by state */
};

enum {
    ORDER_DRAINING = 1, /* submit nothing more */
    ORDER_CLOSED = 2,   /* the client has left a named pool: start nothing, and stop what runs */
    ORDER_VETOES = 4, /* for each slot, a ticket that has been cancelled follows the log of stops */
};

/* What the submitter tells one seat. */
struct seat_grant {
    /* The result_sequence of the next result to collect. A new worker takes nothing until this
     * names it, which shows that its forerunner's results are drained. */
    APART _Atomic uint64_t collecting;
    _Atomic uint32_t
        condemned; /* a taker whose results make no sense, for the supervisor to kill */
};

/* Ticket t uses slot t % n_slots, and t / n_slots is its lap. A ticket whose slot is still in use
 * is skipped. The plain fields stand still from the claim until the task is settled. */
struct request_slot {
    APART _Atomic uint64_t sequence; /* the last ticket that came here, used or skipped */
    _Atomic uint64_t vacant;         /* what the claim word holds while this task is queued */
    _Atomic int64_t deadline;
    _Atomic uint32_t lap;
    _Atomic uint32_t run_limit_ms; /* 0 for none */
    _Atomic uint32_t submitted_ms; /* the low bits of the coarse clock */
    uint32_t value_size;
    uint32_t body_size;
    uint16_t group; /* its fail-fast flag; 0 for none */
    _Atomic uint8_t stop;
    uint8_t value_tag;
    uint8_t name_size;
    uint8_t wake_bit;
    uint8_t backlog; /* how many tasks were outstanding, up to 255 */
    /* The value's payload, the target's name, and perhaps a request_extras with what it counts. A
     * larger body is in the arena, and this holds its offset, as a uint64_t. */
    uint8_t body[REQUEST_INLINE_SIZE];
};

/* Followed by the trace identity and the payload of the factory arguments. */
struct request_extras {
    uint32_t arguments_size;
    uint8_t arguments_tag;
    uint8_t trace_size;
    uint8_t unused[2];
};

/* One for each slot. Written before the slot's stop becomes STOP_CANCELLED. */
struct cancel_reason {
    uint16_t size;
    uint8_t tag;
    uint8_t is_given;
    uint8_t payload[1020];
};

/* ---- claims ---- */

/* Followed by a claim word for each slot, and a fail-fast flag for each group. */
struct claims_header {
    APART _Atomic uint32_t submitter_bell;
    APART _Atomic uint32_t worker_bell;
};

/* No pattern that a wild write is likely to leave. */
#define GROUP_TRIPPED UINT32_C(0x7a1d5e63)

/* ---- results ---- */

enum outcome {
    OUTCOME_SUCCEEDED,
    OUTCOME_FAILED,
    OUTCOME_FACTORY_FAILED,
    OUTCOME_INVALID_RESULT,
    OUTCOME_NO_TARGET,
    OUTCOME_STOPPED, /* before it started */
    OUTCOME_COUNT,
};

enum {
    RESULT_INLINE_SIZE = 80
};

/* Followed by the entries, and then by the tickets in the worker's hands, for when a claim word has
 * been overwritten: one for an ordinary task, and one for each slot for lightweight ones. */
struct seat_header {
    /* Above, the taker; below, 0 while it is awake, else the number of this sleep. */
    APART _Atomic uint64_t asleep;
    _Atomic int32_t cpu;

    /* Of a large value on its way in: above, its result's position; below, the parts copied. */
    APART _Atomic uint64_t progress;
    _Atomic uint32_t progress_offset;
    _Atomic uint32_t progress_size;
};

struct result_header {
    uint64_t ticket;
    int64_t ended_at; /* by the coarse clock: enough to merge the seats in the order of ending */
    uint32_t ticket_check; /* its low half, inverted */
    uint32_t check;        /* of the value and the rest: see copy.h */
    uint32_t value_size;
    uint32_t value_offset;   /* in the arena, if the payload is too large for the entry */
    uint32_t failure_offset; /* of a result_failure in the arena, if the outcome has one */
    uint8_t value_tag;
    uint8_t outcome;
    uint8_t stop; /* what the worker knew when the task ended */
};

struct result_entry {
    APART _Atomic uint64_t sequence;
    struct result_header header;
    uint8_t payload[RESULT_INLINE_SIZE];
};

/* Followed by the payload of the task's own details. Both add to the result's sum. */
struct result_failure {
    int32_t exit_status; /* -1 for none */
    int32_t signal;
    int32_t pid;
    uint32_t details_size;
    uint8_t details_tag;
    uint8_t started;
    /* Unless it is 0, the message and the details are those of a completion on another host. */
    uint8_t relayed_state;
    uint8_t relayed_code;
    char host[64];
    char message[TP_MAX_MESSAGE_SIZE + 1];
};

static_assert(sizeof(struct request_slot) == 128, "a slot is two cache lines");
static_assert(sizeof(struct result_entry) == 128, "an entry is two cache lines");

static inline bool outcome_has_failure(enum outcome outcome)
{
    return outcome != OUTCOME_SUCCEEDED && outcome != OUTCOME_STOPPED;
}

/* A taker goes on from its forerunner's position, so nothing that a dead one left can match. */
static inline uint64_t result_sequence(uint32_t taker, uint32_t position)
{
    return (uint64_t)taker << 32 | position;
}

static inline uint64_t seat_asleep(uint32_t taker, uint32_t sleep_number)
{
    return (uint64_t)taker << 32 | sleep_number;
}

/* ---- mail ---- */

/* A datagram from a worker to the submitter's library thread. */
struct mail {
    uint64_t ticket;
    uint64_t kind;
};

enum mail_kind {
    MAIL_COLLECT, /* the worker is out of room, or has tripped a fail-fast flag */
    MAIL_RELAY,   /* it has a result, and somebody waits who cannot hear its bell */
    MAIL_AUDIT,   /* it met an impossible claim word */
    MAIL_KEEP,    /* the socket passed with this is to stay open until the ticket's task is freed */
    MAIL_DESCRIPTORS, /* it wants the ticket's descriptors, on the socket passed with this */

    /* In a named pool, for the supervisor itself. See hall.h. */
    MAIL_LOOP, /* ring the event loop's descriptor */
    MAIL_LANE,
    MAIL_NO_MEMORY, /* the lane cannot be mapped */
};
