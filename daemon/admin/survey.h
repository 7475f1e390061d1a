/* One look at the pools, copied out of the memory that their workers and clients can write. They do
 * not pause for it, so its counts are of slightly different moments. */
#pragma once

#include "daemon/admin/glance.h"
#include "daemon/history.h"
#include "daemon/host.h"

/* What has lasted this long is worth an explanation. */
#define STALL_TIME SECOND

/* Times are ages, in nanoseconds. */
struct figures {
    uint64_t workers;
    uint64_t ready;
    uint64_t busy;
    uint64_t starting;
    uint64_t failing; /* to start */
    uint64_t leaving;
    uint64_t clients;
    uint64_t clients_not_collecting;
    uint64_t queued;
    uint64_t running;
    int64_t longest_queued;
    int64_t longest_running;
};

struct task_row {
    const struct pool_row *pool;
    struct task_name name;
    int64_t age;
    pid_t client;
    pid_t worker; /* 0 while it is queued */
    bool is_stopping;
};

struct pool_row {
    const struct ledger *ledger;
    const struct totals *totals;
    bool is_named;
    bool is_draining;
    bool has_bridge;
    const char *state;
    const char *kind;
    const char *program;
    uint32_t admission;
    uint32_t tasks_per_worker;
    int64_t grace_ms;
    int64_t run_limit_ms;
    struct figures figures;
    struct task_row oldest_queued; /* these two have a `pool` only if there is such a task */
    struct task_row oldest_running;
};

struct worker_row {
    const struct pool_row *pool;
    pid_t pid;
    const char *state;
    bool is_troubled;
    struct glance glance;
    int64_t age; /* since it was ready, or 0 */
    uint32_t threads;
    uint64_t running;
    uint64_t finished;
};

struct client_row {
    const struct pool_row *pool;
    pid_t pid;
    uid_t user;
    struct glance glance;
    bool is_not_collecting;
    uint64_t queued;
    uint64_t running;
    uint64_t uncollected;
};

struct rows {
    void *items;
    size_t count;
    size_t capacity;
};

struct survey {
    const struct host *host;
    int64_t now;
    uint32_t lists; /* TP_REPORT_... */
    bool lacks_memory;
    struct pool_row *pools; /* the named ones first */
    size_t n_pools;
    struct rows workers; /* like the clients, with those in trouble first */
    struct rows clients;
    struct rows tasks; /* only if `lists` has them; the oldest first */
};

struct pool;

/* By the name that a report shows. */
tp_status survey_find_pool(const struct host *host, const char *name, struct pool **found);

/* Of the pool with this name, or with NULL of all. Call survey_deinit even if it fails. */
tp_status survey_take(struct survey *survey, struct host *host, const char *name, uint32_t lists);
void survey_deinit(struct survey *survey);

static inline void survey_deinit_at(struct survey *survey)
{
    survey_deinit(survey);
}
