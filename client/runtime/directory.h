/* A runtime's attachments, by the references that lead to them, and the budget of its local ones.
 * It lasts as long as the runtime or any of them. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "proto/base/list.h"
#include "proto/base/owner.h"
#include "proto/object/reference.h"

struct directory_entry {
    uint8_t identity[IDENTITY_SIZE]; /* first, as the key */
    struct attachment *attachment;   /* NULL while it is not listed */
};

/* Has more memory than it may need. */
struct directory_debtor {
    struct list link;
    void (*repay)(struct directory_debtor *debtor); /* as much as it can without waiting */
};

struct directory {
    _Atomic size_t n_references;
    struct owner owner;

    pthread_mutex_t lock; /* also guards each attachment's count of references */
    void *tree;
    struct list debtors;

    size_t budget; /* 0 until it is needed */
    _Atomic size_t charged;
};

tp_status directory_new(struct directory **made);
void directory_put(struct directory *directory);

/* These three need the lock. An entry is left unlisted if an equal one is there. */
struct directory_entry *directory_find(struct directory *directory, const uint8_t *identity);
tp_status directory_list(struct directory *directory, struct directory_entry *entry,
                         struct attachment *attachment);
void directory_unlist(struct directory *directory, struct directory_entry *entry);

/* The debtor is listed from then on, until it is forgotten. */
tp_status directory_charge(struct directory *directory, struct directory_debtor *debtor,
                           size_t size);
void directory_forget(struct directory *directory, struct directory_debtor *debtor);
void directory_refund(struct directory *directory, size_t size);
