#include "daemon/census.h"

/* No task takes less than a nanosecond. The second covers the coarse clock's lag. */
static uint64_t most_since(int64_t instant)
{
    return (uint64_t)(clock_now() - instant + SECOND);
}

static uint64_t take_count(uint64_t *counted, uint64_t claimed, uint64_t most)
{
    uint64_t growth = claimed > *counted && claimed <= most ? claimed - *counted : 0;

    *counted += growth;
    return growth;
}

static double take_time(double *counted, double claimed, double most)
{
    double growth = claimed > *counted && claimed <= most ? claimed - *counted : 0;

    *counted += growth;
    return growth;
}

void census_worker(struct seat *seat)
{
    struct pool *pool = seat->workshop->pool;
    struct totals *counted = &seat->counted;
    struct totals claimed = {0};
    struct totals more = {0};

    if (seat->ready_at == NEVER)
        return;
    for (uint32_t i = 0; i < seat->vigil.count; i++) {
        const struct board *board = seat->vigil.watches[i].board;
        claimed.finished += atomic_load(&board->n_run);
        claimed.queue_seconds += (double)atomic_load(&board->queued_ms) / 1000;
        claimed.run_seconds += (double)atomic_load(&board->ran_ns) / SECOND;
    }
    uint64_t most = most_since(pool->host->history.began_at);
    double longest = (double)most / SECOND;
    double n_desks = (double)seat->vigil.count * seat->vigil.desks.count;
    more.finished = take_count(&counted->finished, claimed.finished, most);
    more.queue_seconds = take_time(&counted->queue_seconds, claimed.queue_seconds,
                                   longest * ((double)counted->finished + n_desks));
    more.run_seconds = take_time(&counted->run_seconds, claimed.run_seconds, longest * n_desks);
    ledger_add(&pool->ledger, &more);
}

void census_client(struct client *client)
{
    const struct requests_header *requests = client->supplies.lane.requests;
    uint64_t most = most_since(client->came_at);
    struct totals more = {0};

    for (tp_state state = TP_SUCCEEDED; state <= TP_KILLED; state++)
        more.ended[state] =
            take_count(&client->counted.ended[state], atomic_load(&requests->n_ended[state]), most);
    ledger_add(&client->pool->ledger, &more);
}

uint32_t census_outstanding(const struct client *client)
{
    const struct lane *lane = &client->supplies.lane;
    uint64_t n_ended = 0;

    for (tp_state state = TP_SUCCEEDED; state <= TP_KILLED; state++)
        n_ended += atomic_load(&lane->requests->n_ended[state]);
    uint64_t count = atomic_load(&lane->requests->n_submitted) - n_ended;
    return (uint32_t)MIN(count, lane->admission);
}

/* The submitter ends the rest when it hears that the pool has closed, and by then we have no lane.
 */
void census_client_gone(struct client *client)
{
    if (!client->has_opened)
        return;
    census_client(client);
    ledger_add(&client->pool->ledger,
               &(struct totals){.ended[TP_STATE_CLOSED] = census_outstanding(client)});
}

struct client *census_desk(const struct pool *pool, const struct desk *desk, uint64_t *ticket)
{
    *ticket = atomic_load(&desk->state);
    struct client *client = pool_client_of(pool, *ticket);

    if (!client || lane_number_of(*ticket) != client->supplies.lane.number ||
        *ticket < client->supplies.lane.first_ticket)
        return NULL;
    return client;
}

void census_name_task(const struct client *client, uint64_t ticket, struct task_name *name)
{
    const struct lane *lane = &client->supplies.lane;
    const struct request_slot *slot = lane_slot(lane, ticket);
    size_t body_size = READ_ONCE(slot->body_size);
    size_t value_size = READ_ONCE(slot->value_size);
    uint8_t name_size = READ_ONCE(slot->name_size);
    const uint8_t *body = request_body(lane, slot, body_size);

    (void)trace_identity_write(name->id, client->supplies.lane_identity, ticket_serial(ticket));
    name->target_size = 0;
    if (!body || value_size > body_size || name_size > body_size - value_size)
        return;
    memcpy(name->target, body + value_size, name_size);
    copied_from_peer();
    atomic_thread_fence(memory_order_acquire); /* the lap is read after what it vouches for */
    if (atomic_load(&slot->lap) == lane_lap(lane, ticket))
        name->target_size = name_size;
}

int64_t census_result_since(const struct client *client, uint32_t seat)
{
    const struct lane *lane = &client->supplies.lane;
    uint64_t awaited = atomic_load(&lane->grants[seat].collecting);
    struct result_entry entry;
    size_t offset = seat * lane->seat_size + sizeof(struct seat_header) +
                    (awaited & (lane->n_entries - 1)) * sizeof entry;

    if (awaited == 0 || pread(client->supplies.for_workers.fds[WORKER_RESULTS], &entry,
                              sizeof entry, (off_t)offset) != sizeof entry)
        return NEVER;
    return entry.sequence == awaited ? entry.header.ended_at : NEVER;
}

/* The one that it was killed for, or else the first that it had. */
static void name_last_task(const struct seat *seat, uint64_t ticket, struct task_name *name)
{
    const struct pool *pool = seat->workshop->pool;
    const struct vigil *vigil = &seat->vigil;
    const struct client *client = ticket != 0 ? pool_client_of(pool, ticket) : NULL;

    for (uint32_t i = 0; !client && i < vigil->count; i++)
        for (uint32_t desk = 0; !client && desk < vigil->desks.count; desk++)
            client = census_desk(pool, &vigil->watches[i].board->desks[desk], &ticket);
    if (client)
        census_name_task(client, ticket, name);
}

void census_worker_ended(struct seat *seat, const Control__WorkerEnded *report, const char *message)
{
    struct ledger *ledger = &seat->workshop->pool->ledger;
    struct task_name task = {0};
    struct totals more = {0};

    census_worker(seat);
    seat->counted = (struct totals){0};
    /* A worker that is no longer wanted is killed if it has not started yet. */
    if (seat->is_leaving && (!message || seat->ready_at == NEVER))
        return;
    more.worker_ends[report->cause] = 1;
    ledger_add(ledger, &more);
    if (!message)
        return;
    name_last_task(seat, report->ticket, &task);
    ledger_note_death(ledger, report, message, &task);
}
