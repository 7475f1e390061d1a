/* The scene in which a program and its task share objects. */
#include <string.h>

#include "tests/fault/exhaust-program.h"

DEFINE_CLEANUP(tp_buffer *, tp_buffer_free)
DEFINE_CLEANUP(tp_channel *, tp_channel_free)
DEFINE_CLEANUP(tp_endpoint *, tp_endpoint_free)
DEFINE_CLEANUP(tp_hub *, tp_hub_free)
DEFINE_CLEANUP(tp_mutex *, tp_mutex_free)

/* Moves a value from the channel to a new endpoint, and gives a reference to that. */
tp_status serve_objects(tp_context *context, const tp_value *request, tp_value **result)
{
    AUTO(tp_endpoint_free) tp_endpoint *endpoint = NULL;
    VALUE *value = NULL;
    tp_runtime *own;
    tp_channel *channel;
    tp_status status = tp_context_channel(context, request, &channel);

    if (status != TP_OK || (status = tp_channel_receive(channel, 0, &value)) != TP_OK ||
        (status = tp_context_runtime(context, &own)) != TP_OK ||
        (status = tp_endpoint_memory(own, TP_DUPLEX, 2 * LARGE, NULL, &endpoint)) != TP_OK ||
        (status = tp_endpoint_write_value(endpoint, value, 0)) != TP_OK ||
        (status = tp_endpoint_reference(endpoint, TP_READ, result)) != TP_OK)
        return status;
    return tp_context_keep(context, *result);
}

static tp_status pass_through_a_task(tp_pool *pool, tp_channel *channel, const tp_value *value)
{
    AUTO(tp_scope_free) tp_scope *scope = NULL;
    AUTO(tp_endpoint_free) tp_endpoint *endpoint = NULL;
    VALUE *reference = NULL;
    VALUE *returned = NULL;
    const tp_completion *done;
    tp_task *task;

    TRY(tp_channel_send(channel, value, 0));
    REQUIRE(tp_channel_length(channel) == 1);
    TRY(tp_channel_reference(channel, TP_READ, &reference));
    TRY(tp_scope_failfast(pool, TP_FOREVER, &scope));
    TRY(tp_scope_submit(scope, "serve_objects", reference, &task));
    TRY(await_end(task, TP_SUCCEEDED, &done));
    TRY(tp_endpoint_from_reference(runtime, tp_completion_value(done), &endpoint));
    TRY(tp_endpoint_read_value(endpoint, 0, &returned));
    REQUIRE(tp_value_equal(returned, value));
    return TP_OK;
}

static tp_status pass_through_a_hub(tp_channel *channel, const tp_value *value)
{
    AUTO(tp_hub_free) tp_hub *hub = NULL;
    VALUE *first = NULL;
    tp_arm arms[] = {{.kind = TP_ARM_RECEIVE, .channel = channel}};
    size_t index;

    TRY(tp_hub_new(&hub));
    TRY(tp_hub_register(hub, channel, &index));
    TRY(tp_channel_send(channel, value, 0));
    TRY(tp_channel_send(channel, value, 0));
    TRY(tp_hub_wait(hub, 0, &index, &first));
    TRY(tp_select(arms, ARRAY_SIZE(arms), 0, &index));

    VALUE *second = arms[0].received;

    REQUIRE(tp_value_equal(first, value) && tp_value_equal(second, value));
    REQUIRE(tp_channel_length(channel) == 0);
    return TP_OK;
}

static tp_status share_a_buffer(void)
{
    AUTO(tp_buffer_free) tp_buffer *buffer = NULL;
    AUTO(tp_buffer_free) tp_buffer *twin = NULL;
    VALUE *reference = NULL;
    const void *bytes;

    TRY(tp_buffer_allocate(LARGE, &buffer));
    TRY(tp_buffer_write(buffer, 0, "sealed", 6));
    TRY(tp_buffer_seal(buffer, NULL));
    TRY(tp_buffer_reference(buffer, runtime, &reference));
    TRY(tp_buffer_from_reference(runtime, reference, &twin));
    REQUIRE(tp_buffer_read(twin, 0, 6, &bytes) == TP_OK && memcmp(bytes, "sealed", 6) == 0);
    return TP_OK;
}

static tp_status use_a_mutex(void)
{
    AUTO(tp_mutex_free) tp_mutex *mutex = NULL;

    TRY(tp_mutex_new(runtime, NULL, &mutex));
    TRY(tp_mutex_lock(mutex, 0));
    REQUIRE(tp_mutex_unlock(mutex) == TP_OK);
    return TP_OK;
}

tp_status play_objects(tp_pool *pool)
{
    AUTO(tp_channel_free) tp_channel *channel = NULL;
    VALUE *large = NULL;

    TRY(make_large(&large));
    TRY(tp_channel_new(runtime, 2, NULL, &channel));
    return pass_through_a_hub(channel, large)
               ?: pass_through_a_task(pool, channel, large)
               ?: share_a_buffer()
               ?: use_a_mutex();
}
