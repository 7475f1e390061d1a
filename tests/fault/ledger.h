/* The ledger is a file beside the board, which the product knows nothing of. Tasks write there that
 * they ran, clients what they were told, and the test whom it has harmed. An unsuccessful task must
 * have its reason in the ledger, so a bystander that suffers is found out. */
#pragma once

#include "tests/system/harness/harness.h"

enum {
    MAX_ENTRIES = 1 << 26,
    MAX_ACCOUNTS = 1 << 16,
    MAX_PIDS = 1 << 22,
};

/* What a task has been told to do. */
enum deed {
    DEED_RETURN,
    DEED_FAIL,
    DEED_NAP,    /* it wakes if it is stopped */
    DEED_DAWDLE, /* it does not */
    DEED_HANG,
    DEED_CRASH,
    DEED_NOTHING, /* its target does not exist */
};

struct entry {
    /* The task's. */
    _Atomic pid_t worker;
    _Atomic uint8_t n_starts;
    _Atomic bool has_returned;

    /* Its client's. */
    uint16_t account;
    uint8_t deed;
    uint8_t state;
    uint8_t n_completions;
    bool is_accepted;
    bool has_run_limit;
    bool was_cancelled;
    bool is_said_unstarted;
};

/* One life of one client. */
struct account {
    pid_t pid;
    _Atomic pid_t private_supervisor;
    board_word n_batches; /* that it has seen to their end */
    _Atomic bool is_dismissed;
    _Atomic bool is_killed; /* so it may miss completions */
    _Atomic bool is_wild;   /* so nothing is promised of its tasks */
};

struct ledger {
    uint32_t seed;
    _Atomic uint32_t n_entries;
    _Atomic uint32_t n_started;
    uint32_t n_accounts;
    _Atomic uint32_t n_outages; /* that are under way */
    _Atomic int64_t outage_ended_ms;
    _Atomic int64_t last_kill_ms;
    struct account accounts[MAX_ACCOUNTS];
    _Atomic int64_t killed_ms[MAX_PIDS];
    struct entry entries[MAX_ENTRIES];
};

/* Mapped on first use, by any process that has BOARD_VARIABLE. */
struct ledger *ledger(void);

/* Takes the seed from $CHAOS_SEED, if that is set. */
void ledger_open(uint32_t seed);

/* The same in every process, for a task's number and a question about it. */
uint32_t ledger_dice(uint32_t id, uint32_t question);

/* Before a worker or a private supervisor is killed, or kills itself. */
void ledger_note_kill(pid_t pid);
bool ledger_has_kill(pid_t pid);

/* Around the time in which a daemon, or anything else on the way to a pool, is down. */
void ledger_begin_outage(void);
void ledger_end_outage(void);
bool ledger_has_outage_since(int64_t ms);

struct totals {
    size_t n_accepted;
    size_t n_started;
    size_t by_state[TP_KILLED + 1]; /* under 0, those whose client did not live to hear */
};

/* Checks every entry. A task may start late, so call it when no worker is left. */
struct totals ledger_audit(void);
void ledger_print(const struct totals *totals);

/* A number from the environment. */
uint32_t setting(const char *name, uint32_t otherwise);

/* Waits until a step that began after this call has been counted. False if none is, in good time.
 */
bool await_growth(board_word *count);
