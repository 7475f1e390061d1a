/* What outlives workers, clients and pools: running totals, and the last few deaths. */
#pragma once

#include <taskpool/completion.h>
#include <taskpool/scope.h>

#include "daemon/config/config.h"
#include "proto/base/list.h"
#include "proto/lane/trace.h"

#define PRIVATE_MARK "@" /* a private pool's name is this and a number */

enum {
    STATE_COUNT = TP_KILLED + 1,
    END_CAUSE_COUNT = CONTROL__WORKER_ENDED__CAUSE__RECYCLED + 1,
    POOL_NAME_SIZE = LONGEST_POOL_NAME + 24,
    DEATHS_KEPT = 16, /* in each account, so that a crash loop hides no other pool's */
};

struct totals {
    uint64_t ended[STATE_COUNT];
    uint64_t finished; /* the tasks that the next two are about */
    double queue_seconds;
    double run_seconds;
    uint64_t worker_ends[END_CAUSE_COUNT];
};

struct task_name {
    char id[TRACE_IDENTITY_SIZE];
    uint8_t target_size;
    char target[TP_MAX_NAME_SIZE];
};

struct death {
    struct list link; /* in account.deaths, the newest first */
    char pool[POOL_NAME_SIZE];
    int64_t at;
    uint64_t count; /* more than 1 for the same failure to start, again and again */
    Control__WorkerEnded__Cause cause;
    bool is_start_failure;
    pid_t pid;
    int signal;
    int exit_status;
    struct task_name task; /* its id is empty if it had none */
    char *message;
    size_t stderr_size;
    char stderr_tail[];
};

/* One for each name that a pool has had, and one for all private pools. */
struct account {
    struct list link; /* in history.accounts */
    char name[LONGEST_POOL_NAME + 1];
    struct totals totals;
    struct list deaths;
    size_t n_deaths;
};

struct history {
    int64_t began_at;
    struct list accounts;
    uint64_t last_number; /* in a pool's name */
};

/* One pool's part. */
struct ledger {
    struct account *account;
    char name[POOL_NAME_SIZE];
    struct totals totals;
    char *start_failure;     /* the last, or NULL */
    bool has_failed_restart; /* of that, and none has been tried since */
    char *targets;           /* as in the last worker's hello */
    size_t targets_size;
    uint32_t n_unlisted_targets;
};

void history_init(struct history *history);
void history_deinit(struct history *history);

/* NULL if there is none. */
struct account *history_find(const struct history *history, const char *name);

/* `name` is NULL for a private pool. */
tp_status ledger_init(struct ledger *ledger, struct history *history, const char *name);
void ledger_deinit(struct ledger *ledger);

/* For a pool that has been removed: a mark and a number set it apart from a new one of its name. */
void ledger_give_up_name(struct ledger *ledger, struct history *history);

void ledger_add(struct ledger *ledger, const struct totals *more);

/* Without memory, these remember less. */
void ledger_note_targets(struct ledger *ledger, const Control__Hello *hello);
void ledger_note_start_failure(struct ledger *ledger, const char *why);
void ledger_note_death(struct ledger *ledger, const Control__WorkerEnded *report,
                       const char *message, const struct task_name *task);

const char *end_cause_name(Control__WorkerEnded__Cause cause);
