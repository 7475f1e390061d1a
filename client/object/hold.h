/* This process's hold on a shared object, which keeps it alive at the supervisor. */
#pragma once

#include "client/runtime/runtime.h"
#include "client/runtime/switchboard.h"
#include "proto/object/header.h"
#include "proto/object/reference.h"

struct hold {
    struct link *link; /* NULL while there is no hold */
    uint64_t number;
    Control__ObjectKind kind;
    uint32_t rights;
    size_t size;
    size_t ring_size;
    uint32_t slot;
    uint32_t serial;
    uint32_t bell; /* as in its adapter_record */
    uint32_t bell_bits;
    uint8_t identities[TP_DUPLEX][IDENTITY_SIZE]; /* by rights, less one */
    struct subscriber subscriber;
};

/* Both give the object's memory, for the caller to close. `passed` may be NULL. */
tp_status hold_create(struct hold *hold, tp_runtime *runtime, Control__CreateObject *order,
                      const struct descriptors *passed, int *memory);
tp_status hold_attach(struct hold *hold, tp_runtime *runtime, const struct reference *reference,
                      int *memory);

/* Has the supervisor hold the object until the other end of `keeper` is closed. */
tp_status hold_until_closed(tp_runtime *runtime, const struct reference *reference, uint64_t maker,
                            int keeper);

tp_status hold_reference(const struct hold *hold, uint32_t rights, tp_value **reference);

/* Ends the daemon's own hold, and aborts the object. */
tp_status hold_destroy(const struct hold *hold);

/* `hear` is called for each ring that is dispatched, until the release. */
void hold_subscribe(struct hold *hold, void (*hear)(struct subscriber *subscriber));

/* Tells the source where the hold is rung, if anywhere. */
void hold_place_source(const struct hold *hold, struct source *source);

static inline tp_status hold_relay(const struct hold *hold)
{
    return switchboard_relay(hold->link->switchboard, hold->bell_bits);
}

struct bells hold_bells(const struct hold *hold);

/* As another process would. */
void hold_ring(const struct hold *hold);

/* The supervisor takes a connection that ends for a death, opens its locks and clears its slot. */
static inline bool hold_has_standing(const struct hold *hold, const struct object_header *header)
{
    return atomic_load(&header->adapters[hold->slot].serial) == hold->serial &&
           atomic_load(&header->adapters[hold->slot].bell) == hold->bell;
}

/* Returns once the supervisor knows. Keeps the last error. In a forked child it does nothing. */
void hold_release(struct hold *hold, Control__Release__Manner manner);
