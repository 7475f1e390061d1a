#include "tests/fault/ledger-daemon.h"

#include <sys/wait.h>

#include "tests/system/harness/sanitizer.h"
#include "tests/system/harness/service.h"

enum {
    WORKERS = 3,
    HEAP_SLACK_KIB = 4096, /* what malloc keeps of its busiest moment */
};

/* A sanitizer's own memory would swamp it. */
static int64_t heap_kib_of(pid_t daemon)
{
    return is_sanitized() ? 0 : status_field(daemon, "RssAnon");
}

struct site open_site(const struct venue *venues, size_t count)
{
    const char *config = "";
    struct site site = {0};

    for (const struct venue *venue = venues; venue < venues + count; venue++) {
        if (!venue->name)
            continue;
        config = format("%s%s", config, venue_section(venue, WORKERS));
        site.n_workers += venue->kind == VENUE_THREADS ? 1 : WORKERS;
    }
    site.daemon = use_configured_daemon(config);
    eventually(children_of(site.daemon).count == site.n_workers && is_asleep(site.daemon));
    await_stillness(MOMENT_MS);
    site.n_descriptors = count_descriptors(site.daemon);
    site.n_mappings = count_mappings(site.daemon, "/memfd:");
    site.heap_kib = heap_kib_of(site.daemon);
    return site;
}

void restart_site(struct site *site, int signal_number)
{
    ledger_begin_outage();
    signal_descendant(site->daemon, signal_number);
    eventually(!is_alive(site->daemon));
    expect_equal(exit_status_of(site->daemon), signal_number == SIGKILL ? 128 + SIGKILL : 0);
    site->daemon = use_daemon_with("--config", CONFIG);
    ledger_end_outage();
}

/* What a killed client or supervisor leaves behind falls to the test. */
static bool has_only_the_daemon(const struct site *site)
{
    while (waitpid(-1, NULL, WNOHANG) > 0)
        continue;
    expect_that(is_alive(site->daemon), "the daemon has died");
    return descendants().count == 1 + site->n_workers &&
           children_of(site->daemon).count == site->n_workers;
}

static bool workers_map_no_lane(const struct site *site)
{
    struct pids workers = children_of(site->daemon);

    for (size_t i = 0; i < workers.count; i++) {
        AUTO(free) char *path = format("/proc/%d/maps", workers.pids[i]);
        const char *maps = try_read(path);

        if (!maps || strstr(maps, "/memfd:taskpool-requests"))
            return false;
    }
    return true;
}

void close_site(const struct site *site)
{
    eventually(has_only_the_daemon(site));
    eventually(count_descriptors(site->daemon) == site->n_descriptors);
    eventually(count_mappings(site->daemon, "/memfd:") == site->n_mappings);
    eventually(workers_map_no_lane(site));

    int64_t heap_kib = heap_kib_of(site->daemon);

    expect_that(heap_kib < site->heap_kib + HEAP_SLACK_KIB,
                "the daemon has grown from %d to %d KiB", (int)site->heap_kib, (int)heap_kib);
    stop_daemon(site->daemon);
    eventually(reap_all());
}
