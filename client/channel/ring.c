#include "client/channel/ring.h"

#include <sys/mman.h>

#include "proto/base/step.h"

enum {
    SMALLEST_LOCAL_RING = 256,
    USUAL_RECORD_SIZE = 128,
};

static size_t power_of_two_from(size_t size, size_t least)
{
    while (size < least)
        size *= 2;
    return size;
}

static void use_ring(struct channel *channel, enum side side, const struct ring *ring)
{
    channel->ends[side].generation = ring->generation;
    atomic_store(&channel->ends[side].ring, ring);
}

/* With both locks. This is the commit. */
static void move_to(struct channel *channel, const struct ring *ring)
{
    atomic_store(&channel->attachment.header->ring_generation, ring->generation);
    use_ring(channel, SIDE_READ, ring);
    use_ring(channel, SIDE_WRITE, ring);
}

static bool is_empty(const struct channel *channel)
{
    const struct object_side *sides = channel->attachment.header->sides;

    return atomic_load(&sides[SIDE_READ].position) == atomic_load(&sides[SIDE_WRITE].position);
}

/* ---- in private memory: the home ring, and at most one more ---- */

static void replace_local(struct channel *channel, struct ring *ring)
{
    struct ring *old = channel->home.next;

    channel->home.next = ring;
    move_to(channel, ring ? ring : &channel->home);
    if (old)
        directory_refund(channel->attachment.directory, old->size);
    free(old);
}

static tp_status new_local_ring(struct channel *channel, size_t least, struct ring **made)
{
    struct directory *directory = channel->attachment.directory;

    if (is_empty(channel))
        replace_local(channel, NULL);
    const struct ring *old = channel->ends[SIDE_WRITE].ring;
    size_t size = power_of_two_from(2 * old->size, least);
    tp_status status = directory_charge(directory, &channel->debtor, size);
    if (status != TP_OK)
        return status;
    struct ring *ring = *made = malloc(sizeof *ring + size);
    if (!ring) {
        directory_refund(directory, size);
        return error_no_memory();
    }
    *ring = (struct ring){
        .bytes = (uint8_t *)(ring + 1), .size = size, .generation = old->generation + 1};
    return TP_OK;
}

/* With the receivers' lock. */
static void shrink_local(struct channel *channel)
{
    if (line_lock(&channel->attachment, SIDE_WRITE, 0, NULL) != TP_OK)
        return;
    if (is_empty(channel)) {
        replace_local(channel, NULL);
        channel->shrunk_at = clock_roughly();
    }
    line_unlock(&channel->attachment, SIDE_WRITE, false);
}

static void repay(struct directory_debtor *debtor)
{
    struct channel *channel = container_of(debtor, struct channel, debtor);

    if (is_empty(channel) && line_lock(&channel->attachment, SIDE_READ, 0, NULL) == TP_OK) {
        shrink_local(channel);
        line_unlock(&channel->attachment, SIDE_READ, false);
    }
}

/* ---- in shared memory ---- */

/* Takes the mapping. */
static tp_status keep_mapping(struct channel *channel, struct mapping *mapping, uint32_t generation,
                              struct ring **kept)
{
    struct ring *ring = channel->home.next;

    while (ring && ring->size != mapping->size)
        ring = ring->next;
    if (ring && mremap(mapping->bytes, ring->size, ring->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                       ring->bytes) == MAP_FAILED) {
        memory_unmap(mapping);
        return error_literal(TP_RESOURCE_EXHAUSTED, "cannot map a channel's memory");
    }
    if (!ring) {
        if (!(ring = malloc(sizeof *ring))) {
            memory_unmap(mapping);
            return error_no_memory();
        }
        *ring = (struct ring){
            .bytes = mapping->bytes, .size = mapping->size, .next = channel->home.next};
        channel->home.next = ring;
    }
    ring->generation = generation;
    *kept = ring;
    return TP_OK;
}

/* A new ring of `least` bytes or more; or with 0 the one in use. Needs the channel's own lock. */
static tp_status ask_for_ring(struct channel *channel, size_t least, struct ring **ring)
{
    AUTO(received_release) struct received answer = {0};
    Control__Ring order = CONTROL__RING__INIT;
    Control__Frame frame = CONTROL_FRAME(RING, ring, &order);
    struct mapping mapping = {0};

    order.hold = channel->attachment.hold.number;
    order.size = least;
    tp_status status = link_call(channel->attachment.hold.link, &frame, NULL, &answer);
    if (status != TP_OK)
        return status;
    const Control__Ring *given =
        answer.frame->body_case == CONTROL__FRAME__BODY_RING ? answer.frame->ring : NULL;
    if (!given || given->size < MAX(least, HOME_RING_SIZE) || given->size > LARGEST_RING ||
        (given->size & (given->size - 1)) != 0)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor's answer makes no sense");
    if (answer.passed.count != 1)
        return error_literal(TP_RESOURCE_EXHAUSTED,
                             "too few descriptors are left to map a channel");
    status = memory_map(&mapping, answer.passed.fds[0], 0, given->size, true);
    return status == TP_OK ? keep_mapping(channel, &mapping, given->generation, ring) : status;
}

tp_status ring_follow(struct channel *channel, enum side side)
{
    uint32_t generation = atomic_load(&channel->attachment.header->ring_generation);
    struct ring *ring = &channel->home;
    tp_status status = TP_OK;

    (void)pthread_mutex_lock(&channel->lock);
    while (ring && ring->generation != generation)
        ring = ring->next;
    if (!ring && !attachment_is_local(&channel->attachment))
        status = ask_for_ring(channel, 0, &ring);
    (void)pthread_mutex_unlock(&channel->lock);
    if (status != TP_OK)
        return status;
    if (!ring || ring->generation != generation)
        return error_overwritten_object(&channel->attachment);
    use_ring(channel, side, ring);
    return TP_OK;
}

static tp_status new_shared_ring(struct channel *channel, size_t least, struct ring **made)
{
    (void)pthread_mutex_lock(&channel->lock);
    tp_status status = ask_for_ring(channel, least, made);
    (void)pthread_mutex_unlock(&channel->lock);
    return status;
}

/* It then drops the rings that are not in use, and watches for a second of emptiness. */
static void tell_supervisor(struct channel *channel)
{
    Control__OfHold of_hold = CONTROL__OF_HOLD__INIT;

    STEP("ring.changed");
    of_hold.hold = channel->attachment.hold.number;
    (void)link_send(channel->attachment.hold.link,
                    CONTROL_FRAME(REVIEW_RING, review_ring, &of_hold), NULL);
}

/* ---- either ---- */

tp_status rings_init(struct channel *channel)
{
    struct ring *home = &channel->home;

    channel->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    channel->debtor.repay = repay;
    list_init(&channel->debtor.link);
    if (attachment_is_local(&channel->attachment)) {
        home->size = power_of_two_from(SMALLEST_LOCAL_RING,
                                       MIN(channel->capacity, HOME_RING_SIZE / USUAL_RECORD_SIZE) *
                                           (size_t)USUAL_RECORD_SIZE);
        home->bytes = malloc(home->size);
    } else {
        home->size = HOME_RING_SIZE;
        home->bytes = channel->attachment.mapping.bytes + HOME_RING_AT;
    }
    use_ring(channel, SIDE_READ, home);
    use_ring(channel, SIDE_WRITE, home);
    return home->bytes ? TP_OK : error_no_memory();
}

void rings_deinit(struct channel *channel)
{
    if (channel->attachment.mapping.bytes) {
        for (struct ring *ring; (ring = channel->home.next); free(ring)) {
            channel->home.next = ring->next;
            memory_unmap(&(struct mapping){ring->bytes, ring->size});
        }
    } else if (channel->home.bytes) {
        directory_forget(channel->attachment.directory, &channel->debtor);
        replace_local(channel, NULL);
        free(channel->home.bytes);
    }
}

tp_status ring_grow(struct channel *channel, size_t least)
{
    const struct object_side *sides = channel->attachment.header->sides;
    bool is_local = attachment_is_local(&channel->attachment);
    uint64_t head = atomic_load(&sides[SIDE_READ].position);
    uint64_t used = bytes_between(head, atomic_load(&sides[SIDE_WRITE].position));
    struct ring *ring;

    if (least > LARGEST_RING)
        return error_set(TP_RESOURCE_EXHAUSTED, "a channel holds at most %zu bytes", LARGEST_RING);
    tp_status status =
        is_local ? new_local_ring(channel, least, &ring) : new_shared_ring(channel, least, &ring);
    if (status != TP_OK)
        return status;

    const struct ring *old = channel->ends[SIDE_WRITE].ring;
    if (!is_local && used > MIN(old->size, ring->size))
        return error_overwritten_object(&channel->attachment);
    STEP("ring.mapped");
    size_t at = position_offset(head) & (old->size - 1);
    size_t first = MIN(used, old->size - at);
    ring_write(ring, position_offset(head), old->bytes + at, first);
    ring_write(ring, position_offset(head) + first, old->bytes, used - first);
    STEP("ring.copied");
    if (is_local) {
        replace_local(channel, ring);
    } else {
        move_to(channel, ring);
        tell_supervisor(channel);
    }
    return TP_OK;
}

void ring_drained(struct channel *channel)
{
    _Atomic uint32_t *is_watched = &channel->attachment.header->is_watched;

    /* Nobody keeps time for a local one. It shrinks at once, unless it has only just done so. */
    if (attachment_is_local(&channel->attachment)) {
        if (channel->home.next->size > MEMORY_GRAIN &&
            clock_roughly() - channel->shrunk_at >= SECOND)
            shrink_local(channel);
        return;
    }
    /* Pairs with the supervisor's lowering the flag and then reading the positions. */
    atomic_thread_fence(memory_order_seq_cst);
    if (!atomic_load(is_watched) && !atomic_exchange(is_watched, true))
        tell_supervisor(channel);
}
