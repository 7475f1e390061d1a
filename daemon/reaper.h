/* The supervisor's children. It is a subreaper, so whatever a dead worker leaves behind becomes its
 * child too: a stray, which it kills. It signals only children that it has not reaped, whose
 * numbers cannot have passed to another process. */
#pragma once

#include <sys/types.h>

#include "daemon/loop.h"
#include "proto/base/list.h"

struct child {
    pid_t pid;          /* 0 once it is reaped */
    struct child *next; /* in its chain */
    int status;
    struct list dead_link; /* in reaper.dead */
    /* Called once it has been reaped and the strays are gone, or are slow to go. */
    void (*on_end)(struct child *child);
};

struct reaper {
    struct child *chains[256]; /* by pid. A child is running by then, so adding it must not fail. */
    bool was_blind;            /* it could not list the strays, and is to try again */
    struct list dead;
    pid_t *inherited; /* children from before our exec, which are not ours to kill */
    size_t n_inherited;
    struct event *on_signal;
    struct event *timer;
};

tp_status reaper_init(struct reaper *reaper, struct event_base *base);
void reaper_deinit(struct reaper *reaper);

void reaper_adopt(struct reaper *reaper, struct child *child, pid_t pid);
void reaper_kill(const struct child *child);
