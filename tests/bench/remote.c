/* A remote pool: a server, a daemon for each host and one for the caller, all on this machine. */
#include <stdio.h>

#include "tests/bench/daemon.h"
#include "tests/bench/nats.h"
#include "tests/bench/ours.h"
#include "tests/bench/process.h"
#include "tests/bench/timing.h"

static size_t count_hosts(tp_admin *admin)
{
    const tp_value *hosts;
    tp_value *status;
    size_t count;

    must(tp_admin_report(admin, NULL, TP_REPORT_ALL, &status));
    must(tp_value_field(status, "hosts", &hosts));
    must(tp_value_count(hosts, &count));
    tp_value_free(status);
    return count;
}

static void await_hosts(const char *socket_path, size_t count)
{
    tp_admin *admin;

    must(tp_admin_open(&(tp_admin_options){sizeof(tp_admin_options), 0, socket_path, 0}, &admin));
    for (; count_hosts(admin) < count; sleep_ms(10))
        check_helpers_running();
    tp_admin_close(admin);
}

void remote_open(const struct trial *trial, unsigned admission)
{
    const char *url = nats_start_server();
    const char *socket_path = daemon_start(
        "[nats]\nserver = %s\n[pool bench]\nremote = bench\nadmission = %u\n", url, admission);

    for (unsigned host = 0; host < trial->hosts; host++)
        daemon_start("[nats]\nserver = %s\nhost-name = host%u\n[pool bench]\nexport = bench\n"
                     "program = %s\nworkers = %u\nadmission = %u\n",
                     url, host, own_program(), trial->workers, admission);
    await_hosts(socket_path, trial->hosts);
    named_attach(socket_path);
}
