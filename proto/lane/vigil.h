/* The watches over the workers of one process: one, or one for each thread. */
#pragma once

#include "proto/lane/watch.h"

struct vigil {
    struct mapping boards;
    struct watch *watches;
    uint32_t count;
    struct desk_plan desks;
    int64_t rests_until;
};

struct sighting {
    const struct watch *fatal; /* the one for whose cause the process must be killed, or NULL */
    bool has_just_stopped;     /* a task should be woken, to see that it is to stop */
    int64_t look_again_at;
};

/* `*boards` is the descriptor of the new boards, for the workers. */
tp_status vigil_init(struct vigil *vigil, struct desk_plan desks, uint32_t first_taker,
                     uint32_t count, int *boards);
void vigil_deinit(struct vigil *vigil);

struct sighting vigil_look(struct vigil *vigil, const struct watch_rules *rules);

/* With BOARD_RETIRE or BOARD_DISMISS. The caller then rings the workers' bell. */
void vigil_retire(struct vigil *vigil, uint32_t how);

/* Whether every board shows such an order. */
bool vigil_is_leaving(const struct vigil *vigil);

/* The latest of its watches', or 0. */
int64_t vigil_obeyed_at(const struct vigil *vigil);

bool vigil_is_idle(const struct vigil *vigil);
bool vigil_is_fresh(const struct vigil *vigil);
bool vigil_has_ticket(const struct vigil *vigil, uint64_t ticket);

/* In a named pool. The task that a worker is being killed for counts. */
bool vigil_has_task_of(const struct vigil *vigil, uint32_t lane_number);

void vigil_forget_lane(struct vigil *vigil, uint32_t lane_number);

/* Of the task that its first desk has, or had last; else 0. */
uint64_t vigil_last_ticket(const struct vigil *vigil);

/* As watch_trip_fail_fast, for a process that has died. */
bool vigil_trip_fail_fast(const struct vigil *vigil, const struct watch_rules *rules);

/* For a process that has died of SIGSEGV. */
bool vigil_has_overflowed(const struct vigil *vigil, uint64_t *ticket);
