/* libevent, in the daemon's own terms: instants, and events that are freed once. */
#pragma once

#include <event2/event.h>

#include "proto/base/clock.h"
#include "proto/base/error.h"

/* Every event is made by one of these three, and freed by loop_forget. */
struct event *loop_new_event(struct event_base *base, int fd, short what,
                             event_callback_fn callback, void *argument);

static inline struct event *loop_new_timer(struct event_base *base, event_callback_fn callback,
                                           void *argument)
{
    return loop_new_event(base, -1, 0, callback, argument);
}

/* Calls `callback` whenever `fd` is readable, or with EV_SIGNAL whenever that signal comes. */
tp_status loop_watch(struct event_base *base, int fd, short what, event_callback_fn callback,
                     void *argument, struct event **event);

void loop_forget(struct event **event);

/* Needs no memory. */
void loop_set_timer(struct event *timer, int64_t instant);

/* Until event_base_loopbreak. A callback's system calls may be interrupted by SIGALRM. */
tp_status loop_run(struct event_base *base);

/* For the rest of a block that opens files: on a network's file system, a tick would begin a slow
 * call anew, again and again. Such a block must close nothing that a peer has passed. */
#define WITHOUT_TICK \
    __attribute__((cleanup(loop_resume_tick_at))) const bool was_ticking = loop_pause_tick()
bool loop_pause_tick(void);
void loop_resume_tick_at(const bool *was_ticking);
