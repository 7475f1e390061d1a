/* Channels: queues of values, for any threads, tasks and processes of one supervisor. See
 * tp_channel(3).
 *
 * A tp_channel is a handle with rights: TP_WRITE to send, TP_READ to receive. Threads and tasks may
 * share it, but none may be in a call on it when it is freed. A wait of 0 is the polling form.
 *
 * Beside TP_WOULD_BLOCK and TP_TIMEOUT, a send or a receive may give:
 *   TP_CLOSED            the channel is closed; to a receiver, only once it is empty as well
 *   TP_INTERRUPTED       the calling task is to stop; never from a poll
 *   TP_PROVIDER_FAILURE  the supervisor is lost, or the memory has been overwritten
 *   TP_INVALID_ARGUMENT  the handle lacks the right */
#ifndef TASKPOOL_CHANNEL_H
#define TASKPOOL_CHANNEL_H

#include <taskpool/worker.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TP_PROVIDER_CHANNEL 65537

#define TP_MAX_CHANNEL_CAPACITY 2147483647

/* As a capacity: a send never waits for a receiver, and fails at the memory budget. */
#define TP_UNBOUNDED SIZE_MAX

/* For channels, mutexes, wait groups and atomics. */
typedef struct tp_object_options {
    uint32_t size;
    uint32_t flags;
} tp_object_options;

typedef struct tp_channel tp_channel;

/* The capacity counts values of any size; 0 acts as 1. */
tp_status tp_channel_new(tp_runtime *runtime, size_t capacity, const tp_object_options *options,
                         tp_channel **channel);

/* As for endpoints: a secret that lets its bearer attach, and that ends with the last handle. */
tp_status tp_channel_reference(tp_channel *channel, tp_direction rights, tp_value **reference);
tp_status tp_channel_from_reference(tp_runtime *runtime, const tp_value *reference,
                                    tp_channel **channel);

/* Attaches for this task: the handle is freed when the task returns, unless the task frees it. */
tp_status tp_context_channel(tp_context *context, const tp_value *reference, tp_channel **channel);

/* Copies the value (NULL: the null value). TP_RESOURCE_EXHAUSTED at the memory budget. A send that
 * fails has sent nothing. */
tp_status tp_channel_send(tp_channel *channel, const tp_value *value, int64_t wait_ms);

/* The caller frees the value. */
tp_status tp_channel_receive(tp_channel *channel, int64_t wait_ms, tp_value **value);

/* For all holders. Any of them may, any number of times. */
tp_status tp_channel_close(tp_channel *channel);

bool tp_channel_is_closed(const tp_channel *channel);
size_t tp_channel_length(const tp_channel *channel);
size_t tp_channel_capacity(const tp_channel *channel);
tp_direction tp_channel_rights(const tp_channel *channel);

/* Closes the channel, and ends the daemon's hold on it. It takes both rights. */
tp_status tp_channel_destroy(tp_channel *channel);

/* Gives up the handle, which closes nothing. */
void tp_channel_free(tp_channel *channel);

#ifdef __cplusplus
}
#endif

#endif
