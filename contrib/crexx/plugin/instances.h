/* Which of the worker's places holds the instance for a target and its factory arguments. The
 * instances themselves are in a Rexx array. */
#pragma once

#include "native.h"

/* Places count from 1. This gives 0 where there is none. */
size_t instances_find(const char *target, const tp_value *arguments);

/* Gives a new place, or past TP_MAX_INSTANCES the one that was used least recently. */
tp_status instances_add(const char *target, const tp_value *arguments, size_t *place);

void instances_clear(void);
