/* The gateway's loop. Each turn takes the calls that one read brings, and ends with one write. */
#pragma once

#include "daemon/gateway/dispatch.h"

/* Until the client or the supervisor has gone. A failure is the client's breach of the protocol. */
tp_status serve(const struct standing *standing);

/* In place of serve: tells the client of `failure`, or of the shutdown that caused it. Gives the
 * status to exit with. */
tp_status serve_refuse(tp_status failure);
