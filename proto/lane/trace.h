/* A task's trace identity, unless its submitter gave one: its lane's identity in hex, a dash, and
 * its serial number. A bridge writes one for every task, and snprintf would take a quarter of its
 * time.
 */
#pragma once

#include <stdint.h>
#include <string.h>

enum {
    TRACE_LANE_DIGITS = 16,
    TRACE_SERIAL_DIGITS = 20,
    TRACE_IDENTITY_SIZE = TRACE_LANE_DIGITS + TRACE_SERIAL_DIGITS + sizeof "-",
};

static inline char *trace_identity_write(char text[static TRACE_IDENTITY_SIZE], uint64_t lane,
                                         uint64_t serial)
{
    char digits[TRACE_SERIAL_DIGITS + 1] = "";
    char *first = digits + TRACE_SERIAL_DIGITS;

    for (int i = TRACE_LANE_DIGITS; i-- > 0; lane >>= 4)
        text[i] = "0123456789abcdef"[lane & 15];
    text[TRACE_LANE_DIGITS] = '-';
    do
        *--first = (char)('0' + serial % 10);
    while ((serial /= 10) > 0);
    memcpy(text + TRACE_LANE_DIGITS + 1, first, (size_t)(digits + sizeof digits - first));
    return text;
}
