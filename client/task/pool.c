#include "client/task/pool.h"

#include <sys/timerfd.h>

#include "client/task/audience.h"
#include "client/task/preview.h"
#include "client/task/requests.h"
#include "client/task/stop.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"
#include "proto/base/cpus.h"
#include "proto/lane/board.h"
#include "proto/lane/claim.h"

static void pool_free(tp_pool *pool)
{
    if (!pool)
        return;
    for (tp_task *task; (task = pool->spare_tasks); free(task))
        pool->spare_tasks = task->next_spare;
    lane_unmap(&pool->lane);
    memory_unmap(&pool->hall);
    close_at(&pool->results);
    close_at(&pool->rings_supervisor);
    close_at(&pool->rings_loop);
    close_at(&pool->hears_mail);
    close_at(&pool->hears_loop);
    close_at(&pool->timer);
    owner_deinit(&pool->owner);
    free(pool->slots);
    free(pool->groups);
    for (uint32_t i = 0; pool->seats && i < pool->n_seats; i++) {
        preview_discard(&pool->seats[i]);
        memory_unmap(&pool->seats[i].results);
    }
    free(pool->seats);
    heap_deinit(&pool->deadlines);
    free(pool->detached.failure_message);
    free(pool->no_workers);
    free(pool);
}

DEFINE_CLEANUP(tp_pool *, pool_free)

void pool_add_scope(tp_pool *pool, tp_scope *scope)
{
    scope->pool = pool;
    scope->wake_bit = (uint8_t)(pool->n_scopes_ever++ % WAKE_BIT_DRY);
    list_init(&scope->ready_link);
    list_init(&scope->tripped_link);
    list_init(&scope->children);
    list_init(&scope->unfinished);
    list_init(&scope->ready);
    list_init(&scope->released);
    list_init(&scope->family_link);
    audience_init(&scope->audience);
    list_append(&pool->scopes, &scope->link);
}

static size_t count_vacancies(struct source *source)
{
    const tp_pool *pool = container_of(source, tp_pool, vacancies);

    return pool->lane.admission - pool->n_outstanding;
}

static tp_status take_shape(tp_pool *pool, struct lane_shape shape)
{
    tp_status status = lane_init(&pool->lane, shape);

    if (status != TP_OK)
        return status;
    pool->next_ticket = pool->first_queued = pool->lane.first_ticket;
    pool->slots = calloc(pool->lane.n_slots, sizeof *pool->slots);
    pool->groups = calloc(shape.admission + 1, sizeof *pool->groups);
    pool->seats = calloc(pool->lane.n_seats, sizeof *pool->seats);
    return pool->slots && pool->groups && pool->seats ? TP_OK : error_no_memory();
}

tp_status pool_new(const struct pool_shape *shape, tp_pool **made)
{
    AUTO(pool_free) tp_pool *pool = malloc(sizeof *pool);

    if (!pool)
        return error_no_memory();
    *pool = (tp_pool){.n_references = 1,
                      .logs_stops = !shape || shape->tasks_per_worker > 1,
                      .results = -1,
                      .rings_supervisor = -1,
                      .rings_loop = -1,
                      .hears_mail = -1,
                      .hears_loop = -1,
                      .cpu = -1,
                      .n_cpus = cpus_in_affinity(),
                      .timer = -1,
                      .timer_at = NEVER,
                      .abandoned = {.deadline = {NEVER}, .is_closed = true},
                      .detached = {.deadline = {NEVER}},
                      .held_until = NEVER,
                      .check_at = NEVER,
                      .search_at = NEVER};
    list_init(&pool->scopes);
    list_init(&pool->ready_scopes);
    list_init(&pool->tripped_scopes);
    pool_add_scope(pool, &pool->abandoned);
    pool_add_scope(pool, &pool->detached);
    audience_init(&pool->audience);
    source_init(&pool->vacancies, count_vacancies);

    tp_status status =
        shape ? take_shape(pool, (struct lane_shape){shape->workers, shape->admission, 0}) : TP_OK;
    if (status != TP_OK || (status = owner_init(&pool->owner)) != TP_OK)
        return status;
    if (shape)
        pool->n_places = MIN(shape->workers * MAX(shape->tasks_per_worker, 1), TP_MAX_FIBERS);
    pool->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (pool->timer < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot make a timer");
    *made = STEAL(pool);
    return TP_OK;
}

tp_status pool_map_seats(tp_pool *pool, uint32_t count)
{
    for (struct seat *seat = pool_seats_end(pool); seat < pool->seats + count; seat++) {
        tp_status status =
            lane_map_results(&pool->lane, &seat->results, pool->results, pool->n_seats, 1, false);
        if (status != TP_OK)
            return status;
        seat->area = lane_seat_area(&pool->lane, &seat->results, 0);
        seat->next_result = NO_MORE_RESULTS;
        atomic_fetch_add(&pool->n_seats, 1);
    }
    return TP_OK;
}

/* Its workers come one by one. */
static tp_status attach_named(tp_pool *pool, int *fds)
{
    tp_status status =
        memory_map(&pool->hall, fds[SUBMITTER_DESCRIPTORS], 0, sizeof(struct hall), true);

    pool->results = steal_fd(&fds[SUBMITTER_RESULTS]);
    return status == TP_OK ? pool_map_seats(pool, 1) : status;
}

static tp_status attach_private(tp_pool *pool, const int *fds)
{
    struct lane *lane = &pool->lane;
    tp_status status = lane_map_results(lane, &lane->results_mapping, fds[SUBMITTER_RESULTS], 0,
                                        lane->n_seats, false);

    for (; status == TP_OK && pool->n_seats < lane->n_seats; pool->n_seats++) {
        pool->seats[pool->n_seats].area =
            lane_seat_area(lane, &lane->results_mapping, pool->n_seats);
        pool->seats[pool->n_seats].is_up = true;
        results_grant_seat(pool, taker_first(pool->n_seats));
    }
    return status;
}

tp_status pool_attach(tp_pool *pool, const Control__PoolOpened *opened, struct descriptors *passed)
{
    bool is_named = !pool->seats;
    int *fds = passed->fds;

    if (passed->count != SUBMITTER_DESCRIPTORS + (size_t)is_named)
        return error_literal(TP_RESOURCE_EXHAUSTED, "too few descriptors are left to open a pool");
    if (is_named && (opened->lane_number == 0 || opened->lane_number >= N_LANE_NUMBERS))
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor's answer makes no sense");
    tp_status status =
        is_named ? take_shape(pool, (struct lane_shape){0, opened->admission, opened->lane_number})
                 : TP_OK;
    if (pool->runs_commands)
        lane_follow_files(&pool->lane, fds[SUBMITTER_REQUESTS], fds[SUBMITTER_RESULTS]);
    if (status == TP_OK)
        status = lane_map(&pool->lane, fds[SUBMITTER_REQUESTS], fds[SUBMITTER_CLAIMS], true);
    if (status != TP_OK)
        return status;

    pool->lane_identity = opened->lane_identity;
    pool->rings_supervisor = steal_fd(&fds[SUBMITTER_RINGS_SUPERVISOR]);
    pool->rings_loop = steal_fd(&fds[SUBMITTER_RINGS_LOOP]);
    pool->hears_mail = steal_fd(&fds[SUBMITTER_HEARS_MAIL]);
    pool->hears_loop = steal_fd(&fds[SUBMITTER_HEARS_LOOP]);
    arena_init(&pool->arena, pool->lane.arena, pool->lane.arena_size);
    return is_named ? attach_named(pool, fds) : attach_private(pool, fds);
}

void pool_leave(tp_pool *pool)
{
    bool is_last = --pool->n_references == 0;

    pool_unlock(pool);
    if (is_last)
        pool_free(pool);
}

void pool_put(tp_pool *pool)
{
    pool_lock(pool);
    pool_leave(pool);
}

tp_status pool_fate(const tp_pool *pool)
{
    if (pool->closing == STOP_SHUTDOWN)
        return error_literal(TP_SHUTTING_DOWN, "the supervisor has shut down");
    if (pool->closing != STOP_NONE)
        return error_literal(TP_SHUTTING_DOWN, "the pool has been closed");
    if (pool->is_severed)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor is lost");
    return TP_OK;
}

size_t pool_count_open_scopes(tp_pool *pool)
{
    size_t count = 0;

    pool_lock(pool);
    list_for_each (tp_scope, scope, &pool->scopes, link)
        count += !scope->is_closed && scope != &pool->detached;
    pool_unlock(pool);
    return count;
}

static size_t count_tasks(tp_pool *pool, bool running)
{
    if (!pool || pool_enter(pool) != TP_OK)
        return 0;
    pool_refresh(pool);
    requests_find_first_queued(pool);
    size_t count = running ? pool->n_taken : pool->n_outstanding - pool->n_taken;
    pool_unlock(pool);
    return count;
}

size_t tp_pool_queued(tp_pool *pool)
{
    return count_tasks(pool, false);
}

size_t tp_pool_running(tp_pool *pool)
{
    return count_tasks(pool, true);
}

tp_status tp_pool_health(tp_pool *pool)
{
    tp_status status = pool ? pool_enter(pool) : error_null("the pool");

    if (status != TP_OK)
        return status;
    wake_dormant_seats(pool);
    status = pool_fate(pool);
    if (status == TP_OK && pool_is_draining(pool))
        status = error_set(TP_SHUTTING_DOWN, "%s", pool_why_draining(pool));
    if (status == TP_OK && pool->no_workers)
        status = error_set(TP_PROVIDER_UNAVAILABLE, "%s", pool->no_workers);
    pool_unlock(pool);
    return status;
}
