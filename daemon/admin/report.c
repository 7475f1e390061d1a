#include "daemon/admin/report.h"

#include <search.h>
#include <sys/param.h>

#include <taskpool/admin.h>
#include <taskpool/pool.h>

#include "daemon/admin/links.h"
#include "daemon/admin/stalls.h"
#include "proto/base/budget.h"

/* What each list may take of a frame, in KiB. That is some 14,000 tasks and 4,000 clients. */
enum {
    POOLS_BUDGET = 512,
    LINKS_BUDGET = 64,
    HOSTS_BUDGET = 448,
    STALLS_BUDGET = 256,
    WORKERS_BUDGET = 1024,
    CLIENTS_BUDGET = 1280,
    TASKS_BUDGET = 4096,
    DEATHS_BUDGET = 256,
    TARGETS_BUDGET = 128,
    KIB = 1024,
    OBJECT_KIND_COUNT = CONTROL__OBJECT_KIND__ATOMIC + 1,
};

static_assert((POOLS_BUDGET + LINKS_BUDGET + HOSTS_BUDGET + STALLS_BUDGET + WORKERS_BUDGET +
               CLIENTS_BUDGET + TASKS_BUDGET + DEATHS_BUDGET + TARGETS_BUDGET + 100) *
                      KIB <
                  WIRE_MAX_FRAME,
              "there is room for each list's last item, and for the rest");

struct omissions {
    size_t pools, links, hosts, stalls, workers, clients, tasks, deaths, targets;
};

typedef void row_writer(struct writer *writer, const void *row);

static void write_age(struct writer *writer, const char *name, int64_t age)
{
    write_count(writer, name, (uint64_t)(age / MILLISECOND));
}

static void write_daemon(struct writer *writer, struct supervisor *supervisor, int64_t now)
{
    const char *source;
    uint64_t n_connections = 0;

    list_for_each (struct peer, peer, &supervisor->peers.list, link)
        n_connections += !peer->is_dropped;
    write_record(writer, "daemon");
    write_text(writer, "config", supervisor->settings.config_path);
    write_count(writer, "connections", n_connections);
    write_count(writer, "default_workers", tp_default_workers(&source));
    write_text(writer, "default_workers_source", source);
    write_count(writer, "pid", (uint64_t)getpid());
    write_count(writer, "resident_bytes", glance_at(getpid()).anonymous);
    write_text(writer, "socket", supervisor->listener.path);
    write_text(writer, "state", supervisor->peers.is_draining ? "shutting_down" : "serving");
    write_age(writer, "uptime_ms", now - supervisor->host.history.began_at);
    write_count(writer, "user", geteuid());
    write_text(writer, "version", PACKAGE_VERSION);
    write_end(writer);
}

/* An object has several tokens, and one of them has all its rights. */
static void count_object(const void *node, VISIT visit, void *counts)
{
    const struct token *token = *(struct token *const *)node;
    const struct object *object = token->object;

    if ((visit == postorder || visit == leaf) && token == &object->tokens[object->rights - 1])
        ((uint64_t *)counts)[object->kind]++;
}

static void write_objects(struct writer *writer, const struct objects *objects)
{
    static const char *const kinds[OBJECT_KIND_COUNT] = {
        [CONTROL__OBJECT_KIND__MEMORY_ENDPOINT] = "endpoint",
        [CONTROL__OBJECT_KIND__NULL_ENDPOINT] = "null_endpoint",
        [CONTROL__OBJECT_KIND__SEALED_BUFFER] = "buffer",
        [CONTROL__OBJECT_KIND__CHANNEL] = "channel",
        [CONTROL__OBJECT_KIND__MUTEX] = "mutex",
        [CONTROL__OBJECT_KIND__WAIT_GROUP] = "wait_group",
        [CONTROL__OBJECT_KIND__ATOMIC] = "atomic"};
    uint64_t counts[OBJECT_KIND_COUNT] = {0};
    uint64_t count = 0;

    twalk_r(objects->tokens, count_object, counts);
    write_record(writer, "objects");
    write_count(writer, "budget_bytes",
                objects->budget.is_known ? objects->budget.bytes : budget_default());
    write_count(writer, "bytes", objects->charged);
    write_record(writer, "kinds");
    for (size_t i = 0; i < OBJECT_KIND_COUNT; count += counts[i++])
        write_count(writer, kinds[i], counts[i]);
    write_end(writer);
    write_count(writer, "count", count);
    write_end(writer);
}

static void write_totals(struct writer *writer, const struct totals *totals)
{
    uint64_t n_restarts = 0;

    write_record(writer, "ended");
    for (tp_state state = TP_SUCCEEDED; state <= TP_KILLED; state++)
        write_count(writer, tp_state_name(state), totals->ended[state]);
    write_end(writer);
    write_count(writer, "finished", totals->finished);
    write_float(writer, "queue_seconds", totals->queue_seconds);
    write_float(writer, "run_seconds", totals->run_seconds);
    write_record(writer, "worker_ends");
    for (unsigned cause = 0; cause < END_CAUSE_COUNT; cause++) {
        write_count(writer, end_cause_name(cause), totals->worker_ends[cause]);
        if (cause != CONTROL__WORKER_ENDED__CAUSE__RECYCLED)
            n_restarts += totals->worker_ends[cause];
    }
    write_end(writer);
    write_count(writer, "restarts", n_restarts);
}

static void write_figures(struct writer *writer, const struct figures *figures)
{
    write_count(writer, "clients", figures->clients);
    write_count(writer, "clients_not_collecting", figures->clients_not_collecting);
    write_count(writer, "leaving", figures->leaving);
    write_age(writer, "longest_queued_ms", figures->longest_queued);
    write_age(writer, "longest_running_ms", figures->longest_running);
    write_count(writer, "queued", figures->queued);
    write_count(writer, "ready", figures->ready);
    write_count(writer, "running", figures->running);
    write_count(writer, "workers", figures->workers);
}

static void write_task(struct writer *writer, const void *row)
{
    const struct task_row *task = row;
    const char *at_work = task->is_stopping ? "stopping" : "running";

    write_age(writer, "age_ms", task->age);
    write_known(writer, "client", task->client);
    write_text(writer, "id", task->name.id);
    write_text(writer, "pool", task->pool->ledger->name);
    write_text(writer, "state", task->worker ? at_work : "queued");
    write_bytes(writer, "target", task->name.target, task->name.target_size);
    write_known(writer, "worker", task->worker);
}

static void write_pool(struct writer *writer, const void *row)
{
    const struct pool_row *pool = row;

    write_count(writer, "admission", pool->admission);
    write_count(writer, "grace_ms", (uint64_t)pool->grace_ms);
    write_flag(writer, "is_named", pool->is_named);
    write_text(writer, "kind", pool->kind);
    write_text(writer, "name", pool->ledger->name);
    write_text(writer, "program", pool->program);
    write_known(writer, "run_limit_ms", pool->run_limit_ms);
    write_text(writer, "state", pool->state);
    write_count(writer, "tasks_per_worker", pool->tasks_per_worker);
    write_figures(writer, &pool->figures);
    write_totals(writer, pool->totals);
    if (!pool->oldest_queued.pool) {
        write_null(writer, "oldest_queued");
        return;
    }
    write_record(writer, "oldest_queued");
    write_task(writer, &pool->oldest_queued);
    write_end(writer);
}

static void figures_add(struct figures *sum, const struct figures *more)
{
    sum->workers += more->workers;
    sum->ready += more->ready;
    sum->leaving += more->leaving;
    sum->clients += more->clients;
    sum->clients_not_collecting += more->clients_not_collecting;
    sum->queued += more->queued;
    sum->running += more->running;
    sum->longest_queued = MAX(sum->longest_queued, more->longest_queued);
    sum->longest_running = MAX(sum->longest_running, more->longest_running);
}

static void write_private_pools(struct writer *writer, const struct survey *survey,
                                const struct history *history)
{
    const struct account *account = history_find(history, PRIVATE_MARK);
    struct figures sum = {0};

    for (size_t i = 0; i < survey->n_pools; i++)
        if (!survey->pools[i].is_named)
            figures_add(&sum, &survey->pools[i].figures);
    write_record(writer, "private_pools");
    write_text(writer, "name", PRIVATE_MARK);
    write_figures(writer, &sum);
    write_totals(writer, account ? &account->totals : &(struct totals){0});
    write_end(writer);
}

static void write_worker(struct writer *writer, const void *row)
{
    const struct worker_row *worker = row;

    write_known(writer, "age_ms", (worker->age + MILLISECOND - 1) / MILLISECOND);
    write_count(writer, "finished", worker->finished);
    write_known(writer, "pid", worker->pid);
    write_text(writer, "pool", worker->pool->ledger->name);
    write_known(writer, "resident_bytes", (int64_t)worker->glance.resident);
    write_count(writer, "running", worker->running);
    write_text(writer, "state", worker->state);
    write_count(writer, "threads", worker->threads);
}

static const char *state_of_client(const struct client_row *client)
{
    if (client->is_not_collecting)
        return "not_collecting";
    if (client->glance.is_stopped)
        return "stopped";
    return client->queued + client->running + client->uncollected > 0 ? "active" : "idle";
}

static void write_client(struct writer *writer, const void *row)
{
    const struct client_row *client = row;

    write_known(writer, "pid", client->pid);
    write_text(writer, "pool", client->pool->ledger->name);
    write_text(writer, "program", client->glance.name);
    write_count(writer, "queued", client->queued);
    write_count(writer, "running", client->running);
    write_text(writer, "state", state_of_client(client));
    write_count(writer, "uncollected", client->uncollected);
    write_count(writer, "user", client->user);
}

struct death_row {
    const struct death *death;
    int64_t age;
};

static void write_death(struct writer *writer, const void *item)
{
    const struct death_row *row = item;
    const struct death *death = row->death;

    write_age(writer, "age_ms", row->age);
    write_text(writer, "cause",
               death->is_start_failure ? "cannot_start" : end_cause_name(death->cause));
    write_count(writer, "count", death->count);
    if (death->exit_status >= 0)
        write_count(writer, "exit_status", (uint64_t)death->exit_status);
    else
        write_null(writer, "exit_status");
    write_text(writer, "message", death->message);
    write_known(writer, "pid", death->pid);
    write_text(writer, "pool", death->pool);
    write_known(writer, "signal", death->signal);
    write_bytes(writer, "stderr", death->stderr_tail, death->stderr_size);
    if (death->task.id[0])
        write_bytes(writer, "target", death->task.target, death->task.target_size);
    else
        write_null(writer, "target");
    write_text(writer, "task", death->task.id[0] ? death->task.id : NULL);
}

/* Gives the number that had no room. */
static size_t write_rows(struct writer *writer, const char *name, size_t budget, struct rows rows,
                         size_t row_size, row_writer *write_row)
{
    size_t i = 0;

    write_list(writer, name, budget * KIB);
    for (; i < rows.count && write_has_room(writer); i++) {
        write_record(writer, NULL);
        write_row(writer, (const char *)rows.items + i * row_size);
        write_end(writer);
    }
    write_end(writer);
    return rows.count - i;
}

static int by_recency(const void *one, const void *other)
{
    int64_t age = ((const struct death_row *)one)->age;
    int64_t others = ((const struct death_row *)other)->age;

    return (age > others) - (age < others);
}

static tp_status write_deaths(struct writer *writer, const struct history *history,
                              const char *name, int64_t now, size_t *n_omitted)
{
    struct rows rows = {0};

    list_for_each (struct account, account, &history->accounts, link)
        rows.capacity += account->n_deaths;
    AUTO(free) struct death_row *items = rows.items = calloc(rows.capacity + 1, sizeof *items);
    if (!items)
        return error_no_memory();
    list_for_each (struct account, account, &history->accounts, link)
        list_for_each (struct death, death, &account->deaths, link)
            if (!name || strcmp(death->pool, name) == 0)
                items[rows.count++] = (struct death_row){death, now - death->at};
    qsort(items, rows.count, sizeof *items, by_recency);
    *n_omitted = write_rows(writer, "deaths", DEATHS_BUDGET, rows, sizeof *items, write_death);
    return TP_OK;
}

static size_t write_pool_targets(struct writer *writer, const struct ledger *ledger)
{
    size_t n_omitted = ledger->n_unlisted_targets;

    for (size_t at = 0; at < ledger->targets_size; at += strlen(ledger->targets + at) + 1) {
        if (!write_has_room(writer)) {
            n_omitted++;
            continue;
        }
        write_record(writer, NULL);
        write_text(writer, "name", ledger->targets + at);
        write_text(writer, "pool", ledger->name);
        write_end(writer);
    }
    return n_omitted;
}

static size_t write_targets(struct writer *writer, const struct survey *survey)
{
    size_t n_omitted = 0;

    write_list(writer, "targets", TARGETS_BUDGET * KIB);
    for (size_t i = 0; i < survey->n_pools; i++)
        n_omitted += write_pool_targets(writer, survey->pools[i].ledger);
    write_end(writer);
    return n_omitted;
}

static void write_lists(struct writer *writer, const struct survey *survey,
                        struct omissions *omitted)
{
    struct rows pools = {.items = survey->pools, .count = survey->n_pools};

    omitted->pools =
        write_rows(writer, "pools", POOLS_BUDGET, pools, sizeof(struct pool_row), write_pool);
    write_list(writer, "stalls", STALLS_BUDGET * KIB);
    omitted->stalls = stalls_write(writer, survey);
    write_end(writer);
    if (survey->lists & TP_REPORT_WORKERS)
        omitted->workers = write_rows(writer, "workers", WORKERS_BUDGET, survey->workers,
                                      sizeof(struct worker_row), write_worker);
    if (survey->lists & TP_REPORT_CLIENTS)
        omitted->clients = write_rows(writer, "clients", CLIENTS_BUDGET, survey->clients,
                                      sizeof(struct client_row), write_client);
    if (survey->lists & TP_REPORT_TASKS)
        omitted->tasks = write_rows(writer, "tasks", TASKS_BUDGET, survey->tasks,
                                    sizeof(struct task_row), write_task);
    if (survey->lists & TP_REPORT_TARGETS)
        omitted->targets = write_targets(writer, survey);
}

static void write_omissions(struct writer *writer, const struct omissions *omitted)
{
    write_record(writer, "omitted");
    write_count(writer, "clients", omitted->clients);
    write_count(writer, "deaths", omitted->deaths);
    write_count(writer, "hosts", omitted->hosts);
    write_count(writer, "links", omitted->links);
    write_count(writer, "pools", omitted->pools);
    write_count(writer, "stalls", omitted->stalls);
    write_count(writer, "targets", omitted->targets);
    write_count(writer, "tasks", omitted->tasks);
    write_count(writer, "workers", omitted->workers);
    write_end(writer);
}

DEFINE_CLEANUP(tp_builder *, tp_builder_free)

tp_status report_make(struct supervisor *supervisor, const char *name, uint32_t lists,
                      tp_value **report)
{
    struct host *host = &supervisor->host;
    AUTO(survey_deinit) struct survey survey = {0};
    AUTO(tp_builder_free) tp_builder *builder = NULL;
    struct omissions omitted = {0};

    if (lists & ~TP_REPORT_ALL)
        return error_set(TP_INVALID_ARGUMENT, "a report has no such lists as %#x", lists);
    tp_status status = survey_take(&survey, host, name, lists);
    if (status == TP_OK)
        status = tp_builder_new(&builder);
    if (status != TP_OK)
        return status;

    struct writer writer = {.builder = builder};
    write_record(&writer, NULL);
    write_daemon(&writer, supervisor, survey.now);
    write_objects(&writer, &host->objects);
    if (!name)
        write_private_pools(&writer, &survey, &host->history);
    write_lists(&writer, &survey, &omitted);
    omitted.links = links_write(&writer, host, name, LINKS_BUDGET * KIB);
    omitted.hosts = links_write_hosts(&writer, host, name, HOSTS_BUDGET * KIB);
    if (lists & TP_REPORT_DEATHS)
        status = write_deaths(&writer, &host->history, name, survey.now, &omitted.deaths);
    write_omissions(&writer, &omitted);
    write_end(&writer);
    return status == TP_OK ? tp_builder_finish(builder, report) : status;
}
