/* Each process on the way is killed or stopped, while two hosts run a job each and a third waits.
 */
#include "tests/remote/jobs.h"

static const int blows[] = {SIGKILL, SIGSTOP};

static struct node *east, *west, *caller;
static struct job *on_east, *on_west, *queued;

static tp_scope *set_scene(void)
{
    east = start_host("east", 1, "admission = 1");
    west = start_host("west", 1, "admission = 1");
    caller = start_caller("caller", "");

    tp_scope *scope = scope_at(caller);

    on_east = start_on(east, scope);
    on_west = start_on(west, scope);
    queued = job_submit(scope, "succeed");
    return scope;
}

static void strike(pid_t pid, int signal_number)
{
    if (signal_number == SIGSTOP)
        stop_descendant(pid);
    else
        signal_descendant(pid, signal_number);
}

static struct pids processes_of(const struct node *node)
{
    struct pids all = children_of(node->daemon);

    all.pids[all.count++] = node->daemon;
    return all;
}

static void strike_all(struct pids processes, int signal_number)
{
    for (size_t i = processes.count; i-- > 0;)
        strike(processes.pids[i], signal_number);
}

/* The daemon comes last, as it may kill a bridge that has been silent. */
static void resume_all(struct pids processes)
{
    for (size_t i = 0; i < processes.count; i++)
        signal_descendant(processes.pids[i], SIGCONT);
}

static void expect_only_east_to_be_lost(void)
{
    expect_job(on_east, HOST_LOST);
    expect_from(on_east, east);
    job_proceed(on_west);
    expect_job(on_west, SUCCEEDED);
    expect_job(queued, SUCCEEDED);
}

static void expect_no_harm(void)
{
    job_proceed(on_east);
    job_proceed(on_west);
    expect_job(on_east, SUCCEEDED);
    expect_job(on_west, SUCCEEDED);
    expect_job(queued, SUCCEEDED);
}

static void await_both_stops(void)
{
    await_word(&on_east->saw_stop);
    await_word(&on_west->saw_stop);
}

static void expect_full_service(tp_scope *scope)
{
    expect_reach(scope, east);
    expect_reach(scope, west);
}

LEASE_TEST(a_killed_host_costs_only_the_task_that_it_ran)
{
    SCOPE *scope = set_scene();
    struct pids children = children_of(east->daemon);

    end_node(east, SIGKILL);
    expect_only_east_to_be_lost();
    eventually(all_are_dead(&children));
    start_node(east);
    expect_full_service(scope);
}

LEASE_TEST_EACH(a_hosts_bridge_is_replaced_and_its_task_cancelled, blows)
{
    SCOPE *scope = set_scene();
    pid_t bridge = bridge_of(east);

    east->is_harmed = true;
    strike(bridge, blows[round]);
    expect_only_east_to_be_lost();
    await_word(&on_east->saw_stop);
    eventually(!is_alive(bridge));
    expect_full_service(scope);
    expect_equal(count_restarts(east), 1);
}

LEASE_TEST(a_host_that_wakes_after_its_lease_cancels_its_task_and_serves_again)
{
    SCOPE *scope = set_scene();
    struct pids processes = processes_of(east);

    east->is_harmed = true;
    strike_all(processes, SIGSTOP);
    expect_only_east_to_be_lost();
    resume_all(processes);
    await_word(&on_east->saw_stop);
    expect_full_service(scope);
}

static struct node **const supervisors[] = {&east, &caller};

/* No task passes through one. */
FARM_TEST_EACH(a_stopped_supervisor_holds_up_no_task, supervisors)
{
    SCOPE *scope = set_scene();
    pid_t daemon = (*supervisors[round])->daemon;

    stop_descendant(daemon);
    expect_no_harm();
    signal_descendant(daemon, SIGCONT);
    expect_full_service(scope);
}

/* It could kill no task any more. */
LEASE_TEST(a_host_whose_supervisor_stays_stopped_gives_up_its_task)
{
    SCOPE *scope = set_scene();

    east->is_harmed = true;
    stop_descendant(east->daemon);
    expect_only_east_to_be_lost();
    expect_text(message_of(on_east->task), "its daemon has stopped");
    signal_descendant(east->daemon, SIGCONT);
    await_word(&on_east->saw_stop);
    expect_full_service(scope);
}

FARM_TEST(a_pause_within_the_lease_costs_nothing)
{
    SCOPE *scope = set_scene();
    struct pids paused = {3, {bridge_of(east), bridge_of(caller), server.pid}};

    for (size_t i = 0; i < paused.count; i++) {
        stop_descendant(paused.pids[i]);
        let_time_pass(300);
        signal_descendant(paused.pids[i], SIGCONT);
    }
    expect_no_harm();
    expect_full_service(scope);
}

LEASE_TEST(the_work_of_a_killed_caller_is_cancelled)
{
    SCOPE *scope = set_scene();

    end_node(caller, SIGKILL);
    expect_job(on_east, UNKNOWN("supervisor_lost"));
    expect_job(on_west, UNKNOWN("supervisor_lost"));
    expect_unstarted(queued, LOST("supervisor_lost"));
    await_both_stops();
    start_node(caller);

    SCOPE *successor = scope_at(caller);

    expect_full_service(successor);
    expect_equal(queued->runs, 0);
}

LEASE_TEST(the_work_of_a_stopped_caller_ends_with_its_lease)
{
    SCOPE *scope = set_scene();
    struct pids processes = processes_of(caller);

    caller->is_harmed = true;
    strike_all(processes, SIGSTOP);
    await_both_stops();

    SCOPE *other = scope_at(start_caller("other", ""));

    expect_full_service(other);
    resume_all(processes);
    expect_equal(state_of(on_east->task), TP_OUTCOME_UNKNOWN);
    expect_equal(state_of(on_west->task), TP_OUTCOME_UNKNOWN);
    expect_job(queued, SUCCEEDED);
    expect_full_service(scope);
}

LEASE_TEST_EACH(a_callers_bridge_is_replaced_and_its_queue_kept, blows)
{
    SCOPE *scope = set_scene();

    caller->is_harmed = true;
    strike(bridge_of(caller), blows[round]);
    expect_equal(state_of(on_east->task), TP_OUTCOME_UNKNOWN);
    expect_equal(state_of(on_west->task), TP_OUTCOME_UNKNOWN);
    expect(said_to_have_started(on_east->task) && said_to_have_started(on_west->task));
    await_both_stops();
    expect_job(queued, SUCCEEDED);
    expect_full_service(scope);
    expect_equal(count_restarts(caller), 1);
}

static void be_a_client(void)
{
    caller->runtime = NULL;

    tp_scope *scope = scope_at(caller);

    job_start(scope, "obey");
    job_submit(scope, "succeed");
}

FARM_TEST(the_work_of_a_killed_client_is_cancelled_at_once)
{
    east = start_host("east", 2, "admission = 2");
    caller = start_caller("caller", "");

    SCOPE *scope = scope_at(caller);
    struct job *bystander = job_start(scope, "obey");
    struct job *running = bystander + 1;
    pid_t client = fork_lingering(be_a_client);

    signal_descendant(client, SIGKILL);
    await_word(&running->saw_stop);
    expect_reach(scope, east);
    expect_equal(running[1].runs, 0);
    job_proceed(bystander);
    expect_job(bystander, SUCCEEDED);
}

FARM_TEST(a_caller_that_shuts_down_stops_its_work_at_once)
{
    SCOPE *scope = set_scene();

    end_node(caller, SIGTERM);
    await_both_stops();
    expect_job(on_east, SHUT_DOWN);
    expect_job(on_west, SHUT_DOWN);
    expect_unstarted(queued, SHUT_DOWN);
}

FARM_TEST(a_host_that_shuts_down_with_no_drain_closes_the_task_that_it_ran)
{
    SCOPE *scope = set_scene();

    end_node(east, SIGTERM);
    expect_job(on_east, SHUT_DOWN);
    expect_from(on_east, east);
    expect(on_east->saw_stop);
    job_proceed(on_west);
    expect_job(on_west, SUCCEEDED);
    expect_job(queued, SUCCEEDED);
}

LEASE_TEST_EACH(without_the_server_what_ran_is_unknown_and_what_waited_is_lost, blows)
{
    SCOPE *scope = set_scene();

    if (blows[round] == SIGKILL)
        kill_server();
    else
        stop_descendant(server.pid);
    expect_job(on_east, HOST_LOST);
    expect_job(on_west, HOST_LOST);
    expect_unstarted(queued, NO_HOSTS);
    await_both_stops();
    if (blows[round] == SIGKILL)
        start_server("");
    else
        signal_descendant(server.pid, SIGCONT);
    eventually(state_of(job_submit(scope, "succeed")->task) == TP_SUCCEEDED);
    expect_full_service(scope);
    expect_equal(queued->runs, 0);
}

FARM_TEST(what_waits_outlasts_a_restart_of_the_server)
{
    SCOPE *scope = set_scene();

    kill_server();
    expect_job(on_east, HOST_LOST);
    expect_job(on_west, HOST_LOST);
    await_both_stops();
    await_links(caller, "down");
    start_server("");
    expect_job(queued, SUCCEEDED);
    expect_full_service(scope);
}

LEASE_TEST(a_lost_host_trips_fail_fast_on_the_others)
{
    east = start_host("east", 1, "");
    west = start_host("west", 1, "");

    SCOPE *scope = failfast(attach_at(start_caller("caller", ""), FARM_POOL), TP_FOREVER);

    on_east = start_on(east, scope);
    on_west = start_on(west, scope);
    east->is_harmed = true;
    signal_descendant(bridge_of(east), SIGKILL);
    await_word(&on_west->saw_stop);
    expect_job(on_west, CANCELLED_BY_SIBLING);
    expect_error(tp_scope_finish(scope), TP_TASK_FAILURE, "east");
}

LEASE_TEST(a_cancel_that_came_first_decides_the_state_when_the_host_is_lost)
{
    SCOPE *scope = set_scene();
    pid_t bridge = bridge_of(east);

    east->is_harmed = true;
    stop_descendant(bridge);
    expect_ok(tp_task_cancel(on_east->task, NULL));
    signal_descendant(bridge, SIGKILL);
    expect_job(on_east, CANCELLED);
}
