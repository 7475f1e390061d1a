#include "tests/remote/relay.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum {
    WAITING_READ_US = 50 /* a quicker one found its message there already */
};

struct trap {
    char text[64];
    enum mishap mishap;
    board_word is_set;
    board_word is_sprung;
    board_word is_stalled;
    _Atomic int latency_ms;
};

struct pump {
    int from;
    int to;
    struct trap *trap;
};

static struct trap *traps; /* shared with the relay */
static struct port port;
static pid_t relay;

static bool springs(struct trap *trap, char *bytes, size_t size)
{
    char *found = trap->is_set ? memmem(bytes, size, trap->text, strlen(trap->text)) : NULL;

    if (!found)
        return false;
    trap->is_set = false;
    if (trap->mishap == STALL)
        trap->is_stalled = true;
    if (trap->mishap == GARBLE)
        *found = '\xff';
    word_add(&trap->is_sprung, 1);
    return true;
}

static bool pass_message(const struct pump *pump, FILE *input)
{
    AUTO(free) char *bytes = NULL;
    int64_t began_us = now_us();
    size_t size = read_message(input, &bytes);

    if (size == 0)
        return false;
    if (springs(pump->trap, bytes, size) &&
        (pump->trap->mishap == DROP || pump->trap->mishap == CUT))
        return pump->trap->mishap == DROP;
    if (pump->trap->latency_ms > 0 && now_us() - began_us > WAITING_READ_US)
        let_time_pass(pump->trap->latency_ms);
    while (pump->trap->is_stalled)
        word_sleep(&pump->trap->is_stalled, true, PATIENCE_MS);
    return send(pump->to, bytes, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static void *run_pump(void *argument)
{
    const struct pump *pump = argument;
    FILE *input = fdopen(pump->from, "r");

    expect(setsockopt(pump->to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) == 0);
    while (pass_message(pump, input))
        continue;
    (void)shutdown(pump->from, SHUT_RDWR);
    (void)shutdown(pump->to, SHUT_RDWR);
    return NULL;
}

static _Noreturn void run_relay(int listener)
{
    static struct pump pumps[256][WAYS];

    for (size_t i = 0; i < ARRAY_SIZE(pumps); i++) {
        int client = accept(listener, NULL, NULL);
        int upstream = connect_to(&server.port);

        expect(client >= 0);
        if (upstream < 0) {
            (void)close(client);
            continue;
        }
        pumps[i][TO_SERVER] = (struct pump){client, upstream, &traps[TO_SERVER]};
        pumps[i][FROM_SERVER] = (struct pump){upstream, client, &traps[FROM_SERVER]};
        for (enum way way = 0; way < WAYS; way++)
            start_thread(run_pump, &pumps[i][way]);
    }
    _exit(EXIT_FAILURE);
}

void mend_relay(void)
{
    AUTO(close) int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

    expect(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0);
    expect(bind(listener, (struct sockaddr *)&port.address, sizeof port.address) == 0);
    expect(listen(listener, SOMAXCONN) == 0);
    memset(traps, 0, WAYS * sizeof *traps);
    expect((relay = fork()) >= 0);
    if (relay == 0)
        run_relay(listener);
}

void start_relay(struct node *node)
{
    traps =
        mmap(NULL, WAYS * sizeof *traps, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    expect(traps != MAP_FAILED);
    port = reserve_port();
    node->url = url_of(&port);
    mend_relay();
}

void set_trap(enum way way, const char *text, enum mishap mishap)
{
    struct trap *trap = &traps[way];

    (void)snprintf(trap->text, sizeof trap->text, "%s", text);
    trap->mishap = mishap;
    trap->is_sprung = false;
    trap->is_set = true;
}

void await_trap(enum way way)
{
    await_word(&traps[way].is_sprung);
}

void set_latency(int ms)
{
    for (enum way way = 0; way < WAYS; way++)
        traps[way].latency_ms = ms;
}

void stall_relay(void)
{
    for (enum way way = 0; way < WAYS; way++)
        traps[way].is_stalled = true;
}

void resume_relay(void)
{
    for (enum way way = 0; way < WAYS; way++)
        if (traps[way].is_stalled)
            word_add(&traps[way].is_stalled, -1);
}

void cut_relay(void)
{
    signal_descendant(relay, SIGKILL);
    expect_equal(exit_status_of(relay), 128 + SIGKILL);
}

void end_relay(void)
{
    cut_relay();
    release_port(&port);
}
