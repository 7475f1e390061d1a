#include "client/object/hold.h"

#include <stdio.h>

#include "proto/base/cleanup.h"
#include "proto/base/step.h"

static tp_status accept_answer(struct hold *hold, struct received *answer, int *memory)
{
    if (answer->frame->body_case != CONTROL__FRAME__BODY_ATTACHED ||
        answer->frame->attached->slot >= TP_MAX_ADAPTERS)
        return error_literal(TP_PROVIDER_FAILURE, "the supervisor's answer makes no sense");
    if (answer->passed.count != 2)
        return error_literal(TP_RESOURCE_EXHAUSTED, "too few descriptors are left to attach");

    const Control__Attached *attached = answer->frame->attached;
    hold->kind = attached->kind;
    hold->size = attached->size;
    hold->ring_size = attached->ring_size;
    hold->slot = attached->slot;
    hold->serial = attached->serial;
    hold->bell = attached->bell;
    hold->bell_bits = bell_bits_at(attached->bell);
    for (size_t i = 0; i < attached->n_identities && i < TP_DUPLEX; i++)
        if (attached->identities[i].len == IDENTITY_SIZE)
            memcpy(hold->identities[i], attached->identities[i].data, IDENTITY_SIZE);
    STEP("hold.granted");
    tp_status status = switchboard_open(hold->link, answer->passed.fds[1], attached->bell);
    if (status == TP_OK)
        *memory = steal_fd(&answer->passed.fds[0]);
    return status;
}

static Control__Frame release_frame(Control__Release *release, const struct hold *hold,
                                    Control__Release__Manner manner)
{
    control__release__init(release);
    release->hold = hold->number;
    release->manner = manner;
    return CONTROL_FRAME(RELEASE, release, release);
}

static tp_status take(struct hold *hold, tp_runtime *runtime, Control__Frame frame, uint32_t rights,
                      const struct descriptors *passed, int *memory)
{
    AUTO(received_release) struct received answer = {0};
    Control__Release release;

    *hold = (struct hold){.rights = rights};
    tp_status status = runtime_link(runtime, &hold->link);
    if (status != TP_OK)
        return status;
    status = link_call(hold->link, &frame, passed, &answer);
    hold->number = frame.call;
    if (status == TP_OK && (status = accept_answer(hold, &answer, memory)) != TP_OK)
        hold_release(hold, CONTROL__RELEASE__MANNER__UNUSED);
    /* A supervisor that was only slow will still make the hold. */
    if (status == TP_TIMEOUT)
        (void)link_send(hold->link, release_frame(&release, hold, CONTROL__RELEASE__MANNER__UNUSED),
                        NULL);
    if (status != TP_OK)
        link_put(STEAL(hold->link));
    return status;
}

tp_status hold_create(struct hold *hold, tp_runtime *runtime, Control__CreateObject *order,
                      const struct descriptors *passed, int *memory)
{
    return take(hold, runtime, CONTROL_FRAME(CREATE_OBJECT, create_object, order), order->rights,
                passed, memory);
}

static Control__Frame attach_frame(Control__Attach *attach, const struct reference *reference)
{
    control__attach__init(attach);
    attach->provider = (uint64_t)reference->provider;
    attach->rights = reference->rights;
    attach->identity = (ProtobufCBinaryData){IDENTITY_SIZE, (uint8_t *)reference->identity};
    return CONTROL_FRAME(ATTACH, attach, attach);
}

tp_status hold_attach(struct hold *hold, tp_runtime *runtime, const struct reference *reference,
                      int *memory)
{
    Control__Attach attach;

    return take(hold, runtime, attach_frame(&attach, reference), reference->rights, NULL, memory);
}

tp_status hold_until_closed(tp_runtime *runtime, const struct reference *reference, uint64_t maker,
                            int keeper)
{
    Control__Attach attach;
    Control__Frame frame = attach_frame(&attach, reference);
    struct link *link;
    tp_status status = runtime_link(runtime, &link);

    attach.maker = maker;
    if (status == TP_OK) {
        status = link_call(link, &frame, &(struct descriptors){.fds = {keeper}, .count = 1}, NULL);
        link_put(link);
    }
    return status;
}

tp_status hold_reference(const struct hold *hold, uint32_t rights, tp_value **reference)
{
    struct reference token = {.provider = provider_of(hold->kind), .rights = rights};
    tp_status status = reference_check_rights(rights, hold->rights);

    if (status != TP_OK)
        return status;
    memcpy(token.identity, hold->identities[rights - 1], IDENTITY_SIZE);
    return reference_new_value(&token, reference);
}

tp_status hold_destroy(const struct hold *hold)
{
    Control__OfHold destroy = CONTROL__OF_HOLD__INIT;
    Control__Frame frame = CONTROL_FRAME(DESTROY, destroy, &destroy);

    destroy.hold = hold->number;
    return link_call(hold->link, &frame, NULL, NULL);
}

void hold_subscribe(struct hold *hold, void (*hear)(struct subscriber *subscriber))
{
    hold->subscriber.hear = hear;
    switchboard_subscribe(hold->link->switchboard, hold->bell, &hold->subscriber);
}

void hold_place_source(const struct hold *hold, struct source *source)
{
    source->bell = hold->link ? hold->link->bell : NULL;
    source->bell_bits = hold->bell_bits;
}

static void ring_afar(const void *subject, uint64_t slots)
{
    const struct hold *hold = subject;
    Control__Wake wake = CONTROL__WAKE__INIT;

    wake.hold = hold->number;
    wake.slots = slots;
    (void)link_send(hold->link, CONTROL_FRAME(WAKE, wake, &wake), NULL);
}

struct bells hold_bells(const struct hold *hold)
{
    return (struct bells){hold->link->switchboard->bells.bytes, belfry_at(hold->bell), ring_afar,
                          hold};
}

void hold_ring(const struct hold *hold)
{
    bells_note_call(hold_bells(hold).array, hold->bell);
    link_ring(hold->link, hold->bell_bits);
}

void hold_release(struct hold *hold, Control__Release__Manner manner)
{
    char last_error[ERROR_TEXT_SIZE];
    Control__Release release;
    Control__Frame frame = release_frame(&release, hold, manner);

    if (!hold->link || !*hold->link->owner.is_here)
        return;
    if (hold->subscriber.hear)
        switchboard_unsubscribe(hold->link->switchboard, &hold->subscriber);
    hold->subscriber.hear = NULL;
    (void)snprintf(last_error, sizeof last_error, "%s", tp_last_error());
    if (link_call(hold->link, &frame, NULL, NULL) != TP_OK)
        error_format(0, "%s", last_error);
    link_put(STEAL(hold->link));
}
