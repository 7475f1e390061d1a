#include "daemon/bridge/errand.h"

void errand_end(struct errand *errand)
{
    list_unlink(&errand->link);
    errand->has_ended = true;
    errand->on_end(errand);
}

void errand_end_with(struct errand *errand, const struct ending *ending)
{
    tp_completion completion = {0};

    completion_describe(&completion, ending);
    errand->state = completion.state;
    errand->error_code = completion.error_code;
    errand->message = completion.message;
    errand->details = completion.details;
    errand_end(errand);
}

void errand_end_as_answered(struct errand *errand, const struct record *answer)
{
    list_unlink(&errand->link);
    if (answer->kind == RECORD_RESULT && errand->takes_result &&
        errand->takes_result(errand, answer->value))
        return;
    if (tp_value_copy(answer->value, &errand->value) != TP_OK) {
        errand_end_with(errand, &(struct ending){.cause = CAUSE_OUT_OF_MEMORY, .started = true});
        return;
    }
    errand->state = TP_SUCCEEDED;
    if (answer->kind == RECORD_FAILURE) {
        errand->state = (tp_state)answer->state;
        errand->error_code = (int)answer->error_code;
        errand->message = strdup(answer->message);
        (void)tp_value_copy(answer->details, &errand->details);
    }
    errand_end(errand);
}
