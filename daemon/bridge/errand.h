/* A remote pool's task, from when its bridge takes it until it ends. */
#pragma once

#include "client/task/completion.h"
#include "daemon/bridge/record.h"
#include "proto/base/list.h"
#include "proto/bridge/bulletin.h"

struct errand {
    /* Given by whoever waits for it. The id is below TP_MAX_FIBERS. */
    struct record task;
    int64_t deadline;
    void (*on_end)(struct errand *errand);
    bool (*takes_result)(struct errand *errand, const tp_value *lent); /* in its place; optional */

    struct list link;  /* in its deal's errands, or among the unplaced */
    struct deal *deal; /* NULL unless it is placed */
    uint64_t ends_at;  /* in the deal's stream: sending that far is its commit */
    bool is_stopping;

    /* One that has ended with no state was stopped before it started. The waiter frees them. */
    bool has_ended;
    tp_state state;
    int error_code;
    char *message;
    tp_value *details;
    tp_value *value;
    char host[BRIDGE_NAME_SIZE];
};

void errand_end(struct errand *errand);

/* For a cause that lies with the bridge or the link. */
void errand_end_with(struct errand *errand, const struct ending *ending);

/* With a RESULT or a FAILURE. */
void errand_end_as_answered(struct errand *errand, const struct record *answer);
