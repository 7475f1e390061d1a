/* What a read and a write give in each state of an endpoint, as blocking calls and as operations.
 */
#include "tests/system/harness/endpoints.h"

static bool as_operations;

#define BOTH_WAYS_TEST(name) DEFINE_TEST(name, 2, as_operations = round)

struct transfer {
    tp_endpoint *endpoint;
    int64_t wait_ms;
    const char *text; /* NULL for a read */
    size_t most;
    char bytes[64];
    size_t moved;
    struct call *call;
    tp_operation *operation;
};

static tp_status transfer_blocking(void *argument)
{
    struct transfer *transfer = argument;

    if (!transfer->text)
        return tp_endpoint_read(transfer->endpoint, transfer->bytes, transfer->most,
                                transfer->wait_ms, &transfer->moved);
    transfer->moved = SIZE_MAX;
    return tp_endpoint_write(transfer->endpoint, transfer->text, strlen(transfer->text),
                             transfer->wait_ms, &transfer->moved);
}

static struct transfer *begin(struct transfer wanted)
{
    struct transfer *transfer = malloc(sizeof *transfer);

    expect(transfer);
    *transfer = wanted;
    if (!as_operations)
        transfer->call = start_call(transfer_blocking, transfer);
    else if (wanted.text)
        expect_ok(tp_endpoint_start_write(wanted.endpoint, wanted.text, strlen(wanted.text),
                                          wanted.wait_ms, &transfer->operation));
    else
        expect_ok(tp_endpoint_start_read(wanted.endpoint, wanted.most, wanted.wait_ms,
                                         &transfer->operation));
    return transfer;
}

static struct transfer *reading(tp_endpoint *endpoint, size_t most, int64_t wait_ms)
{
    return begin((struct transfer){endpoint, wait_ms, .most = most});
}

static struct transfer *writing(tp_endpoint *endpoint, const char *text, int64_t wait_ms)
{
    return begin((struct transfer){endpoint, wait_ms, .text = text});
}

static tp_status end_operation(struct transfer *transfer)
{
    tp_status status = status_of(transfer->operation);
    const tp_value *value = tp_completion_value(operation_completion(transfer->operation));
    const void *bytes;

    if (tp_value_kind(value) == TP_KIND_NULL) {
        expect_that(status != TP_OK && status != TP_END_OF_STREAM, "a success has no value");
    } else if (transfer->text) {
        transfer->moved = (size_t)integer_in(value);
        expect_that(status == TP_OK || transfer->moved > 0, "a count of 0 is not null");
    } else {
        expect_ok(tp_value_as_binary(value, &bytes, &transfer->moved));
        expect(transfer->moved <= transfer->most);
        memcpy(transfer->bytes, bytes, transfer->moved);
    }
    return status;
}

static const char *transfer_mismatch(struct transfer *transfer, tp_status wanted, const char *text)
{
    tp_status status = as_operations ? end_operation(transfer) : end_call(transfer->call);
    const char *moved =
        format("%.*s", (int)transfer->moved, transfer->text ? transfer->text : transfer->bytes);

    if (status == wanted && transfer->moved == strlen(text) && strcmp(moved, text) == 0)
        return NULL;
    return format("it gave %s after %zu bytes \"%s\", not %s after \"%s\"", tp_status_name(status),
                  transfer->moved, moved, tp_status_name(wanted), text);
}

/* It ends with that status, having moved that text. */
#define expect_moved(transfer, status, text) expect_match(transfer_mismatch(transfer, status, text))

/* Leaves the bytes where they are. */
static void await_buffered(tp_endpoint *reader, size_t least)
{
    expect_ok(tp_endpoint_peek(reader, least, PATIENCE_MS, &(const void *){NULL}, &(size_t){0}));
    expect_ok(tp_endpoint_consume(reader, 0));
}

BOTH_WAYS_TEST(a_read_gives_the_smaller_of_its_maximum_and_what_is_there)
{
    ENDPOINT *endpoint = open_endpoint(16);

    expect_moved(writing(endpoint, "abc", 0), TP_OK, "abc");
    expect_moved(writing(endpoint, "def", TP_FOREVER), TP_OK, "def");
    expect_moved(reading(endpoint, 4, 0), TP_OK, "abcd");
    expect_moved(reading(endpoint, 40, TP_FOREVER), TP_OK, "ef");
}

BOTH_WAYS_TEST(a_read_of_an_empty_endpoint_polls_times_out_or_waits)
{
    ENDPOINT *endpoint = open_endpoint(16);
    int64_t start = now_ms();

    expect_moved(reading(endpoint, 4, MOMENT_MS), TP_TIMEOUT, "");
    ck_assert_int_ge(now_ms() - start, MOMENT_MS);
    expect_moved(reading(endpoint, 4, 0), TP_WOULD_BLOCK, "");

    struct transfer *read = reading(endpoint, 4, INT64_MAX);

    put(endpoint, "ab");
    expect_moved(read, TP_OK, "ab");
}

BOTH_WAYS_TEST(a_write_takes_what_the_capacity_allows)
{
    ENDPOINT *endpoint = open_endpoint(5);
    int64_t start = now_ms();

    expect_moved(writing(endpoint, "abcdefgh", MOMENT_MS), TP_OK, "abcde");
    expect_moved(writing(endpoint, "x", MOMENT_MS), TP_TIMEOUT, "");
    ck_assert_int_ge(now_ms() - start, 2L * MOMENT_MS);
    expect_moved(writing(endpoint, "x", 0), TP_WOULD_BLOCK, "");
    expect_moved(writing(endpoint, "", 0), TP_OK, "");
    expect_moved(reading(endpoint, 2, 0), TP_OK, "ab");
    expect_moved(writing(endpoint, "fgh", 0), TP_OK, "fg");
    expect_bytes(endpoint, "cdefg");
}

BOTH_WAYS_TEST(a_write_larger_than_the_capacity_streams_through)
{
    ENDPOINT *endpoint = open_endpoint(3);
    const char *text = "the quick brown fox";
    struct transfer *write = writing(endpoint, text, TP_FOREVER);

    for (const char *next = text; *next; next++)
        expect_moved(reading(endpoint, 1, TP_FOREVER), TP_OK, format("%c", *next));
    expect_moved(write, TP_OK, text);
}

BOTH_WAYS_TEST(closing_the_write_side_ends_the_stream_after_what_is_buffered)
{
    ENDPOINT *endpoint = open_endpoint(4);
    ENDPOINT *reader = attach(endpoint, TP_READ);
    ENDPOINT *writer = attach(endpoint, TP_WRITE);
    struct transfer *write = writing(endpoint, "abcdef", TP_FOREVER);

    await_buffered(reader, 4);
    expect_ok(tp_endpoint_half_close(writer, TP_WRITE));
    expect_ok(tp_endpoint_half_close(writer, TP_WRITE));
    expect_moved(write, TP_CLOSED, "abcd");
    expect_moved(reading(reader, 40, 0), TP_OK, "abcd");
    expect_moved(reading(reader, 40, 0), TP_END_OF_STREAM, "");
    expect_moved(reading(endpoint, 40, TP_FOREVER), TP_END_OF_STREAM, "");
    expect_moved(writing(writer, "x", TP_FOREVER), TP_CLOSED, "");
    expect_moved(writing(writer, "", 0), TP_OK, "");
}

BOTH_WAYS_TEST(closing_the_read_side_ends_the_stream_at_once)
{
    for (tp_direction sides = TP_READ; sides <= TP_DUPLEX; sides += 2) {
        ENDPOINT *endpoint = open_endpoint(4);
        ENDPOINT *other = attach(endpoint, sides);

        put(endpoint, "ab");
        expect_ok(tp_endpoint_half_close(other, sides));
        expect_ok(tp_endpoint_half_close(other, sides));
        expect_moved(reading(endpoint, 40, TP_FOREVER), TP_END_OF_STREAM, "");
        expect_moved(writing(endpoint, "x", TP_FOREVER), TP_CLOSED, "");
        expect_moved(writing(endpoint, "", 0), TP_OK, "");
    }
}

BOTH_WAYS_TEST(the_creators_close_aborts_even_an_ended_stream)
{
    for (int ended = 0; ended < 2; ended++) {
        tp_endpoint *endpoint = open_endpoint(4);
        ENDPOINT *other = attach(endpoint, TP_DUPLEX);

        put(other, "a");
        expect_moved(reading(other, 1, 0), TP_OK, "a");
        put(other, "bc");
        if (ended)
            expect_ok(tp_endpoint_half_close(other, TP_WRITE));
        tp_endpoint_free(endpoint);
        expect_moved(reading(other, 40, 0), TP_CLOSED, "");
        expect_moved(writing(other, "x", 0), TP_CLOSED, "");
        expect_moved(writing(other, "", 0), TP_OK, "");
    }
}

BOTH_WAYS_TEST(the_close_of_another_adapter_changes_nothing)
{
    ENDPOINT *endpoint = open_endpoint(4);
    tp_endpoint *writer = attach(endpoint, TP_WRITE);
    tp_endpoint *reader = attach(endpoint, TP_READ);

    put(writer, "abc");
    tp_endpoint_free(writer);
    expect_moved(reading(reader, 1, 0), TP_OK, "a");
    tp_endpoint_free(reader);
    expect_moved(writing(endpoint, "def", MOMENT_MS), TP_OK, "de");
    expect_moved(reading(endpoint, 40, 0), TP_OK, "bcde");
    expect_moved(reading(endpoint, 40, MOMENT_MS), TP_TIMEOUT, "");
}

BOTH_WAYS_TEST(a_cancelled_write_keeps_the_bytes_that_it_had_put)
{
    ENDPOINT *endpoint = open_endpoint(4);
    ENDPOINT *reader = attach(endpoint, TP_READ);
    struct transfer *write = writing(endpoint, "abcdef", TP_FOREVER);

    await_buffered(reader, 4);

    struct transfer *behind = writing(endpoint, "xyz", TP_FOREVER);

    expect_ok(tp_endpoint_cancel(endpoint));
    expect_moved(write, TP_INTERRUPTED, "abcd");
    expect_moved(behind, TP_INTERRUPTED, "");
    expect_bytes(reader, "abcd");
    expect_moved(writing(endpoint, "g", 0), TP_OK, "g");
}

BOTH_WAYS_TEST(a_null_endpoint_takes_all_and_gives_nothing)
{
    ENDPOINT *endpoint = NULL;

    expect_ok(tp_endpoint_null(runtime, TP_DUPLEX, &endpoint));

    ENDPOINT *other = attach(endpoint, TP_DUPLEX);

    expect_moved(writing(other, "abc", 0), TP_OK, "abc");
    expect_moved(reading(other, 4, TP_FOREVER), TP_END_OF_STREAM, "");
    expect_ok(tp_endpoint_half_close(other, TP_DUPLEX));
    expect_moved(writing(endpoint, "abc", 0), TP_OK, "abc");
    tp_endpoint_free(STEAL(endpoint));
    expect_moved(writing(other, "abc", 0), TP_OK, "abc");
    expect_moved(reading(other, 4, 0), TP_CLOSED, "");
}

BOTH_WAYS_TEST(a_preloaded_endpoint_holds_its_whole_stream)
{
    char text[] = "abcd";
    ENDPOINT *full = NULL;
    ENDPOINT *empty = NULL;

    expect_ok(tp_endpoint_memory(runtime, TP_DUPLEX, 4,
                                 ENDPOINT_OPTIONS(.initial = text, .initial_size = 4), &full));
    expect_ok(tp_endpoint_memory(runtime, TP_DUPLEX, 4, ENDPOINT_OPTIONS(.initial = text), &empty));
    text[0] = 'X';
    expect_moved(reading(full, 40, 0), TP_OK, "abcd");
    expect_moved(reading(full, 40, 0), TP_END_OF_STREAM, "");
    expect_moved(writing(full, "x", 0), TP_CLOSED, "");
    expect_moved(reading(empty, 40, 0), TP_WOULD_BLOCK, "");
    expect_moved(writing(empty, "x", 0), TP_OK, "x");
}

TEST(a_short_write_fails_where_the_count_is_not_asked_for)
{
    ENDPOINT *endpoint = open_endpoint(2);

    expect_error(tp_endpoint_write(endpoint, "abc", 3, 0, NULL), TP_WOULD_BLOCK, "");
    expect_bytes(endpoint, "ab");
    expect_error(tp_endpoint_write(endpoint, "def", 3, MOMENT_MS, NULL), TP_TIMEOUT, "");
    expect_bytes(endpoint, "de");
}

TEST(a_null_endpoint_takes_every_kind_of_write)
{
    ENDPOINT *endpoint = NULL;

    expect_ok(tp_endpoint_null(runtime, TP_DUPLEX, &endpoint));
    expect_ok(tp_endpoint_write(endpoint, noise(), TP_MAX_ENDPOINT_CAPACITY + 1, 0, NULL));
    expect_ok(tp_endpoint_write_value(endpoint, zeros_value(MIB), 0));
    for (int lap = 0; lap < 3; lap++)
        for (int i = 0; i < BLOCKING_CALLS; i++)
            expect_equal(blocking_calls[i](endpoint, 0),
                         i < READING_CALLS ? TP_END_OF_STREAM : TP_OK);
}
