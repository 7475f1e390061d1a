#include "tests/system/harness/damage.h"

#include <sys/mman.h>

#include "tests/system/harness/harness.h"

static uint32_t next_word(enum ink ink, unsigned *seed)
{
    uint32_t noise = (uint32_t)rand_r(seed) * 2654435761U;

    switch (ink) {
    case ZEROS:
        return 0;
    case ONES:
        return UINT32_MAX;
    case SMALL_NUMBERS:
        return noise >> 30;
    default:
        return noise;
    }
}

/* A word that is spared is not stored back: by then it could be stale, and so forge a valid one. */
static bool is_inked(enum ink ink, unsigned *seed)
{
    return ink != SPARSE_NOISE || random_below(seed, 8) == 0;
}

static void ink_page(char *page, size_t size, enum ink ink, unsigned *seed)
{
    volatile uint32_t *words = (uint32_t *)page;

    for (size_t at = 0; at < size / sizeof *words; at++)
        if (is_inked(ink, seed))
            words[at] = next_word(ink, seed);
}

/* Of the pages that were never touched, only the first few unless `spares_none`. */
static void ink_pages(char *start, const char *end, bool spares_none)
{
    unsigned seed = board()->ready;
    size_t page = (size_t)getpagesize();
    size_t pages = (size_t)(end - start) / page;
    AUTO(free) unsigned char *resident = malloc(pages);

    if (!resident || mincore(start, pages * page, resident) < 0)
        _exit(EXIT_FAILURE);
    for (size_t i = 0; i < pages; i++)
        if (spares_none || i < 16 || resident[i] & 1)
            ink_page(start + i * page, page, board()->manner % INKS, &seed);
    word_add(&board()->ready, 1);
}

void overwrite(char *start, const char *end)
{
    ink_pages(start, end, false);
}

void overwrite_every_page(char *start, const char *end)
{
    for (; (size_t)(end - start) > MIB; start += MIB)
        ink_pages(start, start + MIB, true);
    ink_pages(start, end, true);
}

void for_each_mapping_of(const char *part, void (*damage)(char *start, const char *end))
{
    AUTO(free) char *name = format("/memfd:taskpool-%s", part);
    AUTO(free) char *maps = format("%s", read_file("/proc/self/maps"));

    for (char *line, *rest = maps; (line = strsep(&rest, "\n"));) {
        if (!strstr(line, " rw-s ") || !strstr(line, name))
            continue;

        char *start = (char *)strtoull(line, &line, 16);

        damage(start, (char *)strtoull(line + 1, NULL, 16));
    }
}

void for_each_shared_mapping(void (*damage)(char *start, const char *end))
{
    for_each_mapping_of("", damage);
}
