#include "daemon/objects.h"

#include <fcntl.h>
#include <search.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <taskpool/channel.h>

#include "daemon/host.h"
#include "daemon/rings.h"
#include "proto/base/budget.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

enum {
    SMALLEST_BULK_CAPACITY = 256 << 10,
    SMALLEST_BULK_RING = 4 << 20,
    KEY_SIZE = 8, /* of an identity; the time that a search takes tells nothing of the rest */
};

static int by_key(const void *one, const void *other)
{
    return memcmp(one, other, KEY_SIZE);
}

/* Not at start-up, as most private supervisors never have an object. */
static void prepare(struct objects *objects)
{
    if (!objects->budget.is_known)
        objects->budget = (struct budget){.is_known = true, .bytes = budget_default()};
    if (!objects->grown.next)
        list_init(&objects->grown);
}

void object_put(struct object *object)
{
    if (!object || --object->n_holds > 0)
        return;
    for (size_t i = 0; i < ARRAY_SIZE(object->tokens); i++)
        if (object->tokens[i].object)
            (void)tdelete(&object->tokens[i], &object->objects->tokens, by_key);
    rings_free(object);
    object_refund(object, object->charge);
    user_refund(object->user, RESOURCE_OBJECTS, 1);
    memory_unmap(&object->header);
    close_at(&object->memory);
    free(object->adapters);
    free(object);
}

DEFINE_CLEANUP(struct object *, object_put)

void objects_deinit(struct objects *objects)
{
    while (objects->tokens) {
        struct object *object = (*(struct token **)objects->tokens)->object;
        object->n_holds = 1;
        object_put(object);
    }
    belfries_deinit(&objects->belfries);
}

/* A reload may have lowered the budget below what is charged. */
static tp_status try_charge(struct object *object, size_t size)
{
    struct objects *objects = object->objects;

    if (size > objects->budget.bytes - MIN(objects->charged, objects->budget.bytes))
        return error_set(TP_RESOURCE_EXHAUSTED,
                         "%zu more bytes would pass the supervisor's memory budget of %zu, of "
                         "which %zu are in use: see --memory in taskpoold(8)",
                         size, objects->budget.bytes, objects->charged);
    tp_status status = user_charge(object->user, RESOURCE_MEMORY, size);
    if (status == TP_OK) {
        objects->charged += size;
        object->charge += size;
    }
    return status;
}

tp_status object_charge(struct object *object, size_t size)
{
    if (try_charge(object, size) == TP_OK)
        return TP_OK;
    rings_reclaim(object->objects);
    return try_charge(object, size);
}

void object_refund(struct object *object, size_t size)
{
    user_refund(object->user, RESOURCE_MEMORY, size);
    object->objects->charged -= size;
    object->charge -= size;
}

/* A line that the reader's own cache still holds has to be taken from it before it is written
 * again. A ring that outgrows that cache streams three to six times as fast, so an object that is
 * made for bulk gets one while the budget and its maker's quota have plenty to spare. */
size_t object_ring_size(const struct object *object, size_t least)
{
    const struct objects *objects = object->objects;
    const struct user *user = object->user;
    bool is_bulk = least >= SMALLEST_BULK_CAPACITY &&
                   objects->charged + SMALLEST_BULK_RING <= objects->budget.bytes / 16 &&
                   user->held.amounts[RESOURCE_MEMORY] + SMALLEST_BULK_RING <=
                       user_quota(user, RESOURCE_MEMORY) / 16;
    size_t size = is_bulk ? SMALLEST_BULK_RING : MEMORY_GRAIN;

    while (size < least)
        size *= 2;
    return size;
}

static tp_status make_memory(struct object *object, const char *name, size_t size)
{
    tp_status status = object_charge(object, size);

    if (status == TP_OK)
        status = memory_new(name, size, &object->memory, NULL);
    if (status == TP_OK)
        status = memory_map(&object->header, object->memory, 0, MEMORY_GRAIN, true);
    return status;
}

static tp_status make_endpoint(struct object *object)
{
    bool is_null = object->kind == CONTROL__OBJECT_KIND__NULL_ENDPOINT;

    if (is_null ? object->size != 0 : object->size < 1 || object->size > TP_MAX_ENDPOINT_CAPACITY)
        return error_set(TP_INVALID_ARGUMENT, "an endpoint's capacity is 1 to %d bytes, not %zu",
                         TP_MAX_ENDPOINT_CAPACITY, object->size);
    object->ring_size = is_null ? 0 : object_ring_size(object, object->size);
    return make_memory(object, "taskpool-endpoint", ENDPOINT_RING_AT + object->ring_size);
}

static tp_status take_buffer(struct object *object, struct descriptors *passed)
{
    const int required = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE;
    struct stat file;

    if (passed->truncated)
        return error_literal(TP_RESOURCE_EXHAUSTED, "the supervisor has no descriptors left");
    int seals = passed->count == 1 ? fcntl(passed->fds[0], F_GET_SEALS) : -1;
    if (seals < 0 || (seals & required) != required || fstat(passed->fds[0], &file) < 0 ||
        (size_t)file.st_size < object->size || object->rights != TP_READ)
        return error_literal(TP_INVALID_ARGUMENT, "a buffer must be sealed memory, and read-only");
    object->memory = steal_fd(&passed->fds[0]);
    return object_charge(object, round_up((size_t)file.st_size, MEMORY_GRAIN));
}

static tp_status make(struct object *object, struct descriptors *passed)
{
    if (object->kind == CONTROL__OBJECT_KIND__SEALED_BUFFER)
        return take_buffer(object, passed);
    if (object_is_endpoint(object))
        return make_endpoint(object);
    if (object->kind == CONTROL__OBJECT_KIND__CHANNEL && object->size != TP_UNBOUNDED &&
        (object->size < 1 || object->size > TP_MAX_CHANNEL_CAPACITY))
        return error_set(TP_INVALID_ARGUMENT, "a channel's capacity is 1 to %d values, not %zu",
                         TP_MAX_CHANNEL_CAPACITY, object->size);
    return make_memory(object, "taskpool-object", MEMORY_GRAIN);
}

static tp_status mint(struct object *object, struct token *token)
{
    if (getentropy(token->identity, sizeof token->identity) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot get random bytes");
    struct token **entry = tsearch(token, &object->objects->tokens, by_key);
    if (!entry)
        return error_no_memory();
    if (*entry != token)
        return mint(object, token);
    token->object = object;
    return TP_OK;
}

tp_status object_new(struct user *user, const Control__CreateObject *order,
                     struct descriptors *passed, struct object **made)
{
    bool is_buffer = order->kind == CONTROL__OBJECT_KIND__SEALED_BUFFER;

    if (order->rights < TP_READ || order->rights > TP_DUPLEX)
        return error_set(TP_INVALID_ARGUMENT, "a direction is 1, 2 or 3, not %u", order->rights);
    if ((unsigned)order->kind > CONTROL__OBJECT_KIND__ATOMIC || (is_buffer && order->is_held))
        return error_literal(TP_INVALID_ARGUMENT, "there is no such kind of object");
    tp_status status = user_charge(user, RESOURCE_OBJECTS, 1);
    if (status != TP_OK)
        return status;
    AUTO(object_put) struct object *object = malloc(sizeof *object);
    if (!object) {
        user_refund(user, RESOURCE_OBJECTS, 1);
        return error_no_memory();
    }
    *object = (struct object){.objects = &user->host->objects,
                              .user = user,
                              .kind = order->kind,
                              .rights = order->rights,
                              .size = order->size,
                              .maker = order->maker,
                              .memory = -1,
                              .n_holds = 1};

    prepare(object->objects);
    status = make(object, passed);
    for (uint32_t rights = TP_READ; status == TP_OK && rights <= TP_DUPLEX; rights++)
        if ((rights & ~object->rights) == 0)
            status = mint(object, &object->tokens[rights - 1]);
    if (status == TP_OK)
        *made = STEAL(object);
    return status;
}

static bool is_equal_in_constant_time(const uint8_t *one, const uint8_t *other)
{
    volatile uint8_t difference = 0;

    for (size_t i = 0; i < IDENTITY_SIZE; i++)
        difference |= one[i] ^ other[i];
    return difference == 0;
}

tp_status object_find(struct objects *objects, const Control__Attach *order, struct object **found)
{
    struct token **entry = order->identity.len == IDENTITY_SIZE
                               ? tfind(order->identity.data, &objects->tokens, by_key)
                               : NULL;
    struct object *object = entry ? (*entry)->object : NULL;

    if (!object || !is_equal_in_constant_time((*entry)->identity, order->identity.data) ||
        order->rights != *entry - object->tokens + 1 ||
        order->provider != (uint64_t)provider_of(object->kind))
        return error_literal(
            TP_STALE_CAPABILITY,
            "the reference is unknown: its object's last holder is gone, it is "
            "another supervisor's or local to another runtime, or it has been altered");
    object->n_holds++;
    *found = object;
    return TP_OK;
}
