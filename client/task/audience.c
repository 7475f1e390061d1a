#include "client/task/audience.h"

#include <stdlib.h>
#include <sys/param.h>

#include "client/station/context.h"
#include "client/station/current.h"
#include "client/task/recover.h"
#include "client/task/requests.h"
#include "client/task/stop.h"
#include "client/task/wake.h"

void audience_init(struct audience *audience)
{
    source_init(&audience->source, NULL);
    list_init(&audience->stuck);
}

tp_task *audience_own_task(const tp_pool *pool)
{
    const tp_context *task = current.task;

    if (!task || !station_is_local(task->post->station) || task->post->station->pool != pool)
        return NULL;
    return requests_find(pool, task->taken.ticket);
}

void audience_remove_stuck(tp_pool *pool, tp_task *own)
{
    pool->n_stuck -= own->stuckness == STUCK;
    pool->n_awaiting_admission -= own->stuckness == STUCK_IF_FULL;
    own->stuckness = NOT_STUCK;
    own->awaited = NULL;
}

void audience_release(tp_pool *pool, struct audience *audience)
{
    list_for_each (struct stuck, stuck, &audience->stuck, link) {
        list_unlink(&stuck->link);
        audience_remove_stuck(pool, stuck->own);
    }
    source_notify(&audience->source);
}

struct audience *audience_of(tp_task *task)
{
    if (!task->audience && (task->audience = malloc(sizeof *task->audience)))
        audience_init(task->audience);
    return task->audience ? task->audience : &task->scope->audience;
}

static bool is_in_a_circle(const tp_task *own)
{
    const tp_task *task = own->awaited;

    while (task && task != own)
        task = task->awaited;
    return task == own;
}

static bool is_pool_stuck(const tp_pool *pool)
{
    bool is_full = pool->n_outstanding >= pool->lane.admission;

    return pool->n_stuck + (is_full ? pool->n_awaiting_admission : 0) >=
           MIN(pool->n_outstanding, pool->n_places);
}

tp_status audience_add_stuck(tp_pool *pool, tp_task *own, bool is_for_admission)
{
    own->stuckness = is_for_admission ? STUCK_IF_FULL : STUCK;
    pool->n_stuck += !is_for_admission;
    pool->n_awaiting_admission += is_for_admission;
    if (is_in_a_circle(own))
        return error_literal(TP_WOULD_DEADLOCK,
                             "the task to be waited for is waiting for this one");
    if (is_pool_stuck(pool))
        return error_literal(
            TP_WOULD_DEADLOCK,
            "every task that the pool has room to run is waiting for another of its "
            "tasks: it needs more workers, tasks_per_worker or admission");
    return TP_OK;
}

bool pool_has_changed(const tp_pool *pool, uint32_t n_changes)
{
    for (const struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++)
        if (results_peek(pool, seat))
            return true;
    /* After the seats: a result that another thread has just collected shows up here. */
    return atomic_load_explicit(&pool->n_changes, memory_order_relaxed) != n_changes;
}

static struct pool_interest *pool_interest_of(struct interest *interest)
{
    return container_of(interest, struct pool_interest, interest);
}

static bool may_proceed(struct interest *interest)
{
    return pool_has_changed(pool_interest_of(interest)->pool,
                            pool_interest_of(interest)->n_changes);
}

static tp_status count_select_as_stuck(struct pool_interest *wanted)
{
    tp_task *own = wanted->stuck.own;

    audience_remove_stuck(wanted->pool, own);
    list_move(&container_of(wanted->interest.source, struct audience, source)->stuck,
              &wanted->stuck.link);
    if (wanted->interest.next || own->stop != STOP_NONE)
        return TP_OK;
    for (struct interest *each = wanted->first; each; each = each->next)
        if (may_proceed(each))
            return TP_OK;
    return audience_add_stuck(wanted->pool, own, false);
}

/* Each worker asks for a relay once for each arming, at its next result. */
static tp_status arm(struct interest *interest, bool needs_relay)
{
    struct pool_interest *wanted = pool_interest_of(interest);
    tp_pool *pool = wanted->pool;

    (void)needs_relay;
    pool_lock(pool);
    if (!wanted->is_relayed)
        atomic_fetch_add(&pool->n_relayed, 1);
    wanted->is_relayed = true;
    atomic_fetch_add(&pool->lane.requests->relayed, 1);
    recover_plan_search(pool);
    uint32_t worker_bits = wake_for_rest(pool, false);
    tp_status status = wanted->stuck.own ? count_select_as_stuck(wanted) : TP_OK;
    pool_unlock(pool);
    wake_workers(pool, worker_bits);
    return status;
}

static void leave(struct interest *interest)
{
    struct pool_interest *wanted = pool_interest_of(interest);

    if (wanted->is_relayed)
        atomic_fetch_sub(&wanted->pool->n_relayed, 1);
    wanted->is_relayed = false;
    if (!wanted->stuck.own)
        return;
    pool_lock(wanted->pool);
    list_unlink(&wanted->stuck.link);
    audience_remove_stuck(wanted->pool, wanted->stuck.own);
    pool_unlock(wanted->pool);
}

void pool_interest_init(struct pool_interest *wanted, tp_pool *pool, struct source *source)
{
    static const struct interest_kind observer = {
        .may_proceed = may_proceed, .arm = arm, .leave = leave};
    static const struct interest_kind applicant = {
        .may_proceed = may_proceed, .arm = arm, .leave = leave, .takes = true};

    *wanted = (struct pool_interest){
        .interest = {.kind = source == &pool->vacancies ? &applicant : &observer,
                     .source = source,
                     .habit = &pool->habit,
                     .peer_cpu = &pool->seats[0].area.header->cpu},
        .pool = pool};
    pool_interest_note(wanted);
}

void pool_interest_in_task(struct pool_interest *wanted, tp_task *task)
{
    tp_pool *pool = task->scope->pool;

    pool_lock(pool);
    pool_interest_init(wanted, pool, &audience_of(task)->source);
    pool_unlock(pool);
}

void pool_interests_may_get_stuck(struct interest *first)
{
    tp_pool *pool = pool_interest_of(first)->pool;

    pool_lock(pool);
    tp_task *own = audience_own_task(pool);
    pool_unlock(pool);
    for (struct interest *each = first; each; each = each->next)
        if (pool_interest_of(each)->pool != pool)
            return;
    for (struct interest *each = first; each; each = each->next) {
        pool_interest_of(each)->first = first;
        pool_interest_of(each)->stuck.own = own;
        list_init(&pool_interest_of(each)->stuck.link);
    }
}

void audience_relay(tp_pool *pool)
{
    if (atomic_load(&pool->n_relayed) == 0)
        return;
    pool_lock(pool);
    /* Pairs with the worker's fence between publishing and reading the count. */
    atomic_fetch_add(&pool->lane.requests->relayed, 1);
    atomic_thread_fence(memory_order_seq_cst);
    pool_refresh(pool);
    recover_plan_search(pool);
    pool_unlock(pool);
}
