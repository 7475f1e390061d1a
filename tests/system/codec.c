/* An application's structs, through tasks and endpoints. */
#include "tests/system/harness/harness.h"

struct note {
    const char *text;
    size_t size;
};

static tp_status encode_note(UNUSED const tp_codec *codec, const void *item, tp_builder *fields)
{
    const struct note *note = item;

    tp_builder_field(fields, "text");
    tp_builder_string(fields, note->text, note->size);
    return TP_OK;
}

static tp_status decode_note(UNUSED const tp_codec *codec, const tp_value *record, void *item)
{
    struct note *note = item;
    const tp_value *text;
    tp_status status = tp_value_field(record, "text", &text);

    return status != TP_OK ? status : tp_value_as_string(text, &note->text, &note->size);
}

static const tp_codec note_codec = {sizeof(tp_codec), 2, "test.note", encode_note, decode_note, 0};

TARGET(shorten_note)
{
    struct note note;
    tp_status status = tp_codec_decode(&note_codec, request, &note);

    if (status != TP_OK)
        return status;
    note.size /= 2;
    return tp_codec_encode(&note_codec, &note, result);
}

static void expect_note(const tp_value *value, const char *text)
{
    struct note note;

    expect_ok(tp_codec_decode(&note_codec, value, &note));
    expect(note.size == strlen(text) && memcmp(note.text, text, note.size) == 0);
}

POOL_TEST(a_struct_goes_to_a_task_and_back_and_an_old_version_is_named)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    AUTO(tp_value_free) tp_value *current = NULL;
    AUTO(tp_value_free) tp_value *old = NULL;
    struct note note = {"abcdef", 6};
    tp_codec old_codec = note_codec;

    old_codec.version = 1;
    expect_ok(tp_codec_encode(&note_codec, &note, &current));
    expect_ok(tp_codec_encode(&old_codec, &note, &old));
    expect_note(value_of(submit(scope, "shorten_note", current)), "abc");

    tp_task *task = submit(scope, "shorten_note", old);
    expect_end(task, FAILED);
    expect_text(message_of(task), "\"test.note\" has version 1, not 2");
}

TEST(a_struct_crosses_an_endpoint)
{
    AUTO(tp_value_free) tp_value *sent = NULL;
    AUTO(tp_value_free) tp_value *received = NULL;
    tp_endpoint *endpoint;

    expect_ok(tp_endpoint_memory(runtime, TP_DUPLEX, 4096, NULL, &endpoint));
    expect_ok(tp_codec_encode(&note_codec, &(struct note){"hello", 5}, &sent));
    expect_ok(tp_endpoint_write_value(endpoint, sent, PATIENCE_MS));
    expect_ok(tp_endpoint_read_value(endpoint, PATIENCE_MS, &received));
    tp_endpoint_free(endpoint);
    expect_note(received, "hello");
}
