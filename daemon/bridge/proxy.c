/* A remote pool's tasks are lightweight ones of the ordinary worker loop. Each has an errand, and
 * ends as that did. */
#include "daemon/bridge/proxy.h"

#include <taskpool/fiber.h>

#include "client/worker/proxy.h"
#include "client/worker/relay.h"
#include "client/worker/worker.h"
#include "daemon/bridge/caller.h"
#include "daemon/bridge/uplink.h"
#include "proto/base/cleanup.h"

/* Nothing wakes a task a second time, when a cancel is followed by a kill. */
#define KILL_LOOK_TIME (50 * MILLISECOND)

struct sent_task {
    struct fiber *fiber;
    unsigned told; /* the stop that has been passed on */
    struct errand errand;
    char target[TP_MAX_NAME_SIZE + 1];
};

static struct bulletin *own_bulletin;
static struct scheduler *own_scheduler;
static struct sent_task by_desk[TP_MAX_FIBERS];

static uint32_t desk_of(const tp_context *context)
{
    return (uint32_t)(context->desk - context->post->board->desks);
}

static void on_end(struct errand *errand)
{
    fiber_hasten(container_of(errand, struct sent_task, errand)->fiber);
}

static bool takes_result(struct errand *errand, const tp_value *lent)
{
    return relay_succeed(container_of(errand, struct sent_task, errand)->fiber, lent);
}

static unsigned stop_of(const tp_context *context)
{
    enum stop stop = context_stop(context);

    return stop == STOP_NONE
               ? 0
               : stop | (atomic_load(&context->taken.slot->stop) & STOP_WITHOUT_GRACE);
}

static enum outcome pass_on_ending(tp_context *context, struct errand *errand)
{
    struct result_failure *failure = &context->failure;

    context->reply = errand->value;
    if (errand->state <= TP_SUCCEEDED)
        return errand->state == TP_SUCCEEDED ? OUTCOME_SUCCEEDED : OUTCOME_STOPPED;

    AUTO(free) char *message = errand->message;
    context->is_marked = true;
    context->details = errand->details;
    if (message)
        (void)utf8_repair(failure->message, sizeof failure->message, message, strlen(message));
    memcpy(failure->host, errand->host, sizeof failure->host);
    failure->relayed_state = (uint8_t)errand->state;
    failure->relayed_code = (uint8_t)errand->error_code;
    return errand->state == TP_REJECTED ? OUTCOME_NO_TARGET : OUTCOME_FAILED;
}

static bool has_ended(tp_context *context, enum outcome *outcome)
{
    struct sent_task *sent = &by_desk[desk_of(context)];
    struct errand *errand = &sent->errand;
    unsigned stop = errand->has_ended ? sent->told : stop_of(context);

    if (stop != sent->told && stop != STOP_NONE)
        caller_stop(errand, sent->told = stop, tp_context_cancel_reason(context));
    if (errand->has_ended)
        *outcome = pass_on_ending(context, errand);
    else
        fiber_set_alarm(sent->fiber, sent->told ? clock_now() + KILL_LOOK_TIME : errand->deadline);
    return errand->has_ended;
}

static const char *objection_to(const struct request *request)
{
    if (!value_is_portable(&request->value) || !value_is_portable(&request->arguments))
        return "the task was refused: a value that holds a reference or a capability cannot leave "
               "its host";
    /* The host would take it for a broken session, and that is other clients' too. */
    if (request->name_size == 0 || *request->name == '\0')
        return "the task was refused: its target has no name";
    return NULL;
}

static void send_task(tp_context *context, struct fiber *fiber)
{
    const struct request *request = &context->request;
    struct sent_task *sent = &by_desk[desk_of(context)];
    const char *objection = objection_to(request);

    sent->fiber = fiber;
    sent->told = STOP_NONE;
    sent->errand =
        (struct errand){.task = {.kind = RECORD_TASK,
                                 .id = desk_of(context),
                                 .run_limit_ms = request_run_limit(
                                     context->taken.slot, own_bulletin->settings.run_limit_ms),
                                 .target = sent->target,
                                 .trace = tp_context_trace_identity(context),
                                 .value = &request->value,
                                 .arguments = &request->arguments},
                        .deadline = context->taken.due.at,
                        .on_end = on_end,
                        .takes_result = takes_result};
    *(char *)mempcpy(sent->target, request->name, request->name_size) = '\0';
    list_init(&sent->errand.link);
    fiber_set_alarm(fiber, sent->errand.deadline);
    if (objection)
        errand_end_with(&sent->errand, &(struct ending){.cause = CAUSE_REFUSED,
                                                        .refusal = TP_INVALID_VALUE_TYPE,
                                                        .explanation = objection});
    else
        caller_add(&sent->errand);
}

static void wake(void)
{
    scheduler_rouse(own_scheduler);
}

static void begin(struct scheduler *scheduler)
{
    static const struct uplink_handlers handlers = {caller_on_message, caller_on_lost, wake};

    own_scheduler = scheduler;
    caller_init(own_bulletin);
    uplink_start(own_bulletin, &handlers);
}

void proxy_serve(struct bulletin *bulletin)
{
    static const struct proxy proxy = {.begin = begin,
                                       .has_room = caller_has_room,
                                       .send = send_task,
                                       .has_ended = has_ended,
                                       .has_news = caller_has_news,
                                       .attend = caller_attend};

    own_bulletin = bulletin;
    worker_serve_as(&proxy);
    caller_leave();
}
