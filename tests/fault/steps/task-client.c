/* The client's part in a trial: it performs, and if it lives holds its completions against the
 * tasks' own records. */
#include "tests/fault/steps/task-trial.h"

tp_pool *client_pool;
tp_scope *client_scope;
struct job *subject;
struct job *follower;

static tp_status try_to_open(void)
{
    const tp_pool_options *options =
        POOL_OPTIONS(.grace_ms = TASK_PLAY->kills ? 10 : 2L * PATIENCE_MS,
                     .tasks_per_worker = trial->setting == OF_FIBERS ? 8 : 1);

    if (pool_has_a_name())
        return tp_pool_attach(runtime, POOL_NAME, &client_pool);
    if (trial->setting == OF_THREADS)
        return tp_pool_threads(runtime, 1, 8, options, &client_pool);
    return tp_pool_process(runtime, 1, 8, options, &client_pool);
}

bool open_client_pool(void)
{
    tp_status status = try_to_open();

    if (status == TP_OK)
        client_scope = (TASK_PLAY->fails_fast ? failfast : collectall)(client_pool, TP_FOREVER);
    else if (trial->victim == SUPERVISOR)
        expect(status == TP_PROVIDER_FAILURE && strstr(tp_last_error(), "supervisor was lost"));
    else
        expect(!pool_has_a_name() && status == TP_PROVIDER_UNAVAILABLE);
    return status == TP_OK;
}

void warm_up(void)
{
    expect(open_client_pool());
    task_stage->first_worker = worker_of(client_scope);
}

void cue_task_trap(void)
{
    word_add(&task_stage->cue, 1);
    await_word(&task_stage->go);
}

static bool ended_as(const struct job *job, struct outcome outcome, uint32_t runs)
{
    tp_kind kind = tp_value_kind(value_of(job->task));

    if (job->runs != runs)
        return false;
    if (kind == TP_KIND_BINARY)
        return read_letter(value_of(job->task)).sequence == job_number(job) &&
               !outcome_mismatch(job->task, outcome);
    return !job_mismatch(job, outcome);
}

static bool never_began(const struct job *job, struct outcome outcome)
{
    return job->runs == 0 && !unstarted_mismatch(job, outcome);
}

static bool is_lost(const struct job *job)
{
    return trial->victim == SUPERVISOR && (never_began(job, LOST("supervisor_lost")) ||
                                           never_began(job, REFUSED(TP_PROVIDER_FAILURE)));
}

/* 0 for none that is ever right. */
static unsigned end_of_subject(void)
{
    struct outcome unknown = UNKNOWN(trial->victim == WORKER ? "crashed" : "supervisor_lost");
    const struct task_play *play = TASK_PLAY;

    if (play->is_withdrawn)
        return never_began(subject, play->outcome) ? ENDED : 0;
    if (ended_as(subject, play->outcome, 1))
        return subject->pid == task_stage->first_worker ? ENDED : SPARED;
    if (ended_as(subject, unknown, subject->runs))
        return subject->runs ? RAN : TAKEN;
    if (ended_as(subject, CANCELLED, 1))
        return STOPPED;
    return is_lost(subject) ? SPARED : 0;
}

static bool has_followed(void)
{
    if (TASK_PLAY->fails_fast)
        return never_began(follower, CANCELLED_BY_SIBLING) || is_lost(follower);
    return ended_as(follower, SUCCEEDED, 1) || is_lost(follower);
}

static const char *describe(const struct job *job)
{
    return format("ran %u times and ended as %d: %s", job->runs, state_of(job->task),
                  message_of(job->task));
}

/* With no timeout, since one would make up for a lost wake-up. */
static void await_end(const struct job *job)
{
    if (job)
        expect_ok(tp_task_wait(job->task, TP_FOREVER, &(const tp_completion *){NULL}));
}

static void judge(void)
{
    await_end(subject);
    await_end(follower);
    await_word(&task_stage->is_over);
    if (subject)
        expect_that(end_of_subject() & trial->cut->facts, "the subject %s", describe(subject));
    if (follower)
        expect_that(has_followed(), "the follower %s", describe(follower));
}

void be_client(void)
{
    struct holdings at_first = holdings_of(getpid());

    is_worker_process = true; /* so that a failure goes to the log */
    expect_ok(tp_runtime_open(
        RUNTIME_OPTIONS(.socket_path = pool_is_of_a_daemon() ? DAEMON_SOCKET : NULL), &runtime));
    task_stage->supervisor = supervisor_pid();
    TASK_PLAY->perform();
    judge();

    tp_scope_free(client_scope);
    if (!client_pool || trial->victim == SUPERVISOR)
        expect_ok(try_to_open());
    expect_service(client_pool);
    expect_ok(tp_runtime_close(runtime));
    expect_holdings(at_first);
    _exit(EXIT_SUCCESS);
}
