/* The submitter's books: a pool, its scopes and their tasks, all under the pool's one lock.
 *
 * They are private, and the truth: shared memory is only ever checked against them. A task is
 * written to the lane (requests.c), and settled in one place (settle.c), from its result
 * (results.c), from a cancel that came first (stop.c), or from a death (recover.c). */
#pragma once

#include <taskpool/scope.h>

#include "client/task/completion.h"
#include "client/wait/wait.h"
#include "proto/base/heap.h"
#include "proto/base/lock.h"
#include "proto/base/owner.h"
#include "proto/base/passing.h"
#include "proto/lane/arena.h"
#include "proto/lane/lane.h"

/* See audience.h. */
struct audience {
    struct source source;
    struct list stuck;
};

struct tp_task {
    struct list queue_link; /* in scope.unfinished, then in scope.ready until it is seen */
    struct list child_link; /* in scope.children */
    tp_scope *scope;
    tp_task *next_spare;
    tp_scope *origin; /* the scope of an abandoned task, for as long as that lives */
    uint64_t ticket;  /* 0 if it was refused */
    void *user_data;
    struct extent body; /* in the request arena */
    uint16_t group;
    enum stop stop; /* the first that was asked for */

    /* While it waits for another task of its own local pool. */
    enum {
        NOT_STUCK,
        STUCK,
        STUCK_IF_FULL
    } stuckness;
    tp_task *awaited;
    uint32_t n_onlookers; /* other tasks that wait for it */

    /* Each is allocated, and seldom there. */
    struct audience *audience;
    tp_value *reason;
    char *trace;
    struct descriptors *descriptors; /* until the worker fetches them */
    uint8_t *large_result;
    struct descriptors
        *keeper; /* the supervisor holds the objects that it kept while this is open */

    tp_completion completion;
    _Alignas(16) uint8_t small_result[RESULT_INLINE_SIZE];
};

struct tp_scope {
    tp_pool *pool;
    struct list link;         /* in pool.scopes */
    struct list ready_link;   /* in pool.ready_scopes, while it has ready children */
    struct list tripped_link; /* in pool.tripped_scopes */
    struct list children;     /* in the order of submission */
    struct list unfinished;   /* likewise */
    struct list ready;        /* in the order of ending */

    struct list released; /* but still looked at by other tasks */

    struct audience audience;
    struct family *family;   /* of the task that opened it, or NULL */
    struct list family_link; /* in family.scopes, and under its lock */

    struct heap_entry deadline; /* in pool.deadlines */
    bool is_fail_fast;
    bool is_closed;
    enum stop stop; /* once set, it takes no more children */
    uint16_t group; /* its fail-fast flag, while it has unfinished children */
    uint8_t wake_bit;

    /* A sibling that fail-fast cancelled may be collected before the failure that tripped it. */
    enum {
        FAILURE_NONE,
        FAILURE_CONSEQUENCE,
        FAILURE_CAUSE
    } failure;
    char *failure_message;
    tp_task **joined;
};

struct preview {
    _Atomic uint64_t progress; /* the last that we have seen; waiters read it without the lock */
    uint8_t *payload;          /* or NULL */
    uint32_t offset;
    uint32_t size;
    uint32_t n_parts;
    uint64_t sum;
};

struct seat {
    struct mapping results; /* in a named pool, where each is mapped when it is first filled */
    uint32_t position;      /* of its next result */
    struct seat_area area;
    _Atomic uint64_t next_result; /* a result_sequence; waiters read it without the lock */
    uint32_t taker;
    bool is_up;
    uint64_t woken_from; /* the sleep that we have rung it out of */
    int64_t woken_at;
    struct preview preview;
};

struct slot_use {
    tp_task *task;
    uint64_t vacant; /* what the claim word holds unless it is taken; 0 if it has to be written */
};

/* A fail-fast flag is lent for as long as a task that could trip it is out. */
struct group {
    uint16_t n_tasks;
    uint16_t next_free;
};

struct tp_pool {
    struct lock lock;
    struct owner owner;
    size_t n_references; /* the handle, each scope, and each thread in tp_pool_next */
    void *membership;    /* the runtime's */
    bool runs_commands;
    enum stop closing;
    bool is_severed; /* from its supervisor: no more results will come */

    struct lane lane;
    uint64_t lane_identity;
    struct mapping hall; /* a named pool's, like the next */
    int results;
    bool logs_stops;   /* its tasks may be lightweight */
    uint32_t n_places; /* for running tasks, in a local pool */
    int rings_supervisor;
    int rings_loop;
    int hears_mail;
    int hears_loop;

    /* Requests. */
    struct slot_use *slots;
    uint64_t next_ticket;
    uint64_t last_stand_in; /* for a ticket, in a trace identity */
    uint64_t first_queued;
    uint32_t n_outstanding;
    uint32_t n_taken; /* of those, the ones before first_queued */
    struct arena arena;
    struct group *groups;
    uint16_t free_group;
    uint16_t n_groups_ever;
    int cpu;
    uint32_t n_cpus; /* that it may run on */

    /* Workers. */
    struct seat *seats;
    _Atomic uint32_t n_seats; /* that have been mapped; waiters read it without the lock */
    int64_t held_until;       /* while submits wake nobody, when that is reviewed; else NEVER */
    uint64_t n_settled_at_hold;
    int64_t check_at; /* when to see that no task is left queued beside a sleeping worker */
    uint64_t progress_at_appeal;
    int64_t search_at; /* when to look for overwritten results, unless a task has ended by then */
    uint64_t n_settled_at_plan;
    bool has_dormant_seat;
    char *no_workers; /* why, while none will start */

    struct list scopes;
    struct list ready_scopes;
    struct list tripped_scopes; /* whose other children are yet to be cancelled */
    tp_scope abandoned;         /* adopts unfinished tasks that nobody wants */
    tp_scope detached;
    size_t n_detached_failures;
    uint32_t n_scopes_ever;
    tp_task *spare_tasks;
    size_t n_spare_tasks;

    /* Waiters. */
    _Atomic uint32_t n_changes; /* a waiter looks again when this moves */
    uint32_t n_sleepers[32];    /* by wake bit */
    uint64_t asleep;            /* as in requests_header */
    uint64_t woken_sleepers;
    uint32_t armed;
    uint32_t woken_loop;
    bool is_admission_wanted; /* by the event loop, which has not been told of room since */
    uint32_t n_changes_at_refusal;
    struct wait_habit habit;
    struct audience audience;   /* of any task */
    struct source vacancies;    /* in its admission */
    _Atomic uint32_t n_relayed; /* interests in any of its sources */
    uint32_t n_stuck;
    uint32_t n_awaiting_admission;

    /* Timers. */
    int timer;
    int64_t timer_at;
    struct heap deadlines;
};

/* It counts skipped tickets too. */
static inline uint64_t pool_n_settled(const tp_pool *pool)
{
    return pool->next_ticket - pool->n_outstanding;
}

static inline struct seat *pool_seats_end(const tp_pool *pool)
{
    return pool->seats + atomic_load_explicit(&pool->n_seats, memory_order_acquire);
}

static inline bool pool_is_named(const tp_pool *pool)
{
    return pool->lane.number != 0;
}

static inline bool pool_is_draining(const tp_pool *pool)
{
    return (atomic_load_explicit(&pool->lane.requests->orders, memory_order_relaxed) &
            ORDER_DRAINING) != 0;
}

static inline const char *pool_why_draining(const tp_pool *pool)
{
    return pool_is_named(pool) ? "the pool is being drained" : "the supervisor is shutting down";
}

static inline void pool_lock(tp_pool *pool)
{
    lock_acquire(&pool->lock);
}

static inline void pool_unlock(tp_pool *pool)
{
    lock_release(&pool->lock);
}

/* How every public call begins. It holds the lock only on success. */
static inline tp_status pool_enter(tp_pool *pool)
{
    tp_status status = owner_check(&pool->owner);

    if (status == TP_OK)
        pool_lock(pool);
    return status;
}

static inline bool task_has_ended(const tp_task *task)
{
    return atomic_load_explicit(&task->completion.state, memory_order_acquire) != TP_STATE_NONE;
}
