/* Shared memory that is overwritten at a chosen moment. The pool's other tasks may fail, but none
 * is lost, repeated or given a wrong result, and nothing beyond the pool suffers. Damage at random
 * moments is in tests/fault/wild-traffic.c. */
#include <sys/mman.h>

#include "tests/system/harness/damage.h"
#include "tests/system/harness/named.h"
#include "tests/system/harness/steps.h"

enum ending {
    RETURNS,
    CRASHES,
    HANGS,
    ENDINGS,
};

TARGET(run_wild)
{
    struct job *job = job_arrive(request);
    unsigned manner = board()->manner;

    for_each_shared_mapping(overwrite);
    word_add(&job->has_run_wild, 1);
    if (manner / INKS == CRASHES)
        abort();
    if (manner / INKS == HANGS)
        pause();
    return tp_value_new_integer(job_number(job), result);
}

static void expect_truthful_end(const struct job *job)
{
    tp_state state = state_of(job->task);

    if (state == TP_SUCCEEDED)
        expect_job(job, SUCCEEDED);
    else
        expect_that(!job->runs || said_to_have_started(job->task), "job %d ran, but: %s",
                    (int)job_number(job), message_of(job->task));
}

static void expect_recovery(tp_pool *pool, size_t workers)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    int failures = 0;

    for (int streak = 0; streak < 300; streak++) {
        struct job *job = job_submit(scope, "succeed");

        expect_truthful_end(job);
        if (state_of(job->task) != TP_SUCCEEDED) {
            expect_that(++failures < 100, "tasks keep failing: %s", message_of(job->task));
            streak = 0;
        }
    }
    expect_workers(pool, workers);
    expect_equal(tp_pool_queued(pool) + tp_pool_running(pool), 0);
}

#define WILD_TEST(name) DEFINE_TEST(name, INKS *ENDINGS, board()->manner = (uint32_t)round)

static struct job *hold_wild_job(tp_scope *scope, int round)
{
    int64_t limit_ms = round / INKS == HANGS ? 200 : 0;

    return job_hold(scope, "run_wild", SUBMIT_OPTIONS(.run_limit_ms = limit_ms));
}

/* On a loaded machine, a run limit may pass before the damage is done. */
static void expect_wild_end(const struct job *wild, int round)
{
    expect_truthful_end(wild);
    expect(board()->ready || round / INKS == HANGS);
}

WILD_TEST(a_wild_worker_loses_and_repeats_no_task)
{
    use_daemon();

    tp_pool *pool = open_pool_with(3, 32, POOL_OPTIONS(.grace_ms = MOMENT_MS));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *foreign = failfast(open_pool(1, 1), TP_FOREVER);
    struct job *bystander = job_start(foreign, "obey");
    struct job *siblings[] = {job_start(scope, "succeed"), job_start(scope, "succeed")};
    tp_task *earlier = submit(scope, "echo", string_value(format("%05000d", 1)));

    expect_end(earlier, SUCCEEDED);

    struct job *wild = hold_wild_job(scope, round);

    for (int i = 0; i < 20; i++)
        job_submit(scope, "succeed");
    job_proceed(wild);
    expect_wild_end(wild, round);
    for (size_t i = 0; i < ARRAY_SIZE(siblings); i++) {
        job_proceed(siblings[i]);
        expect_job(siblings[i], SUCCEEDED);
    }
    for (int i = 1; i <= 20; i++)
        expect_truthful_end(&wild[i]);
    expect(strcmp(text_in(value_of(earlier)), format("%05000d", 1)) == 0);
    expect_recovery(pool, 3);
    for (int i = 1; i <= 20; i++)
        expect_truthful_end(&wild[i]);
    job_proceed(bystander);
    expect_job(bystander, SUCCEEDED);
}

WILD_TEST(a_wild_worker_among_sleepers_hangs_nobody)
{
    tp_pool *pool = open_pool_with(3, 4, POOL_OPTIONS(.grace_ms = MOMENT_MS));
    AUTO(tp_scope_free) tp_scope *scope = failfast(pool, TP_FOREVER);

    await_stillness(10);

    struct job *wild = hold_wild_job(scope, round);

    job_proceed(wild);
    expect_wild_end(wild, round);
    expect_recovery(pool, 3);
    await_stillness(MOMENT_MS);
}

/* Changes the first byte of a run of 'A's, as a stray store would. */
static void deface(char *start, const char *end)
{
    const char run[] = "AAAAAAAAAAAAAAAA";
    size_t size = (size_t)(end - start) < 4 * MIB ? (size_t)(end - start) : 4 * MIB;
    char *found = memmem(start, size, run, sizeof run - 1);

    if (!found)
        return;
    *found = 'B';
    word_add(&board()->ready, 1);
}

TARGET(store_one_stray_byte)
{
    job_arrive(request);
    for_each_shared_mapping(deface);
    return TP_OK;
}

static const int result_sizes[] = {20, 5000};

TEST_EACH(a_stray_store_never_changes_an_earlier_tasks_result, result_sizes)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 4), TP_FOREVER);
    char *text = memset(format("%*s", result_sizes[round], ""), 'A', result_sizes[round]);
    struct job *blocker = job_start(scope, "succeed");
    tp_task *earlier = submit(scope, "echo", string_value(text));

    job_submit(scope, "store_one_stray_byte");

    struct job *later = job_submit(scope, "succeed");

    job_proceed(blocker);
    await_word(&later->runs);
    expect_that(board()->ready, "the result was not found in shared memory");
    expect_that(state_of(earlier) != TP_SUCCEEDED || strcmp(text_in(value_of(earlier)), text) == 0,
                "a success holds %.20s", text_in(value_of(earlier)));
}

WILD_TEST(a_wild_worker_cannot_escape_a_cancel_or_a_close)
{
    tp_pool *pool = open_pool_with(2, 4, POOL_OPTIONS(.grace_ms = TP_NO_GRACE));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *wild[] = {job_start(scope, "run_wild"), job_start(scope, "run_wild")};
    struct job *queued = job_submit(scope, "succeed");

    for (size_t i = 0; i < ARRAY_SIZE(wild); i++) {
        job_proceed(wild[i]);
        await_word(&wild[i]->has_run_wild);
    }
    tp_task_cancel(wild[0]->task, NULL);
    expect_truthful_end(wild[0]);
    expect_truthful_end(queued);
    tp_pool_close(pool);
    expect_truthful_end(wild[1]);
    expect_equal(children_of(supervisor_pid()).count, 0);
}

enum reach {
    RESULTS_ALONE = 1,
    WITH_CLAIMS
};

static void *overwrite_results_later(void *argument)
{
    struct job *job = argument;

    await_word(&job->saw_stop);
    if (job->saw_stop == WITH_CLAIMS)
        for_each_mapping_of("claims", overwrite);
    for_each_mapping_of("results", overwrite);
    word_add(&job->has_run_wild, 1);
    return NULL;
}

TARGET(leave_a_wild_thread)
{
    struct job *job = job_arrive(request);

    expect_equal(pthread_detach(start_thread(overwrite_results_later, job)), 0);
    return tp_value_new_integer(job_number(job), result);
}

/* The worker is asleep by then, so it will never notice. */
static void expect_overwritten_result_to_end(tp_pool *pool, enum ink ink, enum reach reach)
{
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *job = job_start(scope, "leave_a_wild_thread");

    /* The library looks at the queue once after a submit, and would collect the result then. */
    let_time_pass(3 * MOMENT_MS);
    job_proceed(job);
    await_stillness(MOMENT_MS);
    board()->manner = ink;
    word_add(&job->saw_stop, reach);
    await_word(&job->has_run_wild);
    expect_truthful_end(job);
    expect_recovery(pool, 1);
}

DEFINE_TEST(a_result_that_is_overwritten_while_its_worker_sleeps_still_ends_its_task, INKS, (void)0)
{
    expect_overwritten_result_to_end(open_pool(1, 4), round, RESULTS_ALONE);
}

TEST(a_result_that_is_overwritten_along_with_its_claim_still_ends_its_task)
{
    expect_overwritten_result_to_end(open_pool(1, 4), ONES, WITH_CLAIMS);
}

NAMED_PROCESS_TEST(a_named_pools_overwritten_result_still_ends_its_task)
{
    serve_pool(1, "");
    expect_overwritten_result_to_end(attach_to(POOL_NAME), ZEROS, RESULTS_ALONE);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): other kinds of damage write there. */
static void cut_off(char *start, const char *end)
{
    expect(mmap(start, (size_t)(end - start), PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == start);
    word_add(&board()->ready, 1);
}

/* A client that keeps overwriting the hall may win every race. This is as if it did. */
NAMED_POOL_TEST(a_client_is_served_though_each_of_its_calls_is_swallowed)
{
    serve(pool_section(POOL_NAME, 1, ""));

    SCOPE *scope = new_client();

    for_each_mapping_of("hall", cut_off);
    expect_equal(board()->ready, 1);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}

static tp_status receive_in_steps(struct props *props)
{
    for_each_mapping_of("bells", overwrite);
    begin_steps();
    return receive_from_channel(props);
}

static const enum ink plain_inks[] = {ZEROS, ONES};

/* All of a user's connections can write each other's bells, whatever objects they hold. */
TEST_EACH(a_bell_that_is_overwritten_twice_loses_no_ring, plain_inks)
{
    board()->manner = plain_inks[round];
    use_daemon();

    CHANNEL *channel = make_channel(1);
    struct actor *receiver = start_victim(receive_in_steps, PROPS(.channel = channel));

    pause_before_sleep(receiver);
    expect_ok(send_number(channel, 7, 0));
    for_each_mapping_of("bells", overwrite);
    resume_victim(receiver);
    expect_equal(result_of(receiver), 7);
}
