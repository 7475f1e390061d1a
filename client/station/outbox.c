#include "client/station/outbox.h"

#include <stdlib.h>
#include <string.h>

#include "proto/base/error.h"
#include "proto/base/step.h"
#include "proto/lane/bell.h"
#include "proto/lane/copy.h"

enum {
    WORTH_A_WAKING_FOR_EACH_PART = 2 << 20
};

static uint32_t ring_index(const struct outbox *outbox, uint32_t position)
{
    return position & (outbox->post->lane.n_entries - 1);
}

static struct result_entry *entry_at(const struct outbox *outbox, uint32_t position)
{
    return &outbox->post->area.entries[ring_index(outbox, position)];
}

static struct unread_result *unread_at(const struct outbox *outbox, uint32_t position)
{
    return &outbox->unread[ring_index(outbox, position)];
}

tp_status outbox_init(struct outbox *outbox, const struct post *post)
{
    *outbox = (struct outbox){.post = post};
    arena_init(&outbox->arena, post->area.arena, post->area.arena_size);
    outbox->unread = calloc(post->lane.n_entries, sizeof *outbox->unread);
    return outbox->unread ? TP_OK : error_no_memory();
}

void outbox_deinit(struct outbox *outbox)
{
    free(outbox->unread);
}

void outbox_reclaim(struct outbox *outbox)
{
    /* Pairs with the submitter's release, after it has copied the results out. */
    uint64_t collecting =
        atomic_load_explicit(&outbox->post->grant->collecting, memory_order_acquire);
    uint32_t collected = (uint32_t)collecting;

    if (collecting != result_sequence(outbox->post->taker, collected))
        return;
    if (!outbox->is_granted) {
        outbox->is_granted = true;
        outbox->position = outbox->collected = collected;
        /* Our forerunner may have died with pages in use. */
        memory_give_back(outbox->arena.bytes, outbox->arena.size);
    }
    if (collected - outbox->collected > outbox->position - outbox->collected)
        return;
    for (uint32_t at = outbox->collected; at != collected && outbox->arena.used > 0; at++) {
        arena_free(&outbox->arena, &unread_at(outbox, at)->value);
        arena_free(&outbox->arena, &unread_at(outbox, at)->failure);
    }
    outbox->collected = collected;
}

static bool is_known_to_have_room(const struct outbox *outbox)
{
    return outbox->is_granted &&
           outbox->position - outbox->collected < outbox->post->lane.n_entries &&
           (outbox->arena.used == 0 ||
            arena_tail_room(&outbox->arena) >= outbox->post->lane.largest_result);
}

bool outbox_has_room(struct outbox *outbox)
{
    if (is_known_to_have_room(outbox))
        return true;
    outbox_reclaim(outbox);
    return is_known_to_have_room(outbox);
}

bool outbox_is_intact(struct outbox *outbox)
{
    outbox_reclaim(outbox);
    for (uint32_t at = outbox->collected; at != outbox->position; at++)
        if (atomic_load_explicit(&entry_at(outbox, at)->sequence, memory_order_relaxed) !=
            result_sequence(outbox->post->taker, at))
            return false;
    return true;
}

static uint8_t *allocate(struct outbox *outbox, struct extent *extent, size_t size,
                         uint32_t *offset)
{
    outbox_reclaim(outbox);
    uint8_t *bytes = arena_allocate(&outbox->arena, extent, size);
    if (!bytes)
        station_desert("a task has overwritten the worker's private memory");
    *offset = (uint32_t)extent->offset;
    return bytes;
}

static inline void wake_bits(struct outbox *outbox, uint32_t wanted)
{
    const struct lane *lane = &outbox->post->lane;

    /* Acquires the sleeper's reading of the bell, so that our one ring comes after it. */
    uint64_t sleepers = atomic_load_explicit(&lane->requests->asleep, memory_order_acquire);

    if (sleepers != outbox->woken_sleepers) {
        outbox->woken_sleepers = sleepers;
        outbox->woken_bits = 0;
    }
    uint32_t bits = (uint32_t)sleepers & wanted & ~outbox->woken_bits;
    if (bits != 0) {
        outbox->woken_bits |= bits;
        bell_ring(&lane->bells->submitter_bell, bits);
    }
}

static inline void wake_sleepers(struct outbox *outbox)
{
    /* Pairs with the submitter's fence between raising a flag and its last look. */
    atomic_thread_fence(memory_order_seq_cst);
    wake_bits(outbox, bell_bit(outbox->wake_bit) | bell_bit(WAKE_BIT_ANY));
}

void outbox_end_naps(struct outbox *outbox)
{
    wake_bits(outbox, bell_bit(WAKE_BIT_DRY));
}

/* Lets a waiting submitter copy each part out while we copy the next in. */
static uint64_t put_in_parts(struct outbox *outbox, uint8_t *bytes, const tp_value *value)
{
    struct seat_header *header = outbox->post->area.header;
    uint64_t sum = 0;

    atomic_store_explicit(&header->progress_offset, outbox->value_offset, memory_order_relaxed);
    atomic_store_explicit(&header->progress_size, value->size, memory_order_relaxed);
    for (uint32_t n_parts = 1;; n_parts++) {
        sum += copy_parts(bytes, value->payload, value->size, n_parts - 1, n_parts);
        if (n_parts == COPY_PARTS)
            return sum;
        atomic_store_explicit(&header->progress, (uint64_t)outbox->position << 32 | n_parts,
                              memory_order_release);
        STEP("publish.part");
        if (value->size >= WORTH_A_WAKING_FOR_EACH_PART)
            wake_sleepers(outbox);
    }
}

void outbox_put_value(struct outbox *outbox, const tp_value *value)
{
    struct extent *extent = &unread_at(outbox, outbox->position)->value;
    uint8_t *bytes = entry_at(outbox, outbox->position)->payload;

    arena_free(&outbox->arena, extent);
    if (value->size > RESULT_INLINE_SIZE)
        bytes = allocate(outbox, extent, value->size, &outbox->value_offset);
    outbox->value_sum = value->size < SMALLEST_IN_PARTS
                            ? copy_and_sum(bytes, value->payload, value->size)
                            : put_in_parts(outbox, bytes, value);
    outbox->value_size = value->size;
    outbox->value_tag = value->tag;
}

void outbox_put_failure(struct outbox *outbox, struct result_failure *failure,
                        const tp_value *details)
{
    uint8_t *bytes = allocate(outbox, &unread_at(outbox, outbox->position)->failure,
                              sizeof *failure + details->size, &outbox->failure_offset);

    failure->details_size = details->size;
    failure->details_tag = details->tag;
    outbox->failure_sum = copy_and_sum(bytes, failure, sizeof *failure) +
                          copy_and_sum(bytes + sizeof *failure, details->payload, details->size);
}

static void wake_loop(struct outbox *outbox)
{
    /* Acquires the draining of the descriptor, which must not swallow our ring. */
    uint32_t armed =
        atomic_load_explicit(&outbox->post->lane.requests->armed, memory_order_acquire);

    if (armed == outbox->woken_loop)
        return;
    outbox->woken_loop = armed;
    if (outbox->post->lane.number != 0)
        post_notify(outbox->post, MAIL_LOOP);
    else
        station_ring(outbox->post->station->rings_loop);
}

static void wake_relay(struct outbox *outbox)
{
    const struct station *station = outbox->post->station;
    /* Acquires n_relayed: a relay that read it too early would spend this arming on nobody. */
    uint32_t relayed =
        atomic_load_explicit(&outbox->post->lane.requests->relayed, memory_order_acquire);

    if (relayed == outbox->woken_relay)
        return;
    outbox->woken_relay = relayed;
    if (station->relay)
        station->relay(station->pool);
    else
        post_notify(outbox->post, MAIL_RELAY);
}

static void warm_entries(struct outbox *outbox, uint32_t first)
{
    uint32_t n_entries = outbox->post->lane.n_entries;

    if (first + WARMING_RUN - outbox->collected > n_entries)
        outbox_reclaim(outbox);
    for (uint32_t at = first; at != first + WARMING_RUN && at - outbox->collected < n_entries; at++)
        warm(entry_at(outbox, at)->payload, RESULT_INLINE_SIZE);
}

void outbox_publish(struct outbox *outbox, uint64_t ticket, enum outcome outcome, enum stop stop,
                    int64_t ended_at)
{
    struct result_entry *entry = entry_at(outbox, outbox->position);

    entry->header = (struct result_header){
        .ticket = ticket,
        .ended_at = ended_at,
        .ticket_check = ~(uint32_t)ticket,
        .check = check_of(outbox->value_sum + outbox->failure_sum, outbox->value_size,
                          outbox->value_tag, (uint8_t)outcome, (uint8_t)stop),
        .value_size = outbox->value_size,
        .value_offset = outbox->value_offset,
        .failure_offset = outbox->failure_offset,
        .value_tag = outbox->value_tag,
        .outcome = (uint8_t)outcome,
        .stop = (uint8_t)stop,
    };
    STEP("publish.ended");
    atomic_store_explicit(&entry->sequence, result_sequence(outbox->post->taker, outbox->position),
                          memory_order_release);
    STEP("publish.sequenced");
    outbox->position++;
    outbox->value_sum = outbox->failure_sum = 0;
    outbox->value_size = 0;
    outbox->value_tag = TP_KIND_NULL;
    wake_sleepers(outbox);
    wake_loop(outbox);
    wake_relay(outbox);
    if (outbox->position % WARMING_RUN == 0)
        warm_entries(outbox, outbox->position + WARMING_RUN);
}
