#include "client/station/station.h"

#include <stdio.h>
#include <sys/socket.h>
#include <sysexits.h>

#include "client/station/confine.h"
#include "proto/base/cleanup.h"
#include "proto/base/doorbell.h"
#include "proto/base/error.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"

void station_init(struct station *station, int supervisor, tp_runtime *runtime)
{
    *station = (struct station){.rings_supervisor = -1,
                                .rings_loop = -1,
                                .rings_mail = -1,
                                .lanes_lock = PTHREAD_MUTEX_INITIALIZER,
                                .lock = PTHREAD_MUTEX_INITIALIZER,
                                .runtime = runtime};
    list_init(&station->hearers);
    wire_init(&station->supervisor, supervisor);
}

/* The descriptors are the first three of enum worker_descriptor. */
static tp_status map_lane(const struct station *station, struct lane *lane, const int *fds)
{
    lane_follow_files(lane, fds[WORKER_REQUESTS], fds[WORKER_RESULTS]);
    tp_status status = lane_map(lane, fds[WORKER_REQUESTS], fds[WORKER_CLAIMS], false);

    if (status != TP_OK)
        return status;
    return lane_map_results(lane, &lane->results_mapping, fds[WORKER_RESULTS],
                            taker_seat(station->first_taker), station->n_takers, true);
}

static tp_status open_private(struct station *station, const Control__Assignment *assignment,
                              int *fds)
{
    struct lane *lane = &station->own.lane;

    station->own.identity = assignment->lane_identity;
    station->rings_supervisor = steal_fd(&fds[WORKER_RINGS_SUPERVISOR]);
    station->rings_loop = steal_fd(&fds[WORKER_RINGS_LOOP]);
    station->rings_mail = steal_fd(&fds[WORKER_RINGS_MAIL]);
    tp_status status =
        lane_init(lane, (struct lane_shape){assignment->workers, assignment->admission, 0});
    if (status == TP_OK && (status = map_lane(station, lane, fds)) == TP_OK)
        station->bell = &lane->bells->worker_bell;
    return status;
}

static tp_status open_named(struct station *station, int *fds)
{
    station->rings_supervisor = steal_fd(&fds[NAMED_RINGS_SUPERVISOR]);
    station->rings_mail = steal_fd(&fds[NAMED_RINGS_MAIL]);
    station->lanes = calloc(N_LANE_NUMBERS, sizeof(struct mapped_lane *));
    tp_status status = station->lanes ? memory_map(&station->roster, fds[NAMED_ROSTER], 0,
                                                   sizeof(struct roster), false)
                                      : error_no_memory();
    if (status == TP_OK && (status = memory_map(&station->hall, fds[NAMED_HALL], 0,
                                                sizeof(struct hall), true)) == TP_OK)
        station->bell = &station_hall(station)->bell;
    return status;
}

tp_status station_open(struct station *station, const Control__Assignment *assignment,
                       struct descriptors *passed)
{
    if (passed->count != (assignment->is_named ? (size_t)NAMED_DESCRIPTORS : WORKER_DESCRIPTORS))
        return error_literal(TP_RESOURCE_EXHAUSTED, "the worker has too few descriptors left");
    station->first_taker = assignment->taker;
    station->n_takers = assignment->n_takers;
    station->run_limit_ms = assignment->run_limit_ms;
    station->last_served = assignment->last_served;
    station->has_threads = assignment->has_threads;
    tp_status status = desk_plan_init(&station->desks, assignment->tasks_per_worker,
                                      assignment->is_named ? UINT32_MAX : assignment->admission);
    if (status == TP_OK)
        status = assignment->is_named ? open_named(station, passed->fds)
                                      : open_private(station, assignment, passed->fds);
    if (status != TP_OK)
        return status;
    return memory_map(&station->boards, passed->fds[passed->count - 1], 0,
                      station->n_takers * board_size(station->desks.count), true);
}

void station_close(struct station *station)
{
    lane_unmap(&station->own.lane);
    memory_unmap(&station->hall);
    memory_unmap(&station->roster);
    free(station->lanes);
    memory_unmap(&station->boards);
    close_at(&station->rings_supervisor);
    close_at(&station->rings_loop);
    close_at(&station->rings_mail);
    wire_deinit(&station->supervisor);
}

struct chair station_chair(struct station *station, uint32_t index)
{
    return (struct chair){station, board_at(&station->boards, station->desks.count, index),
                          station->first_taker + index};
}

bool station_drain_supervisor(struct station *station)
{
    struct received received = {0};
    tp_status status;

    while ((status = wire_receive(&station->supervisor, &received)) == TP_OK)
        received_release(&received);
    return status == TP_WOULD_BLOCK || status == TP_RESOURCE_EXHAUSTED;
}

static void free_lane(const struct station *station, struct mapped_lane *mapped)
{
    lane_unmap(&mapped->lane);
    confine_reserve((int64_t)lane_mapped_size(&mapped->lane, station->n_takers));
    free(mapped);
}

/* Sets `*mapped` to NULL for a lane that has gone. */
static tp_status fetch_lane(const struct station *station, uint32_t number,
                            struct mapped_lane **mapped)
{
    AUTO(descriptors_close) struct descriptors passed = {0};
    struct lane_papers papers;
    struct lane lane;

    *mapped = NULL;
    if (!station_mail(station, MAIL_LANE, lane_ticket_of(number), -1) ||
        passing_receive(station->rings_mail, &papers, sizeof papers, &passed, 0) != sizeof papers)
        station_desert("the supervisor is lost");
    STEP("lane.fetched");
    if (papers.serial == 0)
        return TP_OK;
    if (passed.count != WORKER_RESULTS + 1 ||
        lane_init(&lane, (struct lane_shape){0, papers.admission, number}) != TP_OK ||
        !(*mapped = malloc(sizeof **mapped)))
        return TP_RESOURCE_EXHAUSTED;
    **mapped =
        (struct mapped_lane){.lane = lane, .identity = papers.identity, .serial = papers.serial};
    confine_reserve(-(int64_t)lane_mapped_size(&lane, station->n_takers));
    tp_status status = map_lane(station, &(*mapped)->lane, passed.fds);
    if (status != TP_OK)
        free_lane(station, STEAL(*mapped));
    return status;
}

struct mapped_lane *station_get_lane(struct station *station, uint32_t number)
{
    const struct roster *roster = (void *)station->roster.bytes;

    (void)pthread_mutex_lock(&station->lanes_lock);
    struct mapped_lane *mapped = station->lanes[number];
    if ((!mapped || mapped->serial != atomic_load(&roster->serials[number])) &&
        fetch_lane(station, number, &mapped) != TP_OK)
        (void)station_mail(station, MAIL_NO_MEMORY, lane_ticket_of(number), -1);
    station->lanes[number] = mapped;
    if (mapped)
        mapped->n_users++;
    (void)pthread_mutex_unlock(&station->lanes_lock);
    return mapped;
}

void station_put_lane(struct station *station, struct mapped_lane *mapped)
{
    if (mapped == &station->own)
        return;
    (void)pthread_mutex_lock(&station->lanes_lock);
    if (--mapped->n_users == 0) {
        if (station->lanes[mapped->lane.number] == mapped)
            station->lanes[mapped->lane.number] = NULL;
        free_lane(station, mapped);
    }
    (void)pthread_mutex_unlock(&station->lanes_lock);
}

static _Noreturn void desert_for_lost_descriptors(void)
{
    station_desert("a task has closed the worker's own descriptors");
}

void station_ring(int doorbell)
{
    if (!doorbell_ring(doorbell))
        desert_for_lost_descriptors();
}

bool station_mail(const struct station *station, enum mail_kind kind, uint64_t ticket,
                  int reply_socket)
{
    struct mail mail = {.ticket = ticket, .kind = kind};
    struct descriptors passed = {.fds = {reply_socket}, .count = reply_socket >= 0};
    /* A submitter may be stopped, and does the job of these two for a mailbox that is full. */
    bool may_be_dropped = !station_hall(station) && (kind == MAIL_COLLECT || kind == MAIL_RELAY);

    if (passing_send(station->rings_mail, &mail, sizeof mail, &passed,
                     may_be_dropped ? MSG_DONTWAIT : 0) >= 0)
        return true;
    if (errno == EBADF || errno == ENOTSOCK)
        desert_for_lost_descriptors();
    return false;
}

void station_desert(const char *reason)
{
    (void)dprintf(STDERR_FILENO, "taskpool worker: %s\n", reason);
    _exit(EX_SOFTWARE);
}
