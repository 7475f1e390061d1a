#include "daemon/bridge/record.h"

#include <taskpool/scope.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/warmth.h"
#include "proto/lane/lane.h"
#include "proto/value/container.h"
#include "proto/value/format.h"

#define malformed() error_literal(TP_INVALID_CONFIGURATION, "it sent a malformed record")

enum {
    SIZE_SIZE = sizeof(uint32_t),
    HEAD_SIZE = SIZE_SIZE + 1 + sizeof(uint32_t),
    LARGEST_RECORD = 2 * TP_MAX_DOCUMENT_SIZE + 4096,
};

static const struct shape {
    uint8_t n_numbers, n_texts, n_values;
} shapes[RECORD_KIND_COUNT] = {
    [RECORD_TASK] = {2, 2, 2},
    [RECORD_STOP] = {2, 0, 1},
    [RECORD_RESULT] = {0, 0, 1},
    [RECORD_FAILURE] = {2, 1, 2},
};

bool value_is_portable(const tp_value *value)
{
    return value->tag < TP_KIND_ARRAY || value->flagless || value_measure(value).flags == 0;
}

static const tp_value *value_at(const struct record *record, size_t index)
{
    return index == 0 ? record->value : record->arguments;
}

tp_status record_append(struct evbuffer *stream, const struct record *record)
{
    struct shape shape = shapes[record->kind];
    size_t text_sizes[ARRAY_SIZE(record->texts)];
    size_t size = HEAD_SIZE + shape.n_numbers * sizeof(uint64_t);
    struct evbuffer_iovec space;

    for (size_t i = 0; i < shape.n_texts; i++)
        size += SIZE_SIZE + (text_sizes[i] = strlen(record->texts[i]) + 1);
    for (size_t i = 0; i < shape.n_values; i++)
        size += SIZE_SIZE + 1U + value_at(record, i)->size;
    warmth_note(size);
    if (evbuffer_reserve_space(stream, (ev_ssize_t)size, &space, 1) != 1)
        return error_no_memory();

    uint8_t *at = store_u32(space.iov_base, (uint32_t)size);
    *at++ = (uint8_t)record->kind;
    at = store_u32(at, record->id);
    for (size_t i = 0; i < shape.n_numbers; i++)
        at = store_u64(at, record->numbers[i]);
    for (size_t i = 0; i < shape.n_texts; i++)
        at = store_bytes(store_u32(at, (uint32_t)text_sizes[i]), record->texts[i], text_sizes[i]);
    for (size_t i = 0; i < shape.n_values; i++) {
        at = store_u32(at, value_at(record, i)->size);
        *at++ = value_at(record, i)->tag;
        at = store_bytes(at, value_at(record, i)->payload, value_at(record, i)->size);
    }
    space.iov_len = size;
    return evbuffer_commit_space(stream, &space, 1) == 0 ? TP_OK : error_no_memory();
}

struct cursor {
    const uint8_t *at;
    size_t left;
};

/* NULL past the end. */
static const uint8_t *take(struct cursor *cursor, size_t size)
{
    if (size > cursor->left)
        return NULL;
    cursor->left -= size;
    cursor->at += size;
    return cursor->at - size;
}

static bool read_text(struct cursor *cursor, const char **text)
{
    const uint8_t *head = take(cursor, SIZE_SIZE);
    size_t size = head ? load_u32(head) : 0;

    *text = size > 0 ? (const char *)take(cursor, size) : NULL;
    return *text && strnlen(*text, size) == size - 1;
}

static tp_status read_value(struct cursor *cursor, tp_value *view)
{
    const uint8_t *head = take(cursor, SIZE_SIZE + 1);
    const uint8_t *payload = head ? take(cursor, load_u32(head)) : NULL;

    if (!payload)
        return malformed();
    if (value_view(view, head[SIZE_SIZE], payload, load_u32(head)) != TP_OK)
        return error_set(TP_INVALID_CONFIGURATION, "it sent an invalid value: %s", tp_last_error());
    if (!value_is_portable(view))
        return error_literal(TP_INVALID_CONFIGURATION, "it sent a reference or a capability");
    return TP_OK;
}

static bool makes_sense(const struct record *record)
{
    uint64_t stop = record->stop & ~(uint64_t)STOP_WITHOUT_GRACE;

    switch (record->kind) {
    case RECORD_TASK:
        return record->run_limit_ms <= UINT32_MAX && *record->target &&
               strlen(record->target) <= TP_MAX_NAME_SIZE &&
               strlen(record->trace) <= TP_MAX_NAME_SIZE;
    case RECORD_STOP:
        return stop != STOP_NONE && stop < STOP_COUNT &&
               tp_value_encoded_size(record->value) <= TP_MAX_REASON_SIZE;
    case RECORD_FAILURE:
        return record->state > TP_SUCCEEDED && record->state <= TP_KILLED &&
               record->error_code <= UINT8_MAX && record->details->size <= LARGEST_DETAILS;
    default:
        return true;
    }
}

static tp_status parse(const uint8_t *bytes, struct received_record *received)
{
    struct record *record = &received->record;
    struct cursor cursor = {bytes + HEAD_SIZE, received->size - HEAD_SIZE};
    tp_status status = TP_OK;

    if (bytes[SIZE_SIZE] >= RECORD_KIND_COUNT)
        return malformed();
    record->kind = bytes[SIZE_SIZE];
    record->id = load_u32(bytes + SIZE_SIZE + 1);
    record->value = &received->views[0];
    record->arguments = &received->views[1];

    struct shape shape = shapes[record->kind];
    const uint8_t *numbers = take(&cursor, shape.n_numbers * sizeof(uint64_t));
    if (!numbers)
        return malformed();
    for (size_t i = 0; i < shape.n_numbers; i++)
        record->numbers[i] = load_u64(numbers + i * sizeof(uint64_t));
    for (size_t i = 0; i < shape.n_texts; i++)
        if (!read_text(&cursor, &record->texts[i]))
            return malformed();
    for (size_t i = 0; status == TP_OK && i < shape.n_values; i++)
        status = read_value(&cursor, &received->views[i]);
    return status != TP_OK || (cursor.left == 0 && makes_sense(record)) ? status : malformed();
}

tp_status record_peek(struct evbuffer *stream, struct received_record *received)
{
    size_t available = evbuffer_get_length(stream);

    if (available < SIZE_SIZE)
        return TP_WOULD_BLOCK;
    const uint8_t *bytes = evbuffer_pullup(stream, SIZE_SIZE);
    if (!bytes)
        return error_no_memory();
    *received = (struct received_record){.size = load_u32(bytes)};
    if (received->size < HEAD_SIZE || received->size > LARGEST_RECORD)
        return malformed();
    warmth_note(received->size);
    if (available < received->size)
        return TP_WOULD_BLOCK;
    bytes = evbuffer_pullup(stream, (ev_ssize_t)received->size);
    return bytes ? parse(bytes, received) : error_no_memory();
}

void record_consume(struct evbuffer *stream, struct received_record *received)
{
    value_view_release(&received->views[0]);
    value_view_release(&received->views[1]);
    (void)evbuffer_drain(stream, received->size);
}
