/* The last close of a socket that lingers over unsent data blocks. However a peer leaves that close
 * to the daemon, the daemon must serve on. */
#include <fcntl.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "proto/control/control.h"
#include "tests/fault/exhaust-doorbells.h"
#include "tests/system/harness/named.h"

#define BYTES(literal) literal, sizeof(literal) - 1
#define HALF_A_FRAME BYTES("\x7f")
#define EMPTY_FRAME BYTES("\2\0\0\0\x08\1") /* it announces descriptors, like the next */
#define CONNECT_FRAME BYTES("\5\0\0\0\x08\1\xb2\1\0")
#define HELLO_FRAME BYTES("\4\0\0\0\x1a\2\x08\1")
#define RELEASE_FRAME BYTES("\3\0\0\0\x92\1\0")

enum {
    LINGER_SECONDS = 600,
    MOST_IN_A_MESSAGE = 253,
    MOST_CLOSES = 9, /* under way for one user, if they come one by one */
};

struct trap {
    int lingering;
    int listener; /* the other end is in its backlog, and reads nothing */
    int watcher;  /* an epoll set, which forgets the socket as its last close begins */
};

static struct trap make_trap(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    struct trap trap = {socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                        socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0),
                        epoll_create1(EPOLL_CLOEXEC)};
    const struct linger linger = {true, LINGER_SECONDS};

    expect(setsockopt(trap.listener, SOL_SOCKET, SO_RCVBUF, &(int){1}, sizeof(int)) == 0);
    expect(bind(trap.listener, (void *)&address, size) == 0 && listen(trap.listener, 1) == 0);
    expect(getsockname(trap.listener, (void *)&address, &size) == 0);
    expect(connect(trap.lingering, (void *)&address, size) == 0);
    while (send(trap.lingering, noise(), MIB, MSG_DONTWAIT) > 0)
        continue;
    expect(setsockopt(trap.lingering, SOL_SOCKET, SO_LINGER, &linger, sizeof linger) == 0);
    expect(epoll_ctl(trap.watcher, EPOLL_CTL_ADD, trap.lingering, &(struct epoll_event){0}) == 0);
    return trap;
}

static bool is_sprung(const struct trap *trap)
{
    return !strstr(read_file(format("/proc/self/fdinfo/%d", trap->watcher)), "tfd:");
}

static void remove_trap(struct trap *trap)
{
    close_at(&trap->listener);
    close_at(&trap->watcher);
}

/* `fd` comes last, after `n_before` harmless descriptors. */
static void pass_after(int socket, const char *bytes, size_t size, size_t n_before, int fd)
{
    AUTO(close) int harmless = open(".", O_PATH | O_CLOEXEC);
    size_t length = (n_before + 1) * sizeof(int);
    union {
        struct cmsghdr header;
        char space[CMSG_SPACE(MOST_IN_A_MESSAGE * sizeof(int))];
    } control = {.header = {CMSG_LEN(length), SOL_SOCKET, SCM_RIGHTS}};
    const struct msghdr message = {.msg_iov = &(struct iovec){(char *)bytes, size},
                                   .msg_iovlen = 1,
                                   .msg_control = &control,
                                   .msg_controllen = CMSG_SPACE(length)};

    for (size_t i = 0; i <= n_before; i++)
        memcpy(CMSG_DATA(&control.header) + i * sizeof(int), i < n_before ? &harmless : &fd,
               sizeof(int));
    expect_equal(sendmsg(socket, &message, MSG_NOSIGNAL), size);
}

static void pass(int socket, const char *bytes, size_t size, int fd)
{
    pass_after(socket, bytes, size, 0, fd);
}

struct ways_in {
    int connection;
    tp_pool *pool;
};

static void with_a_frame(struct ways_in ways, int fd)
{
    pass(ways.connection, HALF_A_FRAME, fd);
}

static void among_more_than_the_daemon_takes(struct ways_in ways, int fd)
{
    pass_after(ways.connection, HALF_A_FRAME, MOST_IN_A_MESSAGE - 1, fd);
}

static void to_a_daemon_with_no_descriptors_left(struct ways_in ways, int fd)
{
    limit_descriptors(named_daemon, 3);
    with_a_frame(ways, fd);
}

static void behind_a_frame_that_ends_the_connection(struct ways_in ways, int fd)
{
    char garbage[16384];

    memset(garbage, 0xff, sizeof garbage);
    expect_equal(write(ways.connection, garbage, sizeof garbage), sizeof garbage);
    with_a_frame(ways, fd);
}

static void inside_another_socket(struct ways_in ways, int fd)
{
    int ends[2];

    expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    pass(ends[0], BYTES("x"), fd);
    with_a_frame(ways, ends[1]);
    expect(close(ends[0]) == 0 && close(ends[1]) == 0);
}

static void through_the_doorbell(struct ways_in ways, int fd)
{
    pass(doorbell_of(ways.pool), BYTES("x"), fd);
}

static void backwards_through_the_mailbox(struct ways_in ways, int fd)
{
    pass(mailbox_of(ways.pool), BYTES("x"), fd);
}

static void (*const deliveries[])(struct ways_in, int) = {
    with_a_frame,
    among_more_than_the_daemon_takes,
    to_a_daemon_with_no_descriptors_left,
    behind_a_frame_that_ends_the_connection,
    inside_another_socket,
    through_the_doorbell,
    backwards_through_the_mailbox,
};

static void expect_answers(void)
{
    AUTO(close) int connection = connect_bare();

    expect(!greet(connection));
    expect_service(attach_to(POOL_NAME));
}

/* The daemon stands still meanwhile, so that our own close is not the last. */
NAMED_TEST_EACH(a_descriptor_that_is_slow_to_close_holds_up_nobody, deliveries)
{
    serve_pool(1, "");

    struct ways_in ways = {connect_bare(), attach_to(POOL_NAME)};
    struct trap trap = make_trap();
    size_t usual = limit_descriptors(named_daemon, 512);

    expect(!greet(ways.connection));
    stop_descendant(named_daemon);
    deliveries[round](ways, trap.lingering);
    close_at(&trap.lingering);
    close_at(&ways.connection);
    signal_descendant(named_daemon, SIGCONT);
    expect_ok(tp_pool_close(ways.pool));
    eventually(is_sprung(&trap));
    limit_descriptors(named_daemon, usual);
    expect_answers();
    remove_trap(&trap);
}

TARGET(leave_a_trap)
{
    static struct trap trap;

    trap = make_trap();
    pass(CONTROL_FD, EMPTY_FRAME, trap.lingering);
    close_at(&trap.lingering);
    word_add(&board()->ready, 1);
    eventually(is_sprung(&trap));
    return TP_OK;
}

TEST(a_workers_descriptor_that_is_slow_to_close_holds_up_nobody)
{
    pid_t daemon = use_daemon();
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);

    stop_descendant(daemon);

    tp_task *task = submit(scope, "leave_a_trap", NULL);

    await_word(&board()->ready);
    signal_descendant(daemon, SIGCONT);
    expect_end(task, SUCCEEDED);
    expect_workers(open_pool(1, 1), 1);
}

/* No signal ends the close of a file on a FUSE mount, so what is foreign is closed by a thread. */
TEST(a_user_with_many_closes_under_way_is_refused_until_they_end)
{
    pid_t daemon = use_daemon();
    struct trap traps[MOST_CLOSES + 2];
    int connections[ARRAY_SIZE(traps)];
    size_t n_unread = 0;

    stop_descendant(daemon);
    for (size_t i = 0; i < ARRAY_SIZE(traps); i++) {
        traps[i] = make_trap();
        pass(connections[i] = connect_bare(), HALF_A_FRAME, traps[i].lingering);
        close_at(&traps[i].lingering);
    }
    signal_descendant(daemon, SIGCONT);
    for (size_t i = 0; i < ARRAY_SIZE(traps); i++) {
        const char *answer = last_words_on(connections[i]);

        if (strstr(answer, "are still being closed"))
            n_unread++;
        else
            expect_text(answer, "is no Unix socket");
        close_at(&connections[i]);
    }
    expect_equal(n_unread, 2);
    expect_equal(count_threads(daemon), 1 + MOST_CLOSES);
    for (size_t i = 0; i < ARRAY_SIZE(traps); i++)
        remove_trap(&traps[i]);
    eventually(count_threads(daemon) == 1);
    expect_workers(open_pool(1, 1), 1);
}

static bool has_unread(int socket)
{
    return poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, 0) > 0;
}

/* It keeps a copy of the daemon's end, and so shares that end's O_NONBLOCK. */
TARGET(never_read_a_blocking_connection)
{
    int ends[2];
    char hello[8];

    expect(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0);
    pass(CONTROL_FD, CONNECT_FRAME, ends[1]);
    expect(write(ends[0], HELLO_FRAME) > 0 && read(ends[0], hello, sizeof hello) == sizeof hello);
    expect(fcntl(ends[1], F_SETFL, 0) == 0);
    while (send(ends[1], noise(), 4096, MSG_DONTWAIT) > 0)
        continue;
    expect(write(ends[0], RELEASE_FRAME) > 0);
    eventually(!has_unread(ends[1]));
    return TP_OK;
}

TEST(a_worker_cannot_make_the_daemon_block_on_its_connection)
{
    use_daemon();

    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_end(submit(scope, "never_read_a_blocking_connection", NULL), SUCCEEDED);
    expect_workers(open_pool(1, 1), 1);
}
