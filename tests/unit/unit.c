#include "tests/unit/unit.h"

#include "client/taskctl/json/json.h"

struct bytes from_hex(const char *hex)
{
    struct bytes bytes = {malloc(strlen(hex) / 2 + 1), 0};

    for (hex += strspn(hex, " "); *hex; hex += 2 + strspn(hex + 2, " "))
        bytes.data[bytes.size++] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return bytes;
}

struct bytes encoded(const tp_value *value)
{
    size_t size = tp_value_encoded_size(value);
    struct bytes document = {malloc(size), size};

    expect_ok(tp_value_encode(value, document.data, size));
    return document;
}

tp_value *decoded_hex(const char *hex)
{
    BYTES document = from_hex(hex);
    tp_value *value;

    expect_ok(tp_value_decode(document.data, document.size, &value));
    return value;
}

tp_value *from_json(const char *text)
{
    tp_value *value;
    char error[256];

    if (!json_parse_value(text, strlen(text), &value, error, sizeof error))
        unit_fail(__FILE__, __LINE__, error, text);
    return value;
}

char *to_json(const tp_value *value)
{
    json_auto_t *json = json_from_value(value);
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    expect(json_print_line(json, stream) == 0);
    expect(fclose(stream) == 0);
    expect(strchr(text, '\n') == text + size - 1);
    text[size - 1] = '\0';
    return text;
}

tp_builder *new_builder(void)
{
    tp_builder *builder;

    expect_ok(tp_builder_new(&builder));
    return builder;
}

tp_value *finished(tp_builder *builder)
{
    tp_value *value;

    expect_ok(tp_builder_finish(builder, &value));
    return value;
}

static void rebuild_array(tp_builder *builder, const tp_value *array)
{
    size_t count;

    expect_ok(tp_value_count(array, &count));
    tp_builder_begin_array(builder);
    for (size_t i = 0; i < count; i++) {
        const tp_value *item;
        expect_ok(tp_value_item(array, i, &item));
        rebuild(builder, item);
    }
    tp_builder_end(builder);
}

/* Last field first, so that the builder has to sort. */
static void rebuild_record(tp_builder *builder, const tp_value *record)
{
    const char *name;
    size_t size;
    size_t count;
    uint32_t version;

    expect_ok(tp_value_count(record, &count));
    expect_ok(tp_value_schema(record, &name, &size));
    expect_ok(tp_value_version(record, &version));
    tp_builder_begin_record_sized(builder, name, size, version);
    while (count-- > 0) {
        const tp_value *by_index;
        const tp_value *by_name;
        expect_ok(tp_value_field_at(record, count, &name, &size, &by_index));
        expect_ok(tp_value_field_sized(record, name, size, &by_name));
        expect(by_name == by_index);
        tp_builder_field_sized(builder, name, size);
        rebuild(builder, by_name);
    }
    tp_builder_end(builder);
}

void rebuild(tp_builder *builder, const tp_value *value)
{
    bool truth;
    int64_t integer;
    double number;
    tp_decimal_parts decimal;
    const char *text;
    const void *bytes;
    size_t size;

    if (tp_value_kind(value) == TP_KIND_NULL)
        tp_builder_null(builder);
    else if (tp_value_kind(value) == TP_KIND_ARRAY)
        rebuild_array(builder, value);
    else if (tp_value_kind(value) == TP_KIND_RECORD)
        rebuild_record(builder, value);
    else if (tp_value_as_integer(value, &integer) == TP_OK)
        tp_builder_integer(builder, integer);
    else if (tp_value_as_boolean(value, &truth) == TP_OK)
        tp_builder_boolean(builder, truth);
    else if (tp_value_as_float(value, &number) == TP_OK)
        tp_builder_float(builder, number);
    else if (tp_value_as_decimal(value, &decimal) == TP_OK)
        tp_builder_decimal(builder, &decimal);
    else if (tp_value_as_string(value, &text, &size) == TP_OK)
        tp_builder_string(builder, text, size);
    else if (tp_value_as_binary(value, &bytes, &size) == TP_OK)
        tp_builder_binary(builder, bytes, size);
    else
        tp_builder_value(builder, value);
}

void expect_round_trip(const tp_value *value)
{
    AUTO(tp_builder_free) tp_builder *builder = new_builder();
    BYTES document = encoded(value);
    OWNED *decoded = NULL;

    expect_ok(tp_value_decode(document.data, document.size, &decoded));
    expect(tp_value_equal(value, decoded));
    rebuild(builder, decoded);

    OWNED *rebuilt = finished(builder);
    BYTES again = encoded(rebuilt);
    expect(again.size == document.size && memcmp(again.data, document.data, again.size) == 0);
}

void expect_json_round_trip(const tp_value *value)
{
    AUTO(free) char *text = to_json(value);
    OWNED *parsed = from_json(text);

    if (!tp_value_equal(value, parsed))
        unit_fail(__FILE__, __LINE__, "the JSON reads as another value", text);
}
