/* A connected program, and the pools that it has opened or attached to. Whatever it does wrong ends
 * its own connection and nothing else. */
#pragma once

#include "daemon/holds.h"
#include "daemon/pool.h"
#include "proto/base/cleanup.h"

struct peer {
    struct list link; /* in peers.list */
    struct peers *peers;
    struct client_owner as_owner;
    struct list clients;
    struct holds holds;

    pid_t pid;
    struct identity *identity; /* NULL for a worker */
    bool is_guest;             /* it opens no pool of its own */
    bool is_sandboxed;         /* a worker, which may only use shared objects */
    bool is_bridge;
    struct user *user; /* once the connection is charged to it */
    uint64_t n_pools;  /* as charged, like the next two */
    uint64_t n_workers;
    uint64_t n_passing;

    struct wire wire;
    struct keeper *keeper; /* of its gateway, while a socket-only client has one */
    bool has_said_hello;
    bool is_dropped;
    unsigned n_failed_reads; /* in a row, for some shortage */

    struct event *readable; /* off while it has not taken what we sent, which bounds that */
    struct event *buffered;
    struct event *writable;
    struct event *on_death;
    struct event *timer; /* for the handshake; once it is dropped, for the rest of its leaving */
};

/* Takes the socket, and may set `*made`, even on failure. The peer is known, but not yet listened
 * to. */
tp_status peer_new(struct peers *peers, int socket, struct peer **made);
tp_status peer_watch(struct peer *peer);
void peer_free(struct peer *peer);

DEFINE_CLEANUP(struct peer *, peer_free)

/* Safe in any callback: nothing is closed or freed until a later turn of the loop. The second
 * first logs and sends the last error. */
void peer_drop(struct peer *peer);
void peer_expel(struct peer *peer, tp_status status);

/* Comes after every send, with its status. */
void peer_follow_backlog(struct peer *peer, tp_status status);

void peer_open_pool(struct peer *peer, struct received *received);
void peer_attach_pool(struct peer *peer, const Control__Frame *frame);
void peer_close_pool(struct peer *peer, uint64_t number);

/* Closes its clients at the named pools that are no longer granted to it. */
void peer_review_pools(struct peer *peer);

extern const struct client_owner peer_as_owner;
