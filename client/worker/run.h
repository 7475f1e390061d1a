#pragma once

#include "client/station/context.h"
#include "client/worker/targets.h"

struct verdict {
    enum outcome outcome;
    enum stop stop;
    int64_t ended_at;
};

/* Runs the task in `context->taken`, unless it has been stopped, publishes how it went and lets go
 * of it. One reading of the coarse clock serves the end of a task and the start of the next. */
void run_task(tp_context *context, struct targets *targets, int64_t *roughly_now);

/* The same in steps, for a worker that pulls and for a proxy. The first gives false for a task that
 * it has concluded itself. The last borrows the result, which may be NULL. */
bool run_begin(tp_context *context, int64_t roughly_now);
void run_clock_out(tp_context *context, struct verdict *verdict);
void run_conclude(tp_context *context, const struct verdict *verdict, const tp_value *result);

/* Gives a failure its message, unless the task has. */
enum outcome run_explain(tp_context *context, enum outcome outcome);

/* Concludes a task that will never return. */
void run_fail_for_lost_thread(tp_context *context);
