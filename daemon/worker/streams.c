#include "daemon/worker/streams.h"

#include <sys/param.h>

#include "client/station/context.h"
#include "proto/base/cleanup.h"

/* What is kept takes well under half of the descriptors that we may have. */
void stream_store_init(struct stream_store *store)
{
    size_t affordable = (size_t)sysconf(_SC_OPEN_MAX) / 8;

    *store = (struct stream_store){.capacity = MAX(1, MIN(affordable, MOST_KEPT_STREAMS))};
}

static void close_streams(struct streams *streams)
{
    for (size_t i = 0; streams->is_open && i < ARRAY_SIZE(streams->descriptors); i++)
        close_at(&streams->descriptors[i]);
    streams->is_open = false;
}

tp_status stream_store_get(struct stream_store *store, tp_context *context, uint32_t set,
                           struct streams **streams)
{
    struct streams *place = set ? &store->kept[set % store->capacity] : &store->unnumbered;

    if (!place->is_open || place->set != set) {
        close_streams(place);

        tp_status status = context_fetch_descriptors(context, place->descriptors);

        if (status != TP_OK)
            return status;
        place->is_open = true;
        place->set = set;
    }
    *streams = place;
    return TP_OK;
}

void streams_release(struct streams *streams)
{
    if (!streams->set)
        close_streams(streams);
}
