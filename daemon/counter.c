#include "daemon/counter.h"

#include "daemon/named.h"
#include "proto/base/doorbell.h"
#include "proto/base/step.h"

enum {
    MAILS_AT_ONCE = 64
};

static void hand_out_lane(struct seat *seat, const struct client *client)
{
    struct lane_papers papers = {0};
    struct descriptors passed = {0};

    if (client && client->closed_at == NEVER) {
        papers = (struct lane_papers){client->supplies.lane_identity, client->serial,
                                      client->supplies.lane.admission};
        passed = client->supplies.for_workers;
        passed.count = WORKER_RESULTS + 1;
        seat->has_many_users |= seat->last_user && seat->last_user != client->visitor.user;
        seat->last_user = client->visitor.user;
    }
    STEP("lane.asked");
    /* It waits for this, so without its descriptors it is to find that it cannot map the lane. */
    if (passing_send(seat->counter, &papers, sizeof papers, &passed, MSG_DONTWAIT) < 0)
        (void)passing_send(seat->counter, &papers, sizeof papers, NULL, MSG_DONTWAIT);
}

static void deliver(struct seat *seat, const struct mail *mail, const struct descriptors *passed)
{
    struct pool *pool = seat->workshop->pool;
    struct client *client = named_find_client(pool->named, lane_number_of(mail->ticket));
    const int *fds = client ? client->supplies.for_workers.fds : NULL;

    if (mail->kind == MAIL_LANE) {
        hand_out_lane(seat, client);
    } else if (client && mail->kind == MAIL_NO_MEMORY && !vigil_is_fresh(&seat->vigil)) {
        /* Other clients' tasks may have used up its memory or descriptors. */
        named_renew(seat);
    } else if (client && mail->kind == MAIL_NO_MEMORY) {
        log_event(
            &pool->host->log,
            "worker %d has no memory or descriptors for a client's lane, so that client is closed",
            seat->pid);
        client_close(client);
    } else if (client && mail->kind == MAIL_LOOP) {
        (void)doorbell_ring(fds[WORKER_RINGS_LOOP]);
    } else if (client) {
        (void)passing_send(fds[WORKER_RINGS_MAIL], mail, sizeof *mail, passed, MSG_DONTWAIT);
    }
}

/* Anything shorter than a mail is a ring of the doorbell. */
static void on_readable(evutil_socket_t fd, short what, void *argument)
{
    struct seat *seat = argument;
    bool has_rung = false;

    (void)what;
    for (int i = 0; i < MAILS_AT_ONCE; i++) {
        AUTO(descriptors_close) struct descriptors passed = {0};
        struct mail mail;
        ssize_t size = passing_receive(fd, &mail, sizeof mail, &passed, MSG_DONTWAIT);
        if (size <= 0) {
            if (doorbell_is_dead(fd))
                (void)event_del(seat->on_counter);
            break;
        }
        if (size == sizeof mail)
            deliver(seat, &mail, &passed);
        has_rung |= size != sizeof mail;
    }
    if (has_rung)
        pool_review_soon(seat->workshop->pool);
}

tp_status counter_open(struct seat *seat, struct descriptors *passed)
{
    const struct named *named = seat->workshop->pool->named;
    tp_status status = doorbell_new(&seat->counter, &seat->workers_counter);

    *passed = (struct descriptors){.fds = {[NAMED_HALL] = named->hall_fd,
                                           [NAMED_ROSTER] = named->roster_fd,
                                           [NAMED_RINGS_SUPERVISOR] = seat->workers_counter,
                                           [NAMED_RINGS_MAIL] = seat->workers_counter},
                                   .count = NAMED_DESCRIPTORS};
    return status == TP_OK ? loop_watch(seat->workshop->host->base, seat->counter, EV_READ,
                                        on_readable, seat, &seat->on_counter)
                           : status;
}
