/* A task that blocks its thread sees that it is to stop only when its bell is rung, and a task's
 * child scopes only when they are told. So both leave word at their station. In a worker process, a
 * thread started for the first of them hears of each stop and alerts them all. */
#pragma once

#include "client/station/station.h"

struct hearer {
    struct list link;                     /* in station.hearers */
    void (*alert)(struct hearer *hearer); /* some task is to stop, perhaps another */
};

struct sleeper {
    struct hearer hearer;
    _Atomic uint32_t *bell;
    uint32_t bits;
};

void sleeper_ring(struct hearer *hearer);

#define SLEEPER(bell, bits) ((struct sleeper){{.alert = sleeper_ring}, bell, bits})

/* False if no thread can be started, so that the hearer has to look for itself. */
bool herald_add(struct station *station, struct hearer *hearer);
void herald_remove(struct station *station, struct hearer *hearer);
void herald_alert(struct station *station);
void herald_dismiss(struct station *station);
