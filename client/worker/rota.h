/* The lanes that a worker serves: a private pool's one, or those of a named pool's clients in turn.
 *
 * It shows itself awake only at its current lane, and looks at another only after a call in the
 * hall. So an idle client costs it nothing. */
#pragma once

#include "client/station/outbox.h"
#include "client/station/take.h"

/* All that the worker has at one lane. */
struct berth {
    struct post post;
    struct outbox outbox;
    uint64_t cursor;
    uint32_t n_tasks;
    bool is_gone; /* from the roster; it stays for the tasks that it still has */
    bool has_asked_for_room;
    uint32_t asked_at;       /* how far its results had been collected then */
    struct list turn_link;   /* in rota.waiting */
    struct list unread_link; /* in rota.unread */
    struct list untidy_link; /* in rota.untidy */
    bool is_tidy_overdue; /* its results were in the way, and it has asked for them to be collected
                           */

    /* The juggler's. */
    struct runner **by_slot;
    uint64_t n_stops;          /* that it has passed on */
    struct list short_of_room; /* their tasks have ended, and their results do not fit */
    struct list cramped_link;
};

struct rota {
    const struct chair *chair;
    struct hall *hall;     /* NULL in a private pool */
    struct berth *current; /* NULL until a named pool's first call */
    uint32_t n_tasks;      /* of all its berths */
    struct list untidy;    /* those whose memory may be worth giving back */

    const struct roster *roster;
    struct berth **berths; /* by number */
    uint32_t *calls;       /* as they were last seen, like the next */
    uint32_t any_call;
    struct list waiting; /* for their turn */
    struct list unread;  /* that it has left with results still to be collected */
    uint32_t n_served;   /* in this turn */
    int64_t turn_began;
    bool has_rested; /* since its last task, so a call may have woken it and no other */
    void (*on_call)(void *subject, struct berth *berth); /* may be NULL */
    void *subject;
};

/* Call rota_deinit even if it fails. */
tp_status rota_init(struct rota *rota, const struct chair *chair);
void rota_deinit(struct rota *rota);

static inline struct berth *berth_of(const struct post *post)
{
    return container_of(post, struct berth, post);
}

static inline bool berth_can_take(struct berth *berth)
{
    return take_may_succeed(&berth->post, berth->cursor) && outbox_has_room(&berth->outbox);
}

/* Has the submitter collect, once for each time that the results leave no room. */
void berth_ask_for_room(struct berth *berth);

static inline uint32_t rota_any_call(const struct rota *rota, memory_order order)
{
    return atomic_load_explicit(&rota->hall->any_call, order) +
           atomic_load_explicit(&rota->roster->any_call, order);
}

static inline bool rota_has_calls(const struct rota *rota)
{
    return rota->hall && rota_any_call(rota, memory_order_relaxed) != rota->any_call;
}

void rota_hear_calls(struct rota *rota);

/* Whether rota_pick may find anything. */
static inline bool rota_has_work(struct rota *rota)
{
    return (rota->current && berth_can_take(rota->current)) || !list_is_empty(&rota->waiting) ||
           rota_has_calls(rota);
}

void rota_turn(struct rota *rota, int64_t roughly_now);

/* The berth whose turn it is, if it can take a task; else NULL. */
static inline struct berth *rota_pick(struct rota *rota, int64_t roughly_now)
{
    if (rota->hall && (rota_has_calls(rota) || !list_is_empty(&rota->waiting)))
        rota_turn(rota, roughly_now);
    return rota->current && berth_can_take(rota->current) ? rota->current : NULL;
}

/* For the first task after a rest: wakes another worker if some other lane still waits. */
void rota_pass_on_call(struct rota *rota);

void rota_free_berth(struct rota *rota, struct berth *berth);

/* `sleep_number` is as in seat_header.asleep. */
void rota_show_asleep(const struct rota *rota, uint32_t sleep_number);
void rota_show_cpu(const struct rota *rota, int cpu);

/* As a named pool's worker exits: whoever has counted on it must have another. */
void rota_depart(struct rota *rota);

/* After one of its tasks. It may be freed. */
static inline void rota_leave(struct rota *rota, struct berth *berth)
{
    rota->n_tasks--;
    if (berth != rota->current)
        rota_show_asleep(rota, 0);
    if (--berth->n_tasks == 0 && berth->is_gone) {
        rota_free_berth(rota, berth);
        return;
    }
    if (berth != rota->current && !berth->is_gone)
        list_move(&rota->unread, &berth->unread_link);
    if (berth->outbox.arena.used + berth->outbox.arena.touched > ARENA_SMALL_ENOUGH_TO_KEEP) {
        berth->is_tidy_overdue = false;
        list_move(&rota->untidy, &berth->untidy_link);
    }
}

/* Ends the worker if a task has overwritten results, which a submitter would wait for for ever. */
void rota_check_results(struct rota *rota);

/* The second gives back the memory of large results, as far as it has been idle since the first. */
void rota_plan_tidy(struct rota *rota);
void rota_tidy(struct rota *rota);
