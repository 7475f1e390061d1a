/* A submitter at a pool, and its lane. A private pool has one, and ends with it. */
#pragma once

#include "daemon/history.h"
#include "daemon/loop.h"
#include "proto/base/list.h"
#include "proto/control/control.h"
#include "proto/lane/supplies.h"

struct pool;
struct seat;
struct user;

/* The connection that a client is on. */
struct client_owner {
    /* Must not free or close the client. Fails only if `passed` could not be sent. */
    tp_status (*tell)(struct client_owner *owner, Control__Frame frame,
                      const struct descriptors *passed);
    /* It has not taken all that it was told. */
    bool (*is_behind)(struct client_owner *owner);
    /* Takes a connection that a worker of its private pool has made. */
    void (*admit)(struct client_owner *owner, int socket, bool is_sandboxed);
    /* One of its clients has had its last word, and has left its list. */
    void (*gone)(struct client_owner *owner);
};

/* Who is at a named pool. */
struct visitor {
    const struct user *user;
    bool is_guest;
};

struct client {
    struct list link;           /* in pool.clients, or in pool.leaving */
    struct list owner_link;     /* in its owner's list */
    struct client_owner *owner; /* NULL once it has had its last word */
    struct pool *pool;
    uint64_t number; /* by which its owner knows the pool */
    bool has_opened;
    bool has_missed_news; /* of workers, while it was behind */
    int64_t came_at;
    int64_t closed_at; /* at a named pool; else NEVER */
    uint32_t serial;   /* as in the roster */
    struct visitor visitor;

    struct supplies supplies;
    struct event *on_ring;
    struct totals counted; /* of what its lane says, so far */
};

tp_status client_new(struct pool *pool, struct lane_shape shape, struct client_owner *owner,
                     struct list *owners_list, uint64_t number, struct client **made);

/* Hands over the lane. */
tp_status client_announce(struct client *client);

/* Says that the pool has closed, or why it never opened. The lane stays. */
void client_dismiss(struct client *client, tp_status refusal, const char *why);
void client_free(struct client *client);

/* It frees itself on a later turn of the loop. */
void client_close(struct client *client);

void client_tell(struct client *client, Control__Frame frame);
void client_tell_ready(struct client *client, const struct seat *seat);
void client_tell_ended(struct client *client, const struct seat *seat,
                       const Control__WorkerEnded *report);

/* Once its owner is no longer behind. */
void client_catch_up(struct client *client);

/* The supervisor is not on the path of a task, so it has to ask that no more come. */
void client_set_draining(struct client *client, bool is_draining);

/* Counts up to `most` of its queued tasks, and gives the oldest's ticket if there is one. A
 * submitter that lies misleads only about its own. */
uint32_t client_count_queued(const struct client *client, uint32_t most, uint64_t *oldest);

/* Works even while the submitter is stopped. False if the ticket is neither queued nor running. */
bool client_cancel(struct client *client, uint64_t ticket);
