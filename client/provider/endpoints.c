/* Provider type 4: one adapter on an endpoint. */
#include "client/endpoint/adapter.h"
#include "client/provider/provider.h"
#include "client/provider/record.h"

/* clang-format off */
#define DIRECTION(field) {field, TP_KIND_INTEGER, TP_READ, TP_DUPLEX, false}
#define SIZE(field, is_optional) {field, TP_KIND_INTEGER, 1, TP_MAX_ENDPOINT_CAPACITY, is_optional}
/* clang-format on */

static tp_status open_memory(tp_provider *provider, const struct field *fields)
{
    tp_endpoint_options options = {.size = sizeof options};

    if (fields[2].value)
        (void)tp_value_as_binary(fields[2].value, &options.initial, &options.initial_size);
    provider->is_creator = true;
    return tp_endpoint_memory(provider->runtime, (tp_direction)fields[1].number,
                              (size_t)fields[0].number, &options, &provider->endpoint);
}

static tp_status open_null(tp_provider *provider, const struct field *fields)
{
    provider->is_creator = true;
    return tp_endpoint_null(provider->runtime, (tp_direction)fields[0].number, &provider->endpoint);
}

static tp_status open_reference(tp_provider *provider, const struct field *fields)
{
    return tp_endpoint_from_reference(provider->runtime, fields[0].value, &provider->endpoint);
}

static const struct configuration {
    tp_status (*open)(tp_provider *provider, const struct field *fields);
    struct record_rule rule;
} configurations[] = {
    {open_memory,
     {CREXX_SCHEMA("byte-memory"),
      {SIZE("capacity", false),
       DIRECTION("direction"),
       {.name = "initial", .kind = TP_KIND_BINARY, .is_optional = true}}}},
    {open_null, {CREXX_SCHEMA("byte-null"), {DIRECTION("direction")}}},
    {open_reference,
     {CREXX_SCHEMA("byte-reference"), {{.name = "reference", .kind = TP_KIND_REFERENCE}}}},
};

static tp_status open_endpoint(tp_provider *provider, const tp_value *configuration,
                               const tp_pool_options *options)
{
    struct field fields[MOST_FIELDS];

    if (options)
        return error_literal(TP_INVALID_ARGUMENT, "an endpoint takes no pool options");
    for (size_t i = 0; i < ARRAY_SIZE(configurations); i++) {
        if (!schema_is(configuration, configurations[i].rule.schema))
            continue;
        tp_status status = record_read(configuration, &configurations[i].rule, fields);
        return status == TP_OK ? blame_record(configurations[i].open(provider, fields)) : status;
    }
    return schema_refuse(configuration, CREXX_SCHEMA("byte-memory, -null or -reference"));
}

struct start {
    tp_provider *provider;
    struct request *request;
    int64_t timeout_ms;
    struct field fields[MOST_FIELDS];
};

static tp_status start_read(const struct start *start)
{
    return tp_endpoint_start_read(start->provider->endpoint, (size_t)start->fields[0].number,
                                  start->timeout_ms, &start->request->operation);
}

static tp_status start_drain(const struct start *start)
{
    tp_endpoint *endpoint = start->provider->endpoint;
    size_t most =
        start->fields[0].value ? (size_t)start->fields[0].number : tp_endpoint_capacity(endpoint);

    return tp_endpoint_start_drain(endpoint, most > 0 ? most : 1, start->timeout_ms,
                                   &start->request->operation);
}

static tp_status start_write(const struct start *start)
{
    const tp_value *bytes = start->fields[0].value;

    return tp_endpoint_start_write(start->provider->endpoint, bytes->payload, bytes->size,
                                   start->timeout_ms, &start->request->operation);
}

/* A request that finishes inside its start goes behind all that have ended before it. */
static void line_up_ended(tp_provider *provider)
{
    for (tp_operation *operation; tp_endpoint_next(provider->endpoint, 0, &operation) == TP_OK;) {
        struct request *request = tp_operation_user_data(operation);
        list_append(&provider->ended, &request->ended_link);
    }
}

static tp_status finish(const struct start *start, tp_status status)
{
    struct request *request = start->request;
    const tp_value *result = request->result ? request->result : &value_null;

    if (status != TP_OK)
        return status;
    request->finished = (tp_completion){
        .state = TP_SUCCEEDED,
        .value = {.payload = result->payload, .size = result->size, .tag = result->tag}};
    list_append(&start->provider->ended, &request->ended_link);
    return TP_OK;
}

static tp_status half_close(const struct start *start)
{
    line_up_ended(start->provider);
    return finish(start, tp_endpoint_half_close(start->provider->endpoint,
                                                (tp_direction)start->fields[0].number));
}

static tp_status export_reference(const struct start *start)
{
    line_up_ended(start->provider);
    return finish(start, tp_endpoint_reference(start->provider->endpoint,
                                               (tp_direction)start->fields[0].number,
                                               &start->request->result));
}

static const struct envelope {
    tp_status (*start)(const struct start *start);
    struct record_rule rule;
} envelopes[] = {
    {start_read, {CREXX_SCHEMA("byte-read"), {SIZE("maximumBytes", false)}}},
    {start_write, {CREXX_SCHEMA("byte-write"), {{.name = "bytes", .kind = TP_KIND_BINARY}}}},
    {start_drain, {CREXX_SCHEMA("byte-drain"), {SIZE("maximumBytes", true)}}},
    {half_close, {CREXX_SCHEMA("byte-half-close"), {DIRECTION("direction")}}},
    {export_reference,
     {CREXX_SCHEMA("byte-export-reference"),
      {DIRECTION("requestedRights"), {"requestedScope", TP_KIND_INTEGER, 1, 1, false}}}},
};

static tp_status start_operation(tp_provider *provider, const tp_value *envelope, int64_t wait_ms,
                                 struct request *request)
{
    struct start start = {.provider = provider, .request = request, .timeout_ms = wait_ms};

    for (size_t i = 0; i < ARRAY_SIZE(envelopes); i++) {
        if (!schema_is(envelope, envelopes[i].rule.schema))
            continue;
        tp_status status = record_read(envelope, &envelopes[i].rule, start.fields);
        if (status == TP_OK)
            status = blame_record(envelopes[i].start(&start));
        if (request->operation)
            tp_operation_set_user_data(request->operation, request);
        return status;
    }
    return schema_refuse(
        envelope, CREXX_SCHEMA("byte-read, -write, -drain, -half-close or -export-reference"));
}

static tp_status next_operation(tp_provider *provider, int64_t wait_ms, struct request **request)
{
    tp_operation *operation;

    if (!list_is_empty(&provider->ended)) {
        *request = container_of(provider->ended.next, struct request, ended_link);
        list_unlink(&(*request)->ended_link);
        return TP_OK;
    }
    tp_status status = tp_endpoint_next(provider->endpoint, wait_ms, &operation);
    if (status == TP_OK)
        *request = tp_operation_user_data(operation);
    return status;
}

static void close_endpoint(tp_provider *provider, tp_close_mode mode)
{
    tp_endpoint *endpoint = provider->endpoint;
    bool closes_halves = mode == TP_CLOSE_DRAIN && provider->is_creator;
    tp_operation *operation;

    if (closes_halves)
        (void)tp_endpoint_half_close(endpoint, tp_endpoint_rights(endpoint));
    while (mode == TP_CLOSE_DRAIN && tp_endpoint_next(endpoint, TP_FOREVER, &operation) == TP_OK)
        continue;
    /* A creator's plain close would abort it. Abandoned, it leaves the others the closed halves. */
    adapter_close(endpoint, closes_halves);
}

static tp_status wait_operation(struct request *request, int64_t wait_ms,
                                const tp_completion **completion)
{
    list_unlink(&request->ended_link);
    if (request->operation)
        return tp_operation_wait(request->operation, wait_ms, completion);
    *completion = &request->finished;
    return TP_OK;
}

static tp_status cancel_operation(struct request *request, const tp_value *reason)
{
    (void)reason;
    if (!request->operation)
        return error_literal(TP_ALREADY_TERMINAL, "the request has ended already");
    return tp_operation_cancel(request->operation);
}

static void release_operation(struct request *request)
{
    if (request->operation)
        (void)tp_operation_release(request->operation);
}

const struct backend endpoint_backend = {
    .open = open_endpoint,
    .start = start_operation,
    .next = next_operation,
    .close = close_endpoint,
    .wait = wait_operation,
    .cancel = cancel_operation,
    .release = release_operation,
};
