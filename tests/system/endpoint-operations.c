/* Reads and writes that go on by themselves. */
#include "tests/system/harness/endpoints.h"

static tp_operation *start_read(tp_endpoint *endpoint, size_t most, int64_t timeout_ms)
{
    tp_operation *operation;

    expect_ok(tp_endpoint_start_read(endpoint, most, timeout_ms, &operation));
    return operation;
}

static tp_operation *start_drain(tp_endpoint *endpoint, size_t most, int64_t timeout_ms)
{
    tp_operation *operation;

    expect_ok(tp_endpoint_start_drain(endpoint, most, timeout_ms, &operation));
    return operation;
}

static tp_operation *next_operation(tp_endpoint *endpoint)
{
    tp_operation *operation;

    expect_ok(tp_endpoint_next(endpoint, PATIENCE_MS, &operation));
    return operation;
}

static bool carries(tp_operation *operation, const void *wanted, size_t wanted_size)
{
    const void *bytes;
    size_t size;

    expect_ok(
        tp_value_as_binary(tp_completion_value(operation_completion(operation)), &bytes, &size));
    return size == wanted_size && memcmp(bytes, wanted, size) == 0;
}

#define expect_read(started, status, text)                \
    __extension__({                                       \
        tp_operation *awaited = (started);                \
        expect_equal(status_of(awaited), status);         \
        expect(carries(awaited, text, sizeof(text) - 1)); \
    })

TEST(a_drain_reads_until_its_limit_or_the_end)
{
    ENDPOINT *endpoint = open_endpoint(3);
    tp_operation *drain = start_drain(endpoint, 8, TP_FOREVER);

    expect_ok(tp_endpoint_write(endpoint, "abcdefghij", 10, PATIENCE_MS, NULL));
    expect_read(drain, TP_OK, "abcdefgh");
    drain = start_drain(endpoint, 100, TP_FOREVER);
    expect_ok(tp_endpoint_write(endpoint, "klmno", 5, PATIENCE_MS, NULL));
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_read(drain, TP_END_OF_STREAM, "ijklmno");
    expect_read(start_drain(endpoint, 100, 0), TP_END_OF_STREAM, "");
}

TEST(a_drain_that_runs_out_of_time_succeeds_if_it_has_bytes)
{
    ENDPOINT *endpoint = open_endpoint(8);

    put(endpoint, "ab");
    expect_read(start_drain(endpoint, 100, 0), TP_OK, "ab");
    put(endpoint, "cd");
    expect_read(start_drain(endpoint, 100, MOMENT_MS), TP_OK, "cd");
}

/* The second write finds room only once the drain has taken the first. */
static tp_operation *start_drain_holding_a(tp_endpoint *reader, tp_endpoint *writer)
{
    tp_operation *drain = start_drain(reader, 100, TP_FOREVER);

    put(writer, "a");
    expect_ok(tp_endpoint_reserve(writer, 1, PATIENCE_MS, &(void *){NULL}, &(size_t){0}));
    expect_ok(tp_endpoint_commit(writer, 0));
    return drain;
}

TEST(a_drain_that_is_cut_short_still_carries_what_it_took)
{
    ENDPOINT *endpoint = open_endpoint(1);
    ENDPOINT *reader = attach(endpoint, TP_READ);
    tp_operation *drain = start_drain_holding_a(reader, endpoint);

    expect_ok(tp_operation_cancel(drain));
    expect_read(drain, TP_INTERRUPTED, "a");
    drain = start_drain_holding_a(reader, endpoint);
    expect_ok(tp_endpoint_destroy(endpoint));
    expect_read(drain, TP_CLOSED, "a");
}

TEST(a_failed_operation_says_why)
{
    ENDPOINT *endpoint = open_endpoint(1);
    tp_operation *cancelled = start_read(endpoint, 1, TP_FOREVER);

#define expect_message(operation, part) \
    expect_text(tp_completion_message(operation_completion(operation)), part)
    expect_ok(tp_operation_cancel(cancelled));
    expect_message(cancelled, "cancel");
    expect_message(start_read(endpoint, 1, 1), "deadline");
    expect_message(start_read(endpoint, 1, 0), "block");
    expect_ok(tp_endpoint_destroy(endpoint));
    expect_message(start_read(endpoint, 1, 0), "closed");
}

TEST(a_wait_that_finds_nothing_leaves_the_operation_alone)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_operation *read = start_read(endpoint, 8, TP_FOREVER);
    const tp_completion *done = NULL;

    expect_error(tp_operation_wait(read, 0, &done), TP_WOULD_BLOCK, "");
    expect_equal(tp_completion_state(done), TP_STATE_NONE);
    expect_error(tp_operation_wait(read, MOMENT_MS, &done), TP_TIMEOUT, "");
    expect_error(tp_operation_release(read), TP_WOULD_BLOCK, "");
    put(endpoint, "ab");
    expect_read(read, TP_OK, "ab");
    expect_error(tp_operation_cancel(read), TP_ALREADY_TERMINAL, "");
    expect_read(read, TP_OK, "ab");
    expect_ok(tp_operation_release(read));
}

TEST(next_hands_over_each_operation_once_as_it_ends)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *other = attach(endpoint, TP_READ);
    tp_operation *reads[4];
    tp_operation *found = NULL;

    expect_error(tp_endpoint_next(endpoint, TP_FOREVER, &found), TP_NOTHING_OUTSTANDING, "");
    start_read(other, 1, 0);
    for (size_t i = 0; i < ARRAY_SIZE(reads); i++) {
        reads[i] = start_read(endpoint, 1, TP_FOREVER);
        expect(!tp_operation_user_data(reads[i]));
        tp_operation_set_user_data(reads[i], &reads[i]);
    }
    expect_error(tp_endpoint_next(endpoint, 0, &found), TP_WOULD_BLOCK, "");
    expect_error(tp_endpoint_next(endpoint, MOMENT_MS, &found), TP_TIMEOUT, "");
    expect(!found);
    expect_ok(tp_operation_cancel(reads[0]));
    expect_equal(status_of(reads[0]), TP_INTERRUPTED);
    for (size_t i = ARRAY_SIZE(reads); i-- > 1;) {
        expect_ok(tp_operation_cancel(reads[i]));
        expect(tp_operation_user_data(next_operation(endpoint)) == &reads[i]);
    }
    expect_error(tp_endpoint_next(endpoint, TP_FOREVER, &found), TP_NOTHING_OUTSTANDING, "");
}

TEST(each_operation_has_its_own_timeout)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_operation *far = start_read(endpoint, 1, 3600000);
    tp_operation *near = start_read(endpoint, 1, MOMENT_MS);
    tp_operation *poll = start_read(endpoint, 1, 0);

    expect_equal(status_of(poll), TP_WOULD_BLOCK);
    expect_equal(status_of(near), TP_TIMEOUT);
    put(endpoint, "a");
    expect_read(far, TP_OK, "a");
}

TEST(a_close_ends_pending_operations_and_they_take_nothing_more)
{
    ENDPOINT *endpoint = open_endpoint(2);
    tp_endpoint *adapter = attach(endpoint, TP_DUPLEX);

    start_read(adapter, 1, TP_FOREVER);
    start_drain(adapter, 9, 3600000);
    tp_endpoint_free(adapter);
    put(endpoint, "ab");
    adapter = attach(endpoint, TP_DUPLEX);
    expect_ok(tp_endpoint_start_write(adapter, "xyz", 3, TP_FOREVER, &(tp_operation *){NULL}));
    tp_endpoint_free(adapter);
    expect_bytes(endpoint, "ab");
    expect_equal(blocking_calls[0](endpoint, MOMENT_MS), TP_TIMEOUT);
}

TEST(thousands_of_pending_reads_need_no_thread_each_and_share_the_bytes)
{
    enum {
        ENDPOINTS = 20,
        READS = 250
    };
    tp_endpoint *endpoints[ENDPOINTS];

    supervisor_pid();

    size_t threads = count_threads(getpid());

    for (size_t i = 0; i < ENDPOINTS; i++) {
        endpoints[i] = open_endpoint(7);
        for (int j = 0; j < READS; j++)
            start_read(endpoints[i], 1, TP_FOREVER);
    }
    ck_assert_uint_le(count_threads(getpid()), threads + 1);
    for (size_t i = 0; i < ENDPOINTS; i++) {
        int balance[256] = {0};

        expect_ok(tp_endpoint_write(endpoints[i], noise(), READS, PATIENCE_MS, NULL));
        for (int j = 0; j < READS; j++) {
            const tp_completion *done = operation_completion(next_operation(endpoints[i]));
            const void *byte;

            expect_ok(tp_value_as_binary(tp_completion_value(done), &byte, &(size_t){0}));
            balance[*(const uint8_t *)byte]++;
            balance[noise()[j]]--;
        }
        for (size_t j = 0; j < ARRAY_SIZE(balance); j++)
            expect_equal(balance[j], 0);
        tp_endpoint_free(endpoints[i]);
    }
}

TEST(past_the_limit_on_operations_there_is_a_named_refusal)
{
    ENDPOINT *endpoint = open_endpoint(1);
    tp_operation *read = NULL;

    for (int i = 0; i < TP_MAX_OPERATIONS; i++)
        read = start_read(endpoint, 1, TP_FOREVER);
    expect_error(tp_endpoint_start_read(endpoint, 1, 0, &read), TP_RESOURCE_EXHAUSTED, "65535");
    expect_ok(tp_operation_cancel(read));
    expect_ok(tp_operation_release(read));
    start_read(endpoint, 1, 0);
}

static void read_a_mebibyte(tp_endpoint *adapter)
{
    uint8_t bytes[3000];

    for (size_t total = 0, size; total < MIB; total += size) {
        expect_ok(tp_endpoint_read(adapter, bytes, sizeof bytes, PATIENCE_MS, &size));
        expect(memcmp(bytes, noise() + total, size) == 0);
    }
    word_add(&board()->ready, 1);
}

TEST(a_write_goes_on_from_its_own_copy_while_the_caller_is_elsewhere)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(4096);
    pid_t peer = start_peer(endpoint, TP_READ, read_a_mebibyte);
    AUTO(free) void *bytes = malloc(MIB);
    tp_operation *write;

    expect_ok(tp_endpoint_start_write(endpoint, memcpy(bytes, noise(), MIB), MIB, -1, &write));
    explicit_bzero(bytes, MIB);
    await_word(&board()->ready);
    expect_equal(integer_in(tp_completion_value(operation_completion(write))), MIB);
    kill_peer(peer);
}

static void write_a_mebibyte(tp_endpoint *adapter)
{
    expect_ok(tp_endpoint_write(adapter, noise(), MIB, PATIENCE_MS, NULL));
    word_add(&board()->ready, 1);
}

TEST(a_drain_goes_on_while_the_caller_is_elsewhere)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(4096);
    pid_t peer = start_peer(endpoint, TP_WRITE, write_a_mebibyte);
    tp_operation *drain = start_drain(endpoint, MIB, TP_FOREVER);

    await_word(&board()->ready);
    expect(carries(drain, noise(), MIB));
    kill_peer(peer);
}

TEST(an_operation_goes_on_after_a_loan_that_was_in_its_way)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *other = attach(endpoint, TP_DUPLEX);
    tp_operation *write;

    put(endpoint, "ab");
    expect_ok(tp_endpoint_peek(endpoint, 1, 0, &(const void *){NULL}, &(size_t){0}));
    expect_ok(tp_endpoint_reserve(endpoint, 1, 0, &(void *){NULL}, &(size_t){0}));

    tp_operation *drain = start_drain(other, 3, TP_FOREVER);

    expect_ok(tp_endpoint_start_write(other, "c", 1, TP_FOREVER, &write));
    expect_error(tp_endpoint_next(other, MOMENT_MS, &(tp_operation *){NULL}), TP_TIMEOUT, "");
    expect_ok(tp_endpoint_commit(endpoint, 0));
    expect_equal(status_of(write), TP_OK);
    expect_ok(tp_endpoint_consume(endpoint, 0));
    expect_read(drain, TP_OK, "abc");
}

TEST(a_cancel_that_races_a_read_loses_no_byte)
{
    ENDPOINT *endpoint = open_endpoint(8);
    unsigned seed = 3;

    for (int i = 0; i < 3000; i++) {
        tp_operation *read = start_read(endpoint, 1, TP_FOREVER);

        put(endpoint, "a");
        spin_up_to(&seed, 50);

        tp_status cancel = tp_operation_cancel(read);

        expect(cancel == TP_OK || cancel == TP_ALREADY_TERMINAL);
        expect_equal(status_of(read), cancel == TP_OK ? TP_INTERRUPTED : TP_OK);
        if (tp_value_kind(tp_completion_value(operation_completion(read))) == TP_KIND_NULL)
            expect_bytes(endpoint, "a");
        else
            expect(carries(read, "a", 1));
        expect_equal(blocking_calls[0](endpoint, 0), TP_WOULD_BLOCK);
        expect_ok(tp_operation_release(read));
    }
}
