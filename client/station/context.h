/* A running task, as its own code sees it. */
#pragma once

#include <sys/types.h>

#include <taskpool/scope.h>

#include "client/station/belonging.h"
#include "client/station/herald.h"
#include "client/station/outbox.h"
#include "client/station/request.h"
#include "client/station/take.h"

struct tp_context {
    struct post *post;
    struct outbox *outbox;
    struct desk *desk;
    struct taken taken;
    _Atomic uint32_t *group; /* its fail-fast flag, or NULL */
    struct instance *instance;
    struct list belongings;
    tp_value *reply; /* a lightweight task's, which cannot have the outbox until it ends */
    bool is_in_factory;

    /* What the task has asked for or left. Most never do, and pay nothing to clear it. */
    bool is_marked;
    bool is_alerted; /* a lightweight task that has been woken for its stop */
    bool has_message;
    bool has_invalid_details;
    void (*on_cancelled)(void *argument);
    void *on_cancelled_argument;
    struct hearer *children; /* its family, once it has one */
    struct keeper *keeper;
    tp_value *details;

    struct request request;
    struct result_failure failure;
    tp_value reason_view;
    struct cancel_reason reason;
    char trace[TP_MAX_NAME_SIZE + 1];
};

void context_init(tp_context *context, struct desk *desk);
void context_clear_marks(tp_context *context);

static inline enum stop context_stop_at(const tp_context *context, int64_t roughly_now)
{
    /* After the claim, so that a canceller either wins that or is seen here. */
    unsigned asked = atomic_load(&context->taken.slot->stop) & ~(unsigned)STOP_WITHOUT_GRACE;

    if (asked != STOP_NONE)
        return asked < STOP_COUNT ? (enum stop)asked : STOP_CANCELLED;
    if (clock_has_passed_since(context->taken.due.at, roughly_now))
        return context->taken.due.stop;
    if (context->group && atomic_load(context->group) == GROUP_TRIPPED)
        return STOP_FAIL_FAST;
    if (board_is_retired(context->post->board))
        return STOP_SHUTDOWN;
    return lane_ordered_stop(&context->post->lane, context->taken.ticket);
}

static inline enum stop context_stop(const tp_context *context)
{
    return context_stop_at(context, context->taken.due.at == NEVER ? LONG_AGO : clock_roughly());
}

/* In a task that is about to be told to stop: tells its children, and runs its callback. */
void context_face_stop(tp_context *context);

/* From any thread. False unless it was cancelled with a reason; else `view` borrows from `copy`. */
bool context_read_reason(const tp_context *context, struct cancel_reason *copy, tp_value *view);

/* The last to be added is the first to be let go of. With no task, it is only made ready. */
static inline void context_adopt(tp_context *context, struct belonging *belonging,
                                 void (*let_go)(struct belonging *belonging, bool has_failed))
{
    belonging->let_go = let_go;
    list_init(&belonging->link);
    if (context)
        list_insert_after(&context->belongings, &belonging->link);
}

/* Gets the task's stdin, stdout and stderr from its submitter, close-on-exec. */
tp_status context_fetch_descriptors(tp_context *context, int descriptors[3]);

/* In a pool of commands, this turns readable when the task may have been asked to stop, and when
 * the supervisor is gone. context_drain_supervisor then gives false for the latter. */
int context_supervisor_socket(const tp_context *context);
bool context_drain_supervisor(tp_context *context);

/* For the completion's details. -1, 0 and 0 stand for what does not apply. */
void context_note_exit(tp_context *context, int exit_status, int signal, pid_t pid);
void context_note_not_started(tp_context *context);
