#include "daemon/bridge/room.h"

#include <sys/param.h>

#define PERIOD (20 * MILLISECOND)
#define BACKLOG_TIME (5 * MILLISECOND)
#define LONGEST_BACKLOG_TIME (100 * MILLISECOND)
#define TIME_TO_USE_CREDIT (10 * MILLISECOND) /* before it may go to another */

enum {
    FEWEST_FOR_A_BACKLOG = 16 /* in a period */
};

static uint64_t done_in(const struct room *room, int64_t time)
{
    if (room->n_ended_before < FEWEST_FOR_A_BACKLOG)
        return 0;
    return room->n_ended_before * (uint64_t)time / PERIOD;
}

int64_t room_measure(struct room *room, struct jobs *jobs, struct pool_state pool,
                     uint32_t tasks_per_worker, int64_t now)
{
    room->places = pool.n_workers * tasks_per_worker;
    if (now - room->period_began >= PERIOD) {
        room->n_ended_before = room->n_ended * PERIOD / (uint64_t)(now - room->period_began);
        room->n_ended = 0;
        room->period_began = now;
        room->is_cramped &= jobs->n_running > 0;
        jobs_hand_back(
            jobs, (uint32_t)MIN(room->places + done_in(room, LONGEST_BACKLOG_TIME), UINT32_MAX));
    }
    room->size = (uint32_t)MIN(room->places + done_in(room, BACKLOG_TIME), pool.admission);
    if (pool.is_closed || room->is_cramped)
        room->size = 0;
    return jobs->n_running > room->places || !list_is_empty(&room->waiting)
               ? room->period_began + PERIOD
               : NEVER;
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
bool room_admit(struct room *room, struct customer *customer)
{
    bool has_credit = customer_credit(customer) > 0;

    customer->n_tasks++;
    if (room->size == 0 || (!has_credit && room->unpromised <= 0))
        return false;
    room->unpromised -= !has_credit;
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
    if (room->unpromised <= 0 || session_is_congested(&customer->session))
        return;
    change_credit(room, customer, (room->unpromised + n_to_go - 1) / n_to_go);
    customer->granted_at = now;
    list_unlink(&customer->waiting_link);
}

static void take_back_credit(struct room *room, struct list *customers, int64_t now)
{
    list_for_each (struct customer, customer, customers, session.link) {
        int64_t credit = (int64_t)customer_credit(customer);
        if (!list_is_empty(&room->waiting) && now - customer->granted_at > TIME_TO_USE_CREDIT)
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
