/* The tasks of one input, in two scopes of a real submitter, and what must hold of their ends. */
#pragma once

#include <taskpool.h>

#include "tests/fuzz/script.h"

enum {
    MOST_TASKS = 16
};

struct entry {
    tp_task *task;
    tp_value *value; /* its request, and what it must give if it succeeds */
    bool has_started;
    bool was_handed_over;
};

struct ledger {
    tp_scope *scopes[2]; /* the second fails fast */
    struct entry entries[MOST_TASKS];
    size_t count;
    bool doubts_values; /* as they may have been forged */
    bool doubts_starts;
};

void ledger_open(struct ledger *ledger, tp_pool *pool);
void ledger_submit(struct ledger *ledger, struct bytes *input);
void ledger_cancel(struct ledger *ledger, struct bytes *input);

/* NULL if there is none. */
struct entry *ledger_pick(struct ledger *ledger, struct bytes *input);
struct entry *ledger_find(struct ledger *ledger, uint64_t ticket);

void ledger_collect(struct ledger *ledger);

/* Once the pool has closed: each task must have ended, and been handed over once. */
void ledger_close(struct ledger *ledger);

void expect_valid(const tp_value *value);
