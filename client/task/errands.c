#include "client/task/errands.h"

#include <sys/ioctl.h>
#include <sys/socket.h>

#include "client/task/audience.h"
#include "client/task/recover.h"
#include "client/task/requests.h"
#include "client/task/settle.h"
#include "client/task/stop.h"
#include "client/task/timers.h"
#include "client/task/wake.h"
#include "proto/base/cleanup.h"
#include "proto/base/doorbell.h"

void errands_on_timer(tp_pool *pool)
{
    pool_lock(pool);
    int64_t now = clock_now();
    pool_refresh(pool);
    for (tp_scope *scope; (scope = timers_take_expired(pool, now));)
        stop_scope(scope, &(struct stop_order){.stop = STOP_DEADLINE});
    recover_search(pool, now);
    uint32_t worker_bits = wake_review(pool, now);
    timers_advance(pool, now);
    pool_unlock(pool);
    wake_workers(pool, worker_bits);
}

static void hand_over_descriptors(tp_pool *pool, uint64_t ticket, int reply_socket)
{
    AUTO(free) struct descriptors *descriptors = NULL;

    pool_lock(pool);
    tp_task *task = requests_find(pool, ticket);
    if (task)
        descriptors = STEAL(task->descriptors);
    pool_unlock(pool);
    if (descriptors) {
        (void)passing_send(reply_socket, "", 1, descriptors, MSG_DONTWAIT);
        descriptors_close(descriptors);
    }
}

static void keep(tp_pool *pool, uint64_t ticket, struct descriptors *passed)
{
    pool_lock(pool);
    tp_task *task = requests_find(pool, ticket);
    if (task && !task->keeper && (task->keeper = malloc(sizeof *task->keeper))) {
        (void)passing_send(passed->fds[0], "", 1, NULL, MSG_DONTWAIT);
        *task->keeper = *passed;
        passed->count = 0;
    }
    pool_unlock(pool);
}

static void collect_for_workers(tp_pool *pool)
{
    pool_lock(pool);
    pool_refresh(pool);
    pool_unlock(pool);
    wake_workers(pool, BELL_ALL);
}

bool errands_on_mail(tp_pool *pool)
{
    AUTO(descriptors_close) struct descriptors passed = {0};
    struct mail mail;

    ssize_t size = passing_receive(pool->hears_mail, &mail, sizeof mail, &passed, MSG_DONTWAIT);
    if (size != sizeof mail)
        return size != 0 || !doorbell_is_dead(pool->hears_mail);
    if (mail.kind == MAIL_DESCRIPTORS && passed.count == 1)
        hand_over_descriptors(pool, mail.ticket, passed.fds[0]);
    if (mail.kind == MAIL_KEEP && passed.count == 1)
        keep(pool, mail.ticket, &passed);
    if (mail.kind == MAIL_AUDIT)
        recover_claims(pool);
    /* Behind a backlog, a request to collect may have been dropped. */
    int backlog = 0;
    if (mail.kind == MAIL_AUDIT || mail.kind == MAIL_COLLECT ||
        (ioctl(pool->hears_mail, FIONREAD, &backlog) == 0 && backlog > 0))
        collect_for_workers(pool);
    audience_relay(pool);
    return true;
}
