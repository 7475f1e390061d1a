/* How the memory of every shared object begins, but for a buffer's.
 *
 * It has two sides, each with a position and a lock that names the hold that may move it. An
 * operation commits with its last store, to the position, so a holder that dies has either done it
 * or not, and the supervisor only has to open its lock. The holders trust each other with the
 * contents, but a wild write must crash none of them. */
#pragma once

#include <taskpool/endpoint.h>

#include "proto/base/memory.h"
#include "proto/base/step.h"
#include "proto/object/bells.h"

enum side {
    SIDE_READ,
    SIDE_WRITE,
};

/* The low bits of the state are flags. The rest count its changes, so that any change ends a wait.
 */
enum {
    OBJECT_ABORTED = 1 << 4,
    OBJECT_FLAGS = 0xff,
    OBJECT_CHANGE = 0x100,
};

/* What a sleeper waits for, on one side or the other. */
enum awaited {
    AWAIT_POSITION,
    AWAIT_LOCK,
    AWAIT_OWN_PROCESS, /* no sleeper of the object's: its own process rings it */
};

struct object_side {
    APART _Atomic uint64_t position;
    _Atomic uint32_t n_commits; /* an endpoint's: tells the other side how fast this one goes */

    APART _Atomic uint64_t lock; /* 0, or a lock_word */
    /* The rest are an endpoint's. */
    _Atomic uint32_t is_lent; /* the holder will look at the state again before it commits */
    /* Of a value that is larger than the capacity, while the lock's holder is inside it; else 0. */
    _Atomic uint64_t value_start;
    _Atomic uint64_t value_end;
};

struct adapter_record {
    _Atomic uint32_t bell;   /* the supervisor's: a bell_address */
    _Atomic uint32_t serial; /* likewise: tells the slot's holds apart, and is 0 for none */
    /* Of an endpoint, a roles_word: its one right, or else what it has done so far. Of a wait
     * group, how many members it has enrolled. */
    _Atomic uint32_t roles;
};

struct object_header {
    struct object_side sides[2];

    /* Every call reads this line, and few write it. */
    APART _Atomic uint32_t state;
    _Atomic uint32_t n_slots; /* that have ever been used */
    /* A bit for each sleeper's slot, modulo 64. A waker takes them all. */
    _Atomic uint64_t sleepers[2][2]; /* by side, and by enum awaited */
    _Atomic int32_t cpus[2];
    _Atomic uint32_t ring_generation; /* a channel's, like the next */
    _Atomic uint32_t is_watched;
    _Atomic uint64_t torn_start; /* an endpoint's, like the next */
    _Atomic uint64_t torn_end;

    APART struct adapter_record adapters[]; /* TP_MAX_ADAPTERS, or one for a local object */
};

#define OBJECT_HEADER_SIZE(n_slots) \
    (sizeof(struct object_header) + (n_slots) * sizeof(struct adapter_record))

static inline uint32_t side_right(enum side side)
{
    return side == SIDE_READ ? TP_READ : TP_WRITE;
}

/* A lock that a stray small number could pass for would keep somebody waiting for ever on a holder
 * that will do nothing. So it is a pattern that no accident leaves. */
#define FIRST_LOCK_WORD UINT64_C(0x10c4b75e10c40000)

enum {
    SUPERVISOR_SLOT = TP_MAX_ADAPTERS,
    NO_SLOT,
};

static inline uint64_t lock_word(uint32_t slot)
{
    return FIRST_LOCK_WORD + slot;
}

/* NO_SLOT or more for a word that names nobody. */
static inline uint64_t lock_slot(uint64_t word)
{
    return word - FIRST_LOCK_WORD;
}

/* Else it gives the holder. */
static inline bool header_try_lock(struct object_header *header, enum side side, uint32_t slot,
                                   uint64_t *holder)
{
    *holder = 0;
    return atomic_compare_exchange_strong(&header->sides[side].lock, holder, lock_word(slot));
}

/* Asks to be rung at the next change. */
static inline void header_await(struct object_header *header, enum side side, enum awaited awaited,
                                uint32_t slot)
{
    atomic_fetch_or(&header->sleepers[side][awaited], UINT64_C(1) << slot % 64);
    STEP("wait.armed");
}

/* `slots` is as a word of sleepers. */
void header_ring_slots(struct object_header *header, struct bells bells, uint64_t slots,
                       uint32_t except);

/* Both change the state, perhaps only in its count. The second wakes every holder. */
void header_note_change(struct object_header *header, uint32_t set, uint32_t clear);
void header_change(struct object_header *header, struct bells bells, uint32_t set, uint32_t clear);

/* As a lane does for its slots, and for the same reason: touches the next run of a ring's free
 * lines, after `used` of its `room` bytes have been written at `position`. */
static inline void ring_warm(uint8_t *ring, size_t mask, uint64_t position, size_t used,
                             size_t room)
{
    const size_t run = WARMING_RUN * CACHE_LINE;
    size_t ahead = used + run - (position + used) % run;

    if (used < run && (position + used) % run < used && room >= ahead + run)
        for (size_t at = 0; at < run; at += CACHE_LINE)
            *(volatile uint8_t *)&ring[((position + ahead) & mask) + at] = 0;
}
