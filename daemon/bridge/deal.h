/* A caller's session with one host, and the errands that it has placed there. */
#pragma once

#include "daemon/bridge/errand.h"
#include "daemon/bridge/session.h"

struct deal {
    struct session session;
    struct host_report *host;
    struct list errands;
    struct list *unplaced; /* where an errand goes that provably never started */
    uint64_t n_tasks;      /* ever placed */
    uint64_t limit;        /* on those */
    bool has_asked;        /* for room, and has neither gained nor lost credit since */
    bool is_backed_up;
    int64_t used_at;
};

/* From the first STREAM of a session. NULL without memory. */
struct deal *deal_new(struct list *deals, struct list *unplaced, struct host_report *host,
                      const struct message *first, uint32_t lease_ms);

/* Its errands that reach past `received` were never committed. The outcome of the rest is unknown.
 */
void deal_free(struct deal *deal, uint64_t received, const char *why);

/* Any failure must end the deal. */
tp_status deal_hear(struct deal *deal, const struct message *message);

/* How many more tasks its host has room for, if it has said so lately. */
uint64_t deal_credit(const struct deal *deal, int64_t now);

/* Needs credit. Without memory the errand ends. */
void deal_place(struct deal *deal, struct errand *errand, int64_t now);

/* `stop` may include STOP_WITHOUT_GRACE, and `reason` be NULL. */
tp_status deal_stop(struct errand *errand, unsigned stop, const tp_value *reason);
