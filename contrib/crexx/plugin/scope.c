/* .taskscope. It holds every child for join(), and settles them all when it closes, so that no
 * child needs to hold it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pool.h"
#include "request.h"
#include "value.h"

struct scope {
    struct handle handle;
    tp_scope *scope; /* NULL once closed */
    struct request **children;
    size_t n_children;
    size_t capacity;
};

static tp_status wait_for_task(struct request *child, int64_t wait_ms,
                               const tp_completion **completion)
{
    return tp_task_wait(child->task, wait_ms, completion);
}

static tp_status cancel_task(struct request *child, const tp_value *reason)
{
    return tp_task_cancel(child->task, reason);
}

static void release_task(struct request *child)
{
    (void)tp_task_release(child->task);
}

static const struct request_kind task_kind = {wait_for_task, cancel_task, release_task};

/* All of them have ended. */
static tp_status settle_children(struct scope *scope)
{
    tp_status status = TP_OK;

    for (size_t i = 0; i < scope->n_children && status == TP_OK; i++) {
        struct request *child = scope->children[i];
        if (child->state == TP_STATE_NONE)
            status = request_settle(child, tp_task_completion(child->task));
    }
    return status;
}

static tp_status close_joined(struct scope *scope)
{
    tp_status status = settle_children(scope);

    if (status != TP_OK)
        return status;
    for (size_t i = 0; i < scope->n_children; i++)
        scope->children[i]->is_live = false;
    tp_scope_free(scope->scope);
    scope->scope = NULL;
    handle_unpin(scope);
    return TP_OK;
}

static tp_status abort_scope(struct scope *scope, const tp_value *reason)
{
    if (!scope->scope)
        return TP_OK;

    tp_status status = tp_scope_abort(scope->scope, reason);
    return status == TP_OK ? close_joined(scope) : status;
}

static void destroy(void *handle)
{
    struct scope *scope = handle;

    if (abort_scope(scope, NULL) != TP_OK)
        free(take_cause());
    for (size_t i = 0; i < scope->n_children; i++)
        handle_drop(scope->children[i]);
    free(scope->children);
}

static const struct handle_type scope_type = {"scope", sizeof(struct scope), destroy, NULL};

static tp_status get_open_scope(slot from, struct scope **scope)
{
    tp_status status = handle_get(from, &scope_type, scope);

    return status != TP_OK || (*scope)->scope ? status
                                              : refuse(TP_INVALID_ARGUMENT, "the scope is closed");
}

NATIVE(open_scope, ".void", INTO(taskscope) ",pool=" CLASS(taskpool) ",ms=.int,fails_fast=.int")
{
    struct scope *scope = handle_new(&scope_type, arg[0]);
    tp_pool *pool;
    tp_status status = scope ? get_open_pool(arg[1], &pool) : no_memory();

    if (status == TP_OK)
        status = (get_integer(arg[3]) ? tp_scope_failfast : tp_scope_collectall)(
            pool, get_integer(arg[2]), &scope->scope);
    if (status == TP_OK)
        handle_pin(scope);
    return status;
}

static bool make_room(struct scope *scope)
{
    if (scope->n_children < scope->capacity)
        return true;

    size_t capacity = 2 * scope->capacity + 8;
    struct request **children = reallocarray(scope->children, capacity, sizeof *children);
    if (children) {
        scope->children = children;
        scope->capacity = capacity;
    }
    return children != NULL;
}

NATIVE(submit, ".void",
       SELF(taskscope) ",target=" CLASS(tasktarget) ",request=" CLASS(channelvalue) "," INTO(task))
{
    struct target *target;
    struct scope *scope;
    tp_status status = get_open_scope(arg[0], &scope);

    if (status != TP_OK || (status = handle_get(arg[1], &target_type, &target)) != TP_OK)
        return status;
    struct request *child = request_new(&task_kind, NULL, arg[3]);
    if (!child || !make_room(scope))
        return no_memory();

    tp_submit_options options = {
        .size = sizeof options, .user_data = child, .factory_arguments = target->arguments};
    status = tp_scope_submit_with(scope->scope, target->name, get_value(arg[2]), &options,
                                  TP_FOREVER, &child->task);
    child->is_live = status == TP_OK;
    if (child->is_live)
        scope->children[scope->n_children++] = handle_hold(child);
    return status;
}

NATIVE(next, ".void", SELF(taskscope) ",ms=.int," INTO(completion))
{
    struct scope *scope;
    struct request *child;
    tp_task *task;
    tp_status status = get_open_scope(arg[0], &scope);

    /* A join has settled its children, but has not released those that may hold references. */
    do {
        if (status != TP_OK ||
            (status = tp_scope_next(scope->scope, get_integer(arg[1]), &task)) != TP_OK)
            return set_sentinel(arg[2], status);
        child = tp_task_user_data(task);
    } while (child->state != TP_STATE_NONE);
    status = request_settle(child, tp_task_completion(task));
    return status == TP_OK ? set_handle(arg[2], handle_hold(child)) : status;
}

/* Gives the number of children. */
NATIVE(join, ".int", SELF(taskscope))
{
    struct scope *scope;
    tp_status status = handle_get(arg[0], &scope_type, &scope);

    if (status == TP_OK && scope->scope &&
        (status = tp_scope_join(scope->scope, TP_FOREVER, NULL, NULL)) == TP_OK)
        status = settle_children(scope);
    return status == TP_OK ? set_integer(result, (int64_t)scope->n_children) : status;
}

NATIVE(child, ".void", SELF(taskscope) ",number=.int," INTO(completion))
{
    struct scope *scope;
    size_t index = (size_t)get_integer(arg[1]) - 1;
    tp_status status = handle_get(arg[0], &scope_type, &scope);

    if (status == TP_OK && index >= scope->n_children)
        return refuse(TP_INVALID_ARGUMENT, "the scope has no such child");
    return status == TP_OK ? set_handle(arg[2], handle_hold(scope->children[index])) : status;
}

NATIVE(cancel_scope, ".void", SELF(taskscope) ",reason=" CLASS(channelvalue))
{
    struct scope *scope;
    tp_status status = get_open_scope(arg[0], &scope);

    return status == TP_OK ? tp_scope_cancel(scope->scope, get_optional_value(arg[1])) : status;
}

NATIVE(abort_scope, ".void", SELF(taskscope) ",reason=" CLASS(channelvalue))
{
    struct scope *scope;
    tp_status status = handle_get(arg[0], &scope_type, &scope);

    return status == TP_OK ? abort_scope(scope, get_optional_value(arg[1])) : status;
}

NATIVE(close_scope, ".void", SELF(taskscope))
{
    struct scope *scope;
    tp_status status = get_open_scope(arg[0], &scope);

    return status == TP_OK ? abort_scope(scope, NULL) : status;
}

/* The library names the first cause by its message. */
static int code_of_cause(const struct scope *scope, const char *cause)
{
    for (size_t i = 0; i < scope->n_children; i++) {
        const struct request *child = scope->children[i];
        if (child->message && strcmp(cause, child->message) == 0)
            return child->error_code;
    }
    return TP_CODE_FAILED;
}

/* Gives the text of the TASK_FAILURE to raise, if there is one. */
NATIVE(finish, ".binary", SELF(taskscope))
{
    struct scope *scope;
    char *text;
    tp_status status = get_open_scope(arg[0], &scope);

    if (status != TP_OK)
        return status;
    if ((status = tp_scope_finish(scope->scope)) == TP_OK)
        return (status = close_joined(scope)) == TP_OK ? set_text(result, "") : status;
    if (status != TP_TASK_FAILURE)
        return status;

    AUTO(free) char *cause = take_cause();
    if ((status = close_joined(scope)) != TP_OK)
        return status;
    if (!cause || asprintf(&text, "%s status=%d", cause, code_of_cause(scope, cause)) < 0)
        return no_memory();
    status = set_text(result, text);
    free(text);
    return status;
}

NATIVE(ask, ".void", "")
{
    return refuse(TP_UNSUPPORTED_OPERATION, "ask() is reserved for services, and there are none");
}
