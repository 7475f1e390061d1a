/* A batch is one scope of seeded tasks, cancels and deadlines. */
#pragma once

#include "tests/fault/ledger-client.h"

/* A client's time with one pool. */
struct visit {
    const struct venue *venue;
    struct account *account;
    int64_t began_ms;
    tp_pool *pool;
    bool is_shared; /* by two threads */
    bool is_closed;
};

/* What the judge has to know of a batch, and what it has seen of it. */
struct batch {
    const struct visit *visit;
    bool is_fail_fast;
    bool is_cancelled;
    int64_t deadline_ms; /* no later than the scope's */
    bool has_first_cause;
    bool has_consequence;
};

/* With `closes`, it closes the pool over its tasks. */
void run_batch(struct visit *visit, unsigned *seed, bool closes);

/* Enters a completion in the ledger, and fails the test if that does not account for it. */
void judge_task(struct batch *batch, tp_task *task);
void judge_batch(const struct batch *batch);

/* Whether the test has harmed the supervisor since the visit began. */
bool has_lost_supervisor(const struct visit *visit);
