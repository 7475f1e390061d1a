/* .channel, which is a tp_provider. */
#include <string.h>

#include "pool.h"
#include "request.h"
#include "value.h"
#include "worker.h"

struct channel {
    struct handle handle;
    tp_provider *provider; /* NULL once closed, which frees its requests */
};

static void destroy(void *handle)
{
    (void)tp_provider_close(((struct channel *)handle)->provider, TP_CLOSE_CANCEL);
}

static const struct handle_type channel_type = {"channel", sizeof(struct channel), destroy, NULL};

static tp_status get_open_channel(slot from, struct channel **channel)
{
    tp_status status = handle_get(from, &channel_type, channel);

    return status != TP_OK || (*channel)->provider
               ? status
               : refuse(TP_INVALID_ARGUMENT, "the channel is closed");
}

static bool has_schema(const tp_value *value, const char *wanted)
{
    const char *schema;
    size_t size;

    return tp_value_schema(value, &schema, &size) == TP_OK && size == strlen(wanted) &&
           memcmp(schema, wanted, size) == 0;
}

NATIVE(open_channel, ".void",
       INTO(channel) ",type=.int,required=.int,configuration=" CLASS(channelvalue))
{
    const tp_value *configuration = get_value(arg[3]);
    struct channel *channel = handle_new(&channel_type, arg[0]);
    int64_t type = get_integer(arg[1]);
    tp_pool_options options = {0};
    tp_runtime *runtime;
    tp_status status = channel ? get_runtime(&runtime) : no_memory();

    if (status != TP_OK)
        return status;
    if (type == TP_PROVIDER_LOCAL && has_schema(configuration, "crexx.channel.local-task-pool"))
        status = options_for_threads(&options);
    if (type == TP_PROVIDER_PROCESS && has_schema(configuration, "crexx.channel.process-task-pool"))
        status = options_for_processes(&options);
    if (status == TP_OK)
        status = tp_provider_open(runtime, type, get_integer(arg[2]), configuration,
                                  options.size ? &options : NULL, &channel->provider);
    if (status == TP_OK)
        handle_pin(channel);
    return status;
}

NATIVE(capabilities, ".int", SELF(channel))
{
    struct channel *channel;
    tp_status status = get_open_channel(arg[0], &channel);

    return status == TP_OK ? set_integer(result, tp_provider_capabilities(channel->provider))
                           : status;
}

NATIVE(channel_value, ".void", SELF(channel) "," INTO(channelvalue))
{
    struct channel *channel;
    tp_status status = get_open_channel(arg[0], &channel);

    return status == TP_OK ? SET_NEW_VALUE(arg[1], tp_provider_value, channel->provider) : status;
}

static tp_provider *provider_of(const struct request *request)
{
    return ((const struct channel *)request->owner)->provider;
}

static tp_status wait_for_ticket(struct request *request, int64_t wait_ms,
                                 const tp_completion **completion)
{
    tp_provider *provider = provider_of(request);

    return provider ? tp_request_wait(provider, request->ticket, wait_ms, completion)
                    : refuse(TP_STALE_CAPABILITY, "the request's channel is closed");
}

static tp_status cancel_ticket(struct request *request, const tp_value *reason)
{
    tp_provider *provider = provider_of(request);

    return provider ? tp_request_cancel(provider, request->ticket, reason) : TP_OK;
}

/* Only one that has been seen to end can be released. Another is freed with its channel. */
static void release_ticket(struct request *request)
{
    tp_provider *provider = provider_of(request);

    if (provider && tp_request_wait(provider, request->ticket, 0, NULL) == TP_OK)
        (void)tp_request_release(provider, request->ticket);
}

static const struct request_kind ticket_kind = {wait_for_ticket, cancel_ticket, release_ticket};

NATIVE(start, ".void",
       SELF(channel) ",envelope=" CLASS(channelvalue) ",ms=.int," INTO(channelrequest))
{
    struct channel *channel;
    tp_status status = get_open_channel(arg[0], &channel);

    if (status != TP_OK)
        return status;
    struct request *request = request_new(&ticket_kind, channel, arg[3]);
    if (!request)
        return no_memory();
    status = tp_provider_start(channel->provider, get_value(arg[1]), get_integer(arg[2]),
                               &request->ticket);
    request->is_live = status == TP_OK;
    return status;
}

NATIVE(close_channel, ".void", SELF(channel) ",mode=.int")
{
    struct channel *channel;
    size_t mode;
    tp_status status;

    if ((status = get_open_channel(arg[0], &channel)) != TP_OK ||
        (status = get_size(arg[1], "a close mode", TP_CLOSE_CANCEL, &mode)) != TP_OK ||
        (status = tp_provider_close(channel->provider, (tp_close_mode)mode)) != TP_OK)
        return status;
    channel->provider = NULL;
    handle_unpin(channel);
    return TP_OK;
}
