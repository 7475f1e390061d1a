/* A stack of its own, and the switch from one to another on the same thread. */
#pragma once

#include <setjmp.h>
#include <stdatomic.h>

#include <taskpool/worker.h>

#include "proto/base/error.h"
#include "proto/base/heap.h"
#include "proto/base/list.h"

struct fiber {
    jmp_buf registers;
    tp_context *task;
    struct error_state error;
    void (*start)(struct fiber *fiber); /* until it has begun; never returns */
    uint8_t *mapping;                   /* NULL for the thread's own stack, or none */
    const void *stack;
    size_t stack_size;
    uintptr_t depth; /* about where the stack ended at its last switch */
    void *sanitizer_state;
    struct fiber *left_behind; /* by the switch to it, for a sanitizer */

    /* The scheduler's. */
    struct scheduler *scheduler;
    struct list link; /* in scheduler.runnable */
    struct heap_entry timer;
    bool is_parked;
    _Atomic bool is_mailed;
    struct fiber *next_mailed;
};

/* The fiber begins a block of `size` zeroed bytes, which shares its pages with the top of the
 * stack. NULL without memory. */
struct fiber *fiber_new(size_t size, void (*start)(struct fiber *fiber));

/* One with no stack, which can be woken but not switched to. */
struct fiber *fiber_new_stackless(size_t size);
void fiber_free(struct fiber *fiber);

/* Stands for the calling thread's own stack. */
void fiber_init_home(struct fiber *home);

/* Gives TP_OK when another switches back to `from`. Each return after a switch is mispredicted, so
 * the callers make this their tail call, and it has their type. */
tp_status fiber_switch(struct fiber *from, struct fiber *to);

/* Gives back the pages that a deep call has left, of a fiber that is not running. */
void fiber_trim(struct fiber *fiber);

bool fiber_guards(const struct fiber *fiber, const void *address);
