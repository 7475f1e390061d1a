/* Usage: filter TEXT FILE
 *
 * Prints the lines of FILE that hold TEXT, as grep -nF does. Each line goes as a record through one
 * endpoint to a task in a worker process, and those that match come back through another. A file of
 * any size takes the same memory, as a full endpoint holds its writer back. */
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <taskpool.h>

enum {
    CAPACITY = 1024 * 1024
};

struct line {
    int64_t number;
    const void *bytes; /* not a string: a file need not be UTF-8 */
    size_t size;
};

static FILE *file;

static void must(tp_status status)
{
    if (status != TP_OK)
        errx(2, "%s", tp_last_error());
}

static const tp_value *field(const tp_value *record, const char *name)
{
    const tp_value *found;

    must(tp_value_field(record, name, &found));
    return found;
}

static tp_value *line_to_record(tp_builder *builder, struct line line)
{
    tp_value *record;

    tp_builder_begin_record(builder, "filter.line", 1);
    tp_builder_field(builder, "bytes");
    tp_builder_binary(builder, line.bytes, line.size);
    tp_builder_field(builder, "number");
    tp_builder_integer(builder, line.number);
    tp_builder_end(builder);
    if (tp_builder_finish(builder, &record) != TP_OK)
        errx(2, "line %" PRId64 ": %s", line.number, tp_last_error());
    return record;
}

static struct line line_from_record(const tp_value *record)
{
    struct line line;

    must(tp_value_as_binary(field(record, "bytes"), &line.bytes, &line.size));
    must(tp_value_as_integer(field(record, "number"), &line.number));
    return line;
}

/* Runs in the worker. Its adapters are closed for it when it returns. */
static tp_status filter(tp_context *context, const tp_value *request, tp_value **result)
{
    tp_endpoint *input;
    tp_endpoint *output;
    const void *text;
    size_t size;
    int64_t matches = 0;
    tp_value *record;
    tp_status status;

    must(tp_value_as_binary(field(request, "text"), &text, &size));
    must(tp_context_endpoint(context, field(request, "input"), &input));
    must(tp_context_endpoint(context, field(request, "output"), &output));

    while ((status = tp_endpoint_read_value(input, TP_FOREVER, &record)) == TP_OK) {
        struct line line = line_from_record(record);

        if (memmem(line.bytes, line.size, text, size)) {
            status = tp_endpoint_write_value(output, record, TP_FOREVER);
            matches++;
        }
        tp_value_free(record);
        if (status != TP_OK)
            break;
    }
    if (status != TP_END_OF_STREAM || tp_endpoint_half_close(output, TP_WRITE) != TP_OK)
        return tp_context_fail(context, "%s", tp_last_error());
    return tp_value_new_integer(matches, result);
}

static const tp_target targets[] = {{.name = "filter", .run = filter}, {0}};

/* An endpoint fails only if the task does, and main reports that. */
static void *send_lines(void *endpoint)
{
    tp_builder *builder;
    tp_status status = TP_OK;
    char *bytes = NULL;
    size_t capacity = 0;
    ssize_t size;

    must(tp_builder_new(&builder));
    for (int64_t number = 1; status == TP_OK && (size = getline(&bytes, &capacity, file)) > 0;
         number++) {
        struct line line = {number, bytes, (size_t)size - (bytes[size - 1] == '\n')};
        tp_value *record = line_to_record(builder, line);

        status = tp_endpoint_write_value(endpoint, record, TP_FOREVER);
        tp_value_free(record);
    }
    if (status == TP_OK && !feof(file))
        err(2, "cannot read the file");
    if (status == TP_OK)
        must(tp_endpoint_half_close(endpoint, TP_WRITE));
    tp_builder_free(builder);
    free(bytes);
    return NULL;
}

/* Gives back NULL if it has printed the whole stream. */
static void *print_lines(void *endpoint)
{
    tp_value *record;
    tp_status status;

    while ((status = tp_endpoint_read_value(endpoint, TP_FOREVER, &record)) == TP_OK) {
        struct line line = line_from_record(record);

        printf("%" PRId64 ":", line.number);
        (void)fwrite(line.bytes, 1, line.size, stdout);
        putchar('\n');
        tp_value_free(record);
    }
    if (fflush(stdout) != 0 || ferror(stdout))
        err(2, "cannot write the lines");
    return status == TP_END_OF_STREAM ? NULL : strdup(tp_last_error());
}

/* The task gets no more rights than it needs. */
static tp_task *submit_filter(tp_scope *scope, const char *text, tp_endpoint *lines,
                              tp_endpoint *matches)
{
    static const char *const names[] = {"input", "output", "text"};
    tp_value *fields[3];
    tp_value *request;
    tp_task *task;

    must(tp_endpoint_reference(lines, TP_READ, &fields[0]));
    must(tp_endpoint_reference(matches, TP_WRITE, &fields[1]));
    must(tp_value_new_binary(text, strlen(text), &fields[2]));
    must(tp_value_new_record("filter.request", 1, names, (const tp_value *const *)fields, 3,
                             &request));
    must(tp_scope_submit(scope, "filter", request, &task));
    tp_value_free(request);
    for (size_t i = 0; i < 3; i++)
        tp_value_free(fields[i]);
    return task;
}

/* Both endpoints have to flow at once, so each has a thread, while this one watches the task. */
static int64_t run_filter(tp_scope *scope, const char *text, tp_endpoint *lines,
                          tp_endpoint *matches)
{
    tp_task *task = submit_filter(scope, text, lines, matches);
    pthread_t sender;
    pthread_t printer;
    void *failure;
    int64_t count;

    if (pthread_create(&sender, NULL, send_lines, lines) != 0 ||
        pthread_create(&printer, NULL, print_lines, matches) != 0)
        errx(2, "cannot start a thread");
    must(tp_scope_finish(scope));
    pthread_join(sender, NULL);
    pthread_join(printer, &failure);
    if (failure)
        errx(2, "%s", (const char *)failure);
    must(tp_value_as_integer(tp_completion_value(tp_task_completion(task)), &count));
    return count;
}

int main(int argc, char **argv)
{
    tp_runtime *runtime;
    tp_pool *pool;
    tp_scope *scope;
    tp_endpoint *lines;
    tp_endpoint *matches;

    tp_worker_main(targets);
    if (argc != 3)
        errx(2, "usage: filter TEXT FILE");
    file = fopen(argv[2], "re");
    if (!file)
        err(2, "cannot open the file");

    must(tp_runtime_open(NULL, &runtime));
    must(tp_pool_process(runtime, 1, 1, NULL, &pool));
    must(tp_scope_failfast(pool, TP_FOREVER, &scope));
    must(tp_endpoint_memory(runtime, TP_DUPLEX, CAPACITY, NULL, &lines));
    must(tp_endpoint_memory(runtime, TP_DUPLEX, CAPACITY, NULL, &matches));

    int64_t count = run_filter(scope, argv[1], lines, matches);

    tp_endpoint_free(lines);
    tp_endpoint_free(matches);
    tp_scope_free(scope);
    tp_pool_close(pool);
    tp_runtime_close(runtime);
    return count > 0 ? 0 : 1;
}
