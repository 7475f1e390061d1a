#include "proto/lane/supplies.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/random.h>
#include <sys/resource.h>

#include "proto/base/cleanup.h"
#include "proto/base/doorbell.h"
#include "proto/base/error.h"

static void make_empty(struct descriptors *descriptors, size_t count)
{
    descriptors->count = count;
    for (size_t i = 0; i < count; i++)
        descriptors->fds[i] = -1;
}

static tp_status share(int fd, int *copy)
{
    *copy = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    return *copy < 0 ? error_system(TP_INTERNAL_ERROR, "cannot duplicate a descriptor") : TP_OK;
}

static tp_status make_memory(struct lane *lane, int *submitter, int *worker)
{
    tp_status status = memory_check_size(lane_largest_file(lane));

    if (status == TP_OK)
        status = memory_new("taskpool-requests", lane->requests_size,
                            &submitter[SUBMITTER_REQUESTS], &worker[WORKER_REQUESTS]);
    if (status == TP_OK)
        status = memory_new("taskpool-results", lane->n_seats * lane->seat_size,
                            &worker[WORKER_RESULTS], &submitter[SUBMITTER_RESULTS]);
    if (status == TP_OK)
        status = memory_new("taskpool-claims", lane->claims_size, &worker[WORKER_CLAIMS], NULL);
    if (status == TP_OK)
        status = share(worker[WORKER_CLAIMS], &submitter[SUBMITTER_CLAIMS]);
    if (status == TP_OK)
        status = lane_map(lane, submitter[SUBMITTER_REQUESTS], worker[WORKER_CLAIMS], true);
    return status;
}

static tp_status make_doorbells(int *hears_ring, int *submitter, int *worker)
{
    tp_status status = doorbell_new(hears_ring, &worker[WORKER_RINGS_SUPERVISOR]);

    if (status == TP_OK)
        status = doorbell_new(&submitter[SUBMITTER_HEARS_MAIL], &worker[WORKER_RINGS_MAIL]);
    if (status == TP_OK)
        status = doorbell_new(&submitter[SUBMITTER_HEARS_LOOP], &worker[WORKER_RINGS_LOOP]);
    if (status == TP_OK)
        status = share(worker[WORKER_RINGS_SUPERVISOR], &submitter[SUBMITTER_RINGS_SUPERVISOR]);
    if (status == TP_OK)
        status = share(worker[WORKER_RINGS_LOOP], &submitter[SUBMITTER_RINGS_LOOP]);
    return status;
}

/* A mapping takes but a share of the address space, as there are several, and a program beside. */
static size_t room_for_a_file(void)
{
    struct rlimit file = {.rlim_cur = RLIM_INFINITY};
    struct rlimit space = file;

    (void)getrlimit(RLIMIT_FSIZE, &file);
    (void)getrlimit(RLIMIT_AS, &space);
    return (size_t)MIN(MIN(file.rlim_cur, space.rlim_cur / 8), SIZE_MAX);
}

static tp_status init(struct supplies *supplies, struct lane_shape shape, bool may_shrink)
{
    int *submitter = supplies->for_submitter.fds;
    int *worker = supplies->for_workers.fds;

    *supplies = (struct supplies){.hears_ring = -1};
    make_empty(&supplies->for_workers, WORKER_DESCRIPTORS);
    make_empty(&supplies->for_submitter, SUBMITTER_DESCRIPTORS);
    tp_status status = lane_init(&supplies->lane, shape);
    if (status == TP_OK && may_shrink)
        lane_shrink(&supplies->lane, room_for_a_file());
    if (status == TP_OK)
        status = make_memory(&supplies->lane, submitter, worker);
    if (status == TP_OK)
        status = make_doorbells(&supplies->hears_ring, submitter, worker);
    if (status == TP_OK && getentropy(&supplies->lane_identity, sizeof supplies->lane_identity) < 0)
        status = error_system(TP_INTERNAL_ERROR, "cannot get random bytes");
    return status;
}

tp_status supplies_init(struct supplies *supplies, struct lane_shape shape)
{
    return init(supplies, shape, false);
}

tp_status supplies_init_for_commands(struct supplies *supplies, struct lane_shape shape)
{
    return init(supplies, shape, true);
}

void supplies_deinit(struct supplies *supplies)
{
    lane_unmap(&supplies->lane);
    descriptors_close(&supplies->for_workers);
    descriptors_close(&supplies->for_submitter);
    close_at(&supplies->hears_ring);
}
