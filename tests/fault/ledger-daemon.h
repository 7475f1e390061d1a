/* A daemon for the venues, and what it may hold once their clients have gone. */
#pragma once

#include "tests/fault/ledger-client.h"

struct site {
    pid_t daemon;
    size_t n_workers; /* processes */
    size_t n_descriptors;
    size_t n_mappings;
    int64_t heap_kib;
};

/* On DAEMON_SOCKET, with the named ones among the venues. Returns once those have their workers. */
struct site open_site(const struct venue *venues, size_t count);

/* Ends the daemon with this signal, and starts another, as an outage. */
void restart_site(struct site *site, int signal_number);

/* Waits until the daemon and its workers hold no more than at first, and no other process is left.
 * Then shuts it down. */
void close_site(const struct site *site);
