#include "proto/control/wire.h"

#include <endian.h>
#include <poll.h>
#include <sys/socket.h>

#include "proto/base/cleanup.h"
#include "proto/base/clock.h"
#include "proto/base/error.h"

enum {
    LENGTH_SIZE = sizeof(uint32_t),
    READ_SIZE = 4096,
    SMALL_FRAME = 8192, /* holds any refusal, and any report of a worker's end */
};

struct unsent_frame {
    struct list link;
    struct descriptors passed;
    size_t size;
    size_t sent;
    uint8_t bytes[];
};

static void unsent_free(struct unsent_frame *unsent)
{
    list_unlink(&unsent->link);
    descriptors_close(&unsent->passed);
    free(unsent);
}

void wire_init(struct wire *wire, int socket)
{
    *wire =
        (struct wire){.socket = socket, .largest_input = WIRE_MAX_FRAME, .read_size = READ_SIZE};
    list_init(&wire->unsent);
}

void wire_clear(struct wire *wire)
{
    list_for_each (struct unsent_frame, unsent, &wire->unsent, link)
        unsent_free(unsent);
    while (wire->n_batches > 0)
        descriptors_close(&wire->batches[--wire->n_batches]);
    free(STEAL(wire->input));
    wire->input_start = wire->input_end = wire->input_capacity = 0;
}

void wire_deinit(struct wire *wire)
{
    wire_clear(wire);
    close_at(&wire->socket);
    wire_init(wire, -1);
}

/* As much as the socket takes. After TP_RESOURCE_EXHAUSTED none of the frame has gone, so the
 * stream is still whole without it. */
static tp_status send_some(const struct wire *wire, const uint8_t *bytes, size_t size,
                           const struct descriptors *passed, size_t *n_sent)
{
    while (*n_sent < size) {
        ssize_t sent = passing_send(wire->socket, bytes + *n_sent, size - *n_sent,
                                    *n_sent == 0 ? passed : NULL, wire->send_flags);
        if (sent < 0 && errno == EAGAIN)
            return TP_OK;
        if (sent < 0 && errno == ETOOMANYREFS)
            return error_literal(
                TP_RESOURCE_EXHAUSTED,
                "this user has more descriptors in flight than the limit on open files allows");
        if (sent < 0) {
            error_format(errno, "cannot send on the control socket");
            return *n_sent == 0 && error_is_exhaustion(errno) ? TP_RESOURCE_EXHAUSTED : TP_CLOSED;
        }
        *n_sent += (size_t)sent;
    }
    return TP_OK;
}

tp_status wire_flush(struct wire *wire)
{
    list_for_each (struct unsent_frame, unsent, &wire->unsent, link) {
        tp_status status =
            send_some(wire, unsent->bytes, unsent->size, &unsent->passed, &unsent->sent);
        if (unsent->sent > 0)
            descriptors_close(&unsent->passed);
        if (unsent->sent < unsent->size && status != TP_RESOURCE_EXHAUSTED)
            return status;
        unsent_free(unsent);
        if (status != TP_OK)
            return status;
    }
    return TP_OK;
}

static void pack(const Control__Frame *frame, uint8_t *bytes)
{
    uint32_t length = htole32((uint32_t)control__frame__pack(frame, bytes + LENGTH_SIZE));

    memcpy(bytes, &length, LENGTH_SIZE);
}

static tp_status enqueue(struct wire *wire, const Control__Frame *frame, size_t size,
                         const struct descriptors *passed, size_t n_sent)
{
    struct unsent_frame *unsent = malloc(sizeof *unsent + size);

    if (!unsent && n_sent > 0)
        (void)shutdown(wire->socket, SHUT_RDWR);
    if (!unsent)
        return error_no_memory();
    *unsent = (struct unsent_frame){.size = size, .sent = n_sent};
    if (passed && n_sent == 0 &&
        !descriptors_duplicate(&unsent->passed, passed->fds, passed->count)) {
        free(unsent);
        return error_system(TP_INTERNAL_ERROR, "cannot pass descriptors");
    }
    pack(frame, unsent->bytes);
    list_append(&wire->unsent, &unsent->link);
    return TP_OK;
}

tp_status wire_send(struct wire *wire, Control__Frame frame, const struct descriptors *passed)
{
    uint8_t bytes[SMALL_FRAME];
    size_t n_sent = 0;

    frame.has_descriptors = passed != NULL;
    size_t size = LENGTH_SIZE + control__frame__get_packed_size(&frame);
    if (size - LENGTH_SIZE > WIRE_MAX_FRAME)
        return error_set(TP_INVALID_ARGUMENT,
                         "a control frame of %zu bytes is past the limit of %d", size - LENGTH_SIZE,
                         WIRE_MAX_FRAME);
    if (size > sizeof bytes || wire_has_unsent(wire)) {
        tp_status status = enqueue(wire, &frame, size, passed, 0);
        return status == TP_OK ? wire_flush(wire) : status;
    }
    pack(&frame, bytes);
    tp_status status = send_some(wire, bytes, size, passed, &n_sent);
    return status == TP_OK && n_sent < size ? enqueue(wire, &frame, size, passed, n_sent) : status;
}

tp_status wire_send_hello(struct wire *wire)
{
    Control__Hello hello = CONTROL__HELLO__INIT;

    hello.protocol = CONTROL_PROTOCOL;
    return wire_send(wire, CONTROL_FRAME(HELLO, hello, &hello), NULL);
}

tp_status wire_send_refusal(struct wire *wire, const Control__Frame *refused, tp_status status)
{
    Control__Refusal refusal = CONTROL__REFUSAL__INIT;
    Control__Frame frame = CONTROL_FRAME(REFUSAL, refusal, &refusal);

    refusal.status = status;
    refusal.message = control_text(tp_last_error());
    if (refused) {
        frame.pool = refused->pool;
        frame.call = refused->call;
    }
    return wire_send(wire, frame, NULL);
}

void wire_refuse_and_close(int socket, tp_status status)
{
    struct wire wire;

    wire_init(&wire, socket);
    wire.send_flags = MSG_DONTWAIT;
    (void)wire_send_refusal(&wire, NULL, status);
    wire_deinit(&wire);
}

/* The buffer grows with what has arrived, not with what a length promises. */
static tp_status make_room(struct wire *wire)
{
    size_t held = wire->input_end - wire->input_start;

    if (wire->input_start > 0)
        memmove(wire->input, wire->input + wire->input_start, held);
    wire->input_start = 0;
    wire->input_end = held;
    if (held < wire->input_capacity && (held > 0 || wire->input_capacity == wire->read_size))
        return TP_OK;

    size_t capacity = held > 0 ? 2 * held : wire->read_size;
    uint8_t *input = realloc(wire->input, capacity);
    if (!input)
        return error_no_memory();
    wire->input = input;
    wire->input_capacity = capacity;
    return TP_OK;
}

tp_status wire_unread(struct wire *wire, ProtobufCBinaryData bytes)
{
    if (bytes.len == 0)
        return TP_OK;
    if (!(wire->input = malloc(bytes.len)))
        return error_no_memory();
    memcpy(wire->input, bytes.data, bytes.len);
    wire->input_end = wire->input_capacity = bytes.len;
    return TP_OK;
}

tp_status wire_read(struct wire *wire, int flags)
{
    struct descriptors passed;
    tp_status status = make_room(wire);

    if (status != TP_OK)
        return status;
    ssize_t size =
        passing_receive(wire->socket, wire->input + wire->input_end,
                        wire->input_capacity - wire->input_end, &passed, flags | MSG_DONTWAIT);
    if (size < 0 && errno == EAGAIN)
        return TP_WOULD_BLOCK;
    if (size <= 0)
        return error_literal(TP_CLOSED, "the connection was closed");
    wire->input_end += (size_t)size;
    if (passed.count == 0 && !passed.truncated)
        return TP_OK;
    status = wire->screen ? wire->screen(wire->screener, &passed) : TP_OK;
    if (status == TP_OK && wire->n_batches == ARRAY_SIZE(wire->batches))
        status =
            error_literal(TP_INVALID_CONFIGURATION, "descriptors came that no frame announced");
    if (status == TP_OK)
        wire->batches[wire->n_batches++] = passed;
    else
        descriptors_close(&passed);
    return status;
}

tp_status wire_take_packed(struct wire *wire, ProtobufCBinaryData *packed)
{
    size_t held = wire->input_end - wire->input_start;
    uint32_t length;

    if (held < LENGTH_SIZE)
        return TP_WOULD_BLOCK;
    memcpy(&length, wire->input + wire->input_start, LENGTH_SIZE);
    length = le32toh(length);
    if (length > wire->largest_input)
        return error_set(TP_INVALID_CONFIGURATION,
                         "a control frame of %u bytes is past the limit of %u", length,
                         wire->largest_input);
    if (held - LENGTH_SIZE < length)
        return TP_WOULD_BLOCK;

    *packed = (ProtobufCBinaryData){length, wire->input + wire->input_start + LENGTH_SIZE};
    wire->input_start += LENGTH_SIZE + length;
    return TP_OK;
}

static tp_status take_frame(struct wire *wire, struct received *received)
{
    ProtobufCBinaryData packed;
    tp_status status = wire_take_packed(wire, &packed);

    if (status != TP_OK)
        return status;
    errno = 0;
    *received = (struct received){.frame = control__frame__unpack(NULL, packed.len, packed.data)};
    if (!received->frame && errno == ENOMEM) {
        wire->input_start -= LENGTH_SIZE + packed.len;
        return error_no_memory();
    }
    if (!received->frame)
        return error_literal(TP_INVALID_CONFIGURATION, "a control frame is malformed");
    if (received->frame->has_descriptors && wire->n_batches > 0) {
        received->passed = wire->batches[0];
        wire->batches[0] = wire->batches[1];
        wire->n_batches--;
    }
    return TP_OK;
}

tp_status wire_receive(struct wire *wire, struct received *received)
{
    tp_status status;

    while ((status = take_frame(wire, received)) == TP_WOULD_BLOCK)
        if ((status = wire_read(wire, 0)) != TP_OK)
            break;
    return status;
}

static tp_status receive_patiently(struct wire *wire, struct received *received)
{
    tp_status status = wire_receive(wire, received);

    for (int i = 0; status == TP_RESOURCE_EXHAUSTED && i < WIRE_MOST_RETRIES; i++) {
        (void)poll(NULL, 0, WIRE_RETRY_MS);
        status = wire_receive(wire, received);
    }
    return status;
}

tp_status wire_await(struct wire *wire, int timeout_ms, struct received *received)
{
    struct pollfd readable = {.fd = wire->socket, .events = POLLIN};
    int64_t deadline = clock_after_ms(timeout_ms);
    tp_status status;

    while ((status = receive_patiently(wire, received)) == TP_WOULD_BLOCK) {
        int64_t left = deadline - clock_now();
        struct timespec timeout = clock_timespec(left);
        if (left <= 0)
            return error_set(TP_TIMEOUT, "no answer came in %d ms", timeout_ms);
        (void)ppoll(&readable, 1, &timeout, NULL);
    }
    return status;
}

void received_release(struct received *received)
{
    if (received->frame)
        control__frame__free_unpacked(STEAL(received->frame), NULL);
    descriptors_close(&received->passed);
}
