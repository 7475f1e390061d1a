/* The bounds on endpoints, bad arguments, forks, and what is left behind. */
#include "tests/system/harness/endpoints.h"

TEST(making_an_endpoint_checks_its_arguments)
{
    const tp_endpoint_options *too_long = ENDPOINT_OPTIONS(.initial = "abc", .initial_size = 3);
    tp_endpoint *made = NULL;

    expect_invalid(tp_endpoint_memory(NULL, TP_DUPLEX, 1, NULL, &made), "");
    expect_invalid(tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, NULL), "");
    expect_invalid(tp_endpoint_memory(runtime, 0, 1, NULL, &made), "direction");
    expect_invalid(tp_endpoint_memory(runtime, 4, 1, NULL, &made), "direction");
    expect_invalid(tp_endpoint_memory(runtime, TP_DUPLEX, 0, NULL, &made), "capacity");
    expect_invalid(tp_endpoint_memory(runtime, 3, TP_MAX_ENDPOINT_CAPACITY + 1, NULL, &made),
                   "16777216");
    expect_invalid(tp_endpoint_memory(runtime, 3, 1, &(tp_endpoint_options){0}, &made), "size");
    expect_invalid(tp_endpoint_memory(runtime, 3, 1, ENDPOINT_OPTIONS(.flags = 1U << 31), &made),
                   "flag");
    expect_invalid(tp_endpoint_memory(runtime, 3, 1, ENDPOINT_OPTIONS(.initial_size = 1), &made),
                   "");
    expect_error(tp_endpoint_memory(runtime, TP_READ, 2, too_long, &made), TP_RESOURCE_EXHAUSTED,
                 "capacity");
    expect_invalid(tp_endpoint_null(runtime, 0, &made), "direction");
    expect_invalid(tp_endpoint_null(NULL, TP_READ, &made), "");
    expect(!made);
    tp_endpoint_free(NULL);
}

TEST(endpoint_calls_check_their_arguments)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_operation *operation = NULL;
    char byte;
    size_t size;

    put(endpoint, "a");
    expect_invalid(tp_endpoint_read(endpoint, &byte, 0, 0, &size), "");
    expect_invalid(tp_endpoint_read(endpoint, NULL, 1, 0, &size), "");
    expect_invalid(tp_endpoint_read(endpoint, &byte, 1, 0, NULL), "");
    expect_invalid(tp_endpoint_write(endpoint, NULL, 1, 0, NULL), "");
    expect_invalid(tp_endpoint_read_value(endpoint, 0, NULL), "");
    expect_invalid(tp_endpoint_start_read(endpoint, 0, 0, &operation), "");
    expect_invalid(tp_endpoint_start_drain(endpoint, 0, 0, &operation), "");
    expect_invalid(tp_endpoint_start_read(endpoint, SIZE_MAX, 0, &operation), "16777216");
    expect_invalid(tp_endpoint_start_write(endpoint, NULL, 1, 0, &operation), "");
    expect_invalid(tp_endpoint_half_close(endpoint, 0), "");
    expect_invalid(tp_endpoint_half_close(endpoint, 4), "");
    expect_invalid(tp_endpoint_next(endpoint, 0, NULL), "");
    expect_invalid(tp_endpoint_cancel(NULL), "");
    expect_invalid(tp_endpoint_destroy(NULL), "");
    expect_invalid(tp_endpoint_commit(NULL, 0), "");
    expect_invalid(tp_endpoint_consume(NULL, 0), "");
    expect_invalid(tp_operation_wait(NULL, 0, &(const tp_completion *){NULL}), "");
    expect_invalid(tp_operation_cancel(NULL), "");
    expect(!operation);
    expect_bytes(endpoint, "a");
}

TEST(an_endpoint_of_one_direction_never_has_the_other)
{
    for (tp_direction direction = TP_READ; direction <= TP_WRITE; direction++) {
        tp_direction other = TP_DUPLEX ^ direction;
        endpoint_call *call = blocking_calls[other == TP_READ ? 0 : READING_CALLS];
        ENDPOINT *endpoint = NULL;

        expect_ok(tp_endpoint_memory(runtime, direction, 8, NULL, &endpoint));
        expect_equal(tp_endpoint_rights(endpoint), direction);
        expect_invalid(call(endpoint, 0), "");
        expect_invalid(tp_endpoint_reference(endpoint, other, &(tp_value *){NULL}), "right");
        expect_invalid(tp_endpoint_half_close(endpoint, other), "");
        expect_invalid(tp_endpoint_half_close(endpoint, TP_DUPLEX), "");
        expect_ok(tp_endpoint_half_close(endpoint, direction));
        expect_ok(tp_endpoint_destroy(endpoint));
    }
}

TEST(past_the_limit_on_adapters_there_is_a_named_refusal)
{
    static tp_endpoint *adapters[TP_MAX_ADAPTERS];
    tp_endpoint *endpoint = adapters[0] = open_endpoint(8);
    const tp_value *reference = reference_to(endpoint, TP_WRITE);

    for (size_t i = 1; i < TP_MAX_ADAPTERS; i++)
        adapters[i] = attach(endpoint, TP_WRITE);
    expect_error(tp_endpoint_from_reference(runtime, reference, &(tp_endpoint *){NULL}),
                 TP_RESOURCE_EXHAUSTED, "1024");
    put(adapters[TP_MAX_ADAPTERS - 1], "a");
    tp_endpoint_free(adapters[500]);
    put(adapters[500] = attach(endpoint, TP_WRITE), "b");
    expect_bytes(endpoint, "ab");
    for (size_t i = 0; i < TP_MAX_ADAPTERS; i++)
        tp_endpoint_free(adapters[i]);
}

/* Every byte is touched, which memory that is not really there would answer with SIGBUS. */
static size_t open_until_refused(tp_endpoint **endpoints, size_t most)
{
    size_t count = 0;

    while (count < most &&
           tp_endpoint_memory(runtime, TP_DUPLEX, MIB, NULL, &endpoints[count]) == TP_OK)
        fill(endpoints[count++]);
    return count;
}

static const char *const budgets[] = {"8M", "8192K", "8388608"};

TEST_EACH(past_the_budget_an_endpoint_is_refused_until_another_goes, budgets)
{
    tp_endpoint *endpoints[9];

    expect(setenv("TASKPOOL_MEMORY", round == 0 ? "1G" : budgets[round], 1) == 0);
    if (round == 0)
        use_daemon_with("--memory", budgets[round]);
    if (round == 1)
        use_daemon();

    size_t count = open_until_refused(endpoints, ARRAY_SIZE(endpoints));

    expect_that(count == 7 || count == 8, "%zu endpoints fit", count);
    expect_error(tp_endpoint_memory(runtime, TP_DUPLEX, MIB, NULL, &endpoints[count]),
                 TP_RESOURCE_EXHAUSTED, "--memory");
    expect_text(tp_last_error(), "8");
    tp_endpoint_free(attach(endpoints[0], TP_READ));
    expect_workers(open_pool(1, 1), 1);
    for (size_t i = 0; i < count; i++)
        tp_endpoint_free(endpoints[i]);
    expect_equal(open_until_refused(endpoints, ARRAY_SIZE(endpoints)), count);
    for (size_t i = 0; i < count; i++)
        tp_endpoint_free(endpoints[i]);
}

static const char *const bad_budgets[] = {
    "", "M", "-1", "8X", "8MM", "99999999999999999999", "17179869184G"};

TEST_EACH(a_budget_that_is_no_size_stops_the_daemon, bad_budgets)
{
    const char *arguments[] = {DAEMON,     "--socket",         DAEMON_SOCKET,
                               "--memory", bad_budgets[round], NULL};
    pid_t daemon = spawn_logged(arguments, DAEMON_LOG);

    eventually(!is_alive(daemon));
    ck_assert_int_ne(exit_status_of(daemon), 0);
    expect_text(read_file(DAEMON_LOG), "--memory");
}

TEST(a_bad_budget_in_the_environment_is_named)
{
    expect(setenv("TASKPOOL_MEMORY", "lots", 1) == 0);
    expect(tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, &(tp_endpoint *){NULL}) != TP_OK);
    expect_text(format("%s%s", tp_last_error(), read_file(LOG)), "TASKPOOL_MEMORY");
}

TEST(running_out_of_descriptors_for_an_endpoint_is_a_clean_refusal)
{
    pid_t daemon = use_daemon();
    ENDPOINT *endpoint = open_endpoint(8);
    const tp_value *reference = reference_to(endpoint, TP_WRITE);
    size_t descriptors = count_descriptors(daemon);
    size_t usual = limit_descriptors(getpid(), 3);
    tp_endpoint *made;
    tp_status making = tp_endpoint_memory(runtime, TP_DUPLEX, 8, NULL, &made);
    tp_status attaching = tp_endpoint_from_reference(runtime, reference, &made);

    limit_descriptors(getpid(), usual);
    expect_equal(making, TP_RESOURCE_EXHAUSTED);
    expect_equal(attaching, TP_RESOURCE_EXHAUSTED);
    eventually(count_descriptors(daemon) <= descriptors);

    usual = limit_descriptors(daemon, 3);
    expect_error(tp_endpoint_memory(runtime, TP_DUPLEX, 8, NULL, &made), TP_RESOURCE_EXHAUSTED, "");
    limit_descriptors(daemon, usual);
    expect_equal(blocking_calls[0](endpoint, 0), TP_WOULD_BLOCK);

    ENDPOINT *writer = attach(endpoint, TP_WRITE);

    put(writer, "a");
    expect_bytes(endpoint, "a");
}

static tp_endpoint *inherited;
static tp_operation *inherited_read;

static void use_inherited_endpoint(void)
{
    tp_endpoint *made;

    for (int i = 0; i < BLOCKING_CALLS; i++)
        expect_foreign(blocking_calls[i](inherited, 0));
    expect_foreign(tp_endpoint_commit(inherited, 0));
    expect_foreign(tp_endpoint_consume(inherited, 0));
    expect_foreign(tp_endpoint_half_close(inherited, TP_DUPLEX));
    expect_foreign(tp_endpoint_cancel(inherited));
    expect_foreign(tp_endpoint_destroy(inherited));
    expect_foreign(tp_endpoint_reference(inherited, TP_READ, &(tp_value *){NULL}));
    expect_foreign(tp_endpoint_next(inherited, 0, &(tp_operation *){NULL}));
    expect_foreign(tp_operation_wait(inherited_read, 0, &(const tp_completion *){NULL}));
    expect_foreign(tp_operation_cancel(inherited_read));
    expect_foreign(tp_operation_release(inherited_read));
    expect_foreign(tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, &made));
    expect_foreign(tp_endpoint_from_reference(runtime, published(), &made));
    expect_equal(count_mappings(getpid(), "/memfd:"), 0);
    tp_endpoint_free(inherited);

    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    made = attach_published();
    expect_equal(blocking_calls[BLOCKING_CALLS - 1](made, 0), TP_OK);
    tp_endpoint_free(made);
}

TEST(a_forked_child_is_refused_an_endpoint_until_it_attaches_for_itself)
{
    use_daemon();

    ENDPOINT *endpoint = inherited = open_endpoint(8);

    put(endpoint, "a");
    expect_bytes(endpoint, "a");
    publish(endpoint, TP_WRITE);
    expect_ok(tp_endpoint_start_read(endpoint, 8, TP_FOREVER, &inherited_read));
    expect_equal(tp_endpoint_next(endpoint, MOMENT_MS, &(tp_operation *){NULL}), TP_TIMEOUT);
    run_in_child(use_inherited_endpoint);
    expect_equal(status_of(inherited_read), TP_OK);
    expect_equal(blocking_calls[0](endpoint, 0), TP_WOULD_BLOCK);
}

TEST(an_endpoint_that_outlives_its_runtime_fails_and_can_be_closed)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_operation *read;

    expect_ok(tp_endpoint_start_read(endpoint, 8, TP_FOREVER, &read));
    reopen_runtime(NULL);
    expect(tp_completion_state(operation_completion(read)) != TP_SUCCEEDED);
    for (int i = 0; i < READING_CALLS; i++) {
        tp_status status = blocking_calls[i](endpoint, PATIENCE_MS);

        expect_that(status == TP_CLOSED || status == TP_PROVIDER_FAILURE, "%d", status);
    }
}

TARGET(write_once)
{
    tp_endpoint *adapter;
    tp_status status = tp_context_endpoint(context, request, &adapter);

    return status == TP_OK ? tp_endpoint_write(adapter, "a", 1, 0, NULL) : status;
}

static void use_endpoints(tp_scope *scope, int laps)
{
    for (int lap = 0; lap < laps; lap++) {
        ENDPOINT *endpoint = open_endpoint(5000);
        ENDPOINT *reader = attach(endpoint, TP_READ);
        AUTO(tp_value_free) tp_value *reference = NULL;
        tp_operation *read;

        expect_ok(tp_endpoint_reference(endpoint, TP_WRITE, &reference));
        expect_ok(tp_endpoint_start_read(reader, 1, TP_FOREVER, &read));
        submit(scope, "write_once", reference);
        expect_equal(status_of(read), TP_OK);
        expect_ok(tp_task_release(next_of(scope)));
        expect_ok(tp_endpoint_start_drain(reader, 9, 3600000, &read));
        if (lap % 40 == 0)
            kill_peer(start_peer(endpoint, TP_DUPLEX, NULL));
    }
}

TEST(endpoints_leave_no_descriptor_mapping_or_memory_behind)
{
    pid_t daemon = use_daemon();
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    pid_t processes[] = {getpid(), daemon, children_of(daemon).pids[0]};
    size_t descriptors[ARRAY_SIZE(processes)];
    size_t mappings[ARRAY_SIZE(processes)];
    int64_t private_kib[ARRAY_SIZE(processes)];

    use_endpoints(scope, 200);
    for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
        descriptors[i] = count_descriptors(processes[i]);
        mappings[i] = count_mappings(processes[i], "/memfd:");
        private_kib[i] = status_field(processes[i], "RssAnon");
    }
    use_endpoints(scope, 2000);
    for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
        eventually(count_descriptors(processes[i]) <= descriptors[i]);
        eventually(count_mappings(processes[i], "/memfd:") <= mappings[i]);
        ck_assert_int_lt(status_field(processes[i], "RssAnon") - private_kib[i], 100);
    }
}
