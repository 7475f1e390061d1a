#include "daemon/admin/admin.h"

#include <ctype.h>
#include <stdio.h>

#include "daemon/admin/report.h"
#include "daemon/admin/survey.h"
#include "daemon/named.h"
#include "proto/lane/trace.h"

DEFINE_CLEANUP(tp_value *, tp_value_free)

/* A worker's connection runs a task's code, whoever its user is. */
static tp_status check_rights(const struct peer *peer)
{
    if (!peer->identity)
        return error_literal(TP_WRONG_OWNER, "a worker does not administer its supervisor");
    if (peer->is_guest)
        return error_set(TP_WRONG_OWNER,
                         "%s is a guest of this daemon: only its owner and root administer it",
                         peer->user->name);
    return TP_OK;
}

static tp_status read_subject(ProtobufCBinaryData bytes, char subject[LONGEST_SUBJECT + 1])
{
    if (bytes.len > LONGEST_SUBJECT || (bytes.len > 0 && memchr(bytes.data, '\0', bytes.len)))
        return error_set(TP_INVALID_ARGUMENT, "a name has at most %d bytes, and no NUL",
                         LONGEST_SUBJECT);
    (void)snprintf(subject, LONGEST_SUBJECT + 1, "%.*s", CONTROL_PRINT(bytes));
    return TP_OK;
}

static tp_status encode_report(struct supervisor *supervisor, const char *name, uint32_t lists,
                               ProtobufCBinaryData *document)
{
    AUTO(tp_value_free) tp_value *report = NULL;
    tp_status status = report_make(supervisor, *name ? name : NULL, lists, &report);

    if (status != TP_OK)
        return status;
    document->len = tp_value_encoded_size(report);
    document->data = malloc(document->len);
    return document->data ? tp_value_encode(report, document->data, document->len)
                          : error_no_memory();
}

static tp_status read_task_id(const char *id, uint64_t *identity, uint64_t *serial)
{
    char *end = NULL;

    if (strspn(id, "0123456789abcdefABCDEF") == TRACE_LANE_DIGITS && id[TRACE_LANE_DIGITS] == '-' &&
        isdigit((unsigned char)id[TRACE_LANE_DIGITS + 1])) {
        *identity = strtoull(id, NULL, 16);
        *serial = strtoull(id + TRACE_LANE_DIGITS + 1, &end, 10);
    }
    if (end && !*end && ticket_serial(*serial) == *serial)
        return TP_OK;
    return error_set(TP_INVALID_ARGUMENT, "'%s' is no task's id, such as 5f0c9a1e77b3d240-1031",
                     id);
}

static struct client *find_client(const struct list *clients, uint64_t identity)
{
    list_for_each (struct client, client, clients, link)
        if (client->supplies.lane_identity == identity)
            return client;
    return NULL;
}

static tp_status cancel(const struct host *host, const char *id)
{
    uint64_t identity = 0;
    uint64_t serial = 0;
    tp_status status = read_task_id(id, &identity, &serial);

    if (status != TP_OK)
        return status;
    list_for_each (struct pool, pool, &host->pools, link) {
        struct client *client =
            find_client(&pool->clients, identity) ?: find_client(&pool->leaving, identity);
        if (client && client_cancel(client, lane_ticket_of(client->supplies.lane.number) + serial))
            return TP_OK;
    }
    return error_set(TP_UNKNOWN_TICKET, "task %s is neither queued nor running", id);
}

static tp_status change_pool(struct supervisor *supervisor, const char *name,
                             const Control__Administer *order)
{
    struct pool *pool = NULL;
    tp_status status = survey_find_pool(&supervisor->host, name, &pool);

    if (status != TP_OK)
        return status;
    if (!pool->named || pool->named->is_removed)
        return error_set(TP_UNSUPPORTED_OPERATION,
                         "only a named pool of the configuration can be changed, not %s", name);
    if (supervisor->peers.is_draining)
        return error_literal(TP_SHUTTING_DOWN, "the supervisor is shutting down");
    if (order->verb == CONTROL__ADMINISTER__VERB__RESIZE)
        return pool_resize(pool, order->workers);
    if (order->verb == CONTROL__ADMINISTER__VERB__RESTART)
        return pool_restart(pool);
    if (order->verb == CONTROL__ADMINISTER__VERB__RESUME)
        return pool_resume(pool);
    pool_drain(pool);
    return TP_OK;
}

/* Unlike a second signal, a second order leaves the drain its time. */
static tp_status shut_down(struct supervisor *supervisor, const struct peer *peer)
{
    char occasion[64];

    (void)snprintf(occasion, sizeof occasion, "the order of pid %d", peer->pid);
    if (!supervisor->peers.is_draining)
        supervisor_shut_down(supervisor, occasion);
    return TP_OK;
}

static tp_status log_order(struct peer *peer, const char *verb, const char *subject,
                           tp_status status)
{
    if (status == TP_OK)
        log_own(&peer->peers->host->log, LOG_NOTICE, "%s %s, on the order of pid %d, of %s", verb,
                subject, peer->pid, peer->user->name);
    return status;
}

static tp_status obey(struct peer *peer, const Control__Administer *order,
                      ProtobufCBinaryData *report)
{
    struct supervisor *supervisor = container_of(peer->peers, struct supervisor, peers);
    char subject[LONGEST_SUBJECT + 1];
    tp_status status = check_rights(peer);

    if (status != TP_OK || (status = read_subject(order->subject, subject)) != TP_OK)
        return status;
    switch (order->verb) {
    case CONTROL__ADMINISTER__VERB__REPORT:
        return encode_report(supervisor, subject, order->lists, report);
    case CONTROL__ADMINISTER__VERB__CANCEL:
        return log_order(peer, "cancelling task", subject, cancel(&supervisor->host, subject));
    case CONTROL__ADMINISTER__VERB__RESIZE:
        return log_order(peer, "resizing pool", subject, change_pool(supervisor, subject, order));
    case CONTROL__ADMINISTER__VERB__DRAIN:
        return log_order(peer, "draining pool", subject, change_pool(supervisor, subject, order));
    case CONTROL__ADMINISTER__VERB__RESUME:
        return log_order(peer, "resuming pool", subject, change_pool(supervisor, subject, order));
    case CONTROL__ADMINISTER__VERB__RESTART:
        return log_order(peer, "restarting pool", subject, change_pool(supervisor, subject, order));
    case CONTROL__ADMINISTER__VERB__RELOAD:
        return supervisor_reload(supervisor);
    case CONTROL__ADMINISTER__VERB__SHUT_DOWN:
        return shut_down(supervisor, peer);
    default:
        return error_set(TP_UNSUPPORTED_OPERATION, "this daemon knows no verb %d", order->verb);
    }
}

tp_status admin_answer(struct peer *peer, const Control__Frame *frame)
{
    Control__Administered done = CONTROL__ADMINISTERED__INIT;
    Control__Frame answer = CONTROL_FRAME(ADMINISTERED, administered, &done);
    tp_status status = obey(peer, frame->administer, &done.report);

    answer.call = frame->call;
    status = status == TP_OK ? wire_send(&peer->wire, answer, NULL)
                             : wire_send_refusal(&peer->wire, frame, status);
    free(done.report.data);
    return status;
}
