#include "daemon/bridge/caller.h"

#include <stdio.h>
#include <sys/param.h>

#include "daemon/bridge/deal.h"
#include "daemon/bridge/hosts.h"

#define SHORTEST_OFFER_PAUSE MILLISECOND
#define LONGEST_OFFER_PAUSE (250 * MILLISECOND)
#define HOST_MEMORY (3500 * MILLISECOND) /* three of its reports */
#define DESPAIR_TIME (100 * MILLISECOND) /* a task that comes later waits for a host afresh */

enum {
    MOST_OFFERS_AT_ONCE = 64,
    TASKS_PER_BATCH = 128,
};

static struct {
    struct bulletin *bulletin;
    struct list deals;
    struct list unplaced;
    struct deal *current; /* the last that had credit */
    uint32_t n_unsent;    /* tasks and stops, since we last spoke */
    int64_t now;          /* when we last attended */

    bool is_starved;
    int64_t hoped_at; /* when that began, or a host that might have had room was lost */
    int64_t despairs_until;
    int64_t offer_at;
    int64_t offer_pause;
    int64_t forgets_at;
} caller;

#define for_each_deal(item) list_for_each (struct deal, item, &caller.deals, session.link)

static void offer_soon(void)
{
    caller.offer_at = 0;
    caller.offer_pause = SHORTEST_OFFER_PAUSE;
}

void caller_init(struct bulletin *bulletin)
{
    caller.bulletin = bulletin;
    list_init(&caller.deals);
    list_init(&caller.unplaced);
    offer_soon();
}

static void drop_deal(struct deal *deal, uint64_t received, const char *why)
{
    if (!deal->host->is_closed)
        caller.hoped_at = clock_now();
    if (caller.current == deal)
        caller.current = NULL;
    caller.bulletin->n_sessions--;
    deal_free(deal, MIN(received, deal->session.n_sent), why);
}

static void end_deal(struct deal *deal, const char *why)
{
    if (*why)
        uplink_notice("lost the host %s: %s", deal->host->name, why);
    session_say_end(&deal->session, why);
    drop_deal(deal, UINT64_MAX, why);
}

void caller_leave(void)
{
    for_each_deal(deal) end_deal(deal, "");
}

void caller_on_lost(const char *why)
{
    for_each_deal(deal) drop_deal(deal, UINT64_MAX, why);
    hosts_forget(caller.bulletin, NEVER);
    offer_soon();
}

static struct deal *open_deal(const struct message *message)
{
    struct bulletin *bulletin = caller.bulletin;
    bool is_news;
    struct host_report *host = hosts_note(bulletin, message, &is_news);
    struct deal *deal =
        host ? deal_new(&caller.deals, &caller.unplaced, host, message, bulletin->settings.lease_ms)
             : NULL;

    if (deal) {
        bulletin->n_sessions++;
        offer_soon();
    }
    return deal;
}

/* A host sends no byte before it has had a task, so an offset of 0 may begin a session. */
static void hear_stream(struct deal *deal, const struct message *message)
{
    const Bridge__Header *header = message->header;

    if (deal && deal->session.number != header->session)
        drop_deal(STEAL(deal), UINT64_MAX, "it has begun another session");
    if (!deal && header->offset == 0 && message->size == 0 && header->name.len > 0)
        deal = open_deal(message);
    if (!deal) {
        session_disown(header);
        return;
    }
    hosts_update(deal->host, message);
    if (!deal->host->is_closed)
        caller.despairs_until = 0;
    if (deal_hear(deal, message) != TP_OK)
        end_deal(deal, tp_last_error());
}

static void hear_end(struct deal *deal, const Bridge__Header *header)
{
    char text[PRINTABLE_NAME_SIZE];
    char why[2 * PRINTABLE_NAME_SIZE];

    (void)snprintf(why, sizeof why, "it ended the session: %s", message_text(text, header->why));
    drop_deal(deal,
              header->knowledge_case == BRIDGE__HEADER__KNOWLEDGE_RECEIVED ? header->received
                                                                           : UINT64_MAX,
              why);
}

void caller_on_message(const uint8_t *bytes, size_t size, int64_t arrived_at)
{
    AUTO(message_release) struct message message;
    bool is_news = false;

    if (!message_read(&message, bytes, size, arrived_at))
        return;
    const Bridge__Header *header = message.header;
    struct deal *deal = (struct deal *)session_find(&caller.deals, header->sender);

    if (header->kind == BRIDGE__HEADER__KIND__STREAM)
        hear_stream(deal, &message);
    else if (header->kind == BRIDGE__HEADER__KIND__LOAD)
        (void)hosts_note(caller.bulletin, &message, &is_news);
    else if (header->kind == BRIDGE__HEADER__KIND__END && deal &&
             deal->session.number == header->session)
        hear_end(deal, header);
    if (is_news)
        offer_soon();
}

static struct deal *choose_deal(int64_t now)
{
    struct deal *best = NULL;
    uint64_t most = 0;

    if (caller.current && deal_credit(caller.current, now) > 0)
        return caller.current;
    for_each_deal(deal)
    {
        uint64_t credit = deal_credit(deal, now);
        best = credit > most ? deal : best;
        most = MAX(most, credit);
    }
    return caller.current = best;
}

static void end_for_want_of_hosts(struct errand *errand)
{
    const struct bulletin *bulletin = caller.bulletin;
    char text[ERROR_TEXT_SIZE];

    (void)snprintf(
        text, sizeof text,
        "no host on the subject '%s' has offered to work for %u ms, so the task never started%s%s",
        bulletin->settings.subject, bulletin->settings.lease_ms,
        bulletin->notice[0] ? "; the link's last trouble: " : "", bulletin->notice);
    errand_end_with(errand, &(struct ending){.cause = CAUSE_NO_HOSTS, .explanation = text});
}

static void place_errands(int64_t now)
{
    list_for_each (struct errand, errand, &caller.unplaced, link) {
        struct deal *deal = choose_deal(now);
        if (deal) {
            deal_place(deal, errand, now);
            caller.n_unsent++;
        } else if (now < caller.despairs_until) {
            caller.despairs_until = now + DESPAIR_TIME;
            end_for_want_of_hosts(errand);
        } else {
            return;
        }
    }
}

bool caller_has_room(void)
{
    int64_t now = MAX(caller.now, clock_roughly());

    if (now < caller.despairs_until)
        return true;
    /* Nothing gives credit but what we hear, and that chooses afresh. */
    return caller.current && list_is_empty(&caller.unplaced) && choose_deal(now);
}

void caller_add(struct errand *errand)
{
    list_append(&caller.unplaced, &errand->link);
    place_errands(MAX(caller.now, clock_roughly()));
}

void caller_stop(struct errand *errand, unsigned stop, const tp_value *reason)
{
    errand->is_stopping = true;
    caller.n_unsent++;
    if (!errand->deal)
        errand_end(errand);
    else if (deal_stop(errand, stop, reason) != TP_OK)
        end_deal(errand->deal, tp_last_error());
}

static bool is_starved(bool has_queue)
{
    return !list_is_empty(&caller.unplaced) || (has_queue && !caller_has_room());
}

bool caller_has_news(bool has_queue)
{
    return uplink_has_news() || caller.n_unsent >= TASKS_PER_BATCH ||
           (!caller.is_starved && is_starved(has_queue));
}

/* NATS picks a host at random, so the more of them we have, the more offers it takes to find one.
 */
static int64_t seek_hosts(int64_t now)
{
    const struct bulletin *bulletin = caller.bulletin;

    if (now < caller.offer_at)
        return caller.offer_at;
    if (uplink_id() == NOBODY)
        return NEVER;
    uint32_t n_offers =
        hosts_has_untried(bulletin) ? MIN(bulletin->n_sessions + 1, MOST_OFFERS_AT_ONCE) : 1;
    for (uint32_t i = 0; i < n_offers; i++)
        message_send(ANY_HOST, HEADER(OFFER, .lease_ms = bulletin->settings.lease_ms));
    caller.offer_at = now + caller.offer_pause;
    caller.offer_pause = MIN(2 * caller.offer_pause, LONGEST_OFFER_PAUSE);
    return caller.offer_at;
}

/* Gives when hope runs out. */
static int64_t review_hope(int64_t now)
{
    int64_t end = caller.hoped_at + caller.bulletin->settings.lease_ms * MILLISECOND;

    for_each_deal(deal) if (!deal->host->is_closed) return caller.hoped_at = now, NEVER;
    if (now < end)
        return end;
    caller.despairs_until = now + DESPAIR_TIME;
    place_errands(now);
    return now;
}

/* Such a host's queued tasks want room elsewhere. */
static bool is_any_backed_up(void)
{
    for_each_deal(deal) if (deal->is_backed_up) return true;
    return false;
}

static int64_t speak_to(struct deal *deal, bool needs_room, int64_t now)
{
    bool recalls = deal->is_backed_up && caller.current && caller.current != deal;
    bool wants_room = needs_room && !session_is_congested(&deal->session);
    uint64_t n_sent = deal->session.n_sent;

    deal->session.owes_word |= recalls || (wants_room && !deal->has_asked);
    deal->is_backed_up &= !recalls;
    int64_t alarm =
        session_speak(&deal->session, HEADER(STREAM, .wants_room = wants_room, .recalls = recalls),
                      caller.bulletin->n_sessions, now);
    /* An ask in the midst of a task finds its credit unspent, so only the last piece's counts. */
    deal->has_asked = wants_room || (deal->has_asked && deal->session.n_sent == n_sent);
    return alarm;
}

static int64_t speak_to_hosts(bool needs_room, int64_t now)
{
    struct bulletin *bulletin = caller.bulletin;
    int64_t alarm = NEVER;
    uint32_t n_running = 0;

    for_each_deal(deal)
    {
        alarm = clock_earlier(alarm, speak_to(deal, needs_room, now));
        n_running += deal->host->ours;
    }
    bulletin->n_running = n_running;
    caller.n_unsent = 0;
    return alarm;
}

static void review_deals(int64_t now)
{
    for_each_deal(deal)
    {
        bool is_idle = list_is_empty(&deal->errands) && !caller.is_starved &&
                       now - deal->used_at > deal->session.lease;
        if (session_check_lease(&deal->session, now) != TP_OK)
            end_deal(deal, tp_last_error());
        else if (is_idle)
            end_deal(deal, "");
    }
    if (now >= caller.forgets_at) {
        hosts_forget(caller.bulletin, now - HOST_MEMORY);
        caller.forgets_at = now + HOST_MEMORY / 8;
    }
}

int64_t caller_attend(bool has_queue)
{
    int64_t now = caller.now = clock_now();
    int64_t alarm = uplink_attend();

    review_deals(now);
    place_errands(now);
    (void)choose_deal(now);

    bool was_starved = caller.is_starved;
    caller.is_starved = is_starved(has_queue);
    if (caller.is_starved && !was_starved)
        caller.hoped_at = now;
    bool needs_room = caller.is_starved || (!caller.current && is_any_backed_up());
    alarm = clock_earlier(alarm, speak_to_hosts(needs_room, now));
    if (needs_room || now < caller.despairs_until)
        alarm = clock_earlier(alarm, seek_hosts(now));
    return caller.is_starved ? clock_earlier(alarm, review_hope(now)) : alarm;
}
