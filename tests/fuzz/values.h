/* The gateway's values.h, which defines a clean-up that unit.h has too. */
#pragma once

#define tp_value_free_at gateways_value_free_at
#include "daemon/gateway/values.h"
#undef tp_value_free_at
