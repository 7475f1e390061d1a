#include "daemon/gateway/messages.h"

#include "daemon/gateway/fields.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

enum {
    MOST_UNPACKED = 64 << 20 /* a list of empty texts takes many times its bytes */
};

enum key {
    CALL_ID = VARINT(1),
    CALL_SUBMIT = DELIMITED(CONTROL__CALL__BODY_SUBMIT),
    SUBMIT_SCOPE = VARINT(1),
    SUBMIT_TARGET = DELIMITED(2),
    SUBMIT_REQUEST = DELIMITED(3),
};

struct plain_submit {
    Control__Call call;
    Control__Call__Submit submit;
};

__attribute__((always_inline)) static inline bool take(ProtobufCBinaryData *rest, enum key key,
                                                       struct field *field)
{
    return field_take(rest, field) && field->key == key;
}

/* Most calls are a submit with no options, as any library would write it. */
static Control__Call *unpack_plain_submit(ProtobufCBinaryData rest, struct region *region)
{
    static TEMPLATE struct plain_submit blank = {CONTROL__CALL__INIT, CONTROL__CALL__SUBMIT__INIT};
    struct field id;
    struct field submit;
    struct field scope;
    struct field target;
    struct field request;

    if (!take(&rest, CALL_ID, &id) || !take(&rest, CALL_SUBMIT, &submit) || rest.len > 0 ||
        !take(&submit.bytes, SUBMIT_SCOPE, &scope) ||
        !take(&submit.bytes, SUBMIT_TARGET, &target) ||
        !take(&submit.bytes, SUBMIT_REQUEST, &request) || submit.bytes.len > 0)
        return NULL;
    struct plain_submit *made = region_take(region, sizeof *made);
    if (!made)
        return NULL;
    *made = blank;
    made->call.id = id.number;
    made->call.body_case = CONTROL__CALL__BODY_SUBMIT;
    made->call.submit = &made->submit;
    made->submit.scope = scope.number;
    made->submit.target = target.bytes;
    made->submit.request = request.bytes;
    return &made->call;
}

static void *take_within_bounds(void *argument, size_t size)
{
    struct region *region = argument;
    void *taken = region->size + size <= MOST_UNPACKED ? region_take(region, size) : NULL;

    if (!taken)
        errno = ENOMEM;
    return taken;
}

static void keep(void *region, void *taken)
{
    (void)region, (void)taken;
}

tp_status message_unpack(ProtobufCBinaryData packed, struct region *region, Control__Call **message)
{
    ProtobufCAllocator allocator = {take_within_bounds, keep, region};

    if ((*message = unpack_plain_submit(packed, region)))
        return TP_OK;
    errno = 0;
    if ((*message = control__call__unpack(&allocator, packed.len, packed.data)))
        return TP_OK;
    return errno == ENOMEM
               ? error_literal(TP_RESOURCE_EXHAUSTED, "a call takes too much memory to decode")
               : error_literal(TP_INVALID_CONFIGURATION, "a call is malformed");
}

tp_status message_refuse_field(const char *name, uint64_t number)
{
    return error_set(TP_UNSUPPORTED_OPERATION,
                     "this taskpoold (" PACKAGE_VERSION ") knows no field %" PRIu64 " of %s",
                     number, name);
}

static tp_status check_known(const ProtobufCMessage *message)
{
    if (message->n_unknown_fields == 0)
        return TP_OK;
    return message_refuse_field(message->descriptor->short_name, message->unknown_fields[0].tag);
}

tp_status message_check_known(const Control__Call *message)
{
    const ProtobufCFieldDescriptor *body =
        protobuf_c_message_descriptor_get_field(&control__call__descriptor, message->body_case);
    tp_status status = check_known(&message->base);

    /* The bodies are a union, and each message starts with its base. */
    if (status == TP_OK && body && body->type == PROTOBUF_C_TYPE_MESSAGE)
        status = check_known(&message->submit->base);
    return status;
}

tp_status message_text(const char *what, ProtobufCBinaryData bytes, struct region *region,
                       const char **text)
{
    if (memchr(message_characters(bytes), '\0', bytes.len))
        return error_set(TP_INVALID_ARGUMENT, "%s holds a NUL", what);
    char *copy = region_take(region, bytes.len + 1);
    if (!copy)
        return error_no_memory();
    *(char *)mempcpy(copy, message_characters(bytes), bytes.len) = '\0';
    *text = copy;
    return TP_OK;
}
