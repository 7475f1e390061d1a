#include "tests/system/harness/board.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>

#include "proto/base/cleanup.h"

static struct board *mapped;

static void *map_file(const char *dash, const char *name, size_t size)
{
    const char *stem = getenv(BOARD_VARIABLE);
    char path[PATH_MAX];

    if (!stem)
        errx(EXIT_FAILURE, "%s is not set", BOARD_VARIABLE);
    (void)snprintf(path, sizeof path, "%s%s%s", stem, dash, name);

    AUTO(close) int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || ftruncate(fd, (off_t)size) < 0)
        err(EXIT_FAILURE, "%s", path);

    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (memory == MAP_FAILED)
        err(EXIT_FAILURE, "%s", path);
    return memory;
}

void *map_scratch(const char *name, size_t size)
{
    return map_file("-", name, size);
}

static void map_board(void)
{
    mapped = map_file("", "", sizeof *mapped);
}

struct board *board(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_board);
    return mapped;
}

void word_add(board_word *word, int amount)
{
    *word += (uint32_t)amount;
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX);
}

void word_sleep(board_word *word, uint32_t value, int64_t wait_ms)
{
    struct timespec wait = {.tv_sec = wait_ms / 1000, .tv_nsec = wait_ms % 1000 * 1000000};

    syscall(SYS_futex, word, FUTEX_WAIT, value, &wait);
}
