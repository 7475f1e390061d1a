#include "daemon/admin/stalls.h"

#include <stdarg.h>
#include <stdio.h>

#include "daemon/admin/links.h"

/* The two arguments of "%" PRIu64 " thing%s". */
#define COUNTED(count) (count), (count) == 1 ? "" : "s"

struct findings {
    struct writer *writer;
    size_t n_omitted;
    const struct pool_row *pool; /* whose links are being visited */
};

/* `pid` is of the process to look at, or 0. */
__attribute__((format(printf, 5, 6))) static void note(struct findings *findings,
                                                       const struct pool_row *pool,
                                                       const char *cause, pid_t pid,
                                                       const char *format, ...)
{
    struct writer *writer = findings->writer;
    char message[2 * ERROR_TEXT_SIZE];
    va_list arguments;

    if (!write_has_room(writer)) {
        findings->n_omitted++;
        return;
    }
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    write_record(writer, NULL);
    write_text(writer, "cause", cause);
    write_text(writer, "message", message);
    write_known(writer, "pid", pid);
    write_text(writer, "pool", pool->ledger->name);
    write_end(writer);
}

static double in_seconds(int64_t age)
{
    return (double)age / SECOND;
}

static void explain_queue(struct findings *findings, const struct pool_row *pool)
{
    const struct figures *figures = &pool->figures;
    const struct task_row *oldest = &pool->oldest_running;

    if (figures->ready > 0 && figures->busy >= figures->ready && oldest->pool)
        note(findings, pool, "workers_busy", oldest->worker,
             "every worker is busy, with %" PRIu64 " task%s queued for up to %.1f s; the longest "
             "has run for %.1f s: %s, of the target %.*s, for client %d",
             COUNTED(figures->queued), in_seconds(figures->longest_queued), in_seconds(oldest->age),
             oldest->name.id, oldest->name.target_size, oldest->name.target, oldest->client);
    else if (figures->ready == 0 && figures->failing == 0 && figures->starting > 0)
        note(findings, pool, "workers_starting", 0,
             "no worker is ready yet, with %" PRIu64 " task%s queued for up to %.1f s",
             COUNTED(figures->queued), in_seconds(figures->longest_queued));
}

static void explain_pool(struct findings *findings, const struct pool_row *pool)
{
    const struct figures *figures = &pool->figures;

    if (figures->failing > 0)
        note(findings, pool, "cannot_start", 0,
             "%" PRIu64 " of %" PRIu64 " worker%s cannot start: %s", figures->failing,
             COUNTED(figures->workers), pool->ledger->start_failure ?: "out of memory");
    else if (pool->ledger->has_failed_restart)
        note(findings, pool, "restart_failed", 0, "it keeps the workers that it had: %s",
             pool->ledger->start_failure ?: "out of memory");
    if (pool->is_draining)
        note(findings, pool, "draining", 0, "it is %s, and rejects new tasks", pool->state);
    if (figures->longest_queued >= STALL_TIME)
        explain_queue(findings, pool);
}

static void explain_link(const struct link_row *link, void *subject)
{
    struct findings *findings = subject;
    const struct figures *figures = &findings->pool->figures;
    char text[2 * BRIDGE_TEXT_SIZE];
    const char *notice = link_row_notice(link, text);

    if (!link->bulletin || !link->bulletin->is_connected)
        note(findings, findings->pool, "link_down", link->pid, "its link is down: %s",
             *notice ? notice : "its bridge is connecting");
    else if (!link->settings->exports && !link->is_leaving && figures->longest_queued >= STALL_TIME)
        note(findings, findings->pool, link->bulletin->n_sessions > 0 ? "hosts_busy" : "no_hosts",
             link->pid,
             "no host on the subject %s %s, with %" PRIu64 " task%s queued for up to %.1f s",
             link->settings->subject, link->bulletin->n_sessions > 0 ? "has room" : "answers",
             COUNTED(figures->queued), in_seconds(figures->longest_queued));
}

static void explain_client(struct findings *findings, const struct client_row *client)
{
    if (client->is_not_collecting)
        note(findings, client->pool, "not_collecting", client->pid,
             "client %d (%s) %s not collecting: it has left %" PRIu64 " result%s lying, with "
             "%" PRIu64 " more task%s queued",
             client->pid, client->glance.name, client->glance.is_stopped ? "is stopped, and" : "is",
             COUNTED(client->uncollected), COUNTED(client->queued));
}

size_t stalls_write(struct writer *writer, const struct survey *survey)
{
    const struct worker_row *workers = survey->workers.items;
    const struct client_row *clients = survey->clients.items;
    struct findings findings = {.writer = writer};

    for (findings.pool = survey->pools; findings.pool < survey->pools + survey->n_pools;
         findings.pool++) {
        explain_pool(&findings, findings.pool);
        if (findings.pool->has_bridge)
            links_visit(survey->host, findings.pool->ledger->name, explain_link, &findings);
    }
    for (size_t i = 0; i < survey->workers.count; i++)
        if (workers[i].glance.is_stopped)
            note(&findings, workers[i].pool, "worker_stopped", workers[i].pid,
                 "worker %d is stopped, by a signal or a debugger", workers[i].pid);
    for (size_t i = 0; i < survey->clients.count; i++)
        explain_client(&findings, &clients[i]);
    return findings.n_omitted;
}
