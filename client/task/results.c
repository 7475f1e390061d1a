#include "client/task/results.h"

#include <stdio.h>

#include "client/task/preview.h"
#include "client/task/requests.h"
#include "client/task/settle.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"
#include "proto/base/doorbell.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"
#include "proto/lane/copy.h"

enum {
    BYTES_AT_ONCE = 96 << 10, /* also less than malloc gives back to the kernel when it is freed */
    BYTES_OF_A_TASK = BYTES_AT_ONCE / 32, /* as many as the first cache keeps until they are used */
};

static const enum cause cause_of[OUTCOME_COUNT] = {
    [OUTCOME_FAILED] = CAUSE_FAILED,
    [OUTCOME_FACTORY_FAILED] = CAUSE_FACTORY_FAILED,
    [OUTCOME_INVALID_RESULT] = CAUSE_INVALID_RESULT,
    [OUTCOME_NO_TARGET] = CAUSE_NO_TARGET,
};

/* A result as it was copied out, so that no later wild write can change it. */
struct copy {
    struct result_header header;
    const uint8_t *payload;
    uint64_t sum;
};

static enum cause copy_value(const struct seat *seat, const struct result_entry *entry,
                             tp_task *task, struct copy *copy)
{
    size_t size = copy->header.value_size;
    const uint8_t *shared = entry->payload;
    uint8_t *payload = task->small_result;

    if (size > RESULT_INLINE_SIZE) {
        if (!result_fits_arena(&seat->area, copy->header.value_offset, size))
            return CAUSE_CORRUPTED;
        shared = seat->area.arena + copy->header.value_offset;
        payload = task->large_result = malloc(size);
        if (!payload)
            return CAUSE_OUT_OF_MEMORY;
    }
    copy->payload = payload;
    copy->sum = copy_and_sum(payload, shared, size);
    return CAUSE_NONE;
}

/* The caller frees `*details`. */
static enum cause copy_failure(const struct seat *seat, struct copy *copy,
                               struct result_failure *failure, uint8_t **details)
{
    size_t offset = copy->header.failure_offset;

    if (!result_fits_arena(&seat->area, offset, sizeof *failure))
        return CAUSE_CORRUPTED;
    copy->sum += copy_and_sum(failure, seat->area.arena + offset, sizeof *failure);
    failure->message[TP_MAX_MESSAGE_SIZE] = '\0';
    failure->host[sizeof failure->host - 1] = '\0';
    offset += sizeof *failure;
    if (failure->details_size > LARGEST_DETAILS ||
        !result_fits_arena(&seat->area, offset, failure->details_size))
        return CAUSE_CORRUPTED;
    *details = malloc(failure->details_size + 1);
    if (!*details)
        return CAUSE_OUT_OF_MEMORY;
    copy->sum += copy_and_sum(*details, seat->area.arena + offset, failure->details_size);
    return CAUSE_NONE;
}

ALWAYS_INLINE enum cause accept_value(const struct copy *copy, tp_task *task)
{
    const struct result_header *header = &copy->header;

    if (header->check !=
        check_of(copy->sum, header->value_size, header->value_tag, header->outcome, header->stop))
        return CAUSE_CORRUPTED;
    if (value_view(&task->completion.value, header->value_tag, copy->payload, header->value_size) !=
        TP_OK)
        return CAUSE_INVALID_RESULT;
    return CAUSE_NONE;
}

COLD static void settle_unreadable(tp_pool *pool, const struct seat *seat, tp_task *task,
                                   enum cause cause)
{
    struct ending ending = {.cause = cause, .started = true};
    char explanation[ERROR_TEXT_SIZE];

    if (cause == CAUSE_INVALID_RESULT) {
        (void)snprintf(explanation, sizeof explanation, "the task's result is invalid: %s",
                       tp_last_error());
        ending.explanation = explanation;
    }
    task_settle(pool, task, seat->taker, &ending);
}

static struct ending ending_of(const struct result_header *header,
                               const struct result_failure *failure, const tp_value *details)
{
    if (failure->relayed_state != TP_STATE_NONE) {
        struct ending ending = completion_recover_ending(
            failure->relayed_state, failure->relayed_code, failure->message, details);
        ending.stop = header->stop != STOP_NONE ? header->stop : ending.stop;
        ending.host = failure->host;
        return ending;
    }
    return (struct ending){.stop = header->stop,
                           .cause = cause_of[header->outcome],
                           .started = failure->started != 0,
                           .exited = failure->exit_status >= 0,
                           .exit_status = failure->exit_status,
                           .signal = failure->signal,
                           .pid = failure->pid,
                           .explanation = failure->message,
                           .task_details = details->tag != TP_KIND_NULL ? details : NULL};
}

COLD static enum cause settle_unsuccessful(tp_pool *pool, const struct seat *seat, tp_task *task,
                                           struct copy *copy)
{
    const struct result_header *header = &copy->header;
    struct result_failure failure = {.exit_status = -1,
                                     .started = header->outcome != OUTCOME_STOPPED};
    AUTO(free) uint8_t *payload = NULL;
    tp_value details = {0};

    if (header->outcome >= OUTCOME_COUNT || header->stop >= STOP_COUNT ||
        (header->outcome == OUTCOME_STOPPED && header->stop == STOP_NONE))
        return CAUSE_CORRUPTED;
    enum cause trouble = outcome_has_failure(header->outcome)
                             ? copy_failure(seat, copy, &failure, &payload)
                             : CAUSE_NONE;
    if (trouble != CAUSE_NONE || (trouble = accept_value(copy, task)) != CAUSE_NONE)
        return trouble;

    (void)value_view(&details, failure.details_tag, payload, failure.details_size);
    struct ending ending = ending_of(header, &failure, &details);
    task_settle(pool, task, seat->taker, &ending);
    value_view_release(&details);
    return CAUSE_NONE;
}

/* A task may reply twice, so a sum that does not match says nothing against the result. */
COLD static bool settle_previewed(tp_pool *pool, struct seat *seat, tp_task *task,
                                  struct copy *copy)
{
    const struct result_header *header = &copy->header;
    AUTO(free) uint8_t *payload = preview_finish(seat, header, &copy->sum);

    preview_discard(seat);
    copy->payload = payload;
    if (!payload || header->outcome != OUTCOME_SUCCEEDED || header->stop != STOP_NONE ||
        accept_value(copy, task) != CAUSE_NONE)
        return false;
    task->large_result = STEAL(payload);
    task_settle(pool, task, seat->taker, NULL);
    return true;
}

/* False if there is no telling whose result it is. */
static bool settle_entry(tp_pool *pool, struct seat *seat, const struct result_entry *entry)
{
    struct copy copy = {.header = entry->header};

    copied_from_peer();
    tp_task *task = requests_find(pool, copy.header.ticket);
    if (!task || copy.header.ticket_check != ~(uint32_t)copy.header.ticket)
        return false;

    if (seat->preview.payload && settle_previewed(pool, seat, task, &copy))
        return true;

    enum cause trouble = copy_value(seat, entry, task, &copy);
    if (trouble == CAUSE_NONE &&
        (copy.header.outcome != OUTCOME_SUCCEEDED || copy.header.stop != STOP_NONE))
        trouble = settle_unsuccessful(pool, seat, task, &copy);
    else if (trouble == CAUSE_NONE && (trouble = accept_value(&copy, task)) == CAUSE_NONE)
        task_settle(pool, task, seat->taker, NULL);
    if (trouble != CAUSE_NONE)
        settle_unreadable(pool, seat, task, trouble);
    return true;
}

static struct seat_grant *grant_of(const tp_pool *pool, const struct seat *seat)
{
    return &pool->lane.grants[seat - pool->seats];
}

void results_condemn(tp_pool *pool, struct seat *seat)
{
    seat->position += pool->lane.n_entries;
    atomic_store_explicit(&seat->next_result, NO_MORE_RESULTS, memory_order_release);
    atomic_store(&grant_of(pool, seat)->condemned, seat->taker);
    (void)doorbell_ring(pool->rings_supervisor);
}

void results_seat_is_up(tp_pool *pool, struct seat *seat)
{
    seat->is_up = true;
    pool->progress_at_appeal = 0;
    free(STEAL(pool->no_workers));
}

/* Takes the first entry in any case, and then those that ended no later than `until`. */
static void collect_seat(tp_pool *pool, struct seat *seat, const struct result_entry *entry,
                         int64_t until, int64_t *allowance)
{
    uint64_t next;

    /* A result can overtake the news that its worker is ready. */
    if (!seat->is_up)
        results_seat_is_up(pool, seat);
    wake_count_change(pool);
    do {
        *allowance -= BYTES_OF_A_TASK + (int64_t)READ_ONCE(entry->header.value_size);
        if (!settle_entry(pool, seat, entry)) {
            results_condemn(pool, seat);
            return;
        }
        next = result_sequence(seat->taker, ++seat->position);
        atomic_store_explicit(&seat->next_result, next, memory_order_release);
    } while (*allowance > 0 && (entry = results_peek(pool, seat)) &&
             READ_ONCE(entry->header.ended_at) <= until);
    STEP("collect.settled");
    atomic_store_explicit(&grant_of(pool, seat)->collecting, next, memory_order_release);
}

bool results_collect_some(tp_pool *pool)
{
    int64_t allowance = BYTES_AT_ONCE;

    for (bool more = true; more && allowance > 0;) {
        struct seat *first = NULL;
        const struct result_entry *first_entry = NULL;
        int64_t first_at = NEVER;
        int64_t second_at = NEVER;

        more = false;
        for (struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++) {
            const struct result_entry *entry = results_peek(pool, seat);
            if (!entry)
                continue;
            int64_t ended_at = READ_ONCE(entry->header.ended_at);
            more = first != NULL;
            if (first && ended_at >= first_at) {
                second_at = clock_earlier(second_at, ended_at);
                continue;
            }
            second_at = first_at;
            first = seat;
            first_entry = entry;
            first_at = ended_at;
        }
        if (first)
            collect_seat(pool, first, first_entry, second_at, &allowance);
    }
    return allowance <= 0;
}

void results_collect(tp_pool *pool)
{
    while (results_collect_some(pool))
        continue;
}

void results_grant_seat(tp_pool *pool, uint32_t taker)
{
    struct seat *seat = &pool->seats[taker_seat(taker)];

    seat->taker = taker;
    preview_discard(seat);
    atomic_store_explicit(&seat->next_result, result_sequence(taker, seat->position),
                          memory_order_release);
    atomic_store_explicit(&grant_of(pool, seat)->condemned, 0, memory_order_relaxed);
    atomic_store(&grant_of(pool, seat)->collecting, result_sequence(taker, seat->position));
}
