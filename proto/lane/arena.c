#include "proto/lane/arena.h"

#include <sys/param.h>

#include "proto/base/memory.h"
#include "proto/lane/layout.h"

enum {
    SMALLEST_TO_TAKE_TURNS = 16 << 10,
    SPAN_OF_TURNS = 5 << 20,
};

void arena_init(struct arena *arena, uint8_t *bytes, size_t size)
{
    *arena = (struct arena){.size = size, .rover = &arena->extents, .trim_at = NEVER};
    arena->bytes = bytes;
    list_init(&arena->extents);
}

static size_t end_of(const struct arena *arena, const struct list *link)
{
    if (link == &arena->extents)
        return 0;
    const struct extent *extent = container_of(link, const struct extent, link);
    return extent->offset + extent->size;
}

static size_t room_after(const struct arena *arena, const struct list *link)
{
    size_t next = link->next == &arena->extents
                      ? arena->size
                      : container_of(link->next, const struct extent, link)->offset;

    return next - end_of(arena, link);
}

static struct list *find_room(const struct arena *arena, struct list *link, size_t size)
{
    do {
        if (room_after(arena, link) >= size)
            return link;
        link = link->next;
    } while (link != &arena->extents);
    return NULL;
}

/* A line that the reader's own cache still holds is slow to write again. So large payloads that
 * come one at a time take turns over a span that outgrows that cache. */
static size_t place_alone(struct arena *arena, size_t size)
{
    if (size < SMALLEST_TO_TAKE_TURNS)
        return 0;
    size_t offset =
        arena->next_turn + size <= MIN(SPAN_OF_TURNS, arena->size) ? arena->next_turn : 0;
    arena->next_turn = offset + size;
    return offset;
}

uint8_t *arena_allocate(struct arena *arena, struct extent *extent, size_t size)
{
    struct list *before = NULL;

    size = round_up(size, CACHE_LINE);
    /* A search from the start passes every extent at worst, so each must be paid for. */
    if (end_of(arena, arena->rover) < 2 * arena->used || arena->since_wrap < arena->used)
        before = find_room(arena, arena->rover, size);
    if (!before) {
        arena->since_wrap = 0;
        before = find_room(arena, &arena->extents, size);
    }
    if (!before)
        return NULL;

    extent->offset = arena->used == 0 ? place_alone(arena, size) : end_of(arena, before);
    extent->size = size;
    list_insert_after(before, &extent->link);
    arena->rover = &extent->link;
    arena->used += size;
    arena->since_wrap += size;
    arena->recent = MAX(arena->recent, extent->offset + size);
    return arena->bytes + extent->offset;
}

size_t arena_tail_room(const struct arena *arena)
{
    return room_after(arena, arena->extents.previous);
}

void arena_trim(struct arena *arena)
{
    const struct list *link = &arena->extents;

    do {
        size_t start = round_up(MAX(end_of(arena, link), arena->recent), MEMORY_GRAIN);
        size_t end = (end_of(arena, link) + room_after(arena, link)) & ~(MEMORY_GRAIN - 1);
        if (start < end && start < arena->touched)
            memory_give_back(arena->bytes + start, end - start);
        link = link->next;
    } while (link != &arena->extents);
    arena->touched = MIN(arena->touched, arena->recent);
    arena->trim_at = NEVER;
}
