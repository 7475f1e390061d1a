/* Lightweight pools, and tasks that park in them. Two more targets take a job's number and return
 * it, and mark `saw_stop` if their wait is interrupted:
 *
 *   park   waits at the turnstile: a channel that lets one task on for each value, or all if closed
 *   doze   sleeps for an hour */
#pragma once

#include "tests/system/harness/buffers.h"
#include "tests/system/harness/endpoints.h"

#define HOUR_MS 3600000
#define TURNSTILE AUTO(free_turnstile) tp_channel
#define SCOPE AUTO(tp_scope_free) tp_scope

/* Its body is a task in a lightweight pool of one worker, once for each nearby kind. */
#define IN_TASK_TEST(name)        \
    NEARBY_POOL_TEST(name)        \
    {                             \
        run_as_task("in_" #name); \
    }                             \
    TARGET(in_##name)

typedef tp_status errand(tp_context *context, void *argument);

/* It admits twice what it can run, and has the grace period of open_pool. */
tp_pool *open_light_pool(uint32_t workers, uint32_t tasks_per_worker);
void run_as_task(const char *target);

/* Puts the reference on the board, as `publish` does, and frees it. */
void post_reference(tp_value *reference);

/* The reference on the board, for the caller to free. */
tp_value *posted_reference(void);

tp_channel *open_turnstile(void);
void free_turnstile_at(tp_channel **turnstile);
tp_channel *turnstile_of(tp_context *context);

/* TP_OK for a value or the close. */
tp_status pass_turnstile(tp_channel *turnstile);

/* Submits jobs with consecutive numbers, and gives the first once all have run. */
struct job *start_jobs(tp_scope *scope, const char *target, size_t count);
void await_jobs(struct job *first, size_t count);
size_t count_runs(const struct job *first, size_t count);

/* Shows that some worker is free to run a task. */
void expect_service(tp_pool *pool);
bool has_ended(tp_task *task);

/* The calling task's pool for its children, and a collect-all scope there. */
tp_pool *pool_of(tp_context *context);
tp_scope *child_scope(tp_context *context);

/* Runs a function as a task, in a pool of this process. */
tp_task *spawn_errand(tp_scope *scope, errand *function, void *argument);
