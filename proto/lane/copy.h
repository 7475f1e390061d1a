/* A result waits in its worker's own memory, where a later task's stray store can reach it. So it
 * is summed on its way in and on its way out, in the same pass as each copy. This catches
 * accidents, not forgery. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* The sum is of the bytes as they were written to `out`, whatever happens to `in` meanwhile. */
uint64_t copy_and_sum(void *restrict out, const void *restrict in, size_t size);

/* For memory that another core has just written, or is about to read. Past 2 KiB memcpy takes a
 * string instruction, which on Zen 3 is three times slower unless its two sides are aligned alike.
 */
static inline void copy_across(void *restrict out, const void *restrict in, size_t size)
{
    if (size > 2 << 10)
        (void)copy_and_sum(out, in, size);
    else if (size > 0)
        memcpy(out, in, size);
}

/* A large copy can be made in parts, whose sums add up to the whole's. */
enum {
    COPY_PARTS = 8,
    SMALLEST_IN_PARTS = 32 << 10,
};

uint64_t copy_parts(void *restrict out, const void *restrict in, size_t size, uint32_t first,
                    uint32_t end);

static inline uint32_t check_of(uint64_t sum, uint32_t value_size, uint8_t value_tag,
                                uint8_t outcome, uint8_t stop)
{
    uint64_t facts =
        (uint64_t)value_size << 24 | (uint64_t)value_tag << 16 | (uint64_t)outcome << 8 | stop;

    /* The high half of the product depends on every bit. */
    sum = (sum ^ sum >> 32) * UINT64_C(0x9e3779b97f4a7c15) + facts + 1;
    return (uint32_t)((sum * UINT64_C(0xd1342543de82ef95)) >> 32);
}
