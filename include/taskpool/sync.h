/* Mutexes, wait groups and atomic integers, for any threads, tasks and processes of one supervisor.
 * See tp_sync(3). Their handles, references, options and waits are as those of channels. */
#ifndef TASKPOOL_SYNC_H
#define TASKPOOL_SYNC_H

#include <taskpool/channel.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TP_PROVIDER_MUTEX 65538
#define TP_PROVIDER_WAIT_GROUP 65539
#define TP_PROVIDER_ATOMIC 65540

typedef struct tp_mutex tp_mutex;
typedef struct tp_wait_group tp_wait_group;
typedef struct tp_atomic tp_atomic;

tp_status tp_mutex_new(tp_runtime *runtime, const tp_object_options *options, tp_mutex **mutex);
tp_status tp_mutex_reference(tp_mutex *mutex, tp_value **reference);
tp_status tp_mutex_from_reference(tp_runtime *runtime, const tp_value *reference, tp_mutex **mutex);
tp_status tp_context_mutex(tp_context *context, const tp_value *reference, tp_mutex **mutex);
void tp_mutex_free(tp_mutex *mutex);

/* The owner is the calling task, or outside a task the thread. A wait of 0 tries.
 *
 * TP_OWNER_DIED also gives the lock: its last owner died, or its task ended or its handle was
 * freed, without unlocking. The owner itself gets TP_WOULD_DEADLOCK. */
tp_status tp_mutex_lock(tp_mutex *mutex, int64_t wait_ms);

/* TP_WRONG_OWNER for anybody but the owner. */
tp_status tp_mutex_unlock(tp_mutex *mutex);

/* Locks, calls, unlocks, and gives the function's status. */
tp_status tp_mutex_with(tp_mutex *mutex, tp_status (*function)(void *argument, bool owner_died),
                        void *argument, int64_t wait_ms);

tp_status tp_wait_group_new(tp_runtime *runtime, const tp_object_options *options,
                            tp_wait_group **group);
tp_status tp_wait_group_reference(tp_wait_group *group, tp_value **reference);
tp_status tp_wait_group_from_reference(tp_runtime *runtime, const tp_value *reference,
                                       tp_wait_group **group);
tp_status tp_context_wait_group(tp_context *context, const tp_value *reference,
                                tp_wait_group **group);
void tp_wait_group_free(tp_wait_group *group);

/* A count that would fall below 0 or pass INT32_MAX is TP_INVALID_ARGUMENT, and stays as it was. */
tp_status tp_wait_group_add(tp_wait_group *group, int64_t delta);

/* Makes this handle answer for one of the count, until its next tp_wait_group_done. If it is freed
 * first, or its process dies, a member has died. */
tp_status tp_wait_group_enrol(tp_wait_group *group);
tp_status tp_wait_group_done(tp_wait_group *group);

/* Returns when the count is 0, or has been since the call began. From a member's death until then,
 * it gives TP_OWNER_DIED. */
tp_status tp_wait_group_wait(tp_wait_group *group, int64_t wait_ms);

tp_status tp_atomic_new(tp_runtime *runtime, int64_t initial, const tp_object_options *options,
                        tp_atomic **atomic);
tp_status tp_atomic_reference(tp_atomic *atomic, tp_value **reference);
tp_status tp_atomic_from_reference(tp_runtime *runtime, const tp_value *reference,
                                   tp_atomic **atomic);
tp_status tp_context_atomic(tp_context *context, const tp_value *reference, tp_atomic **atomic);
void tp_atomic_free(tp_atomic *atomic);

/* All are sequentially consistent. A sum wraps round; `sum` may be NULL. */
tp_status tp_atomic_load(tp_atomic *atomic, int64_t *number);
tp_status tp_atomic_store(tp_atomic *atomic, int64_t number);
tp_status tp_atomic_add(tp_atomic *atomic, int64_t delta, int64_t *sum);

/* Gives the number that it found, so it has swapped if that is `expected`. */
tp_status tp_atomic_compare_and_swap(tp_atomic *atomic, int64_t expected, int64_t desired,
                                     int64_t *found);

#ifdef __cplusplus
}
#endif

#endif
