/* The one worker loop: take a task, run it, publish, and rest when there is none. */
#pragma once

#include "client/wait/wait.h"
#include "client/worker/juggler.h"
#include "client/worker/targets.h"

struct loop {
    struct chair chair;
    struct rota rota;
    struct targets targets;

    struct wait_habit habit;
    uint32_t backlog; /* the submitter's, at our last task */
    uint32_t last_body_size;
    uint32_t n_sleeps;
    uint32_t n_tasks_since_reaping;
    int64_t tidy_at;

    /* One or the other, as the pool has it. */
    tp_context context;
    struct juggler juggler;
};

/* Call loop_deinit even if it fails. */
tp_status loop_init(struct loop *loop, struct chair chair);

/* Returns when the supervisor retires or dismisses the worker. */
void loop_run(struct loop *loop);

/* The same loop, turned by its caller. The first returns with a task started in `loop->context`,
 * or false where loop_run would return. */
bool loop_pull(struct loop *loop, int64_t *roughly_now);
void loop_end_pulled(struct loop *loop, enum outcome outcome, int64_t *roughly_now);

void loop_deinit(struct loop *loop);
