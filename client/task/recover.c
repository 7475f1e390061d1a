#include "client/task/recover.h"

#include <stdio.h>
#include <sys/param.h>

#include <taskpool/fiber.h>

#include "client/task/audience.h"
#include "client/task/pool.h"
#include "client/task/requests.h"
#include "client/task/settle.h"
#include "client/task/stop.h"
#include "client/task/timers.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"
#include "proto/base/process.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"

#define TIME_BEFORE_SEARCH (200 * MILLISECOND)

static struct seat *seat_of(const tp_pool *pool, uint32_t taker)
{
    uint32_t index = taker_seat(taker);

    return taker != 0 && index < pool->n_seats && pool->seats[index].taker == taker
               ? &pool->seats[index]
               : NULL;
}

/* The seats of a process that has died; or none. */
struct casualty {
    struct seat *first;
    struct seat *end;
    const struct ending *death;
    uint64_t killed_ticket;
};

static bool is_dead(const struct casualty *casualty, const struct seat *seat)
{
    return casualty->death && seat >= casualty->first && seat < casualty->end;
}

static struct seat *end_of_seats(const tp_pool *pool, struct seat *first, uint32_t count)
{
    return first + MIN(count, pool->n_seats - (uint32_t)(first - pool->seats));
}

static bool is_held_at(const tp_pool *pool, const struct seat *seat, uint64_t ticket)
{
    uint64_t held = holding_word(ticket, seat->taker);

    return atomic_load(lane_holding(&pool->lane, &seat->area, ticket, false)) == held ||
           atomic_load(lane_holding(&pool->lane, &seat->area, ticket, true)) == held;
}

static bool is_held_by_the_living(const tp_pool *pool, uint64_t ticket,
                                  const struct casualty *casualty)
{
    for (const struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++)
        if (!is_dead(casualty, seat) && seat->taker != 0 && is_held_at(pool, seat, ticket))
            return true;
    return false;
}

/* For a task that was not why its worker died. */
static void excuse(const tp_task *task, struct ending *ending)
{
    if (ending->killed && ending->cause != CAUSE_CORRUPTED && task->stop == STOP_NONE)
        ending->explanation = "the task's worker was killed, as another of its tasks did not stop";
    if (ending->cause == CAUSE_OVERFLOWED || ending->cause >= CAUSE_MEMORY_LIMIT)
        ending->cause = CAUSE_CRASHED;
    ending->killed &= task->stop != STOP_NONE;
    ending->stop = STOP_NONE;
}

/* A task that no live worker has, and that none can take, would never end. */
static void audit_task(tp_pool *pool, const tp_task *task, const struct casualty *casualty)
{
    uint64_t ticket = task->ticket;
    uint32_t taker = 0;
    enum claim_state state = requests_claim_state(pool, task, &taker);
    const struct seat *holder = state == CLAIM_TAKEN ? seat_of(pool, taker) : NULL;

    if (state == CLAIM_QUEUED || (holder && !is_dead(casualty, holder)))
        return;
    if (!holder && is_held_by_the_living(pool, ticket, casualty))
        return;

    /* Its worker may have let go of it only now, after publishing. */
    results_collect(pool);
    tp_task *lost = requests_find(pool, ticket);
    if (!lost)
        return;
    struct ending ending = casualty->death ? *casualty->death : (struct ending){.started = true};
    if (!holder) {
        ending.cause = CAUSE_CORRUPTED;
        ending.explanation = NULL;
    }
    if (ticket != casualty->killed_ticket)
        excuse(lost, &ending);
    task_settle(pool, lost, 0, &ending);
}

static void audit(tp_pool *pool, const struct casualty *casualty)
{
    pool_refresh(pool);
    for (uint32_t i = 0; i < pool->lane.n_slots; i++)
        if (pool->slots[i].task)
            audit_task(pool, pool->slots[i].task, casualty);
    requests_distrust_claims(pool);
}

/* A wild write or a death may have swallowed any wake-up. */
static void conclude(tp_pool *pool)
{
    stop_tripped_scopes(pool);
    wake_waiters_and_loop(pool);
    source_notify(&pool->audience.source);
    if (pool->n_outstanding > 0)
        wake_workers(pool, BELL_ALL);
}

void recover_claims(tp_pool *pool)
{
    pool_lock(pool);
    audit(pool, &(struct casualty){0});
    conclude(pool);
    pool_unlock(pool);
}

void recover_plan_search(tp_pool *pool)
{
    if (pool->search_at != NEVER || pool->n_outstanding == 0)
        return;
    pool->search_at = clock_now() + TIME_BEFORE_SEARCH;
    pool->n_settled_at_plan = pool_n_settled(pool);
    timers_fire_by(pool, pool->search_at);
}

/* A worker lets go of a task only after it has published the result. */
static bool settle_if_result_is_lost(tp_pool *pool, tp_task *task)
{
    uint64_t ticket = task->ticket;
    uint32_t taker = 0;
    enum claim_state state = requests_claim_state(pool, task, &taker);
    struct seat *seat = state == CLAIM_TAKEN ? seat_of(pool, taker) : NULL;

    if (state == CLAIM_QUEUED)
        return false;
    if (!seat) {
        audit_task(pool, task, &(struct casualty){0});
        return !requests_find(pool, ticket);
    }
    if (is_held_at(pool, seat, ticket))
        return false;
    results_collect(pool);
    if (!requests_find(pool, ticket))
        return true;
    if (atomic_load(&seat->next_result) != NO_MORE_RESULTS)
        results_condemn(pool, seat);
    task_settle(pool, task, 0, &(struct ending){.cause = CAUSE_CORRUPTED, .started = true});
    return true;
}

void recover_search(tp_pool *pool, int64_t now)
{
    bool has_settled = false;

    if (now < pool->search_at)
        return;
    pool->search_at = NEVER;
    if (pool->n_outstanding == 0 || pool_n_settled(pool) != pool->n_settled_at_plan) {
        recover_plan_search(pool);
        return;
    }
    for (uint32_t i = 0; i < pool->lane.n_slots; i++)
        if (pool->slots[i].task)
            has_settled |= settle_if_result_is_lost(pool, pool->slots[i].task);
    if (has_settled) {
        requests_distrust_claims(pool);
        conclude(pool);
    }
}

/* If we have not heard of a forerunner's end, it never had the seat from us, and took nothing. */
static void grant_named_seats(tp_pool *pool, const Control__WorkerReady *ready)
{
    uint32_t first = taker_seat(ready->taker);

    if (first >= pool->lane.n_seats || ready->n_takers > pool->lane.n_seats - first ||
        pool_map_seats(pool, first + ready->n_takers) != TP_OK)
        return;
    for (uint32_t i = 0; i < ready->n_takers; i++)
        if (pool->seats[first + i].taker != ready->taker + i)
            results_grant_seat(pool, ready->taker + i);
}

void recover_worker_ready(tp_pool *pool, const Control__WorkerReady *ready)
{
    uint32_t bits = 0;

    pool_lock(pool);
    if (pool_is_named(pool))
        grant_named_seats(pool, ready);
    struct seat *first = seat_of(pool, ready->taker);
    for (struct seat *seat = first; first && seat < end_of_seats(pool, first, ready->n_takers);
         seat++) {
        results_seat_is_up(pool, seat);
        bits |= seat_bit(taker_seat(seat->taker));
    }
    STEP("attach.granted");
    if (pool->n_outstanding > 0 && bits != 0)
        wake_seats(pool, bits);
    pool_unlock(pool);
}

void recover_overdue(tp_pool *pool, uint64_t ticket)
{
    uint32_t taker;

    pool_lock(pool);
    pool_refresh(pool);
    tp_task *task = requests_find(pool, ticket);
    if (task && task->stop == STOP_NONE &&
        requests_claim_state(pool, task, &taker) == CLAIM_TAKEN) {
        task->stop = STOP_RUN_LIMIT;
        audience_remove_stuck(pool, task);
        if (task->scope->is_fail_fast)
            stop_scope(task->scope, &(struct stop_order){.stop = STOP_FAIL_FAST});
    }
    pool_unlock(pool);
}

static struct ending ending_of(const Control__WorkerEnded *ended, char *text, size_t size)
{
    static const enum stop stops[] = {
        [CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_STOP] = STOP_SHUTDOWN, /* unless it was ours */
        [CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_DEADLINE] = STOP_DEADLINE,
        [CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_RUN_LIMIT] = STOP_RUN_LIMIT,
    };
    struct ending ending = {
        .stop = (size_t)ended->cause < ARRAY_SIZE(stops) ? stops[ended->cause] : STOP_NONE,
        .cause = ended->signal != 0 ? CAUSE_CRASHED : CAUSE_EXITED,
        .started = true,
        .exited = ended->exit_status >= 0,
        .exit_status = ended->exit_status,
        .signal = ended->signal,
        .pid = ended->pid,
        .stderr_tail = (const char *)ended->stderr_tail.data,
        .stderr_size = ended->stderr_tail.len,
    };
    char how[PROCESS_END_TEXT_SIZE];

    ending.killed = ending.stop != STOP_NONE;
    if (ended->cause == CONTROL__WORKER_ENDED__CAUSE__CORRUPTED) {
        ending.cause = CAUSE_CORRUPTED;
    } else if (ended->cause == CONTROL__WORKER_ENDED__CAUSE__OVERFLOWED) {
        (void)snprintf(text, size,
                       "the task's worker (pid %d) crashed: a task overflowed its stack of %d MiB",
                       ended->pid, TP_STACK_SIZE >> 20);
        ending.cause = CAUSE_OVERFLOWED;
        ending.explanation = text;
    } else if (ended->excess.len > 0) {
        (void)snprintf(text, size, "the task was killed: %.*s", CONTROL_PRINT(ended->excess));
        ending.cause = ended->cause == CONTROL__WORKER_ENDED__CAUSE__PASSED_MEMORY
                           ? CAUSE_MEMORY_LIMIT
                           : CAUSE_CPU_TIME_LIMIT;
        ending.explanation = text;
        ending.killed = true;
    } else if (!ending.killed) {
        (void)snprintf(text, size, "the task's worker (pid %d) %s", ended->pid,
                       process_describe_end(how, ended->signal, ended->exit_status));
        ending.explanation = text;
    }
    return ending;
}

static void fail_queued(tp_pool *pool, struct ending death, ProtobufCBinaryData why)
{
    free(pool->no_workers);
    if (asprintf(&pool->no_workers, "no worker will start: %.*s", CONTROL_PRINT(why)) < 0)
        pool->no_workers = NULL;
    death.cause = CAUSE_NO_WORKERS;
    death.explanation = pool->no_workers;
    death.started = false;
    list_for_each (tp_scope, scope, &pool->scopes, link)
        stop_withdraw_queued(scope, &death);
}

void recover_worker_ended(tp_pool *pool, const Control__WorkerEnded *ended)
{
    char text[2 * PROCESS_END_TEXT_SIZE];
    struct ending death = ending_of(ended, text, sizeof text);

    pool_lock(pool);
    struct seat *first = seat_of(pool, ended->taker);
    struct casualty casualty = {first, first ? end_of_seats(pool, first, ended->n_takers) : NULL,
                                &death, ended->ticket};
    if (first)
        audit(pool, &casualty);
    pool->has_dormant_seat |= ended->start_failure.len > 0;
    if (ended->no_workers)
        fail_queued(pool, death, ended->start_failure);
    STEP("death.audited");
    /* Before the successor can take anything, so that fail-fast has had its say. */
    conclude(pool);
    for (struct seat *seat = first; seat != casualty.end; seat++) {
        seat->is_up = false;
        if (pool_is_named(pool))
            results_close_seat(seat);
        else
            results_grant_seat(pool, taker_successor(seat->taker));
    }
    pool_unlock(pool);
}

void recover_cancelled(tp_pool *pool, uint64_t ticket)
{
    tp_value *reason = NULL;

    (void)tp_value_new_string("an administrator asked for it", TP_TERMINATED, &reason);
    pool_lock(pool);
    tp_task *task = requests_find(pool, ticket);
    if (task)
        stop_cancel_task(pool, task, reason);
    pool_unlock(pool);
    tp_value_free(reason);
}

void recover_begin_close(tp_pool *pool, enum stop why)
{
    pool_lock(pool);
    if (pool->closing == STOP_NONE) {
        pool_refresh(pool);
        pool->closing = why;
        /* Every queue first, or a worker that stops would start another scope's task. */
        list_for_each (tp_scope, scope, &pool->scopes, link)
            stop_withdraw_queued(scope, &(struct ending){.stop = why});
        list_for_each (tp_scope, scope, &pool->scopes, link)
            stop_scope(scope, &(struct stop_order){.stop = why});
        wake_waiters_and_loop(pool);
        source_notify(&pool->audience.source);
    }
    pool_unlock(pool);
}

void recover_sever(tp_pool *pool)
{
    struct ending unstarted = {.cause = CAUSE_SUPERVISOR_LOST,
                               .explanation = "the supervisor was lost before the task started"};
    struct ending started = {.cause = CAUSE_SUPERVISOR_LOST,
                             .started = true,
                             .explanation = "the supervisor was lost after the task had started"};

    pool_lock(pool);
    pool->is_severed = true;
    list_for_each (tp_scope, scope, &pool->scopes, link)
        stop_withdraw_queued(scope, &unstarted);
    results_collect(pool);
    for (uint32_t i = 0; i < pool->n_seats; i++)
        results_close_seat(&pool->seats[i]);
    list_for_each (tp_scope, scope, &pool->scopes, link)
        list_for_each (tp_task, task, &scope->unfinished, queue_link)
            task_settle(pool, task, 0, &started);
    list_for_each (tp_scope, scope, &pool->scopes, link)
        source_notify(&scope->audience.source);
    conclude(pool);
    pool_unlock(pool);
}
