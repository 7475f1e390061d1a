/* A completion as a record crexx.channel.completion. */
#include <taskpool/provider.h>

#include "client/provider/record.h"
#include "proto/base/error.h"
#include "proto/value/value.h"

struct account {
    tp_state state;
    const char *message;
    const tp_value *details;
    const tp_value *result;
};

static const char *stock_endpoint_message(tp_state state)
{
    switch (state) {
    case TP_CANCELLED:
        return "byte operation cancelled";
    case TP_DEADLINE_EXCEEDED:
        return "byte operation deadline exceeded";
    case TP_REJECTED:
        return "byte operation would block";
    case TP_STATE_CLOSED:
        return "byte endpoint closed";
    default:
        return "byte endpoint provider failure";
    }
}

static const char *stock_task_message(int64_t type, tp_state state, int code)
{
    static const char *const by_state[] = {
        [TP_FAILED] = "task execution failed",
        [TP_CANCELLED] = "cancelled",
        [TP_DEADLINE_EXCEEDED] = "deadline exceeded",
        [TP_REJECTED] = "task submission rejected",
        [TP_STATE_CLOSED] = "task rejected during shutdown",
        [TP_LOST] = "process transport lost before execution",
        [TP_OUTCOME_UNKNOWN] = "process outcome unknown after transport loss",
        [TP_KILLED] = "task killed",
    };
    static const char *const local_failures[] = {
        [TP_CODE_NO_TARGET] = "task target not found",
        [TP_CODE_FACTORY_FAILED] = "task setup failed",
        [TP_CODE_INVALID_RESULT] = "task returned invalid ChannelValue",
    };

    if (type == TP_PROVIDER_LOCAL && state == TP_FAILED && code >= TP_CODE_NO_TARGET &&
        code <= TP_CODE_INVALID_RESULT)
        return local_failures[code];
    return by_state[state];
}

/* cREXX's programs read these documents at fixed offsets, which any other content would move. */
static void reword_for_crexx(struct account *account, int64_t type, int code)
{
    account->details = &value_null;
    if (type == TP_PROVIDER_ENDPOINT) {
        account->message = stock_endpoint_message(account->state);
        return;
    }
    if (account->state == TP_REJECTED && code == TP_CODE_NO_TARGET)
        account->state = TP_FAILED;
    account->message = stock_task_message(type, account->state, code);
    account->result = &value_null;
}

static void add_integer(tp_builder *builder, const char *name, int64_t number)
{
    tp_builder_field(builder, name);
    tp_builder_integer(builder, number);
}

tp_status tp_completion_document(const tp_completion *completion, int64_t type, int64_t sequence,
                                 tp_request request, tp_document_form form, tp_value **document)
{
    struct account account = {tp_completion_state(completion), tp_completion_message(completion),
                              tp_completion_details(completion), tp_completion_value(completion)};
    int code = tp_completion_error_code(completion);
    tp_builder *builder;

    if (!document)
        return error_literal(TP_INVALID_ARGUMENT, "the place for the document is NULL");
    if (form != TP_FORM_FULL && form != TP_FORM_CREXX)
        return error_set(TP_INVALID_ARGUMENT, "unknown document form %d", (int)form);
    if (account.state == TP_STATE_NONE)
        return error_literal(TP_INVALID_ARGUMENT, "nothing has ended, so there is no document");
    if (form == TP_FORM_CREXX && account.state != TP_SUCCEEDED)
        reword_for_crexx(&account, type, code);

    tp_status status = tp_builder_new(&builder);
    if (status != TP_OK)
        return status;
    tp_builder_begin_record(builder, CREXX_SCHEMA("completion"), RECORD_VERSION);
    tp_builder_field(builder, "details");
    tp_builder_value(builder, account.details);
    add_integer(builder, "errorCode", code);
    tp_builder_field(builder, "message");
    tp_builder_string(builder, account.message, TP_TERMINATED);
    add_integer(builder, "providerType", type);
    tp_builder_field(builder, "result");
    tp_builder_value(builder, account.result);
    add_integer(builder, "sequence", sequence);
    add_integer(builder, "state", account.state);
    add_integer(builder, "ticket", request);
    tp_builder_end(builder);
    status = tp_builder_finish(builder, document);
    tp_builder_free(builder);
    if (status == TP_INVALID_ARGUMENT)
        return error_set(TP_PROVIDER_FAILURE, "the completion does not fit in a document: %s",
                         tp_last_error());
    return status;
}
