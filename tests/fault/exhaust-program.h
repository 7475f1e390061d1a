/* A program that uses the library while something runs short, and tries again until all has worked.
 * It prints each error that it meets, and exits with 1 if anything is lost, repeated or wrong. */
#pragma once

#include <taskpool.h>

#include "proto/base/cleanup.h"

DEFINE_CLEANUP(tp_value *, tp_value_free)
DEFINE_CLEANUP(tp_scope *, tp_scope_free)
DEFINE_CLEANUP(tp_pool *, tp_pool_close)

#define VALUE AUTO(tp_value_free) tp_value
#define OPTIONS(type, ...) (&(type){.size = sizeof(type), __VA_ARGS__})

/* Makes the call again after TP_RESOURCE_EXHAUSTED, so such a failure must have changed nothing.
 * After any other, the whole scene is given up. */
#define TRY(call)                                  \
    do {                                           \
        tp_status tried;                           \
        while ((tried = (call)) != TP_OK)          \
            if (!is_worth_repeating(#call, tried)) \
                return tried;                      \
    } while (0)

#define REQUIRE(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))

enum {
    PATIENCE_MS = 30000,
    LARGE = 300000, /* too large for a slot, or for a channel's first ring */
};

extern tp_runtime *runtime;

bool is_worth_repeating(const char *call, tp_status status);
_Noreturn void give_up(const char *file, int line, const char *what);

tp_status make_large(tp_value **value);

/* Gives TP_TASK_FAILURE, and prints the task's message, unless it ends in this state. */
tp_status await_end(tp_task *task, tp_state wanted, const tp_completion **done);

tp_status serve_objects(tp_context *context, const tp_value *request, tp_value **result);
tp_status play_objects(tp_pool *pool);
