#include "tests/bench/ours.h"

#include <err.h>
#include <errno.h>
#include <sys/epoll.h>

#include "tests/bench/chore.h"
#include "tests/bench/daemon.h"
#include "tests/bench/echo.h"
#include "tests/bench/timing.h"

enum {
    MIN_ADMISSION = 16
};

struct ours ours;

static tp_value *requests[N_MESSAGES];
static tp_task *last_task;
static int epoll_fd;

static tp_status run_echo(tp_context *context, const tp_value *request, tp_value **result)
{
    const void *bytes;
    size_t size;

    if (tp_value_as_binary(request, &bytes, &size) != TP_OK)
        return tp_context_fail(context, "echo takes a binary");
    return tp_value_new_binary(bytes, size, result);
}

static tp_status run_reply(tp_context *context, const tp_value *request, tp_value **result)
{
    (void)result;
    return tp_context_reply(context, request);
}

static tp_status run_nap(tp_context *context, const tp_value *request, tp_value **result)
{
    sleep_ms(NAP_MS);
    return run_echo(context, request, result);
}

const tp_target bench_targets[] = {
    {.name = "echo", .run = run_echo},
    {.name = "reply", .run = run_reply},
    {.name = "nap", .run = run_nap},
    {.name = "work", .run = run_work},
    {.name = "hang", .run = run_hang},
    {.name = "write_bytes", .run = run_write_bytes},
    {.name = "write_by_name", .run = run_write_by_name},
    {.name = "write_records", .run = run_write_records},
    {.name = "send", .run = run_send},
    {.name = "receive", .run = run_receive},
    {.name = "ping", .run = run_ping},
    {.name = "pong", .run = run_pong},
    {.name = "park", .run = run_park},
    {0},
};

static void open_pool(const struct trial *trial)
{
    tp_runtime_options options = {.size = sizeof options, .flags = TP_RUNTIME_PRIVATE};
    tp_pool_options pool_options = {.size = sizeof pool_options,
                                    .tasks_per_worker = trial->tasks_per_worker};
    unsigned admission =
        trial->window > MIN_ADMISSION || trial->is_tight ? trial->window : MIN_ADMISSION;

    if (trial->clients > 0) {
        named_open(trial);
        return;
    }
    if (trial->hosts > 0) {
        remote_open(trial, admission);
        return;
    }
    must(tp_runtime_open(&options, &ours.runtime));
    must((trial->pool ? trial->pool : tp_pool_process)(ours.runtime, trial->workers, admission,
                                                       &pool_options, &ours.pool));
}

void ours_open(const struct trial *trial)
{
    open_pool(trial);
    must(tp_scope_failfast(ours.pool, trial->has_no_deadline ? TP_FOREVER : DEADLINE_MS,
                           &ours.scope));
}

void ours_open_collectall(const struct trial *trial)
{
    open_pool(trial);
    must(tp_scope_collectall(ours.pool, DEADLINE_MS, &ours.scope));
}

void ours_close(void)
{
    tp_scope_free(ours.scope);
    tp_pool_close(ours.pool);
    tp_runtime_close(ours.runtime);
    if (daemon_pid() != 0)
        daemon_stop();
}

void ours_check_running(void)
{
    tp_task *task;

    if (tp_scope_next(ours.scope, 0, &task) == TP_OK)
        errx(1, "a task ended early: %s", tp_completion_message(tp_task_completion(task)));
}

const tp_value *result_of(const tp_completion *completion)
{
    if (tp_completion_state(completion) != TP_SUCCEEDED)
        errx(1, "taskpool: %s", tp_completion_message(completion));
    return tp_completion_value(completion);
}

tp_channel *new_channel(tp_runtime *runtime, size_t capacity, bool local)
{
    tp_object_options options = {.size = sizeof options, .flags = local ? TP_OBJECT_LOCAL : 0};
    tp_channel *channel;

    must(tp_channel_new(runtime, capacity, &options, &channel));
    return channel;
}

static void make_requests(void)
{
    for (unsigned message = 0; message < N_MESSAGES; message++)
        must(tp_value_new_binary(messages[message], message_size, &requests[message]));
}

static void start(const struct trial *trial)
{
    make_requests();
    ours_open(trial);
}

static void start_collectall(const struct trial *trial)
{
    make_requests();
    ours_open_collectall(trial);
}

static void start_epoll(const struct trial *trial)
{
    int descriptor;

    start(trial);
    must(tp_pool_descriptor(ours.pool, &descriptor));
    epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (epoll_fd < 0 || epoll_ctl(epoll_fd, EPOLL_CTL_ADD, descriptor,
                                  &(struct epoll_event){.events = EPOLLIN}) < 0)
        err(1, "cannot watch the pool");
}

static void submit_echo(unsigned message)
{
    must(tp_scope_submit(ours.scope, "echo", requests[message], &last_task));
}

static void submit_reply(unsigned message)
{
    must(tp_scope_submit(ours.scope, "reply", requests[message], &last_task));
}

static void submit_nap(unsigned message)
{
    must(tp_scope_submit(ours.scope, "nap", requests[message], NULL));
}

static void submit_at_once(unsigned message)
{
    must(tp_scope_submit_with(ours.scope, "echo", requests[message], NULL, 0, NULL));
}

static void check_and_release(tp_task *task, const tp_completion *completion)
{
    const void *bytes;
    size_t size;

    must(tp_value_as_binary(result_of(completion), &bytes, &size));
    check_reply(bytes, size);
    must(tp_task_release(task));
}

static void receive_last(void)
{
    const tp_completion *completion;

    must(tp_task_wait(last_task, TP_FOREVER, &completion));
    check_and_release(last_task, completion);
}

static void receive_next(void)
{
    tp_task *task;

    must(tp_scope_next(ours.scope, TP_FOREVER, &task));
    check_and_release(task, tp_task_completion(task));
}

static void receive_by_epoll(void)
{
    struct epoll_event event;
    tp_status status;
    tp_task *task;

    while ((status = tp_pool_next(ours.pool, 0, &task)) == TP_WOULD_BLOCK)
        if (epoll_wait(epoll_fd, &event, 1, -1) < 0 && errno != EINTR)
            err(1, "epoll_wait");
    must(status);
    check_and_release(task, tp_task_completion(task));
}

const struct echo taskpool_wait_echo = {start, submit_echo, receive_last, ours_close};
const struct echo taskpool_reply_echo = {start, submit_reply, receive_last, ours_close};
const struct echo taskpool_next_echo = {start, submit_echo, receive_next, ours_close};
const struct echo taskpool_nap_echo = {start, submit_nap, receive_next, ours_close};
const struct echo taskpool_epoll_echo = {start_epoll, submit_at_once, receive_by_epoll, ours_close};
const struct echo taskpool_survivor_echo = {start_collectall, submit_echo, receive_last,
                                            ours_close};
