/* The loop, turned by the caller. */
#pragma once

#include <taskpool/pull.h>

#include "client/worker/loop.h"

struct tp_worker {
    struct loop *loop;
    struct crew *own_crew; /* in the one that tp_worker_open gave */
    bool has_job;
    bool is_over;
    tp_job job;
    char target[TP_MAX_NAME_SIZE + 1];
};

/* Of a station whose workers pull. */
extern const tp_target *const no_target_lists[];

tp_status pull_read_options(const tp_pull_options *given, tp_pull_options *options);

/* Runs the station's `serve` until the worker is retired. */
void pull_serve(tp_worker *worker);

/* For a thread that has been ended. */
void pull_fail_job(tp_worker *worker);
