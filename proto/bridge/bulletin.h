/* The memory that a bridge shares with its supervisor, new for each process. The supervisor writes
 * the settings before the bridge starts. The bridge writes the rest whenever it changes, and the
 * supervisor only shows it, so a torn read does no harm. */
#pragma once

#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    BULLETIN_FD = 4,
    BRIDGE_NAME_SIZE = 64,
    BRIDGE_TEXT_SIZE = 256,
    MOST_SERVERS = 16,
    MOST_HOSTS_SHOWN = 4096,
    SHORTEST_LEASE_MS = 100,
    LONGEST_LEASE_MS = 3600 * 1000,
};

enum link_file {
    FILE_CA,
    FILE_CERTIFICATE,
    FILE_KEY,
    FILE_CREDENTIALS,
    FILE_TOKEN,
    FILE_PASSWORD,
    FILE_COUNT
};

struct server {
    char host[BRIDGE_TEXT_SIZE]; /* an IPv6 address has no brackets */
    char url[BRIDGE_TEXT_SIZE + 16];
};

/* It holds no secret, and is compared as bytes. An empty text is one that was not given. */
struct bridge_settings {
    struct server servers[MOST_SERVERS];
    char files[FILE_COUNT][PATH_MAX];
    char login[BRIDGE_TEXT_SIZE];
    char host_name[BRIDGE_NAME_SIZE];
    char pool[BRIDGE_NAME_SIZE];
    char subject[BRIDGE_TEXT_SIZE];
    uint32_t n_servers;
    uint32_t lease_ms;
    uint32_t run_limit_ms;     /* a remote pool's; 0 for none */
    uint32_t tasks_per_worker; /* an exported pool's */
    uint32_t uses_tls;
    uint32_t exports;
};

struct host_report {
    uint64_t id; /* 0 for a free row */
    int64_t heard_at;
    uint32_t places;
    uint32_t running;
    uint32_t ours;
    uint8_t is_closed;
    uint8_t has_session;
    char name[BRIDGE_NAME_SIZE];
};

struct bulletin {
    struct bridge_settings settings;
    _Atomic uint32_t
        is_dismissed; /* the supervisor's: take no more tasks, and exit after the last */

    _Atomic uint32_t n_looks; /* the supervisor's, which show that it has not been stopped */

    _Atomic uint32_t n_beats; /* a bridge that leaves it alone for long is killed */
    uint32_t is_connected;
    uint32_t server; /* the last that it tried */
    char notice[2 * BRIDGE_TEXT_SIZE];
    uint32_t n_sessions;
    uint32_t n_running;
    uint32_t n_rows;
    struct host_report hosts[MOST_HOSTS_SHOWN];
};

/* Between the supervisor's looks at its bridge. */
static inline int64_t bulletin_look_interval_ms(const struct bridge_settings *settings)
{
    return settings->lease_ms > 1000 ? settings->lease_ms : 1000;
}
