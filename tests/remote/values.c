/* What may and may not cross to another host. */
#include "tests/remote/jobs.h"
#include "tests/system/harness/objects.h"
#include "tests/system/harness/records.h"

static const char *const payload_limits[] = {"", "max_payload: 4096", "max_payload: 32MB"};

static void restart_server(const char *settings)
{
    kill_server();
    start_server(settings);
}

FARM_TEST_EACH(the_largest_value_passes_both_ways_whatever_the_server_allows, payload_limits)
{
    restart_server(payload_limits[round]);
    start_host("east", 2, "");
    start_host("west", 1, "");

    SCOPE *scope = scope_at(start_caller("caller", ""));
    struct job *first = &board()->jobs[0];

    for (int i = 0; i < 4; i++)
        job_carry(scope, i % 2 ? 100 : LARGEST, "");
    for (int i = 0; i < 4; i++)
        expect_carried(&first[i], i % 2 ? 100 : LARGEST);
}

FARM_TEST(every_size_around_a_small_limit_passes)
{
    enum {
        SMALLEST = 800,
        SIZES = 250,
    };
    restart_server("max_payload: 1024");
    start_host("east", 1, "tasks-per-worker = 64");

    SCOPE *scope = scope_at(start_caller("caller", ""));

    for (size_t i = 0; i < SIZES; i++)
        expect_carried(job_carry(scope, SMALLEST + i, ""), SMALLEST + i);
    for (size_t i = 0; i < SIZES; i++)
        job_carry(scope, SMALLEST + i, "");
    for (size_t i = 0; i < SIZES; i++)
        expect_carried(&board()->jobs[SIZES + i], SMALLEST + i);
}

FARM_TEST(a_server_may_come_back_with_a_smaller_limit)
{
    struct node *host = start_host("east", 1, "");
    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);

    expect_carried(job_carry(scope, MIB, ""), MIB);
    kill_server();
    await_links(caller, "down");
    await_links(host, "down");
    start_server("max_payload: 2048");
    expect_carried(job_carry(scope, MIB, ""), MIB);
}

static tp_status keep_arguments(UNUSED tp_context *context, const tp_value *arguments,
                                void **instance)
{
    return tp_value_copy(arguments, (tp_value **)instance);
}

FACTORY_TARGET(return_arguments, keep_arguments, NULL)
{
    return tp_context_reply(context, tp_context_instance(context));
}

FARM_TEST(the_largest_request_passes_with_the_largest_extras)
{
    start_host("east", 1, "");

    SCOPE *scope = scope_at(start_caller("caller", ""));
    const tp_value *largest = zeros_value(LARGEST);
    tp_task *task = submit_with(
        scope, "return_arguments", largest,
        SUBMIT_OPTIONS(.factory_arguments = largest, .trace_identity = format("%0255d", 0)));

    expect_ok(tp_task_wait(task, LONG_PATIENCE_MS, NULL));
    expect_end(task, SUCCEEDED);
    expect_equal(size_of_binary(value_of(task)), LARGEST);
}

static tp_channel *channel_in(tp_runtime *owner)
{
    tp_channel *channel;

    expect_ok(tp_channel_new(owner, 1, NULL, &channel));
    return channel;
}

static const tp_value *channel_reference(tp_channel *channel)
{
    tp_value *reference;

    expect_ok(tp_channel_reference(channel, TP_DUPLEX, &reference));
    return reference;
}

static const tp_value *buried(const tp_value *value)
{
    const tp_value *items[] = {zeros_value(100000), value};

    return record_of("test.parcel", FIELDS({"items", array_of(items, ARRAY_SIZE(items))}));
}

static void expect_refused_for_its_reference(tp_task *task)
{
    expect_outcome(completion_of(task), TP_REJECTED, 2);
    expect_text(message_of(task), "reference");
    expect(!said_to_have_started(task));
}

FARM_TEST(a_reference_cannot_leave_its_caller)
{
    start_host("east", 2, "");

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = failfast(attach_at(caller, FARM_POOL), TP_FOREVER);
    struct job *sibling = job_start(scope, "obey");
    CHANNEL *channel = channel_in(runtime_at(caller));
    const tp_value *reference = channel_reference(channel);
    const tp_value *values[] = {reference, buried(reference)};

    for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
        expect_refused_for_its_reference(submit(scope, "echo", values[i]));
        expect_refused_for_its_reference(submit_with(
            scope, "return_arguments", NULL, SUBMIT_OPTIONS(.factory_arguments = values[i])));
    }
    job_proceed(sibling);
    expect_job(sibling, SUCCEEDED);
}

/* Its bytes are then the sender's own business. */
FARM_TEST(a_binary_that_spells_a_reference_passes)
{
    start_host("east", 1, "");

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);
    CHANNEL *channel = channel_in(runtime_at(caller));
    struct document document = document_of(channel_reference(channel));
    AUTO(tp_value_free) tp_value *binary = NULL;

    expect_ok(tp_value_new_binary(document.bytes, document.size, &binary));
    expect(tp_value_equal(value_of(submit(scope, "echo", binary)), binary));
}

static const tp_value *reference_for(tp_context *context)
{
    tp_runtime *own;

    expect_ok(tp_context_runtime(context, &own));
    return channel_reference(channel_in(own));
}

TARGET(return_a_reference)
{
    job_arrive(request);
    return tp_context_reply(context, buried(reference_for(context)));
}

TARGET(fail_with_a_reference)
{
    job_arrive(request);
    return tp_context_fail_with(context, reference_for(context), "see the channel");
}

FARM_TEST(a_reference_cannot_leave_its_host)
{
    start_host("east", 1, "");

    SCOPE *scope = scope_at(start_caller("caller", ""));
    struct job *returned = job_submit(scope, "return_a_reference");
    struct job *failed = job_submit(scope, "fail_with_a_reference");

    expect_job(returned, INVALID_RESULT);
    expect_text(message_of(returned->task), "reference");
    expect_equal(tp_value_kind(value_of(returned->task)), TP_KIND_NULL);
    expect_equal(state_of(failed->task), TP_FAILED);
    expect(said_to_have_started(failed->task) && !detail_of(failed->task, "task"));
}

TARGET(tell_whether_there_is_a_reason)
{
    job_arrive_obediently(context, request);
    return tp_value_new_integer(tp_context_cancel_reason(context) != NULL, result);
}

FARM_TEST(a_cancel_arrives_without_a_reason_that_holds_a_reference)
{
    start_host("east", 1, "");

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);
    CHANNEL *channel = channel_in(runtime_at(caller));
    struct job *job = job_start(scope, "tell_whether_there_is_a_reason");

    expect_ok(tp_task_cancel(job->task, channel_reference(channel)));
    expect_job(job, CANCELLED);
    expect_equal(integer_in(value_of(job->task)), false);
}
