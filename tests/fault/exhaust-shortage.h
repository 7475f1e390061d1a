/* A file that a test shares with the processes into which it has preloaded exhaust-shortage.so.
 * The victims' requests for memory, mappings, threads and processes are numbered together, and
 * those from `first` to `last` fail. exhaust_support.py has the same layout. */
#pragma once

#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum want {
    WANT_MEMORY,
    WANT_MAPPING,
    WANT_THREAD,
    WANT_PROCESS,
    WANT_COUNT
};

struct shortage {
    char victim[32]; /* a program's name, or "worker" */
    _Atomic uint32_t first;
    _Atomic uint32_t last;
    _Atomic uint32_t n_requests;
    _Atomic uint32_t n_refused[WANT_COUNT];

    /* The tasks' own record of how often each ran. */
    _Atomic uint32_t n_tasks;
    _Atomic uint8_t runs[4032];
};

static inline struct shortage *shortage_open(void)
{
    const char *path = getenv("TEST_SHORTAGE");
    int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    /* Not by the name that is made to fail. */
    void *shared = mmap64(NULL, sizeof(struct shortage), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (shared == MAP_FAILED)
        abort();
    (void)close(fd);
    return shared;
}
