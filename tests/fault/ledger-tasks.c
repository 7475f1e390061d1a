#include "tests/fault/ledger-tasks.h"

#include <stdio.h>

#include "tests/system/harness/objects.h"

#define COMMAND_VARIABLE "TEST_LEDGER_ENTRY"

enum question {
    REQUEST_SIZE,
    RESULT_SIZE,
    DURATION,
    RUN_LIMIT,
};

/* Most fit a slot, and a few are as large as any may be. */
static size_t size_of(uint32_t id, enum question which)
{
    static const struct {
        uint32_t one_in;
        size_t largest;
    } classes[] = {
        {1 << 17, LARGEST_LETTER}, {1 << 13, MIB}, {1 << 8, 64 << 10}, {8, 2048}, {1, 96}};
    /* Beyond its heading, so that a damaged request never passes for another. */
    const size_t smallest = SMALLEST_LETTER + sizeof(uint64_t);
    uint32_t dice = ledger_dice(id, which);
    size_t rank = 0;

    while (dice % classes[rank].one_in != 0)
        rank++;
    return smallest + ledger_dice(dice, which) % (classes[rank].largest - smallest + 1);
}

static tp_value *letter_of(uint32_t id, enum question which)
{
    return write_letter((struct letter){id, which, size_of(id, which)});
}

static bool is_letter_of(uint32_t id, enum question which, const tp_value *value)
{
    OWNED_VALUE *wanted = letter_of(id, which);

    return tp_value_equal(value, wanted);
}

bool is_result_of(uint32_t id, const tp_value *value)
{
    return is_letter_of(id, RESULT_SIZE, value);
}

static int exit_status_for(uint32_t id)
{
    return 1 + (int)(id % 100);
}

bool is_failure_of(uint32_t id, tp_task *task)
{
    const tp_value *exit_status = detail_of(task, "exitStatus");

    return exit_status ? integer_in(exit_status) == exit_status_for(id)
                       : strtoul(message_of(task), NULL, 10) == id &&
                             strstr(message_of(task), "failed as it was told");
}

/* False if it is to fail. */
static bool perform(uint32_t id, pid_t worker)
{
    struct entry *entry = &ledger()->entries[id];
    int64_t duration_ms = 1 + ledger_dice(id, DURATION) % 3;

    entry->n_starts++;
    entry->worker = worker;
    ledger()->n_started++;
    if (entry->deed == DEED_NAP)
        (void)tp_sleep(duration_ms);
    if (entry->deed == DEED_DAWDLE)
        let_time_pass(duration_ms);
    while (entry->deed == DEED_HANG)
        pause();
    if (entry->deed == DEED_CRASH) {
        ledger_note_kill(getpid());
        abort();
    }
    entry->has_returned = true;
    return entry->deed != DEED_FAIL;
}

/* A wild client's request may hold anything, and change while it is read. */
static bool read_request(const tp_value *request, uint32_t *id)
{
    struct letter letter;
    const void *bytes;
    size_t size;

    if (tp_value_as_binary(request, &bytes, &size) != TP_OK || size < sizeof letter)
        return false;
    memcpy(&letter, bytes, sizeof letter);
    *id = letter.sender;
    return *id < ledger()->n_entries && is_letter_of(*id, REQUEST_SIZE, request);
}

TARGET(keep_ledger)
{
    uint32_t id;

    if (!read_request(request, &id))
        return tp_context_fail(context, "the request is damaged");
    if (!perform(id, getpid()))
        return tp_context_fail(context, "%u failed as it was told", id);
    *result = letter_of(id, RESULT_SIZE);
    return TP_OK;
}

__attribute__((constructor)) static void keep_ledger_as_command(void)
{
    if (!getenv(COMMAND_VARIABLE))
        return;

    uint32_t id = setting(COMMAND_VARIABLE, 0);

    _exit(perform(id, 0) ? EXIT_SUCCESS : exit_status_for(id));
}

const char *ledger_program(void)
{
    static const char *path;

    if (!path)
        expect((path = realpath("/proc/self/exe", NULL)));
    return path;
}

static tp_status submit_command(tp_scope *scope, uint32_t id, const tp_submit_options *options,
                                int64_t wait_ms, tp_task **task)
{
    AUTO(free) char *entry = format(COMMAND_VARIABLE "=%u", id);
    AUTO(free) char *board_path = format(BOARD_VARIABLE "=%s", getenv(BOARD_VARIABLE));
    tp_command command = {.size = sizeof command,
                          .arguments = (const char *[]){ledger_program(), NULL},
                          .environment = (const char *[]){entry, board_path, NULL}};

    return tp_scope_submit_command(scope, &command, options, wait_ms, task);
}

tp_status submit_entry(tp_scope *scope, uint32_t id, bool as_command, int64_t wait_ms,
                       tp_task **task)
{
    struct entry *entry = &ledger()->entries[id];
    const tp_submit_options *options =
        SUBMIT_OPTIONS(.user_data = entry, .run_limit_ms = entry->has_run_limit
                                                               ? 1 + ledger_dice(id, RUN_LIMIT) % 4
                                                               : 0);

    if (as_command)
        return submit_command(scope, id, options, wait_ms, task);

    OWNED_VALUE *request = letter_of(id, REQUEST_SIZE);

    return tp_scope_submit_with(scope, entry->deed == DEED_NOTHING ? "nothing" : "keep_ledger",
                                request, options, wait_ms, task);
}

uint32_t entry_of_task(const tp_task *task)
{
    return (uint32_t)((struct entry *)tp_task_user_data(task) - ledger()->entries);
}
