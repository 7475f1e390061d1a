/* A caller and a mock host, for turns of their talk that a real host takes only by chance. */
#include <endian.h>
#include <inttypes.h>

#include "proto/bridge.pb-c.h"
#include "tests/remote/jobs.h"
#include "tests/remote/mock.h"

enum {
    HOST_ID = 1000,
    CREDIT_LIFE_MS = 50,
};

static uint64_t caller_id;
static size_t n_heard;

/* The last that the caller has said, and whether bytes of its stream came with that. */
static Bridge__Header *said;
static bool has_sent_task;

static void hear_caller(void)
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
}

/* Offers go on meanwhile, so no single wait would run out. */
static void await_task_or_ask(void)
{
    int64_t give_up = now_ms() + PATIENCE_MS;

    for (hear_caller(); !has_sent_task && !said->wants_room; hear_caller())
        expect_that(now_ms() < give_up, "the caller neither sends a task nor asks for room");
}

static void set_limit(uint64_t limit)
{
    Bridge__Header header = BRIDGE__HEADER__INIT;
    uint8_t bytes[256];

    header.protocol = 1;
    header.kind = BRIDGE__HEADER__KIND__STREAM;
    header.sender = HOST_ID;
    header.session = 1;
    header.accepts_until = MIB;
    header.limit = limit;
    header.name = (ProtobufCBinaryData){strlen("mock"), (uint8_t *)"mock"};

    size_t size = bridge__header__pack(&header, bytes + sizeof(uint32_t));

    memcpy(bytes, &(uint32_t){htole32((uint32_t)size)}, sizeof(uint32_t));
    mock_publish(&(struct message){format(FARM_SUBJECT ".to.%016" PRIx64, caller_id), "",
                                   (char *)bytes, sizeof(uint32_t) + size});
}

/* A host that is asked by one with credit only repeats that, and does not note the want. */
FARM_TEST(a_caller_asks_again_when_its_stale_credit_is_taken_back)
{
    open_mock();

    struct node *caller = start_caller("caller", "");
    SCOPE *scope = scope_at(caller);

    job_submit(scope, "succeed");
    hear_caller();
    do {
        set_limit(2);
        await_task_or_ask();
    } while (!has_sent_task);

    let_time_pass(2 * CREDIT_LIFE_MS);
    catch_up();
    n_heard = n_overheard;
    job_submit(scope, "succeed");
    await_task_or_ask();
    expect(!has_sent_task);
    set_limit(1);
    await_task_or_ask();
    expect(!has_sent_task);
    close_mock();
    end_node(caller, SIGKILL);
}
