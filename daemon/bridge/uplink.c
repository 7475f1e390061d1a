#include "daemon/bridge/uplink.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

#include "daemon/bridge/connect.h"
#include "proto/base/cleanup.h"
#include "proto/base/clock.h"
#include "proto/base/error.h"
#include "proto/base/thread.h"
#include "proto/base/warmth.h"

#define SHORTEST_PAUSE (20 * MILLISECOND)
#define LONGEST_PAUSE SECOND
#define LONGEST_ATTEMPT (15 * SECOND)

enum {
    MOST_MAIL = 64 << 20, /* as the server has it. What is dropped past that ends its session. */
    LETTER_WEIGHT = 256,
    FLUSH_TIMEOUT_MS = 500,
};

struct letter {
    struct letter *next;
    enum {
        LETTER_MESSAGE,
        LETTER_CONNECTED,
        LETTER_FAILED,
        LETTER_TROUBLE,
        LETTER_CLOSED
    } kind;
    int64_t arrived_at;
    natsConnection *connection;
    natsMsg *message;
    char *text; /* in the same allocation */
};

static struct {
    struct bulletin *bulletin;
    const struct bridge_settings *settings;
    const struct uplink_handlers *handlers;
    struct letter *_Atomic newest;
    _Atomic size_t mail_weight;

    natsConnection *connection;
    natsSubscription *subscriptions[2];
    uint64_t id;
    size_t largest_message;

    uint32_t server; /* that is being tried, or is next */
    bool is_dialling;
    int64_t dial_at; /* or when the last attempt began */
    int64_t pause;
} uplink;

static _Noreturn void give_up(const char *why)
{
    uplink_notice("%s", why);
    _exit(EXIT_FAILURE);
}

void uplink_notice(const char *format, ...)
{
    char text[sizeof uplink.bulletin->notice] = "";
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (strcmp(text, uplink.bulletin->notice) == 0)
        return;
    memcpy(uplink.bulletin->notice, text, sizeof text);
    (void)dprintf(STDERR_FILENO, "pool '%s': %s\n", uplink.settings->pool, text);
}

/* ---- on other threads ---- */

static void post(struct letter fields, const char *text)
{
    struct letter *letter = malloc(sizeof *letter + strlen(text) + 1);

    if (!letter)
        give_up("out of memory");
    *letter = fields;
    letter->text = memcpy(letter + 1, text, strlen(text) + 1);
    letter->arrived_at = clock_now();
    letter->next = atomic_load(&uplink.newest);
    while (!atomic_compare_exchange_weak(&uplink.newest, &letter->next, letter))
        continue;
    uplink.handlers->wake();
}

static size_t weight_of(const natsMsg *message)
{
    return (size_t)natsMsg_GetDataLength(message) + LETTER_WEIGHT;
}

static void on_message(natsConnection *connection, natsSubscription *subscription, natsMsg *message,
                       void *unused)
{
    (void)subscription, (void)unused;
    if (atomic_load(&uplink.mail_weight) > MOST_MAIL) {
        natsMsg_Destroy(message);
        return;
    }
    atomic_fetch_add(&uplink.mail_weight, weight_of(message));
    post((struct letter){.kind = LETTER_MESSAGE, .connection = connection, .message = message}, "");
}

static const char *last_trouble(natsConnection *connection)
{
    const char *text = NULL;
    natsStatus status = natsConnection_GetLastError(connection, &text);

    return text && *text ? text : natsStatus_GetText(status);
}

static void on_closed(natsConnection *connection, void *unused)
{
    (void)unused;
    post((struct letter){.kind = LETTER_CLOSED, .connection = connection}, "");
}

static void on_error(natsConnection *connection, natsSubscription *subscription, natsStatus status,
                     void *unused)
{
    (void)subscription, (void)status, (void)unused;
    post((struct letter){.kind = LETTER_TROUBLE}, last_trouble(connection));
}

static void *dial(void *unused)
{
    static const struct connect_hooks hooks = {on_closed, on_error};
    natsConnection *connection = NULL;

    if (connect_to_server(uplink.settings, uplink.server, &hooks, &connection) == TP_OK)
        post((struct letter){.kind = LETTER_CONNECTED, .connection = connection}, "");
    else
        post((struct letter){.kind = LETTER_FAILED}, tp_last_error());
    nats_ReleaseThreadMemory();
    return unused;
}

/* ---- on the bridge's thread ---- */

static const char *url(void)
{
    return uplink.settings->servers[uplink.server].url;
}

static const char *subject_of(uint64_t address)
{
    static char subject[BRIDGE_TEXT_SIZE + 32];

    if (address >= FIRST_BRIDGE_ID)
        (void)snprintf(subject, sizeof subject, "%s.to.%016" PRIx64, uplink.settings->subject,
                       address);
    else
        (void)snprintf(subject, sizeof subject, "%s.%s", uplink.settings->subject,
                       address == ANY_HOST ? "offer" : "hosts");
    return subject;
}

/* At random within the pause, so that a server that returns does not meet every bridge at once. */
static void plan_next_attempt(void)
{
    int64_t now = clock_now();

    uplink.pause = now - uplink.dial_at > 2 * LONGEST_PAUSE
                       ? SHORTEST_PAUSE
                       : MIN(2 * uplink.pause,
                             MIN(LONGEST_PAUSE, uplink.settings->lease_ms * MILLISECOND / 4));
    uplink.dial_at = now + uplink.pause / 2 + now % (uplink.pause / 2);
    uplink.server = (uplink.server + 1) % uplink.settings->n_servers;
}

static void hang_up(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(uplink.subscriptions); i++)
        natsSubscription_Destroy(STEAL(uplink.subscriptions[i]));
    natsConnection_Destroy(STEAL(uplink.connection));
    uplink.id = NOBODY;
    uplink.bulletin->is_connected = false;
}

static void lose_connection(void)
{
    uplink_notice("the link to %s was lost: %s", url(), last_trouble(uplink.connection));
    hang_up();
    plan_next_attempt();
    uplink.handlers->on_lost(uplink.bulletin->notice);
}

static natsStatus subscribe(void)
{
    natsStatus status = natsConnection_Subscribe(&uplink.subscriptions[0], uplink.connection,
                                                 subject_of(uplink.id), on_message, NULL);

    if (status != NATS_OK)
        return status;
    if (uplink.settings->exports)
        return natsConnection_QueueSubscribe(&uplink.subscriptions[1], uplink.connection,
                                             subject_of(ANY_HOST), "hosts", on_message, NULL);
    return natsConnection_Subscribe(&uplink.subscriptions[1], uplink.connection,
                                    subject_of(EVERY_CALLER), on_message, NULL);
}

/* It may have closed already, and then the letter that said so was about no connection of ours. */
static void take_connection(natsConnection *connection)
{
    uplink.connection = connection;
    uplink.largest_message = (size_t)natsConnection_GetMaxPayload(connection);
    while (uplink.id < FIRST_BRIDGE_ID)
        if (getrandom(&uplink.id, sizeof uplink.id, 0) < 0 && errno != EINTR)
            give_up("the kernel gives no random bytes");
    if (subscribe() != NATS_OK) {
        lose_connection();
        return;
    }
    uplink_notice("connected to %s", url());
    uplink.bulletin->notice[0] = '\0';
    uplink.bulletin->is_connected = true;
}

static void read_letter(const struct letter *letter)
{
    bool is_current = letter->connection == uplink.connection;

    uplink.is_dialling &= letter->kind != LETTER_CONNECTED && letter->kind != LETTER_FAILED;
    if (letter->kind == LETTER_CONNECTED) {
        take_connection(letter->connection);
    } else if (letter->kind == LETTER_FAILED) {
        uplink_notice("cannot connect to %s: %s", url(), letter->text);
        plan_next_attempt();
    } else if (letter->kind == LETTER_TROUBLE) {
        uplink_notice("the server says: %s", letter->text);
    } else if (letter->kind == LETTER_CLOSED) {
        if (is_current && natsConnection_IsClosed(uplink.connection))
            lose_connection();
    } else {
        if (is_current)
            uplink.handlers->on_message((const uint8_t *)natsMsg_GetData(letter->message),
                                        (size_t)natsMsg_GetDataLength(letter->message),
                                        letter->arrived_at);
        atomic_fetch_sub(&uplink.mail_weight, weight_of(letter->message));
        natsMsg_Destroy(letter->message);
    }
}

static void read_mail(void)
{
    struct letter *oldest = NULL;

    for (struct letter *next, *letter = atomic_exchange(&uplink.newest, NULL); letter;
         letter = next) {
        next = letter->next;
        letter->next = oldest;
        oldest = letter;
    }
    for (struct letter *next; oldest; oldest = next) {
        next = oldest->next;
        read_letter(oldest);
        free(oldest);
    }
}

static void start_dialling(int64_t now)
{
    pthread_t thread;

    uplink.bulletin->server = uplink.server;
    uplink.dial_at = now;
    if (thread_start_quiet(&thread, dial, NULL) != TP_OK)
        give_up(tp_last_error());
    (void)pthread_detach(thread);
    uplink.is_dialling = true;
}

static void beat(void)
{
    atomic_fetch_add_explicit(&uplink.bulletin->n_beats, 1, memory_order_relaxed);
}

int64_t uplink_attend(void)
{
    read_mail();
    beat();
    (void)warmth_review(); /* a beat comes every second */

    int64_t now = clock_now();
    int64_t next_beat = now + MIN(uplink.settings->lease_ms * MILLISECOND / 2, SECOND);
    if (uplink.is_dialling && now - uplink.dial_at > LONGEST_ATTEMPT)
        give_up("the server does not finish its handshake");
    if (uplink.connection || uplink.is_dialling)
        return next_beat;
    if (now >= uplink.dial_at)
        start_dialling(now);
    return uplink.is_dialling ? next_beat : clock_earlier(next_beat, uplink.dial_at);
}

/* Each bridge begins with another server, which spreads them over a cluster. */
void uplink_start(struct bulletin *bulletin, const struct uplink_handlers *handlers)
{
    uplink.bulletin = bulletin;
    uplink.settings = &bulletin->settings;
    uplink.handlers = handlers;
    uplink.server = (uint32_t)getpid() % uplink.settings->n_servers;
    uplink.pause = SHORTEST_PAUSE;
    if (connect_prepare(uplink.settings) != TP_OK)
        give_up(tp_last_error());
}

bool uplink_has_news(void)
{
    return atomic_load_explicit(&uplink.newest, memory_order_relaxed) != NULL;
}

uint64_t uplink_id(void)
{
    return uplink.id;
}

size_t uplink_largest_message(void)
{
    return uplink.largest_message;
}

/* After a failure nats.c goes on writing, perhaps in mid-message. */
void uplink_publish(uint64_t address, const void *bytes, size_t size)
{
    if (uplink.connection &&
        natsConnection_Publish(uplink.connection, subject_of(address), bytes, (int)size) != NATS_OK)
        natsConnection_Close(uplink.connection);
    beat();
}

void uplink_close(void)
{
    if (uplink.connection)
        (void)natsConnection_FlushTimeout(uplink.connection, FLUSH_TIMEOUT_MS);
}
