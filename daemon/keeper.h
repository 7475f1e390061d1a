/* The supervisor's side of a gateway. A socket-only client stays the peer that it was, with its
 * identity, its rights and its account, but it speaks from then on through its gateway. */
#pragma once

#include "proto/control/control.h"
#include "proto/control/gateway.h"

struct peer;

/* Starts a gateway with the peer's socket, and puts a connection to it in that socket's place. */
tp_status keeper_hand_over(struct peer *peer, const Control__Hello *hello);

/* Before a peer is disconnected. Its gateway, if any, is to leave, and drops it again once gone. */
void keeper_dismiss(struct peer *peer);
