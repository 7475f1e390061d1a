/* Hosts come, change and go while tasks flow, and every task succeeds. */
#include "tests/remote/jobs.h"

static struct flow {
    tp_scope *scope;
    pthread_t thread;
    _Atomic bool is_over;
    _Atomic uint32_t n_ended;
} flow;

static void *keep_flowing(UNUSED void *unused)
{
    enum {
        IN_FLIGHT = 64
    };

    while (!flow.is_over || flow.n_ended < board()->job_count) {
        if (!flow.is_over && board()->job_count - flow.n_ended < IN_FLIGHT) {
            job_submit(flow.scope, "toil");
        } else if (flow.n_ended < board()->job_count) {
            expect_job(&board()->jobs[flow.n_ended], SUCCEEDED);
            flow.n_ended++;
        }
    }
    return NULL;
}

static void start_flow(struct node *caller)
{
    flow.scope = scope_at(caller);
    flow.thread = start_thread(keep_flowing, NULL);
}

static void end_flow(void)
{
    flow.is_over = true;
    join_thread(flow.thread);
    tp_scope_free(flow.scope);
}

/* Waits for a job that is submitted from now on to run there. */
static void await_flow_to(const struct node *host)
{
    for (const struct job *job = &board()->jobs[board()->job_count];; job++) {
        eventually(job->runs);
        if (is_descendant(job->pid, host->daemon))
            return;
        expect_that(job_number(job) < MAX_JOBS / 2, "no work goes to %s", host->name);
    }
}

static struct node *start_patient_host(const char *name)
{
    struct node *host = new_node(name);

    host->drain = "10m";
    return join_farm(host, export_section(FARM_POOL, 2, ""));
}

FARM_TEST(hosts_join_and_leave_under_load)
{
    struct node *hosts[] = {start_patient_host("one"), start_patient_host("two")};

    start_flow(start_caller("caller", ""));
    for (int i = 0; i < 6; i++) {
        await_flow_to(hosts[i % 2]);
        restart_node(hosts[i % 2], SIGTERM);
    }
    await_flow_to(start_patient_host("three"));
    end_flow();
}

FARM_TEST(the_only_host_may_restart_under_load)
{
    struct node *host = start_patient_host("only");

    start_flow(start_caller("caller", ""));
    for (int i = 0; i < 3; i++) {
        await_flow_to(host);
        restart_node(host, SIGTERM);
    }
    end_flow();
}

FARM_TEST(a_drained_host_gets_no_work_until_it_is_resumed)
{
    struct node *drained = start_patient_host("drained");
    struct node *other = start_patient_host("other");
    struct node *caller = start_caller("caller", "");
    ADMIN *admin = admin_of(drained);

    start_flow(caller);
    await_flow_to(drained);
    expect_ok(tp_admin_drain(admin, FARM_POOL));
    eventually(host_number(caller, drained, "places") < 0);

    uint32_t first = board()->job_count;

    eventually(flow.n_ended >= first + 200);
    expect_equal(count_on(other, &board()->jobs[first], 200), 200);
    expect_ok(tp_admin_resume(admin, FARM_POOL));
    await_flow_to(drained);
    end_flow();
}

FARM_TEST(a_host_is_resized_restarted_and_reloaded_under_load)
{
    struct node *host = start_patient_host("east");
    struct node *caller = start_caller("caller", "");
    ADMIN *admin = admin_of(host);

    start_flow(caller);
    await_flow_to(host);
    expect_ok(tp_admin_resize(admin, FARM_POOL, 4));
    eventually(host_number(caller, host, "places") == 4);
    expect_ok(tp_admin_restart(admin, FARM_POOL));
    await_flow_to(host);
    host->sections = export_section(FARM_POOL, 1, "tasks-per-worker = 3");
    reload_node(host);
    eventually(host_number(caller, host, "places") == 3);
    await_flow_to(host);
    end_flow();
}

FARM_TEST(a_reload_begins_and_ends_an_export_under_load)
{
    struct node *fickle = start_patient_host("fickle");
    const char *exported = fickle->sections;
    const char *rest = strchr(strstr(exported, "export ="), '\n');
    const char *others[] = {format("[pool " FARM_POOL "]%s", rest), ""};

    start_patient_host("steady");
    start_flow(start_caller("caller", ""));
    for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
        await_flow_to(fickle);

        pid_t bridge = bridge_of(fickle);

        fickle->sections = others[i];
        reload_node(fickle);
        eventually(!is_alive(bridge));
        fickle->sections = exported;
        reload_node(fickle);
    }
    await_flow_to(fickle);
    end_flow();
}

/* Another spelling of the server's address needs a new bridge. */
FARM_TEST(a_reload_moves_either_end_to_another_server_under_load)
{
    struct node *nodes[] = {start_patient_host("east"), start_caller("caller", "")};

    start_flow(nodes[1]);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
        await_flow_to(nodes[0]);

        pid_t bridge = bridge_of(nodes[i]);

        nodes[i]->url = format("%s %s", nodes[i]->url, nodes[i]->url);
        reload_node(nodes[i]);
        eventually(!is_alive(bridge));
    }
    await_flow_to(nodes[0]);
    end_flow();
}

FARM_TEST(a_reload_that_changes_nothing_keeps_the_bridges)
{
    struct node *nodes[] = {start_patient_host("east"), start_caller("caller", "")};
    SCOPE *scope = scope_at(nodes[1]);
    struct job *job = job_start(scope, "obey");

    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
        pid_t bridge = bridge_of(nodes[i]);

        reload_node(nodes[i]);
        expect_reach(scope, nodes[0]);
        expect_equal(bridge_of(nodes[i]), bridge);
    }
    job_proceed(job);
    expect_job(job, SUCCEEDED);
}

FARM_TEST(a_host_that_is_leaving_finishes_its_task_and_takes_no_other)
{
    struct node *leaving = start_patient_host("leaving");
    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);
    struct job *job = job_start(scope, "obey");

    eventually(host_number(caller, leaving, "ours") == 1);
    signal_descendant(leaving->daemon, SIGTERM);
    eventually(host_number(caller, leaving, "ours") < 0);

    struct job *next = job_submit(scope, "succeed");
    struct node *successor = start_patient_host("successor");

    expect_job(next, SUCCEEDED);
    expect(host_of(next) == successor);
    job_proceed(job);
    expect_job(job, SUCCEEDED);
    expect_equal(exit_status_of(leaving->daemon), 0);
    leaving->daemon = 0;
}

FARM_TEST(the_caller_the_host_and_the_server_may_start_in_that_order)
{
    struct node *caller = new_node("caller");
    struct node *host = new_node("east");

    kill_server();
    caller->sections = remote_section(FARM_POOL, "");
    host->sections = export_section(FARM_POOL, 1, "");
    start_node(caller);

    SCOPE *scope = scope_at(caller);
    struct job *job = job_submit(scope, "succeed");

    start_node(host);
    await_links(host, "down");
    start_server("");
    expect_job(job, SUCCEEDED);
}

LEASE_TEST(with_no_host_a_task_is_lost_after_a_lease_or_meets_its_deadline)
{
    tp_pool *pool = attach_at(start_caller("caller", ""), FARM_POOL);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *lost = job_submit(scope, "succeed");
    SCOPE *brief = collectall(pool, 10L * MOMENT_MS);
    struct job *late = job_submit(brief, "succeed");

    expect_unstarted(late, PAST_DEADLINE);
    expect_unstarted(lost, NO_HOSTS);
    expect_text(message_of(lost->task), FARM_SUBJECT);
    start_host("east", 1, "");
    eventually(state_of(job_submit(scope, "succeed")->task) == TP_SUCCEEDED);
    expect_equal(lost->runs + late->runs, 0);
}

/* The running task keeps the session open, and the stream of tasks leaves no pause. */
LEASE_TEST(tasks_are_lost_while_the_only_host_is_drained_and_no_longer_once_it_is_resumed)
{
    struct node *host = start_host("east", 2, "");
    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);
    struct job *running = job_start(scope, "obey");
    ADMIN *admin = admin_of(host);

    expect_ok(tp_admin_drain(admin, FARM_POOL));
    expect_unstarted(job_submit(scope, "succeed"), NO_HOSTS);
    expect_ok(tp_admin_resume(admin, FARM_POOL));
    eventually(state_of(job_submit(scope, "succeed")->task) == TP_SUCCEEDED);
    expect_jobs(submit_jobs(scope, "toil", 20), 20, SUCCEEDED);
    job_proceed(running);
    expect_job(running, SUCCEEDED);
}

LEASE_TEST(a_pool_that_is_not_exported_cannot_be_reached)
{
    const char *secret = strchr(strstr(export_section("secret", 1, ""), "export ="), '\n');
    struct node *host = join_farm(
        new_node("east"), format("%s[pool secret]%s", export_section(FARM_POOL, 1, ""), secret));
    struct node *caller =
        join_farm(new_node("caller"),
                  format("%s%s[pool bare]\nremote = secret\n[pool above]\nremote = farm\n",
                         remote_section(FARM_POOL, ""), remote_section("secret", "")));
    const char *names[] = {"secret", "bare", "above"};
    tp_scope *scopes[ARRAY_SIZE(names)];
    SCOPE *near = collectall(attach_at(host, "secret"), TP_FOREVER);
    SCOPE *far = scope_at(caller);

    for (size_t i = 0; i < ARRAY_SIZE(names); i++)
        job_submit(scopes[i] = collectall(attach_at(caller, names[i]), TP_FOREVER), "succeed");
    expect_job(job_submit(near, "succeed"), SUCCEEDED);
    expect_reach(far, host);
    for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
        expect_unstarted(&board()->jobs[i], NO_HOSTS);
        tp_scope_free(scopes[i]);
    }
}
