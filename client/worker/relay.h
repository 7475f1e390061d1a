/* The loop, turned for a proxy. */
#pragma once

#include "client/worker/loop.h"

/* In place of loop_work. */
void relay_run(struct loop *loop);

/* From the proxy's `attend`: ends a task there and then, which spares its result a copy. False if
 * it has to wait, for room or for another's ending. */
bool relay_succeed(struct fiber *fiber, const tp_value *result);
