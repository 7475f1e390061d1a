/* The library with its thread, while the input plays the supervisor and the workers: frames about a
 * pool, mail, claims, and results that are honest, forged or overwritten. Each task ends once, with
 * a completion that is well made, and that is true for as long as nothing was forged. */
#include "client/runtime/runtime.h"
#include "client/station/outbox.h"
#include "client/task/errands.h"
#include "client/task/preview.h"
#include "client/task/results.h"
#include "proto/lane/supplies.h"
#include "tests/fuzz/ledger.h"

enum {
    N_WORKERS = 2,
    ADMISSION = 4,
};

enum step {
    SUBMIT,
    TAKE,
    PUBLISH,
    COLLECT,
    FRAME,
    FORGE,
    CANCEL,
    MAIL,
    SCRIBBLE_RESULTS,
    SCRIBBLE_ARENA,
    SCRIBBLE_CLAIMS,
    STEP_COUNT
};

struct worker {
    struct post post;
    struct outbox outbox;
    struct entry *task;
};

static tp_runtime *runtime;
static struct wire supervisor;
static struct supplies supplies;
static uint64_t pool_number;
static struct station station;
static struct worker workers[N_WORKERS];
static struct ledger ledger;

/* The first number says whether the pool is a named one. Each step names a worker. */
void fuzz_seeds(void)
{
    static const char *const scripts[] = {
        "0 0 0 0 4 0 0 1 6 1 0 0 1 1 1 2 1 2 0 3 0",
        "0 0 0 1 1 0 0 1 2 1 0 0 4 0 { worker_ended { taker 0x10000 n_takers 1 signal 9 pid 7 "
        "exit_status 1 stderr_tail 'oh } } 6 0 1 4 0 { shutting_down { } }",
        "1 4 0 { worker_ready { taker 0x10000 n_takers 2 } } 0 0 1 2 1 1 0 4 0 { overdue { ticket "
        "0x8000000000040 } } 4 0 { cancelled { ticket 0x8000000000040 } } 5 1 1 0 6 2 104 105 3 0",
        "0 0 0 0 5 1 0 0 2 0 8 0 288 3 200 9 0 3 0 1 3 0 0 0 0 0 10 0 264 7 0 7 0 2 65",
        "0 0 0 0 5 1 0 0 2 0 9 0 3 0 1 3 0",
    };

    for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
        seed_script(&control__frame__descriptor, scripts[i]);
}

/* The supervisor's answers to what the library sends it. */
STAND_IN(tp_status, wire_send, UNUSED struct wire *wire, Control__Frame frame,
         UNUSED const struct descriptors *passed)
{
    AUTO(close) int hall = -1;
    Control__PoolOpened opened = CONTROL__POOL_OPENED__INIT;
    Control__Frame answer = CONTROL_SIGNAL(POOL_CLOSED, pool_closed);
    struct descriptors given = supplies.for_submitter;
    bool opens = frame.call == 0 && frame.body_case != CONTROL__FRAME__BODY_CLOSE_POOL;

    opened.lane_number = supplies.lane.number;
    opened.admission = ADMISSION;
    if (opens)
        answer = CONTROL_FRAME(POOL_OPENED, pool_opened, &opened);
    if (frame.body_case == CONTROL__FRAME__BODY_ATTACH_POOL) {
        expect_ok(memory_new("hall", sizeof(struct hall), &hall, NULL));
        given.fds[given.count++] = hall;
    }
    answer.call = frame.call;
    pool_number = answer.pool = frame.pool ?: pool_number;
    return REAL(wire_send)(&supervisor, answer, opens ? &given : NULL);
}

/* Returns once the library thread has acted on it. */
static void send_frame(struct bytes *input)
{
    Control__Frame *frame = next_message(input, &control__frame__descriptor);
    struct link *link;

    frame->pool = pool_number;
    frame->call = 0;
    expect_ok(REAL(wire_send)(&supervisor, *frame, NULL));
    control__frame__free_unpacked(frame, NULL);
    expect_ok(runtime_own_link(runtime, &link));
    expect_ok(link_call(link, &CONTROL_SIGNAL(DONE, done), NULL, NULL));
    link_put(link);
}

/* As whichever worker the submitter has given the seat to. */
static void take_seat(struct worker *worker, uint32_t seat)
{
    const struct lane *lane = &supplies.lane;
    uint32_t taker = (uint32_t)(lane->grants[seat].collecting >> 32);

    if (worker->post.station && worker->post.taker == taker)
        return;
    outbox_deinit(&worker->outbox);
    *worker = (struct worker){.post = {.station = &station,
                                       .taker = taker,
                                       .lane = *lane,
                                       .area = lane_seat_area(lane, &lane->results_mapping, seat),
                                       .grant = &lane->grants[seat]}};
    expect_ok(outbox_init(&worker->outbox, &worker->post));
}

static void take_task(struct worker *worker, struct entry *entry)
{
    const struct lane *lane = &supplies.lane;
    uint64_t ticket = entry ? entry->task->ticket : 0;
    uint64_t vacant = lane_slot(lane, ticket)->vacant;

    if (ticket == 0 || worker->post.taker == 0 || !outbox_has_room(&worker->outbox) ||
        !atomic_compare_exchange_strong(lane_claim(lane, ticket), &vacant,
                                        claim_word(lane_lap(lane, ticket), worker->post.taker)))
        return;
    *lane_holding(lane, &worker->post.area, ticket, false) =
        holding_word(ticket, worker->post.taker);
    entry->has_started = true;
    worker->task = entry;
}

static tp_value next_forgery(struct bytes *input)
{
    uint8_t tag = (uint8_t)next_number(input, 1);
    struct bytes payload = next_bytes(input, next_number(input, 1));

    return (tp_value){.tag = tag, .payload = payload.data, .size = (uint32_t)payload.size};
}

/* With a sum that is right. */
static void forge_result(struct worker *worker, struct bytes *input)
{
    enum outcome outcome = next_number(input, 1);
    enum stop stop = next_number(input, 1);
    tp_value value = next_forgery(input);
    struct result_failure failure = {0};

    outbox_put_value(&worker->outbox, &value);
    if (outcome_has_failure(outcome)) {
        value = next_forgery(input);
        scribble(input, &failure, offsetof(struct result_failure, message) + 8);
        outbox_put_failure(&worker->outbox, &failure, &value);
    }
    outbox_publish(&worker->outbox, worker->task->task->ticket, outcome, stop, 0);
    ledger.doubts_values = ledger.doubts_starts = true;
}

static void publish_result(struct worker *worker, tp_pool *pool)
{
    const struct entry *entry = STEAL(worker->task);
    uint32_t seat = (uint32_t)(worker - workers);

    outbox_put_value(&worker->outbox, entry->value);
    /* As a thread that waits would. */
    pool_lock(pool);
    if (seat < pool->n_seats)
        preview_advance(&pool->seats[seat]);
    pool_unlock(pool);
    outbox_publish(&worker->outbox, entry->task->ticket, OUTCOME_SUCCEEDED, STOP_NONE, 0);
}

static void overwrite(struct bytes *input, enum step step, const struct seat_area *area)
{
    if (step == SCRIBBLE_RESULTS)
        scribble(input, area->header, sizeof *area->header + ADMISSION * sizeof *area->entries);
    else if (step == SCRIBBLE_ARENA)
        scribble(input, area->arena, 2 * sizeof(struct result_failure));
    else
        scribble(input, supplies.lane.bells, supplies.lane.claims_size);
    ledger.doubts_values |= step == SCRIBBLE_RESULTS;
    ledger.doubts_starts |= step != SCRIBBLE_ARENA;
}

static void take_step(struct bytes *input, tp_pool *pool)
{
    enum step step = next_small(input) % STEP_COUNT;
    uint32_t seat = next_small(input) % N_WORKERS;
    struct worker *worker = &workers[seat];

    take_seat(worker, seat);
    bool can_publish = worker->task && outbox_has_room(&worker->outbox);
    if (step == SUBMIT)
        ledger_submit(&ledger, input);
    else if (step == TAKE)
        take_task(worker, ledger_pick(&ledger, input));
    else if (step == PUBLISH && can_publish)
        publish_result(worker, pool);
    else if (step == FORGE && can_publish)
        forge_result(worker, input);
    else if (step == COLLECT)
        ledger_collect(&ledger);
    else if (step == FRAME)
        send_frame(input);
    else if (step == CANCEL)
        ledger_cancel(&ledger, input);
    else if (step >= SCRIBBLE_RESULTS)
        overwrite(input, step, &worker->post.area);
    if (step == MAIL) {
        struct mail mail = {.kind = next_small(input)};
        mail.ticket = next_small(input);
        (void)send(supplies.for_workers.fds[WORKER_RINGS_MAIL], &mail, sizeof mail, MSG_DONTWAIT);
        errands_on_mail(pool);
    }
}

static void connect_runtime(void)
{
    int ends[2];

    closefrom(CONTROL_FD);
    expect(passing_new_pair(SOCK_STREAM, ends) == TP_OK && ends[0] == CONTROL_FD);
    wire_init(&supervisor, ends[1]);
    expect_ok(wire_send_hello(&supervisor));
    expect_ok(runtime_new_connected(&runtime));
}

void fuzz_one(struct bytes input)
{
    const tp_pool_options options = {.size = sizeof options, .flags = TP_POOL_BUILTIN};
    uint32_t number = next_small(&input) % 2;
    struct lane *lane = &supplies.lane;
    tp_pool *pool;

    if (!runtime)
        connect_runtime();
    expect_ok(supplies_init(&supplies, (struct lane_shape){N_WORKERS, ADMISSION, number}));
    expect_ok(lane_map_results(lane, &lane->results_mapping,
                               supplies.for_workers.fds[WORKER_RESULTS], 0, N_WORKERS, true));
    expect_ok(number == 0 ? tp_pool_process(runtime, N_WORKERS, ADMISSION, &options, &pool)
                          : tp_pool_attach(runtime, "p", &pool));
    ledger_open(&ledger, pool);
    while (input.size > 0)
        take_step(&input, pool);
    expect_ok(tp_pool_close(pool));
    ledger_close(&ledger);
    for (size_t i = 0; i < N_WORKERS; i++)
        outbox_deinit(&workers[i].outbox);
    memset(workers, 0, sizeof workers);
    supplies_deinit(&supplies);
}
