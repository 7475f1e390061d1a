/* taskpool-gateway: the libtaskpool program that stands in for one socket-only client.
 *
 * Its exit status is a tp_status. It closes nothing when it leaves, so that what the client did not
 * close ends as it does when a program dies. */
#include <stdio.h>
#include <sys/prctl.h>

#include "client/runtime/runtime.h"
#include "daemon/gateway/client.h"
#include "daemon/gateway/events.h"
#include "daemon/gateway/guest.h"
#include "daemon/gateway/serve.h"
#include "proto/base/cleanup.h"
#include "proto/control/gateway.h"

static tp_status prepare(const Control__Handover *handover, struct standing *standing)
{
    Control__Hello hello = CONTROL__HELLO__INIT;
    pid_t supervisor;
    tp_status status = handover->is_guest ? guest_become(handover->uid, handover->gid) : TP_OK;

    standing->is_guest = handover->is_guest;
    if (status == TP_OK)
        status = runtime_new_connected(&standing->runtime);
    if (status == TP_OK)
        status = tp_runtime_supervisor_pid(standing->runtime, &supervisor);
    hello.socket_only = SOCKET_ONLY_PROTOCOL;
    if (status == TP_OK)
        client_answer(ANSWER(0, HELLO, hello, &hello));
    return status;
}

int main(void)
{
    static struct standing standing;
    static struct received received;
    static struct wire control;

    /* It outlives a killed supervisor by a moment, to tell the client how its tasks ended. */
    (void)prctl(PR_SET_PDEATHSIG, 0);
    wire_init(&control, CONTROL_FD);
    if (wire_await(&control, 0, &received) != TP_OK ||
        received.frame->body_case != CONTROL__FRAME__BODY_HANDOVER || received.passed.count != 1) {
        (void)fputs("taskpool-gateway: only taskpoold starts this program; see taskpoold(8)\n",
                    stderr);
        return TP_INVALID_ARGUMENT;
    }
    tp_status status = events_init();
    if (status != TP_OK)
        return (int)status;
    status = client_init(received.passed.fds[0], received.frame->handover->unread);
    if (status == TP_OK && (status = prepare(received.frame->handover, &standing)) == TP_OK)
        status = serve(&standing);
    else
        status = serve_refuse(status);
    _exit((int)status);
}
