/* Clients that keep the ledger. Each is a process that opens a pool, runs some batches of tasks on
 * it, closes it, and begins again. It waits without limit, judges each completion as it comes, and
 * after each pool checks that it holds no more than it began with. */
#pragma once

#include "tests/fault/ledger.h"

enum venue_kind {
    VENUE_PROCESSES,
    VENUE_THREADS,
    VENUE_LOCAL,
    VENUE_COMMANDS,
};

/* A pool that clients use. */
struct venue {
    enum venue_kind kind;
    const char *socket; /* NULL for a private supervisor */
    const char *name;   /* NULL for a pool of the client's own */
    uint32_t admission; /* of a named pool; 0 for the usual */
    bool is_lightweight;
    bool is_gentle; /* no task crashes or hangs, and the grace is so long that none is killed */
    bool is_remote; /* an outage explains any ending from 5 to 8, whatever its cause */
    bool has_wild_workers;    /* they explain any ending of state 8 */
    bool is_for_wild_clients; /* nothing is promised of their tasks */
    /* If given, it is called in the midst of each batch, and may submit detached tasks. */
    void (*meddle)(const struct venue *venue, tp_pool *pool);
};

/* The section of a named venue, for a daemon's configuration. More keys may follow it. */
const char *venue_section(const struct venue *venue, uint32_t workers);

/* The client takes the venues in turn. */
struct account *start_client(const struct venue *venues, size_t count);
void kill_client(struct account *client);

/* Waits until a batch has ended that began after this call, and fails if the client has. */
void await_progress(struct account *client);

/* Has them finish their batches and exit. */
void dismiss_clients(struct account *const *clients, size_t count);

/* The first expectation that failed in a client or a worker. */
const char *complaint_in_log(void);
