/* What a running task can learn and do. */
#include "tests/system/harness/distance.h"

TARGET(time_left)
{
    return tp_value_new_integer(tp_context_timeout_remaining(context), result);
}

TARGET(time_left_once_stopped)
{
    job_arrive_obediently(context, request);
    return tp_value_new_integer(tp_context_timeout_remaining(context), result);
}

TARGET(tell_reason)
{
    job_arrive_obediently(context, request);

    const tp_value *reason = tp_context_cancel_reason(context);

    return reason ? tp_value_copy(reason, result) : tp_value_new_string("none", 4, result);
}

TARGET(tell_identity)
{
    return tp_value_new_string(tp_context_trace_identity(context), TP_TERMINATED, result);
}

TARGET(reply_twice)
{
    tp_status status = tp_context_reply(context, zeros_value(MIB));

    return status == TP_OK ? tp_context_reply(context, request) : status;
}

TARGET(reply_and_return)
{
    tp_status status = tp_context_reply(context, request);

    return status == TP_OK ? tp_value_new_integer(2, result) : status;
}

TARGET(reply_and_abort)
{
    tp_context_reply(context, request);
    abort();
}

TARGET(reply_with_nothing)
{
    tp_context_reply(context, request);
    return tp_context_reply(context, NULL);
}

TARGET(recover)
{
    tp_context_fail_with(context, request, "a first try failed");
    return TP_OK;
}

static int64_t time_left(tp_pool *pool, int64_t timeout_ms, int64_t run_limit_ms)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, timeout_ms);
    const tp_submit_options *options = SUBMIT_OPTIONS(.run_limit_ms = run_limit_ms);

    return integer_in(value_of(submit_with(scope, "time_left", NULL, options)));
}

static bool is_about(int64_t left_ms, int64_t limit_ms)
{
    return left_ms <= limit_ms + deadline_slack_ms() && left_ms > limit_ms - PATIENCE_MS;
}

POOL_TEST(the_time_remaining_is_that_of_the_nearer_limit)
{
    tp_pool *pool = open_pool(1, 1);

    expect(is_about(time_left(pool, 100000, 0), 100000));
    expect(is_about(time_left(pool, TP_FOREVER, 100000), 100000));
    expect(is_about(time_left(pool, 100000, 200000), 100000));
    expect(is_about(time_left(pool, 200000, 100000), 100000));
    expect_equal(time_left(pool, TP_FOREVER, 0), TP_FOREVER);
    expect_equal(time_left(pool, TP_FOREVER, TP_FOREVER), TP_FOREVER);
}

POOL_TEST(the_time_remaining_stops_at_zero)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job =
        job_hold(scope, "time_left_once_stopped", SUBMIT_OPTIONS(.run_limit_ms = MOMENT_MS));

    expect_job(job, PAST_RUN_LIMIT);
    expect_equal(integer_in(value_of(job->task)), 0);
}

POOL_TEST(a_task_sees_the_reason_of_its_cancel)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "tell_reason");

    expect_ok(tp_task_cancel(job->task, string_value("the task's")));
    ck_assert_str_eq(text_in(value_of(job->task)), "the task's");
    ck_assert_str_eq(text_in(value_of(job_submit(scope, "tell_reason")->task)), "none");

    job = job_start(scope, "tell_reason");
    expect_ok(tp_task_cancel(job->task, NULL));
    ck_assert_str_eq(text_in(value_of(job->task)), "none");

    job = job_start(scope, "tell_reason");
    expect_ok(tp_scope_cancel(scope, string_value("the scope's")));
    ck_assert_str_eq(text_in(value_of(job->task)), "the scope's");
}

POOL_TEST(default_trace_identities_are_unique_and_agreed)
{
    tp_pool *pools[] = {open_pool(1, 1), open_pool(1, 1)};
    const char *seen[40];

    for (size_t i = 0; i < ARRAY_SIZE(seen); i++) {
        AUTO(tp_scope_free) tp_scope *scope = collectall(pools[i % 2], TP_FOREVER);
        tp_task *task = submit(scope, "tell_identity", NULL);

        seen[i] = text_in(value_of(task));
        ck_assert_str_eq(tp_task_trace_identity(task), seen[i]);
        for (size_t j = 0; j < i; j++)
            expect_that(strcmp(seen[i], seen[j]) != 0, "%s came twice", seen[i]);
    }
}

POOL_TEST(a_given_trace_identity_is_copied)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    char identity[] = "request-17";
    tp_task *task =
        submit_with(scope, "tell_identity", NULL, SUBMIT_OPTIONS(.trace_identity = identity));

    identity[0] = 'X';
    ck_assert_str_eq(text_in(value_of(task)), "request-17");
    ck_assert_str_eq(tp_task_trace_identity(task), "request-17");
    expect_ok(tp_task_release(task));
    ck_assert_str_ne(text_in(value_of(submit(scope, "tell_identity", NULL))), "request-17");
}

POOL_TEST(rejected_tasks_have_trace_identities_of_their_own)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), 0);
    tp_task *first = submit(scope, "echo", NULL);
    tp_task *second = submit(scope, "echo", NULL);

    ck_assert_str_ne(tp_task_trace_identity(first), tp_task_trace_identity(second));
}

POOL_TEST(the_last_reply_stands_unless_a_result_is_set)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    const tp_value *large = zeros_value(3 * MIB);

    for (int i = 0; i < 30; i++) {
        expect_equal(integer_in(value_of(submit(scope, "reply_twice", integer_value(1)))), 1);
        expect_equal(integer_in(value_of(submit(scope, "reply_and_return", large))), 2);
    }
    expect_equal(size_of_binary(value_of(submit(scope, "reply_twice", large))), 3 * MIB);
    expect_equal(tp_value_kind(value_of(submit(scope, "reply_with_nothing", large))), TP_KIND_NULL);
}

TEST(a_reply_is_no_success_until_the_task_returns)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_end(submit(scope, "reply_and_abort", integer_value(1)), UNKNOWN("crashed"));
}

POOL_TEST(a_recorded_failure_counts_only_if_it_is_returned)
{
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(1, 1), TP_FOREVER);

    expect_end(submit(scope, "recover", integer_value(1)), SUCCEEDED);
    expect(!detail_of(job_submit(scope, "fail")->task, "task"));
}
