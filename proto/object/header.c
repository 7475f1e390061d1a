#include "proto/object/header.h"

#include <sys/param.h>

#include "proto/base/step.h"

void header_ring_slots(struct object_header *header, struct bells bells, uint64_t slots,
                       uint32_t except)
{
    uint32_t n_slots = atomic_load(&header->n_slots);
    struct shared_bell *last = NULL;
    uint32_t bits = 0;
    uint64_t afar = 0;

    STEP("wake.begun");
    /* One call serves a run of holds of one process. */
    for (uint32_t slot = 0; slot < MIN(n_slots, TP_MAX_ADAPTERS); slot++) {
        /* Either a newcomer to the slot sees our change of the state, or we see its bell. */
        uint32_t address = atomic_load(&header->adapters[slot].bell);
        if (!(slots >> slot % 64 & 1) || address == 0 || slot == except)
            continue;
        if (belfry_at(address) != bells.belfry) {
            afar |= UINT64_C(1) << slot % 64;
            continue;
        }
        if (last && last != bells_at(bells.array, address)) {
            bell_ring(&last->rings, bits);
            bits = 0;
        }
        last = bells_at(bells.array, address);
        bits |= bell_bits_at(address);
        bells_note_call(bells.array, address);
    }
    if (last)
        bell_ring(&last->rings, bits);
    if (afar != 0)
        bells.ring_afar(bells.subject, afar);
}

void header_note_change(struct object_header *header, uint32_t set, uint32_t clear)
{
    /* No loop of compare-and-swap, which a wild peer could keep the supervisor in. */
    atomic_fetch_or(&header->state, set);
    atomic_fetch_and(&header->state, ~clear);
    STEP("change.flagged");
    atomic_fetch_add(&header->state, OBJECT_CHANGE);
}

void header_change(struct object_header *header, struct bells bells, uint32_t set, uint32_t clear)
{
    header_note_change(header, set, clear);
    header_ring_slots(header, bells, UINT64_MAX, NO_SLOT);
}
