#include "client/runtime/directory.h"

#include <search.h>
#include <string.h>

#include <taskpool/limits.h>

#include "proto/base/budget.h"
#include "proto/base/cleanup.h"

void directory_put(struct directory *directory)
{
    if (!directory || atomic_fetch_sub(&directory->n_references, 1) > 1)
        return;
    owner_deinit(&directory->owner);
    free(directory);
}

DEFINE_CLEANUP(struct directory *, directory_put)

tp_status directory_new(struct directory **made)
{
    AUTO(directory_put) struct directory *directory = malloc(sizeof *directory);

    if (!directory)
        return error_no_memory();
    *directory = (struct directory){.n_references = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&directory->debtors);
    tp_status status = owner_init(&directory->owner);
    if (status == TP_OK)
        *made = STEAL(directory);
    return status;
}

static int by_identity(const void *one, const void *other)
{
    return memcmp(one, other, IDENTITY_SIZE);
}

struct directory_entry *directory_find(struct directory *directory, const uint8_t *identity)
{
    struct directory_entry **found = tfind(identity, &directory->tree, by_identity);

    return found ? *found : NULL;
}

tp_status directory_list(struct directory *directory, struct directory_entry *entry,
                         struct attachment *attachment)
{
    struct directory_entry **listed = tsearch(entry, &directory->tree, by_identity);

    if (!listed)
        return error_no_memory();
    if (*listed == entry)
        entry->attachment = attachment;
    return TP_OK;
}

void directory_unlist(struct directory *directory, struct directory_entry *entry)
{
    if (STEAL(entry->attachment))
        (void)tdelete(entry, &directory->tree, by_identity);
}

static tp_status learn_budget(struct directory *directory)
{
    const char *text = secure_getenv(BUDGET_VARIABLE);
    uint64_t budget;

    if (!text || !*text)
        budget = budget_default();
    else if (tp_parse_size("$" BUDGET_VARIABLE, text, &budget) != TP_OK)
        return TP_INVALID_CONFIGURATION;
    directory->budget = (size_t)budget;
    return TP_OK;
}

tp_status directory_charge(struct directory *directory, struct directory_debtor *debtor,
                           size_t size)
{
    (void)pthread_mutex_lock(&directory->lock);
    tp_status status = directory->budget == 0 ? learn_budget(directory) : TP_OK;
    list_move(&directory->debtors, &debtor->link);
    if (status == TP_OK && directory->charged + size > directory->budget)
        list_for_each (struct directory_debtor, other, &directory->debtors, link)
            other->repay(other);
    if (status == TP_OK && directory->charged + size > directory->budget)
        status =
            error_set(TP_RESOURCE_EXHAUSTED,
                      "%zu more bytes would pass the memory budget of %zu for local channels, of "
                      "which %zu are in use: see $" BUDGET_VARIABLE,
                      size, directory->budget, (size_t)directory->charged);
    if (status == TP_OK)
        atomic_fetch_add(&directory->charged, size);
    (void)pthread_mutex_unlock(&directory->lock);
    return status;
}

void directory_forget(struct directory *directory, struct directory_debtor *debtor)
{
    (void)pthread_mutex_lock(&directory->lock);
    list_unlink(&debtor->link);
    (void)pthread_mutex_unlock(&directory->lock);
}

void directory_refund(struct directory *directory, size_t size)
{
    atomic_fetch_sub(&directory->charged, size);
}
