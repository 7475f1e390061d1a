/* A bell is a futex that counts its rings. A sleeper reads the count, raises a flag that only it
 * writes, fences, and looks again before it sleeps. A waker publishes, fences, and rings only if
 * the flag is up. Sleepers that share a bell are told apart by bits. */
#pragma once

#include <linux/futex.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "proto/base/clock.h"
#include "proto/base/step.h"

#define BELL_ALL UINT32_MAX

static inline uint32_t bell_bit(uint32_t number)
{
    return UINT32_C(1) << (number % 32);
}

static inline void bell_ring_some(_Atomic uint32_t *bell, uint32_t bits, int count)
{
    atomic_fetch_add(bell, 1);
    STEP("bell.counted");
    (void)syscall(SYS_futex, bell, FUTEX_WAKE_BITSET, count, NULL, NULL, bits);
}

static inline void bell_ring(_Atomic uint32_t *bell, uint32_t bits)
{
    bell_ring_some(bell, bits, INT32_MAX);
}

/* May return early. Without FUTEX_CLOCK_REALTIME, the deadline is on the monotonic clock. */
static inline void bell_sleep(_Atomic uint32_t *bell, uint32_t rings, uint32_t bits,
                              int64_t deadline)
{
    struct timespec until = clock_timespec(deadline);

    (void)syscall(SYS_futex, bell, FUTEX_WAIT_BITSET, rings, deadline == NEVER ? NULL : &until,
                  NULL, bits);
}

/* A tally tells a reader that something has happened, by differing from what it last saw. It is
 * never cleared, and moves by no regular step, so no wild write can make it seem unmoved. */
static inline uint32_t tally_mark(_Atomic uint32_t *tally)
{
    uint32_t step = (uint32_t)clock_now() * UINT32_C(0x9e3779b1) | 1;

    return atomic_fetch_add(tally, step) + step;
}

/* What a reader may keep as seen: no number that a later wild write is likely to leave again. */
static inline uint32_t tally_read(_Atomic uint32_t *tally)
{
    uint32_t seen = atomic_load(tally);

    return seen + UINT16_MAX < 2 * UINT16_MAX ? tally_mark(tally) : seen;
}
