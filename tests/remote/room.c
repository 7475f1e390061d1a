/* Work goes to the hosts that have room for it, and a host shares its room among its callers. */
#include "tests/remote/jobs.h"
#include "tests/system/harness/fibers.h"

static size_t count_ended(const struct job *first, size_t count)
{
    size_t ended = 0;

    for (size_t i = 0; i < count; i++)
        ended += has_ended(first[i].task);
    return ended;
}

FARM_TEST(every_place_on_every_host_is_used_and_the_rest_is_queued)
{
    struct node *hosts[] = {start_host("one", 1, ""), start_host("two", 2, "kind = threads"),
                            start_host("six", 2, "tasks-per-worker = 3")};
    const size_t places[] = {1, 2, 6};
    struct node *caller = start_caller("caller", "");
    tp_pool *pool = attach_at(caller, FARM_POOL);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *jobs = submit_jobs(scope, "doze", 12);

    await_jobs(jobs, 9);
    for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
        expect_equal(count_on(hosts[i], jobs, 12), places[i]);
        eventually(host_number(caller, hosts[i], "running") == (int64_t)places[i]);
        expect_equal(host_number(caller, hosts[i], "places"), places[i]);
        expect_equal(host_number(caller, hosts[i], "ours"), places[i]);
    }
    expect_equal(tp_pool_running(pool), 9);
    expect_equal(tp_pool_queued(pool), 3);
}

FARM_TEST(nothing_waits_behind_a_busy_host)
{
    struct node *busy = start_host("busy", 2, "");
    SCOPE *scope = scope_at(start_caller("caller", ""));

    start_on(busy, scope);
    start_on(busy, scope);
    start_host("free", 1, "");
    expect_jobs(submit_jobs(scope, "succeed", 100), 100, SUCCEEDED);
}

/* A burst from a host with many places earns it a backlog, which then finds those places taken. */
FARM_TEST(a_host_hands_back_what_it_cannot_start)
{
    enum {
        PLACES = 64
    };
    struct node *east = start_host("east", 1, "tasks-per-worker = 64");
    SCOPE *scope = scope_at(start_caller("caller", "admission = 4096"));

    submit_jobs(scope, "succeed", 20L * PLACES);

    struct job *blockers = submit_jobs(scope, "doze", PLACES);
    struct job *behind = submit_jobs(scope, "succeed", 3L * PLACES);

    await_jobs(blockers, PLACES);
    expect_equal(count_on(east, blockers, PLACES), PLACES);
    start_host("west", 1, "tasks-per-worker = 64");
    expect_jobs(behind, 3L * PLACES, SUCCEEDED);
}

FARM_TEST(a_stopped_host_takes_no_more_than_its_room)
{
    enum {
        ROOM = 3,
        JOBS = 100,
    };
    struct node *stopped = start_host("stopped", ROOM, "admission = 3");
    SCOPE *scope = scope_at(start_caller("caller", ""));
    pid_t bridge = bridge_of(stopped);

    start_host("healthy", 1, "");
    expect_reach(scope, stopped);
    stop_descendant(bridge);

    struct job *jobs = submit_jobs(scope, "succeed", JOBS);

    eventually(count_ended(jobs, JOBS) >= JOBS - ROOM);
    signal_descendant(bridge, SIGCONT);
    expect_jobs(jobs, JOBS, SUCCEEDED);
    ck_assert_uint_le(count_on(stopped, jobs, JOBS), ROOM);
}

/* The server gives each offer to any member of the group, even one that never reads. */
FARM_TEST(hosts_that_were_stopped_while_idle_take_nothing)
{
    struct pids bridges = {0};

    for (; bridges.count < 3; bridges.count++) {
        bridges.pids[bridges.count] = bridge_of(start_host(format("h%zu", bridges.count), 4, ""));
        stop_descendant(bridges.pids[bridges.count]);
    }

    struct node *healthy = start_host("healthy", 1, "");
    SCOPE *scope = scope_at(start_caller("caller", ""));
    struct job *jobs = submit_jobs(scope, "succeed", 50);

    expect_jobs(jobs, 50, SUCCEEDED);
    expect_equal(count_on(healthy, jobs, 50), 50);
    for (size_t i = 0; i < bridges.count; i++)
        signal_descendant(bridges.pids[i], SIGCONT);
}

FARM_TEST(a_host_whose_workers_are_stopped_takes_no_more_than_its_room)
{
    enum {
        JOBS = 100
    };
    struct node *slow = start_host("slow", 1, "");
    SCOPE *scope = scope_at(start_caller("caller", ""));

    expect_reach(scope, slow);

    pid_t worker = board()->jobs[0].pid;

    stop_descendant(worker);
    start_host("healthy", 1, "");

    struct job *jobs = submit_jobs(scope, "succeed", JOBS);

    eventually(count_ended(jobs, JOBS) >= JOBS - 1);
    signal_descendant(worker, SIGCONT);
    expect_jobs(jobs, JOBS, SUCCEEDED);
}

static struct job *hold_jobs(tp_scope *scope, size_t count)
{
    struct job *first = &board()->jobs[board()->job_count];

    for (size_t i = 0; i < count; i++)
        job_hold(scope, "obey", NULL);
    return first;
}

/* NULL unless one has arrived at its gate. */
static struct job *find_running(void)
{
    for (struct job *job = board()->jobs; job < board()->jobs + board()->job_count; job++)
        if (job->runs && job->held)
            return job;
    return NULL;
}

FARM_TEST(two_callers_take_turns_at_a_host_with_one_place)
{
    enum {
        EACH = 60
    };
    struct node *host = start_host("small", 1, "");
    SCOPE *early = scope_at(start_caller("early", ""));
    SCOPE *late = scope_at(start_caller("late", ""));
    size_t n_early = 0;

    await_word(&hold_jobs(early, EACH)->runs);

    struct job *first_late = hold_jobs(late, EACH);

    eventually(link_number(host, "sessions") == 2);
    for (size_t turn = 0; turn < EACH; turn++) {
        struct job *job;

        eventually((job = find_running()));
        n_early += job < first_late;
        let_time_pass(10);
        job_proceed(job);
    }
    expect_that(n_early >= EACH / 3 && n_early <= 2 * EACH / 3, "one had %zu turns of %d", n_early,
                EACH);
}

static _Atomic bool is_over;

static void *keep_busy(void *scope)
{
    for (int n_out = 0; !is_over; n_out++) {
        submit(scope, "echo", NULL);
        if (n_out >= 8)
            expect_ok(tp_task_release(next_of(scope)));
    }
    return NULL;
}

/* The room that it was granted must still be its own when its last byte arrives. */
FARM_TEST(a_large_request_gets_its_turn_at_a_host_that_another_caller_keeps_busy)
{
    start_host("small", 1, "admission = 1");

    SCOPE *busy = scope_at(start_caller("busy", ""));
    SCOPE *heavy = scope_at(start_caller("heavy", ""));

    expect_job(job_submit(busy, "succeed"), SUCCEEDED);

    pthread_t thread = start_thread(keep_busy, busy);

    expect_carried(job_carry(heavy, 12 * MIB, ""), 12 * MIB);
    is_over = true;
    join_thread(thread);
}

FARM_TEST(an_idle_caller_keeps_no_room_from_another)
{
    start_host("small", 2, "");

    SCOPE *idle = scope_at(start_caller("idle", ""));
    SCOPE *busy = scope_at(start_caller("busy", ""));

    expect_jobs(submit_jobs(idle, "succeed", 50), 50, SUCCEEDED);
    job_start(busy, "obey");
    job_start(busy, "obey");
}

LEASE_TEST(a_full_host_keeps_waiting_tasks_from_being_lost)
{
    start_host("small", 1, "");

    SCOPE *early = scope_at(start_caller("early", ""));
    SCOPE *late = scope_at(start_caller("late", ""));
    struct job *long_one = job_start(early, "obey");
    struct job *waiting[] = {job_submit(early, "succeed"), job_submit(late, "succeed")};

    expect_error(tp_task_wait(waiting[1]->task, 2L * SHORT_LEASE_MS, NULL), TP_TIMEOUT, "");
    job_proceed(long_one);
    expect_job(long_one, SUCCEEDED);
    expect_job(waiting[0], SUCCEEDED);
    expect_job(waiting[1], SUCCEEDED);
}

FARM_TEST(a_host_that_is_busy_for_its_own_clients_keeps_no_task)
{
    struct node *host = start_host("east", 1, "");
    SCOPE *near = scope_at(host);
    SCOPE *far = scope_at(start_caller("caller", ""));
    struct job *blocker = job_start(near, "obey");
    struct job *waiting = job_submit(far, "succeed");

    start_host("west", 1, "");
    expect_job(waiting, SUCCEEDED);
    job_proceed(blocker);
    expect_reach(far, host);
}
