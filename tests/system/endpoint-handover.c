/* A value that is larger than the capacity passes from one thread of an adapter to another. */
#include <sys/mman.h>

#include "tests/system/harness/endpoints.h"

enum {
    CAPACITY = 1 << 18
};

static tp_endpoint *reader;
static void *tripwire;
static struct call *latecomer;

static tp_status read_it(UNUSED void *argument)
{
    AUTO(tp_value_free) tp_value *value = NULL;
    tp_status status = tp_endpoint_read_value(reader, TP_FOREVER, &value);

    expect(status != TP_OK || size_of_binary(value) == MIB);
    return status;
}

/* In the middle of the first thread's copy, which holds the lock. */
static void bring_the_latecomer(UNUSED int signal_number)
{
    latecomer = start_call(read_it, NULL);
    expect(mprotect(tripwire, 1, PROT_READ | PROT_WRITE) == 0);
}

static void write_it(tp_endpoint *writer)
{
    expect_ok(tp_endpoint_write_value(writer, zeros_value(MIB), TP_FOREVER));
}

TEST(a_thread_that_waits_for_the_lock_takes_over_the_value_that_a_select_has_left)
{
    const void *ring;
    size_t size;

    use_daemon();

    ENDPOINT *endpoint = reader = open_endpoint(CAPACITY);
    pid_t writer = start_peer(endpoint, TP_WRITE, write_it);

    expect_ok(tp_endpoint_peek(endpoint, CAPACITY, PATIENCE_MS, &ring, &size));
    eventually(is_asleep(writer));
    stop_descendant(writer);
    expect_ok(tp_endpoint_consume(endpoint, 0));
    tripwire = (char *)ring + CAPACITY / 2;
    expect(mprotect(tripwire, 1, PROT_NONE) == 0);
    expect(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = bring_the_latecomer}, NULL) == 0);
    expect_equal(tp_select(&(tp_arm){TP_ARM_READ_VALUE, .endpoint = endpoint}, 1, 0, &size),
                 TP_WOULD_BLOCK);
    signal_descendant(writer, SIGCONT);
    eventually(has_returned(latecomer));
    expect_equal(end_call(latecomer), TP_OK);
    kill_peer(writer);
}
