/* A new lane's memory and doorbells, made by whoever supervises its pool. */
#pragma once

#include "proto/base/passing.h"
#include "proto/lane/lane.h"

struct supplies {
    struct lane lane; /* the supervisor's view, which has no results */
    uint64_t lane_identity;
    struct descriptors for_workers;   /* all but the boards */
    struct descriptors for_submitter; /* until it has them */
    int hears_ring;
};

/* Call supplies_deinit even if it fails. */
tp_status supplies_init(struct supplies *supplies, struct lane_shape shape);

/* The same, but the lane shrinks to fit this process's limits. */
tp_status supplies_init_for_commands(struct supplies *supplies, struct lane_shape shape);
void supplies_deinit(struct supplies *supplies);
