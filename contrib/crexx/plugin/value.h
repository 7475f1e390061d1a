#pragma once

#include "handle.h"

extern tp_value *null_value;

/* NULL, which the library takes for the null value, for an argument that was left out. */
const tp_value *get_optional_value(slot from);

const tp_value *get_value(slot from);

/* Takes over `*value`, if the status of its making is TP_OK. */
tp_status set_value(slot into, tp_status made, tp_value **value);

/* For a value that lives as long as the handle `owner`. */
tp_status set_view(slot into, const tp_value *value, void *owner);

/* Sets `into` from a call whose last parameter, left out here, is the place for a value. */
#define SET_NEW_VALUE(into, function, ...)                    \
    __extension__({                                           \
        tp_value *made = NULL;                                \
        set_value(into, function(__VA_ARGS__, &made), &made); \
    })

/* Frees what this thread's VM has left half built. */
void values_end(void);
