/* Sealed buffers in the requests and results of tasks, and what a task keeps for its submitter. */
#include "tests/system/harness/buffers.h"
#include "tests/system/harness/endpoints.h"

/* Of the file that is mapped there; 0 for private memory. */
static int64_t inode_at(const void *address)
{
    char *maps = format("%s", read_file("/proc/self/maps"));

    for (char *line; (line = strsep(&maps, "\n"));) {
        uintptr_t start = strtoull(line, &line, 16);

        if (!*line || (uintptr_t)address - start >= strtoull(line + 1, &line, 16) - start)
            continue;
        for (int field = 0; field < 4; field++)
            strsep(&line, " ");
        return strtoll(line, NULL, 10);
    }
    ck_abort_msg("nothing is mapped there");
}

TARGET(tell_inode)
{
    BUFFER *image = receive(runtime_of(context), request);

    return tp_value_new_integer(inode_at(contents_of(image)), result);
}

TARGET(brighten)
{
    BUFFER *image = receive(runtime_of(context), request);
    BUFFER *brighter = sealed_image(tp_buffer_size(image), 2);

    expect_image(image, tp_buffer_size(image), 1);
    *result = share(runtime_of(context), brighter);
    return tp_context_keep(context, *result);
}

NEARBY_POOL_TEST(a_large_image_crosses_both_ways_by_reference)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    BUFFER *image = sealed_image(IMAGE_SIZE, 1);
    const uint8_t *bytes = contents_of(image);
    const tp_value *reference = share(runtime, image);
    tp_task *task = submit(scope, "brighten", reference);

    expect_end(task, SUCCEEDED);
    expect(contents_of(image) == bytes && inode_at(bytes) != 0);
    expect_equal(integer_in(value_of(submit(scope, "tell_inode", reference))), inode_at(bytes));

    BUFFER *brighter = receive(runtime, value_of(task));

    expect_ok(tp_task_release(task));
    expect_image(brighter, IMAGE_SIZE, 2);
}

static const tp_value *copy_of(const tp_value *value)
{
    tp_value *copy;

    expect_ok(tp_value_copy(value, &copy));
    return copy;
}

NEARBY_POOL_TEST(what_a_task_keeps_lasts_until_the_task_is_let_go_in_any_way)
{
    tp_pool *pool = open_pool(1, 1);
    BUFFER *image = sealed_image(100, 1);

    for (int way = 0; way < 3; way++) {
        AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
        tp_task *task = submit(scope, "brighten", share(runtime, image));
        const tp_value *reference = copy_of(value_of(task));

        submit(scope, "echo", NULL);
        expect_ok(tp_task_release(next_of(scope)));
        expect_ok(try_receive(reference));
        if (way == 0)
            expect_ok(tp_task_release(task));
        if (way == 1)
            tp_task_abandon(task);
        if (way == 2)
            tp_scope_free(STEAL(scope));
        eventually(try_receive(reference) == TP_STALE_CAPABILITY);
    }
}

TARGET(borrow)
{
    tp_buffer *left;
    tp_buffer *freed;

    expect_invalid(tp_context_buffer(context, integer_value(1), &left), "reference");
    expect_ok(tp_context_buffer(context, request, &left));
    expect_ok(tp_context_buffer(context, request, &freed));
    tp_buffer_free(freed);
    return tp_buffer_seal(left, result);
}

NEARBY_POOL_TEST(a_buffer_from_the_context_goes_with_its_task_but_its_value_stays)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    BUFFER *image = sealed_image(100, 1);
    const tp_value *reference = share(runtime, image);
    tp_value *bytes;

    expect_ok(tp_buffer_seal(image, &bytes));
    expect(tp_value_equal(value_of(submit(scope, "borrow", reference)), bytes));
    tp_buffer_free(STEAL(image));
    eventually(try_receive(reference) == TP_STALE_CAPABILITY);
}

HOSTED_POOL_TEST(what_a_task_keeps_outlives_its_worker_and_its_pool)
{
    tp_pool *pool = open_pool(1, 1);
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    BUFFER *image = sealed_image(100, 1);
    tp_task *task = submit(scope, "brighten", share(runtime, image));

    expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
    expect_ok(try_receive(value_of(task)));
    tp_pool_close(pool);

    BUFFER *brighter = receive(runtime, value_of(task));

    expect_image(brighter, 100, 2);
}

TEST(keeping_more_than_the_descriptors_allow_fails_only_those_tasks)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    BUFFER *image = sealed_image(100, 1);
    const tp_value *reference = share(runtime, image);
    size_t usual = limit_descriptors(getpid(), 64);
    tp_task *tasks[100];

    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
        completion_of(tasks[i] = submit(scope, "brighten", reference));
    limit_descriptors(getpid(), usual);
    for (size_t i = 0; i < ARRAY_SIZE(tasks); i++)
        if (state_of(tasks[i]) == TP_SUCCEEDED)
            expect_ok(try_receive(value_of(tasks[i])));
        else
            expect_text(message_of(tasks[i]), "descriptors");
    expect_end(submit(scope, "brighten", reference), SUCCEEDED);
}

TARGET(keep_and_wait)
{
    BUFFER *image = sealed_image(100, 1);
    AUTO(tp_value_free) tp_value *reference = share(runtime_of(context), image);

    expect_invalid(tp_context_keep(context, request), "reference");
    expect_ok(tp_context_keep(context, reference));
    expect_ok(tp_value_encode(reference, board()->reference, TP_REFERENCE_SIZE));
    job_arrive_obediently(context, request);
    return TP_OK;
}

NEARBY_POOL_TEST(a_task_that_is_abandoned_while_it_runs_keeps_nothing)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    tp_task_abandon(job_start(scope, "keep_and_wait")->task);
    expect_job(job_submit(scope, "succeed"), SUCCEEDED);
    eventually(try_receive(published()) == TP_STALE_CAPABILITY);
}

TEST(a_task_whose_worker_dies_keeps_nothing_past_its_release)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    struct job *job = job_start(scope, "keep_and_wait");

    signal_descendant(job->pid, SIGKILL);
    expect_equal(state_of(job->task), TP_OUTCOME_UNKNOWN);
    expect_ok(tp_task_release(job->task));
    eventually(try_receive(published()) == TP_STALE_CAPABILITY);
}
