/* Driving a whole pool from the program's own event loop. */
#include "client/task/await.h"
#include "client/task/pool.h"
#include "client/task/settle.h"
#include "client/task/wake.h"
#include "proto/base/doorbell.h"

static bool has_answer(void *subject)
{
    const tp_pool *pool = subject;

    return !list_is_empty(&pool->ready_scopes) ||
           (pool->n_outstanding == 0 && (pool->is_severed || pool->closing != STOP_NONE));
}

/* Each worker rings once for each arming, at its next result. */
static void arm(tp_pool *pool)
{
    pool->armed = pool->armed % UINT32_MAX + 1;
    atomic_store_explicit(&pool->lane.requests->armed, pool->armed, memory_order_release);
    /* Pairs with the worker's fence between publishing and reading the flag. */
    atomic_thread_fence(memory_order_seq_cst);
    pool_refresh(pool);
}

/* In a stream of tiny tasks, the next results come sooner than the descriptor could be armed, and
 * ringing it would hold up the worker. */
static bool linger(tp_pool *pool)
{
    uint32_t backlog = pool->n_outstanding;

    if (pool->held_until == NEVER || wake_worker_needs_this_cpu(pool))
        return false;
    pool_unlock(pool);
    wait_for_peer_to_get_ahead(backlog);
    pool_lock(pool);
    pool_refresh(pool);
    return has_answer(pool);
}

/* Admission can come free with no task to hand over: an abandoned one ended, or another call saw
 * it. A loop that was turned away must hear of that too. */
static void go_quiet(tp_pool *pool)
{
    doorbell_drain(pool->hears_loop);
    arm(pool);
    if (!has_answer(pool))
        wake_workers(pool, wake_for_rest(pool, true));
    if (pool->is_admission_wanted && !has_answer(pool) &&
        pool->n_changes_at_refusal !=
            atomic_load_explicit(&pool->n_changes, memory_order_relaxed)) {
        pool->is_admission_wanted = false;
        wake_waiters_and_loop(pool);
    }
}

tp_status tp_pool_descriptor(tp_pool *pool, int *descriptor)
{
    if (!pool || !descriptor)
        return error_null("the pool or the place for its descriptor");
    tp_status status = pool_enter(pool);
    if (status != TP_OK)
        return status;
    if (pool->armed == 0) {
        arm(pool);
        if (has_answer(pool))
            wake_waiters_and_loop(pool);
    }
    *descriptor = pool->hears_loop;
    pool_unlock(pool);
    return TP_OK;
}

static tp_status take_answer(tp_pool *pool, tp_task **task)
{
    if (list_is_empty(&pool->ready_scopes)) {
        if (pool->armed != 0)
            doorbell_drain(pool->hears_loop);
        return pool_fate(pool);
    }
    *task = scope_first_ready(container_of(pool->ready_scopes.next, tp_scope, ready_link));
    task_mark_seen(*task);
    pool->is_admission_wanted = false;
    return TP_OK;
}

tp_status tp_pool_next(tp_pool *pool, int64_t wait_ms, tp_task **task)
{
    if (!pool || !task)
        return error_null("the pool or the place for the task");
    tp_status status = wait_ms < TP_FOREVER ? error_bad_wait(wait_ms) : pool_enter(pool);
    if (status != TP_OK)
        return status;

    pool->n_references++; /* another thread may close the pool while this one waits */
    status = await((struct await){pool, NULL, EXPECT_ANY, has_answer, pool}, wait_ms);
    if (status != TP_OK && pool->armed != 0 && !linger(pool))
        go_quiet(pool);
    if (has_answer(pool))
        status = take_answer(pool, task);
    pool_leave(pool);
    return status;
}
