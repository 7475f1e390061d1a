/* A socket-only client of a daemon of its own, without libtaskpool. Like its peers, it writes
 * and reads the messages of its tasks itself. A variant leaves those to protobuf-c as well. */
#include <endian.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "daemon/gateway/fields.h"
#include "proto/calls.pb-c.h"
#include "proto/control/control.h"
#include "tests/bench/daemon.h"
#include "tests/bench/echo.h"
#include "tests/bench/line.h"

#define CALL(CASE, member, content)                                                \
    (&(Control__Call){.base = PROTOBUF_C_MESSAGE_INIT(&control__call__descriptor), \
                      .id = next_id++,                                             \
                      .body_case = CONTROL__CALL__BODY_##CASE,                     \
                      .member = (content)})

enum {
    DEADLINE_MS = 60000,
    SUBMIT_OVERHEAD = 128,
};

static uint64_t next_id;
static uint64_t scope;

static uint64_t send_call(const Control__Call *call)
{
    size_t size = control__call__get_packed_size(call);

    line_send(&(uint32_t){htole32((uint32_t)size)}, sizeof(uint32_t));
    control__call__pack(call, line_append(size));
    return call->id;
}

static ProtobufCBinaryData take_frame(void)
{
    uint32_t size;

    memcpy(&size, line_take(sizeof size), sizeof size);
    return (ProtobufCBinaryData){le32toh(size), (uint8_t *)line_take(le32toh(size))};
}

static Control__Answer *take_answer(void)
{
    ProtobufCBinaryData frame = take_frame();
    Control__Answer *answer = control__answer__unpack(NULL, frame.len, frame.data);

    if (!answer)
        errx(1, "an answer is malformed");
    if (answer->body_case == CONTROL__ANSWER__BODY_ERROR)
        errx(1, "%.*s", CONTROL_PRINT(answer->error->message));
    return answer;
}

static uint64_t make_call(const Control__Call *call)
{
    send_call(call);
    control__answer__free_unpacked(take_answer(), NULL);
    return call->id;
}

/* Its log would mix with the results. */
static void start(const struct trial *trial)
{
    Control__Hello hello = CONTROL__HELLO__INIT;
    Control__Call__OpenPool pool;
    Control__Call__OpenScope opening = CONTROL__CALL__OPEN_SCOPE__INIT;

    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s", daemon_start("[daemon]"));
    line_connect(&address, sizeof address);
    hello.socket_only = 1;
    make_call(CALL(HELLO, hello, &hello));
    control__call__open_pool__init(&pool);
    pool.workers = trial->workers;
    opening.pool = make_call(CALL(OPEN_POOL, open_pool, &pool));
    opening.fail_fast = true;
    opening.deadline_case = CONTROL__CALL__OPEN_SCOPE__DEADLINE_TIMEOUT_MS;
    opening.timeout_ms = DEADLINE_MS;
    scope = make_call(CALL(OPEN_SCOPE, open_scope, &opening));
}

static uint8_t *room_for_submit(uint8_t **room)
{
    if (!*room && !(*room = malloc(message_size + SUBMIT_OVERHEAD)))
        err(1, "malloc");
    return *room;
}

/* With an id of 0, which takes no bytes, so that another can go before it. */
static size_t pack_submit(unsigned message, uint8_t **packed)
{
    Control__Value value = CONTROL__VALUE__INIT;
    Control__Call__Submit submit = CONTROL__CALL__SUBMIT__INIT;
    Control__Call call = CONTROL__CALL__INIT;
    static uint8_t *request;

    value.kind_case = CONTROL__VALUE__KIND_BINARY;
    value.binary = (ProtobufCBinaryData){message_size, messages[message]};
    submit.scope = scope;
    submit.target = control_text("echo");
    submit.request.data = room_for_submit(&request);
    submit.request.len = control__value__pack(&value, request);
    call.body_case = CONTROL__CALL__BODY_SUBMIT;
    call.submit = &submit;
    return control__call__pack(&call, room_for_submit(packed));
}

static void send_submit(const uint8_t *packed, size_t size)
{
    uint8_t id[1 + LONGEST_VARINT] = {VARINT(1)};
    size_t id_size = (size_t)(store_varint(id + 1, next_id++) - id);

    line_send(&(uint32_t){htole32((uint32_t)(id_size + size))}, sizeof(uint32_t));
    line_send(id, id_size);
    line_send(packed, size);
}

static void submit_generated(unsigned message)
{
    static uint8_t *packed;
    size_t size = pack_submit(message, &packed);

    send_submit(packed, size);
}

static void receive_generated(void)
{
    Control__Answer *answer = take_answer();
    const Control__Answer__Completion *done = answer->completion;
    Control__Value *value = control__value__unpack(NULL, done->value.len, done->value.data);

    if (done->state != CONTROL__ANSWER__COMPLETION__STATE__SUCCEEDED || !value)
        errx(1, "a task did not succeed: %.*s", CONTROL_PRINT(done->message));
    check_reply(value->binary.data, value->binary.len);
    control__value__free_unpacked(value, NULL);
    control__answer__free_unpacked(answer, NULL);
}

static void submit(unsigned message)
{
    static uint8_t *packed[N_MESSAGES];
    static size_t sizes[N_MESSAGES];

    if (sizes[message] == 0)
        sizes[message] = pack_submit(message, &packed[message]);
    send_submit(packed[message], sizes[message]);
}

static struct field find(ProtobufCBinaryData message, uint64_t key)
{
    for (struct field field; field_take(&message, &field);)
        if (field.key == key)
            return field;
    errx(1, "an answer is no completion with a binary");
}

static void receive(void)
{
    ProtobufCBinaryData done =
        find(take_frame(), DELIMITED(CONTROL__ANSWER__BODY_COMPLETION)).bytes;
    ProtobufCBinaryData value = find(done, DELIMITED(2)).bytes;
    ProtobufCBinaryData binary = find(value, DELIMITED(CONTROL__VALUE__KIND_BINARY)).bytes;

    if (find(done, VARINT(1)).number != CONTROL__ANSWER__COMPLETION__STATE__SUCCEEDED)
        errx(1, "a task did not succeed");
    check_reply(binary.data, binary.len);
}

static void stop(void)
{
    make_call(CALL(FINISH_SCOPE, finish_scope, scope));
    line_close();
    daemon_stop();
}

const struct echo taskpool_socket_echo = {start, submit, receive, stop};
const struct echo taskpool_protobuf_c_echo = {start, submit_generated, receive_generated, stop};
