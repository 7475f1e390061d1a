/* An actor is a function that a test runs beside itself, on handles of its own to the test's
 * objects. The setting says what the actor is: a thread, a task of some pool, or another program.
 */
#pragma once

#include "tests/system/harness/objects.h"

/* LOCAL_ ones use TP_OBJECT_LOCAL. All the lightweight actors of a test share one thread. */
enum setting {
    LOCAL_THREADS,
    THREADS,
    PROGRAMS,
    WORKERS,
    WORKER_FIBERS,
    HOSTED_FIBERS,
    OWN_FIBERS,
    LOCAL_TASKS,
    LOCAL_FIBERS,
    SETTINGS,
};

#define SETTINGS_TEST(name, first, last) \
    DEFINE_TEST(name, (last) - (first) + 1, use_setting((first) + round))

/* These run once in each setting; with local and with shared objects; in each kind of task; and
 * where an actor is a process of its own, which can be killed. */
#define ACTOR_TEST(name) SETTINGS_TEST(name, LOCAL_THREADS, LOCAL_FIBERS)
#define OBJECT_TEST(name) SETTINGS_TEST(name, LOCAL_THREADS, THREADS)
#define TASK_ACTOR_TEST(name) SETTINGS_TEST(name, WORKERS, LOCAL_FIBERS)
#define MORTAL_TEST(name) SETTINGS_TEST(name, PROGRAMS, WORKERS)
#define PROGRAM_TEST(name) SETTINGS_TEST(name, PROGRAMS, PROGRAMS)

struct props {
    tp_channel *channel;
    tp_channel *other;
    tp_mutex *mutex;
    tp_wait_group *group;
    tp_atomic *atomic;
    int64_t number;
    int64_t result;
    bool borrowed; /* an actor in the test's process then uses the test's very handles */
};

#define PROPS(...) (&(struct props){__VA_ARGS__})

typedef tp_status actor_role(struct props *props);

struct actor {
    board_word began;
    board_word returned;
    pid_t pid;
    pid_t thread_id;
    tp_pool *pool;
    tp_scope *scope;
    tp_task *task;
    tp_state state; /* in which the task ended */
    pthread_t thread;
    enum setting setting;
    intptr_t role;
    struct props props;
    uint8_t references[5][TP_REFERENCE_SIZE];
    tp_status status;
    char error[256];
};

/* Ends the actor, whose role is to have given this status. */
#define expect_actor(actor, status) expect_match(actor_mismatch(actor, status))

/* For the actors and objects that are made from now on. */
void use_setting(enum setting setting);

/* The run limit of the tasks that are started from now on. */
extern int64_t actor_run_limit_ms;

/* Returns once the actor has its handles. */
struct actor *start_actor(actor_role *role, const struct props *props);

/* Returns once it sleeps. The test fails if it returns instead. */
struct actor *start_blocked(actor_role *role, const struct props *props);

/* These wait until the actor and its handles are gone. */
tp_status end_actor(struct actor *actor);
const char *actor_mismatch(struct actor *actor, tp_status wanted);
int64_t result_of(struct actor *actor);
void kill_actor(struct actor *actor);

/* An empty `channel` of this capacity, a full `other`, a free mutex, a count of 2 and an atomic 0.
 */
struct props make_objects(size_t capacity);

/* Frees the handles. */
void free_props(struct props *props);

#define OWNED_PROPS __attribute__((cleanup(free_props))) struct props

/* Roles that wait for ever. They receive from `channel` into `result`, or send `number` to `other`;
 * the select does whichever it can. */
actor_role receive_from_channel, send_to_other, select_either, wait_at_hub, lock_and_unlock,
    wait_for_group;
