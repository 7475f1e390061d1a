#include "tests/bench/line.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/bench/process.h"
#include "tests/bench/timing.h"

enum {
    BUFFER_SIZE = 17 << 20 /* for a largest value */
};

static int connection = -1;
static pid_t server_owner;
static struct sockaddr_in loopback;
static char output[BUFFER_SIZE];
static size_t n_output;
static char input[BUFFER_SIZE];
static size_t n_input;
static size_t n_taken;

void line_close(void)
{
    if (connection >= 0)
        close(connection);
    connection = -1;
    n_output = n_input = n_taken = 0;
}

void line_connect(const void *address, socklen_t size)
{
    for (;; sleep_ms(2)) {
        line_close();
        connection = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM, 0);
        if (connection < 0)
            err(1, "socket");
        if (connect(connection, address, size) == 0)
            return;
        check_helpers_running();
    }
}

/* A server can bind it too, as this socket never listens. */
const char *line_reserve_port(void)
{
    static char text[8];
    socklen_t size = sizeof loopback;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    loopback = (struct sockaddr_in){.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (holder < 0 || bind(holder, (struct sockaddr *)&loopback, size) < 0 ||
        setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        getsockname(holder, (struct sockaddr *)&loopback, &size) < 0)
        err(1, "cannot reserve a port");
    (void)snprintf(text, sizeof text, "%u", ntohs(loopback.sin_port));
    return text;
}

void line_connect_to_port(void)
{
    line_connect(&loopback, sizeof loopback);
    if (setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0)
        err(1, "TCP_NODELAY");
}

void line_start_server(const char *const *arguments)
{
    char *path;

    if (asprintf(&path, "%s:/usr/sbin:%s/servers/usr/sbin", getenv("PATH") ?: "/usr/bin",
                 BENCH_BUILDDIR) < 0 ||
        setenv("PATH", path, 1) < 0)
        err(1, "setenv");
    free(path);
    server_owner = getpid();
    spawn_helper(arguments, -1, -1);
}

/* To a worker, that is how a trial ends. */
static _Noreturn void lose_server(void)
{
    if (server_owner == 0 || server_owner == getpid())
        warnx("the server has hung up");
    _exit(1);
}

static void flush(void)
{
    if (n_output > 0 && send(connection, output, n_output, MSG_NOSIGNAL) != (ssize_t)n_output)
        lose_server();
    n_output = 0;
}

void *line_append(size_t size)
{
    if (size > sizeof output)
        errx(1, "a message is too large");
    if (size > sizeof output - n_output)
        flush();
    n_output += size;
    return output + n_output - size;
}

void line_send(const void *bytes, size_t size)
{
    memcpy(line_append(size), bytes, size);
}

static void read_more(void)
{
    flush();
    memmove(input, input + n_taken, n_input -= n_taken);
    n_taken = 0;

    ssize_t size = read(connection, input + n_input, sizeof input - n_input);
    if (size <= 0)
        lose_server();
    n_input += (size_t)size;
}

char *line_take(size_t size)
{
    while (n_input - n_taken < size)
        read_more();
    n_taken += size;
    return input + n_taken - size;
}

char *line_take_line(void)
{
    char *end;

    while (!(end = memchr(input + n_taken, '\n', n_input - n_taken)))
        read_more();
    end[-1] = '\0';
    return line_take((size_t)(end + 1 - (input + n_taken)));
}
