/* An adapter's started operations: its agenda. Those of one side are served in order. */
#pragma once

#include "client/endpoint/bytes.h"
#include "client/runtime/pump.h"
#include "client/task/completion.h"

enum operation_kind {
    OPERATION_READ,
    OPERATION_DRAIN,
    OPERATION_WRITE
};

struct tp_operation {
    struct list queue_link; /* in agenda.waiting, then in agenda.ready until it is seen */
    struct list link;       /* in agenda.all */
    struct agenda *agenda;
    void *user_data;

    enum operation_kind kind;
    size_t most;
    bool is_poll;
    int64_t deadline;
    struct transfer transfer; /* over `owned`, or during its start over the caller's bytes */
    size_t n_written_before;  /* `owned` holds only what the start could not write */
    uint8_t *owned;

    uint8_t count[sizeof(int64_t)];
    tp_completion completion;
};

struct agenda {
    tp_endpoint *endpoint;
    struct chore chore;

    pthread_mutex_t lock;
    struct list all;
    struct list waiting[2];
    struct obstacle obstacles[2]; /* of the first that waits on each side */
    int64_t first_deadline;       /* no later than any of theirs */
    struct list ready;
    _Atomic size_t n_operations;
    _Atomic uint64_t n_ended;
    bool is_watched; /* a thread may be asleep until the next one ends */
};

/* Both take NULL. */
void agenda_cancel(struct agenda *agenda);
void agenda_free(struct agenda *agenda);

/* Makes the operation's step; TP_WOULD_BLOCK if it has to wait. */
tp_status operation_step(tp_operation *operation, struct obstacle *obstacle);

/* Fills in the completion for the status that ends it. */
void operation_complete(tp_operation *operation, tp_status status);
