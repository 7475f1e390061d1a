/* Shared memory: files with no name in any directory, sealed in size, so that nothing is left
 * behind and no peer can cause a SIGBUS. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

#include <taskpool/status.h>

/* Offsets that are mapped or given back are multiples of the largest page that Linux uses. */
#define MEMORY_GRAIN ((size_t)65536)

/* What a peer can write is read once: the compiler must not go back to it after the checks. */
#define READ_ONCE(field) (*(const volatile __typeof__(field) *)&(field))
#define copied_from_peer() atomic_signal_fence(memory_order_seq_cst)

struct mapping {
    uint8_t *bytes;
    size_t size;
};

static inline size_t round_up(size_t size, size_t power_of_two)
{
    return (size + power_of_two - 1) & ~(power_of_two - 1);
}

/* Shared memory counts as a file, under RLIMIT_FSIZE. */
tp_status memory_check_size(size_t size);

/* `read_only` may be NULL; else it gets a descriptor that cannot be mapped for writing. */
tp_status memory_new(const char *name, size_t size, int *writable, int *read_only);

tp_status memory_new_unsealed(const char *name, size_t size, int *file);

/* Checks the seal and the size. A forked child and a core dump do not get the mapping. */
tp_status memory_map(struct mapping *mapping, int fd, size_t offset, size_t size, bool writable);

/* The same, writable, for a ring that is mapped twice in a row, so that no access has to wrap. */
tp_status memory_map_mirrored(struct mapping *mapping, int fd, size_t head_size, size_t ring_size);
void memory_unmap(struct mapping *mapping);

/* Gives the pages back to the kernel, for every process. They then read as zeros. */
void memory_give_back(uint8_t *bytes, size_t size);
