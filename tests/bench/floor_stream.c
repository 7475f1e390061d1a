/* The least that a stream can cost: a bare ring of bytes for one writer and one reader, which never
 * sleep, trust each other and survive no death. */
#include <stdatomic.h>
#include <string.h>
#include <sys/param.h>

#include "tests/bench/process.h"
#include "tests/bench/stream.h"

enum {
    /* A reader that looked more often would keep taking the writer's cache lines away. */
    SPINS_PER_LOOK = 32,
    PIECE_SIZE = 4096,
    RING_SIZE = 4 << 20, /* as ours; a power of two, as is the size of a write: none wraps around */
};

typedef uint64_t vector __attribute__((vector_size(16), may_alias));

static struct ring {
    _Alignas(128) _Atomic size_t n_written;
    _Alignas(128) _Atomic size_t n_read;
    _Alignas(4096) uint8_t bytes[];
} * ring;

static size_t capacity;
static size_t n_read;
static size_t n_seen;

static void put(const uint8_t *bytes, size_t size)
{
    static size_t at;
    static size_t room_to;

    while (at + size > room_to) {
        spin();
        room_to = atomic_load_explicit(&ring->n_read, memory_order_acquire) + capacity;
    }
    /* Takes the lines that come next out of the reader's cache, many at a time. */
    for (size_t ahead = at + PIECE_SIZE; ahead < MIN(at + PIECE_SIZE + size, room_to); ahead += 64)
        __builtin_prefetch(ring->bytes + (ahead & (RING_SIZE - 1)), 1);
    memcpy(ring->bytes + (at & (RING_SIZE - 1)), bytes, size);
    atomic_store_explicit(&ring->n_written, at += size, memory_order_release);
}

static _Noreturn void write_for_ever(size_t size)
{
    for (struct source source = source_new(size);;) {
        const uint8_t *bytes = source_next(&source);

        for (size_t done = 0; done < size; done += PIECE_SIZE)
            put(bytes + done, MIN(size, PIECE_SIZE));
    }
}

static void start(const struct trial *trial)
{
    capacity = stream_capacity(trial->size);
    ring = map_shared(sizeof *ring + RING_SIZE);
    use_cpus(1, 1);
    if (fork_helper() == 0)
        write_for_ever(trial->size);
    use_cpus(0, 1);
}

static const uint8_t *peek(size_t *size)
{
    size_t at = n_read & (RING_SIZE - 1);

    for (unsigned spins = 1; n_seen == n_read; spins++) {
        spin();
        if (spins % SPINS_PER_LOOK == 0)
            n_seen = atomic_load_explicit(&ring->n_written, memory_order_acquire);
    }
    *size = MIN(MIN(n_seen - n_read, RING_SIZE - at), STREAM_READ_SIZE);
    return ring->bytes + at;
}

static size_t consume(size_t size)
{
    atomic_store_explicit(&ring->n_read, n_read += size, memory_order_release);
    return size;
}

static size_t receive_copy(void)
{
    size_t size;
    const uint8_t *bytes = peek(&size);

    /* Not by memcpy: see copy_out in client/endpoint/bytes.c. Every size is a multiple of 64. */
    for (size_t i = 0; i < size / sizeof(vector); i += 2) {
        ((vector *)read_buffer)[i] = ((const volatile vector *)bytes)[i];
        ((vector *)read_buffer)[i + 1] = ((const volatile vector *)bytes)[i + 1];
    }
    return check_bytes(read_buffer, consume(size));
}

static size_t receive_in_place(void)
{
    size_t size;
    const uint8_t *bytes = peek(&size);

    return consume(check_bytes(bytes, size));
}

const struct stream floor_stream = {.start = start, .receive = receive_copy};
const struct stream floor_in_place_stream = {.start = start, .receive = receive_in_place};
