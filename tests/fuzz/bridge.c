/* A caller's bridge and a host's, in one process, with the input as the network between them. It
 * delivers, drops, repeats, delays and damages their messages. */
#include <sched.h>

#include <taskpool.h>

#include "daemon/bridge/caller.h"
#include "daemon/bridge/export.h"
#include "daemon/bridge/uplink.h"
#include "proto/base/clock.h"
#include "tests/fuzz/script.h"

enum {
    CALLER = FIRST_BRIDGE_ID,
    HOST,
    MOST_ERRANDS = 16,
    MOST_MESSAGES = 256,
    LEASE_MS = 60000,
};

enum move {
    ADD,
    STOP,
    DELIVER,
    DROP,
    REPEAT,
    DELAY,
    DAMAGE,
    REPLACE,
    CUT,
    MOVE_COUNT
};

static struct trial {
    struct errand errand;
    tp_value *request;
    char trace[2]; /* 'a' + its index */
    int n_ends;
    _Atomic int n_runs;
} trials[MOST_ERRANDS];
static size_t n_trials;

static struct parcel {
    uint64_t to;
    struct bytes bytes;
} parcels[MOST_MESSAGES];
static size_t first_parcel, n_parcels;

static struct bulletin bulletins[2];
static tp_pool *pool;
static uint64_t speaker;
static bool is_damaged;

uint64_t uplink_id(void)
{
    return speaker;
}

size_t uplink_largest_message(void)
{
    return 512;
}

void uplink_publish(uint64_t address, const void *bytes, size_t size)
{
    expect(size <= uplink_largest_message());
    if (n_parcels < MOST_MESSAGES)
        parcels[n_parcels++] = (struct parcel){
            address == ANY_HOST || address == HOST ? HOST : CALLER, copy_of(bytes, size)};
}

bool uplink_has_news(void)
{
    return false;
}

int64_t uplink_attend(void)
{
    return NEVER;
}

void uplink_notice(UNUSED const char *format, ...)
{
}

static tp_status run(tp_context *context, const tp_value *request, UNUSED tp_value **result)
{
    size_t index = (size_t)(*tp_context_trace_identity(context) - 'a');

    if (index < MOST_ERRANDS)
        trials[index].n_runs++;
    (void)tp_context_reply(context, request);
    return index % 3 == 2 ? tp_context_fail_with(context, request, "as asked") : TP_OK;
}

static void set_up(void)
{
    static const tp_target targets[] = {{.name = "run", .run = run}, {0}};
    tp_runtime *runtime;

    expect_ok(tp_runtime_open(NULL, &runtime));
    expect_ok(tp_pool_local(runtime, 1, 4,
                            &(tp_pool_options){.size = sizeof(tp_pool_options), .targets = targets},
                            &pool));
    bulletins[0].settings.lease_ms = LEASE_MS;
    bulletins[1].settings =
        (struct bridge_settings){.host_name = "host", .tasks_per_worker = 2, .lease_ms = LEASE_MS};
    caller_init(&bulletins[0]);
    export_init(&bulletins[1], pool);
}

static void attend(void)
{
    speaker = HOST;
    while (tp_pool_queued(pool) + tp_pool_running(pool) > 0)
        (void)sched_yield();
    bulletins[1].n_looks++;
    (void)export_attend();
    speaker = CALLER;
    (void)caller_attend(false);
}

static void on_end(struct errand *errand)
{
    container_of(errand, struct trial, errand)->n_ends++;
}

static void add(struct bytes *input)
{
    static const uint8_t zeros[1024];
    size_t size = next_number(input, 1) * 4;
    struct trial *trial = &trials[n_trials];

    *trial = (struct trial){.trace = {(char)('a' + n_trials)}};
    AUTO(tp_builder_free) tp_builder *builder = new_builder();
    tp_builder_begin_array(builder);
    tp_builder_integer(builder, (int64_t)n_trials);
    tp_builder_binary(builder, zeros, size);
    tp_builder_end(builder);
    trial->request = finished(builder);
    trial->errand = (struct errand){.task = {.id = (uint32_t)n_trials++,
                                             .target = size % 7 == 6 ? "none" : "run",
                                             .trace = trial->trace,
                                             .value = trial->request,
                                             .arguments = &value_null},
                                    .deadline = size % 5 == 0 ? NEVER : clock_after_ms(LEASE_MS),
                                    .on_end = on_end};
    list_init(&trial->errand.link);
    caller_add(&trial->errand);
}

static void stop(struct trial *trial)
{
    if (trial < trials + n_trials && !trial->errand.has_ended)
        caller_stop(&trial->errand, STOP_CANCELLED, &value_null);
}

static void deliver(uint64_t to, struct bytes bytes, int64_t delay)
{
    BYTES copy = copy_of(bytes.data, bytes.size);

    speaker = to;
    (to == HOST ? export_on_message : caller_on_message)(copy.data, copy.size, clock_now() + delay);
}

static void carry(enum move move, struct parcel *parcel, struct bytes *input)
{
    is_damaged |= move == DAMAGE || move == REPLACE;
    if (move == DAMAGE)
        scribble(input, parcel->bytes.data, parcel->bytes.size);
    if (move != DROP)
        deliver(parcel->to,
                move == REPLACE ? next_bytes(input, next_number(input, 1)) : parcel->bytes,
                move == DELAY ? LEASE_MS * MILLISECOND : 0);
    first_parcel += move != REPEAT;
}

static void cut(bool of_host, bool of_caller)
{
    if (of_host)
        export_on_lost("cut");
    if (of_caller)
        caller_on_lost("cut");
}

static void make_move(struct bytes *input)
{
    enum move move = next_number(input, 1) % MOVE_COUNT;

    if (move == ADD && n_trials < MOST_ERRANDS) {
        add(input);
    } else if (move == STOP) {
        stop(&trials[next_number(input, 1) % MOST_ERRANDS]);
    } else if (move == CUT) {
        uint64_t sides = next_number(input, 1);
        cut(sides & 1, sides & 2);
    } else if (move != ADD && first_parcel < n_parcels) {
        carry(move, &parcels[first_parcel], input);
    }
}

static void judge(struct trial *trial)
{
    const struct errand *errand = &trial->errand;
    struct ending ending = errand->state > TP_SUCCEEDED
                               ? completion_recover_ending(errand->state, errand->error_code,
                                                           errand->message, errand->details)
                               : (struct ending){.started = errand->state == TP_SUCCEEDED};
    tp_completion completion = {0};

    expect(trial->n_ends == 1);
    expect(is_damaged || trial->n_runs <= ending.started);
    expect(is_damaged || errand->state != TP_SUCCEEDED ||
           (trial->n_runs == 1 && tp_value_equal(errand->value, trial->request)));
    if (errand->state > TP_SUCCEEDED) {
        completion_describe(&completion, &ending);
        expect(completion.state > TP_SUCCEEDED && completion.state <= TP_KILLED);
        expect(is_damaged || (completion.state == errand->state &&
                              tp_value_equal(completion.details, errand->details)));
    }
    free(completion.message);
    tp_value_free(completion.details);
    free(errand->message);
    tp_value_free(errand->details);
    tp_value_free(errand->value);
    tp_value_free(trial->request);
}

void fuzz_seeds(void)
{
    SEED_TEXT("\0\1\2\2\2\2\2\2\2\2");
    SEED_TEXT("\0\xff\0\5\0\7\0\2\2\2\2\2\2\2\2\1\1\2\2\2\2\2\2\2\2\2\2\2\2\2\2\2");
    SEED_TEXT("\0\xff\0\1\2\2\2\2\3\2\2\2\2\2\2\2\2\2\2\2\2\2\2");
    SEED_TEXT("\0\1\0\2\0\3\2\2\2\2\4\2\x08\1\2\2\2\5\2\2\2\6\1\x30\1\2\2\2");
}

void fuzz_one(struct bytes input)
{
    if (!pool)
        set_up();
    n_trials = first_parcel = n_parcels = is_damaged = 0;
    for (; input.size > 0; attend())
        make_move(&input);
    cut(true, true);
    for (size_t i = 0; i < n_trials; i++)
        stop(&trials[i]);
    attend();
    for (size_t i = 0; i < n_trials; i++)
        judge(&trials[i]);
    while (n_parcels > 0)
        free(parcels[--n_parcels].bytes.data);
}
