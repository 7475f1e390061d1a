#include "tests/system/harness/actors.h"

#include <stdio.h>

enum {
    MAX_ACTORS = 4096,
    FIBERS_PER_WORKER = 64,
};

static const struct {
    tp_status (*open_pool)(tp_runtime *, uint32_t, uint32_t, const tp_pool_options *, tp_pool **);
    bool lightweight;
    bool apart;
    uint32_t object_flags;
} settings[SETTINGS] = {
    [LOCAL_THREADS] = {.object_flags = TP_OBJECT_LOCAL},
    [PROGRAMS] = {.apart = true},
    [WORKERS] = {tp_pool_process, .apart = true},
    [WORKER_FIBERS] = {tp_pool_process, .lightweight = true, .apart = true},
    [HOSTED_FIBERS] = {tp_pool_threads, .lightweight = true, .apart = true},
    [OWN_FIBERS] = {tp_pool_local, .lightweight = true},
    [LOCAL_TASKS] = {tp_pool_local, .object_flags = TP_OBJECT_LOCAL},
    [LOCAL_FIBERS] = {tp_pool_local, .lightweight = true, .object_flags = TP_OBJECT_LOCAL},
};

int64_t actor_run_limit_ms;

static enum setting current_setting;
static struct actor *actors;

void use_setting(enum setting setting)
{
    if (setting == PROGRAMS && access(DAEMON_SOCKET, F_OK) < 0)
        use_daemon();
    current_setting = setting;
    object_flags = settings[setting].object_flags;
}

static void map_actors(void)
{
    actors = map_scratch("actors", MAX_ACTORS * sizeof *actors);
}

static struct actor *actor_at(int64_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_actors);
    expect(index < MAX_ACTORS);
    return &actors[index];
}

static void write_references(struct actor *actor)
{
    const struct props *given = &actor->props;
    tp_value *references[ARRAY_SIZE(actor->references)] = {0};

    if (given->channel)
        expect_ok(
            tp_channel_reference(given->channel, tp_channel_rights(given->channel), references));
    if (given->other)
        expect_ok(
            tp_channel_reference(given->other, tp_channel_rights(given->other), references + 1));
    if (given->mutex)
        expect_ok(tp_mutex_reference(given->mutex, references + 2));
    if (given->group)
        expect_ok(tp_wait_group_reference(given->group, references + 3));
    if (given->atomic)
        expect_ok(tp_atomic_reference(given->atomic, references + 4));
    for (size_t i = 0; i < ARRAY_SIZE(references); i++) {
        if (references[i])
            expect_ok(tp_value_encode(references[i], actor->references[i], TP_REFERENCE_SIZE));
        tp_value_free(references[i]);
    }
}

#define ATTACH(kind, index, handle)                                                          \
    if (*(handle)) {                                                                         \
        OWNED_VALUE *reference = NULL;                                                       \
                                                                                             \
        expect_ok(tp_value_decode(actor->references[index], TP_REFERENCE_SIZE, &reference)); \
        expect_ok(context ? tp_context_##kind(context, reference, handle)                    \
                          : tp_##kind##_from_reference(runtime, reference, handle));         \
    }

static void attach_props(const struct actor *actor, tp_context *context, struct props *props)
{
    ATTACH(channel, 0, &props->channel)
    ATTACH(channel, 1, &props->other)
    ATTACH(mutex, 2, &props->mutex)
    ATTACH(wait_group, 3, &props->group)
    ATTACH(atomic, 4, &props->atomic)
}

void free_props(struct props *props)
{
    tp_channel_free(STEAL(props->channel));
    tp_channel_free(STEAL(props->other));
    tp_mutex_free(STEAL(props->mutex));
    tp_wait_group_free(STEAL(props->group));
    tp_atomic_free(STEAL(props->atomic));
}

/* A worker is the same program at another address, so a role is known by its distance from here. */
static void perform(struct actor *actor, tp_context *context)
{
    actor_role *role = (actor_role *)((intptr_t)perform + actor->role);
    struct props props = actor->props;

    if (!props.borrowed)
        attach_props(actor, context, &props);
    actor->pid = getpid();
    actor->thread_id = gettid();
    word_add(&actor->began, 1);
    actor->status = role(&props);
    actor->props.result = props.result;
    if (actor->status != TP_OK)
        (void)snprintf(actor->error, sizeof actor->error, "%s", tp_last_error());
    word_add(&actor->returned, 1);
    if (!props.borrowed && !context)
        free_props(&props);
}

TARGET(perform_role)
{
    perform(actor_at(integer_in(request)), context);
    return TP_OK;
}

static void *perform_in_thread(void *actor)
{
    perform(actor, NULL);
    return NULL;
}

static void start_program(struct actor *actor)
{
    pid_t child = fork();

    expect(child >= 0);
    if (child > 0)
        return;
    join_daemon();
    perform(actor, NULL);
    expect_ok(tp_runtime_close(runtime));
    _exit(0);
}

static tp_pool *pool_for(enum setting setting)
{
    static tp_pool *lightweight_pools[SETTINGS];
    uint32_t tasks = settings[setting].lightweight ? FIBERS_PER_WORKER : 1;
    const tp_pool_options *options =
        POOL_OPTIONS(.grace_ms = 2L * PATIENCE_MS, .tasks_per_worker = tasks);
    tp_pool *pool = lightweight_pools[setting];

    if (!pool)
        expect_ok(settings[setting].open_pool(runtime, 1, tasks, options, &pool));
    if (settings[setting].lightweight)
        lightweight_pools[setting] = pool;
    return pool;
}

static void start_task(struct actor *actor)
{
    OWNED_VALUE *index = NULL;

    expect_ok(tp_value_new_integer(actor - actors, &index));
    actor->pool = pool_for(actor->setting);
    actor->scope = collectall(actor->pool, TP_FOREVER);
    actor->task = submit_with(actor->scope, "perform_role", index,
                              SUBMIT_OPTIONS(.run_limit_ms = actor_run_limit_ms));
}

struct actor *start_actor(actor_role *role, const struct props *props)
{
    static int64_t count;
    struct actor *actor = actor_at(count++);

    actor->setting = current_setting;
    actor->role = (intptr_t)role - (intptr_t)perform;
    actor->props = *props;
    actor->props.borrowed &= !settings[actor->setting].apart;
    write_references(actor);
    if (settings[actor->setting].open_pool)
        start_task(actor);
    else if (actor->setting == PROGRAMS)
        start_program(actor);
    else
        actor->thread = start_thread(perform_in_thread, actor);
    await_word(&actor->began);
    return actor;
}

struct actor *start_blocked(actor_role *role, const struct props *props)
{
    struct actor *actor = start_actor(role, props);

    eventually(actor->returned || is_asleep(actor->thread_id));
    expect_that(!actor->returned, "an actor gave %s instead of waiting: %s",
                tp_status_name(actor->status), actor->error);
    return actor;
}

static void end_task(struct actor *actor)
{
    actor->state = state_of(actor->task);
    if (!actor->returned)
        (void)snprintf(actor->error, sizeof actor->error, "%s", message_of(actor->task));
    tp_scope_free(actor->scope);
    if (!settings[actor->setting].lightweight)
        expect_ok(tp_pool_close(actor->pool));
}

tp_status end_actor(struct actor *actor)
{
    if (actor->task) {
        end_task(actor);
        expect_that(actor->returned, "an actor did not return: %s", actor->error);
    } else if (actor->setting == PROGRAMS) {
        eventually(!is_alive(actor->pid));
        expect_equal(exit_status_of(actor->pid), 0);
    } else {
        await_word(&actor->returned);
        join_thread(actor->thread);
    }
    return actor->status;
}

const char *actor_mismatch(struct actor *actor, tp_status wanted)
{
    if (end_actor(actor) != wanted)
        return format("an actor gave %s, not %s: %s", tp_status_name(actor->status),
                      tp_status_name(wanted), actor->error);
    return wanted == TP_OK || *actor->error ? NULL : "an actor's failure left no sentence";
}

int64_t result_of(struct actor *actor)
{
    expect_actor(actor, TP_OK);
    return actor->props.result;
}

void kill_actor(struct actor *actor)
{
    if (!actor->task) {
        kill_peer(actor->pid);
        return;
    }
    signal_descendant(actor->pid, SIGKILL);
    end_task(actor);
    expect_equal(actor->state, TP_OUTCOME_UNKNOWN);
}
