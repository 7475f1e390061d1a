#include "tests/bench/echo.h"

#include <err.h>
#include <stdlib.h>
#include <string.h>

unsigned char *messages[N_MESSAGES];
size_t message_size;

static struct echo subject;
static unsigned window;
static unsigned n_sent;
static unsigned in_flight;
static unsigned n_unanswered[N_MESSAGES];

void check_reply(const void *reply, size_t size)
{
    if (size != message_size)
        errx(1, "a reply has %zu bytes instead of %zu", size, message_size);

    unsigned message = size > 0 ? *(const unsigned char *)reply % N_MESSAGES : !n_unanswered[0];
    if (memcmp(reply, messages[message], size) != 0)
        errx(1, "a reply differs from its request");
    if (n_unanswered[message]-- == 0)
        errx(1, "a reply came twice");
}

unsigned char *new_message(unsigned number, size_t size)
{
    unsigned char *bytes = aligned_alloc(64, size + 64 - size % 64);

    if (!bytes)
        err(1, "aligned_alloc");
    for (size_t i = 0; i < size; i++)
        bytes[i] = (unsigned char)(number + i % 251);
    return bytes;
}

void echo_start(const struct trial *trial)
{
    const struct echo *echo = trial->echo ? trial->echo : find_in_module(trial, "module_echo");

    message_size = trial->size;
    for (unsigned message = 0; message < N_MESSAGES; message++)
        messages[message] = new_message(message, message_size);
    window = trial->window;
    subject = *echo;
    subject.start(trial);
}

void echo_stop(void)
{
    if (subject.stop)
        subject.stop();
}

static void send_next(void)
{
    unsigned message = n_sent++ % N_MESSAGES;

    n_unanswered[message]++;
    subject.send(message);
}

void echo_feed(uint64_t count)
{
    for (; count > 0; count--) {
        if (in_flight == window)
            subject.receive();
        else
            in_flight++;
        send_next();
    }
}

void echo_exchange(uint64_t count)
{
    echo_feed(count);
    for (; in_flight > 0; in_flight--)
        subject.receive();
}
