#include "proto/base/memory.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"

tp_status memory_check_size(size_t size)
{
    struct rlimit largest;

    if (getrlimit(RLIMIT_FSIZE, &largest) < 0 || size <= largest.rlim_cur)
        return TP_OK;
    return error_set(TP_RESOURCE_EXHAUSTED,
                     "shared memory needs a file of %zu KiB, but the files of %s are limited to "
                     "%zu KiB (ulimit -f)",
                     round_up(size, 1024) >> 10, program_invocation_short_name,
                     (size_t)(largest.rlim_cur >> 10));
}

tp_status memory_new_unsealed(const char *name, size_t size, int *file)
{
    /* ftruncate would send SIGXFSZ. */
    if (memory_check_size(size) != TP_OK)
        return TP_RESOURCE_EXHAUSTED;
    AUTO(close) int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* The mode keeps a reader from opening it again for writing. A sandbox may deny it, but all
     * that its worker gives away is sealed against writing. */
    if (fd < 0 || ftruncate(fd, (off_t)size) < 0 || (fchmod(fd, S_IRUSR) < 0 && errno != EPERM))
        return error_system(TP_RESOURCE_EXHAUSTED, "cannot make %zu bytes of shared memory", size);
    *file = steal_fd(&fd);
    return TP_OK;
}

/* A strict sandbox opens nothing, and the only pools in it are its own process's. */
static int reopen_read_only(int fd)
{
    char path[32];

    (void)snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    int reopened = open(path, O_RDONLY | O_CLOEXEC);
    return reopened < 0 && errno == EPERM ? fcntl(fd, F_DUPFD_CLOEXEC, 0) : reopened;
}

tp_status memory_new(const char *name, size_t size, int *writable, int *read_only)
{
    AUTO(close) int fd = -1;
    tp_status status = memory_new_unsealed(name, size, &fd);

    if (status != TP_OK)
        return status;
    /* A write seal would forbid giving pages back. */
    if (fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot seal shared memory");
    if (read_only && (*read_only = reopen_read_only(fd)) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot open shared memory again through /proc");
    *writable = steal_fd(&fd);
    return TP_OK;
}

static tp_status explain_no_mapping(size_t size)
{
    struct rlimit most;

    if (errno == ENOMEM && getrlimit(RLIMIT_AS, &most) == 0 && most.rlim_cur != RLIM_INFINITY)
        return error_set(TP_RESOURCE_EXHAUSTED,
                         "cannot reserve %zu MiB for shared memory, as the address space of %s is "
                         "limited to %zu MiB (ulimit -v, or address-space)",
                         (size >> 20) + 1, program_invocation_short_name,
                         (size_t)(most.rlim_cur >> 20));
    return error_system(TP_INTERNAL_ERROR, "cannot map %zu bytes of shared memory", size);
}

/* The last `mirrored` bytes are mapped once more, right after. */
static tp_status map(struct mapping *mapping, int fd, size_t offset, size_t size, size_t mirrored,
                     int protection)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct stat file;

    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0 ||
        (size_t)file.st_size < offset || (size_t)file.st_size - offset < size)
        return error_literal(TP_PROVIDER_FAILURE, "shared memory is unsealed or too small");
    uint8_t *bytes = mmap(NULL, size + mirrored, protection, MAP_SHARED, fd, (off_t)offset);
    if (bytes == MAP_FAILED)
        return explain_no_mapping(size);
    *mapping = (struct mapping){.bytes = bytes, .size = size + mirrored};
    if ((mirrored > 0 && mmap(bytes + size, mirrored, protection, MAP_SHARED | MAP_FIXED, fd,
                              (off_t)(offset + size - mirrored)) == MAP_FAILED) ||
        madvise(bytes, mapping->size, MADV_DONTFORK) < 0 ||
        madvise(bytes, mapping->size, MADV_DONTDUMP) < 0) {
        tp_status status = error_system(TP_INTERNAL_ERROR, "cannot set up shared memory");
        memory_unmap(mapping);
        return status;
    }
    return TP_OK;
}

tp_status memory_map(struct mapping *mapping, int fd, size_t offset, size_t size, bool writable)
{
    return map(mapping, fd, offset, size, 0, PROT_READ | (writable ? PROT_WRITE : 0));
}

tp_status memory_map_mirrored(struct mapping *mapping, int fd, size_t head_size, size_t ring_size)
{
    return map(mapping, fd, 0, head_size + ring_size, ring_size, PROT_READ | PROT_WRITE);
}

void memory_unmap(struct mapping *mapping)
{
    if (mapping->bytes)
        (void)munmap(mapping->bytes, mapping->size);
    *mapping = (struct mapping){0};
}

void memory_give_back(uint8_t *bytes, size_t size)
{
    (void)madvise(bytes, round_up(size, MEMORY_GRAIN), MADV_REMOVE);
}
