#include "daemon/history.h"

#include <stdio.h>

#include "proto/base/clock.h"
#include "proto/base/error.h"

void history_init(struct history *history)
{
    *history = (struct history){.began_at = clock_now()};
    list_init(&history->accounts);
}

static void death_free(struct account *account, struct death *death)
{
    list_unlink(&death->link);
    account->n_deaths--;
    free(death->message);
    free(death);
}

void history_deinit(struct history *history)
{
    list_for_each (struct account, account, &history->accounts, link) {
        list_for_each (struct death, death, &account->deaths, link)
            death_free(account, death);
        free(account);
    }
    list_init(&history->accounts);
}

struct account *history_find(const struct history *history, const char *name)
{
    list_for_each (struct account, account, &history->accounts, link)
        if (strcmp(account->name, name) == 0)
            return account;
    return NULL;
}

static struct account *account_new(struct history *history, const char *name)
{
    struct account *account = calloc(1, sizeof *account);

    if (!account)
        return NULL;
    (void)snprintf(account->name, sizeof account->name, "%s", name);
    list_init(&account->deaths);
    list_append(&history->accounts, &account->link);
    return account;
}

void ledger_give_up_name(struct ledger *ledger, struct history *history)
{
    size_t length = strlen(ledger->name);

    (void)snprintf(ledger->name + length, sizeof ledger->name - length, PRIVATE_MARK "%" PRIu64,
                   ++history->last_number);
}

tp_status ledger_init(struct ledger *ledger, struct history *history, const char *name)
{
    const char *key = name ?: PRIVATE_MARK;

    *ledger = (struct ledger){.account = history_find(history, key) ?: account_new(history, key)};
    (void)snprintf(ledger->name, sizeof ledger->name, "%s", name ?: "");
    if (!name)
        ledger_give_up_name(ledger, history);
    return ledger->account ? TP_OK : error_no_memory();
}

void ledger_deinit(struct ledger *ledger)
{
    free(STEAL(ledger->start_failure));
    free(STEAL(ledger->targets));
}

static void totals_add(struct totals *totals, const struct totals *more)
{
    for (size_t i = 0; i < STATE_COUNT; i++)
        totals->ended[i] += more->ended[i];
    totals->finished += more->finished;
    totals->queue_seconds += more->queue_seconds;
    totals->run_seconds += more->run_seconds;
    for (size_t i = 0; i < END_CAUSE_COUNT; i++)
        totals->worker_ends[i] += more->worker_ends[i];
}

void ledger_add(struct ledger *ledger, const struct totals *more)
{
    totals_add(&ledger->totals, more);
    totals_add(&ledger->account->totals, more);
}

void ledger_note_targets(struct ledger *ledger, const Control__Hello *hello)
{
    size_t size = hello->targets.len;

    free(ledger->targets);
    ledger->targets = size <= LONGEST_TARGET_LIST ? malloc(size + 1) : NULL;
    ledger->targets_size = ledger->targets ? size : 0;
    ledger->n_unlisted_targets = hello->n_unlisted_targets;
    if (ledger->targets && size > 0)
        memcpy(ledger->targets, hello->targets.data, size);
    if (ledger->targets)
        ledger->targets[size] = '\0';
}

void ledger_note_start_failure(struct ledger *ledger, const char *why)
{
    free(ledger->start_failure);
    ledger->start_failure = strdup(why);
}

static struct death *death_new(const Control__WorkerEnded *report, const char *message)
{
    size_t size = report->stderr_tail.len;
    AUTO(free) struct death *death = malloc(sizeof *death + size);

    if (!death)
        return NULL;
    *death = (struct death){.at = clock_now(),
                            .count = 1,
                            .cause = report->cause,
                            .is_start_failure = report->start_failure.len > 0,
                            .pid = report->pid,
                            .signal = report->signal,
                            .exit_status = report->exit_status,
                            .message = strdup(message),
                            .stderr_size = size};
    if (size > 0)
        memcpy(death->stderr_tail, report->stderr_tail.data, size);
    return death->message ? STEAL(death) : NULL;
}

static bool repeats(const struct death *death, const struct death *earlier)
{
    return death->is_start_failure && earlier->is_start_failure &&
           strcmp(death->pool, earlier->pool) == 0 && strcmp(death->message, earlier->message) == 0;
}

void ledger_note_death(struct ledger *ledger, const Control__WorkerEnded *report,
                       const char *message, const struct task_name *task)
{
    struct account *account = ledger->account;
    struct death *death = death_new(report, message);

    if (!death)
        return;
    memcpy(death->pool, ledger->name, sizeof death->pool);
    death->task = *task;
    if (account->n_deaths > 0) {
        struct death *newest = container_of(account->deaths.next, struct death, link);
        if (repeats(death, newest)) {
            death->count += newest->count;
            death_free(account, newest);
        }
    }
    list_insert_after(&account->deaths, &death->link);
    if (++account->n_deaths > DEATHS_KEPT)
        death_free(account, container_of(account->deaths.previous, struct death, link));
}

const char *end_cause_name(Control__WorkerEnded__Cause cause)
{
    static const char *const names[END_CAUSE_COUNT] = {
        [CONTROL__WORKER_ENDED__CAUSE__DIED] = "died",
        [CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_STOP] = "outlasted_stop",
        [CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_DEADLINE] = "outlasted_deadline",
        [CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_RUN_LIMIT] = "outlasted_run_limit",
        [CONTROL__WORKER_ENDED__CAUSE__CORRUPTED] = "corrupted",
        [CONTROL__WORKER_ENDED__CAUSE__OVERFLOWED] = "overflowed",
        [CONTROL__WORKER_ENDED__CAUSE__PASSED_MEMORY] = "passed_memory",
        [CONTROL__WORKER_ENDED__CAUSE__PASSED_CPU_TIME] = "passed_cpu_time",
        [CONTROL__WORKER_ENDED__CAUSE__RECYCLED] = "recycled",
    };

    return names[cause];
}
