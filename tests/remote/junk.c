/* What arrives from the network is checked. A mock client of the test's server publishes junk and
 * copies of real messages, and the relay garbles values on their way. */
#include "tests/remote/jobs.h"
#include "tests/remote/mock.h"
#include "tests/remote/relay.h"

#define MARK "valid text"

FARM_TEST(junk_on_the_public_subjects_costs_no_task)
{
    const char *subjects[] = {FARM_SUBJECT ".offer", FARM_SUBJECT ".hosts", FARM_SUBJECT ".to.0",
                              FARM_SUBJECT};
    const char *replies[] = {"", "nowhere", FARM_SUBJECT ".offer", FARM_SUBJECT ".hosts"};
    struct node *host = start_host("east", 2, "");
    SCOPE *scope = scope_at(start_caller("caller", ""));
    struct job *running = job_start(scope, "obey");
    unsigned seed = 1;

    open_mock();
    for (uint32_t i = 0; i < 4000; i++) {
        mock_publish(&(struct message){subjects[i % 4], replies[i / 4 % 4],
                                       (char *)noise() + random_below(&seed, NOISE_STARTS),
                                       random_below(&seed, i % 500 < 4 ? MIB : 100)});
        if (i % 100 == 0)
            expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    }
    close_mock();
    job_proceed(running);
    expect_job(running, SUCCEEDED);

    SCOPE *newcomer = scope_at(start_caller("newcomer", ""));

    expect_reach(newcomer, host);
}

/* An offer, a session with every kind of ending, and the host's load. */
static void converse(tp_scope *scope, struct node *host, struct node *caller)
{
    struct job *cancelled = job_start(scope, "obey");

    expect_ok(tp_task_cancel(cancelled->task, string_value("enough")));
    expect_job(cancelled, CANCELLED);
    expect_job(job_submit(scope, "fail"), FAILED);
    expect_jobs(submit_jobs(scope, "succeed", 20), 20, SUCCEEDED);
    eventually(host_number(caller, host, "places") > 0);
    catch_up();
    ck_assert_uint_ge(n_overheard, 8);
}

static void expect_service_again(tp_scope *scope)
{
    eventually(state_of(job_submit(scope, "succeed")->task) == TP_SUCCEEDED);
}

/* The harness checks that no job has run twice. */
LEASE_TEST(a_message_that_comes_again_starts_no_task_again)
{
    open_mock();

    struct node *host = start_host("east", 2, "");
    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);

    converse(scope, host, caller);
    for (size_t lap = 0, count = n_overheard; lap < 3; lap++) {
        for (size_t i = 0; i < count; i++)
            mock_publish(&overheard[lap == 1 ? count - 1 - i : i]);
        catch_up();
        expect_service_again(scope);
    }
    close_mock();
}

static void publish_damaged(struct message message, unsigned *seed)
{
    char bytes[1024];

    memcpy(bytes, noise() + random_below(seed, NOISE_STARTS), sizeof bytes);
    message.size = message.size < sizeof bytes / 2 ? message.size : sizeof bytes / 2;
    message.payload = memcpy(bytes, message.payload, message.size);
    if (random_below(seed, 4) == 0)
        message.size = random_below(seed, 2 * (uint32_t)message.size + 1);
    for (uint32_t i = random_below(seed, 4); i > 0 && message.size > 0; i--)
        bytes[random_below(seed, (uint32_t)message.size)] =
            (char)(random_below(seed, 2) ? 0xff : rand_r(seed));
    mock_publish(&message);
}

/* Whoever may publish there can forge, so the tasks are not ones that record their runs. Each must
 * still end, and no bridge may die. */
LEASE_TEST(damaged_copies_of_real_messages_crash_and_hang_nothing)
{
    struct node *host = start_host("east", 2, "");
    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);
    unsigned seed = 2;

    open_mock();
    for (int lap = 0; lap < 20; lap++) {
        catch_up();
        n_overheard = 0;
        for (int i = 0; i < 10; i++)
            submit(scope, "echo", string_value(MARK));
        expect_ok(tp_scope_join(scope, PATIENCE_MS, NULL, NULL));
        catch_up();
        for (size_t i = 0; i < 200 && n_overheard > 0; i++)
            publish_damaged(overheard[i % n_overheard], &seed);
    }
    close_mock();
    expect_service_again(scope);
    eventually(link_number(host, "sessions") <= 1 && link_number(caller, "sessions") <= 1);
}

TARGET(note_the_request)
{
    word_add(&board()->ready, 1);
    return TP_OK;
}

TARGET(return_the_mark)
{
    return tp_value_new_string(MARK, TP_TERMINATED, result);
}

TARGET(fail_with_the_mark)
{
    return tp_context_fail_with(context, string_value(MARK), "see the details");
}

TARGET(fail_saying_the_mark)
{
    return tp_context_fail(context, MARK);
}

static const struct {
    const char *target;
    enum way way;
} garblings[] = {
    {"note_the_request", FROM_SERVER},
    {"return_the_mark", TO_SERVER},
    {"fail_with_the_mark", TO_SERVER},
    {"fail_saying_the_mark", TO_SERVER},
};

FARM_TEST_EACH(text_that_arrives_invalid_reaches_neither_a_task_nor_a_client, garblings)
{
    struct node *host = new_node("east");

    start_relay(host);
    join_farm(host, export_section(FARM_POOL, 1, ""));

    SCOPE *scope = scope_at(start_caller("caller", ""));

    set_trap(garblings[round].way, MARK, GARBLE);

    tp_task *task = submit(scope, garblings[round].target, string_value(MARK));

    await_trap(garblings[round].way);
    expect(state_of(task) != TP_SUCCEEDED);
    expect_equal(board()->ready, 0);
    expect(garblings[round].way == FROM_SERVER || said_to_have_started(task));
    expect_equal(tp_value_kind(value_of(task)), TP_KIND_NULL);
    expect(!detail_of(task, "task"));
    string_value(message_of(task)); /* takes only valid UTF-8 */
    expect_service_again(scope);
    end_relay();
}
