/* .transferbuffer. */
#include "value.h"
#include "worker.h"

struct buffer {
    struct handle handle;
    tp_buffer *buffer;
};

static void destroy(void *handle)
{
    tp_buffer_free(((struct buffer *)handle)->buffer);
}

static const struct handle_type buffer_type = {"buffer", sizeof(struct buffer), destroy, NULL};

static tp_status get_buffer(slot from, tp_buffer **buffer)
{
    struct buffer *own;
    tp_status status = handle_get(from, &buffer_type, &own);

    if (status == TP_OK)
        *buffer = own->buffer;
    return status;
}

NATIVE(allocate, ".void", INTO(transferbuffer) ",capacity=.int")
{
    struct buffer *own = handle_new(&buffer_type, arg[0]);
    size_t capacity;
    tp_status status = own ? get_size(arg[1], "a capacity", SIZE_MAX, &capacity) : no_memory();

    return status == TP_OK ? tp_buffer_allocate(capacity, &own->buffer) : status;
}

NATIVE(copy_from, ".void", INTO(transferbuffer) ",bytes=.binary")
{
    struct buffer *own = handle_new(&buffer_type, arg[0]);
    struct bytes bytes = get_bytes(arg[1]);

    return own ? tp_buffer_copy_from(bytes.at, bytes.size, &own->buffer) : no_memory();
}

NATIVE(attach_buffer, ".void", INTO(transferbuffer) ",shared=" CLASS(channelvalue))
{
    struct buffer *own = handle_new(&buffer_type, arg[0]);
    tp_runtime *runtime;
    tp_status status = own ? get_runtime(&runtime) : no_memory();

    return status == TP_OK ? tp_buffer_from_reference(runtime, get_value(arg[1]), &own->buffer)
                           : status;
}

NATIVE(buffer_size, ".int", SELF(transferbuffer))
{
    tp_buffer *buffer;
    tp_status status = get_buffer(arg[0], &buffer);

    return status == TP_OK ? set_integer(result, (int64_t)tp_buffer_size(buffer)) : status;
}

NATIVE(buffer_capacity, ".int", SELF(transferbuffer))
{
    tp_buffer *buffer;
    tp_status status = get_buffer(arg[0], &buffer);

    return status == TP_OK ? set_integer(result, (int64_t)tp_buffer_capacity(buffer)) : status;
}

NATIVE(is_mutable, ".int", SELF(transferbuffer))
{
    tp_buffer *buffer;
    tp_status status = get_buffer(arg[0], &buffer);

    return status == TP_OK ? set_integer(result, tp_buffer_is_mutable(buffer)) : status;
}

NATIVE(read_buffer, ".binary", SELF(transferbuffer) ",offset=.int,size=.int")
{
    tp_buffer *buffer;
    const void *bytes;
    size_t offset;
    size_t size;
    tp_status status;

    if ((status = get_buffer(arg[0], &buffer)) != TP_OK ||
        (status = get_size(arg[1], "an offset", SIZE_MAX, &offset)) != TP_OK ||
        (status = get_size(arg[2], "a length", SIZE_MAX, &size)) != TP_OK ||
        (status = tp_buffer_read(buffer, offset, size, &bytes)) != TP_OK)
        return status;
    return set_bytes(result, bytes, size);
}

NATIVE(write_buffer, ".void", SELF(transferbuffer) ",offset=.int,bytes=.binary")
{
    struct bytes bytes = get_bytes(arg[2]);
    tp_buffer *buffer;
    size_t offset;
    tp_status status = get_buffer(arg[0], &buffer);

    if (status == TP_OK)
        status = get_size(arg[1], "an offset", SIZE_MAX, &offset);
    return status == TP_OK ? tp_buffer_write(buffer, offset, bytes.at, bytes.size) : status;
}

NATIVE(move_value, ".void", SELF(transferbuffer) "," INTO(channelvalue))
{
    tp_buffer *buffer;
    tp_status status = get_buffer(arg[0], &buffer);

    return status == TP_OK ? SET_NEW_VALUE(arg[1], tp_buffer_move_value, buffer) : status;
}

NATIVE(seal, ".void", SELF(transferbuffer) "," INTO(channelvalue))
{
    tp_buffer *buffer;
    tp_status status = get_buffer(arg[0], &buffer);

    return status == TP_OK ? SET_NEW_VALUE(arg[1], tp_buffer_seal, buffer) : status;
}

NATIVE(buffer_reference, ".void", SELF(transferbuffer) "," INTO(channelvalue))
{
    tp_runtime *runtime;
    tp_buffer *buffer;
    tp_status status = get_buffer(arg[0], &buffer);

    if (status != TP_OK || (status = get_runtime(&runtime)) != TP_OK ||
        (status = tp_buffer_seal(buffer, NULL)) != TP_OK)
        return status;
    return SET_NEW_VALUE(arg[1], tp_buffer_reference, buffer, runtime);
}
