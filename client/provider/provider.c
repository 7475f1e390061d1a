/* Opening and closing providers. */
#include "client/provider/provider.h"

#include <inttypes.h>

#include "proto/value/format.h"
#include "proto/value/input.h"

enum {
    FIRST_EXTENSION_TYPE = 65536,
    COMMON =
        TP_CAN_BOUND_ADMISSION | TP_CAN_CANCEL | TP_CAN_KEEP_DEADLINES | TP_CAN_ORDER_COMPLETIONS,
};

static const struct provider_type types[] = {
    {TP_PROVIDER_LOCAL, COMMON, &task_backend},
    {TP_PROVIDER_PROCESS, COMMON | TP_CAN_ISOLATE_TASKS, &task_backend},
    {TP_PROVIDER_REMOTE, COMMON | TP_CAN_ISOLATE_TASKS | TP_CAN_REACH_HOSTS, &task_backend},
    {TP_PROVIDER_ENDPOINT, COMMON | TP_CAN_STREAM | TP_CAN_MOVE_BYTES | TP_CAN_BE_CHILD_STDIO,
     &endpoint_backend},
};

static tp_status choose_type(int64_t number, int64_t required, const struct provider_type **chosen)
{
    if (required < 0)
        return error_set(TP_INVALID_ARGUMENT, "the required capabilities are negative: %" PRId64,
                         required);
    for (const struct provider_type *type = types; type < types + ARRAY_SIZE(types); type++) {
        if (type->number != number)
            continue;
        if ((required & ~type->capabilities) != 0)
            return error_set(TP_UNSUPPORTED_CAPABILITY,
                             "provider type %" PRId64 " lacks the capabilities %#" PRIx64, number,
                             required & ~type->capabilities);
        *chosen = type;
        return TP_OK;
    }
    bool is_reserved = number > 0 && number < FIRST_EXTENSION_TYPE;
    return error_set(is_reserved ? TP_PROVIDER_UNAVAILABLE : TP_INVALID_PROVIDER,
                     "there is no provider of type %" PRId64 ": the types are 1 to 4", number);
}

static tp_status enrol(tp_provider *provider)
{
    struct handles *handles = provider->handles;

    lock_acquire(&handles->lock);
    tp_status status = handles_add(handles, &provider->handle);
    if (status == TP_OK)
        list_append(&handles->providers, &provider->link);
    lock_release(&handles->lock);
    return status;
}

tp_status tp_provider_open(tp_runtime *runtime, int64_t type, int64_t required,
                           const tp_value *configuration, const tp_pool_options *options,
                           tp_provider **provider)
{
    const struct provider_type *chosen = NULL;
    tp_status status = choose_type(type, required, &chosen);

    if (!chosen)
        return status;
    if (!runtime || !configuration || !provider)
        return error_null("the runtime, the configuration or the place for the provider");
    if ((status = runtime_check(runtime)) != TP_OK)
        return status;
    AUTO(free) tp_provider *made = malloc(sizeof *made);
    if (!made)
        return error_no_memory();
    *made = (tp_provider){.handle = {.provider = made},
                          .runtime = runtime,
                          .handles = runtime_handles(runtime),
                          .type = chosen};
    list_init(&made->requests);
    list_init(&made->ended);

    if ((status = chosen->backend->open(made, configuration, options)) != TP_OK)
        return status;
    if ((status = enrol(made)) == TP_OK)
        *provider = STEAL(made);
    else
        chosen->backend->close(made, TP_CLOSE_CANCEL);
    return status;
}

tp_status tp_provider_open_encoded(tp_runtime *runtime, int64_t type, int64_t required,
                                   const void *configuration, size_t size,
                                   const tp_pool_options *options, tp_provider **provider)
{
    const struct provider_type *chosen;
    tp_value *decoded = NULL;
    tp_status status = choose_type(type, required, &chosen);

    if (status == TP_OK)
        status = tp_value_decode_in_place(configuration, size, &decoded);
    if (status == TP_OK)
        status = tp_provider_open(runtime, type, required, decoded, options, provider);
    tp_value_free(decoded);
    return status;
}

tp_status provider_check(const tp_provider *provider)
{
    if (!provider)
        return error_null("the provider");
    return runtime_check(provider->runtime);
}

int64_t tp_provider_capabilities(const tp_provider *provider)
{
    return provider ? provider->type->capabilities : 0;
}

tp_status tp_provider_value(const tp_provider *provider, tp_value **value)
{
    uint8_t payload[CAPABILITY_SIZE] = {0};
    tp_status status = value ? provider_check(provider) : error_null("the place for the value");

    if (status != TP_OK)
        return status;
    store_u64(payload, (uint64_t)provider->handle.number);
    store_u64(payload + CAPABILITY_PROVIDER_AT, (uint64_t)provider->type->number);
    return tp_value_copy(
        &(tp_value){.payload = payload, .size = sizeof payload, .tag = TP_KIND_CAPABILITY}, value);
}

/* The handle goes first, so that a pool takes no more scopes or tasks while it drains. */
static void close_provider(tp_provider *provider, tp_close_mode mode)
{
    struct handles *handles = provider->handles;

    lock_acquire(&handles->lock);
    handles_remove(handles, &provider->handle);
    list_unlink(&provider->link);
    lock_release(&handles->lock);

    provider->type->backend->close(provider, mode);
    list_for_each (struct request, request, &provider->requests, link)
        request_free(request);
    free(provider);
}

tp_status tp_provider_close(tp_provider *provider, tp_close_mode mode)
{
    if (mode != TP_CLOSE_DRAIN && mode != TP_CLOSE_CANCEL)
        return error_set(TP_INVALID_ARGUMENT, "a close mode is 1 (drain) or 2 (cancel), not %d",
                         (int)mode);
    if (!provider)
        return TP_OK;
    tp_status status = provider_check(provider);
    if (status == TP_OK)
        close_provider(provider, mode);
    return status;
}

void providers_close_all(struct handles *handles)
{
    list_for_each (tp_provider, provider, &handles->providers, link)
        close_provider(provider, TP_CLOSE_CANCEL);
}
