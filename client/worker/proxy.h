/* What a worker of lightweight tasks has in place of targets, when its tasks run somewhere else.
 * The loop calls these on its own thread. */
#pragma once

#include "client/station/context.h"
#include "client/wait/scheduler.h"

struct proxy {
    void (*begin)(struct scheduler *scheduler);

    /* A task is taken only while this holds, so the rest stay queued. */
    bool (*has_room)(void);

    /* Once the task's request has been read. The fiber has no stack, and is only for waking. */
    void (*send)(tp_context *context, struct fiber *fiber);

    /* Whenever the fiber is woken. The result goes in the context's reply. */
    bool (*has_ended)(tp_context *context, enum outcome *outcome);

    /* `has_queue` says that tasks wait to be taken. The first ends a rest. The second is called
     * at each turn of the loop, and gives when the next is due. */
    bool (*has_news)(bool has_queue);
    int64_t (*attend)(bool has_queue);
};
