#include "client/task/await.h"

#include <sched.h>

#include "client/task/audience.h"
#include "client/task/family.h"
#include "client/task/preview.h"
#include "client/task/recover.h"
#include "client/task/wake.h"
#include "client/wait/block.h"

#define LONGEST_NAP (500 * MICROSECOND)

struct listener {
    tp_pool *pool;
    uint32_t wake_bit;
    uint32_t n_changes;
};

static bool has_changed(void *argument)
{
    const struct listener *listener = argument;
    const tp_pool *pool = listener->pool;

    for (const struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++)
        if (preview_has_news(seat))
            return true;
    return pool_has_changed(pool, listener->n_changes);
}

static bool worker_runs_elsewhere(void *argument)
{
    const tp_pool *pool = ((const struct listener *)argument)->pool;
    int cpu = sched_getcpu();

    for (const struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++)
        if (atomic_load_explicit(seat->area.holdings, memory_order_relaxed) != 0)
            return atomic_load_explicit(&seat->area.header->cpu, memory_order_relaxed) != cpu;
    return false;
}

static void set_asleep(void *argument, bool asleep)
{
    const struct listener *listener = argument;
    tp_pool *pool = listener->pool;
    uint32_t *n_sleepers = &pool->n_sleepers[listener->wake_bit];

    pool_lock(pool);
    wake_show_cpu(pool);
    if (asleep) {
        ++*n_sleepers;
        pool->asleep = (pool->asleep + (UINT64_C(1) << 32)) | bell_bit(listener->wake_bit);
    } else if (--*n_sleepers == 0) {
        pool->asleep &= ~(uint64_t)bell_bit(listener->wake_bit);
    }
    /* Releases the bell's count, which was read before. */
    atomic_store_explicit(&pool->lane.requests->asleep, pool->asleep, memory_order_release);
    uint32_t worker_bits = asleep ? wake_for_rest(pool, false) : 0;
    pool_unlock(pool);
    wake_workers(pool, worker_bits);
}

/* Waking for each of many short tasks would take a good part of a worker's CPU. */
static void nap(struct listener *listener, struct listening *listening, struct wait wait)
{
    struct wait_habit unused = {0};

    listener->wake_bit = WAKE_BIT_DRY;
    listening->bell_bits = bell_bit(WAKE_BIT_DRY);
    wait.deadline = clock_earlier(wait.deadline, clock_now() + LONGEST_NAP);
    wait.peer_needs_this_cpu = true;
    wait.habit = &unused;
    (void)wait_once(&wait);
    if (!has_changed(listener))
        atomic_store_explicit(&listener->pool->habit.waits_are_long, true, memory_order_relaxed);
}

/* A thread sleeps on the lane's own bell, so that the worker wakes it directly. */
static void listen_for_change(tp_pool *pool, uint32_t wake_bit, tp_context *task, int64_t deadline)
{
    for (struct seat *seat = pool->seats; seat < pool_seats_end(pool); seat++)
        if (preview_has_news(seat))
            preview_advance(seat);

    uint32_t worker_bits = wake_for_rest(pool, true);
    struct listener listener = {pool, wake_bit,
                                atomic_load_explicit(&pool->n_changes, memory_order_relaxed)};
    struct listening listening = {
        .is_ready = has_changed,
        .set_asleep = set_asleep,
        .subject = &listener,
        .bell = &pool->lane.bells->submitter_bell,
        .bell_bits = bell_bit(wake_bit),
        .backlog = pool->n_outstanding,
        .bytes_in_flight = pool->arena.used,
        .peer_runs_elsewhere = worker_runs_elsewhere,
    };
    struct wait wait = {
        .listening = &listening,
        .task = task,
        .deadline = deadline,
        .peer_needs_this_cpu = wake_worker_needs_this_cpu(pool),
        .habit = &pool->habit,
    };

    bool naps = !atomic_load_explicit(&pool->habit.waits_are_long, memory_order_relaxed) &&
                wake_workers_are_saturated(pool);

    pool_unlock(pool);
    wake_workers(pool, worker_bits);
    if (naps)
        nap(&listener, &listening, wait);
    else
        (void)wait_once(&wait);
    pool_lock(pool);
}

/* One call's wait. */
struct vigilance {
    const struct await *await;
    tp_context *task; /* whose stop ends it, or NULL */
    int64_t deadline;
    bool is_on_fiber;
    struct waiter waiter;
    struct pool_interest interests[2];
};

static struct audience *audience_for(const struct await *await)
{
    if (await->expectation == EXPECT_TASK)
        return audience_of(await->subject);
    return await->scope ? &await->scope->audience : &await->pool->audience;
}

static void park_until_change(struct vigilance *vigilance)
{
    const struct await *await = vigilance->await;
    tp_pool *pool = await->pool;
    struct pool_interest *interests = vigilance->interests;

    if (!interests[0].pool)
        pool_interest_init(&interests[0], pool, &audience_for(await)->source);
    if (!interests[1].pool && await->expectation == EXPECT_ADMISSION) {
        pool_interest_init(&interests[1], pool, &pool->vacancies);
        interests[0].interest.next = &interests[1].interest;
    }
    for (size_t i = 0; i < ARRAY_SIZE(vigilance->interests) && interests[i].pool; i++)
        pool_interest_note(&interests[i]);

    uint32_t worker_bits = wake_for_rest(pool, true);
    struct wait wait = {.interests = &interests[0].interest,
                        .waiter = &vigilance->waiter,
                        .task = vigilance->task,
                        .deadline = vigilance->deadline,
                        .peer_needs_this_cpu = wake_worker_needs_this_cpu(pool),
                        .habit = &pool->habit};
    pool_unlock(pool);
    wake_workers(pool, worker_bits);
    (void)wait_once(&wait);
    pool_lock(pool);
}

static inline void await_change(struct vigilance *vigilance)
{
    const struct await *await = vigilance->await;
    bool is_for_any = !await->scope || await->expectation == EXPECT_ADMISSION;

    if (vigilance->is_on_fiber)
        park_until_change(vigilance);
    else
        listen_for_change(await->pool, is_for_any ? WAKE_BIT_ANY : await->scope->wake_bit,
                          vigilance->task, vigilance->deadline);
}

static tp_status await_change_in_task(struct vigilance *vigilance)
{
    const struct await *await = vigilance->await;
    struct stuck stuck = {.own = audience_own_task(await->pool)};
    bool is_for_admission = await->expectation == EXPECT_ADMISSION;

    /* One that is stopping, or whose children are, waits for what will come. */
    if (!stuck.own || stuck.own->stop != STOP_NONE || await->expectation == EXPECT_ABORT) {
        await_change(vigilance);
        return TP_OK;
    }
    list_init(&stuck.link);
    if (!is_for_admission)
        list_append(&audience_for(await)->stuck, &stuck.link);
    stuck.own->awaited = await->expectation == EXPECT_TASK ? await->subject : NULL;
    tp_status status = audience_add_stuck(await->pool, stuck.own, is_for_admission);
    if (status == TP_OK)
        await_change(vigilance);
    list_unlink(&stuck.link);
    audience_remove_stuck(await->pool, stuck.own);
    return status;
}

tp_status await_check_lineage(tp_pool *pool, const tp_scope *scope, const tp_task *task)
{
    if (!current.task || !station_is_local(current.task->post->station))
        return TP_OK;
    pool_unlock(pool);
    const struct family *family = family_of(current.task);
    pool_lock(pool);
    if (family_is_within(family, pool, scope, task))
        return error_literal(TP_WOULD_DEADLOCK, "a task cannot wait for itself or an ancestor");
    return TP_OK;
}

tp_status await_check_expectation(const struct await *await)
{
    const tp_scope *scope = await->scope;

    if (await->expectation == EXPECT_TASK)
        return await_check_lineage(await->pool, NULL, await->subject);
    if (await->expectation == EXPECT_JOIN || await->expectation == EXPECT_FINISH ||
        (await->expectation == EXPECT_NEXT && scope->unfinished.next == scope->unfinished.previous))
        return await_check_lineage(await->pool, scope, NULL);
    return TP_OK;
}

/* Runs the task's callback, without the lock. A firm wait then goes on. */
COLD static tp_status face_stop(struct vigilance *vigilance)
{
    const struct await *await = vigilance->await;

    pool_unlock(await->pool);
    tp_status status = block_interrupt(STEAL(vigilance->task));
    pool_lock(await->pool);
    return await->expectation == EXPECT_FINISH || await->expectation == EXPECT_ABORT ? TP_OK
                                                                                     : status;
}

static tp_status wait_until_met(struct vigilance *vigilance, int64_t wait_ms)
{
    const struct await *await = vigilance->await;
    tp_status status = TP_OK;

    while (status == TP_OK) {
        bool has_more = pool_catch_up(await->pool);
        if (vigilance->task && context_stop(vigilance->task) != STOP_NONE &&
            (status = face_stop(vigilance)) != TP_OK)
            return status;
        if (await->is_met(await->subject))
            return TP_OK;
        if (has_more)
            continue;
        recover_plan_search(await->pool);
        if (wait_ms == 0)
            return error_literal(TP_WOULD_BLOCK, "nothing has ended yet");
        if (clock_has_passed(vigilance->deadline))
            return error_timed_out(wait_ms);
        if (current.task)
            status = await_change_in_task(vigilance);
        else
            await_change(vigilance);
    }
    return status;
}

tp_status await_slowly(const struct await *await, int64_t wait_ms)
{
    tp_context *task = current.task;
    bool is_on_fiber = current.fiber != NULL;
    struct vigilance vigilance;

    /* Only a fiber needs the rest, and a round trip would feel its zeroing. */
    if (is_on_fiber)
        vigilance = (struct vigilance){0};
    vigilance.is_on_fiber = is_on_fiber;
    vigilance.await = await;
    vigilance.task = wait_ms != 0 ? task : NULL;
    vigilance.deadline = wait_ms > 0 ? clock_after_ms(wait_ms) : NEVER;

    tp_status status = task && wait_ms != 0 ? await_check_expectation(await) : TP_OK;
    if (status == TP_OK)
        status = wait_until_met(&vigilance, wait_ms);
    if (is_on_fiber)
        interests_leave(&vigilance.interests[0].interest);
    return status;
}
