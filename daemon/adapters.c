/* The supervisor's part in an object with a header: who is attached, and what the rest hear when
 * one goes. */
#include "daemon/objects.h"

#include <stdlib.h>

#include "daemon/holds.h"
#include "daemon/rings.h"
#include "proto/base/step.h"
#include "proto/object/sync.h"

static tp_status find_slot(struct object *object, uint32_t *slot)
{
    for (*slot = 0; *slot < object->n_slots; ++*slot)
        if (!object->adapters[*slot].holder)
            return TP_OK;
    if (object->n_slots == TP_MAX_ADAPTERS)
        return error_set(TP_RESOURCE_EXHAUSTED,
                         "an object takes at most %d adapters or attached runtimes",
                         TP_MAX_ADAPTERS);
    struct adapter *grown = reallocarray(object->adapters, object->n_slots + 1, sizeof *grown);
    if (!grown)
        return error_no_memory();
    object->adapters = grown;
    object->n_slots++;
    return TP_OK;
}

/* A duplex adapter's roles are its own word; the rest we know. */
static void show(const struct object *object, uint32_t slot)
{
    const struct adapter *adapter = &object->adapters[slot];
    struct adapter_record *record = &object_header(object)->adapters[slot];

    atomic_store(&record->bell, adapter->bell);
    atomic_store(&record->serial, adapter->serial);
    if (adapter->rights != TP_DUPLEX && (object_is_endpoint(object) || !adapter->holder))
        atomic_store(&record->roles, roles_word(adapter->rights));
}

void object_ring(const struct object *object, uint64_t slots)
{
    for (uint32_t slot = 0; slot < object->n_slots; slot++) {
        const struct adapter *adapter = &object->adapters[slot];
        if (!adapter->holder || !(slots >> slot % 64 & 1))
            continue;
        void *bells = adapter->holder->belfry->bells.bytes;
        bells_note_call(bells, adapter->bell);
        bell_ring(&bells_at(bells, adapter->bell)->rings, bell_bits_at(adapter->bell));
    }
}

/* From our own records, in case a holder has run wild. */
static void tell_everybody(const struct object *object, uint32_t flags)
{
    struct object_header *header = object_header(object);

    for (uint32_t slot = 0; slot < object->n_slots; slot++)
        show(object, slot);
    atomic_store(&header->n_slots, object->n_slots);
    header_note_change(header, flags, 0);
    object_ring(object, UINT64_MAX);
}

tp_status object_add_adapter(struct object *object, struct adapter adapter, uint32_t *slot)
{
    struct object_header *header = object_header(object);
    tp_status status = find_slot(object, slot);

    if (status != TP_OK)
        return status;
    adapter.serial = object->last_serial = object->last_serial % UINT32_MAX + 1;
    object->adapters[*slot] = adapter;
    atomic_store(&header->adapters[*slot].roles, 0);
    show(object, *slot);
    atomic_store(&header->n_slots, object->n_slots);
    return TP_OK;
}

/* One that has done nothing yet might have been either. A stream that was ended is whole. */
static uint32_t flags_of_death(const struct object *object, uint32_t slot)
{
    if (!object_is_endpoint(object))
        return 0;

    uint32_t rights = object->adapters[slot].rights;
    uint32_t roles = adapter_roles(&object_header(object)->adapters[slot]);
    bool has_ended = (atomic_load(&object_header(object)->state) & ENDPOINT_WRITE_CLOSED) != 0;

    if (roles == 0 || (roles & ~rights) != 0)
        roles = rights;
    return (roles & TP_READ ? ENDPOINT_READER_DIED : 0U) |
           ((roles & TP_WRITE) && !has_ended ? ENDPOINT_WRITER_DIED : 0U);
}

/* True if the lock named nobody who is attached. */
static bool open_forsaken_lock(struct object *object, enum side side)
{
    struct object_header *header = object_header(object);
    uint64_t holder = atomic_load(&header->sides[side].lock);

    if (holder == 0 ||
        (lock_slot(holder) < object->n_slots && object->adapters[lock_slot(holder)].holder))
        return false;
    if (object_is_endpoint(object))
        (void)endpoint_leave_value(header, side);
    if (object->kind == CONTROL__OBJECT_KIND__MUTEX)
        atomic_fetch_or(&header->state, MUTEX_OWNER_DIED);
    if (side == SIDE_WRITE)
        rings_forsake(object);
    atomic_store(&header->sides[side].is_lent, false);
    atomic_store(&header->sides[side].lock, 0);
    return true;
}

void object_remove_adapter(struct object *object, uint32_t slot, bool has_died)
{
    bool aborts = !has_died && object->adapters[slot].is_creator;
    uint32_t flags =
        (has_died ? flags_of_death(object, slot) : 0U) | (aborts ? OBJECT_ABORTED : 0U);
    /* The flags stand before a lock opens, and before the adapter stops counting as alive. */
    uint32_t state = atomic_fetch_or(&object_header(object)->state, flags);
    bool is_news =
        has_died || aborts || (state & (ENDPOINT_READER_DIED | ENDPOINT_WRITER_DIED)) != 0;

    if (has_died && object->kind == CONTROL__OBJECT_KIND__WAIT_GROUP &&
        atomic_load(&object_header(object)->adapters[slot].roles) != 0)
        atomic_fetch_or(&object_header(object)->sides[SIDE_SYNC].position, GROUP_MEMBER_DIED);
    STEP("hold.flagged");
    object->adapters[slot] = (struct adapter){0};
    for (enum side side = SIDE_READ; side <= SIDE_WRITE; side++)
        is_news |= open_forsaken_lock(object, side);
    STEP("hold.unlocked");
    show(object, slot);
    if (has_died)
        rings_review(object);
    if (is_news)
        tell_everybody(object, 0);
}

void object_end_stream(struct object *object)
{
    tell_everybody(object, ENDPOINT_WRITE_CLOSED);
}

void object_destroy(struct object *object)
{
    tell_everybody(object, OBJECT_ABORTED);
    object->n_holds -= object->is_held;
    object->is_held = false;
}
