/* taskpool-bridge: one pool's link to other hosts. See docs/hosts.md. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "client/runtime/runtime.h"
#include "daemon/bridge/export.h"
#include "daemon/bridge/proxy.h"
#include "daemon/bridge/uplink.h"
#include "proto/base/cleanup.h"
#include "proto/base/memory.h"

/* It outlives a supervisor that is killed by a moment, to tell the callers which tasks never
 * started. */
static void serve_callers(struct bulletin *bulletin)
{
    static const struct uplink_handlers handlers = {export_on_message, export_on_lost, export_wake};
    tp_runtime *runtime;
    tp_pool *pool;

    uplink_start(bulletin, &handlers);
    if (runtime_new_connected(&runtime) != TP_OK ||
        tp_pool_attach(runtime, bulletin->settings.pool, &pool) != TP_OK) {
        uplink_notice("cannot export it: %s", tp_last_error());
        _exit(EXIT_FAILURE);
    }
    (void)prctl(PR_SET_PDEATHSIG, 0);
    export_init(bulletin, pool);
    for (int64_t alarm; alarm = export_attend(), !export_is_done();)
        export_wait(alarm);
}

int main(void)
{
    struct mapping mapping;

    if (memory_map(&mapping, BULLETIN_FD, 0, sizeof(struct bulletin), true) != TP_OK) {
        (void)fputs("taskpool-bridge: only taskpoold starts this program; see taskpoold(8)\n",
                    stderr);
        return 2;
    }
    (void)close(BULLETIN_FD);
    (void)signal(SIGPIPE, SIG_IGN);
    /* A core dump would hold the credentials. */
    (void)prctl(PR_SET_DUMPABLE, 0);

    struct bulletin *bulletin = (void *)mapping.bytes;
    if (bulletin->settings.exports)
        serve_callers(bulletin);
    else
        proxy_serve(bulletin);
    uplink_close();
    /* Other threads are still at work. */
    _exit(EXIT_SUCCESS);
}
