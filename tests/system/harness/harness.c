#include "tests/system/harness/harness.h"

#include <fcntl.h>
#include <sys/prctl.h>

#include "tests/system/harness/sanitizer.h"

/* The thread pools come last, and of those the local one. */
static const struct {
    pool_opener *open;
    bool shared_daemon;
} pool_kinds[] = {
    {tp_pool_process, false},
    {tp_pool_process, true},
    {tp_pool_threads, false},
    {tp_pool_local, false},
};

tp_runtime *runtime;

static int pool_kind;
static pid_t shared_daemon;
static size_t descriptors_at_start;

int count_pool_kinds(void)
{
    return ARRAY_SIZE(pool_kinds);
}

/* nats.c times a connect by the wall clock, so it cannot make one while that keeps stepping. */
bool has_remote_kind(void)
{
    return &remote_kind && remote_kind.is_available() && !getenv("TEST_CLOCK_STEP");
}

bool pools_are_remote(void)
{
    return pool_kind == count_pool_kinds();
}

tp_runtime *runtime_of_workers(void)
{
    return pools_are_remote() ? remote_kind.runtime_of_host() : runtime;
}

static pool_opener *opener(void)
{
    return pools_are_remote() ? remote_kind.open : pool_kinds[pool_kind].open;
}

bool pools_are_local(void)
{
    return opener() == tp_pool_local;
}

void use_pool_kind(int kind)
{
    pool_kind = kind;
    if (pools_are_remote())
        remote_kind.begin();
    else if (pool_kinds[kind].shared_daemon)
        use_daemon();
}

static void enter_own_directory(const char *parent)
{
    char *directory = format("%s/XXXXXX", parent);

    expect(mkdtemp(directory) && chdir(directory) == 0);

    AUTO(close) int log = open(LOG, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

    expect(dup2(log, STDERR_FILENO) >= 0);
    expect(setenv("XDG_RUNTIME_DIR", directory, 1) == 0);
    expect(setenv(BOARD_VARIABLE, format("%s/board", directory), 1) == 0);
    expect(unsetenv("TASKPOOL_SOCKET") == 0 && unsetenv("TASKPOOL_MEMORY") == 0);
}

void set_up_test(const char *parent_directory)
{
    expect(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);
    enter_own_directory(parent_directory);
    descriptors_at_start = count_descriptors(getpid());
    reopen_runtime(NULL);
}

void label_directory(const char *test, int round)
{
    AUTO(free) char *directory = getcwd(NULL, 0);

    expect(directory && symlink(basename(directory), format("../%s.%d", test, round)) == 0);
}

void tear_down_test(void)
{
    tp_runtime_close(runtime);
    if (pools_are_remote())
        remote_kind.end();
    if (shared_daemon && is_alive(shared_daemon)) {
        eventually(children_of(shared_daemon).count == 0);
        stop_daemon(shared_daemon);
    }
    eventually(reap_all());
    eventually(sanitizer_has_threads() || count_threads(getpid()) == 1);
    expect_equal(count_descriptors(getpid()), descriptors_at_start);
    expect_equal(count_mappings(getpid(), "/memfd:"), 0);
    for (uint32_t i = 0; i < board()->job_count; i++)
        expect_that(board()->jobs[i].runs <= 1, "job %u ran more than once", i);
}

void reopen_runtime(const tp_runtime_options *options)
{
    tp_runtime_close(runtime);
    expect_ok(tp_runtime_open(options, &runtime));
}

pid_t supervisor_pid(void)
{
    pid_t pid;

    expect_ok(tp_runtime_supervisor_pid(runtime, &pid));
    return pid;
}

static pid_t start_daemon_as(const char *const *arguments)
{
    pid_t daemon = spawn_logged(arguments, DAEMON_LOG);

    eventually(!is_alive(daemon) || strstr(read_file(DAEMON_LOG), "listening"));
    expect_text(read_file(DAEMON_LOG), "listening");
    return daemon;
}

pid_t start_daemon(const char *socket_path)
{
    return start_daemon_as(
        (const char *[]){DAEMON, socket_path ? "--socket" : NULL, socket_path, NULL});
}

void stop_daemon(pid_t daemon)
{
    signal_descendant(daemon, SIGTERM);
    expect_equal(exit_status_of(daemon), 0);
}

pid_t use_daemon_with(const char *option, const char *value)
{
    shared_daemon = start_daemon_as(
        (const char *[]){DAEMON, "--drain=0", "--socket", DAEMON_SOCKET, option, value, NULL});
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    return shared_daemon;
}

pid_t use_daemon(void)
{
    return use_daemon_with(NULL, NULL);
}

tp_status try_pool(uint32_t workers, uint32_t admission, const tp_pool_options *options,
                   tp_pool **pool)
{
    return opener()(runtime, workers, admission, options, pool);
}

tp_pool *open_pool_with(uint32_t workers, uint32_t admission, const tp_pool_options *options)
{
    tp_pool *pool;

    expect_ok(try_pool(workers, admission, options, &pool));
    return pool;
}

tp_pool *open_pool(uint32_t workers, uint32_t admission)
{
    return open_pool_with(workers, admission, POOL_OPTIONS(.grace_ms = 2L * PATIENCE_MS));
}

tp_scope *failfast(tp_pool *pool, int64_t timeout_ms)
{
    tp_scope *scope;

    expect_ok(tp_scope_failfast(pool, timeout_ms, &scope));
    return scope;
}

tp_scope *collectall(tp_pool *pool, int64_t timeout_ms)
{
    tp_scope *scope;

    expect_ok(tp_scope_collectall(pool, timeout_ms, &scope));
    return scope;
}

tp_task *submit(tp_scope *scope, const char *target, const tp_value *request)
{
    tp_task *task;

    expect_ok(tp_scope_submit(scope, target, request, &task));
    return task;
}

tp_task *submit_with(tp_scope *scope, const char *target, const tp_value *request,
                     const tp_submit_options *options)
{
    tp_task *task;

    expect_ok(tp_scope_submit_with(scope, target, request, options, PATIENCE_MS, &task));
    return task;
}

tp_task *next_of(tp_scope *scope)
{
    tp_task *task;

    expect_ok(tp_scope_next(scope, PATIENCE_MS, &task));
    return task;
}

static struct job *new_job(tp_scope *scope, const char *target, const tp_submit_options *options,
                           bool held)
{
    uint32_t number = board()->job_count++;
    AUTO(tp_value_free) tp_value *request = NULL;

    expect(number < MAX_JOBS);
    expect_ok(tp_value_new_integer(number, &request));

    struct job *job = &board()->jobs[number];

    job->held = held;
    job->task =
        options ? submit_with(scope, target, request, options) : submit(scope, target, request);
    return job;
}

struct job *job_submit(tp_scope *scope, const char *target)
{
    return new_job(scope, target, NULL, false);
}

struct job *job_hold(tp_scope *scope, const char *target, const tp_submit_options *options)
{
    return new_job(scope, target, options, true);
}

struct job *job_start(tp_scope *scope, const char *target)
{
    struct job *job = job_hold(scope, target, NULL);

    await_word(&job->runs);
    return job;
}

struct job *start_under_deadline(tp_pool *pool, const char *target, tp_scope **scope)
{
    for (int64_t timeout_ms = 100;; timeout_ms *= 2) {
        const tp_completion *done;

        *scope = collectall(pool, timeout_ms);
        struct job *job = job_hold(*scope, target, NULL);
        eventually(job->runs || tp_task_wait(job->task, 0, &done) == TP_OK);
        if (job->runs)
            return job;
        tp_scope_free(*scope);
    }
}

void job_proceed(struct job *job)
{
    word_add(&job->held, -1);
}

void expect_workers(tp_pool *pool, size_t count)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *jobs[64];

    expect(count <= ARRAY_SIZE(jobs));
    for (size_t i = 0; i < count; i++)
        jobs[i] = job_start(scope, "succeed");
    for (size_t i = 0; i < count; i++) {
        job_proceed(jobs[i]);
        expect_job(jobs[i], SUCCEEDED);
    }
}

pthread_t start_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    expect_equal(pthread_create(&thread, NULL, function, argument), 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result;

    expect_equal(pthread_join(thread, &result), 0);
    return result;
}

uint32_t random_below(unsigned *seed, uint32_t bound)
{
    return (uint32_t)rand_r(seed) % bound;
}

void spin_up_to(unsigned *seed, uint32_t microseconds)
{
    for (int64_t end = now_us() + random_below(seed, microseconds); now_us() < end;)
        continue;
}

static uint32_t noise_words[(TP_MAX_DOCUMENT_SIZE + NOISE_STARTS) / sizeof(uint32_t)];

static void make_noise(void)
{
    for (uint32_t i = 0, state = 1; i < ARRAY_SIZE(noise_words); i++) {
        state = state * 1664525 + 1013904223;
        noise_words[i] = state ^ state >> 16;
    }
}

const uint8_t *noise(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, make_noise);
    return (const uint8_t *)noise_words;
}
