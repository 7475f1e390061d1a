#include "daemon/gateway/client.h"

#include <malloc.h>
#include <sys/param.h>

#include "daemon/gateway/events.h"
#include "daemon/gateway/values.h"
#include "proto/base/clock.h"
#include "proto/base/error.h"
#include "proto/base/warmth.h"
#include "proto/control/wire.h"
#include "proto/value/utf8.h"

enum {
    LARGEST_CALL = 2 * TP_MAX_DOCUMENT_SIZE + (1 << 20), /* a request, and factory arguments */
    MOST_UNSENT = 64 << 20,
    READ_SIZE = 64 << 10,
    LARGEST_LONE_CALL = 1 << 10,
    KEPT_CAPACITY = 1 << 20,
};

enum key {
    ANSWER_ID = VARINT(1),
    ANSWER_COMPLETION = DELIMITED(CONTROL__ANSWER__BODY_COMPLETION),
    ANSWER_VALUE = DELIMITED(CONTROL__ANSWER__BODY_VALUE),
    COMPLETION_STATE = VARINT(1),
    COMPLETION_VALUE = DELIMITED(2),
    COMPLETION_ERROR_CODE = VARINT(3),
    COMPLETION_MESSAGE = DELIMITED(4),
    COMPLETION_DETAILS = DELIMITED(5),
};

static struct wire wire;
static struct sheet output;
static size_t n_whole; /* of the output, without an answer that is being written */
static size_t n_sent;
static bool sends_lone_calls;
static size_t n_peeked;
static uint32_t watched = EPOLLIN;
static uint32_t events;

/* The answers that are ready go first, as far as the socket takes them. */
static void report_no_memory(void)
{
    size_t n_ready = n_whole - n_sent;

    if (n_ready == 0 || passing_send(wire.socket, output.bytes + n_sent, n_ready, NULL,
                                     MSG_DONTWAIT) == (ssize_t)n_ready)
        (void)wire_send_refusal(&wire, NULL, error_no_memory());
}

tp_status client_init(int socket, ProtobufCBinaryData unread)
{
    output.say_last_words = report_no_memory;
    wire_init(&wire, socket);
    wire.largest_input = LARGEST_CALL;
    wire.send_flags = MSG_DONTWAIT;
    wire.read_size = READ_SIZE;
    tp_status status = wire_unread(&wire, unread);
    return status == TP_OK ? events_watch(EPOLL_CTL_ADD, socket, watched, &events) : status;
}

/* Taking bytes from a Unix socket wakes their sender, even one that only waits to read. That would
 * keep its CPU from the worker that we are about to wake, so a lone call is taken with its answer.
 */
static tp_status read_or_peek(void)
{
    size_t held = wire_read_ahead(&wire).len;
    bool peeks = sends_lone_calls && held == 0;
    tp_status status = wire_read(&wire, peeks ? MSG_PEEK : 0);
    size_t size = wire_read_ahead(&wire).len - held;

    n_peeked = peeks ? size : 0;
    sends_lone_calls = size <= LARGEST_LONE_CALL;
    return status;
}

static void take_peeked(void)
{
    static uint8_t discarded[READ_SIZE];

    while (n_peeked > 0) {
        ssize_t size = recv(wire.socket, discarded, MIN(n_peeked, sizeof discarded), MSG_DONTWAIT);
        if (size <= 0)
            events |= EPOLLERR;
        n_peeked = size > 0 ? n_peeked - (size_t)size : 0;
    }
}

tp_status client_read(void)
{
    if (!(events & EPOLLIN))
        return TP_OK;
    events &= ~(uint32_t)EPOLLIN;
    tp_status status = read_or_peek();
    if (status == TP_CLOSED && wire_read_ahead(&wire).len > 0)
        return error_literal(TP_INVALID_CONFIGURATION, "the last call was cut short");
    return status == TP_WOULD_BLOCK ? TP_OK : status;
}

tp_status client_take_call(struct region *region, Control__Call **message)
{
    ProtobufCBinaryData packed;
    tp_status status = wire_take_packed(&wire, &packed);

    if (status != TP_OK)
        return status;
    warmth_note(packed.len);
    /* After a large call the buffer stays large, or the next would take its pages afresh. */
    wire.read_size = packed.len > READ_SIZE ? (uint32_t)wire.input_capacity : READ_SIZE;
    return message_unpack(packed, region, message);
}

static size_t begin_frame(void)
{
    (void)sheet_extend(&output, sizeof(uint32_t));
    return output.size;
}

static void end_frame(size_t start)
{
    uint32_t length = htole32((uint32_t)(output.size - start));

    memcpy(output.bytes + start - sizeof length, &length, sizeof length);
    n_whole = output.size;
    warmth_note(output.size - start);
}

void client_answer(const Control__Answer *answer)
{
    size_t frame = begin_frame();

    control__answer__pack(answer, sheet_extend(&output, control__answer__get_packed_size(answer)));
    end_frame(frame);
}

void client_answer_value(uint64_t id, const tp_value *value)
{
    size_t frame = begin_frame();

    put_number(&output, ANSWER_ID, id);
    value_put(&output, ANSWER_VALUE, value);
    end_frame(frame);
}

void client_answer_completion(uint64_t id, const tp_completion *completion)
{
    size_t frame = begin_frame();
    tp_state state = tp_completion_state(completion);

    put_number(&output, ANSWER_ID, id);
    size_t start = begin_message(&output, ANSWER_COMPLETION);
    put_number(&output, COMPLETION_STATE, state);
    value_put(&output, COMPLETION_VALUE, tp_completion_value(completion));
    if (state != TP_SUCCEEDED) {
        const char *message = tp_completion_message(completion);
        put_number(&output, COMPLETION_ERROR_CODE, (uint32_t)tp_completion_error_code(completion));
        put_bytes(&output, COMPLETION_MESSAGE, message, strlen(message));
        value_put(&output, COMPLETION_DETAILS, tp_completion_details(completion));
    }
    end_message(&output, start);
    end_frame(frame);
}

void client_answer_status(uint64_t id, tp_status status, uint64_t written)
{
    Control__Answer answer = CONTROL__ANSWER__INIT;
    Control__Error error = CONTROL__ERROR__INIT;
    char text[3 * ERROR_TEXT_SIZE + 1];

    if (status != TP_OK) {
        utf8_repair(text, sizeof text, tp_last_error(), strlen(tp_last_error()));
        error.status = (Control__Error__Status)status;
        error.message = control_text(text);
        answer = *ANSWER(id, ERROR, error, &error);
    }
    answer.id = id;
    answer.written = written;
    client_answer(&answer);
}

/* Only once most has gone, so that no byte is moved often. */
static void drop_sent(void)
{
    if (n_sent < output.size / 2)
        return;
    memmove(output.bytes, output.bytes + n_sent, output.size -= n_sent);
    n_whole = output.size;
    n_sent = 0;
    if (output.size == 0 && output.capacity > KEPT_CAPACITY) {
        free(output.bytes);
        output = (struct sheet){.say_last_words = report_no_memory};
    }
}

void client_flush(void)
{
    take_peeked();
    if (!client_has_unsent())
        return;
    ssize_t size =
        passing_send(wire.socket, output.bytes + n_sent, output.size - n_sent, NULL, MSG_DONTWAIT);
    if (size < 0 && errno != EAGAIN)
        events |= EPOLLHUP;
    n_sent += size > 0 ? (size_t)size : 0;
    drop_sent();
}

bool client_has_unsent(void)
{
    return output.size > n_sent;
}

bool client_is_behind(void)
{
    return output.size - n_sent > MOST_UNSENT;
}

bool client_is_gone(void)
{
    return (events & (EPOLLHUP | EPOLLERR)) != 0;
}

void client_watch(bool wants_calls)
{
    uint32_t wanted = (wants_calls ? EPOLLIN : 0U) | (client_has_unsent() ? EPOLLOUT : 0U);

    if (wanted != watched && events_watch(EPOLL_CTL_MOD, wire.socket, wanted, &events) == TP_OK)
        watched = wanted;
}

int64_t client_review_memory(void)
{
    int64_t cools_at = warmth_review();

    if (cools_at == NEVER && wire.input_capacity > READ_SIZE && wire_read_ahead(&wire).len == 0) {
        wire_clear(&wire);
        wire.read_size = READ_SIZE;
        (void)malloc_trim(0);
    }
    return cools_at;
}
