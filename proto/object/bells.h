/* The bells on which processes wait for shared objects. A thread sleeps on its own connection's
 * bell, whatever it waits for, so one futex serves a wait on many things. Beside each bell are
 * tallies that tell which hold it was rung for. They are compared and never cleared, so a wild
 * write only wakes somebody for nothing.
 *
 * Connections that trust each other share an array of bells, a belfry, and ring each other there.
 * The supervisor rings those in other belfries for them. */
#pragma once

#include "proto/base/step.h"
#include "proto/lane/bell.h"
#include "proto/lane/layout.h"

enum {
    LAST_BELFRY = 4095,
    N_BELLS = 4096,     /* past that many connections, some share */
    N_EXTENSIONS = 256, /* the holds of a connection take turns at these */
    BELL_BIT_PUMP = 31, /* and the extensions at the other bits */
};

struct shared_bell {
    _Alignas(CACHE_LINE) _Atomic uint32_t rings;
    _Atomic uint32_t any_call;
    _Alignas(CACHE_LINE) _Atomic uint32_t calls[N_EXTENSIONS];
};

#define BELLS_SIZE (N_BELLS * sizeof(struct shared_bell))

/* One holder's way to the bells of an object's other holders. */
struct bells {
    void *array;
    uint32_t belfry; /* the array's number */
    /* For the slots that are in other belfries, as a word of sleepers. */
    void (*ring_afar)(const void *subject, uint64_t slots);
    const void *subject;
};

/* Where a hold is rung. Never 0, since no belfry is. */
static inline uint32_t bell_address(uint32_t belfry, uint32_t connection, uint64_t hold)
{
    return (belfry * N_BELLS + connection % N_BELLS) * N_EXTENSIONS +
           (uint32_t)(hold % N_EXTENSIONS);
}

static inline uint32_t belfry_at(uint32_t address)
{
    return address / N_EXTENSIONS / N_BELLS;
}

static inline struct shared_bell *bells_at(void *bells, uint32_t address)
{
    return (struct shared_bell *)bells + address / N_EXTENSIONS % N_BELLS;
}

static inline uint32_t bell_bits_at(uint32_t address)
{
    return bell_bit(address % N_EXTENSIONS % BELL_BIT_PUMP);
}

/* The caller then rings. */
static inline void bells_note_call(void *bells, uint32_t address)
{
    (void)tally_mark(&bells_at(bells, address)->calls[address % N_EXTENSIONS]);
    STEP("wake.marked");
    (void)tally_mark(&bells_at(bells, address)->any_call);
}
