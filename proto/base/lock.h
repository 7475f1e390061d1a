/* A lock between threads, for the path of a task. It is taken three times for each, and glibc's
 * mutex then costs a sixth of all the submitter's instructions. Zero is unlocked. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

struct lock {
    _Atomic uint32_t word;
};

enum {
    LOCK_FREE,
    LOCK_HELD,
    LOCK_CONTENDED
};

void lock_acquire_slowly(struct lock *lock);
void lock_wake_one(struct lock *lock);

static inline void lock_acquire(struct lock *lock)
{
    uint32_t word = LOCK_FREE;

    if (!atomic_compare_exchange_strong_explicit(&lock->word, &word, LOCK_HELD,
                                                 memory_order_acquire, memory_order_relaxed))
        lock_acquire_slowly(lock);
}

static inline void lock_release(struct lock *lock)
{
    if (atomic_exchange_explicit(&lock->word, LOCK_FREE, memory_order_release) == LOCK_CONTENDED)
        lock_wake_one(lock);
}

/* A full fence, for right after a swap. On x86 any swap is one already; on arm64 none is. */
static inline void fence_after_swap(void)
{
#if defined(__x86_64__) || defined(__i386__)
    atomic_signal_fence(memory_order_seq_cst);
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#else
    atomic_signal_fence(memory_order_seq_cst);
#endif
}
