#include "handle.h"

#include <stdlib.h>

static _Thread_local LIST_HEAD(, handle) pinned;

void *handle_new(const struct handle_type *type, slot into)
{
    struct handle *handle = calloc(1, type->size);

    if (!handle)
        return NULL;
    handle->type = type;
    handle->n_holders = 1;
    return set_handle(into, handle) == TP_OK ? handle : NULL;
}

void *handle_hold(void *handle)
{
    if (handle)
        ((struct handle *)handle)->n_holders++;
    return handle;
}

void handle_drop(void *handle)
{
    struct handle *own = handle;

    if (!own || --own->n_holders > 0)
        return;
    if (own->type->destroy)
        own->type->destroy(own);
    free(own);
}

tp_status handle_get(slot from, const struct handle_type *type, void *handle)
{
    struct handle *found = get_handle(from);

    if (!found || found->type != type)
        return refuse(
            TP_INVALID_ARGUMENT,
            "the %s is undefined: it was never made, or was passed to a call that raised a signal",
            type->name);
    *(void **)handle = found;
    return TP_OK;
}

void handle_pin(void *handle)
{
    struct handle *own = handle_hold(handle);

    own->is_pinned = true;
    LIST_INSERT_HEAD(&pinned, own, pinned_link);
}

void handle_unpin(void *handle)
{
    struct handle *own = handle;

    if (!own->is_pinned)
        return;
    own->is_pinned = false;
    LIST_REMOVE(own, pinned_link);
    handle_drop(own);
}

void handles_unpin_all(void)
{
    for (struct handle *handle; (handle = LIST_FIRST(&pinned));) {
        if (handle->type->outlive_task)
            handle->type->outlive_task(handle);
        handle_unpin(handle);
    }
}
