/* What the supervisor makes of boards and slots that may hold anything, on a clock of the input's.
 * It kills for a task only after that task's grace, it never asks to look again at once, and no
 * board that is left busy outlasts a retirement. */
#include "proto/lane/supplies.h"
#include "proto/lane/vigil.h"
#include "tests/fuzz/script.h"

enum {
    N_WORKERS = 2,
    ADMISSION = 3,
    N_USED_SLOTS = 4,
    GRACE_MS = 100,
};

enum step {
    START,
    END,
    PASS_TIME,
    SCRIBBLE_BOARDS,
    SCRIBBLE_SLOTS,
    SCRIBBLE_HEADER,
    SCRIBBLE_CLAIMS,
    STEP_COUNT
};

enum setting {
    IS_NAMED = 1,
    IS_LIGHTWEIGHT = 2,
    HAS_THREADS = 4,
    HAS_RUN_LIMIT = 8,
};

static struct supplies lanes[2]; /* a private pool's and a named pool's */
static int64_t now;

void fuzz_seeds(void)
{
    seed_script(NULL, "0 0 0 0 2 50 1 0 0 1 1 4 170 0 1 2 200");
    seed_script(NULL, "11 0 0 0 0 3 1 2 90 2 90 1 0 3 64 7 9 2 200");
    seed_script(NULL, "4 0 1 2 6 256 7 1 5 128 3 2 4 16 7 5 2 9");
}

STAND_IN(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (clock != CLOCK_MONOTONIC && clock != CLOCK_THREAD_CPUTIME_ID)
        return REAL(clock_gettime)(clock, time);
    *time = clock_timespec(now);
    return 0;
}

static struct watched_lane find_lane(void *lane, uint64_t ticket)
{
    return (struct watched_lane){.lane = lane_number_of(ticket) == 1 ? lane : NULL};
}

static void on_overdue(UNUSED void *lane, uint64_t ticket)
{
    expect(ticket != 0);
}

static struct desk *desk_at(const struct vigil *vigil, size_t index)
{
    return &vigil->watches[index % vigil->count]
                .board->desks[index / vigil->count % vigil->desks.count];
}

static void start_task(const struct lane *lane, struct desk *desk, uint32_t taker, uint64_t ticket)
{
    struct request_slot *slot = lane_slot(lane, ticket);

    *slot = (struct request_slot){
        .sequence = ticket, .lap = lane_lap(lane, ticket), .deadline = NEVER, .group = 1};
    *lane_claim(lane, ticket) = claim_word(lane_lap(lane, ticket), taker);
    desk->state = ticket;
}

static void take_step(struct bytes *input, const struct lane *lane, const struct vigil *vigil)
{
    enum step step = next_small(input) % STEP_COUNT;
    size_t index = step == START || step == END ? next_small(input) : 0;

    if (step == START)
        start_task(lane, desk_at(vigil, index), taker_first(index % vigil->count),
                   lane->first_ticket + next_small(input) % N_USED_SLOTS);
    else if (step == END)
        desk_at(vigil, index)->state = DESK_IDLE;
    else if (step == PASS_TIME)
        now += (int64_t)(next_small(input) % 2000) * MILLISECOND;
    else if (step == SCRIBBLE_BOARDS)
        scribble(input, vigil->boards.bytes, vigil->count * board_size(vigil->desks.count));
    else if (step == SCRIBBLE_SLOTS)
        scribble(input, lane->slots, N_USED_SLOTS * sizeof *lane->slots);
    else if (step == SCRIBBLE_HEADER)
        scribble(input, &lane->requests->n_stops, 3 * sizeof(struct seat_grant));
    else
        scribble(input, lane->bells, lane->claims_size);
}

static void check_sentence(const struct watch *watch, const struct watch_rules *rules)
{
    bool is_doomed = false;

    if (watch->cause == CONTROL__WORKER_ENDED__CAUSE__CORRUPTED)
        return;
    expect(rules->grace_ms >= 0);
    for (uint32_t i = 0; i < watch->desks.count; i++) {
        const struct sitting *sitting = &watch->sittings[i];
        const struct request_slot *slot = lane_slot(rules->subject, watch->ticket);
        is_doomed |= watch->board->desks[i].state == DESK_DOOMED &&
                     sitting->ticket == watch->ticket &&
                     (sitting->stopped_at <= now - rules->grace_ms * MILLISECOND ||
                      (slot->stop & STOP_WITHOUT_GRACE));
    }
    expect(is_doomed);
}

/* When to look again, or 0 once the process is to be killed. */
static int64_t look(struct vigil *vigil, const struct watch_rules *rules)
{
    struct sighting sighting = vigil_look(vigil, rules);

    if (sighting.fatal)
        check_sentence(sighting.fatal, rules);
    else
        expect(sighting.look_again_at > now);
    return sighting.fatal ? 0 : sighting.look_again_at;
}

static bool has_busy_desk(const struct vigil *vigil)
{
    for (size_t i = 0; i < (size_t)vigil->count * vigil->desks.count; i++)
        if (desk_at(vigil, i)->state != DESK_IDLE && desk_at(vigil, i)->state != DESK_FRESH)
            return true;
    return false;
}

static void check_retirement(struct vigil *vigil, struct watch_rules *rules)
{
    int64_t give_up_at = now + 2 * SECOND;

    rules->is_retiring = true;
    vigil_retire(vigil, BOARD_RETIRE);
    for (int64_t look_at; (look_at = look(vigil, rules)) != 0; now = look_at)
        expect(look_at <= give_up_at);
}

static struct lane *fresh_lane(uint32_t number)
{
    struct lane *lane = &lanes[number].lane;

    if (!lane->requests)
        expect_ok(supplies_init(&lanes[number], (struct lane_shape){N_WORKERS, ADMISSION, number}));
    memset(lane->requests, 0, sizeof *lane->requests + N_WORKERS * sizeof *lane->grants);
    memset(lane->slots, 0, N_USED_SLOTS * sizeof *lane->slots);
    memset(lane->bells, 0, lane->claims_size);
    return lane;
}

void fuzz_one(struct bytes input)
{
    uint64_t settings = next_small(&input);
    struct lane *lane = fresh_lane(settings & IS_NAMED);
    struct watch_rules rules = {.grace_ms = settings & HAS_THREADS ? TP_FOREVER : GRACE_MS,
                                .run_limit_ms = settings & HAS_RUN_LIMIT ? 2 * GRACE_MS : 0,
                                .bell = &lane->bells->worker_bell,
                                .lane = settings & IS_NAMED ? NULL : lane,
                                .find_lane = find_lane,
                                .overdue = on_overdue,
                                .subject = lane};
    struct desk_plan desks = {settings & IS_LIGHTWEIGHT ? ADMISSION : 1, settings & IS_LIGHTWEIGHT};
    AUTO(close) int boards = -1;
    struct vigil vigil;
    bool is_alive = true;

    now = SECOND;
    expect_ok(
        vigil_init(&vigil, desks, taker_first(0), settings & HAS_THREADS ? N_WORKERS : 1, &boards));
    for (; is_alive && input.size > 0; is_alive = look(&vigil, &rules) != 0)
        take_step(&input, lane, &vigil);
    expect(!has_busy_desk(&vigil) || (!vigil_is_idle(&vigil) && !vigil_is_fresh(&vigil)));
    if (is_alive && has_busy_desk(&vigil) && !(settings & HAS_THREADS))
        check_retirement(&vigil, &rules);
    if (vigil_trip_fail_fast(&vigil, &rules))
        expect(memmem(lane->groups + 1, ADMISSION * sizeof *lane->groups,
                      &(uint32_t){GROUP_TRIPPED}, sizeof(uint32_t)));
    vigil_deinit(&vigil);
}
