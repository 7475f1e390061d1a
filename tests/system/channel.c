/* Order, capacity, closing and rights of channels. */
#include "tests/system/harness/actors.h"

OBJECT_TEST(a_channel_holds_its_capacity_and_gives_it_back_in_order)
{
    static const size_t capacities[] = {0, 1, 2, 3, 64, 1000, 70000};

    for (size_t i = 0; i < ARRAY_SIZE(capacities); i++) {
        CHANNEL *channel = make_channel(capacities[i]);
        int64_t room = capacities[i] ? (int64_t)capacities[i] : 1;

        expect_equal(tp_channel_capacity(channel), room);
        for (int64_t first = 0; first < 3 * room; first += room) {
            for (int64_t n = 0; n < room; n++) {
                expect_equal(tp_channel_length(channel), n);
                expect_ok(send_number(channel, first + n, 0));
            }
            expect_error(send_number(channel, -1, 0), TP_WOULD_BLOCK, "");
            for (int64_t n = 0; n < room; n++) {
                expect_equal(tp_channel_length(channel), room - n);
                expect_number(channel, first + n);
            }
            expect_drained(channel, TP_WOULD_BLOCK);
        }
    }
}

OBJECT_TEST(each_receive_from_a_full_channel_makes_room_for_one_send)
{
    CHANNEL *channel = make_channel(100);
    CHANNEL *sender = attach_channel(channel, TP_WRITE);

    for (int n = 0; n < 100; n++)
        expect_ok(send_number(sender, n, 0));
    for (int n = 0; n < 5000; n++) {
        expect_number(channel, n);
        expect_ok(send_number(n % 3 ? sender : channel, n + 100, 0));
        expect_equal(send_number(sender, -1, 0), TP_WOULD_BLOCK);
    }
}

OBJECT_TEST(the_largest_capacity_and_an_unbounded_one_take_no_memory_in_advance)
{
    tp_channel_free(make_channel(1));

    int64_t before = status_field(getpid(), "VmRSS");
    CHANNEL *largest = make_channel(TP_MAX_CHANNEL_CAPACITY);
    CHANNEL *unbounded = make_channel(TP_UNBOUNDED);

    expect_equal(tp_channel_capacity(largest), TP_MAX_CHANNEL_CAPACITY);
    expect(tp_channel_capacity(unbounded) == TP_UNBOUNDED);
    ck_assert_int_lt(status_field(getpid(), "VmRSS") - before, 2048);
    for (int n = 0; n < 200000; n++)
        expect_ok(send_number(unbounded, n, 0));
    expect_equal(tp_channel_length(unbounded), 200000);
    for (int n = 0; n < 200000; n++)
        expect_number(unbounded, n);
}

ACTOR_TEST(a_send_wakes_a_receiver_and_a_receive_a_sender)
{
    CHANNEL *channel = make_channel(1);
    struct actor *receiver = start_blocked(receive_from_channel, PROPS(.channel = channel));

    expect_ok(send_number(channel, 1, 0));
    expect_equal(result_of(receiver), 1);
    expect_ok(send_number(channel, 2, 0));

    struct actor *sender = start_blocked(send_to_other, PROPS(.other = channel, .number = 3));

    expect_equal(tp_channel_length(channel), 1);
    expect_number(channel, 2);
    expect_actor(sender, TP_OK);
    expect_number(channel, 3);
}

ACTOR_TEST(a_burst_of_sends_wakes_as_many_receivers)
{
    CHANNEL *channel = make_channel(4);
    struct actor *receivers[4];
    int64_t seen = 0;

    for (int i = 0; i < 4; i++)
        receivers[i] =
            start_blocked(receive_from_channel, PROPS(.channel = channel, .borrowed = i < 2));
    for (int i = 0; i < 4; i++)
        expect_ok(send_number(channel, 1 << i, 0));
    for (int i = 0; i < 4; i++)
        seen += result_of(receivers[i]);
    expect_equal(seen, 15);
}

enum {
    RALLY = 2000
};

/* The atomic is stored before each send, so each receive must find it so. */
static tp_status play_rally(struct props *props)
{
    for (int64_t stroke = props->number; stroke < RALLY; stroke += 2) {
        tp_status status = receive_from_channel(props);

        if (status != TP_OK)
            return status;
        expect_equal(props->result, stroke);
        expect_equal(atomic_number(props->atomic), stroke);
        expect_ok(tp_atomic_store(props->atomic, stroke + 1));
        expect_ok(send_number(props->other, stroke + 1, 0));
    }
    return TP_OK;
}

ACTOR_TEST(two_actors_play_ping_pong)
{
    CHANNEL *ping = make_channel(1);
    CHANNEL *pong = make_channel(1);
    ATOMIC *strokes = make_atomic(0);
    struct actor *even =
        start_actor(play_rally, PROPS(.channel = ping, .other = pong, .atomic = strokes));
    struct actor *odd = start_actor(
        play_rally, PROPS(.channel = pong, .other = ping, .atomic = strokes, .number = 1));

    expect_ok(send_number(ping, 0, 0));
    expect_actor(even, TP_OK);
    expect_actor(odd, TP_OK);
    expect_number(ping, RALLY);
}

OBJECT_TEST(any_holder_closes_any_number_of_times_and_what_is_buffered_is_drained)
{
    for (tp_direction rights = TP_READ; rights <= TP_DUPLEX; rights++) {
        CHANNEL *channel = make_channel(rights == TP_READ ? 2 : 8);
        CHANNEL *closer = attach_channel(channel, rights);

        expect_ok(send_number(channel, 1, 0));
        expect_ok(send_number(channel, 2, 0));
        expect(!tp_channel_is_closed(channel));
        expect_ok(tp_channel_close(closer));
        expect_ok(tp_channel_close(closer));
        expect(tp_channel_is_closed(channel) && tp_channel_is_closed(closer));
        expect_error(send_number(channel, 3, 0), TP_CLOSED, "closed");
        expect_error(send_number(channel, 3, TP_FOREVER), TP_CLOSED, "closed");
        expect_equal(tp_channel_length(channel), 2);
        expect_number(channel, 1);
        expect_ok(tp_channel_close(channel));

        CHANNEL *latecomer = attach_channel(channel, TP_READ);

        expect_number(latecomer, 2);
        expect_drained(latecomer, TP_CLOSED);
        expect_error(discard_value(channel, TP_FOREVER), TP_CLOSED, "closed");
        expect_equal(tp_channel_length(channel), 0);
    }
}

static tp_status close_both(struct props *props)
{
    expect_ok(tp_channel_close(props->other));
    return tp_channel_close(props->channel);
}

ACTOR_TEST(a_close_wakes_every_waiter)
{
    actor_role *const roles[] = {receive_from_channel, receive_from_channel, send_to_other,
                                 send_to_other,        select_either,        wait_at_hub};
    CHANNEL *empty = make_channel(1);
    CHANNEL *full = make_full_channel(7);
    struct actor *waiters[ARRAY_SIZE(roles)];

    for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
        waiters[i] = start_blocked(roles[i], PROPS(.channel = empty, .other = full));
    expect_actor(start_actor(close_both, PROPS(.channel = empty, .other = full)), TP_OK);
    for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
        expect_actor(waiters[i], TP_CLOSED);
    expect_number(full, 7);
    expect_drained(full, TP_CLOSED);
}

OBJECT_TEST(freeing_a_handle_closes_nothing_and_loses_nothing)
{
    tp_channel *creator = make_channel(4);
    tp_channel *sender = attach_channel(creator, TP_WRITE);
    CHANNEL *receiver = attach_channel(creator, TP_READ);

    expect_ok(send_number(creator, 1, 0));
    tp_channel_free(creator);
    expect_ok(send_number(sender, 2, 0));
    tp_channel_free(sender);
    expect(!tp_channel_is_closed(receiver));
    expect_number(receiver, 1);
    expect_number(receiver, 2);
    expect_drained(receiver, TP_WOULD_BLOCK);
}

OBJECT_TEST(a_channels_rights_can_be_narrowed_and_never_widened)
{
    CHANNEL *channel = make_channel(4);
    CHANNEL *sender = attach_channel(channel, TP_WRITE);
    CHANNEL *receiver = attach_channel(channel, TP_READ);
    tp_value *reference = NULL;

    expect_equal(tp_channel_rights(channel), TP_DUPLEX);
    expect_equal(tp_channel_rights(sender), TP_WRITE);
    expect_equal(tp_channel_rights(receiver), TP_READ);
    expect_equal(tp_channel_capacity(receiver), 4);
    expect_ok(send_number(sender, 1, 0));
    expect_invalid(send_number(receiver, 2, 0), "right");
    expect_invalid(discard_value(sender, 0), "right");
    expect_invalid(tp_channel_reference(channel, 0, &reference), "right");
    expect_invalid(tp_channel_reference(channel, 4, &reference), "right");
    expect_invalid(tp_channel_reference(sender, TP_READ, &reference), "right");
    expect_invalid(tp_channel_reference(receiver, TP_DUPLEX, &reference), "right");
    expect_invalid(tp_channel_destroy(sender), "right");
    expect_invalid(tp_channel_destroy(receiver), "right");
    expect(!reference && !tp_channel_is_closed(channel));
    expect_equal(tp_channel_length(sender), 1);
    expect_number(receiver, 1);
    expect_ok(tp_channel_destroy(channel));
    expect_drained(receiver, TP_CLOSED);
}

OBJECT_TEST(channel_calls_check_their_arguments)
{
    const tp_object_options *options = OBJECT_OPTIONS(object_flags);
    CHANNEL *channel = make_full_channel(1);
    tp_channel *made = NULL;
    tp_value *value = NULL;

    expect_invalid(tp_channel_new(runtime, TP_MAX_CHANNEL_CAPACITY + 1UL, options, &made),
                   "2147483647");
    expect_invalid(tp_channel_new(runtime, TP_UNBOUNDED - 1, options, &made), "capacity");
    expect_invalid(tp_channel_send(NULL, NULL, 0), "");
    expect_invalid(tp_channel_receive(NULL, 0, &value), "");
    expect_invalid(tp_channel_receive(channel, 0, NULL), "");
    expect_invalid(tp_channel_close(NULL), "");
    expect_invalid(tp_channel_destroy(NULL), "");
    expect(!made && !value);
    expect_number(channel, 1);
}

static void leave_a_held_channel(void)
{
    tp_value *reference;

    join_daemon();
    object_flags = TP_OBJECT_HELD;

    tp_channel *channel = make_full_channel(5);

    expect_ok(tp_channel_reference(channel, TP_DUPLEX, &reference));
    expect_ok(tp_value_encode(reference, board()->reference, TP_REFERENCE_SIZE));
}

PROGRAM_TEST(the_daemon_holds_a_channel_until_it_is_destroyed)
{
    tp_channel *channel;

    run_in_child(leave_a_held_channel);
    expect_ok(tp_channel_from_reference(runtime, published(), &channel));
    expect_number(channel, 5);
    expect_ok(send_number(channel, 6, 0));
    expect_ok(tp_channel_close(channel));
    tp_channel_free(channel);

    expect_ok(tp_channel_from_reference(runtime, published(), &channel));
    expect_ok(tp_channel_destroy(channel));
    expect_ok(tp_channel_destroy(channel));
    expect_number(channel, 6);
    expect_drained(channel, TP_CLOSED);
    tp_channel_free(channel);
    expect_error(tp_channel_from_reference(runtime, published(), &channel), TP_STALE_CAPABILITY,
                 "");
}

TARGET(answer_with_a_channel)
{
    CHANNEL *channel = NULL;
    tp_runtime *own;

    expect_ok(tp_context_runtime(context, &own));
    expect_ok(tp_channel_new(own, 1, NULL, &channel));
    expect_ok(tp_channel_send(channel, request, 0));
    expect_ok(tp_channel_reference(channel, TP_READ, result));
    return tp_context_keep(context, *result);
}

NEARBY_POOL_TEST(a_task_hands_over_a_channel_that_it_has_made)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    OWNED_VALUE *request = write_letter((struct letter){0, 7, MIB});
    tp_task *task = submit(scope, "answer_with_a_channel", request);
    CHANNEL *channel = NULL;
    struct letter letter;

    expect_end(task, SUCCEEDED);
    expect_ok(tp_channel_from_reference(runtime, value_of(task), &channel));
    expect_ok(tp_task_release(task));
    expect_ok(receive_letter(channel, 0, &letter));
    expect_equal(letter.sequence, 7);
}
