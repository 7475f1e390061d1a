/* The part of a report that the bridges' bulletins give: `links` and `hosts`. */
#pragma once

#include "daemon/admin/writer.h"
#include "daemon/host.h"

struct link_row {
    const struct bridge_settings *settings;
    const struct bulletin *bulletin; /* NULL while no bridge runs */
    pid_t pid;
    uint64_t n_restarts;
    bool is_leaving;
};

/* Of the pool with this name, or with NULL of all. */
void links_visit(const struct host *host, const char *name,
                 void (*visit)(const struct link_row *link, void *subject), void *subject);

/* What the bridge last had to say, or an empty text. */
const char *link_row_notice(const struct link_row *link, char text[2 * BRIDGE_TEXT_SIZE]);

/* Each gives the number that had no room in `budget` bytes. */
size_t links_write(struct writer *writer, const struct host *host, const char *name, size_t budget);
size_t links_write_hosts(struct writer *writer, const struct host *host, const char *name,
                         size_t budget);
