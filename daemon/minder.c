#include "daemon/minder.h"

#include <syslog.h>

enum {
    SILENT_LOOKS_TO_KILL = 2,
};

static void look_later(struct minder *minder)
{
    loop_set_timer(minder->timer, clock_after_ms(bulletin_look_interval_ms(minder->settings)));
}

/* It counts looks and not time, since we may have been stopped along with the bridge. */
static void on_timer(evutil_socket_t fd, short what, void *argument)
{
    struct minder *minder = argument;
    uint32_t n_beats =
        atomic_load_explicit(&minder_bulletin(minder)->n_beats, memory_order_relaxed);

    (void)fd, (void)what;
    minder->n_silent_looks = n_beats == minder->n_beats ? minder->n_silent_looks + 1 : 0;
    minder->n_beats = n_beats;
    atomic_fetch_add_explicit(&minder_bulletin(minder)->n_looks, 1, memory_order_relaxed);
    if (minder->n_silent_looks < SILENT_LOOKS_TO_KILL) {
        look_later(minder);
        return;
    }
    log_own(&minder->host->log, LOG_WARNING, "pool '%s': killing its bridge %d, which has stopped",
            minder->settings->pool, minder->child->pid);
    reaper_kill(minder->child);
}

tp_status minder_init(struct minder *minder, struct host *host,
                      const struct bridge_settings *settings, struct child *child, int *bulletin)
{
    *minder = (struct minder){.host = host,
                              .settings = settings,
                              .child = child,
                              .timer = loop_new_timer(host->base, on_timer, minder)};
    tp_status status =
        minder->timer ? memory_new("taskpool-bulletin", sizeof(struct bulletin), bulletin, NULL)
                      : error_no_memory();

    if (status != TP_OK || (status = memory_map(&minder->bulletin, *bulletin, 0,
                                                sizeof(struct bulletin), true)) != TP_OK)
        return status;
    minder_bulletin(minder)->settings = *settings;
    look_later(minder);
    return TP_OK;
}

void minder_deinit(struct minder *minder)
{
    loop_forget(&minder->timer);
    memory_unmap(&minder->bulletin);
    *minder = (struct minder){0};
}
