/* Scopes that a task opens for children of its own. */
#include "tests/system/harness/distance.h"
#include "tests/system/harness/fibers.h"
#include "tests/system/harness/sanitizer.h"

/* Returns its request, by way of as many generations. */
TARGET(nest)
{
    int64_t depth = integer_in(request);
    const tp_completion *done;
    tp_task *child;

    if (depth == 0) {
        board()->ready = sanitizer_has_threads() ? 0 : (uint32_t)count_threads(getpid());
        return tp_value_new_integer(0, result);
    }

    SCOPE *scope = child_scope(context);
    tp_status status = tp_scope_submit(scope, "nest", integer_value(depth - 1), &child);

    if (status != TP_OK || (status = tp_task_wait(child, TP_FOREVER, &done)) != TP_OK)
        return tp_context_fail(context, "%s", tp_status_name(status));
    if (tp_completion_state(done) != TP_SUCCEEDED)
        return tp_context_fail(context, "%s", tp_completion_message(done));
    return tp_value_new_integer(integer_in(tp_completion_value(done)) + 1, result);
}

static void expect_depth(tp_task *task, int64_t depth)
{
    expect_end(task, SUCCEEDED);
    expect_equal(integer_in(value_of(task)), depth);
    ck_assert_uint_le(board()->ready, tp_default_workers(NULL) + 8);
}

POOL_TEST(tasks_nest_a_hundred_deep_on_a_few_threads)
{
    SCOPE *scope = collectall(open_light_pool(2, 64), TP_FOREVER);

    expect_depth(submit(scope, "nest", integer_value(100)), 100);
}

HOSTED_POOL_TEST(parents_that_fill_an_ordinary_pool_have_their_children_run)
{
    SCOPE *scope = collectall(open_pool(2, 2), TP_FOREVER);

    for (int i = 0; i < 8; i++)
        submit(scope, "nest", integer_value(100));
    for (int i = 0; i < 8; i++)
        expect_depth(next_of(scope), 100);
}

static const uint32_t narrow_widths[] = {1, 16};

TEST_EACH(nesting_deeper_than_a_local_pool_is_wide_would_deadlock, narrow_widths)
{
    use_pool_kind(count_pool_kinds() - 1);

    SCOPE *scope = collectall(open_light_pool(2, narrow_widths[round]), TP_FOREVER);
    int64_t deepest = 2L * narrow_widths[round] - 1;
    tp_task *task = submit(scope, "nest", integer_value(100));

    expect_end(task, FAILED);
    expect_text(message_of(task), "would_deadlock");
    expect_depth(submit(scope, "nest", integer_value(deepest)), deepest);
}

TARGET(tell_pool)
{
    expect(pool_of(context) == pool_of(context));
    return tp_value_new_integer((intptr_t)pool_of(context), result);
}

POOL_TEST(the_tasks_of_a_process_share_one_pool_for_their_children)
{
    tp_pool *pool = open_pool(1, 2);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    int64_t first = integer_in(value_of(submit(scope, "tell_pool", NULL)));

    expect_equal(integer_in(value_of(submit(scope, "tell_pool", NULL))), first);
    if (pools_are_local())
        expect_equal(first, (intptr_t)pool);
}

TARGET(tell_time_left)
{
    return tp_value_new_integer(tp_context_timeout_remaining(context), result);
}

/* Takes the timeout for a scope, and returns the time that a child there has. */
TARGET(tell_childs_time_left)
{
    SCOPE *scope = collectall(pool_of(context), integer_in(request));

    return tp_value_copy(value_of(submit(scope, "tell_time_left", NULL)), result);
}

static int64_t childs_time(tp_pool *pool, int64_t timeout_ms, int64_t run_limit_ms, int64_t own_ms)
{
    SCOPE *scope = collectall(pool, timeout_ms);

    return integer_in(value_of(submit_with(scope, "tell_childs_time_left", integer_value(own_ms),
                                           SUBMIT_OPTIONS(.run_limit_ms = run_limit_ms))));
}

#define expect_about_an_hour(ms) \
    ck_assert_uint_le((uint64_t)(HOUR_MS + deadline_slack_ms() - (ms)), PATIENCE_MS)

POOL_TEST(a_child_has_the_earliest_of_its_own_and_its_parents_deadlines)
{
    tp_pool *pool = open_light_pool(1, 4);

    expect_equal(childs_time(pool, TP_FOREVER, 0, TP_FOREVER), TP_FOREVER);
    expect_about_an_hour(childs_time(pool, HOUR_MS, 0, TP_FOREVER));
    expect_about_an_hour(childs_time(pool, HOUR_MS, 0, 2L * HOUR_MS));
    expect_about_an_hour(childs_time(pool, 2L * HOUR_MS, HOUR_MS, TP_FOREVER));
    expect_about_an_hour(childs_time(pool, 2L * HOUR_MS, 0, HOUR_MS));
}

/* Starts a descendant that dozes, as job 1, `manner` generations down. Then it waits at its own
 * gate, which the library knows nothing of, and returns its child's state. */
TARGET(beget_and_compute)
{
    SCOPE *scope = child_scope(context);
    tp_task *child = submit(scope, "beget", integer_value(board()->manner));

    job_arrive(request);
    tp_scope_finish(scope);
    if (tp_context_cancel_reason(context))
        expect_text(tp_completion_message(tp_task_completion(child)), "enough");
    return tp_value_new_integer(tp_completion_state(tp_task_completion(child)), result);
}

TARGET(beget)
{
    int64_t generations = integer_in(request);
    SCOPE *scope = child_scope(context);

    submit(scope, generations > 1 ? "beget" : "doze",
           integer_value(generations > 1 ? generations - 1 : 1));
    return tp_scope_finish(scope);
}

static struct job *start_family(tp_scope *scope, const tp_submit_options *options)
{
    memset(board()->jobs, 0, 2 * sizeof *board()->jobs);
    board()->job_count = 0;
    board()->manner = 2;
    return job_hold(scope, "beget_and_compute", options);
}

POOL_TEST(a_cancel_reaches_all_descendants_while_their_ancestor_computes)
{
    tp_pool *pools[] = {open_pool(4, 8), open_light_pool(2, 8)};

    for (int lap = 0; lap < 4; lap++) {
        SCOPE *scope = collectall(pools[lap % 2], TP_FOREVER);
        struct job *parent = start_family(scope, NULL);
        struct job *descendant = parent + 1;

        await_word(&descendant->runs);
        expect_ok(lap < 2 ? tp_task_cancel(parent->task, string_value("enough"))
                          : tp_scope_cancel(scope, NULL));
        await_word(&descendant->saw_stop);
        job_proceed(parent);
        expect_job(parent, CANCELLED);
        expect_equal(integer_in(value_of(parent->task)), TP_CANCELLED);
    }
}

POOL_TEST(a_deadline_reaches_all_descendants_while_their_ancestor_computes)
{
    SCOPE *scope = collectall(open_pool(4, 8), TP_FOREVER);

    for (int64_t limit_ms = 2L * MOMENT_MS;; limit_ms *= 2) {
        struct job *parent = start_family(scope, SUBMIT_OPTIONS(.run_limit_ms = limit_ms));
        struct job *descendant = parent + 1;

        let_time_pass(limit_ms);

        bool began_in_time = descendant->runs;

        if (began_in_time)
            await_word(&descendant->saw_stop);
        job_proceed(parent);
        completion_of(parent->task);
        if (began_in_time) {
            expect_job(parent, PAST_RUN_LIMIT);
            expect_equal(integer_in(value_of(parent->task)), TP_DEADLINE_EXCEEDED);
            return;
        }
    }
}

POOL_TEST(closing_a_pool_stops_its_tasks_descendants)
{
    tp_pool *pool = open_light_pool(2, 8);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *parent = start_family(scope, NULL);

    job_proceed(parent);
    await_word(&parent[1].runs);
    expect_ok(tp_pool_close(pool));
    expect_equal(parent[1].saw_stop, 1);
    expect_job(parent, POOL_CLOSED);
}

TARGET(beget_in_other_processes)
{
    tp_pool *pool;

    expect_ok(tp_pool_process(runtime_of(context), 1, 1, NULL, &pool));

    tp_scope *scope = collectall(pool, TP_FOREVER);

    submit(scope, "doze", integer_value(1));
    job_arrive(request);
    tp_scope_free(scope);
    return tp_pool_close(pool);
}

POOL_TEST(a_cancel_reaches_children_in_another_pool)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *parent = job_start(scope, "beget_in_other_processes");

    await_word(&parent[1].runs);
    expect_ok(tp_task_cancel(parent->task, NULL));
    await_word(&parent[1].saw_stop);
    job_proceed(parent);
    expect_job(parent, CANCELLED);
}

TARGET(beget_too_late)
{
    job_arrive(request);

    SCOPE *scope = child_scope(context);
    tp_task *child = submit(scope, "echo", NULL);

    expect(has_ended(child));
    return tp_value_new_integer(tp_completion_error_code(tp_task_completion(child)), result);
}

NEARBY_POOL_TEST(a_scope_that_a_cancelled_task_opens_rejects_children)
{
    SCOPE *scope = collectall(open_pool(2, 2), TP_FOREVER);
    struct job *parent = job_start(scope, "beget_too_late");

    expect_ok(tp_task_cancel(parent->task, NULL));
    job_proceed(parent);
    expect_equal(integer_in(value_of(parent->task)), TP_SCOPE_CANCELLED);
}

IN_TASK_TEST(what_befalls_a_child_scope_stops_neither_its_parent_nor_another_scope)
{
    SCOPE *other = child_scope(context);
    SCOPE *failing = failfast(pool_of(context), TP_FOREVER);
    SCOPE *late = collectall(pool_of(context), 1);
    struct job *bystander = job_submit(other, "doze");

    job_submit(late, "doze");
    job_submit(failing, "doze");
    job_submit(failing, "fail");
    expect_error(tp_scope_finish(failing), TP_TASK_FAILURE, "job 3 failed");
    expect_error(tp_scope_finish(late), TP_TASK_FAILURE, "");
    expect(!tp_context_cancellation_requested(context) && !has_ended(bystander->task));
    return TP_OK;
}

/* Returns the scope, which only a local pool's submitter can free. */
TARGET(leave_children_behind)
{
    tp_scope *scope = child_scope(context);

    for (int i = 0; i < 3; i++)
        job_submit(scope, "doze");
    while (count_runs(board()->jobs, 3) < 3)
        expect_ok(tp_sleep(1));
    return tp_value_new_integer((intptr_t)scope, result);
}

POOL_TEST(no_child_outlives_the_task_that_left_its_scope_open)
{
    SCOPE *scope = collectall(open_light_pool(1, 8), TP_FOREVER);
    tp_task *parent = submit(scope, "leave_children_behind", NULL);

    expect_end(parent, SUCCEEDED);
    for (int i = 0; i < 3; i++)
        expect_equal(board()->jobs[i].saw_stop, 1);
    if (pools_are_local()) {
        expect_job(board()->jobs, CANCELLED);
        tp_scope_free((tp_scope *)(intptr_t)integer_in(value_of(parent)));
    }
}
