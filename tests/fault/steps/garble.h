/* For a task that overwrites an earlier one's result, so that there is no telling whose it is. */
#pragma once

#include <taskpool.h>

void garble_aim_at(const tp_context *context);
void garble(void);
