/* The clients of a named pool. */
#include "daemon/named.h"

#include "proto/base/step.h"

/* Nothing rings when a task ends, so we look, ever more seldom. */
#define SHORTEST_PAUSE MILLISECOND
#define LONGEST_PAUSE SECOND

/* Past its grace period, as a thread's task is never killed, and its client must not wait for ever.
 */
#define TIME_TO_LEAVE SECOND

static struct roster *roster_of(const struct named *named)
{
    return (void *)named->roster.bytes;
}

void named_introduce(struct client *client)
{
    const struct pool *pool = client->pool;
    Control__WorkerEnded report = CONTROL__WORKER_ENDED__INIT;
    bool is_any_dormant = false;

    pool_for_each_seat (seat, pool) {
        if (seat->state == SEAT_READY && !seat->is_leaving)
            client_tell_ready(client, seat);
        is_any_dormant |= seat->state == SEAT_DORMANT;
    }
    if (!is_any_dormant)
        return;
    /* Of no worker in particular. Its first submit will then have us try again. */
    report.exit_status = -1;
    report.start_failure = control_text(pool->failure ? pool->failure : "out of memory");
    report.no_workers = pool_is_hopeless(pool);
    client_tell(client, CONTROL_FRAME(WORKER_ENDED, worker_ended, &report));
}

static tp_status check_share(const struct named *named, const struct user *guest)
{
    uint64_t of_guests = 0;
    uint64_t own = 0;

    for (uint32_t number = 1; number < N_LANE_NUMBERS; number++) {
        const struct client *client = named->clients[number];
        if (client && client->visitor.is_guest) {
            of_guests++;
            own += client->visitor.user == guest;
        }
    }
    if (own < guests_share(TP_MAX_CLIENTS, of_guests, own))
        return TP_OK;
    return error_set(TP_RESOURCE_EXHAUSTED,
                     "%s has its share of the clients of the pool '%s', which is %" PRIu64,
                     guest->name, named->config->name, own);
}

tp_status named_attach(struct pool *pool, struct client_owner *owner, struct list *owners_list,
                       uint64_t number, struct visitor visitor)
{
    struct named *named = pool->named;
    struct roster *roster = roster_of(named);
    struct lane_shape shape = {.admission = named->config->order->admission, .number = 1};
    struct client *client;

    while (shape.number < N_LANE_NUMBERS && named->clients[shape.number])
        shape.number++;
    if (shape.number == N_LANE_NUMBERS)
        return error_set(TP_RESOURCE_EXHAUSTED, "the pool '%s' has its limit of %d clients",
                         named->config->name, TP_MAX_CLIENTS);
    tp_status status = visitor.is_guest ? check_share(named, visitor.user) : TP_OK;
    if (status == TP_OK && !pool_workshop(pool))
        status = pool_restart(pool);
    if (status != TP_OK ||
        (status = client_new(pool, shape, owner, owners_list, number, &client)) != TP_OK)
        return status;

    named->clients[shape.number] = client;
    client->visitor = visitor;
    client->serial = named->last_serial = named->last_serial % UINT32_MAX + 1;
    atomic_store(&roster->n_numbers, MAX(atomic_load(&roster->n_numbers), shape.number + 1));
    atomic_store(&roster->serials[shape.number], client->serial);
    STEP("attach.listed");
    client_set_draining(client, named->is_draining);
    status = client_announce(client);
    STEP("attach.announced");
    if (status == TP_OK)
        named_introduce(client);
    else
        client_free(client);
    return status;
}

void named_call(const struct client *client, uint32_t bits, int count)
{
    const struct named *named = client->pool->named;

    (void)tally_mark(&roster_of(named)->calls[client->supplies.lane.number]);
    (void)tally_mark(&roster_of(named)->any_call);
    bell_ring_some(&named_hall(named)->bell, bits, count);
}

/* Every worker then gives up its mapping, as soon as it has no task there. */
static void strike_off(const struct client *client)
{
    const struct named *named = client->pool->named;
    uint32_t number = client->supplies.lane.number;

    if (atomic_exchange(&roster_of(named)->serials[number], 0) != 0)
        named_call(client, BELL_ALL, INT32_MAX);
}

void named_detach(struct client *client)
{
    client->closed_at = clock_now();
    atomic_fetch_or(&client->supplies.lane.requests->orders, ORDER_CLOSED);
    STEP("detach.closed");
    strike_off(client);
    list_move(&client->pool->leaving, &client->link);
    pool_review_soon(client->pool);
}

void named_forget_client(struct client *client)
{
    uint32_t number = client->supplies.lane.number;

    if (client->serial == 0)
        return;
    strike_off(client);
    client->pool->named->clients[number] = NULL;
    pool_for_each_seat (seat, client->pool) {
        vigil_forget_lane(&seat->vigil, number);
        if (lane_number_of(seat->meter.ticket) == number)
            seat->meter.ticket = 0;
    }
}

void named_pass_turn(const struct seat *seat)
{
    struct pool *pool = seat->workshop->pool;
    struct client *last = pool_client_of(pool, vigil_last_ticket(&seat->vigil));

    if (!last || last->closed_at != NEVER)
        return;
    pool->named->last_served = last->supplies.lane.number;
    list_move(&pool->clients, &last->link);
}

/* Gives the longest grace period of those that run, or -1 if none does. */
static int64_t grace_of_running(const struct client *client)
{
    int64_t grace_ms = -1;

    pool_for_each_seat (seat, client->pool)
        if (vigil_has_task_of(&seat->vigil, client->supplies.lane.number))
            grace_ms = MAX(grace_ms, seat->workshop->grace_ms);
    return grace_ms;
}

int64_t named_see_off(struct pool *pool)
{
    int64_t now = clock_now();
    int64_t look_at = NEVER;

    list_for_each (struct client, client, &pool->leaving, link) {
        int64_t grace_ms = grace_of_running(client);
        if (grace_ms < 0 || now - TIME_TO_LEAVE > clock_add_ms(client->closed_at, grace_ms))
            client_dismiss(client, TP_OK, "");
        if (grace_ms < 0)
            client_free(client);
        else
            look_at = clock_earlier(
                look_at, now + MIN(SHORTEST_PAUSE + (now - client->closed_at) / 4, LONGEST_PAUSE));
    }
    return look_at;
}
