/* A runtime's view of a channel, a mutex, a wait group or an atomic, which all its handles share.
 * So ten thousand tasks on one channel are one hold and one mapping.
 *
 * Its own waiters stand in lines, and are woken one by one. Other processes know only that somebody
 * here waits, and tell every process that does. So a waiter that dies or is stopped swallows no
 * wake-up. A local object is the same over private memory, with no hold and nobody else to tell. */
#pragma once

#include <taskpool/channel.h>

#include "client/object/hold.h"
#include "client/runtime/directory.h"
#include "client/wait/block.h"

struct object_handle;

struct object_class {
    Control__ObjectKind kind;
    const char *name;
    size_t size;        /* of what begins with the attachment */
    size_t handle_size; /* of what begins with the handle */

    /* All may be NULL. */
    tp_status (*init)(struct attachment *attachment);
    void (*deinit)(struct attachment *attachment);
    void (*abandon)(struct object_handle *handle); /* it is about to be freed */
    /* How many of those who wait for the side's position could go on. */
    size_t (*supply)(const struct attachment *attachment, enum side side);
};

struct line {
    struct source source;
    struct attachment *attachment;
    enum side side;
    enum awaited awaited;
    struct wait_habit habit;
};

struct attachment {
    struct object_header *header;
    const volatile bool *is_here;
    const struct object_class *class;
    struct hold hold;        /* with no link if it is local */
    struct line lines[2][2]; /* as the header's sleepers */

    struct mapping mapping;
    struct directory *directory;
    size_t n_references;
    _Atomic uint32_t n_pins;
    bool is_listed;
    struct directory_entry entries[TP_DUPLEX]; /* by rights, less one */
};

tp_status attachment_create(const struct object_class *class, tp_runtime *runtime, size_t size,
                            const tp_object_options *options, struct attachment **made);
tp_status attachment_find(const struct object_class *class, tp_runtime *runtime,
                          const struct reference *reference, struct attachment **found);
void attachment_get(struct attachment *attachment);
void attachment_put(struct attachment *attachment);

tp_status attachment_reference(struct attachment *attachment, uint32_t rights,
                               tp_value **reference);

static inline bool attachment_is_local(const struct attachment *attachment)
{
    return !attachment->hold.link;
}

/* Nobody would tell us of a death any more. */
static inline bool attachment_is_lost(const struct attachment *attachment)
{
    return attachment->hold.link &&
           atomic_load_explicit(&attachment->hold.link->is_lost, memory_order_relaxed);
}

/* The supervisor lives, and has taken us for dead: our slot, and our lock, may be another's. */
static inline bool attachment_is_dropped(const struct attachment *attachment)
{
    return attachment_is_lost(attachment) &&
           !hold_has_standing(&attachment->hold, attachment->header);
}

/* Around a change that lets a waiter go on, who may then free the last handle at once. */
static inline void attachment_pin(struct attachment *attachment)
{
    atomic_fetch_add_explicit(&attachment->n_pins, 1, memory_order_relaxed);
}

static inline void attachment_unpin(struct attachment *attachment)
{
    atomic_fetch_sub_explicit(&attachment->n_pins, 1, memory_order_release);
}

#define error_supervisor_lost(attachment)                                                \
    error_set(TP_PROVIDER_FAILURE, "the %s's supervisor is lost, or its runtime closed", \
              (attachment)->class->name)
#define error_overwritten_object(attachment)                                          \
    error_set(TP_PROVIDER_FAILURE, "a holder has overwritten the %s's shared memory", \
              (attachment)->class->name)
