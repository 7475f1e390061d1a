/* What every part of the supervisor needs of the process that it runs in. */
#pragma once

#include <sys/resource.h>

#include "daemon/config/config.h"
#include "daemon/history.h"
#include "daemon/log.h"
#include "daemon/objects.h"
#include "daemon/reaper.h"
#include "daemon/user.h"

struct host {
    struct event_base *base;
    struct config *config; /* a reload replaces it */
    struct log log;
    struct users users;
    struct reaper reaper;
    struct objects objects;
    struct list pools;
    struct list exporters;
    void (*on_pool_gone)(void *subject);
    void *subject;
    struct history history;
    struct rlimit open_files; /* as it was before we raised it */
};

/* Leaves descriptor `kept` open, or none if it is -1. */
tp_status host_init(struct host *host, int kept, bool is_quiet);
void host_deinit(struct host *host);
