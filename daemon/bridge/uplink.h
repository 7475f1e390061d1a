/* The bridge's one connection to NATS, and the mail that comes over it.
 *
 * The bridge has one thread that thinks. Others connect and receive, and only leave it letters. A
 * lost connection is never resumed: the next has a new id, so nothing old can arrive or be sent. */
#pragma once

#include <stddef.h>

#include "proto/bridge/bulletin.h"

/* Any other address is a bridge's id. */
enum {
    NOBODY,
    ANY_HOST,
    EVERY_CALLER,
    FIRST_BRIDGE_ID
};

struct uplink_handlers {
    void (*on_message)(const uint8_t *bytes, size_t size, int64_t arrived_at);
    void (*on_lost)(const char *why);
    void (*wake)(void); /* from another thread, once there is news */
};

void uplink_start(struct bulletin *bulletin, const struct uplink_handlers *handlers);

bool uplink_has_news(void);

/* Calls the handlers. Gives when it is to be called again, news or not. */
int64_t uplink_attend(void);

/* NOBODY while there is no connection. */
uint64_t uplink_id(void);
size_t uplink_largest_message(void);

/* At most once, and without a word if it fails. It blocks for half a lease at most. */
void uplink_publish(uint64_t address, const void *bytes, size_t size);

/* Waits a moment for the server to have all that was published. */
void uplink_close(void);

/* For the log and the status, unless it is what they say already. */
void uplink_notice(const char *format, ...) __attribute__((format(printf, 1, 2)));
