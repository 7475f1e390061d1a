/* A stream of bytes, as each end of a control connection reads it. However it is cut up, the wire
 * finds the frames that protobuf-c alone does, and the gateway's own readers agree with that too.
 */
#include <sys/param.h>

#include "daemon/gateway/messages.h"
#include "proto/control/wire.h"
#include "proto/value/value.h"
#include "tests/fuzz/script.h"
#include "tests/fuzz/values.h"
#include "tests/unit/random.h"

/* Each input starts with the size of the pieces in which it is sent, less one. */
static void seed_stream(uint8_t piece, const void *one, const void *other)
{
    BYTES first = framed(one);
    BYTES second = framed(other);
    BYTES all = {malloc(1 + first.size + second.size), 1 + first.size + second.size};

    all.data[0] = piece;
    memcpy(mempcpy(all.data + 1, first.data, first.size), second.data, second.size);
    seed(all.data, all.size);
}

static ProtobufCBinaryData message_of(const tp_value *value, struct sheet *sheet)
{
    struct field field;

    value_put(sheet, DELIMITED(1), value);
    expect(field_take(&(ProtobufCBinaryData){sheet->size, sheet->bytes}, &field));
    return field.bytes;
}

void fuzz_seeds(void)
{
    Control__Hello hello = CONTROL__HELLO__INIT;
    Control__Frame frame = CONTROL_FRAME(HELLO, hello, &hello);
    Control__Call__Submit submit = CONTROL__CALL__SUBMIT__INIT;
    Control__Call call = CONTROL__CALL__INIT;

    hello.protocol = CONTROL_PROTOCOL;
    hello.targets = submit.target = control_text("echo");
    frame.has_descriptors = true;
    seed_stream(6, &frame, &CONTROL_SIGNAL(CLOSE_POOL, close_pool));
    call.id = submit.scope = 2;
    call.body_case = CONTROL__CALL__BODY_SUBMIT;
    call.submit = &submit;
    random_seed(3);
    for (int i = 0; i < 12; i++) {
        OWNED *value = random_value();
        struct sheet sheet = {0};
        submit.request = message_of(value, &sheet);
        seed_stream(UINT8_MAX, &frame, &call);
        free(sheet.bytes);
    }
}

static void check_same_message(const void *one, const void *other)
{
    BYTES first = packed(one);
    BYTES second = packed(other);

    expect(bytes_equal(first, second));
}

static void check_value(ProtobufCBinaryData message)
{
    BYTES exact = copy_of(message.data, message.len);
    OWNED *value = NULL;
    OWNED *again = NULL;
    struct sheet sheet = {0};
    tp_value view;

    if (value_from_message("it", (ProtobufCBinaryData){exact.size, exact.data}, &value) != TP_OK)
        expect(!value && strncmp(tp_last_error(), "it: ", strlen("it: ")) == 0);
    if (value_view_message((ProtobufCBinaryData){exact.size, exact.data}, &view))
        expect(value && tp_value_equal(value, &view));
    if (!value)
        return;
    expect_round_trip(value);
    expect_ok(value_from_message("it", message_of(value, &sheet), &again));
    expect(again ? tp_value_equal(value, again) : tp_value_kind(value) == TP_KIND_NULL);
    free(sheet.bytes);
}

static void check_as_call(struct bytes body)
{
    AUTO(region_release) struct region region = {0};
    BYTES exact = copy_of(body.data, body.size);
    Control__Call *theirs = control__call__unpack(NULL, body.size, body.data);
    Control__Call *ours;
    tp_status status =
        message_unpack((ProtobufCBinaryData){exact.size, exact.data}, &region, &ours);

    expect(!theirs || status == TP_OK);
    if (theirs) {
        check_same_message(ours, theirs);
        expect(message_check_known(ours) == message_check_known(theirs));
        control__call__free_unpacked(theirs, NULL);
    }
    if (status == TP_OK && ours->body_case == CONTROL__CALL__BODY_SUBMIT &&
        ours->submit->request.len > 0)
        check_value(ours->submit->request);
}

/* What the wire has to say of the bytes that have been sent to it. */
static tp_status next_body(struct bytes *sent, struct bytes *body)
{
    struct bytes rest = *sent;
    size_t length = next_number(&rest, sizeof(uint32_t));

    if (sent->size >= sizeof(uint32_t) && length > WIRE_MAX_FRAME)
        return TP_INVALID_CONFIGURATION;
    if (sent->size < sizeof(uint32_t) + length)
        return TP_WOULD_BLOCK;
    *body = next_bytes(&rest, length);
    *sent = rest;
    return TP_OK;
}

static tp_status check_next_frame(struct wire *wire, struct bytes *sent)
{
    AUTO(received_release) struct received received = {0};
    struct bytes body;
    tp_status status = wire_receive(wire, &received);
    tp_status due = next_body(sent, &body);
    Control__Frame *frame =
        due == TP_OK ? control__frame__unpack(NULL, body.size, body.data) : NULL;

    expect(status == (due == TP_OK && !frame ? TP_INVALID_CONFIGURATION : due));
    if (frame) {
        check_same_message(frame, received.frame);
        expect(received.passed.count <= (frame->has_descriptors ? 1 : 0));
        control__frame__free_unpacked(frame, NULL);
    }
    return status;
}

/* The first piece brings a descriptor, which must not outlive the wire. */
static void check_as_frames(struct bytes stream, size_t piece)
{
    const struct descriptors passed = {.fds = {STDERR_FILENO}, .count = 1};
    struct bytes sent = {stream.data, 0};
    tp_status status = TP_WOULD_BLOCK;
    struct wire wire;
    int ends[2];

    expect_ok(passing_new_pair(SOCK_STREAM, ends));
    wire_init(&wire, ends[0]);
    wire.read_size = 64;
    for (size_t at = 0; at < stream.size && status == TP_WOULD_BLOCK; at += piece) {
        size_t size = MIN(piece, stream.size - at);
        expect(passing_send(ends[1], stream.data + at, size, at == 0 ? &passed : NULL, 0) ==
               (ssize_t)size);
        sent.size += size;
        while ((status = check_next_frame(&wire, &sent)) == TP_OK)
            continue;
    }
    wire_deinit(&wire);
    /* The lowest free descriptors are these two and the one after. */
    expect(close(ends[1]) == 0 && close(ends[1] + 1) < 0);
}

void fuzz_one(struct bytes input)
{
    size_t piece = 1 + next_number(&input, 1);
    struct bytes body;

    check_as_frames(input, piece);
    check_value((ProtobufCBinaryData){input.size, input.data});
    check_as_call(input);
    while (next_body(&input, &body) == TP_OK)
        check_as_call(body);
}
