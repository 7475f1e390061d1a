/* How a task ended. See tp_completion(3). */
#ifndef TASKPOOL_COMPLETION_H
#define TASKPOOL_COMPLETION_H

#include <taskpool/value.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tp_completion tp_completion;

typedef enum tp_state {
    TP_STATE_NONE = 0, /* a wait that found nothing */
    TP_SUCCEEDED = 1,
    TP_FAILED = 2,
    TP_CANCELLED = 3,
    TP_DEADLINE_EXCEEDED = 4,
    TP_REJECTED = 5,
    TP_STATE_CLOSED = 6,
    TP_LOST = 7,            /* it provably never started: safe to send again */
    TP_OUTCOME_UNKNOWN = 8, /* it started, and then its worker or the supervisor was lost */
    TP_KILLED = 9,
} tp_state;

/* The error codes of tasks, shared with cREXX. A refusal at admission carries its tp_status. */
enum {
    TP_CODE_CANCELLED = 3,
    TP_CODE_NO_TARGET = 4,
    TP_CODE_FACTORY_FAILED = 5,
    TP_CODE_DEADLINE = 6,
    TP_CODE_INVALID_RESULT = 6,
    TP_CODE_KILLED = 7,
    TP_CODE_SHUTDOWN = 8,
    TP_CODE_FAILED = 9,
    TP_CODE_LOST = 17,
};

/* "none", "succeeded", "failed", "cancelled", "deadline_exceeded", "rejected", "closed", "lost",
 * "outcome_unknown" or "killed". */
const char *tp_state_name(tp_state state);

tp_state tp_completion_state(const tp_completion *completion);
int tp_completion_error_code(const tp_completion *completion);

/* Valid UTF-8, and empty after success. */
const char *tp_completion_message(const tp_completion *completion);

/* The null value where the task returned none. Never NULL. */
const tp_value *tp_completion_value(const tp_completion *completion);

/* After success, the null value. Else a record "taskpool.details" with `started` and `cause` and,
 * where they apply, `signal`, `exitStatus`, `pid`, `host`, `reason`, `stderr` and the task's own
 * `task`. */
const tp_value *tp_completion_details(const tp_completion *completion);

#ifdef __cplusplus
}
#endif

#endif
