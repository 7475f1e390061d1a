/* The shared lock names only the hold. Which of its threads or tasks is the owner is private. */
#include <taskpool/sync.h>

#include "client/object/handle.h"
#include "client/wait/scheduler.h"
#include "proto/base/step.h"
#include "proto/object/sync.h"

struct mutex {
    struct attachment attachment;
    const void *_Atomic owner;              /* a current_identity, or NULL */
    const tp_mutex *_Atomic locked_through; /* likewise */
    struct belonging belonging;             /* of its owner */
};

struct tp_mutex {
    struct object_handle handle;
};

static struct mutex *mutex_of(const struct object_handle *handle)
{
    return container_of(handle->attachment, struct mutex, attachment);
}

static void release(struct mutex *mutex, bool has_died)
{
    list_unlink(&mutex->belonging.link);
    atomic_store_explicit(&mutex->owner, NULL, memory_order_relaxed);
    atomic_store_explicit(&mutex->locked_through, NULL, memory_order_relaxed);
    if (!*mutex->attachment.is_here || attachment_is_dropped(&mutex->attachment))
        return;
    attachment_pin(&mutex->attachment);
    if (has_died)
        atomic_fetch_or(&mutex->attachment.header->state, MUTEX_OWNER_DIED);
    line_unlock(&mutex->attachment, SIDE_SYNC, false);
    attachment_unpin(&mutex->attachment);
}

static void let_go(struct belonging *belonging, bool has_failed)
{
    (void)has_failed;
    release(container_of(belonging, struct mutex, belonging), true);
}

static void abandon(struct object_handle *handle)
{
    if (mutex_of(handle)->locked_through == container_of(handle, tp_mutex, handle))
        release(mutex_of(handle), true);
}

static const struct object_class class = {.kind = CONTROL__OBJECT_KIND__MUTEX,
                                          .name = "mutex",
                                          .size = sizeof(struct mutex),
                                          .handle_size = sizeof(tp_mutex),
                                          .abandon = abandon};

tp_status tp_mutex_new(tp_runtime *runtime, const tp_object_options *options, tp_mutex **mutex)
{
    return handle_create(&class, runtime, 0, options, mutex);
}

tp_status tp_mutex_reference(tp_mutex *mutex, tp_value **reference)
{
    return handle_reference(mutex, TP_DUPLEX, reference);
}

tp_status tp_mutex_from_reference(tp_runtime *runtime, const tp_value *reference, tp_mutex **mutex)
{
    return handle_attach(&class, runtime, reference, mutex);
}

tp_status tp_context_mutex(tp_context *context, const tp_value *reference, tp_mutex **mutex)
{
    return handle_attach_for_task(&class, context, reference, mutex);
}

void tp_mutex_free(tp_mutex *mutex)
{
    handle_free(mutex);
}

static bool is_mine(const struct mutex *mutex)
{
    return atomic_load_explicit(&mutex->owner, memory_order_relaxed) == current_identity();
}

tp_status tp_mutex_lock(tp_mutex *mutex, int64_t wait_ms)
{
    tp_status status = handle_check(mutex, 0);

    if (status != TP_OK || (status = block_check(wait_ms)) != TP_OK)
        return status;
    struct mutex *shared = mutex_of(&mutex->handle);
    _Atomic uint32_t *state = &shared->attachment.header->state;
    if (is_mine(shared))
        return error_literal(TP_WOULD_DEADLOCK, "the caller holds the mutex already");
    if (attachment_is_lost(&shared->attachment))
        return error_supervisor_lost(&shared->attachment);
    struct list *belongings = current.task ? &current.task->belongings : belongings_of_thread();
    if (!belongings)
        return error_system(TP_RESOURCE_EXHAUSTED, "cannot keep track of the thread's mutexes");
    /* A task that unlocks and locks again without parking would starve the one that it woke. */
    if (current.fiber && wait_ms != 0 &&
        shared->attachment.lines[SIDE_SYNC][AWAIT_LOCK].source.n_woken > 0)
        fiber_yield(current.fiber);
    status = line_lock(&shared->attachment, SIDE_SYNC, wait_ms, current.task);
    if (status == TP_WOULD_BLOCK)
        return wait_ms == 0 ? error_literal(TP_WOULD_BLOCK, "the mutex is held")
                            : error_timed_out(wait_ms);
    if (status != TP_OK)
        return status;

    STEP("mutex.locked");
    atomic_store_explicit(&shared->owner, current_identity(), memory_order_relaxed);
    atomic_store_explicit(&shared->locked_through, mutex, memory_order_relaxed);
    shared->belonging.let_go = let_go;
    list_insert_after(belongings, &shared->belonging.link);
    if (!(atomic_load(state) & MUTEX_OWNER_DIED))
        return TP_OK;
    atomic_fetch_and(state, ~(uint32_t)MUTEX_OWNER_DIED);
    STEP("mutex.death_heard");
    return error_literal(TP_OWNER_DIED,
                         "the mutex is yours, but its last owner ended without unlocking it");
}

tp_status tp_mutex_unlock(tp_mutex *mutex)
{
    tp_status status = handle_check(mutex, 0);

    if (status != TP_OK)
        return status;
    struct mutex *shared = mutex_of(&mutex->handle);
    if (!is_mine(shared))
        return error_literal(TP_WRONG_OWNER, "the caller does not hold the mutex");
    release(shared, false);
    return TP_OK;
}

tp_status tp_mutex_with(tp_mutex *mutex, tp_status (*function)(void *argument, bool owner_died),
                        void *argument, int64_t wait_ms)
{
    tp_status status = function ? tp_mutex_lock(mutex, wait_ms) : error_null("the function");

    if (status != TP_OK && status != TP_OWNER_DIED)
        return status;
    status = function(argument, status == TP_OWNER_DIED);
    if (is_mine(mutex_of(&mutex->handle)))
        release(mutex_of(&mutex->handle), false);
    return status;
}
