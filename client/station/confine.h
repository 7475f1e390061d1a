/* A worker process's own limits. One that runs functions enters them itself, before its first task.
 * One that runs commands stays outside, and each command enters them on its way to exec. */
#pragma once

#include <stdbool.h>

#include "client/station/post.h"

/* Call it once the station is open, and before any thread is started. */
tp_status confine_worker(const Control__Assignment *assignment);

/* A named pool's lanes come and go, and are to take nothing from a task's address space. So under
 * such a limit, room is reserved for them, and this makes that reserve larger or smaller. */
void confine_reserve(int64_t change);

/* Around each task, in a worker that has orders. The second retires one that is worn out. */
void confine_before_task(const struct post *post);
void confine_after_task(const struct post *post);

/* For the child of a vfork. It sets errno. */
bool confine_command(void);

/* NULL in a worker with no limits. */
const Control__Confinement *confine_orders(void);
