#include "tests/fault/ledger.h"

#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>

enum {
    KILL_MEMORY_MS = 2 * PATIENCE_MS, /* since process numbers come round again */
};

static struct ledger *mapped;

static void map_ledger(void)
{
    AUTO(free) char *path = format("%s-ledger", getenv(BOARD_VARIABLE));
    AUTO(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || ftruncate(fd, sizeof *mapped) < 0)
        err(EXIT_FAILURE, "%s", path);
    mapped = mmap(NULL, sizeof *mapped, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    /* Or each new worker would read ahead through megabytes of holes. */
    if (mapped == MAP_FAILED || madvise(mapped, sizeof *mapped, MADV_RANDOM) < 0)
        err(EXIT_FAILURE, "%s", path);
}

struct ledger *ledger(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_ledger);
    return mapped;
}

uint32_t setting(const char *name, uint32_t otherwise)
{
    const char *text = getenv(name);
    char *end;

    if (!text)
        return otherwise;

    unsigned long number = strtoul(text, &end, 10);

    expect_that(end != text && !*end && number <= UINT32_MAX, "%s is no number: %s", name, text);
    return (uint32_t)number;
}

bool await_growth(board_word *count)
{
    uint32_t wanted = *count + 2;
    int64_t give_up = now_ms() + PATIENCE_MS;

    for (uint32_t seen; (seen = *count) < wanted; word_sleep(count, seen, PATIENCE_MS))
        if (now_ms() >= give_up)
            return false;
    return true;
}

void ledger_open(uint32_t seed)
{
    ledger()->seed = setting("CHAOS_SEED", seed);
    if (ledger()->seed != seed) {
        printf("CHAOS_SEED=%u\n", ledger()->seed);
        (void)fflush(stdout);
    }
}

uint32_t ledger_dice(uint32_t id, uint32_t question)
{
    uint64_t mixed = ((uint64_t)ledger()->seed << 32 | id) * UINT64_C(0x9e3779b97f4a7c15);

    mixed = ((mixed ^ mixed >> 29) + question) * UINT64_C(0xd1342543de82ef95);
    return (uint32_t)(((mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

void ledger_note_kill(pid_t pid)
{
    ledger()->last_kill_ms = ledger()->killed_ms[pid] = now_ms();
}

bool ledger_has_kill(pid_t pid)
{
    int64_t killed_ms = pid > 0 && pid < MAX_PIDS ? ledger()->killed_ms[pid] : 0;

    return killed_ms != 0 && now_ms() - killed_ms < KILL_MEMORY_MS;
}

void ledger_begin_outage(void)
{
    ledger()->n_outages++;
}

void ledger_end_outage(void)
{
    ledger()->outage_ended_ms = now_ms();
    ledger()->n_outages--;
}

bool ledger_has_outage_since(int64_t ms)
{
    return ledger()->n_outages > 0 || ledger()->outage_ended_ms >= ms;
}

static void audit_entry(uint32_t id, const struct entry *entry, const struct account *account)
{
    expect_that(entry->n_starts <= 1, "task %u started %d times", id, entry->n_starts);
    expect_that(!entry->is_said_unstarted || !entry->n_starts,
                "task %u ran, but ended as %s and was said not to have started", id,
                tp_state_name(entry->state));
    expect_that(entry->n_completions <= 1, "task %u ended %d times", id, entry->n_completions);
    if (account->is_killed)
        return;
    expect_that(entry->n_completions == entry->is_accepted, "task %u never ended", id);
    expect_that(entry->is_accepted || !entry->n_starts, "task %u was turned away, and ran", id);
}

struct totals ledger_audit(void)
{
    struct totals totals = {0};

    for (uint32_t id = 0; id < ledger()->n_entries; id++) {
        const struct entry *entry = &ledger()->entries[id];
        const struct account *account = &ledger()->accounts[entry->account];

        if (!account->is_wild)
            audit_entry(id, entry, account);
        totals.n_accepted += entry->is_accepted;
        totals.n_started += entry->n_starts;
        totals.by_state[entry->state] += entry->is_accepted;
    }
    return totals;
}

void ledger_print(const struct totals *totals)
{
    printf("%zu tasks, of which %zu ran\n", totals->n_accepted, totals->n_started);
    for (tp_state state = TP_SUCCEEDED; state <= TP_KILLED; state++)
        printf("%10zu  %d %s\n", totals->by_state[state], state, tp_state_name(state));
    printf("%10zu  died with their client\n", totals->by_state[TP_STATE_NONE]);
    (void)fflush(stdout);
}
