/* Endpoints that tasks attach and make. */
#include "tests/system/harness/endpoints.h"

static tp_endpoint *attach_field(tp_context *context, const tp_value *record, const char *name)
{
    const tp_value *reference;
    tp_endpoint *adapter;

    expect_ok(tp_value_field(record, name, &reference));
    expect_ok(tp_context_endpoint(context, reference, &adapter));
    return adapter;
}

TARGET(double_each)
{
    tp_endpoint *input = attach_field(context, request, "input");
    tp_endpoint *output = attach_field(context, request, "output");

    for (;;) {
        AUTO(tp_value_free) tp_value *number = NULL;
        AUTO(tp_value_free) tp_value *doubled = NULL;
        tp_status status = tp_endpoint_read_value(input, TP_FOREVER, &number);

        if (status != TP_OK)
            return status == TP_END_OF_STREAM ? tp_endpoint_half_close(output, TP_WRITE) : status;
        expect_ok(tp_value_new_integer(2 * integer_in(number), &doubled));
        expect_ok(tp_endpoint_write_value(output, doubled, TP_FOREVER));
    }
}

static void submit_filter(tp_scope *scope, tp_endpoint *input, tp_endpoint *output)
{
    const tp_value *fields[] = {reference_to(input, TP_READ), reference_to(output, TP_WRITE)};
    AUTO(tp_value_free) tp_value *request = NULL;

    expect_ok(
        tp_value_new_record("filter", 1, (const char *[]){"input", "output"}, fields, 2, &request));
    submit(scope, "double_each", request);
}

static void *write_numbers(void *endpoint)
{
    for (int i = 0; i < 5000; i++)
        expect_ok(tp_endpoint_write_value(endpoint, integer_value(i), TP_FOREVER));
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    return NULL;
}

NEARBY_POOL_TEST(values_stream_through_a_chain_of_tasks)
{
    ENDPOINT *first = open_endpoint(1000);
    ENDPOINT *middle = open_endpoint(100);
    ENDPOINT *last = open_endpoint(4096);
    AUTO(tp_scope_free) tp_scope *scope = failfast(open_pool(2, 2), TP_FOREVER);
    pthread_t writer = start_thread(write_numbers, first);
    tp_value *number;

    submit_filter(scope, first, middle);
    submit_filter(scope, middle, last);
    for (int i = 0; i < 5000; i++) {
        expect_ok(tp_endpoint_read_value(last, PATIENCE_MS, &number));
        expect_equal(integer_in(number), 4 * i);
    }
    expect_error(tp_endpoint_read_value(last, PATIENCE_MS, &number), TP_END_OF_STREAM, "");
    expect_ok(tp_scope_finish(scope));
    join_thread(writer);
}

enum ending {
    RETURNS,
    CLOSES_AND_FAILS,
    FAILS,
    IS_CANCELLED,
    CRASHES,
};

/* Ends as the board's `manner` says, with a loan open. */
TARGET(write_and_end)
{
    tp_endpoint *adapter;

    expect_ok(tp_context_endpoint(context, published(), &adapter));
    put(adapter, "abc");
    expect_ok(tp_endpoint_reserve(adapter, 1, 0, &(void *){NULL}, &(size_t){0}));
    job_arrive_obediently(context, request);
    if (board()->manner == CRASHES)
        abort();
    if (board()->manner == CLOSES_AND_FAILS)
        tp_endpoint_free(adapter);
    if (board()->manner == FAILS || board()->manner == CLOSES_AND_FAILS)
        return tp_context_fail(context, "it gave up");
    return tp_value_copy(request, result);
}

static tp_status read_after(tp_pool *pool, enum ending ending, struct outcome outcome)
{
    ENDPOINT *endpoint = open_endpoint(8);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    board()->manner = ending;
    publish(endpoint, TP_WRITE);

    struct job *job = job_start(scope, "write_and_end");

    if (ending == IS_CANCELLED)
        expect_ok(tp_task_cancel(job->task, NULL));
    else
        job_proceed(job);
    expect_job(job, outcome);
    expect_bytes(endpoint, "abc");

    ENDPOINT *successor = attach(endpoint, TP_WRITE);

    expect_ok(tp_endpoint_write(successor, "d", 1, PATIENCE_MS, NULL));
    expect_ok(tp_endpoint_half_close(successor, TP_WRITE));
    expect_bytes(endpoint, "d");
    return blocking_calls[0](endpoint, PATIENCE_MS);
}

NEARBY_POOL_TEST(a_task_that_fails_or_is_stopped_counts_as_a_death)
{
    tp_pool *pool = open_pool(1, 1);

    expect_equal(read_after(pool, RETURNS, SUCCEEDED), TP_END_OF_STREAM);
    expect_equal(read_after(pool, FAILS, FAILED), TP_PROVIDER_FAILURE);
    expect_equal(read_after(pool, CLOSES_AND_FAILS, FAILED), TP_END_OF_STREAM);
    expect_equal(read_after(pool, IS_CANCELLED, CANCELLED), TP_PROVIDER_FAILURE);
    expect_equal(read_after(pool, RETURNS, SUCCEEDED), TP_END_OF_STREAM);
}

HOSTED_POOL_TEST(a_crash_is_heard_by_the_caller_and_by_the_reader)
{
    tp_pool *pool = open_pool(1, 1);

    expect_equal(read_after(pool, CRASHES, UNKNOWN("crashed")), TP_PROVIDER_FAILURE);
    expect_equal(read_after(pool, RETURNS, SUCCEEDED), TP_END_OF_STREAM);
}

TARGET(attach_and_leave)
{
    tp_endpoint *adapter;
    tp_status status = tp_context_endpoint(context, request, &adapter);

    if (status == TP_OK)
        expect_ok(tp_endpoint_start_read(adapter, 1, TP_FOREVER, &(tp_operation *){NULL}));
    return tp_value_new_integer(status, result);
}

NEARBY_POOL_TEST(a_tasks_adapters_and_operations_end_with_it)
{
    ENDPOINT *endpoint = open_endpoint(8);
    const tp_value *reference = reference_to(endpoint, TP_READ);
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    for (int i = 0; i < TP_MAX_ADAPTERS + 10; i++) {
        expect_equal(integer_in(value_of(submit(scope, "attach_and_leave", reference))), TP_OK);
        put(endpoint, "a");
        expect_bytes(endpoint, "a");
    }
    tp_endpoint_free(STEAL(endpoint));
    eventually(integer_in(value_of(submit(scope, "attach_and_leave", reference))) ==
               TP_STALE_CAPABILITY);
    expect_equal(integer_in(value_of(submit(scope, "attach_and_leave", integer_value(1)))),
                 TP_INVALID_ARGUMENT);
}

TARGET(make_endpoint)
{
    tp_runtime *own;
    tp_endpoint *endpoint;

    expect_ok(tp_context_runtime(context, &own));
    expect_ok(tp_endpoint_memory(own, TP_DUPLEX, 8, NULL, &endpoint));
    publish(endpoint, TP_READ);
    put(endpoint, "abc");
    job_arrive(request);
    tp_endpoint_free(endpoint);
    return tp_value_copy(request, result);
}

NEARBY_POOL_TEST(a_task_may_make_an_endpoint_on_its_pools_supervisor)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "make_endpoint");
    ENDPOINT *reader = NULL;
    tp_status status = tp_endpoint_from_reference(runtime, published(), &reader);
    const char *mismatch = status == TP_OK ? bytes_mismatch(reader, "abc") : tp_last_error();

    job_proceed(job);
    expect_match(mismatch);
    expect_job(job, SUCCEEDED);
    expect_equal(blocking_calls[0](reader, PATIENCE_MS), TP_CLOSED);
}

TARGET(return_endpoint)
{
    ENDPOINT *endpoint = NULL;
    tp_runtime *own;

    expect_ok(tp_context_runtime(context, &own));
    expect_ok(tp_endpoint_memory(own, TP_DUPLEX, 8, NULL, &endpoint));
    put(endpoint, "abc");
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_ok(tp_endpoint_reference(endpoint, TP_READ, result));
    return tp_context_keep(context, *result);
}

NEARBY_POOL_TEST(an_endpoint_that_a_task_keeps_survives_its_creators_close)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_task *task = submit(scope, "return_endpoint", NULL);
    ENDPOINT *reader = NULL;

    expect_ok(tp_endpoint_from_reference(runtime, value_of(task), &reader));
    expect_ok(tp_task_release(task));
    expect_bytes(reader, "abc");
    expect_equal(blocking_calls[0](reader, 0), TP_END_OF_STREAM);
}

TARGET(keep_request)
{
    return tp_context_keep(context, request);
}

NEARBY_POOL_TEST(a_keep_by_another_does_not_change_what_the_creators_close_means)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_endpoint *endpoint = open_endpoint(8);
    ENDPOINT *reader = attach(endpoint, TP_READ);

    expect_end(submit(scope, "keep_request", reference_to(endpoint, TP_READ)), SUCCEEDED);
    tp_endpoint_free(endpoint);
    expect_equal(blocking_calls[0](reader, 0), TP_CLOSED);
}
