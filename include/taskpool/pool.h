/* Pools of worker processes and of worker threads. See tp_pool(3). */
#ifndef TASKPOOL_POOL_H
#define TASKPOOL_POOL_H

#include <taskpool/limits.h>
#include <taskpool/pull.h>
#include <taskpool/runtime.h>
#include <taskpool/task.h>
#include <taskpool/worker.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TP_MAX_WORKERS 4096
#define TP_MAX_ADMISSION 65535
#define TP_MAX_CLIENTS 4000 /* of one named pool */

/* As a grace period: kill at once. */
#define TP_NO_GRACE (-1)

typedef struct tp_pool tp_pool;

/* With no program, module or flag, the workers run the calling program. */
typedef struct tp_pool_options {
    uint32_t size;
    uint32_t flags;
    const char *program;          /* an executable that calls tp_worker_main; found as by execvp */
    const char *const *arguments; /* the workers' argv from 1 on, ended by NULL */
    const char *module;           /* a shared object that defines tp_module_targets */
    int64_t grace_ms;             /* how long a stopped task may go on before it is killed; 250 */
    int64_t start_timeout_ms;     /* how long a worker may take to become ready; 30,000 */
    const tp_target *targets;     /* for tp_pool_local, in place of those given to tp_worker_main */
    uint32_t tasks_per_worker;    /* 1; with more, up to TP_MAX_FIBERS, tasks are lightweight */
    const tp_limits *limits;      /* none; see tp_limits(3) */
    const tp_pull_options *pull;  /* for tp_pool_local, in place of targets; see tp_pull(3) */
} tp_pool_options;

/* Workers that have only the built-in target "echo". A module's workers have it as well. */
#define TP_POOL_BUILTIN 1U

/* Returns once every worker is ready, or with TP_PROVIDER_UNAVAILABLE and the reason why one would
 * not start. `admission` bounds queued plus running tasks; 0 `workers` is tp_default_workers. */
tp_status tp_pool_process(tp_runtime *runtime, uint32_t workers, uint32_t admission,
                          const tp_pool_options *options, tp_pool **pool);

/* Threads in one process of the supervisor's. If that dies, its running tasks end as
 * TP_OUTCOME_UNKNOWN and it is replaced. A thread is never killed while its pool is open. */
tp_status tp_pool_threads(tp_runtime *runtime, uint32_t workers, uint32_t admission,
                          const tp_pool_options *options, tp_pool **pool);

/* Threads in the calling process, with no supervisor. Its options may name a module or targets. */
tp_status tp_pool_local(tp_runtime *runtime, uint32_t workers, uint32_t admission,
                        const tp_pool_options *options, tp_pool **pool);

/* Attaches to a named pool of a daemon's, and never starts a supervisor for it. The handle has an
 * admission of its own, and its counts, descriptor and close are about its own tasks alone. A name
 * that is unknown is TP_PROVIDER_UNAVAILABLE, and a pool that is not granted TP_WRONG_OWNER. While
 * the pool is being drained, new tasks are rejected with TP_SHUTTING_DOWN. */
tp_status tp_pool_attach(tp_runtime *runtime, const char *name, tp_pool **pool);

/* The smaller of the CPUs in the affinity mask and the cgroup's quota, and at least 1. `source` may
 * be NULL; else it gets "affinity" or "cgroup". */
uint32_t tp_default_workers(const char **source);

size_t tp_pool_queued(tp_pool *pool);
size_t tp_pool_running(tp_pool *pool);

/* TP_OK while the pool can run tasks. Else TP_PROVIDER_UNAVAILABLE (no worker will start, for
 * now), TP_PROVIDER_FAILURE (its supervisor is lost) or TP_SHUTTING_DOWN. */
tp_status tp_pool_health(tp_pool *pool);

/* A descriptor for the caller's event loop, owned by the pool. It turns readable when a task ends,
 * which also frees admission, and when the supervisor is lost. Then call tp_pool_next with a wait
 * of 0 until it gives no task, which makes the descriptor quiet again. */
tp_status tp_pool_descriptor(tp_pool *pool, int *descriptor);

/* As tp_scope_next, over all the pool's scopes, but it waits even with nothing outstanding. Once
 * no task can come any more it gives TP_PROVIDER_FAILURE or TP_SHUTTING_DOWN. */
tp_status tp_pool_next(tp_pool *pool, int64_t wait_ms, tp_task **task);

/* Ends unfinished tasks as TP_STATE_CLOSED, waits for the workers to go and gives up the handle.
 * The pool's scopes can still be read, and must still be freed. It gives what
 * tp_pool_check_detached would; or, to one of the pool's own tasks, TP_WOULD_DEADLOCK with nothing
 * done. */
tp_status tp_pool_close(tp_pool *pool);

#ifdef __cplusplus
}
#endif

#endif
