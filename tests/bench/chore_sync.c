/* A mutex that nobody else wants, and a choice of the one ready among `size` things. */
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

#include "tests/bench/chore.h"
#include "tests/bench/ours.h"
#include "tests/bench/process.h"

enum {
    BATCH = 256
};

static tp_mutex *mutex;
static pthread_mutex_t *robust;
static tp_arm arms[TP_MAX_ARMS];
static struct pollfd counters[TP_MAX_ARMS];

static void start_mutex(const struct trial *trial)
{
    ours_open(trial);
    must(tp_mutex_new(ours.runtime, NULL, &mutex));
}

static size_t lock_ours(const struct trial *trial)
{
    (void)trial;
    for (size_t i = 0; i < BATCH; i++) {
        must(tp_mutex_lock(mutex, TP_FOREVER));
        must(tp_mutex_unlock(mutex));
    }
    return BATCH;
}

static void start_robust(const struct trial *trial)
{
    pthread_mutexattr_t attributes;

    (void)trial;
    robust = map_shared(sizeof(pthread_mutex_t));
    if (pthread_mutexattr_init(&attributes) != 0 ||
        pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED) != 0 ||
        pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST) != 0 ||
        pthread_mutex_init(robust, &attributes) != 0)
        errx(1, "cannot make a mutex");
}

static size_t lock_robust(const struct trial *trial)
{
    (void)trial;
    for (size_t i = 0; i < BATCH; i++)
        if (pthread_mutex_lock(robust) != 0 || pthread_mutex_unlock(robust) != 0)
            errx(1, "the mutex failed");
    return BATCH;
}

static void start_select(const struct trial *trial)
{
    ours_open(trial);
    for (size_t i = 0; i < trial->size; i++)
        arms[i] = (tp_arm){.kind = TP_ARM_RECEIVE, .channel = new_channel(ours.runtime, 1, false)};
}

static size_t select_ours(const struct trial *trial)
{
    for (size_t i = 0, index; i < BATCH; i++) {
        size_t ready = i * 7 % trial->size;
        must(tp_channel_send(arms[ready].channel, NULL, 0));
        must(tp_select(arms, trial->size, TP_FOREVER, &index));
        if (index != ready)
            errx(1, "the wrong arm was chosen");
        tp_value_free(arms[index].received);
    }
    return BATCH;
}

static void start_poll(const struct trial *trial)
{
    for (size_t i = 0; i < trial->size; i++)
        if ((counters[i] = (struct pollfd){eventfd(0, EFD_CLOEXEC), POLLIN, 0}).fd < 0)
            err(1, "eventfd");
}

static size_t poll_counters(const struct trial *trial)
{
    eventfd_t count;

    for (size_t i = 0; i < BATCH; i++) {
        const struct pollfd *ready = &counters[i * 7 % trial->size];
        if (eventfd_write(ready->fd, 1) < 0 || poll(counters, trial->size, -1) != 1 ||
            !ready->revents || eventfd_read(ready->fd, &count) < 0)
            err(1, "poll");
    }
    return BATCH;
}

const struct chore our_mutex = {start_mutex, lock_ours, ours_close};
const struct chore robust_mutex = {start_robust, lock_robust, NULL};
const struct chore our_select = {start_select, select_ours, ours_close};
const struct chore kernel_poll = {start_poll, poll_counters, NULL};
