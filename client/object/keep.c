/* A task's runtime, and the objects that it keeps for its submitter. */
#include <sys/socket.h>

#include "client/object/hold.h"
#include "client/station/context.h"
#include "proto/base/cleanup.h"

struct keeper {
    struct belonging belonging;
    tp_context *context;
    int socket; /* the submitter has the other end, until it releases the task */
};

tp_status tp_context_runtime(tp_context *context, tp_runtime **runtime)
{
    tp_status status = TP_OK;

    if (!context || !runtime)
        return error_null("the context or the place for the runtime");
    struct station *station = context->post->station;
    (void)pthread_mutex_lock(&station->lock);
    if (station->runtime)
        *runtime = station->runtime;
    else if ((status = runtime_new_behind(&station->supervisor, runtime)) == TP_OK)
        station->runtime = *runtime;
    (void)pthread_mutex_unlock(&station->lock);
    return status;
}

static void let_go(struct belonging *belonging, bool has_failed)
{
    struct keeper *keeper = container_of(belonging, struct keeper, belonging);

    (void)has_failed;
    list_unlink(&belonging->link);
    keeper->context->keeper = NULL;
    close_at(&keeper->socket);
    free(keeper);
}

/* The submitter must have it before the result, which it could otherwise release first. */
static tp_status send_keeper(tp_context *context)
{
    AUTO(free) struct keeper *keeper = malloc(sizeof *keeper);
    int ends[2];
    char receipt;

    tp_status status = keeper ? passing_new_pair(SOCK_STREAM, ends) : error_no_memory();
    if (status != TP_OK)
        return status;
    AUTO(close) int ours = ends[0];
    bool is_sent = post_mail(context->post, MAIL_KEEP, context->taken.ticket, ends[1]);
    close_at(&ends[1]);
    if (!is_sent || TEMP_FAILURE_RETRY(read(ours, &receipt, 1)) != 1)
        return error_literal(TP_PROVIDER_FAILURE, "the submitter cannot keep the object: it is "
                                                  "gone, out of descriptors or out of memory");
    *keeper = (struct keeper){.context = context, .socket = steal_fd(&ours)};
    context_adopt(context, &keeper->belonging, let_go);
    context->keeper = STEAL(keeper);
    return TP_OK;
}

tp_status tp_context_keep(tp_context *context, const tp_value *reference)
{
    struct reference token;
    tp_runtime *runtime;
    tp_status status = reference_from_value(reference, 0, &token);

    if (status == TP_OK)
        status = tp_context_runtime(context, &runtime);
    if (status == TP_OK && !context->keeper)
        status = send_keeper(context);
    return status == TP_OK ? hold_until_closed(runtime, &token, post_identity(context->post),
                                               context->keeper->socket)
                           : status;
}
