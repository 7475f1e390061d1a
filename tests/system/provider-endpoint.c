/* Provider type 4. */
#include "tests/system/harness/records.h"

static tp_provider *unopened;
static tp_request unissued;

#define try_open(configuration) tp_provider_open(runtime, 4, 0x7f, configuration, NULL, &unopened)
#define try_start(provider, envelope) tp_provider_start(provider, envelope, 0, &unissued)
#define expect_bytes(completion, text, is_eof) expect_match(read_mismatch(completion, text, is_eof))

static const tp_value *one_number(const char *schema, const char *name, int64_t number)
{
    return record_of(schema, FIELDS({name, integer_value(number)}));
}

static const tp_value *memory_record(int64_t direction, int64_t capacity)
{
    return record_of(CREXX("byte-memory"), FIELDS({"capacity", integer_value(capacity)},
                                                  {"direction", integer_value(direction)}));
}

static const tp_value *reference_record(const tp_value *reference)
{
    return record_of(CREXX("byte-reference"), FIELDS({"reference", reference}));
}

static const tp_value *read_record(int64_t most)
{
    return one_number(CREXX("byte-read"), "maximumBytes", most);
}

static const tp_value *write_record(const char *text)
{
    return record_of(CREXX("byte-write"), FIELDS({"bytes", bytes_value(text)}));
}

static const tp_value *half_close_record(int64_t direction)
{
    return one_number(CREXX("byte-half-close"), "direction", direction);
}

static const tp_value *export_record(int64_t rights, int64_t scope)
{
    return record_of(CREXX("byte-export-reference"),
                     FIELDS({"requestedRights", integer_value(rights)},
                            {"requestedScope", integer_value(scope)}));
}

static const tp_completion *run(tp_provider *provider, const tp_value *envelope)
{
    return ending_of(provider, start(provider, envelope));
}

static const tp_completion *run_within(tp_provider *provider, const tp_value *envelope, int64_t ms)
{
    tp_request request;

    expect_ok(tp_provider_start(provider, envelope, ms, &request));
    return ending_of(provider, request);
}

static tp_provider *attach(tp_provider *owner, int64_t rights)
{
    const tp_value *reference = tp_completion_value(run(owner, export_record(rights, 1)));

    return open_provider(4, reference_record(reference));
}

static const char *read_mismatch(const tp_completion *done, const char *text, bool is_eof)
{
    bool said_eof;

    expect_outcome(done, TP_SUCCEEDED, 0);
    expect_ok(tp_value_as_boolean(field_of(tp_completion_details(done), "eof"), &said_eof));
    const char *found = bytes_in(tp_completion_value(done));
    if (strcmp(found, text) != 0 || said_eof != is_eof)
        return format("it read \"%s\" with eof %d, not \"%s\" with %d", found, said_eof, text,
                      is_eof);
    return NULL;
}

TEST(the_vectors_open_and_drive_a_memory_endpoint)
{
    tp_provider *provider = open_provider(4, decoded(vector("cfg_byte_memory")));
    const tp_value *hello = decoded(vector("env_byte_write"));

    expect_equal(integer_in(tp_completion_value(run(provider, hello))), 5);
    run(provider, hello);
    expect_bytes(run(provider, decoded(vector("env_byte_read"))), "hello", false);
    expect_bytes(run(provider, one_number(CREXX("byte-drain"), "maximumBytes", 2)), "he", false);

    const tp_completion *closed = run(provider, half_close_record(2));
    expect_outcome(closed, TP_SUCCEEDED, 0);
    expect_equal(tp_value_kind(tp_completion_value(closed)), TP_KIND_NULL);
    expect_outcome(run(provider, hello), TP_STATE_CLOSED, 12);
    expect_bytes(run(provider, decoded(vector("env_byte_drain"))), "llo", true);

    struct document ours =
        document_of(tp_completion_value(run(provider, decoded(vector("env_byte_export")))));
    expect_equal(ours.size, 92);
    expect(memcmp(ours.bytes, vector("ref92_duplex").bytes, 60) == 0);
}

TEST(the_vectors_open_a_preloaded_endpoint_and_a_null_one)
{
    tp_provider *preloaded = open_provider(4, decoded(vector("cfg_byte_memory_initial")));
    tp_provider *null = open_provider(4, decoded(vector("cfg_byte_null")));

    expect_bytes(run(preloaded, read_record(8)), "abc", false);
    expect_bytes(run(preloaded, read_record(8)), "", true);
    expect_equal(integer_in(tp_completion_value(run(null, write_record("gone")))), 4);
    expect_bytes(run(null, decoded(vector("env_byte_drain"))), "", true);
}

TEST(a_drain_without_a_limit_takes_the_capacity)
{
    tp_provider *provider = open_provider(4, memory_record(3, 4));

    start(provider, write_record("abcdef"));
    expect_bytes(run(provider, decoded(vector("env_byte_drain"))), "abcd", false);
}

TEST(a_bad_endpoint_configuration_is_refused_with_its_cause)
{
    expect_error(try_open(memory_record(0, 1)), 6, "\"direction\" is 0");
    expect_error(try_open(memory_record(4, 1)), 6, "\"direction\" is 4");
    expect_error(try_open(memory_record(3, 0)), 6, "\"capacity\" is 0");
    expect_error(try_open(memory_record(3, TP_MAX_ENDPOINT_CAPACITY + 1)), 6, "16777216");
    expect_error(try_open(pool_record(1, 1, 1)), 6, "byte-memory");
    expect_equal(try_open(record_of(CREXX("byte-memory"), FIELDS({"capacity", integer_value(2)},
                                                                 {"direction", integer_value(1)},
                                                                 {"initial", bytes_value("abc")}))),
                 8);
    expect_error(try_open(decoded(vector("cfg_byte_reference"))), 13, "reference");
    expect_error(try_open(reference_record(decoded(vector("ref92_scope2")))), 6, "scope");
    expect_error(try_open(reference_record(decoded(vector("ref92_rights0")))), 6, "rights");
    expect_error(try_open(reference_record(decoded(vector("ref92_provider5")))), 6, "provider");
    expect_error(tp_provider_open(runtime, 4, 0, memory_record(3, 1), POOL_OPTIONS(), &unopened), 1,
                 "options");
    expect(!unopened);
}

TEST(an_envelope_beyond_the_adapters_rights_is_refused_at_the_start)
{
    tp_provider *owner = open_provider(4, memory_record(3, 8));
    tp_provider *reader = attach(owner, 1);
    tp_provider *writer = attach(owner, 2);

    expect_error(try_start(reader, write_record("x")), 6, "right");
    expect_error(try_start(reader, half_close_record(2)), 6, "right");
    expect_error(try_start(reader, export_record(3, 1)), 6, "right");
    expect_error(try_start(writer, read_record(1)), 6, "right");
    expect_error(try_start(reader, read_record(0)), 6, "\"maximumBytes\" is 0");
    expect_error(try_start(reader, export_record(1, 2)), 6, "\"requestedScope\" is 2");
    expect_error(try_start(reader, task_envelope("echo", NULL)), 6, "byte-read");
    expect_equal(tp_provider_next(reader, 0, &unissued), TP_NOTHING_OUTSTANDING);

    run(writer, write_record("x"));
    expect_bytes(run(reader, read_record(8)), "x", false);
}

TEST(the_wait_of_a_start_is_the_operations_own)
{
    tp_provider *provider = open_provider(4, memory_record(3, 2));

    expect_outcome(run_within(provider, read_record(1), 0), TP_REJECTED, 10);
    expect_outcome(run_within(provider, read_record(1), MOMENT_MS), TP_DEADLINE_EXCEEDED, 11);
    expect_equal(integer_in(tp_completion_value(run_within(provider, write_record("abc"), 0))), 2);

    tp_request blocked = start(provider, write_record("d"));
    expect_equal(tp_request_wait(provider, blocked, MOMENT_MS, NULL), TP_TIMEOUT);
    expect_equal(tp_request_release(provider, blocked), TP_WOULD_BLOCK);
    expect_ok(tp_request_cancel(provider, blocked, NULL));
    expect_outcome(ending_of(provider, blocked), TP_CANCELLED, 0);
    expect_equal(tp_request_cancel(provider, blocked, NULL), TP_ALREADY_TERMINAL);
    expect_ok(tp_request_release(provider, blocked));
}

TEST(what_finishes_inside_its_start_keeps_its_place_in_the_order)
{
    tp_provider *provider = open_provider(4, memory_record(3, 8));
    tp_request write = start(provider, write_record("a"));
    tp_request seen = start(provider, export_record(1, 1));
    tp_request read = start(provider, read_record(8));
    tp_request pending = start(provider, read_record(8));
    tp_request export = start(provider, export_record(3, 1));
    tp_request half_close = start(provider, half_close_record(2));

    expect_error(tp_request_cancel(provider, export, NULL), 16, "ended");
    expect_error(tp_request_release(provider, export), 10, "no wait");
    ending_of(provider, seen);
    expect_ok(tp_request_release(provider, seen));
    tp_request order[] = {write, read, export, half_close, pending};
    for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
        expect_equal(next_request(provider), order[i]);
        expect_ok(tp_request_release(provider, order[i]));
    }
    expect_equal(tp_provider_next(provider, TP_FOREVER, &unissued), TP_NOTHING_OUTSTANDING);
}

TEST(the_creators_cancel_aborts_the_endpoint)
{
    tp_provider *owner = open_provider(4, memory_record(3, 8));
    tp_provider *other = attach(owner, 3);

    run(owner, write_record("lost"));
    expect_ok(tp_provider_close(owner, TP_CLOSE_CANCEL));
    expect_outcome(run(other, read_record(8)), TP_STATE_CLOSED, 12);
}

TEST(the_creators_drain_closes_both_halves)
{
    tp_provider *owner = open_provider(4, memory_record(3, 2));
    tp_provider *other = attach(owner, 3);

    start(owner, write_record("more than fits"));
    expect_ok(tp_provider_close(owner, TP_CLOSE_DRAIN));
    expect_bytes(run(other, read_record(8)), "", true);
    expect_outcome(run(other, write_record("x")), TP_STATE_CLOSED, 12);
}

TEST(an_adapters_drain_waits_for_its_requests_and_its_cancel_does_not)
{
    tp_provider *owner = open_provider(4, memory_record(3, 2));
    tp_provider *drained = attach(owner, 2);
    tp_provider *cancelled = attach(owner, 2);
    tp_request all = start(owner, one_number(CREXX("byte-drain"), "maximumBytes", 14));

    start(drained, write_record("more than fits"));
    expect_ok(tp_provider_close(drained, TP_CLOSE_DRAIN));
    expect_bytes(ending_of(owner, all), "more than fits", false);

    start(cancelled, write_record("abcdef"));
    expect_ok(tp_provider_close(cancelled, TP_CLOSE_CANCEL));
    expect_bytes(run(owner, read_record(8)), "ab", false);
    expect_outcome(run_within(owner, read_record(8), 0), TP_REJECTED, 10);
}

TARGET(greet_endpoint)
{
    tp_endpoint *endpoint;
    tp_status status = tp_context_endpoint(context, request, &endpoint);

    return status != TP_OK ? status : tp_endpoint_write(endpoint, "hi", 2, TP_FOREVER, NULL);
}

TASK_PROVIDER_TEST(an_exported_reference_works_in_a_task)
{
    tp_provider *pool = open_pool_provider(round + 1, 1, 1);
    tp_provider *owner = open_provider(4, memory_record(3, 8));
    const tp_value *reference = tp_completion_value(run(owner, export_record(2, 1)));
    tp_request read = start(owner, read_record(8));

    expect_outcome(run(pool, task_envelope("greet_endpoint", reference)), TP_SUCCEEDED, 0);
    expect_bytes(ending_of(owner, read), "hi", false);
    expect_error(tp_request_release(pool, read), 15, "another provider's");
}
