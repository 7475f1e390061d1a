/* The pools that a peer opens for itself, or attaches to. */
#include <sys/param.h>

#include <taskpool/scope.h>

#include "daemon/named.h"
#include "daemon/peers.h"

static tp_status tell(struct client_owner *owner, Control__Frame frame,
                      const struct descriptors *passed)
{
    struct peer *peer = container_of(owner, struct peer, as_owner);

    if (peer->is_dropped)
        return TP_OK;
    bool had_unsent = wire_has_unsent(&peer->wire);
    tp_status status = wire_send(&peer->wire, frame, passed);
    if (passed && !had_unsent && status == TP_RESOURCE_EXHAUSTED)
        return status;
    peer_follow_backlog(peer, status);
    return TP_OK;
}

static bool is_behind(struct client_owner *owner)
{
    return wire_has_unsent(&container_of(owner, struct peer, as_owner)->wire);
}

static void admit(struct client_owner *owner, int socket, bool is_sandboxed)
{
    struct peer *peer = container_of(owner, struct peer, as_owner);
    struct peers *peers = peer->peers;

    if (peers->is_shutting_down)
        close_at(&socket);
    else if (peers_admit_worker(peers, socket, peer->user, peer->is_guest, is_sandboxed) != TP_OK)
        log_event(&peers->host->log, "cannot take a worker's connection: %s", tp_last_error());
}

/* Gives back whatever was charged for pools that are gone, or never came to be. */
static void refund_pools(struct peer *peer)
{
    uint64_t n_pools = 0;
    uint64_t n_workers = 0;

    list_for_each (struct client, client, &peer->clients, owner_link) {
        n_pools++;
        n_workers += client->pool->named ? 0 : client->supplies.lane.n_seats;
    }
    user_refund(peer->user, RESOURCE_POOLS, peer->n_pools - n_pools);
    user_refund(peer->user, RESOURCE_WORKERS, peer->n_workers - n_workers);
    peer->n_pools = n_pools;
    peer->n_workers = n_workers;
}

static tp_status charge_pool(struct peer *peer, uint32_t workers)
{
    tp_status status = user_charge(peer->user, RESOURCE_POOLS, 1);

    if (status != TP_OK)
        return status;
    peer->n_pools++;
    status = user_charge(peer->user, RESOURCE_WORKERS, workers);
    if (status == TP_OK)
        peer->n_workers += workers;
    return status;
}

static void on_client_gone(struct client_owner *owner)
{
    struct peer *peer = container_of(owner, struct peer, as_owner);

    refund_pools(peer);
    if (list_is_empty(&peer->clients) && peer->is_dropped)
        peer_drop(peer);
}

static struct client *find_client(struct peer *peer, uint64_t number)
{
    list_for_each (struct client, client, &peer->clients, owner_link)
        if (client->number == number)
            return client;
    return NULL;
}

static tp_status check_new_client(struct peer *peer, uint64_t number)
{
    if (peer->peers->is_shutting_down || (peer->peers->is_draining && peer->identity))
        return error_literal(TP_SHUTTING_DOWN, "the supervisor is shutting down");
    if (find_client(peer, number))
        return error_literal(TP_INVALID_ARGUMENT, "the pool's number is in use");
    return TP_OK;
}

static tp_status check_opening(struct peer *peer, uint64_t number)
{
    if (peer->is_guest)
        return error_set(TP_WRONG_OWNER,
                         "user %u is a guest of this supervisor, and opens no pool and runs no "
                         "command of its own",
                         peer->user->uid);
    return check_new_client(peer, number);
}

static void refuse_unless_ok(struct peer *peer, const Control__Frame *frame, tp_status status)
{
    if (status == TP_OK)
        return;
    refund_pools(peer);
    peer_follow_backlog(peer, wire_send_refusal(&peer->wire, frame, status));
}

void peer_open_pool(struct peer *peer, struct received *received)
{
    const Control__Frame *frame = received->frame;
    tp_status status = check_opening(peer, frame->pool);

    /* A number past the limit is for the lane to refuse. */
    if (status == TP_OK)
        status = charge_pool(peer, MIN(frame->open_pool->workers, TP_MAX_WORKERS));
    if (status == TP_OK)
        status = pool_open_private(peer->peers->host, &peer->as_owner, &peer->clients, frame->pool,
                                   frame->open_pool, &received->passed);
    refuse_unless_ok(peer, frame, status);
}

/* A worker has its user, and no groups. */
static bool is_granted(const struct peer *peer, const struct pool *pool)
{
    const struct identity as_worker = {.uid = peer->user->uid, .gid = NO_GROUP};

    return !peer->is_guest || access_allows(&pool->named->config->allowed,
                                            peer->identity ? peer->identity : &as_worker);
}

static tp_status attach(struct peer *peer, const Control__Frame *frame)
{
    ProtobufCBinaryData name = frame->attach_pool->name;
    struct pool *pool = named_find(peer->peers->host, (const char *)name.data, name.len);
    tp_status status = check_new_client(peer, frame->pool);

    name.len = MIN(name.len, TP_MAX_NAME_SIZE);
    if (status != TP_OK)
        return status;
    if (!pool)
        return error_set(TP_PROVIDER_UNAVAILABLE, "the daemon has no pool named '%.*s'",
                         CONTROL_PRINT(name));
    if (!is_granted(peer, pool) ||
        (peer->is_bridge && !pool_config_is_exported(pool->named->config)))
        return error_set(TP_WRONG_OWNER,
                         "the pool '%s' does not allow %s: see allow in taskpool.conf(5)",
                         pool->named->config->name, peer->user->name);
    status = charge_pool(peer, 0);
    return status == TP_OK ? named_attach(pool, &peer->as_owner, &peer->clients, frame->pool,
                                          (struct visitor){peer->user, peer->is_guest})
                           : status;
}

void peer_attach_pool(struct peer *peer, const Control__Frame *frame)
{
    refuse_unless_ok(peer, frame, attach(peer, frame));
}

void peer_close_pool(struct peer *peer, uint64_t number)
{
    struct client *client = find_client(peer, number);

    if (client)
        client_close(client);
}

void peer_review_pools(struct peer *peer)
{
    list_for_each (struct client, client, &peer->clients, owner_link)
        if (client->pool->named && !is_granted(peer, client->pool))
            client_close(client);
}

const struct client_owner peer_as_owner = {tell, is_behind, admit, on_client_gone};
