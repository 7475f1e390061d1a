#include "client/worker/worker.h"

#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sysexits.h>

#include "client/station/confine.h"
#include "client/worker/crew.h"
#include "client/worker/overflow.h"
#include "client/worker/proxy.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/step.h"

bool worker_is_requested(void)
{
    return getenv(WORKER_VARIABLE) != NULL;
}

void worker_refuse(const char *format, ...)
{
    char reason[ERROR_TEXT_SIZE];
    struct wire supervisor;
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    wire_init(&supervisor, CONTROL_FD);
    if (wire_send_refusal(&supervisor, NULL, error_set(TP_PROVIDER_UNAVAILABLE, "%s", reason)) !=
        TP_OK)
        station_desert(reason);
    _exit(EX_UNAVAILABLE);
}

static void prepare_process(void)
{
    /* The programs that a task runs are not workers. */
    (void)unsetenv(WORKER_VARIABLE);
    /* The supervisor has set both, but a wrapper script may have forked since. */
    (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
    (void)prctl(PR_SET_CHILD_SUBREAPER, 1);
    /* Before Linux 6.14, a program run from a descriptor is named for the descriptor. */
    (void)prctl(PR_SET_NAME, program_invocation_short_name);
    /* It is a pipe to the log, and what is still buffered at a crash is lost. */
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
}

static tp_status check_pulling(const tp_pull_options *pull, const Control__Assignment *assignment)
{
    if (pull->size > 0 && assignment->tasks_per_worker > 1)
        return error_literal(TP_PROVIDER_UNAVAILABLE, "a worker that pulls has one task at a time");
    if (pull->size > 0 && assignment->n_takers > 1 && !pull->serve)
        return error_literal(TP_PROVIDER_UNAVAILABLE,
                             "this worker pulls its tasks, and has no `serve` for more threads");
    return TP_OK;
}

static tp_status take_assignment(struct crew *crew, const tp_target *const *target_lists)
{
    AUTO(received_release) struct received received = {0};

    if (fcntl(CONTROL_FD, F_SETFD, FD_CLOEXEC) < 0)
        return error_system(TP_PROVIDER_FAILURE, "descriptor %d, which leads to the supervisor",
                            CONTROL_FD);
    tp_status status = wire_await(&crew->station.supervisor, HANDSHAKE_TIMEOUT_MS, &received);
    if (status != TP_OK)
        return error_set(status, "no assignment from the supervisor: %s", tp_last_error());
    if (received.frame->body_case != CONTROL__FRAME__BODY_ASSIGNMENT)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor sent no assignment");

    const Control__Assignment *assignment = received.frame->assignment;
    status = control_check_protocol("worker", CONTROL_PROTOCOL, assignment->protocol);
    if (status == TP_OK && assignment->n_takers == 0)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor assigned no seat");
    if (status == TP_OK)
        status = check_pulling(&crew->station.pull, assignment);
    if (status == TP_OK)
        status = crew_init(crew, assignment, &received.passed, target_lists);
    crew->station.has_limits = assignment->confinement != NULL;
    return status == TP_OK ? confine_worker(assignment) : status;
}

static void list_target(Control__Hello *hello, const char *name)
{
    size_t size = strlen(name) + 1;

    if (!hello->targets.data || size > LONGEST_TARGET_LIST - hello->targets.len) {
        hello->n_unlisted_targets++;
        return;
    }
    memcpy(hello->targets.data + hello->targets.len, name, size);
    hello->targets.len += size;
}

static tp_status say_hello(struct station *station)
{
    Control__Hello hello = CONTROL__HELLO__INIT;
    AUTO(free) uint8_t *names = malloc(LONGEST_TARGET_LIST);

    hello.protocol = CONTROL_PROTOCOL;
    hello.targets.data = names;
    for (const tp_target *const *list = station->target_lists; *list; list++)
        for (const tp_target *target = *list; target->name; target++)
            list_target(&hello, target->name);
    for (const char *const *name = station->pull.targets; name && *name; name++)
        list_target(&hello, *name);
    return wire_send(&station->supervisor, CONTROL_FRAME(HELLO, hello, &hello), NULL);
}

/* No task may ask for a connection before the hello is out. */
static tp_status report_for_duty(struct crew *crew)
{
    STEP("spawn.assigned");
    overflow_report_to(&crew->hands[0].loop.chair);
    (void)pthread_mutex_lock(&crew->station.lock);
    tp_status status = crew_start(crew, 1);
    if (status == TP_OK)
        status = say_hello(&crew->station);
    if (status == TP_OK)
        (void)pthread_mutex_unlock(&crew->station.lock);
    return status;
}

/* `pull` and `proxy` are NULL for workers that are called. */
static void enlist(struct crew *crew, const tp_target *const *target_lists,
                   const tp_pull_options *pull, const struct proxy *proxy)
{
    /* Anybody could pose as its supervisor, and have its targets run with its privileges. */
    if (getauxval(AT_SECURE))
        worker_refuse("%s gains privileges when it starts (setuid, setgid or file capabilities), "
                      "so it cannot be a worker: put its targets in another program or a module",
                      program_invocation_name);
    prepare_process();
    station_init(&crew->station, CONTROL_FD, NULL);
    crew->station.proxy = proxy;
    if (pull)
        crew->station.pull = *pull;
    if (take_assignment(crew, target_lists) != TP_OK || report_for_duty(crew) != TP_OK)
        worker_refuse("%s", tp_last_error());
}

static tp_status disband(struct crew *crew)
{
    crew_join(crew);
    tp_status status = tp_pool_close(crew->station.pool);
    crew_deinit(crew);
    return status;
}

void worker_serve(const tp_target *const *target_lists)
{
    struct crew crew = {0};

    enlist(&crew, target_lists, NULL, NULL);
    hand_work(&crew.hands[0]);
    if (disband(&crew) != TP_OK)
        (void)dprintf(STDERR_FILENO, "taskpool worker: %s\n", tp_last_error());
    exit(EXIT_SUCCESS);
}

void worker_serve_as(const struct proxy *proxy)
{
    static struct crew crew;

    enlist(&crew, no_target_lists, NULL, proxy);
    proxy->begin(&crew.hands[0].loop.juggler.scheduler);
    hand_work(&crew.hands[0]);
}

tp_status tp_worker_open(const tp_pull_options *options, tp_worker **worker)
{
    tp_pull_options pull;
    tp_status status =
        worker ? pull_read_options(options, &pull) : error_null("the place for the worker");

    if (status != TP_OK)
        return status;
    if (!worker_is_requested())
        return error_literal(TP_PROVIDER_UNAVAILABLE, "this process was not started as a worker");
    struct crew *crew = calloc(1, sizeof *crew);
    if (!crew)
        return error_no_memory();
    pull.size = sizeof pull;
    enlist(crew, no_target_lists, &pull, NULL);
    *worker = &crew->hands[0].puller;
    (*worker)->own_crew = crew;
    return TP_OK;
}

tp_status tp_worker_close(tp_worker *worker)
{
    if (!worker)
        return TP_OK;
    if (!worker->own_crew)
        return error_literal(TP_INVALID_ARGUMENT, "the worker is not from tp_worker_open");
    if (!worker->is_over)
        return error_literal(TP_WOULD_BLOCK, "the worker is still in service");

    AUTO(free) struct crew *crew = worker->own_crew;
    overflow_report_to(NULL);
    return disband(crew);
}

/* The one thing that the library keeps for the whole process. */
static const tp_target *_Atomic main_targets;

void tp_worker_main(const tp_target *targets)
{
    main_targets = targets;
    if (worker_is_requested())
        worker_serve((const tp_target *[]){targets, NULL});
}

const tp_target *worker_main_targets(void)
{
    return main_targets;
}
