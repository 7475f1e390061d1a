#include "daemon/exporter.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <syslog.h>

#include "daemon/peers.h"
#include "proto/base/process.h"

#define SHORTEST_PAUSE (10 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)
#define SHORTEST_LIFE SECOND

static void exporter_free(struct exporter *exporter)
{
    struct peers *peers = exporter->peers;

    loop_forget(&exporter->timer);
    pool_config_put(exporter->config);
    list_unlink(&exporter->link);
    free(exporter);
    peers_end_if_done(peers);
}

static void plan_successor(struct exporter *exporter)
{
    int64_t now = clock_now();

    output_finish(&exporter->errors);
    output_reset(&exporter->errors);
    minder_deinit(&exporter->minder);
    if (exporter->is_dismissed || exporter->peers->is_draining) {
        exporter_free(exporter);
        return;
    }
    exporter->n_restarts++;
    exporter->pause = now - exporter->started_at > SHORTEST_LIFE
                          ? SHORTEST_PAUSE
                          : MIN(2 * exporter->pause, LONGEST_PAUSE);
    loop_set_timer(exporter->timer, now + exporter->pause);
}

static void on_end(struct child *child)
{
    struct exporter *exporter = container_of(child, struct exporter, child);
    char how[PROCESS_END_TEXT_SIZE];

    output_finish(&exporter->errors);
    if (child->status != 0)
        log_event(&exporter->peers->host->log, "pool '%s': its bridge %s", exporter->config->name,
                  process_describe_end(how,
                                       WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0,
                                       WEXITSTATUS(child->status)));
    plan_successor(exporter);
}

static tp_status start(struct exporter *exporter, int control, pid_t *pid)
{
    struct host *host = exporter->peers->host;
    const struct pool_config *config = exporter->config;
    AUTO(close) int errors = -1;
    AUTO(close) int bulletin = -1;
    tp_status status = output_open(&exporter->errors, host->base, &errors);

    if (status == TP_OK)
        status = minder_init(&exporter->minder, host, config->bridge, &exporter->child, &bulletin);
    if (status == TP_OK)
        status = program_start_helper(
            (char *[]){"taskpool-bridge", (char *)config->name, NULL}, config->bridge_user,
            &(struct plumbing){errors, errors, control, bulletin}, &host->open_files, pid);
    if (status != TP_OK)
        return status;
    (void)snprintf(exporter->errors.meter.tag, sizeof exporter->errors.meter.tag,
                   "bridge %d: ", *pid);
    reaper_adopt(&host->reaper, &exporter->child, *pid);
    return TP_OK;
}

/* A bridge whose connection is not taken finds that out, and exits. */
static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct exporter *exporter = argument;
    int ends[2] = {-1, -1};
    pid_t pid = 0;

    (void)fd, (void)what;
    exporter->started_at = clock_now();
    tp_status status = passing_new_pair(SOCK_STREAM, ends);
    if (status == TP_OK)
        status = start(exporter, ends[1], &pid);
    close_at(&ends[1]);
    if (status != TP_OK || peers_admit_bridge(exporter->peers, steal_fd(&ends[0]), pid) != TP_OK)
        log_own(&exporter->peers->host->log, LOG_ERR, "pool '%s': cannot start its bridge: %s",
                exporter->config->name, tp_last_error());
    close_at(&ends[0]);
    if (status != TP_OK)
        plan_successor(exporter);
}

static tp_status add_exporter(struct peers *peers, struct pool_config *config)
{
    AUTO(free) struct exporter *exporter = malloc(sizeof *exporter);

    if (!exporter)
        return error_no_memory();
    *exporter = (struct exporter){.peers = peers,
                                  .child = {.on_end = on_end},
                                  .timer = loop_new_timer(peers->host->base, on_timer, exporter),
                                  .pause = SHORTEST_PAUSE};
    if (!exporter->timer)
        return error_no_memory();
    exporter->config = pool_config_get(config);
    output_init(&exporter->errors, &peers->host->log);
    loop_set_timer(exporter->timer, 0);
    list_append(&peers->host->exporters, &STEAL(exporter)->link);
    return TP_OK;
}

static void dismiss(struct exporter *exporter)
{
    struct bulletin *bulletin = minder_bulletin(&exporter->minder);

    exporter->is_dismissed = true;
    if (bulletin)
        atomic_store(&bulletin->is_dismissed, true);
    else
        exporter_free(exporter);
}

void exporters_dismiss(struct host *host)
{
    list_for_each (struct exporter, exporter, &host->exporters, link)
        dismiss(exporter);
}

static bool serves(const struct exporter *exporter, const struct pool_config *config)
{
    return !exporter->is_dismissed && config &&
           pool_config_has_same_bridge(exporter->config, config) &&
           exporter->config->order->admission == config->order->admission;
}

static bool is_served(const struct host *host, const struct pool_config *config)
{
    list_for_each (struct exporter, exporter, &host->exporters, link)
        if (serves(exporter, config))
            return true;
    return false;
}

void exporters_apply(struct peers *peers)
{
    struct host *host = peers->host;

    list_for_each (struct exporter, exporter, &host->exporters, link)
        if (!serves(exporter, config_find_pool(host->config, exporter->config->name)))
            dismiss(exporter);
    for (size_t i = 0; i < host->config->n_pools; i++) {
        struct pool_config *config = host->config->pools[i];
        if (pool_config_is_exported(config) && !is_served(host, config) &&
            add_exporter(peers, config) != TP_OK)
            log_own(&host->log, LOG_ERR, "cannot export the pool '%s': %s", config->name,
                    tp_last_error());
    }
}
