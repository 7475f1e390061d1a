/* Byte endpoints: one ring of bytes in shared memory, for any processes of one supervisor. See
 * tp_endpoint(3).
 *
 * A tp_endpoint is an adapter: one hold on an endpoint, with rights. Threads may share it, but none
 * may be in a call on it when it is freed. Each byte goes to one reader.
 *
 * Beside TP_WOULD_BLOCK and TP_TIMEOUT, a call that moves bytes may give:
 *   TP_END_OF_STREAM     to a reader: the stream was ended, and nothing is left
 *   TP_CLOSED            the endpoint was aborted; to a writer, also if it was half-closed
 *   TP_PROVIDER_FAILURE  the other side died, or the supervisor is lost
 *   TP_INTERRUPTED       tp_endpoint_cancel was called, or the calling task is to stop
 *   TP_INVALID_ARGUMENT  the adapter lacks the right */
#ifndef TASKPOOL_ENDPOINT_H
#define TASKPOOL_ENDPOINT_H

#include <taskpool/completion.h>
#include <taskpool/runtime.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TP_MAX_ENDPOINT_CAPACITY 16777216
#define TP_MAX_ADAPTERS 1024
#define TP_MAX_OPERATIONS 65535 /* that an adapter has not released */
#define TP_REFERENCE_SIZE 92

typedef struct tp_endpoint tp_endpoint;
typedef struct tp_operation tp_operation;

/* Also the rights of an adapter or a reference. What is written to a duplex is what is read. */
typedef enum tp_direction {
    TP_READ = 1,
    TP_WRITE = 2,
    TP_DUPLEX = 3,
} tp_direction;

/* Private memory and no supervisor, for any object but an endpoint. Its reference is good in its
 * own runtime alone. */
#define TP_OBJECT_LOCAL 1U
/* The daemon holds the endpoint or channel until it is destroyed, and the caller is merely
 * attached. */
#define TP_OBJECT_HELD 2U

typedef struct tp_endpoint_options {
    uint32_t size;
    uint32_t flags;
    const void *initial; /* unless empty: the whole stream, which is then ended */
    size_t initial_size;
} tp_endpoint_options;

tp_status tp_endpoint_memory(tp_runtime *runtime, tp_direction direction, size_t capacity,
                             const tp_endpoint_options *options, tp_endpoint **endpoint);

/* Takes every write, and is always at the end of its stream. */
tp_status tp_endpoint_null(tp_runtime *runtime, tp_direction direction, tp_endpoint **endpoint);

/* A reference with some or all of the adapter's rights; as a document, it is TP_REFERENCE_SIZE
 * bytes. It is a secret that lets its bearer attach, and it ends with the last adapter. */
tp_status tp_endpoint_reference(tp_endpoint *endpoint, tp_direction rights, tp_value **reference);

/* A malformed reference is TP_INVALID_ARGUMENT, with the field named; an unknown one is
 * TP_STALE_CAPABILITY. */
tp_status tp_endpoint_from_reference(tp_runtime *runtime, const tp_value *reference,
                                     tp_endpoint **endpoint);
tp_status tp_endpoint_from_encoded_reference(tp_runtime *runtime, const void *document, size_t size,
                                             tp_endpoint **endpoint);

tp_direction tp_endpoint_rights(const tp_endpoint *endpoint);
size_t tp_endpoint_capacity(const tp_endpoint *endpoint);

/* Reads at least one byte, and as many as are there. */
tp_status tp_endpoint_read(tp_endpoint *endpoint, void *bytes, size_t capacity, int64_t wait_ms,
                           size_t *size);

/* Writes as readers make room. If the wait ends after some bytes, that is TP_OK with a short
 * `*written`, which is set on failure too; with `written` NULL it is a failure. */
tp_status tp_endpoint_write(tp_endpoint *endpoint, const void *bytes, size_t size, int64_t wait_ms,
                            size_t *written);

/* Writing in place: waits for room for `least` bytes, and lends that or more, in one
 * piece. Other writers wait until the commit, which may be of 0 bytes. */
tp_status tp_endpoint_reserve(tp_endpoint *endpoint, size_t least, int64_t wait_ms, void **bytes,
                              size_t *size);
tp_status tp_endpoint_commit(tp_endpoint *endpoint, size_t size);

/* Reading in place, likewise. It lends fewer than `least` bytes only when no more will come. */
tp_status tp_endpoint_peek(tp_endpoint *endpoint, size_t least, int64_t wait_ms, const void **bytes,
                           size_t *size);
tp_status tp_endpoint_consume(tp_endpoint *endpoint, size_t size);

/* Whole documents, of any size, never torn or interleaved. A write that fails delivers nothing. A
 * read that runs out of time inside a value larger than the capacity goes on at the next call. */
tp_status tp_endpoint_write_value(tp_endpoint *endpoint, const tp_value *value, int64_t wait_ms);
tp_status tp_endpoint_read_value(tp_endpoint *endpoint, int64_t wait_ms, tp_value **value);

/* For all adapters. TP_WRITE ends the stream after what is buffered; TP_READ ends it at once. */
tp_status tp_endpoint_half_close(tp_endpoint *endpoint, tp_direction sides);

/* Cancels this adapter's pending operations and blocked calls. It stays usable. */
tp_status tp_endpoint_cancel(tp_endpoint *endpoint);

/* Aborts the endpoint for everybody, and ends the daemon's hold on it. It takes all the rights that
 * the endpoint was made with. The adapter must still be freed. */
tp_status tp_endpoint_destroy(tp_endpoint *endpoint);

/* Frees the adapter with its operations. Freeing the creator's aborts the endpoint, and what is
 * buffered is lost; freeing another changes nothing for the rest, and does not end the stream. */
void tp_endpoint_free(tp_endpoint *endpoint);

/* These never block, and the operation goes on whatever the caller does next; `timeout_ms` is its
 * own. A read's value is a binary, and its details say `eof`; a write's is the number of bytes
 * taken. A drain reads until it has `most` bytes or the stream ends. */
tp_status tp_endpoint_start_read(tp_endpoint *endpoint, size_t most, int64_t timeout_ms,
                                 tp_operation **operation);
tp_status tp_endpoint_start_drain(tp_endpoint *endpoint, size_t most, int64_t timeout_ms,
                                  tp_operation **operation);
tp_status tp_endpoint_start_write(tp_endpoint *endpoint, const void *bytes, size_t size,
                                  int64_t timeout_ms, tp_operation **operation);

/* These are as the calls of the same names for scopes and tasks. */
tp_status tp_endpoint_next(tp_endpoint *endpoint, int64_t wait_ms, tp_operation **operation);
tp_status tp_operation_wait(tp_operation *operation, int64_t wait_ms,
                            const tp_completion **completion);
tp_status tp_operation_cancel(tp_operation *operation);
tp_status tp_operation_release(tp_operation *operation);
void tp_operation_set_user_data(tp_operation *operation, void *user_data);
void *tp_operation_user_data(const tp_operation *operation);

#ifdef __cplusplus
}
#endif

#endif
