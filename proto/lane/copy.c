#include "proto/lane/copy.h"

#include <stdbool.h>
#include <string.h>

#include "proto/base/sanitizer.h"

#ifdef __x86_64__
#include <emmintrin.h>
#endif

/* The choice is made at load time, before ThreadSanitizer is ready for it. */
#if defined(__x86_64__) && !defined(HAS_THREAD_SANITIZER)
#define WIDEST_VECTORS __attribute__((target_clones("avx2", "default")))
#else
#define WIDEST_VECTORS
#endif

/* From this size on the caches will not hold it anyway, and stores that go past them are nearly
 * twice as fast, as they do not first read what they overwrite. */
#define TOO_LARGE_TO_CACHE ((size_t)4 << 20)

typedef uint64_t words __attribute__((vector_size(32)));

/* Loaded as volatile, or the compiler may read a peer's bytes once for the copy and again for the
 * sum. */
typedef uint64_t unaligned_word __attribute__((aligned(1), may_alias));
typedef uint64_t unaligned_words __attribute__((vector_size(32), aligned(1), may_alias));

static inline uint64_t mix(uint64_t sum, uint64_t word)
{
    return (sum << 11 | sum >> 53) + word;
}

static inline void store(uint8_t *to, const words *vector, bool past_caches)
{
#ifdef __x86_64__
    if (past_caches) {
        _mm_stream_si128((__m128i *)to,
                         (__m128i){(long long)(*vector)[0], (long long)(*vector)[1]});
        _mm_stream_si128((__m128i *)to + 1,
                         (__m128i){(long long)(*vector)[2], (long long)(*vector)[3]});
        return;
    }
#endif
    (void)past_caches;
    memcpy(to, vector, sizeof *vector);
}

/* Stores past the caches are not ordered by a later release. */
static inline void finish_stores(bool past_caches)
{
#ifdef __x86_64__
    if (past_caches)
        _mm_sfence();
#endif
    (void)past_caches;
}

/* Fletcher's two sums, in eight lanes: the second makes a word's place count. */
WIDEST_VECTORS static uint64_t copy_range(uint8_t *restrict to, const uint8_t *restrict from,
                                          size_t size, bool past_caches)
{
    words low = {0};
    words high = {0};
    words places = {0};
    size_t at = 0;

    for (; size - at >= 2 * sizeof(words); at += 2 * sizeof(words)) {
        words first = *(const volatile unaligned_words *)(from + at);
        words second = *(const volatile unaligned_words *)(from + at + sizeof(words));
        store(to + at, &first, past_caches);
        store(to + at + sizeof(words), &second, past_caches);
        low += first;
        high += second;
        places += low;
        places += high + high;
    }
    finish_stores(past_caches);
    words all = (low << 7 | low >> 57) + (high << 29 | high >> 35) + places;
    uint64_t sum = mix(mix(mix(all[0], all[1]), all[2]), all[3]);

    for (; size - at >= sizeof(uint64_t); at += sizeof(uint64_t)) {
        uint64_t word = *(const volatile unaligned_word *)(from + at);
        memcpy(to + at, &word, sizeof word);
        sum = mix(sum, word);
    }
    for (; at < size; at++) {
        uint8_t byte = *(const volatile uint8_t *)(from + at);
        to[at] = byte;
        sum = mix(sum, byte);
    }
    return sum;
}

uint64_t copy_parts(void *restrict out, const void *restrict in, size_t size, uint32_t first,
                    uint32_t end)
{
    bool past_caches = size >= TOO_LARGE_TO_CACHE && (uintptr_t)out % 16 == 0;
    size_t part_size = size / COPY_PARTS / (2 * sizeof(words)) * (2 * sizeof(words));
    uint64_t sum = 0;

    for (uint32_t part = first; part < end; part++) {
        size_t at = part * part_size;
        sum += (2 * part + 1) * copy_range((uint8_t *)out + at, (const uint8_t *)in + at,
                                           part == COPY_PARTS - 1 ? size - at : part_size,
                                           past_caches);
    }
    return sum;
}

uint64_t copy_and_sum(void *restrict out, const void *restrict in, size_t size)
{
    return size < SMALLEST_IN_PARTS ? copy_range(out, in, size, false)
                                    : copy_parts(out, in, size, 0, COPY_PARTS);
}
