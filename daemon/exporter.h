/* The bridges of exported pools, as the supervisor keeps them. One that ends gets a successor,
 * unless it was dismissed. */
#pragma once

#include "daemon/minder.h"
#include "daemon/output.h"

struct peers;

struct exporter {
    struct list link; /* in host.exporters */
    struct peers *peers;
    struct pool_config *config;
    struct child child;
    struct minder minder;
    struct output errors;
    struct event *timer;
    int64_t started_at;
    int64_t pause;
    uint64_t n_restarts;
    bool is_dismissed;
};

/* Makes them those of the host's configuration. A bridge that is to go ends its tasks first. */
void exporters_apply(struct peers *peers);

void exporters_dismiss(struct host *host);
