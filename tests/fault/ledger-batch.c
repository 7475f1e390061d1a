#include "tests/fault/ledger-batch.h"

#include <poll.h>

#include "tests/fault/ledger-tasks.h"

enum {
    LARGEST_BATCH = 400,
    LARGEST_BATCH_OF_COMMANDS = 6,
};

/* A batch under way. */
struct run {
    struct batch batch;
    struct visit *visit;
    unsigned *seed;
    tp_scope *scope;
    bool is_troubled; /* single tasks fail, crash, hang or are cancelled */
    size_t n_tasks;
    size_t n_judged;
    tp_task *tasks[LARGEST_BATCH];
};

static bool one_in(struct run *run, uint32_t odds)
{
    return random_below(run->seed, odds) == 0;
}

static enum deed choose_deed(struct run *run)
{
    const struct venue *venue = run->visit->venue;
    bool is_command = venue->kind == VENUE_COMMANDS;
    bool may_die = !venue->is_gentle && venue->kind != VENUE_LOCAL;
    uint32_t rarely = is_command ? 16 : 2048;

    if (one_in(run, is_command ? 4 : 128))
        return one_in(run, 4) ? DEED_DAWDLE : DEED_NAP;
    if (!run->is_troubled)
        return DEED_RETURN;
    if (one_in(run, rarely / 8))
        return is_command || one_in(run, 2) ? DEED_FAIL : DEED_NOTHING;
    if (may_die && one_in(run, rarely))
        return venue->kind != VENUE_THREADS && one_in(run, 2) ? DEED_HANG : DEED_CRASH;
    return DEED_RETURN;
}

static uint32_t new_entry(struct run *run)
{
    uint32_t id = ledger()->n_entries++;

    expect_that(id < MAX_ENTRIES, "the ledger is full");

    struct entry *entry = &ledger()->entries[id];

    entry->account = (uint16_t)(run->visit->account - ledger()->accounts);
    entry->deed = (uint8_t)choose_deed(run);
    entry->has_run_limit = entry->deed == DEED_HANG || (run->is_troubled && one_in(run, 8));
    return id;
}

static void judge(struct run *run, tp_task *task)
{
    judge_task(&run->batch, task);
    run->n_judged++;
}

/* False once the scope takes no more. */
static bool submit_one(struct run *run)
{
    uint32_t id = new_entry(run);
    int64_t wait_ms = one_in(run, 32) ? 0 : TP_FOREVER;
    tp_task *task;
    tp_status status =
        submit_entry(run->scope, id, run->visit->venue->kind == VENUE_COMMANDS, wait_ms, &task);

    if (status == TP_BACKPRESSURE && wait_ms == 0)
        return true;
    expect_ok(status);
    ledger()->entries[id].is_accepted = true;
    run->tasks[run->n_tasks++] = task;
    return tp_completion_state(tp_task_completion(task)) != TP_REJECTED;
}

/* A recent one, which is the likeliest to be queued or running. */
static void cancel_one(struct run *run)
{
    size_t back = random_below(run->seed, 32) % run->n_tasks;
    tp_task *task = run->tasks[run->n_tasks - 1 - back];

    ledger()->entries[entry_of_task(task)].was_cancelled = true;

    tp_status status = tp_task_cancel(task, NULL);

    expect(status == TP_OK || status == TP_ALREADY_TERMINAL);
    run->batch.has_first_cause |= status == TP_OK;
}

static void submit_all(struct run *run)
{
    const struct venue *venue = run->visit->venue;
    uint32_t size = 1 + random_below(run->seed, venue->kind == VENUE_COMMANDS
                                                    ? LARGEST_BATCH_OF_COMMANDS
                                                    : LARGEST_BATCH >> random_below(run->seed, 4));

    for (uint32_t i = 0; i < size && submit_one(run); i++) {
        tp_task *task;

        if (venue->meddle && i == size / 2)
            venue->meddle(venue, run->visit->pool);
        if (run->is_troubled && run->n_tasks > 0 && one_in(run, 64))
            cancel_one(run);
        if (one_in(run, 16) && tp_scope_next(run->scope, 0, &task) == TP_OK)
            judge(run, task);
    }
}

static void cancel_all(struct run *run)
{
    bool kills = !run->visit->venue->is_gentle && one_in(run, 4);

    run->batch.is_cancelled = true;
    expect_ok(kills ? tp_scope_kill(run->scope, NULL) : tp_scope_cancel(run->scope, NULL));
}

static void collect_in_event_loop(struct run *run)
{
    struct pollfd ready = {.events = POLLIN};
    tp_task *task;

    expect_ok(tp_pool_descriptor(run->visit->pool, &ready.fd));
    for (;;) {
        while (tp_pool_next(run->visit->pool, 0, &task) == TP_OK)
            judge(run, task);
        if (run->n_judged == run->n_tasks)
            return;
        expect(poll(&ready, 1, -1) == 1);
    }
}

static void collect(struct run *run)
{
    tp_status status;
    tp_task *task;

    if (!run->visit->is_shared && !run->visit->is_closed && one_in(run, 4))
        collect_in_event_loop(run);
    while ((status = tp_scope_next(run->scope, TP_FOREVER, &task)) == TP_OK)
        judge(run, task);
    expect_equal(status, TP_NOTHING_OUTSTANDING);
    expect_equal(run->n_judged, run->n_tasks);
}

static void open_scope(struct run *run)
{
    int64_t timeout_ms = one_in(run, 8) ? (int64_t)random_below(run->seed, 8) : TP_FOREVER;

    run->is_troubled = one_in(run, 2);
    run->batch = (struct batch){.visit = run->visit,
                                .is_fail_fast = one_in(run, 4),
                                .deadline_ms = timeout_ms < 0 ? INT64_MAX : now_ms() + timeout_ms};
    run->scope = (run->batch.is_fail_fast ? failfast : collectall)(run->visit->pool, timeout_ms);
}

void run_batch(struct visit *visit, unsigned *seed, bool closes)
{
    struct run run = {.visit = visit};

    run.seed = seed;
    open_scope(&run);
    submit_all(&run);
    if (one_in(&run, 16))
        cancel_all(&run);
    if (closes) {
        visit->is_closed = true;
        (void)tp_pool_close(visit->pool);
    }
    collect(&run);
    judge_batch(&run.batch);
    tp_scope_free(run.scope);
}
