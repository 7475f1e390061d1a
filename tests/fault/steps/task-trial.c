#include "tests/fault/steps/task-trial.h"

#include <sys/syscall.h>

struct task_stage *task_stage;

static const struct {
    const char *name;
    unsigned barred_by;
    enum named_kind named_kind;
} kinds[POOL_KINDS] = {
    [OF_PROCESSES] = {"processes", NOT_PRIVATE | NOT_PLAIN_PRIVATE, 0},
    [OF_THREADS] = {"threads", NOT_PRIVATE | NOT_PLAIN_PRIVATE | NOT_THREADS, 0},
    [OF_FIBERS] = {"fibers", NOT_PRIVATE, 0},
    [OF_NAMED_PROCESSES] = {"named-processes", NOT_NAMED, NAMED_PROCESSES},
    [OF_NAMED_THREADS] = {"named-threads", NOT_NAMED | NOT_THREADS, NAMED_THREADS},
    [OF_NAMED_FIBERS] = {"named-fibers", NOT_NAMED, NAMED_LIGHT_PROCESSES},
};

static pid_t client;
static struct holdings daemon_at_first;

/* In a named pool. */
static struct holdings worker_at_first;
static tp_scope *own_scope;
static struct job *bystander;

bool pool_is_of_a_daemon(void)
{
    return trial->setting != OF_PROCESSES;
}

bool pool_has_a_name(void)
{
    return trial->setting >= OF_NAMED_PROCESSES;
}

static void start_supervisor(void)
{
    named_kind = kinds[trial->setting].named_kind;
    if (pool_has_a_name()) {
        own_scope = serve_own_pool(1, TASK_PLAY->kills ? "grace = 10ms" : "");
        worker_at_first = holdings_of(worker_of(own_scope));
        daemon_at_first = holdings_of(named_daemon);
    } else if (pool_is_of_a_daemon()) {
        pid_t daemon = use_daemon();

        await_calm();
        daemon_at_first = holdings_of(daemon);
    }
}

static void start_client(void)
{
    task_stage->first_worker = worker_at_first.pid;
    client = fork();
    expect(client >= 0);
    if (client == 0)
        be_client();
    eventually(task_stage->cue || !is_alive(client));
    expect_that(task_stage->cue, "the client failed: %.1500s", read_file(LOG));
}

static void open_gates(void)
{
    for (struct job *job = board()->jobs; job < board()->jobs + board()->job_count; job++)
        if (job->held)
            job_proceed(job);
}

static pid_t run_to_the_step(void)
{
    const struct cut *cut = trial->cut;

    await_calm();
    if (cut->party == WORKER)
        set_trap_for_child(cut->step, task_stage->supervisor, cut->n_passes);
    else
        set_trap(cut->step, cut->party == CLIENT ? client : task_stage->supervisor, cut->n_passes);
    if (task_stage->paused)
        resume(task_stage->paused);
    word_add(&task_stage->go, 1);
    if (TASK_PLAY->opens_gate) {
        await_calm();
        open_gates();
    }
    return await_trap();
}

/* Returns once all who can have heard of the death. */
static void strike(void)
{
    struct pids workers = {0};

    /* A successor starts on a timer. */
    if (!(trial->cut->facts & NO_WORKER))
        eventually((workers = living_children(task_stage->supervisor)).count == 1);
    await_calm();
    if (own_scope) {
        bystander = job_submit(own_scope, "succeed");
        await_calm();
    }

    const pid_t pids[] = {
        [CLIENT] = client, [WORKER] = workers.pids[0], [SUPERVISOR] = task_stage->supervisor};

    signal_descendant(pids[trial->victim], SIGKILL);
    eventually(!is_alive(pids[trial->victim]));
    if (trial->victim == SUPERVISOR)
        eventually(all_are_dead(&workers));
    await_calm();
}

static uint32_t count_clients_runs(void)
{
    uint32_t count = 0;

    for (struct job *job = board()->jobs; job < board()->jobs + board()->job_count; job++)
        count += job != bystander ? job->runs : 0;
    return count;
}

static void judge_bystander(void)
{
    if (trial->victim == SUPERVISOR && !bystander->runs)
        expect_unstarted(bystander, LOST("supervisor_lost"));
    else
        expect_job(bystander, SUCCEEDED);
}

static void await_client(void)
{
    word_add(&task_stage->is_over, 1);
    eventually(!is_alive(client));
    expect_that(exit_status_of(client) == (trial->victim == CLIENT ? 128 + SIGKILL : 0),
                "the client failed: %.1500s", read_file(LOG));
}

static void expect_nothing_left(void)
{
    if (!pool_is_of_a_daemon()) {
        eventually(reap_all());
        return;
    }
    if (own_scope) {
        worker_at_first.pid = worker_of(own_scope);
        expect_holdings(worker_at_first);
    }
    eventually(children_of(daemon_at_first.pid).count == (own_scope != NULL));
    expect_holdings(daemon_at_first);
}

static void run(void)
{
    task_stage = map_scratch("stage", sizeof *task_stage);
    start_supervisor();
    start_client();

    /* By a descriptor, since it may have died with the victim. */
    AUTO(close) int stopped = (int)syscall(SYS_pidfd_open, run_to_the_step(), 0);

    expect(stopped >= 0);
    strike();

    uint32_t n_runs = count_clients_runs();

    expect(syscall(SYS_pidfd_send_signal, stopped, SIGCONT, NULL, 0) == 0 || errno == ESRCH);
    if (trial->victim == CLIENT && !TASK_PLAY->kills)
        open_gates();
    if (bystander)
        judge_bystander();
    if (trial->victim == SUPERVISOR && pool_is_of_a_daemon()) {
        tp_scope_free(own_scope);
        await_calm();
        start_supervisor();
    }
    await_client();
    expect_nothing_left();

    /* Nothing starts for a client that the supervisor knows to be dead. */
    if (trial->victim == CLIENT && trial->cut->party != SUPERVISOR)
        expect(count_clients_runs() <= n_runs + !!(trial->cut->facts & TOO_LATE_TO_STOP));
    tp_scope_free(own_scope);
    stop_serving();
}

void add_task_trials(const struct task_play *play, const char *file)
{
    for (const struct cut *cut = play->cuts; cut->step; cut++)
        for (enum party victim = CLIENT; victim <= SUPERVISOR; victim++)
            for (int kind = 0; kind < POOL_KINDS; kind++)
                if (!(cut->facts & kinds[kind].barred_by) &&
                    !(victim == WORKER && (cut->facts & NO_WORKER)))
                    add_trial((struct trial){run, play, cut, victim, kind}, play->name,
                              kinds[kind].name, file);
}
