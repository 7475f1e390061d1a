#include "daemon/pool.h"

#include "daemon/census.h"
#include "daemon/counter.h"
#include "daemon/named.h"
#include "daemon/obituary.h"

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    list_for_each (struct client, client, &pool->clients, link)
        client_free(client);
    list_for_each (struct client, client, &pool->leaving, link)
        client_free(client);
    list_for_each (struct workshop, workshop, &pool->workshops, link)
        workshop_free(workshop);
    named_free(pool->named);
    ledger_deinit(&pool->ledger);
    loop_forget(&pool->sweep);
    list_unlink(&pool->link);
    free(pool->failure);
    free(pool);
}

struct workshop *pool_workshop(const struct pool *pool)
{
    struct workshop *newest = NULL;

    list_for_each (struct workshop, workshop, &pool->workshops, link)
        if (!workshop->is_leaving)
            newest = workshop;
    return newest;
}

_Atomic uint32_t *pool_bell(const struct pool *pool)
{
    return pool->named ? &named_hall(pool->named)->bell
                       : &pool_client(pool)->supplies.lane.bells->worker_bell;
}

/* True if none is left. */
static bool free_vacant_seats(struct pool *pool)
{
    bool is_empty = true;

    list_for_each (struct workshop, workshop, &pool->workshops, link) {
        list_for_each (struct seat, seat, &workshop->seats, link)
            if (seat->state == SEAT_VACANT)
                seat_free(seat);
        is_empty &= list_is_empty(&workshop->seats);
        if (workshop->is_leaving && list_is_empty(&workshop->seats))
            workshop_free(workshop);
    }
    return is_empty;
}

/* The last word comes when the last worker is gone, so that a caller who has it has nothing left.
 */
static void end(struct pool *pool)
{
    struct host *host = pool->host;
    bool has_failed = pool->failure || (!pool->named && pool->refusal != TP_OK);
    const char *why = has_failed ? pool->failure ?: "the supervisor is out of memory"
                                 : "the supervisor is shutting down";

    list_for_each (struct client, client, &pool->leaving, link)
        client_dismiss(client, TP_SHUTTING_DOWN, why);
    list_for_each (struct client, client, &pool->clients, link)
        client_dismiss(client, has_failed ? pool->refusal : TP_SHUTTING_DOWN, why);
    pool_free(pool);
    host->on_pool_gone(host->subject);
}

static void on_sweep(evutil_socket_t fd, short what, void *argument)
{
    struct pool *pool = argument;

    (void)fd, (void)what;
    if (pool->needs_review) {
        pool->needs_review = false;
        pool_for_each_seat (seat, pool)
            seat_review(seat);
    }
    if (free_vacant_seats(pool) && pool->phase == POOL_CLOSING)
        end(pool);
    else if (pool->named)
        named_sweep(pool);
}

void pool_sweep_soon(struct pool *pool)
{
    event_active(pool->sweep, 0, 0);
}

void pool_review_soon(struct pool *pool)
{
    pool->needs_review = true;
    pool_sweep_soon(pool);
}

/* The queues come first: a worker posts a ticket on its board before it takes it from there. */
bool pool_has_tasks(const struct pool *pool)
{
    if (pool->phase != POOL_OPEN)
        return false;
    list_for_each (struct client, client, &pool->clients, link)
        if (client_count_queued(client, 1, &(uint64_t){0}) > 0)
            return true;
    pool_for_each_seat (seat, pool)
        if (!vigil_is_idle(&seat->vigil))
            return true;
    return false;
}

void pool_close(struct pool *pool)
{
    if (pool->phase == POOL_CLOSING)
        return;
    pool->phase = POOL_CLOSING;
    pool_for_each_seat (seat, pool)
        seat_retire(seat);
    bell_ring(pool_bell(pool), BELL_ALL);
    pool_sweep_soon(pool);
}

void pool_shut_down(struct pool *pool)
{
    if (pool->phase == POOL_OPEN)
        list_for_each (struct client, client, &pool->clients, link)
            client_tell(client, CONTROL_SIGNAL(SHUTTING_DOWN, shutting_down));
    pool_close(pool);
}

static void note_failure(struct pool *pool, tp_status status, const char *why)
{
    pool->refusal = status;
    free(pool->failure);
    pool->failure = strdup(why);
}

static void announce_opening(struct pool *pool)
{
    tp_status status = client_announce(pool_client(pool));

    if (status == TP_OK) {
        pool->phase = POOL_OPEN;
        return;
    }
    note_failure(pool, status, tp_last_error());
    pool_close(pool);
}

void pool_open_seats(struct workshop *workshop)
{
    if (!workshop_open_seats(workshop) || workshop->is_complete)
        return;
    workshop->is_complete = true;
    if (workshop->pool->named)
        named_on_complete(workshop);
    else
        announce_opening(workshop->pool);
}

void pool_on_ready(struct seat *seat)
{
    struct workshop *workshop = seat->workshop;
    struct pool *pool = workshop->pool;
    bool is_new = !seat->has_been_ready;

    seat->has_been_ready = true;
    if (pool->phase == POOL_CLOSING)
        return;
    list_for_each (struct client, client, &pool->clients, link)
        client_tell_ready(client, seat);
    if (is_new)
        pool_open_seats(workshop);
}

void pool_on_connect(struct seat *seat, int socket)
{
    const struct workshop *workshop = seat->workshop;

    if (workshop->pool->named) {
        named_admit(workshop, socket);
        return;
    }
    struct client_owner *owner = pool_client(workshop->pool)->owner;
    owner->admit(owner, socket, workshop->program.confinement.is_sandbox);
}

struct client *pool_client_of(const struct pool *pool, uint64_t ticket)
{
    return pool->named ? named_find_client(pool->named, lane_number_of(ticket)) : pool_client(pool);
}

static void on_overdue(void *pool, uint64_t ticket)
{
    Control__OfTask overdue = CONTROL__OF_TASK__INIT;

    overdue.ticket = ticket;
    client_tell(pool_client_of(pool, ticket), CONTROL_FRAME(OVERDUE, overdue, &overdue));
}

static struct watched_lane find_lane(void *pool, uint64_t ticket)
{
    const struct client *client = pool_client_of(pool, ticket);

    return client ? (struct watched_lane){&client->supplies.lane, client->closed_at != NEVER}
                  : (struct watched_lane){0};
}

void pool_complete_rules(struct pool *pool, struct watch_rules *rules)
{
    rules->bell = pool_bell(pool);
    rules->lane = pool->named ? NULL : &pool_client(pool)->supplies.lane;
    rules->find_lane = find_lane;
    rules->overdue = on_overdue;
    rules->subject = pool;
}

tp_status pool_equip(struct seat *seat, Control__Assignment *assignment, struct descriptors *passed)
{
    struct pool *pool = seat->workshop->pool;

    assignment->is_named = pool->named != NULL;
    if (pool->named) {
        assignment->last_served = pool->named->last_served;
        return counter_open(seat, passed);
    }

    const struct supplies *supplies = &pool_client(pool)->supplies;
    assignment->workers = supplies->lane.n_seats;
    assignment->admission = supplies->lane.admission;
    assignment->lane_identity = supplies->lane_identity;
    *passed = supplies->for_workers;
    return TP_OK;
}

bool pool_is_hopeless(const struct pool *pool)
{
    list_for_each (struct workshop, workshop, &pool->workshops, link)
        if (!workshop_is_hopeless(workshop))
            return false;
    return true;
}

void pool_on_ended(struct seat *seat, Control__WorkerEnded *report)
{
    struct pool *pool = seat->workshop->pool;
    bool never_served = report->start_failure.len > 0;
    char failure[ERROR_TEXT_SIZE];

    const char *death = obituary_write(report, pool->phase == POOL_CLOSING, failure);
    if (death && pool->named)
        log_event(&pool->host->log, "pool '%s': %s", pool->named->config->name, death);
    else if (death)
        log_event(&pool->host->log, "%s", death);
    census_worker_ended(seat, report, death);
    obituary_explain_failure(report, failure);
    if (never_served)
        ledger_note_start_failure(&pool->ledger, failure);
    if (seat->state == SEAT_VACANT)
        pool_sweep_soon(pool);
    if (pool->phase == POOL_OPENING) {
        note_failure(pool, seat->start_status,
                     never_served ? failure : "a worker died as the pool opened");
        pool_close(pool);
        return;
    }
    if (pool->named && never_served) {
        note_failure(pool, seat->start_status, failure);
        named_on_start_failure(seat->workshop);
    }
    report->start_failure = control_text(seat->state == SEAT_DORMANT ? failure : "");
    report->no_workers = seat->state == SEAT_DORMANT && pool_is_hopeless(pool);
    list_for_each (struct client, client, &pool->clients, link)
        client_tell_ended(client, seat, report);
    list_for_each (struct client, client, &pool->leaving, link)
        client_tell_ended(client, seat, report);
    if (pool->named)
        named_pass_turn(seat);
}

tp_status pool_create(struct host *host, const char *name, struct pool **made)
{
    AUTO(pool_free) struct pool *pool = malloc(sizeof *pool);

    if (!pool)
        return error_no_memory();
    *pool = (struct pool){.host = host, .sweep = loop_new_timer(host->base, on_sweep, pool)};
    list_init(&pool->workshops);
    list_init(&pool->clients);
    list_init(&pool->leaving);
    list_append(&host->pools, &pool->link);
    tp_status status =
        pool->sweep ? ledger_init(&pool->ledger, &host->history, name) : error_no_memory();
    if (status == TP_OK)
        *made = STEAL(pool);
    return status;
}

tp_status pool_open_private(struct host *host, struct client_owner *owner, struct list *owners_list,
                            uint64_t number, const Control__OpenPool *order,
                            struct descriptors *passed)
{
    AUTO(pool_free) struct pool *pool = NULL;
    struct workshop *workshop;
    struct client *client;
    tp_status status = pool_create(host, NULL, &pool);

    if (status != TP_OK || (status = workshop_new(pool, order, passed, NULL, &workshop)) != TP_OK)
        return status;
    status = client_new(pool, (struct lane_shape){order->workers, order->admission, 0}, owner,
                        owners_list, number, &client);
    for (uint32_t i = 0; status == TP_OK && i < (order->has_threads ? 1 : order->workers); i++)
        status = workshop_add_seat(workshop, taker_first(i));
    if (status != TP_OK)
        return status;
    (void)workshop_open_seats(workshop);
    (void)STEAL(pool);
    return TP_OK;
}
