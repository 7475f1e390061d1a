/* Values over endpoints: whole, in order, and never torn or interleaved. */
#include "tests/system/harness/endpoints.h"

#define LARGEST (TP_MAX_DOCUMENT_SIZE - DOCUMENT_OVERHEAD)

static const tp_value *noise_value(size_t size)
{
    tp_value *value;

    expect_ok(tp_value_new_binary(noise(), size, &value));
    return value;
}

static const tp_value *take(tp_endpoint *endpoint)
{
    tp_value *value;

    expect_ok(tp_endpoint_read_value(endpoint, PATIENCE_MS, &value));
    return value;
}

struct delivery {
    tp_endpoint *endpoint;
    const tp_value *value;
};

static tp_status deliver(void *argument)
{
    const struct delivery *delivery = argument;

    return tp_endpoint_write_value(delivery->endpoint, delivery->value, TP_FOREVER);
}

#define start_delivery(...) start_call(deliver, &(struct delivery){__VA_ARGS__})
#define expect_no_value(endpoint, wait_ms, status) \
    expect_error(tp_endpoint_read_value(endpoint, wait_ms, &(tp_value *){NULL}), status, "")

static const struct {
    size_t capacity;
    size_t size;
} shapes[] = {{1, 0},
              {1, 3000},
              {15, 3000},
              {16, 3000},
              {17, 3000},
              {3027, 3000},
              {3028, 3000},
              {3029, 3000},
              {4096, MIB},
              {65536, LARGEST},
              {TP_MAX_ENDPOINT_CAPACITY, LARGEST}};

TEST_EACH(a_value_of_any_size_passes_any_capacity, shapes)
{
    ENDPOINT *endpoint = open_endpoint(shapes[round].capacity);
    const tp_value *value = noise_value(shapes[round].size);

    for (int lap = 0; lap < 2; lap++) {
        struct call *write = start_delivery(endpoint, value);

        expect(tp_value_equal(take(endpoint), value));
        expect_equal(end_call(write), TP_OK);
    }
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_no_value(endpoint, TP_FOREVER, TP_END_OF_STREAM);
}

TEST(a_member_of_another_value_goes_as_a_document_of_its_own)
{
    ENDPOINT *endpoint = open_endpoint(1000);
    const tp_value *items[] = {string_value("text"), reference_to(endpoint, TP_READ)};
    const tp_value *member;
    AUTO(tp_value_free) tp_value *array = NULL;

    expect_ok(tp_value_new_array(items, ARRAY_SIZE(items), &array));
    for (size_t i = 0; i < ARRAY_SIZE(items); i++) {
        expect_ok(tp_value_item(array, i, &member));
        expect_ok(tp_endpoint_write_value(endpoint, member, 0));
        expect(tp_value_equal(take(endpoint), items[i]));
    }
}

TEST(a_value_that_was_read_is_its_readers_own)
{
    tp_endpoint *endpoint = open_endpoint(4096);

    expect_ok(tp_endpoint_write_value(endpoint, noise_value(3000), 0));

    const tp_value *first = take(endpoint);

    expect_ok(tp_endpoint_write_value(endpoint, zeros_value(4000), 0));
    tp_endpoint_free(endpoint);
    expect(tp_value_equal(first, noise_value(3000)));
}

TEST(a_value_that_finds_too_little_room_leaves_nothing)
{
    ENDPOINT *endpoint = open_endpoint(200);

    expect_ok(tp_endpoint_write_value(endpoint, noise_value(100), 0));
    expect_error(tp_endpoint_write_value(endpoint, zeros_value(100), 0), TP_WOULD_BLOCK, "");
    expect_error(tp_endpoint_write_value(endpoint, zeros_value(100), MOMENT_MS), TP_TIMEOUT, "");
    expect_ok(tp_endpoint_write_value(endpoint, integer_value(7), 0));
    expect(tp_value_equal(take(endpoint), noise_value(100)));
    expect_equal(integer_in(take(endpoint)), 7);
    expect_no_value(endpoint, 0, TP_WOULD_BLOCK);
}

static const size_t small_capacities[] = {1, 10, 16, 100, 4096};

TEST_EACH(a_large_value_that_times_out_unread_delivers_nothing, small_capacities)
{
    ENDPOINT *endpoint = open_endpoint(small_capacities[round]);

    expect_error(tp_endpoint_write_value(endpoint, noise_value(MIB), 0), TP_WOULD_BLOCK, "");
    for (int i = 0; i < 3; i++)
        expect_error(tp_endpoint_write_value(endpoint, noise_value(MIB), 5), TP_TIMEOUT, "");

    struct call *write = start_delivery(endpoint, zeros_value(5000));

    expect(tp_value_equal(take(endpoint), zeros_value(5000)));
    expect_equal(end_call(write), TP_OK);
    expect_error(tp_endpoint_write_value(endpoint, noise_value(MIB), 5), TP_TIMEOUT, "");
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_no_value(endpoint, TP_FOREVER, TP_END_OF_STREAM);
}

static void write_the_largest_value(tp_endpoint *adapter)
{
    expect_ok(tp_endpoint_write_value(adapter, noise_value(LARGEST), TP_FOREVER));
}

/* Leaves the reader inside a value, and its writer stopped. */
static pid_t stall_inside_a_value(tp_endpoint *reader)
{
    pid_t writer = start_peer(reader, TP_WRITE, write_the_largest_value);

    for (int i = 0; i < 3; i++) {
        signal_descendant(writer, SIGCONT);
        eventually(is_asleep(writer));
        stop_descendant(writer);
        expect_no_value(reader, 1, TP_TIMEOUT);
    }
    return writer;
}

TEST(a_read_that_runs_out_of_time_inside_a_value_goes_on_at_the_next_call)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(65536);
    ENDPOINT *other = attach(endpoint, TP_READ);
    pid_t writer = stall_inside_a_value(endpoint);

    expect_no_value(endpoint, 0, TP_WOULD_BLOCK);
    signal_descendant(writer, SIGCONT);
    expect_no_value(other, MOMENT_MS, TP_TIMEOUT);
    expect(tp_value_equal(take(endpoint), noise_value(LARGEST)));
    kill_peer(writer);
}

TEST_EACH(a_writer_killed_inside_a_value_leaves_an_error_and_no_value, small_capacities)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(small_capacities[round]);

    kill_peer(stall_inside_a_value(endpoint));
    expect_no_value(endpoint, TP_FOREVER, TP_PROVIDER_FAILURE);
    expect_no_value(endpoint, 0, TP_PROVIDER_FAILURE);
}

TEST_EACH(a_writer_killed_inside_a_value_spoils_no_other_writers, small_capacities)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(small_capacities[round]);
    ENDPOINT *survivor = attach(endpoint, TP_WRITE);
    pid_t writer = stall_inside_a_value(endpoint);
    struct call *write = start_delivery(survivor, zeros_value(5000));

    kill_peer(writer);
    expect(tp_value_equal(take(endpoint), zeros_value(5000)));
    expect_equal(end_call(write), TP_OK);
}

TEST_EACH(a_writer_cancelled_inside_a_value_delivers_nothing_of_it, small_capacities)
{
    ENDPOINT *endpoint = open_endpoint(small_capacities[round]);
    ENDPOINT *writer = attach(endpoint, TP_WRITE);
    struct call *write = start_delivery(writer, noise_value(LARGEST));

    for (int i = 0; i < 3; i++)
        expect_no_value(endpoint, 0, TP_WOULD_BLOCK);
    expect_ok(tp_endpoint_cancel(writer));
    expect_equal(end_call(write), TP_INTERRUPTED);
    write = start_delivery(writer, zeros_value(5000));
    expect(tp_value_equal(take(endpoint), zeros_value(5000)));
    expect_equal(end_call(write), TP_OK);
}

static void read_part_of_a_value(tp_endpoint *adapter)
{
    expect_no_value(adapter, 0, TP_WOULD_BLOCK);
}

static void read_part_of_a_value_and_close(tp_endpoint *adapter)
{
    read_part_of_a_value(adapter);
    tp_endpoint_free(adapter);
}

static void (*const deserters[])(tp_endpoint *) = {read_part_of_a_value,
                                                   read_part_of_a_value_and_close};

static tp_status deliver_two(void *endpoint)
{
    tp_endpoint_write_value(endpoint, noise_value(LARGEST), TP_FOREVER);
    return tp_endpoint_write_value(endpoint, integer_value(2), TP_FOREVER);
}

TEST_EACH(a_reader_that_goes_inside_a_value_leaves_no_piece_for_the_next, deserters)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(4096);
    ENDPOINT *reader = attach(endpoint, TP_READ);
    struct call *write = start_call(deliver_two, endpoint);

    kill_peer(start_peer(endpoint, TP_READ, deserters[round]));

    const tp_value *value = take(reader);

    if (tp_value_equal(value, noise_value(LARGEST)))
        value = take(reader);
    expect_equal(integer_in(value), 2);
    expect_equal(end_call(write), TP_OK);
}

/* Each is a fault in the document of a string of 100 letters. */
static const struct {
    size_t offset;
    uint8_t byte;
    size_t size;
    tp_status status;
} forgeries[] = {
    {0, 'X', 128, TP_INVALID_CONFIGURATION}, {4, 2, 128, TP_INCOMPATIBLE_VERSION},
    {8, 0, 128, TP_INVALID_CONFIGURATION},   {15, 0x7f, 128, TP_INVALID_CONFIGURATION},
    {16, 99, 128, TP_INVALID_CONFIGURATION}, {127, 0xff, 128, TP_INVALID_CONFIGURATION},
    {0, 'R', 5, TP_INVALID_CONFIGURATION},   {0, 'R', 127, TP_INVALID_CONFIGURATION},
};

TEST_EACH(bytes_that_are_no_whole_valid_document_are_an_error, forgeries)
{
    ENDPOINT *endpoint = open_endpoint(4096);
    uint8_t document[128];

    expect_ok(tp_value_encode(string_value(format("%0100d", 0)), document, sizeof document));
    document[forgeries[round].offset] = forgeries[round].byte;
    expect_ok(tp_endpoint_write(endpoint, document, forgeries[round].size, 0, NULL));
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_no_value(endpoint, TP_FOREVER, forgeries[round].status);
}
