/* One thread for each link sleeps on its bell for those who cannot: it makes the steps of an
 * endpoint's operations, and dispatches for the switchboard. It is there while it has a chore. */
#pragma once

#include "client/runtime/link.h"

/* The callbacks run on the pump's thread. */
struct chore {
    struct list link; /* in pump.chores, while it has something that waits */
    struct pump *pump;
    _Atomic uint32_t bell_bits;
    /* Makes what steps it can. False once none waits; else it lowers `*deadline`. */
    bool (*advance)(struct chore *chore, int64_t *deadline);
    /* Asks to be rung for its obstacles, and says whether one has changed already. */
    bool (*await)(struct chore *chore);
};

/* Call both without any lock that the callbacks take. */
tp_status pump_engage(struct link *link, struct chore *chore);
void pump_dismiss(struct link *link, struct chore *chore);
