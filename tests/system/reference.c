/* The 92 bytes by which an endpoint is attached. */
#include "tests/system/harness/endpoints.h"

enum {
    RIGHTS_OFFSET = 40,
    IDENTITY_OFFSET = 60,
};

struct document {
    uint8_t bytes[TP_REFERENCE_SIZE];
};

static struct document document_of(tp_endpoint *endpoint, tp_direction rights)
{
    const tp_value *reference = reference_to(endpoint, rights);
    struct document document;

    expect_equal(tp_value_encoded_size(reference), 92);
    expect_ok(tp_value_encode(reference, document.bytes, sizeof document.bytes));
    return document;
}

static tp_status try_encoded(const struct document *document)
{
    ENDPOINT *adapter = NULL;

    return tp_endpoint_from_encoded_reference(runtime, document, sizeof *document, &adapter);
}

static tp_status try_value(const tp_value *reference)
{
    ENDPOINT *adapter = NULL;

    return tp_endpoint_from_reference(runtime, reference, &adapter);
}

TEST(a_reference_is_the_92_bytes_of_the_format)
{
    uint8_t fixed[IDENTITY_OFFSET] = {
        'R',       'X',       'C',      'V',      [4] = 1,  [6] = 1,  [8] = 92,
        [16] = 10, [20] = 64, [28] = 4, [36] = 1, [44] = 1, [52] = 32};
    ENDPOINT *endpoint = open_endpoint(8);

    for (tp_direction rights = TP_READ; rights <= TP_DUPLEX; rights++) {
        struct document document = document_of(endpoint, rights);

        fixed[RIGHTS_OFFSET] = rights;
        ck_assert_mem_eq(document.bytes, fixed, sizeof fixed);
    }
}

TEST(the_same_rights_give_the_same_bytes_from_any_adapter)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *other = attach(endpoint, TP_DUPLEX);

    for (tp_direction rights = TP_READ; rights <= TP_DUPLEX; rights++) {
        const tp_value *reference = reference_to(other, rights);
        ENDPOINT *narrow = attach(endpoint, rights);

        expect(tp_value_equal(reference_to(other, rights), reference));
        expect(tp_value_equal(reference_to(endpoint, rights), reference));
        expect(tp_value_equal(reference_to(narrow, rights), reference));
    }
}

/* Two random identities agree in 8 of their 32 bytes less than once in 10^12 times. */
TEST(identities_tell_nothing_of_each_other)
{
    struct document documents[12];

    for (size_t i = 0; i < ARRAY_SIZE(documents); i += 3) {
        ENDPOINT *endpoint = open_endpoint(8);

        for (size_t j = 0; j < 3; j++)
            documents[i + j] = document_of(endpoint, TP_READ + j);
    }
    for (size_t i = 0; i < ARRAY_SIZE(documents); i++)
        for (size_t j = 0; j < i; j++) {
            int alike = 0;

            for (size_t at = IDENTITY_OFFSET; at < TP_REFERENCE_SIZE; at++)
                alike += documents[i].bytes[at] == documents[j].bytes[at];
            ck_assert_int_lt(alike, 8);
        }
}

TEST(rights_can_be_narrowed_and_never_widened)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_value *reference = NULL;

    expect_invalid(tp_endpoint_reference(endpoint, 0, &reference), "right");
    expect_invalid(tp_endpoint_reference(endpoint, 4, &reference), "right");
    for (tp_direction rights = TP_READ; rights <= TP_WRITE; rights++) {
        ENDPOINT *narrow = attach(endpoint, rights);

        expect_equal(tp_endpoint_rights(narrow), rights);
        expect_equal(tp_endpoint_capacity(narrow), 8);
        expect_invalid(tp_endpoint_reference(narrow, TP_DUPLEX, &reference), "right");
        expect_invalid(tp_endpoint_reference(narrow, TP_DUPLEX ^ rights, &reference), "right");
        expect_invalid(tp_endpoint_half_close(narrow, TP_DUPLEX ^ rights), "");
        expect_invalid(tp_endpoint_destroy(narrow), "right");
    }
    expect(!reference);
    put(endpoint, "a");
    expect_bytes(endpoint, "a");
}

TEST(an_edited_or_guessed_reference_is_stale)
{
    ENDPOINT *endpoint = open_endpoint(8);

    for (tp_direction rights = TP_READ; rights <= TP_DUPLEX; rights++) {
        const struct document genuine = document_of(endpoint, rights);
        struct document edited = genuine;

        for (int other = TP_READ; other <= TP_DUPLEX; other++) {
            edited.bytes[RIGHTS_OFFSET] = other;
            expect_equal(try_encoded(&edited), other == (int)rights ? TP_OK : TP_STALE_CAPABILITY);
        }
        for (size_t bit = 0; bit < 256; bit++) {
            edited = genuine;
            edited.bytes[IDENTITY_OFFSET + bit / 8] ^= 1 << bit % 8;
            expect_error(try_encoded(&edited), TP_STALE_CAPABILITY, "reference");
        }
    }
}

TEST(a_reference_that_was_never_asked_for_is_not_all_zeros)
{
    ENDPOINT *endpoint = open_endpoint(8);
    struct document guess = document_of(endpoint, TP_READ);

    memset(guess.bytes + IDENTITY_OFFSET, 0, TP_REFERENCE_SIZE - IDENTITY_OFFSET);
    for (int rights = TP_READ; rights <= TP_DUPLEX; rights++) {
        guess.bytes[RIGHTS_OFFSET] = rights;
        expect_error(try_encoded(&guess), TP_STALE_CAPABILITY, "");
    }
}

static const struct {
    size_t first;
    size_t size;
    const char *name;
} fields[] = {
    {0, 4, "magic"},     {4, 2, "version"},   {6, 2, "flags"},   {8, 8, "length"},
    {16, 1, "tag"},      {17, 3, "reserved"}, {20, 8, "length"}, {28, 8, "provider"},
    {36, 4, "version"},  {40, 4, "rights"},   {44, 1, "scope"},  {45, 7, "reserved"},
    {52, 8, "identity"},
};

TEST_EACH(a_malformed_field_is_named, fields)
{
    ENDPOINT *endpoint = open_endpoint(8);
    const struct document genuine = document_of(endpoint, TP_DUPLEX);

    for (size_t at = fields[round].first; at < fields[round].first + fields[round].size; at++)
        for (int byte = 0; byte < 256; byte++) {
            AUTO(tp_value_free) tp_value *value = NULL;
            struct document edited = genuine;

            if (byte == genuine.bytes[at] || (at == RIGHTS_OFFSET && (byte == 1 || byte == 2)))
                continue;
            edited.bytes[at] = byte;
            expect_invalid(try_encoded(&edited), fields[round].name);
            if (tp_value_decode(&edited, sizeof edited, &value) == TP_OK && at != 16)
                expect_invalid(try_value(value), fields[round].name);
        }
}

TEST(what_is_no_reference_is_refused)
{
    ENDPOINT *endpoint = open_endpoint(8);
    struct document documents[2] = {document_of(endpoint, TP_READ)};
    AUTO(tp_value_free) tp_value *short_identity = NULL;
    tp_endpoint *made = NULL;

    for (size_t size = 0; size <= sizeof documents; size++)
        if (size != TP_REFERENCE_SIZE)
            expect_invalid(tp_endpoint_from_encoded_reference(runtime, documents, size, &made),
                           "92");
    expect_invalid(tp_endpoint_from_encoded_reference(runtime, NULL, 92, &made), "");
    expect_invalid(try_value(NULL), "");
    expect_invalid(try_value(zeros_value(64)), "reference");
    expect(!made);

    documents->bytes[8]--, documents->bytes[20]--, documents->bytes[52]--;
    expect_ok(tp_value_decode(documents, TP_REFERENCE_SIZE - 1, &short_identity));
    expect_invalid(try_value(short_identity), "identity");
}

TEST(a_reference_ends_with_the_last_adapter)
{
    tp_endpoint *endpoint = open_endpoint(8);
    const tp_value *reference = reference_to(endpoint, TP_DUPLEX);
    tp_endpoint *last = attach(endpoint, TP_READ);
    tp_endpoint *late;

    tp_endpoint_free(endpoint);
    expect_ok(tp_endpoint_from_reference(runtime, reference, &late));
    expect_equal(blocking_calls[0](late, 0), TP_CLOSED);
    tp_endpoint_free(late);
    tp_endpoint_free(last);

    ENDPOINT *successor = open_endpoint(8);

    reference_to(successor, TP_DUPLEX);
    expect_error(try_value(reference), TP_STALE_CAPABILITY, "");
}

static void create_and_publish(void)
{
    join_daemon();
    publish(open_endpoint(8), TP_READ);
}

TEST(a_reference_ends_when_its_last_holder_dies)
{
    use_daemon();

    pid_t holder = fork_lingering(create_and_publish);

    expect_ok(try_value(published()));
    kill_peer(holder);
    eventually(try_value(published()) == TP_STALE_CAPABILITY);
}

static void create_held(void)
{
    tp_endpoint *endpoint;

    join_daemon();
    expect_ok(tp_endpoint_memory(runtime, TP_DUPLEX, 8, ENDPOINT_OPTIONS(.flags = TP_OBJECT_HELD),
                                 &endpoint));
    publish(endpoint, TP_DUPLEX);
    put(endpoint, "abc");
    tp_endpoint_free(endpoint);
    tp_runtime_close(runtime);
}

TEST(the_daemon_holds_an_endpoint_until_it_is_destroyed)
{
    use_daemon();
    run_in_child(create_held);
    expect_ok(try_value(published()));

    tp_endpoint *adapter = attach_published();

    expect_bytes(adapter, "abc");
    expect_equal(blocking_calls[0](adapter, 0), TP_WOULD_BLOCK);
    expect_ok(tp_endpoint_destroy(adapter));
    expect_ok(tp_endpoint_destroy(adapter));
    expect_equal(blocking_calls[0](adapter, 0), TP_CLOSED);
    tp_endpoint_free(adapter);
    expect_error(try_value(published()), TP_STALE_CAPABILITY, "");
}

/* Finds the reference deep in its request, and attaches through a link of its own to the daemon. */
TARGET(write_as_a_stranger)
{
    AUTO(tp_runtime_close) tp_runtime *own = NULL;
    ENDPOINT *adapter = NULL;

    while (tp_value_item(request, 0, &request) == TP_OK)
        continue;
    expect_error(tp_context_endpoint(context, request, &adapter), TP_STALE_CAPABILITY, "");
    expect_ok(tp_runtime_open(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET), &own));
    expect_ok(tp_endpoint_from_reference(own, request, &adapter));
    put(adapter, "hello");
    return tp_endpoint_reference(adapter, TP_WRITE, result);
}

TEST(a_nested_reference_serves_any_program_of_its_daemon_and_no_other_supervisor)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(8);
    const tp_value *nested = reference_to(endpoint, TP_WRITE);
    AUTO(tp_runtime_close) tp_runtime *unrelated = NULL;
    tp_pool *pool;

    for (int depth = 0; depth < 5; depth++) {
        tp_value *array;

        expect_ok(tp_value_new_array(&nested, 1, &array));
        nested = array;
    }
    expect_ok(tp_runtime_open(RUNTIME_OPTIONS(.flags = TP_RUNTIME_PRIVATE), &unrelated));
    expect_ok(tp_pool_process(unrelated, 1, 1, NULL, &pool));

    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    tp_task *task = submit(scope, "write_as_a_stranger", nested);

    expect_end(task, SUCCEEDED);
    expect(tp_value_equal(value_of(task), reference_to(endpoint, TP_WRITE)));
    expect_bytes(endpoint, "hello");
}
