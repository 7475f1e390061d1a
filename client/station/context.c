#include "client/station/context.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/socket.h>

#include "client/station/current.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/lane/trace.h"

void context_init(tp_context *context, struct desk *desk)
{
    *context = (tp_context){.desk = desk};
    list_init(&context->belongings);
    context_clear_marks(context);
}

void context_clear_marks(tp_context *context)
{
    context->on_cancelled = NULL;
    context->is_alerted = false;
    tp_value_free(STEAL(context->details));
    value_view_release(&context->reason_view);
    context->failure = (struct result_failure){.exit_status = -1, .started = true};
    context->reason.is_given = false;
    context->has_message = false;
    context->has_invalid_details = false;
    context->is_marked = false;
}

int64_t tp_context_timeout_remaining(const tp_context *context)
{
    if (context->taken.due.at == NEVER)
        return TP_FOREVER;
    /* Rounded up, so that a task that waits this long finds its time is up. */
    int64_t left = context->taken.due.at - clock_now();
    return left > 0 ? (left - 1) / MILLISECOND + 1 : 0;
}

void tp_context_on_cancelled(tp_context *context, void (*callback)(void *argument), void *argument)
{
    context->is_marked = true;
    context->on_cancelled = callback;
    context->on_cancelled_argument = argument;
}

void context_face_stop(tp_context *context)
{
    if (context->children)
        context->children->alert(context->children);
    if (context->on_cancelled)
        STEAL(context->on_cancelled)(context->on_cancelled_argument);
}

bool tp_context_cancellation_requested(tp_context *context)
{
    if (context_stop(context) == STOP_NONE)
        return false;
    /* A thread that works for the task may ask as well. */
    if (current.task == context)
        context_face_stop(context);
    return true;
}

bool context_read_reason(const tp_context *context, struct cancel_reason *copy, tp_value *view)
{
    const struct lane *lane = &context->post->lane;

    if (atomic_load(&context->taken.slot->stop) % STOP_WITHOUT_GRACE != STOP_CANCELLED)
        return false;
    *copy = lane->reasons[lane_index(lane, context->taken.ticket)];
    copied_from_peer();
    return copy->is_given && copy->size <= sizeof copy->payload &&
           value_view(view, copy->tag, copy->payload, copy->size) == TP_OK;
}

const tp_value *tp_context_cancel_reason(tp_context *context)
{
    struct cancel_reason *reason = &context->reason;

    if (!tp_context_cancellation_requested(context))
        return NULL;
    context->is_marked = true;
    if (!reason->is_given)
        reason->is_given = context_read_reason(context, reason, &context->reason_view);
    return reason->is_given ? &context->reason_view : NULL;
}

const char *tp_context_trace_identity(tp_context *context)
{
    const struct request *request = &context->request;

    if (request->trace_size == 0)
        return trace_identity_write(context->trace, context->post->mapped->identity,
                                    ticket_serial(context->taken.ticket));
    *(char *)mempcpy(context->trace, request->trace, request->trace_size) = '\0';
    return context->trace;
}

tp_status tp_context_reply(tp_context *context, const tp_value *value)
{
    if (!value)
        value = &value_null;
    if (!context->post->station->desks.is_lightweight) {
        context->outbox->wake_bit = READ_ONCE(context->taken.slot->wake_bit);
        outbox_put_value(context->outbox, value);
        return TP_OK;
    }
    tp_value_free(STEAL(context->reply));
    return tp_value_copy(value, &context->reply);
}

__attribute__((format(printf, 3, 0))) static tp_status
fail(tp_context *context, const tp_value *details, const char *format, va_list arguments)
{
    char message[sizeof context->failure.message + 4]; /* so that no character is cut in two */

    (void)vsnprintf(message, sizeof message, format, arguments);
    utf8_repair(context->failure.message, sizeof context->failure.message, message,
                strlen(message));
    context->is_marked = true;
    context->has_message = true;
    tp_value_free(STEAL(context->details));
    context->has_invalid_details =
        details && details->size > TP_MAX_DETAILS_SIZE - VALUE_PAYLOAD_OFFSET;
    if (details && !context->has_invalid_details)
        (void)tp_value_copy(details, &context->details);
    return error_set(TP_TASK_FAILURE, "%s", context->failure.message);
}

tp_status tp_context_fail(tp_context *context, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    tp_status status = fail(context, NULL, format, arguments);
    va_end(arguments);
    return status;
}

tp_status tp_context_fail_with(tp_context *context, const tp_value *details, const char *format,
                               ...)
{
    va_list arguments;

    va_start(arguments, format);
    tp_status status = fail(context, details, format, arguments);
    va_end(arguments);
    return status;
}

tp_status context_fetch_descriptors(tp_context *context, int descriptors[3])
{
    AUTO(descriptors_close) struct descriptors passed = {0};
    int ends[2];
    char byte;

    /* A pair for each task, so that the submitter's death ends the wait. */
    tp_status status = passing_new_pair(SOCK_STREAM, ends);
    if (status != TP_OK)
        return status;
    bool asked = post_mail(context->post, MAIL_DESCRIPTORS, context->taken.ticket, ends[1]);
    close_at(&ends[1]);
    if (asked)
        (void)passing_receive(ends[0], &byte, 1, &passed, 0);
    close_at(&ends[0]);

    if (passed.count != 3)
        return error_literal(TP_PROVIDER_FAILURE,
                             "the command's descriptors did not arrive: its submitter is gone, or "
                             "a process is out of descriptors");
    for (size_t i = 0; i < passed.count; i++)
        descriptors[i] = steal_fd(&passed.fds[i]);
    return TP_OK;
}

int context_supervisor_socket(const tp_context *context)
{
    return context->post->station->supervisor.socket;
}

bool context_drain_supervisor(tp_context *context)
{
    return station_drain_supervisor(context->post->station);
}

void context_note_exit(tp_context *context, int exit_status, int signal, pid_t pid)
{
    context->is_marked = true;
    context->failure.exit_status = exit_status;
    context->failure.signal = signal;
    context->failure.pid = pid;
}

void context_note_not_started(tp_context *context)
{
    context->is_marked = true;
    context->failure.started = false;
}
