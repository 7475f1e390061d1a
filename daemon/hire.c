#include "daemon/hire.h"

#include <sys/socket.h>

#include "daemon/pool.h"
#include "proto/base/cleanup.h"

static tp_status send_assignment(struct seat *seat)
{
    const struct workshop *workshop = seat->workshop;
    Control__Assignment assignment = CONTROL__ASSIGNMENT__INIT;
    struct descriptors passed;
    AUTO(close) int boards = -1;
    tp_status status =
        vigil_init(&seat->vigil, workshop->desks, seat->taker, seat->n_takers, &boards);

    if (status != TP_OK || (status = pool_equip(seat, &assignment, &passed)) != TP_OK)
        return status;
    assignment.protocol = CONTROL_PROTOCOL;
    assignment.tasks_per_worker = workshop->tasks_per_worker;
    assignment.run_limit_ms = workshop->run_limit_ms;
    assignment.taker = seat->taker;
    assignment.n_takers = seat->n_takers;
    assignment.has_threads = workshop->has_threads;
    assignment.confinement = confinement_orders(&seat->workshop->program.confinement);
    passed.fds[passed.count - 1] = boards;
    status = wire_send(&seat->wire, CONTROL_FRAME(ASSIGNMENT, assignment, &assignment), &passed);
    close_at(&seat->workers_counter);
    return status;
}

tp_status hire_worker(struct seat *seat, event_callback_fn on_readable)
{
    struct host *host = seat->workshop->host;
    int ends[2];

    tp_status status = passing_new_pair(SOCK_STREAM | SOCK_NONBLOCK, ends);
    if (status != TP_OK)
        return status;
    wire_init(&seat->wire, ends[0]);
    AUTO(close) int control = ends[1];
    AUTO(close) int output = -1;
    AUTO(close) int errors = -1;
    AUTO(close) int bulletin = -1;

    status = send_assignment(seat);
    if (status == TP_OK && workshop_is_remote(seat->workshop))
        status = minder_init(&seat->minder, host, seat->workshop->config->bridge, &seat->child,
                             &bulletin);
    if (status == TP_OK)
        status = output_open(&seat->output, host->base, &output);
    if (status == TP_OK)
        status = output_open(&seat->errors, host->base, &errors);
    if (status == TP_OK)
        status = loop_watch(host->base, ends[0], EV_READ, on_readable, seat, &seat->readable);
    if (status == TP_OK)
        status = program_start(&seat->workshop->program,
                               &(struct plumbing){output, errors, control, bulletin},
                               &host->open_files, &seat->pid);
    output_name(&seat->output, seat->pid, "stdout");
    output_name(&seat->errors, seat->pid, "stderr");
    if (status == TP_OK)
        reaper_adopt(&host->reaper, &seat->child, seat->pid);
    return status;
}
