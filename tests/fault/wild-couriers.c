#include "tests/fault/wild-couriers.h"

#include "tests/system/harness/objects.h"

enum {
    ENDPOINT_CAPACITY = 8192,
    LARGEST = 40000, /* so that the channel grows, and a letter streams through the endpoint */
};

struct end {
    tp_runtime *runtime;
    tp_channel *channel;
    tp_endpoint *endpoint;
    pthread_t thread;
};

struct circuit {
    bool is_exposed;
    struct end near;
    struct end far;
    tp_value *references;
    board_word n_sent;
    board_word n_relayed;
    _Atomic bool is_over;
};

static int64_t wait_of(const struct circuit *circuit)
{
    return circuit->is_exposed ? 1 : TP_FOREVER;
}

static bool is_fine(const struct circuit *circuit, tp_status status)
{
    if (!circuit->is_exposed && !circuit->is_over)
        expect_ok(status);
    return status == TP_OK;
}

static void send_one(struct circuit *circuit)
{
    uint32_t number = circuit->n_sent;
    size_t size = SMALLEST_LETTER + ledger_dice(number, 0) % (number % 32 ? 200 : LARGEST);
    OWNED_VALUE *sent = write_letter((struct letter){0, number, size});
    OWNED_VALUE *back = NULL;

    is_fine(circuit, tp_channel_send(circuit->near.channel, sent, wait_of(circuit)));
    if (is_fine(circuit, tp_endpoint_read_value(circuit->near.endpoint, wait_of(circuit), &back)))
        expect_that(circuit->is_exposed || tp_value_equal(sent, back), "letter %u has changed",
                    number);
}

static void relay_one(struct circuit *circuit)
{
    OWNED_VALUE *value = NULL;

    if (is_fine(circuit, tp_channel_receive(circuit->far.channel, wait_of(circuit), &value)))
        is_fine(circuit, tp_endpoint_write_value(circuit->far.endpoint, value, wait_of(circuit)));
}

/* A pause now and then leaves the other thread time to fall asleep. */
static void keep_going(struct circuit *circuit, void (*step)(struct circuit *), board_word *count)
{
    while (!circuit->is_over) {
        step(circuit);
        word_add(count, 1);
        if (circuit->is_exposed || *count % 16 == 0)
            let_time_pass(1);
    }
}

static void *keep_sending(void *argument)
{
    struct circuit *circuit = argument;

    keep_going(circuit, send_one, &circuit->n_sent);
    return NULL;
}

static void *keep_relaying(void *argument)
{
    struct circuit *circuit = argument;

    keep_going(circuit, relay_one, &circuit->n_relayed);
    return NULL;
}

static bool attach_end(struct end *end, const tp_value *references)
{
    const tp_value *channel;
    const tp_value *endpoint;

    return tp_value_item(references, 0, &channel) == TP_OK &&
           tp_value_item(references, 1, &endpoint) == TP_OK &&
           tp_channel_from_reference(end->runtime, channel, &end->channel) == TP_OK &&
           tp_endpoint_from_reference(end->runtime, endpoint, &end->endpoint) == TP_OK;
}

void attach_circuit(tp_runtime *on, const tp_value *references)
{
    struct end end = {.runtime = on};

    if (attach_end(&end, references))
        (void)send_letter(end.channel, (struct letter){.size = LARGEST}, 0);
}

struct circuit *start_circuit(bool is_exposed)
{
    struct circuit *circuit = calloc(1, sizeof *circuit);
    OWNED_VALUE *channel = NULL;

    expect(circuit);
    circuit->is_exposed = is_exposed;
    circuit->near =
        (struct end){.channel = make_channel(4), .endpoint = open_endpoint(ENDPOINT_CAPACITY)};
    expect_ok(tp_channel_reference(circuit->near.channel, TP_DUPLEX, &channel));

    const tp_value *both[] = {channel, reference_to(circuit->near.endpoint, TP_DUPLEX)};

    expect_ok(tp_value_new_array(both, ARRAY_SIZE(both), &circuit->references));
    expect_ok(
        tp_runtime_open(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET), &circuit->far.runtime));
    expect(attach_end(&circuit->far, circuit->references));
    circuit->near.thread = start_thread(keep_sending, circuit);
    circuit->far.thread = start_thread(keep_relaying, circuit);
    return circuit;
}

const tp_value *circuit_references(const struct circuit *circuit)
{
    return circuit->references;
}

void await_laps(struct circuit *circuit)
{
    expect_that(await_growth(&circuit->n_sent) && await_growth(&circuit->n_relayed),
                "the %s circuit hangs", circuit->is_exposed ? "exposed" : "sheltered");
}

static void close_end(struct end *end)
{
    tp_channel_free(end->channel);
    tp_endpoint_free(end->endpoint);
    tp_runtime_close(end->runtime);
}

void stop_circuit(struct circuit *circuit)
{
    circuit->is_over = true;
    (void)tp_channel_close(circuit->near.channel);
    (void)tp_endpoint_half_close(circuit->near.endpoint, TP_READ);
    join_thread(circuit->near.thread);
    join_thread(circuit->far.thread);
    close_end(&circuit->far);
    close_end(&circuit->near);
    tp_value_free(circuit->references);
    free(circuit);
}
