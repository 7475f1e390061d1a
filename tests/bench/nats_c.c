/* Requests to a queue group through nats.c, with subjects of one letter and one standing
 * subscription for the replies, so that many can be in flight. */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include <nats/nats.h>

#include "tests/bench/echo.h"
#include "tests/bench/nats.h"
#include "tests/bench/process.h"
#include "tests/bench/timing.h"

enum {
    PATIENCE_MS = 30000,
    BUFFERS_PER_WINDOW = 8,
};

static natsConnection *connection;
static natsSubscription *subscription;
static bool naps;

static void must(natsStatus status)
{
    if (status != NATS_OK)
        errx(1, "nats.c: %s", natsStatus_GetText(status));
}

/* By default a message waits a millisecond for company, unless the buffer fills. So a lone message
 * is sent at once, and a tuned crowd gets a buffer that it fills several times over. */
static void join(const char *url, const struct trial *trial)
{
    natsOptions *options;

    must(natsOptions_Create(&options));
    must(natsOptions_SetURL(options, url));
    must(natsOptions_SetNoEcho(options, true));
    if (trial->window == 1 || trial->naps)
        must(natsOptions_SetSendAsap(options, true));
    else if (trial->is_tuned)
        must(natsOptions_SetIOBufSize(options,
                                      (int)(trial->window * message_size / BUFFERS_PER_WINDOW)));
    must(natsConnection_Connect(&connection, options));
    natsOptions_Destroy(options);
}

static void answer(natsConnection *origin, natsSubscription *source, natsMsg *request, void *data)
{
    (void)source;
    (void)data;
    if (naps)
        sleep_ms(NAP_MS);
    must(natsConnection_Publish(origin, natsMsg_GetReply(request), natsMsg_GetData(request),
                                natsMsg_GetDataLength(request)));
    natsMsg_Destroy(request);
}

static _Noreturn void serve(const char *url, const struct trial *trial, int ready)
{
    naps = trial->naps;
    join(url, trial);
    must(natsConnection_QueueSubscribe(&subscription, connection, "e", "q", answer, NULL));
    must(natsConnection_Flush(connection));
    if (write(ready, "", 1) != 1)
        err(1, "write");
    for (;;)
        pause();
}

/* The workers are forked first, as the library has threads. */
static void start(const struct trial *trial)
{
    const char *url = nats_start_server();
    int ready[2];

    open_socketpair(ready);
    for (unsigned worker = 0; worker < trial->hosts * trial->workers; worker++) {
        if (fork_helper() == 0)
            serve(url, trial, ready[1]);
        if (read(ready[0], &(char){0}, 1) != 1)
            err(1, "read");
    }
    join(url, trial);
    must(natsConnection_SubscribeSync(&subscription, connection, "r"));
}

static void send_request(unsigned message)
{
    must(natsConnection_PublishRequest(connection, "e", "r", messages[message], (int)message_size));
}

static void receive(void)
{
    natsMsg *reply;

    must(natsSubscription_NextMsg(&reply, subscription, PATIENCE_MS));
    check_reply(natsMsg_GetData(reply), (size_t)natsMsg_GetDataLength(reply));
    natsMsg_Destroy(reply);
}

const struct echo module_echo = {start, send_request, receive, NULL};
