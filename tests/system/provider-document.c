/* Completions as documents, against the vectors and the offsets in cREXX's fixtures. */
#include "tests/system/harness/records.h"

#define VECTORS_TICKET INT64_C(12884967425)

enum {
    ERROR_CODE_AT = 128,
    RESULT_NODE_AT = 217,
    INTEGER_RESULT_AT = 229,
    POOL_HANDLE_AT = 137,
};

#define expect_vector(completion, type, name) \
    expect(tp_value_equal(as_in_vectors(completion, type), decoded(vector(name))))

/* Runs only where cREXX's own vectors are. */
#define CREXX_TEST(name) DEFINE_TEST(name, has_crexx_vectors() ? 1 : 0, (void)0)

static const tp_value *as_in_vectors(const tp_completion *completion, int type)
{
    tp_value *document;

    expect_ok(
        tp_completion_document(completion, type, 1, VECTORS_TICKET, TP_FORM_CREXX, &document));
    return document;
}

static const tp_value *document_for(tp_provider *provider, tp_request request,
                                    tp_document_form form)
{
    tp_value *document;

    ending_of(provider, request);
    expect_ok(tp_request_document(provider, request, form, &document));
    return document;
}

static int64_t number_at(const tp_value *value, size_t offset)
{
    struct document document = document_of(value);
    uint64_t number;

    expect(offset + sizeof number <= document.size);
    memcpy(&number, document.bytes + offset, sizeof number);
    return (int64_t)le64toh(number);
}

TEST(plain_tasks_give_the_documents_of_the_vectors)
{
    tp_pool *pool = open_pool(1, 4);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_vector(completion_of(submit(scope, "echo", integer_value(41))), 2, "completion_success");
    expect_vector(completion_of(job_submit(scope, "fail")->task), 2, "completion_failed");
    expect_vector(completion_of(submit(scope, "absent", NULL)), 1, "completion_not_found_local");
    tp_task *late = job_hold(scope, "obey", SUBMIT_OPTIONS(.run_limit_ms = 1))->task;
    expect_vector(completion_of(late), 2, "completion_deadline");

    job_start(scope, "obey");
    tp_task *cancelled = submit(scope, "echo", NULL);
    tp_task *lost = submit(scope, "echo", NULL);
    expect_ok(tp_task_cancel(cancelled, NULL));
    expect_vector(completion_of(cancelled), 2, "completion_cancelled");
    signal_descendant(supervisor_pid(), SIGKILL);
    expect_vector(completion_of(lost), 2, "completion_lost");
}

TEST(a_plain_operation_gives_the_document_of_the_vectors)
{
    const tp_completion *done;
    tp_operation *operation;
    tp_endpoint *endpoint;

    expect_ok(tp_endpoint_memory(runtime, TP_DUPLEX, 8, NULL, &endpoint));
    expect_ok(tp_endpoint_start_read(endpoint, 1, 0, &operation));
    expect_ok(tp_operation_wait(operation, PATIENCE_MS, &done));
    expect_vector(done, 4, "completion_would_block");
    tp_endpoint_free(endpoint);
}

TEST(a_cancelled_writes_document_keeps_its_count)
{
    tp_provider *provider = open_provider(4, decoded(vector("cfg_byte_memory")));
    tp_request request =
        start(provider, record_of(CREXX("byte-write"), FIELDS({"bytes", zeros_value(33)})));

    expect_ok(tp_request_cancel(provider, request, NULL));
    const tp_value *document = document_for(provider, request, TP_FORM_CREXX);
    expect_equal(integer_in(field_of(document, "result")), 32);
    expect_text(text_in(field_of(document, "message")), "byte operation cancelled");
}

TEST(a_reads_document_keeps_its_details_in_both_forms)
{
    tp_provider *provider = open_provider(4, decoded(vector("cfg_byte_null")));
    tp_request request = start(provider, decoded(vector("env_byte_read")));
    const tp_value *document = document_for(provider, request, TP_FORM_CREXX);
    tp_value *yes;

    expect_ok(tp_value_new_boolean(true, &yes));
    expect(tp_value_equal(field_of(document, "details"),
                          record_of(CREXX("byte-read-details"), FIELDS({"eof", yes}))));
    expect(tp_value_equal(document, document_for(provider, request, TP_FORM_FULL)));
}

TASK_PROVIDER_TEST(the_full_form_says_all_that_the_completion_does)
{
    tp_provider *provider = open_pool_provider(round + 1, 1, 2);
    tp_request first;
    struct job *job = job_request(provider, "succeed", &first);
    tp_request second = start(provider, task_envelope("absent", NULL));
    tp_value *unmade;

    expect_equal(tp_request_document(provider, first, TP_FORM_FULL, &unmade), TP_WOULD_BLOCK);
    job_proceed(job);
    const tp_completion *done = ending_of(provider, second);
    const tp_value *wanted =
        record_of(CREXX("completion"),
                  FIELDS({"details", tp_completion_details(done)}, {"errorCode", integer_value(4)},
                         {"message", string_value(tp_completion_message(done))},
                         {"providerType", integer_value(round + 1)},
                         {"result", tp_completion_value(done)}, {"sequence", integer_value(2)},
                         {"state", integer_value(5)}, {"ticket", integer_value(second)}));
    expect(tp_value_equal(document_for(provider, second, TP_FORM_FULL), wanted));
    expect_error(tp_request_document(provider, second, 2, &unmade), 1, "form");
    expect_error(tp_completion_document(NULL, 1, 1, 1, TP_FORM_FULL, &unmade), 1, "nothing");
}

TASK_PROVIDER_TEST(the_crexx_form_has_its_numbers_at_the_fixtures_offsets)
{
    tp_provider *pool = open_pool_provider(round + 1, 1, 4);
    tp_provider *brief = open_scope_provider(round + 1, pool, 2, 1000000);
    tp_request request;
    tp_request late;

    job_request(brief, "obey", &late);
    job_request(pool, "obey", &request);
    expect_ok(tp_request_cancel(pool, request, NULL));
    const tp_value *document = document_for(pool, request, TP_FORM_CREXX);
    expect_equal(number_at(document, ERROR_CODE_AT), 3);
    expect_equal(number_at(document, 299), 3);

    document = document_for(brief, late, TP_FORM_CREXX);
    expect_equal(number_at(document, ERROR_CODE_AT), 6);
    expect_equal(number_at(document, 307), 4);

    document = document_for(pool, start(pool, task_envelope("absent", NULL)), TP_FORM_CREXX);
    expect_equal(number_at(document, ERROR_CODE_AT), 4);
    expect_equal(number_at(document, 311), 2);

    request = start(pool, task_envelope("echo", integer_value(42)));
    document = document_for(pool, request, TP_FORM_CREXX);
    expect_equal(number_at(document, ERROR_CODE_AT), 0);
    expect_equal(document_of(document).bytes[RESULT_NODE_AT], TP_KIND_INTEGER);
    expect_equal(number_at(document, INTEGER_RESULT_AT), 42);
    expect_equal(number_at(document, 298), 1);
}

TEST(a_result_too_large_for_a_document_stays_in_its_completion)
{
    enum {
        LARGEST = 16776884
    };
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    tp_task *fits = submit(scope, "echo", zeros_value(LARGEST));
    tp_task *too_large = submit(scope, "echo", zeros_value(LARGEST + 1));
    tp_value *unmade;

    expect_equal(tp_value_encoded_size(as_in_vectors(completion_of(fits), 2)),
                 TP_MAX_DOCUMENT_SIZE);
    expect_error(tp_completion_document(completion_of(too_large), 2, 1, 1, TP_FORM_FULL, &unmade),
                 17, "too large");
    expect_equal(size_of_binary(value_of(too_large)), LARGEST + 1);
}

static tp_status open_document(int type, struct document document, tp_provider **provider)
{
    return tp_provider_open_encoded(runtime, type, 0xf, document.bytes, document.size, NULL,
                                    provider);
}

CREXX_TEST(crexxs_own_configurations_open_or_are_refused_as_there)
{
    const tp_value *echo = task_envelope("echo", NULL);
    tp_provider *pool;
    tp_request request;

    expect_error(open_document(1, vector("up_bad_truncated"), &pool), 6, "H4");
    expect_error(open_document(1, vector("up_bad_trailing"), &pool), 6, "H4");
    expect_error(open_document(1, vector("up_bad_field_order"), &pool), 6, "R7");
    expect_error(open_document(1, vector("up_bad_major_2"), &pool), 7, "H3");

    expect_ok(open_document(2, vector("up_process_pool_w1_a2"), &pool));
    expect_outcome(ending_of(pool, start(pool, echo)), TP_SUCCEEDED, 0);
    expect_ok(open_document(1, vector("up_local_pool_w1_a1"), &pool));
    job_request(pool, "obey", &request);
    expect_equal(tp_provider_start(pool, echo, 0, &request), TP_BACKPRESSURE);
    expect_ok(tp_request_cancel(pool, request, decoded(vector("up_null"))));
}

static tp_provider *open_patched_scope(const char *name, tp_provider *pool)
{
    struct document document = vector(name);
    tp_provider *scope;

    expect_equal(open_document(1, document, &scope), TP_STALE_CAPABILITY);
    memcpy(document.bytes + POOL_HANDLE_AT, document_of(value_for(pool)).bytes + 28, 8);
    expect_ok(open_document(1, document, &scope));
    return scope;
}

CREXX_TEST(crexxs_own_scopes_open_once_the_pools_handle_is_patched_in)
{
    const tp_value *echo = task_envelope("echo", NULL);
    tp_provider *pool;
    tp_request request;

    expect_ok(open_document(1, vector("up_local_pool_w1_a2"), &pool));
    tp_provider *forever = open_patched_scope("up_scope_collectall_forever", pool);
    expect_outcome(ending_of(forever, start(forever, echo)), TP_SUCCEEDED, 0);
    job_request(forever, "obey", &request);
    job_request(forever, "obey", &request);
    tp_provider *brief = open_patched_scope("up_scope_failfast_5ms", pool);
    expect_error(tp_provider_start(brief, echo, TP_FOREVER, &request), 11, "deadline");
}

CREXX_TEST(crexxs_own_invocations_are_refused_for_their_digests_but_their_values_pass)
{
    static const char *const names[] = {"up_invoke_id1_noargs", "up_invoke_str42", "up_invoke_str1",
                                        "up_invoke_all_values"};
    tp_provider *pool = open_pool_provider(1, 1, 1);
    const tp_value *all_values;
    tp_request request;

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        expect_error(tp_provider_start(pool, decoded(vector(names[i])), 0, &request), 6, "digests");

    expect_ok(tp_value_item(field_of(decoded(vector("up_invoke_all_values")), "arguments"), 0,
                            &all_values));
    request = start(pool, task_envelope("echo", all_values));
    const tp_value *document = document_for(pool, request, TP_FORM_CREXX);
    expect(tp_value_equal(field_of(document, "result"), all_values));
    expect_equal(number_at(document, 582), 1);
}
