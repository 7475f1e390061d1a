#include "client/task/preview.h"

#include "proto/base/cleanup.h"
#include "proto/lane/copy.h"

void preview_discard(struct seat *seat)
{
    free(STEAL(seat->preview.payload));
}

static void copy_until(struct seat *seat, uint32_t n_parts)
{
    struct preview *preview = &seat->preview;

    preview->sum += copy_parts(preview->payload, seat->area.arena + preview->offset, preview->size,
                               preview->n_parts, n_parts);
    preview->n_parts = n_parts;
}

void preview_advance(struct seat *seat)
{
    struct preview *preview = &seat->preview;
    const struct seat_header *header = seat->area.header;
    uint64_t progress = atomic_load_explicit(&header->progress, memory_order_acquire);
    uint32_t n_parts = (uint32_t)progress;

    atomic_store_explicit(&preview->progress, progress, memory_order_relaxed);
    if (progress >> 32 != (uint32_t)atomic_load(&seat->next_result) || n_parts >= COPY_PARTS)
        return;
    if (!preview->payload) {
        preview->offset = atomic_load_explicit(&header->progress_offset, memory_order_relaxed);
        preview->size = atomic_load_explicit(&header->progress_size, memory_order_relaxed);
        preview->n_parts = 0;
        preview->sum = 0;
        if (preview->size >= SMALLEST_IN_PARTS &&
            result_fits_arena(&seat->area, preview->offset, preview->size))
            preview->payload = malloc(preview->size);
    }
    if (preview->payload && n_parts > preview->n_parts)
        copy_until(seat, n_parts);
}

uint8_t *preview_finish(struct seat *seat, const struct result_header *header, uint64_t *sum)
{
    struct preview *preview = &seat->preview;

    if (!preview->payload || preview->offset != header->value_offset ||
        preview->size != header->value_size)
        return NULL;
    copy_until(seat, COPY_PARTS);
    *sum = preview->sum;
    return STEAL(preview->payload);
}
