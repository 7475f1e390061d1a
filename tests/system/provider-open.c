/* Opening providers: types, capabilities, configurations and the handles in them. */
#include "tests/system/harness/records.h"

static tp_provider *unopened;

#define open_with(type, configuration) \
    tp_provider_open(runtime, type, 0, configuration, NULL, &unopened)

static tp_status open_document(int64_t type, int64_t required, struct document document)
{
    return tp_provider_open_encoded(runtime, type, required, document.bytes, document.size, NULL,
                                    &unopened);
}

TEST(open_checks_the_sign_then_the_type_then_the_capabilities_then_the_configuration)
{
    struct document bad = vector("bad_minor_1");

    expect_error(open_document(0, -1, bad), 1, "negative");
    expect_error(open_document(0, 0x200, bad), 3, "type 0");
    expect_error(open_document(-1, 0x200, bad), 3, "type -1");
    expect_error(open_document(65536, 0x200, bad), 3, "type 65536");
    expect_error(open_document(3, 0x210, bad), 5, "0x10");
    expect_error(open_document(5, 0x200, bad), 4, "type 5");
    expect_error(open_document(65535, 0x200, bad), 4, "type 65535");
    expect_error(open_document(1, 0x10f, bad), 5, "0x100");
    expect_error(open_document(2, 0x11f, bad), 5, "0x10");
    expect_error(open_document(4, 0x0ff, bad), 5, "0x80");
    expect_error(open_document(1, 0x00f, bad), 7, "H3");
    expect_error(open_document(2, 0x10f, vector("bad_two_roots")), 6, "H5");
    expect_error(open_document(4, 0x07f, vector("int_42")), 6, "an integer, not a record");
    expect(!unopened);
}

TEST(each_type_reports_the_capabilities_that_it_offers)
{
    expect_equal(tp_provider_capabilities(open_pool_provider(1, 1, 1)), 0x00f);
    expect_equal(tp_provider_capabilities(open_pool_provider(2, 1, 1)), 0x10f);
    expect_equal(tp_provider_capabilities(open_provider(4, decoded(vector("cfg_byte_null")))),
                 0x7f);
}

TASK_PROVIDER_TEST(a_bad_pool_record_is_refused_with_its_field_named)
{
    int type = round + 1;
    const char *schema = type == 1 ? CREXX("local-task-pool") : CREXX("process-task-pool");
    struct named admission = {"admissionCapacity", integer_value(1)};
    struct named workers = {"workerCount", integer_value(1)};

    expect_error(open_with(type, pool_record(3 - type, 1, 1)), 6, format("not \"%s\"", schema));
    expect_error(open_with(type, pool_record(type, 0, 1)), 6, "\"workerCount\" is 0");
    expect_error(open_with(type, pool_record(type, 65536, 1)), 6, "\"workerCount\" is 65536");
    expect_error(open_with(type, pool_record(type, 1, 0)), 6, "\"admissionCapacity\" is 0");
    expect_error(open_with(type, pool_record(type, 1, 65536)), 6, "from 1 to 65535");
    expect_error(open_with(type, pool_record(type, TP_MAX_WORKERS + 1, 1)), 8, "4096 workers");
    expect_error(open_with(type, record_of(schema, FIELDS(admission))), 6,
                 "\"workerCount\" is missing");
    expect_error(
        open_with(type, record_of(schema, FIELDS(admission, workers, {"x\n", workers.value}))), 6,
        "\"x?\" is unknown");
    expect_error(
        open_with(type, record_of(schema, FIELDS(admission, {"workerCount", string_value("1")}))),
        6, "a string, not an integer");

    struct document second_version = document_of(pool_record(type, 1, 1));
    second_version.bytes[DOCUMENT_OVERHEAD + 8 + strlen(schema)] = 2;
    expect_error(open_document(type, 0, second_version), 6, "version 2, not 1");
}

TASK_PROVIDER_TEST(a_pool_runs_the_module_that_its_options_name)
{
    tp_provider *provider;

    expect_ok(tp_provider_open(runtime, round + 1, 0, pool_record(round + 1, 2, 1),
                               POOL_OPTIONS(.module = MODULE("module-2")), &provider));
    tp_request request = start(provider, task_envelope("version", NULL));
    expect_equal(integer_in(tp_completion_value(ending_of(provider, request))), 2);
}

static tp_status answer(UNUSED tp_context *context, UNUSED const tp_value *request,
                        tp_value **result)
{
    return tp_value_new_integer(42, result);
}

TEST(a_pool_runs_the_program_or_the_targets_that_its_options_name)
{
    static const tp_target targets[] = {{.name = "version", .run = answer}, {0}};
    tp_provider *local;
    tp_provider *process;

    expect_ok(tp_provider_open(runtime, 1, 0, pool_record(1, 1, 1),
                               POOL_OPTIONS(.targets = targets), &local));
    expect_equal(descendants().count, 0);
    expect_ok(tp_provider_open(runtime, 2, 0, pool_record(2, 1, 1),
                               POOL_OPTIONS(.program = FIXTURE("program-1")), &process));
    const tp_value *envelope = task_envelope("version", NULL);
    expect_equal(integer_in(tp_completion_value(ending_of(local, start(local, envelope)))), 42);
    expect_equal(integer_in(tp_completion_value(ending_of(process, start(process, envelope)))), 1);

    expect_error(tp_provider_open(runtime, 2, 0, pool_record(2, 1, 1),
                                  POOL_OPTIONS(.program = "./absent"), &unopened),
                 4, "./absent");
    expect_error(tp_provider_open(runtime, 1, 0, scope_record(value_for(local), 1, -1),
                                  POOL_OPTIONS(.targets = targets), &unopened),
                 1, "no options");
}

/* The capability of `provider`, with other contents. */
static const tp_value *edited(const tp_provider *provider, int64_t handle, uint8_t kind, int type)
{
    struct document document = document_of(value_for(provider));

    if (handle != -1)
        memcpy(document.bytes + 28, &(uint64_t){htole64(handle)}, 8);
    document.bytes[36] = kind;
    document.bytes[44] = (uint8_t)type;
    return decoded(document);
}

TASK_PROVIDER_TEST(a_scope_needs_an_open_pool_of_its_own_type_and_runtime)
{
    int type = round + 1;
    tp_provider *pool = open_pool_provider(type, 1, 1);
    tp_provider *other = open_pool_provider(3 - type, 1, 1);
    tp_provider *scope = open_scope_provider(type, pool, 1, -1);
    tp_request ticket = start(pool, task_envelope("echo", NULL));
    const tp_value *on_pool = scope_record(value_for(pool), 1, -1);

    expect_error(open_with(type, scope_record(value_for(pool), 3, -1)), 6, "failurePolicy");
    expect_error(open_with(type, scope_record(value_for(pool), 1, -2)), 6, "timeoutMicroseconds");
    expect_error(open_with(type, scope_record(value_for(other), 1, -1)), 6, "not a provider of");
    expect_error(open_with(type, scope_record(edited(other, -1, 0, type), 1, -1)), 6, "no pool");
    expect_error(open_with(type, scope_record(value_for(scope), 1, -1)), 6, "no pool");
    expect_error(open_with(type, scope_record(edited(pool, -1, 1, type), 1, -1)), 6, "\"pool\"");
    expect_error(open_with(type, scope_record(edited(pool, 0, 0, type), 1, -1)), 13, "\"pool\"");
    expect_error(open_with(type, scope_record(edited(pool, ticket, 0, type), 1, -1)), 13,
                 "not the handle of a provider");

    AUTO(tp_runtime_close) tp_runtime *second = NULL;
    expect_ok(tp_runtime_open(NULL, &second));
    expect_error(tp_provider_open(second, type, 0, on_pool, NULL, &unopened), 14, "runtime");

    expect_ok(tp_provider_close(pool, TP_CLOSE_CANCEL));
    open_pool_provider(type, 1, 1);
    expect_error(open_with(type, on_pool), 13, "has been closed");
}

static tp_provider *inherited;
static tp_request inherited_request;

static void use_the_parents_provider(void)
{
    tp_request request;

    expect_error(open_with(2, pool_record(2, 1, 1)), 14, "parent's");
    expect_error(tp_provider_start(inherited, task_envelope("echo", NULL), 0, &request), 14,
                 "fork");
    expect_error(tp_provider_next(inherited, 0, &request), 14, "fork");
    expect_error(tp_request_cancel(inherited, inherited_request, NULL), 14, "fork");
    expect_error(tp_request_release(inherited, inherited_request), 14, "fork");
    expect_error(tp_provider_close(inherited, TP_CLOSE_CANCEL), 14, "fork");
}

TEST(a_forked_child_cannot_touch_a_provider)
{
    inherited = open_pool_provider(2, 1, 1);
    struct job *job = job_request(inherited, "obey", &inherited_request);

    run_in_child(use_the_parents_provider);
    job_proceed(job);
    expect_outcome(ending_of(inherited, inherited_request), TP_SUCCEEDED, 0);
}

TEST(null_pointers_and_bad_numbers_are_refused_by_providers)
{
    tp_provider *provider = open_pool_provider(1, 1, 1);
    const tp_value *envelope = task_envelope("echo", NULL);
    tp_request request = start(provider, envelope);
    tp_value *value;

    expect_error(tp_provider_open(NULL, 1, 0, envelope, NULL, &unopened), 1, "NULL");
    expect_error(tp_provider_open(runtime, 1, 0, NULL, NULL, &unopened), 1, "NULL");
    expect_error(tp_provider_open(runtime, 1, 0, envelope, NULL, NULL), 1, "NULL");
    expect_error(tp_provider_value(NULL, &value), 1, "NULL");
    expect_error(tp_provider_value(provider, NULL), 1, "NULL");
    expect_error(tp_envelope_new_task(NULL, NULL, NULL, &value), 1, "NULL");
    expect_error(tp_provider_start(NULL, envelope, 0, &request), 1, "NULL");
    expect_error(tp_provider_start(provider, NULL, 0, &request), 1, "NULL");
    expect_error(tp_provider_start(provider, envelope, 0, NULL), 1, "NULL");
    expect_error(tp_provider_start(provider, envelope, -2, &request), 1, "-2");
    expect_error(tp_provider_next(provider, -2, &request), 1, "-2");
    expect_error(tp_provider_next(provider, 0, NULL), 1, "NULL");
    expect_error(tp_request_wait(provider, request, -2, NULL), 1, "-2");
    expect_error(tp_request_cancel(NULL, request, NULL), 1, "NULL");
    expect_error(tp_provider_close(provider, 0), 1, "close mode");
    expect_error(tp_provider_close(provider, 3), 1, "close mode");
    expect_ok(tp_provider_close(NULL, TP_CLOSE_CANCEL));
    expect_outcome(ending_of(provider, request), TP_SUCCEEDED, 0);
}
