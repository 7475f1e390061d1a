#include "proto/lane/vigil.h"

#include <sys/param.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"

/* Each look at lightweight tasks passes over all of them. With rests in between, cancelling them
 * one by one takes linear time; only a kill comes that much later. */
#define SHORTEST_REST (2 * MILLISECOND)
#define REST_PER_LOOK 20

tp_status vigil_init(struct vigil *vigil, struct desk_plan desks, uint32_t first_taker,
                     uint32_t count, int *boards)
{
    size_t size = count * board_size(desks.count);

    *vigil = (struct vigil){.watches = calloc(count, sizeof *vigil->watches), .desks = desks};
    tp_status status =
        vigil->watches ? memory_new("taskpool-boards", size, boards, NULL) : error_no_memory();
    if (status == TP_OK)
        status = memory_map(&vigil->boards, *boards, 0, size, true);
    for (; status == TP_OK && vigil->count < count; vigil->count++)
        status = watch_init(&vigil->watches[vigil->count],
                            board_at(&vigil->boards, desks.count, vigil->count), desks,
                            first_taker + vigil->count);
    return status;
}

void vigil_deinit(struct vigil *vigil)
{
    memory_unmap(&vigil->boards);
    for (uint32_t i = 0; i < vigil->count; i++)
        watch_deinit(&vigil->watches[i]);
    free(vigil->watches);
    *vigil = (struct vigil){0};
}

static struct sighting look_at_each(struct vigil *vigil, const struct watch_rules *rules)
{
    struct sighting sighting = {.look_again_at = NEVER};

    for (struct watch *watch = vigil->watches; watch < vigil->watches + vigil->count; watch++) {
        struct finding finding = watch_look(watch, rules);
        if (finding.must_kill)
            sighting.fatal = watch;
        sighting.has_just_stopped |= finding.has_just_stopped;
        sighting.look_again_at = clock_earlier(sighting.look_again_at, finding.look_again_at);
    }
    return sighting;
}

struct sighting vigil_look(struct vigil *vigil, const struct watch_rules *rules)
{
    if (!vigil->desks.is_lightweight)
        return look_at_each(vigil, rules);
    if (clock_now() < vigil->rests_until)
        return (struct sighting){.look_again_at = vigil->rests_until};

    int64_t began = clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct sighting sighting = look_at_each(vigil, rules);
    vigil->rests_until =
        clock_now() + SHORTEST_REST + REST_PER_LOOK * (clock_read(CLOCK_THREAD_CPUTIME_ID) - began);
    return sighting;
}

void vigil_retire(struct vigil *vigil, uint32_t how)
{
    for (uint32_t i = 0; i < vigil->count; i++)
        atomic_store(&vigil->watches[i].board->retire, how);
}

bool vigil_is_leaving(const struct vigil *vigil)
{
    for (uint32_t i = 0; i < vigil->count; i++)
        if (!board_is_leaving(vigil->watches[i].board))
            return false;
    return true;
}

int64_t vigil_obeyed_at(const struct vigil *vigil)
{
    int64_t latest = 0;

    for (uint32_t i = 0; i < vigil->count; i++)
        latest = MAX(latest, vigil->watches[i].obeyed_at);
    return latest;
}

/* Whether any desk's state, under the mask, is `wanted`; or with `is_wanted` false is not. */
static bool has_desk(const struct vigil *vigil, uint64_t mask, uint64_t wanted, bool is_wanted)
{
    for (uint32_t i = 0; i < vigil->count; i++)
        for (uint32_t desk = 0; desk < vigil->desks.count; desk++)
            if (((atomic_load(&vigil->watches[i].board->desks[desk].state) & mask) ==
                 (wanted & mask)) == is_wanted)
                return true;
    return false;
}

bool vigil_is_idle(const struct vigil *vigil)
{
    /* The desks come first: a task shows that it awaits room before it leaves its own. */
    if (has_desk(vigil, ~(DESK_FRESH ^ DESK_IDLE), DESK_IDLE, false))
        return false;
    for (uint32_t i = 0; vigil->desks.is_lightweight && i < vigil->count; i++)
        if (atomic_load(&vigil->watches[i].board->awaits_room) == BOARD_AWAITS_ROOM)
            return false;
    return true;
}

bool vigil_is_fresh(const struct vigil *vigil)
{
    return !has_desk(vigil, UINT64_MAX, DESK_FRESH, false);
}

bool vigil_has_ticket(const struct vigil *vigil, uint64_t ticket)
{
    return has_desk(vigil, UINT64_MAX, ticket, true);
}

bool vigil_has_task_of(const struct vigil *vigil, uint32_t lane_number)
{
    for (uint32_t i = 0; i < vigil->count; i++)
        if (lane_number_of(vigil->watches[i].ticket) == lane_number)
            return true;
    return has_desk(vigil, ~(lane_ticket_of(1) - 1), lane_ticket_of(lane_number), true);
}

void vigil_forget_lane(struct vigil *vigil, uint32_t lane_number)
{
    for (uint32_t i = 0; i < vigil->count; i++)
        watch_forget_lane(&vigil->watches[i], lane_number);
}

uint64_t vigil_last_ticket(const struct vigil *vigil)
{
    if (vigil->count == 0)
        return 0;
    const struct desk *desk = &vigil->watches->board->desks[0];
    uint64_t state = atomic_load(&desk->state);

    if (state == DESK_DOOMED)
        return vigil->watches->ticket;
    return state == DESK_IDLE || state == DESK_FRESH ? atomic_load(&desk->ended) : state;
}

bool vigil_trip_fail_fast(const struct vigil *vigil, const struct watch_rules *rules)
{
    bool has_tripped = false;

    for (uint32_t i = 0; i < vigil->count; i++)
        has_tripped |= watch_trip_fail_fast(&vigil->watches[i], rules);
    return has_tripped;
}

bool vigil_has_overflowed(const struct vigil *vigil, uint64_t *ticket)
{
    if (vigil->count == 0 ||
        atomic_load(&vigil->watches->board->has_overflowed) != BOARD_OVERFLOWED)
        return false;
    *ticket = atomic_load(&vigil->watches->board->overflowed_ticket);
    return true;
}
