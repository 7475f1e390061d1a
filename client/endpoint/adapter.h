/* One process's adapter on an endpoint.
 *
 * Every call is a step that never blocks (bytes.c, values.c), made under one side's lock (side.h).
 * A step that cannot go on names its obstacle. A blocking call then waits for that to change
 * (block.c), and a started operation leaves it to the pump (operation.c). */
#pragma once

#include "client/object/hold.h"
#include "client/station/belonging.h"
#include "client/station/current.h"
#include "client/wait/wait.h"
#include "proto/base/cleanup.h"
#include "proto/object/endpoint.h"

/* Guarded by the side's lock in shared memory. Each side has its own cache lines, as its threads
 * do. */
struct cursor {
    APART uint64_t peer; /* the other side's position, when we last looked */
    uint32_t peer_commits;
    uint32_t pace; /* how many commits that look found, if they were small */
    bool has_role;
    const void *_Atomic borrower; /* the current_identity between a reserve or a peek and its end */
    size_t n_lent;
    bool wants_more; /* the last loan was given back unused */
    struct wait_habit habit;
};

/* A value larger than the capacity, on its way in. */
struct arrival {
    tp_value *value; /* followed by its document; or NULL */
    size_t size;     /* 0 until the header is there */
    size_t n_read;
    _Atomic bool is_parked; /* between steps; the adapter keeps the read lock meanwhile */
    _Atomic bool is_wanted; /* another of its threads has found the lock held, and can take over */
};

struct tp_endpoint {
    struct hold hold;
    struct mapping mapping;
    struct object_header *header;
    uint8_t *ring;
    size_t mask;
    size_t capacity; /* 0 for a null endpoint */
    _Atomic uint32_t n_cancels;
    uint8_t *_Atomic sink; /* what a null endpoint lends */

    struct cursor cursors[2];
    struct arrival arrival;

    struct agenda *_Atomic agenda; /* its operations, from the first that is started */
    struct source source;
    struct belonging belonging; /* if a task's context has attached it */
};

/* A wait for `*word` or the endpoint's state to differ from what the step saw. */
struct obstacle {
    bool may_pause; /* set by the caller: the step may linger for some microseconds */
    enum side side;
    enum awaited awaited;
    const _Atomic uint64_t *word;
    uint64_t seen;
    uint32_t state;
};

COLD tp_status adapter_refuse(const tp_endpoint *endpoint, uint32_t right, int64_t wait_ms);

/* How every public call begins. `right` may be 0. */
static inline tp_status adapter_check(const tp_endpoint *endpoint, uint32_t right, int64_t wait_ms)
{
    if (endpoint && *endpoint->hold.link->owner.is_here &&
        (endpoint->hold.rights & right) == right && wait_ms >= TP_FOREVER)
        return TP_OK;
    tp_status status = adapter_refuse(endpoint, right, wait_ms);
    return status != TP_OK ? status : TP_INVALID_ARGUMENT;
}

static inline struct bells adapter_bells(const tp_endpoint *endpoint)
{
    return hold_bells(&endpoint->hold);
}

void adapter_close(tp_endpoint *endpoint, bool is_abandoned);
