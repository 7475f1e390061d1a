/* What a POOL_TEST allows for when its pool is remote. */
#pragma once

#include "tests/system/harness/harness.h"

/* Fewer, as each waits for five other processes to have their turn. */
static inline int laps(int nearby)
{
    return pools_are_remote() ? nearby / 25 : nearby;
}

/* A host gives one deadline to tasks whose own are within 10 ms, rounded up. */
static inline int64_t deadline_slack_ms(void)
{
    return pools_are_remote() ? 11 : 0;
}

/* A host's workers outlast a caller's close, with their instances. */
static inline uint32_t destroyed_by_close(uint32_t instances)
{
    return pools_are_remote() ? 0 : instances;
}
