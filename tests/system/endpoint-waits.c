/* Every call that can block on an endpoint, against everything that must end it. */
#include "tests/system/harness/endpoints.h"

/* Lets every reading call or every writing call succeed. */
static void unblock(tp_endpoint *endpoint, tp_direction blocked)
{
    if (blocked == TP_READ)
        expect_ok(tp_endpoint_write_value(endpoint, integer_value(1), 0));
    else
        expect_ok(blocking_calls[0](endpoint, 0));
}

static tp_endpoint *attach_to_block(tp_endpoint *endpoint, int call)
{
    return attach(endpoint, prepare_for_call(endpoint, call));
}

static struct call *block(int index, tp_endpoint *adapter)
{
    struct call *call = start_blocking(index, adapter);

    expect_that(!has_returned(call), "it gave %s at once", tp_status_name(end_call(call)));
    return call;
}

CALL_TEST(a_wait_lasts_its_whole_time_or_until_it_can_go_on)
{
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *adapter = attach_to_block(endpoint, round);
    int64_t start = now_ms();

    expect_equal(blocking_calls[round](adapter, MOMENT_MS), TP_TIMEOUT);
    ck_assert_int_ge(now_ms() - start, MOMENT_MS);
    expect_equal(blocking_calls[round](adapter, 0), TP_WOULD_BLOCK);

    struct call *call = block(round, adapter);

    unblock(endpoint, tp_endpoint_rights(adapter));
    expect_equal(end_call(call), TP_OK);
}

CALL_TEST(a_cancel_ends_the_waits_of_one_adapter_and_no_later_one)
{
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *adapter = attach_to_block(endpoint, round);
    ENDPOINT *other = attach(adapter, tp_endpoint_rights(adapter));
    struct call *spared = block(round, other);
    struct call *first = block(round, adapter);
    struct call *second = block(round, adapter);

    expect_ok(tp_endpoint_cancel(adapter));
    expect_equal(end_call(first), TP_INTERRUPTED);
    expect_equal(end_call(second), TP_INTERRUPTED);
    expect_equal(blocking_calls[round](adapter, MOMENT_MS), TP_TIMEOUT);
    expect(!has_returned(spared));
    unblock(endpoint, tp_endpoint_rights(adapter));
    expect_equal(end_call(spared), TP_OK);
}

CALL_TEST(a_half_close_ends_every_wait)
{
    for (tp_direction sides = TP_READ; sides <= TP_DUPLEX; sides++) {
        ENDPOINT *endpoint = open_endpoint(200);
        ENDPOINT *adapter = attach_to_block(endpoint, round);
        struct call *calls[] = {block(round, adapter), block(round, endpoint)};

        expect_ok(tp_endpoint_half_close(endpoint, sides));
        for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
            expect_equal(end_call(calls[i]), round < READING_CALLS ? TP_END_OF_STREAM : TP_CLOSED);
    }
}

CALL_TEST(an_abort_ends_every_wait)
{
    for (int by_close = 0; by_close < 2; by_close++) {
        ENDPOINT *endpoint = open_endpoint(200);
        ENDPOINT *adapter = attach_to_block(endpoint, round);
        struct call *call = block(round, adapter);

        if (by_close)
            tp_endpoint_free(STEAL(endpoint));
        else
            expect_ok(tp_endpoint_destroy(endpoint));
        expect_equal(end_call(call), TP_CLOSED);
        expect_equal(blocking_calls[round](adapter, TP_FOREVER), TP_CLOSED);
    }
}

CALL_TEST(the_death_of_the_other_side_ends_every_wait)
{
    use_daemon();

    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *adapter = attach_to_block(endpoint, round);
    pid_t peer = start_peer(endpoint, TP_DUPLEX ^ tp_endpoint_rights(adapter), NULL);
    struct call *call = block(round, adapter);

    kill_peer(peer);
    expect_equal(end_call(call), TP_PROVIDER_FAILURE);
    expect_equal(blocking_calls[round](adapter, TP_FOREVER), TP_PROVIDER_FAILURE);
}

CALL_TEST(the_loss_of_the_supervisor_ends_every_wait)
{
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *adapter = attach_to_block(endpoint, round);
    struct call *call = block(round, adapter);

    signal_descendant(supervisor_pid(), SIGKILL);
    expect_equal(end_call(call), TP_PROVIDER_FAILURE);
    expect_equal(blocking_calls[round](adapter, TP_FOREVER), TP_PROVIDER_FAILURE);
}

CALL_TEST(the_shutdown_of_the_daemon_ends_every_wait)
{
    pid_t daemon = use_daemon();
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *adapter = attach_to_block(endpoint, round);
    struct call *call = block(round, adapter);

    stop_daemon(daemon);
    expect_equal(end_call(call), TP_PROVIDER_FAILURE);
}

CALL_TEST(a_call_needs_its_right_and_a_valid_wait)
{
    ENDPOINT *endpoint = open_endpoint(200);
    ENDPOINT *adapter = attach(endpoint, round < READING_CALLS ? TP_WRITE : TP_READ);

    expect_ok(tp_endpoint_write_value(endpoint, integer_value(1), 0));
    expect_error(blocking_calls[round](adapter, TP_FOREVER), TP_INVALID_ARGUMENT,
                 round < READING_CALLS ? "read" : "writ");
    expect_error(blocking_calls[round](endpoint, -2), TP_INVALID_ARGUMENT, "");
    expect_error(blocking_calls[round](NULL, 0), TP_INVALID_ARGUMENT, "");
    expect_ok(blocking_calls[round](endpoint, 0));
}

static void do_nothing(UNUSED int signal_number)
{
}

static tp_status read_for_a_while(void *endpoint)
{
    int64_t start = now_ms();
    tp_status status = blocking_calls[0](endpoint, 3L * MOMENT_MS);

    ck_assert_int_ge(now_ms() - start, 3L * MOMENT_MS);
    return status;
}

TEST(a_signal_cuts_no_wait_short)
{
    ENDPOINT *endpoint = open_endpoint(1);
    sigset_t signals;

    expect(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = do_nothing}, NULL) == 0);

    struct call *call = start_call(read_for_a_while, endpoint);

    expect(sigemptyset(&signals) == 0 && sigaddset(&signals, SIGUSR1) == 0);
    expect(pthread_sigmask(SIG_BLOCK, &signals, NULL) == 0);
    eventually(kill(getpid(), SIGUSR1) == 0 && has_returned(call));
    expect_equal(end_call(call), TP_TIMEOUT);
}
