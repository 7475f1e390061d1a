#include "daemon/holds.h"

#include <poll.h>
#include <search.h>

#include "daemon/rings.h"
#include "proto/base/cleanup.h"
#include "proto/base/step.h"

struct hold {
    uint64_t number; /* first, as the key */
    struct object *object;
    struct user *payer; /* NULL for a creator's, which comes with its object */
    uint32_t rights;
    uint32_t slot;
    bool is_adapter;
    bool is_creator;
};

/* A hold that lasts for as long as a socket's other end is open. */
struct keeping {
    struct object *object;
    struct user *payer;
    int socket;
    struct event *readable;
};

static int by_number(const void *one, const void *other)
{
    uint64_t first = *(const uint64_t *)one;
    uint64_t second = *(const uint64_t *)other;

    return (first > second) - (first < second);
}

static struct hold *find(const struct holds *holds, uint64_t number)
{
    struct hold **entry = tfind(&number, &holds->by_number, by_number);

    return entry ? *entry : NULL;
}

/* A hold by reference counts as one more of its user's objects. */
static tp_status take_by_reference(const struct holds *holds, const Control__Attach *order,
                                   struct object **object, struct user **payer)
{
    tp_status status = object_find(&holds->host->objects, order, object);

    if (status != TP_OK)
        return status;
    status = user_charge(holds->user, RESOURCE_OBJECTS, 1);
    if (status == TP_OK)
        *payer = holds->user;
    else
        object_put(STEAL(*object));
    return status;
}

static void give_back(struct object *object, struct user *payer)
{
    if (payer)
        user_refund(payer, RESOURCE_OBJECTS, 1);
    object_put(object);
}

static void end_hold(struct hold *hold, bool has_died)
{
    if (hold->is_adapter)
        object_remove_adapter(hold->object, hold->slot, has_died);
    give_back(hold->object, hold->payer);
    free(hold);
}

static void let_go(struct holds *holds, struct hold *hold, bool has_died)
{
    (void)tdelete(hold, &holds->by_number, by_number);
    end_hold(hold, has_died);
}

static void die_with(void *hold)
{
    end_hold(hold, true);
}

void holds_abandon(struct holds *holds)
{
    tdestroy(STEAL(holds->by_number), die_with);
    belfry_put(&holds->host->objects.belfries, STEAL(holds->belfry));
}

static uint32_t bell_of(const struct holds *holds, const struct hold *hold)
{
    return bell_address(holds->belfry->number, (uint32_t)holds->socket, hold->number);
}

/* Takes the caller's hold on the object, even on failure. */
static tp_status add_hold(struct holds *holds, struct hold wanted, bool is_held,
                          struct hold **added)
{
    struct hold *hold = malloc(sizeof *hold);

    if (!hold) {
        give_back(wanted.object, wanted.payer);
        return error_no_memory();
    }
    *hold = wanted;
    struct hold **entry = tsearch(hold, &holds->by_number, by_number);
    if (!entry || *entry != hold) {
        end_hold(hold, false);
        return entry ? error_literal(TP_INVALID_ARGUMENT, "the hold's number is in use")
                     : error_no_memory();
    }
    if (hold->object->kind != CONTROL__OBJECT_KIND__SEALED_BUFFER) {
        bool aborts = hold->is_creator && !is_held && object_is_endpoint(hold->object);
        tp_status status = object_add_adapter(
            hold->object, (struct adapter){holds, hold->rights, bell_of(holds, hold), aborts, 0},
            &hold->slot);
        if (status != TP_OK) {
            let_go(holds, hold, false);
            return status;
        }
        hold->is_adapter = true;
    }
    *added = hold;
    return TP_OK;
}

static tp_status send_attached(const struct holds *holds, const struct hold *hold,
                               struct wire *wire)
{
    struct object *object = hold->object;
    Control__Attached attached = CONTROL__ATTACHED__INIT;
    Control__Frame frame = CONTROL_FRAME(ATTACHED, attached, &attached);
    ProtobufCBinaryData identities[TP_DUPLEX] = {0};

    for (uint32_t rights = TP_READ; rights <= TP_DUPLEX; rights++)
        if ((rights & ~hold->rights) == 0)
            identities[rights - 1] =
                (ProtobufCBinaryData){IDENTITY_SIZE, object->tokens[rights - 1].identity};
    attached.kind = object->kind;
    attached.size = object->size;
    attached.identities = identities;
    attached.n_identities = ARRAY_SIZE(identities);
    attached.ring_size = object->ring_size;
    attached.slot = hold->slot;
    attached.serial = hold->is_adapter ? object->adapters[hold->slot].serial : 0;
    attached.bell = bell_of(holds, hold);
    frame.call = hold->number;
    return wire_send(
        wire, frame,
        &(struct descriptors){.fds = {object->memory, holds->belfry->memory}, .count = 2});
}

static tp_status make_hold(struct holds *holds, struct received *received, struct wire *wire)
{
    const Control__Frame *frame = received->frame;
    const Control__CreateObject *order =
        frame->body_case == CONTROL__FRAME__BODY_CREATE_OBJECT ? frame->create_object : NULL;
    struct hold wanted = {.number = frame->call,
                          .rights = order ? order->rights : frame->attach->rights,
                          .is_creator = order != NULL};
    struct hold *hold;
    tp_status status =
        holds->belfry ? TP_OK
                      : belfry_get(&holds->host->objects.belfries, holds->party, &holds->belfry);

    if (status != TP_OK)
        return status;
    status = order ? object_new(holds->user, order, &received->passed, &wanted.object)
                   : take_by_reference(holds, frame->attach, &wanted.object, &wanted.payer);
    if (status != TP_OK ||
        (status = add_hold(holds, wanted, order && order->is_held, &hold)) != TP_OK)
        return status;
    STEP("hold.added");
    status = send_attached(holds, hold, wire);
    if (status != TP_OK) {
        let_go(holds, hold, false);
    } else if (order && order->is_held) {
        hold->object->is_held = true;
        hold->object->n_holds++;
    }
    return status;
}

static void keeping_free(struct keeping *keeping)
{
    if (!keeping)
        return;
    loop_forget(&keeping->readable);
    close_at(&keeping->socket);
    give_back(keeping->object, keeping->payer);
    free(keeping);
}

DEFINE_CLEANUP(struct keeping *, keeping_free)

static void on_keeper_gone(evutil_socket_t fd, short what, void *keeping)
{
    (void)fd, (void)what;
    keeping_free(keeping);
}

static tp_status keep(const struct holds *holds, const Control__Attach *order,
                      struct descriptors *passed)
{
    if (passed->count != 1)
        return error_literal(TP_RESOURCE_EXHAUSTED, "the supervisor has no descriptors left");
    AUTO(keeping_free) struct keeping *keeping = calloc(1, sizeof *keeping);
    if (!keeping)
        return error_no_memory();
    keeping->socket = steal_fd(&passed->fds[0]);
    tp_status status = take_by_reference(holds, order, &keeping->object, &keeping->payer);
    if (status == TP_OK)
        status = loop_watch(holds->host->base, keeping->socket, EV_READ, on_keeper_gone, keeping,
                            &keeping->readable);
    if (status != TP_OK)
        return status;
    /* A creator that hands its endpoint on must be able to close without aborting it. */
    struct object *object = STEAL(keeping)->object;
    for (uint32_t slot = 0; slot < object->n_slots; slot++)
        if (object->maker == order->maker)
            object->adapters[slot].is_creator = false;
    return TP_OK;
}

/* A hold that is not there is one whose making the caller gave up on. */
static void release(struct holds *holds, const Control__Release *order)
{
    struct hold *hold = find(holds, order->hold);

    if (!hold)
        return;
    if (order->manner == CONTROL__RELEASE__MANNER__UNUSED && hold->is_creator && hold->is_adapter)
        object_destroy(hold->object);
    let_go(holds, hold, order->manner == CONTROL__RELEASE__MANNER__ABANDONED);
}

/* The loop may not have come to it yet. */
static bool is_gone(const struct holds *holds)
{
    struct pollfd ends[] = {{.fd = holds->socket, .events = POLLRDHUP},
                            {.fd = holds->process, .events = POLLIN}};

    return poll(ends, ARRAY_SIZE(ends), 0) > 0;
}

static tp_status end_stream(const struct holds *holds, const Control__OfHold *order)
{
    struct hold *hold = find(holds, order->hold);

    if (!hold || !object_is_endpoint(hold->object) || !(hold->rights & TP_WRITE))
        return error_literal(TP_INVALID_ARGUMENT, "ending a stream takes the right to write");
    for (uint32_t slot = 0; slot < hold->object->n_slots; slot++) {
        struct adapter other = hold->object->adapters[slot];
        if ((other.rights & TP_WRITE) && other.holder != holds && is_gone(other.holder))
            holds_abandon(other.holder);
    }
    object_end_stream(hold->object);
    return TP_OK;
}

static tp_status destroy(const struct holds *holds, const Control__OfHold *order)
{
    struct hold *hold = find(holds, order->hold);

    if (!hold || !hold->is_adapter || hold->rights != hold->object->rights)
        return error_literal(TP_INVALID_ARGUMENT,
                             "destroying an object takes all the rights that it was made with");
    object_destroy(hold->object);
    return TP_OK;
}

static struct object *find_channel(const struct holds *holds, uint64_t number)
{
    const struct hold *hold = find(holds, number);

    return hold && hold->object->kind == CONTROL__OBJECT_KIND__CHANNEL ? hold->object : NULL;
}

/* One that has given up on its request has opened them, and another may be growing the channel. */
static bool has_both_locks(const struct hold *hold)
{
    const struct object_side *sides = object_header(hold->object)->sides;

    return sides[SIDE_READ].lock == lock_word(hold->slot) &&
           sides[SIDE_WRITE].lock == lock_word(hold->slot);
}

static tp_status send_ring(const struct holds *holds, const Control__Frame *call, struct wire *wire)
{
    struct object *object = find_channel(holds, call->ring->hold);
    Control__Ring given = CONTROL__RING__INIT;
    Control__Frame frame = CONTROL_FRAME(RING, ring, &given);
    const struct grown_ring *ring;

    if (object && call->ring->size > 0 && !has_both_locks(find(holds, call->ring->hold)))
        return error_literal(TP_PROVIDER_FAILURE,
                             "a holder has overwritten the channel's shared memory");
    tp_status status = object ? rings_provide(object, holds->host->base, call->ring->size, &ring)
                              : error_literal(TP_INVALID_ARGUMENT, "the hold is no channel's");

    if (status != TP_OK)
        return status;
    given.size = ring->size;
    given.generation = ring->generation;
    frame.call = call->call;
    return wire_send(wire, frame, &(struct descriptors){.fds = {ring->memory}, .count = 1});
}

bool holds_take_call(const Control__Frame *frame)
{
    return frame->body_case == CONTROL__FRAME__BODY_CREATE_OBJECT ||
           frame->body_case == CONTROL__FRAME__BODY_ATTACH ||
           frame->body_case == CONTROL__FRAME__BODY_RELEASE ||
           frame->body_case == CONTROL__FRAME__BODY_END_STREAM ||
           frame->body_case == CONTROL__FRAME__BODY_RING ||
           frame->body_case == CONTROL__FRAME__BODY_REVIEW_RING ||
           frame->body_case == CONTROL__FRAME__BODY_WAKE ||
           frame->body_case == CONTROL__FRAME__BODY_DESTROY;
}

tp_status holds_answer(struct holds *holds, struct received *received, struct wire *wire)
{
    const Control__Frame *frame = received->frame;
    Control__Frame done = CONTROL_SIGNAL(DONE, done);
    tp_status status = TP_OK;

    if (frame->body_case == CONTROL__FRAME__BODY_WAKE) {
        const struct hold *hold = find(holds, frame->wake->hold);
        if (hold)
            object_ring(hold->object, frame->wake->slots);
        return TP_OK;
    }
    if (frame->body_case == CONTROL__FRAME__BODY_REVIEW_RING) {
        struct object *channel = find_channel(holds, frame->review_ring->hold);
        if (channel)
            rings_review(channel);
        return TP_OK;
    }
    if (frame->body_case == CONTROL__FRAME__BODY_RELEASE)
        release(holds, frame->release);
    else if (frame->body_case == CONTROL__FRAME__BODY_END_STREAM)
        status = end_stream(holds, frame->end_stream);
    else if (frame->body_case == CONTROL__FRAME__BODY_DESTROY)
        status = destroy(holds, frame->destroy);
    else if (frame->body_case == CONTROL__FRAME__BODY_ATTACH && frame->has_descriptors)
        status = keep(holds, frame->attach, &received->passed);
    else if ((status = frame->body_case == CONTROL__FRAME__BODY_RING
                           ? send_ring(holds, frame, wire)
                           : make_hold(holds, received, wire)) == TP_OK)
        return TP_OK;
    done.call = frame->call;
    return status == TP_OK ? wire_send(wire, done, NULL) : wire_send_refusal(wire, frame, status);
}
