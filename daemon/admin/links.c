#include "daemon/admin/links.h"

#include <stdio.h>
#include <sys/param.h>

#include "daemon/exporter.h"
#include "daemon/named.h"

struct listing {
    struct writer *writer;
    size_t n_omitted;
};

void links_visit(const struct host *host, const char *name,
                 void (*visit)(const struct link_row *link, void *subject), void *subject)
{
    list_for_each (struct exporter, exporter, &host->exporters, link)
        if (!name || strcmp(name, exporter->config->name) == 0)
            visit(&(struct link_row){exporter->config->bridge, minder_bulletin(&exporter->minder),
                                     exporter->child.pid, exporter->n_restarts,
                                     exporter->is_dismissed},
                  subject);
    list_for_each (struct pool, pool, &host->pools, link)
        pool_for_each_seat (seat, pool)
            if (workshop_is_remote(seat->workshop) &&
                (!name || strcmp(name, pool->ledger.name) == 0))
                visit(&(struct link_row){seat->workshop->config->bridge,
                                         minder_bulletin(&seat->minder), seat->child.pid,
                                         seat->n_ends, seat->is_leaving},
                      subject);
}

const char *link_row_notice(const struct link_row *link, char text[2 * BRIDGE_TEXT_SIZE])
{
    if (!link->bulletin)
        return "its bridge is not running";
    memcpy(text, link->bulletin->notice, sizeof link->bulletin->notice);
    text[sizeof link->bulletin->notice - 1] = '\0';
    return text;
}

static bool begin_item(struct listing *listing, const struct link_row *link)
{
    if (!write_has_room(listing->writer)) {
        listing->n_omitted++;
        return false;
    }
    write_record(listing->writer, NULL);
    write_text(listing->writer, "pool", link->settings->pool);
    return true;
}

static void write_link(const struct link_row *link, void *subject)
{
    const struct bridge_settings *settings = link->settings;
    const struct bulletin *bulletin = link->bulletin;
    struct writer *writer = ((struct listing *)subject)->writer;
    char notice[sizeof bulletin->notice];

    if (!begin_item(subject, link))
        return;
    write_flag(writer, "is_leaving", link->is_leaving);
    write_text(writer, "message", link_row_notice(link, notice));
    write_known(writer, "pid", link->pid);
    write_count(writer, "restarts", link->n_restarts);
    write_text(writer, "role", settings->exports ? "export" : "remote");
    write_count(writer, "running", bulletin ? bulletin->n_running : 0);
    write_text(writer, "server",
               settings->servers[(bulletin ? bulletin->server : 0) % settings->n_servers].url);
    write_count(writer, "sessions", bulletin ? bulletin->n_sessions : 0);
    write_text(writer, "state", bulletin && bulletin->is_connected ? "connected" : "down");
    write_text(writer, "subject", settings->subject);
    write_end(writer);
}

static void write_hosts(const struct link_row *link, void *subject)
{
    struct writer *writer = ((struct listing *)subject)->writer;
    uint32_t n_rows = link->bulletin && !link->is_leaving ? READ_ONCE(link->bulletin->n_rows) : 0;
    int64_t now = clock_now();

    for (uint32_t i = 0; i < MIN(n_rows, MOST_HOSTS_SHOWN); i++) {
        struct host_report host = link->bulletin->hosts[i];
        copied_from_peer();
        if (host.id == 0 || !begin_item(subject, link))
            continue;
        write_count(writer, "age_ms",
                    (uint64_t)((now - MAX(MIN(host.heard_at, now), 0)) / MILLISECOND));
        write_bytes(writer, "name", host.name, strnlen(host.name, sizeof host.name));
        write_count(writer, "ours", host.ours);
        write_count(writer, "places", host.places);
        write_count(writer, "running", host.running);
        write_text(writer, "state", host.is_closed ? "closed" : "serving");
        write_end(writer);
    }
}

static size_t write_listing(struct writer *writer, const char *list, const struct host *host,
                            const char *name, size_t budget,
                            void (*write)(const struct link_row *link, void *subject))
{
    struct listing listing = {.writer = writer};

    write_list(writer, list, budget);
    links_visit(host, name, write, &listing);
    write_end(writer);
    return listing.n_omitted;
}

size_t links_write(struct writer *writer, const struct host *host, const char *name, size_t budget)
{
    return write_listing(writer, "links", host, name, budget, write_link);
}

size_t links_write_hosts(struct writer *writer, const struct host *host, const char *name,
                         size_t budget)
{
    return write_listing(writer, "hosts", host, name, budget, write_hosts);
}
