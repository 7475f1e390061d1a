#include "daemon/seat.h"

#include <stdio.h>
#include <sys/param.h>
#include <sys/wait.h>

#include "daemon/hire.h"
#include "daemon/named.h"
#include "proto/base/cleanup.h"
#include "proto/base/process.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"

enum {
    ATTEMPTS_BEFORE_DORMANCY = 5,
    FIRST_BACKOFF_MS = 10,
    LONGEST_BACKOFF_MS = 1000,
    SHORTEST_LIFE_MS = 1000, /* a worker that crashes sooner, with no task yet, did not start */
    TIME_TO_EXIT_MS = 1000,  /* for a retired worker's destructors, once it has no task */
    REVIEW_MS = 1000,
};

static char no_memory[] = "the supervisor is out of memory";

static void note_start_failure(struct seat *seat)
{
    if (!seat->start_failure)
        seat->start_failure = strdup(tp_last_error()) ?: no_memory;
}

static void kill_worker(struct seat *seat)
{
    STEP("kill.doomed");
    seat->state = SEAT_DYING;
    loop_set_timer(seat->timer, NEVER);
    reaper_kill(&seat->child);
    STEP("kill.sent");
}

static void forget_worker(struct seat *seat)
{
    loop_forget(&seat->readable);
    loop_forget(&seat->on_counter);
    close_at(&seat->counter);
    close_at(&seat->workers_counter);
    seat->is_dismissed = seat->has_many_users = false;
    seat->last_user = NULL;
    seat->idle_since = NEVER;
    wire_deinit(&seat->wire);
    vigil_deinit(&seat->vigil);
    minder_deinit(&seat->minder);
    output_reset(&seat->output);
    output_reset(&seat->errors);
    if (seat->start_failure != no_memory)
        free(seat->start_failure);
    seat->start_failure = NULL;
    seat->pid = 0;
    seat->ready_at = NEVER;
    seat->fatal_watch = NULL;
    seat->meter = (struct meter){0};
}

static void plan_successor(struct seat *seat)
{
    seat->n_failures = seat->start_failure ? seat->n_failures + 1 : 0;
    int64_t backoff_ms =
        seat->n_failures > 0 ? FIRST_BACKOFF_MS << MIN(seat->n_failures - 1, 16U) : 0;

    seat->retry_at = clock_after_ms(MIN(backoff_ms, LONGEST_BACKOFF_MS));
    if (seat->is_leaving)
        seat->state = SEAT_VACANT;
    else
        seat->state = seat->n_failures >= ATTEMPTS_BEFORE_DORMANCY ? SEAT_DORMANT : SEAT_WAITING;
    loop_set_timer(seat->timer, seat->state == SEAT_WAITING ? seat->retry_at : NEVER);
}

static void end_worker(struct seat *seat, int signal, int exit_status)
{
    Control__WorkerEnded report = CONTROL__WORKER_ENDED__INIT;

    report.taker = seat->taker;
    report.pid = seat->pid;
    report.signal = signal;
    report.exit_status = exit_status;
    report.stderr_tail = (ProtobufCBinaryData){seat->errors.n_kept, (uint8_t *)seat->errors.kept};
    report.n_takers = seat->n_takers;
    if (seat->fatal_watch) {
        report.cause = seat->fatal_watch->cause;
        report.ticket = seat->fatal_watch->ticket;
    } else if (signal == SIGSEGV && vigil_has_overflowed(&seat->vigil, &report.ticket)) {
        report.cause = CONTROL__WORKER_ENDED__CAUSE__OVERFLOWED;
    }
    bool was_never_needed = seat->is_leaving && seat->ready_at == NEVER && !seat->start_failure;
    if ((was_never_needed || (seat->is_dismissed && exit_status == 0)) &&
        vigil_is_idle(&seat->vigil))
        report.cause = CONTROL__WORKER_ENDED__CAUSE__RECYCLED;
    meter_report(&seat->meter, &seat->vigil, &report);
    if (seat->start_failure)
        report.start_failure = control_text(seat->start_failure);
    STEP("death.tripped");
    plan_successor(seat);
    pool_on_ended(seat, &report);
    STEP("death.told");
    seat->n_ends++;
    seat->taker = taker_successor(seat->taker);
    forget_worker(seat);
}

/* A task that is blocked looks at its stop flags only when something wakes it. A worker that does
 * not listen fills its socket, and is then told no more until it has read. */
static void wake_task(struct seat *seat)
{
    if (wire_flush(&seat->wire) == TP_OK && !wire_has_unsent(&seat->wire))
        (void)wire_send(&seat->wire, CONTROL_SIGNAL(STOP, stop), NULL);
}

/* For a retired worker. Only now is a thread's task killed, with its whole process. */
static int64_t gone_by(const struct seat *seat)
{
    const struct workshop *workshop = seat->workshop;
    int64_t since = MAX(seat->retired_at, vigil_obeyed_at(&seat->vigil));

    if (vigil_is_idle(&seat->vigil))
        return clock_add_ms(since, TIME_TO_EXIT_MS);
    return clock_add_ms(clock_add_ms(since, workshop->grace_ms),
                        workshop->has_threads ? 0 : TIME_TO_EXIT_MS);
}

static int64_t dismissed_by(struct seat *seat)
{
    seat->idle_since =
        vigil_is_idle(&seat->vigil) ? clock_earlier(seat->idle_since, clock_now()) : NEVER;
    return seat->idle_since == NEVER ? NEVER : clock_add_ms(seat->idle_since, TIME_TO_EXIT_MS);
}

static struct watch_rules rules_of(const struct seat *seat)
{
    const struct workshop *workshop = seat->workshop;
    struct watch_rules rules = {.grace_ms = workshop->has_threads ? TP_FOREVER : workshop->grace_ms,
                                .run_limit_ms = workshop->run_limit_ms,
                                .is_retiring = seat->retired_at != NEVER};

    pool_complete_rules(workshop->pool, &rules);
    return rules;
}

/* A wild write may wipe out a dismissal, or make an unused desk seem busy, with no ring. */
static int64_t next_review(const struct seat *seat)
{
    const struct named *named = seat->workshop->pool->named;

    return seat->is_dismissed || (named && named->is_draining) ? clock_after_ms(REVIEW_MS) : NEVER;
}

static void show_dismissal(struct seat *seat)
{
    if (vigil_is_leaving(&seat->vigil))
        return;
    vigil_retire(&seat->vigil, BOARD_DISMISS);
    bell_ring(pool_bell(seat->workshop->pool), BELL_ALL);
}

static void watch_task(struct seat *seat)
{
    const struct workshop *workshop = seat->workshop;
    struct watch_rules rules = rules_of(seat);
    struct sighting sighting = vigil_look(&seat->vigil, &rules);
    int64_t end = rules.is_retiring ? gone_by(seat) : NEVER;

    if (seat->is_dismissed) {
        show_dismissal(seat);
        end = clock_earlier(end, dismissed_by(seat));
    }
    if (workshop->program.confinement.is_limited) {
        meter_look(&seat->meter, &workshop->program.confinement, seat->pid, &seat->vigil,
                   &sighting);
        if (seat->meter.worn_out_at)
            end = clock_earlier(end, clock_add_ms(seat->meter.worn_out_at, TIME_TO_EXIT_MS));
    }
    if (sighting.fatal || clock_has_passed(end)) {
        seat->fatal_watch = sighting.fatal;
        kill_worker(seat);
        return;
    }
    if (sighting.has_just_stopped)
        wake_task(seat);
    loop_set_timer(seat->timer,
                   clock_earlier(clock_earlier(sighting.look_again_at, end), next_review(seat)));
}

static tp_status check_greeting(const Control__Frame *frame)
{
    if (frame->body_case == CONTROL__FRAME__BODY_REFUSAL)
        return control_take_refusal(frame->refusal);
    if (frame->body_case != CONTROL__FRAME__BODY_HELLO)
        return error_literal(TP_PROVIDER_UNAVAILABLE, "a worker's first frame was no hello");
    return control_check_protocol("worker", frame->hello->protocol, CONTROL_PROTOCOL);
}

/* Without memory, it tries again soon. */
static tp_status receive(struct seat *seat, struct received *received)
{
    tp_status status = wire_receive(&seat->wire, received);

    if (status != TP_RESOURCE_EXHAUSTED)
        return status;
    (void)event_del(seat->readable);
    loop_set_timer(seat->retry, clock_after_ms(WIRE_RETRY_MS));
    return TP_WOULD_BLOCK;
}

static void hear_greeting(struct seat *seat)
{
    AUTO(received_release) struct received received = {0};
    tp_status status = receive(seat, &received);

    if (status == TP_WOULD_BLOCK)
        return;
    if (status != TP_OK || check_greeting(received.frame) != TP_OK) {
        loop_forget(&seat->readable);
        /* If it has only closed the socket, its exit status or the timer will say more. */
        if (status != TP_CLOSED) {
            note_start_failure(seat);
            kill_worker(seat);
        }
        return;
    }
    ledger_note_targets(&seat->workshop->pool->ledger, received.frame->hello);
    STEP("spawn.greeted");
    seat->state = SEAT_READY;
    seat->ready_at = clock_now();
    watch_task(seat);
    pool_on_ready(seat);
    /* The next frame may have come with this one. */
    event_active(seat->readable, EV_READ, 0);
}

/* Whatever else a task writes on the socket only makes us stop listening. */
static void hear_request(struct seat *seat)
{
    AUTO(received_release) struct received received = {0};
    tp_status status = receive(seat, &received);

    if (status == TP_WOULD_BLOCK)
        return;
    if (status != TP_OK || received.frame->body_case != CONTROL__FRAME__BODY_CONNECT) {
        loop_forget(&seat->readable);
    } else if (received.passed.count == 1) {
        pool_on_connect(seat, steal_fd(&received.passed.fds[0]));
    }
}

static bool awaits_greeting(const struct seat *seat)
{
    return seat->readable && seat->ready_at == NEVER;
}

static void on_readable(evutil_socket_t fd, short what, void *seat)
{
    (void)fd, (void)what;
    if (awaits_greeting(seat))
        hear_greeting(seat);
    else
        hear_request(seat);
}

static void on_retry(evutil_socket_t fd, short what, void *argument)
{
    struct seat *seat = argument;

    if (seat->readable && event_add(seat->readable, NULL) < 0)
        loop_set_timer(seat->retry, clock_after_ms(WIRE_RETRY_MS));
    else if (seat->readable)
        on_readable(fd, what, seat);
}

/* A host's threads may take tasks before it says hello. Somebody's SIGKILL after that says nothing
 * about the program. */
static bool never_served(const struct seat *seat, int signal)
{
    return vigil_is_fresh(&seat->vigil) &&
           (seat->ready_at == NEVER ||
            (signal != SIGKILL && clock_now() < clock_add_ms(seat->ready_at, SHORTEST_LIFE_MS)));
}

static void on_end(struct child *child)
{
    struct seat *seat = container_of(child, struct seat, child);
    int signal = WIFSIGNALED(child->status) ? WTERMSIG(child->status) : 0;
    int exit_status = WIFEXITED(child->status) ? WEXITSTATUS(child->status) : -1;
    struct watch_rules rules = rules_of(seat);
    char how[PROCESS_END_TEXT_SIZE];

    if (awaits_greeting(seat))
        hear_greeting(seat);
    STEP("death.reaped");
    if (vigil_trip_fail_fast(&seat->vigil, &rules))
        pool_review_soon(seat->workshop->pool);
    output_finish(&seat->output);
    output_finish(&seat->errors);
    if (!seat->is_leaving && !seat->is_dismissed && never_served(seat, signal)) {
        error_format(0, "the worker %s %s %s", seat->workshop->program.name,
                     process_describe_end(how, signal, exit_status),
                     seat->ready_at == NEVER ? "before it was ready in tp_worker_main"
                                             : "before its first task");
        note_start_failure(seat);
    }
    end_worker(seat, signal, exit_status);
}

static void fill(struct seat *seat)
{
    tp_status status = hire_worker(seat, on_readable);

    seat->start_status = status == TP_RESOURCE_EXHAUSTED ? status : TP_PROVIDER_UNAVAILABLE;
    if (status != TP_OK) {
        note_start_failure(seat);
        end_worker(seat, 0, -1);
        return;
    }
    STEP("spawn.started");
    seat->state = SEAT_STARTING;
    loop_set_timer(seat->timer, clock_after_ms(seat->workshop->start_timeout_ms));
}

static void give_up_on_start(struct seat *seat)
{
    if (awaits_greeting(seat))
        hear_greeting(seat);
    if (seat->state != SEAT_STARTING)
        return;
    error_format(0, "the worker %s was not ready in %" PRId64 " ms: does it call tp_worker_main?",
                 seat->workshop->program.name, seat->workshop->start_timeout_ms);
    note_start_failure(seat);
    /* Further attempts would keep the queue waiting as long again. */
    seat->n_failures = MAX(seat->n_failures, ATTEMPTS_BEFORE_DORMANCY);
    kill_worker(seat);
}

static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct seat *seat = argument;

    (void)fd, (void)what;
    if (seat->state == SEAT_WAITING)
        fill(seat);
    else if (seat->state == SEAT_STARTING)
        give_up_on_start(seat);
    else if (seat->state == SEAT_READY)
        watch_task(seat);
}

tp_status seat_new(struct workshop *workshop, uint32_t first_taker, struct seat **made)
{
    AUTO(free) struct seat *seat = malloc(sizeof *seat);

    if (!seat)
        return error_no_memory();
    *seat = (struct seat){.workshop = workshop,
                          .state = SEAT_WAITING,
                          .taker = first_taker,
                          .n_takers = workshop->has_threads ? workshop->workers : 1,
                          .timer = loop_new_timer(workshop->host->base, on_timer, seat),
                          .retry = loop_new_timer(workshop->host->base, on_retry, seat),
                          .retired_at = NEVER,
                          .child = {.on_end = on_end},
                          .ready_at = NEVER,
                          .idle_since = NEVER,
                          .counter = -1,
                          .workers_counter = -1};
    if (!seat->timer || !seat->retry) {
        loop_forget(&seat->timer);
        loop_forget(&seat->retry);
        return error_no_memory();
    }
    wire_init(&seat->wire, -1);
    output_init(&seat->output, &workshop->host->log);
    output_init(&seat->errors, &workshop->host->log);
    *made = STEAL(seat);
    return TP_OK;
}

void seat_open(struct seat *seat)
{
    seat->has_opened = true;
    loop_set_timer(seat->timer, 0);
}

void seat_free(struct seat *seat)
{
    if (seat->workshop->pool->named)
        named_give_back_seat(seat);
    loop_forget(&seat->timer);
    loop_forget(&seat->retry);
    list_unlink(&seat->link);
    free(seat);
}

void seat_review(struct seat *seat)
{
    if (seat->state == SEAT_READY) {
        watch_task(seat);
    } else if (seat->state == SEAT_DORMANT) {
        seat->state = SEAT_WAITING;
        loop_set_timer(seat->timer, seat->retry_at);
    }
}

/* True if it has a worker that may have a task. */
static bool leave(struct seat *seat)
{
    seat->is_leaving = true;
    if (seat->state == SEAT_STARTING) {
        /* Its hello may be on the way, and must not make it pass for ready. */
        loop_forget(&seat->readable);
        kill_worker(seat);
    } else if (seat->state != SEAT_READY && seat->state != SEAT_DYING) {
        seat->state = SEAT_VACANT;
        loop_set_timer(seat->timer, NEVER);
    }
    return seat->state == SEAT_READY;
}

void seat_retire(struct seat *seat)
{
    /* A private pool's may have a task before we have heard its hello. */
    if (seat->state == SEAT_STARTING && awaits_greeting(seat))
        hear_greeting(seat);
    seat->retired_at = clock_now();
    if (leave(seat)) {
        vigil_retire(&seat->vigil, BOARD_RETIRE);
        watch_task(seat);
    }
}

void seat_replace(struct seat *seat)
{
    if (seat->state != SEAT_READY || seat->is_dismissed || seat->retired_at != NEVER)
        return;
    seat->is_dismissed = true;
    watch_task(seat);
}

void seat_dismiss(struct seat *seat)
{
    if (leave(seat))
        seat_replace(seat);
}

bool seat_is_hopeless(const struct seat *seat)
{
    bool has_served =
        seat->state == SEAT_READY || (seat->state == SEAT_DYING && seat->ready_at != NEVER);

    return !has_served && seat->n_failures >= ATTEMPTS_BEFORE_DORMANCY;
}
