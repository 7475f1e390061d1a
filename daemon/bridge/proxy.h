#pragma once

#include "proto/bridge/bulletin.h"

/* Serves as the one worker of a remote pool, until it is retired or dismissed. */
void proxy_serve(struct bulletin *bulletin);
