/* In a named pool no task waits while a worker is idle, wherever the others are held up. A client
 * that is neglected calls again, which would hide a lost call. So these stop when they have
 * submitted. */
#include "tests/fault/steps/garble.h"
#include "tests/fault/steps/trap.h"

struct mute {
    pid_t pid;
    board_word n_orders;
    const char *target;
    tp_state state; /* of its last job */
};

static void be_mute(struct mute *client)
{
    tp_scope *scope = new_remote_client();

    for (;; client->n_orders = 0) {
        await_word(&client->n_orders);

        struct job *job = job_hold(scope, client->target, NULL);

        (void)raise(SIGSTOP);
        client->state = state_of(job->task);
    }
}

static struct mute *start_mute(const char *target)
{
    static int count;
    struct mute *client = map_scratch(format("mute-%d", count++), sizeof *client);

    client->target = target;

    pid_t pid = fork();

    expect(pid >= 0);
    if (pid == 0)
        be_mute(client);
    client->pid = pid;
    await_calm();
    return client;
}

/* Its gate is shut. */
static struct job *have_submitted(struct mute *client)
{
    struct job *job = &board()->jobs[board()->job_count];

    word_add(&client->n_orders, 1);
    await_calm();
    return job;
}

static void let_finish(struct mute *client, struct job *job)
{
    await_word(&job->runs);
    job_proceed(job);
    resume(client->pid);
    eventually(client->n_orders == 0);
    expect_equal(client->state, TP_SUCCEEDED);
    await_calm();
}

/* The worker then shows itself awake at that client's lane, which has no task. */
static pid_t stop_worker_after_a_task_of(struct mute *client)
{
    struct job *job = have_submitted(client);

    await_word(&job->runs);
    set_trap("publish.let_go", job->pid, 0);
    let_finish(client, job);
    return await_trap();
}

NAMED_TEST(a_worker_that_was_woken_for_one_lane_and_serves_another_wakes_the_next)
{
    SCOPE *scope = serve_own_pool(2, "");
    struct mute *first = start_mute("succeed");
    struct mute *second = start_mute("succeed");

    /* The first calls, but wakes nobody. */
    set_trap("hall.called", first->pid, 0);

    struct job *jobs[] = {have_submitted(first), have_submitted(second)};

    expect_equal(await_trap(), first->pid);
    await_word(&jobs[0]->runs);
    let_finish(second, jobs[1]);
    job_proceed(jobs[0]);
    kill_peer(first->pid);
    kill_peer(second->pid);
}

NAMED_TEST(a_worker_that_turns_away_from_a_client_who_counted_on_it_calls_another)
{
    SCOPE *scope = serve_own_pool(2, "");
    struct mute *client = start_mute("succeed");
    pid_t worker = stop_worker_after_a_task_of(client);

    /* The other worker has done with the client's first call, and is busy. */
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    await_calm();

    struct job *earlier = job_start(scope, "succeed");
    struct job *later = job_hold(scope, "succeed", NULL);
    struct job *uncalled = have_submitted(client);

    resume(worker);
    await_calm();
    job_proceed(earlier);
    await_word(&later->runs);
    let_finish(client, uncalled);
    job_proceed(later);
    kill_peer(client->pid);
}

NAMED_TEST(a_worker_that_is_dismissed_while_a_client_counts_on_it_calls_its_successor)
{
    SCOPE *scope = serve_own_pool(1, "");
    struct mute *client = start_mute("succeed");
    pid_t worker = stop_worker_after_a_task_of(client);

    reload_pool(1, with_own_program("environment = AGE=2"));
    expect(worker_of(scope) != worker);
    await_calm();

    struct job *uncalled = have_submitted(client);

    resume(worker);
    let_finish(client, uncalled);
    kill_peer(client->pid);
}

/* It parks, and then keeps its thread until the job's gate opens. */
TARGET(park_and_hog)
{
    expect_ok(pass_turnstile(turnstile_of(context)));
    return tp_value_new_integer(job_number(job_arrive(request)), result);
}

DEFINE_NAMED_TEST(no_client_counts_on_a_worker_that_has_another_clients_parked_task, 1,
                  NAMED_LIGHT_PROCESSES)
{
    SCOPE *scope = serve_own_pool(2, "");
    TURNSTILE *turnstile = open_turnstile();
    struct mute *client = start_mute("succeed");
    pid_t spare = living_children(named_daemon).pids[0];

    stop_descendant(spare);

    struct job *hog = job_hold(scope, "park_and_hog", NULL);

    await_calm();
    let_finish(client, have_submitted(client));
    resume(spare);
    expect_ok(tp_channel_send(turnstile, NULL, 0));
    await_word(&hog->runs);
    await_calm();
    let_finish(client, have_submitted(client));
    job_proceed(hog);
    expect_job(hog, SUCCEEDED);
    kill_peer(client->pid);
}

/* ---- a worker that one client has condemned while it is busy for another ---- */

TARGET(note_entry)
{
    job_arrive(request);
    garble_aim_at(context);
    return TP_OK;
}

TARGET(garble_entry)
{
    garble();
    return tp_value_new_integer(job_number(job_arrive(request)), result);
}

struct condemnation {
    struct mute *accuser;
    struct job *busy;
};

static struct condemnation have_worker_condemned(tp_scope *other)
{
    struct mute *accuser = start_mute("note_entry");
    struct job *garbled = have_submitted(accuser);

    await_word(&garbled->runs);

    struct job *busy = job_hold(other, "garble_entry", NULL);

    job_proceed(garbled);
    await_word(&busy->runs);
    resume(accuser->pid);
    await_calm();
    return (struct condemnation){accuser, busy};
}

static void expect_end_of(struct condemnation condemnation)
{
    job_proceed(condemnation.busy);
    expect_job(condemnation.busy, SUCCEEDED);
    eventually(condemnation.accuser->n_orders == 0);
    expect_equal(condemnation.accuser->state, TP_OUTCOME_UNKNOWN);
    kill_peer(condemnation.accuser->pid);
}

NAMED_TEST(a_condemned_worker_has_a_successor_at_once_up_to_twice_the_workers)
{
    SCOPE *scope = serve_own_pool(1, "");
    struct condemnation first = have_worker_condemned(scope);

    expect(worker_of(scope) != first.busy->pid);

    struct condemnation second = have_worker_condemned(scope);

    await_stillness(100);
    expect_equal(living_children(named_daemon).count, 2);
    expect_end_of(first);
    expect_end_of(second);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    eventually(children_of(named_daemon).count == 1);
}
