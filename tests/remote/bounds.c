/* A bridge holds no more for having served long, and no client can hold it up. */
#include "tests/remote/jobs.h"
#include "tests/system/harness/sanitizer.h"

static struct node *caller;

struct holdings {
    size_t n_descriptors;
    size_t n_threads;
};

/* A bridge hides its descriptors from all but root, as it does its memory. */
static struct holdings holdings_of(pid_t bridge)
{
    bool is_open = access(format("/proc/%d/fd", bridge), R_OK) == 0;

    return (struct holdings){is_open ? count_descriptors(bridge) : 0, count_threads(bridge)};
}

static bool holds_no_more(pid_t bridge, struct holdings before)
{
    struct holdings now = holdings_of(bridge);

    return now.n_descriptors <= before.n_descriptors && now.n_threads <= before.n_threads;
}

FARM_TEST(connecting_again_and_again_leaves_no_descriptor_or_thread_behind)
{
    struct node *nodes[] = {start_host("east", 1, ""), start_caller("caller", "")};
    SCOPE *scope = scope_at(nodes[1]);
    struct holdings before[ARRAY_SIZE(nodes)];

    expect_reach(scope, nodes[0]);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
        before[i] = holdings_of(bridge_of(nodes[i]));
    for (int lap = 0; lap < 5; lap++) {
        struct job *job = job_start(scope, "obey");

        kill_server();
        expect_job(job, HOST_LOST);
        start_server("");
    }
    expect_reach(scope, nodes[0]);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++) {
        pid_t bridge = bridge_of(nodes[i]);

        eventually(holds_no_more(bridge, before[i]));
    }
}

static void carry_many(tp_scope *scope, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        struct job *job = job_carry(scope, MIB, "");

        expect_carried(job, MIB);
        expect_ok(tp_task_release(job->task));
    }
}

FARM_TEST(a_stream_of_values_passes_in_flat_memory)
{
    struct node *nodes[] = {start_host("east", 1, ""), start_caller("caller", "")};
    SCOPE *scope = scope_at(nodes[1]);
    int64_t before_kib[ARRAY_SIZE(nodes)];

    carry_many(scope, 4);
    for (size_t i = 0; i < ARRAY_SIZE(nodes); i++)
        before_kib[i] = status_field(bridge_of(nodes[i]), "RssAnon");
    carry_many(scope, 32);
    for (size_t i = 0; i < ARRAY_SIZE(nodes) && !is_sanitized(); i++)
        ck_assert_int_lt(status_field(bridge_of(nodes[i]), "RssAnon") - before_kib[i], 16 << 10);
}

TARGET(return_much)
{
    job_arrive(request);
    return tp_context_reply(context, zeros_value(8 * MIB));
}

enum {
    HOARDED = 8
};

static void ask_for_much(void)
{
    caller->runtime = NULL;

    tp_scope *scope = scope_at(caller);

    for (int i = 0; i < HOARDED; i++)
        job_hold(scope, "return_much", NULL);
}

/* Its results are more than its lane holds, and all come to the one bridge. */
FARM_TEST(a_client_that_stops_collecting_stalls_only_itself)
{
    struct node *host = start_host("east", HOARDED, "");

    caller = start_caller("caller", "");

    SCOPE *scope = scope_at(caller);
    pid_t hoarder = fork_lingering(ask_for_much);

    for (int i = 0; i < HOARDED; i++)
        await_word(&board()->jobs[i].runs);
    stop_descendant(hoarder);
    for (int i = 0; i < HOARDED; i++) {
        job_proceed(&board()->jobs[i]);
        eventually(link_number(caller, "running") == HOARDED - 1 - i);
    }
    expect_carried(job_carry(scope, MIB, ""), MIB);
    signal_descendant(hoarder, SIGKILL);
    expect_reach(scope, host);
}
