#include "client/runtime/handles.h"

#include <inttypes.h>
#include <search.h>
#include <sys/random.h>

#include "proto/base/error.h"

static int compare(const void *one, const void *other)
{
    int64_t left = ((const struct handle *)one)->number;
    int64_t right = ((const struct handle *)other)->number;

    return (left > right) - (left < right);
}

void handles_init(struct handles *handles)
{
    *handles = (struct handles){0};
    list_init(&handles->providers);
}

/* From 1 to 2^62, which leaves as many again to count through. */
static tp_status choose_first(struct handles *handles)
{
    uint64_t bits;

    if (getrandom(&bits, sizeof bits, 0) != sizeof bits)
        return error_system(TP_INTERNAL_ERROR, "cannot get random bytes");
    handles->first = handles->next = (int64_t)(bits >> 2) + 1;
    return TP_OK;
}

tp_status handles_add(struct handles *handles, struct handle *handle)
{
    tp_status status = handles->first == 0 ? choose_first(handles) : TP_OK;

    if (status != TP_OK)
        return status;
    handle->number = handles->next++;
    return tsearch(handle, &handles->tree, compare) ? TP_OK : error_no_memory();
}

void handles_remove(struct handles *handles, struct handle *handle)
{
    (void)tdelete(handle, &handles->tree, compare);
}

tp_status handles_find(struct handles *handles, int64_t number, bool is_ticket,
                       struct handle **handle)
{
    struct handle **found = tfind(&(struct handle){.number = number}, &handles->tree, compare);
    const char *noun = is_ticket ? "request" : "provider";

    if (found && (*found)->is_ticket == is_ticket) {
        *handle = *found;
        return TP_OK;
    }
    if (found || number <= 0)
        return error_set(TP_STALE_CAPABILITY, "%" PRId64 " is not the handle of a %s", number,
                         noun);
    if (number < handles->first || number >= handles->next)
        return error_set(TP_WRONG_OWNER, "the %s %" PRId64 " is not one of this runtime's", noun,
                         number);
    return error_set(TP_STALE_CAPABILITY, "the %s %" PRId64 " has been %s", noun, number,
                     is_ticket ? "released, or its provider closed" : "closed");
}
