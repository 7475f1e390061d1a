#include "client/task/completion.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"

enum {
    TEXT_SIZE = 3 * ERROR_TEXT_SIZE + 1,
};

static const struct verdict {
    const char *name;
    tp_state state;
    int code;
    const char *sentence; /* for a cause that has no explanation of its own */
} verdicts[CAUSE_COUNT] = {
    [STOP_CANCELLED] = {"cancelled", TP_CANCELLED, TP_CODE_CANCELLED, "the task was cancelled"},
    [STOP_FAIL_FAST] = {"fail_fast", TP_CANCELLED, TP_CODE_CANCELLED,
                        "the task was cancelled because a sibling did not succeed"},
    [STOP_DEADLINE] = {"deadline", TP_DEADLINE_EXCEEDED, TP_CODE_DEADLINE,
                       "the scope's deadline passed"},
    [STOP_RUN_LIMIT] = {"run_limit", TP_DEADLINE_EXCEEDED, TP_CODE_DEADLINE,
                        "the task passed its run limit"},
    [STOP_POOL_CLOSED] = {"pool_closed", TP_STATE_CLOSED, TP_CODE_SHUTDOWN, "the pool was closed"},
    [STOP_SHUTDOWN] = {"shutdown", TP_STATE_CLOSED, TP_CODE_SHUTDOWN, "the supervisor shut down"},
    [CAUSE_FAILED] = {"failed", TP_FAILED, TP_CODE_FAILED, "the task failed"},
    [CAUSE_FACTORY_FAILED] = {"factory_failed", TP_FAILED, TP_CODE_FACTORY_FAILED,
                              "the target's factory failed"},
    [CAUSE_INVALID_RESULT] = {"invalid_result", TP_FAILED, TP_CODE_INVALID_RESULT,
                              "the task's result is invalid"},
    [CAUSE_OUT_OF_MEMORY] = {"out_of_memory", TP_FAILED, TP_RESOURCE_EXHAUSTED,
                             "the submitter has no memory for the task's result"},
    [CAUSE_NO_TARGET] = {"no_target", TP_REJECTED, TP_CODE_NO_TARGET, "there is no such target"},
    [CAUSE_REFUSED] = {"refused", TP_REJECTED, 0, "the task was refused"},
    [CAUSE_SUPERVISOR_LOST] = {"supervisor_lost", TP_LOST, TP_CODE_LOST, "the supervisor was lost"},
    [CAUSE_NO_WORKERS] = {"no_workers", TP_LOST, TP_CODE_LOST, "no worker will start"},
    [CAUSE_NO_HOSTS] = {"no_hosts", TP_LOST, TP_CODE_LOST, "no host would take the task"},
    [CAUSE_HOST_LOST] = {"host_lost", TP_LOST, TP_CODE_LOST, "the task's host was lost"},
    [CAUSE_CRASHED] = {"crashed", TP_OUTCOME_UNKNOWN, TP_CODE_LOST, "the task's worker crashed"},
    [CAUSE_OVERFLOWED] = {"stack_overflow", TP_OUTCOME_UNKNOWN, TP_CODE_LOST,
                          "the task overflowed its stack"},
    [CAUSE_MEMORY_LIMIT] = {"memory_limit", TP_KILLED, TP_CODE_KILLED,
                            "the task passed its memory limit"},
    [CAUSE_CPU_TIME_LIMIT] = {"cpu_time_limit", TP_KILLED, TP_CODE_KILLED,
                              "the task passed its cpu-time limit"},
    [CAUSE_EXITED] = {"exited", TP_OUTCOME_UNKNOWN, TP_CODE_LOST, "the task's worker exited"},
    [CAUSE_CORRUPTED] = {"corrupted", TP_OUTCOME_UNKNOWN, TP_CODE_LOST,
                         "a worker has overwritten the pool's shared memory"},
};

const tp_completion completion_none;

static const char *stop_sequel(const struct ending *ending)
{
    if (!ending->started)
        return "; it never started";
    return ending->killed ? "; it was killed, as it did not stop" : "";
}

static char *new_message(const struct verdict *verdict, const struct ending *ending)
{
    const char *explanation = ending->explanation ? ending->explanation : "";
    const char *reason = "";
    size_t reason_size = 0;
    char text[ERROR_TEXT_SIZE];
    char repaired[TEXT_SIZE];

    if (ending->reason && ending->reason->tag == TP_KIND_STRING)
        (void)tp_value_as_string(ending->reason, &reason, &reason_size);
    if (ending->stop != STOP_NONE && ending->stop != ending->explained_stop)
        (void)snprintf(text, sizeof text, "%s%s%.*s%s%s%s", verdict->sentence,
                       reason_size ? ": " : "", (int)reason_size, reason, stop_sequel(ending),
                       *explanation ? "; " : "", explanation);
    else
        (void)snprintf(text, sizeof text, "%s", *explanation ? explanation : verdict->sentence);
    utf8_repair(repaired, sizeof repaired, text, strlen(text));
    return strdup(repaired);
}

static void add_integer(tp_builder *builder, const char *name, bool applies, int number)
{
    if (!applies)
        return;
    tp_builder_field(builder, name);
    tp_builder_integer(builder, number);
}

static void add_value(tp_builder *builder, const char *name, const tp_value *value)
{
    if (!value)
        return;
    tp_builder_field(builder, name);
    tp_builder_value(builder, value);
}

static tp_value *new_details(const struct verdict *verdict, const struct ending *ending,
                             bool with_given_values)
{
    tp_builder *builder;
    tp_value *details = NULL;
    char text[TEXT_SIZE];

    if (tp_builder_new(&builder) != TP_OK)
        return NULL;
    tp_builder_begin_record(builder, "taskpool.details", 1);
    tp_builder_field(builder, "cause");
    tp_builder_string(builder, verdict->name, TP_TERMINATED);
    add_integer(builder, "exitStatus", ending->exited, ending->exit_status);
    if (ending->host && *ending->host) {
        tp_builder_field(builder, "host");
        tp_builder_string(builder, text,
                          utf8_repair(text, sizeof text, ending->host, strlen(ending->host)));
    }
    add_integer(builder, "pid", ending->pid != 0, ending->pid);
    add_value(builder, "reason", with_given_values ? ending->reason : NULL);
    add_integer(builder, "signal", ending->signal != 0, ending->signal);
    tp_builder_field(builder, "started");
    tp_builder_boolean(builder, ending->started);
    if (ending->stderr_size > 0) {
        tp_builder_field(builder, "stderr");
        tp_builder_string(builder, text,
                          utf8_repair(text, sizeof text, ending->stderr_tail, ending->stderr_size));
    }
    add_value(builder, "task", with_given_values ? ending->task_details : NULL);
    tp_builder_end(builder);
    (void)tp_builder_finish(builder, &details);
    tp_builder_free(builder);
    return details;
}

void completion_describe(tp_completion *completion, const struct ending *ending)
{
    const struct verdict *verdict =
        &verdicts[ending->stop != STOP_NONE ? (enum cause)ending->stop : ending->cause];
    tp_state state = verdict->state;

    completion->error_code =
        verdict == &verdicts[CAUSE_REFUSED] ? (int)ending->refusal : verdict->code;
    if (state == TP_LOST && ending->started)
        state = TP_OUTCOME_UNKNOWN;
    if (ending->killed && state != TP_STATE_CLOSED) {
        state = TP_KILLED;
        completion->error_code = TP_CODE_KILLED;
    }
    completion->message = new_message(verdict, ending);
    completion->details = new_details(verdict, ending, true);
    /* A value of the greatest depth cannot be nested once more. */
    if (!completion->details)
        completion->details = new_details(verdict, ending, false);
    atomic_store_explicit(&completion->state, state, memory_order_release);
}

static const tp_value *field_of(const tp_value *details, const char *name)
{
    const tp_value *field;

    return tp_value_field(details, name, &field) == TP_OK ? field : NULL;
}

static int integer_of(const tp_value *details, const char *name)
{
    int64_t number = 0;

    (void)tp_value_as_integer(field_of(details, name), &number);
    return (int)number;
}

/* Without details, the first cause that gives the state. */
static enum cause cause_of(tp_state state, const tp_value *details)
{
    enum cause found = CAUSE_NONE;
    const char *name = "";
    size_t size = 0;

    (void)tp_value_as_string(field_of(details, "cause"), &name, &size);
    for (enum cause cause = CAUSE_COUNT - 1; cause != CAUSE_NONE; cause--) {
        if (strlen(verdicts[cause].name) == size && memcmp(verdicts[cause].name, name, size) == 0)
            return cause;
        found = verdicts[cause].state == state ? cause : found;
    }
    return found != CAUSE_NONE ? found : CAUSE_CORRUPTED;
}

struct ending completion_recover_ending(tp_state state, int error_code, const char *message,
                                        const tp_value *details)
{
    enum cause cause = cause_of(state, details);
    enum stop stop = cause < CAUSE_FAILED ? (enum stop)cause : STOP_NONE;
    struct ending ending = {.stop = stop,
                            .explained_stop = stop,
                            .cause = cause,
                            .refusal = (tp_status)error_code,
                            .started = state != TP_REJECTED && state != TP_LOST,
                            .killed = state == TP_KILLED,
                            .exited = field_of(details, "exitStatus") != NULL,
                            .exit_status = integer_of(details, "exitStatus"),
                            .signal = integer_of(details, "signal"),
                            .pid = integer_of(details, "pid"),
                            .explanation = message,
                            .reason = field_of(details, "reason"),
                            .task_details = field_of(details, "task")};

    (void)tp_value_as_boolean(field_of(details, "started"), &ending.started);
    (void)tp_value_as_string(field_of(details, "stderr"), &ending.stderr_tail, &ending.stderr_size);
    return ending;
}

const char *tp_state_name(tp_state state)
{
    static const char *const names[] = {
        [TP_STATE_NONE] = "none",
        [TP_SUCCEEDED] = "succeeded",
        [TP_FAILED] = "failed",
        [TP_CANCELLED] = "cancelled",
        [TP_DEADLINE_EXCEEDED] = "deadline_exceeded",
        [TP_REJECTED] = "rejected",
        [TP_STATE_CLOSED] = "closed",
        [TP_LOST] = "lost",
        [TP_OUTCOME_UNKNOWN] = "outcome_unknown",
        [TP_KILLED] = "killed",
    };

    return (size_t)state < ARRAY_SIZE(names) ? names[state] : "unknown";
}

tp_state tp_completion_state(const tp_completion *completion)
{
    return completion ? atomic_load_explicit(&completion->state, memory_order_acquire)
                      : TP_STATE_NONE;
}

int tp_completion_error_code(const tp_completion *completion)
{
    return completion ? completion->error_code : 0;
}

const char *tp_completion_message(const tp_completion *completion)
{
    tp_state state = tp_completion_state(completion);

    if (state <= TP_SUCCEEDED)
        return "";
    return completion->message ?: "the task did not succeed, and there is no memory to say why";
}

const tp_value *tp_completion_value(const tp_completion *completion)
{
    return completion ? &completion->value : &value_null;
}

const tp_value *tp_completion_details(const tp_completion *completion)
{
    return completion && completion->details ? completion->details : &value_null;
}
