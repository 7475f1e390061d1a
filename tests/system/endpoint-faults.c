/* Peers that damage an endpoint's memory, and kills while endpoints are being set up. */
#include <fcntl.h>
#include <glob.h>

#include "tests/system/harness/damage.h"
#include "tests/system/harness/endpoints.h"

static void run_wild(UNUSED tp_endpoint *adapter)
{
    for (;;) {
        await_word(&board()->instances_made);
        for_each_shared_mapping(overwrite);
        word_add(&board()->instances_made, -1);
    }
}

static void have_damage_done(void)
{
    word_add(&board()->instances_made, 1);
    while (board()->instances_made)
        word_sleep(&board()->instances_made, 1, PATIENCE_MS);
}

/* Whatever they give, they must return, and stay inside what was lent or offered. */
static void try_every_call(tp_endpoint *endpoint, int64_t wait_ms)
{
    size_t capacity = tp_endpoint_capacity(endpoint);
    AUTO(free) char *copy = malloc(capacity);
    const void *seen;
    void *room;
    size_t size;

    if (tp_endpoint_peek(endpoint, 1, wait_ms, &seen, &size) == TP_OK) {
        expect(size <= capacity);
        memcpy(copy, seen, size);
        tp_endpoint_consume(endpoint, size / 2);
    }
    if (tp_endpoint_reserve(endpoint, 1, wait_ms, &room, &size) == TP_OK) {
        expect(size <= capacity);
        memset(room, 0, size);
        tp_endpoint_commit(endpoint, size / 2);
    }
    if (tp_endpoint_read(endpoint, copy, capacity, wait_ms, &size) == TP_OK)
        expect(size > 0 && size <= capacity);
    tp_endpoint_write(endpoint, noise(), 3 * capacity, wait_ms, &size);
    expect(size <= 3 * capacity);
    tp_endpoint_write_value(endpoint, zeros_value(3 * capacity), wait_ms);
    for (int i = 0; i < BLOCKING_CALLS; i++)
        blocking_calls[i](endpoint, wait_ms);
}

static void prepare_for_damage(enum ink ink)
{
    board()->manner = ink;
    use_daemon();
}

#define INK_TEST(name) DEFINE_TEST(name, INKS, prepare_for_damage(round))

INK_TEST(a_peer_that_overwrites_an_endpoint_crashes_and_hangs_nobody)
{
    ENDPOINT *bystander = open_endpoint(8);

    put(bystander, "abc");
    for (int lap = 0; lap < 4; lap++) {
        ENDPOINT *endpoint = open_endpoint(lap % 2 ? 100 : 8192);
        ENDPOINT *other = attach(endpoint, TP_DUPLEX);
        pid_t peer = start_peer(endpoint, TP_DUPLEX, run_wild);

        for (int i = 0; i < 30; i++) {
            try_every_call(i % 3 ? endpoint : other, i % 15 == 1);
            have_damage_done();
        }
        kill_peer(peer);
        try_every_call(endpoint, 1);
        tp_endpoint_free(attach(endpoint, TP_READ));
        tp_endpoint_half_close(other, TP_WRITE);
        try_every_call(other, 0);
    }
    ck_assert_uint_ge(board()->ready, 120);
    expect_bytes(bystander, "abc");
    expect_workers(open_pool(1, 1), 1);
}

INK_TEST(a_wait_on_a_damaged_endpoint_can_still_be_cancelled)
{
    for (int index = 0; index < BLOCKING_CALLS; index++) {
        ENDPOINT *endpoint = open_endpoint(100);
        pid_t peer = start_peer(endpoint, TP_DUPLEX, run_wild);

        prepare_for_call(endpoint, index);

        struct call *call = start_blocking(index, endpoint);

        have_damage_done();
        expect_ok(tp_endpoint_cancel(endpoint));
        end_call(call);
        kill_peer(peer);
    }
}

INK_TEST(the_death_of_a_peer_that_ran_wild_still_ends_a_wait)
{
    for (int lap = 0; lap < 2 * BLOCKING_CALLS; lap++) {
        int index = lap % BLOCKING_CALLS;
        ENDPOINT *endpoint = open_endpoint(100);
        tp_direction other_side = TP_DUPLEX ^ prepare_for_call(endpoint, index);
        pid_t peer = start_peer(endpoint, lap == index ? other_side : TP_DUPLEX, run_wild);
        struct call *call = start_blocking(index, endpoint);

        have_damage_done();
        kill_peer(peer);
        end_call(call);
    }
}

TEST(bytes_flow_while_the_supervisor_is_stopped)
{
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *writer = attach(endpoint, TP_WRITE);
    pid_t supervisor = supervisor_pid();

    stop_descendant(supervisor);
    for (int index = 0; index < READING_CALLS; index++) {
        struct call *read = start_blocking(index, endpoint);

        expect_ok(tp_endpoint_write_value(writer, integer_value(1), 0));
        expect_equal(end_call(read), TP_OK);
    }
    expect_ok(tp_endpoint_half_close(writer, TP_WRITE));
    signal_descendant(supervisor, SIGCONT);
}

/* Gives the number of shared files that the process has open. */
static size_t try_to_resize_memory_of(pid_t pid)
{
    size_t count = 0;
    glob_t paths;

    expect_equal(glob(format("/proc/%d/fd/*", pid), 0, NULL, &paths), 0);
    for (size_t i = 0; i < paths.gl_pathc; i++) {
        char name[8] = "";

        if (readlink(paths.gl_pathv[i], name, 7) < 0 || strcmp(name, "/memfd:") != 0)
            continue;

        AUTO(close) int fd = open(paths.gl_pathv[i], O_RDWR | O_CLOEXEC);

        expect(ftruncate(fd, 0) < 0 && ftruncate(fd, (off_t)1 << 30) < 0);
        count++;
    }
    globfree(&paths);
    return count;
}

/* The supervisor's descriptors are of the very files that it hands to workers. */
TEST(an_endpoints_memory_cannot_be_resized_and_has_no_name)
{
    size_t others = try_to_resize_memory_of(supervisor_pid());
    ENDPOINT *endpoint = open_endpoint(MIB);

    ck_assert_uint_gt(try_to_resize_memory_of(supervisor_pid()), others);
    try_to_resize_memory_of(getpid());
    fill(endpoint);
    expect_equal(count_mappings(getpid(), "/dev/shm"), 0);
    ck_assert_uint_gt(count_mappings(getpid(), "/memfd:"), 0);
}

TARGET(try_to_resize)
{
    tp_endpoint *endpoint;

    expect_ok(tp_context_endpoint(context, request, &endpoint));
    try_to_resize_memory_of(getpid());
    expect(try_to_resize_memory_of(getppid()) > 0);
    fill(endpoint);
    return TP_OK;
}

TEST(a_worker_can_resize_none_of_the_endpoints_that_fill_the_budget)
{
    use_daemon_with("--memory", "8M");

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_endpoint *endpoints[9];
    size_t count = 0;

    while (count < 8 &&
           tp_endpoint_memory(runtime, TP_DUPLEX, MIB, NULL, &endpoints[count]) == TP_OK)
        count++;
    expect_error(tp_endpoint_memory(runtime, TP_DUPLEX, MIB, NULL, &endpoints[count]),
                 TP_RESOURCE_EXHAUSTED, "--memory");
    expect(count >= 7);
    for (size_t i = 0; i < count; i++) {
        expect_end(submit(scope, "try_to_resize", reference_to(endpoints[i], TP_WRITE)), SUCCEEDED);
        tp_endpoint_free(endpoints[i]);
    }
}

static void set_up_until_refused(tp_runtime *own)
{
    for (;;) {
        ENDPOINT *endpoint = NULL;
        ENDPOINT *adapter = NULL;
        AUTO(tp_value_free) tp_value *reference = NULL;

        if (tp_endpoint_memory(own, TP_DUPLEX, MIB, NULL, &endpoint) != TP_OK ||
            tp_endpoint_reference(endpoint, TP_READ, &reference) != TP_OK ||
            tp_endpoint_from_reference(own, reference, &adapter) != TP_OK)
            return;
        word_add(&board()->ready, 1);
    }
}

TARGET(set_up_endpoints)
{
    tp_runtime *own;

    job_arrive(request);
    expect_ok(tp_context_runtime(context, &own));
    set_up_until_refused(own);
    return TP_RESOURCE_EXHAUSTED;
}

static pid_t fork_client(void)
{
    pid_t client = fork();

    if (client == 0) {
        join_daemon();
        set_up_until_refused(runtime);
        _exit(0);
    }
    return client;
}

static void kill_during_set_up(pid_t victim, unsigned *seed)
{
    await_word(&board()->ready);
    spin_up_to(seed, 300);
    signal_descendant(victim, SIGKILL);
    eventually(!is_alive(victim));
    board()->ready = 0;
}

/* The budget has room for few endpoints, so any that stayed behind would soon use it up. */
TEST(a_client_or_worker_killed_during_set_up_leaves_nothing)
{
    pid_t daemon = use_daemon_with("--memory", "4M");
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    tp_endpoint_free(open_endpoint(1));

    size_t descriptors = count_descriptors(daemon);
    size_t mappings = count_mappings(daemon, "/memfd:");
    unsigned seed = 17;

    for (int lap = 0; lap < 40; lap++) {
        pid_t client = fork_client();

        kill_during_set_up(client, &seed);
        expect_equal(exit_status_of(client), 128 + SIGKILL);

        struct job *job = job_submit(scope, "set_up_endpoints");

        await_word(&job->runs);
        kill_during_set_up(job->pid, &seed);
        expect_equal(state_of(job->task), TP_OUTCOME_UNKNOWN);
    }
    expect_workers(pool, 1);
    eventually(count_descriptors(daemon) <= descriptors);
    eventually(count_mappings(daemon, "/memfd:") <= mappings);

    tp_endpoint *endpoints[] = {open_endpoint(MIB), open_endpoint(MIB), open_endpoint(MIB)};

    for (size_t i = 0; i < ARRAY_SIZE(endpoints); i++)
        tp_endpoint_free(endpoints[i]);
}

TEST(a_daemon_killed_during_set_up_restarts_unaided)
{
    unsigned seed = 17;

    for (int lap = 0; lap < 20; lap++) {
        pid_t daemon = start_daemon(DAEMON_SOCKET);
        pid_t client = fork_client();

        kill_during_set_up(daemon, &seed);
        expect_equal(exit_status_of(client), 0);
        board()->ready = 0;
    }
    use_daemon();
    tp_endpoint_free(open_endpoint(MIB));
}
