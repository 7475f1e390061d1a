/* What a sandbox denies, what it leaves, and that it is never had in part. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "proto/base/landlock.h"
#include "tests/system/harness/attempts.h"
#include "tests/system/harness/endpoints.h"
#include "tests/system/harness/limits.h"
#include "tests/system/harness/sanitizer.h"

#define SCOPE AUTO(tp_scope_free) tp_scope

static const enum sandbox sandboxes[] = {OFFLINE, PATHS, STRICT, STRICT_PATHS};

static const tp_limits *limits_for(enum sandbox sandbox)
{
    if (sandbox == OFFLINE)
        return LIMITS("no-network", "yes");
    if (sandbox == STRICT)
        return LIMITS("strict", "yes");
    (void)mkdir("shown", 0700);
    (void)mkdir("open", 0700);
    return LIMITS("read-only", "shown", "writable", "open", "strict",
                  sandbox == PATHS ? "no" : "yes");
}

/* Where this build or this kernel cannot have it, the refusal is what there is to test. */
static tp_scope *open_sandbox(enum sandbox sandbox, uint32_t workers)
{
    const tp_pool_options *options = POOL_OPTIONS(.limits = limits_for(sandbox));
    bool has_landlock = syscall(LANDLOCK_CREATE, NULL, 0, LANDLOCK_ASK_VERSION) > 0;
    tp_pool *pool;

    if (HAVE_SECCOMP && (has_landlock || sandbox == STRICT))
        return collectall(open_pool_with(workers, 8, options), TP_FOREVER);
    expect_error(try_pool(workers, 8, options, &pool), TP_UNSUPPORTED_CAPABILITY,
                 HAVE_SECCOMP ? "Landlock" : "libseccomp");
    return NULL;
}

/* The request is the bystander's number times 256, plus the attempt's. */
TARGET(attempt)
{
    int64_t number = integer_in(request);

    errno = 0;
    return tp_value_new_integer(attempts[number % 256].make((pid_t)(number / 256)) < 0 ? errno : 0,
                                result);
}

static int error_of_attempt(tp_scope *scope, pid_t bystander, const struct attempt *attempt)
{
    tp_task *task = submit(scope, "attempt", integer_value(bystander * 256 + attempt - attempts));

    expect_that(state_of(task) == TP_SUCCEEDED, "%s: %s", attempt->name, message_of(task));
    return (int)integer_in(value_of(task));
}

static void expect_denials(enum sandbox sandbox, uint32_t workers)
{
    pid_t bystander = set_stage();
    SCOPE *scope = open_sandbox(sandbox, workers);

    for (const struct attempt *attempt = attempts; scope && attempt->name; attempt++) {
        int error = error_of_attempt(scope, bystander, attempt);
        bool is_denied = error == EPERM || error == EACCES || error == ENOSYS;
        expect_that(attempt->denied_under & sandbox ? is_denied : error == 0, "%s: %s",
                    attempt->name, strerror(error));
    }
    if (sandbox != OFFLINE)
        expect_text(read_file("shown/file"), "text");
    clear_stage(bystander);
}

/* The denials mean something only if this holds. */
TEST(every_attempt_succeeds_outside_a_sandbox)
{
    pid_t bystander = set_stage();
    SCOPE *scope = open_limited(LIMITS("memory", "1G"));

    for (const struct attempt *attempt = attempts; attempt->name; attempt++) {
        int error = error_of_attempt(scope, bystander, attempt);
        expect_that(error == 0 || attempt->is_optional, "%s: %s", attempt->name, strerror(error));
    }
    clear_stage(bystander);
}

TEST_EACH(a_sandbox_denies_just_what_it_should, sandboxes)
{
    expect_denials(sandboxes[round], 1);
}

TEST_EACH(a_sandbox_holds_every_thread, sandboxes)
{
    use_pool_kind(2);
    expect_denials(sandboxes[round], 3);
}

static const struct {
    const char *version;
    enum sandbox sandbox;
} older_kernels[] = {{"1", OFFLINE}, {"1", PATHS}, {"2", PATHS}, {"2", STRICT_PATHS}, {"5", PATHS}};

TEST_EACH(the_filter_denies_what_an_older_landlock_cannot, older_kernels)
{
    skip_under_sanitizer("a shell cannot preload a sanitized library");
    expect(setenv("TEST_LANDLOCK", older_kernels[round].version, 1) == 0);
    expect(setenv("LD_PRELOAD", MODULE("old-landlock"), 1) == 0);
    expect_denials(older_kernels[round].sandbox, 1);
}

TEST(without_landlock_only_a_strict_sandbox_can_be_had)
{
    remove_system_call(LANDLOCK_CREATE, ENOSYS);
    expect_denials(STRICT, 1);
    expect(!open_sandbox(OFFLINE, 1) && !open_sandbox(PATHS, 1) && !open_sandbox(STRICT_PATHS, 1));
}

#ifdef __x86_64__
TARGET(call_as_i386)
{
    long number = 20; /* getpid */

    __asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
    return TP_OK;
}

/* A kernel without such calls answers with SIGSEGV. */
TEST(another_architectures_calls_get_around_nothing)
{
    SCOPE *scope = open_sandbox(OFFLINE, 1);

    if (scope)
        expect_end(submit(scope, "call_as_i386", NULL), UNKNOWN("crashed"));
}
#endif

static const int needed_calls[] = {SYS_seccomp, SYS_capset, LANDLOCK_ADD, LANDLOCK_ENTER};

TEST_EACH(a_sandbox_is_never_had_in_part, needed_calls)
{
    tp_pool *pool;

    remove_system_call(needed_calls[round], ENOSYS);
    expect(try_pool(1, 1, POOL_OPTIONS(.limits = limits_for(PATHS)), &pool) != TP_OK);
    expect_text(tp_last_error(), HAVE_SECCOMP ? "Function not implemented" : "libseccomp");
    expect_workers(open_pool(1, 1), 1);
}

TEST(a_thread_that_would_stay_outside_is_a_refusal)
{
    SCOPE *scope = open_sandbox(OFFLINE, 1);
    tp_pool *pool;

    expect(setenv("LD_PRELOAD", MODULE("early-thread"), 1) == 0);
    if (scope)
        expect_error(try_pool(1, 1, POOL_OPTIONS(.limits = limits_for(OFFLINE)), &pool),
                     TP_PROVIDER_UNAVAILABLE, "started a thread before tp_worker_main");
}

TEST(a_path_that_is_missing_is_named)
{
    SCOPE *scope = open_sandbox(PATHS, 1);
    tp_pool *pool;

    if (scope)
        expect_error(try_pool(1, 1, POOL_OPTIONS(.limits = LIMITS("writable", "nowhere")), &pool),
                     TP_INVALID_CONFIGURATION, "writable path nowhere: No such file");
}

TARGET(can_read)
{
    return tp_value_new_integer(open(text_in(request), O_RDONLY) >= 0, result);
}

TARGET(abort_now)
{
    abort();
}

TEST(a_successor_gets_the_paths_as_they_were)
{
    pid_t bystander = set_stage();
    SCOPE *scope = open_sandbox(PATHS, 1);

    clear_stage(bystander);
    if (!scope)
        return;
    expect(rename("shown", "moved") == 0 && symlink("hidden", "shown") == 0);
    expect_end(submit(scope, "abort_now", NULL), UNKNOWN("crashed"));
    expect_equal(integer_in(value_of(submit(scope, "can_read", string_value("shown/file")))), 0);
    expect_equal(integer_in(value_of(submit(scope, "can_read", string_value("moved/file")))), 1);
}

TARGET(pid_in_sandbox)
{
    return tp_value_new_integer(getpid(), result);
}

static const char *entry_of(pid_t pid, const char *name)
{
    return read_file(format("/proc/%d/%s", pid, name));
}

TEST_EACH(a_sandboxed_worker_has_no_privileges_nor_the_means_to_widen_its_reach, sandboxes)
{
    expect(setenv("TEST_SECRET", "swordfish", 1) == 0);
    SCOPE *scope = open_sandbox(sandboxes[round], 1);
    if (!scope)
        return;
    pid_t worker = (pid_t)integer_in(value_of(submit(scope, "pid_in_sandbox", NULL)));

    expect_text(entry_of(worker, "status"), "CapPrm:\t0000000000000000");
    expect_text(entry_of(worker, "status"), "NoNewPrivs:\t1");
    expect_equal(!strstr(entry_of(worker, "environ"), "swordfish"), sandboxes[round] >= STRICT);
    for (int fd = 0; fd < 64; fd++) {
        char target[64] = "";
        if (readlink(format("/proc/%d/fd/%d", worker, fd), target, sizeof target - 1) > 0)
            expect_that(!strstr(target, "landlock"), "descriptor %d is %s", fd, target);
    }
}

static tp_runtime *runtime_of(tp_context *context)
{
    tp_runtime *own;

    expect_ok(tp_context_runtime(context, &own));
    return own;
}

TARGET(relay_in_sandbox)
{
    tp_endpoint *endpoint;
    tp_buffer *buffer;
    tp_value *sealed;

    expect_ok(tp_endpoint_from_reference(runtime_of(context), request, &endpoint));
    put(endpoint, "hello");
    tp_endpoint_free(endpoint);
    expect_ok(tp_buffer_copy_from(noise(), MIB, &buffer));
    expect_ok(tp_buffer_seal(buffer, &sealed));
    tp_value_free(sealed);
    return tp_buffer_reference(buffer, runtime_of(context), result);
}

TEST_EACH(a_sandboxed_task_can_use_shared_objects, sandboxes)
{
    SCOPE *scope = open_sandbox(sandboxes[round], 1);
    ENDPOINT *endpoint = open_endpoint(4096);
    tp_buffer *buffer;

    if (!scope)
        return;
    tp_task *task = submit(scope, "relay_in_sandbox", reference_to(endpoint, TP_WRITE));
    expect_end(task, SUCCEEDED);
    expect_bytes(endpoint, "hello");
    expect_ok(tp_buffer_from_reference(runtime, value_of(task), &buffer));
    tp_buffer_free(buffer);
}

TARGET(send_from_sandbox)
{
    tp_channel *channel;

    expect_ok(tp_context_channel(context, request, &channel));
    expect_ok(tp_sleep(1));
    return tp_channel_send(channel, integer_value(7), PATIENCE_MS);
}

TEST_EACH(a_lightweight_task_in_a_sandbox_can_use_a_channel, sandboxes)
{
    SCOPE *probe = open_sandbox(sandboxes[round], 1);
    AUTO(tp_value_free) tp_value *reference = NULL;
    AUTO(tp_value_free) tp_value *value = NULL;
    tp_channel *channel;

    if (!probe)
        return;
    SCOPE *scope = collectall(
        open_pool_with(1, 8,
                       POOL_OPTIONS(.tasks_per_worker = 8, .limits = limits_for(sandboxes[round]))),
        TP_FOREVER);
    expect_ok(tp_channel_new(runtime, 0, NULL, &channel));
    expect_ok(tp_channel_reference(channel, TP_WRITE, &reference));
    tp_task *task = submit(scope, "send_from_sandbox", reference);
    expect_ok(tp_channel_receive(channel, PATIENCE_MS, &value));
    expect_equal(integer_in(value), 7);
    expect_end(task, SUCCEEDED);
    tp_channel_free(channel);
}

TARGET(echo_through_child)
{
    tp_pool *pool;

    expect_ok(tp_context_pool(context, &pool));
    SCOPE *scope = collectall(pool, TP_FOREVER);
    return tp_value_copy(value_of(submit(scope, "echo", request)), result);
}

TEST_EACH(a_sandboxed_task_can_have_children_in_its_own_process, sandboxes)
{
    SCOPE *scope = open_sandbox(sandboxes[round], 1);

    if (scope)
        expect_equal(integer_in(value_of(submit(scope, "echo_through_child", integer_value(7)))),
                     7);
}

TARGET(open_pool_of_commands)
{
    tp_pool *pool;

    return tp_pool_commands(runtime_of(context), 1, 1, NULL, &pool);
}

TEST(only_a_worker_outside_a_sandbox_can_have_its_supervisor_run_something)
{
    SCOPE *free_scope = open_limited(LIMITS("memory", "1G"));
    SCOPE *scope = open_sandbox(OFFLINE, 1);

    expect_end(submit(free_scope, "open_pool_of_commands", NULL), SUCCEEDED);
    if (!scope)
        return;
    tp_task *task = submit(scope, "open_pool_of_commands", NULL);
    expect_end(task, FAILED);
    expect_text(message_of(task), "a sandboxed worker may only use shared objects");
}

/* One could send to any address, whatever it is connected to. */
TARGET(count_datagram_sockets)
{
    int count = 0;

    for (int fd = 0, type; fd < 64; fd++)
        count += getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
                 type == SOCK_DGRAM;
    return tp_value_new_integer(count, result);
}

TEST(a_worker_is_given_no_datagram_socket)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_equal(integer_in(value_of(submit(scope, "count_datagram_sockets", NULL))), 0);
}

TARGET(hang_up_on_doorbells)
{
    for (int fd = 0, type; fd < 64; fd++)
        if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0 &&
            type == SOCK_SEQPACKET)
            expect(shutdown(fd, SHUT_RDWR) == 0);
    return TP_OK;
}

TEST(a_task_that_hangs_up_on_its_doorbells_sets_nobody_spinning)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_end(submit(scope, "hang_up_on_doorbells", NULL), SUCCEEDED);
    await_stillness(100);
    clock_t before = clock();
    let_time_pass(100);
    expect(clock() - before < CLOCKS_PER_SEC / 50);
}
