/* A taken task's request, checked and in private memory. Only a large binary stays in place, since
 * nothing that its bytes turn into can mislead the worker. */
#pragma once

#include "proto/lane/lane.h"
#include "proto/value/value.h"

struct request {
    tp_value value;
    tp_value arguments;
    const char *name; /* not terminated, like the trace identity */
    size_t name_size;
    const char *trace;
    size_t trace_size;

    _Alignas(16) uint8_t small[REQUEST_INLINE_SIZE];
    uint8_t *large; /* kept from task to task */
    size_t large_capacity;
};

tp_status request_read(struct request *request, const struct lane *lane,
                       const struct request_slot *slot);

static inline void request_release(struct request *request)
{
    value_view_release(&request->value);
    value_view_release(&request->arguments);
}

bool request_is_swollen(const struct request *request);
void request_trim(struct request *request);
