#include "tests/fault/exhaust-program.h"

#include <stdio.h>
#include <string.h>

#include "tests/fault/exhaust-shortage.h"

enum {
    MOST_ERRORS = 200
};

tp_runtime *runtime;
static struct shortage *shortage;

/* With no buffer to allocate. */
static void print_error(const char *where, const char *what, const char *message)
{
    static int n_errors;
    char line[4096];
    int size = snprintf(line, sizeof line, "%.200s -> %s: %.3000s\n", where, what, message);

    REQUIRE(write(STDOUT_FILENO, line, (size_t)size) == size);
    REQUIRE(++n_errors < MOST_ERRORS);
}

bool is_worth_repeating(const char *call, tp_status status)
{
    if (status != TP_TASK_FAILURE)
        print_error(call, tp_status_name(status), tp_last_error());
    return status == TP_RESOURCE_EXHAUSTED;
}

void give_up(const char *file, int line, const char *what)
{
    (void)fprintf(stderr, "%s:%d: expected %s; last error: %s\n", file, line, what,
                  tp_last_error());
    _exit(EXIT_FAILURE);
}

tp_status make_large(tp_value **value)
{
    static char bytes[LARGE];

    for (size_t i = 0; i < sizeof bytes; i += 1000)
        bytes[i] = (char)(i / 1000);
    return tp_value_new_binary(bytes, sizeof bytes, value);
}

tp_status await_end(tp_task *task, tp_state wanted, const tp_completion **done)
{
    REQUIRE(tp_task_wait(task, PATIENCE_MS, done) == TP_OK);

    tp_state state = tp_completion_state(*done);

    if (state == wanted)
        return TP_OK;
    print_error("a task", tp_state_name(state), tp_completion_message(*done));
    return TP_TASK_FAILURE;
}

/* ---- targets ---- */

/* A task's trace identity is its number. */
static void record_run(tp_context *context)
{
    shortage->runs[strtoul(tp_context_trace_identity(context), NULL, 10)]++;
}

static tp_status copy(tp_context *context, const tp_value *request, tp_value **result)
{
    record_run(context);
    (void)tp_yield();
    return tp_value_copy(request, result);
}

static tp_status complain(tp_context *context, const tp_value *request, tp_value **result)
{
    (void)result;
    record_run(context);
    return tp_context_fail_with(context, request, "it complains");
}

static tp_status await_cancel(tp_context *context, const tp_value *request, tp_value **result)
{
    (void)request, (void)result;
    record_run(context);
    return tp_sleep(PATIENCE_MS);
}

static tp_status quit(tp_context *context, const tp_value *request, tp_value **result)
{
    (void)request, (void)result;
    record_run(context);
    _exit(3);
}

static tp_status make_instance(tp_context *context, const tp_value *arguments, void **instance)
{
    (void)context, (void)arguments;
    *instance = shortage;
    return TP_OK;
}

static const tp_target targets[] = {
    {.name = "copy", .run = copy},
    {.name = "made", .run = copy, .create = make_instance},
    {.name = "complain", .run = complain},
    {.name = "await_cancel", .run = await_cancel},
    {.name = "quit", .run = quit},
    {.name = "serve_objects", .run = serve_objects},
    {0},
};

/* ---- scenes ---- */

struct job {
    const char *target;
    tp_state wanted;
    const tp_value *request;
    tp_task *task;
    uint32_t number;
};

static tp_status start(tp_scope *scope, struct job *job)
{
    char trace[16];

    job->number = shortage->n_tasks++;
    REQUIRE(job->number < sizeof shortage->runs);
    (void)snprintf(trace, sizeof trace, "%u", job->number);
    const tp_submit_options *options =
        OPTIONS(tp_submit_options, .trace_identity = trace, .run_limit_ms = 10 * PATIENCE_MS,
                .factory_arguments = strcmp(job->target, "made") == 0 ? job->request : NULL);
    TRY(tp_scope_submit_with(scope, job->target, job->request, options, PATIENCE_MS, &job->task));
    return TP_OK;
}

static bool is_said_not_to_have_started(const tp_completion *done)
{
    const tp_value *started;

    return tp_completion_state(done) == TP_LOST ||
           (tp_value_field(tp_completion_details(done), "started", &started) == TP_OK &&
            tp_value_kind(started) == TP_KIND_FALSE);
}

static tp_status judge(const struct job *job)
{
    const tp_completion *done;
    tp_status status = await_end(job->task, job->wanted, &done);
    unsigned n_runs = shortage->runs[job->number];

    if (tp_completion_state(done) == TP_SUCCEEDED)
        REQUIRE(n_runs == 1 && tp_value_equal(tp_completion_value(done), job->request));
    else
        REQUIRE(n_runs <= !is_said_not_to_have_started(done) && *tp_completion_message(done));
    return status;
}

static tp_status make_record(tp_value **record)
{
    tp_builder *builder;
    tp_status status = tp_builder_new(&builder);

    if (status != TP_OK)
        return status;
    tp_builder_begin_record(builder, "test.record", 1);
    tp_builder_field(builder, "price");
    tp_builder_decimal_text(builder, "12.50", TP_TERMINATED);
    tp_builder_field(builder, "items");
    tp_builder_begin_array(builder);
    for (int i = 0; i < 20; i++)
        tp_builder_integer(builder, i);
    tp_builder_end(builder);
    tp_builder_end(builder);
    status = tp_builder_finish(builder, record);
    tp_builder_free(builder);
    return status;
}

static tp_status run_jobs(tp_pool *pool, struct job *jobs, size_t count)
{
    AUTO(tp_scope_free) tp_scope *scope = NULL;
    tp_status status = TP_OK;

    TRY(tp_scope_collectall(pool, 10 * PATIENCE_MS, &scope));
    for (size_t i = 0; i < count; i++)
        TRY(start(scope, &jobs[i]));
    for (size_t i = 0; i < count; i++) {
        tp_status cancel;
        while (jobs[i].wanted == TP_CANCELLED &&
               (cancel = tp_task_cancel(jobs[i].task, jobs[i].request)) == TP_RESOURCE_EXHAUSTED)
            (void)is_worth_repeating("tp_task_cancel", cancel);
        status = judge(&jobs[i]) ?: status;
    }
    TRY(tp_scope_join(scope, PATIENCE_MS, &(tp_task *const *){NULL}, &(size_t){0}));
    return status;
}

static tp_status play_tasks(tp_pool *pool)
{
    VALUE *record = NULL;
    VALUE *large = NULL;

    TRY(make_record(&record));
    TRY(make_large(&large));

    struct job jobs[] = {
        {.target = "copy", .wanted = TP_SUCCEEDED, .request = large},
        {.target = "made", .wanted = TP_SUCCEEDED, .request = record},
        {.target = "complain", .wanted = TP_FAILED, .request = record},
        {.target = "await_cancel", .wanted = TP_CANCELLED, .request = record},
    };

    return run_jobs(pool, jobs, ARRAY_SIZE(jobs));
}

static tp_status play_crash(tp_pool *pool)
{
    VALUE *record = NULL;

    TRY(make_record(&record));

    struct job jobs[] = {
        {.target = "quit", .wanted = TP_OUTCOME_UNKNOWN},
        {.target = "copy", .wanted = TP_SUCCEEDED, .request = record},
    };

    return run_jobs(pool, jobs, ARRAY_SIZE(jobs));
}

static tp_status open_pool(const char *kind, tp_pool **pool)
{
    bool is_local = strcmp(kind, "local") == 0;
    bool has_threads = strcmp(kind, "threads") == 0;
    const tp_pool_options *options = OPTIONS(tp_pool_options, .grace_ms = PATIENCE_MS,
                                             .tasks_per_worker = is_local || has_threads ? 4 : 1);

    if (strcmp(kind, "named") == 0)
        return tp_pool_attach(runtime, "mill", pool);
    if (is_local)
        return tp_pool_local(runtime, 2, 8, options, pool);
    return has_threads ? tp_pool_threads(runtime, 2, 8, options, pool)
                       : tp_pool_process(runtime, 1, 8, options, pool);
}

static tp_status play(const char *kind, char *const *scenes)
{
    AUTO(tp_pool_close) tp_pool *pool = NULL;
    tp_status status = TP_OK;

    TRY(open_pool(kind, &pool));
    for (; *scenes && status == TP_OK; scenes++)
        status = strcmp(*scenes, "tasks") == 0   ? play_tasks(pool)
                 : strcmp(*scenes, "crash") == 0 ? play_crash(pool)
                                                 : play_objects(pool);
    return status;
}

/* Usage: exhaust-program process|threads|local|named {tasks|crash|objects}... */
int main(int argc, char **argv)
{
    shortage = shortage_open();
    tp_worker_main(targets);
    REQUIRE(argc > 2);
    TRY(tp_runtime_open(NULL, &runtime));
    while (play(argv[1], argv + 2) != TP_OK)
        continue;
    REQUIRE(tp_runtime_close(runtime) == TP_OK);
}
