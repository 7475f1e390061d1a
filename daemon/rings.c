#include "daemon/rings.h"

#include <fcntl.h>

#include "proto/base/cleanup.h"
#include "proto/base/step.h"
#include "proto/object/channel.h"

#define QUIET_TIME SECOND

/* It is made at the first growth. */
struct rings {
    struct list link; /* in objects.grown */
    struct object *object;
    struct grown_ring in_use; /* none while that is the home ring */
    struct grown_ring offered;
    uint32_t last_generation;
    struct event *timer;
    uint64_t tail_seen;
};

static void drop(struct object *object, struct grown_ring *ring)
{
    if (ring->size == 0)
        return;
    /* An idle holder may keep it mapped for good. */
    (void)fallocate(ring->memory, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, (off_t)ring->size);
    close_at(&ring->memory);
    object_refund(object, ring->size);
    *ring = (struct grown_ring){0};
}

static void follow_commit(struct rings *rings)
{
    if (rings->offered.size == 0 ||
        atomic_load(&object_header(rings->object)->ring_generation) != rings->offered.generation)
        return;
    drop(rings->object, &rings->in_use);
    rings->in_use = rings->offered;
    rings->offered = (struct grown_ring){0};
}

static uint64_t position_of(const struct rings *rings, enum side side)
{
    return atomic_load(&object_header(rings->object)->sides[side].position);
}

static bool is_empty(const struct rings *rings)
{
    return position_of(rings, SIDE_READ) == position_of(rings, SIDE_WRITE);
}

static void shrink_if_empty(struct rings *rings)
{
    struct object *object = rings->object;
    struct object_header *header = object_header(object);
    uint64_t holder;

    if ((rings->in_use.size == 0 && rings->offered.size == 0) || !is_empty(rings) ||
        !header_try_lock(header, SIDE_WRITE, SUPERVISOR_SLOT, &holder))
        return;
    STEP("ring.shrink_locked");
    if (header_try_lock(header, SIDE_READ, SUPERVISOR_SLOT, &holder)) {
        if (is_empty(rings)) {
            atomic_store(&header->ring_generation, 0);
            STEP("ring.shrunk");
            drop(object, &rings->in_use);
            drop(object, &rings->offered);
        }
        atomic_store(&header->sides[SIDE_READ].lock, 0);
    }
    atomic_store(&header->sides[SIDE_WRITE].lock, 0);
    for (enum side side = SIDE_READ; side <= SIDE_WRITE; side++)
        object_ring(object, atomic_exchange(&header->sleepers[side][AWAIT_LOCK], 0));
}

static void watch(struct rings *rings)
{
    atomic_store(&object_header(rings->object)->is_watched, true);
    rings->tail_seen = position_of(rings, SIDE_WRITE);
    loop_set_timer(rings->timer, clock_now() + QUIET_TIME);
}

/* A channel that is idle but not empty is left to the receiver that drains it. */
static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct rings *rings = argument;

    (void)fd, (void)what;
    atomic_store(&object_header(rings->object)->is_watched, false);
    if (position_of(rings, SIDE_WRITE) == rings->tail_seen)
        shrink_if_empty(rings);
    if (rings->in_use.size > 0 &&
        (is_empty(rings) || position_of(rings, SIDE_WRITE) != rings->tail_seen))
        watch(rings);
}

static tp_status rings_new(struct object *object, struct event_base *base)
{
    AUTO(free) struct rings *rings = malloc(sizeof *rings);

    if (!rings)
        return error_no_memory();
    *rings = (struct rings){.object = object, .timer = loop_new_timer(base, on_timer, rings)};
    if (!rings->timer)
        return error_no_memory();
    list_append(&object->objects->grown, &rings->link);
    object->rings = STEAL(rings);
    return TP_OK;
}

void rings_free(struct object *object)
{
    struct rings *rings = STEAL(object->rings);

    if (!rings)
        return;
    drop(object, &rings->in_use);
    drop(object, &rings->offered);
    loop_forget(&rings->timer);
    list_unlink(&rings->link);
    free(rings);
}

static tp_status offer(struct rings *rings, size_t least)
{
    struct object *object = rings->object;
    struct grown_ring ring = {.size = object_ring_size(object, least)};

    drop(object, &rings->offered);
    if (is_empty(rings)) {
        atomic_store(&object_header(object)->ring_generation, 0);
        drop(object, &rings->in_use);
    }
    tp_status status = object_charge(object, ring.size);
    if (status != TP_OK)
        return status;
    status = memory_new("taskpool-channel", ring.size, &ring.memory, NULL);
    if (status != TP_OK) {
        object_refund(object, ring.size);
        return status;
    }
    ring.generation = rings->last_generation = rings->last_generation % UINT32_MAX + 1;
    rings->offered = ring;
    STEP("ring.offered");
    watch(rings);
    return TP_OK;
}

tp_status rings_provide(struct object *object, struct event_base *base, uint64_t least,
                        const struct grown_ring **ring)
{
    if (least > LARGEST_RING)
        return error_set(TP_RESOURCE_EXHAUSTED, "a channel holds at most %zu bytes", LARGEST_RING);
    tp_status status = object->rings ? TP_OK : rings_new(object, base);
    if (status != TP_OK)
        return status;
    follow_commit(object->rings);
    *ring = least > 0 ? &object->rings->offered : &object->rings->in_use;
    if (least == 0 && (*ring)->size == 0)
        return error_literal(TP_PROVIDER_FAILURE,
                             "a holder has overwritten the channel's shared memory");
    return least > 0 ? offer(object->rings, least) : TP_OK;
}

void rings_review(struct object *object)
{
    if (!object->rings)
        return;
    follow_commit(object->rings);
    watch(object->rings);
}

void rings_forsake(struct object *object)
{
    if (!object->rings)
        return;
    follow_commit(object->rings);
    drop(object, &object->rings->offered);
}

void rings_reclaim(struct objects *objects)
{
    list_for_each (struct rings, rings, &objects->grown, link)
        shrink_if_empty(rings);
}
