#include "daemon/admin/survey.h"

#include <taskpool/admin.h>

#include "daemon/census.h"
#include "daemon/named.h"
#include "daemon/peer.h"

enum {
    MOST_RESULT_READS = 20000 /* in one survey, which would else take clients times workers */
};

/* What one survey needs while it is being taken. */
struct round {
    struct survey *survey;
    int64_t roughly_now;
    struct pool *pool;
    struct pool_row *row;
    uint32_t n_seats; /* more than any number that the pool's workers have */
    uint32_t n_result_reads;
    pid_t glanced_at; /* one program's clients come one after another */
    struct glance glance;
    uint32_t running[N_LANE_NUMBERS]; /* all 0 between pools */
};

void survey_deinit(struct survey *survey)
{
    free(survey->pools);
    free(survey->workers.items);
    free(survey->clients.items);
    free(survey->tasks.items);
}

static void add_row(struct survey *survey, struct rows *rows, const void *row, size_t size)
{
    if (rows->count == rows->capacity) {
        size_t capacity = 2 * rows->capacity + 16;
        void *grown = reallocarray(rows->items, capacity, size);
        if (!grown) {
            survey->lacks_memory = true;
            return;
        }
        rows->items = grown;
        rows->capacity = capacity;
    }
    memcpy((char *)rows->items + rows->count++ * size, row, size);
}

/* NULL once the client has had its last word. */
static const struct peer *peer_of(const struct client *client)
{
    return client->owner ? container_of(client->owner, struct peer, as_owner) : NULL;
}

static struct task_row task_row(const struct round *round, const struct client *client,
                                uint64_t ticket, int64_t age)
{
    struct task_row task = {.pool = round->row, .age = age};

    task.client = peer_of(client) ? peer_of(client)->pid : 0;
    census_name_task(client, ticket, &task.name);
    return task;
}

/* ---- workers ---- */

static bool survey_desk(struct round *round, const struct seat *seat, const struct watch *watch,
                        uint32_t index)
{
    const struct desk *desk = &watch->board->desks[index];
    const struct sitting *sitting = &watch->sittings[index];
    struct survey *survey = round->survey;
    struct pool_row *pool = round->row;
    uint64_t ticket;
    const struct client *client = census_desk(round->pool, desk, &ticket);

    if (!client)
        return false;
    int64_t began_at = atomic_load(&desk->began_at);
    int64_t age = round->roughly_now - MIN(MAX(began_at, seat->ready_at), round->roughly_now);
    bool is_oldest = !pool->oldest_running.pool || age > pool->oldest_running.age;

    round->running[lane_number_of(ticket)]++;
    if (!is_oldest && !(survey->lists & TP_REPORT_TASKS))
        return true;
    struct task_row task = task_row(round, client, ticket, age);
    task.worker = seat->pid;
    task.is_stopping = sitting->ticket == ticket && sitting->stopped_at != NEVER;
    if (is_oldest)
        pool->oldest_running = task;
    if (survey->lists & TP_REPORT_TASKS)
        add_row(survey, &survey->tasks, &task, sizeof task);
    return true;
}

/* Gives the number of its threads that have a task. */
static uint32_t survey_desks(struct round *round, const struct seat *seat, uint64_t *n_running)
{
    uint32_t n_busy = 0;

    for (uint32_t i = 0; i < seat->vigil.count; i++) {
        uint64_t before = *n_running;
        for (uint32_t desk = 0; desk < seat->vigil.desks.count; desk++)
            *n_running += survey_desk(round, seat, &seat->vigil.watches[i], desk);
        n_busy += *n_running > before;
    }
    return n_busy;
}

static bool is_failing(const struct seat *seat)
{
    return seat->n_failures > 0 && seat->ready_at == NEVER;
}

static const char *state_of_worker(const struct seat *seat, const struct worker_row *worker)
{
    if (is_failing(seat))
        return "failing";
    if (seat->state != SEAT_READY)
        return seat->state == SEAT_DYING ? "dying" : "starting";
    if (seat->is_leaving || seat->is_dismissed)
        return "leaving";
    return worker->running > 0 ? "busy" : "idle";
}

static void survey_worker(struct round *round, struct seat *seat, const struct workshop *newest)
{
    struct figures *figures = &round->row->figures;
    struct worker_row worker = {.pool = round->row, .pid = seat->pid, .threads = seat->n_takers};
    bool has_started = seat->ready_at != NEVER;
    uint32_t n_busy = has_started ? survey_desks(round, seat, &worker.running) : 0;

    census_worker(seat);
    round->n_seats = MAX(round->n_seats, taker_seat(seat->taker) + seat->n_takers);
    figures->running += worker.running;
    if (seat->state == SEAT_READY && !seat->is_leaving && !seat->is_dismissed) {
        figures->ready += seat->n_takers;
        figures->busy += n_busy;
    }
    if (seat->is_leaving || seat->workshop != newest)
        figures->leaving += seat->n_takers;
    else if (!has_started)
        *(is_failing(seat) ? &figures->failing : &figures->starting) += seat->n_takers;

    worker.age = has_started ? round->survey->now - seat->ready_at : 0;
    worker.finished = seat->counted.finished;
    worker.state = state_of_worker(seat, &worker);
    worker.is_troubled = is_failing(seat);
    add_row(round->survey, &round->survey->workers, &worker, sizeof worker);
}

/* Reading /proc is most of a survey's cost, so it is done only where it could tell something. */
static void glance_at_worker(const struct survey *survey, struct worker_row *worker)
{
    const struct figures *figures = &worker->pool->figures;
    bool is_slow = MAX(figures->longest_queued, figures->longest_running) >= STALL_TIME;

    if (worker->pid > 0 && (is_slow || (survey->lists & TP_REPORT_WORKERS)))
        worker->glance = glance_at(worker->pid);
    if (worker->glance.is_stopped) {
        worker->state = "stopped";
        worker->is_troubled = true;
    }
}

/* ---- clients ---- */

/* Gives the age of its oldest. */
static int64_t survey_queue(struct round *round, const struct client *client,
                            struct client_row *row)
{
    struct pool_row *pool = round->row;
    uint64_t ticket;

    row->queued = client_count_queued(client, client->supplies.lane.admission, &ticket);
    if (row->queued == 0)
        return 0;
    const struct request_slot *slot = lane_slot(&client->supplies.lane, ticket);
    int64_t claimed = request_age_ms(slot, round->roughly_now) * MILLISECOND;
    int64_t age = MIN(claimed, round->survey->now - client->came_at);
    if (!pool->oldest_queued.pool || age > pool->oldest_queued.age)
        pool->oldest_queued = task_row(round, client, ticket, age);
    return age;
}

static bool has_stale_result(struct round *round, const struct client *client)
{
    for (uint32_t seat = 0; seat < round->n_seats && round->n_result_reads < MOST_RESULT_READS;
         seat++, round->n_result_reads++)
        if (census_result_since(client, seat) <= round->roughly_now - STALL_TIME)
            return true;
    return false;
}

static struct glance glance_at_client(struct round *round, pid_t pid)
{
    if (pid != round->glanced_at)
        round->glance = glance_at(pid);
    round->glanced_at = pid;
    return round->glance;
}

static void survey_client(struct round *round, struct client *client)
{
    const struct peer *peer = peer_of(client);
    struct figures *figures = &round->row->figures;
    struct client_row row = {.pool = round->row, .pid = peer->pid, .user = peer->user->uid};
    int64_t queued_for = survey_queue(round, client, &row);
    uint64_t n_outstanding = census_outstanding(client);

    row.running = round->running[client->supplies.lane.number];
    row.uncollected = n_outstanding - MIN(n_outstanding, row.queued + row.running);
    /* A new worker takes none of a client's tasks until that has let it in. */
    bool is_awaited = row.uncollected > 0 || queued_for >= STALL_TIME;
    if (is_awaited || (round->survey->lists & TP_REPORT_CLIENTS))
        row.glance = glance_at_client(round, peer->pid);
    row.is_not_collecting =
        row.glance.is_stopped ? is_awaited : row.uncollected > 0 && has_stale_result(round, client);
    figures->clients++;
    figures->clients_not_collecting += row.is_not_collecting;
    figures->queued += row.queued;
    add_row(round->survey, &round->survey->clients, &row, sizeof row);
}

/* ---- pools ---- */

static const char *state_of_pool(const struct pool *pool, const struct figures *figures)
{
    if (pool->phase == POOL_CLOSING)
        return "closing";
    if (pool->named && pool->named->is_draining)
        return pool_has_tasks(pool) ? "draining" : "drained";
    if (figures->ready == 0 && figures->failing > 0)
        return "failing";
    return pool->phase == POOL_OPEN && figures->ready > 0 ? "serving" : "starting";
}

static const char *kind_of(Control__OpenPool__Kind kind, bool has_threads)
{
    if (kind == CONTROL__OPEN_POOL__KIND__COMMANDS)
        return "commands";
    if (kind == CONTROL__OPEN_POOL__KIND__REMOTE)
        return "remote";
    return has_threads ? "threads" : "processes";
}

static void describe_workshop(struct pool_row *row, const struct workshop *workshop)
{
    row->kind = kind_of(workshop->kind, workshop->has_threads);
    row->program = workshop->program.name;
    row->tasks_per_worker = MAX(workshop->tasks_per_worker, 1);
    row->grace_ms = workshop->grace_ms;
    row->run_limit_ms = workshop->config ? workshop->config->run_limit_ms : 0;
    row->figures.workers = workshop->workers;
}

/* One that has no workshop is as its configuration has it. */
static void describe_named(struct pool_row *row, const struct named *named)
{
    const Control__OpenPool *order = named->config->order;

    row->is_draining = named->is_draining;
    row->has_bridge = named->config->bridge != NULL;
    row->admission = order->admission;
    row->figures.workers = named->workers;
    if (!named->is_removed)
        row->totals = &row->ledger->account->totals;
    if (row->kind)
        return;
    row->kind = kind_of(order->kind, order->has_threads);
    row->program = order->path.len > 0 ? (const char *)order->path.data : NULL;
    row->tasks_per_worker = MAX(order->tasks_per_worker, 1);
    row->grace_ms = (int64_t)order->grace_ms;
    row->run_limit_ms = named->config->run_limit_ms;
    row->figures.failing = named->workers;
}

static void survey_pool(struct round *round, struct pool *pool)
{
    struct pool_row *row = &round->survey->pools[round->survey->n_pools++];
    const struct workshop *newest = pool_workshop(pool);

    *row = (struct pool_row){
        .ledger = &pool->ledger, .totals = &pool->ledger.totals, .is_named = pool->named != NULL};
    round->pool = pool;
    round->row = row;
    round->n_seats = 0;
    if (newest)
        describe_workshop(row, newest);
    if (pool->named)
        describe_named(row, pool->named);
    else
        row->admission = pool_client(pool)->supplies.lane.admission;

    pool_for_each_seat (seat, pool)
        if (seat->state != SEAT_VACANT)
            survey_worker(round, seat, newest);
    list_for_each (struct client, client, &pool->clients, link) {
        census_client(client);
        if (peer_of(client))
            survey_client(round, client);
    }
    list_for_each (struct client, client, &pool->leaving, link)
        census_client(client);
    memset(round->running, 0, pool->named ? sizeof round->running : sizeof *round->running);
    row->figures.longest_queued = row->oldest_queued.age;
    row->figures.longest_running = row->oldest_running.age;
    row->state = state_of_pool(pool, &row->figures);
}

/* ---- order ---- */

#define DESCENDING(one, other) (((one) < (other)) - ((one) > (other)))

static int compare_tasks(const void *one, const void *other)
{
    const struct task_row *a = one;
    const struct task_row *b = other;

    return DESCENDING(a->age, b->age) ?: strcmp(a->name.id, b->name.id);
}

static int compare_workers(const void *one, const void *other)
{
    const struct worker_row *a = one;
    const struct worker_row *b = other;

    return DESCENDING(a->is_troubled, b->is_troubled)
               ?: DESCENDING(b->pool, a->pool) ?: DESCENDING(b->pid, a->pid);
}

static int compare_clients(const void *one, const void *other)
{
    const struct client_row *a = one;
    const struct client_row *b = other;

    return DESCENDING(a->is_not_collecting, b->is_not_collecting)
               ?: DESCENDING(a->queued + a->running, b->queued + b->running)
                  ?: DESCENDING(b->pid, a->pid);
}

static void sort_rows(struct rows *rows, size_t size, int (*compare)(const void *, const void *))
{
    if (rows->count > 0)
        qsort(rows->items, rows->count, size, compare);
}

static void finish(struct survey *survey)
{
    struct worker_row *workers = survey->workers.items;

    for (size_t i = 0; i < survey->workers.count; i++)
        glance_at_worker(survey, &workers[i]);
    sort_rows(&survey->workers, sizeof(struct worker_row), compare_workers);
    sort_rows(&survey->clients, sizeof(struct client_row), compare_clients);
    sort_rows(&survey->tasks, sizeof(struct task_row), compare_tasks);
}

tp_status survey_find_pool(const struct host *host, const char *name, struct pool **found)
{
    list_for_each (struct pool, pool, &host->pools, link) {
        if (strcmp(pool->ledger.name, name) == 0) {
            *found = pool;
            return TP_OK;
        }
    }
    return error_set(TP_PROVIDER_UNAVAILABLE, "there is no pool '%s'", name);
}

tp_status survey_take(struct survey *survey, struct host *host, const char *name, uint32_t lists)
{
    struct round round = {.survey = survey, .roughly_now = clock_roughly()};
    struct pool *only = NULL;
    size_t n_pools = 0;

    *survey = (struct survey){.host = host, .now = clock_now(), .lists = lists};
    tp_status status = name ? survey_find_pool(host, name, &only) : TP_OK;
    if (status != TP_OK)
        return status;
    list_for_each (struct pool, pool, &host->pools, link)
        n_pools++;
    survey->pools = calloc(n_pools + 1, sizeof *survey->pools);
    if (!survey->pools)
        return error_no_memory();
    for (int is_named = 1; is_named >= 0; is_named--)
        list_for_each (struct pool, pool, &host->pools, link)
            if ((pool->named != NULL) == is_named && (!only || pool == only))
                survey_pool(&round, pool);
    finish(survey);
    return survey->lacks_memory ? error_no_memory() : TP_OK;
}
