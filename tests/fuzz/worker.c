/* The real worker loop, at a lane whose requests and claims the input overwrites whenever the
 * worker would wait. It never exits, a target sees only valid values, and no task starts twice. */
#include "client/station/current.h"
#include "client/task/pool.h"
#include "client/task/recover.h"
#include "client/worker/crew.h"
#include "proto/base/doorbell.h"
#include "proto/lane/supplies.h"
#include "proto/lane/vigil.h"
#include "tests/fuzz/ledger.h"

enum {
    ADMISSION = 2,
    N_USED_SLOTS = 4,
};

enum step {
    LET_RUN,
    SUBMIT,
    CANCEL,
    COLLECT,
    SCRIBBLE_SLOTS,
    SCRIBBLE_ARENA,
    SCRIBBLE_HEADER,
    SCRIBBLE_REASON,
    SCRIBBLE_STOPS,
    SCRIBBLE_CLAIMS,
    STEP_COUNT
};

static struct bytes script;
static struct supplies supplies;
static struct vigil vigil;
static struct ledger ledger;
static tp_pool *pool;

/* The first number says whether tasks are lightweight. */
void fuzz_seeds(void)
{
    seed_script(NULL, "0 1 0 1 1 26 4 0 0 3 1 5 6 0 0 3");
    seed_script(NULL, "1 1 16 2 1 3 5 0 2 0 7 0 1 4 0 3");
    seed_script(NULL, "0 1 10 4 4 40 3 90 5 9 0 1 0 1 0 3 9 264 7 1 0 6 128 7 66 8 0 3 1");
}

/* False once it is the worker's turn. */
static bool take_step(void)
{
    const struct lane *lane = &supplies.lane;
    enum step step = next_small(&script) % STEP_COUNT;
    const struct bytes areas[STEP_COUNT] = {
        [SCRIBBLE_SLOTS] = {(uint8_t *)lane->slots, N_USED_SLOTS * sizeof *lane->slots},
        [SCRIBBLE_ARENA] = {lane->arena, 512},
        [SCRIBBLE_HEADER] = {(uint8_t *)lane->requests,
                             sizeof *lane->requests + sizeof *lane->grants},
        [SCRIBBLE_REASON] = {(uint8_t *)lane->reasons, 64},
        [SCRIBBLE_STOPS] = {(uint8_t *)lane->stops, N_USED_SLOTS * sizeof *lane->stops},
        [SCRIBBLE_CLAIMS] = {(uint8_t *)lane->bells, lane->claims_size},
    };

    if (step == SUBMIT) {
        ledger_submit(&ledger, &script);
    } else if (step == CANCEL) {
        ledger_cancel(&ledger, &script);
    } else if (step == COLLECT) {
        ledger_collect(&ledger);
    } else if (step != LET_RUN) {
        scribble(&script, areas[step].data, areas[step].size);
        ledger.doubts_values |= step == SCRIBBLE_SLOTS || step == SCRIBBLE_ARENA;
        ledger.doubts_starts |= step == SCRIBBLE_SLOTS || step == SCRIBBLE_CLAIMS;
    }
    return step != LET_RUN;
}

/* On the worker's own thread, so it must not pass for one of its tasks. */
static void play_submitter(void)
{
    struct current worker = current;

    current = (struct current){0};
    doorbell_drain(pool->hears_mail);
    while (take_step())
        continue;
    current = worker;
}

STAND_IN(tp_status, wait_once, const struct wait *wait)
{
    wait->listening->set_asleep(wait->listening->subject, true);
    wait->listening->set_asleep(wait->listening->subject, false);
    if (script.size == 0)
        vigil_retire(&vigil, BOARD_DISMISS);
    play_submitter();
    return TP_OK;
}

STAND_IN(void, _exit, int status)
{
    unit_fail(__FILE__, __LINE__, "the worker exits", status ? "in failure" : "");
}

static tp_status echo(tp_context *context, const tp_value *request, tp_value **result)
{
    struct entry *entry = ledger_find(&ledger, context->taken.ticket);

    expect(!entry || !entry->has_started);
    if (entry)
        entry->has_started = true;
    play_submitter();
    expect_valid(request);
    expect(strlen(tp_context_trace_identity(context)) <= TP_MAX_NAME_SIZE);
    expect(tp_context_timeout_remaining(context) >= TP_FOREVER);
    if (tp_context_cancel_reason(context))
        expect_valid(tp_context_cancel_reason(context));
    return tp_value_copy(request, result);
}

static tp_status refuse(tp_context *context, const tp_value *request, UNUSED tp_value **result)
{
    return tp_context_fail_with(context, request, "it fails");
}

static tp_status make(UNUSED tp_context *context, const tp_value *arguments, void **instance)
{
    expect_valid(arguments);
    *instance = malloc(1);
    return TP_OK;
}

static const tp_target targets[] = {{.name = "plain", .run = echo},
                                    {.name = "made", .run = echo, .create = make, .destroy = free},
                                    {.name = "fails", .run = refuse},
                                    {0}};

static void open_lane(struct crew *crew, struct pool_shape shape)
{
    static const tp_target *const lists[] = {targets, NULL};
    Control__Assignment assignment = CONTROL__ASSIGNMENT__INIT;
    struct desk_plan desks;

    assignment.workers = assignment.n_takers = shape.workers;
    assignment.admission = shape.admission;
    assignment.tasks_per_worker = shape.tasks_per_worker;
    assignment.taker = taker_first(0);
    expect_ok(pool_new(&shape, &pool));
    expect_ok(supplies_init(&supplies, (struct lane_shape){shape.workers, shape.admission, 0}));
    expect_ok(desk_plan_init(&desks, shape.tasks_per_worker, shape.admission));
    expect_ok(vigil_init(&vigil, desks, assignment.taker, shape.workers,
                         &supplies.for_workers.fds[WORKER_BOARDS]));
    expect_ok(pool_attach(pool, &(Control__PoolOpened)CONTROL__POOL_OPENED__INIT,
                          &supplies.for_submitter));
    station_init(&crew->station, -1, NULL);
    expect_ok(crew_init(crew, &assignment, &supplies.for_workers, lists));
}

void fuzz_one(struct bytes input)
{
    struct crew crew = {0};

    script = input;
    open_lane(&crew, (struct pool_shape){1, ADMISSION, 1 + next_small(&script) % 2});
    ledger_open(&ledger, pool);
    hand_work(crew.hands);
    crew_deinit(&crew);
    recover_sever(pool);
    ledger_close(&ledger);
    pool_put(pool);
    vigil_deinit(&vigil);
    supplies_deinit(&supplies);
}
