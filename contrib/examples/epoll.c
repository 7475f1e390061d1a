/* Usage: epoll SOCKET LIMIT_MS
 *
 * A server of one thread that waits nowhere but in epoll_wait. A client sends a number on a line,
 * and learns how many primes lie below it:
 *
 *     echo 1000000 | nc -U SOCKET
 *
 * A full pool answers "busy", a count that takes too long is stopped, and so is one whose client
 * has hung up. */
#define _GNU_SOURCE 1
#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <taskpool.h>

enum {
    WORKERS = 2,
    ADMISSION = 4,
};

/* Anything that the loop watches. The rest of the fields are a client's. */
struct source {
    int fd;
    void (*on_ready)(struct source *source);
    LIST_ENTRY(source) link;
    tp_task *task;
    size_t length;
    char line[32];
};

static int epoll_fd;
static LIST_HEAD(, source) clients;
static tp_pool *pool;
static tp_scope *scope;
static int64_t run_limit_ms;
static bool stopping;
static int exit_status;

static bool is_prime(int64_t number)
{
    for (int64_t divisor = 2; divisor <= number / divisor; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

static tp_status count_primes(tp_context *context, const tp_value *request, tp_value **result)
{
    int64_t count = 0;
    int64_t limit;

    if (tp_value_as_integer(request, &limit) != TP_OK)
        return tp_context_fail(context, "count_primes takes an integer");
    for (int64_t number = 2; number < limit; number++) {
        if (tp_context_cancellation_requested(context))
            return tp_context_fail(context, "stopped at %" PRId64, number);
        count += is_prime(number);
    }
    return tp_value_new_integer(count, result);
}

static const tp_target targets[] = {{.name = "count_primes", .run = count_primes}, {0}};

static void must(tp_status status)
{
    if (status != TP_OK)
        errx(1, "%s", tp_last_error());
}

static bool parse_number(const char *text, int64_t *number)
{
    char *end;

    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno == 0 && end != text && end[strspn(end, " \t\r\n")] == '\0';
}

static void watch(int operation, struct source *source, uint32_t events)
{
    struct epoll_event event = {.events = events, .data.ptr = source};

    if (source->fd < 0 || epoll_ctl(epoll_fd, operation, source->fd, &event) < 0)
        err(1, "cannot watch a descriptor");
}

static void drop(struct source *client)
{
    watch(EPOLL_CTL_DEL, client, 0);
    close(client->fd);
    LIST_REMOVE(client, link);
    free(client);
}

/* One short line always fits in the socket's empty buffer. */
static void answer(struct source *client, const char *text)
{
    dprintf(client->fd, "%s\n", text);
    drop(client);
}

static void on_hang_up(struct source *client)
{
    tp_task_abandon(client->task);
    drop(client);
}

static void submit(struct source *client, int64_t number)
{
    tp_submit_options options = {
        .size = sizeof options, .run_limit_ms = run_limit_ms, .user_data = client};
    tp_value *request;

    must(tp_value_new_integer(number, &request));
    tp_status status =
        tp_scope_submit_with(scope, "count_primes", request, &options, 0, &client->task);
    tp_value_free(request);
    if (status != TP_OK) {
        answer(client, status == TP_BACKPRESSURE ? "busy" : tp_last_error());
        return;
    }
    client->on_ready = on_hang_up;
    watch(EPOLL_CTL_MOD, client, EPOLLHUP);
}

static void on_request(struct source *client)
{
    size_t room = sizeof client->line - 1 - client->length;
    ssize_t count = read(client->fd, client->line + client->length, room);
    int64_t number;

    if (count < 0) {
        if (errno != EAGAIN)
            drop(client);
        return;
    }
    client->length += (size_t)count;
    if ((size_t)count == room)
        answer(client, "too long");
    else if (count > 0 && !memchr(client->line, '\n', client->length))
        return;
    else if (!parse_number(client->line, &number))
        answer(client, "not a number");
    else
        submit(client, number);
}

static void on_connection(struct source *listener)
{
    struct source *client = calloc(1, sizeof *client);

    if (!client)
        err(1, "calloc");
    client->fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    client->on_ready = on_request;
    LIST_INSERT_HEAD(&clients, client, link);
    watch(EPOLL_CTL_ADD, client, EPOLLIN);
}

static void answer_with(struct source *client, const tp_completion *done)
{
    char text[32];
    int64_t count;

    if (tp_completion_state(done) != TP_SUCCEEDED) {
        answer(client, tp_state_name(tp_completion_state(done)));
        return;
    }
    must(tp_value_as_integer(tp_completion_value(done), &count));
    (void)snprintf(text, sizeof text, "%" PRId64, count);
    answer(client, text);
}

/* The descriptor is quiet again only once tp_pool_next has given no task. */
static void on_completions(struct source *source)
{
    tp_status status;
    tp_task *task;

    (void)source;
    while ((status = tp_pool_next(pool, 0, &task)) == TP_OK) {
        answer_with(tp_task_user_data(task), tp_task_completion(task));
        must(tp_task_release(task));
    }
    if (status != TP_WOULD_BLOCK) {
        warnx("%s", tp_last_error());
        exit_status = 1;
        stopping = true;
    }
}

static void on_signal(struct source *source)
{
    (void)source;
    stopping = true;
}

static int open_signals(void)
{
    sigset_t signals;

    (void)signal(SIGPIPE, SIG_IGN);
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

static int listen_at(const char *path)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

    if (!memccpy(address.sun_path, path, '\0', sizeof address.sun_path))
        errx(1, "the socket's path is too long");
    umask(S_IRWXG | S_IRWXO);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(fd, SOMAXCONN) < 0)
        err(1, "cannot listen on the socket");
    return fd;
}

static void serve(const char *path)
{
    struct source signals = {.fd = open_signals(), .on_ready = on_signal};
    struct source listener = {.fd = listen_at(path), .on_ready = on_connection};
    struct source completions = {.on_ready = on_completions};
    struct epoll_event event;

    must(tp_pool_descriptor(pool, &completions.fd));
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    watch(EPOLL_CTL_ADD, &signals, EPOLLIN);
    watch(EPOLL_CTL_ADD, &listener, EPOLLIN);
    watch(EPOLL_CTL_ADD, &completions, EPOLLIN);
    dprintf(STDOUT_FILENO, "listening\n");

    /* One event at a time, so that none can name a client which the one before it dropped. */
    while (!stopping) {
        if (epoll_wait(epoll_fd, &event, 1, -1) == 1) {
            struct source *source = event.data.ptr;
            source->on_ready(source);
        }
    }
    for (struct source *client = LIST_FIRST(&clients), *next; client; client = next) {
        next = LIST_NEXT(client, link);
        drop(client);
    }
    unlink(path);
}

int main(int argc, char **argv)
{
    tp_runtime *runtime;

    tp_worker_main(targets);
    if (argc != 3 || !parse_number(argv[2], &run_limit_ms) || run_limit_ms <= 0)
        errx(2, "usage: epoll SOCKET LIMIT_MS");

    must(tp_runtime_open(NULL, &runtime));
    must(tp_pool_process(runtime, WORKERS, ADMISSION, NULL, &pool));
    must(tp_scope_collectall(pool, TP_FOREVER, &scope));
    serve(argv[1]);
    tp_scope_free(scope);
    tp_pool_close(pool);
    tp_runtime_close(runtime);
    return exit_status;
}
