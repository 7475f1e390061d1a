/* What joins one caller to one host: a stream of records each way, and a lease.
 *
 * NATS delivers a message at most once and in order, but may drop it. Nothing is ever sent again: a
 * gap ends the session, and so does a lease without a word. So a record arrives once or never. */
#pragma once

#include "daemon/bridge/message.h"
#include "daemon/bridge/record.h"
#include "proto/base/clock.h"
#include "proto/base/list.h"

struct session {
    struct list link; /* in its owner's list */
    uint64_t peer;
    uint64_t number;
    int64_t lease;
    int64_t heard_at;
    int64_t spoke_at;
    bool owes_word; /* its owner has news for the header */

    struct evbuffer *incoming;
    uint64_t n_received;
    uint64_t accepts_until;

    struct evbuffer *outgoing;
    uint64_t n_sent; /* counting what may not have got out */
    uint64_t may_send_until;
};

/* With the sender of `first`. Call session_deinit even if it fails. */
tp_status session_init(struct session *session, struct list *list, const struct message *first,
                       uint64_t number, uint32_t lease_ms);
void session_deinit(struct session *session);

struct session *session_find(struct list *list, uint64_t peer);

/* Takes a STREAM, and gives each record that is now whole to `obey`. Any failure must end the
 * session. */
tp_status session_hear(struct session *session, const struct message *message,
                       tp_status (*obey)(struct session *session, const struct record *record));

/* TP_TIMEOUT once the lease has run out. */
tp_status session_check_lease(const struct session *session, int64_t now);

/* Whether it holds so much back that it should be given no more work. */
bool session_is_congested(const struct session *session);

/* Sends what it may, or a heartbeat if one is due. It fills in its own part of the header. Gives
 * when it next needs to be looked at. */
int64_t session_speak(struct session *session, Bridge__Header header, size_t n_sessions,
                      int64_t now);

/* Tells the peer, which may not hear it. An empty `why` is an end in good order. */
void session_say_end(const struct session *session, const char *why);

/* The same for a STREAM of a session that is not, or is no longer, ours. */
void session_disown(const Bridge__Header *stray);
