/* A running task as the parent of the scopes that it opens, and as the child of its own.
 *
 * The locks are taken in this order: the station's, a family's, a pool's. */
#pragma once

#include "client/station/context.h"
#include "client/task/state.h"

struct family {
    _Atomic size_t n_references; /* its task, its scopes, and the families of their tasks */

    /* Where its task is, if that is in a pool of this process. They are only ever compared. */
    const tp_pool *pool;
    const tp_scope *scope;
    uint64_t ticket;
    struct family *parent;

    pthread_mutex_t lock;
    tp_context *_Atomic context; /* until the task has returned */
    struct list scopes;          /* that are open */
    struct belonging belonging;
    struct hearer hearer;
    bool is_heard; /* by the herald, from its first scope on */
};

/* Made when it is first asked for; NULL without memory. The caller holds no pool's lock. */
struct family *family_of(tp_context *context);
void family_put(struct family *family);

/* Both are called without the pool's lock, and the second for any scope, any number of times. */
void family_add_scope(struct family *family, tp_scope *scope);
void family_remove_scope(tp_scope *scope);

/* Whether the family's task or one of its ancestors is in `pool`; and, where they are given, in
 * `scope` and `task`. */
bool family_is_within(const struct family *family, const tp_pool *pool, const tp_scope *scope,
                      const tp_task *task);
