/* Transfer buffers within one process: mutable, moved and sealed. */
#include "tests/system/harness/buffers.h"

static const size_t sizes[] = {1, 100, 4096, MIB, TP_MAX_DOCUMENT_SIZE - DOCUMENT_OVERHEAD};

static const void *bytes_in(const tp_value *value)
{
    const void *bytes;

    expect_ok(tp_value_as_binary(value, &bytes, &(size_t){0}));
    return bytes;
}

/* It is the value that a copy of those bytes would be, also as a document. */
static void expect_noise_value(const tp_value *value, size_t size)
{
    AUTO(tp_value_free) tp_value *copy = NULL;
    AUTO(tp_value_free) tp_value *decoded = NULL;
    AUTO(free) void *document = malloc(size + DOCUMENT_OVERHEAD);

    expect_ok(tp_value_new_binary(noise(), size, &copy));
    expect(tp_value_equal(value, copy));
    expect_ok(tp_value_encode(value, document, size + DOCUMENT_OVERHEAD));
    expect_ok(tp_value_decode(document, size + DOCUMENT_OVERHEAD, &decoded));
    expect(tp_value_equal(decoded, copy));
}

static tp_buffer *noise_buffer(size_t size, void **bytes)
{
    tp_buffer *buffer = allocate(size + 7);

    expect_ok(tp_buffer_lend(buffer, 0, size, bytes));
    memcpy(*bytes, noise(), size);
    return buffer;
}

static void expect_frozen(tp_buffer *buffer, size_t size, const char *state)
{
    expect(!tp_buffer_is_mutable(buffer));
    expect_invalid(tp_buffer_write(buffer, 0, "x", 1), state);
    expect_invalid(tp_buffer_lend(buffer, 0, 1, &(void *){NULL}), state);
    expect_invalid(tp_buffer_move_value(buffer, &(tp_value *){NULL}), state);
    expect_equal(tp_buffer_size(buffer), size);
    expect_equal(tp_buffer_capacity(buffer), size + 7);
}

TEST(a_buffer_grows_by_writes_up_to_its_capacity_and_gaps_are_zeros)
{
    BUFFER *buffer = allocate(8);
    const void *bytes;
    void *room;

    expect(tp_buffer_is_mutable(buffer));
    expect_equal(tp_buffer_size(buffer), 0);
    expect_ok(tp_buffer_read(buffer, 0, 0, &bytes));
    expect_invalid(tp_buffer_read(buffer, 0, 1, &bytes), "size");
    expect_ok(tp_buffer_write(buffer, 3, "de", 2));
    expect_ok(tp_buffer_write(buffer, 0, "a", 1));
    expect_equal(tp_buffer_size(buffer), 5);
    expect_invalid(tp_buffer_read(buffer, 4, 2, &bytes), "size");
    expect_invalid(tp_buffer_write(buffer, 7, "xx", 2), "capacity");
    expect_invalid(tp_buffer_lend(buffer, 9, 0, &room), "capacity");
    expect_equal(tp_buffer_size(buffer), 5);
    expect_ok(tp_buffer_lend(buffer, 6, 2, &room));
    *(char *)room = 'g';
    ck_assert_mem_eq(contents_of(buffer), "a\0\0de\0g\0", 8);
    expect_ok(tp_buffer_read(buffer, 6, 1, &bytes));
    expect(bytes == room);
    expect_equal(tp_buffer_size(buffer), 8);
    expect_equal(tp_buffer_capacity(buffer), 8);
}

TEST(a_write_may_come_from_the_buffer_itself)
{
    BUFFER *buffer = allocate(MIB);

    expect_ok(tp_buffer_write(buffer, 0, noise(), MIB));
    expect_ok(tp_buffer_write(buffer, 1, contents_of(buffer), MIB - 1));
    expect(memcmp(contents_of(buffer) + 1, noise(), MIB - 1) == 0);
}

TEST_EACH(a_new_buffer_is_full_of_zeros_whatever_was_there_before, sizes)
{
    void *bytes;

    tp_buffer_free(noise_buffer(sizes[round], &bytes));

    BUFFER *buffer = allocate(sizes[round] + 7);

    expect_ok(tp_buffer_lend(buffer, 0, sizes[round], &bytes));
    expect(memcmp(bytes, bytes_in(zeros_value(sizes[round])), sizes[round]) == 0);
}

TEST(a_copy_is_full_mutable_and_may_be_empty)
{
    for (size_t size = 0; size <= 3; size += 3) {
        AUTO(tp_value_free) tp_value *value = NULL;
        BUFFER *buffer = NULL;

        expect_ok(tp_buffer_copy_from(size ? noise() : NULL, size, &buffer));
        expect(tp_buffer_is_mutable(buffer) && contents_of(buffer) != noise());
        expect_equal(tp_buffer_size(buffer), size);
        expect_equal(tp_buffer_capacity(buffer), size);
        expect_ok(tp_buffer_move_value(buffer, &value));
        expect_noise_value(value, size);
    }
}

TEST_EACH(a_move_copies_nothing_and_leaves_a_buffer_that_does_nothing, sizes)
{
    AUTO(tp_value_free) tp_value *value = NULL;
    void *bytes;
    tp_buffer *buffer = noise_buffer(sizes[round], &bytes);

    expect_ok(tp_buffer_move_value(buffer, &value));
    expect(bytes_in(value) == bytes);
    expect_frozen(buffer, sizes[round], "moved");
    expect_invalid(tp_buffer_read(buffer, 0, 1, &(const void *){NULL}), "moved");
    expect_invalid(tp_buffer_seal(buffer, NULL), "moved");
    expect_invalid(tp_buffer_reference(buffer, runtime, &(tp_value *){NULL}), "");
    tp_buffer_free(buffer);
    expect_noise_value(value, sizes[round]);
    expect_equal(descendants().count, 0);
}

TEST_EACH(a_seal_copies_nothing_and_leaves_a_buffer_that_can_be_read, sizes)
{
    AUTO(tp_value_free) tp_value *again = NULL;
    tp_value *value;
    void *bytes;
    tp_buffer *buffer = noise_buffer(sizes[round], &bytes);

    expect_ok(tp_buffer_seal(buffer, &value));
    expect_frozen(buffer, sizes[round], "sealed");
    expect(bytes_in(value) == bytes && contents_of(buffer) == bytes);
    tp_value_free(value);
    expect_ok(tp_buffer_seal(buffer, NULL));
    expect_ok(tp_buffer_seal(buffer, &again));
    expect(bytes_in(again) == bytes);
    tp_buffer_free(buffer);
    expect_noise_value(again, sizes[round]);
    expect_equal(descendants().count, 0);
}

TEST(a_buffer_too_large_for_a_value_stays_as_it_was_when_one_is_asked_for)
{
    size_t size = TP_MAX_DOCUMENT_SIZE - DOCUMENT_OVERHEAD + 1;
    tp_value *value = NULL;
    void *bytes;
    BUFFER *buffer = noise_buffer(size, &bytes);

    expect_invalid(tp_buffer_move_value(buffer, &value), "16777216");
    expect_invalid(tp_buffer_seal(buffer, &value), "16777216");
    expect(tp_buffer_is_mutable(buffer) && !value);
    expect_ok(tp_buffer_seal(buffer, NULL));
    expect(memcmp(contents_of(buffer), noise(), size) == 0);
}

TEST(buffer_calls_check_their_arguments)
{
    BUFFER *buffer = allocate(8);
    tp_buffer *made = NULL;

    expect_invalid(tp_buffer_allocate(0, &made), "capacity");
    expect_invalid(tp_buffer_allocate(1, NULL), "");
    expect_invalid(tp_buffer_copy_from(NULL, 1, &made), "");
    expect_error(tp_buffer_allocate(SIZE_MAX, &made), TP_RESOURCE_EXHAUSTED, "");
    expect_error(tp_buffer_allocate(SIZE_MAX / 4, &made), TP_RESOURCE_EXHAUSTED, "");
    expect(!made);
    expect_ok(tp_buffer_write(buffer, 0, "abcd", 4));
    expect_invalid(tp_buffer_write(buffer, SIZE_MAX, "ab", 2), "");
    expect_invalid(tp_buffer_lend(buffer, 2, SIZE_MAX, &(void *){NULL}), "");
    expect_invalid(tp_buffer_read(buffer, 2, SIZE_MAX, &(const void *){NULL}), "");
    expect_invalid(tp_buffer_write(buffer, 0, NULL, 1), "");
    expect_invalid(tp_buffer_read(buffer, 0, 1, NULL), "");
    expect_invalid(tp_buffer_move_value(buffer, NULL), "");
    expect_invalid(tp_buffer_write(NULL, 0, "a", 1), "");
    expect_invalid(tp_buffer_seal(NULL, NULL), "");
    expect_invalid(tp_buffer_reference(buffer, runtime, &(tp_value *){NULL}), "seal");
    expect(tp_buffer_is_mutable(buffer) && tp_buffer_size(buffer) == 4);
    tp_buffer_free(NULL);
}

TEST(small_buffers_need_no_descriptor)
{
    static tp_buffer *buffers[5000];

    limit_descriptors(getpid(), 64);
    for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
        buffers[i] = allocate(100);
    for (size_t i = 0; i < ARRAY_SIZE(buffers); i++)
        tp_buffer_free(buffers[i]);
}

TEST(values_that_outlive_their_buffers_need_no_descriptor)
{
    tp_value *values[200];

    limit_descriptors(getpid(), 64);
    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        BUFFER *buffer = allocate(MIB);

        expect_ok((i % 2 ? tp_buffer_seal : tp_buffer_move_value)(buffer, &values[i]));
    }
    for (size_t i = 0; i < ARRAY_SIZE(values); i++)
        tp_value_free(values[i]);
}

static tp_buffer *inherited;

/* It may be refused, or change a copy of its own. */
static void write_to_inherited(void)
{
    tp_buffer_write(inherited, 0, "child", 5);
    tp_buffer_free(inherited);
}

TEST_EACH(a_forked_child_never_changes_its_parents_buffer, sizes)
{
    BUFFER *buffer = inherited = noise_buffer(sizes[round], &(void *){NULL});

    run_in_child(write_to_inherited);
    expect(memcmp(contents_of(buffer), noise(), sizes[round]) == 0);
}

POOL_TEST(a_moved_value_is_a_request_like_any_other)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    AUTO(tp_value_free) tp_value *value = NULL;
    BUFFER *buffer = noise_buffer(MIB, &(void *){NULL});

    expect_ok(tp_buffer_move_value(buffer, &value));
    expect_noise_value(value_of(submit(scope, "echo", value)), MIB);
}
