/* Provider types 1 to 3: a scope, on a pool of its own or on another provider's. */
#include "client/provider/envelope.h"
#include "client/provider/provider.h"
#include "client/provider/record.h"
#include "client/task/await.h"
#include "proto/base/cleanup.h"

#define LOCAL_POOL CREXX_SCHEMA("local-task-pool")
#define PROCESS_POOL CREXX_SCHEMA("process-task-pool")
#define NAMED_POOL "taskpool.named-pool"
#define SCOPE CREXX_SCHEMA("task-scope")

enum {
    POLICY_FAIL_FAST = 1,
    POLICY_COLLECT_ALL = 2,
};

static const struct record_rule scope_rule = {
    SCOPE,
    {{"failurePolicy", TP_KIND_INTEGER, POLICY_FAIL_FAST, POLICY_COLLECT_ALL, false},
     {.name = "pool", .kind = TP_KIND_CAPABILITY},
     {"timeoutMicroseconds", TP_KIND_INTEGER, TP_FOREVER, INT64_MAX, false}}};

static tp_status open_pool(tp_provider *provider, const tp_value *configuration,
                           const tp_pool_options *options)
{
    bool is_local = provider->type->number == TP_PROVIDER_LOCAL;
    const struct record_rule rule = {is_local ? LOCAL_POOL : PROCESS_POOL,
                                     {{"admissionCapacity", TP_KIND_INTEGER, 1, UINT16_MAX, false},
                                      {"workerCount", TP_KIND_INTEGER, 1, UINT16_MAX, false}}};
    struct field fields[MOST_FIELDS];

    if (!schema_is(configuration, rule.schema))
        return schema_refuse(configuration, is_local ? "\"" LOCAL_POOL "\" or \"" SCOPE "\""
                                                     : "\"" PROCESS_POOL "\" or \"" SCOPE "\"");
    tp_status status = record_read(configuration, &rule, fields);
    if (status != TP_OK)
        return status;
    uint32_t admission = (uint32_t)fields[0].number;
    uint32_t workers = (uint32_t)fields[1].number;
    if (workers > TP_MAX_WORKERS)
        return error_set(TP_RESOURCE_EXHAUSTED, "a pool has at most %d workers, not %u",
                         TP_MAX_WORKERS, workers);

    return (is_local ? tp_pool_local : tp_pool_process)(provider->runtime, workers, admission,
                                                        options, &provider->pool);
}

static tp_status attach_pool(tp_provider *provider, const tp_value *configuration,
                             const tp_pool_options *options)
{
    static const struct record_rule rule = {NAMED_POOL, {{.name = "name", .kind = TP_KIND_STRING}}};
    struct field fields[MOST_FIELDS];
    const char *text;
    size_t size;

    if (!schema_is(configuration, NAMED_POOL))
        return schema_refuse(configuration, "\"" NAMED_POOL "\" or \"" SCOPE "\"");
    if (options)
        return error_literal(TP_INVALID_ARGUMENT,
                             "a named pool takes no options: its daemon has them");
    tp_status status = record_read(configuration, &rule, fields);
    if (status != TP_OK || (status = tp_value_as_string(fields[0].value, &text, &size)) != TP_OK)
        return status;
    if (memchr(text, '\0', size))
        return error_literal(TP_INVALID_CONFIGURATION,
                             NAMED_POOL ": the field \"name\" holds a NUL");
    AUTO(free) char *name = strndup(text, size);
    return name ? blame_record(tp_pool_attach(provider->runtime, name, &provider->pool))
                : error_no_memory();
}

static tp_status open_pool_with_scope(tp_provider *provider, const tp_value *configuration,
                                      const tp_pool_options *options)
{
    bool is_named = provider->type->number == TP_PROVIDER_REMOTE;
    tp_status status = (is_named ? attach_pool : open_pool)(provider, configuration, options);

    if (status == TP_OK &&
        (status = tp_scope_collectall(provider->pool, TP_FOREVER, &provider->scope)) != TP_OK)
        tp_pool_close(provider->pool);
    return status;
}

/* Needs the lock of the handles, which keeps the pool open. */
static tp_status find_pool(tp_provider *provider, const tp_value *value, tp_pool **pool)
{
    tp_capability_parts capability;
    struct handle *handle;

    (void)tp_value_as_capability(value, &capability);
    if (capability.kind != 0 || capability.provider != provider->type->number)
        return error_set(TP_INVALID_CONFIGURATION,
                         SCOPE ": the field \"pool\" is not a provider of type %" PRId64,
                         provider->type->number);
    tp_status status = handles_find(provider->handles, capability.handle, false, &handle);
    if (status != TP_OK)
        return error_set(status, SCOPE ": the field \"pool\": %s", tp_last_error());
    if (handle->provider->type != provider->type || !handle->provider->pool)
        return error_set(TP_INVALID_CONFIGURATION,
                         SCOPE ": the field \"pool\" is a provider, but no pool of type %" PRId64,
                         provider->type->number);
    provider->pool_handle = capability.handle;
    *pool = handle->provider->pool;
    return TP_OK;
}

/* Rounded up, so that a deadline never comes early. */
static int64_t milliseconds_of(int64_t microseconds)
{
    return microseconds <= 0 ? microseconds : (microseconds - 1) / 1000 + 1;
}

static tp_status open_scope(tp_provider *provider, const tp_value *configuration)
{
    struct field fields[MOST_FIELDS];
    tp_pool *pool = NULL;
    tp_status status = record_read(configuration, &scope_rule, fields);

    if (status != TP_OK)
        return status;
    lock_acquire(&provider->handles->lock);
    status = find_pool(provider, fields[1].value, &pool);
    if (status == TP_OK)
        status = (fields[0].number == POLICY_FAIL_FAST ? tp_scope_failfast : tp_scope_collectall)(
            pool, milliseconds_of(fields[2].number), &provider->scope);
    lock_release(&provider->handles->lock);
    return status;
}

static tp_status open_tasks(tp_provider *provider, const tp_value *configuration,
                            const tp_pool_options *options)
{
    if (!schema_is(configuration, SCOPE))
        return open_pool_with_scope(provider, configuration, options);
    if (options)
        return error_literal(TP_INVALID_ARGUMENT, "a scope takes no options: its pool has them");
    return open_scope(provider, configuration);
}

/* A pool that is draining is still open, but has lost its handle. */
static bool is_pool_closing(tp_provider *provider)
{
    struct handle *handle;

    if (provider->pool)
        return false;
    lock_acquire(&provider->handles->lock);
    tp_status status = handles_find(provider->handles, provider->pool_handle, false, &handle);
    lock_release(&provider->handles->lock);
    return status != TP_OK;
}

/* A scope makes a child even of a task that it refuses; a provider gives the status instead. */
static tp_status take_back_if_refused(tp_task *task)
{
    const tp_completion *completion = tp_task_completion(task);

    if (tp_completion_state(completion) != TP_REJECTED ||
        tp_completion_error_code(completion) == TP_CODE_NO_TARGET)
        return TP_OK;
    tp_status status =
        error_set(tp_completion_error_code(completion), "%s", tp_completion_message(completion));
    (void)tp_task_release(task);
    return status;
}

static tp_status start_task(tp_provider *provider, const tp_value *envelope, int64_t wait_ms,
                            struct request *request)
{
    struct invocation invocation;
    tp_status status = envelope_read_task(envelope, &invocation);

    if (status != TP_OK)
        return status;
    if (is_pool_closing(provider))
        return error_literal(TP_SHUTTING_DOWN, "the task was refused: its pool has closed");
    tp_submit_options options = {.size = sizeof options,
                                 .user_data = request,
                                 .factory_arguments = invocation.factory_arguments};
    status = tp_scope_submit_with(provider->scope, invocation.target, invocation.request, &options,
                                  wait_ms, &request->task);
    return status == TP_OK ? take_back_if_refused(request->task) : status;
}

static tp_status next_task(tp_provider *provider, int64_t wait_ms, struct request **request)
{
    tp_task *task;
    tp_status status = tp_scope_next(provider->scope, wait_ms, &task);

    if (status == TP_OK)
        *request = tp_task_user_data(task);
    return status;
}

static bool is_idle(void *pool)
{
    return ((const tp_pool *)pool)->n_outstanding == 0;
}

/* The pool's other scopes may be in other threads' hands, so they cannot be joined from here. */
static void drain_pool(tp_pool *pool)
{
    pool_lock(pool);
    (void)await((struct await){pool, NULL, EXPECT_ANY, is_idle, pool}, TP_FOREVER);
    pool_unlock(pool);
}

static void close_tasks(tp_provider *provider, tp_close_mode mode)
{
    if (mode == TP_CLOSE_DRAIN && provider->pool)
        drain_pool(provider->pool);
    else if (mode == TP_CLOSE_DRAIN)
        (void)tp_scope_join(provider->scope, TP_FOREVER, NULL, NULL);
    tp_pool_close(provider->pool);
    tp_scope_free(provider->scope);
}

static tp_status wait_task(struct request *request, int64_t wait_ms,
                           const tp_completion **completion)
{
    return tp_task_wait(request->task, wait_ms, completion);
}

static tp_status cancel_task(struct request *request, const tp_value *reason)
{
    return tp_task_cancel(request->task, reason);
}

static void release_task(struct request *request)
{
    (void)tp_task_release(request->task);
}

const struct backend task_backend = {
    .open = open_tasks,
    .start = start_task,
    .next = next_task,
    .close = close_tasks,
    .wait = wait_task,
    .cancel = cancel_task,
    .release = release_task,
};
