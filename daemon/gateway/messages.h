/* Calls, from their bytes. In the code that is generated for them, texts and values are bytes too.
 */
#pragma once

#include "daemon/gateway/region.h"
#include "proto/calls.pb-c.h"

/* The message is in the region, but a submit's target and request may still be in `packed`. A
 * failure is a breach of the protocol. */
tp_status message_unpack(ProtobufCBinaryData packed, struct region *region,
                         Control__Call **message);

/* What a newer client asks for must not be ignored. */
tp_status message_check_known(const Control__Call *message);
tp_status message_refuse_field(const char *name, uint64_t number);

/* A terminated copy in the region. Refuses one that holds a NUL. */
tp_status message_text(const char *what, ProtobufCBinaryData bytes, struct region *region,
                       const char **text);

static inline const char *message_characters(ProtobufCBinaryData bytes)
{
    return bytes.len > 0 ? (const char *)bytes.data : "";
}
