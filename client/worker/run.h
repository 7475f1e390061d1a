#pragma once

#include "client/station/context.h"
#include "client/worker/proxy.h"
#include "client/worker/targets.h"

/* Runs the task in `context->taken`, unless it has been stopped, publishes how it went and lets go
 * of it. One reading of the coarse clock serves the end of a task and the start of the next. */
void run_task(tp_context *context, struct targets *targets, int64_t *roughly_now);

/* The same in two halves, for a worker that pulls. The first gives false for a task that it has
 * concluded itself. */
bool run_begin(tp_context *context, int64_t *roughly_now);
void run_end_pulled(tp_context *context, enum outcome outcome, int64_t *roughly_now);

/* The second half in two steps, for a proxy, which may have to wait for room between them. */
void run_clock_out(tp_context *context, struct verdict *verdict);
void run_conclude(tp_context *context, const struct verdict *verdict);

/* Concludes a task that will never return. */
void run_fail_for_lost_thread(tp_context *context);
