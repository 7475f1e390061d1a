/* The supervisor's side of one bridge process: its bulletin, and a watchdog. Every task of a remote
 * pool waits on its bridge, so one that has stopped is killed, and gets a successor. */
#pragma once

#include "daemon/host.h"
#include "proto/base/memory.h"
#include "proto/bridge/bulletin.h"

/* All zeros while there is no bridge. */
struct minder {
    struct host *host;
    const struct bridge_settings *settings;
    struct child *child;
    struct mapping bulletin;
    struct event *timer;
    uint32_t n_beats;
    unsigned n_silent_looks;
};

/* For a bridge that is about to start, with `*bulletin` at BULLETIN_FD. Call minder_deinit even if
 * it fails. */
tp_status minder_init(struct minder *minder, struct host *host,
                      const struct bridge_settings *settings, struct child *child, int *bulletin);
void minder_deinit(struct minder *minder);

/* NULL while there is no bridge. */
static inline struct bulletin *minder_bulletin(const struct minder *minder)
{
    return (void *)minder->bulletin.bytes;
}
