/* Mutexes, and the deaths of their owners. */
#include "tests/system/harness/steps.h"

static tp_status try_to_lock(struct props *props)
{
    return tp_mutex_lock(props->mutex, 0);
}

static tp_status try_to_unlock(struct props *props)
{
    return tp_mutex_unlock(props->mutex);
}

static tp_status hold_until_told(struct props *props)
{
    expect_ok(tp_mutex_lock(props->mutex, 0));
    expect_ok(receive_from_channel(props));
    return props->result ? tp_mutex_unlock(props->mutex) : TP_OK;
}

static void expect_free(tp_mutex *mutex)
{
    expect_ok(tp_mutex_lock(mutex, 0));
    expect_ok(tp_mutex_unlock(mutex));
}

/* The death is told once, and with the lock. */
static void expect_orphaned(tp_mutex *mutex)
{
    expect_error(tp_mutex_lock(mutex, PATIENCE_MS), TP_OWNER_DIED, "");
    expect_ok(tp_mutex_unlock(mutex));
    expect_free(mutex);
}

OBJECT_TEST(the_owner_cannot_lock_again_by_any_handle)
{
    MUTEX *mutex = make_mutex();
    MUTEX *alias = attach_mutex(mutex);

    expect_error(tp_mutex_unlock(mutex), TP_WRONG_OWNER, "");
    expect_ok(tp_mutex_lock(mutex, TP_FOREVER));
    expect_error(tp_mutex_lock(mutex, 0), TP_WOULD_DEADLOCK, "");
    expect_error(tp_mutex_lock(mutex, TP_FOREVER), TP_WOULD_DEADLOCK, "");
    expect_error(tp_mutex_lock(alias, PATIENCE_MS), TP_WOULD_DEADLOCK, "");
    expect_ok(tp_mutex_unlock(mutex));
    expect_error(tp_mutex_unlock(mutex), TP_WRONG_OWNER, "");
    expect_free(alias);
    expect_invalid(tp_mutex_lock(NULL, 0), "");
    expect_invalid(tp_mutex_unlock(NULL), "");
    expect_invalid(tp_mutex_with(mutex, NULL, NULL, 0), "");
    expect_free(mutex);
}

ACTOR_TEST(nobody_but_the_owner_unlocks_even_with_its_handle_or_on_its_thread)
{
    for (int borrowed = 0; borrowed < 2; borrowed++) {
        OWNED_PROPS props = {make_channel(1), .mutex = make_mutex(), .borrowed = borrowed};
        struct actor *owner = start_blocked(hold_until_told, &props);

        expect_error(tp_mutex_unlock(props.mutex), TP_WRONG_OWNER, "");
        expect_actor(start_actor(try_to_unlock, &props), TP_WRONG_OWNER);
        expect_actor(start_actor(try_to_lock, &props), TP_WOULD_BLOCK);

        struct actor *waiter = start_blocked(lock_and_unlock, &props);

        expect_ok(send_number(props.channel, true, 0));
        expect_actor(owner, TP_OK);
        expect_actor(waiter, TP_OK);
        expect_free(props.mutex);
    }
}

struct errand {
    tp_mutex *mutex;
    tp_status status;
    int calls;
    bool owner_died;
};

static tp_status run_errand(void *argument, bool owner_died)
{
    struct errand *errand = argument;

    errand->calls++;
    errand->owner_died = owner_died;
    expect_equal(tp_mutex_lock(errand->mutex, 0), TP_WOULD_DEADLOCK);
    return errand->status == TP_OK ? TP_OK : tp_codec_fail("the errand failed");
}

OBJECT_TEST(the_with_lock_helper_always_releases)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex()};
    struct errand errand = {props.mutex, TP_INVALID_ARGUMENT, 0, true};

    expect_invalid(tp_mutex_with(props.mutex, run_errand, &errand, 0), "the errand failed");
    expect(errand.calls == 1 && !errand.owner_died);
    errand.status = TP_OK;

    struct actor *owner = start_blocked(hold_until_told, &props);

    expect_error(tp_mutex_with(props.mutex, run_errand, &errand, 0), TP_WOULD_BLOCK, "");
    expect_error(tp_mutex_with(props.mutex, run_errand, &errand, 1), TP_TIMEOUT, "");
    expect_ok(send_number(props.channel, false, 0));
    expect_ok(tp_mutex_with(props.mutex, run_errand, &errand, PATIENCE_MS));
    expect(errand.calls == 2 && errand.owner_died);
    expect_actor(owner, TP_OK);
    expect_ok(tp_mutex_lock(props.mutex, 0));
    expect_error(tp_mutex_with(props.mutex, run_errand, &errand, 0), TP_WOULD_DEADLOCK, "");
    expect_ok(tp_mutex_unlock(props.mutex));
}

ACTOR_TEST(an_owner_that_leaves_without_unlocking_has_died)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex()};
    struct actor *owner = start_blocked(hold_until_told, &props);
    struct actor *waiter = start_blocked(lock_and_unlock, &props);

    expect_ok(send_number(props.channel, false, 0));
    expect_actor(owner, TP_OK);
    expect_actor(waiter, TP_OWNER_DIED);
    expect_free(props.mutex);
    expect_actor(start_actor(try_to_lock, &props), TP_OK);
    expect_actor(start_actor(try_to_lock, &props), TP_OWNER_DIED);
    expect_orphaned(props.mutex);
}

ACTOR_TEST(an_owner_that_ends_while_its_handle_lives_on_has_died)
{
    OWNED_PROPS props = {.mutex = make_mutex(), .borrowed = true};

    expect_actor(start_actor(try_to_lock, &props), TP_OK);
    expect_actor(start_actor(try_to_unlock, &props), TP_WRONG_OWNER);
    expect_orphaned(props.mutex);
}

MORTAL_TEST(of_two_waiters_one_hears_that_the_owner_was_killed)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex()};
    struct actor *owner = start_blocked(hold_until_told, &props);

    use_setting(WORKER_FIBERS);

    struct actor *one = start_blocked(lock_and_unlock, &props);

    use_setting(WORKERS);

    struct actor *other = start_blocked(lock_and_unlock, &props);

    kill_actor(owner);

    tp_status first = end_actor(one);

    expect(first == TP_OK || first == TP_OWNER_DIED);
    expect_actor(other, first == TP_OK ? TP_OWNER_DIED : TP_OK);
    expect_free(props.mutex);
}

MORTAL_TEST(the_death_of_one_who_is_not_the_owner_frees_nothing)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex()};
    struct actor *owner = start_blocked(hold_until_told, &props);

    kill_actor(start_blocked(lock_and_unlock, &props));
    expect_error(tp_mutex_lock(props.mutex, MOMENT_MS), TP_TIMEOUT, "");
    kill_actor(owner);
    /* The newcomer may take the dead owner's place among the holders, but not its lock. */
    expect_actor(start_actor(try_to_unlock, &props), TP_WRONG_OWNER);
    expect_orphaned(props.mutex);
}

static tp_status relock_in_steps(struct props *props)
{
    expect_ok(tp_mutex_lock(props->mutex, 0));
    begin_steps();
    expect_ok(tp_mutex_unlock(props->mutex));
    return tp_mutex_lock(props->mutex, 0) == TP_OK ? tp_mutex_unlock(props->mutex) : TP_OK;
}

PROGRAM_TEST(a_mutex_survives_a_kill_at_any_store)
{
    for (int contended = 0; contended < 2; contended++) {
        bool midway = true;

        for (int moment = 0; midway; moment++) {
            OWNED_PROPS props = {.mutex = make_mutex()};
            struct actor *victim = start_victim(relock_in_steps, &props);
            struct actor *waiter = contended ? start_blocked(lock_and_unlock, &props) : NULL;

            midway = kill_after_stores(victim, moment);

            tp_status status = end_actor(waiter ? waiter : start_actor(lock_and_unlock, &props));

            expect(status == TP_OK ? moment > 0 : status == TP_OWNER_DIED && midway);
            status = tp_mutex_lock(props.mutex, PATIENCE_MS);
            expect(status == TP_OK ||
                   (status == TP_OWNER_DIED && waiter && waiter->status == TP_OK));
        }
    }
}

/* The atomic is odd just while somebody is inside. That is no surprise after a death alone. */
static tp_status take_turn(void *atomic, bool owner_died)
{
    int64_t count = atomic_number(atomic);

    expect_that(count % 2 == 0 || owner_died, "two owners, or a death that was not told");
    expect_ok(tp_atomic_store(atomic, count | 1));
    if (count % 16 == 0)
        expect_ok(tp_yield());
    expect_equal(atomic_number(atomic), count | 1);
    return tp_atomic_store(atomic, (count | 1) + 1);
}

/* For `number` turns, or until the channel is closed. */
static tp_status take_turns(struct props *props)
{
    tp_status status = TP_OK;

    for (int64_t i = 0; status == TP_OK && i != props->number; i++)
        status = tp_channel_is_closed(props->channel)
                     ? TP_CLOSED
                     : tp_mutex_with(props->mutex, take_turn, props->atomic, TP_FOREVER);
    return status;
}

ACTOR_TEST(a_mutex_has_one_owner_at_a_time)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex(), .atomic = make_atomic(0),
                         .number = 1000};
    struct actor *rivals[4];

    expect_ok(tp_mutex_lock(props.mutex, 0));
    for (size_t i = 0; i < ARRAY_SIZE(rivals); i++) {
        props.borrowed = i % 2;
        rivals[i] = start_actor(take_turns, &props);
    }
    expect_ok(tp_mutex_unlock(props.mutex));
    for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
        expect_actor(rivals[i], TP_OK);
    expect_equal(atomic_number(props.atomic), 2 * 4 * 1000);
}

static tp_status hog_until_closed(struct props *props)
{
    while (!tp_channel_is_closed(props->channel)) {
        expect_ok(tp_mutex_lock(props->mutex, TP_FOREVER));
        expect_ok(tp_sleep(1));
        expect_ok(tp_mutex_unlock(props->mutex));
    }
    return TP_OK;
}

SETTINGS_TEST(a_task_that_locks_again_at_once_starves_none_on_its_thread, WORKER_FIBERS, OWN_FIBERS)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex()};
    struct actor *hog = start_actor(hog_until_closed, &props);

    expect_actor(start_actor(lock_and_unlock, &props), TP_OK);
    expect_ok(tp_channel_close(props.channel));
    expect_actor(hog, TP_OK);
}

MORTAL_TEST(random_kills_leave_a_mutex_one_owner_who_hears_of_each_death_inside)
{
    OWNED_PROPS props = {make_channel(1), .mutex = make_mutex(), .atomic = make_atomic(0),
                         .number = -1};
    struct actor *rivals[3];
    unsigned seed = 5;

    for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
        rivals[i] = start_actor(take_turns, &props);
    for (int lap = 0; lap < (round == 0 ? 60 : 20); lap++) {
        struct actor **victim = &rivals[random_below(&seed, ARRAY_SIZE(rivals))];

        spin_up_to(&seed, 300);
        kill_actor(*victim);

        int64_t count = atomic_number(props.atomic);

        eventually(atomic_number(props.atomic) > count + 2);
        *victim = start_actor(take_turns, &props);
    }
    expect_ok(tp_channel_close(props.channel));
    for (size_t i = 0; i < ARRAY_SIZE(rivals); i++)
        expect_equal(end_actor(rivals[i]), TP_CLOSED);
    expect_free(props.mutex);
}
