#include "daemon/bridge/room.h"

#include <sys/param.h>

#define PERIOD (20 * MILLISECOND)
#define PATIENCE (100 * MILLISECOND) /* with a job that stays queued, or with an old pace */
#define TIME_TO_USE_CREDIT (10 * MILLISECOND) /* before it may go to another */

enum {
    FEWEST_FOR_A_PACE = 16,
    FASTEST_GROWTH = 8,
};

void room_init(struct room *room)
{
    *room = (struct room){.queue_look_at = NEVER};
    list_init(&room->waiting);
}

/* Only time with work in hand counts, or a slow link would pass for a slow pool. */
static void measure_pace(struct room *room, bool is_busy, int64_t now)
{
    bool has_pace = room->n_ended >= FEWEST_FOR_A_PACE && now - room->period_began >= PERIOD;
    bool has_paused = now - room->measured_at > PATIENCE;

    if (room->was_busy)
        room->busy_time += now - room->measured_at;
    if (room->was_busy || is_busy || has_paused)
        room->measured_at = now;
    room->was_busy = is_busy;
    if (!has_pace && !has_paused && room->busy_time < 2 * PATIENCE)
        return;
    room->backlog =
        has_pace && !has_paused
            ? room->n_ended * PERIOD / (uint64_t)MAX(room->busy_time, PERIOD / FASTEST_GROWTH)
            : 0;
    room->n_ended = 0;
    room->busy_time = 0;
    room->period_began = now;
}

int64_t room_measure(struct room *room, struct jobs *jobs, struct pool_state pool,
                     uint32_t tasks_per_worker, int64_t now)
{
    measure_pace(room, jobs->n_running > 0, now);
    room->places = pool.n_workers * tasks_per_worker;
    room->size = (uint32_t)MIN(room->places + room->backlog, pool.admission);
    if (pool.is_closed || room->is_backed_up || now < room->shut_until)
        room->size = 0;
    return list_is_empty(&room->waiting) ? NEVER : now + PERIOD;
}

static bool has_queued_job(const struct customer *customer, const struct job *first_queued)
{
    list_for_each (struct job, job, &customer->jobs, owners_link)
        if (!job_comes_before(job, first_queued))
            return true;
    return false;
}

int64_t room_look_at_queue(struct room *room, struct jobs *jobs, struct list *customers,
                           int64_t now)
{
    if (now < room->queue_look_at && !room->is_backed_up)
        return room->queue_look_at;

    const struct job *first = jobs_first_queued(jobs);
    room->is_backed_up = first && now - first->submitted_at >= PATIENCE;
    list_for_each (struct customer, customer, customers, session.link) {
        bool is_backed_up = room->is_backed_up && has_queued_job(customer, first);
        customer->session.owes_word |= is_backed_up != customer->is_backed_up;
        customer->is_backed_up = is_backed_up;
    }
    return room->queue_look_at = first ? MAX(first->submitted_at + PATIENCE, now + PERIOD) : NEVER;
}

void room_hand_back(struct room *room, struct customer *customer, int64_t now)
{
    list_for_each (struct job, job, &customer->jobs, owners_link)
        if (jobs_withdraw(job))
            room_note_refusal(room, now);
}

void room_note_refusal(struct room *room, int64_t now)
{
    room->shut_until = now + PATIENCE;
}

/* One that has credit has not heard of it yet, or thinks it stale. */
void room_note_want(struct room *room, struct customer *customer)
{
    if (customer_credit(customer) > 0)
        customer->session.owes_word = true;
    else if (list_is_empty(&customer->waiting_link))
        list_append(&room->waiting, &customer->waiting_link);
}

/* Its credit may have been taken back while the task was on its way. */
bool room_admit(struct room *room, struct customer *customer, int64_t now)
{
    bool has_credit = customer_credit(customer) > 0;

    customer->n_tasks++;
    if (!has_credit)
        customer->slowness = MIN(now - customer->granted_at, PATIENCE);
    if (room->size == 0 || (!has_credit && room->unpromised <= 0))
        return false;
    room->unpromised -= !has_credit;
    room->queue_look_at = clock_earlier(room->queue_look_at, now + PATIENCE);
    return true;
}

static void change_credit(struct room *room, struct customer *customer, int64_t change)
{
    customer->limit = customer->n_tasks + customer_credit(customer) + (uint64_t)change;
    customer->highest_limit = MAX(customer->highest_limit, customer->limit);
    customer->session.owes_word |= change != 0;
    room->unpromised -= change;
}

static void grant(struct room *room, struct customer *customer, int64_t n_to_go, int64_t now)
{
    if (room->unpromised <= 0 || n_to_go <= 0 || session_is_congested(&customer->session))
        return;
    change_credit(room, customer, (room->unpromised + n_to_go - 1) / n_to_go);
    customer->granted_at = now;
    list_unlink(&customer->waiting_link);
}

/* A task that has begun to arrive keeps its own. */
static void take_back_credit(struct room *room, struct list *customers, int64_t now)
{
    list_for_each (struct customer, customer, customers, session.link) {
        int64_t credit = (int64_t)customer_credit(customer);
        credit -= credit > 0 && evbuffer_get_length(customer->session.incoming) > 0;
        if (!list_is_empty(&room->waiting) &&
            now - customer->granted_at > TIME_TO_USE_CREDIT + 2 * customer->slowness)
            change_credit(room, customer, -credit);
        else if (room->unpromised < 0)
            change_credit(room, customer, -MIN(credit, -room->unpromised));
    }
}

void room_share(struct room *room, struct list *customers, uint32_t n_running, int64_t now)
{
    int64_t n_waiting = 0;
    int64_t n_served = 0;

    room->unpromised = (int64_t)room->size - n_running;
    list_for_each (struct customer, customer, customers, session.link) {
        room->unpromised -= (int64_t)customer_credit(customer);
        n_waiting += !list_is_empty(&customer->waiting_link);
        n_served += customer->was_served;
    }
    take_back_credit(room, customers, now);
    list_for_each (struct customer, customer, &room->waiting, waiting_link)
        grant(room, customer, n_waiting--, now);
    list_for_each (struct customer, customer, customers, session.link) {
        if (customer->was_served)
            grant(room, customer, n_served--, now);
        customer->was_served = false;
    }
}
