#include "client/worker/loop.h"

#include <sched.h>
#include <sys/wait.h>

#include "client/station/confine.h"
#include "client/station/current.h"
#include "client/worker/proxy.h"
#include "client/worker/run.h"
#include "proto/base/cleanup.h"
#include "proto/base/step.h"

enum {
    TASKS_PER_REAPING = 256
};

static bool is_lightweight(const struct loop *loop)
{
    return loop->chair.station->desks.is_lightweight;
}

static bool is_full(const struct loop *loop)
{
    return board_is_leaving(loop->chair.board) ||
           (is_lightweight(loop) && juggler_is_full(&loop->juggler));
}

static bool has_other_tasks(const struct loop *loop)
{
    const struct list *busy = &loop->juggler.busy;

    return is_lightweight(loop) && busy->next != (current.fiber ? busy->previous : busy);
}

/* A worker process is a subreaper, so the helpers that its tasks abandon end as zombies of its
 * first thread, which is the first to be woken. Another thread's child may be a running task's, and
 * so may this one's while a task is parked. */
static void reap_orphans(struct loop *loop)
{
    const struct station *station = loop->chair.station;
    int flags = WNOHANG | (station->has_threads ? __WNOTHREAD : 0);

    if (loop->n_tasks_since_reaping == 0 || has_other_tasks(loop))
        return;
    loop->n_tasks_since_reaping = 0;
    while (!station_is_local(station) && waitpid(-1, NULL, flags) > 0)
        continue;
}

bool loop_has_queue(struct loop *loop)
{
    return rota_has_work(&loop->rota) && !is_full(loop);
}

bool loop_can_take(struct loop *loop)
{
    const struct proxy *proxy = loop->chair.station->proxy;

    return loop_has_queue(loop) && (!proxy || proxy->has_room());
}

static bool is_wanted_at_home(struct scheduler *scheduler)
{
    struct loop *loop = container_of(scheduler, struct loop, juggler.scheduler);
    const struct proxy *proxy = loop->chair.station->proxy;

    return juggler_has_news(&loop->juggler) || loop_can_take(loop) ||
           (proxy && proxy->has_news(loop_has_queue(loop)));
}

static bool has_work(void *subject)
{
    struct loop *loop = subject;

    return is_lightweight(loop) ? scheduler_has_news(&loop->juggler.scheduler)
                                : rota_has_work(&loop->rota) || board_is_leaving(loop->chair.board);
}

static void set_asleep(void *subject, bool asleep)
{
    struct loop *loop = subject;
    struct berth *berth = loop->rota.current;

    atomic_store_explicit(&loop->juggler.scheduler.is_asleep, asleep, memory_order_release);
    if (!asleep) {
        rota_show_cpu(&loop->rota, sched_getcpu());
        rota_show_asleep(&loop->rota, 0);
        return;
    }
    reap_orphans(loop);
    rota_check_results(&loop->rota);
    if (berth)
        berth_ask_for_room(berth);
    /* One that is full passes for busy, so that a submit wakes another. */
    if (is_full(loop))
        return;
    loop->n_sleeps = loop->n_sleeps % INT32_MAX + 1;
    rota_show_asleep(&loop->rota, loop->n_sleeps);
    STEP("rest.shown");
}

static bool submitter_runs_on(const struct loop *loop, int cpu)
{
    const struct berth *berth = loop->rota.current;

    return berth &&
           atomic_load_explicit(&berth->post.lane.requests->cpu, memory_order_relaxed) == cpu;
}

static bool submitter_runs_elsewhere(void *subject)
{
    const struct loop *loop = subject;
    const struct berth *berth = loop->rota.current;

    return berth &&
           (uint32_t)atomic_load_explicit(&berth->post.lane.requests->asleep,
                                          memory_order_relaxed) == 0 &&
           !submitter_runs_on(loop, sched_getcpu());
}

/* False at the deadline. */
static bool await_work(struct loop *loop, int64_t deadline)
{
    struct listening listening = {
        .is_ready = has_work,
        .set_asleep = set_asleep,
        .subject = loop,
        .bell = loop->chair.station->bell,
        .bell_bits = seat_bit(taker_seat(loop->chair.taker)) |
                     (is_full(loop) ? 0 : bell_bit(BELL_BIT_WANTS_WORK)),
        .backlog = loop->backlog,
        .bytes_in_flight = loop->last_body_size,
        .peer_runs_elsewhere = submitter_runs_elsewhere,
    };
    struct wait wait = {.listening = &listening,
                        .deadline = clock_earlier(deadline, juggler_alarm(&loop->juggler)),
                        .habit = &loop->habit};

    do {
        if (clock_has_passed(deadline))
            return false;
        int cpu = sched_getcpu();
        rota_show_cpu(&loop->rota, cpu);
        wait.peer_needs_this_cpu = submitter_runs_on(loop, cpu);
        (void)wait_once(&wait);
    } while (!has_work(loop));
    return true;
}

/* A second after a large task, unless more have followed, its memory is given back. */
void loop_rest(struct loop *loop, int64_t alarm)
{
    loop->rota.has_rested = loop->rota.hall != NULL;
    if (loop->rota.current)
        outbox_end_naps(&loop->rota.current->outbox);
    if (loop->tidy_at == NEVER && (!list_is_empty(&loop->rota.untidy) || loop->juggler.is_untidy ||
                                   request_is_swollen(&loop->context.request))) {
        loop->tidy_at = clock_now() + ARENA_QUIET_TIME;
        rota_plan_tidy(&loop->rota);
    }
    if (await_work(loop, clock_earlier(loop->tidy_at, alarm)) || !clock_has_passed(loop->tidy_at))
        return;
    loop->tidy_at = NEVER;
    request_trim(&loop->context.request);
    if (is_lightweight(loop))
        juggler_tidy(&loop->juggler);
    rota_tidy(&loop->rota);
}

ALWAYS_INLINE void enter_task(struct loop *loop, tp_context *context, struct berth *berth,
                              bool is_on_fiber)
{
    if (loop->rota.has_rested)
        rota_pass_on_call(&loop->rota);
    context->post = &berth->post;
    context->outbox = &berth->outbox;
    loop->backlog = READ_ONCE(context->taken.slot->backlog);
    loop->last_body_size = READ_ONCE(context->taken.slot->body_size);
    berth->n_tasks++;
    loop->rota.n_tasks++;
    if (is_on_fiber)
        juggler_note_task(context);
    else if (loop->chair.station->has_limits)
        confine_before_task(&berth->post);
}

ALWAYS_INLINE void leave_task(struct loop *loop, tp_context *context, struct berth *berth,
                              bool is_on_fiber)
{
    if (is_on_fiber)
        juggler_forget_task(&loop->juggler, context);
    else if (loop->chair.station->has_limits)
        confine_after_task(&berth->post);
    rota_leave(&loop->rota, berth);
    if (++loop->n_tasks_since_reaping % TASKS_PER_REAPING == 0) {
        reap_orphans(loop);
        /* Other clients may keep it from ever resting. */
        if (!list_is_empty(&loop->rota.unread))
            rota_check_results(&loop->rota);
        rota_show_cpu(&loop->rota, sched_getcpu());
    }
}

/* Gives the berth of the task that it has taken and entered, or NULL if there is none. */
ALWAYS_INLINE struct berth *take_task(struct loop *loop, tp_context *context, bool is_on_fiber,
                                      int64_t roughly_now)
{
    for (struct berth *berth;
         !board_is_leaving(loop->chair.board) && (berth = rota_pick(&loop->rota, roughly_now));) {
        if (take_next(&berth->post, context->desk, &berth->cursor, &context->taken)) {
            enter_task(loop, context, berth, is_on_fiber);
            return berth;
        }
        if (list_is_empty(&loop->rota.waiting) || is_on_fiber)
            break;
    }
    return NULL;
}

/* Runs tasks until there is none to take, or its thread is wanted for something else. */
ALWAYS_INLINE void serve(struct loop *loop, tp_context *context, bool is_on_fiber)
{
    int64_t roughly_now = clock_roughly();

    for (struct berth *berth; (berth = take_task(loop, context, is_on_fiber, roughly_now));) {
        run_task(context, &loop->targets, &roughly_now);
        leave_task(loop, context, berth, is_on_fiber);
        if (is_on_fiber && has_other_tasks(loop))
            return;
    }
}

static void serve_on_fiber(struct juggler *juggler, tp_context *context)
{
    serve(container_of(juggler, struct loop, juggler), context, true);
}

/* New tasks and those that can go on take turns, so that neither starves. */
static void juggle(struct loop *loop)
{
    struct juggler *juggler = &loop->juggler;
    bool has_just_taken = false;

    juggler_begin(juggler);
    for (juggler_attend(juggler); !juggler_is_done(juggler); juggler_attend(juggler)) {
        bool can_go_on = !list_is_empty(&juggler->scheduler.runnable);
        has_just_taken = !(has_just_taken && can_go_on) && loop_can_take(loop);
        if (has_just_taken)
            juggler_start_runner(juggler);
        else if (can_go_on)
            scheduler_run(&juggler->scheduler, NULL);
        else
            loop_rest(loop, NEVER);
    }
    juggler_end(juggler);
}

static void work_alone(struct loop *loop)
{
    current.task = &loop->context;
    for (;;) {
        serve(loop, &loop->context, false);
        if (board_is_leaving(loop->chair.board))
            break;
        loop_rest(loop, NEVER);
    }
    current.task = NULL;
}

void loop_depart(struct loop *loop)
{
    if (loop->rota.hall) {
        rota_depart(&loop->rota);
        /* A dismissal has its time from now. */
        station_ring(loop->chair.station->rings_supervisor);
    }
}

void loop_work(struct loop *loop)
{
    if (is_lightweight(loop))
        juggle(loop);
    else
        work_alone(loop);
    loop_depart(loop);
}

enum taking loop_begin_task(struct loop *loop, tp_context *context)
{
    int64_t roughly_now = clock_roughly();
    struct berth *berth = take_task(loop, context, is_lightweight(loop), roughly_now);

    if (!berth)
        return TOOK_NONE;
    if (run_begin(context, roughly_now))
        return TOOK_AND_BEGAN;
    leave_task(loop, context, berth, is_lightweight(loop));
    return TOOK_AND_ENDED;
}

void loop_end_task(struct loop *loop, tp_context *context, const struct verdict *verdict,
                   const tp_value *result)
{
    run_conclude(context, verdict, result);
    leave_task(loop, context, berth_of(context->post), is_lightweight(loop));
}

tp_status loop_init(struct loop *loop, struct chair chair)
{
    *loop = (struct loop){.chair = chair, .tidy_at = NEVER, .habit = {.waits_are_long = true}};
    context_init(&loop->context, &chair.board->desks[0]);
    tp_status status = rota_init(&loop->rota, &loop->chair);
    if (status == TP_OK)
        status = targets_init(&loop->targets, chair.station->target_lists);
    if (status == TP_OK && is_lightweight(loop))
        status = juggler_init(&loop->juggler, &loop->rota,
                              chair.station->proxy ? NULL : serve_on_fiber, is_wanted_at_home);
    return status;
}

void loop_deinit(struct loop *loop)
{
    if (loop->juggler.rota)
        juggler_deinit(&loop->juggler);
    request_trim(&loop->context.request);
    rota_deinit(&loop->rota);
}
