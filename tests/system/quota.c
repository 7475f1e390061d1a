/* What one user may hold, and clients that harm only themselves. */
#include <sys/resource.h>
#include <sys/socket.h>

#include "tests/system/harness/buffers.h"
#include "tests/system/harness/endpoints.h"
#include "tests/system/harness/limits.h"
#include "tests/system/harness/service.h"

#define GUESTS "[daemon]\nallow = 65534, 65533\n"

#define expect_quota(call, key) expect_error(call, TP_RESOURCE_EXHAUSTED, key)

TEST(connections_are_bounded_and_given_back)
{
    use_configured_daemon("[daemon]\nconnections-per-user = 2");
    AUTO(close) int first = connect_bare();
    AUTO(close) int second = connect_bare();

    expect(!greet(first) && !greet(second));
    expect_quota(knock(), "connections-per-user");
    close_at(&first);
    eventually(knock() == TP_OK);
}

TEST(pools_are_counted_over_all_of_a_users_connections)
{
    use_configured_daemon("[daemon]\npools-per-user = 1");
    AUTO(tp_runtime_close) tp_runtime *other = NULL;
    tp_pool *first = open_pool(1, 1);
    tp_pool *second;

    expect_ok(tp_runtime_open(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET), &other));
    expect_quota(tp_pool_process(other, 1, 1, NULL, &second), "pools-per-user");
    tp_pool_close(first);
    expect_ok(tp_pool_process(other, 1, 1, NULL, &second));
}

TEST(workers_are_bounded_and_threads_count)
{
    use_configured_daemon("[daemon]\nworkers-per-user = 3\npools-per-user = 2");
    tp_pool *pool;

    open_pool(2, 2);
    expect_quota(tp_pool_process(runtime, 2, 2, NULL, &pool), "workers-per-user");
    expect_quota(tp_pool_threads(runtime, 2, 2, NULL, &pool), "workers-per-user");
    expect_text(tp_last_error(), "may have 3 workers, has 2");
    expect_workers(open_pool(1, 1), 1);
}

static void open_a_pool(void)
{
    join_daemon();
    open_pool(1, 1);
}

TEST(a_pool_that_never_opened_or_whose_program_died_is_given_back)
{
    use_configured_daemon("[daemon]\nworkers-per-user = 1\npools-per-user = 1");
    tp_pool *pool;

    expect_equal(try_pool(1, 1, POOL_OPTIONS(.program = "true"), &pool), TP_PROVIDER_UNAVAILABLE);
    expect_equal(try_pool(1, 1, POOL_OPTIONS(.module = "."), &pool), TP_PROVIDER_UNAVAILABLE);
    kill_peer(fork_lingering(open_a_pool));
    eventually(try_pool(1, 1, NULL, &pool) == TP_OK);
}

TEST(a_lowered_quota_refuses_more_and_takes_nothing_away)
{
    pid_t daemon = use_configured_daemon("");
    tp_pool *pool = open_pool(2, 2);

    expect(reload(daemon, "[daemon]\nworkers-per-user = 1"));
    expect_quota(try_pool(1, 1, NULL, &(tp_pool *){NULL}), "workers-per-user");
    expect_workers(pool, 2);
}

TEST(objects_and_attachments_are_bounded)
{
    use_configured_daemon("[daemon]\nobjects-per-user = 2");
    ENDPOINT *first = open_endpoint(1);
    tp_endpoint *second = open_endpoint(1);

    expect_quota(tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, &second), "objects-per-user");
    expect_quota(tp_endpoint_from_reference(runtime, reference_to(first, TP_READ), &second),
                 "objects-per-user");
    tp_endpoint_free(second);
    tp_endpoint_free(attach(first, TP_READ));
    tp_endpoint_free(open_endpoint(1));
}

TEST(a_held_endpoint_stays_charged_after_its_maker_has_gone)
{
    use_configured_daemon("[daemon]\nmemory-per-user = 128K");
    tp_endpoint *endpoint;

    expect_ok(tp_endpoint_memory(runtime, TP_DUPLEX, 1, ENDPOINT_OPTIONS(.flags = TP_OBJECT_HELD),
                                 &endpoint));
    const tp_value *reference = reference_to(endpoint, TP_DUPLEX);
    tp_endpoint_free(endpoint);
    reopen_runtime(RUNTIME_OPTIONS(.socket_path = DAEMON_SOCKET));
    expect_quota(tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, &endpoint), "memory-per-user");
    expect_ok(tp_endpoint_from_reference(runtime, reference, &endpoint));
    expect_ok(tp_endpoint_destroy(endpoint));
    tp_endpoint_free(endpoint);
    tp_endpoint_free(open_endpoint(1));
}

TEST(a_budget_that_is_lowered_below_what_is_held_admits_no_more)
{
    pid_t daemon = use_configured_daemon("");
    ENDPOINT *endpoint = open_endpoint(MIB);

    expect(reload(daemon, "[daemon]\nmemory = 256K"));
    expect_quota(tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, &endpoint), "budget");
}

static size_t take_all_endpoints(uid_t user)
{
    size_t count = 0;

    become(user);
    while (tp_endpoint_memory(runtime, TP_DUPLEX, 1, NULL, &(tp_endpoint *){NULL}) == TP_OK)
        count++;
    expect_text(tp_last_error(), "memory-per-user");
    return count;
}

static void take_half(void)
{
    expect_equal(take_all_endpoints(NOBODY), 8);
}

static void take_half_of_the_rest(void)
{
    expect_equal(take_all_endpoints(NEIGHBOUR), 4);
}

ROOT_TEST(guests_leave_memory_for_the_next)
{
    use_configured_daemon(GUESTS "memory = 2M");
    pid_t first = fork_lingering(take_half);
    pid_t second = fork_lingering(take_half_of_the_rest);

    tp_endpoint_free(open_endpoint(1));
    kill_peer(first);
    kill_peer(second);
}

TARGET(hoard_endpoints)
{
    tp_endpoint *endpoint;

    while (tp_endpoint_memory(runtime_of(context), TP_DUPLEX, 1,
                              ENDPOINT_OPTIONS(.flags = TP_OBJECT_HELD), &endpoint) == TP_OK)
        tp_endpoint_free(endpoint);
    return tp_context_fail(context, "%s", tp_last_error());
}

DEFINE_TEST(a_sandbox_cannot_use_up_what_its_user_has, HAVE_SECCOMP, (void)0)
{
    pid_t daemon = use_configured_daemon("[daemon]\nmemory = 2M");
    AUTO(tp_scope_free) tp_scope *scope = open_limited(LIMITS("strict", "yes"));

    expect_text(message_of(submit(scope, "hoard_endpoints", NULL)),
                "sandbox may have 1048576 bytes");
    ENDPOINT *endpoint = open_endpoint(1);
    expect_equal(count_mappings(daemon, "taskpool-bells"), 2);
}

enum {
    CROWD = 1000,
    FEW_DESCRIPTORS = 256,
};

static void connect_a_crowd(void)
{
    for (int i = 0; i < CROWD; i++)
        expect(!greet(connect_bare()));
}

static void connect_a_crowd_as_nobody(void)
{
    become(NOBODY);
    connect_a_crowd();
}

static size_t most_descriptors(void)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_max : 0;
}

/* As the owner, and then as a guest. */
DEFINE_TEST(a_thousand_clients_fit_by_default, most_descriptors() < 4096 ? 0 : 1 + (getuid() == 0),
            (void)0)
{
    limit_descriptors(getpid(), most_descriptors());
    pid_t daemon = use_configured_daemon(GUESTS);
    pid_t crowd = fork_lingering(round ? connect_a_crowd_as_nobody : connect_a_crowd);

    expect_workers(open_pool(1, 1), 1);
    ck_assert_int_lt(status_field(daemon, "RssAnon"), 16384);
    kill_peer(crowd);
}

/* None ever says hello. Some begin a frame, and leave descriptors with it. */
static void stall_as_nobody(void)
{
    become(NOBODY);
    for (int i = 0; i < (board()->manner ? 20 : 200); i++)
        send_with_descriptors(connect_bare(), "\x7f", 1, board()->manner);
    const char *refusal;
    while (!(refusal = greet(connect_bare())))
        continue;
    expect_text(refusal, "share of the daemon's open files");
}

static void be_served_as_the_neighbour(void)
{
    become(NEIGHBOUR);
    tp_endpoint_free(open_endpoint(1));
}

static const uint32_t parked_descriptors[] = {0, 8};

ROOT_TEST_EACH(a_guest_that_stalls_cannot_take_all_descriptors, parked_descriptors)
{
    expect(setrlimit(RLIMIT_NOFILE, &(struct rlimit){FEW_DESCRIPTORS, FEW_DESCRIPTORS}) == 0);
    pid_t daemon = use_configured_daemon(GUESTS);
    size_t before = count_descriptors(daemon);

    board()->manner = parked_descriptors[round];
    pid_t staller = fork_lingering(stall_as_nobody);
    ck_assert_uint_le(count_descriptors(daemon), before + FEW_DESCRIPTORS / 2 + 8);
    run_in_child(be_served_as_the_neighbour);
    expect_workers(open_pool(1, 1), 1);
    kill_peer(staller);
}

static void promise_a_large_frame(void)
{
    AUTO(close) int connection = (become(NOBODY), connect_bare());

    expect(!greet(connection));
    send_with_descriptors(connection, "\0\0\x10\0", 4, 0);
    expect_text(last_words_on(connection), "past the limit");
}

ROOT_TEST(a_guests_frames_are_small)
{
    use_configured_daemon(GUESTS);
    run_in_child(promise_a_large_frame);
}

/* Asks to close a pool that it does not have, which needs no answer and so never blocks. */
static _Noreturn void flood(void)
{
    static const char frame[] = {2, 0, 0, 0, 0x32, 0};
    static char frames[10000 * sizeof frame];
    int connection = connect_bare();

    for (size_t i = 0; i < sizeof frames; i++)
        frames[i] = frame[i % sizeof frame];
    expect(!greet(connection));
    for (;; word_add(&board()->ready, 1))
        expect(send(connection, frames, sizeof frames, MSG_NOSIGNAL) == sizeof frames);
}

TEST(a_client_that_floods_holds_up_nobody)
{
    pid_t daemon = use_daemon();
    pid_t flooder = ((void)board(), fork());

    if (flooder == 0)
        flood();
    await_word(&board()->ready);
    expect_workers(open_pool(2, 2), 2);
    tp_endpoint_free(open_endpoint(1));
    expect(is_alive(flooder));
    ck_assert_int_lt(status_field(daemon, "RssAnon"), 8192);
    kill_peer(flooder);
}

TEST(a_client_that_never_says_hello_is_dropped)
{
    use_configured_daemon("[daemon]\nconnections-per-user = 1");
    AUTO(close) int mute = connect_bare();

    expect_quota(knock(), "connections-per-user");
    expect_text(last_words_on(mute), "did not say hello");
    expect_ok(knock());
}
