/* Reading a .channelvalue. */
#include <inttypes.h>
#include <stdlib.h>

#include "value.h"

NATIVE(type_code, ".int", SELF(channelvalue))
{
    return set_integer(result, tp_value_kind(get_value(arg[0])));
}

NATIVE(equals, ".int", SELF(channelvalue) ",other=" CLASS(channelvalue))
{
    return set_integer(result, tp_value_equal(get_value(arg[0]), get_value(arg[1])));
}

NATIVE(encode, ".binary", SELF(channelvalue))
{
    const tp_value *value = get_value(arg[0]);
    size_t size = tp_value_encoded_size(value);
    tp_status status = set_bytes(result, NULL, size);

    return status == TP_OK ? tp_value_encode(value, (void *)get_bytes(result).at, size) : status;
}

NATIVE(as_boolean, ".int", SELF(channelvalue))
{
    bool truth;
    tp_status status = tp_value_as_boolean(get_value(arg[0]), &truth);

    return status == TP_OK ? set_integer(result, truth) : status;
}

NATIVE(as_integer, ".int", SELF(channelvalue))
{
    int64_t number;
    tp_status status = tp_value_as_integer(get_value(arg[0]), &number);

    return status == TP_OK ? set_integer(result, number) : status;
}

NATIVE(as_float, ".float", SELF(channelvalue))
{
    double number;
    tp_status status = tp_value_as_float(get_value(arg[0]), &number);

    return status == TP_OK ? set_float(result, number) : status;
}

NATIVE(as_decimal, ".binary", SELF(channelvalue))
{
    AUTO(free) char *text = NULL;
    tp_status status = tp_value_as_decimal_text(get_value(arg[0]), &text);

    return status == TP_OK ? set_text(result, text) : status;
}

NATIVE(as_string, ".binary", SELF(channelvalue))
{
    struct bytes text;
    tp_status status = tp_value_as_string(get_value(arg[0]), &text.at, &text.size);

    return status == TP_OK ? set_bytes(result, text.at, text.size) : status;
}

NATIVE(as_binary, ".binary", SELF(channelvalue))
{
    const void *bytes;
    size_t size;
    tp_status status = tp_value_as_binary(get_value(arg[0]), &bytes, &size);

    return status == TP_OK ? set_bytes(result, bytes, size) : status;
}

NATIVE(count, ".int", SELF(channelvalue))
{
    size_t count;
    tp_status status = tp_value_count(get_value(arg[0]), &count);

    return status == TP_OK ? set_integer(result, (int64_t)count) : status;
}

/* Rexx counts from 1, and so should the message. */
static tp_status get_index(slot from, const tp_value *container, size_t *index)
{
    int64_t number = get_integer(from);
    size_t count;
    tp_status status = tp_value_count(container, &count);

    if (status == TP_OK && (number < 1 || (uint64_t)number > count))
        return refuse(TP_INVALID_ARGUMENT, "there is no member %" PRId64 " among %zu", number,
                      count);
    *index = (size_t)number - 1;
    return status;
}

NATIVE(item, ".void", SELF(channelvalue) ",index=.int," INTO(channelvalue))
{
    const tp_value *array = get_value(arg[0]);
    const tp_value *item;
    size_t index;
    tp_status status = get_index(arg[1], array, &index);

    if (status == TP_OK)
        status = tp_value_item(array, index, &item);
    return status == TP_OK ? set_view(arg[2], item, get_handle(arg[0])) : status;
}

NATIVE(field, ".void", SELF(channelvalue) ",name=.binary," INTO(channelvalue))
{
    struct bytes name = get_bytes(arg[1]);
    const tp_value *field;
    tp_status status = tp_value_field_sized(get_value(arg[0]), name.at, name.size, &field);

    return status == TP_OK ? set_view(arg[2], field, get_handle(arg[0])) : status;
}

NATIVE(field_name, ".binary", SELF(channelvalue) ",index=.int")
{
    const tp_value *record = get_value(arg[0]);
    const tp_value *field;
    struct bytes name;
    size_t index;
    tp_status status = get_index(arg[1], record, &index);

    if (status == TP_OK)
        status = tp_value_field_at(record, index, &name.at, &name.size, &field);
    return status == TP_OK ? set_bytes(result, name.at, name.size) : status;
}

NATIVE(schema, ".binary", SELF(channelvalue))
{
    struct bytes schema;
    tp_status status = tp_value_schema(get_value(arg[0]), &schema.at, &schema.size);

    return status == TP_OK ? set_bytes(result, schema.at, schema.size) : status;
}

NATIVE(version, ".int", SELF(channelvalue))
{
    uint32_t version;
    tp_status status = tp_value_version(get_value(arg[0]), &version);

    return status == TP_OK ? set_integer(result, version) : status;
}
