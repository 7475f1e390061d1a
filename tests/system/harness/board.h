/* The board is a file that a test shares with its workers, beside the product. On it each task
 * records that it ran, and waits at a gate until the test lets it go on. */
#pragma once

#include <stdatomic.h>

#include <taskpool.h>

#define BOARD_VARIABLE "TEST_BOARD"

enum {
    MAX_JOBS = 65536
};

typedef _Atomic uint32_t board_word;

struct job {
    board_word runs;
    board_word held;
    board_word saw_stop;
    board_word has_run_wild;
    _Atomic pid_t pid;
    tp_task *task; /* the controller's */
};

/* What the fixture program does before it calls tp_worker_main. */
enum startup {
    STARTUP_NORMAL,
    STARTUP_EXIT,
    STARTUP_CRASH,
    STARTUP_HANG,
    STARTUP_TARGET_WITHOUT_RUN,
    STARTUP_TARGET_TWICE,
};

struct board {
    board_word job_count;
    board_word instances_made;
    board_word instances_destroyed;
    board_word startup;
    board_word program_starts;
    board_word manner; /* in which a wild task does its damage */
    board_word ready;  /* for another process or thread to signal the test */
    _Atomic pid_t heir;
    uint8_t reference[TP_REFERENCE_SIZE]; /* for other processes to attach by */
    struct job jobs[MAX_JOBS];
};

/* Mapped on first use. */
struct board *board(void);

/* Zeroed memory that all the test's processes find by this name. What damages shared memory spares
 * it, like the board. */
void *map_scratch(const char *name, size_t size);

void word_add(board_word *word, int amount);

/* Sleeps while the word is `value`, for `wait_ms` at most. It may return early. */
void word_sleep(board_word *word, uint32_t value, int64_t wait_ms);
