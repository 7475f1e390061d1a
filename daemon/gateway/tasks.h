/* Pools, scopes and tasks. As in objects.h, a function that gives TP_OK has taken its call. */
#pragma once

#include "daemon/gateway/calls.h"

/* Takes the pool, even on failure. */
tp_status tasks_add_pool(struct call *call, tp_pool *opened);
tp_status tasks_open_scope(struct call *call);
tp_status tasks_finish_scope(struct call *call);
tp_status tasks_submit(struct call *call);

/* For a submit that has its task. */
tp_status tasks_cancel(struct call *call, const tp_value *reason);

/* Answers for the tasks that have ended, and admits others in their place. */
void tasks_collect(void);
bool tasks_are_stirred(void);
