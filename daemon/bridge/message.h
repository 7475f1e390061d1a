/* One NATS message: a header, and for a stream some of its bytes. */
#pragma once

#include <event2/buffer.h>

#include "daemon/bridge/uplink.h"
#include "proto/bridge.pb-c.h"
#include "proto/value/input.h"

enum {
    BRIDGE_PROTOCOL = 1,
    LONGEST_WHY = 200
};

/* HEADER(OFFER, .lease_ms = 5000) */
#define HEADER(KIND, ...)                                                           \
    ((Bridge__Header){.base = PROTOBUF_C_MESSAGE_INIT(&bridge__header__descriptor), \
                      .kind = BRIDGE__HEADER__KIND__##KIND,                         \
                      __VA_ARGS__})

struct message {
    Bridge__Header *header;
    const uint8_t *bytes;
    size_t size;
    int64_t arrived_at;
};

/* False, after a notice, for what is no message of this version. */
bool message_read(struct message *message, const uint8_t *bytes, size_t size, int64_t arrived_at);
void message_release(struct message *message);

static inline void message_release_at(struct message *message)
{
    message_release(message);
}

/* Moves as much of `most` bytes out of `stream` as fits, and gives that number. */
size_t message_send_with(uint64_t address, Bridge__Header header, struct evbuffer *stream,
                         size_t most);

static inline void message_send(uint64_t address, Bridge__Header header)
{
    (void)message_send_with(address, header, NULL, 0);
}

/* A peer's text, fit for a log. */
static inline const char *message_text(char out[PRINTABLE_NAME_SIZE], ProtobufCBinaryData text)
{
    return printable_name(out, text.len > 0 ? (const void *)text.data : "", text.len);
}
