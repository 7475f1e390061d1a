#include "daemon/bridge/session.h"

#include <sys/param.h>

#include "proto/control/control.h"

enum {
    /* Half of what a server holds for one client before it drops that as too slow. */
    ALL_WINDOWS = 32 << 20,
    SMALLEST_WINDOW = 8 << 10,
    FIRST_WINDOW = 256 << 10,
    LARGEST_WINDOW = 4 << 20,
    CONGESTION = 1 << 20,
    HEARTBEATS_PER_LEASE = 4,
};

/* What all peers together may yet send. */
static uint64_t n_promised;

static uint64_t promised_to(const struct session *session)
{
    return session->accepts_until - session->n_received;
}

/* A promise cannot be taken back, so it grows only as it is used. */
static uint64_t window_of(const struct session *session, size_t n_sessions)
{
    uint64_t left = ALL_WINDOWS - MIN(n_promised - promised_to(session), ALL_WINDOWS);
    uint64_t share = MIN(ALL_WINDOWS / MAX(n_sessions, 1), LARGEST_WINDOW);

    return MAX(MIN(MIN(share, left), FIRST_WINDOW + session->n_received), SMALLEST_WINDOW);
}

tp_status session_init(struct session *session, struct list *list, const struct message *first,
                       uint64_t number, uint32_t lease_ms)
{
    *session = (struct session){.peer = first->header->sender,
                                .number = number,
                                .lease = lease_ms * MILLISECOND,
                                .heard_at = first->arrived_at,
                                .owes_word = true,
                                .incoming = evbuffer_new(),
                                .outgoing = evbuffer_new()};
    list_append(list, &session->link);
    return session->incoming && session->outgoing ? TP_OK : error_no_memory();
}

void session_deinit(struct session *session)
{
    list_unlink(&session->link);
    n_promised -= promised_to(session);
    if (session->incoming)
        evbuffer_free(session->incoming);
    if (session->outgoing)
        evbuffer_free(session->outgoing);
}

struct session *session_find(struct list *list, uint64_t peer)
{
    list_for_each (struct session, session, list, link)
        if (session->peer == peer)
            return session;
    return NULL;
}

tp_status session_check_lease(const struct session *session, int64_t now)
{
    if (now - session->heard_at < session->lease)
        return TP_OK;
    return error_set(TP_TIMEOUT, "nothing was heard for the lease of %" PRId64 " ms",
                     session->lease / MILLISECOND);
}

/* The lease comes first, so that what has lain in a stopped process starts nothing. */
static tp_status take_bytes(struct session *session, const struct message *message)
{
    tp_status status = session_check_lease(session, message->arrived_at);

    if (status != TP_OK)
        return status;
    if (message->header->offset != session->n_received)
        return error_literal(TP_PROVIDER_FAILURE, "a message was lost or repeated on the way");
    if (message->size > promised_to(session))
        return error_literal(TP_INVALID_CONFIGURATION, "it sent more than it was allowed to");
    if (evbuffer_add(session->incoming, message->bytes, message->size) < 0)
        return error_no_memory();
    session->n_received += message->size;
    n_promised -= message->size;
    session->heard_at = message->arrived_at;
    session->may_send_until = MAX(session->may_send_until, message->header->accepts_until);
    return TP_OK;
}

tp_status session_hear(struct session *session, const struct message *message,
                       tp_status (*obey)(struct session *session, const struct record *record))
{
    struct received_record received;
    tp_status status = take_bytes(session, message);

    while (status == TP_OK && (status = record_peek(session->incoming, &received)) == TP_OK) {
        status = obey(session, &received.record);
        record_consume(session->incoming, &received);
    }
    return status == TP_WOULD_BLOCK ? TP_OK : status;
}

bool session_is_congested(const struct session *session)
{
    return evbuffer_get_length(session->outgoing) > CONGESTION;
}

static size_t sendable(const struct session *session)
{
    return MIN(evbuffer_get_length(session->outgoing), session->may_send_until - session->n_sent);
}

int64_t session_speak(struct session *session, Bridge__Header header, size_t n_sessions,
                      int64_t now)
{
    int64_t interval = session->lease / HEARTBEATS_PER_LEASE;
    uint64_t window = window_of(session, n_sessions);
    bool is_due = session->owes_word || now - session->spoke_at >= interval ||
                  promised_to(session) < window / 2;

    for (; uplink_id() != NOBODY && (is_due || sendable(session) > 0); is_due = false) {
        uint64_t more = window - MIN(promised_to(session), window);
        session->accepts_until += more;
        n_promised += more;
        header.session = session->number;
        header.offset = session->n_sent;
        header.accepts_until = session->accepts_until;
        session->n_sent +=
            message_send_with(session->peer, header, session->outgoing, sendable(session));
        session->owes_word = false;
        session->spoke_at = now;
    }
    return clock_earlier(session->spoke_at + interval, session->heard_at + session->lease);
}

void session_say_end(const struct session *session, const char *why)
{
    message_send(session->peer, HEADER(END, .session = session->number,
                                       .knowledge_case = BRIDGE__HEADER__KNOWLEDGE_RECEIVED,
                                       .received = session->n_received,
                                       .why = {strnlen(why, LONGEST_WHY), (uint8_t *)why}));
}

void session_disown(const Bridge__Header *stray)
{
    message_send(stray->sender, HEADER(END, .session = stray->session,
                                       .why = control_text("it has no such session any more")));
}
