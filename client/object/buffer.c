#include <taskpool/buffer.h>

#include "client/object/hold.h"
#include "client/object/storage.h"
#include "client/station/context.h"
#include "proto/base/cleanup.h"

struct tp_buffer {
    struct storage *storage; /* NULL once it has been moved */
    size_t size;
    size_t capacity;
    bool is_mutable;

    pthread_mutex_t lock; /* threads may share a sealed buffer, and each ask for its reference */
    struct hold hold;
    struct belonging belonging;
};

/* Values may keep the bytes, but only a buffer can export the file. */
static void drop_storage(tp_buffer *buffer)
{
    if (buffer->storage)
        close_at(&buffer->storage->file);
    storage_put(STEAL(buffer->storage));
}

void tp_buffer_free(tp_buffer *buffer)
{
    if (!buffer)
        return;
    list_unlink(&buffer->belonging.link);
    hold_release(&buffer->hold, CONTROL__RELEASE__MANNER__CLOSED);
    drop_storage(buffer);
    free(buffer);
}

DEFINE_CLEANUP(tp_buffer *, tp_buffer_free)

static tp_status buffer_new(tp_buffer **place, tp_buffer **made)
{
    if (!place)
        return error_null("the place for the buffer");
    *made = malloc(sizeof **made);
    if (!*made)
        return error_no_memory();
    **made = (tp_buffer){.lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&(*made)->belonging.link);
    return TP_OK;
}

static tp_status new_mutable(size_t capacity, tp_buffer **buffer)
{
    AUTO(tp_buffer_free) tp_buffer *made = NULL;
    tp_status status = buffer_new(buffer, &made);

    if (status != TP_OK || (status = storage_new(capacity, &made->storage)) != TP_OK)
        return status;
    made->capacity = capacity;
    made->is_mutable = true;
    *buffer = STEAL(made);
    return TP_OK;
}

tp_status tp_buffer_allocate(size_t capacity, tp_buffer **buffer)
{
    if (capacity == 0)
        return error_literal(TP_INVALID_ARGUMENT, "a buffer's capacity is at least 1");
    return new_mutable(capacity, buffer);
}

tp_status tp_buffer_copy_from(const void *bytes, size_t size, tp_buffer **buffer)
{
    tp_status status = bytes || size == 0 ? new_mutable(size, buffer) : error_null("the source");

    return status == TP_OK ? tp_buffer_write(*buffer, 0, bytes, size) : status;
}

size_t tp_buffer_size(const tp_buffer *buffer)
{
    return buffer ? buffer->size : 0;
}

size_t tp_buffer_capacity(const tp_buffer *buffer)
{
    return buffer ? buffer->capacity : 0;
}

bool tp_buffer_is_mutable(const tp_buffer *buffer)
{
    return buffer && buffer->is_mutable;
}

static tp_status require_bytes(const tp_buffer *buffer, bool to_change)
{
    if (!buffer)
        return error_null("the buffer");
    if (!buffer->storage)
        return error_literal(TP_INVALID_ARGUMENT, "the buffer has been moved into a value");
    if (storage_is_parents(buffer->storage))
        return error_literal(TP_WRONG_OWNER,
                             "this buffer is the parent's: it was forked before it was sealed");
    if (to_change && !buffer->is_mutable)
        return error_literal(TP_INVALID_ARGUMENT, "the buffer is sealed");
    return TP_OK;
}

static tp_status require_range(size_t offset, size_t size, size_t limit, const char *limit_name)
{
    if (offset <= limit && size <= limit - offset)
        return TP_OK;
    return error_set(TP_INVALID_ARGUMENT, "%zu bytes at %zu pass the buffer's %s of %zu", size,
                     offset, limit_name, limit);
}

tp_status tp_buffer_read(const tp_buffer *buffer, size_t offset, size_t size, const void **bytes)
{
    tp_status status = bytes ? require_bytes(buffer, false) : error_null("the place for the bytes");

    if (status == TP_OK && (status = require_range(offset, size, buffer->size, "size")) == TP_OK)
        *bytes = buffer->storage->bytes + offset;
    return status;
}

tp_status tp_buffer_lend(tp_buffer *buffer, size_t offset, size_t size, void **bytes)
{
    tp_status status = bytes ? require_bytes(buffer, true) : error_null("the place for the bytes");

    if (status != TP_OK ||
        (status = require_range(offset, size, buffer->capacity, "capacity")) != TP_OK)
        return status;
    if (buffer->size < offset + size)
        buffer->size = offset + size;
    *bytes = buffer->storage->bytes + offset;
    return TP_OK;
}

tp_status tp_buffer_write(tp_buffer *buffer, size_t offset, const void *bytes, size_t size)
{
    void *range;
    tp_status status = bytes || size == 0 ? tp_buffer_lend(buffer, offset, size, &range)
                                          : error_null("the source");

    if (status == TP_OK && size > 0)
        memmove(range, bytes, size);
    return status;
}

tp_status tp_buffer_seal(tp_buffer *buffer, tp_value **value)
{
    tp_value *made = NULL;
    tp_status status = require_bytes(buffer, false);

    if (status == TP_OK && value)
        status = storage_new_value(buffer->storage, buffer->size, &made);
    if (status == TP_OK && buffer->is_mutable &&
        (status = storage_freeze(buffer->storage)) == TP_OK)
        buffer->is_mutable = false;
    if (status == TP_OK && value)
        *value = STEAL(made);
    tp_value_free(made);
    return status;
}

tp_status tp_buffer_move_value(tp_buffer *buffer, tp_value **value)
{
    tp_status status = value ? require_bytes(buffer, true) : error_null("the place for the value");

    if (status != TP_OK || (status = tp_buffer_seal(buffer, value)) != TP_OK)
        return status;
    drop_storage(buffer);
    return TP_OK;
}

static tp_status export(tp_buffer *buffer, tp_runtime *runtime)
{
    Control__CreateObject order = CONTROL__CREATE_OBJECT__INIT;
    AUTO(close) int same_again = -1;
    struct link *link;
    tp_status status = runtime_link(runtime, &link);

    if (status != TP_OK)
        return status;
    const struct link *held_on = buffer->hold.link;
    bool is_held = held_on && !held_on->is_lost && *held_on->owner.is_here;
    bool is_there =
        is_held && (held_on == link ||
                    (link->connection.pid != 0 && held_on->connection.pid == link->connection.pid));
    link_put(link);
    if (is_there)
        return TP_OK;
    if (is_held)
        return error_literal(TP_INVALID_ARGUMENT,
                             "the buffer is shared through another supervisor: copy it");

    hold_release(&buffer->hold, CONTROL__RELEASE__MANNER__CLOSED);
    order.kind = CONTROL__OBJECT_KIND__SEALED_BUFFER;
    order.rights = TP_READ;
    order.size = buffer->size;
    status = storage_seal_file(buffer->storage, buffer->size);
    if (status == TP_OK)
        status = hold_create(&buffer->hold, runtime, &order,
                             &(struct descriptors){.fds = {buffer->storage->file}, .count = 1},
                             &same_again);
    if (status == TP_OK)
        close_at(&buffer->storage->file);
    return status;
}

tp_status tp_buffer_reference(tp_buffer *buffer, tp_runtime *runtime, tp_value **reference)
{
    tp_status status =
        reference ? require_bytes(buffer, false) : error_null("the place for the reference");

    if (status != TP_OK)
        return status;
    if (buffer->is_mutable)
        return error_literal(TP_INVALID_ARGUMENT, "only a sealed buffer has a reference");
    (void)pthread_mutex_lock(&buffer->lock);
    status = export(buffer, runtime);
    if (status == TP_OK)
        status = hold_reference(&buffer->hold, TP_READ, reference);
    (void)pthread_mutex_unlock(&buffer->lock);
    return status;
}

tp_status tp_buffer_from_reference(tp_runtime *runtime, const tp_value *reference,
                                   tp_buffer **buffer)
{
    AUTO(tp_buffer_free) tp_buffer *made = NULL;
    AUTO(close) int memory = -1;
    struct reference token;
    tp_status status = reference_from_value(reference, TP_PROVIDER_BUFFER, &token);

    if (status == TP_OK)
        status = buffer_new(buffer, &made);
    if (status == TP_OK)
        status = hold_attach(&made->hold, runtime, &token, &memory);
    if (status == TP_OK)
        status = storage_map(memory, made->hold.size, &made->storage);
    if (status != TP_OK)
        return status;
    made->size = made->capacity = made->hold.size;
    *buffer = STEAL(made);
    return TP_OK;
}

static void let_go(struct belonging *belonging, bool has_failed)
{
    (void)has_failed;
    tp_buffer_free(container_of(belonging, tp_buffer, belonging));
}

tp_status tp_context_buffer(tp_context *context, const tp_value *reference, tp_buffer **buffer)
{
    tp_runtime *runtime;
    tp_status status = tp_context_runtime(context, &runtime);

    if (status == TP_OK && (status = tp_buffer_from_reference(runtime, reference, buffer)) == TP_OK)
        context_adopt(context, &(*buffer)->belonging, let_go);
    return status;
}
