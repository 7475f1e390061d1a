/* Plays for a client, a pool of one worker and their supervisor. The client is a child of the test,
 * which directs, and which in a named pool is a second client. */
#pragma once

#include "tests/fault/steps/trial.h"

enum pool_kind {
    OF_PROCESSES, /* under a private supervisor; the rest have a daemon */
    OF_THREADS,
    OF_FIBERS,
    OF_NAMED_PROCESSES,
    OF_NAMED_THREADS,
    OF_NAMED_FIBERS,
    POOL_KINDS,
};

/* A cut's facts. First, the ends that the play's subject may come to if the worker or the
 * supervisor dies there. */
enum {
    SPARED = 1 << 0,  /* the next worker runs it; or it is lost, and has not run */
    TAKEN = 1 << 1,   /* its outcome is unknown, and it has not run */
    RAN = 1 << 2,     /* its outcome is unknown, and it has run */
    STOPPED = 1 << 3, /* it has run, and is cancelled */
    ENDED = 1 << 4,   /* as if nobody had died */
    ANY_END = SPARED | TAKEN | RAN | ENDED,

    TOO_LATE_TO_STOP = 1 << 5, /* it will start, whatever becomes of its client */
    NO_WORKER = 1 << 6,

    /* The kinds of pool that do not get there. */
    NOT_PRIVATE = 1 << 7,
    NOT_NAMED = 1 << 8,
    NOT_THREADS = 1 << 9,
    NOT_PLAIN_PRIVATE = 1 << 10, /* whose tasks are not lightweight */
};

struct task_play {
    const char *name;
    void (*perform)(void); /* in the client */
    struct outcome outcome;
    bool is_withdrawn; /* so the subject never runs */
    bool opens_gate;   /* the test does, once the client sleeps */
    bool fails_fast;
    bool kills;
    const struct cut *cuts;
};

struct task_stage {
    board_word cue;
    board_word go;
    board_word is_over;
    pid_t supervisor;
    pid_t first_worker;
    pid_t paused; /* a worker that is to go on when the trap has been set */
};

extern struct task_stage *task_stage;

#define TASK_PLAY ((const struct task_play *)trial->play)

void add_task_trials(const struct task_play *play, const char *file);
bool pool_is_of_a_daemon(void);
bool pool_has_a_name(void);

/* ---- in the client ---- */

extern tp_pool *client_pool;
extern tp_scope *client_scope;
extern struct job *subject;  /* NULL if no pool could be had */
extern struct job *follower; /* one that is queued behind it, if any */

_Noreturn void be_client(void);

/* False where the death excuses a failure. */
bool open_client_pool(void);

/* The same, and runs a task. */
void warm_up(void);

/* Returns once the trap is set. */
void cue_task_trap(void);
