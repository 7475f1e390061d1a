#include "daemon/client.h"

#include "daemon/census.h"
#include "daemon/named.h"
#include "proto/base/doorbell.h"

void client_free(struct client *client)
{
    if (!client)
        return;
    census_client_gone(client);
    if (client->pool->named)
        named_forget_client(client);
    loop_forget(&client->on_ring);
    supplies_deinit(&client->supplies);
    list_unlink(&client->link);
    list_unlink(&client->owner_link);
    free(client);
}

DEFINE_CLEANUP(struct client *, client_free)

/* A named pool's worker may be busy for another client, so it is only replaced when it is done. */
static void on_ring(evutil_socket_t fd, short what, void *argument)
{
    struct client *client = argument;
    const struct lane *lane = &client->supplies.lane;

    (void)what;
    if (!doorbell_drain(fd))
        (void)event_del(client->on_ring);
    if (client->pool->named && client_count_queued(client, 1, &(uint64_t){0}) > 0)
        named_call(client, bell_bit(BELL_BIT_WANTS_WORK), 1);
    pool_for_each_seat (seat, client->pool) {
        for (uint32_t i = 0; client->pool->named && i < seat->n_takers; i++)
            if (lane_has_condemned(lane, seat->taker + i))
                named_renew(seat);
        seat_review(seat);
    }
}

tp_status client_new(struct pool *pool, struct lane_shape shape, struct client_owner *owner,
                     struct list *owners_list, uint64_t number, struct client **made)
{
    AUTO(client_free) struct client *client = malloc(sizeof *client);

    if (!client)
        return error_no_memory();
    *client = (struct client){
        .owner = owner, .pool = pool, .number = number, .came_at = clock_now(), .closed_at = NEVER};
    list_append(&pool->clients, &client->link);
    list_append(owners_list, &client->owner_link);
    bool runs_commands =
        !pool->named && pool_workshop(pool)->kind == CONTROL__OPEN_POOL__KIND__COMMANDS;
    tp_status status =
        (runs_commands ? supplies_init_for_commands : supplies_init)(&client->supplies, shape);
    if (status == TP_OK)
        status = loop_watch(pool->host->base, client->supplies.hears_ring, EV_READ, on_ring, client,
                            &client->on_ring);
    if (status == TP_OK)
        *made = STEAL(client);
    return status;
}

void client_tell(struct client *client, Control__Frame frame)
{
    frame.pool = client->number;
    if (client->owner)
        (void)client->owner->tell(client->owner, frame, NULL);
}

tp_status client_announce(struct client *client)
{
    const struct named *named = client->pool->named;
    const struct workshop *workshop = pool_workshop(client->pool);
    Control__PoolOpened opened = CONTROL__POOL_OPENED__INIT;
    Control__Frame frame = CONTROL_FRAME(POOL_OPENED, pool_opened, &opened);
    struct descriptors passed = client->supplies.for_submitter;

    opened.lane_identity = client->supplies.lane_identity;
    if (named) {
        opened.lane_number = client->supplies.lane.number;
        opened.admission = client->supplies.lane.admission;
        opened.grace_ms = (uint64_t)workshop->grace_ms;
        passed.fds[passed.count++] = named->hall_fd;
    }
    frame.pool = client->number;
    tp_status status = client->owner->tell(client->owner, frame, &passed);
    if (status != TP_OK)
        return status;
    client->has_opened = true;
    /* With our copy of the mailbox gone, a worker learns when its submitter dies. */
    descriptors_close(&client->supplies.for_submitter);
    if (named)
        close_at(&client->supplies.for_workers.fds[WORKER_RINGS_SUPERVISOR]);
    return TP_OK;
}

void client_dismiss(struct client *client, tp_status refusal, const char *why)
{
    Control__Refusal refused = CONTROL__REFUSAL__INIT;

    if (!client->owner)
        return;
    refused.status = refusal;
    refused.message = control_text(why);
    client_tell(client, client->has_opened ? CONTROL_SIGNAL(POOL_CLOSED, pool_closed)
                                           : CONTROL_FRAME(REFUSAL, refusal, &refused));
    list_unlink(&client->owner_link);
    struct client_owner *owner = STEAL(client->owner);
    owner->gone(owner);
}

void client_close(struct client *client)
{
    if (!client->pool->named)
        pool_close(client->pool);
    else if (client->closed_at == NEVER)
        named_detach(client);
}

/* Other clients can make any amount of news, so one that takes none is told only what it must be.
 */
static bool is_to_be_spared(struct client *client)
{
    if (!client->pool->named || !client->owner || !client->owner->is_behind(client->owner))
        return false;
    client->has_missed_news = true;
    return true;
}

void client_tell_ready(struct client *client, const struct seat *seat)
{
    Control__WorkerReady ready = CONTROL__WORKER_READY__INIT;

    ready.taker = seat->taker;
    ready.n_takers = seat->n_takers;
    if (client->has_opened && !is_to_be_spared(client))
        client_tell(client, CONTROL_FRAME(WORKER_READY, worker_ready, &ready));
}

void client_tell_ended(struct client *client, const struct seat *seat,
                       const Control__WorkerEnded *report)
{
    const struct lane *lane = &client->supplies.lane;
    bool was_granted =
        atomic_load(&lane->grants[taker_seat(seat->taker)].collecting) >> 32 == seat->taker;
    Control__WorkerEnded own = *report;

    if (!client->has_opened || (!was_granted && is_to_be_spared(client)))
        return;
    /* Another client's task is none of its business. */
    if (client->pool->named && report->start_failure.len == 0 &&
        !vigil_has_task_of(&seat->vigil, lane->number))
        own.stderr_tail = own.excess = (ProtobufCBinaryData){0};
    /* The tail is of the worker's whole life. */
    if (client->visitor.is_guest && seat->has_many_users)
        own.stderr_tail = (ProtobufCBinaryData){0};
    client_tell(client, CONTROL_FRAME(WORKER_ENDED, worker_ended, &own));
}

void client_catch_up(struct client *client)
{
    if (!client->has_missed_news)
        return;
    client->has_missed_news = false;
    named_introduce(client);
}

void client_set_draining(struct client *client, bool is_draining)
{
    _Atomic uint32_t *orders = &client->supplies.lane.requests->orders;

    if (is_draining)
        atomic_fetch_or(orders, ORDER_DRAINING);
    else
        atomic_fetch_and(orders, ~(uint32_t)ORDER_DRAINING);
}

static bool is_queued(const struct lane *lane, uint64_t ticket)
{
    const struct request_slot *slot = lane_slot(lane, ticket);
    uint64_t vacant = atomic_load(&slot->vacant);

    return atomic_load(&slot->lap) == lane_lap(lane, ticket) &&
           claim_precedes(vacant, lane_lap(lane, ticket)) &&
           atomic_load(lane_claim(lane, ticket)) == vacant;
}

uint32_t client_count_queued(const struct client *client, uint32_t most, uint64_t *oldest)
{
    const struct lane *lane = &client->supplies.lane;
    uint64_t hint = atomic_load(&lane->requests->first_queued);
    uint64_t first =
        lane_number_of(hint) == lane->number ? MAX(hint, lane->first_ticket) : lane->first_ticket;
    uint32_t count = 0;

    for (uint64_t ticket = first; ticket - first < 2 * (uint64_t)lane->n_slots; ticket++) {
        if (count == most || atomic_load(&lane_slot(lane, ticket)->sequence) < ticket)
            break;
        if (is_queued(lane, ticket) && count++ == 0)
            *oldest = ticket;
    }
    return count;
}

bool client_cancel(struct client *client, uint64_t ticket)
{
    const struct lane *lane = &client->supplies.lane;
    Control__OfTask task = CONTROL__OF_TASK__INIT;
    /* The queue comes first: a worker posts a ticket on its board before it takes it from there. */
    bool is_there = lane_number_of(ticket) == lane->number && ticket >= lane->first_ticket &&
                    is_queued(lane, ticket);

    pool_for_each_seat (seat, client->pool)
        is_there |= vigil_has_ticket(&seat->vigil, ticket);
    if (!is_there || lane_number_of(ticket) != lane->number)
        return false;
    atomic_store(&lane->vetoes[lane_index(lane, ticket)], ticket);
    atomic_fetch_or(&lane->requests->orders, ORDER_VETOES);
    task.ticket = ticket;
    client_tell(client, CONTROL_FRAME(CANCELLED, cancelled, &task));
    pool_review_soon(client->pool);
    return true;
}
