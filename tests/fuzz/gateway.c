/* A socket-only client's calls, served by the gateway's own loop on a thread. Each gets exactly one
 * answer, an echo gives back its request, and once all is closed nothing is left waiting.
 *
 * Objects come from a real private supervisor. Every pool is a local one with the built-in target,
 * so that no input can choose a program to run. */
#include <pthread.h>
#include <stdio.h>

#include "daemon/gateway/calls.h"
#include "daemon/gateway/events.h"
#include "daemon/gateway/serve.h"
#include "proto/base/helper.h"
#include "proto/control/wire.h"
#include "tests/fuzz/rules.h"
#include "tests/fuzz/script.h"
#include "tests/fuzz/values.h"

enum {
    MOST_CALLS = 24
};

/* By id. */
static struct {
    Control__Call *call;
    Control__Answer *answer;
} exchanges[3 * MOST_CALLS + 1];
static size_t n_calls;
static struct wire client;

void fuzz_seeds(void)
{
    static const char *const scripts[] = {
        "{ open_pool { workers 1 admission 1 grace_ms 5 } } { open_scope { pool 1 fail_fast 1 } } "
        "{ submit { scope 2 target 'echo request x2a026869 } } { wait_ms 0 submit { scope 2 "
        "target 'none trace_identity 't factory_arguments x1004 run_limit_ms 9 } } "
        "{ cancel { id 4 reason x0801 } } { finish_scope 2 } { close { handle 1 } }",
        "{ attach_pool 'p } { open_scope { pool 1 timeout_ms 1 } } { cancel { id 2 kill 1 } } "
        "{ open_pool { program '/p arguments 'a environment 'A=1 directory '/ limits { "
        "read_only '/ } } }",
        "{ new_endpoint { capacity 4 } } { attach_object $0 } { write { endpoint 1 data 'abcdef } "
        "} "
        "{ read { endpoint 2 most 3 } } { end { handle 1 } } { close { handle 1 destroy 1 } }",
        "{ new_endpoint { } } { send { to 1 value x1004 } } { receive 1 } { wait_ms 1 receive 1 }",
        "{ new_channel { capacity 1 } } { send { to 1 value x0801 } } { send { to 1 } } "
        "{ cancel { id 3 } } { receive 1 } { attach_object $2 } { end { handle 1 } } { receive 6 }",
    };

    for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
        seed_script(&control__call__descriptor, scripts[i]);
}

static tp_status open_local(tp_runtime *runtime, uint32_t admission, tp_pool **pool)
{
    const tp_pool_options options = {.size = sizeof options, .flags = TP_POOL_BUILTIN};

    return tp_pool_local(runtime, 1, admission % 8, &options, pool);
}

STAND_IN(tp_status, tp_pool_process, tp_runtime *runtime, UNUSED uint32_t workers,
         uint32_t admission, UNUSED const tp_pool_options *options, tp_pool **pool)
{
    return open_local(runtime, admission, pool);
}

STAND_IN(tp_status, tp_pool_threads, tp_runtime *runtime, UNUSED uint32_t workers,
         uint32_t admission, UNUSED const tp_pool_options *options, tp_pool **pool)
{
    return open_local(runtime, admission, pool);
}

STAND_IN(tp_status, tp_pool_attach, tp_runtime *runtime, UNUSED const char *name, tp_pool **pool)
{
    return open_local(runtime, 2, pool);
}

STAND_IN(tp_status, helper_find, const char *name, UNUSED const char *from_sibling,
         UNUSED const char *installed, char path[PATH_MAX])
{
    (void)snprintf(path, PATH_MAX, BUILD_DIRECTORY "/%s", name);
    return TP_OK;
}

static void *serve_for_ever(void *standing)
{
    unit_fail(__FILE__, __LINE__, tp_status_name(serve(standing)), tp_last_error());
}

static void start_gateway(void)
{
    static struct standing standing;
    const tp_runtime_options options = {.size = sizeof options, .flags = TP_RUNTIME_PRIVATE};
    pthread_t thread;
    int ends[2];

    closefrom(CONTROL_FD);
    expect(passing_new_pair(SOCK_STREAM, ends) == TP_OK && ends[0] == CONTROL_FD);
    expect(unsetenv(SOCKET_VARIABLE) == 0 && tp_runtime_open(&options, &standing.runtime) == TP_OK);
    expect_ok(tp_runtime_supervisor_pid(standing.runtime, &(pid_t){0}));
    expect_ok(passing_new_pair(SOCK_STREAM, ends));
    wire_init(&client, ends[0]);
    expect(events_init() == TP_OK && client_init(ends[1], (ProtobufCBinaryData){0}) == TP_OK);
    expect(pthread_create(&thread, NULL, serve_for_ever, &standing) == 0);
}

static void hear_answer(ProtobufCBinaryData body)
{
    Control__Answer *answer = control__answer__unpack(NULL, body.len, body.data);

    expect(answer && answer->id >= 1 && answer->id <= n_calls && !exchanges[answer->id].answer);
    exchanges[answer->id].answer = answer;
    if (answer->body_case == CONTROL__ANSWER__BODY_REFERENCES) {
        remember_text(answer->references->read);
        remember_text(answer->references->write);
        remember_text(answer->references->duplex);
    }
}

static void await_answer(size_t id)
{
    ProtobufCBinaryData body;

    while (!exchanges[id].answer)
        if (wire_take_packed(&client, &body) == TP_OK)
            hear_answer(body);
        else if (wire_read(&client, 0) != TP_OK)
            (void)recv(client.socket, &(char){0}, 1, MSG_PEEK);
}

/* Takes the call, and gives its id. */
static size_t send_call(Control__Call *call)
{
    exchanges[call->id = ++n_calls].call = call;
    BYTES frame = framed(call);
    expect(passing_send(client.socket, frame.data, frame.size, NULL, 0) == (ssize_t)frame.size);
    return call->id;
}

/* A Cancel and a Close both start with the id that they are about. */
static void send_about(uint8_t body_case, size_t id)
{
    const uint8_t call[] = {DELIMITED(body_case), 2, VARINT(1), id};

    send_call(control__call__unpack(NULL, sizeof call, call));
}

static bool opens_object(const Control__Call *call)
{
    return call->body_case == CONTROL__CALL__BODY_NEW_ENDPOINT ||
           call->body_case == CONTROL__CALL__BODY_NEW_CHANNEL ||
           call->body_case == CONTROL__CALL__BODY_ATTACH_OBJECT;
}

/* A write may wait for ever, and a close for it, so each call is cancelled or closed first. */
static void wind_up(void)
{
    size_t n_given = n_calls;

    for (size_t id = 1; id <= n_given; id++)
        send_about(CONTROL__CALL__BODY_CANCEL, id);
    for (size_t id = n_given; id >= 1; id--)
        send_about(CONTROL__CALL__BODY_CLOSE, id);
    for (size_t id = 1; id <= n_calls; id++)
        await_answer(id);
}

static void check_echo(ProtobufCBinaryData request, ProtobufCBinaryData result)
{
    OWNED *sent = NULL;
    OWNED *received = NULL;

    expect_ok(value_from_message("the request", request, &sent));
    expect_ok(value_from_message("the result", result, &received));
    expect(received ? sent && tp_value_equal(sent, received)
                    : !sent || tp_value_kind(sent) == TP_KIND_NULL);
}

static void check_exchange(const Control__Call *call, const Control__Answer *answer)
{
    if (answer->body_case == CONTROL__ANSWER__BODY_ERROR) {
        ProtobufCBinaryData message = answer->error->message;
        expect(answer->error->status != CONTROL__ERROR__STATUS__OK && message.len > 0);
        expect(is_utf8((struct bytes){message.data, message.len}));
    } else if (call->body_case == CONTROL__CALL__BODY_SUBMIT) {
        expect(answer->body_case == CONTROL__ANSWER__BODY_COMPLETION);
        if (answer->completion->state == CONTROL__ANSWER__COMPLETION__STATE__SUCCEEDED)
            check_echo(call->submit->request, answer->completion->value);
    } else if (call->body_case == CONTROL__CALL__BODY_WRITE) {
        expect(answer->written == call->write->data.len);
    } else if (call->body_case == CONTROL__CALL__BODY_READ) {
        expect(answer->data.len > 0 && answer->data.len <= (call->read->most ?: SIZE_MAX));
    }
}

void fuzz_one(struct bytes input)
{
    if (client.largest_input == 0)
        start_gateway();
    forget_texts();
    while (input.size > 0 && n_calls < MOST_CALLS) {
        Control__Call *call = next_message(&input, &control__call__descriptor);
        /* It would outlive this input. */
        if (call->body_case == CONTROL__CALL__BODY_NEW_ENDPOINT)
            call->new_endpoint->held = false;
        if (call->body_case == CONTROL__CALL__BODY_NEW_CHANNEL)
            call->new_channel->held = false;
        size_t id = send_call(call);
        if (opens_object(call))
            await_answer(id);
    }
    wind_up();
    for (; n_calls > 0; n_calls--) {
        check_exchange(exchanges[n_calls].call, exchanges[n_calls].answer);
        control__call__free_unpacked(STEAL(exchanges[n_calls].call), NULL);
        control__answer__free_unpacked(STEAL(exchanges[n_calls].answer), NULL);
    }
}
