#include "tests/fault/steps/garble.h"

#include "client/station/context.h"

static struct result_entry *target;

void garble_aim_at(const tp_context *context)
{
    const struct post *post = context->post;

    target = &post->area.entries[context->outbox->position % post->lane.n_entries];
}

void garble(void)
{
    target->header.ticket_check++;
}
