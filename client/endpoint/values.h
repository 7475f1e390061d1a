/* Whole documents over an endpoint. One that fits the capacity goes in and out with a single
 * commit. A larger one streams through while its adapter keeps the side's lock, and shows where it
 * lies, so that the rest can be dropped if that adapter gives up or dies. */
#pragma once

#include "client/endpoint/bytes.h"
#include "proto/base/step.h"

static inline void mark_value(const tp_endpoint *endpoint, enum side side, uint64_t start,
                              uint64_t end)
{
    atomic_store(&endpoint->header->sides[side].value_start, start);
    STEP("value.start_marked");
    atomic_store(&endpoint->header->sides[side].value_end, end);
    STEP("value.marked");
}

static inline void leave_value(tp_endpoint *endpoint, enum side side)
{
    if (endpoint_leave_value(endpoint->header, side))
        header_change(endpoint->header, adapter_bells(endpoint), 0, 0);
    side_leave(endpoint, side, false);
}
