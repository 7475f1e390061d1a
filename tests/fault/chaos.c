/* Clients use every kind of pool, while workers, clients and supervisors are killed and stopped.
 *
 * The blows come in storms. Any death wakes everybody, which would hide a hang, so each storm is
 * followed by a calm in which every client must get on by itself. $CHAOS_TASKS and $CHAOS_KILLS say
 * how long it all goes on. The seed fixes the tasks and the blows, but not how they interleave. */
#include <stdio.h>
#include <sys/wait.h>

#include "tests/fault/chaos-victims.h"
#include "tests/fault/ledger-daemon.h"

enum {
    CLIENTS = 5, /* the first is never killed, so that a leak in it adds up */
    BLOWS_PER_STORM = 24,
    STORMS_PER_RESTART = 2,
};

static const struct venue venues[] = {
    {.kind = VENUE_PROCESSES, .socket = DAEMON_SOCKET, .name = "processes"},
    {.kind = VENUE_PROCESSES, .socket = DAEMON_SOCKET},
    {.kind = VENUE_THREADS, .socket = DAEMON_SOCKET, .name = "threads"},
    {.kind = VENUE_PROCESSES},
    {.kind = VENUE_PROCESSES, .socket = DAEMON_SOCKET, .name = "light", .is_lightweight = true},
    {.kind = VENUE_LOCAL},
    {.kind = VENUE_THREADS, .socket = DAEMON_SOCKET, .is_lightweight = true},
    {.kind = VENUE_COMMANDS, .socket = DAEMON_SOCKET},
    {.kind = VENUE_THREADS,
     .socket = DAEMON_SOCKET,
     .name = "light-threads",
     .is_lightweight = true},
    {.kind = VENUE_PROCESSES, .is_lightweight = true},
    {.kind = VENUE_LOCAL, .is_lightweight = true},
    {.kind = VENUE_THREADS},
};

enum blow {
    KILL_WORKER,
    KILL_CLIENT,
    KILL_PRIVATE_SUPERVISOR,
    STOP_WORKER,
    STOP_CLIENT,
    KILL_DAEMON,
    SHUT_DOWN_DAEMON,
    BLOWS,
};

struct chaos {
    unsigned seed;
    struct site site;
    struct account *clients[CLIENTS];
    bool is_stopped[CLIENTS];
    struct victim stopped_workers[BLOWS_PER_STORM];
    size_t n_stopped_workers;
    uint32_t n_blows[BLOWS];
};

static uint32_t count_kills(const struct chaos *chaos)
{
    return chaos->n_blows[KILL_WORKER] + chaos->n_blows[KILL_CLIENT] +
           chaos->n_blows[KILL_PRIVATE_SUPERVISOR] + chaos->n_blows[KILL_DAEMON];
}

/* 0 if no client has one just now. */
static pid_t pick_private_supervisor(struct chaos *chaos)
{
    size_t first = random_below(&chaos->seed, CLIENTS);
    pid_t pid = 0;

    for (size_t i = 0; i < CLIENTS && pid == 0; i++)
        pid = chaos->clients[(first + i) % CLIENTS]->private_supervisor;
    return pid;
}

static struct victim pick_worker(struct chaos *chaos)
{
    pid_t supervisor = random_below(&chaos->seed, 4) == 0 ? pick_private_supervisor(chaos) : 0;

    return pick_child(supervisor ?: chaos->site.daemon, &chaos->seed);
}

static bool kill_worker(struct chaos *chaos)
{
    return kill_victim(pick_worker(chaos));
}

static bool kill_private_supervisor(struct chaos *chaos)
{
    return kill_victim(pick_process(pick_private_supervisor(chaos)));
}

static bool replace_client(struct chaos *chaos)
{
    size_t index = 1 + random_below(&chaos->seed, CLIENTS - 1);

    kill_client(chaos->clients[index]);
    chaos->clients[index] = start_client(venues, ARRAY_SIZE(venues));
    chaos->is_stopped[index] = false;
    return true;
}

static bool stop_worker(struct chaos *chaos)
{
    struct victim worker = pick_worker(chaos);

    chaos->stopped_workers[chaos->n_stopped_workers++] = worker;
    return stop_victim(worker);
}

static bool stop_client(struct chaos *chaos)
{
    size_t index = random_below(&chaos->seed, CLIENTS);

    signal_descendant(chaos->clients[index]->pid, SIGSTOP);
    return chaos->is_stopped[index] = true;
}

static void strike(struct chaos *chaos)
{
    static bool (*const deal[])(struct chaos *) = {
        [KILL_WORKER] = kill_worker, [KILL_CLIENT] = replace_client,
        [STOP_WORKER] = stop_worker, [KILL_PRIVATE_SUPERVISOR] = kill_private_supervisor,
        [STOP_CLIENT] = stop_client,
    };
    static const enum blow odds[] = {
        KILL_WORKER, KILL_WORKER, KILL_WORKER, KILL_WORKER, KILL_WORKER, KILL_WORKER,
        KILL_CLIENT, KILL_CLIENT, STOP_WORKER, STOP_WORKER, STOP_CLIENT, KILL_PRIVATE_SUPERVISOR,
    };
    enum blow blow = odds[random_below(&chaos->seed, ARRAY_SIZE(odds))];

    chaos->n_blows[blow] += deal[blow](chaos);
}

static void restart_daemon(struct chaos *chaos)
{
    bool kills = chaos->n_blows[KILL_DAEMON] <= chaos->n_blows[SHUT_DOWN_DAEMON];

    restart_site(&chaos->site, kills ? SIGKILL : SIGTERM);
    chaos->n_blows[kills ? KILL_DAEMON : SHUT_DOWN_DAEMON]++;
}

static void storm(struct chaos *chaos, bool restarts)
{
    uint32_t restart_at = restarts ? random_below(&chaos->seed, BLOWS_PER_STORM) : UINT32_MAX;

    for (uint32_t i = 0; i < BLOWS_PER_STORM; i++) {
        let_time_pass(random_below(&chaos->seed, 6));
        strike(chaos);
        if (i == restart_at)
            restart_daemon(chaos);
    }
}

/* What a killed client or supervisor leaves behind falls to the test. */
static void reap_orphans(const struct chaos *chaos)
{
    for (int status, pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
        expect_that(pid != chaos->site.daemon, "the daemon has died: status %#x", status);
        for (size_t i = 0; i < CLIENTS; i++)
            expect_that(pid != chaos->clients[i]->pid, "a client has died: %s", complaint_in_log());
    }
}

/* A stopped worker may hold anybody's task, but a stopped client must hold up nobody else. */
static void calm(struct chaos *chaos)
{
    while (chaos->n_stopped_workers > 0)
        resume_victim(chaos->stopped_workers[--chaos->n_stopped_workers]);
    for (size_t i = 0; i < CLIENTS; i++)
        if (!chaos->is_stopped[i])
            await_progress(chaos->clients[i]);
    for (size_t i = 0; i < CLIENTS; i++) {
        if (!chaos->is_stopped[i])
            continue;
        signal_descendant(chaos->clients[i]->pid, SIGCONT);
        chaos->is_stopped[i] = false;
        await_progress(chaos->clients[i]);
    }
    reap_orphans(chaos);
}

static void print_blows(const struct chaos *chaos)
{
    const uint32_t *count = chaos->n_blows;

    printf("%u kills: %u workers, %u clients, %u private supervisors, %u daemons\n"
           "%u shutdowns of the daemon; %u stops of workers, %u of clients\n",
           count_kills(chaos), count[KILL_WORKER], count[KILL_CLIENT],
           count[KILL_PRIVATE_SUPERVISOR], count[KILL_DAEMON], count[SHUT_DOWN_DAEMON],
           count[STOP_WORKER], count[STOP_CLIENT]);
}

TEST(every_task_is_accounted_for_whoever_dies)
{
    uint32_t n_tasks = setting("CHAOS_TASKS", 100000);
    uint32_t n_kills = setting("CHAOS_KILLS", 200);

    ledger_open(1);

    struct chaos chaos = {.seed = ledger()->seed, .site = open_site(venues, ARRAY_SIZE(venues))};

    for (size_t i = 0; i < CLIENTS; i++)
        chaos.clients[i] = start_client(venues, ARRAY_SIZE(venues));
    for (uint32_t i = 1; ledger()->n_started < n_tasks || count_kills(&chaos) < n_kills; i++) {
        /* The last daemon stays, so that a leak in it adds up. */
        storm(&chaos, i % STORMS_PER_RESTART == 0 && count_kills(&chaos) < n_kills * 2 / 3);
        calm(&chaos);
    }
    dismiss_clients(chaos.clients, CLIENTS);
    close_site(&chaos.site);

    struct totals totals = ledger_audit();

    print_blows(&chaos);
    ledger_print(&totals);
    expect(totals.by_state[TP_SUCCEEDED] > totals.n_accepted / 4);
}
