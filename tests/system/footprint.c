/* Nothing grows with use, and idling costs nothing. */
#include "tests/system/harness/actors.h"
#include "tests/system/harness/endpoints.h"

static int64_t total_kib(const char *field)
{
    struct pids others = descendants();
    int64_t total = status_field(getpid(), field);

    for (size_t i = 0; i < others.count; i++)
        total += status_field(others.pids[i], field);
    return total;
}

static void stream(tp_scope *scope, int count)
{
    const tp_value *request = zeros_value(200);

    for (int i = 0; i < count + 32; i++) {
        if (i < count)
            submit(scope, i % 64 == 0 ? "no_such_target" : "echo", i % 2 ? request : NULL);
        if (i >= 32)
            expect_ok(tp_task_release(next_of(scope)));
    }
}

TEST(released_tasks_take_no_memory)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 64), TP_FOREVER);

    stream(scope, 50000);

    int64_t before = total_kib("VmRSS");

    stream(scope, 1000000);
    ck_assert_int_lt(total_kib("VmRSS") - before, 1024);
}

static void abandon_and_free(tp_pool *pool, int count)
{
    for (int i = 0; i < count; i++) {
        AUTO(tp_scope_free) tp_scope *scope = failfast(pool, 3600000);

        tp_task_abandon(submit(scope, "echo", NULL));
        expect(tp_task_trace_identity(submit(scope, "echo", NULL)));
    }
}

TEST(freed_scopes_and_abandoned_tasks_take_no_memory)
{
    tp_pool *pool = open_pool(2, 64);

    abandon_and_free(pool, 5000);

    int64_t before = total_kib("RssAnon");

    abandon_and_free(pool, 50000);
    ck_assert_int_lt(total_kib("RssAnon") - before, 512);
}

TEST(the_memory_of_large_values_is_given_back)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 4), TP_FOREVER);
    const tp_value *large = zeros_value(15 * MIB);
    int64_t before = total_kib("RssShmem");

    for (int i = 0; i < 4; i++)
        submit(scope, "echo", large);
    for (int i = 0; i < 4; i++)
        expect_ok(tp_task_release(next_of(scope)));
    eventually(total_kib("RssShmem") - before < 2048);
}

TARGET(write_a_word)
{
    tp_endpoint *endpoint;

    expect_ok(tp_context_endpoint(context, request, &endpoint));
    put(endpoint, "word");
    return TP_OK;
}

static void use_an_endpoint(tp_scope *scope)
{
    ENDPOINT *endpoint = open_endpoint(200);
    OWNED_VALUE *reference = NULL;
    char word[4];
    size_t size;

    expect_ok(tp_endpoint_reference(endpoint, TP_WRITE, &reference));
    expect_end(submit(scope, "write_a_word", reference), SUCCEEDED);
    expect_ok(tp_endpoint_read(endpoint, word, sizeof word, 0, &size));
}

static void meet_a_bad_ending(tp_scope *scope, int lap)
{
    tp_pool *other;

    if (lap % 3 == 0)
        expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
    else if (lap % 3 == 1)
        expect_job(job_hold(scope, "succeed", SUBMIT_OPTIONS(.run_limit_ms = 1)),
                   KILLED("run_limit"));
    else
        expect_error(tp_pool_process(runtime, 1, 1, POOL_OPTIONS(.program = "./orphan"), &other),
                     TP_PROVIDER_UNAVAILABLE, "orphan");
}

static void meet_every_ending(tp_pool *pool, int laps)
{
    for (int lap = 0; lap < laps; lap++) {
        AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

        meet_a_bad_ending(scope, lap);
        expect_job(job_submit(scope, "succeed"), SUCCEEDED);
        use_an_endpoint(scope);
        if (lap % 16 == 0)
            tp_pool_close(open_pool(1, 1));
    }
}

TEST(descriptors_and_mappings_return_to_their_baseline)
{
    pid_t processes[] = {getpid(), use_daemon()};
    tp_pool *pool = open_pool_with(1, 2, POOL_OPTIONS(.grace_ms = TP_NO_GRACE));
    size_t descriptors[ARRAY_SIZE(processes)];
    size_t mappings[ARRAY_SIZE(processes)];
    int64_t mapped_kib[ARRAY_SIZE(processes)];

    write_file("orphan", "#!/no/such/interpreter\n", 0700);
    meet_every_ending(pool, 5);
    for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
        descriptors[i] = count_descriptors(processes[i]);
        mappings[i] = count_mappings(processes[i], "/memfd:");
        mapped_kib[i] = status_field(processes[i], "VmSize");
    }
    meet_every_ending(pool, 2000);
    for (size_t i = 0; i < ARRAY_SIZE(processes); i++) {
        eventually(count_descriptors(processes[i]) <= descriptors[i]);
        eventually(count_mappings(processes[i], "/memfd:") <= mappings[i]);
        ck_assert_int_lt(status_field(processes[i], "VmSize") - mapped_kib[i], 400);
    }
}

static void *join_scope(void *scope)
{
    expect_ok(tp_scope_join(scope, TP_FOREVER, NULL, NULL));
    return NULL;
}

static void wait_on_an_idle_pool(void)
{
    reopen_runtime(NULL);

    tp_pool *pool = open_pool(16, 16);
    tp_scope *scope = failfast(pool, 3600000);
    int descriptor;

    expect_ok(tp_pool_descriptor(pool, &descriptor));
    expect_workers(pool, 16);
    expect_end(submit(scope, "echo", zeros_value(MIB)), SUCCEEDED);
    job_start(scope, "succeed");
    start_thread(join_scope, scope);
    expect(!has_returned(start_blocking(0, open_endpoint(200))));

    struct props props = make_objects(1);

    use_setting(THREADS);
    start_blocked(select_either, &props);
}

TEST(an_idle_pool_and_a_blocked_wait_never_wake)
{
    pid_t controller = fork_lingering(wait_on_an_idle_pool);

    await_stillness(10000);
    expect_equal(descendants().count, 18);
    signal_descendant(controller, SIGKILL);
    job_proceed(&board()->jobs[16]);
}

TEST(a_long_task_pins_only_its_own_memory)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(2, 4), TP_FOREVER);
    const char *too_long_for_a_slot = format("%0200d", 0);
    struct job *job =
        job_hold(scope, "obey", SUBMIT_OPTIONS(.trace_identity = too_long_for_a_slot));
    int64_t before = total_kib("RssShmem");

    await_word(&job->runs);
    expect_end(submit(scope, "echo", zeros_value(15 * MIB)), SUCCEEDED);
    eventually(total_kib("RssShmem") - before < 2048);
}
