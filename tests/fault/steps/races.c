/* Races between a kill, a cancel and the end of a task, each run at its narrowest point. */
#include "tests/fault/steps/trap.h"

static const uint32_t tasks_per_worker[] = {1, 8};

struct race {
    tp_scope *scope;
    struct job *late;
    struct job *next;
    pid_t supervisor;
};

/* A cancelled task ends while the supervisor, on its way to kill it, is stopped at this step. */
static struct race end_a_task_at(const char *step, uint32_t n_tasks)
{
    tp_pool *pool =
        open_pool_with(1, 8, POOL_OPTIONS(.grace_ms = TP_NO_GRACE, .tasks_per_worker = n_tasks));
    tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *late = job_start(scope, "succeed");
    struct job *next = job_hold(scope, "succeed", NULL);

    set_trap(step, supervisor_pid(), 0);
    expect_ok(tp_task_cancel(late->task, NULL));

    pid_t supervisor = await_trap();

    job_proceed(late);
    await_calm();
    return (struct race){scope, late, next, supervisor};
}

static void expect_only_the_late_one_to_suffer(struct race race)
{
    resume(race.supervisor);
    await_calm();
    job_proceed(race.next);
    expect_job(race.late, CANCELLED);
    expect_job(race.next, SUCCEEDED);
    tp_scope_free(race.scope);
}

TEST_EACH(a_kill_that_its_task_has_just_escaped_spares_the_next, tasks_per_worker)
{
    struct race race = end_a_task_at("kill.noticed", tasks_per_worker[round]);

    await_word(&race.next->runs);
    expect_only_the_late_one_to_suffer(race);
}

TEST_EACH(a_worker_that_is_doomed_takes_no_other_task, tasks_per_worker)
{
    struct race race = end_a_task_at("kill.doomed", tasks_per_worker[round]);

    expect_equal(race.next->runs, 0);
    expect_only_the_late_one_to_suffer(race);
}

static const struct {
    const char *step;
    uint32_t runs;
} moments[] = {{"claim.held", 0}, {"claim.posted", 0}, {"claim.won", 0}, {"start.checked", 1}};

TEST_EACH(a_cancel_at_any_step_of_a_start_tells_whether_the_task_ran, moments)
{
    SCOPE *scope = collectall(open_pool(1, 8), TP_FOREVER);

    set_trap_for_child(moments[round].step, supervisor_pid(), 0);

    struct job *job = job_submit(scope, "succeed");
    pid_t worker = await_trap();

    expect_ok(tp_task_cancel(job->task, NULL));
    resume(worker);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    expect_job(job, CANCELLED);
    expect_equal(job->runs, moments[round].runs);
    expect_equal(said_to_have_started(job->task), job->runs);
}

static const char *const steps_of_a_task[] = {"claim.won", "start.checked", "publish.ended"};

/* The deadline is on the board before the claim. */
TEST_EACH(a_worker_that_is_stopped_at_any_step_cannot_outlive_a_run_limit, steps_of_a_task)
{
    SCOPE *scope = collectall(open_pool_with(1, 8, POOL_OPTIONS(.grace_ms = 10)), TP_FOREVER);
    struct job *job = NULL;

    /* On a loaded machine it may be killed before it gets there. */
    for (int64_t limit_ms = 20; !job || !trap_has_sprung(); limit_ms *= 2) {
        set_trap_for_child(steps_of_a_task[round], supervisor_pid(), 0);
        job = job_hold(scope, "succeed", SUBMIT_OPTIONS(.run_limit_ms = limit_ms));
        job_proceed(job);
        expect_job(job, KILLED("run_limit"));
    }
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
}
