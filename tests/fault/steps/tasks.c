/* A task's way from its submit to its completion, with a death at each step. */
#include "tests/fault/steps/task-trial.h"

TARGET(succeed_at_length)
{
    *result = write_letter((struct letter){0, (uint32_t)job_number(job_arrive(request)), MIB / 4});
    return TP_OK;
}

static void submit_both(const char *target, const tp_submit_options *options)
{
    warm_up();
    cue_task_trap();
    subject = job_hold(client_scope, target, options);
    follower = job_submit(client_scope, "succeed");
}

/* With a run limit, for which the worker must alert the supervisor. */
static void succeed(void)
{
    submit_both("succeed", SUBMIT_OPTIONS(.run_limit_ms = HOUR_MS));
}

static void finish_and_rest(void)
{
    warm_up();
    subject = job_start(client_scope, "succeed");
    cue_task_trap();
}

static void succeed_at_length(void)
{
    submit_both("succeed_at_length", NULL);
}

static void fail_fast(void)
{
    submit_both("fail", NULL);
}

static void crash(void)
{
    submit_both("abort", NULL);
}

static void cancel_while_running(const char *target, bool is_held)
{
    warm_up();
    subject = is_held ? job_start(client_scope, target) : start_jobs(client_scope, target, 1);
    follower = job_submit(client_scope, "succeed");
    cue_task_trap();
    expect_ok(tp_task_cancel(subject->task, string_value("enough")));
}

static void cancel(void)
{
    cancel_while_running("doze", false);
}

static void kill_for_staying(void)
{
    cancel_while_running("succeed", true);
}

static void withdraw(void)
{
    warm_up();
    job_start(client_scope, "succeed");
    subject = job_submit(client_scope, "succeed");
    follower = job_submit(client_scope, "succeed");
    cue_task_trap();
    expect_ok(tp_task_cancel(subject->task, NULL));
}

static void withdraw_at_the_last_moment(void)
{
    warm_up();
    set_trap("claim.posted", task_stage->first_worker, 0);
    subject = job_submit(client_scope, "succeed");
    task_stage->paused = await_trap();
    expect_ok(tp_task_cancel(subject->task, NULL));
    follower = job_submit(client_scope, "succeed");
    cue_task_trap();
}

static void open_and_submit(void)
{
    cue_task_trap();
    if (open_client_pool())
        subject = job_submit(client_scope, "succeed");
}

static void close_while_running(void)
{
    warm_up();
    subject = start_jobs(client_scope, "doze", 1);
    cue_task_trap();
    expect_ok(tp_pool_close(STEAL(client_pool)));
}

/* clang-format off */
static const struct task_play plays[] = {
    {"succeed", succeed, SUCCEEDED, .opens_gate = true,
     .cuts = CUTS(AT(CLIENT, "submit.filled", SPARED),
                  AT(CLIENT, "submit.lapped", SPARED),
                  /* Another client's call or a timer may wake the worker. */
                  AT(CLIENT, "submit.published", ANY_END),
                  AT(CLIENT, "hall.marked", ANY_END | NOT_PRIVATE),
                  AT(CLIENT, "hall.called", ANY_END | NOT_PRIVATE),
                  AT(CLIENT, "bell.counted", ANY_END),
                  AT(WORKER, "claim.held", SPARED),
                  AT(WORKER, "claim.posted", SPARED),
                  AT(WORKER, "claim.alarmed", SPARED),
                  AT(WORKER, "claim.won", TAKEN),
                  AT(WORKER, "start.checked", TAKEN | TOO_LATE_TO_STOP),
                  AT(WORKER, "publish.begun", RAN),
                  AT(WORKER, "publish.copied", RAN),
                  AT(WORKER, "publish.ended", RAN),
                  AT(WORKER, "publish.sequenced", ENDED),
                  AT(WORKER, "bell.counted", ENDED),
                  AT(WORKER, "publish.woken", ENDED),
                  AT(WORKER, "publish.let_go", ENDED),
                  AT(CLIENT, "collect.settled", ENDED))},
    {"rest", finish_and_rest, SUCCEEDED, .opens_gate = true,
     .cuts = CUTS(AT(WORKER, "rest.shown", ENDED))},
    {"succeed_at_length", succeed_at_length, SUCCEEDED, .opens_gate = true,
     .cuts = CUTS(AT(WORKER, "publish.part", RAN, .n_passes = 1),
                  AT(WORKER, "publish.sequenced", ENDED))},
    {"fail_fast", fail_fast, FAILED, .opens_gate = true, .fails_fast = true,
     .cuts = CUTS(AT(WORKER, "publish.copied", RAN),
                  AT(WORKER, "publish.tripped", RAN),
                  AT(WORKER, "publish.sequenced", ENDED))},
    {"withdraw", withdraw, CANCELLED, .is_withdrawn = true,
     .cuts = CUTS(AT(CLIENT, "cancel.withdrawn", ENDED))},
    {"withdraw_at_the_last_moment", withdraw_at_the_last_moment, CANCELLED, .is_withdrawn = true,
     .cuts = CUTS(AT(WORKER, "claim.lost", ENDED))},
    {"cancel", cancel, CANCELLED,
     .cuts = CUTS(AT(CLIENT, "cancel.explained", ENDED),
                  AT(CLIENT, "cancel.asked", ENDED),
                  AT(CLIENT, "cancel.logged", ENDED | NOT_PLAIN_PRIVATE),
                  AT(WORKER, "publish.ended", ENDED))},
    {"kill", kill_for_staying, KILLED("cancelled"), .kills = true,
     .cuts = CUTS(AT(SUPERVISOR, "kill.noticed", STOPPED | ENDED | NOT_THREADS),
                  AT(SUPERVISOR, "kill.doomed", STOPPED | ENDED | NOT_THREADS),
                  AT(SUPERVISOR, "kill.sent", STOPPED | NO_WORKER | NOT_THREADS))},
    {"crash_and_fail_fast", crash, UNKNOWN("crashed"), .opens_gate = true, .fails_fast = true,
     .cuts = CUTS(AT(SUPERVISOR, "death.reaped", RAN | NO_WORKER),
                  AT(SUPERVISOR, "death.tripped", RAN | NO_WORKER),
                  AT(CLIENT, "death.audited", ENDED))},
    {"crash", crash, UNKNOWN("crashed"), .opens_gate = true,
     .cuts = CUTS(AT(SUPERVISOR, "death.told", ENDED | NO_WORKER),
                  AT(SUPERVISOR, "spawn.started", ENDED),
                  AT(WORKER, "spawn.assigned", ENDED),
                  AT(SUPERVISOR, "spawn.greeted", ENDED))},
    {"open", open_and_submit, SUCCEEDED,
     .cuts = CUTS(AT(CLIENT, "attach.asked", SPARED),
                  AT(SUPERVISOR, "spawn.started", SPARED | NOT_NAMED),
                  AT(WORKER, "spawn.assigned", SPARED | NOT_NAMED),
                  AT(SUPERVISOR, "attach.listed", SPARED | NOT_PRIVATE),
                  AT(SUPERVISOR, "attach.announced", SPARED | NOT_PRIVATE),
                  AT(CLIENT, "attach.mapped", SPARED),
                  AT(CLIENT, "attach.granted", ANY_END | NOT_PRIVATE),
                  AT(SUPERVISOR, "lane.asked", SPARED | NOT_PRIVATE),
                  AT(WORKER, "lane.fetched", SPARED | NOT_PRIVATE),
                  AT(WORKER, "turn.left", SPARED | NOT_PRIVATE))},
    {"close", close_while_running, POOL_CLOSED,
     .cuts = CUTS(AT(SUPERVISOR, "detach.closed", ENDED | NOT_PRIVATE))},
};
/* clang-format on */

__attribute__((constructor)) static void add_plays(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(plays); i++)
        add_task_trials(&plays[i], __FILE__);
}
