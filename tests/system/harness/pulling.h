/* A worker that pulls its tasks, and runs the test's targets for them. It has some of its own:
 *
 *   arguments     returns the factory arguments
 *   end_with      ends with the code that the request is, and the message "as asked"
 *   misuse        succeeds if each call that is out of turn is refused
 *   walk_out      returns from `pull_targets` with the task in hand
 *   end_thread    calls pthread_exit */
#pragma once

#include "tests/system/harness/targets.h"

void pull_targets(tp_worker *worker, void *unused);
