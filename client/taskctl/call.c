/* taskctl call: one target as a task. */
#include <stdlib.h>
#include <string.h>

#include "client/taskctl/ending.h"
#include "client/taskctl/json/json.h"
#include "client/taskctl/json_input.h"
#include "client/taskctl/report.h"
#include "client/taskctl/session.h"
#include "client/taskctl/sink.h"

/* NULL, the null value, if none was given. */
static tp_value *read_request(const char *operand)
{
    if (!operand)
        return NULL;

    tp_value *request = strcmp(operand, "-") == 0 ? json_input_from_stdin()
                                                  : json_input_from_text(operand, strlen(operand));

    if (!request)
        exit(EXIT_OWN_FAILURE);
    return request;
}

static int exit_status_of(const struct ending *ending)
{
    if (ending->state == TP_SUCCEEDED)
        return EXIT_SUCCESS;
    if (ending_is_out_of_time(ending))
        return EXIT_OUT_OF_TIME;
    if (ending->state == TP_FAILED)
        return EXIT_FAILURE;
    return ending->state == TP_REJECTED && ending->error_code == TP_CODE_NO_TARGET
               ? EXIT_NOT_FOUND
               : EXIT_OWN_FAILURE;
}

static int print_ending(const struct ending *ending, bool whole)
{
    struct sink sink = SINK_STDOUT;
    json_t *line = NULL;

    if (whole)
        ending_add_to_json(ending, line = must_have(json_object()));
    else if (ending->state == TP_SUCCEEDED)
        line = must_have(ending->value ? json_from_value(ending->value) : json_null());
    else
        report("%s: %s", tp_state_name(ending->state), ending->message);
    if (line)
        (void)sink_write_json(&sink, line);
    json_decref(line);
    return sink_exit_status(&sink, exit_status_of(ending));
}

static void check_usage(const struct options *options)
{
    if (options->operand_count < 1)
        usage_error(&verb_call, "call needs a target");
    if (options->operand_count > 2)
        usage_error(&verb_call, "call takes one JSON argument: put it in quotes");
    if (options->pool && options->module)
        usage_error(&verb_call, "--pool and --module exclude each other");
    if (options->pool && (options->given & OPTION_GRACE))
        usage_error(&verb_call, "--grace is not for a named pool, which has its own");
}

static int call(const struct options *options)
{
    check_usage(options);

    tp_value *request = read_request(options->operands[1]);
    tp_submit_options limits = {.size = sizeof limits, .run_limit_ms = options->timeout_ms};
    struct session session;

    session_open_targets(&session, options);
    if (tp_scope_submit_with(session.scope, options->operands[0], request, &limits, TP_FOREVER,
                             NULL) != TP_OK)
        fatal("%s", tp_last_error());
    tp_value_free(request);

    struct ending ending = ending_of(session_wait(&session));
    int exit_status = print_ending(&ending, options->json);

    ending_deinit(&ending);
    return session_close(&session, exit_status);
}

const struct verb verb_call = {
    .name = "call",
    .synopsis = "[--pool NAME | --module FILE] [--timeout T] [--grace T]\n"
                "                    [--json] TARGET [JSON | -]",
    .description = "Call a target in a worker process and print its result as JSON. The request\n"
                   "is the argument, standard input for -, or else null. The target echo is\n"
                   "there, except in a pool that runs a program of its own.\n",
    .epilogue = "Exit status: 0 success; 1 the task failed; 124 out of time; 125 taskctl\n"
                "failed or lost the task, as when it crashes; 127 no such target.\n"
                "\n"
                "Examples:\n"
                "  taskctl call echo '{\"hello\": [1, 2.5, null]}'\n"
                "  taskctl call --module ./resize.so --timeout 5s thumbnail - <request.json\n"
                "  taskctl call --pool thumbnails thumbnail '{\"path\": \"a.png\"}'\n",
    .options =
        OPTION_SOCKET | OPTION_TIMEOUT | OPTION_GRACE | OPTION_JSON | OPTION_MODULE | OPTION_POOL,
    .run = call,
};
