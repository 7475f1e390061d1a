#include "proto/lane/watch.h"

#include <stdlib.h>

#include "proto/base/error.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"
#include "proto/lane/hall.h"

/* A worker may hold a ticket that has just been settled, or whose lane has just gone, but only for
 * a moment. If it is longer, a wild write has settled the task, and nobody else would ever stop it.
 */
#define LONGEST_STRAY SECOND

/* One look at a board. */
struct look {
    struct watch *watch;
    const struct watch_rules *rules;
    int64_t now;
    struct finding finding;
    int64_t oldest_obeyed; /* the earliest stop of the tasks that have ended since the last look */
};

tp_status watch_init(struct watch *watch, struct board *board, struct desk_plan desks,
                     uint32_t taker)
{
    *watch = (struct watch){.board = board,
                            .taker = taker,
                            .desks = desks,
                            .sittings = calloc(desks.count, sizeof *watch->sittings)};
    for (uint32_t i = 0; i < desks.count; i++)
        atomic_store_explicit(&board->desks[i].state, DESK_FRESH, memory_order_relaxed);
    atomic_store(&board->alarm, NEVER);
    return watch->sittings ? TP_OK : error_no_memory();
}

void watch_deinit(struct watch *watch)
{
    free(watch->sittings);
}

/* A named pool's client is not trusted to say whether it has issued a ticket. */
static struct watched_lane find_lane(const struct watch_rules *rules, uint64_t ticket)
{
    const struct lane *lane = rules->lane;

    if (!lane)
        return rules->find_lane(rules->subject, ticket);
    bool was_issued =
        ticket >= lane->first_ticket && ticket <= atomic_load(&lane_slot(lane, ticket)->sequence);
    return (struct watched_lane){.lane = was_issued ? lane : NULL};
}

/* The desk's word for the start is taken only as far as it is earlier than our own. */
static struct sitting new_sitting(const struct desk *desk, uint64_t ticket, int64_t now)
{
    int64_t claimed = atomic_load(&desk->started_at);

    return (struct sitting){.ticket = ticket,
                            .started_at = claimed > 0 && claimed < now ? claimed : now,
                            .stopped_at = NEVER,
                            .strayed_at = NEVER};
}

static Control__WorkerEnded__Cause cause_of(bool was_asked, enum stop overdue)
{
    if (was_asked)
        return CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_STOP;
    return overdue == STOP_RUN_LIMIT ? CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_RUN_LIMIT
                                     : CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_DEADLINE;
}

static void sentence(struct look *look, uint64_t ticket, Control__WorkerEnded__Cause cause)
{
    look->watch->ticket = ticket;
    look->watch->cause = cause;
    look->finding.must_kill = true;
}

/* One thread winds its lightweight tasks up one after another. So the grace begins anew for as long
 * as those that were stopped about as early keep ending. */
static int64_t end_of_grace(struct look *look, struct sitting *sitting, int64_t grace_ms)
{
    if (look->watch->desks.is_lightweight && grace_ms > 0) {
        if (look->oldest_obeyed < clock_add_ms(sitting->stopped_at, grace_ms))
            sitting->graced_at = look->now;
        look->finding.look_again_at =
            clock_earlier(look->finding.look_again_at, clock_add_ms(look->now, grace_ms / 4 + 1));
    }
    return clock_add_ms(sitting->graced_at, grace_ms);
}

static void note_obedience(struct look *look)
{
    struct watch *watch = look->watch;

    for (uint32_t i = 0; i < watch->desks.count; i++) {
        struct sitting *sitting = &watch->sittings[i];
        if (sitting->ticket == 0 || sitting->stopped_at == NEVER ||
            atomic_load(&watch->board->desks[i].state) == sitting->ticket)
            continue;
        look->oldest_obeyed = clock_earlier(look->oldest_obeyed, sitting->stopped_at);
        watch->obeyed_at = look->now;
        sitting->ticket = 0;
    }
}

static void doom(struct look *look, struct desk *desk, uint64_t ticket,
                 Control__WorkerEnded__Cause cause, int64_t when)
{
    uint64_t state = ticket;

    /* If the swap fails it has moved on, to a task that we have not seen, and we look again. */
    if (when <= look->now && atomic_compare_exchange_strong(&desk->state, &state, DESK_DOOMED))
        sentence(look, ticket, cause);
    look->finding.look_again_at = clock_earlier(look->finding.look_again_at, when);
}

static void look_at_stray(struct look *look, struct desk *desk, struct sitting *sitting)
{
    sitting->strayed_at = clock_earlier(sitting->strayed_at, look->now);
    doom(look, desk, sitting->ticket, CONTROL__WORKER_ENDED__CAUSE__CORRUPTED,
         sitting->strayed_at + LONGEST_STRAY);
}

static void look_at_task(struct look *look, struct watched_lane found, struct desk *desk,
                         struct sitting *sitting)
{
    static const struct request_slot settled = {.deadline = NEVER};
    const struct watch_rules *rules = look->rules;
    const struct lane *lane = found.lane;
    const struct request_slot *slot = lane_slot(lane, sitting->ticket);

    /* A slot in another lap is another task's. */
    if (atomic_load(&slot->lap) != lane_lap(lane, sitting->ticket)) {
        slot = &settled;
        if (rules->grace_ms >= 0)
            look_at_stray(look, desk, sitting);
    }
    unsigned stop = atomic_load(&slot->stop);
    struct due due =
        request_due(slot, sitting->started_at, request_run_limit(slot, rules->run_limit_ms));
    const _Atomic uint32_t *group = lane_group(lane, slot);
    bool was_asked = stop != STOP_NONE || rules->is_retiring || found.is_closed ||
                     lane_ordered_stop(lane, sitting->ticket) != STOP_NONE ||
                     (group && atomic_load(group) == GROUP_TRIPPED);

    if (sitting->stopped_at == NEVER && (was_asked || due.at <= look->now)) {
        sitting->stopped_at = sitting->graced_at = look->now;
        sitting->cause = cause_of(due.at > look->now, due.stop);
        look->finding.has_just_stopped = true;
        STEP("kill.noticed");
        if (sitting->cause == CONTROL__WORKER_ENDED__CAUSE__OUTLASTED_RUN_LIMIT)
            rules->overdue(rules->subject, sitting->ticket);
    }
    /* Where the kill would take other clients' tasks, no client can waive the grace. */
    bool is_waived =
        (stop & STOP_WITHOUT_GRACE) && (rules->lane || !look->watch->desks.is_lightweight);
    int64_t grace_ms = is_waived && rules->grace_ms > 0 ? 0 : rules->grace_ms;
    doom(look, desk, sitting->ticket, sitting->cause,
         sitting->stopped_at == NEVER ? due.at : end_of_grace(look, sitting, grace_ms));
}

static void look_at_desk(struct look *look, uint32_t index)
{
    struct desk *desk = &look->watch->board->desks[index];
    struct sitting *sitting = &look->watch->sittings[index];
    uint64_t state = atomic_load(&desk->state);

    if (state == DESK_FRESH || state == DESK_IDLE)
        return;
    struct watched_lane found = find_lane(look->rules, state);
    if (!found.lane && (look->rules->lane || state == 0)) {
        sentence(look, 0, CONTROL__WORKER_ENDED__CAUSE__CORRUPTED);
        return;
    }
    if (state != sitting->ticket)
        *sitting = new_sitting(desk, state, look->now);
    if (found.lane)
        look_at_task(look, found, desk, sitting);
    else
        look_at_stray(look, desk, sitting);
}

struct finding watch_look(struct watch *watch, const struct watch_rules *rules)
{
    struct board *board = watch->board;
    struct look look = {
        watch, rules, clock_now(), {.look_again_at = atomic_load(&board->alarm)}, NEVER};

    /* Raised before the desks are read: a task that we then miss will ring for its deadline. */
    if (look.finding.look_again_at <= look.now)
        atomic_store(&board->alarm, look.finding.look_again_at = NEVER);
    if (rules->lane && lane_has_condemned(rules->lane, watch->taker))
        sentence(&look, 0, CONTROL__WORKER_ENDED__CAUSE__CORRUPTED);
    if (watch->desks.is_lightweight)
        note_obedience(&look);
    for (uint32_t i = 0; i < watch->desks.count && !look.finding.must_kill; i++)
        look_at_desk(&look, i);
    /* A submitter that is stopped tells no parked task of a fail-fast flag. */
    if (look.finding.has_just_stopped && watch->desks.is_lightweight) {
        atomic_fetch_add(&board->n_alerts, 1);
        bell_ring(rules->bell, seat_bit(taker_seat(watch->taker)));
    }
    return look.finding;
}

void watch_forget_lane(struct watch *watch, uint32_t lane_number)
{
    for (uint32_t i = 0; i < watch->desks.count; i++) {
        uint64_t ended = atomic_load(&watch->board->desks[i].ended);
        if (lane_number_of(ended) == lane_number)
            (void)atomic_compare_exchange_strong(&watch->board->desks[i].ended, &ended, 0);
        if (lane_number_of(watch->sittings[i].ticket) == lane_number)
            watch->sittings[i].ticket = 0;
    }
}

static bool trip_fail_fast(const struct desk *desk, uint32_t taker, const struct watch_rules *rules)
{
    uint64_t ticket = atomic_load(&desk->state);
    const struct lane *lane = find_lane(rules, ticket).lane;

    if (!lane || atomic_load(&desk->ended) == ticket ||
        atomic_load(lane_claim(lane, ticket)) != claim_word(lane_lap(lane, ticket), taker))
        return false;
    const struct request_slot *slot = lane_slot(lane, ticket);
    _Atomic uint32_t *group = lane_group(lane, slot);
    if (!group || atomic_load(&slot->stop) != STOP_NONE)
        return false;
    atomic_store(group, GROUP_TRIPPED);
    return true;
}

bool watch_trip_fail_fast(const struct watch *watch, const struct watch_rules *rules)
{
    bool has_tripped = false;

    for (uint32_t i = 0; i < watch->desks.count; i++)
        has_tripped |= trip_fail_fast(&watch->board->desks[i], watch->taker, rules);
    return has_tripped;
}
