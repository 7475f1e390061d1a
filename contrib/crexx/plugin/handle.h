/* What a Rexx object stands for. The VM copies objects on assignment, so their state is here, with
 * a count of holders. A handle never leaves the thread of its VM.
 *
 * The VM lets go of a register only when it uses it again. So that nothing closes at such a moment,
 * what is open is also held by the task or program that opened it. */
#pragma once

#include <sys/queue.h>

#include "native.h"

struct handle_type {
    const char *name;
    size_t size;
    /* Both are optional. The second is for one that is still open when its task ends. */
    void (*destroy)(void *handle);
    void (*outlive_task)(void *handle);
};

/* The first member of each kind. */
struct handle {
    const struct handle_type *type;
    size_t n_holders;
    bool is_pinned;
    LIST_ENTRY(handle) pinned_link;
};

/* Zeroed, and held by `into` alone. NULL without memory. */
void *handle_new(const struct handle_type *type, slot into);

/* Both take NULL. */
void *handle_hold(void *handle);
void handle_drop(void *handle);

/* `handle` points to a pointer to that kind. */
tp_status handle_get(slot from, const struct handle_type *type, void *handle);

/* From its opening to its close. */
void handle_pin(void *handle);
void handle_unpin(void *handle);

/* At the end of a task. */
void handles_unpin_all(void);
