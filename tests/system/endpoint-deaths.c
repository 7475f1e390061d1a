/* What the others hear when a writer, a reader, the creator or the supervisor dies. */
#include "tests/system/harness/endpoints.h"

#define DAEMON_TEST(name) DEFINE_TEST(name, 1, use_daemon())

static tp_status try_read_byte(tp_endpoint *endpoint, int64_t wait_ms)
{
    return tp_endpoint_read(endpoint, &(char){0}, 1, wait_ms, &(size_t){0});
}

static tp_status overfill(tp_endpoint *endpoint, int64_t wait_ms)
{
    return tp_endpoint_write(endpoint, noise(), tp_endpoint_capacity(endpoint) + 1, wait_ms, NULL);
}

/* Returns once the supervisor has dealt with the death. */
static void kill_and_settle(pid_t peer, size_t descriptors_before_it)
{
    kill_peer(peer);
    eventually(count_descriptors(supervisor_pid()) <= descriptors_before_it);
    tp_endpoint_free(open_endpoint(1));
}

static void live_and_die(tp_endpoint *endpoint, tp_direction rights, void (*life)(tp_endpoint *))
{
    publish(endpoint, rights);

    size_t descriptors = count_descriptors(supervisor_pid());

    kill_and_settle(start_peer(endpoint, rights, life), descriptors);
}

static void write_abc(tp_endpoint *adapter)
{
    put(adapter, "abc");
}

static void read_one_byte(tp_endpoint *adapter)
{
    expect_ok(try_read_byte(adapter, 0));
}

static void write_abc_and_reserve(tp_endpoint *adapter)
{
    void *room;
    size_t size;

    put(adapter, "abc");
    expect_ok(tp_endpoint_reserve(adapter, 1, 0, &room, &size));
    memset(room, 'x', size);
}

static void peek_for_good(tp_endpoint *adapter)
{
    expect_ok(tp_endpoint_peek(adapter, 1, 0, &(const void *){NULL}, &(size_t){0}));
}

DAEMON_TEST(a_dead_writers_reader_gets_what_was_committed_and_then_an_error)
{
    for (tp_direction rights = TP_WRITE; rights <= TP_DUPLEX; rights++) {
        ENDPOINT *endpoint = open_endpoint(8);
        size_t size;

        live_and_die(endpoint, rights, write_abc_and_reserve);
        expect_ok(tp_endpoint_peek(endpoint, 8, TP_FOREVER, &(const void *){NULL}, &size));
        expect_equal(size, 3);
        expect_ok(tp_endpoint_consume(endpoint, 1));
        expect_bytes(endpoint, "bc");
        expect_error(try_read_byte(endpoint, TP_FOREVER), TP_PROVIDER_FAILURE, "writer");

        ENDPOINT *latecomer = attach(endpoint, TP_READ);

        expect_error(try_read_byte(latecomer, 0), TP_PROVIDER_FAILURE, "died");
    }
}

DAEMON_TEST(a_drain_carries_a_dead_writers_bytes_and_no_end_of_stream)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_operation *drain;

    live_and_die(endpoint, TP_WRITE, write_abc);
    expect_ok(tp_endpoint_start_drain(endpoint, 100, TP_FOREVER, &drain));
    expect_equal(status_of(drain), TP_PROVIDER_FAILURE);
    expect_equal(size_of_binary(tp_completion_value(operation_completion(drain))), 3);
}

DAEMON_TEST(a_live_writer_keeps_the_stream_going_but_cannot_make_its_end_clean)
{
    for (tp_direction rights = TP_WRITE; rights <= TP_DUPLEX; rights++) {
        ENDPOINT *endpoint = open_endpoint(8);
        ENDPOINT *survivor = attach(endpoint, rights);

        put(survivor, "0");
        live_and_die(endpoint, TP_WRITE, write_abc_and_reserve);
        expect_bytes(endpoint, "0abc");
        expect_error(try_read_byte(endpoint, MOMENT_MS), TP_TIMEOUT, "");
        put(survivor, "def");
        expect_ok(tp_endpoint_half_close(survivor, TP_WRITE));
        expect_bytes(endpoint, "def");
        expect_error(try_read_byte(endpoint, TP_FOREVER), TP_PROVIDER_FAILURE, "died");
    }
}

DAEMON_TEST(an_end_that_comes_just_after_a_death_is_no_clean_one)
{
    for (int lap = 0; lap < 50; lap++) {
        ENDPOINT *endpoint = open_endpoint(8);

        kill_peer(start_peer(endpoint, TP_WRITE, write_abc));
        expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
        expect_bytes(endpoint, "abc");
        expect_error(try_read_byte(endpoint, TP_FOREVER), TP_PROVIDER_FAILURE, "died");
    }
}

static void write_abc_and_end(tp_endpoint *adapter)
{
    put(adapter, "abc");
    expect_ok(tp_endpoint_half_close(adapter, TP_WRITE));
}

DAEMON_TEST(a_writer_that_dies_after_ending_the_stream_leaves_it_whole)
{
    ENDPOINT *endpoint = open_endpoint(8);

    live_and_die(endpoint, TP_WRITE, write_abc_and_end);
    expect_bytes(endpoint, "abc");
    expect_error(try_read_byte(endpoint, TP_FOREVER), TP_END_OF_STREAM, "");
}

DAEMON_TEST(a_process_that_had_closed_its_adapter_is_not_missed)
{
    ENDPOINT *endpoint = open_endpoint(8);

    live_and_die(endpoint, TP_DUPLEX, tp_endpoint_free);
    expect_error(try_read_byte(endpoint, 0), TP_WOULD_BLOCK, "");
    expect_error(overfill(endpoint, 0), TP_WOULD_BLOCK, "");
}

DAEMON_TEST(a_writer_whose_readers_died_gets_an_error)
{
    for (tp_direction rights = TP_READ; rights <= TP_DUPLEX; rights += 2) {
        ENDPOINT *endpoint = open_endpoint(8);

        put(endpoint, "abc");
        live_and_die(endpoint, rights, read_one_byte);
        expect_error(overfill(endpoint, TP_FOREVER), TP_PROVIDER_FAILURE, "reader");
    }
}

DAEMON_TEST(a_dead_readers_loan_passes_to_a_live_one)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *survivor = attach(endpoint, TP_READ);

    put(endpoint, "abc");

    pid_t peer = start_peer(endpoint, TP_READ, peek_for_good);
    struct call *read = start_blocking(0, survivor);

    kill_peer(peer);
    expect_equal(end_call(read), TP_OK);
    put(endpoint, "def");
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_bytes(survivor, "def");
    expect_error(try_read_byte(survivor, 0), TP_END_OF_STREAM, "");
}

DAEMON_TEST(a_reader_that_could_have_written_is_no_dead_writer)
{
    ENDPOINT *endpoint = open_endpoint(8);
    ENDPOINT *reader = attach(endpoint, TP_READ);

    put(endpoint, "ab");
    live_and_die(endpoint, TP_DUPLEX, read_one_byte);
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    expect_bytes(reader, "b");
    expect_error(try_read_byte(reader, 0), TP_END_OF_STREAM, "");
}

/* Neither of them has read or written; 0 is no adapter. */
static const struct {
    tp_direction dead;
    tp_direction alive;
    bool readers_fail;
    bool writers_fail;
} idlers[] = {
    {TP_WRITE, 0, true, false},         {TP_READ, 0, false, true},
    {TP_DUPLEX, 0, true, true},         {TP_DUPLEX, TP_DUPLEX, true, true},
    {TP_DUPLEX, TP_WRITE, false, true}, {TP_DUPLEX, TP_READ, true, false},
};

TEST_EACH(an_idle_adapter_counts_by_its_rights, idlers)
{
    use_daemon();
    for (int reading = 0; reading < 2; reading++) {
        ENDPOINT *endpoint = open_endpoint(8);
        ENDPOINT *alive = idlers[round].alive ? attach(endpoint, idlers[round].alive) : NULL;
        bool fails = reading ? idlers[round].readers_fail : idlers[round].writers_fail;
        endpoint_call *call = reading ? try_read_byte : overfill;

        live_and_die(endpoint, idlers[round].dead, NULL);
        expect_equal(call(endpoint, 1), fails ? TP_PROVIDER_FAILURE : TP_TIMEOUT);
        tp_endpoint_free(STEAL(alive));
    }
}

DAEMON_TEST(the_close_of_the_last_live_writer_uncovers_a_death)
{
    ENDPOINT *endpoint = open_endpoint(8);
    tp_endpoint *survivor = attach(endpoint, TP_WRITE);

    live_and_die(endpoint, TP_WRITE, NULL);

    struct call *read = start_blocking(0, endpoint);

    expect(!has_returned(read));
    tp_endpoint_free(survivor);
    expect_equal(end_call(read), TP_PROVIDER_FAILURE);
}

static void create_and_write(void)
{
    join_daemon();

    tp_endpoint *endpoint = open_endpoint(8);

    put(endpoint, "abc");
    publish(endpoint, TP_READ);
}

DAEMON_TEST(a_creators_death_is_no_close_and_loses_no_byte)
{
    pid_t creator = fork_lingering(create_and_write);
    ENDPOINT *reader = attach_published();

    kill_peer(creator);
    expect_ok(tp_endpoint_peek(reader, 8, PATIENCE_MS, &(const void *){NULL}, &(size_t){0}));
    expect_ok(tp_endpoint_consume(reader, 0));
    expect_bytes(reader, "abc");
    expect_error(try_read_byte(reader, TP_FOREVER), TP_PROVIDER_FAILURE, "died");
}

static void write_and_fork(tp_endpoint *adapter)
{
    put(adapter, "abc");
    board()->jobs[0].pid = fork_lingering(NULL);
}

DAEMON_TEST(a_writers_death_is_heard_though_a_fork_of_it_lives)
{
    ENDPOINT *endpoint = open_endpoint(8);
    pid_t writer = start_peer(endpoint, TP_WRITE, write_and_fork);

    eventually(board()->jobs[0].pid);
    kill_peer(writer);
    expect_bytes(endpoint, "abc");
    expect_error(try_read_byte(endpoint, PATIENCE_MS), TP_PROVIDER_FAILURE, "died");
    kill_peer(board()->jobs[0].pid);
}

TEST(the_loss_of_the_supervisor_costs_no_byte_and_no_later_endpoint)
{
    ENDPOINT *endpoint = open_endpoint(8);
    const tp_value *reference = reference_to(endpoint, TP_READ);

    put(endpoint, "abc");
    signal_descendant(supervisor_pid(), SIGKILL);
    expect_ok(tp_endpoint_peek(endpoint, 8, PATIENCE_MS, &(const void *){NULL}, &(size_t){0}));
    expect_ok(tp_endpoint_consume(endpoint, 0));
    expect_bytes(endpoint, "abc");
    expect_error(try_read_byte(endpoint, TP_FOREVER), TP_PROVIDER_FAILURE, "supervisor");

    ENDPOINT *fresh = open_endpoint(8);

    expect_error(tp_endpoint_from_reference(runtime, reference, &(tp_endpoint *){NULL}),
                 TP_STALE_CAPABILITY, "");
    tp_endpoint_free(STEAL(endpoint));

    ENDPOINT *writer = attach(fresh, TP_WRITE);

    put(writer, "def");
    expect_bytes(fresh, "def");
    expect_error(try_read_byte(fresh, 0), TP_WOULD_BLOCK, "");
}

static void write_records_for_ever(tp_endpoint *adapter)
{
    await_word(&board()->ready);
    for (size_t number = 0;; number++) {
        AUTO(tp_value_free) tp_value *record = NULL;

        expect_ok(tp_value_new_binary(noise() + number, number * 997 % 9000, &record));
        expect_ok(tp_endpoint_write_value(adapter, record, TP_FOREVER));
        board()->instances_made++;
    }
}

static tp_status read_record(tp_endpoint *endpoint, size_t number)
{
    AUTO(tp_value_free) tp_value *record = NULL;
    tp_status status = tp_endpoint_read_value(endpoint, PATIENCE_MS, &record);
    const void *bytes;
    size_t size;

    if (status == TP_OK) {
        expect_ok(tp_value_as_binary(record, &bytes, &size));
        expect(size == number * 997 % 9000 && memcmp(bytes, noise() + number, size) == 0);
    }
    return status;
}

DAEMON_TEST(a_writer_killed_at_any_moment_leaves_whole_records_and_then_an_error)
{
    unsigned seed = 4;

    noise();
    for (int lap = 0; lap < 100; lap++) {
        ENDPOINT *endpoint = open_endpoint(lap % 2 ? 5000 : MIB);
        size_t kill_at = random_below(&seed, 50);
        size_t number = 0;
        tp_status status;

        board()->ready = board()->instances_made = 0;

        pid_t writer = start_peer(endpoint, TP_WRITE, write_records_for_ever);

        word_add(&board()->ready, 1);
        while ((status = read_record(endpoint, number)) == TP_OK)
            if (number++ == kill_at)
                signal_descendant(writer, SIGKILL);
        expect_equal(status, TP_PROVIDER_FAILURE);
        expect_equal(exit_status_of(writer), 128 + SIGKILL);
        ck_assert_uint_ge(number, board()->instances_made);
    }
}
