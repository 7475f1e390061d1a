#include "tests/fuzz/rules.h"

#include <iconv.h>

struct reader {
    struct bytes rest;
    bool is_broken;
    unsigned flags;
};

static void require(struct reader *reader, bool rule)
{
    reader->is_broken |= !rule;
}

static struct bytes read_bytes(struct reader *reader, uint64_t size)
{
    require(reader, size <= reader->rest.size);
    return next_bytes(&reader->rest, size);
}

static uint64_t read_number(struct reader *reader, size_t size)
{
    struct bytes bytes = read_bytes(reader, size);

    return next_number(&bytes, size);
}

bool is_utf8(struct bytes text)
{
    static iconv_t to_utf16;
    AUTO(free) char *room = malloc(2 * text.size + 1);
    char *out = room;
    size_t out_size = 2 * text.size;

    if (!to_utf16)
        to_utf16 = iconv_open("UTF-16LE", "UTF-8");
    return iconv(to_utf16, (char **)&text.data, &text.size, &out, &out_size) == 0;
}

static struct bytes read_name(struct reader *reader)
{
    struct bytes name = read_bytes(reader, read_number(reader, 8));

    require(reader, name.size > 0 && is_utf8(name));
    return name;
}

static void read_float(struct reader *reader)
{
    uint64_t bits = read_number(reader, 8);

    require(reader, bits << 1 <= UINT64_C(0x7ff) << 53 || bits == UINT64_C(0x7ff8) << 48);
}

static void read_decimal(struct reader *reader)
{
    uint64_t sign = read_number(reader, 1);
    uint64_t exponent = read_number(reader, 4);
    struct bytes digits = read_bytes(reader, read_number(reader, 8));

    require(reader, sign <= 1 && digits.size > 0);
    for (size_t i = 0; i < digits.size; i++)
        require(reader, digits.data[i] <= 9);
    if (digits.size == 1 && digits.data[0] == 0)
        require(reader, sign == 0 && exponent == 0);
    else if (digits.size > 0)
        require(reader, digits.data[0] != 0 && digits.data[digits.size - 1] != 0);
}

static void read_reference(struct reader *reader)
{
    read_bytes(reader, 16);
    require(reader, read_number(reader, 8) - 1 < 3);
    read_bytes(reader, read_number(reader, 8));
    reader->flags |= 1;
}

static void read_capability(struct reader *reader)
{
    read_bytes(reader, 8);
    require(reader, read_number(reader, 8) <= 1);
    read_bytes(reader, 8);
    reader->flags |= 2;
}

static bool precedes(struct bytes one, struct bytes other)
{
    for (size_t i = 0; i < one.size && i < other.size; i++)
        if (one.data[i] != other.data[i])
            return one.data[i] < other.data[i];
    return one.size < other.size;
}

static void read_node(struct reader *parent, unsigned depth);

static void read_members(struct reader *reader, bool are_named, unsigned depth)
{
    struct bytes last_name = {0};

    for (uint64_t left = read_number(reader, 8); left > 0 && !reader->is_broken; left--) {
        if (are_named) {
            struct bytes name = read_name(reader);
            require(reader, precedes(last_name, name));
            last_name = name;
        }
        read_node(reader, depth + 1);
    }
}

static void read_payload(struct reader *reader, uint64_t tag, unsigned depth)
{
    switch (tag) {
    case TP_KIND_INTEGER:
        read_bytes(reader, 8);
        break;
    case TP_KIND_FLOAT:
        read_float(reader);
        break;
    case TP_KIND_DECIMAL:
        read_decimal(reader);
        break;
    case TP_KIND_STRING:
    case TP_KIND_BINARY:
        require(reader, tag == TP_KIND_BINARY || is_utf8(reader->rest));
        read_bytes(reader, reader->rest.size);
        break;
    case TP_KIND_ARRAY:
        read_members(reader, false, depth);
        break;
    case TP_KIND_RECORD:
        read_name(reader);
        read_bytes(reader, 4);
        read_members(reader, true, depth);
        break;
    case TP_KIND_REFERENCE:
        read_reference(reader);
        break;
    case TP_KIND_CAPABILITY:
        read_capability(reader);
        break;
    default:
        require(reader, tag <= TP_KIND_TRUE);
    }
}

static void read_node(struct reader *parent, unsigned depth)
{
    uint64_t tag = read_number(parent, 4);
    struct reader payload = {.rest = read_bytes(parent, read_number(parent, 8))};

    if (depth <= TP_MAX_DEPTH)
        read_payload(&payload, tag, depth);
    require(parent, depth <= TP_MAX_DEPTH && !payload.is_broken && payload.rest.size == 0);
    parent->flags |= payload.flags;
}

/* No input is long enough to reach the limits on size and on members. */
bool obeys_the_rules(struct bytes document)
{
    struct reader reader = {.rest = document};

    require(&reader, bytes_equal(read_bytes(&reader, 6), (struct bytes){(uint8_t *)"RXCV\1", 6}));
    uint64_t flags = read_number(&reader, 2);
    require(&reader, read_number(&reader, 8) == document.size);
    read_node(&reader, 1);
    return !reader.is_broken && reader.rest.size == 0 && flags == reader.flags;
}
