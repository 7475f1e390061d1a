/* The C side. As a worker it has the targets below. Given a worker's command, it is a controller
 * for the targets of work.crexx, and prints what they answer. */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>

#include <taskpool.h>

static void must(tp_status status)
{
    if (status != TP_OK)
        errx(1, "%s", tp_last_error());
}

static tp_status keep_arguments(tp_context *context, const tp_value *arguments, void **instance)
{
    (void)context;
    return tp_value_copy(arguments, (tp_value **)instance);
}

static tp_status add(tp_context *context, const tp_value *request, tp_value **result)
{
    int64_t one;
    int64_t other;

    if (tp_value_as_integer(request, &one) != TP_OK ||
        tp_value_as_integer(tp_context_instance(context), &other) != TP_OK)
        return tp_context_fail(context, "add takes integers");
    return tp_value_new_integer(one + other, result);
}

static tp_status greet(tp_context *context, const tp_value *request, tp_value **result)
{
    tp_endpoint *endpoint;

    (void)result;
    must(tp_context_endpoint(context, request, &endpoint));
    return tp_endpoint_write(endpoint, "hello from C", 12, TP_FOREVER, NULL);
}

static const tp_completion *call(tp_scope *scope, const char *target, const tp_value *request,
                                 const tp_value *arguments)
{
    tp_submit_options options = {.size = sizeof options, .factory_arguments = arguments};
    const tp_completion *done;
    tp_task *task;

    must(tp_scope_submit_with(scope, target, request, &options, TP_FOREVER, &task));
    must(tp_task_wait(task, TP_FOREVER, &done));
    return done;
}

static void print_what_is_in(tp_endpoint *endpoint)
{
    char bytes[64];
    size_t size;

    must(tp_endpoint_read(endpoint, bytes, sizeof bytes, TP_FOREVER, &size));
    printf("%.*s\n", (int)size, bytes);
}

static void count(tp_scope *scope)
{
    tp_value *two;
    tp_value *forty;
    int64_t answer;

    must(tp_value_new_integer(2, &two));
    must(tp_value_new_integer(40, &forty));
    must(tp_value_as_integer(tp_completion_value(call(scope, "counter", forty, two)), &answer));
    printf("%" PRId64 "\n%s\n", answer, tp_completion_message(call(scope, "counter", NULL, two)));
}

static void shout(tp_runtime *runtime, tp_scope *scope)
{
    tp_endpoint_options options = {.size = sizeof options, .initial = "quiet", .initial_size = 5};
    tp_endpoint *there;
    tp_endpoint *back;
    tp_value *ends[2];
    tp_value *request;

    must(tp_endpoint_memory(runtime, TP_DUPLEX, 32, &options, &there));
    must(tp_endpoint_memory(runtime, TP_DUPLEX, 32, NULL, &back));
    must(tp_endpoint_reference(there, TP_READ, &ends[0]));
    must(tp_endpoint_reference(back, TP_WRITE, &ends[1]));
    must(tp_value_new_array((const tp_value *const *)ends, 2, &request));
    (void)call(scope, "shouter", request, NULL);
    print_what_is_in(back);
}

static void borrow(tp_runtime *runtime, tp_scope *scope)
{
    tp_endpoint *endpoint;
    tp_buffer *buffer;
    tp_value *reference;

    must(tp_buffer_copy_from("lent", 4, &buffer));
    must(tp_buffer_seal(buffer, NULL));
    must(tp_buffer_reference(buffer, runtime, &reference));
    must(tp_endpoint_from_reference(
        runtime, tp_completion_value(call(scope, "lender", reference, NULL)), &endpoint));
    print_what_is_in(endpoint);
}

int main(int argc, const char **argv)
{
    static const tp_target targets[] = {{.name = "add", .run = add, .create = keep_arguments},
                                        {.name = "greet", .run = greet},
                                        {0}};
    tp_runtime *runtime;
    tp_scope *scope;
    tp_pool *pool;

    tp_worker_main(targets);
    if (argc < 2)
        errx(2, "usage: peer WORKER [ARG...]");

    tp_pool_options options = {.size = sizeof options, .program = argv[1], .arguments = argv + 2};
    must(tp_runtime_open(NULL, &runtime));
    must(tp_pool_process(runtime, 2, 16, &options, &pool));
    must(tp_scope_collectall(pool, TP_FOREVER, &scope));
    count(scope);
    shout(runtime, scope);
    borrow(runtime, scope);
    tp_scope_free(scope);
    must(tp_pool_close(pool));
    return 0;
}
