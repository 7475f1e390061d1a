/* Many writers and readers of one endpoint at once, in threads and in processes. */
#include <sys/mman.h>

#include "tests/system/harness/endpoints.h"

enum {
    WRITERS = 4,
    READERS = 3,
    MOST_VALUES = 3000,
};

enum company {
    ONE_ADAPTER,
    THREADS,
    PROCESSES,
};

static const struct crowd {
    enum company company;
    size_t capacity;
    uint32_t values; /* for each writer */
    uint32_t largest;
    int64_t wait_ms; /* a short one makes calls give up at any point */
} crowds[] = {
    {ONE_ADAPTER, 1000, 1500, 3000, TP_FOREVER}, {THREADS, 1000, 1500, 3000, TP_FOREVER},
    {PROCESSES, 1000, 1500, 3000, TP_FOREVER},   {PROCESSES, 65536, 3000, 200, TP_FOREVER},
    {THREADS, 1, 20, 100, TP_FOREVER},           {PROCESSES, 1, 20, 100, TP_FOREVER},
    {ONE_ADAPTER, 500, 300, 20000, 1},           {PROCESSES, 500, 300, 20000, 1},
};

static const struct crowd *crowd;

static struct tally {
    board_word writers_begun;
    board_word writers_done;
    board_word readers_done;
    _Atomic uint8_t sent[WRITERS][MOST_VALUES];
    _Atomic uint8_t received[WRITERS][MOST_VALUES];
} * tally;

/* A message is its number, and a stretch of noise that follows from the number. */
static tp_value *make_message(uint32_t number)
{
    AUTO(tp_value_free) tp_value *stretch = NULL;
    AUTO(tp_value_free) tp_value *label = NULL;
    unsigned seed = number;
    tp_value *message;

    expect_ok(tp_value_new_integer(number, &label));
    expect_ok(tp_value_new_binary(noise() + number, random_below(&seed, crowd->largest), &stretch));
    expect_ok(tp_value_new_array((const tp_value *[]){label, stretch}, 2, &message));
    return message;
}

static void write_messages(tp_endpoint *adapter)
{
    uint32_t writer = tally->writers_begun++;

    for (uint32_t i = 0; i < crowd->values; i++) {
        AUTO(tp_value_free) tp_value *message = make_message(writer * MOST_VALUES + i);
        tp_status status =
            tp_endpoint_write_value(adapter, message, i % 4 ? crowd->wait_ms : TP_FOREVER);

        expect_that(status == TP_OK || status == TP_TIMEOUT, "%s", tp_last_error());
        tally->sent[writer][i] = status == TP_OK;
    }
    if (++tally->writers_done == WRITERS)
        expect_ok(tp_endpoint_half_close(adapter, TP_WRITE));
}

static void count_message(const tp_value *message, int64_t *latest)
{
    const tp_value *label;

    expect_ok(tp_value_item(message, 0, &label));

    int64_t number = integer_in(label);

    expect(number >= 0 && number < WRITERS * MOST_VALUES);

    AUTO(tp_value_free) tp_value *wanted = make_message((uint32_t)number);

    expect_that(tp_value_equal(message, wanted), "a value came changed");
    expect_that(number >= latest[number / MOST_VALUES], "a writer's values came out of order");
    latest[number / MOST_VALUES] = number;
    tally->received[number / MOST_VALUES][number % MOST_VALUES]++;
}

static void read_messages(tp_endpoint *adapter)
{
    int64_t latest[WRITERS] = {0};

    for (;;) {
        AUTO(tp_value_free) tp_value *message = NULL;
        tp_status status = tp_endpoint_read_value(adapter, crowd->wait_ms, &message);

        if (status == TP_END_OF_STREAM)
            break;
        expect_that(status == TP_OK || status == TP_TIMEOUT, "%s", tp_last_error());
        if (status == TP_OK)
            count_message(message, latest);
    }
    word_add(&tally->readers_done, 1);
}

static void *play(tp_endpoint *adapter, void (*part)(tp_endpoint *))
{
    part(adapter);
    if (crowd->company != ONE_ADAPTER)
        tp_endpoint_free(adapter);
    return NULL;
}

static void *play_writer(void *adapter)
{
    return play(adapter, write_messages);
}

static void *play_reader(void *adapter)
{
    return play(adapter, read_messages);
}

static void run_threads(tp_endpoint *endpoint)
{
    pthread_t threads[READERS + WRITERS];

    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        threads[i] =
            start_thread(i < READERS ? play_reader : play_writer,
                         crowd->company == ONE_ADAPTER ? endpoint : attach(endpoint, TP_DUPLEX));
    for (size_t i = 0; i < ARRAY_SIZE(threads); i++)
        join_thread(threads[i]);
}

static void run_processes(tp_endpoint *endpoint)
{
    pid_t peers[READERS + WRITERS];

    /* The writers block on this loan until all are there. */
    expect_ok(tp_endpoint_reserve(endpoint, 1, 0, &(void *){NULL}, &(size_t){0}));
    for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
        peers[i] = i < READERS ? start_peer(endpoint, TP_READ, read_messages)
                               : start_peer(endpoint, TP_WRITE, write_messages);
    expect_ok(tp_endpoint_commit(endpoint, 0));
    for (int i = 0; i < READERS; i++)
        while (tally->readers_done == (uint32_t)i) {
            for (size_t j = 0; j < ARRAY_SIZE(peers); j++)
                expect_that(is_alive(peers[j]), "a peer failed");
            word_sleep(&tally->readers_done, (uint32_t)i, 1000);
        }
    for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
        kill_peer(peers[i]);
}

TEST_EACH(each_value_that_was_sent_reaches_one_reader_whole, crowds)
{
    use_daemon();
    noise();

    ENDPOINT *endpoint = open_endpoint(crowds[round].capacity);

    crowd = &crowds[round];
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    expect(tally != MAP_FAILED);
    (crowd->company == PROCESSES ? run_processes : run_threads)(endpoint);
    for (int writer = 0; writer < WRITERS; writer++)
        for (uint32_t i = 0; i < crowd->values; i++) {
            expect_equal(tally->received[writer][i], tally->sent[writer][i]);
            expect(tally->sent[writer][i] || (i % 4 && crowd->wait_ms != TP_FOREVER));
        }
}

enum {
    SHARE = 200000
};

/* Writes SHARE copies of the byte in the request, by calls and in place in turn. */
TARGET(write_share)
{
    unsigned seed = (unsigned)integer_in(request);
    tp_endpoint *adapter;
    uint8_t bytes[300];
    void *room;

    memset(bytes, (int)seed, sizeof bytes);
    expect_ok(tp_context_endpoint(context, published(), &adapter));
    for (size_t left = SHARE, size; left > 0; left -= size) {
        size = 1 + random_below(&seed, left < sizeof bytes ? left : sizeof bytes);
        if (size % 2) {
            expect_ok(tp_endpoint_write(adapter, bytes, size, TP_FOREVER, NULL));
            continue;
        }
        expect_ok(tp_endpoint_reserve(adapter, size, TP_FOREVER, &room, &(size_t){0}));
        memcpy(room, bytes, size);
        expect_ok(tp_endpoint_commit(adapter, size));
    }
    return TP_OK;
}

/* Returns how many of each writer's bytes it got, as the digits of one number. */
TARGET(count_shares)
{
    tp_endpoint *adapter;
    uint8_t bytes[257];
    int64_t counts = 0;
    tp_status status;
    size_t size;

    expect_ok(tp_context_endpoint(context, published(), &adapter));
    while ((status = tp_endpoint_read(adapter, bytes, sizeof bytes, TP_FOREVER, &size)) == TP_OK)
        for (size_t i = 0; i < size; i++)
            counts += INT64_C(1) << 20 * (bytes[i] % 3);
    return status == TP_END_OF_STREAM ? tp_value_new_integer(counts, result) : status;
}

NEARBY_POOL_TEST(each_byte_reaches_one_reader)
{
    ENDPOINT *endpoint = open_endpoint(1000);
    tp_pool *pool = open_pool(6, 6);
    AUTO(tp_scope_free) tp_scope *writers = collectall(pool, TP_FOREVER);
    AUTO(tp_scope_free) tp_scope *readers = collectall(pool, TP_FOREVER);
    int64_t counts = 0;

    publish(endpoint, TP_DUPLEX);
    for (int i = 0; i < 3; i++) {
        submit(writers, "write_share", integer_value(i));
        submit(readers, "count_shares", NULL);
    }
    expect_ok(tp_scope_finish(writers));
    expect_ok(tp_endpoint_half_close(endpoint, TP_WRITE));
    for (int i = 0; i < 3; i++)
        counts += integer_in(value_of(next_of(readers)));
    expect_equal(counts, SHARE * (1 + (INT64_C(1) << 20) + (INT64_C(1) << 40)));
}
