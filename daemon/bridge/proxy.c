/* A remote pool's tasks are lightweight ones of the ordinary worker loop. Each parks until its
 * errand has ended, and then ends as that did. */
#include "daemon/bridge/proxy.h"

#include "client/station/current.h"
#include "client/worker/proxy.h"
#include "client/worker/worker.h"
#include "daemon/bridge/caller.h"
#include "daemon/bridge/uplink.h"
#include "proto/base/cleanup.h"

/* Nothing wakes a task a second time, when a cancel is followed by a kill. */
#define KILL_LOOK_TIME (50 * MILLISECOND)

struct parked_errand {
    struct errand errand;
    struct fiber *fiber;
};

static struct bulletin *own_bulletin;
static struct scheduler *own_scheduler;

/* Until its fiber has run, a failure has not tripped fail-fast, and a sibling could be taken. */
static size_t n_unrelayed_failures;

static bool has_room(void)
{
    return n_unrelayed_failures == 0 && caller_has_room();
}

static void on_end(struct errand *errand)
{
    struct fiber *fiber = container_of(errand, struct parked_errand, errand)->fiber;

    n_unrelayed_failures += errand->state > TP_SUCCEEDED;
    if (fiber != current.fiber)
        fiber_hasten(fiber);
}

static unsigned stop_of(const tp_context *context)
{
    enum stop stop = context_stop(context);

    return stop == STOP_NONE
               ? 0
               : stop | (atomic_load(&context->taken.slot->stop) & STOP_WITHOUT_GRACE);
}

static void see_through(tp_context *context, struct errand *errand)
{
    unsigned told = STOP_NONE;

    for (caller_add(errand); !errand->has_ended;) {
        (void)fiber_park(current.fiber, told ? clock_now() + KILL_LOOK_TIME : errand->deadline);
        unsigned stop = errand->has_ended ? told : stop_of(context);
        if (stop != told && stop != STOP_NONE)
            caller_stop(errand, told = stop, tp_context_cancel_reason(context));
    }
}

static enum outcome relay(tp_context *context, struct errand *errand)
{
    struct result_failure *failure = &context->failure;

    context->is_marked = true;
    context->reply = errand->value;
    context->details = errand->details;
    if (errand->state <= TP_SUCCEEDED)
        return errand->state == TP_SUCCEEDED ? OUTCOME_SUCCEEDED : OUTCOME_STOPPED;

    AUTO(free) char *message = errand->message;
    n_unrelayed_failures--;
    if (message)
        (void)utf8_repair(failure->message, sizeof failure->message, message, strlen(message));
    memcpy(failure->host, errand->host, sizeof failure->host);
    failure->relayed_state = (uint8_t)errand->state;
    failure->relayed_code = (uint8_t)errand->error_code;
    return errand->state == TP_REJECTED ? OUTCOME_NO_TARGET : OUTCOME_FAILED;
}

static enum outcome perform(tp_context *context)
{
    const struct request *request = &context->request;
    char target[TP_MAX_NAME_SIZE + 1];
    struct parked_errand parked = {
        {.task = {.kind = RECORD_TASK,
                  .id = (uint32_t)(context->desk - context->post->board->desks),
                  .run_limit_ms =
                      request_run_limit(context->taken.slot, own_bulletin->settings.run_limit_ms),
                  .target = target,
                  .trace = tp_context_trace_identity(context),
                  .value = &request->value,
                  .arguments = &request->arguments},
         .deadline = context->taken.due.at,
         .on_end = on_end},
        current.fiber};
    struct ending refusal = {.cause = CAUSE_REFUSED, .refusal = TP_INVALID_VALUE_TYPE};

    *(char *)mempcpy(target, request->name, request->name_size) = '\0';
    list_init(&parked.errand.link);
    if (!value_is_portable(&request->value) || !value_is_portable(&request->arguments))
        refusal.explanation =
            "the task was refused: a value that holds a reference or a capability "
            "cannot leave its host";
    /* The host would take it for a broken session, and that is other clients' too. */
    else if (!*target)
        refusal.explanation = "the task was refused: its target has no name";
    if (refusal.explanation)
        errand_end_with(&parked.errand, &refusal);
    else
        see_through(context, &parked.errand);
    return relay(context, &parked.errand);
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
                                       .has_room = has_room,
                                       .perform = perform,
                                       .has_news = caller_has_news,
                                       .attend = caller_attend};

    own_bulletin = bulletin;
    worker_serve_as(&proxy);
    caller_leave();
}
