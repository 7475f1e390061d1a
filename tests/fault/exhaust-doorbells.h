/* The sockets that a client of a pool shares with the daemon, which the library keeps to itself. */
#pragma once

#include <taskpool/pool.h>

int doorbell_of(const tp_pool *pool);
int mailbox_of(const tp_pool *pool);
