#include "daemon/bridge/deal.h"

#include <stdio.h>

#include <taskpool/fiber.h>

/* Past this a host is asked again, so that one that has gone meanwhile is sent nothing. */
#define CREDIT_LIFE (50 * MILLISECOND)

#define error_unasked() \
    error_literal(TP_INVALID_CONFIGURATION, "it answered a task that it was not sent")

static struct errand *placed[TP_MAX_FIBERS];

struct deal *deal_new(struct list *deals, struct list *unplaced, struct host_report *host,
                      const struct message *first, uint32_t lease_ms)
{
    struct deal *deal = malloc(sizeof *deal);

    if (!deal)
        return NULL;
    *deal = (struct deal){.host = host, .unplaced = unplaced, .used_at = first->arrived_at};
    list_init(&deal->errands);
    host->has_session = true;
    if (session_init(&deal->session, deals, first, first->header->session, lease_ms) == TP_OK)
        return deal;
    deal_free(deal, 0, "");
    return NULL;
}

static void take_out(struct errand *errand)
{
    placed[errand->task.id] = NULL;
    STEAL(errand->deal)->host->ours--;
}

static void take_back(struct deal *deal, struct errand *errand)
{
    take_out(errand);
    if (errand->is_stopping)
        errand_end(errand);
    else
        list_move(deal->unplaced, &errand->link);
}

static void name_host(struct errand *errand)
{
    memcpy(errand->host, errand->deal->host->name, sizeof errand->host);
}

void deal_free(struct deal *deal, uint64_t received, const char *why)
{
    char text[ERROR_TEXT_SIZE];

    (void)snprintf(text, sizeof text, "the host %s was lost after the task had been sent to it: %s",
                   deal->host->name, why);
    list_for_each (struct errand, errand, &deal->errands, link) {
        if (errand->ends_at > received) {
            take_back(deal, errand);
            continue;
        }
        name_host(errand);
        take_out(errand);
        errand_end_with(
            errand,
            &(struct ending){.cause = CAUSE_HOST_LOST, .started = true, .explanation = text});
    }
    deal->host->has_session = false;
    session_deinit(&deal->session);
    free(deal);
}

static tp_status obey(struct session *session, const struct record *record)
{
    struct deal *deal = container_of(session, struct deal, session);
    struct errand *errand = record->id < TP_MAX_FIBERS ? placed[record->id] : NULL;

    if (record->kind < RECORD_RESULT || !errand || errand->deal != deal ||
        errand->ends_at > session->n_sent)
        return error_unasked();
    deal->used_at = session->heard_at;
    if (record->kind == RECORD_DECLINED) {
        take_back(deal, errand);
        return TP_OK;
    }
    if (record->kind == RECORD_FAILURE)
        name_host(errand);
    take_out(errand);
    errand_end_as_answered(errand, record);
    return TP_OK;
}

tp_status deal_hear(struct deal *deal, const struct message *message)
{
    uint64_t limit = message->header->is_closed ? 0 : message->header->limit;

    /* A host does not note the want of one that has credit, even if it then takes that back. */
    deal->has_asked &= limit <= deal->n_tasks && limit >= deal->limit;
    deal->limit = limit;
    deal->is_backed_up = message->header->is_backed_up;
    tp_status status = session_hear(&deal->session, message, obey);
    if (status == TP_OK && list_is_empty(&deal->errands) &&
        evbuffer_get_length(deal->session.incoming) > 0)
        return error_unasked();
    return status;
}

uint64_t deal_credit(const struct deal *deal, int64_t now)
{
    if (deal->limit <= deal->n_tasks || now - deal->session.heard_at > CREDIT_LIFE ||
        session_is_congested(&deal->session))
        return 0;
    return deal->limit - deal->n_tasks;
}

/* Rounded up, so that the host's deadline never comes before ours. */
static uint64_t timeout_of(int64_t deadline, int64_t now)
{
    if (deadline == NEVER)
        return NO_TIMEOUT;
    return deadline > now ? (uint64_t)((deadline - now) / MILLISECOND) + 1 : 0;
}

void deal_place(struct deal *deal, struct errand *errand, int64_t now)
{
    struct session *session = &deal->session;

    errand->task.timeout_ms = timeout_of(errand->deadline, now);
    if (record_append(session->outgoing, &errand->task) != TP_OK) {
        errand_end_with(errand, &(struct ending){.cause = CAUSE_REFUSED,
                                                 .refusal = TP_RESOURCE_EXHAUSTED,
                                                 .explanation = "the bridge is out of memory"});
        return;
    }
    errand->deal = deal;
    errand->ends_at = session->n_sent + evbuffer_get_length(session->outgoing);
    placed[errand->task.id] = errand;
    list_move(&deal->errands, &errand->link);
    deal->n_tasks++;
    deal->host->ours++;
}

tp_status deal_stop(struct errand *errand, unsigned stop, const tp_value *reason)
{
    bool has_reason = reason && value_is_portable(reason);

    return record_append(errand->deal->session.outgoing,
                         &(struct record){.kind = RECORD_STOP,
                                          .id = errand->task.id,
                                          .stop = stop,
                                          .has_reason = has_reason,
                                          .value = has_reason ? reason : &value_null});
}
