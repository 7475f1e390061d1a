#include "daemon/peers.h"

#include <stdio.h>

/* Room for every call about an object, and for most requests for a pool, which are then refused by
 * name. A large frame can take long to decode. */
enum {
    LARGEST_UNTRUSTED_FRAME = 16 << 10
};

/* In a shutdown, a worker's connection must last through its task's grace period. */
static void drop_once_no_pool_is_left(void *subject)
{
    struct peers *peers = subject;

    if (peers->is_shutting_down && list_is_empty(&peers->host->pools))
        list_for_each (struct peer, peer, &peers->list, link)
            peer_drop(peer);
    peers_end_if_done(peers);
}

void peers_init(struct peers *peers, struct host *host, administration *administer)
{
    *peers = (struct peers){.host = host, .administer = administer};
    list_init(&peers->list);
    host->on_pool_gone = drop_once_no_pool_is_left;
    host->subject = peers;
    log_meter_init(&peers->strangers, "refused connections: ");
}

/* At once, so that those who may not come in hold nothing of ours. */
static tp_status turn_away(struct peer *peer, struct log_meter *meter, tp_status status)
{
    log_metered(&peer->peers->host->log, meter, "refused the program with pid %d: %s", peer->pid,
                tp_last_error());
    (void)wire_send_refusal(&peer->wire, NULL, status);
    return TP_OK;
}

/* Takes `*candidate` if it comes in. */
static tp_status let_in(struct peer **candidate, struct user *user, bool is_guest)
{
    struct peer *peer = *candidate;
    tp_status status = user_charge(user, RESOURCE_CONNECTIONS, 1);

    if (status != TP_OK)
        return turn_away(peer, &user->meter, status);
    peer->user = user;
    peer->is_guest = is_guest;
    peer->holds.user = user;
    peer->wire.screen = customs_screen;
    peer->wire.screener = &user->customs;
    if (is_guest) {
        peer->holds.party = user;
        peer->wire.largest_input = LARGEST_UNTRUSTED_FRAME;
    }
    status = peer_watch(peer);
    if (status == TP_OK)
        *candidate = NULL;
    return status;
}

static tp_status tell_failure(struct peer *peer, tp_status status)
{
    char cause[ERROR_TEXT_SIZE];

    if (!peer || status == TP_OK)
        return status;
    (void)snprintf(cause, sizeof cause, "%s", tp_last_error());
    (void)wire_send_refusal(&peer->wire, NULL, status);
    return error_set(status, "%s", cause);
}

tp_status peers_admit(struct peers *peers, int socket)
{
    AUTO(peer_free) struct peer *peer = NULL;
    struct user *user;
    tp_status status = peer_new(peers, socket, &peer);

    if (status == TP_OK && users_check(peers->host, peer->identity) != TP_OK)
        return turn_away(peer, &peers->strangers, TP_WRONG_OWNER);
    if (status == TP_OK && (status = users_find(peers->host, peer->identity->uid, &user)) == TP_OK)
        status = let_in(&peer, user, user->is_guest);
    return tell_failure(peer, status);
}

tp_status peers_admit_worker(struct peers *peers, int socket, struct user *user, bool is_guest,
                             bool is_sandboxed)
{
    AUTO(peer_free) struct peer *peer = NULL;
    tp_status status = peer_new(peers, socket, &peer);

    if (status == TP_OK && is_sandboxed)
        status = user_find_sandboxes(user, &user);
    if (status == TP_OK) {
        free(STEAL(peer->identity));
        peer->is_sandboxed = is_sandboxed;
        status = let_in(&peer, user, is_guest || is_sandboxed);
    }
    return tell_failure(peer, status);
}

tp_status peers_admit_bridge(struct peers *peers, int socket, pid_t pid)
{
    AUTO(peer_free) struct peer *peer = NULL;
    struct user *user;
    tp_status status = peer_new(peers, socket, &peer);

    if (status != TP_OK || (status = users_find(peers->host, geteuid(), &user)) != TP_OK)
        return status;
    peer->pid = pid;
    peer->is_bridge = true;
    return let_in(&peer, user, false);
}

void peers_review_access(struct peers *peers)
{
    list_for_each (struct peer, peer, &peers->list, link) {
        if (peer->identity && !peer->is_dropped &&
            users_check(peers->host, peer->identity) != TP_OK)
            peer_expel(peer, TP_WRONG_OWNER);
        else
            peer_review_pools(peer);
    }
}

static void drain_client(struct client *client)
{
    if (client->has_opened)
        client_set_draining(client, true);
    else
        client_close(client);
}

void peers_drain(struct peers *peers)
{
    peers->is_draining = true;
    list_for_each (struct peer, peer, &peers->list, link)
        if (peer->identity)
            list_for_each (struct client, client, &peer->clients, owner_link)
                drain_client(client);
}

bool peers_have_tasks(const struct peers *peers)
{
    list_for_each (struct pool, pool, &peers->host->pools, link)
        if (pool_has_tasks(pool))
            return true;
    return false;
}

void peers_end_if_done(struct peers *peers)
{
    if (peers->is_ending && list_is_empty(&peers->list) && list_is_empty(&peers->host->pools) &&
        list_is_empty(&peers->host->exporters))
        (void)event_base_loopbreak(peers->host->base);
}

void peers_shut_down(struct peers *peers)
{
    peers->is_ending = true;
    peers->is_shutting_down = true;
    list_for_each (struct pool, pool, &peers->host->pools, link)
        pool_shut_down(pool);
    drop_once_no_pool_is_left(peers);
}
