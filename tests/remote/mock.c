#include "tests/remote/mock.h"

#include <sys/socket.h>

static FILE *mock;
struct message overheard[MOST_OVERHEARD];
size_t n_overheard;

static void say(const void *bytes, size_t size)
{
    expect(send(fileno(mock), bytes, size, MSG_NOSIGNAL) == (ssize_t)size);
}

static void note(char *line)
{
    char *payload = strchr(line, '\n') + 1;
    char *words[5] = {0};
    size_t count = 0;

    payload[-2] = '\0';
    while (count < ARRAY_SIZE(words) && line)
        words[count++] = strsep(&line, " ");
    overheard[n_overheard++] = (struct message){words[1], count == 5 ? words[3] : "", payload,
                                                strtoul(words[count - 1], NULL, 10)};
}

void catch_up(void)
{
    say("PING\r\n", 6);
    for (;;) {
        char *bytes = NULL;

        expect_that(read_message(mock, &bytes) > 0, "the server has hung up on the mock");
        if (strncmp(bytes, "PONG", 4) == 0)
            return;
        if (strncmp(bytes, "MSG ", 4) == 0 && n_overheard < ARRAY_SIZE(overheard))
            note(bytes);
    }
}

void open_mock(void)
{
    const char *hello = "CONNECT {\"verbose\":false,\"echo\":false,\"protocol\":1}\r\nSUB > 1\r\n";

    expect((mock = fdopen(connect_to(&server.port), "r")));
    say(hello, strlen(hello));
    catch_up();
}

void close_mock(void)
{
    catch_up();
    expect(fclose(mock) == 0);
}

void mock_publish(const struct message *message)
{
    AUTO(free)
    char *line = format("PUB %s %s %zu\r\n", message->subject, message->reply, message->size);

    say(line, strlen(line));
    say(message->payload, message->size);
    say("\r\n", 2);
}
