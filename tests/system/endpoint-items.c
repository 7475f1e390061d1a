/* An application's structs over endpoints, by their layout. */
#include "tests/system/harness/endpoints.h"

DEFINE_CLEANUP(tp_layout *, tp_layout_free)

#define LAYOUT AUTO(tp_layout_free) tp_layout
#define RECORD AUTO(tp_value_free) tp_value

enum {
    N_SAMPLES = 2000
};

struct sample {
    int64_t number;
    tp_text label;
    tp_bytes data;
    const tp_value *extra;
};

static tp_layout *new_layout(bool has_extra)
{
    static const tp_field fields[] = {
        TP_FIELD(struct sample, number),
        TP_FIELD(struct sample, label),
        TP_FIELD(struct sample, data),
        TP_FIELD(struct sample, extra),
    };
    tp_layout *layout;

    expect_ok(
        tp_layout_new("test.sample", 1, fields, has_extra ? 4 : 3, sizeof(struct sample), &layout));
    return layout;
}

static struct sample sample_for(int64_t number)
{
    return (struct sample){
        number, {"d\xc3\xa9j\xc3\xa0", 6}, {noise() + number, (size_t)number * 37 % 700}, NULL};
}

static void expect_sample(const struct sample *sample, int64_t number)
{
    struct sample wanted = sample_for(number);

    expect_equal(sample->number, number);
    expect_equal(sample->label.size, wanted.label.size);
    expect(memcmp(sample->label.text, wanted.label.text, wanted.label.size) == 0);
    expect_equal(sample->data.size, wanted.data.size);
    expect(memcmp(sample->data.bytes, wanted.data.bytes, wanted.data.size) == 0);
}

static void put_sample(tp_endpoint *endpoint, const tp_layout *layout, int64_t number)
{
    struct sample sample = sample_for(number);

    expect_ok(tp_endpoint_write_item(endpoint, layout, &sample, PATIENCE_MS));
}

static void take_sample(tp_endpoint *endpoint, const tp_layout *layout, int64_t number)
{
    RECORD *record = NULL;
    struct sample sample;

    expect_ok(tp_endpoint_read_item(endpoint, layout, &sample, PATIENCE_MS, &record));
    expect_sample(&sample, number);
}

static void expect_no_item(tp_endpoint *endpoint, const tp_layout *layout, tp_status status,
                           const char *words)
{
    tp_value *record = (tp_value *)integer_value(1);

    expect_error(tp_endpoint_read_item(endpoint, layout, &(struct sample){0}, 0, &record), status,
                 words);
    expect(!record);
}

static void write_samples(tp_endpoint *endpoint)
{
    LAYOUT *layout = new_layout(false);

    for (int64_t i = 0; i < N_SAMPLES; i++)
        put_sample(endpoint, layout, i);
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
}

/* No item fits the first, some fit the second, and all fit the third. */
static const size_t capacities[] = {100, 500, 65536};

TEST_EACH(items_come_whole_from_another_process, capacities)
{
    use_daemon();
    ENDPOINT *endpoint = open_endpoint(capacities[round]);
    LAYOUT *layout = new_layout(false);
    pid_t peer = start_peer(endpoint, TP_WRITE, write_samples);

    for (int64_t i = 0; i < N_SAMPLES; i++)
        take_sample(endpoint, layout, i);
    expect_error(tp_endpoint_read_item(endpoint, layout, &(struct sample){0}, PATIENCE_MS,
                                       &(tp_value *){NULL}),
                 TP_END_OF_STREAM, "ended");
    kill_peer(peer);
}

TEST(items_and_values_mix)
{
    ENDPOINT *endpoint = open_endpoint(4096);
    LAYOUT *layout = new_layout(false);
    RECORD *value = NULL;

    put_sample(endpoint, layout, 5);
    expect_ok(tp_endpoint_read_value(endpoint, 0, &value));
    expect_ok(tp_endpoint_write_value(endpoint, value, 0));
    take_sample(endpoint, layout, 5);
}

static tp_status write_own_reference(void *endpoint)
{
    LAYOUT *layout = new_layout(true);
    struct sample sample = sample_for(9);

    sample.extra = published();
    return tp_endpoint_write_item(endpoint, layout, &sample, PATIENCE_MS);
}

TEST_EACH(an_item_carries_a_reference, capacities)
{
    ENDPOINT *endpoint = open_endpoint(capacities[round]);
    LAYOUT *layout = new_layout(true);
    RECORD *record = NULL;
    struct sample sample;

    publish(endpoint, TP_READ);
    struct call *write = start_call(write_own_reference, endpoint);
    expect_ok(tp_endpoint_read_item(endpoint, layout, &sample, PATIENCE_MS, &record));
    expect_equal(end_call(write), TP_OK);
    expect_sample(&sample, 9);
    expect(tp_value_equal(sample.extra, published()));
}

TEST(a_value_that_does_not_fit_the_layout_is_not_lost)
{
    ENDPOINT *endpoint = open_endpoint(4096);
    LAYOUT *layout = new_layout(false);
    RECORD *record = NULL;

    expect_ok(tp_endpoint_write_value(endpoint, integer_value(3), 0));
    put_sample(endpoint, layout, 1);
    expect_error(tp_endpoint_read_item(endpoint, layout, &(struct sample){0}, 0, &record),
                 TP_INVALID_CONFIGURATION, "an integer, not a record \"test.sample\"");
    expect_equal(integer_in(record), 3);
    take_sample(endpoint, layout, 1);
}

TEST(a_damaged_item_is_refused_and_the_next_is_read)
{
    ENDPOINT *endpoint = open_endpoint(4096);
    LAYOUT *layout = new_layout(false);
    struct sample sample = sample_for(0);
    uint8_t document[200];
    size_t size;

    expect_ok(tp_layout_encode(layout, &sample, document, sizeof document, &size));
    *(uint8_t *)memmem(document, size, sample.label.text, sample.label.size) = 0xff;
    expect_ok(tp_endpoint_write(endpoint, document, size, 0, NULL));
    put_sample(endpoint, layout, 1);
    expect_no_item(endpoint, layout, TP_INVALID_CONFIGURATION, "not UTF-8");
    take_sample(endpoint, layout, 1);
}

TEST(a_refused_call_moves_nothing)
{
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *reader = attach(endpoint, TP_READ);
    LAYOUT *layout = new_layout(false);
    struct sample sample = sample_for(0);

    expect_invalid(
        tp_endpoint_write_item(endpoint, layout, &(struct sample){.label = {"\xff", 1}}, 0),
        "\"label\"");
    expect_invalid(tp_endpoint_write_item(endpoint, NULL, &sample, 0), "NULL");
    expect_invalid(tp_endpoint_write_item(NULL, layout, &sample, 0), "NULL");
    expect(tp_endpoint_write_item(reader, layout, &sample, 0) != TP_OK);
    put_sample(endpoint, layout, 0);
    expect_error(tp_endpoint_write_item(endpoint, layout, &sample, 0), TP_WOULD_BLOCK, "not ready");
    expect_no_item(endpoint, NULL, TP_INVALID_ARGUMENT, "NULL");
    expect_invalid(tp_endpoint_read_item(endpoint, layout, &sample, 0, NULL), "NULL");
    take_sample(endpoint, layout, 0);
    expect_no_item(endpoint, layout, TP_WOULD_BLOCK, "not ready");
}
