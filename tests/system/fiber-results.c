/* Requests, results and instances of tasks that are under way on one worker together. */
#include "tests/system/harness/distance.h"
#include "tests/system/harness/fibers.h"

/* Together more than a worker has room for. */
enum {
    LARGE_TASKS = 14,
    LARGE_SIZE = 5 * MIB,
};

static tp_value *noise_value(int64_t start, size_t size)
{
    tp_value *value;

    expect_ok(tp_value_new_binary(noise() + start, size, &value));
    return value;
}

static void expect_noise(const tp_value *value, int64_t start, size_t size)
{
    const void *bytes;
    size_t actual;

    expect_ok(tp_value_as_binary(value, &bytes, &actual));
    expect_equal(actual, size);
    expect(memcmp(bytes, noise() + start, size) == 0);
}

/* Some results are small, to come between the large ones. */
static size_t size_for(int64_t number)
{
    return number % 4 == 3 ? (size_t)number : LARGE_SIZE + (size_t)number;
}

TARGET(park_and_return_noise)
{
    tp_channel *turnstile = turnstile_of(context);
    int64_t number = job_number(job_arrive(request));

    expect_ok(pass_turnstile(turnstile));
    *result = noise_value(number, size_for(number));
    return TP_OK;
}

TARGET(reply_noise_and_park)
{
    tp_channel *turnstile = turnstile_of(context);
    int64_t number = integer_in(request);
    tp_value *reply = noise_value(number, size_for(number));

    expect_ok(tp_context_reply(context, reply));
    tp_value_free(reply);
    job_arrive(request);
    return pass_turnstile(turnstile);
}

static void collect_noise_from(const char *target)
{
    TURNSTILE *turnstile = open_turnstile();
    tp_pool *pool = open_light_pool(1, 32);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    int count = LARGE_TASKS * 4 / 3 + 1;
    struct job *jobs = start_jobs(scope, target, (size_t)count);

    expect_service(pool);
    expect_ok(tp_channel_close(turnstile));
    for (int i = 0; i < count; i++) {
        expect_end(jobs[i].task, SUCCEEDED);
        expect_noise(value_of(jobs[i].task), i, size_for(i));
        expect_ok(tp_task_release(jobs[i].task));
    }
}

POOL_TEST(large_results_of_tasks_that_end_at_once_arrive_whole)
{
    collect_noise_from("park_and_return_noise");
}

POOL_TEST(a_reply_stands_while_its_task_is_parked_and_others_reply)
{
    collect_noise_from("reply_noise_and_park");
}

TARGET(park_and_echo)
{
    tp_channel *turnstile = turnstile_of(context);

    word_add(&board()->ready, 1);
    expect_ok(pass_turnstile(turnstile));
    return tp_value_copy(request, result);
}

POOL_TEST(a_parked_tasks_request_outlasts_the_tasks_that_overtake_it)
{
    static const size_t sizes[] = {1, 20, 200, 5000, 100000, MIB};
    TURNSTILE *turnstile = open_turnstile();
    SCOPE *scope = collectall(open_light_pool(1, 8), TP_FOREVER);
    tp_task *parked[ARRAY_SIZE(sizes)];

    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
        parked[i] = submit(scope, "park_and_echo", noise_value((int64_t)i, sizes[i]));
    eventually(board()->ready == ARRAY_SIZE(sizes));
    for (size_t i = 0; i < 500; i++) {
        AUTO(tp_value_free) tp_value *request = noise_value(99, sizes[i % 5]);

        submit(scope, "echo", request);
        expect_ok(tp_task_release(next_of(scope)));
    }
    expect_ok(tp_channel_close(turnstile));
    for (size_t i = 0; i < ARRAY_SIZE(sizes); i++)
        expect_noise(value_of(parked[i]), (int64_t)i, sizes[i]);
}

/* An instance holds its arguments, a number. For 0 the factory parks. */
static tp_status create_after_parking(tp_context *context, const tp_value *arguments,
                                      void **instance)
{
    int64_t number = integer_in(arguments);
    tp_channel *turnstile = number == 0 ? turnstile_of(context) : NULL;

    word_add(&board()->ready, 1);

    tp_status status = turnstile ? pass_turnstile(turnstile) : TP_OK;

    if (status != TP_OK)
        return status;
    expect(*instance = malloc(sizeof number));
    memcpy(*instance, &number, sizeof number);
    word_add(&board()->instances_made, 1);
    return TP_OK;
}

static void destroy_number(void *instance)
{
    *(volatile int64_t *)instance = -1;
    free(instance);
    word_add(&board()->instances_destroyed, 1);
}

/* With a request, it parks with its instance in hand. */
FACTORY_TARGET(tell_instance, create_after_parking, destroy_number)
{
    const int64_t *instance = tp_context_instance(context);

    if (tp_value_kind(request) != TP_KIND_NULL)
        expect_ok(pass_turnstile(turnstile_of(context)));
    return tp_value_new_integer(*instance, result);
}

static tp_task *submit_for_instance(tp_scope *scope, int64_t number, const tp_value *request)
{
    return submit_with(scope, "tell_instance", request,
                       SUBMIT_OPTIONS(.factory_arguments = integer_value(number)));
}

POOL_TEST(tasks_share_the_one_instance_that_a_parked_factory_is_making)
{
    TURNSTILE *turnstile = open_turnstile();
    tp_pool *pool = open_light_pool(1, 32);
    SCOPE *scope = collectall(pool, TP_FOREVER);

    for (int i = 0; i < 20; i++)
        submit_for_instance(scope, 0, NULL);
    expect_equal(integer_in(value_of(submit_for_instance(scope, 1, NULL))), 1);
    expect_equal(board()->ready, 2);
    expect_ok(tp_channel_send(turnstile, NULL, 0));
    for (int i = 0; i < 20; i++)
        expect_equal(integer_in(value_of(next_of(scope))), 0);
    expect_ok(tp_pool_close(pool));
    expect_equal(board()->instances_made, 2);
    expect_equal(board()->instances_destroyed, destroyed_by_close(2));
}

POOL_TEST(a_cancel_in_or_behind_a_parked_factory_costs_only_that_task)
{
    TURNSTILE *turnstile = open_turnstile();
    tp_pool *pool = open_light_pool(1, 32);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    tp_task *maker = submit_for_instance(scope, 0, NULL);
    tp_task *impatient = submit_for_instance(scope, 0, NULL);
    tp_task *heir = submit_for_instance(scope, 0, NULL);

    expect_service(pool);
    expect_ok(tp_task_cancel(impatient, NULL));
    expect_end(impatient, CANCELLED);
    expect_ok(tp_task_cancel(maker, NULL));
    expect_end(maker, CANCELLED);
    expect_ok(tp_channel_send(turnstile, NULL, 0));
    expect_end(heir, SUCCEEDED);
    expect_equal(board()->ready, 2);
}

POOL_TEST(an_instance_is_not_destroyed_under_a_parked_task)
{
    TURNSTILE *turnstile = open_turnstile();
    SCOPE *scope = collectall(open_light_pool(1, 4), TP_FOREVER);
    tp_task *parked = submit_for_instance(scope, 1, integer_value(1));

    for (int i = 0; i < TP_MAX_INSTANCES + 10; i++)
        submit_for_instance(scope, 2 + i, NULL);
    for (int i = 0; i < TP_MAX_INSTANCES + 10; i++)
        expect_end(next_of(scope), SUCCEEDED);
    expect_equal(board()->instances_destroyed, 11);
    expect_ok(tp_channel_close(turnstile));
    expect_equal(integer_in(value_of(parked)), 1);
}

static tp_status create_after_sleeping(UNUSED tp_context *context, const tp_value *arguments,
                                       UNUSED void **instance)
{
    return tp_sleep(integer_in(arguments));
}

FACTORY_TARGET(made_after_sleeping, create_after_sleeping, NULL)
{
    return TP_OK;
}

/* The factories end in the order in which they began, as calls on one stack never do. */
TEST(a_local_task_that_ends_its_thread_costs_no_other_even_after_factories_have_parked)
{
    use_pool_kind(count_pool_kinds() - 1);

    TURNSTILE *turnstile = open_turnstile();
    SCOPE *scope = collectall(open_light_pool(1, 4), TP_FOREVER);

    for (int64_t i = 1; i <= 2; i++)
        submit_with(scope, "made_after_sleeping", NULL,
                    SUBMIT_OPTIONS(.factory_arguments = integer_value(i * MOMENT_MS)));
    expect_ok(tp_scope_join(scope, PATIENCE_MS, NULL, NULL));

    struct job *parked = start_jobs(scope, "park", 1);

    expect_job(job_submit(scope, "end_thread"), FAILED);
    expect_ok(tp_channel_close(turnstile));
    expect_job(parked, SUCCEEDED);
}
