/* How tasks end on another host, and how time is kept there. */
#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include "tests/remote/jobs.h"
#include "tests/remote/relay.h"
#include "tests/system/harness/records.h"

#define CLOCK_LEAD_SECONDS 1000000
#define MOST_ADDED_MS 11 /* to a deadline by its host, as docs/hosts.md says */

FARM_TEST(an_ending_keeps_its_details_and_names_its_host)
{
    struct node *host = start_host("east", 1, "");
    SCOPE *scope = scope_at(start_caller("caller", ""));
    struct job *failed = job_submit(scope, "fail");
    struct job *crashed = job_submit(scope, "segfault");
    struct job *exited = job_submit(scope, "quit");
    struct job *unknown = job_submit(scope, "no_such_target");

    expect_job(failed, FAILED);
    expect_text(message_of(failed->task), "job 0 failed");
    expect_job(crashed, UNKNOWN("crashed"));
    expect_equal(integer_in(detail_of(crashed->task, "signal")), SIGSEGV);
    expect_equal(integer_in(detail_of(crashed->task, "pid")), crashed->pid);
    expect_job(exited, UNKNOWN("exited"));
    expect_equal(integer_in(detail_of(exited->task, "exitStatus")), 0);
    expect_unstarted(unknown, NO_TARGET);
    for (const struct job *job = failed; job <= unknown; job++)
        expect_from(job, host);
    expect_reach(scope, host);
}

TARGET(fail_if_odd)
{
    return integer_in(request) % 2 ? tp_context_fail(context, "odd") : TP_OK;
}

FARM_TEST(failures_and_successes_keep_their_order)
{
    enum {
        TASKS = 2000
    };
    start_host("east", 1, "");

    SCOPE *scope = scope_at(start_caller("caller", ""));
    static tp_task *tasks[TASKS];

    for (int i = 0; i < TASKS; i++)
        tasks[i] = submit(scope, "fail_if_odd", integer_value(i));
    for (int i = 0; i < TASKS; i++) {
        tp_task *next;
        expect_ok(tp_scope_next(scope, PATIENCE_MS, &next));
        expect_that(next == tasks[i], "task %d was overtaken", i);
    }
}

TARGET(complain_and_abort)
{
    (void)fputs("out of toner\n", stderr);
    abort();
}

FARM_TEST(a_crash_brings_the_last_words_of_its_worker)
{
    start_host("east", 1, "");

    SCOPE *scope = scope_at(start_caller("caller", ""));
    tp_task *task = submit(scope, "complain_and_abort", NULL);

    expect_end(task, UNKNOWN("crashed"));
    expect_text(text_in(detail_of(task, "stderr")), "out of toner");
}

/* No bridge is killed for it, so the neighbour goes on. */
FARM_TEST(a_task_that_outlasts_its_hosts_grace_is_killed_there)
{
    struct node *host = start_host("east", 2, "grace = 30ms");
    SCOPE *scope = scope_at(start_caller("caller", ""));
    struct job *neighbour = job_start(scope, "obey");
    struct job *stubborn = job_start(scope, "succeed");

    expect_ok(tp_task_cancel(stubborn->task, string_value("enough")));
    expect_job(stubborn, KILLED("cancelled"));
    expect(!is_alive(stubborn->pid));
    expect_from(stubborn, host);
    ck_assert_str_eq(text_in(detail_of(stubborn->task, "reason")), "enough");
    job_proceed(neighbour);
    expect_job(neighbour, SUCCEEDED);
}

FARM_TEST(killing_a_scope_gives_no_grace_on_the_host)
{
    start_host("east", 2, "");

    tp_pool *pool = attach_at(start_caller("caller", ""), FARM_POOL);
    SCOPE *doomed = collectall(pool, TP_FOREVER);
    SCOPE *other = collectall(pool, TP_FOREVER);
    struct job *stubborn = job_start(doomed, "succeed");
    struct job *neighbour = job_start(other, "obey");

    expect_ok(tp_scope_kill(doomed, NULL));
    expect_job(stubborn, KILLED("cancelled"));
    expect(!is_alive(stubborn->pid));
    job_proceed(neighbour);
    expect_job(neighbour, SUCCEEDED);
}

static const struct {
    const char *host_keys;
    const char *caller_keys;
} run_limits[] = {{"run-limit = 200ms", ""}, {"", "run-limit = 200ms"}};

FARM_TEST_EACH(the_run_limit_of_either_pool_holds, run_limits)
{
    start_host("east", 1, run_limits[round].host_keys);

    SCOPE *scope = scope_at(start_caller("caller", run_limits[round].caller_keys));
    int64_t start = now_ms();
    struct job *job = job_hold(scope, "obey", SUBMIT_OPTIONS(.run_limit_ms = 3600000));

    expect_job(job, PAST_RUN_LIMIT);
    expect_equal(job->saw_stop, job->runs);
    ck_assert_int_ge(now_ms() - start, 200);
}

FARM_TEST(a_host_keeps_a_deadline_with_no_word_from_the_caller)
{
    struct node *host = new_node("east");
    SCOPE *scope = NULL;

    start_relay(host);
    join_farm(host, export_section(FARM_POOL, 1, ""));

    tp_pool *pool = attach_at(start_caller("caller", ""), FARM_POOL);
    struct job *job = start_under_deadline(pool, "obey", &scope);

    stall_relay();
    await_word(&job->saw_stop);
    resume_relay();
    expect_job(job, PAST_DEADLINE);
    end_relay();
}

TARGET(tell_time_left)
{
    return tp_value_new_integer(tp_context_timeout_remaining(context), result);
}

TARGET(tell_time)
{
    return tp_value_new_integer(now_ms(), result);
}

static bool set_clock_ahead(void)
{
    if (unshare(CLONE_NEWTIME) < 0)
        return false;

    AUTO(close) int offsets = open("/proc/self/timens_offsets", O_WRONLY | O_CLOEXEC);
    AUTO(close) int space = open("/proc/self/ns/time_for_children", O_RDONLY | O_CLOEXEC);

    return dprintf(offsets, "monotonic %d 0", CLOCK_LEAD_SECONDS) > 0 &&
           setns(space, CLONE_NEWTIME) == 0;
}

/* Only some users of some kernels can. A worker, which has the board, need not ask. */
static bool can_set_clock(void)
{
    pid_t child = getenv(BOARD_VARIABLE) ? -1 : fork();
    int status;

    if (child == 0)
        _exit(!set_clock_ahead());
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static struct node *ahead;

static void start_ahead(void)
{
    expect(set_clock_ahead());
    board()->heir = join_farm(ahead, export_section(FARM_POOL, 1, ""))->daemon;
}

DEFINE_FARM_TEST(a_deadline_means_the_same_on_a_host_with_another_clock, can_set_clock(),
                 LONG_LEASE_MS)
{
    ahead = new_node("east");
    run_in_child(start_ahead);
    ahead->daemon = board()->heir;

    tp_pool *pool = attach_at(start_caller("caller", ""), FARM_POOL);
    SCOPE *scope = collectall(pool, 100000);
    SCOPE *brief = NULL;
    int64_t lead_ms = integer_in(value_of(submit(scope, "tell_time", NULL))) - now_ms();
    int64_t left_ms = integer_in(value_of(submit(scope, "tell_time_left", NULL)));

    ck_assert_int_gt(lead_ms, CLOCK_LEAD_SECONDS * 1000 - PATIENCE_MS);
    ck_assert_int_le(left_ms, 100000 + MOST_ADDED_MS);
    ck_assert_int_gt(left_ms, 100000 - PATIENCE_MS);
    expect_job(start_under_deadline(pool, "obey", &brief), PAST_DEADLINE);
}

FARM_TEST(provider_type_3_runs_requests_on_a_remote_pool)
{
    struct node *host = start_host("east", 2, "");
    tp_request failing;
    tp_request obedient;

    reopen_runtime(RUNTIME_OPTIONS(.socket_path = start_caller("caller", "")->socket));

    tp_provider *pool =
        open_provider(TP_PROVIDER_REMOTE,
                      record_of("taskpool.named-pool", FIELDS({"name", string_value(FARM_POOL)})));
    tp_provider *scope = open_scope_provider(TP_PROVIDER_REMOTE, pool, 1, -1);
    const tp_completion *done =
        ending_of(pool, start(pool, task_envelope("echo", integer_value(7))));
    struct job *sibling = job_request(scope, "obey", &obedient);

    expect_equal(integer_in(tp_completion_value(done)), 7);
    await_word(&sibling->runs);
    expect(host_of(sibling) == host);
    job_proceed(job_request(scope, "fail", &failing));
    expect_outcome(ending_of(scope, failing), TP_FAILED, TP_CODE_FAILED);
    expect_outcome(ending_of(scope, obedient), TP_CANCELLED, TP_CODE_CANCELLED);
    expect(sibling->saw_stop);
    reopen_runtime(NULL);
}
