/* What a peer may pass us: Unix sockets, shared memory and paths. Closing any other file can block
 * beyond the reach of a signal, as on a FUSE mount, so each of those gets a thread to close it. */
#pragma once

#include <pthread.h>

#include "proto/base/passing.h"

/* One user's. */
struct customs {
    pthread_t closers[2 * MAX_PASSED];
    size_t n_closers;
};

/* Comes before each read. It refuses while too many closes are under way. */
tp_status customs_check(struct customs *customs);

/* Takes out the descriptors that may not be passed, and then fails. */
tp_status customs_screen(void *customs, struct descriptors *passed);

void customs_deinit(struct customs *customs);
