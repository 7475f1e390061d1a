/* Starts a seat's next worker process, with its boards, its assignment and its output. */
#pragma once

#include "daemon/seat.h"

/* `on_readable` is called with the seat when the worker has spoken. After a failure, the seat is
 * left with whatever had been opened for it. */
tp_status hire_worker(struct seat *seat, event_callback_fn on_readable);
