#include "client/worker/crew.h"

#include "client/station/current.h"
#include "client/station/herald.h"
#include "client/worker/relay.h"
#include "client/worker/run.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

tp_status crew_init(struct crew *crew, const Control__Assignment *assignment,
                    struct descriptors *passed, const tp_target *const *target_lists)
{
    tp_status status = station_open(&crew->station, assignment, passed);

    if (status != TP_OK)
        return status;
    (void)sem_init(&crew->done, 0, 0);
    crew->station.target_lists = target_lists;
    crew->hands = aligned_alloc(_Alignof(struct hand), assignment->n_takers * sizeof *crew->hands);
    if (!crew->hands)
        return error_no_memory();
    for (; status == TP_OK && crew->n_hands < assignment->n_takers; crew->n_hands++) {
        struct hand *hand = &crew->hands[crew->n_hands];
        *hand = (struct hand){.puller.loop = &hand->loop, .done = &crew->done};
        status = loop_init(&hand->loop, station_chair(&crew->station, crew->n_hands));
    }
    return status;
}

void crew_deinit(struct crew *crew)
{
    for (uint32_t i = 0; i < crew->n_hands; i++)
        loop_deinit(&crew->hands[i].loop);
    free(crew->hands);
    herald_dismiss(&crew->station);
    station_close(&crew->station);
}

static void *work(void *argument)
{
    struct hand *hand = argument;

    if (hand->forerunner)
        (void)pthread_join(hand->forerunner, NULL);
    hand_work(hand);
    (void)sem_post(hand->done);
    return NULL;
}

/* A task has called pthread_exit. A process can die of that and be replaced; the program cannot. */
static void on_thread_exit(void *argument)
{
    struct hand *hand = argument;

    if (!station_is_local(hand->loop.chair.station))
        station_desert("a task has ended its thread");
    /* The other lightweight tasks must stay on this thread, so it works on instead of ending. */
    if (current.fiber) {
        juggler_revive(&hand->loop.juggler);
        (void)work(hand);
        return;
    }
    if (hand->loop.chair.station->pull.serve) {
        pull_fail_job(&hand->puller);
    } else {
        run_fail_for_lost_thread(&hand->loop.context);
        rota_leave(&hand->loop.rota, berth_of(hand->loop.context.post));
    }
    hand->forerunner = pthread_self();
    if (pthread_create(&hand->thread, NULL, work, hand) != 0) {
        hand->thread = hand->forerunner;
        hand->forerunner = 0;
        (void)work(hand);
    }
}

void hand_work(struct hand *hand)
{
    pthread_cleanup_push(on_thread_exit, hand);
    if (hand->loop.chair.station->pull.serve)
        pull_serve(&hand->puller);
    else if (hand->loop.chair.station->proxy)
        relay_run(&hand->loop);
    else
        loop_work(&hand->loop);
    pthread_cleanup_pop(false);
    /* Instances end on the thread that made them. */
    targets_deinit(&hand->loop.targets);
}

static struct hand *hand_of_thread(const struct crew *crew, uint32_t index)
{
    return &crew->hands[crew->n_hands - 1 - index];
}

tp_status crew_start(struct crew *crew, uint32_t first)
{
    for (; crew->n_threads < crew->n_hands - first; crew->n_threads++) {
        struct hand *hand = hand_of_thread(crew, crew->n_threads);
        errno = pthread_create(&hand->thread, NULL, work, hand);
        if (errno != 0)
            return error_system(TP_PROVIDER_UNAVAILABLE, "cannot start worker thread %u of %u",
                                crew->n_threads + 1, crew->n_hands);
    }
    return TP_OK;
}

void crew_join(struct crew *crew)
{
    /* Until a hand is done, its thread may yet be replaced. */
    for (uint32_t i = 0; i < crew->n_threads; i++)
        (void)TEMP_FAILURE_RETRY(sem_wait(&crew->done));
    while (crew->n_threads > 0)
        (void)pthread_join(hand_of_thread(crew, --crew->n_threads)->thread, NULL);
}
