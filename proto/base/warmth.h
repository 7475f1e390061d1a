/* For one thread of a program of ours that relays values. While they are large, it keeps the heap
 * that it frees: taking its pages afresh for each takes longer than all the copying. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#define WARMTH_LARGE_SIZE ((size_t)32 << 10)

void warmth_keep(void);

static inline void warmth_note(size_t size)
{
    if (size >= WARMTH_LARGE_SIZE)
        warmth_keep();
}

/* Gives the pages back a second after the last large value. Gives when to call it again. */
int64_t warmth_review(void);
