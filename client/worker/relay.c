#include "client/worker/relay.h"

#include "client/worker/proxy.h"

enum {
    TASKS_SENT_PER_TURN = 128
};

/* Its timer stays, as the next task is likely to have the same deadline. */
static void end_task(struct runner *runner, const tp_value *result)
{
    loop_end_task(container_of(runner->juggler, struct loop, juggler), &runner->context,
                  &runner->verdict, result);
    juggler_disengage(runner);
}

static void follow_task(const struct proxy *proxy, struct runner *runner)
{
    if (!runner->has_verdict) {
        runner->has_verdict = proxy->has_ended(&runner->context, &runner->verdict.outcome);
        if (!runner->has_verdict)
            return;
        run_clock_out(&runner->context, &runner->verdict);
    }
    if (juggler_may_publish(runner))
        end_task(runner, NULL);
}

bool relay_succeed(struct fiber *fiber, const tp_value *result)
{
    struct runner *runner = container_of(fiber, struct runner, fiber);
    tp_context *context = &runner->context;

    if (!list_is_empty(&fiber->scheduler->runnable) ||
        !list_is_empty(&berth_of(context->post)->short_of_room) ||
        !outbox_has_room(context->outbox))
        return false;
    runner->verdict.outcome = OUTCOME_SUCCEEDED;
    run_clock_out(context, &runner->verdict);
    end_task(runner, result);
    return true;
}

static bool send_next(struct loop *loop, const struct proxy *proxy)
{
    struct runner *runner = loop_can_take(loop) ? juggler_find_idle(&loop->juggler) : NULL;
    enum taking taking = runner ? loop_begin_task(loop, &runner->context) : TOOK_NONE;

    if (taking == TOOK_AND_BEGAN) {
        juggler_engage(runner);
        runner->has_verdict = false;
        proxy->send(&runner->context, &runner->fiber);
    }
    return taking != TOOK_NONE;
}

/* What has ended goes first, so that a failure trips fail-fast before a sibling is taken. */
void relay_run(struct loop *loop)
{
    const struct proxy *proxy = loop->chair.station->proxy;
    struct juggler *juggler = &loop->juggler;
    const struct list *woken = &juggler->scheduler.runnable;

    for (juggler_attend(juggler); !juggler_is_done(juggler); juggler_attend(juggler)) {
        int64_t alarm = proxy->attend(loop_has_queue(loop));
        bool is_idle = list_is_empty(woken);

        for (struct fiber *fiber; (fiber = scheduler_take_woken(&juggler->scheduler));) {
            struct runner *runner = container_of(fiber, struct runner, fiber);
            if (!runner->is_idle)
                follow_task(proxy, runner);
        }
        for (int i = 0; i < TASKS_SENT_PER_TURN && list_is_empty(woken) && send_next(loop, proxy);
             i++)
            is_idle = false;
        if (is_idle && list_is_empty(woken) && !juggler_is_done(juggler))
            loop_rest(loop, alarm);
    }
    loop_depart(loop);
}
