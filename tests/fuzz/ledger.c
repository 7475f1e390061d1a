#include "tests/fuzz/ledger.h"

#include "client/task/state.h"
#include "proto/lane/copy.h"
#include "tests/fuzz/rules.h"

void expect_valid(const tp_value *value)
{
    if (tp_value_kind(value) == TP_KIND_BINARY)
        return;
    BYTES document = encoded(value);
    expect(obeys_the_rules(document));
}

void ledger_open(struct ledger *ledger, tp_pool *pool)
{
    *ledger = (struct ledger){0};
    expect_ok(tp_scope_collectall(pool, TP_FOREVER, &ledger->scopes[0]));
    expect_ok(tp_scope_failfast(pool, TP_FOREVER, &ledger->scopes[1]));
}

/* One for each way that a value can travel. */
static tp_value *next_value(struct bytes *input)
{
    static const uint8_t zeros[SMALLEST_IN_PARTS];
    static const char *const texts[] = {"null", "7", "\"text\"", "[1.5]",
                                        "{\"a\":[true,\"b\"],\"c\":{\"$decimal\":\"1.5\"}}"};
    size_t choice = next_small(input) % (ARRAY_SIZE(texts) + 2);
    tp_value *value;

    if (choice < ARRAY_SIZE(texts))
        return from_json(texts[choice]);
    expect_ok(tp_value_new_binary(zeros, choice == ARRAY_SIZE(texts) ? 100 : sizeof zeros, &value));
    return value;
}

void ledger_submit(struct ledger *ledger, struct bytes *input)
{
    static const char *const targets[] = {"plain", "made", "fails", "none"};
    uint64_t manner = next_small(input);
    OWNED *value = next_value(input);
    const tp_submit_options options = {.size = sizeof options,
                                       .user_data = &ledger->entries[ledger->count],
                                       .factory_arguments = manner & 8 ? value : NULL,
                                       .trace_identity = manner & 16 ? "trace" : NULL};
    tp_task *task;

    if (ledger->count < MOST_TASKS &&
        tp_scope_submit_with(ledger->scopes[manner & 1], targets[manner >> 1 & 3], value, &options,
                             0, &task) == TP_OK)
        ledger->entries[ledger->count++] = (struct entry){.task = task, .value = STEAL(value)};
}

struct entry *ledger_pick(struct ledger *ledger, struct bytes *input)
{
    size_t index = next_small(input);

    return ledger->count > 0 ? &ledger->entries[index % ledger->count] : NULL;
}

struct entry *ledger_find(struct ledger *ledger, uint64_t ticket)
{
    for (size_t i = 0; i < ledger->count; i++)
        if (ledger->entries[i].task->ticket == ticket)
            return &ledger->entries[i];
    return NULL;
}

void ledger_cancel(struct ledger *ledger, struct bytes *input)
{
    const struct entry *entry = ledger_pick(ledger, input);

    if (entry)
        (void)tp_task_cancel(entry->task, entry->value);
}

static void check_end(const struct ledger *ledger, const struct entry *entry)
{
    const tp_completion *done = tp_task_completion(entry->task);
    tp_state state = tp_completion_state(done);
    const char *message = tp_completion_message(done);
    const tp_value *started;

    expect(state >= TP_SUCCEEDED && state <= TP_KILLED && (state == TP_SUCCEEDED) == !*message);
    expect(is_utf8((struct bytes){(uint8_t *)message, strlen(message)}));
    expect_valid(tp_completion_value(done));
    expect_valid(tp_completion_details(done));
    if (state == TP_SUCCEEDED) {
        expect(ledger->doubts_values || tp_value_equal(tp_completion_value(done), entry->value));
        return;
    }
    expect_ok(tp_value_field(tp_completion_details(done), "started", &started));
    expect(state != TP_LOST || tp_value_kind(started) == TP_KIND_FALSE);
    expect(ledger->doubts_starts || !entry->has_started || tp_value_kind(started) == TP_KIND_TRUE);
}

void ledger_collect(struct ledger *ledger)
{
    for (size_t i = 0; i < ARRAY_SIZE(ledger->scopes); i++) {
        for (tp_task *task; tp_scope_next(ledger->scopes[i], 0, &task) == TP_OK;) {
            struct entry *entry = tp_task_user_data(task);
            expect(entry->task == task && !entry->was_handed_over);
            entry->was_handed_over = true;
        }
    }
}

void ledger_close(struct ledger *ledger)
{
    ledger_collect(ledger);
    for (struct entry *entry = ledger->entries; entry < ledger->entries + ledger->count; entry++) {
        expect(entry->was_handed_over);
        check_end(ledger, entry);
        tp_value_free(entry->value);
    }
    for (size_t i = 0; i < ARRAY_SIZE(ledger->scopes); i++)
        tp_scope_free(ledger->scopes[i]);
}
