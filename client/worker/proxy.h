/* What a worker of lightweight tasks has in place of targets, when its tasks run somewhere else.
 * The loop calls these on its own thread. */
#pragma once

#include "client/station/context.h"
#include "client/wait/scheduler.h"

struct proxy {
    void (*begin)(struct scheduler *scheduler);

    /* A task is taken only while this holds, so the rest stay queued. */
    bool (*has_room)(void);

    /* On the task's fiber, once its request has been read. */
    enum outcome (*perform)(tp_context *context);

    /* `has_queue` says that tasks wait to be taken. The second is called when the first holds,
     * before each rest, and at the instant that it last gave. */
    bool (*has_news)(bool has_queue);
    int64_t (*attend)(bool has_queue);
};
