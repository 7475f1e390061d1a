#include "client/station/request.h"

#include <string.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/lane/arena.h"

#define malformed() error_literal(TP_INVALID_CONFIGURATION, "the request's sizes do not add up")

static tp_status read_extras(struct request *request, const uint8_t *bytes, size_t size)
{
    struct request_extras extras;

    if (size < sizeof extras)
        return malformed();
    memcpy(&extras, bytes, sizeof extras);
    size -= sizeof extras;
    if (extras.trace_size > size || extras.arguments_size != size - extras.trace_size)
        return malformed();
    request->trace = (const char *)bytes + sizeof extras;
    request->trace_size = extras.trace_size;
    return value_view(&request->arguments, extras.arguments_tag,
                      bytes + sizeof extras + extras.trace_size, extras.arguments_size);
}

static uint8_t *copy_large(struct request *request, const uint8_t *bytes, size_t size)
{
    if (request->large_capacity <= size) {
        request_trim(request);
        request->large = malloc(size + 1);
        if (!request->large)
            return NULL;
        request->large_capacity = size + 1;
    }
    return memcpy(request->large, bytes, size);
}

tp_status request_read(struct request *request, const struct lane *lane,
                       const struct request_slot *slot)
{
    size_t body_size = READ_ONCE(slot->body_size);
    size_t value_size = READ_ONCE(slot->value_size);
    size_t name_size = READ_ONCE(slot->name_size);
    uint8_t tag = READ_ONCE(slot->value_tag);
    const uint8_t *value = request->small;
    const uint8_t *rest;

    if (value_size > body_size || name_size > body_size - value_size)
        return malformed();
    if (body_size <= REQUEST_INLINE_SIZE) {
        memcpy(request->small, slot->body, body_size);
        rest = value + value_size;
    } else {
        const uint8_t *body = request_body(lane, slot, body_size);
        if (!body)
            return malformed();
        size_t in_place = tag == TP_KIND_BINARY ? value_size : 0;
        const uint8_t *copy = copy_large(request, body + in_place, body_size - in_place);
        if (!copy)
            return error_no_memory();
        value = in_place > 0 ? body : copy;
        rest = copy + value_size - in_place;
    }
    copied_from_peer();

    request->name = (const char *)rest;
    request->name_size = name_size;
    request->trace_size = 0;
    size_t extras_size = body_size - value_size - name_size;
    tp_status status = extras_size ? read_extras(request, rest + name_size, extras_size) : TP_OK;
    return status == TP_OK ? value_view(&request->value, tag, value, value_size) : status;
}

bool request_is_swollen(const struct request *request)
{
    return request->large_capacity > ARENA_SMALL_ENOUGH_TO_KEEP;
}

void request_trim(struct request *request)
{
    free(STEAL(request->large));
    request->large_capacity = 0;
}
