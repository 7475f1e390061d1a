/* Checks of what callers hand to constructors and accessors. All refuse with TP_INVALID_ARGUMENT.
 */
#pragma once

#include <stdlib.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/value/value.h"

enum {
    PRINTABLE_NAME_SIZE = 96
};

COLD void explain_wrong_kind(const tp_value *value, const char *wanted);
COLD void explain_too_large(void);
COLD void explain_not_utf8(const char *what, const char *text, size_t size);
const char *kind_phrase(unsigned tag);

/* The start of a name, fit for a message: valid UTF-8 with no control character. */
const char *printable_name(char out[PRINTABLE_NAME_SIZE], const void *name, size_t size);

#define error_wrong_kind(value, wanted) (explain_wrong_kind(value, wanted), TP_INVALID_ARGUMENT)
#define error_too_large() (explain_too_large(), TP_INVALID_ARGUMENT)

static inline tp_status require_kind(const tp_value *value, tp_kind kind)
{
    return value && value->tag == kind ? TP_OK : error_wrong_kind(value, kind_phrase(kind));
}

/* `what` is the subject of the message: "the string". */
static inline tp_status require_bytes(const char *what, const void *bytes, size_t size)
{
    if (!bytes && size > 0)
        return error_set(TP_INVALID_ARGUMENT, "%s is a NULL pointer", what);
    return size <= VALUE_MAX_PAYLOAD ? TP_OK : error_too_large();
}

/* Also turns TP_TERMINATED into the real size. */
static inline tp_status require_text(const char *what, const char *text, size_t *size)
{
    if (text && *size == TP_TERMINATED)
        *size = strlen(text);

    tp_status status = require_bytes(what, text, *size);
    if (status != TP_OK || utf8_is_valid(text, *size))
        return status;
    explain_not_utf8(what, text, *size);
    return TP_INVALID_ARGUMENT;
}

static inline tp_status require_name(const char *what, const char *name, size_t *size)
{
    tp_status status = require_text(what, name, size);

    if (status == TP_OK && *size == 0)
        return error_set(TP_INVALID_ARGUMENT, "%s is empty", what);
    return status;
}

/* One block holds a value and its payload, which the caller fills. NULL without memory. */
static inline tp_value *value_allocate(uint8_t tag, size_t size, uint8_t **payload)
{
    tp_value *value = malloc(sizeof *value + size);

    if (value) {
        *payload = (uint8_t *)(value + 1);
        *value = (tp_value){.payload = *payload, .size = (uint32_t)size, .tag = tag};
    }
    return value;
}
