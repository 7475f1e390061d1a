/* From what is known of a task's end to its state, code, message and details. */
#pragma once

#include <taskpool/completion.h>

#include "proto/lane/layout.h"
#include "proto/value/value.h"

enum cause {
    /* The first are those of enum stop. */
    CAUSE_NONE = STOP_NONE,
    CAUSE_FAILED = STOP_COUNT,
    CAUSE_FACTORY_FAILED,
    CAUSE_INVALID_RESULT,
    CAUSE_OUT_OF_MEMORY,
    CAUSE_NO_TARGET,
    CAUSE_REFUSED,
    CAUSE_SUPERVISOR_LOST,
    CAUSE_NO_WORKERS,
    CAUSE_NO_HOSTS,
    CAUSE_HOST_LOST,
    CAUSE_CRASHED,
    CAUSE_OVERFLOWED,
    CAUSE_EXITED,
    CAUSE_CORRUPTED,
    CAUSE_MEMORY_LIMIT,
    CAUSE_CPU_TIME_LIMIT,
    CAUSE_COUNT,
};

/* The facts of an end that is no plain success. Zero stands for what does not apply. */
struct ending {
    enum stop stop; /* outranks the cause */
    enum cause cause;
    tp_status refusal;
    bool started;
    bool killed; /* by us, for outlasting its grace period */
    bool exited;
    int exit_status;
    int signal;
    int pid;
    const char *explanation;  /* any bytes, like the stderr */
    enum stop explained_stop; /* for which the explanation is the whole message */
    const char *host;
    const char *stderr_tail;
    size_t stderr_size;
    const tp_value *reason;
    const tp_value *task_details;
};

struct tp_completion {
    _Atomic tp_state state; /* written last, so that tp_task_completion needs no lock */
    int error_code;
    char *message;
    tp_value *details;
    tp_value value;
};

extern const tp_completion completion_none;

/* Without memory the message is the name of the state, and there are no details. */
void completion_describe(tp_completion *completion, const struct ending *ending);

/* The reverse, for a completion that may have come from anywhere. It borrows from its arguments. */
struct ending completion_recover_ending(tp_state state, int error_code, const char *message,
                                        const tp_value *details);
