/* Limits on memory, CPU time, address space and descriptors, and the recycling of workers. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/system/harness/limits.h"
#include "tests/system/harness/sanitizer.h"

#define SCOPE AUTO(tp_scope_free) tp_scope

static void touch(int64_t mebibytes, int sharing)
{
    expect(mmap(NULL, mebibytes * MIB, PROT_READ | PROT_WRITE,
                sharing | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED);
}

static _Noreturn void stay(void)
{
    for (;;)
        pause();
}

static void compute(int64_t ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;)
        continue;
}

static void compute_in_child(int64_t ms)
{
    pid_t child = fork();

    if (child == 0) {
        compute(ms);
        _exit(0);
    }
    expect(waitpid(child, NULL, 0) == child);
}

TARGET(own_pid)
{
    return tp_value_new_integer(getpid(), result);
}

TARGET(hoard)
{
    touch(integer_in(request), MAP_PRIVATE);
    stay();
}

TARGET(hoard_shared)
{
    touch(integer_in(request), MAP_SHARED);
    stay();
}

/* No one of them is past the limit, and each is an orphan in a session of its own. */
TARGET(hoard_in_orphans)
{
    for (int i = 0; i < 4; i++) {
        if (fork() != 0)
            continue;
        if (setsid() < 0 || fork() != 0)
            _exit(0);
        touch(integer_in(request) / 4, MAP_PRIVATE);
        stay();
    }
    stay();
}

static const char *const hoarders[] = {"hoard", "hoard_shared", "hoard_in_orphans"};

TEST_EACH(a_task_past_the_memory_limit_is_killed_and_no_other, hoarders)
{
    tp_pool *pool = open_pool_with(2, 8, POOL_OPTIONS(.limits = LIMITS("memory", "32M")));
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *neighbour = job_start(scope, "succeed");
    tp_task *hog = submit(scope, hoarders[round], integer_value(48));
    struct job *next = job_submit(scope, "succeed");

    expect_end(hog, KILLED("memory_limit"));
    expect_text(message_of(hog), "past its memory limit of 32 MiB");
    expect(said_to_have_started(hog));
    expect_job(next, SUCCEEDED);
    job_proceed(neighbour);
    expect_job(neighbour, SUCCEEDED);
    expect_workers(pool, 2);
    eventually(descendants().count == 3);
}

TEST(a_kill_from_outside_is_not_called_a_lack_of_memory)
{
    SCOPE *scope = open_limited(LIMITS("memory", "32M"));
    struct job *job = job_start(scope, "succeed");

    signal_descendant(job->pid, SIGKILL);
    expect_job(job, UNKNOWN("crashed"));
    expect_text(message_of(job->task), "killed by signal 9");
    expect(!strstr(message_of(job->task), "memory"));
}

/* Each of the three processes has all of it resident. */
TARGET(share_with_children)
{
    touch(integer_in(request), MAP_PRIVATE);
    pid_t child = fork();
    if (child == 0)
        stay();
    if (vfork() == 0) {
        (void)usleep(100000);
        _exit(0);
    }
    expect(kill(child, SIGKILL) == 0);
    return TP_OK;
}

TEST(memory_that_processes_share_counts_once)
{
    skip_under_sanitizer("its own memory would pass the limit");
    SCOPE *scope = open_limited(LIMITS("memory", "32M"));

    expect_end(submit(scope, "share_with_children", integer_value(24)), SUCCEEDED);
}

TARGET(read_and_linger)
{
    const void *bytes;
    size_t size;

    expect_ok(tp_value_as_binary(request, &bytes, &size));
    expect(!memchr(bytes, 1, size));
    let_time_pass(MOMENT_MS);
    return tp_context_reply(context, request);
}

TEST(the_memory_that_carries_tasks_is_not_theirs)
{
    SCOPE *scope = open_limited(LIMITS("memory", "12M"));
    const tp_value *request = zeros_value(8 * MIB);
    tp_task *tasks[6];

    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
        tasks[i] = submit(scope, "read_and_linger", request);
    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
        expect_end(tasks[i], SUCCEEDED);
}

TARGET(leak)
{
    touch(4, MAP_PRIVATE);
    return tp_value_new_integer(job_number(job_arrive(request)), result);
}

TARGET(leak_much)
{
    touch(17, MAP_PRIVATE);
    return tp_value_new_integer(getpid(), result);
}

/* The guilty one may end between two looks, or be killed. */
TEST(a_task_is_not_killed_for_what_the_last_one_left)
{
    SCOPE *scope = open_limited(LIMITS("memory", "16M"));

    for (int i = 0; i < 5; i++) {
        tp_task *guilty = submit(scope, "leak_much", NULL);
        tp_task *next = submit(scope, "own_pid", NULL);

        expect_end(next, SUCCEEDED);
        expect(integer_in(value_of(next)) != integer_in(state_of(guilty) == TP_SUCCEEDED
                                                            ? value_of(guilty)
                                                            : detail_of(guilty, "pid")));
    }
}

TEST(limits_are_watched_only_while_a_task_runs)
{
    SCOPE *scope = open_limited(LIMITS("memory", "32M", "cpu-time", "2s"));

    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    await_stillness(300);
    expect_end(submit(scope, "hoard", integer_value(48)), KILLED("memory_limit"));
}

TARGET(compute)
{
    compute(integer_in(request));
    return TP_OK;
}

TARGET(compute_in_children)
{
    for (int64_t done = 0; done < integer_in(request); done += 20)
        compute_in_child(20);
    return TP_OK;
}

static const char *const computers[] = {"compute", "compute_in_children"};

TEST_EACH(a_task_past_the_cpu_time_limit_is_killed, computers)
{
    SCOPE *scope = open_limited(LIMITS("cpu-time", "100ms"));
    tp_task *task = submit(scope, computers[round], integer_value(PATIENCE_MS));

    expect_end(task, KILLED("cpu_time_limit"));
    expect_text(message_of(task), "past its cpu-time limit of 0.1 s");
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}

TEST(cpu_time_is_each_tasks_own_and_waiting_takes_none)
{
    SCOPE *scope = open_limited(LIMITS("cpu-time", "100ms"));

    for (int i = 0; i < 5; i++)
        submit(scope, "compute", integer_value(40));
    struct job *waiter = job_start(scope, "succeed");
    let_time_pass(200);
    job_proceed(waiter);
    expect_ok(tp_scope_finish(scope));
}

TEST(a_kill_at_a_limit_trips_fail_fast)
{
    tp_pool *pool = open_pool_with(
        2, 8, POOL_OPTIONS(.grace_ms = PATIENCE_MS, .limits = LIMITS("memory", "32M")));
    SCOPE *scope = failfast(pool, TP_FOREVER);
    struct job *sibling = job_start(scope, "obey");

    submit(scope, "hoard", integer_value(48));
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "memory limit");
    expect_job(sibling, CANCELLED_BY_SIBLING);
}

TARGET(can_allocate)
{
    void *volatile memory = malloc(integer_in(request) * MIB);

    free(memory);
    return tp_value_new_integer(memory != NULL, result);
}

HOSTED_POOL_TEST(the_address_space_limit_is_all_for_tasks)
{
    tp_pool *pool = open_pool_with(8, 64, POOL_OPTIONS(.limits = LIMITS("address-space", "64M")));
    SCOPE *scope = collectall(pool, TP_FOREVER);

    expect_workers(pool, 8);
    expect_equal(integer_in(value_of(submit(scope, "can_allocate", integer_value(48)))), 1);
    expect_equal(integer_in(value_of(submit(scope, "can_allocate", integer_value(80)))), 0);
    expect_end(submit(scope, "echo", zeros_value(8 * MIB)), SUCCEEDED);
}

TEST(an_inherited_address_space_limit_is_named)
{
    struct rlimit usual;
    tp_pool *pool;

    skip_under_sanitizer("a sanitizer cannot live within a limit on the whole address space");
    expect(getrlimit(RLIMIT_AS, &usual) == 0);
    pid_t daemon = use_daemon();
    expect(prlimit(daemon, RLIMIT_AS, &(struct rlimit){64 * MIB, usual.rlim_max}, NULL) == 0);
    expect_error(tp_pool_process(runtime, 1, 64, NULL, &pool), TP_RESOURCE_EXHAUSTED, "ulimit -v");
}

TARGET(highest_descriptor)
{
    int highest = -1;

    for (int fd; (fd = dup(STDIN_FILENO)) >= 0;)
        highest = fd;
    return tp_value_new_integer(highest, result);
}

HOSTED_POOL_TEST(open_files_are_limited)
{
    SCOPE *scope = open_limited(LIMITS("open-files", "20"));

    expect_equal(integer_in(value_of(submit(scope, "highest_descriptor", NULL))), 19);
}

static const struct {
    const char *name;
    const char *value;
    int tasks_per_worker;
} recyclings[] = {
    {"recycle-after", "1", 1}, {"recycle-after", "7", 7}, {"recycle-above", "19M", 5}};

TEST_EACH(recycling_strands_no_task_and_is_no_crash, recyclings)
{
    if (strcmp(recyclings[round].name, "recycle-above") == 0)
        skip_under_sanitizer("the sanitizer's own memory counts towards the limit");
    use_daemon();
    SCOPE *scope = open_limited(LIMITS(recyclings[round].name, recyclings[round].value));
    struct job *jobs[50];

    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_submit(scope, "leak");
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++) {
        expect_job(jobs[i], SUCCEEDED);
        if (i > 0)
            expect_equal(jobs[i]->pid != jobs[i - 1]->pid,
                         i % recyclings[round].tasks_per_worker == 0);
    }
    expect(!strstr(read_file(DAEMON_LOG), format("%d", jobs[0]->pid)));
}

static tp_status make_instance(UNUSED tp_context *context, UNUSED const tp_value *arguments,
                               void **instance)
{
    *instance = board();
    return TP_OK;
}

static void never_return(UNUSED void *instance)
{
    word_add(&board()->instances_destroyed, 1);
    stay();
}

FACTORY_TARGET(cling, make_instance, never_return)
{
    return TP_OK;
}

TEST(a_worker_that_will_not_make_way_is_killed)
{
    SCOPE *scope = open_limited(LIMITS("recycle-after", "1"));

    expect_end(submit(scope, "cling", NULL), SUCCEEDED);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_equal(board()->instances_destroyed, 1);
}

static const char *const lone_limits[][2] = {
    {"memory", "1G"}, {"cpu-time", "1"}, {"recycle-after", "1"}, {"recycle-above", "1G"}};

TEST_EACH(tasks_that_share_a_process_refuse_limits_that_would_end_it, lone_limits)
{
    const char *name = lone_limits[round][0];
    const tp_limits *limits = LIMITS(name, lone_limits[round][1]);
    tp_pool *pool;

    expect_error(tp_pool_threads(runtime, 2, 2, POOL_OPTIONS(.limits = limits), &pool),
                 TP_UNSUPPORTED_CAPABILITY, name);
    expect_error(tp_pool_process(runtime, 1, 8,
                                 POOL_OPTIONS(.limits = limits, .tasks_per_worker = 8), &pool),
                 TP_UNSUPPORTED_CAPABILITY, name);
}

TEST(a_local_pool_refuses_limits)
{
    tp_pool *pool;

    expect_error(
        tp_pool_local(runtime, 1, 1, POOL_OPTIONS(.limits = LIMITS("strict", "yes")), &pool),
        TP_UNSUPPORTED_CAPABILITY, "local pool");
    expect_ok(tp_pool_local(runtime, 1, 1, POOL_OPTIONS(.limits = LIMITS("strict", "no")), &pool));
}

static const char *const useless_limits[][3] = {
    {"memory", "512", "the least is 1M"},
    {"address-space", "64K", "the least is 1M"},
    {"open-files", "5", "takes 16 to"},
    {"open-files", "2147483647", "hard limit"},
};

TEST_EACH(a_limit_under_which_nothing_could_run_is_refused, useless_limits)
{
    const char *const *limit = useless_limits[round];
    tp_pool *pool;

    expect_error(try_pool(1, 1, POOL_OPTIONS(.limits = LIMITS(limit[0], limit[1])), &pool),
                 TP_INVALID_CONFIGURATION, limit[2]);
}

TEST(sizes_and_times_are_read_as_people_write_them)
{
    static const char *const wrong_sizes[] = {"",    "M",   "-1",   "1.5",   "64MB",    "0x10",
                                              "1e3", "inf", "1,5G", "1..5G", "9999999T"};
    uint64_t bytes;
    int64_t ms;

    expect_ok(tp_parse_size("size", "1.5 GiB", &bytes));
    expect_equal(bytes, 1536 * MIB);
    expect_ok(tp_parse_size("size", "64k", &bytes));
    expect_equal(bytes, 65536);
    for (size_t i = 0; i < ARRAY_SIZE(wrong_sizes); i++)
        expect_invalid(tp_parse_size("size", wrong_sizes[i], &bytes), "size takes a size");
    expect_ok(tp_parse_time("time", "1.5m", &ms));
    expect_equal(ms, 90000);
    expect_ok(tp_parse_time("time", "0.0001", &ms));
    expect_equal(ms, 1);
    expect_invalid(tp_parse_time("time", "5M", &ms), "time takes a time");
}

TEST(a_mistake_in_a_limit_is_named)
{
    tp_limits *limits;
    size_t count = 0;

    expect_ok(tp_limits_new(&limits));
    for (const char *name; (name = tp_limits_name(count)); count++)
        expect_invalid(tp_limits_set(limits, name, ""), name);
    expect_equal(count, 10);
    expect_invalid(tp_limits_set(limits, "memroy", "1G"), "no limit named 'memroy'");
    expect_invalid(tp_limits_set(limits, "memory", "0"), "cannot be 0");
    expect_invalid(tp_limits_set(limits, "strict", "maybe"), "yes or no");
    expect_invalid(tp_limits_set(limits, "strict", NULL), "NULL");
    tp_limits_free(limits);
}
