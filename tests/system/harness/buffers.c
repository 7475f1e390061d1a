#include "tests/system/harness/buffers.h"

tp_buffer *allocate(size_t capacity)
{
    tp_buffer *buffer;

    expect_ok(tp_buffer_allocate(capacity, &buffer));
    return buffer;
}

const uint8_t *contents_of(const tp_buffer *buffer)
{
    const void *bytes;

    expect_ok(tp_buffer_read(buffer, 0, tp_buffer_size(buffer), &bytes));
    return bytes;
}

static uint8_t pixel(size_t at, int shade)
{
    return (uint8_t)(at + at / 251 + (size_t)shade);
}

tp_buffer *sealed_image(size_t size, int shade)
{
    tp_buffer *buffer = allocate(size + 5000);
    void *bytes;

    expect_ok(tp_buffer_lend(buffer, 0, size, &bytes));
    for (size_t at = 0; at < size; at += at < 9000 || size - at < 9000 ? 1 : 1001)
        ((uint8_t *)bytes)[at] = pixel(at, shade);
    expect_ok(tp_buffer_seal(buffer, NULL));
    return buffer;
}

void expect_image(const tp_buffer *buffer, size_t size, int shade)
{
    const uint8_t *bytes = contents_of(buffer);

    expect(!tp_buffer_is_mutable(buffer));
    expect_equal(tp_buffer_size(buffer), size);
    for (size_t at = 0; at < size; at += at < 9000 || size - at < 9000 ? 1 : 1001)
        expect(bytes[at] == pixel(at, shade));
}

tp_value *share(tp_runtime *own, tp_buffer *buffer)
{
    tp_value *reference;

    expect_ok(tp_buffer_reference(buffer, own, &reference));
    return reference;
}

tp_buffer *receive(tp_runtime *own, const tp_value *reference)
{
    tp_buffer *buffer;

    expect_ok(tp_buffer_from_reference(own, reference, &buffer));
    return buffer;
}

tp_status try_receive(const tp_value *reference)
{
    BUFFER *buffer = NULL;

    return tp_buffer_from_reference(runtime, reference, &buffer);
}

tp_runtime *runtime_of(tp_context *context)
{
    tp_runtime *own;

    expect_ok(tp_context_runtime(context, &own));
    return own;
}
