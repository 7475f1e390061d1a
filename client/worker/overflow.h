/* In a worker process, a lightweight task that runs into its guard leaves word on the board, and
 * then dies as it would have. A program that is no worker keeps its own signals. */
#pragma once

#include <signal.h>

#include "client/station/station.h"

/* Says that this process is a worker, and where to leave word. */
void overflow_report_to(const struct chair *chair);

/* For each thread that runs fibers: gives it a stack for the handler, unless it has one. */
void overflow_watch(stack_t *signal_stack);
void overflow_unwatch(stack_t *signal_stack);
