/* What this thread is running. */
#pragma once

#include <taskpool/worker.h>

struct current {
    tp_context *task;    /* whose stop ends its waits; NULL on a thread that is no worker */
    struct fiber *fiber; /* NULL on the thread's own stack */
};

extern _Thread_local struct current current;

/* Tells apart all tasks, and all threads outside a task. */
static inline const void *current_identity(void)
{
    return current.task ? (const void *)current.task : &current;
}
