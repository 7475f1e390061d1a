/* The link between a node and the server drops a message, stalls or is cut. */
#include "tests/remote/jobs.h"
#include "tests/remote/relay.h"

#define MARK "the one that springs the trap"

enum {
    SMALL = 100,
    PAST_THE_WINDOW = 5 << 20, /* more than a session sends ahead */
};

enum side {
    HOST_SIDE,
    CALLER_SIDE,
};

static const enum side sides[] = {HOST_SIDE, CALLER_SIDE};

/* The four stretches of a task's way there and back. */
static const struct stretch {
    enum side side;
    enum way way;
    bool has_run;
} stretches[] = {
    {CALLER_SIDE, TO_SERVER, false},
    {HOST_SIDE, FROM_SERVER, false},
    {HOST_SIDE, TO_SERVER, true},
    {CALLER_SIDE, FROM_SERVER, true},
};

static struct node *host, *caller;

static tp_scope *set_scene(enum side side, uint32_t workers)
{
    host = new_node("east");
    caller = new_node("caller");
    start_relay(side == HOST_SIDE ? host : caller);
    join_farm(host, export_section(FARM_POOL, workers, ""));
    join_farm(caller, remote_section(FARM_POOL, ""));
    return scope_at(caller);
}

static void expect_recovery(tp_scope *scope)
{
    eventually(state_of(job_submit(scope, "succeed")->task) == TP_SUCCEEDED);
    end_relay();
}

/* A task is sent again only where its host could say that it had not arrived. */
static void expect_unknown_or_run_once(const struct job *job, size_t size, bool may_succeed)
{
    if (may_succeed && state_of(job->task) == TP_SUCCEEDED)
        expect_carried(job, size);
    else
        expect_job(job, HOST_LOST);
}

static void lose_a_message(const struct stretch *stretch, enum mishap mishap)
{
    SCOPE *scope = set_scene(stretch->side, 2);
    struct job *bystander = job_start(scope, "obey");

    set_trap(stretch->way, MARK, mishap);

    struct job *job = job_carry(scope, SMALL, MARK);

    await_trap(stretch->way);
    expect_job(bystander, HOST_LOST);
    await_word(&bystander->saw_stop);
    resume_relay();
    expect_unknown_or_run_once(job, SMALL, !stretch->has_run);
    expect(job->runs || !stretch->has_run);
    expect_recovery(scope);
}

LEASE_TEST_EACH(a_dropped_message_ends_its_session, stretches)
{
    lose_a_message(&stretches[round], DROP);
}

LEASE_TEST_EACH(a_cut_in_the_midst_of_a_task_ends_its_session, stretches)
{
    lose_a_message(&stretches[round], CUT);
}

LEASE_TEST_EACH(a_stall_of_one_way_ends_the_session_at_both_ends, stretches)
{
    lose_a_message(&stretches[round], STALL);
}

FARM_TEST_EACH(a_stall_within_the_lease_costs_nothing, stretches)
{
    SCOPE *scope = set_scene(stretches[round].side, 2);

    set_trap(stretches[round].way, MARK, STALL);

    struct job *job = job_carry(scope, SMALL, MARK);
    struct job *behind = submit_jobs(scope, "succeed", 100);

    await_trap(stretches[round].way);
    expect_error(tp_task_wait(job->task, 200, NULL), TP_TIMEOUT, "");
    resume_relay();
    expect_carried(job, SMALL);
    expect_jobs(behind, 100, SUCCEEDED);
    end_relay();
}

/* The bytes that follow the gap must not be taken for the ones that are missing. */
LEASE_TEST_EACH(a_gap_inside_a_large_value_corrupts_nothing, stretches)
{
    SCOPE *scope = set_scene(stretches[round].side, 2);
    struct job *jobs[4];

    set_trap(stretches[round].way, MARK, DROP);
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        jobs[i] = job_carry(scope, MIB, i == 0 ? MARK : "");
    await_trap(stretches[round].way);
    for (size_t i = 0; i < ARRAY_SIZE(jobs); i++)
        expect_unknown_or_run_once(jobs[i], MIB, i > 0 || !stretches[round].has_run);
    expect_recovery(scope);
}

LEASE_TEST_EACH(a_link_that_stays_cut_loses_what_waits, sides)
{
    SCOPE *scope = set_scene(sides[round], 1);
    struct job *running = job_start(scope, "obey");
    struct job *queued = job_submit(scope, "succeed");

    cut_relay();
    await_links(sides[round] == HOST_SIDE ? host : caller, "down");
    expect_job(running, HOST_LOST);
    expect_unstarted(queued, NO_HOSTS);
    await_word(&running->saw_stop);
    mend_relay();
    expect_recovery(scope);
    expect_equal(queued->runs, 0);
}

LEASE_TEST_EACH(a_task_said_to_be_lost_does_not_start_when_a_stalled_link_wakes, sides)
{
    SCOPE *scope = set_scene(sides[round], 1);

    stall_relay();

    struct job *job = job_submit(scope, "succeed");

    expect_unstarted(job, NO_HOSTS);
    resume_relay();
    expect_recovery(scope);
    expect_equal(job->runs, 0);
}

/* The host that stalls has been sent only as much as it gave credit for. */
LEASE_TEST(a_task_whose_host_is_lost_before_its_commit_runs_on_another)
{
    SCOPE *scope = set_scene(HOST_SIDE, 1);

    set_trap(FROM_SERVER, "carry", STALL);

    struct job *job = job_carry(scope, PAST_THE_WINDOW, "");

    await_trap(FROM_SERVER);

    struct node *other = start_host("west", 1, "");

    expect_carried(job, PAST_THE_WINDOW);
    expect(host_of(job) == other);
    resume_relay();
    expect_reach(scope, host);
    end_relay();
}

LEASE_TEST(with_no_other_host_a_task_that_was_not_committed_is_lost)
{
    SCOPE *scope = set_scene(HOST_SIDE, 1);

    set_trap(FROM_SERVER, "carry", STALL);

    struct job *job = job_carry(scope, PAST_THE_WINDOW, "");

    await_trap(FROM_SERVER);
    expect_unstarted(job, NO_HOSTS);
    resume_relay();
    expect_recovery(scope);
    expect_equal(job->runs, 0);
}

FARM_TEST(a_task_may_be_cancelled_while_it_is_being_sent)
{
    SCOPE *scope = set_scene(HOST_SIDE, 1);

    set_trap(FROM_SERVER, "carry", STALL);

    struct job *job = job_carry(scope, PAST_THE_WINDOW, "");

    await_trap(FROM_SERVER);
    expect_ok(tp_task_cancel(job->task, NULL));
    let_time_pass(MOMENT_MS);
    resume_relay();
    expect_job(job, CANCELLED);
    expect_recovery(scope);
}

FARM_TEST(callers_share_a_small_host_that_is_far_away)
{
    enum {
        EACH = 5
    };
    SCOPE *first = set_scene(HOST_SIDE, 1);
    SCOPE *second = scope_at(start_caller("second", ""));

    set_latency(60);

    struct job *jobs = submit_jobs(first, "succeed", EACH);

    submit_jobs(second, "succeed", EACH);
    expect_jobs(jobs, 2L * EACH, SUCCEEDED);
    end_relay();
}

static void start_clustered(const struct port *own, const struct port *peer)
{
    start_server(format("cluster { name: farm, listen: \"127.0.0.1:%u\", routes: [\"%s\"] }",
                        ntohs(own->address.sin_port), url_of(peer)));
}

FARM_TEST(a_caller_reaches_a_host_on_another_server_of_a_cluster)
{
    struct port routes[] = {reserve_port(), reserve_port()};

    kill_server();
    start_clustered(&routes[0], &routes[1]);
    host = start_host("east", 2, "");

    struct server hosts_server = server;

    server.port = reserve_port();
    start_clustered(&routes[1], &routes[0]);

    SCOPE *scope = scope_at(start_caller("caller", ""));

    expect_carried(job_carry(scope, PAST_THE_WINDOW, ""), PAST_THE_WINDOW);
    expect_jobs(submit_jobs(scope, "succeed", 100), 100, SUCCEEDED);
    signal_descendant(hosts_server.pid, SIGKILL);
    release_port(&hosts_server.port);
    for (size_t i = 0; i < ARRAY_SIZE(routes); i++)
        release_port(&routes[i]);
}

FARM_TEST(nodes_turn_to_their_next_server)
{
    struct port first = server.port;
    struct port next = reserve_port();

    host = new_node("east");
    caller = new_node("caller");
    host->url = caller->url = format("%s %s", url_of(&first), url_of(&next));
    join_farm(host, export_section(FARM_POOL, 1, ""));

    SCOPE *scope = scope_at(join_farm(caller, remote_section(FARM_POOL, "")));
    struct job *job = job_start(scope, "obey");

    kill_server();
    server.port = next;
    start_server("");
    expect_job(job, HOST_LOST);
    expect_reach(scope, host);
    release_port(&first);
}
