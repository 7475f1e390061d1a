/* A caller and mock hosts, for turns of their talk that a real host takes only by chance. */
#include <endian.h>
#include <inttypes.h>

#include "proto/bridge.pb-c.h"
#include "tests/remote/jobs.h"
#include "tests/remote/mock.h"

enum {
    EAST = 1000,
    WEST,
    CREDIT_LIFE_MS = 50,
};

static uint64_t caller_id;
static size_t n_heard;

/* The last that the caller has said, and whether bytes of its stream came with that. */
static Bridge__Header *said;
static bool has_sent_task;

static char *subject_of(uint64_t id)
{
    return format(FARM_SUBJECT ".to.%016" PRIx64, id);
}

/* Gives the subject. */
static const char *hear_caller(void)
{
    uint32_t size;

    eventually((catch_up(), n_heard < n_overheard));

    const struct message *message = &overheard[n_heard++];

    memcpy(&size, message->payload, sizeof size);
    size = le32toh(size);
    bridge__header__free_unpacked(said, NULL);
    expect((said = bridge__header__unpack(NULL, size, (uint8_t *)message->payload + sizeof size)));
    caller_id = said->sender;
    has_sent_task = message->size > sizeof size + size;
    return message->subject;
}

/* Offers go on meanwhile, so no single wait would run out. */
static void await_task_or_ask(uint64_t host)
{
    const char *subject = subject_of(host);
    int64_t give_up = now_ms() + PATIENCE_MS;

    while (strcmp(hear_caller(), subject) != 0 || !(has_sent_task || said->wants_room))
        expect_that(now_ms() < give_up, "the caller neither sends a task nor asks for room");
}

static void set_limits(uint64_t host, uint64_t tasks, uint64_t bytes_accepted)
{
    Bridge__Header header = BRIDGE__HEADER__INIT;
    uint8_t bytes[256];

    header.protocol = 1;
    header.kind = BRIDGE__HEADER__KIND__STREAM;
    header.sender = host;
    header.session = 1;
    header.accepts_until = bytes_accepted;
    header.limit = tasks;
    header.name = (ProtobufCBinaryData){strlen("mock"), (uint8_t *)"mock"};

    size_t size = bridge__header__pack(&header, bytes + sizeof(uint32_t));

    memcpy(bytes, &(uint32_t){htole32((uint32_t)size)}, sizeof(uint32_t));
    mock_publish(
        &(struct message){subject_of(caller_id), "", (char *)bytes, sizeof(uint32_t) + size});
}

/* Credit goes stale, so it is given until it is used. */
static void give_credit(uint64_t host, uint64_t tasks, uint64_t bytes_accepted)
{
    do {
        set_limits(host, tasks, bytes_accepted);
        await_task_or_ask(host);
    } while (!has_sent_task);
}

FARM_TEST(a_caller_that_has_never_heard_a_host_pauses_between_its_offers)
{
    open_mock();

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);
    int64_t began = now_ms();

    job_submit(scope, "succeed");
    for (int i = 0; i < 9; i++)
        hear_caller();
    /* The pauses double from 1 ms. */
    ck_assert_int_ge(now_ms() - began, 255);
    close_mock();
    end_node(caller, SIGKILL);
}

/* A host that is asked by one with credit only repeats that, and does not note the want. */
FARM_TEST(a_caller_asks_again_when_its_stale_credit_is_taken_back)
{
    open_mock();

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);

    job_submit(scope, "succeed");
    hear_caller();
    give_credit(EAST, 2, MIB);

    let_time_pass(2 * CREDIT_LIFE_MS);
    catch_up();
    n_heard = n_overheard;
    job_submit(scope, "succeed");
    await_task_or_ask(EAST);
    expect(!has_sent_task);
    set_limits(EAST, 1, MIB);
    await_task_or_ask(EAST);
    expect(!has_sent_task);
    close_mock();
    end_node(caller, SIGKILL);
}

/* Until a task is whole, its host counts its credit as unspent. */
FARM_TEST(a_caller_asks_again_if_it_last_asked_in_the_midst_of_a_task)
{
    open_mock();

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);

    submit(scope, "echo", NULL);
    submit(scope, "echo", NULL);
    hear_caller();
    give_credit(EAST, 1, 1);
    if (!said->wants_room)
        await_task_or_ask(EAST);
    give_credit(WEST, 1, MIB);
    give_credit(EAST, 1, MIB);
    expect(!said->wants_room);

    submit(scope, "echo", NULL);
    await_task_or_ask(EAST);
    expect(!has_sent_task);
    close_mock();
    end_node(caller, SIGKILL);
}
