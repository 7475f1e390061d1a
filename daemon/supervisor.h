/* The daemon's life: its start, its reloads and its shutdown. */
#pragma once

#include "daemon/listener.h"
#include "daemon/manager.h"
#include "daemon/peers.h"

/* From the command line, which wins over the configuration. */
struct settings {
    const char *socket_path;
    const char *config_path;
    bool config_may_be_missing;
    uint64_t memory;       /* or CONFIG_UNSET */
    uint64_t usual_memory; /* the same, from the environment, which does not win */
    int64_t drain_ms;      /* or -1 */
    bool is_private;       /* serves the one connection that it is started with */
    bool only_checks;
    administration *administer;
};

struct supervisor {
    struct settings settings;
    struct host host;
    struct peers peers;
    struct listener listener;
    struct manager manager;
    struct event *on_signals[3];
    struct event *on_drain;
    int64_t drained_by;
};

/* Serves until it is shut down, and logs why if it fails. */
tp_status supervisor_run(const struct settings *settings);

/* Reads the configuration again. If that is refused, nothing has changed. */
tp_status supervisor_reload(struct supervisor *supervisor);

/* Drains, then ends every task and the loop. A second call cuts the draining short. `occasion`
 * completes "shutting down on". */
void supervisor_shut_down(struct supervisor *supervisor, const char *occasion);
