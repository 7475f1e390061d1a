#include "proto/value/input.h"

const char *kind_phrase(unsigned tag)
{
    static const char *const phrases[] = {
        [TP_KIND_NULL] = "null",
        [TP_KIND_FALSE] = "a boolean",
        [TP_KIND_TRUE] = "a boolean",
        [TP_KIND_INTEGER] = "an integer",
        [TP_KIND_FLOAT] = "a float",
        [TP_KIND_DECIMAL] = "a decimal",
        [TP_KIND_STRING] = "a string",
        [TP_KIND_BINARY] = "a binary",
        [TP_KIND_ARRAY] = "an array",
        [TP_KIND_RECORD] = "a record",
        [TP_KIND_REFERENCE] = "a reference",
        [TP_KIND_CAPABILITY] = "a capability",
    };

    return phrases[tag];
}

void explain_wrong_kind(const tp_value *value, const char *wanted)
{
    error_format(0, "the value is %s, not %s", value ? kind_phrase(value->tag) : "a NULL pointer",
                 wanted);
}

void explain_too_large(void)
{
    error_format(0, VALUE_TOO_LARGE "document would pass the limit of %d bytes",
                 TP_MAX_DOCUMENT_SIZE);
}

void explain_not_utf8(const char *what, const char *text, size_t size)
{
    error_format(0, "%s is not UTF-8 at byte %zu", what, utf8_valid_prefix(text, size));
}

const char *printable_name(char out[PRINTABLE_NAME_SIZE], const void *name, size_t size)
{
    size_t length = utf8_repair(out, PRINTABLE_NAME_SIZE, name, size);

    for (size_t at = 0; at < length; at++) {
        uint8_t byte = (uint8_t)out[at];
        if (byte == 0xc2 && (uint8_t)out[at + 1] < 0xa0) /* U+0080 to U+009F */
            memset(out + at, '?', 2);
        else if (byte < ' ' || byte == 0x7f)
            out[at] = '?';
    }
    return out;
}
