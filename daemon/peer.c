#include "daemon/peer.h"

#include <sys/socket.h>
#include <sys/syscall.h>

#include "daemon/keeper.h"
#include "daemon/peers.h"

static void disconnect(struct peer *peer)
{
    holds_abandon(&peer->holds);
    loop_forget(&peer->readable);
    loop_forget(&peer->buffered);
    loop_forget(&peer->writable);
    loop_forget(&peer->on_death);
    if (peer->wire.socket >= 0)
        (void)shutdown(peer->wire.socket, SHUT_RDWR);
    wire_deinit(&peer->wire);
    close_at(&peer->holds.process);
}

void peer_free(struct peer *peer)
{
    if (!peer)
        return;
    struct peers *peers = peer->peers;
    disconnect(peer);
    loop_forget(&peer->timer);
    list_unlink(&peer->link);
    if (peer->user) {
        (void)user_recharge_descriptors(peer->user, &peer->n_passing, 0);
        user_refund(peer->user, RESOURCE_CONNECTIONS, 1);
    }
    free(peer->identity);
    free(peer);
    peers_end_if_done(peers);
}

void peer_drop(struct peer *peer)
{
    peer->is_dropped = true;
    event_active(peer->timer, 0, 0);
}

void peer_follow_backlog(struct peer *peer, tp_status status)
{
    bool has_unsent = wire_has_unsent(&peer->wire);

    if (status != TP_OK) {
        peer_drop(peer);
        return;
    }
    (void)event_del(has_unsent ? peer->readable : peer->writable);
    if (event_add(has_unsent ? peer->writable : peer->readable, NULL) < 0)
        peer_drop(peer);
}

void peer_expel(struct peer *peer, tp_status status)
{
    log_metered(&peer->peers->host->log, &peer->user->meter,
                "dropped the program with pid %d, of %s: %s", peer->pid, peer->user->name,
                tp_last_error());
    (void)wire_send_refusal(&peer->wire, NULL, status);
    peer_drop(peer);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct peer *peer = argument;

    (void)fd, (void)what;
    if (!peer->is_dropped) {
        peer_expel(peer, error_literal(TP_TIMEOUT, "it did not say hello in time"));
        return;
    }
    keeper_dismiss(peer);
    disconnect(peer);
    list_for_each (struct client, client, &peer->clients, owner_link)
        client_close(client);
    if (list_is_empty(&peer->clients) && !peer->keeper)
        peer_free(peer);
}

static tp_status greet(struct peer *peer, const Control__Frame *frame)
{
    if (frame->body_case != CONTROL__FRAME__BODY_HELLO)
        return error_literal(TP_INVALID_CONFIGURATION, "the first frame must be a hello");
    if (frame->hello->socket_only != 0)
        return keeper_hand_over(peer, frame->hello);
    tp_status status = control_check_protocol("program", frame->hello->protocol, CONTROL_PROTOCOL);
    if (status == TP_OK) {
        peer->has_said_hello = true;
        loop_set_timer(peer->timer, NEVER);
        peer_follow_backlog(peer, wire_send_hello(&peer->wire));
    }
    return status;
}

static tp_status obey(struct peer *peer, struct received *received)
{
    const Control__Frame *frame = received->frame;

    if (!peer->has_said_hello)
        return greet(peer, frame);
    if (peer->is_bridge && frame->body_case != CONTROL__FRAME__BODY_ATTACH_POOL)
        return error_literal(TP_WRONG_OWNER, "a bridge may only attach to an exported pool");
    if (peer->is_sandboxed && !holds_take_call(frame)) {
        error_point_at(
            "a sandboxed worker may only use shared objects: it opens no pool and runs no command");
        peer_follow_backlog(peer, wire_send_refusal(&peer->wire, frame, TP_WRONG_OWNER));
        return TP_OK;
    }
    if (frame->body_case == CONTROL__FRAME__BODY_OPEN_POOL) {
        peer_open_pool(peer, received);
        return TP_OK;
    }
    if (frame->body_case == CONTROL__FRAME__BODY_ATTACH_POOL) {
        peer_attach_pool(peer, frame);
        return TP_OK;
    }
    if (frame->body_case == CONTROL__FRAME__BODY_ADMINISTER) {
        peer_follow_backlog(peer, peer->peers->administer(peer, frame));
        return TP_OK;
    }
    if (holds_take_call(frame)) {
        peer_follow_backlog(peer, holds_answer(&peer->holds, received, &peer->wire));
        return TP_OK;
    }
    if (frame->body_case != CONTROL__FRAME__BODY_CLOSE_POOL)
        return error_set(TP_UNSUPPORTED_OPERATION, "a program may not send a frame of kind %d",
                         frame->body_case);
    peer_close_pool(peer, frame->pool);
    return TP_OK;
}

/* The buffer may hold another frame, of which the socket will say nothing. */
static void read_on(struct peer *peer)
{
    if (!wire_has_unsent(&peer->wire))
        loop_set_timer(peer->buffered, 0);
}

/* Those that wait for the rest of their frame, or for the peer to read. */
static tp_status charge_passing(struct peer *peer)
{
    const struct wire *wire = &peer->wire;
    uint64_t count = wire_has_unsent(wire) ? MAX_PASSED : 0;

    for (size_t i = 0; i < wire->n_batches; i++)
        count += wire->batches[i].count;
    return user_recharge_descriptors(peer->user, &peer->n_passing, count);
}

/* Dropping the peer would end its tasks, so a shortage gets a while to pass. */
static tp_status receive(struct peer *peer, struct received *received)
{
    tp_status status = customs_check(&peer->user->customs);

    if (peer->n_failed_reads > 0)
        peer_follow_backlog(peer, TP_OK);
    if (status == TP_OK)
        status = wire_receive(&peer->wire, received);
    peer->n_failed_reads = status == TP_RESOURCE_EXHAUSTED ? peer->n_failed_reads + 1 : 0;
    if (peer->n_failed_reads == 0 || peer->n_failed_reads > WIRE_MOST_RETRIES)
        return status;
    (void)event_del(peer->readable);
    loop_set_timer(peer->buffered, clock_after_ms(WIRE_RETRY_MS));
    return TP_WOULD_BLOCK;
}

/* One frame in a turn of the loop, so that a flood holds up nobody else. */
static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct peer *peer = argument;
    AUTO(received_release) struct received received = {0};

    (void)fd, (void)what;
    if (peer->is_dropped)
        return;
    tp_status status = receive(peer, &received);
    if (status == TP_OK)
        status = obey(peer, &received);
    if ((status == TP_OK || status == TP_WOULD_BLOCK) && charge_passing(peer) != TP_OK)
        status = TP_RESOURCE_EXHAUSTED;
    if (status == TP_CLOSED)
        peer_drop(peer);
    else if (status != TP_OK && status != TP_WOULD_BLOCK)
        peer_expel(peer, status);
    else if (status == TP_OK)
        read_on(peer);
}

static void on_writable(evutil_socket_t fd, short what, void *argument)
{
    struct peer *peer = argument;

    (void)fd, (void)what;
    peer_follow_backlog(peer, wire_flush(&peer->wire));
    if (!wire_has_unsent(&peer->wire))
        list_for_each (struct client, client, &peer->clients, owner_link)
            client_catch_up(client);
    read_on(peer);
}

static void on_death(evutil_socket_t fd, short what, void *peer)
{
    (void)fd, (void)what;
    peer_drop(peer);
}

tp_status peer_watch(struct peer *peer)
{
    struct event_base *base = peer->peers->host->base;
    int socket = peer->wire.socket;

    peer->timer = loop_new_timer(base, on_timer, peer);
    peer->writable = loop_new_event(base, socket, EV_WRITE | EV_PERSIST, on_writable, peer);
    peer->buffered = loop_new_timer(base, on_readable, peer);
    if (!peer->timer || !peer->writable || !peer->buffered)
        return error_no_memory();
    tp_status status = loop_watch(base, socket, EV_READ, on_readable, peer, &peer->readable);

    /* There is none for a process outside our PID namespace; its socket must do. */
    peer->holds.process = (int)syscall(SYS_pidfd_open, peer->pid, 0);
    if (peer->holds.process < 0 && errno == ESRCH)
        return error_literal(TP_CLOSED, "the program has gone already");
    loop_set_timer(peer->timer, clock_after_ms(HANDSHAKE_TIMEOUT_MS));
    if (status == TP_OK && peer->holds.process >= 0)
        status = loop_watch(base, peer->holds.process, EV_READ, on_death, peer, &peer->on_death);
    return status;
}

tp_status peer_new(struct peers *peers, int socket, struct peer **made)
{
    struct peer *peer = malloc(sizeof *peer);

    if (!peer) {
        wire_refuse_and_close(socket, error_no_memory());
        return TP_RESOURCE_EXHAUSTED;
    }
    *peer = (struct peer){.peers = peers,
                          .as_owner = peer_as_owner,
                          .holds = {.host = peers->host, .socket = socket, .process = -1}};
    wire_init(&peer->wire, socket);
    peer->wire.send_flags = MSG_DONTWAIT;
    list_init(&peer->clients);
    list_append(&peers->list, &peer->link);
    *made = peer;
    return identity_of_peer(socket, &peer->pid, &peer->identity);
}
