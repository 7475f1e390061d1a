#pragma once

#include "handle.h"

struct target {
    struct handle handle;
    char *name;
    tp_value *arguments; /* NULL for none */
};

extern const struct handle_type target_type;

tp_status get_open_pool(slot from, tp_pool **pool);

/* For workers that are this program's VM, in processes or on threads. */
tp_status options_for_processes(tp_pool_options *options);
tp_status options_for_threads(tp_pool_options *options);
