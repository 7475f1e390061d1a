#include "client/worker/targets.h"

#include <string.h>

#include <taskpool/scope.h>

#include "client/wait/block.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/value/value.h"

tp_status targets_init(struct targets *targets, const tp_target *const *lists)
{
    *targets = (struct targets){.lists = lists};
    list_init(&targets->instances);
    source_init(&targets->factories, NULL);
    for (; *lists; lists++) {
        for (const tp_target *target = *lists; target->name; target++) {
            if (!target->run)
                return error_set(TP_INVALID_ARGUMENT, "the target '%s' has no run function",
                                 target->name);
            if (target->name[0] == '\0' || strlen(target->name) > TP_MAX_NAME_SIZE)
                return error_set(TP_INVALID_ARGUMENT, "a target's name takes 1 to %d bytes: '%s'",
                                 TP_MAX_NAME_SIZE, target->name);
            for (const tp_target *earlier = *lists; earlier < target; earlier++)
                if (strcmp(earlier->name, target->name) == 0)
                    return error_set(TP_INVALID_ARGUMENT, "two targets are named '%s'",
                                     target->name);
        }
    }
    return TP_OK;
}

static void destroy(struct targets *targets, struct instance *instance)
{
    list_unlink(&instance->link);
    targets->n_instances--;
    if (instance->is_made && instance->target->destroy)
        instance->target->destroy(instance->made);
    tp_value_free(instance->arguments);
    free(instance);
}

void targets_deinit(struct targets *targets)
{
    list_for_each (struct instance, instance, &targets->instances, link)
        destroy(targets, instance);
}

const tp_target *targets_find(struct targets *targets, const char *name, size_t size)
{
    if (targets->last_found && targets->last_name_size == size &&
        memcmp(targets->last_found->name, name, size) == 0)
        return targets->last_found;

    for (const tp_target *const *list = targets->lists; *list; list++) {
        for (const tp_target *target = *list; target->name; target++) {
            if (strlen(target->name) == size && memcmp(target->name, name, size) == 0) {
                targets->last_name_size = size;
                return targets->last_found = target;
            }
        }
    }
    return NULL;
}

/* Those that running tasks use may take it past the limit. */
static void make_room(struct targets *targets)
{
    struct list *link = targets->instances.previous;

    while (targets->n_instances > TP_MAX_INSTANCES && link != &targets->instances) {
        struct instance *instance = container_of(link, struct instance, link);
        if (instance->n_users > 0) {
            link = link->previous;
            continue;
        }
        /* The destructor may park, and the list change. */
        destroy(targets, instance);
        link = targets->instances.previous;
    }
}

void targets_end_making(tp_context *context, bool is_made)
{
    struct instance *instance = context->instance;
    struct targets *targets = instance->targets;

    context->is_in_factory = false;
    instance->is_made = is_made;
    if (!is_made)
        destroy(targets, STEAL(context->instance));
    source_notify(&targets->factories);
}

static tp_status create(struct targets *targets, const tp_target *target, tp_context *context,
                        const tp_value *arguments)
{
    AUTO(free) struct instance *owned = malloc(sizeof *owned);

    if (!owned)
        return error_no_memory();
    *owned = (struct instance){.targets = targets, .target = target, .n_users = 1};
    tp_status status = tp_value_copy(arguments, &owned->arguments);
    if (status != TP_OK)
        return status;

    struct instance *instance = STEAL(owned);
    list_insert_after(&targets->instances, &instance->link);
    targets->n_instances++;
    make_room(targets);
    context->instance = instance;
    context->is_in_factory = true;
    status = target->create(context, instance->arguments, &instance->made);
    targets_end_making(context, status == TP_OK);
    return status;
}

struct search {
    struct targets *targets;
    const tp_target *target;
    const tp_value *arguments;
    struct instance *found;
};

static tp_status find_made(void *job)
{
    struct search *search = job;

    search->found = NULL;
    list_for_each (struct instance, known, &search->targets->instances, link) {
        if (known->target == search->target &&
            tp_value_equal(known->arguments, search->arguments)) {
            search->found = known;
            return known->is_made ? TP_OK : TP_WOULD_BLOCK;
        }
    }
    return TP_OK;
}

/* The factory runs on this thread, so it cannot end between a step and the park. */
static bool never(struct interest *interest)
{
    (void)interest;
    return false;
}

tp_status targets_instance(struct targets *targets, const tp_target *target, tp_context *context,
                           const tp_value *arguments)
{
    static const struct interest_kind in_factory = {.may_proceed = never};
    struct search search = {.targets = targets, .target = target, .arguments = arguments};

    if (!target->create)
        return error_set(TP_INVALID_ARGUMENT, "the target '%s' has no factory to take arguments",
                         target->name);
    tp_status status = find_made(&search);
    if (status != TP_OK)
        status = block_quietly(
            context, &(struct interest){.kind = &in_factory, .source = &targets->factories},
            TP_FOREVER, find_made, &search);
    if (status != TP_OK || !search.found)
        return status == TP_OK ? create(targets, target, context, arguments) : status;
    list_unlink(&search.found->link);
    list_insert_after(&targets->instances, &search.found->link);
    search.found->n_users++;
    context->instance = search.found;
    return TP_OK;
}

void *tp_context_instance(const tp_context *context)
{
    return context->instance && !context->is_in_factory ? context->instance->made : NULL;
}
