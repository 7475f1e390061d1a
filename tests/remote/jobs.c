#include "tests/remote/jobs.h"

TARGET(toil)
{
    struct job *job = job_arrive(request);

    let_time_pass(1);
    return tp_value_new_integer(job_number(job), result);
}

TARGET(carry)
{
    const void *bytes;
    uint32_t number;

    expect_ok(tp_value_as_binary(request, &bytes, &(size_t){0}));
    memcpy(&number, bytes, sizeof number);
    job_arrive(integer_value(number));
    return tp_context_reply(context, request);
}

static tp_value *new_cargo(uint32_t number, size_t size, const char *text)
{
    AUTO(free) uint8_t *bytes = malloc(size);
    tp_value *cargo;

    expect(bytes && size >= sizeof number + strlen(text));
    memcpy(bytes, noise() + number, size);
    memcpy(bytes, &number, sizeof number);
    for (size_t i = 0; text[i]; i++)
        bytes[size - strlen(text) + i] = (uint8_t)text[i];
    expect_ok(tp_value_new_binary(bytes, size, &cargo));
    return cargo;
}

struct job *job_carry(tp_scope *scope, size_t size, const char *text)
{
    uint32_t number = board()->job_count++;
    AUTO(tp_value_free) tp_value *cargo = new_cargo(number, size, text);
    struct job *job = &board()->jobs[number];

    job->task = submit_with(scope, "carry", cargo, SUBMIT_OPTIONS(.user_data = (void *)text));
    return job;
}

void expect_carried(const struct job *job, size_t size)
{
    AUTO(tp_value_free)
    tp_value *cargo = new_cargo((uint32_t)job_number(job), size, tp_task_user_data(job->task));

    expect_ok(tp_task_wait(job->task, LONG_PATIENCE_MS, NULL));
    expect_end(job->task, SUCCEEDED);
    expect_equal(job->runs, 1);
    expect_that(tp_value_equal(value_of(job->task), cargo), "%zu bytes came back changed", size);
}

void expect_from(const struct job *job, const struct node *host)
{
    ck_assert_str_eq(text_in(detail_of(job->task, "host")), host->name);
}

struct job *submit_jobs(tp_scope *scope, const char *target, size_t count)
{
    struct job *first = &board()->jobs[board()->job_count];

    for (size_t i = 0; i < count; i++)
        job_submit(scope, target);
    return first;
}

void expect_jobs(const struct job *first, size_t count, struct outcome outcome)
{
    for (size_t i = 0; i < count; i++)
        expect_job(&first[i], outcome);
}

size_t count_on(const struct node *host, const struct job *first, size_t count)
{
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        found += first[i].runs && host_of(&first[i]) == host;
    return found;
}

void expect_reach(tp_scope *scope, struct node *host)
{
    struct job *job = start_on(host, scope);

    job_proceed(job);
    expect_job(job, SUCCEEDED);
}
