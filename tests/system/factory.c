/* Instances, which each worker makes once from equal factory arguments. */
#include "tests/system/harness/distance.h"

struct counter {
    int64_t next;
};

/* The arguments are the first number; null is 0. */
static tp_status create_counter(tp_context *context, const tp_value *arguments, void **instance)
{
    int64_t first = 0;

    if (tp_value_kind(arguments) != TP_KIND_NULL && tp_value_as_integer(arguments, &first) != TP_OK)
        return tp_context_fail_with(context, arguments, "a counter starts at an integer");

    struct counter *counter = malloc(sizeof *counter);

    if (!counter)
        return TP_RESOURCE_EXHAUSTED;
    counter->next = first;
    *instance = counter;
    word_add(&board()->instances_made, 1);
    return TP_OK;
}

static void destroy_counter(void *counter)
{
    word_add(&board()->instances_destroyed, destroyed_by_close(1));
    free(counter);
}

FACTORY_TARGET(count, create_counter, destroy_counter)
{
    struct counter *counter = tp_context_instance(context);

    if (tp_value_kind(request) != TP_KIND_NULL)
        job_arrive(request);
    return tp_value_new_integer(counter->next++, result);
}

FACTORY_TARGET(count_down, create_counter, destroy_counter)
{
    struct counter *counter = tp_context_instance(context);

    return tp_value_new_integer(counter->next--, result);
}

static tp_status create_slowly(tp_context *context, const tp_value *arguments,
                               UNUSED void **instance)
{
    job_arrive_obediently(context, arguments);
    return TP_OK;
}

FACTORY_TARGET(slow_to_make, create_slowly, NULL)
{
    return TP_OK;
}

static tp_status create_fatally(UNUSED tp_context *context, UNUSED const tp_value *arguments,
                                UNUSED void **instance)
{
    abort();
}

FACTORY_TARGET(fatal_to_make, create_fatally, NULL)
{
    return TP_OK;
}

TARGET(has_instance)
{
    return tp_value_new_integer(tp_context_instance(context) != NULL, result);
}

static int64_t count_from(tp_scope *scope, const char *target, int64_t first)
{
    const tp_submit_options *options = SUBMIT_OPTIONS(.factory_arguments = integer_value(first));

    return integer_in(value_of(submit_with(scope, target, NULL, options)));
}

POOL_TEST(there_is_one_instance_for_a_target_and_equal_arguments)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    for (int i = 0; i < 3; i++) {
        expect_equal(count_from(scope, "count", 100), 100 + i);
        expect_equal(count_from(scope, "count", 200), 200 + i);
        expect_equal(count_from(scope, "count_down", 100), 100 - i);
        expect_equal(integer_in(value_of(submit(scope, "count", NULL))), i);
        expect_equal(integer_in(value_of(submit(scope, "has_instance", NULL))), false);
    }
    expect_equal(board()->instances_made, 4);
    expect_equal(board()->instances_destroyed, 0);
    tp_pool_close(pool);
    expect_equal(board()->instances_destroyed, destroyed_by_close(4));
}

POOL_TEST(each_worker_makes_its_own_instance)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(3, 16), TP_FOREVER);
    struct job *jobs[3];

    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_start(scope, "count");
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        job_proceed(jobs[i]);
    for (int i = 0; i < 1000; i++)
        submit(scope, "count", NULL);
    expect_ok(tp_scope_finish(scope));
    expect_equal(board()->instances_made, 3);
}

POOL_TEST(many_instances_are_told_apart)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    for (int lap = 0; lap < 2; lap++)
        for (int64_t first = 0; first < 2000; first += 10)
            expect_equal(count_from(scope, "count", first), first + lap);
}

POOL_TEST(a_failed_factory_fails_only_its_task)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    const tp_submit_options *options = SUBMIT_OPTIONS(.factory_arguments = string_value("ten"));

    for (int i = 0; i < 2; i++) {
        struct job *job = job_hold(scope, "count", options);

        expect_job(job, FACTORY_FAILED);
        expect_text(message_of(job->task), "a counter starts at an integer");
        ck_assert_str_eq(text_in(detail_of(job->task, "task")), "ten");
        expect_equal(job->runs, 0);
    }
    expect_equal(count_from(scope, "count", 10), 10);
    tp_pool_close(pool);
    expect_equal(board()->instances_destroyed, destroyed_by_close(1));
}

POOL_TEST(a_factory_sees_its_task_cancelled)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    const tp_submit_options *options = SUBMIT_OPTIONS(.factory_arguments = integer_value(0));
    struct job *job = job_hold(scope, "slow_to_make", options);

    await_word(&job->runs);
    expect_ok(tp_task_cancel(job->task, NULL));
    expect_end(job->task, CANCELLED);
    expect(job->saw_stop);
}

TEST(a_replacement_worker_makes_a_new_instance)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_equal(count_from(scope, "count", 5), 5);
    expect_end(submit(scope, "fatal_to_make", NULL), UNKNOWN("crashed"));
    expect_equal(count_from(scope, "count", 5), 5);
}

POOL_TEST(arguments_for_a_target_without_a_factory_are_not_ignored)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_task *task =
        submit_with(scope, "echo", NULL, SUBMIT_OPTIONS(.factory_arguments = integer_value(1)));

    expect_end(task, FACTORY_FAILED);
    expect_text(message_of(task), "echo");
}

NEARBY_POOL_TEST(past_the_limit_the_instance_unused_for_longest_goes)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    for (int64_t i = 1; i <= TP_MAX_INSTANCES + 10; i++) {
        expect_equal(count_from(scope, "count", 10 * i), 10 * i);
        expect_equal(count_from(scope, "count", 0), i - 1);
    }
    expect_equal(board()->instances_made - board()->instances_destroyed, TP_MAX_INSTANCES);
    expect_equal(count_from(scope, "count", 10), 10);
}
