/* A worker's ring of results. It takes a task only while a largest result would fit, and a
 * lightweight task that ends waits until one would. So publishing never waits and never fails. */
#pragma once

#include "client/station/post.h"
#include "proto/lane/arena.h"
#include "proto/value/value.h"

struct unread_result {
    struct extent value;
    struct extent failure;
};

struct outbox {
    const struct post *post;
    bool is_granted;    /* the submitter has drained this seat's last worker */
    uint32_t position;  /* of the result being written */
    uint32_t collected; /* as far as we know */
    struct unread_result *unread;
    struct arena arena;

    /* Of the result being written. */
    uint64_t value_sum;
    uint64_t failure_sum;
    uint32_t value_size;
    uint32_t value_offset;
    uint32_t failure_offset;
    uint8_t value_tag;
    uint8_t wake_bit; /* of its scope */

    /* Whom we have woken already. */
    uint64_t woken_sleepers;
    uint32_t woken_bits;
    uint32_t woken_loop;
    uint32_t woken_relay;
};

tp_status outbox_init(struct outbox *outbox, const struct post *post);
void outbox_deinit(struct outbox *outbox);

bool outbox_has_room(struct outbox *outbox);

/* Learns what has been collected. That reads a line which the submitter keeps writing, so it is
 * done only when it matters. */
void outbox_reclaim(struct outbox *outbox);

/* Whether the results that wait to be collected can still be found by the submitter. */
bool outbox_is_intact(struct outbox *outbox);

/* Replaces any earlier value of the result being written. */
void outbox_put_value(struct outbox *outbox, const tp_value *value);
void outbox_put_failure(struct outbox *outbox, struct result_failure *failure,
                        const tp_value *details);

/* Also wakes whoever waits for it. */
void outbox_publish(struct outbox *outbox, uint64_t ticket, enum outcome outcome, enum stop stop,
                    int64_t ended_at);

/* For a worker that has run dry. A nap that this misses ends by itself. */
void outbox_end_naps(struct outbox *outbox);
