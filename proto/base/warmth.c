#include "proto/base/warmth.h"

#include <malloc.h>

#include "proto/base/clock.h"

enum {
    GLIBCS_THRESHOLDS = 128 << 10,
    LARGEST_ON_HEAP = 32 << 20, /* the most that glibc allows */
    MOST_KEPT = 128 << 20,
};

static int64_t cools_at = NEVER;

static void set_thresholds(int largest_on_heap, int most_kept)
{
    (void)mallopt(M_MMAP_THRESHOLD, largest_on_heap);
    (void)mallopt(M_TRIM_THRESHOLD, most_kept);
}

void warmth_keep(void)
{
    if (cools_at == NEVER)
        set_thresholds(LARGEST_ON_HEAP, MOST_KEPT);
    cools_at = clock_now() + SECOND;
}

int64_t warmth_review(void)
{
    if (!clock_has_passed(cools_at))
        return cools_at;
    set_thresholds(GLIBCS_THRESHOLDS, GLIBCS_THRESHOLDS);
    (void)malloc_trim(0);
    return cools_at = NEVER;
}
