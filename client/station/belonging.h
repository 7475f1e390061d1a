/* Something that a task or a thread has, and that is let go of when that ends. */
#pragma once

#include "proto/base/list.h"

struct belonging {
    struct list link; /* in its owner's list; self-linked otherwise */
    void (*let_go)(struct belonging *belonging, bool has_failed); /* must unlink it */
};

/* The calling thread's own, outside any task. NULL, with errno, if there can be none. */
struct list *belongings_of_thread(void);
