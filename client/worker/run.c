#include "client/worker/run.h"

#include "client/worker/juggler.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/sanitizer.h"
#include "proto/base/step.h"

/* Another station's pool is for its tasks' children, and any of its threads may be opening it. */
#define LOCAL_POOL(station) (station_is_local(station) ? (station)->pool : NULL)

/* For code that failed without a word: what the library last told it is the likely cause. */
static void explain(tp_context *context, const char *who, tp_status status)
{
    const char *cause = tp_last_error();

    if (context->has_message)
        return;
    if (cause[0] != '\0')
        (void)tp_context_fail(context, "%s", cause);
    else
        (void)tp_context_fail(context, "the %s returned status %d (%s)", who, (int)status,
                              tp_status_name(status));
}

COLD static enum outcome fail_before_start(tp_context *context, enum outcome outcome,
                                           tp_status status)
{
    explain(context, "factory", status);
    context_note_not_started(context);
    return outcome;
}

COLD static enum outcome fail_for_no_target(tp_context *context)
{
    const struct request *request = &context->request;

    if (!context->has_message)
        (void)tp_context_fail(context, "the pool has no target '%.*s'", (int)request->name_size,
                              request->name);
    context_note_not_started(context);
    return OUTCOME_NO_TARGET;
}

COLD static enum outcome fail_in_task(tp_context *context, tp_status status)
{
    bool broke_a_limit = !context->has_message &&
                         strncmp(tp_last_error(), VALUE_TOO_LARGE, strlen(VALUE_TOO_LARGE)) == 0;
    explain(context, "task", status);
    if (context->has_invalid_details) {
        (void)tp_context_fail(context,
                              "the task failed with details past the limit of %d bytes: %s",
                              TP_MAX_DETAILS_SIZE, context->failure.message);
        return OUTCOME_INVALID_RESULT;
    }
    return broke_a_limit ? OUTCOME_INVALID_RESULT : OUTCOME_FAILED;
}

ALWAYS_INLINE tp_status read_request(tp_context *context)
{
    error_point_at("");
    return request_read(&context->request, &context->post->lane, context->taken.slot);
}

static enum outcome perform(tp_context *context, struct targets *targets, tp_value **result)
{
    struct request *request = &context->request;

    tp_status status = read_request(context);
    if (status != TP_OK)
        return fail_before_start(context, OUTCOME_FAILED, status);

    const tp_target *target = targets_find(targets, request->name, request->name_size);
    if (!target)
        return fail_for_no_target(context);

    if (target->create || request->arguments.tag != TP_KIND_NULL) {
        status = targets_instance(targets, target, context, &request->arguments);
        if (status != TP_OK)
            return fail_before_start(context, OUTCOME_FACTORY_FAILED, status);
        /* A factory may take long. */
        if (context_stop(context) != STOP_NONE)
            return OUTCOME_STOPPED;
    }
    STEP("start.checked");
    status = target->run(context, &request->value, result);
    return status == TP_OK ? OUTCOME_SUCCEEDED : fail_in_task(context, status);
}

/* The submitter stops the siblings itself for its own cancel and for the scope's deadline. */
static bool trips_fail_fast(enum outcome outcome, enum stop stop)
{
    if (stop != STOP_NONE)
        return stop == STOP_RUN_LIMIT;
    return outcome != OUTCOME_SUCCEEDED && outcome != OUTCOME_NO_TARGET;
}

/* Each of these steps may park. A stop that comes meanwhile is the task's as well. */
COLD static enum stop wind_up(tp_context *context, enum outcome outcome, enum stop stop)
{
    for (;; stop = stop != STOP_NONE ? stop : context_stop(context)) {
        if (stop != STOP_NONE)
            context_face_stop(context);
        if (list_is_empty(&context->belongings))
            return stop;
        struct belonging *last = container_of(context->belongings.next, struct belonging, link);
        last->let_go(last, outcome != OUTCOME_SUCCEEDED || stop != STOP_NONE);
    }
}

ALWAYS_INLINE void publish(tp_context *context, enum outcome outcome, enum stop stop,
                           const tp_value *result, int64_t roughly_now)
{
    STEP("publish.begun");
    context->outbox->wake_bit = READ_ONCE(context->taken.slot->wake_bit);
    if (result || context->reply)
        outbox_put_value(context->outbox, result ? result : context->reply);
    if (outcome_has_failure(outcome))
        outbox_put_failure(context->outbox, &context->failure,
                           context->details ? context->details : &value_null);
    STEP("publish.copied");

    /* The flag keeps siblings from starting; the other two have them stopped, whatever the
     * controller is doing. Once the result is out, the flag may be another scope's. */
    bool trips = context->group && trips_fail_fast(outcome, stop);
    if (trips)
        atomic_store(context->group, GROUP_TRIPPED);
    STEP("publish.tripped");
    atomic_store_explicit(&context->desk->ended, context->taken.ticket, memory_order_relaxed);
    sanitizer_hand_over(LOCAL_POOL(context->post->station));
    outbox_publish(context->outbox, context->taken.ticket, outcome, stop, roughly_now);
    STEP("publish.woken");
    if (trips) {
        post_notify(context->post, MAIL_COLLECT);
        station_ring(context->post->station->rings_supervisor);
    }
}

/* False if its client has gone instead. */
COLD static bool await_room(struct runner *runner)
{
    while (!juggler_may_publish(runner))
        (void)fiber_park(&runner->fiber, NEVER);
    return outbox_has_room(runner->context.outbox);
}

ALWAYS_INLINE void conclude(tp_context *context, enum outcome outcome, enum stop stop,
                            const tp_value *result, int64_t roughly_now)
{
    uint64_t ticket = context->taken.ticket;

    if (stop != STOP_NONE || !list_is_empty(&context->belongings))
        stop = wind_up(context, outcome, stop);
    struct runner *runner =
        context->post->station->desks.is_lightweight ? runner_of(context) : NULL;
    if (!runner || outbox_has_room(context->outbox) || await_room(runner))
        publish(context, outcome, stop, result, roughly_now);
    take_let_go(context->post, ticket);
    STEP("publish.let_go");
    if (runner && runner->awaits_room) {
        runner->awaits_room = false;
        if (--runner->juggler->n_awaiting_room == 0)
            atomic_store(&context->post->board->awaits_room, 0);
    } else {
        take_clear_desk(context->desk, ticket);
    }

    if (context->reply)
        tp_value_free(STEAL(context->reply));
    if (context->instance)
        STEAL(context->instance)->n_users--;
    request_release(&context->request);
    if (context->is_marked)
        context_clear_marks(context);
}

/* False, with its stop, for a task that is not to start. */
ALWAYS_INLINE bool start(tp_context *context, int64_t roughly_now, enum stop *stop)
{
    STEP("claim.won");
    sanitizer_take_over(LOCAL_POOL(context->post->station));
    context->group = lane_group(&context->post->lane, context->taken.slot);
    *stop = context_stop_at(context, roughly_now);
    /* A run limit counts from the start, so it cannot forbid one. */
    if (*stop != STOP_NONE && *stop != STOP_RUN_LIMIT)
        return false;
    atomic_store_explicit(&context->desk->began_at, roughly_now, memory_order_relaxed);
    counter_add(&context->post->board->queued_ms,
                (uint64_t)request_age_ms(context->taken.slot, roughly_now));
    return true;
}

/* Moves `roughly_now` on from the task's start to its end, and gives its stop. */
ALWAYS_INLINE enum stop clock_out(tp_context *context, int64_t *roughly_now)
{
    struct board *board = context->post->board;
    int64_t began_at = *roughly_now;

    *roughly_now = clock_roughly();
    counter_add(&board->ran_ns, (uint64_t)(*roughly_now - began_at));
    counter_add(&board->n_run, 1);
    return context_stop_at(context, *roughly_now);
}

void run_task(tp_context *context, struct targets *targets, int64_t *roughly_now)
{
    enum outcome outcome = OUTCOME_STOPPED;
    tp_value *result = NULL;
    enum stop stop;

    if (start(context, *roughly_now, &stop)) {
        outcome = perform(context, targets, &result);
        stop = clock_out(context, roughly_now);
    }
    conclude(context, outcome, stop, result, *roughly_now);
    if (result)
        tp_value_free(result);
}

void run_clock_out(tp_context *context, struct verdict *verdict)
{
    verdict->ended_at = atomic_load_explicit(&context->desk->began_at, memory_order_relaxed);
    verdict->stop = clock_out(context, &verdict->ended_at);
}

void run_conclude(tp_context *context, const struct verdict *verdict, const tp_value *result)
{
    conclude(context, verdict->outcome, verdict->stop, result, verdict->ended_at);
}

bool run_begin(tp_context *context, int64_t roughly_now)
{
    struct verdict verdict = {.outcome = OUTCOME_STOPPED, .ended_at = roughly_now};

    if (start(context, roughly_now, &verdict.stop)) {
        tp_status status = read_request(context);
        if (status == TP_OK)
            return true;
        verdict.outcome = fail_before_start(context, OUTCOME_FAILED, status);
        run_clock_out(context, &verdict);
    }
    run_conclude(context, &verdict, NULL);
    return false;
}

enum outcome run_explain(tp_context *context, enum outcome outcome)
{
    if (outcome == OUTCOME_NO_TARGET)
        return fail_for_no_target(context);
    if (outcome == OUTCOME_FACTORY_FAILED)
        return fail_before_start(context, outcome, TP_TASK_FAILURE);
    if (outcome == OUTCOME_INVALID_RESULT)
        explain(context, "task", TP_TASK_FAILURE);
    return outcome == OUTCOME_FAILED ? fail_in_task(context, TP_TASK_FAILURE) : outcome;
}

void run_fail_for_lost_thread(tp_context *context)
{
    context->on_cancelled = NULL; /* its argument may have been on the stack */
    if (context->is_in_factory)
        targets_end_making(context, false);
    (void)tp_context_fail(context, "the task ended its thread");
    conclude(context, OUTCOME_FAILED, context_stop(context), NULL, clock_roughly());
}
