/* Turns the rings of a connection's bell into calls for the holds that they are meant for. A thread
 * that sleeps on that bell needs none of this. A hub dispatches for itself. For lightweight tasks,
 * and threads that sleep elsewhere, the pump does it. */
#pragma once

#include "client/runtime/pump.h"

struct subscriber {
    struct list link; /* in switchboard.extensions */
    void (*hear)(struct subscriber *subscriber);
};

struct switchboard {
    struct link *link;
    struct mapping bells;
    struct shared_bell *bell;
    _Atomic uint32_t any_call; /* as it was at the last dispatch */
    _Atomic bool was_lost;
    struct chore chore;
    _Atomic uint32_t relayed_bits; /* that the pump is known to listen for */

    pthread_mutex_t lock;
    uint32_t calls[N_EXTENSIONS];
    struct list extensions[N_EXTENSIONS];
};

/* Gives the link its switchboard, unless it has one. */
tp_status switchboard_open(struct link *link, int bells, uint32_t address);
void switchboard_free(struct switchboard *switchboard);

void switchboard_subscribe(struct switchboard *switchboard, uint32_t address,
                           struct subscriber *subscriber);
void switchboard_unsubscribe(struct switchboard *switchboard, struct subscriber *subscriber);

static inline bool switchboard_has_calls(const struct switchboard *switchboard)
{
    return atomic_load(&switchboard->bell->any_call) != atomic_load(&switchboard->any_call) ||
           switchboard->link->is_lost != switchboard->was_lost;
}

void switchboard_dispatch(struct switchboard *switchboard);

/* Has the pump dispatch the rings of these bits, from now on. */
tp_status switchboard_relay(struct switchboard *switchboard, uint32_t bits);
