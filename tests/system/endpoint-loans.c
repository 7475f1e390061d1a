/* Writing and reading in place. */
#include "tests/system/harness/endpoints.h"

static void *room;
static const void *seen;
static size_t size;

static bool sees(const char *text)
{
    return size == strlen(text) && memcmp(seen, text, size) == 0;
}

TEST(only_what_is_committed_arrives_and_only_what_is_consumed_goes)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *reader = attach(endpoint, TP_READ);

    expect_ok(tp_endpoint_reserve(endpoint, 1, 0, &room, &size));
    expect_equal(size, 8);
    memcpy(room, (char[]){'a', 'b', 'c', 'd'}, 4);
    expect_error(tp_endpoint_peek(reader, 1, 0, &seen, &size), TP_WOULD_BLOCK, "");
    expect_ok(tp_endpoint_commit(endpoint, 3));
    expect_ok(tp_endpoint_peek(reader, 1, 0, &seen, &size));
    expect(sees("abc"));
    expect_error(tp_endpoint_reserve(endpoint, 6, 0, &room, &size), TP_WOULD_BLOCK, "");
    expect_ok(tp_endpoint_consume(reader, 1));
    expect_ok(tp_endpoint_reserve(endpoint, 6, 0, &room, &size));
    expect_equal(size, 6);
    expect_ok(tp_endpoint_commit(endpoint, 0));
    expect_bytes(reader, "bc");
}

TEST(the_reader_is_lent_the_very_memory_that_the_writer_was)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *reader = attach(endpoint, TP_READ);

    expect_ok(tp_endpoint_reserve(endpoint, 1, 0, &room, &size));
    expect_ok(tp_endpoint_commit(endpoint, 1));
    expect_ok(tp_endpoint_peek(reader, 1, 0, &seen, &size));
    *(volatile char *)room = 'x';
    expect_equal(*(const volatile char *)seen, 'x');
}

static const size_t capacities[] = {1, 4095, 4096, 4097, 100000, TP_MAX_ENDPOINT_CAPACITY};

TEST_EACH(the_whole_capacity_is_lent_in_one_piece_from_any_position, capacities)
{
    size_t capacity = capacities[round];
    ENDPOINT *endpoint = open_endpoint(capacity);

    expect_equal(tp_endpoint_capacity(endpoint), capacity);
    for (size_t lap = 0; lap < 4; lap++) {
        expect_ok(tp_endpoint_reserve(endpoint, capacity, 0, &room, &size));
        expect_equal(size, capacity);
        memcpy(room, noise() + lap, size);
        expect_ok(tp_endpoint_commit(endpoint, size - lap % capacity));
        expect_ok(tp_endpoint_peek(endpoint, 1, 0, &seen, &size));
        expect(size == capacity - lap % capacity && memcmp(seen, noise() + lap, size) == 0);
        expect_ok(tp_endpoint_consume(endpoint, size));
    }
}

static tp_status peek_at_four(void *endpoint)
{
    tp_status status = tp_endpoint_peek(endpoint, 4, TP_FOREVER, &seen, &size);

    return status == TP_OK ? tp_endpoint_consume(endpoint, size) : status;
}

TEST(a_peek_waits_for_its_least_unless_no_more_will_come)
{
    ENDPOINT *endpoint = open_endpoint(8);

    put(endpoint, "ab");
    expect_error(tp_endpoint_peek(endpoint, 4, 0, &seen, &size), TP_WOULD_BLOCK, "");
    expect_error(tp_endpoint_peek(endpoint, 4, MOMENT_MS, &seen, &size), TP_TIMEOUT, "");

    struct call *call = start_call(peek_at_four, endpoint);

    put(endpoint, "c");
    put(endpoint, "de");
    expect_equal(end_call(call), TP_OK);
    expect_equal(size, 5);
    put(endpoint, "f");
    call = start_call(peek_at_four, endpoint);
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_equal(end_call(call), TP_OK);
    expect_equal(size, 1);
    expect_error(tp_endpoint_peek(endpoint, 4, TP_FOREVER, &seen, &size), TP_END_OF_STREAM, "");
}

static tp_status borrow(tp_endpoint *endpoint, int call)
{
    if (call < READING_CALLS)
        return tp_endpoint_peek(endpoint, 1, 0, &seen, &size);
    return tp_endpoint_reserve(endpoint, 1, 0, &room, &size);
}

/* The loan is another adapter's and ends by its close, or the same adapter's and is given back. */
CALL_TEST(others_on_that_side_wait_for_a_loan_to_end)
{
    for (int shared = 0; shared < 2; shared++) {
        ENDPOINT *endpoint = open_endpoint(200);
        tp_endpoint *borrower = shared ? endpoint : attach(endpoint, TP_DUPLEX);

        expect_ok(tp_endpoint_write_value(endpoint, integer_value(1), 0));
        expect_ok(borrow(borrower, round));
        if (!shared) {
            expect_equal(blocking_calls[round](endpoint, 0), TP_WOULD_BLOCK);
            expect_equal(blocking_calls[round](endpoint, MOMENT_MS), TP_TIMEOUT);
        }

        struct call *call = start_blocking(round, endpoint);

        expect(!has_returned(call));
        if (shared)
            expect_ok(
                (round < READING_CALLS ? tp_endpoint_consume : tp_endpoint_commit)(borrower, 0));
        else
            tp_endpoint_free(borrower);
        expect_equal(end_call(call), TP_OK);
    }
}

TEST(a_commit_after_the_end_of_the_stream_fails_and_delivers_nothing)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *writer = attach(endpoint, TP_WRITE);

    expect_ok(tp_endpoint_reserve(writer, 1, 0, &room, &size));
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_equal(blocking_calls[0](endpoint, 0), TP_END_OF_STREAM);
    memset(room, 'x', size);
    expect_error(tp_endpoint_commit(writer, 1), TP_CLOSED, "");
    expect_equal(blocking_calls[0](endpoint, 0), TP_END_OF_STREAM);
}

TEST(a_loan_stays_whole_when_the_creator_closes)
{
    tp_endpoint *endpoint = open_endpoint(8);
    ENDPOINT *reader = attach(endpoint, TP_READ);

    put(endpoint, "abc");
    expect_ok(tp_endpoint_peek(reader, 1, 0, &seen, &size));
    tp_endpoint_free(endpoint);
    expect(sees("abc"));
}

TEST(a_misused_loan_is_refused_and_changes_nothing)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *other = attach(endpoint, TP_DUPLEX);

    put(endpoint, "abc");
    expect_invalid(tp_endpoint_commit(endpoint, 1), "reserve");
    expect_invalid(tp_endpoint_consume(endpoint, 1), "peek");
    expect_invalid(tp_endpoint_reserve(endpoint, 9, TP_FOREVER, &room, &size), "capacity");
    expect_invalid(tp_endpoint_peek(endpoint, 9, TP_FOREVER, &seen, &size), "capacity");
    expect_invalid(tp_endpoint_reserve(endpoint, 1, 0, NULL, &size), "");
    expect_invalid(tp_endpoint_peek(endpoint, 1, 0, &seen, NULL), "");

    expect_ok(tp_endpoint_reserve(endpoint, 1, 0, &room, &size));
    expect_ok(tp_endpoint_peek(endpoint, 1, 0, &seen, &size));
    expect_invalid(tp_endpoint_commit(other, 1), "");
    expect_invalid(tp_endpoint_consume(other, 1), "");
    expect_invalid(tp_endpoint_commit(endpoint, 6), "");
    expect_invalid(tp_endpoint_consume(endpoint, 4), "");
    expect_ok(tp_endpoint_commit(endpoint, 0));
    expect_ok(tp_endpoint_consume(endpoint, 1));
    expect_invalid(tp_endpoint_consume(endpoint, 1), "");
    expect_bytes(other, "bc");
}
