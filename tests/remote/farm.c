#include "tests/remote/farm.h"

#include "tests/remote/reports.h"

static struct node nodes[8];
static size_t n_nodes;
static int lease;

void open_farm(int lease_ms)
{
    lease = lease_ms;
    server.port = reserve_port();
    start_server("");
}

void close_farm(void)
{
    for (size_t i = 0; i < n_nodes; i++) {
        tp_runtime_close(nodes[i].runtime);
        if (nodes[i].daemon && !nodes[i].is_harmed)
            expect_that(count_restarts(&nodes[i]) == 0, "a bridge of %s has died", nodes[i].name);
    }
    for (size_t i = n_nodes; i-- > 0;)
        if (nodes[i].daemon)
            end_node(&nodes[i], SIGTERM);
    if (server.pid)
        kill_server();
    release_port(&server.port);
}

struct node *new_node(const char *name)
{
    expect(n_nodes < ARRAY_SIZE(nodes));
    nodes[n_nodes] = (struct node){
        .name = name,
        .socket = format("%s.socket", name),
        .url = url_of(&server.port),
        .drain = "0",
        .sections = "",
    };
    return &nodes[n_nodes++];
}

static const char *write_config(const struct node *node)
{
    const char *path = format("%s.conf", node->name);

    write_file(path,
               format("[daemon]\ndrain = %s\n[nats]\nserver = %s\nhost-name = %s\nlease = %dms\n%s",
                      node->drain, node->url, node->name, lease, node->sections),
               0600);
    return path;
}

void start_node(struct node *node)
{
    const char *log = format("%s.log", node->name);

    node->daemon = spawn_logged(
        (const char *[]){DAEMON, "--socket", node->socket, "--config", write_config(node), NULL},
        log);
    eventually(!is_alive(node->daemon) || strstr(read_file(log), "listening"));
    expect_text(read_file(log), "listening");
}

void reload_node(struct node *node)
{
    ADMIN *admin = admin_of(node);

    write_config(node);
    expect_ok(tp_admin_reload(admin));
}

void end_node(struct node *node, int signal_number)
{
    signal_descendant(node->daemon, signal_number);
    eventually(!is_alive(node->daemon));
    expect_equal(exit_status_of(node->daemon), signal_number == SIGKILL ? 128 + SIGKILL : 0);
    node->daemon = 0;
}

void restart_node(struct node *node, int signal_number)
{
    end_node(node, signal_number);
    start_node(node);
}

static const char *with_grace(const char *keys)
{
    return format("%s\n%s\n", keys, strstr(keys, "grace =") ? "" : "grace = 40s");
}

const char *export_section(const char *pool, uint32_t workers, const char *keys)
{
    AUTO(free) char *program = realpath("/proc/self/exe", NULL);

    return format("[pool %s]\nexport = farm.%s\nprogram = \"%s\"\nworkers = %u\n"
                  "pass-environment = " BOARD_VARIABLE "\n%s",
                  pool, pool, program, workers, with_grace(keys));
}

const char *remote_section(const char *pool, const char *keys)
{
    return format("[pool %s]\nremote = farm.%s\n%s", pool, pool, with_grace(keys));
}

struct node *join_farm(struct node *node, const char *sections)
{
    node->sections = sections;
    start_node(node);
    await_links(node, "connected");
    return node;
}

struct node *start_host(const char *name, uint32_t workers, const char *keys)
{
    return join_farm(new_node(name), export_section(FARM_POOL, workers, keys));
}

struct node *start_caller(const char *name, const char *keys)
{
    return join_farm(new_node(name), remote_section(FARM_POOL, keys));
}

tp_runtime *runtime_at(struct node *node)
{
    if (!node->runtime)
        expect_ok(tp_runtime_open(RUNTIME_OPTIONS(.socket_path = node->socket), &node->runtime));
    return node->runtime;
}

tp_pool *attach_at(struct node *node, const char *pool)
{
    tp_pool *attached;

    expect_ok(tp_pool_attach(runtime_at(node), pool, &attached));
    return attached;
}

tp_scope *scope_at(struct node *node)
{
    return collectall(attach_at(node, FARM_POOL), TP_FOREVER);
}

struct node *host_of(const struct job *job)
{
    for (size_t i = 0; i < n_nodes; i++)
        if (nodes[i].daemon && is_descendant(job->pid, nodes[i].daemon))
            return &nodes[i];
    ck_abort_msg("job %d ran on no host", (int)job_number(job));
    return NULL;
}

struct job *start_on(struct node *host, tp_scope *scope)
{
    struct job *first = job_start(scope, "obey");
    struct job *job = first;

    while (host_of(job) != host)
        job = job_start(scope, "obey");
    for (struct job *elsewhere = first; elsewhere < job; elsewhere++) {
        job_proceed(elsewhere);
        expect_job(elsewhere, SUCCEEDED);
    }
    return job;
}
