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
void loop_work(struct loop *loop);

/* The same loop in steps, for those that turn it themselves: pull.c and relay.c. */
enum taking {
    TOOK_NONE,
    TOOK_AND_ENDED, /* as it was not to start */
    TOOK_AND_BEGAN,
};

bool loop_has_queue(struct loop *loop);
bool loop_can_take(struct loop *loop);
enum taking loop_begin_task(struct loop *loop, tp_context *context);
void loop_end_task(struct loop *loop, tp_context *context, const struct verdict *verdict,
                   const tp_value *result);
void loop_rest(struct loop *loop, int64_t alarm);
void loop_depart(struct loop *loop);

void loop_deinit(struct loop *loop);
