/* Every call that blocks parks its task, and is ended by its event, its timeout or a cancel. */
#include "tests/system/harness/fibers.h"

/* What the test holds while a task waits. Its reference is on the board. */
struct obstacle {
    tp_channel *channel;
    tp_mutex *mutex;
    tp_wait_group *group;
    tp_endpoint *endpoint;
};

enum obstacle_kind {
    EMPTY_CHANNEL,
    RUNNING_CHILD, /* which waits on an empty channel */
    FULL_CHANNEL,
    LOCKED_MUTEX,
    BUSY_GROUP,
    EMPTY_ENDPOINT,
    FULL_ENDPOINT,
};

static struct obstacle raise_obstacle(enum obstacle_kind kind)
{
    struct obstacle obstacle = {0};
    tp_value *reference;

    if (kind == LOCKED_MUTEX) {
        expect_ok(tp_mutex_new(runtime, NULL, &obstacle.mutex));
        expect_ok(tp_mutex_lock(obstacle.mutex, 0));
        expect_ok(tp_mutex_reference(obstacle.mutex, &reference));
    } else if (kind == BUSY_GROUP) {
        expect_ok(tp_wait_group_new(runtime, NULL, &obstacle.group));
        expect_ok(tp_wait_group_add(obstacle.group, 1));
        expect_ok(tp_wait_group_reference(obstacle.group, &reference));
    } else if (kind <= FULL_CHANNEL) {
        expect_ok(tp_channel_new(runtime, 1, NULL, &obstacle.channel));
        expect_ok(tp_channel_reference(obstacle.channel, TP_DUPLEX, &reference));
    } else {
        obstacle.endpoint = open_endpoint(256);
        expect_ok(tp_endpoint_reference(obstacle.endpoint, TP_DUPLEX, &reference));
    }
    if (kind == FULL_CHANNEL)
        expect_ok(tp_channel_send(obstacle.channel, NULL, 0));
    if (kind == FULL_ENDPOINT)
        fill(obstacle.endpoint);
    post_reference(reference);
    return obstacle;
}

static tp_status clear_obstacle(const struct obstacle *obstacle, enum obstacle_kind kind)
{
    switch (kind) {
    case EMPTY_CHANNEL:
    case RUNNING_CHILD:
        return tp_channel_send(obstacle->channel, NULL, 0);
    case FULL_CHANNEL:
        return pass_turnstile(obstacle->channel);
    case LOCKED_MUTEX:
        return tp_mutex_unlock(obstacle->mutex);
    case BUSY_GROUP:
        return tp_wait_group_done(obstacle->group);
    case EMPTY_ENDPOINT:
        return tp_endpoint_write_value(obstacle->endpoint, integer_value(1), 0);
    default:
        return tp_endpoint_read(obstacle->endpoint, (char[256]){0}, 256, 0, &(size_t){0});
    }
}

static void free_obstacle_at(struct obstacle *obstacle)
{
    tp_channel_free(obstacle->channel);
    tp_mutex_free(obstacle->mutex);
    tp_wait_group_free(obstacle->group);
    tp_endpoint_free(obstacle->endpoint);
}

static tp_endpoint *endpoint_of(tp_context *context)
{
    tp_endpoint *endpoint;

    expect_ok(tp_context_endpoint(context, published(), &endpoint));
    return endpoint;
}

static tp_mutex *mutex_of(tp_context *context)
{
    tp_mutex *mutex;

    expect_ok(tp_context_mutex(context, published(), &mutex));
    return mutex;
}

static tp_status in_receive(tp_context *context, int64_t wait_ms)
{
    return tp_channel_receive(turnstile_of(context), wait_ms, &(tp_value *){NULL});
}

static tp_status in_send(tp_context *context, int64_t wait_ms)
{
    return tp_channel_send(turnstile_of(context), NULL, wait_ms);
}

static tp_status select_one(tp_arm arm, int64_t wait_ms)
{
    return tp_select((tp_arm[]){{.kind = TP_ARM_OFF}, arm}, 2, wait_ms, &(size_t){0});
}

static tp_status in_select_receive(tp_context *context, int64_t wait_ms)
{
    return select_one((tp_arm){.kind = TP_ARM_RECEIVE, .channel = turnstile_of(context)}, wait_ms);
}

static tp_status in_select_send(tp_context *context, int64_t wait_ms)
{
    return select_one((tp_arm){.kind = TP_ARM_SEND, .channel = turnstile_of(context)}, wait_ms);
}

static tp_status in_select_read(tp_context *context, int64_t wait_ms)
{
    return select_one((tp_arm){.kind = TP_ARM_READ_VALUE, .endpoint = endpoint_of(context)},
                      wait_ms);
}

static tp_status in_hub(tp_context *context, int64_t wait_ms)
{
    tp_hub *hub;
    size_t index;

    expect_ok(tp_hub_new(&hub));
    expect_ok(tp_hub_register(hub, turnstile_of(context), &index));

    tp_status status = tp_hub_wait(hub, wait_ms, &index, &(tp_value *){NULL});

    tp_hub_free(hub);
    return status;
}

static tp_status in_lock(tp_context *context, int64_t wait_ms)
{
    return tp_mutex_lock(mutex_of(context), wait_ms);
}

static tp_status yield_under_lock(UNUSED void *argument, bool owner_died)
{
    return owner_died ? TP_OWNER_DIED : tp_yield();
}

static tp_status in_with_lock(tp_context *context, int64_t wait_ms)
{
    return tp_mutex_with(mutex_of(context), yield_under_lock, NULL, wait_ms);
}

static tp_status in_group_wait(tp_context *context, int64_t wait_ms)
{
    tp_wait_group *group;

    expect_ok(tp_context_wait_group(context, published(), &group));
    return tp_wait_group_wait(group, wait_ms);
}

/* It stays at the turnstile even when its parent is cancelled, so the parent's wait cannot end for
 * the child's sake. */
static tp_status wait_unstoppably(void *turnstile)
{
    word_add(&board()->ready, 1);
    return pass_turnstile(turnstile);
}

static tp_status be_awaited(tp_context *context, UNUSED void *argument)
{
    return tp_call_blocking(wait_unstoppably, turnstile_of(context), TP_FOREVER);
}

#define CHILD_WAIT(name, call)                                         \
    static tp_status name(tp_context *context, int64_t wait_ms)        \
    {                                                                  \
        SCOPE *scope = child_scope(context);                           \
        UNUSED tp_task *child = spawn_errand(scope, be_awaited, NULL); \
        tp_status status = call;                                       \
                                                                       \
        expect_ok(tp_channel_close(turnstile_of(context)));            \
        return status;                                                 \
    }

CHILD_WAIT(in_task_wait, tp_task_wait(child, wait_ms, NULL))
CHILD_WAIT(in_next, tp_scope_next(scope, wait_ms, &child))
CHILD_WAIT(in_join, tp_scope_join(scope, wait_ms, NULL, NULL))
CHILD_WAIT(in_select_task, select_one((tp_arm){.kind = TP_ARM_TASK, .task = child}, wait_ms))
CHILD_WAIT(in_select_next, select_one((tp_arm){.kind = TP_ARM_NEXT, .scope = scope}, wait_ms))

static const struct {
    enum obstacle_kind obstacle;
    tp_status (*call)(tp_context *context, int64_t wait_ms);
} waits[] = {
    {EMPTY_CHANNEL, in_receive},
    {FULL_CHANNEL, in_send},
    {EMPTY_CHANNEL, in_select_receive},
    {FULL_CHANNEL, in_select_send},
    {EMPTY_ENDPOINT, in_select_read},
    {EMPTY_CHANNEL, in_hub},
    {LOCKED_MUTEX, in_lock},
    {LOCKED_MUTEX, in_with_lock},
    {BUSY_GROUP, in_group_wait},
    {RUNNING_CHILD, in_task_wait},
    {RUNNING_CHILD, in_next},
    {RUNNING_CHILD, in_join},
    {RUNNING_CHILD, in_select_task},
    {RUNNING_CHILD, in_select_next},
};

/* The table's waits come first, and then the endpoints' calls. The board's `manner` picks one. */
#define WAITS (ARRAY_SIZE(waits) + BLOCKING_CALLS)

static enum obstacle_kind obstacle_for(size_t wait)
{
    if (wait < ARRAY_SIZE(waits))
        return waits[wait].obstacle;
    return wait - ARRAY_SIZE(waits) < READING_CALLS ? EMPTY_ENDPOINT : FULL_ENDPOINT;
}

/* Takes the wait in milliseconds, and returns the call's status. */
TARGET(wait_in_some_call)
{
    size_t wait = board()->manner;
    int64_t wait_ms = integer_in(request);

    if (obstacle_for(wait) != RUNNING_CHILD)
        word_add(&board()->ready, 1);
    return tp_value_new_integer(wait < ARRAY_SIZE(waits) ? waits[wait].call(context, wait_ms)
                                                         : blocking_calls[wait - ARRAY_SIZE(waits)](
                                                               endpoint_of(context), wait_ms),
                                result);
}

static tp_task *start_waiting(tp_scope *scope, size_t wait, int64_t wait_ms)
{
    board()->manner = (uint32_t)wait;
    board()->ready = 0;

    tp_task *task = submit(scope, "wait_in_some_call", integer_value(wait_ms));

    if (wait_ms == TP_FOREVER)
        await_word(&board()->ready);
    return task;
}

static void expect_call_gave(tp_task *task, tp_status wanted)
{
    expect_that(tp_task_wait(task, PATIENCE_MS, NULL) == TP_OK, "wait %u hangs", board()->manner);
    expect_that(tp_value_kind(value_of(task)) == TP_KIND_INTEGER, "wait %u: %s", board()->manner,
                message_of(task));

    tp_status status = (tp_status)integer_in(value_of(task));

    expect_that(status == wanted, "wait %u gave %s", board()->manner, tp_status_name(status));
}

NEARBY_POOL_TEST(every_wait_parks_and_is_woken)
{
    tp_pool *pool = open_light_pool(1, 4);
    SCOPE *scope = collectall(pool, TP_FOREVER);

    for (size_t wait = 0; wait < WAITS; wait++) {
        AUTO(free_obstacle) struct obstacle obstacle = raise_obstacle(obstacle_for(wait));
        tp_task *task = start_waiting(scope, wait, TP_FOREVER);

        expect_that(tp_task_wait(task, 2, NULL) == TP_TIMEOUT, "wait %zu did not block", wait);
        expect_service(pool);
        expect_ok(clear_obstacle(&obstacle, obstacle_for(wait)));
        expect_call_gave(task, TP_OK);
    }
}

NEARBY_POOL_TEST(every_parked_wait_runs_out)
{
    SCOPE *scope = collectall(open_light_pool(1, 4), TP_FOREVER);

    for (size_t wait = 0; wait < WAITS; wait++) {
        AUTO(free_obstacle) UNUSED struct obstacle obstacle = raise_obstacle(obstacle_for(wait));

        expect_call_gave(start_waiting(scope, wait, 2), TP_TIMEOUT);
    }
}

static void interrupt_every_wait(tp_pool *pool)
{
    SCOPE *scope = collectall(pool, TP_FOREVER);

    for (size_t wait = 0; wait < WAITS; wait++) {
        AUTO(free_obstacle) UNUSED struct obstacle obstacle = raise_obstacle(obstacle_for(wait));
        tp_task *task = start_waiting(scope, wait, TP_FOREVER);

        expect_error(tp_task_wait(task, 2, NULL), TP_TIMEOUT, "");
        expect_ok(tp_task_cancel(task, NULL));
        expect_call_gave(task, TP_INTERRUPTED);
        expect_end(task, CANCELLED);
    }
}

NEARBY_POOL_TEST(every_parked_wait_is_interrupted)
{
    interrupt_every_wait(open_light_pool(1, 4));
}

HOSTED_POOL_TEST(every_wait_is_interrupted_in_an_ordinary_task_too)
{
    interrupt_every_wait(open_pool(1, 4));
}
