/* A worker that is stopped or killed in the middle of moving something. A page that it cannot touch
 * chooses the moment. */
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tests/system/harness/damage.h"
#include "tests/system/harness/endpoints.h"
#include "tests/system/harness/limits.h"
#include "tests/system/harness/named.h"

static void die(UNUSED int signal_number)
{
    (void)raise(SIGKILL);
}

static void die_on_touching(const char *address, size_t size, int protection)
{
    const char *page = address - (uintptr_t)address % (size_t)getpagesize();

    expect(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = die}, NULL) == 0);
    expect(mprotect((void *)page, size, protection) == 0);
}

static tp_value *new_fatal_value(size_t size)
{
    tp_value *value;
    const void *bytes;

    expect_ok(tp_value_new_binary(noise(), size, &value));
    expect_ok(tp_value_as_binary(value, &bytes, &size));
    die_on_touching((const char *)bytes + size / 2, 1, PROT_NONE);
    return value;
}

static void expect_killed(tp_task *task)
{
    expect_end(task, UNKNOWN("crashed"));
    expect_text(message_of(task), "killed by signal 9");
    expect(!strstr(message_of(task), "memory"));
}

TARGET(die_inside_the_result)
{
    *result = new_fatal_value(15 * MIB);
    word_add(&board()->ready, 1);
    return TP_OK;
}

HOSTED_POOL_TEST(a_worker_killed_halfway_through_a_large_result_has_crashed)
{
    SCOPE *scope = collectall(open_pool(1, 2), TP_FOREVER);
    tp_task *task = submit(scope, "die_inside_the_result", NULL);
    tp_task *next = submit(scope, "echo", zeros_value(15 * MIB));

    expect_killed(task);
    expect_equal(board()->ready, 1);
    expect(tp_value_equal(value_of(next), zeros_value(15 * MIB)));
}

/* One that fits the endpoint, and one that streams through it. */
static const size_t record_sizes[] = {MIB / 4, 4 * MIB};

TARGET(die_inside_a_record)
{
    tp_endpoint *endpoint;

    expect_ok(tp_context_endpoint(context, published(), &endpoint));
    expect_ok(tp_endpoint_write_value(endpoint, string_value("committed"), TP_FOREVER));
    return tp_endpoint_write_value(endpoint, new_fatal_value((size_t)integer_in(request)),
                                   TP_FOREVER);
}

TEST_EACH(a_worker_killed_halfway_through_a_record_leaves_those_before_and_an_error, record_sizes)
{
    ENDPOINT *endpoint = open_endpoint(MIB);
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);
    OWNED_VALUE *value = NULL;

    publish(endpoint, TP_WRITE);

    tp_task *task =
        submit(scope, "die_inside_a_record", integer_value((int64_t)record_sizes[round]));

    expect_ok(tp_endpoint_read_value(endpoint, PATIENCE_MS, &value));
    ck_assert_str_eq(text_in(value), "committed");
    expect_error(tp_endpoint_read_value(endpoint, PATIENCE_MS, &(tp_value *){NULL}),
                 TP_PROVIDER_FAILURE, "died");
    expect_killed(task);
}

static void expect_status(void)
{
    tp_admin *admin;
    OWNED_VALUE *report = NULL;

    expect_ok(tp_admin_open(&(tp_admin_options){.size = sizeof(tp_admin_options),
                                                .socket_path = DAEMON_SOCKET,
                                                .timeout_ms = PATIENCE_MS},
                            &admin));
    expect_ok(tp_admin_report(admin, NULL, TP_REPORT_ALL, &report));
    tp_admin_close(admin);
}

TEST(the_daemon_answers_while_a_worker_with_a_large_request_is_stopped_and_killed)
{
    use_daemon();

    SCOPE *scope = collectall(open_pool(1, 2), TP_FOREVER);
    struct job *running = job_start(scope, "succeed");

    stop_descendant(running->pid);
    expect_status();

    tp_task *large = submit(scope, "echo", zeros_value(15 * MIB));

    expect_status();
    signal_descendant(running->pid, SIGKILL);
    expect_status();
    expect_killed(running->task);
    expect_equal(size_of_binary(value_of(large)), 15 * MIB);
    expect_status();
}

TARGET(swell_until_killed)
{
    expect(mmap(NULL, 48 * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE,
                -1, 0) != MAP_FAILED);
    return tp_context_fail(context, "woke with %d", pause());
}

TEST(the_daemon_answers_while_a_task_passes_its_memory_limit)
{
    use_daemon();

    SCOPE *scope = collectall(open_pool_with(1, 2, POOL_OPTIONS(.limits = LIMITS("memory", "32M"))),
                              TP_FOREVER);
    tp_task *hog = submit(scope, "swell_until_killed", NULL);
    struct job *next = job_submit(scope, "succeed");

    eventually((expect_status(), next->runs > 0));
    expect_end(hog, KILLED("memory_limit"));
    expect_job(next, SUCCEEDED);
}

static void with_the_claims(void (*function)(char *start, const char *end))
{
    const char *maps = read_file("/proc/self/maps");
    const char *name = strstr(maps, "/memfd:taskpool-claims");

    expect(name);

    char *rest = (char *)memrchr(maps, '\n', (size_t)(name - maps)) + 1;
    char *start = (char *)strtoull(rest, &rest, 16);

    function(start, (char *)strtoull(rest + 1, NULL, 16));
}

static void make_fatal(char *start, const char *end)
{
    die_on_touching(start, (size_t)(end - start), PROT_READ);
}

TARGET(die_at_the_next_claim)
{
    job_arrive(request);
    with_the_claims(make_fatal);
    return TP_OK;
}

/* The test does not sleep on a task meanwhile, so the worker's next store there is no ring. */
TEST(a_ticket_that_a_dead_worker_held_does_not_pass_for_its_successors)
{
    write_file("wrapper",
               "#!/bin/sh\nif [ -e shut ]; then touch waiting; read -r _ <gate; fi\nexec \"$1\"\n",
               0700);
    expect(mkfifo("gate", 0600) == 0);

    const char *arguments[] = {own_program(), NULL};
    SCOPE *scope =
        collectall(open_pool_with(1, 2,
                                  POOL_OPTIONS(.program = "./wrapper", .arguments = arguments,
                                               .start_timeout_ms = PATIENCE_MS)),
                   TP_FOREVER);
    struct job *first = job_start(scope, "die_at_the_next_claim");
    struct job *queued = job_submit(scope, "succeed");

    write_file("shut", "", 0600);
    job_proceed(first);
    eventually(access("waiting", F_OK) == 0);
    let_time_pass(MOMENT_MS);
    expect_end(first->task, SUCCEEDED);
    board()->manner = ZEROS;
    with_the_claims(overwrite);
    write_file("gate", "\n", 0600);
    expect_job(queued, UNKNOWN("corrupted"));
    expect_equal(queued->runs, 0);
}
