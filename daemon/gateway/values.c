#include "daemon/gateway/values.h"

#include "client/taskctl/json/forms.h"
#include "daemon/gateway/messages.h"
#include "proto/base/error.h"
#include "proto/value/value.h"

enum {
    /* A record takes three levels of messages, and most protobuf libraries stop at 100. */
    DEEPEST_MESSAGE = 30
};

enum key {
    VALUE_BOOLEAN = VARINT(CONTROL__VALUE__KIND_BOOLEAN),
    VALUE_INTEGER = VARINT(CONTROL__VALUE__KIND_INTEGER),
    VALUE_REAL = FIXED64(CONTROL__VALUE__KIND_REAL),
    VALUE_DECIMAL = DELIMITED(CONTROL__VALUE__KIND_DECIMAL),
    VALUE_TEXT = DELIMITED(CONTROL__VALUE__KIND_TEXT),
    VALUE_BINARY = DELIMITED(CONTROL__VALUE__KIND_BINARY),
    VALUE_ARRAY = DELIMITED(CONTROL__VALUE__KIND_ARRAY),
    VALUE_RECORD = DELIMITED(CONTROL__VALUE__KIND_RECORD),
    VALUE_REFERENCE = DELIMITED(CONTROL__VALUE__KIND_REFERENCE),
    VALUE_DOCUMENT = DELIMITED(CONTROL__VALUE__KIND_DOCUMENT),
    ARRAY_ITEM = DELIMITED(1),
    RECORD_FIELD = DELIMITED(1),
    RECORD_SCHEMA = DELIMITED(2),
    RECORD_VERSION = VARINT(3),
    FIELD_NAME = DELIMITED(1),
    FIELD_VALUE = DELIMITED(2),
};

#define error_malformed() error_literal(TP_INVALID_CONFIGURATION, "its message is malformed")

static tp_status build(tp_builder *builder, ProtobufCBinaryData message, unsigned depth);

static tp_status build_array(tp_builder *builder, ProtobufCBinaryData rest, unsigned depth)
{
    tp_status status = TP_OK;

    tp_builder_begin_array(builder);
    for (struct field item; status == TP_OK && rest.len > 0;) {
        if (!field_take(&rest, &item))
            return error_malformed();
        status = item.key == ARRAY_ITEM ? build(builder, item.bytes, depth + 1)
                                        : message_refuse_field("Array", item.key >> 3);
    }
    if (status == TP_OK)
        tp_builder_end(builder);
    return status;
}

static tp_status build_field(tp_builder *builder, ProtobufCBinaryData rest, unsigned depth)
{
    ProtobufCBinaryData name = {0};
    ProtobufCBinaryData value = {0};

    for (struct field part; rest.len > 0;) {
        if (!field_take(&rest, &part) || (part.key != FIELD_NAME && part.key != FIELD_VALUE))
            return error_malformed();
        *(part.key == FIELD_NAME ? &name : &value) = part.bytes;
    }
    tp_builder_field_sized(builder, message_characters(name), name.len);
    return build(builder, value, depth + 1);
}

static tp_status begin_record(tp_builder *builder, ProtobufCBinaryData rest)
{
    ProtobufCBinaryData schema = {0};
    uint32_t version = 0;

    for (struct field part; rest.len > 0;) {
        if (!field_take(&rest, &part))
            return error_malformed();
        if (part.key == RECORD_SCHEMA)
            schema = part.bytes;
        else if (part.key == RECORD_VERSION)
            version = (uint32_t)part.number;
        else if (part.key != RECORD_FIELD)
            return message_refuse_field("Record", part.key >> 3);
    }
    if (schema.len == 0 && version == 0)
        tp_builder_begin_record(builder, PLAIN_SCHEMA, PLAIN_VERSION);
    else
        tp_builder_begin_record_sized(builder, message_characters(schema), schema.len, version);
    return TP_OK;
}

static tp_status build_record(tp_builder *builder, ProtobufCBinaryData rest, unsigned depth)
{
    tp_status status = begin_record(builder, rest);

    for (struct field part; status == TP_OK && field_take(&rest, &part);)
        if (part.key == RECORD_FIELD)
            status = build_field(builder, part.bytes, depth);
    if (status == TP_OK)
        tp_builder_end(builder);
    return status;
}

static tp_status build_document(tp_builder *builder, const struct field *kind)
{
    AUTO(tp_value_free) tp_value *value = NULL;
    tp_status status = tp_value_decode_in_place(kind->bytes.data, kind->bytes.len, &value);

    if (status != TP_OK)
        return status;
    if (kind->key == VALUE_REFERENCE && tp_value_kind(value) != TP_KIND_REFERENCE)
        return error_literal(TP_INVALID_ARGUMENT, "a reference holds another kind of value");
    tp_builder_value(builder, value);
    return TP_OK;
}

/* The builder keeps its own failures until it is finished, that of too great a depth among them. */
static tp_status build(tp_builder *builder, ProtobufCBinaryData message, unsigned depth)
{
    struct field kind;
    double real;

    if (message.len == 0 || depth > TP_MAX_DEPTH) {
        tp_builder_null(builder);
        return TP_OK;
    }
    if (!field_take(&message, &kind))
        return error_malformed();
    if (message.len > 0)
        return error_literal(TP_INVALID_CONFIGURATION, "a Value has more than one field");
    switch (kind.key) {
    case VALUE_BOOLEAN:
        tp_builder_boolean(builder, kind.number != 0);
        return TP_OK;
    case VALUE_INTEGER:
        tp_builder_integer(builder, (int64_t)(kind.number >> 1 ^ -(kind.number & 1)));
        return TP_OK;
    case VALUE_REAL:
        memcpy(&real, &kind.number, sizeof real);
        tp_builder_float(builder, real);
        return TP_OK;
    case VALUE_DECIMAL:
        tp_builder_decimal_text(builder, (const char *)kind.bytes.data, kind.bytes.len);
        return TP_OK;
    case VALUE_TEXT:
        tp_builder_string(builder, (const char *)kind.bytes.data, kind.bytes.len);
        return TP_OK;
    case VALUE_BINARY:
        tp_builder_binary(builder, kind.bytes.data, kind.bytes.len);
        return TP_OK;
    case VALUE_ARRAY:
        return build_array(builder, kind.bytes, depth);
    case VALUE_RECORD:
        return build_record(builder, kind.bytes, depth);
    case VALUE_REFERENCE:
    case VALUE_DOCUMENT:
        return build_document(builder, &kind);
    default:
        return message_refuse_field("Value", kind.key >> 3);
    }
}

tp_status value_from_message(const char *what, ProtobufCBinaryData message, tp_value **value)
{
    static tp_builder *builder;

    if (message.len == 0)
        return TP_OK;
    tp_status status = builder ? TP_OK : tp_builder_new(&builder);
    if (status == TP_OK)
        status = build(builder, message, 0);
    if (status == TP_OK && (status = tp_builder_finish(builder, value)) == TP_OK)
        return TP_OK;
    tp_builder_free(STEAL(builder));
    return error_set(status, "%s: %s", what, tp_last_error());
}

bool value_view_message(ProtobufCBinaryData message, tp_value *view)
{
    struct field kind;

    return field_take(&message, &kind) && message.len == 0 &&
           (kind.key == VALUE_BINARY || kind.key == VALUE_TEXT) &&
           value_view(view, kind.key == VALUE_BINARY ? TP_KIND_BINARY : TP_KIND_STRING,
                      kind.bytes.data, kind.bytes.len) == TP_OK;
}

/* Reading a value fails only for want of memory. */
static void require(const struct sheet *sheet, tp_status status)
{
    if (status != TP_OK)
        sheet_give_up(sheet);
}

static void put(struct sheet *sheet, uint64_t key, const tp_value *value, unsigned depth);

static void put_document(struct sheet *sheet, uint64_t key, const tp_value *value)
{
    size_t size = tp_value_encoded_size(value);

    put_number(sheet, key, size);
    require(sheet, tp_value_encode(value, sheet_extend(sheet, size), size));
}

static void put_array(struct sheet *sheet, const tp_value *array, unsigned depth)
{
    size_t start = begin_message(sheet, VALUE_ARRAY);
    const tp_value *item;
    size_t count;

    require(sheet, tp_value_count(array, &count));
    for (size_t i = 0; i < count; i++) {
        require(sheet, tp_value_item(array, i, &item));
        put(sheet, ARRAY_ITEM, item, depth + 1);
    }
    end_message(sheet, start);
}

static void put_field(struct sheet *sheet, const tp_value *record, size_t index, unsigned depth)
{
    size_t start = begin_message(sheet, RECORD_FIELD);
    const tp_value *field;
    const char *name;
    size_t size;

    require(sheet, tp_value_field_at(record, index, &name, &size, &field));
    put_bytes(sheet, FIELD_NAME, name, size);
    put(sheet, FIELD_VALUE, field, depth + 1);
    end_message(sheet, start);
}

static void put_record(struct sheet *sheet, const tp_value *record, unsigned depth)
{
    size_t start = begin_message(sheet, VALUE_RECORD);
    const char *schema;
    uint32_t version;
    size_t size;

    require(sheet, tp_value_count(record, &size));
    for (size_t i = 0; i < size; i++)
        put_field(sheet, record, i, depth);
    require(sheet, tp_value_schema(record, &schema, &size));
    put_bytes(sheet, RECORD_SCHEMA, schema, size);
    require(sheet, tp_value_version(record, &version));
    put_number(sheet, RECORD_VERSION, version);
    end_message(sheet, start);
}

static void put_integer(struct sheet *sheet, const tp_value *value)
{
    int64_t number;

    require(sheet, tp_value_as_integer(value, &number));
    put_number(sheet, VALUE_INTEGER, (uint64_t)number << 1 ^ -(uint64_t)(number < 0));
}

/* Both formats have a double's bytes in little-endian order. */
static void put_real(struct sheet *sheet, const tp_value *value)
{
    *sheet_extend(sheet, 1) = VALUE_REAL;
    memcpy(sheet_extend(sheet, value->size), value->payload, value->size);
}

static void put_decimal(struct sheet *sheet, const tp_value *value)
{
    AUTO(free) char *text = NULL;

    require(sheet, tp_value_as_decimal_text(value, &text));
    put_bytes(sheet, VALUE_DECIMAL, text, strlen(text));
}

static void put(struct sheet *sheet, uint64_t key, const tp_value *value, unsigned depth)
{
    size_t start = begin_message(sheet, key);
    tp_kind kind = tp_value_kind(value);

    if (kind == TP_KIND_BINARY || kind == TP_KIND_STRING)
        put_bytes(sheet, kind == TP_KIND_BINARY ? VALUE_BINARY : VALUE_TEXT, value->payload,
                  value->size);
    else if (kind == TP_KIND_FALSE || kind == TP_KIND_TRUE)
        put_number(sheet, VALUE_BOOLEAN, kind == TP_KIND_TRUE);
    else if (kind == TP_KIND_INTEGER)
        put_integer(sheet, value);
    else if (kind == TP_KIND_FLOAT)
        put_real(sheet, value);
    else if (kind == TP_KIND_DECIMAL)
        put_decimal(sheet, value);
    else if (kind == TP_KIND_ARRAY && depth < DEEPEST_MESSAGE)
        put_array(sheet, value, depth);
    else if (kind == TP_KIND_RECORD && depth < DEEPEST_MESSAGE)
        put_record(sheet, value, depth);
    else if (kind != TP_KIND_NULL)
        put_document(sheet, kind == TP_KIND_REFERENCE ? VALUE_REFERENCE : VALUE_DOCUMENT, value);
    end_message(sheet, start);
}

void value_put(struct sheet *sheet, uint64_t key, const tp_value *value)
{
    put(sheet, key, value, 0);
}
