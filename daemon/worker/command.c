/* The target that runs a command: it starts it, watches it and the supervisor, and leaves no
 * process of it behind. */
#include "daemon/worker/command.h"

#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "client/station/context.h"
#include "client/worker/worker.h"
#include "daemon/worker/execute.h"
#include "daemon/worker/launch.h"
#include "daemon/worker/streams.h"
#include "daemon/worker/tree.h"
#include "proto/base/cleanup.h"
#include "proto/base/clock.h"

enum {
    INTERRUPT_PATIENCE_MS = 100
};

DEFINE_CLEANUP(tp_value *, tp_value_free)

static struct {
    struct launcher launcher;
    struct stream_store streams;
    tp_builder *builder;
    int child_signals;
    pid_t supervisor;
} host;

/* Does what the death signal would have done, had it not been held off. */
static _Noreturn void follow_supervisor(struct tree *tree)
{
    tree_destroy(tree);
    _exit(EXIT_FAILURE);
}

/* Waits for a process to end or the supervisor to speak. */
static void await_event(tp_context *context, struct tree *tree, int timeout_ms)
{
    struct pollfd sources[] = {
        {.fd = context_supervisor_socket(context), .events = POLLIN},
        {.fd = host.child_signals, .events = POLLIN},
    };
    struct signalfd_siginfo unused;

    if (poll(sources, ARRAY_SIZE(sources), timeout_ms) <= 0)
        return;
    if (sources[0].revents && !context_drain_supervisor(context))
        follow_supervisor(tree);
    if (sources[1].revents && read(host.child_signals, &unused, sizeof unused) > 0)
        tree_reap(tree);
}

static bool looks_interrupted(int status)
{
    return WIFSIGNALED(status) ? WTERMSIG(status) == SIGINT : WEXITSTATUS(status) == 128 + SIGINT;
}

/* Ctrl-C reaches the command and its caller at once. Give the caller a moment to cancel, lest we
 * report a failure, deny the rest of the tree its grace and go on to the next command. */
static void await_cancel(tp_context *context, struct tree *tree)
{
    int64_t start_ns = clock_now();
    int64_t left_ms = INTERRUPT_PATIENCE_MS;

    while (left_ms > 0 && !tp_context_cancellation_requested(context)) {
        await_event(context, tree, (int)left_ms);
        left_ms = INTERRUPT_PATIENCE_MS - (clock_now() - start_ns) / MILLISECOND;
    }
}

/* Should the tree outlast the grace period, the supervisor kills it and us. */
static void stop_tree(tp_context *context, struct tree *tree)
{
    while (!tree->is_empty) {
        tree_ask_to_stop(tree);
        await_event(context, tree, -1);
    }
}

/* Gives the wait status of the main process, once the whole tree is gone. */
static int watch(tp_context *context, const struct launch *launch)
{
    struct tree tree = {.main_pid = launch->pid};

    while (!tree.main_has_ended && !tp_context_cancellation_requested(context))
        await_event(context, &tree, -1);
    if (tree.main_has_ended && launch->is_in_callers_group && looks_interrupted(tree.main_status))
        await_cancel(context, &tree);
    if (tp_context_cancellation_requested(context))
        stop_tree(context, &tree);
    tree_destroy(&tree);
    return tree.main_status;
}

static void add_integer(const char *name, int64_t number)
{
    tp_builder_field(host.builder, name);
    tp_builder_integer(host.builder, number);
}

static tp_status make_exit_record(int status, int64_t duration_ns, tp_value **record)
{
    tp_builder_begin_record(host.builder, "taskpool.exit", 1);
    add_integer("durationNs", duration_ns);
    if (WIFSIGNALED(status))
        add_integer("signal", WTERMSIG(status));
    else
        add_integer("exitStatus", WEXITSTATUS(status));
    tp_builder_end(host.builder);
    return tp_builder_finish(host.builder, record);
}

static tp_status report_exit(tp_context *context, const char *program, pid_t pid, int status)
{
    if (WIFSIGNALED(status)) {
        context_note_exit(context, -1, WTERMSIG(status), pid);
        return tp_context_fail(context, "%s was killed by signal %d (%s)%s%s", program,
                               WTERMSIG(status), strsignal(WTERMSIG(status)),
                               WCOREDUMP(status) ? " and dumped core" : "",
                               execute_hint_at_signal(WTERMSIG(status)));
    }
    context_note_exit(context, WEXITSTATUS(status), 0, pid);
    if (WEXITSTATUS(status) == 0)
        return TP_OK;
    return tp_context_fail(context, "%s exited with status %d", program, WEXITSTATUS(status));
}

static tp_status report_launch_failure(tp_context *context, const struct command_request *request,
                                       const struct launch *launch)
{
    static const struct {
        const char *step;
        const char *phrase;
    } failures[] = {
        [LAUNCH_NO_PROCESS] = {"process", "make a process for"},
        [LAUNCH_NO_DIRECTORY] = {"directory", "enter the directory"},
        [LAUNCH_NO_LIMITS] = {"limits", "apply the limits to"},
        [LAUNCH_NO_PROGRAM] = {"execute", "run"},
    };
    const char *subject =
        launch->failure == LAUNCH_NO_DIRECTORY ? request->directory : request->arguments[0];
    AUTO(tp_value_free) tp_value *details = NULL;

    tp_builder_begin_record(host.builder, "taskpool.launch", 1);
    add_integer("errno", launch->error_number);
    tp_builder_field(host.builder, "step");
    tp_builder_string(host.builder, failures[launch->failure].step, TP_TERMINATED);
    tp_builder_end(host.builder);
    (void)tp_builder_finish(host.builder, &details);
    context_note_not_started(context);
    return tp_context_fail_with(
        context, details, "cannot %s %.800s: %s%s", failures[launch->failure].phrase, subject,
        strerror(launch->error_number),
        launch->failure == LAUNCH_NO_PROGRAM ? execute_hint_at_launch(launch->error_number) : "");
}

static tp_status execute(tp_context *context, const struct command_request *request,
                         struct streams *streams, tp_value **result)
{
    int64_t start_ns = clock_now();
    struct launch launch = launch_command(&host.launcher, request, streams->descriptors);

    streams_release(streams);
    if (launch.failure != LAUNCH_SUCCEEDED)
        return report_launch_failure(context, request, &launch);

    int exit = watch(context, &launch);
    tp_status status = make_exit_record(exit, clock_now() - start_ns, result);

    return status != TP_OK ? status : report_exit(context, request->arguments[0], launch.pid, exit);
}

/* We must outlive the supervisor for long enough to kill the tree. */
static tp_status execute_without_death_signal(tp_context *context,
                                              const struct command_request *request,
                                              struct streams *streams, tp_value **result)
{
    (void)prctl(PR_SET_PDEATHSIG, 0);

    tp_status status = execute(context, request, streams, result);

    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != host.supervisor)
        _exit(EXIT_FAILURE);
    return status;
}

static tp_status fail_unstarted(tp_context *context, const char *cause)
{
    context_note_not_started(context);
    return tp_context_fail(context, "%s", cause);
}

static tp_status run_command(tp_context *context, const tp_value *value, tp_value **result)
{
    AUTO(free) struct command_request *request = NULL;
    struct streams *streams;

    if (command_request_decode(value, &request) != TP_OK ||
        stream_store_get(&host.streams, context, request->descriptor_set, &streams) != TP_OK)
        return fail_unstarted(context, tp_last_error());
    if (tp_context_cancellation_requested(context)) {
        streams_release(streams);
        return fail_unstarted(context, "the command was stopped before it started");
    }
    return execute_without_death_signal(context, request, streams, result);
}

const tp_target *command_targets(void)
{
    static const tp_target targets[] = {{.name = COMMAND_TARGET, .run = run_command}, {0}};
    sigset_t child_signal;

    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    (void)sigprocmask(SIG_BLOCK, &child_signal, NULL);
    host.child_signals = signalfd(-1, &child_signal, SFD_CLOEXEC | SFD_NONBLOCK);
    if (host.child_signals < 0)
        worker_refuse("cannot watch for the end of commands: %m");
    if (tp_builder_new(&host.builder) != TP_OK)
        worker_refuse("%s", tp_last_error());
    host.supervisor = getppid();
    stream_store_init(&host.streams);
    launcher_init(&host.launcher);
    return targets;
}
