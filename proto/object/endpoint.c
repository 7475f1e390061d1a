#include "proto/object/endpoint.h"

#include "proto/base/step.h"

bool endpoint_leave_value(struct object_header *header, enum side side)
{
    struct object_side *shared = &header->sides[side];
    uint64_t position = atomic_load(&shared->position);
    uint64_t start = atomic_load(&shared->value_start);
    bool is_inside = position > start && position < atomic_load(&shared->value_end);

    if (is_inside && side == SIDE_READ) {
        atomic_fetch_or(&header->state, ENDPOINT_SKIPPING);
        return true;
    }
    if (is_inside) {
        atomic_store(&header->torn_start, start);
        atomic_store(&header->torn_end, position);
        STEP("value.tear_noted");
        atomic_fetch_or(&header->state, ENDPOINT_TORN);
    }
    STEP("value.tear_flagged");
    /* Last, so that the supervisor does it all again for one who dies before. */
    atomic_store(&shared->value_end, 0);
    return is_inside;
}
