#include "daemon/bridge/message.h"

#include <sys/param.h>

#include "proto/base/clock.h"
#include "proto/value/format.h"

#define COMPLAINT_INTERVAL SECOND

enum {
    PREFIX_SIZE = sizeof(uint32_t),
    LARGEST_HEADER = 1024,
    LARGEST_MESSAGE = 128 << 10, /* so that one can be written in time on a slow link */
};

static void complain(const Bridge__Header *header, int64_t now)
{
    static int64_t quiet_until;

    if (now < quiet_until)
        return;
    quiet_until = now + COMPLAINT_INTERVAL;
    if (header && header->protocol != 0 && header->protocol != BRIDGE_PROTOCOL)
        uplink_notice(
            "another bridge on the subject speaks protocol %u and this one %d: upgrade the "
            "older",
            header->protocol, BRIDGE_PROTOCOL);
    else
        uplink_notice("ignoring messages on the subject that are not taskpool's");
}

bool message_read(struct message *message, const uint8_t *bytes, size_t size, int64_t arrived_at)
{
    size_t header_size = size >= PREFIX_SIZE ? load_u32(bytes) : SIZE_MAX;
    Bridge__Header *header = header_size <= MIN(size - PREFIX_SIZE, LARGEST_HEADER)
                                 ? bridge__header__unpack(NULL, header_size, bytes + PREFIX_SIZE)
                                 : NULL;

    *message = (struct message){.header = header, .arrived_at = arrived_at};
    if (!header || header->protocol != BRIDGE_PROTOCOL || header->sender < FIRST_BRIDGE_ID) {
        complain(header, arrived_at);
        return false;
    }
    message->bytes = bytes + PREFIX_SIZE + header_size;
    message->size = size - PREFIX_SIZE - header_size;
    return true;
}

void message_release(struct message *message)
{
    bridge__header__free_unpacked(STEAL(message->header), NULL);
}

size_t message_send_with(uint64_t address, Bridge__Header header, struct evbuffer *stream,
                         size_t most)
{
    static uint8_t bytes[LARGEST_MESSAGE];

    if (uplink_id() == NOBODY)
        return 0;
    header.protocol = BRIDGE_PROTOCOL;
    header.sender = uplink_id();
    size_t header_size = bridge__header__pack(&header, bytes + PREFIX_SIZE);
    uint8_t *rest = store_u32(bytes, (uint32_t)header_size) + header_size;
    size_t size = MIN(most, MIN(uplink_largest_message(), sizeof bytes) - (size_t)(rest - bytes));
    if (size > 0)
        (void)evbuffer_remove(stream, rest, size);
    uplink_publish(address, bytes, (size_t)(rest - bytes) + size);
    return size;
}
