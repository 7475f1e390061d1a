/* Select over tasks, scopes and endpoints, and over all kinds of source at once. */
#include "tests/system/harness/actors.h"
#include "tests/system/harness/distance.h"

POOL_TEST(a_task_arm_is_ready_once_the_task_has_ended_however)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 4), TP_FOREVER);
    struct job *jobs[] = {job_start(scope, "succeed"), job_start(scope, "fail")};
    tp_arm arms[] = {{TP_ARM_TASK, .task = jobs[0]->task}, {TP_ARM_TASK, .task = jobs[1]->task}};

    expect_arm(arms, 0, TP_WOULD_BLOCK, TP_NO_INDEX);
    expect_arm(arms, 1, TP_TIMEOUT, TP_NO_INDEX);
    job_proceed(jobs[1]);
    expect_arm(arms, TP_FOREVER, TP_OK, 1);
    expect_equal(tp_completion_state(tp_task_completion(jobs[1]->task)), TP_FAILED);
    expect_arm(arms, 0, TP_OK, 1);
    arms[1].kind = TP_ARM_OFF;
    job_proceed(jobs[0]);
    expect_arm(arms, TP_FOREVER, TP_OK, 0);
    expect_error(tp_scope_next(scope, 0, &(tp_task *){NULL}), TP_NOTHING_OUTSTANDING, "");
}

POOL_TEST(scope_arms_hand_over_each_child_once)
{
    AUTO(tp_scope_free) tp_scope *one = collectall(open_pool(1, 64), TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *other = collectall(open_pool(1, 64), TP_FOREVER);
    tp_arm arms[] = {{TP_ARM_NEXT, .scope = one}, {TP_ARM_NEXT, .scope = other}};
    int64_t next[] = {0, 1};

    for (int64_t n = 0; n < 100; n++)
        submit(arms[n % 2].scope, "echo", integer_value(n));
    while (arms[0].kind || arms[1].kind) {
        size_t index;
        tp_status status = tp_select(arms, 2, PATIENCE_MS, &index);

        if (status == TP_NOTHING_OUTSTANDING) {
            expect_equal(next[index], 100 + index);
            arms[index].kind = TP_ARM_OFF;
            continue;
        }
        expect_ok(status);
        expect_equal(integer_in(value_of(arms[index].task)), next[index]);
        next[index] += 2;
    }
}

TEST(a_task_arm_hears_of_a_crash_and_of_a_deadline_in_the_queue)
{
    tp_pool *pool = open_pool(1, 4);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *crashing = job_start(scope, "abort");
    AUTO(tp_scope_free) tp_scope *hurried = collectall(pool, MOMENT_MS);
    tp_arm arms[] = {{TP_ARM_TASK, .task = crashing->task},
                     {TP_ARM_TASK, .task = submit(hurried, "echo", NULL)}};

    expect_arm(arms, TP_FOREVER, TP_OK, 1);
    expect(tp_task_completion(arms[1].task));
    arms[1].kind = TP_ARM_OFF;
    job_proceed(crashing);
    expect_arm(arms, TP_FOREVER, TP_OK, 0);
    expect_job(crashing, UNKNOWN("crashed"));
}

TEST(endpoint_arms_move_bytes_and_values_and_hear_the_end)
{
    ENDPOINT *in = open_endpoint(64);
    ENDPOINT *out = open_endpoint(4);
    char bytes[8];
    tp_arm arms[] = {{TP_ARM_READ, .endpoint = in, .bytes = bytes, .size = sizeof bytes},
                     {TP_ARM_WRITE, .endpoint = out, .bytes = "abcdef", .size = 6}};

    put(out, "0");
    expect_arm(arms, TP_FOREVER, TP_OK, 1);
    expect_equal(arms[1].moved, 3);
    expect_arm(arms, 0, TP_WOULD_BLOCK, TP_NO_INDEX);
    expect_arm(arms, 1, TP_TIMEOUT, TP_NO_INDEX);
    put(in, "xyz");
    expect_arm(arms, 0, TP_OK, 0);
    expect(arms[0].moved == 3 && memcmp(bytes, "xyz", 3) == 0);
    arms[0].kind = TP_ARM_READ_VALUE;
    expect_ok(tp_endpoint_write_value(in, integer_value(5), 0));
    expect_ok(tp_endpoint_half_close(in, TP_WRITE));
    expect_arm(arms, 0, TP_OK, 0);
    expect_equal(take_integer(arms[0].received), 5);
    expect_arm(arms, TP_FOREVER, TP_END_OF_STREAM, 0);
    arms[0].kind = TP_ARM_OFF;
    expect_bytes(out, "0abc");
    expect_ok(tp_endpoint_half_close(out, TP_WRITE));
    expect_arm(arms, TP_FOREVER, TP_CLOSED, 1);
}

static tp_status write_large_values(void *endpoint)
{
    for (uint32_t i = 0; i < 20; i++) {
        OWNED_VALUE *value = write_letter((struct letter){0, i, 5000});

        expect_ok(tp_endpoint_write_value(endpoint, value, TP_FOREVER));
    }
    return TP_OK;
}

TEST(a_value_larger_than_its_endpoint_stays_whole_while_other_arms_win)
{
    ENDPOINT *endpoint = open_endpoint(256);
    ENDPOINT *writer = attach(endpoint, TP_WRITE);
    CHANNEL *channel = make_channel(1);
    struct call *writing = start_call(write_large_values, writer);
    tp_arm arms[] = {{TP_ARM_READ_VALUE, .endpoint = endpoint}, RECEIVE_ARM(channel)};

    for (uint32_t lap = 0, read = 0; read < 20; lap++) {
        size_t index;

        if (lap % 4)
            tp_channel_send(channel, NULL, 0);
        expect_ok(tp_select(arms, 2, PATIENCE_MS, &index));
        if (index == 0)
            expect_equal(read_letter(arms[0].received).sequence, read++);
        tp_value_free(arms[index].received);
    }
    expect_equal(end_call(writing), TP_OK);
}

enum source {
    LOCAL_CHANNEL,
    SHARED_CHANNEL,
    FULL_CHANNEL,
    FOREIGN_CHANNEL, /* of another runtime, on another supervisor */
    PROCESS_TASK,
    LOCAL_SCOPE,
    BYTES_IN,
    BYTES_OUT,
    VALUES_IN,
    SOURCES,
};

static tp_arm mixed[SOURCES];
static struct job *mixed_jobs[SOURCES];

static tp_status select_mixed(struct props *props)
{
    size_t index;
    tp_status status = tp_select(mixed, SOURCES, TP_FOREVER, &index);

    props->result = (int64_t)index;
    return status;
}

static void set_up_mixed(tp_scope *process_scope, tp_scope *local_scope, tp_runtime *foreign)
{
    static char bytes[8];

    object_flags = TP_OBJECT_LOCAL;
    mixed[LOCAL_CHANNEL] = RECEIVE_ARM(make_channel(1));
    object_flags = 0;
    mixed[SHARED_CHANNEL] = RECEIVE_ARM(make_channel(1));
    mixed[FULL_CHANNEL] = SEND_ARM(make_full_channel(1), NULL);
    mixed[FOREIGN_CHANNEL].kind = TP_ARM_RECEIVE;
    expect_ok(tp_channel_new(foreign, 1, NULL, &mixed[FOREIGN_CHANNEL].channel));
    mixed_jobs[PROCESS_TASK] = job_start(process_scope, "succeed");
    mixed[PROCESS_TASK] = (tp_arm){TP_ARM_TASK, .task = mixed_jobs[PROCESS_TASK]->task};
    mixed_jobs[LOCAL_SCOPE] = job_start(local_scope, "succeed");
    mixed[LOCAL_SCOPE] = (tp_arm){TP_ARM_NEXT, .scope = local_scope};
    mixed[BYTES_IN] =
        (tp_arm){TP_ARM_READ, .endpoint = open_endpoint(8), .bytes = bytes, .size = 8};
    mixed[BYTES_OUT] =
        (tp_arm){TP_ARM_WRITE, .endpoint = open_endpoint(1), .bytes = bytes, .size = 1};
    put(mixed[BYTES_OUT].endpoint, "a");
    mixed[VALUES_IN] = (tp_arm){TP_ARM_READ_VALUE, .endpoint = open_endpoint(64)};
}

static void make_ready(enum source source)
{
    const tp_arm *arm = &mixed[source];

    if (mixed_jobs[source])
        job_proceed(mixed_jobs[source]);
    else if (arm->kind == TP_ARM_RECEIVE)
        expect_ok(tp_channel_send(arm->channel, NULL, 0));
    else if (arm->kind == TP_ARM_SEND)
        expect_number(arm->channel, 1);
    else if (arm->kind == TP_ARM_WRITE)
        expect_bytes(arm->endpoint, "a");
    else if (arm->kind == TP_ARM_READ)
        put(arm->endpoint, "a");
    else
        expect_ok(tp_endpoint_write_value(arm->endpoint, integer_value(1), 0));
}

static const enum setting selectors[] = {THREADS, LOCAL_TASKS, LOCAL_FIBERS};

TEST_EACH(one_select_wakes_for_each_kind_of_source, selectors)
{
    AUTO(tp_runtime_close) tp_runtime *foreign = NULL;
    tp_pool *local_pool;

    expect_ok(tp_runtime_open(NULL, &foreign));
    expect_ok(tp_pool_local(runtime, 1, 1, NULL, &local_pool));

    AUTO(tp_scope_free) tp_scope *process_scope = collectall(open_pool(1, 1), TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *local_scope = collectall(local_pool, TP_FOREVER);

    set_up_mixed(process_scope, local_scope, foreign);
    use_setting(selectors[round]);
    for (size_t i = 0; i < SOURCES; i++) {
        enum source source = (i * 4 + (size_t)round) % SOURCES;
        struct actor *selector = start_blocked(select_mixed, PROPS(0));

        make_ready(source);
        expect_equal(result_of(selector), source);
        if (mixed_jobs[source])
            mixed[source].kind = TP_ARM_OFF;
    }
    expect(mixed[LOCAL_SCOPE].task == mixed_jobs[LOCAL_SCOPE]->task);
    for (size_t i = 0; i < SOURCES; i++) {
        tp_channel_free(mixed[i].channel);
        tp_endpoint_free(mixed[i].endpoint);
    }
}

static tp_status answer_each(struct props *props)
{
    tp_status status;

    while ((status = receive_from_channel(props)) == TP_OK)
        expect_ok(send_number(props->other, props->result, 0));
    return status;
}

/* Each answer races with the select's going to sleep, and the next question waits for it. */
POOL_TEST(a_select_over_mixed_sources_misses_no_wake_up)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 2), TP_FOREVER);
    OWNED_PROPS shared = {.channel = make_channel(1), .other = make_channel(1)};

    use_setting(WORKERS);

    struct actor *far = start_actor(answer_each, &shared);

    use_setting(LOCAL_THREADS);

    OWNED_PROPS local = {.channel = make_channel(1), .other = make_channel(1)};
    struct actor *near = start_actor(answer_each, &local);
    unsigned seed = 3;

    for (int lap = 0; lap < laps(2000); lap++) {
        tp_arm arms[] = {RECEIVE_ARM(shared.other), RECEIVE_ARM(local.other), {0}};
        uint32_t asked = random_below(&seed, 3);

        if (asked == 2)
            arms[2] = (tp_arm){TP_ARM_TASK, .task = submit(scope, "echo", NULL)};
        else
            expect_ok(send_number(asked ? local.channel : shared.channel, lap, 0));
        spin_up_to(&seed, 20);
        expect_arm(arms, PATIENCE_MS, TP_OK, asked);
        if (asked < 2)
            expect_equal(take_integer(arms[asked].received), lap);
    }
    expect_ok(tp_channel_close(shared.channel));
    expect_ok(tp_channel_close(local.channel));
    expect_actor(far, TP_CLOSED);
    expect_actor(near, TP_CLOSED);
}
