/* A process that the supervisor has started as a worker. Only here does the library print or exit.
 */
#pragma once

#include <stdbool.h>

#include <taskpool/worker.h>

bool worker_is_requested(void);

/* What the program gave to tp_worker_main, for its local pools; or NULL. */
const tp_target *worker_main_targets(void);

/* `target_lists` ends with NULL. Where two lists have a name, the first counts. */
_Noreturn void worker_serve(const tp_target *const *target_lists);

struct proxy;

/* For a pool of one worker with lightweight tasks. Returns after the last. */
void worker_serve_as(const struct proxy *proxy);

/* Tells the supervisor why this worker will not start. */
_Noreturn void worker_refuse(const char *format, ...) __attribute__((format(printf, 1, 2)));
