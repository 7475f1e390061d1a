/* Values, from and to the bytes of their protobuf messages. */
#pragma once

#include <taskpool/value.h>

#include "daemon/gateway/fields.h"
#include "proto/base/cleanup.h"

DEFINE_CLEANUP(tp_value *, tp_value_free)

/* Leaves `*value` as it is for an empty message, which is the null value. `what` is for an error.
 */
tp_status value_from_message(const char *what, ProtobufCBinaryData message, tp_value **value);

/* True for a valid binary or string, whose bytes `view` then borrows. */
bool value_view_message(ProtobufCBinaryData message, tp_value *view);

/* As the field `key`. Like the sheet, it exits without memory. */
void value_put(struct sheet *sheet, uint64_t key, const tp_value *value);
