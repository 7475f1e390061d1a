/* Ways to submit: in many scopes, in one large one, from many threads, and values of each shape. */
#include <pthread.h>
#include <stdlib.h>

#include "tests/bench/chore.h"
#include "tests/bench/ours.h"

enum {
    TASKS_PER_THREAD = 20000,
    MOST_THREADS = 8,
};

static tp_value *request;

static void start(const struct trial *trial)
{
    must(tp_value_new_integer(-7, &request));
    ours_open(trial);
}

static tp_scope *open_scope(const struct trial *trial)
{
    tp_scope *scope;

    must(tp_scope_failfast(ours.pool, trial->has_no_deadline ? TP_FOREVER : DEADLINE_MS, &scope));
    return scope;
}

static void check(const tp_task *task)
{
    if (!tp_value_equal(result_of(tp_task_completion(task)), request))
        errx(1, "a reply differs from its request");
}

static void close_scope(tp_scope *scope)
{
    tp_task *const *tasks;
    size_t count;

    must(tp_scope_join(scope, TP_FOREVER, &tasks, &count));
    for (size_t i = 0; i < count; i++)
        check(tasks[i]);
    must(tp_scope_finish(scope));
    tp_scope_free(scope);
}

static size_t join_children(const struct trial *trial)
{
    tp_scope *scope = open_scope(trial);

    for (size_t i = 0; i < trial->size; i++)
        must(tp_scope_submit(scope, "reply", request, NULL));
    close_scope(scope);
    return trial->size;
}

static size_t run_short_scope(const struct trial *trial)
{
    (void)join_children(trial);
    return 1;
}

static size_t run_open_scopes(const struct trial *trial)
{
    tp_scope **scopes = calloc(trial->size, sizeof(tp_scope *));

    if (!scopes)
        err(1, "calloc");
    for (size_t i = 0; i < trial->size; i++)
        must(tp_scope_submit(scopes[i] = open_scope(trial), "reply", request, NULL));
    for (size_t i = 0; i < trial->size; i++)
        close_scope(scopes[i]);
    free(scopes);
    return trial->size;
}

static void *submit_share(void *argument)
{
    const struct trial *trial = argument;
    size_t window = trial->window / trial->size;
    tp_scope *scope = open_scope(trial);
    tp_task *task;

    for (size_t i = 0; i < TASKS_PER_THREAD; i++) {
        if (i >= window) {
            must(tp_scope_next(scope, TP_FOREVER, &task));
            check(task);
            must(tp_task_release(task));
        }
        must(tp_scope_submit(scope, "reply", request, NULL));
    }
    close_scope(scope);
    return NULL;
}

static size_t submit_from_threads(const struct trial *trial)
{
    pthread_t threads[MOST_THREADS];

    for (size_t i = 0; i < trial->size; i++)
        if (pthread_create(&threads[i], NULL, submit_share, (void *)trial) != 0)
            errx(1, "cannot start a thread");
    for (size_t i = 0; i < trial->size; i++)
        pthread_join(threads[i], NULL);
    return trial->size * TASKS_PER_THREAD;
}

static void start_with(const struct trial *trial, void (*build)(tp_builder *builder, size_t count))
{
    tp_builder *builder;

    must(tp_builder_new(&builder));
    build(builder, trial->size);
    must(tp_builder_finish(builder, &request));
    tp_builder_free(builder);
    ours_open(trial);
}

/* As many of the deepest arrays that fit inside another. */
static void build_nested(tp_builder *builder, size_t count)
{
    tp_builder_begin_array(builder);
    for (size_t i = 0; i < count; i++) {
        for (int depth = 2; depth < TP_MAX_DEPTH; depth++)
            tp_builder_begin_array(builder);
        tp_builder_integer(builder, (int64_t)i);
        for (int depth = 2; depth < TP_MAX_DEPTH; depth++)
            tp_builder_end(builder);
    }
    tp_builder_end(builder);
}

static void build_integers(tp_builder *builder, size_t count)
{
    tp_builder_begin_array(builder);
    for (size_t i = 0; i < count; i++)
        tp_builder_integer(builder, (int64_t)(i * i));
    tp_builder_end(builder);
}

static void build_records(tp_builder *builder, size_t count)
{
    tp_builder_begin_array(builder);
    for (size_t i = 0; i < count; i++) {
        tp_builder_begin_record(builder, "bench.row", 1);
        tp_builder_field(builder, "city");
        tp_builder_string(builder, i % 3 ? "Lisbon" : "São Paulo", TP_TERMINATED);
        tp_builder_field(builder, "id");
        tp_builder_integer(builder, (int64_t)i);
        tp_builder_field(builder, "score");
        tp_builder_float(builder, (double)i / 7);
        tp_builder_end(builder);
    }
    tp_builder_end(builder);
}

static void start_nested(const struct trial *trial)
{
    start_with(trial, build_nested);
}

static void start_integers(const struct trial *trial)
{
    start_with(trial, build_integers);
}

static void start_records(const struct trial *trial)
{
    start_with(trial, build_records);
}

static size_t echo_once(const struct trial *trial)
{
    tp_task *task;

    (void)trial;
    must(tp_scope_submit(ours.scope, "reply", request, &task));
    must(tp_task_wait(task, TP_FOREVER, NULL));
    check(task);
    must(tp_task_release(task));
    return 1;
}

const struct chore short_scopes = {start, run_short_scope, ours_close};
const struct chore open_scopes = {start, run_open_scopes, ours_close};
const struct chore joined_children = {start, join_children, ours_close};
const struct chore submitting_threads = {start, submit_from_threads, ours_close};
const struct chore nested_echo = {start_nested, echo_once, ours_close};
const struct chore integers_echo = {start_integers, echo_once, ours_close};
const struct chore records_echo = {start_records, echo_once, ours_close};
