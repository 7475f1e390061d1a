#include "daemon/keeper.h"

#include <fcntl.h>
#include <sys/wait.h>

#include "daemon/peers.h"
#include "daemon/program.h"
#include "proto/base/process.h"

enum {
    TIME_TO_EXIT_MS = GATEWAY_PARTING_MS + 1000
};

struct keeper {
    struct peer *peer;
    struct child child;
    struct event *timer;
};

static void keeper_free(struct keeper *keeper)
{
    if (!keeper)
        return;
    user_refund(keeper->peer->user, RESOURCE_WORKERS, 1);
    loop_forget(&keeper->timer);
    free(keeper);
}

DEFINE_CLEANUP(struct keeper *, keeper_free)

static void on_end(struct child *child)
{
    struct peer *peer = container_of(child, struct keeper, child)->peer;
    struct log *log = &peer->peers->host->log;
    char how[PROCESS_END_TEXT_SIZE];

    if (WIFSIGNALED(child->status))
        log_metered(log, &peer->user->meter, "the gateway of the program with pid %d %s", peer->pid,
                    process_describe_end(how, WTERMSIG(child->status), 0));
    else if (WEXITSTATUS(child->status) != TP_OK)
        log_metered(log, &peer->user->meter,
                    "dropped the socket-only program with pid %d, of %s: %s", peer->pid,
                    peer->user->name, tp_status_name((tp_status)WEXITSTATUS(child->status)));
    keeper_free(STEAL(peer->keeper));
    peer_drop(peer);
}

static void on_timer(evutil_socket_t fd, short what, void *keeper)
{
    (void)fd, (void)what;
    reaper_kill(&((struct keeper *)keeper)->child);
}

void keeper_dismiss(struct peer *peer)
{
    struct keeper *keeper = peer->keeper;

    if (!keeper || keeper->child.pid <= 0 || evtimer_pending(keeper->timer, NULL))
        return;
    if (peer->peers->is_shutting_down)
        (void)kill(keeper->child.pid, GATEWAY_SHUTDOWN_SIGNAL);
    loop_set_timer(keeper->timer, clock_after_ms(TIME_TO_EXIT_MS));
}

static tp_status keeper_new(struct peer *peer, struct keeper **made)
{
    tp_status status = user_charge(peer->user, RESOURCE_WORKERS, 1);

    if (status != TP_OK)
        return status;
    struct keeper *keeper = *made = malloc(sizeof *keeper);
    if (!keeper) {
        user_refund(peer->user, RESOURCE_WORKERS, 1);
        return error_no_memory();
    }
    *keeper = (struct keeper){.peer = peer,
                              .child = {.on_end = on_end},
                              .timer = loop_new_timer(peer->peers->host->base, on_timer, keeper)};
    return keeper->timer ? TP_OK : error_no_memory();
}

static tp_status send_handover(const struct peer *peer, struct wire *wire)
{
    Control__Handover handover = CONTROL__HANDOVER__INIT;

    handover.unread = wire_read_ahead(&peer->wire);
    handover.is_guest = peer->is_guest;
    handover.uid = peer->identity->uid;
    handover.gid = peer->identity->gid;
    tp_status status = wire_send(wire, CONTROL_FRAME(HANDOVER, handover, &handover),
                                 &(struct descriptors){.fds = {peer->wire.socket}, .count = 1});
    if (status == TP_OK && wire_has_unsent(wire))
        return error_literal(TP_INVALID_CONFIGURATION, "too much came with the hello");
    return status;
}

/* Our stdin is /dev/null. */
static tp_status start(struct keeper *keeper, int control)
{
    struct host *host = keeper->peer->peers->host;
    pid_t pid;
    tp_status status = program_start_helper(
        (char *[]){"taskpool-gateway", NULL}, NULL,
        &(struct plumbing){STDIN_FILENO, STDIN_FILENO, control, -1}, &host->open_files, &pid);

    if (status == TP_OK)
        reaper_adopt(&host->reaper, &keeper->child, pid);
    return status;
}

static tp_status check(const struct peer *peer, const Control__Hello *hello)
{
    if (!peer->identity || peer->is_bridge || peer->keeper)
        return error_literal(TP_WRONG_OWNER, "a worker's connection cannot be socket-only");
    if (hello->socket_only == SOCKET_ONLY_PROTOCOL)
        return TP_OK;
    return error_set(TP_INCOMPATIBLE_VERSION,
                     "the program speaks socket-only protocol %u and taskpoold speaks %d",
                     hello->socket_only, SOCKET_ONLY_PROTOCOL);
}

/* The descriptor keeps its number, by which the peer's events and its bell know it. */
static void replace_socket(struct peer *peer, int socket)
{
    int number = peer->wire.socket;

    (void)event_del(peer->readable);
    wire_clear(&peer->wire);
    peer_follow_backlog(peer, dup3(socket, number, O_CLOEXEC) < 0 ? TP_INTERNAL_ERROR : TP_OK);
}

static void wire_deinit_at(struct wire *wire)
{
    wire_deinit(wire);
}

tp_status keeper_hand_over(struct peer *peer, const Control__Hello *hello)
{
    AUTO(keeper_free) struct keeper *keeper = NULL;
    int ends[2];
    tp_status status = check(peer, hello);

    if (status != TP_OK || (status = keeper_new(peer, &keeper)) != TP_OK ||
        (status = passing_new_pair(SOCK_STREAM, ends)) != TP_OK)
        return status;
    AUTO(close) int theirs = ends[1];
    AUTO(wire_deinit) struct wire ours;
    wire_init(&ours, ends[0]);
    if (fcntl(ours.socket, F_SETFL, O_NONBLOCK) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot set up a connection");
    if ((status = send_handover(peer, &ours)) != TP_OK || (status = start(keeper, theirs)) != TP_OK)
        return status;
    peer->keeper = STEAL(keeper);
    replace_socket(peer, ours.socket);
    return TP_OK;
}
