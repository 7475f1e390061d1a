#include "client/task/requests.h"

#include <sys/param.h>

#include "client/task/timers.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"
#include "proto/base/doorbell.h"
#include "proto/base/sanitizer.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"
#include "proto/lane/copy.h"

enum {
    TICKETS_PER_HINT = 64,
    YOUNG_TICKETS = 256, /* about the most that a worker back from sleep walks for nothing */
};

static struct slot_use *use_of(const tp_pool *pool, uint64_t ticket)
{
    return &pool->slots[lane_index(&pool->lane, ticket)];
}

static void join_group(tp_pool *pool, tp_task *task)
{
    tp_scope *scope = task->scope;

    if (!scope->is_fail_fast)
        return;
    if (list_is_empty(&scope->unfinished)) {
        scope->group = pool->free_group != 0 ? pool->free_group : ++pool->n_groups_ever;
        pool->free_group = pool->groups[scope->group].next_free;
    }
    task->group = scope->group;
    pool->groups[task->group].n_tasks++;
}

static void leave_group(tp_pool *pool, const tp_task *task)
{
    struct group *group = &pool->groups[task->group];
    _Atomic uint32_t *flag = &pool->lane.groups[task->group];

    if (task->group == 0 || --group->n_tasks > 0)
        return;
    /* A store would take the line from the workers that read it. */
    if (atomic_load_explicit(flag, memory_order_relaxed) != 0)
        atomic_store_explicit(flag, 0, memory_order_relaxed);
    group->next_free = pool->free_group;
    pool->free_group = task->group;
}

/* It stops at an impossible word too, since a worker has yet to meet that and report it. The last
 * `n_young` tickets are passed only once they are settled: a look at their claim words would take
 * the lines that the workers are swapping. */
static void pass_started(tp_pool *pool, uint64_t n_young)
{
    for (; pool->first_queued < pool->next_ticket; pool->first_queued++) {
        const tp_task *task = requests_find(pool, pool->first_queued);
        uint32_t taker;
        if (task && (pool->next_ticket - pool->first_queued <= n_young ||
                     requests_claim_state(pool, task, &taker) != CLAIM_TAKEN))
            break;
        pool->n_taken += task != NULL;
    }
    atomic_store_explicit(&pool->lane.requests->first_queued, pool->first_queued,
                          memory_order_relaxed);
}

/* Skips slots that are still in use, so that one long task does not block the ring. */
static uint64_t next_free_ticket(tp_pool *pool)
{
    for (;;) {
        /* The supervisor looks for queued tasks no further than two laps from the hint. */
        if (pool->next_ticket % TICKETS_PER_HINT == 0)
            pass_started(pool, MIN(YOUNG_TICKETS, pool->lane.n_slots));
        uint64_t ticket = pool->next_ticket++;
        if (!use_of(pool, ticket)->task)
            return ticket;
        atomic_store_explicit(&lane_slot(&pool->lane, ticket)->sequence, ticket,
                              memory_order_release);
    }
}

ALWAYS_INLINE void write_body(uint8_t *body, const struct outgoing *outgoing)
{
    const tp_value *value = outgoing->value;

    copy_across(body, value->payload, value->size);
    body = mempcpy(body + value->size, outgoing->name, outgoing->name_size);
    if (outgoing->body_size == outgoing->value->size + outgoing->name_size)
        return;

    struct request_extras extras = {.arguments_size = outgoing->arguments->size,
                                    .arguments_tag = outgoing->arguments->tag,
                                    .trace_size = (uint8_t)outgoing->trace_size};
    body = mempcpy(body, &extras, sizeof extras);
    payload_copy(mempcpy(body, outgoing->trace, outgoing->trace_size), outgoing->arguments);
}

static void write_slot(tp_pool *pool, const tp_task *task, const struct outgoing *outgoing,
                       uint64_t vacant)
{
    struct request_slot *slot = lane_slot(&pool->lane, task->ticket);
    uint64_t offset = task->body.offset;

    if (task->body.size == 0) {
        write_body(slot->body, outgoing);
    } else {
        write_body(pool->arena.bytes + offset, outgoing);
        memcpy(slot->body, &offset, sizeof offset);
    }
    slot->value_size = outgoing->value->size;
    slot->body_size = (uint32_t)outgoing->body_size;
    slot->group = task->group;
    slot->value_tag = outgoing->value->tag;
    slot->name_size = (uint8_t)outgoing->name_size;
    slot->backlog = (uint8_t)MIN(pool->n_outstanding, UINT8_MAX);
    slot->wake_bit = task->scope->wake_bit;
    atomic_store_explicit(&slot->stop, STOP_NONE, memory_order_relaxed);
    atomic_store_explicit(&slot->deadline, task->scope->deadline.at, memory_order_relaxed);
    atomic_store_explicit(&slot->run_limit_ms, outgoing->run_limit_ms, memory_order_relaxed);
    atomic_store_explicit(&slot->submitted_ms, (uint32_t)(clock_roughly() / MILLISECOND),
                          memory_order_relaxed);
    atomic_store_explicit(&slot->vacant, vacant, memory_order_relaxed);
    STEP("submit.filled");
    atomic_store_explicit(&slot->lap, lane_lap(&pool->lane, task->ticket), memory_order_release);
    STEP("submit.lapped");
    atomic_store_explicit(&slot->sequence, task->ticket, memory_order_release);
}

static void warm_slots(const tp_pool *pool, uint64_t first)
{
    for (uint64_t ticket = first; ticket < first + WARMING_RUN; ticket++)
        if (!use_of(pool, ticket)->task)
            warm(lane_slot(&pool->lane, ticket)->body, REQUEST_INLINE_SIZE);
}

void requests_publish(tp_pool *pool, tp_task *task, const struct outgoing *outgoing)
{
    const struct lane *lane = &pool->lane;

    task->ticket = next_free_ticket(pool);
    struct slot_use *use = use_of(pool, task->ticket);
    use->task = task;
    if (use->vacant == 0) {
        use->vacant = claim_word(lane_lap(lane, task->ticket) - 1, TAKER_WITHDRAWN);
        atomic_store_explicit(lane_claim(lane, task->ticket), use->vacant, memory_order_relaxed);
    }
    join_group(pool, task);
    sanitizer_hand_over(pool);
    write_slot(pool, task, outgoing, use->vacant);
    list_append(&task->scope->unfinished, &task->queue_link);
    pool->n_outstanding++;
    if (task->ticket % WARMING_RUN == 0)
        warm_slots(pool, task->ticket + WARMING_RUN);
}

enum claim_state requests_claim_state(const tp_pool *pool, const tp_task *task, uint32_t *taker)
{
    uint64_t word = atomic_load(lane_claim(&pool->lane, task->ticket));

    if (word == use_of(pool, task->ticket)->vacant)
        return CLAIM_QUEUED;
    *taker = claim_taker(word);
    /* We settle what we withdraw at once. */
    if (*taker == TAKER_WITHDRAWN ||
        !claim_is_of(word, lane_lap(&pool->lane, task->ticket), pool->lane.n_seats))
        return CLAIM_IMPOSSIBLE;
    return CLAIM_TAKEN;
}

bool requests_withdraw(tp_pool *pool, const tp_task *task)
{
    uint64_t vacant = use_of(pool, task->ticket)->vacant;

    return atomic_compare_exchange_strong(
        lane_claim(&pool->lane, task->ticket), &vacant,
        claim_word(lane_lap(&pool->lane, task->ticket), TAKER_WITHDRAWN));
}

/* A worker with many tasks would otherwise have to look at each. */
static void log_stop(tp_pool *pool, const tp_task *task)
{
    const struct lane *lane = &pool->lane;
    uint64_t n_stops = atomic_load_explicit(&lane->requests->n_stops, memory_order_relaxed);
    uint32_t taker;

    atomic_store(&lane->stops[lane_index(lane, n_stops)], (uint32_t)lane_index(lane, task->ticket));
    STEP("cancel.logged");
    atomic_store(&lane->requests->n_stops, n_stops + 1);
    wake_seats(pool, requests_claim_state(pool, task, &taker) == CLAIM_TAKEN
                         ? seat_bit(taker_seat(taker))
                         : BELL_ALL);
}

void requests_ask_to_stop(tp_pool *pool, const tp_task *task, unsigned stop)
{
    struct request_slot *slot = lane_slot(&pool->lane, task->ticket);
    struct cancel_reason *reason = &pool->lane.reasons[lane_index(&pool->lane, task->ticket)];

    /* The worker may be reading the reason of an earlier request. */
    if (atomic_load_explicit(&slot->stop, memory_order_relaxed) == STOP_NONE) {
        reason->is_given = task->reason != NULL;
        if (task->reason) {
            reason->tag = task->reason->tag;
            reason->size = (uint16_t)task->reason->size;
            payload_copy(reason->payload, task->reason);
        }
    }
    STEP("cancel.explained");
    atomic_store(&slot->stop, (uint8_t)stop);
    STEP("cancel.asked");
    if (pool->logs_stops)
        log_stop(pool, task);
    (void)doorbell_ring(pool->rings_supervisor);
}

void requests_find_first_queued(tp_pool *pool)
{
    pass_started(pool, 0);
}

void requests_retire(tp_pool *pool, tp_task *task, uint32_t taker)
{
    *use_of(pool, task->ticket) = (struct slot_use){
        .vacant = taker != 0 ? claim_word(lane_lap(&pool->lane, task->ticket), taker) : 0};
    pool->n_outstanding--;
    pool->n_taken -= task->ticket < pool->first_queued;
    leave_group(pool, task);
    if (task->body.size > 0) {
        arena_free(&pool->arena, &task->body);
        timers_fire_by(pool, arena_plan_trim(&pool->arena));
    }
}

void requests_distrust_claims(tp_pool *pool)
{
    for (struct slot_use *use = pool->slots; use < pool->slots + pool->lane.n_slots; use++)
        if (!use->task)
            use->vacant = 0;
}
