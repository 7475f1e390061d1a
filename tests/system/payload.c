/* Requests and results of every size. */
#include "tests/system/harness/distance.h"

#define LARGEST (TP_MAX_DOCUMENT_SIZE - DOCUMENT_OVERHEAD)

/* Each payload is a stretch of one long pseudo-random run, so no two are alike. */
struct stretch {
    uint32_t start;
    uint32_t size;
};

static bool holds(const tp_value *value, struct stretch stretch)
{
    const void *bytes;
    size_t size;

    return tp_value_as_binary(value, &bytes, &size) == TP_OK && size == stretch.size &&
           memcmp(bytes, noise() + stretch.start, size) == 0;
}

TARGET(echo_in_place)
{
    return tp_context_reply(context, request);
}

TARGET(make_stretch)
{
    int64_t packed = integer_in(request);

    return tp_value_new_binary(noise() + packed % NOISE_STARTS, (size_t)(packed / NOISE_STARTS),
                               result);
}

static const char *const ways[] = {"echo", "echo_in_place", "make_stretch"};

/* Whichever the way, the result is to be the stretch. */
static tp_task *request_stretch(tp_scope *scope, const char *way, struct stretch *stretch)
{
    AUTO(tp_value_free) tp_value *request = NULL;

    if (strcmp(way, "make_stretch") == 0)
        expect_ok(
            tp_value_new_integer((int64_t)stretch->size * NOISE_STARTS + stretch->start, &request));
    else
        expect_ok(tp_value_new_binary(noise() + stretch->start, stretch->size, &request));
    return submit_with(scope, way, request, SUBMIT_OPTIONS(.user_data = stretch));
}

static void check_and_release(tp_task *task)
{
    const struct stretch *stretch = tp_task_user_data(task);

    expect_end(task, SUCCEEDED);
    expect_that(holds(value_of(task), *stretch), "%u bytes came back changed", stretch->size);
    expect_ok(tp_task_release(task));
}

static struct stretch random_stretch(unsigned *seed, uint32_t most_bits)
{
    uint32_t bound = 1U << random_below(seed, most_bits + 1);

    return (struct stretch){.start = random_below(seed, NOISE_STARTS),
                            .size = random_below(seed, bound < LARGEST ? bound : LARGEST)};
}

TEST_EACH(every_size_comes_back_whole, ways)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    for (uint32_t size = 0; size < 5000; size++)
        check_and_release(request_stretch(scope, ways[round], &(struct stretch){size, size}));
    for (uint32_t power = 8192; power < LARGEST; power *= 2)
        for (uint32_t size = power - 1; size <= power + 1; size++)
            check_and_release(request_stretch(scope, ways[round], &(struct stretch){1, size}));
    check_and_release(request_stretch(scope, ways[round], &(struct stretch){2, LARGEST}));
}

POOL_TEST(mixed_sizes_share_a_pool)
{
    static struct stretch stretches[4000];
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(3, 32), TP_FOREVER);
    unsigned seed = 5;
    size_t count = (size_t)laps(ARRAY_SIZE(stretches));
    size_t collected = 0;

    for (size_t i = 0; i < count; i++) {
        stretches[i] = random_stretch(&seed, i % 4 == 0 ? 24 : 18);
        request_stretch(scope, ways[random_below(&seed, ARRAY_SIZE(ways))], &stretches[i]);
        for (; collected + random_below(&seed, 64) < i; collected++)
            check_and_release(next_of(scope));
    }
    for (; collected < count; collected++)
        check_and_release(next_of(scope));
}

TEST_EACH(the_largest_results_may_be_kept_while_more_come, ways)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 12), TP_FOREVER);
    struct stretch stretches[12];

    for (uint32_t i = 0; i < ARRAY_SIZE(stretches); i++) {
        stretches[i] = (struct stretch){i, LARGEST};
        request_stretch(scope, ways[round], &stretches[i]);
    }
    expect_ok(tp_scope_join(scope, PATIENCE_MS, NULL, NULL));
    for (size_t i = 0; i < ARRAY_SIZE(stretches); i++)
        check_and_release(next_of(scope));
}

TEST(a_result_outlives_its_worker_and_its_pool)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct stretch stretches[] = {{1, 10}, {2, 5000}, {3, 3 * MIB}, {4, 3 * MIB}};
    tp_task *tasks[ARRAY_SIZE(stretches)];

    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++) {
        tasks[i] = request_stretch(scope, "echo", &stretches[i]);
        expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
    }
    reopen_runtime(NULL);
    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
        check_and_release(tasks[i]);
}

static tp_status copy_arguments(UNUSED tp_context *context, const tp_value *arguments,
                                void **instance)
{
    return tp_value_copy(arguments, (tp_value **)instance);
}

/* Its request is large, so its factory arguments number its job. */
FACTORY_TARGET(echo_after_the_gate, copy_arguments, NULL)
{
    job_arrive(tp_context_instance(context));
    return tp_context_reply(context, request);
}

static tp_task *hold_large(tp_scope *scope, struct stretch *stretch)
{
    uint32_t number = board()->job_count++;
    AUTO(tp_value_free) tp_value *request = NULL;

    board()->jobs[number].held = true;
    expect_ok(tp_value_new_binary(noise() + stretch->start, stretch->size, &request));

    tp_task *task = submit_with(
        scope, "echo_after_the_gate", request,
        SUBMIT_OPTIONS(.user_data = stretch, .factory_arguments = integer_value(number)));

    await_word(&board()->jobs[number].runs);
    return task;
}

TEST(every_worker_can_hold_a_largest_request_at_once)
{
    struct stretch stretches[10];
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(10, 10), TP_FOREVER);

    for (uint32_t i = 0; i < ARRAY_SIZE(stretches); i++) {
        stretches[i] = (struct stretch){i, LARGEST};
        hold_large(scope, &stretches[i]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(stretches); i++) {
        job_proceed(&board()->jobs[i]);
        check_and_release(next_of(scope));
    }
}

TEST(a_long_tasks_request_stays_whole_while_others_pass)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 4), TP_FOREVER);
    struct stretch held = {7, 9 * MIB};
    tp_task *task = hold_large(scope, &held);
    unsigned seed = 6;

    for (int i = 0; i < 500; i++) {
        struct stretch stretch = random_stretch(&seed, 24);

        check_and_release(request_stretch(scope, "echo_in_place", &stretch));
    }
    let_time_pass(1200); /* a quiet second, after which unused memory is given back */
    job_proceed(&board()->jobs[0]);
    check_and_release(task);
}

POOL_TEST(a_result_past_the_limit_is_a_named_failure)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_task *task = request_stretch(scope, "make_stretch", &(struct stretch){0, LARGEST + 1});

    expect_end(task, INVALID_RESULT);
    expect_text(message_of(task), "16777216");
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}

FACTORY_TARGET(echo_arguments, copy_arguments, NULL)
{
    return tp_context_reply(context, tp_context_instance(context));
}

TEST(the_largest_request_fits_with_the_largest_extras)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    const tp_value *largest = zeros_value(LARGEST);
    tp_task *task = submit_with(
        scope, "echo_arguments", largest,
        SUBMIT_OPTIONS(.factory_arguments = largest, .trace_identity = format("%0255d", 0)));

    expect_equal(size_of_binary(value_of(task)), LARGEST);
}

POOL_TEST(nested_values_cross_whole)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    AUTO(tp_value_free) tp_value *request = NULL;
    const tp_value *part;
    tp_builder *builder;

    expect_ok(tp_builder_new(&builder));
    tp_builder_begin_record(builder, "test.squares", 1);
    tp_builder_field(builder, "squares");
    tp_builder_begin_array(builder);
    for (int64_t i = 0; i < 10000; i++)
        tp_builder_integer(builder, i * i);
    tp_builder_end(builder);
    tp_builder_end(builder);
    expect_ok(tp_builder_finish(builder, &request));
    tp_builder_free(builder);

    expect_ok(tp_value_field(value_of(submit(scope, "echo", request)), "squares", &part));
    expect_ok(tp_value_item(value_of(submit(scope, "echo", part)), 9999, &part));
    expect_equal(integer_in(value_of(submit(scope, "echo", part))), 9999 * 9999);
}

HOSTED_POOL_TEST(results_that_nobody_reads_do_not_stall_a_close)
{
    tp_pool *pool = open_pool(2, 16);
    tp_scope *scope = collectall(pool, TP_FOREVER);
    struct stretch stretch = {0, 15 * MIB};
    int64_t private_kib = status_field(getpid(), "RssAnon");

    for (int i = 0; i < 8; i++)
        request_stretch(scope, "make_stretch", &stretch);
    await_word(&job_submit(scope, "succeed")->runs);
    for (int i = 0; i < 7; i++)
        request_stretch(scope, "make_stretch", &stretch);

    int64_t start = now_ms();

    tp_scope_free(scope);
    tp_pool_close(pool);
    ck_assert_int_lt(now_ms() - start, PATIENCE_MS);
    expect_equal(count_mappings(getpid(), "/memfd:"), 0);
    ck_assert_int_lt(status_field(getpid(), "RssAnon") - private_kib, 60 * 1024);
}
