/* What a gateway and its supervisor agree on. */
#pragma once

#include <signal.h>

enum {
    SOCKET_ONLY_PROTOCOL = 1,
    GATEWAY_PARTING_MS = 2000, /* for a client to take its last answers */
    GATEWAY_SHUTDOWN_SIGNAL = SIGUSR1,
};
