/* protobuf's wire format, for what protobuf-c is unfit for. A value would cost it a tree of many
 * times its size and a recursion without a limit, and a task more time than all the rest. */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <string.h>

#include <protobuf-c/protobuf-c.h>

#define VARINT(number) ((uint64_t)(number) << 3 | PROTOBUF_C_WIRE_TYPE_VARINT)
#define FIXED64(number) ((uint64_t)(number) << 3 | PROTOBUF_C_WIRE_TYPE_64BIT)
#define DELIMITED(number) ((uint64_t)(number) << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)

enum {
    LONGEST_VARINT = 10,
    PADDED_LENGTH_SIZE = 4,
};

struct field {
    uint64_t key; /* one of the above */
    uint64_t number;
    ProtobufCBinaryData bytes;
};

static inline bool take_bytes(ProtobufCBinaryData *rest, uint64_t size, ProtobufCBinaryData *bytes)
{
    if (size > rest->len)
        return false;
    *bytes = (ProtobufCBinaryData){size, rest->data};
    *rest = (ProtobufCBinaryData){rest->len - size, rest->data + size};
    return true;
}

static inline bool take_varint(ProtobufCBinaryData *rest, uint64_t *number)
{
    uint64_t sum = 0;

    for (size_t i = 0; i < LONGEST_VARINT && i < rest->len; i++) {
        sum |= (uint64_t)(rest->data[i] & 0x7f) << 7 * i;
        if (rest->data[i] < 0x80) {
            *rest = (ProtobufCBinaryData){rest->len - i - 1, rest->data + i + 1};
            *number = sum;
            return true;
        }
    }
    return false;
}

/* False if the message is malformed, or has a type of field that none of ours has. */
__attribute__((always_inline)) static inline bool field_take(ProtobufCBinaryData *rest,
                                                             struct field *field)
{
    *field = (struct field){0};
    if (!take_varint(rest, &field->key))
        return false;
    switch (field->key & 7) {
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        return take_varint(rest, &field->number);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_varint(rest, &field->number) && take_bytes(rest, field->number, &field->bytes);
    case PROTOBUF_C_WIRE_TYPE_64BIT:
        if (!take_bytes(rest, sizeof field->number, &field->bytes))
            return false;
        memcpy(&field->number, field->bytes.data, sizeof field->number);
        field->number = le64toh(field->number);
        return true;
    default:
        return false;
    }
}

/* Zero is an empty one. */
struct sheet {
    uint8_t *bytes;
    size_t size;
    size_t capacity;
    void (*say_last_words)(void); /* if set, before an exit for lack of memory */
};

/* For lack of memory. It exits: a client can tell that its connection has ended, but not that an
 * answer was left out. */
_Noreturn void sheet_give_up(const struct sheet *sheet);

void sheet_grow(struct sheet *sheet, size_t more);

/* Gives the place of so many more bytes, until the next call. */
static inline uint8_t *sheet_extend(struct sheet *sheet, size_t size)
{
    if (size > sheet->capacity - sheet->size)
        sheet_grow(sheet, size);
    sheet->size += size;
    return sheet->bytes + sheet->size - size;
}

static inline uint8_t *store_varint(uint8_t *at, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *at++ = (uint8_t)(number | 0x80);
    *at = (uint8_t)number;
    return at + 1;
}

/* For a VARINT, or the start of a DELIMITED field. */
static inline void put_number(struct sheet *sheet, uint64_t key, uint64_t number)
{
    uint8_t *end = store_varint(store_varint(sheet_extend(sheet, 2 * LONGEST_VARINT), key), number);

    sheet->size = (size_t)(end - sheet->bytes);
}

static inline void put_bytes(struct sheet *sheet, uint64_t key, const void *bytes, size_t size)
{
    put_number(sheet, key, size);
    if (size > 0)
        memcpy(sheet_extend(sheet, size), bytes, size);
}

/* A length may be padded, so it can be filled in once the message is written. */
static inline size_t begin_message(struct sheet *sheet, uint64_t key)
{
    put_number(sheet, key, UINT64_C(1) << 7 * (PADDED_LENGTH_SIZE - 1));
    return sheet->size;
}

static inline void end_message(struct sheet *sheet, size_t start)
{
    uint8_t *length = sheet->bytes + start - PADDED_LENGTH_SIZE;
    size_t size = sheet->size - start;

    for (int i = 0; i < PADDED_LENGTH_SIZE; i++, size >>= 7)
        length[i] = (uint8_t)((size & 0x7f) | (i < PADDED_LENGTH_SIZE - 1 ? 0x80 : 0));
}
