/* The system tests are one program, which is also its own worker. Each file is a suite and each
 * test a case, so CK_RUN_SUITE=scope or CK_RUN_CASE=NAME picks some.
 *
 * A test runs in a process and a directory of its own, with its own $XDG_RUNTIME_DIR, and its
 * stderr in the file LOG. It fails if it leaves a process, thread, descriptor or shared mapping
 * behind, or if any job ran twice. The directories are kept when a test has failed. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <string.h>

#include "proto/base/cleanup.h"
#include "tests/system/harness/expect.h"
#include "tests/system/harness/files.h"
#include "tests/system/harness/processes.h"
#include "tests/system/harness/targets.h"

#define LOG "log"
#define DAEMON_LOG "daemon.log"
#define DAEMON_SOCKET "daemon.socket"
#ifdef WITH_STEPS
#define DAEMON (BUILD_DIRECTORY "/tests/fault/steps/taskpoold")
#else
#define DAEMON (BUILD_DIRECTORY "/taskpoold")
#endif
#define FIXTURE(name) BUILD_DIRECTORY "/tests/system/fixtures/" name
#define MODULE(name) FIXTURE(".libs/" name ".so")

#define MIB ((size_t)1 << 20)

/* What a document takes beyond the bytes of its one binary. */
#define DOCUMENT_OVERHEAD 28

#define POOL_OPTIONS(...) (&(tp_pool_options){.size = sizeof(tp_pool_options), __VA_ARGS__})
#define SUBMIT_OPTIONS(...) (&(tp_submit_options){.size = sizeof(tp_submit_options), __VA_ARGS__})
#define RUNTIME_OPTIONS(...) \
    (&(tp_runtime_options){.size = sizeof(tp_runtime_options), __VA_ARGS__})

#define DEFINE_TEST(name, rounds, prepare)                                   \
    static void name(int round);                                             \
    static void begin_##name(int round)                                      \
    {                                                                        \
        label_directory(#name, round);                                       \
        prepare;                                                             \
        name(round);                                                         \
    }                                                                        \
    __attribute__((constructor)) static void add_##name(void)                \
    {                                                                        \
        static const TTest test = {#name, begin_##name, __FILE__, __LINE__}; \
        add_test(&test, (int)(rounds));                                      \
    }                                                                        \
    static void name(UNUSED int round)

#define TEST(name) DEFINE_TEST(name, 1, (void)0)

/* Runs once for each of the cases, with its index in `round`. */
#define TEST_EACH(name, cases) DEFINE_TEST(name, ARRAY_SIZE(cases), (void)0)

/* Runs once for each kind of pool, so it must neither crash a worker nor have one killed. */
#define POOL_TEST(name) \
    DEFINE_TEST(name, count_pool_kinds() + has_remote_kind(), use_pool_kind(round))

/* The same, but not for a remote pool, to which neither references nor options can go. */
#define NEARBY_POOL_TEST(name) DEFINE_TEST(name, count_pool_kinds(), use_pool_kind(round))

/* The same, for the kinds whose workers are in a program that the supervisor starts. */
#define HOSTED_POOL_TEST(name) DEFINE_TEST(name, count_pool_kinds() - 1, use_pool_kind(round))

/* The same, for the two kinds of thread pool. */
#define THREAD_POOL_TEST(name) DEFINE_TEST(name, 2, use_pool_kind(count_pool_kinds() - 2 + round))

DEFINE_CLEANUP(tp_scope *, tp_scope_free)
DEFINE_CLEANUP(tp_value *, tp_value_free)
DEFINE_CLEANUP(tp_runtime *, tp_runtime_close)

typedef tp_status pool_opener(tp_runtime *, uint32_t, uint32_t, const tp_pool_options *,
                              tp_pool **);

/* One more kind, after the others, in a program that is linked with it. */
extern const struct remote_kind {
    bool (*is_available)(void);
    void (*begin)(void);
    pool_opener *open;
    tp_runtime *(*runtime_of_host)(void);
    void (*end)(void);
} remote_kind __attribute__((weak));

bool has_remote_kind(void);
bool pools_are_remote(void);

/* Where to make an object that tasks find by way of the board. */
tp_runtime *runtime_of_workers(void);

void add_test(const TTest *test, int rounds);
int count_pool_kinds(void);
void use_pool_kind(int kind);
bool pools_are_local(void);
void set_up_test(const char *parent_directory);
void label_directory(const char *test, int round);
void tear_down_test(void);

/* Open when a test begins, and closed with its pools when the test ends. */
extern tp_runtime *runtime;

void reopen_runtime(const tp_runtime_options *options);
pid_t supervisor_pid(void);

/* Returns once it listens. It logs to DAEMON_LOG. A NULL path leaves the socket to the daemon. */
pid_t start_daemon(const char *socket_path);
void stop_daemon(pid_t daemon);

/* Points `runtime` at a new daemon on DAEMON_SOCKET. If that still runs when the test ends, it must
 * have no workers left, and exit cleanly. */
pid_t use_daemon(void);
pid_t use_daemon_with(const char *option, const char *value);

/* Its grace period is so long that no obedient task is killed, however loaded the machine. */
tp_pool *open_pool(uint32_t workers, uint32_t admission);
tp_pool *open_pool_with(uint32_t workers, uint32_t admission, const tp_pool_options *options);
tp_status try_pool(uint32_t workers, uint32_t admission, const tp_pool_options *options,
                   tp_pool **pool);
tp_scope *failfast(tp_pool *pool, int64_t timeout_ms);
tp_scope *collectall(tp_pool *pool, int64_t timeout_ms);

tp_task *submit(tp_scope *scope, const char *target, const tp_value *request);
tp_task *submit_with(tp_scope *scope, const char *target, const tp_value *request,
                     const tp_submit_options *options);
tp_task *next_of(tp_scope *scope);

struct job *job_submit(tp_scope *scope, const char *target);

/* With its gate shut. */
struct job *job_hold(tp_scope *scope, const char *target, const tp_submit_options *options);

/* With its gate shut, and returns once it runs. */
struct job *job_start(tp_scope *scope, const char *target);
void job_proceed(struct job *job);

/* Makes a scope whose job starts before the deadline, however loaded the machine is. */
struct job *start_under_deadline(tp_pool *pool, const char *target, tp_scope **scope);

/* Shows that this many workers serve at once. */
void expect_workers(tp_pool *pool, size_t count);

pthread_t start_thread(void *(*function)(void *), void *argument);
void *join_thread(pthread_t thread);

/* A seeded number below `bound`. */
uint32_t random_below(unsigned *seed, uint32_t bound);

/* Stays busy for a seeded time, to vary a race. */
void spin_up_to(unsigned *seed, uint32_t microseconds);

#define NOISE_STARTS 65536

/* The same pseudo-random bytes in every process: enough for a largest document from any start. */
const uint8_t *noise(void);
