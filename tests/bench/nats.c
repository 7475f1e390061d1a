/* Core NATS: requests to a queue group, with subjects of one letter and one standing subscription
 * for the replies. The clients speak the protocol themselves, with no library's threads between. */
#include "tests/bench/nats.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/echo.h"
#include "tests/bench/line.h"
#include "tests/bench/process.h"

static char publication[32];
static size_t publication_size;

static void say(const char *text)
{
    line_send(text, strlen(text));
}

static void join(const char *subscription, const char *subjects)
{
    publication_size =
        (size_t)snprintf(publication, sizeof publication, "PUB %s %zu\r\n", subjects, message_size);
    line_connect_to_port();
    say("CONNECT {\"verbose\":false,\"pedantic\":false,\"echo\":false}\r\n");
    say(subscription);
    say("PING\r\n");
    while (strcmp(line_take_line(), "PONG") != 0)
        continue;
}

static void publish(const void *bytes)
{
    line_send(publication, publication_size);
    line_send(bytes, message_size);
    say("\r\n");
}

static const char *take_message(void)
{
    const char *line;

    while (strcmp(line = line_take_line(), "PING") == 0)
        say("PONG\r\n");
    if (strncmp(line, "MSG ", 4) != 0 || strtoul(strrchr(line, ' '), NULL, 10) != message_size)
        errx(1, "nats: %s", line);
    return line_take(message_size + 2);
}

static _Noreturn void serve(int ready)
{
    join("SUB e q 1\r\n", "r");
    if (write(ready, "", 1) != 1)
        err(1, "write");
    for (;;)
        publish(take_message());
}

const char *nats_start_server(void)
{
    static char url[sizeof "nats://127.0.0.1:65535"];
    const char *port = line_reserve_port();

    /* With one client and few CPUs, a second thread only gets in the way. */
    if (setenv("GOMAXPROCS", "1", 0) < 0)
        err(1, "setenv");
    line_start_server((const char *[]){"nats-server", "--addr", "127.0.0.1", "--port", port,
                                       "--log", "/dev/null", NULL});
    line_connect_to_port();
    line_close();
    (void)snprintf(url, sizeof url, "nats://127.0.0.1:%s", port);
    return url;
}

/* A request that comes before a subscription is dropped. */
static void start(const struct trial *trial)
{
    int ready[2];

    (void)nats_start_server();
    join("SUB r 1\r\n", "e r");
    open_socketpair(ready);
    for (unsigned worker = 0; worker < trial->workers; worker++) {
        if (fork_helper() == 0)
            serve(ready[1]);
        if (read(ready[0], &(char){0}, 1) != 1)
            err(1, "read");
    }
}

static void send_request(unsigned message)
{
    publish(messages[message]);
}

static void receive(void)
{
    check_reply(take_message(), message_size);
}

const struct echo nats_echo = {start, send_request, receive, NULL};
