/* Opening and closing things, each beside the least that the kernel asks for the like. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/chore.h"
#include "tests/bench/daemon.h"
#include "tests/bench/ours.h"
#include "tests/bench/process.h"

enum {
    MOST_WORKERS = 64
};

static int ends[2];

/* The supervisor is there already. */
static void start(const struct trial *trial)
{
    (void)trial;
    ours_open(&(struct trial){.workers = 1});
}

static size_t open_pool(const struct trial *trial)
{
    tp_pool *pool;

    must(trial->pool(ours.runtime, trial->workers, trial->window, NULL, &pool));
    must(tp_pool_close(pool));
    return 1;
}

static size_t spawn_processes(const struct trial *trial)
{
    pid_t pids[MOST_WORKERS];

    for (unsigned i = 0; i < trial->workers; i++)
        pids[i] = spawn_helper((const char *[]){own_program(), "--exit", NULL}, -1, -1);
    for (unsigned i = 0; i < trial->workers; i++)
        if (!wait_for_success(pids[i], "a process"))
            errx(1, "a process failed");
    return 1;
}

static void *do_nothing(void *argument)
{
    return argument;
}

static size_t spawn_threads(const struct trial *trial)
{
    pthread_t threads[MOST_WORKERS];

    for (unsigned i = 0; i < trial->workers; i++)
        if (pthread_create(&threads[i], NULL, do_nothing, NULL) != 0)
            errx(1, "cannot start a thread");
    for (unsigned i = 0; i < trial->workers; i++)
        pthread_join(threads[i], NULL);
    return 1;
}

static size_t attach(const struct trial *trial)
{
    tp_pool *pool;

    (void)trial;
    must(tp_pool_attach(ours.runtime, "bench", &pool));
    must(tp_pool_close(pool));
    return 1;
}

static size_t open_endpoint(const struct trial *trial)
{
    tp_endpoint *endpoint;

    must(tp_endpoint_memory(ours.runtime, TP_DUPLEX, trial->size, NULL, &endpoint));
    must(tp_endpoint_write(endpoint, "x", 1, 0, NULL));
    tp_endpoint_free(endpoint);
    return 1;
}

static size_t open_channel(const struct trial *trial)
{
    tp_channel *channel = new_channel(ours.runtime, trial->size, trial->pool == tp_pool_local);

    must(tp_channel_send(channel, NULL, 0));
    tp_channel_free(channel);
    return 1;
}

static size_t seal_buffer(const struct trial *trial)
{
    tp_buffer *buffer;
    tp_value *reference;

    must(tp_buffer_allocate(trial->size, &buffer));
    must(tp_buffer_write(buffer, 0, "x", 1));
    must(tp_buffer_seal(buffer, NULL));
    must(tp_buffer_reference(buffer, ours.runtime, &reference));
    tp_value_free(reference);
    tp_buffer_free(buffer);
    return 1;
}

static void start_answerer(const struct trial *trial)
{
    char byte;

    (void)trial;
    open_socketpair(ends);
    if (fork_helper() > 0)
        return;
    while (read(ends[1], &byte, 1) == 1 && write(ends[1], &byte, 1) == 1)
        continue;
    _exit(1);
}

/* Memory of that size, and one word with another process. */
static size_t map_memory(const struct trial *trial)
{
    char byte = 'x';
    int fd = memfd_create("floor", MFD_CLOEXEC);
    char *bytes = fd < 0 || ftruncate(fd, (off_t)trial->size) < 0
                      ? MAP_FAILED
                      : mmap(NULL, trial->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

    if (bytes == MAP_FAILED || write(ends[0], &byte, 1) != 1 || read(ends[0], bytes, 1) != 1)
        err(1, "cannot share memory");
    munmap(bytes, trial->size);
    close(fd);
    return 1;
}

const struct chore pool_lives = {start, open_pool, ours_close};
const struct chore attachments = {ours_open, attach, ours_close};
const struct chore endpoint_lives = {start, open_endpoint, ours_close};
const struct chore channel_lives = {start, open_channel, ours_close};
const struct chore buffer_lives = {start, seal_buffer, ours_close};
const struct chore process_lives = {NULL, spawn_processes, NULL};
const struct chore thread_lives = {NULL, spawn_threads, NULL};
const struct chore shared_memory_lives = {start_answerer, map_memory, NULL};
