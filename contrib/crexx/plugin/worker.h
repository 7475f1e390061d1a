/* This thread's VM as a worker, and the task that it has in hand. */
#pragma once

#include "native.h"

/* In a task, the worker's. Else the program's own, which is opened when first asked for. */
tp_status get_runtime(tp_runtime **runtime);

tp_status get_context(tp_context **context);

void worker_serve_on_thread(tp_worker *worker, void *unused);
