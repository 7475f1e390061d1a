/* What the library thread learns of a pool, and the tasks that this settles. Each call takes the
 * pool's lock. */
#pragma once

#include "client/task/state.h"
#include "proto/control/control.h"

void recover_worker_ready(tp_pool *pool, const Control__WorkerReady *ready);
void recover_worker_ended(tp_pool *pool, const Control__WorkerEnded *ended);

/* Fail-fast acts when a run limit passes, not when the task has at last been killed. */
void recover_overdue(tp_pool *pool, uint64_t ticket);

/* A worker has met an impossible claim word. */
void recover_claims(tp_pool *pool);

/* A worker that sleeps, or is busy for long, does not notice that its results have been
 * overwritten. So whoever waits in vain plans a search for such results, which the library thread
 * makes once no task has ended for a while. The caller of these two has the lock. */
void recover_plan_search(tp_pool *pool);
void recover_search(tp_pool *pool, int64_t now);

/* Stops every task, and rejects new ones. */
void recover_begin_close(tp_pool *pool, enum stop why);

/* The workers are gone, or the supervisor is: settles all that is left. */
void recover_sever(tp_pool *pool);

/* For an administrator. */
void recover_cancelled(tp_pool *pool, uint64_t ticket);
