/* A client of a named pool has all that a private pool gives. */
#include <poll.h>

#include "tests/system/harness/named.h"

NAMED_POOL_TEST(tasks_of_a_named_pool_succeed_and_fail)
{
    serve_pool(3, "");

    tp_pool *pool = attach_to(POOL_NAME);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *failure = job_submit(scope, "fail");

    expect_job(failure, FAILED);
    expect_text(message_of(failure->task), format("job %d failed", (int)job_number(failure)));
    expect_end(submit(scope, "no_such_target", NULL), NO_TARGET);
    expect_workers(pool, 3);
    expect_ok(tp_pool_health(pool));
}

NAMED_TEST(only_a_name_that_the_daemon_has_is_attached_to)
{
    tp_pool *pool = NULL;

    serve_pool(1, "");
    expect_error(tp_pool_attach(runtime, "mil", &pool), TP_PROVIDER_UNAVAILABLE, "'mil'");
    expect_error(tp_pool_attach(runtime, "mills", &pool), TP_PROVIDER_UNAVAILABLE, "'mills'");
    expect_invalid(tp_pool_attach(runtime, NULL, &pool), "NULL");
    expect_invalid(tp_pool_attach(runtime, POOL_NAME, NULL), "NULL");
    expect(!pool);
}

TEST(the_users_daemon_is_found_beside_a_private_supervisor)
{
    tp_pool *own = open_pool(1, 1);
    pid_t supervisor = supervisor_pid();

    write_file(CONFIG, pool_section(POOL_NAME, 1, ""), 0600);

    pid_t daemon = spawn_logged((const char *[]){DAEMON, "--config", CONFIG, NULL}, DAEMON_LOG);

    eventually(strstr(read_file(DAEMON_LOG), "listening"));

    SCOPE *scope = new_client();

    expect_equal(status_field(worker_of(scope), "PPid"), daemon);
    expect_equal(supervisor_pid(), supervisor);
    expect_service(own);
    stop_daemon(daemon);
}

TEST(attaching_starts_no_supervisor)
{
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    expect_error(tp_pool_attach(runtime, POOL_NAME, &(tp_pool *){NULL}), TP_PROVIDER_UNAVAILABLE,
                 DAEMON_SOCKET);
    expect_equal(descendants().count, 0);
}

NAMED_POOL_TEST(a_clients_cancel_stops_only_its_own_tasks)
{
    serve_pool(2, "");

    SCOPE *scope = new_client();
    SCOPE *other = new_client();
    struct job *bystander = job_start(other, "obey");
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "succeed");

    expect_ok(tp_task_cancel(queued->task, NULL));
    expect_unstarted(queued, CANCELLED);
    expect_ok(tp_scope_cancel(scope, NULL));
    expect_job(running, CANCELLED);
    job_proceed(bystander);
    expect_job(bystander, SUCCEEDED);
}

NAMED_LIGHT_TEST(a_parked_task_is_stopped_while_its_worker_serves_another_client)
{
    serve_pool(1, "");

    SCOPE *scope = new_client();
    SCOPE *other = new_client();
    struct job *parked = start_jobs(scope, "doze", 1);
    struct job *bystander = start_jobs(other, "doze", 1);

    expect_ok(tp_task_cancel(parked->task, NULL));
    expect_job(parked, CANCELLED);
    expect_equal(parked->saw_stop, 1);
    expect(!has_ended(bystander->task) && !bystander->saw_stop);
}

NAMED_POOL_TEST(a_deadline_ends_a_running_task_and_one_that_waits_behind_another_client)
{
    serve_pool(1, "");

    tp_pool *pool = attach_to(POOL_NAME);
    SCOPE *scope = NULL;
    SCOPE *other = new_client();
    struct job *running = start_under_deadline(pool, "obey", &scope);

    expect_job(running, PAST_DEADLINE);

    struct job *blocker = job_start(other, "succeed");
    SCOPE *hasty = collectall(pool, 100);
    struct job *queued = job_submit(hasty, "succeed");

    expect(state_of(queued->task) != TP_SUCCEEDED && !said_to_have_started(queued->task));
    job_proceed(blocker);
    expect_service(pool);
    expect_equal(queued->runs, 0);
}

NAMED_POOL_TEST(fail_fast_stays_within_its_client)
{
    serve_pool(3, "");

    SCOPE *scope = failfast(attach_to(POOL_NAME), TP_FOREVER);
    SCOPE *other = failfast(attach_to(POOL_NAME), TP_FOREVER);
    struct job *bystander = job_start(other, "obey");
    struct job *sibling = job_start(scope, "obey");
    struct job *failure = job_start(scope, "fail");
    struct job *queued = job_submit(scope, "succeed");

    job_proceed(failure);
    await_word(&sibling->saw_stop);
    expect_job(sibling, CANCELLED_BY_SIBLING);
    expect_unstarted(queued, CANCELLED_BY_SIBLING);
    job_proceed(bystander);
    expect_job(bystander, SUCCEEDED);
}

/* Each client's results are more than a worker has room for. */
NAMED_PROCESS_TEST(large_values_reach_the_right_client)
{
    serve_pool(1, "");

    SCOPE *first = new_client();
    SCOPE *second = new_client();
    tp_task *tasks[10];

    for (uint32_t i = 0; i < ARRAY_SIZE(tasks); i++) {
        OWNED_VALUE *letter = write_letter((struct letter){i % 2, i, 14 * MIB + i});

        tasks[i] = submit(i % 2 ? second : first, "echo", letter);
    }
    for (uint32_t i = ARRAY_SIZE(tasks); i-- > 0;) {
        expect_end(tasks[i], SUCCEEDED);
        expect_equal(read_letter(value_of(tasks[i])).sequence, i);
        expect_ok(tp_task_release(tasks[i]));
    }
}

static bool is_readable(tp_pool *pool, int wait_ms)
{
    struct pollfd watched = {.events = POLLIN};

    expect_ok(tp_pool_descriptor(pool, &watched.fd));
    return poll(&watched, 1, wait_ms) == 1;
}

NAMED_POOL_TEST(a_clients_descriptor_tells_only_of_its_own_tasks)
{
    serve_pool(1, "");

    tp_pool *pool = attach_to(POOL_NAME);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    SCOPE *other = new_client();
    tp_task *task;

    for (int i = 0; i < 100; i++) {
        struct job *job = job_submit(scope, "succeed");

        do
            expect(is_readable(pool, PATIENCE_MS));
        while (tp_pool_next(pool, 0, &task) == TP_WOULD_BLOCK);
        expect(task == job->task);
        expect_error(tp_pool_next(pool, 0, &task), TP_WOULD_BLOCK, "");
    }
    eventually(tp_pool_next(pool, 0, &task) == TP_WOULD_BLOCK &&
               state_of(job_submit(other, "succeed")->task) == TP_SUCCEEDED &&
               !is_readable(pool, MOMENT_MS));
}

NAMED_POOL_TEST(what_a_task_keeps_is_held_by_its_own_client)
{
    serve_pool(1, "");

    SCOPE *other = new_client();
    tp_pool *pool = attach_to(POOL_NAME);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    tp_task *task = submit(scope, "return_endpoint", NULL);
    OWNED_VALUE *reference = NULL;
    tp_endpoint *reader;

    expect_end(task, SUCCEEDED);
    expect_ok(tp_value_copy(value_of(task), &reference));
    expect_job(job_submit(other, "abort"), UNKNOWN("crashed"));
    expect_ok(tp_endpoint_from_reference(runtime, reference, &reader));
    expect_bytes(reader, "abc");
    tp_endpoint_free(reader);
    expect_ok(tp_task_release(task));
    eventually(tp_endpoint_from_reference(runtime, reference, &reader) == TP_STALE_CAPABILITY ||
               (tp_endpoint_free(reader), false));
}

NAMED_POOL_TEST(tasks_of_two_clients_wait_at_one_channel)
{
    serve_pool(2, "");

    TURNSTILE *turnstile = open_turnstile();
    SCOPE *first = new_client();
    SCOPE *second = new_client();
    struct job *jobs[] = {start_jobs(first, "park", 1), start_jobs(second, "park", 1)};

    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        expect_ok(tp_channel_send(turnstile, integer_value(0), PATIENCE_MS));
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        expect_job(jobs[i], SUCCEEDED);
}

TARGET(sign_endpoint)
{
    tp_endpoint *endpoint;

    expect_ok(tp_context_endpoint(context, request, &endpoint));
    put(endpoint, "signed");
    return TP_OK;
}

NAMED_POOL_TEST(a_task_writes_to_its_clients_endpoint)
{
    serve_pool(1, "");

    SCOPE *scope = new_client();
    ENDPOINT *endpoint = open_endpoint(16);

    expect_end(submit(scope, "sign_endpoint", reference_to(endpoint, TP_WRITE)), SUCCEEDED);
    expect_bytes(endpoint, "signed");
}
