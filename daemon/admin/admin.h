/* What the owner and root may ask of a running daemon. */
#pragma once

#include "daemon/peers.h"

administration admin_answer;
