#include "tests/system/harness/records.h"

#include <stdio.h>

#define OWN_VECTORS SRCDIR "/tests/unit/derived.tsv"
#define CREXX_VECTORS SRCDIR "/../shared/vectors/upstream.tsv"

const tp_value *record_of(const char *schema, const struct named *fields)
{
    tp_builder *builder;
    tp_value *record;

    expect_ok(tp_builder_new(&builder));
    tp_builder_begin_record(builder, schema, 1);
    for (; fields->name; fields++) {
        tp_builder_field(builder, fields->name);
        tp_builder_value(builder, fields->value);
    }
    tp_builder_end(builder);
    expect_ok(tp_builder_finish(builder, &record));
    tp_builder_free(builder);
    return record;
}

const tp_value *array_of(const tp_value *const *items, size_t count)
{
    tp_value *array;

    expect_ok(tp_value_new_array(items, count, &array));
    return array;
}

const tp_value *bytes_value(const char *text)
{
    tp_value *binary;

    expect_ok(tp_value_new_binary(text, strlen(text), &binary));
    return binary;
}

const tp_value *field_of(const tp_value *record, const char *name)
{
    const tp_value *field;

    expect_ok(tp_value_field(record, name, &field));
    return field;
}

const char *bytes_in(const tp_value *binary)
{
    const void *bytes;
    size_t size;

    expect_ok(tp_value_as_binary(binary, &bytes, &size));
    return size > 0 ? format("%.*s", (int)size, (const char *)bytes) : "";
}

struct document document_of(const tp_value *value)
{
    size_t size = tp_value_encoded_size(value);
    struct document document = {malloc(size), size};

    expect_ok(tp_value_encode(value, document.bytes, size));
    return document;
}

const tp_value *decoded(struct document document)
{
    tp_value *value;

    expect_ok(tp_value_decode(document.bytes, document.size, &value));
    return value;
}

struct document vector(const char *name)
{
    const char *rows = read_file(strncmp(name, "up_", 3) == 0 ? CREXX_VECTORS : OWN_VECTORS);
    const char *row = strstr(rows, format("\n%s\t", name));

    expect_that(row, "there is no vector %s", name);
    const char *hex = strchr(strchr(row, '\t') + 1, '\t') + 1;
    size_t size = strcspn(hex, "\t") / 2;
    struct document document = {malloc(size), size};
    for (size_t i = 0; i < size; i++, hex += 2)
        document.bytes[i] = (uint8_t)strtoul((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return document;
}

bool has_crexx_vectors(void)
{
    return access(CREXX_VECTORS, R_OK) == 0;
}

const tp_value *pool_record(int type, int64_t workers, int64_t admission)
{
    return record_of(type == 1 ? CREXX("local-task-pool") : CREXX("process-task-pool"),
                     FIELDS({"admissionCapacity", integer_value(admission)},
                            {"workerCount", integer_value(workers)}));
}

const tp_value *scope_record(const tp_value *pool, int64_t policy, int64_t timeout_us)
{
    return record_of(CREXX("task-scope"),
                     FIELDS({"failurePolicy", integer_value(policy)}, {"pool", pool},
                            {"timeoutMicroseconds", integer_value(timeout_us)}));
}

const tp_value *task_envelope(const char *target, const tp_value *request)
{
    tp_value *envelope;

    expect_ok(tp_envelope_new_task(target, request, NULL, &envelope));
    return envelope;
}

const tp_value *value_for(const tp_provider *provider)
{
    tp_value *value;

    expect_ok(tp_provider_value(provider, &value));
    return value;
}

tp_provider *open_provider(int type, const tp_value *configuration)
{
    tp_provider *provider;

    expect_ok(tp_provider_open(runtime, type, 0xf, configuration, NULL, &provider));
    return provider;
}

tp_provider *open_pool_provider(int type, int64_t workers, int64_t admission)
{
    tp_provider *provider;

    expect_ok(tp_provider_open(runtime, type, 0xf, pool_record(type, workers, admission),
                               POOL_OPTIONS(.grace_ms = 2L * PATIENCE_MS), &provider));
    return provider;
}

tp_provider *open_scope_provider(int type, tp_provider *pool, int64_t policy, int64_t timeout_us)
{
    return open_provider(type, scope_record(value_for(pool), policy, timeout_us));
}

tp_request start(tp_provider *provider, const tp_value *envelope)
{
    tp_request request;

    expect_ok(tp_provider_start(provider, envelope, TP_FOREVER, &request));
    return request;
}

tp_request next_request(tp_provider *provider)
{
    tp_request request;

    expect_ok(tp_provider_next(provider, PATIENCE_MS, &request));
    return request;
}

const tp_completion *ending_of(tp_provider *provider, tp_request request)
{
    const tp_completion *completion;

    expect_ok(tp_request_wait(provider, request, PATIENCE_MS, &completion));
    return completion;
}

struct job *job_request(tp_provider *provider, const char *target, tp_request *request)
{
    uint32_t number = board()->job_count++;
    struct job *job = &board()->jobs[number];

    job->held = 1;
    *request = start(provider, task_envelope(target, integer_value(number)));
    return job;
}
