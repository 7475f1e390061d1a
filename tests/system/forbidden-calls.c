/* System calls that nothing may make. A filter, which every process of the test inherits, kills
 * whoever does. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "tests/system/harness/actors.h"
#include "tests/system/harness/endpoints.h"

#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOW_HALF (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0)
#define ARGUMENT(index) \
    (offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index) + LOW_HALF)

/* Holds if `test`, a BPF_JEQ, BPF_JGE or BPF_JSET, of the argument with the number does. */
struct condition {
    size_t argument;
    uint16_t test;
    uint32_t number;
};

#define WHATEVER ((struct condition){0, BPF_JGE, 0})

static void forbid(uint32_t call, struct condition first, struct condition second)
{
    struct sock_filter filter[] = {
        LOAD(offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ, call, 0, 5),
        LOAD(ARGUMENT(first.argument)),
        BPF_JUMP(BPF_JMP | first.test, first.number, 0, 3),
        LOAD(ARGUMENT(second.argument)),
        BPF_JUMP(BPF_JMP | second.test, second.number, 0, 1),
        BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
    };

    expect(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    expect(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){ARRAY_SIZE(filter), filter}) == 0);
}

static void expect_forbidden(void (*function)(void))
{
    pid_t child = fork();

    if (child == 0) {
        function();
        _exit(0);
    }
    expect_equal(exit_status_of(child), 128 + SIGSYS);
}

static void run_taskctl(const char *command, int wanted)
{
    const char *arguments[] = {"/bin/sh", "-c", format(command, BUILD_DIRECTORY "/taskctl"), NULL};
    int status = exit_status_of(spawn_logged(arguments, "output"));

    expect_that(status == wanted, "status %d: %s", status, read_file("output"));
}

/* A sleep for a length of time, and a wait with no end, are the same on any clock. */
static void forbid_waits_on_the_wall_clock(void)
{
    const struct condition wall_clock = {0, BPF_JEQ, CLOCK_REALTIME};

    forbid(SYS_futex, (struct condition){1, BPF_JSET, FUTEX_CLOCK_REALTIME},
           (struct condition){3, BPF_JGE, 1});
    forbid(SYS_clock_nanosleep, wall_clock, (struct condition){1, BPF_JSET, TIMER_ABSTIME});
    forbid(SYS_timerfd_create, wall_clock, WHATEVER);
    forbid(SYS_timer_create, wall_clock, WHATEVER);
}

static void wait_on_the_wall_clock(void)
{
    sem_t never;

    sem_init(&never, 0, 0);
    sem_timedwait(&never, &(struct timespec){.tv_sec = time(NULL) + 1});
}

static tp_status run_out_of_every_wait(struct props *props)
{
    size_t index;

    expect_equal(discard_value(props->channel, 1), TP_TIMEOUT);
    expect_equal(send_number(props->other, 1, 1), TP_TIMEOUT);
    expect_equal(tp_mutex_lock(props->mutex, 1), TP_TIMEOUT);
    expect_equal(tp_wait_group_wait(props->group, 1), TP_TIMEOUT);
    return tp_select(&RECEIVE_ARM(props->channel), 1, 1, &index);
}

ACTOR_TEST(no_wait_for_an_object_is_on_the_wall_clock)
{
    forbid_waits_on_the_wall_clock();
    expect_forbidden(wait_on_the_wall_clock);

    OWNED_PROPS props = make_objects(1);

    expect_ok(tp_mutex_lock(props.mutex, 0));
    expect_actor(start_actor(run_out_of_every_wait, &props), TP_TIMEOUT);
    expect_ok(tp_mutex_unlock(props.mutex));
}

POOL_TEST(no_wait_for_a_task_or_an_endpoint_is_on_the_wall_clock)
{
    forbid_waits_on_the_wall_clock();

    tp_pool *pool = open_pool(1, 2);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *blocker = job_start(scope, "obey");
    AUTO(tp_scope_free) tp_scope *hurried = collectall(pool, MOMENT_MS);

    expect_unstarted(job_submit(hurried, "succeed"), PAST_DEADLINE);
    expect_equal(tp_task_wait(blocker->task, 1, &(const tp_completion *){NULL}), TP_TIMEOUT);
    job_proceed(blocker);
    expect_job(job_hold(scope, "obey", SUBMIT_OPTIONS(.run_limit_ms = 1)), PAST_RUN_LIMIT);
    for (int call = 0; call < BLOCKING_CALLS; call++) {
        ENDPOINT *endpoint = open_endpoint(200);

        prepare_for_call(endpoint, call);
        expect_equal(blocking_calls[call](endpoint, 1), TP_TIMEOUT);
    }
}

TEST(no_wait_for_a_command_is_on_the_wall_clock)
{
    forbid_waits_on_the_wall_clock();
    run_taskctl("%s run --timeout=10ms --grace=10ms sh -c 'trap \"\" TERM; sleep 999'", 124);
    run_taskctl("echo 999 | %s map --timeout=10ms sleep", 123);
}

enum {
    FAR_DESCRIPTOR = 900
};

static void sweep_the_descriptors(void)
{
    for (int fd = 3; fd <= FAR_DESCRIPTOR; fd++)
        close(fd);
}

/* A sweep up to the limit has to ask about descriptors that were never open. */
TEST(starting_a_process_does_no_work_for_each_possible_descriptor)
{
    const struct condition is_far = {0, BPF_JEQ, FAR_DESCRIPTOR};
    AUTO(close) int stray = open("stray", O_CREAT | O_WRONLY, 0600);
    struct rlimit limit;

    expect(stray > 2 && getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_max > FAR_DESCRIPTOR);
    limit_descriptors(getpid(), limit.rlim_max);
    forbid(SYS_close, is_far, WHATEVER);
    forbid(SYS_fcntl, is_far, WHATEVER);
    expect_forbidden(sweep_the_descriptors);
    expect_workers(open_pool(1, 1), 1);
    run_taskctl("%s run sh -c 'ls /proc/$$/fd; :'", 0);
    ck_assert_str_eq(read_file("output"), "0\n1\n2\n");
}
