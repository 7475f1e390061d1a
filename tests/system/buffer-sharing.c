/* Sealed buffers that cross to other processes by reference. */
#include <sys/mman.h>

#include "tests/system/harness/buffers.h"
#include "tests/system/harness/endpoints.h"

static const size_t sizes[] = {0, 1, 4096, 100000, IMAGE_SIZE};

TEST_EACH(a_reference_is_good_while_anybody_has_the_buffer, sizes)
{
    tp_buffer *image = sealed_image(sizes[round], 1);
    const tp_value *reference = share(runtime, image);
    tp_reference_parts parts;

    expect_ok(tp_value_as_reference(reference, &parts));
    expect(parts.provider == TP_PROVIDER_BUFFER && parts.rights == TP_READ);
    expect_equal(tp_value_encoded_size(reference), TP_REFERENCE_SIZE);
    expect(tp_value_equal(share(runtime, image), reference));

    tp_buffer *received = receive(runtime, reference);

    tp_buffer_free(image);
    expect_image(received, sizes[round], 1);
    expect_invalid(tp_buffer_write(received, 0, "", 0), "sealed");
    expect(tp_value_equal(share(runtime, received), reference));
    expect_ok(try_receive(reference));
    tp_buffer_free(received);
    expect_error(try_receive(reference), TP_STALE_CAPABILITY, "");
}

TEST(a_received_buffer_gives_a_value_that_outlives_it_and_the_supervisor)
{
    BUFFER *image = sealed_image(MIB, 1);
    tp_buffer *received = receive(runtime, share(runtime, image));
    AUTO(tp_value_free) tp_value *original = NULL;
    AUTO(tp_value_free) tp_value *value = NULL;

    expect_ok(tp_buffer_seal(image, &original));
    expect_ok(tp_buffer_seal(received, &value));
    tp_buffer_free(received);
    signal_descendant(supervisor_pid(), SIGKILL);
    reopen_runtime(NULL);
    expect(tp_value_equal(value, original));
    expect_ok(try_receive(share(runtime, image)));
}

TEST(a_reference_to_a_buffer_is_none_to_an_endpoint_nor_the_reverse)
{
    BUFFER *image = sealed_image(100, 1);
    ENDPOINT *endpoint = open_endpoint(8);
    uint8_t *document = board()->reference;

    expect_invalid(try_receive(reference_to(endpoint, TP_READ)), "provider");
    expect_invalid(
        tp_endpoint_from_reference(runtime, share(runtime, image), &(tp_endpoint *){NULL}),
        "provider");

    publish(endpoint, TP_READ);
    document[28] = 0, document[30] = 1;
    expect_error(try_receive(published()), TP_STALE_CAPABILITY, "");

    expect_ok(tp_value_encode(share(runtime, image), document, TP_REFERENCE_SIZE));
    document[28] = 4, document[30] = 0;
    expect_error(tp_endpoint_from_reference(runtime, published(), &(tp_endpoint *){NULL}),
                 TP_STALE_CAPABILITY, "");
}

TARGET(store_into_buffer)
{
    BUFFER *image = receive(runtime_of(context), request);
    uint8_t *bytes = (uint8_t *)contents_of(image);

    if (mprotect(bytes - (uintptr_t)bytes % getpagesize(), 1, PROT_READ | PROT_WRITE) == 0)
        return tp_context_fail(context, "the buffer can be made writable");
    *(volatile uint8_t *)bytes = 0;
    return TP_OK;
}

TEST_EACH(a_store_into_a_received_buffer_faults, sizes)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    BUFFER *image = sealed_image(sizes[round] + 1, 1);
    tp_task *task = submit(scope, "store_into_buffer", share(runtime, image));

    expect_end(task, UNKNOWN("crashed"));
    expect_equal(integer_in(detail_of(task, "signal")), SIGSEGV);
    expect_image(image, sizes[round] + 1, 1);
}

/* It may fault, or change only a copy of its own. */
TARGET(store_after_sharing)
{
    tp_buffer *image = sealed_image((size_t)board()->manner, 1);

    expect_ok(
        tp_value_encode(share(runtime_of(context), image), board()->reference, TP_REFERENCE_SIZE));
    job_arrive(request);
    *(volatile uint8_t *)contents_of(image) = 0;
    return TP_OK;
}

TEST_EACH(not_even_its_maker_can_change_a_shared_buffer, sizes)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    board()->manner = sizes[round] + 1;

    struct job *job = job_start(scope, "store_after_sharing");
    BUFFER *image = receive(runtime, published());

    job_proceed(job);
    completion_of(job->task);
    expect_image(image, sizes[round] + 1, 1);
}

TEST(a_shared_buffer_is_charged_to_the_budget_once)
{
    use_daemon_with("--memory", "8M");

    BUFFER *first = sealed_image(5 * MIB, 1);
    BUFFER *second = sealed_image(5 * MIB, 2);

    expect_ok(try_receive(share(runtime, first)));
    expect_error(tp_buffer_reference(second, runtime, &(tp_value *){NULL}), TP_RESOURCE_EXHAUSTED,
                 "--memory");
    tp_buffer_free(STEAL(first));

    BUFFER *received = receive(runtime, share(runtime, second));

    expect_image(received, 5 * MIB, 2);
}

static tp_buffer *inherited;

static void free_inherited(void)
{
    tp_buffer_free(inherited);
}

TEST(a_forked_child_neither_blocks_a_seal_nor_ends_a_reference)
{
    BUFFER *buffer = inherited = allocate(MIB);

    expect_ok(tp_buffer_write(buffer, 0, noise(), MIB));

    pid_t child = fork_lingering(NULL);

    expect_ok(tp_buffer_seal(buffer, NULL));

    const tp_value *reference = share(runtime, buffer);

    run_in_child(free_inherited);
    expect_ok(try_receive(reference));
    kill_peer(child);
}
