/* One attempt to connect to one NATS server. */
#pragma once

#include <nats/nats.h>

#include <taskpool/status.h>

#include "proto/bridge/bulletin.h"

struct connect_hooks {
    natsConnectionHandler on_closed;
    natsErrHandler on_error;
};

/* Once, before the process has other threads. */
tp_status connect_prepare(const struct bridge_settings *settings);

/* It may block for ever, since nats.c gives a TLS handshake no deadline. No error names a secret.
 */
tp_status connect_to_server(const struct bridge_settings *settings, uint32_t server,
                            const struct connect_hooks *hooks, natsConnection **connection);
