/* Clients keep the ledger on remote pools, while all that lies between them and their tasks is
 * killed, stopped and cut. As in the chaos run of one host, a calm follows each storm, and in it
 * every client must get on. $CHAOS_STORMS says how many there are. */
#include "tests/fault/chaos-victims.h"
#include "tests/fault/ledger-client.h"
#include "tests/fault/ledger-tasks.h"
#include "tests/remote/relay.h"
#include "tests/remote/reports.h"

enum {
    CLIENTS = 3,
    HOSTS = 2,
    BLOWS_PER_STORM = 4,
};

static const struct venue venues[] = {
    {.kind = VENUE_PROCESSES, .socket = "caller.socket", .name = "processes", .is_remote = true},
    {.kind = VENUE_THREADS,
     .socket = "caller.socket",
     .name = "light-threads",
     .is_lightweight = true,
     .is_remote = true},
};

static struct node *hosts[HOSTS];
static struct node *caller;
static struct account *clients[CLIENTS];
static unsigned seed;

static void start_farm(void)
{
    const char *exports = "";
    const char *remotes = "";

    for (const struct venue *venue = venues; venue < venues + ARRAY_SIZE(venues); venue++) {
        exports = format("%s%sexport = farm.%s\n", exports, venue_section(venue, 2), venue->name);
        remotes = format("%s%s", remotes, remote_section(venue->name, "admission = 48"));
    }
    hosts[0] = new_node("east");
    hosts[1] = new_node("west");
    start_relay(hosts[1]);
    for (size_t i = 0; i < HOSTS; i++)
        join_farm(hosts[i], exports);
    caller = join_farm(new_node("caller"), remotes);
    for (size_t i = 0; i < CLIENTS; i++)
        clients[i] = start_client(venues, ARRAY_SIZE(venues));
}

static struct node *any_host(void)
{
    return hosts[random_below(&seed, HOSTS)];
}

static void kill_worker(void)
{
    struct victim victim = pick_child(any_host()->daemon, &seed);
    const char *program =
        victim.pidfd < 0 ? NULL : realpath(format("/proc/%d/exe", victim.pid), NULL);

    /* Any other child is a bridge, or may be about to become one. */
    if (program && strcmp(program, ledger_program()) == 0)
        kill_victim(victim);
    else
        resume_victim(victim);
}

static void kill_client_and_start_another(void)
{
    size_t index = random_below(&seed, CLIENTS);

    kill_client(clients[index]);
    clients[index] = start_client(venues, ARRAY_SIZE(venues));
}

static void pause_process(pid_t pid)
{
    struct victim victim = pick_process(pid);

    stop_victim(victim);
    let_time_pass(random_below(&seed, 100));
    resume_victim(victim);
}

static void pause_bridge(void)
{
    pause_process(bridge_of(random_below(&seed, 2) ? caller : any_host()));
}

static void pause_server(void)
{
    pause_process(server.pid);
}

static void pause_link(void)
{
    stall_relay();
    let_time_pass(random_below(&seed, 100));
    resume_relay();
}

static void kill_bridge(struct node *node)
{
    node->is_harmed = true;
    kill_victim(pick_process(bridge_of(node)));
}

static void kill_hosts_bridge(void)
{
    kill_bridge(any_host());
}

static void kill_callers_bridge(void)
{
    kill_bridge(caller);
}

static void kill_host(void)
{
    restart_node(any_host(), SIGKILL);
}

static void shut_down_host(void)
{
    restart_node(any_host(), SIGTERM);
}

static void kill_caller(void)
{
    restart_node(caller, SIGKILL);
}

static void restart_server(void)
{
    kill_server();
    start_server("max_payload: 8192");
}

static void cut_link(void)
{
    cut_relay();
    mend_relay();
}

static void drop_message(void)
{
    enum way way = random_below(&seed, WAYS);

    await_links(hosts[1], "connected");
    set_trap(way, ".to.", DROP);
    await_trap(way);
}

/* These excuse no task but that of a worker which is killed. */
static void (*const mild_blows[])(void) = {
    kill_worker, kill_worker, kill_client_and_start_another, pause_bridge, pause_server, pause_link,
};

static void (*const outages[])(void) = {
    kill_hosts_bridge, restart_server, kill_callers_bridge, kill_host,
    cut_link,          kill_caller,    shut_down_host,      drop_message,
};

static size_t count_completions(const struct account *client)
{
    const struct ledger *book = ledger();
    size_t count = 0;

    for (uint32_t id = 0; id < book->n_entries; id++)
        if (book->entries[id].account == client - book->accounts)
            count += book->entries[id].n_completions;
    return count;
}

/* On a loaded machine a batch may outlast a test's patience, but no wait for its next task may. */
static void await_batches(const struct account *client)
{
    for (uint32_t wanted = client->n_batches + 2; client->n_batches < wanted;) {
        size_t seen = count_completions(client);

        let_time_pass(10);
        eventually(client->n_batches >= wanted || count_completions(client) > seen);
    }
}

static void calm(void)
{
    for (size_t i = 0; i < CLIENTS; i++)
        await_batches(clients[i]);
}

static void storm(void (*outage)(void))
{
    for (int i = 0; i < BLOWS_PER_STORM; i++) {
        let_time_pass(random_below(&seed, 20));
        mild_blows[random_below(&seed, ARRAY_SIZE(mild_blows))]();
    }
    if (outage)
        outage();
    calm();
}

static void audit(void)
{
    dismiss_clients(clients, CLIENTS);
    for (size_t i = 0; i < HOSTS; i++)
        eventually(link_number(hosts[i], "running") == 0);
    end_relay();
    close_farm();
    eventually(reap_all());

    struct totals totals = ledger_audit();

    ledger_print(&totals);
    expect(totals.by_state[TP_SUCCEEDED] > totals.n_accepted / 4);
}

static void begin(int lease_ms)
{
    ledger_open(1);
    seed = ledger()->seed;
    open_farm(lease_ms);
    start_farm();
}

TEST(no_remote_task_suffers_but_those_whose_workers_die)
{
    begin(LONG_LEASE_MS);
    for (uint32_t i = setting("CHAOS_STORMS", 6); i > 0; i--)
        storm(NULL);
    audit();
}

/* A lease may run out long after its cause, so all this is one outage. */
TEST(every_remote_task_is_accounted_for_whatever_is_lost)
{
    begin(SHORT_LEASE_MS);
    calm();
    ledger_begin_outage();
    for (uint32_t i = 0; i < setting("CHAOS_STORMS", ARRAY_SIZE(outages)); i++)
        storm(outages[i % ARRAY_SIZE(outages)]);
    audit();
}
