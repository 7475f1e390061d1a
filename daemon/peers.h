/* All the peers of a supervisor: who comes in, and how they leave at its end. */
#pragma once

#include "daemon/peer.h"

/* Answers or refuses an Administer, and gives the status of sending that. */
typedef tp_status administration(struct peer *peer, const Control__Frame *frame);

struct peers {
    struct host *host;
    administration *administer;
    struct list list;
    struct log_meter strangers;
    bool is_ending;   /* the loop ends with the last peer */
    bool is_draining; /* only workers may open pools, for the tasks that they have */
    bool is_shutting_down;
};

void peers_init(struct peers *peers, struct host *host, administration *administer);

/* Takes the socket, even on failure. A peer that may not come in is told so, which is no failure.
 */
tp_status peers_admit(struct peers *peers, int socket);

/* The same for a worker's connection. A worker can pass any socket, so its rights and its account
 * come from its pool, and not from the socket's credentials. */
tp_status peers_admit_worker(struct peers *peers, int socket, struct user *user, bool is_guest,
                             bool is_sandboxed);

/* The same for an exporting bridge, which may only attach to exported pools. */
tp_status peers_admit_bridge(struct peers *peers, int socket, pid_t pid);

/* Drops the guests that the configuration no longer allows. */
void peers_review_access(struct peers *peers);

/* The first step of a shutdown: no program starts anything new. */
void peers_drain(struct peers *peers);
bool peers_have_tasks(const struct peers *peers);

/* Ends every pool, then every connection, then the loop. */
void peers_shut_down(struct peers *peers);

/* Ends the loop, if it is to end and nothing is left. */
void peers_end_if_done(struct peers *peers);
