/* Our streams: a task in a worker process writes to an endpoint that the trial reads. */
#include <sys/param.h>

#include "tests/bench/ours.h"
#include "tests/bench/stream.h"
#include "tests/bench/values.h"

static tp_endpoint *endpoint;

/* The request is an array of the reference and the size of a write. */
static size_t attach(tp_context *context, const tp_value *request)
{
    const tp_value *item;
    int64_t write_size;

    must(tp_value_item(request, 0, &item));
    must(tp_context_endpoint(context, item, &endpoint));
    must(tp_value_item(request, 1, &item));
    must(tp_value_as_integer(item, &write_size));
    return (size_t)write_size;
}

tp_status run_write_bytes(tp_context *context, const tp_value *request, tp_value **result)
{
    size_t size = attach(context, request);
    struct source source = source_new(size);
    tp_status status = TP_OK;

    (void)result;
    while (status == TP_OK)
        status = tp_endpoint_write(endpoint, source_next(&source), size, TP_FOREVER, NULL);
    return status;
}

tp_status run_write_records(tp_context *context, const tp_value *request, tp_value **result)
{
    tp_status status = TP_OK;

    (void)result;
    attach(context, request);
    while (status == TP_OK)
        status = tp_endpoint_write_item(endpoint, person_layout(), next_person(), TP_FOREVER);
    return status;
}

tp_status run_write_by_name(tp_context *context, const tp_value *request, tp_value **result)
{
    tp_status status = TP_OK;

    (void)result;
    attach(context, request);
    while (status == TP_OK) {
        tp_value *record = build_next_person();
        status = tp_endpoint_write_value(endpoint, record, TP_FOREVER);
        tp_value_free(record);
    }
    return status;
}

static void start_writer(const char *target, size_t write_size)
{
    tp_value *items[2];
    tp_value *request;

    ours_open(&(struct trial){.workers = 1});
    must(tp_endpoint_memory(ours.runtime, TP_DUPLEX, stream_capacity(write_size), NULL, &endpoint));
    must(tp_endpoint_reference(endpoint, TP_WRITE, &items[0]));
    must(tp_value_new_integer((int64_t)write_size, &items[1]));
    must(tp_value_new_array((const tp_value *const *)items, 2, &request));
    must(tp_scope_submit(ours.scope, target, request, NULL));
    tp_value_free(request);
    tp_value_free(items[0]);
    tp_value_free(items[1]);
}

static void start_bytes(const struct trial *trial)
{
    start_writer("write_bytes", trial->size);
}

static void start_records(const struct trial *trial)
{
    start_writer("write_records", trial->size);
}

static void start_by_name(const struct trial *trial)
{
    start_writer("write_by_name", trial->size);
}

static void stop(void)
{
    tp_endpoint_free(endpoint);
    ours_close();
}

static size_t receive_copy(void)
{
    size_t size;

    must(tp_endpoint_read(endpoint, read_buffer, sizeof read_buffer, TP_FOREVER, &size));
    return check_bytes(read_buffer, size);
}

/* A part at a time: the writer can use only what has been consumed. */
static size_t receive_in_place(void)
{
    const void *bytes;
    size_t size;

    must(tp_endpoint_peek(endpoint, 1, TP_FOREVER, &bytes, &size));
    size = check_bytes(bytes, MIN(size, STREAM_READ_SIZE));
    must(tp_endpoint_consume(endpoint, size));
    return size;
}

static size_t receive_record(void)
{
    struct person person;
    tp_value *record;

    must(tp_endpoint_read_item(endpoint, person_layout(), &person, TP_FOREVER, &record));
    check_next_person(&person);
    tp_value_free(record);
    return 1;
}

static size_t receive_by_name(void)
{
    tp_value *record;

    must(tp_endpoint_read_value(endpoint, TP_FOREVER, &record));
    read_next_person(record);
    tp_value_free(record);
    return 1;
}

const struct stream taskpool_stream = {start_bytes, receive_copy, stop};
const struct stream taskpool_in_place_stream = {start_bytes, receive_in_place, stop};
const struct stream taskpool_records = {start_records, receive_record, stop};
const struct stream taskpool_records_by_name = {start_by_name, receive_by_name, stop};
