/* Transfer buffers: bytes that are filled in place, and then moved into a value or sealed, without
 * a copy. See tp_buffer(3). A buffer has one thread at a time until it is sealed. Every misuse is
 * TP_INVALID_ARGUMENT. */
#ifndef TASKPOOL_BUFFER_H
#define TASKPOOL_BUFFER_H

#include <taskpool/runtime.h>
#include <taskpool/value.h>
#include <taskpool/worker.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The provider type in a reference to a sealed buffer. */
#define TP_PROVIDER_BUFFER 65536

typedef struct tp_buffer tp_buffer;

/* Of size 0, and full of zeros. The capacity never grows. */
tp_status tp_buffer_allocate(size_t capacity, tp_buffer **buffer);
tp_status tp_buffer_copy_from(const void *bytes, size_t size, tp_buffer **buffer);
void tp_buffer_free(tp_buffer *buffer);

size_t tp_buffer_size(const tp_buffer *buffer);
size_t tp_buffer_capacity(const tp_buffer *buffer);
bool tp_buffer_is_mutable(const tp_buffer *buffer);

/* Lends bytes that lie inside the size, until the buffer is moved or freed. */
tp_status tp_buffer_read(const tp_buffer *buffer, size_t offset, size_t size, const void **bytes);

/* Both raise the size to at least the range's end. The second lends the range for writing in
 * place, until the buffer is moved, sealed or freed. */
tp_status tp_buffer_write(tp_buffer *buffer, size_t offset, const void *bytes, size_t size);
tp_status tp_buffer_lend(tp_buffer *buffer, size_t offset, size_t size, void **bytes);

/* The bytes become a binary value, and the buffer can then only be freed. */
tp_status tp_buffer_move_value(tp_buffer *buffer, tp_value **value);

/* Makes it read-only for good; repeatable. The value shares the bytes, and may outlive the buffer.
 * `value` may be NULL, as it must be for a buffer that is larger than a value can be. */
tp_status tp_buffer_seal(tp_buffer *buffer, tp_value **value);

/* A reference to a sealed buffer of any size, good for as long as any process has the buffer. */
tp_status tp_buffer_reference(tp_buffer *buffer, tp_runtime *runtime, tp_value **reference);

/* A sealed buffer over the same memory. The statuses are those of tp_endpoint_from_reference. */
tp_status tp_buffer_from_reference(tp_runtime *runtime, const tp_value *reference,
                                   tp_buffer **buffer);

/* The same for a task: the buffer is freed when the task returns, unless the task has freed it. */
tp_status tp_context_buffer(tp_context *context, const tp_value *reference, tp_buffer **buffer);

#ifdef __cplusplus
}
#endif

#endif
