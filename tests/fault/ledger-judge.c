#include "tests/fault/ledger-batch.h"
#include "tests/fault/ledger-tasks.h"

struct hearing {
    const struct batch *batch;
    const struct venue *venue;
    uint32_t id;
    const struct entry *entry;
    tp_task *task;
};

bool has_lost_supervisor(const struct visit *visit)
{
    return visit->venue->socket ? ledger_has_outage_since(visit->began_ms)
                                : ledger_has_kill(visit->account->private_supervisor);
}

static pid_t blamed_process(const struct hearing *hearing)
{
    const tp_value *pid = detail_of(hearing->task, "pid");

    return pid ? (pid_t)integer_in(pid) : 0;
}

static bool was_told_to_fail(const struct hearing *hearing)
{
    if (hearing->venue->kind == VENUE_COMMANDS && detail_of(hearing->task, "signal"))
        return hearing->entry->deed == DEED_CRASH;
    return hearing->entry->deed == DEED_FAIL && hearing->entry->has_returned &&
           is_failure_of(hearing->id, hearing->task);
}

static bool was_cancelled(const struct hearing *hearing)
{
    return hearing->entry->was_cancelled || hearing->batch->is_cancelled;
}

static bool is_fail_fast(const struct hearing *hearing)
{
    return hearing->batch->is_fail_fast;
}

static bool is_past_deadline(const struct hearing *hearing)
{
    return now_ms() >= hearing->batch->deadline_ms;
}

static bool has_run_limit(const struct hearing *hearing)
{
    return hearing->entry->has_run_limit;
}

static bool has_no_target(const struct hearing *hearing)
{
    return hearing->entry->deed == DEED_NOTHING;
}

static bool is_pool_closed(const struct hearing *hearing)
{
    return hearing->batch->visit->is_closed;
}

static bool is_supervisor_gone(const struct hearing *hearing)
{
    return has_lost_supervisor(hearing->batch->visit);
}

static bool came_too_late(const struct hearing *hearing)
{
    int code = tp_completion_error_code(completion_of(hearing->task));

    if (code == TP_SCOPE_CANCELLED)
        return is_fail_fast(hearing);
    return code == TP_TIMEOUT ? is_past_deadline(hearing) : is_supervisor_gone(hearing);
}

static bool was_worker_killed(const struct hearing *hearing)
{
    pid_t worker = blamed_process(hearing);

    if (hearing->entry->worker != 0 && hearing->entry->worker != worker)
        return false;
    /* Lightweight tasks share the fate of one that has to be killed. */
    return ledger_has_kill(worker) ||
           (hearing->venue->is_lightweight && !hearing->venue->is_gentle &&
            strstr(message_of(hearing->task), "another of its tasks did not stop"));
}

#define STOPPED(state) (1U << (state) | 1U << TP_KILLED)

static const struct {
    const char *cause;
    unsigned states;
    bool (*is_founded)(const struct hearing *hearing);
} excuses[] = {
    {"failed", 1U << TP_FAILED, was_told_to_fail},
    {"cancelled", STOPPED(TP_CANCELLED), was_cancelled},
    {"fail_fast", STOPPED(TP_CANCELLED), is_fail_fast},
    {"deadline", STOPPED(TP_DEADLINE_EXCEEDED), is_past_deadline},
    {"run_limit", STOPPED(TP_DEADLINE_EXCEEDED), has_run_limit},
    {"no_target", 1U << TP_REJECTED, has_no_target},
    {"refused", 1U << TP_REJECTED, came_too_late},
    {"pool_closed", 1U << TP_STATE_CLOSED, is_pool_closed},
    {"shutdown", 1U << TP_STATE_CLOSED, is_supervisor_gone},
    {"supervisor_lost", 1U << TP_LOST | 1U << TP_OUTCOME_UNKNOWN, is_supervisor_gone},
    {"no_workers", 1U << TP_LOST, was_worker_killed},
    {"crashed", 1U << TP_OUTCOME_UNKNOWN, was_worker_killed},
};

static bool has_cause(tp_task *task, const char *cause)
{
    const char *text;
    size_t size;

    expect_ok(tp_value_as_string(detail_of(task, "cause"), &text, &size));
    return size == strlen(cause) && memcmp(text, cause, size) == 0;
}

static bool is_excused(const struct hearing *hearing, tp_state state)
{
    const struct venue *venue = hearing->venue;

    if (venue->has_wild_workers && state == TP_OUTCOME_UNKNOWN)
        return true;
    if (venue->is_remote && state >= TP_REJECTED && state <= TP_OUTCOME_UNKNOWN &&
        is_supervisor_gone(hearing))
        return true;
    if (state == TP_KILLED && (venue->kind == VENUE_THREADS || venue->kind == VENUE_LOCAL))
        return false;
    for (size_t i = 0; i < ARRAY_SIZE(excuses); i++)
        if (has_cause(hearing->task, excuses[i].cause))
            return excuses[i].states >> state & 1 && excuses[i].is_founded(hearing);
    return false;
}

static const char *name_of(const struct venue *venue)
{
    return format("%s (kind %d%s, on %s)", venue->name ?: "a private pool", venue->kind,
                  venue->is_lightweight ? ", lightweight" : "",
                  venue->socket ?: "a private supervisor");
}

#define expect_of(hearing, condition, problem)                                     \
    expect_that(condition, "task %u with deed %d in %s %s: %s: %s", (hearing)->id, \
                (hearing)->entry->deed, name_of((hearing)->venue), problem,        \
                tp_state_name(state_of((hearing)->task)), message_of((hearing)->task))

/* One that was stopped keeps what it returned. */
static void judge_value(const struct hearing *hearing, tp_state state)
{
    const tp_value *value = value_of(hearing->task);

    if (state != TP_SUCCEEDED &&
        (hearing->venue->kind == VENUE_COMMANDS || tp_value_kind(value) == TP_KIND_NULL))
        return;
    expect_of(hearing, hearing->entry->has_returned && hearing->entry->deed != DEED_FAIL,
              "has a result that it never returned");
    expect_of(hearing, hearing->venue->kind == VENUE_COMMANDS || is_result_of(hearing->id, value),
              "has a wrong result");
}

void judge_task(struct batch *batch, tp_task *task)
{
    uint32_t id = entry_of_task(task);
    struct entry *entry = &ledger()->entries[id];
    const struct hearing hearing = {batch, batch->visit->venue, id, entry, task};
    tp_state state = tp_completion_state(tp_task_completion(task));

    entry->state = (uint8_t)state;
    expect_of(&hearing, ++entry->n_completions == 1, "ended twice");
    judge_value(&hearing, state);
    if (state == TP_SUCCEEDED)
        return;
    entry->is_said_unstarted = !said_to_have_started(task);
    expect_of(&hearing, entry->is_said_unstarted || (state != TP_LOST && state != TP_REJECTED),
              "is said to have started");
    expect_of(&hearing, is_excused(&hearing, state), "suffered for no reason");
    if (has_cause(task, "fail_fast") ||
        tp_completion_error_code(completion_of(task)) == TP_SCOPE_CANCELLED)
        batch->has_consequence = true;
    else if (state != TP_REJECTED)
        batch->has_first_cause = true;
}

void judge_batch(const struct batch *batch)
{
    expect_that(batch->has_first_cause || !batch->has_consequence,
                "a scope in %s failed fast, and none of its tasks says why",
                name_of(batch->visit->venue));
}
