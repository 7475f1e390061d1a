#include "instances.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct instance {
    TAILQ_ENTRY(instance) link;
    size_t place;
    tp_value *arguments;
    char target[];
};

/* The most recently used first. */
static _Thread_local TAILQ_HEAD(instances, instance) instances;
static _Thread_local size_t n_instances;

size_t instances_find(const char *target, const tp_value *arguments)
{
    struct instance *instance = TAILQ_FIRST(&instances);

    while (instance && (strcmp(instance->target, target) != 0 ||
                        !tp_value_equal(instance->arguments, arguments)))
        instance = TAILQ_NEXT(instance, link);
    if (!instance)
        return 0;
    TAILQ_REMOVE(&instances, instance, link);
    TAILQ_INSERT_HEAD(&instances, instance, link);
    return instance->place;
}

/* Gives its place. */
static size_t forget_oldest(void)
{
    struct instance *oldest = TAILQ_LAST(&instances, instances);
    size_t place = oldest->place;

    TAILQ_REMOVE(&instances, oldest, link);
    tp_value_free(oldest->arguments);
    free(oldest);
    n_instances--;
    return place;
}

tp_status instances_add(const char *target, const tp_value *arguments, size_t *place)
{
    size_t size = strlen(target) + 1;
    struct instance *instance = malloc(sizeof *instance + size);

    if (!instance || tp_value_copy(arguments, &instance->arguments) != TP_OK) {
        free(instance);
        return no_memory();
    }
    memcpy(instance->target, target, size);
    *place = instance->place = n_instances < TP_MAX_INSTANCES ? n_instances + 1 : forget_oldest();
    TAILQ_INSERT_HEAD(&instances, instance, link);
    n_instances++;
    return TP_OK;
}

void instances_clear(void)
{
    while (n_instances > 0)
        (void)forget_oldest();
}
