/* The stacks of lightweight tasks: small at first, deep on demand, and guarded. */
#include "tests/system/harness/fibers.h"

enum {
    FRAME_SIZE = 1000,
    DEEP_KIB = 7 * 1024,
};

/* Goes down until it has used `bytes` below `top`, parks there, and checks each frame on return. */
__attribute__((noinline)) static void descend(const char *top, size_t bytes, struct job *job,
                                              tp_channel *turnstile)
{
    volatile char frame[FRAME_SIZE];
    size_t used = (size_t)(top - (char *)__builtin_frame_address(0));
    char mark = (char)(job_number(job) + (int64_t)used / FRAME_SIZE);

    frame[0] = frame[FRAME_SIZE - 1] = mark;
    if (used < bytes) {
        descend(top, bytes, job, turnstile);
    } else {
        word_add(&board()->ready, 1);
        expect_ok(pass_turnstile(turnstile));
    }
    expect(frame[0] == mark && frame[FRAME_SIZE - 1] == mark);
}

TARGET(go_deep)
{
    struct job *job = job_arrive(request);

    descend(__builtin_frame_address(0), DEEP_KIB * 1024L, job, turnstile_of(context));
    return tp_value_new_integer(job_number(job), result);
}

TARGET(overflow_stack)
{
    descend(__builtin_frame_address(0), 64 * MIB, job_arrive(request), NULL);
    return TP_OK;
}

/* Two of the stacks go idle, and two to tasks that stay parked. */
THREAD_POOL_TEST(tasks_park_deep_in_their_stacks_and_the_memory_comes_back)
{
    TURNSTILE *turnstile = open_turnstile();
    SCOPE *scope = collectall(open_light_pool(1, 8), TP_FOREVER);
    pid_t worker = start_jobs(scope, "doze", 1)->pid;
    int64_t before = status_field(worker, "RssAnon");
    struct job *jobs = start_jobs(scope, "go_deep", 4);

    eventually(board()->ready == 4);
    ck_assert_int_gt(status_field(worker, "RssAnon") - before, 3 * DEEP_KIB);
    expect_ok(tp_channel_close(turnstile));
    for (int i = 0; i < 4; i++)
        expect_job(&jobs[i], SUCCEEDED);
    start_jobs(scope, "doze", 2);
    eventually(status_field(worker, "RssAnon") - before < DEEP_KIB / 2);
}

NEARBY_POOL_TEST(a_parked_task_takes_little_memory)
{
    SCOPE *scope = collectall(open_light_pool(1, 2001), TP_FOREVER);
    pid_t worker = start_jobs(scope, "doze", 1)->pid;
    int64_t before = status_field(worker, "RssAnon");

    start_jobs(scope, "doze", 2000);
    ck_assert_int_le((status_field(worker, "RssAnon") - before) / 2000, 64);
}

HOSTED_POOL_TEST(an_overflow_is_reported_as_one)
{
    tp_pool *pool = open_light_pool(1, 8);
    SCOPE *scope = collectall(pool, TP_FOREVER);
    struct job *neighbours = start_jobs(scope, "doze", 3);
    struct job *culprit = job_submit(scope, "overflow_stack");

    expect_job(culprit, UNKNOWN("stack_overflow"));
    expect_text(message_of(culprit->task), "stack");
    expect_equal(integer_in(detail_of(culprit->task, "signal")), SIGSEGV);
    for (int i = 0; i < 3; i++)
        expect_equal(state_of(neighbours[i].task), TP_OUTCOME_UNKNOWN);
    expect_job(job_submit(scope, "segfault"), UNKNOWN("crashed"));
    expect_service(pool);
}

TARGET(have_a_child_overflow)
{
    SCOPE *scope = child_scope(context);

    return tp_task_wait(job_submit(scope, "overflow_stack")->task, TP_FOREVER, NULL);
}

HOSTED_POOL_TEST(an_overflow_in_a_child_task_is_reported_to_its_parents_submitter)
{
    SCOPE *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_task *parent = submit(scope, "have_a_child_overflow", NULL);

    expect_end(parent, UNKNOWN("crashed"));
    expect_text(message_of(parent), "overflowed its stack");
}
