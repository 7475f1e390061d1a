#include "client/worker/rota.h"

#include <sched.h>
#include <sys/param.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"

enum {
    /* A turn is one task; or up to this many tiny ones, since a change of lanes costs more than
     * each. */
    LONGEST_TURN = 16,
};

#define AWAY UINT32_MAX /* as the number of a sleep */

void rota_free_berth(struct rota *rota, struct berth *berth)
{
    list_unlink(&berth->turn_link);
    list_unlink(&berth->unread_link);
    list_unlink(&berth->untidy_link);
    list_unlink(&berth->cramped_link);
    outbox_deinit(&berth->outbox);
    station_put_lane(rota->chair->station, berth->post.mapped);
    free(berth->by_slot);
    free(berth);
}

/* Takes the caller's use of the lane. NULL without memory. */
static struct berth *berth_new(struct rota *rota, struct mapped_lane *mapped)
{
    const struct chair *chair = rota->chair;
    const struct station *station = chair->station;
    const struct lane *lane = &mapped->lane;
    struct berth *berth = malloc(sizeof *berth);

    if (!berth) {
        station_put_lane(chair->station, mapped);
        return NULL;
    }
    *berth = (struct berth){.post = {.station = chair->station,
                                     .board = chair->board,
                                     .taker = chair->taker,
                                     .lane = *lane,
                                     .area = lane_seat_area(lane, &lane->results_mapping,
                                                            chair->taker - station->first_taker),
                                     .grant = &lane->grants[taker_seat(chair->taker)],
                                     .mapped = mapped},
                            .cursor = lane->first_ticket,
                            .by_slot = station->desks.is_lightweight
                                           ? calloc(lane->n_slots, sizeof(struct runner *))
                                           : NULL,
                            .n_stops = atomic_load(&lane->requests->n_stops)};
    list_init(&berth->turn_link);
    list_init(&berth->unread_link);
    list_init(&berth->untidy_link);
    list_init(&berth->short_of_room);
    list_init(&berth->cramped_link);
    if (outbox_init(&berth->outbox, &berth->post) == TP_OK &&
        (berth->by_slot || !station->desks.is_lightweight))
        return berth;
    rota_free_berth(rota, berth);
    return NULL;
}

static uint32_t calls_to(const struct rota *rota, uint32_t number)
{
    return atomic_load_explicit(&rota->hall->calls[number], memory_order_acquire) +
           atomic_load_explicit(&rota->roster->calls[number], memory_order_acquire);
}

tp_status rota_init(struct rota *rota, const struct chair *chair)
{
    *rota = (struct rota){.chair = chair, .hall = station_hall(chair->station)};
    list_init(&rota->untidy);
    list_init(&rota->waiting);
    list_init(&rota->unread);
    if (!rota->hall) {
        rota->current = berth_new(rota, &chair->station->own);
        rota_show_asleep(rota, 0);
        return rota->current ? TP_OK : error_no_memory();
    }
    rota->roster = (void *)chair->station->roster.bytes;
    rota->berths = calloc(N_LANE_NUMBERS, sizeof(struct berth *));
    rota->calls = calloc(N_LANE_NUMBERS, sizeof *rota->calls);
    if (!rota->berths || !rota->calls)
        return error_no_memory();
    /* A client that has tasks calls when it hears that we are ready. */
    rota->any_call = rota_any_call(rota, memory_order_seq_cst);
    for (uint32_t i = 0; i < N_LANE_NUMBERS; i++)
        rota->calls[i] = calls_to(rota, i);
    return TP_OK;
}

void rota_deinit(struct rota *rota)
{
    if (!rota->hall && rota->current)
        rota_free_berth(rota, rota->current);
    for (size_t i = 0; rota->berths && i < N_LANE_NUMBERS; i++)
        if (rota->berths[i])
            rota_free_berth(rota, rota->berths[i]);
    free(rota->berths);
    free(rota->calls);
}

void rota_show_asleep(const struct rota *rota, uint32_t sleep_number)
{
    if (!rota->current)
        return;
    /* A task of another lane may take the thread at any moment, so nobody must count on it. */
    if (sleep_number == 0 && rota->n_tasks > rota->current->n_tasks)
        sleep_number = AWAY;
    /* Releases the bell's count, which was read before. */
    atomic_store_explicit(&rota->current->post.area.header->asleep,
                          seat_asleep(rota->chair->taker, sleep_number), memory_order_release);
}

void rota_show_cpu(const struct rota *rota, int cpu)
{
    _Atomic int32_t *shown = rota->current ? &rota->current->post.area.header->cpu : NULL;

    /* Only on a change, since the submitter reads this line at every submit. */
    if (shown && atomic_load_explicit(shown, memory_order_relaxed) != cpu)
        atomic_store_explicit(shown, cpu, memory_order_relaxed);
}

void berth_ask_for_room(struct berth *berth)
{
    bool has_room = outbox_has_room(&berth->outbox);

    if (!has_room && berth->outbox.is_granted &&
        (!berth->has_asked_for_room || berth->asked_at != berth->outbox.collected))
        post_notify(&berth->post, MAIL_COLLECT);
    berth->has_asked_for_room = !has_room && berth->outbox.is_granted;
    berth->asked_at = berth->outbox.collected;
}

static void strike_off(struct rota *rota, struct berth *berth)
{
    rota->berths[berth->post.lane.number] = NULL;
    if (rota->current == berth)
        rota->current = NULL;
    list_unlink(&berth->turn_link);
    list_unlink(&berth->unread_link);
    berth->is_gone = true;
    if (berth->n_tasks == 0)
        rota_free_berth(rota, berth);
}

static void hear_call(struct rota *rota, uint32_t number)
{
    struct station *station = rota->chair->station;
    uint32_t serial = atomic_load(&rota->roster->serials[number]);

    if (rota->berths[number] && rota->berths[number]->post.mapped->serial != serial)
        strike_off(rota, rota->berths[number]);
    struct mapped_lane *mapped =
        serial != 0 && !rota->berths[number] ? station_get_lane(station, number) : NULL;
    if (mapped && !(rota->berths[number] = berth_new(rota, mapped)))
        (void)station_mail(station, MAIL_NO_MEMORY, lane_ticket_of(number), -1);

    struct berth *berth = rota->berths[number];
    if (berth && berth != rota->current && list_is_empty(&berth->turn_link))
        list_append(&rota->waiting, &berth->turn_link);
    if (berth && rota->on_call)
        rota->on_call(rota->subject, berth);
}

void rota_hear_calls(struct rota *rota)
{
    rota->any_call = rota_any_call(rota, memory_order_seq_cst);
    uint32_t n_numbers = MIN(atomic_load(&rota->roster->n_numbers), N_LANE_NUMBERS);
    uint32_t number = rota->chair->station->last_served;
    for (uint32_t i = 1; i < n_numbers; i++) {
        number = number + 1 < n_numbers ? number + 1 : 1;
        uint32_t calls = calls_to(rota, number);
        if (calls != rota->calls[number]) {
            rota->calls[number] = calls;
            hear_call(rota, number);
        }
    }
}

/* Its client may have counted on us, and then nobody else has been called. */
static void leave_current(struct rota *rota)
{
    struct berth *berth = rota->current;

    rota_show_asleep(rota, AWAY);
    STEP("turn.left");
    /* Pairs with the submitter's fence between publishing and calling the roll. */
    atomic_thread_fence(memory_order_seq_cst);
    outbox_end_naps(&berth->outbox);
    list_move(&rota->unread, &berth->unread_link);
    if (!take_may_succeed(&berth->post, berth->cursor))
        return;
    list_append(&rota->waiting, &berth->turn_link);
    hall_call_one(rota->hall, berth->post.lane.number);
}

void rota_depart(struct rota *rota)
{
    if (rota->current)
        leave_current(rota);
    bell_ring(&rota->hall->bell, BELL_ALL);
}

void rota_turn(struct rota *rota, int64_t roughly_now)
{
    if (rota_has_calls(rota))
        rota_hear_calls(rota);
    if (rota->current && ++rota->n_served < LONGEST_TURN && roughly_now == rota->turn_began &&
        berth_can_take(rota->current))
        return;
    while (!list_is_empty(&rota->waiting)) {
        struct berth *next = container_of(rota->waiting.next, struct berth, turn_link);
        list_unlink(&next->turn_link);
        /* Its client calls again when it has collected, or has granted us the seat. */
        if (!berth_can_take(next)) {
            berth_ask_for_room(next);
            continue;
        }
        if (rota->current)
            leave_current(rota);
        rota->current = next;
        rota->n_served = 0;
        rota->turn_began = roughly_now;
        rota_show_cpu(rota, sched_getcpu());
        rota_show_asleep(rota, 0);
        return;
    }
}

void rota_pass_on_call(struct rota *rota)
{
    rota->has_rested = false;
    list_for_each (struct berth, berth, &rota->waiting, turn_link) {
        if (take_may_succeed(&berth->post, berth->cursor)) {
            hall_call_one(rota->hall, berth->post.lane.number);
            return;
        }
    }
}

static void check_results(struct berth *berth)
{
    if (!outbox_is_intact(&berth->outbox))
        station_desert("a task has overwritten the results of earlier tasks");
    if (berth->outbox.collected == berth->outbox.position)
        list_unlink(&berth->unread_link);
}

void rota_check_results(struct rota *rota)
{
    if (rota->current)
        check_results(rota->current);
    list_for_each (struct berth, berth, &rota->unread, unread_link)
        check_results(berth);
}

void rota_plan_tidy(struct rota *rota)
{
    list_for_each (struct berth, berth, &rota->untidy, untidy_link)
        berth->outbox.arena.recent = 0;
}

/* False once there is nothing more to do for it. */
static bool tidy(struct berth *berth)
{
    struct arena *arena = &berth->outbox.arena;
    bool was_overdue = berth->is_tidy_overdue;

    outbox_reclaim(&berth->outbox);
    arena_trim(arena);
    berth->is_tidy_overdue = arena->used > ARENA_SMALL_ENOUGH_TO_KEEP;
    if (berth->is_tidy_overdue && !was_overdue)
        post_notify(&berth->post, MAIL_COLLECT);
    return arena->touched > ARENA_SMALL_ENOUGH_TO_KEEP || (berth->is_tidy_overdue && !was_overdue);
}

void rota_tidy(struct rota *rota)
{
    list_for_each (struct berth, berth, &rota->untidy, untidy_link)
        if (!tidy(berth))
            list_unlink(&berth->untidy_link);
}
