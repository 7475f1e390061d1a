/* A VM for one thread of a local pool.
 *
 * The VM keeps its pending signals, its decimal context and more in static variables, as does every
 * plugin. So each thread loads a copy of its own of the VM's library, and of the other plugins. */
#pragma once

#include "native.h"

/* Whether a thread will be able to have one. */
tp_status engine_check(void);

/* Runs the worker's module on a new VM, until that ends. */
tp_status engine_run(void);
