/* .channelvalue. A member shares its container's memory. */
#include "value.h"

#include <stdlib.h>

struct value {
    struct handle handle;
    const tp_value *value;
    struct handle *owner; /* NULL: the value is this handle's own */
};

tp_value *null_value;
static _Thread_local tp_builder *builder;

__attribute__((constructor)) static void make_null(void)
{
    if (tp_value_new_null(&null_value) != TP_OK)
        abort();
}

static void destroy(void *handle)
{
    struct value *own = handle;

    if (own->owner)
        handle_drop(own->owner);
    else
        tp_value_free((tp_value *)own->value);
}

static const struct handle_type value_type = {"value", sizeof(struct value), destroy, NULL};

const tp_value *get_optional_value(slot from)
{
    const struct handle *handle = get_handle(from);

    return handle && handle->type == &value_type ? ((const struct value *)handle)->value : NULL;
}

const tp_value *get_value(slot from)
{
    const tp_value *value = get_optional_value(from);

    return value ? value : null_value;
}

tp_status set_value(slot into, tp_status made, tp_value **value)
{
    if (made != TP_OK)
        return made;

    struct value *own = handle_new(&value_type, into);
    if (!own) {
        tp_value_free(*value);
        return no_memory();
    }
    own->value = *value;
    return TP_OK;
}

tp_status set_view(slot into, const tp_value *value, void *owner)
{
    struct handle *held = handle_hold(owner);
    struct value *view = handle_new(&value_type, into);

    if (!view) {
        handle_drop(held);
        return no_memory();
    }
    view->value = value;
    view->owner = held;
    return TP_OK;
}

NATIVE(new_null, ".void", INTO(channelvalue))
{
    return SET_NEW_VALUE(arg[0], tp_value_copy, null_value);
}

NATIVE(new_boolean, ".void", INTO(channelvalue) ",truth=.int")
{
    return SET_NEW_VALUE(arg[0], tp_value_new_boolean, get_integer(arg[1]) != 0);
}

NATIVE(new_integer, ".void", INTO(channelvalue) ",number=.int")
{
    return SET_NEW_VALUE(arg[0], tp_value_new_integer, get_integer(arg[1]));
}

NATIVE(new_float, ".void", INTO(channelvalue) ",number=.float")
{
    return SET_NEW_VALUE(arg[0], tp_value_new_float, get_float(arg[1]));
}

NATIVE(new_decimal, ".void", INTO(channelvalue) ",text=.binary")
{
    struct bytes text = get_bytes(arg[1]);

    return SET_NEW_VALUE(arg[0], tp_value_new_decimal_text, text.at, text.size);
}

NATIVE(new_string, ".void", INTO(channelvalue) ",text=.binary")
{
    struct bytes text = get_bytes(arg[1]);

    return SET_NEW_VALUE(arg[0], tp_value_new_string, text.at, text.size);
}

NATIVE(new_binary, ".void", INTO(channelvalue) ",bytes=.binary")
{
    struct bytes bytes = get_bytes(arg[1]);

    return SET_NEW_VALUE(arg[0], tp_value_new_binary, bytes.at, bytes.size);
}

NATIVE(decode, ".void", INTO(channelvalue) ",document=.binary")
{
    struct bytes document = get_bytes(arg[1]);

    return SET_NEW_VALUE(arg[0], tp_value_decode, document.at, document.size);
}

void values_end(void)
{
    tp_builder_free(builder);
    builder = NULL;
}

static tp_status begin(void)
{
    values_end();
    return tp_builder_new(&builder);
}

NATIVE(begin_array, ".void", "")
{
    tp_status status = begin();

    if (status == TP_OK)
        tp_builder_begin_array(builder);
    return status;
}

NATIVE(begin_record, ".void", "schema=.binary,version=.int,n_names=.int,n_values=.int")
{
    struct bytes schema = get_bytes(arg[0]);
    size_t version;

    if (get_integer(arg[2]) != get_integer(arg[3]))
        return refuse(TP_INVALID_ARGUMENT, "a record needs as many values as names");
    tp_status status = get_size(arg[1], "a record's version", UINT32_MAX, &version);
    if (status == TP_OK && (status = begin()) == TP_OK)
        tp_builder_begin_record_sized(builder, schema.at, schema.size, (uint32_t)version);
    return status;
}

NATIVE(add_item, ".void", "item=" CLASS(channelvalue))
{
    tp_builder_value(builder, get_value(arg[0]));
    return TP_OK;
}

NATIVE(add_field, ".void", "name=.binary,field=" CLASS(channelvalue))
{
    struct bytes name = get_bytes(arg[0]);

    tp_builder_field_sized(builder, name.at, name.size);
    tp_builder_value(builder, get_value(arg[1]));
    return TP_OK;
}

NATIVE(end_container, ".void", INTO(channelvalue))
{
    tp_builder_end(builder);
    tp_status status = SET_NEW_VALUE(arg[0], tp_builder_finish, builder);
    values_end();
    return status;
}
