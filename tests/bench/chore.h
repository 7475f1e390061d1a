/* A subject that is one thing done over and over, in the trial's own process. */
#pragma once

#include "tests/bench/trial.h"

struct chore {
    void (*start)(const struct trial *trial); /* may be NULL, like the last */
    /* Gives how many items it has done. */
    size_t (*step)(const struct trial *trial);
    void (*stop)(void);
};

/* On a pool, with the trial's `size` as a count. */
extern const struct chore short_scopes, open_scopes, joined_children, submitting_threads;
extern const struct chore busy_tasks, mixed_tasks, busy_loops, mixed_loops;
extern const struct chore nested_echo, integers_echo, records_echo;

/* Made and given up. */
extern const struct chore pool_lives, attachments, endpoint_lives, channel_lives, buffer_lives;
extern const struct chore process_lives, thread_lives, shared_memory_lives;

/* With nobody else there. */
extern const struct chore our_mutex, robust_mutex, our_select, kernel_poll;

tp_status run_work(tp_context *context, const tp_value *request, tp_value **result);
