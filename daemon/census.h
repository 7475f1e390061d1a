/* Reads what workers and clients keep in shared memory. Any of it may be false, so a count is taken
 * only if it has grown and is possible, and a name only from within its lane. */
#pragma once

#include "daemon/pool.h"

/* Each adds to the pool's totals what has been counted since its last call. */
void census_worker(struct seat *seat);
void census_client(struct client *client);

/* The same for the last time. `message` is NULL for an end that is no death. */
void census_worker_ended(struct seat *seat, const Control__WorkerEnded *report,
                         const char *message);
void census_client_gone(struct client *client);

/* Tasks that the client has submitted and not seen the end of. */
uint32_t census_outstanding(const struct client *client);

/* Whose task is at the desk, or NULL. */
struct client *census_desk(const struct pool *pool, const struct desk *desk, uint64_t *ticket);

/* The target is empty if the slot makes no sense, or is another task's by now. */
void census_name_task(const struct client *client, uint64_t ticket, struct task_name *name);

/* When the seat's first uncollected result came, or NEVER. It takes a system call. */
int64_t census_result_since(const struct client *client, uint32_t seat);
