#include "client/worker/juggler.h"

#include <taskpool/fiber.h>

#include "client/station/current.h"
#include "client/worker/overflow.h"
#include "client/worker/run.h"
#include "proto/base/cleanup.h"
#include "proto/lane/claim.h"

/* Each takes two of the 65,530 mappings that Linux gives a process, whatever pool it is for. */
static _Atomic uint32_t n_stacks;

/* Nobody tells us when another pool, or the program, frees some. */
#define STACK_RETRY_TIME (100 * MILLISECOND)

/* A worker's pool for children is made small enough to fit beside the rest. */
static uint32_t weight_of_a_stack(const struct juggler *juggler)
{
    return juggler->rota->chair->station->is_for_children ? 0 : 1;
}

void juggler_engage(struct runner *runner)
{
    runner->is_idle = false;
    list_move(&runner->juggler->busy, &runner->link);
}

void juggler_disengage(struct runner *runner)
{
    struct juggler *juggler = runner->juggler;

    if (request_is_swollen(&runner->context.request) && !list_is_empty(&juggler->idle))
        request_trim(&runner->context.request);
    list_unlink(&runner->link);
    list_insert_after(&juggler->idle, &runner->link);
    juggler->is_untidy = true;
    runner->is_idle = true;
}

static void go_idle(struct runner *runner)
{
    for (juggler_disengage(runner); runner->is_idle;)
        (void)fiber_park(&runner->fiber, NEVER);
}

static void run(struct fiber *fiber)
{
    struct runner *runner = container_of(fiber, struct runner, fiber);

    for (current.task = &runner->context;; go_idle(runner))
        runner->juggler->serve(runner->juggler, &runner->context);
}

static bool add_runner(struct juggler *juggler)
{
    uint32_t weight = weight_of_a_stack(juggler);
    bool is_exempt = juggler->scheduler.n_fibers == 0 || weight == 0;
    struct fiber *fiber =
        atomic_fetch_add(&n_stacks, weight) < TP_MAX_FIBERS || is_exempt
            ? scheduler_add(&juggler->scheduler, sizeof(struct runner), juggler->serve ? run : NULL)
            : NULL;

    if (!fiber) {
        atomic_fetch_sub(&n_stacks, weight);
        return false;
    }
    struct runner *runner = container_of(fiber, struct runner, fiber);
    uint32_t desk = juggler->n_free_desks > 0 ? juggler->free_desks[--juggler->n_free_desks]
                                              : juggler->n_desks_ever++;
    runner->juggler = juggler;
    runner->is_idle = true;
    list_init(&runner->room_link);
    list_append(&juggler->idle, &runner->link);
    context_init(&runner->context, &juggler->rota->chair->board->desks[desk]);
    return true;
}

static void remove_runner(struct juggler *juggler, struct runner *runner)
{
    juggler->free_desks[juggler->n_free_desks++] =
        (uint32_t)(runner->context.desk - juggler->rota->chair->board->desks);
    request_trim(&runner->context.request);
    list_unlink(&runner->link);
    scheduler_remove(&juggler->scheduler, &runner->fiber);
    atomic_fetch_sub(&n_stacks, weight_of_a_stack(juggler));
}

void juggler_deinit(struct juggler *juggler)
{
    list_for_each (struct runner, runner, &juggler->idle, link)
        remove_runner(juggler, runner);
    scheduler_deinit(&juggler->scheduler);
    free(juggler->free_desks);
}

void juggler_begin(struct juggler *juggler)
{
    fiber_init_home(&juggler->scheduler.home);
    overflow_watch(&juggler->signal_stack);
}

void juggler_end(struct juggler *juggler)
{
    overflow_unwatch(&juggler->signal_stack);
}

static void alert(struct runner *runner)
{
    tp_context *context = runner ? &runner->context : NULL;

    /* The running one is between tasks, and has found a call for another lane. */
    if (!context || &runner->fiber == current.fiber || context->is_alerted ||
        context_stop(context) == STOP_NONE)
        return;
    context->is_alerted = context->is_marked = true;
    if (context->children)
        context->children->alert(context->children);
    fiber_hasten(&runner->fiber);
}

static void alert_all(struct juggler *juggler)
{
    list_for_each (struct runner, runner, &juggler->busy, link)
        alert(runner);
}

/* The log is a ring that the submitter may lap, even as it is read. */
static void follow_stops(struct juggler *juggler, struct berth *berth)
{
    const struct lane *lane = &berth->post.lane;
    uint64_t first = berth->n_stops;

    berth->n_stops = atomic_load_explicit(&lane->requests->n_stops, memory_order_acquire);
    for (uint64_t at = first; berth->n_stops - first < lane->n_slots && at != berth->n_stops; at++)
        alert(berth->by_slot[lane_index(lane, atomic_load(&lane->stops[lane_index(lane, at)]))]);
    if (atomic_load(&lane->requests->n_stops) - first >= lane->n_slots)
        alert_all(juggler);
}

static bool has_room(struct berth *berth)
{
    return berth->is_gone || outbox_has_room(&berth->outbox);
}

static struct berth *find_room(struct juggler *juggler)
{
    list_for_each (struct berth, berth, &juggler->cramped, cramped_link)
        if (has_room(berth))
            return berth;
    return NULL;
}

bool juggler_has_room_again(struct juggler *juggler)
{
    return find_room(juggler) != NULL;
}

static void let_one_publish(struct berth *berth)
{
    struct runner *first = container_of(berth->short_of_room.next, struct runner, room_link);

    list_unlink(&first->room_link);
    if (list_is_empty(&berth->short_of_room))
        list_unlink(&berth->cramped_link);
    fiber_hasten(&first->fiber);
}

void juggler_attend(struct juggler *juggler)
{
    struct rota *rota = juggler->rota;
    uint32_t n_alerts = atomic_load(&rota->chair->board->n_alerts);
    uint32_t retire = atomic_load(&rota->chair->board->retire);

    scheduler_gather(&juggler->scheduler);
    if (rota_has_calls(rota))
        rota_hear_calls(rota);
    if (n_alerts != juggler->n_alerts || retire != juggler->retire)
        alert_all(juggler);
    juggler->n_alerts = n_alerts;
    juggler->retire = retire;
    if (juggler->out_of_stacks_until != 0 && clock_has_passed(juggler->out_of_stacks_until))
        juggler->out_of_stacks_until = 0;
    /* A worker that others keep busy never rests, which is when it would ask. */
    if (rota->current) {
        follow_stops(juggler, rota->current);
        berth_ask_for_room(rota->current);
    }
    list_for_each (struct berth, berth, &juggler->cramped, cramped_link) {
        if (has_room(berth))
            let_one_publish(berth);
        else
            berth_ask_for_room(berth);
    }
}

static void on_call(void *subject, struct berth *berth)
{
    follow_stops(subject, berth);
}

tp_status juggler_init(struct juggler *juggler, struct rota *rota,
                       void (*serve)(struct juggler *juggler, tp_context *context),
                       bool (*is_wanted_at_home)(struct scheduler *scheduler))
{
    const struct chair *chair = rota->chair;

    *juggler =
        (struct juggler){.rota = rota,
                         .serve = serve,
                         .free_desks = calloc(chair->station->desks.count, sizeof(uint32_t))};
    rota->on_call = on_call;
    rota->subject = juggler;
    scheduler_init(&juggler->scheduler, chair->station->bell, seat_bit(taker_seat(chair->taker)),
                   is_wanted_at_home);
    list_init(&juggler->idle);
    list_init(&juggler->busy);
    list_init(&juggler->cramped);
    if (!juggler->free_desks)
        return error_no_memory();
    if (!add_runner(juggler))
        return error_system(TP_RESOURCE_EXHAUSTED, "cannot map a stack for lightweight tasks");
    return TP_OK;
}

struct runner *juggler_find_idle(struct juggler *juggler)
{
    if (!list_is_empty(&juggler->idle) || add_runner(juggler))
        return container_of(juggler->idle.next, struct runner, link);
    juggler->out_of_stacks_until = clock_now() + STACK_RETRY_TIME;
    return NULL;
}

void juggler_start_runner(struct juggler *juggler)
{
    struct runner *runner = juggler_find_idle(juggler);

    if (!runner)
        return;
    juggler_engage(runner);
    scheduler_run(&juggler->scheduler, &runner->fiber);
}

bool juggler_may_publish(struct runner *runner)
{
    tp_context *context = &runner->context;
    struct berth *berth = berth_of(context->post);

    /* Only its turn ends the wait. */
    if (!list_is_empty(&runner->room_link))
        return false;
    if (has_room(berth))
        return true;
    /* A task that has ended must not be killed for a submitter that is slow to collect. */
    if (!runner->awaits_room) {
        runner->awaits_room = true;
        runner->juggler->n_awaiting_room++;
        atomic_store(&context->post->board->awaits_room, BOARD_AWAITS_ROOM);
        take_clear_desk(context->desk, context->taken.ticket);
    }
    berth_ask_for_room(berth);
    list_move(&runner->juggler->cramped, &berth->cramped_link);
    list_append(&berth->short_of_room, &runner->room_link);
    return false;
}

static void trim(struct runner *runner)
{
    if (runner->is_used)
        fiber_trim(&runner->fiber);
    runner->is_used = false;
}

void juggler_tidy(struct juggler *juggler)
{
    juggler->is_untidy = false;
    list_for_each (struct runner, runner, &juggler->busy, link)
        trim(runner);
    list_for_each (struct runner, runner, &juggler->idle, link) {
        if (&runner->link != juggler->idle.next) {
            remove_runner(juggler, runner);
        } else {
            request_trim(&runner->context.request);
            trim(runner);
        }
    }
}

static void run_revived(struct fiber *fiber)
{
    struct runner *runner = container_of(fiber, struct runner, fiber);

    current.task = &runner->context;
    run_fail_for_lost_thread(&runner->context);
    juggler_forget_task(runner->juggler, &runner->context);
    rota_leave(runner->juggler->rota, berth_of(runner->context.post));
    run(fiber);
}

void juggler_revive(struct juggler *juggler)
{
    struct fiber *fiber = current.fiber;

    current = (struct current){0};
    error_switch(&fiber->error, &juggler->scheduler.home.error);
    fiber->start = run_revived;
    fiber_hasten(fiber);
}
