/* The workers of one process: its only thread, or one for each seat. All run the same loop. */
#pragma once

#include <semaphore.h>

#include "client/worker/pull.h"

struct hand {
    struct loop loop;
    tp_worker puller;
    sem_t *done;
    pthread_t thread;
    pthread_t forerunner; /* a thread that a task has ended, for its successor to join; or 0 */
};

struct crew {
    struct station station;
    struct hand *hands;
    uint32_t n_hands;
    uint32_t n_threads; /* that have been started, for the last hands */
    sem_t done;
};

/* Takes what it needs of `passed`, which is as enum worker_descriptor. The station must have been
 * initialised. Call crew_deinit even if it fails. */
tp_status crew_init(struct crew *crew, const Control__Assignment *assignment,
                    struct descriptors *passed, const tp_target *const *target_lists);
void crew_deinit(struct crew *crew);

/* Starts a thread for each hand from `first` on. */
tp_status crew_start(struct crew *crew, uint32_t first);

/* Works as this hand, on the calling thread, until it is retired. */
void hand_work(struct hand *hand);

/* Returns once the threads have been retired. */
void crew_join(struct crew *crew);
