/* The tasks that an exporting bridge has submitted to its pool, like any other client. */
#pragma once

#include <taskpool/scope.h>

#include "daemon/bridge/record.h"
#include "proto/base/list.h"

struct job {
    struct list link;        /* in jobs.spare, while it is */
    struct list owners_link; /* its owner's to use */
    void *owner;             /* NULL once that has gone */
    uint32_t id;
    int64_t submitted_at;
    tp_task *task;
    struct batch *batch;
};

struct jobs {
    tp_pool *pool;
    struct list spare;
    uint32_t n_running;
    struct batch *batch; /* the newest */
};

struct pool_state {
    uint32_t n_workers; /* that are ready */
    uint32_t admission;
    bool is_closed; /* to new tasks, for now */
    bool has_ended;
    bool is_severed;
};

void jobs_init(struct jobs *jobs, tp_pool *pool);
struct pool_state jobs_pool_state(struct jobs *jobs);

/* TP_BACKPRESSURE if the pool has no room for it. */
tp_status jobs_submit(struct jobs *jobs, const struct record *task, int64_t now, struct job **made);

/* Answers a task that was not submitted. One that lacked only room may go elsewhere. */
tp_status jobs_write_refusal(uint32_t id, tp_status refusal, struct evbuffer *stream);

void jobs_stop(struct job *job, unsigned stop, const tp_value *reason);

/* The oldest that no worker has taken, or NULL. Those that came after it are queued too. */
const struct job *jobs_first_queued(struct jobs *jobs);
bool job_comes_before(const struct job *job, const struct job *other);

/* True if it was still queued. It then ends as one that never started. */
bool jobs_withdraw(struct job *job);

/* One that has ended, or NULL. */
struct job *jobs_next_ended(struct jobs *jobs);
tp_status job_write_answer(const struct job *job, struct evbuffer *stream);
void jobs_release(struct jobs *jobs, struct job *job);

/* Until a job or the pool ends, `has_news` holds after a jobs_wake, or the deadline passes. */
void jobs_wait(struct jobs *jobs, bool (*has_news)(void), int64_t deadline);
void jobs_wake(struct jobs *jobs);
