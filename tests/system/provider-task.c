/* Requests on provider types 1 and 2. */
#include "tests/system/harness/records.h"

#define TARGET_SCHEMA "taskpool.task-target"

static tp_request unissued;

#define try_start(provider, envelope) tp_provider_start(provider, envelope, 0, &unissued)

static const tp_value *invoke_record(const tp_value *arguments, const tp_value *target)
{
    return record_of(CREXX("task-invoke"), FIELDS({"arguments", arguments}, {"target", target}));
}

static const tp_value *target_record(const tp_value *name)
{
    return record_of(TARGET_SCHEMA, FIELDS({"name", name}));
}

TASK_PROVIDER_TEST(an_envelope_names_its_target_and_has_at_most_one_argument)
{
    tp_provider *provider = open_pool_provider(round + 1, 1, 4);
    const tp_value *items[] = {string_value("one"), string_value("two")};
    const tp_value *echo = target_record(string_value("echo"));
    const tp_value *by_hand = invoke_record(array_of(items, 1), echo);
    struct document document = document_of(by_hand);
    tp_request request;

    expect(tp_value_equal(by_hand, task_envelope("echo", items[0])));
    expect_ok(tp_provider_start_encoded(provider, document.bytes, document.size, 0, &request));
    memset(document.bytes, 0, document.size);
    expect(tp_value_equal(tp_completion_value(ending_of(provider, request)), items[0]));

    const tp_completion *done = ending_of(provider, start(provider, task_envelope("echo", NULL)));
    expect_outcome(done, TP_SUCCEEDED, 0);
    expect_equal(tp_value_kind(tp_completion_value(done)), TP_KIND_NULL);
    expect_error(try_start(provider, invoke_record(array_of(items, 2), echo)), 6, "one argument");
}

TEST(a_bad_task_envelope_is_refused_and_issues_no_ticket)
{
    tp_provider *provider = open_pool_provider(1, 1, 4);
    const tp_value *capability = value_for(provider);
    const tp_value *none = array_of(NULL, 0);
    struct document malformed = vector("bad_minor_1");
    tp_value *value;

    expect_error(try_start(provider, decoded(vector("env_invoke_taskwork"))), 6, "digests");
    expect_text(tp_last_error(), TARGET_SCHEMA);
    expect_error(try_start(provider, decoded(vector("env_byte_read"))), 6, "task-invoke");
    expect_error(tp_provider_start_encoded(provider, malformed.bytes, malformed.size, 0, &unissued),
                 7, "H3");
    expect_error(try_start(provider, invoke_record(none, string_value("echo"))), 6, "\"target\"");
    expect_error(try_start(provider, invoke_record(none, record_of(TARGET_SCHEMA, NO_FIELDS))), 6,
                 "\"name\" is missing");
    expect_error(try_start(provider, task_envelope("", NULL)), 6, "1 to 255 bytes");
    expect_error(try_start(provider, task_envelope(format("%256s", ""), NULL)), 6, "1 to 255");
    expect_ok(tp_value_new_string("echo\0x", 6, &value));
    expect_error(try_start(provider, invoke_record(none, target_record(value))), 6, "NUL");
    expect_error(try_start(provider, task_envelope("echo", capability)), 6, "capability");
    expect_error(try_start(provider, task_envelope("echo", array_of(&capability, 1))), 6,
                 "capability");
    expect_ok(tp_envelope_new_task("echo", NULL, capability, &value));
    expect_error(try_start(provider, value), 6, "capability");

    expect_equal(unissued, 0);
    expect_error(tp_provider_next(provider, TP_FOREVER, &unissued), TP_NOTHING_OUTSTANDING,
                 "no request");
    expect_outcome(ending_of(provider, start(provider, task_envelope(format("%255s", ""), NULL))),
                   TP_REJECTED, TP_CODE_NO_TARGET);
}

static tp_status make_addend(UNUSED tp_context *context, const tp_value *arguments, void **instance)
{
    int64_t addend = 0;
    tp_status status = tp_value_as_integer(arguments, &addend);

    *instance = (void *)(intptr_t)addend;
    return status;
}

FACTORY_TARGET(add_addend, make_addend, NULL)
{
    int64_t number = 0;

    (void)tp_value_as_integer(request, &number);
    return tp_value_new_integer(number + (intptr_t)tp_context_instance(context), result);
}

TASK_PROVIDER_TEST(an_envelope_carries_factory_arguments)
{
    tp_provider *provider = open_pool_provider(round + 1, 1, 1);
    AUTO(tp_value_free) tp_value *envelope = NULL;

    expect_ok(tp_envelope_new_task("add_addend", integer_value(40), integer_value(2), &envelope));
    const tp_completion *done = ending_of(provider, start(provider, envelope));
    expect_equal(integer_in(tp_completion_value(done)), 42);
}

TASK_PROVIDER_TEST(a_provider_hands_over_requests_once_in_the_order_of_their_ending)
{
    tp_provider *provider = open_pool_provider(round + 1, 3, 3);
    tp_request requests[3];
    struct job *jobs[3];
    const tp_completion *done;

    for (size_t i = 0; i < 3; i++)
        jobs[i] = job_request(provider, "succeed", &requests[i]);
    expect_error(tp_provider_next(provider, 0, &unissued), 10, "nothing");
    expect_error(tp_provider_next(provider, MOMENT_MS, &unissued), 11, "ran out");
    expect_error(tp_request_wait(provider, requests[0], 0, &done), 10, "nothing");
    expect_equal(tp_completion_state(done), TP_STATE_NONE);

    job_proceed(jobs[2]);
    expect_equal(next_request(provider), requests[2]);
    job_proceed(jobs[0]);
    done = ending_of(provider, requests[0]);
    job_proceed(jobs[1]);
    expect_equal(next_request(provider), requests[1]);
    expect_equal(tp_provider_next(provider, TP_FOREVER, &unissued), TP_NOTHING_OUTSTANDING);
    expect(ending_of(provider, requests[0]) == done);
    expect_equal(integer_in(tp_completion_value(done)), job_number(jobs[0]));
}

TASK_PROVIDER_TEST(admission_is_shared_by_a_pool_and_its_scopes_and_frees_when_a_task_ends)
{
    tp_provider *pool = open_pool_provider(round + 1, 2, 1);
    tp_provider *scope = open_scope_provider(round + 1, pool, 2, -1);
    const tp_value *echo = task_envelope("echo", NULL);
    tp_request held;
    struct job *job = job_request(pool, "succeed", &held);
    tp_value *document;

    expect_error(try_start(scope, echo), 9, "full");
    expect_error(tp_provider_start(scope, echo, MOMENT_MS, &unissued), 11, "full");
    job_proceed(job);
    tp_request request = start(scope, echo);
    expect_equal(next_request(scope), request);
    expect_ok(tp_request_document(scope, request, TP_FORM_FULL, &document));
    expect_equal(integer_in(field_of(document, "sequence")), 1);

    /* It has ended, as its admission shows, but no wait has seen that. */
    expect_error(tp_request_release(pool, held), 10, "no wait");
    expect_equal(next_request(pool), held);
}

TASK_PROVIDER_TEST(a_ticket_is_released_once_by_its_own_provider_after_it_is_observed)
{
    tp_provider *provider = open_pool_provider(round + 1, 1, 2);
    tp_provider *other = open_scope_provider(round + 1, provider, 2, -1);
    tp_request request;
    struct job *job = job_request(provider, "obey", &request);

    expect_error(tp_request_release(provider, request), 10, "no wait");
    expect_error(tp_request_cancel(other, request, NULL), 15, "another provider's");
    expect_error(tp_request_wait(other, request, TP_FOREVER, NULL), 15, "another provider's");
    job_proceed(job);
    expect_outcome(ending_of(provider, request), TP_SUCCEEDED, 0);
    expect_error(tp_request_cancel(provider, request, NULL), 16, "ended");
    expect_error(tp_request_release(other, request), 15, "another provider's");
    expect_ok(tp_request_release(provider, request));

    tp_request later = start(other, task_envelope("echo", NULL));
    expect_error(tp_request_release(provider, request), 13, "released");
    expect_error(tp_request_release(other, request), 13, "released");
    expect_error(tp_request_wait(provider, request, 0, NULL), 13, "released");
    expect_error(tp_request_cancel(provider, request, NULL), 13, "released");
    expect_error(tp_request_release(provider, 0), 13, "not the handle");
    expect_ok(tp_provider_close(other, TP_CLOSE_DRAIN));
    expect_error(tp_request_release(provider, later), 13, "closed");
}

TEST(a_ticket_of_another_runtime_is_told_apart)
{
    tp_provider *provider = open_pool_provider(1, 1, 1);
    tp_request request = start(provider, task_envelope("echo", NULL));

    reopen_runtime(NULL);
    provider = open_pool_provider(1, 1, 1);
    ending_of(provider, start(provider, task_envelope("echo", NULL)));
    expect_error(tp_request_release(provider, request), 14, "runtime");
}

TEST(unreleased_tickets_have_no_ceiling)
{
    enum {
        COUNT = 70000
    };
    static tp_request requests[COUNT];
    tp_provider *provider = open_pool_provider(1, 1, 256);
    const tp_value *echo = task_envelope("echo", NULL);

    for (size_t i = 0; i < COUNT; i++)
        requests[i] = start(provider, echo);
    for (size_t i = 0; i < COUNT; i++) {
        expect_equal(next_request(provider), requests[i]);
        expect_ok(tp_request_release(provider, requests[i]));
    }
}

struct canceller {
    tp_provider *provider;
    _Atomic tp_request request;
    struct job *job;
};

static void *cancel_once_it_runs(void *argument)
{
    struct canceller *canceller = argument;

    await_word(&canceller->job->runs);
    expect_ok(tp_request_cancel(canceller->provider, canceller->request, string_value("enough")));
    return NULL;
}

TASK_PROVIDER_TEST(another_thread_cancels_the_request_that_one_waits_for)
{
    tp_provider *provider = open_pool_provider(round + 1, 1, 1);
    tp_request request;
    struct job *job = job_request(provider, "obey", &request);
    struct canceller canceller = {provider, request, job};
    pthread_t thread = start_thread(cancel_once_it_runs, &canceller);
    const tp_completion *done = ending_of(provider, request);

    join_thread(thread);
    expect_outcome(done, TP_CANCELLED, 3);
    expect_text(tp_completion_message(done), "enough");
}

static void *cancel_until_told(void *argument)
{
    struct canceller *canceller = argument;

    for (tp_request request; (request = canceller->request) != -1;) {
        tp_status status = tp_request_cancel(canceller->provider, request, NULL);
        expect(status == TP_OK || status == TP_ALREADY_TERMINAL || status == TP_STALE_CAPABILITY);
    }
    return NULL;
}

TEST(a_cancel_may_race_with_the_release)
{
    struct canceller canceller = {.provider = open_pool_provider(1, 1, 1)};
    const tp_value *echo = task_envelope("echo", NULL);
    pthread_t thread = start_thread(cancel_until_told, &canceller);

    for (int i = 0; i < 500; i++) {
        canceller.request = start(canceller.provider, echo);
        tp_state state = tp_completion_state(ending_of(canceller.provider, canceller.request));
        expect(state == TP_SUCCEEDED || state == TP_CANCELLED);
        expect_ok(tp_request_release(canceller.provider, canceller.request));
    }
    canceller.request = -1;
    join_thread(thread);
}

TASK_PROVIDER_TEST(a_scope_record_chooses_the_failure_policy)
{
    tp_provider *pool = open_pool_provider(round + 1, 3, 3);
    tp_provider *failfast = open_scope_provider(round + 1, pool, 1, -1);
    tp_provider *collectall = open_scope_provider(round + 1, pool, 2, -1);
    tp_request sibling;
    tp_request failure;

    job_request(failfast, "obey", &sibling);
    job_proceed(job_request(failfast, "fail", &failure));
    expect_outcome(ending_of(failfast, sibling), TP_CANCELLED, 3);
    expect_outcome(ending_of(failfast, failure), TP_FAILED, 9);
    expect_error(try_start(failfast, task_envelope("echo", NULL)), TP_SCOPE_CANCELLED, "cancelled");

    struct job *job = job_request(collectall, "obey", &sibling);
    job_proceed(job_request(collectall, "fail", &failure));
    expect_outcome(ending_of(collectall, failure), TP_FAILED, 9);
    job_proceed(job);
    expect_outcome(ending_of(collectall, sibling), TP_SUCCEEDED, 0);
}

TASK_PROVIDER_TEST(a_scope_record_sets_the_deadline_in_microseconds)
{
    tp_provider *pool = open_pool_provider(round + 1, 1, 1);
    tp_provider *expired = open_scope_provider(round + 1, pool, 2, 0);
    tp_provider *endless = open_scope_provider(round + 1, pool, 2, INT64_MAX);
    const tp_value *echo = task_envelope("echo", NULL);
    tp_request request;

    expect_error(try_start(expired, echo), 11, "deadline");
    expect_equal(tp_provider_next(expired, 0, &unissued), TP_NOTHING_OUTSTANDING);
    expect_outcome(ending_of(endless, start(endless, echo)), TP_SUCCEEDED, 0);

    job_request(pool, "obey", &request);
    int64_t began = now_us();
    tp_provider *brief = open_scope_provider(round + 1, pool, 2, 20999);
    expect_error(tp_provider_start(brief, echo, TP_FOREVER, &unissued), 11, "deadline");
    expect(now_us() - began >= 20999);
}

TEST(a_crash_is_a_completion_and_a_lost_supervisor_refuses_the_next_start)
{
    tp_provider *provider = open_pool_provider(2, 1, 1);
    tp_request request;

    job_proceed(job_request(provider, "segfault", &request));
    expect_outcome(ending_of(provider, request), TP_OUTCOME_UNKNOWN, 17);
    await_word(&job_request(provider, "obey", &request)->runs);
    signal_descendant(supervisor_pid(), SIGKILL);
    expect_outcome(ending_of(provider, request), TP_OUTCOME_UNKNOWN, 17);
    expect_error(try_start(provider, task_envelope("echo", NULL)), 17, "supervisor");
    expect_ok(tp_provider_close(provider, TP_CLOSE_DRAIN));
}
