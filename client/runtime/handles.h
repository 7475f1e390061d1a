/* The numbers by which a runtime's providers and requests are known.
 *
 * They count up from a random start and are never used again. So a number alone tells whether it
 * is live, stale or another runtime's, and nothing is kept of what has gone. */
#pragma once

#include <taskpool/provider.h>

#include "proto/base/list.h"
#include "proto/base/lock.h"

struct handle {
    int64_t number;
    tp_provider *provider; /* that it stands for, or whose request it stands for */
    bool is_ticket;
};

/* The calls below need the lock. An object outlives its handle, so the lock keeps it alive. */
struct handles {
    struct lock lock;
    void *tree; /* of tsearch */
    int64_t first;
    int64_t next;
    struct list providers;
};

void handles_init(struct handles *handles);
tp_status handles_add(struct handles *handles, struct handle *handle);
void handles_remove(struct handles *handles, struct handle *handle);
tp_status handles_find(struct handles *handles, int64_t number, bool is_ticket,
                       struct handle **handle);

/* For the runtime's end, once its local tasks are gone. Called without the lock. */
void providers_close_all(struct handles *handles);
