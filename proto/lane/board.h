/* A worker's status, in memory that its process shares with the supervisor alone. It has a desk for
 * each task that the worker can hold.
 *
 * The worker posts a ticket before it claims it, and swaps back to idle after it has published the
 * result. The supervisor swaps that ticket to doomed before it kills. A worker that loses the race
 * exits, so a kill never lands on the next task. */
#pragma once

#include <sys/param.h>

#include <taskpool/fiber.h>

#include "proto/base/error.h"
#include "proto/base/memory.h"
#include "proto/lane/layout.h"

/* Any other state is a ticket. Neither zeros nor ones are valid. */
#define DESK_FRESH UINT64_C(0xb0a2d5e1f0000002) /* idle, and it has never had a task */
#define DESK_IDLE UINT64_C(0xb0a2d5e1f0000003)  /* differs from that in one bit */
#define DESK_DOOMED UINT64_C(0xb0a2d5e1f0000004)
#define BOARD_RETIRE UINT32_C(0x4e712e55)
#define BOARD_METERED UINT32_C(0x3e7e4ed1)
#define BOARD_WORN_OUT UINT32_C(0x304a0071)
#define BOARD_DISMISS UINT32_C(0xd15a155e)
#define BOARD_OVERFLOWED UINT32_C(0x57ac0f10)
#define BOARD_AWAITS_ROOM UINT32_C(0x400a3a17)
#define BOARD_ALARM_KEY INT64_C(0x5a1a43c7e9d2b681)

struct desk {
    _Atomic uint64_t state;
    _Atomic uint64_t ended;     /* the last ticket whose result may be out */
    _Atomic int64_t started_at; /* set only for a task with a run limit */
    _Atomic int64_t began_at;   /* by the coarse clock, for the supervisor to show */
};

/* How many tasks a worker can hold. */
struct desk_plan {
    uint32_t count;
    bool is_lightweight;
};

/* 0 tasks is 1. */
static inline tp_status desk_plan_init(struct desk_plan *plan, uint32_t tasks_per_worker,
                                       uint32_t admission)
{
    if (tasks_per_worker > TP_MAX_FIBERS)
        return error_set(TP_INVALID_ARGUMENT, "a worker takes at most %d tasks at once",
                         TP_MAX_FIBERS);
    *plan = (struct desk_plan){MAX(MIN(tasks_per_worker, admission), 1), tasks_per_worker > 1};
    return TP_OK;
}

struct board {
    /* When the supervisor will look next. The worker lowers it, and rings, only for an earlier
     * deadline; the supervisor raises it to NEVER before it looks. */
    APART _Atomic int64_t alarm;
    /* The worker's: the last alarm that it rang for, XOR BOARD_ALARM_KEY. It relies on no other,
     * since the supervisor has never heard of one that a wild write has left. */
    _Atomic int64_t alarm_check;
    /* The supervisor's: take no more tasks, and exit. To retire is also to stop those that it has.
     */
    _Atomic uint32_t retire;
    _Atomic uint32_t n_alerts; /* the supervisor's: it has seen a task that should stop */

    /* In a pool with limits; see daemon/confine/meter.h. */
    _Atomic uint32_t is_metered;
    _Atomic uint32_t is_worn_out; /* the worker has retired itself */

    _Atomic uint32_t awaits_room; /* some task has left its desk, but not published */

    /* The worker's last words. The ticket is 0 for a task of some other pool. */
    _Atomic uint32_t has_overflowed;
    _Atomic uint64_t overflowed_ticket;

    /* The worker's, for the supervisor to show. The coarse clock is right on average. */
    _Atomic uint64_t n_run;
    _Atomic uint64_t queued_ms;
    _Atomic uint64_t ran_ns;

    struct desk desks[];
};

static inline bool board_is_retired(const struct board *board)
{
    return atomic_load(&board->retire) == BOARD_RETIRE;
}

static inline bool board_is_leaving(const struct board *board)
{
    uint32_t retire = atomic_load(&board->retire);

    return retire == BOARD_RETIRE || retire == BOARD_DISMISS;
}

static inline size_t board_size(uint32_t n_desks)
{
    return round_up(offsetof(struct board, desks) + n_desks * sizeof(struct desk),
                    _Alignof(struct board));
}

static inline struct board *board_at(const struct mapping *boards, uint32_t n_desks, uint32_t index)
{
    return (void *)(boards->bytes + index * board_size(n_desks));
}
