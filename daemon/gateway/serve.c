#include "daemon/gateway/serve.h"

#include <signal.h>

#include "daemon/gateway/events.h"
#include "daemon/gateway/tasks.h"
#include "daemon/gateway/waiters.h"
#include "proto/base/error.h"
#include "proto/control/control.h"
#include "proto/control/gateway.h"

struct service {
    const struct standing *standing;
    uint32_t supervisor_is_gone;
    bool client_has_said_all;
    bool has_calls_left; /* that have been read, perhaps */
};

static int64_t leave_by = NEVER;

static void begin_parting(void)
{
    if (leave_by == NEVER)
        leave_by = clock_after_ms(GATEWAY_PARTING_MS);
}

static bool takes_calls(const struct service *service)
{
    return !service->supervisor_is_gone && !service->client_has_said_all && !client_is_behind() &&
           !queues_are_full();
}

static tp_status take_calls(struct service *service)
{
    tp_status status = takes_calls(service) && !service->has_calls_left ? client_read() : TP_OK;

    if (status == TP_CLOSED) {
        service->client_has_said_all = true;
        return TP_OK;
    }
    while (status == TP_OK && takes_calls(service)) {
        status = dispatch_next_call(service->standing);
        service->has_calls_left = status == TP_OK;
    }
    return status == TP_WOULD_BLOCK ? TP_OK : status;
}

static void sleep_until_needed(const struct service *service)
{
    bool has_work = tasks_are_stirred() || waiters_are_stirred() ||
                    (service->has_calls_left && takes_calls(service));

    client_watch(takes_calls(service));
    events_await(
        has_work ? 0
                 : clock_earlier(clock_earlier(queues_due_at(), leave_by), client_review_memory()));
}

static bool is_over(const struct service *service)
{
    if (client_is_gone() || clock_has_passed(leave_by))
        return true;
    return calls_count() == 0 &&
           (service->supervisor_is_gone || (service->client_has_said_all && !client_has_unsent()));
}

static bool supervisor_has_shut_down(void)
{
    sigset_t pending;

    return sigpending(&pending) == 0 && sigismember(&pending, GATEWAY_SHUTDOWN_SIGNAL);
}

static tp_status why_the_supervisor_went(void)
{
    if (supervisor_has_shut_down())
        return error_literal(TP_SHUTTING_DOWN, "the supervisor has shut down");
    return error_literal(TP_PROVIDER_FAILURE,
                         "the supervisor is lost, or has dropped this client: see its log");
}

/* Gives the client a moment to take its answers, and then the last error as our last word. */
static void say_farewell(tp_status status)
{
    client_answer_status(0, status, 0);
    begin_parting();
    for (client_flush(); client_has_unsent() && !client_is_gone() && !clock_has_passed(leave_by);
         client_flush()) {
        client_watch(false);
        events_await(leave_by);
    }
}

tp_status serve_refuse(tp_status failure)
{
    bool is_shutdown = supervisor_has_shut_down();

    say_farewell(is_shutdown ? why_the_supervisor_went() : failure);
    return is_shutdown ? TP_OK : failure;
}

tp_status serve(const struct standing *standing)
{
    static struct service service;

    service = (struct service){.standing = standing, .has_calls_left = true};
    waiters_init(standing->runtime);
    tp_status status = events_watch(EPOLL_CTL_ADD, CONTROL_FD, EPOLLRDHUP | EPOLLONESHOT,
                                    &service.supervisor_is_gone);
    while (status == TP_OK && (status = take_calls(&service)) == TP_OK) {
        tasks_collect();
        waiters_collect();
        queues_review();
        handles_close_ripe();
        client_flush();
        if (is_over(&service))
            break;
        sleep_until_needed(&service);
        /* Its tasks and its waits now end by themselves, and say how. */
        if (service.supervisor_is_gone)
            begin_parting();
    }
    if (status != TP_OK)
        say_farewell(status);
    else if (service.supervisor_is_gone && calls_count() == 0)
        say_farewell(why_the_supervisor_went());
    return status;
}
