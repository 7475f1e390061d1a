/* A trial measures one subject once, in a process of its own, and exits on any failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include <taskpool.h>

enum {
    MAX_TRIALS = 30,
    NAP_MS = 10,
    RALLY = 1000, /* round trips between lightweight tasks that are timed as one */
};

struct trial {
    const char *subject;
    const char *variant;
    void (*measure)(const struct trial *trial, double seconds);
    const struct echo *echo;     /* NULL: the one in the subject's module */
    const struct stream *stream; /* likewise */
    const struct queue *queue;   /* likewise */
    const struct chore *chore;
    void (*step)(size_t size); /* for a subject that needs no other process */
    const char *module;        /* the subject's, if that has another name */
    bool is_tuned;             /* a peer that departs from its defaults */
    void (*tune)(void);        /* optional, and called first */
    size_t size;
    unsigned window;
    unsigned workers;
    __typeof__(tp_pool_process) *pool; /* NULL: tp_pool_process */
    unsigned clients;                  /* of a named pool, in place of that */
    unsigned hosts;                    /* of a remote pool, likewise; each has the workers */
    unsigned tasks_per_worker;
    unsigned capacity; /* of a queue, in values */
    unsigned members;  /* of the hub that receives, or 0 for none */
    bool is_tight;     /* the admission is the window, however small */
    bool has_no_deadline;
    bool naps;           /* a worker sleeps for NAP_MS before it answers */
    bool builds_values;  /* a sender makes each value anew */
    unsigned max_rounds; /* for a trial that is slow and steady */
    const char *const *command;
};

struct bench_case {
    const char *name;
    struct trial trials[MAX_TRIALS + 1];
};

/* The second are run only when they are named, one by one or as "sweeps". */
extern const struct bench_case bench_cases[];
extern const struct bench_case sweep_cases[];

/* Adds a figure to the trial's result. Both texts must be static; the name may be NULL. */
void report(const char *name, double value, const char *unit);

/* A peer with libraries of its own is a module, so that our workers do not load them. */
const void *find_in_module(const struct trial *trial, const char *symbol);

void measure_roundtrip(const struct trial *trial, double seconds);
void measure_roundtrip_onecore(const struct trial *trial, double seconds);
void measure_roundtrip_busy(const struct trial *trial, double seconds);
void measure_roundtrip_cold(const struct trial *trial, double seconds);
void measure_tasks(const struct trial *trial, double seconds);
void measure_flow(const struct trial *trial, double seconds);
void measure_bytes(const struct trial *trial, double seconds);
void measure_commands(const struct trial *trial, double seconds);
void measure_startup(const struct trial *trial, double seconds);
void measure_respawn(const struct trial *trial, double seconds);
void measure_respawn_processpool(const struct trial *trial, double seconds);
void measure_footprint(const struct trial *trial, double seconds);
void measure_stream(const struct trial *trial, double seconds);
void measure_records(const struct trial *trial, double seconds);
void measure_values(const struct trial *trial, double seconds);
void measure_queue(const struct trial *trial, double seconds);
void measure_fibers(const struct trial *trial, double seconds);
void measure_goroutines(const struct trial *trial, double seconds);
void measure_rexx_roundtrip(const struct trial *trial, double seconds);
void measure_rexx_bytes(const struct trial *trial, double seconds);
void measure_rexx_stream(const struct trial *trial, double seconds);
void skip_rexx(const struct trial *trial, double seconds);
void measure_clients(const struct trial *trial, double seconds);
void measure_parked(const struct trial *trial, double seconds);
void measure_cancel_scope(const struct trial *trial, double seconds);
void measure_cancel_each(const struct trial *trial, double seconds);
void measure_chore(const struct trial *trial, double seconds);
void measure_shell(const struct trial *trial, double seconds);
