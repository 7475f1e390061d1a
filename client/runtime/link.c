#include "client/runtime/link.h"

#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "client/runtime/switchboard.h"
#include "client/task/errands.h"
#include "client/task/pool.h"
#include "client/task/recover.h"
#include "proto/base/cleanup.h"
#include "proto/base/step.h"
#include "proto/base/thread.h"

#define error_lost() error_literal(TP_PROVIDER_FAILURE, "the supervisor was lost")

/* An event names its pool by number, since the pool may close between the event and the lock. */
enum origin {
    ORIGIN_SOCKET,
    ORIGIN_TIMER,
    ORIGIN_MAIL,
    ORIGIN_COUNT
};

struct call {
    struct list link_of_calls;
    uint64_t number;
    struct received answer;
};

static tp_status watch(const struct link *link, int fd, uint64_t number, enum origin origin)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u64 = number * ORIGIN_COUNT + origin};

    if (epoll_ctl(link->epoll, EPOLL_CTL_ADD, fd, &event) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot watch a descriptor");
    return TP_OK;
}

static struct member *find_member(struct link *link, uint64_t number)
{
    list_for_each (struct member, member, &link->members, link_of_members)
        if (member->number == number)
            return member;
    return NULL;
}

/* One that was still opening keeps `status` and the last error. */
static void end_member(struct member *member, tp_status status)
{
    struct link *link = member->link;

    if (member->phase == MEMBER_OPENING) {
        member->refusal = status;
        member->refusal_text = strdup(tp_last_error());
    }
    (void)epoll_ctl(link->epoll, EPOLL_CTL_DEL, member->pool->timer, NULL);
    (void)epoll_ctl(link->epoll, EPOLL_CTL_DEL, member->pool->hears_mail, NULL);
    if (member->phase == MEMBER_OPEN)
        recover_sever(member->pool);
    member->phase = MEMBER_ENDED;
    list_unlink(&member->link_of_members);
    (void)pthread_cond_broadcast(&link->changed);
}

static void hear_while_opening(struct member *member, struct received *received)
{
    const Control__Frame *frame = received->frame;
    tp_pool *pool = member->pool;
    tp_status status;

    if (frame->body_case == CONTROL__FRAME__BODY_POOL_OPENED)
        status = pool_attach(pool, frame->pool_opened, &received->passed);
    else if (frame->body_case == CONTROL__FRAME__BODY_REFUSAL)
        status = control_take_refusal(frame->refusal);
    else
        status = error_literal(TP_PROVIDER_FAILURE, "the supervisor did not open the pool");
    if (status == TP_OK)
        status = watch(member->link, pool->timer, member->number, ORIGIN_TIMER);
    if (status == TP_OK)
        status = watch(member->link, pool->hears_mail, member->number, ORIGIN_MAIL);
    if (status != TP_OK) {
        end_member(member, status);
        return;
    }
    if (pool_is_named(pool))
        member->grace_ms = (int64_t)frame->pool_opened->grace_ms;
    STEP("attach.mapped");
    member->phase = MEMBER_OPEN;
    (void)pthread_cond_broadcast(&member->link->changed);
}

static void hear_while_open(struct member *member, const Control__Frame *frame)
{
    switch (frame->body_case) {
    case CONTROL__FRAME__BODY_WORKER_READY:
        recover_worker_ready(member->pool, frame->worker_ready);
        break;
    case CONTROL__FRAME__BODY_WORKER_ENDED:
        recover_worker_ended(member->pool, frame->worker_ended);
        break;
    case CONTROL__FRAME__BODY_OVERDUE:
        recover_overdue(member->pool, frame->overdue->ticket);
        break;
    case CONTROL__FRAME__BODY_CANCELLED:
        recover_cancelled(member->pool, frame->cancelled->ticket);
        break;
    case CONTROL__FRAME__BODY_SHUTTING_DOWN:
        recover_begin_close(member->pool, STOP_SHUTDOWN);
        break;
    case CONTROL__FRAME__BODY_POOL_CLOSED:
        recover_begin_close(member->pool, STOP_POOL_CLOSED);
        end_member(member, TP_OK);
        break;
    default:
        break;
    }
}

static void hear_answer(struct link *link, struct received *received)
{
    uint64_t number = received->frame->call;

    list_for_each (struct call, call, &link->calls, link_of_calls) {
        if (call->number == number && !call->answer.frame) {
            call->answer = *received;
            *received = (struct received){0};
            (void)pthread_cond_broadcast(&link->changed);
            return;
        }
    }
}

static bool has_hung_up(const struct link *link)
{
    return poll(&(struct pollfd){.fd = link->connection.wire.socket, .events = POLLRDHUP}, 1, 0) >
           0;
}

static void read_frames(struct link *link)
{
    struct received received = {0};
    tp_status status;

    while ((status = wire_receive(&link->connection.wire, &received)) == TP_OK) {
        struct member *member = find_member(link, received.frame->pool);
        if (received.frame->call != 0)
            hear_answer(link, &received);
        else if (member && member->phase == MEMBER_OPENING)
            hear_while_opening(member, &received);
        else if (member)
            hear_while_open(member, received.frame);
        received_release(&received);
    }
    link->lacks_memory = status == TP_RESOURCE_EXHAUSTED;
    if (status == TP_WOULD_BLOCK || (link->lacks_memory && !has_hung_up(link)))
        return;
    link->is_lost = true;
    (void)pthread_cond_broadcast(&link->changed);
    link_ring(link, BELL_ALL);
    list_for_each (struct member, member, &link->members, link_of_members)
        end_member(member, error_lost());
}

static void dispatch(struct link *link, uint64_t event)
{
    struct member *member = find_member(link, event / ORIGIN_COUNT);

    if (event % ORIGIN_COUNT == ORIGIN_SOCKET)
        read_frames(link);
    else if (member && event % ORIGIN_COUNT == ORIGIN_TIMER)
        errands_on_timer(member->pool);
    else if (member && !errands_on_mail(member->pool))
        (void)epoll_ctl(link->epoll, EPOLL_CTL_DEL, member->pool->hears_mail, NULL);
}

static void *watch_until_lost(void *argument)
{
    struct link *link = argument;
    struct epoll_event events[16];

    while (!link->is_lost) {
        /* Giving up would cost every task, so we wait for the program to free some. */
        if (link->lacks_memory)
            (void)poll(NULL, 0, WIRE_RETRY_MS);
        int n_events =
            epoll_wait(link->epoll, events, ARRAY_SIZE(events), link->lacks_memory ? 0 : -1);
        if (n_events < 0 && errno != EINTR)
            break;
        (void)pthread_mutex_lock(&link->lock);
        if (link->lacks_memory)
            read_frames(link);
        for (int i = 0; i < n_events; i++)
            dispatch(link, events[i].data.u64);
        (void)pthread_mutex_unlock(&link->lock);
    }
    dial_hang_up(&link->connection);
    return NULL;
}

static tp_status start_thread(struct link *link)
{
    link->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (link->epoll < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot make an epoll descriptor");
    tp_status status = owner_init(&link->owner);
    if (status == TP_OK)
        status = watch(link, link->connection.wire.socket, 0, ORIGIN_SOCKET);
    return status == TP_OK ? thread_start_quiet(&link->thread, watch_until_lost, link) : status;
}

struct link *link_get(struct link *link)
{
    atomic_fetch_add(&link->n_references, 1);
    return link;
}

void link_put(struct link *link)
{
    if (!link || atomic_fetch_sub(&link->n_references, 1) > 1)
        return;
    link_hang_up(link);
    wire_deinit(&link->connection.wire);
    close_at(&link->epoll);
    switchboard_free(link->switchboard);
    owner_deinit(&link->owner);
    free(link);
}

tp_status link_new(const struct directions *directions, struct link **made)
{
    struct link *link = malloc(sizeof *link);

    if (!link)
        return error_no_memory();
    *link = (struct link){.n_references = 1,
                          .send_lock = PTHREAD_MUTEX_INITIALIZER,
                          .lock = PTHREAD_MUTEX_INITIALIZER,
                          .changed = PTHREAD_COND_INITIALIZER};
    list_init(&link->members);
    list_init(&link->calls);
    tp_status status = dial(directions, &link->connection);
    if (status != TP_OK) {
        free(link);
        return status;
    }
    status = start_thread(link);
    if (status != TP_OK) {
        dial_hang_up(&link->connection);
        link_put(link);
        return status;
    }
    link->has_thread = true;
    *made = link;
    return TP_OK;
}

void link_hang_up(struct link *link)
{
    if (!link->has_thread)
        return;
    (void)shutdown(link->connection.wire.socket, SHUT_RDWR);
    (void)pthread_join(link->thread, NULL);
    link->has_thread = false;
}

bool link_is_lost(struct link *link)
{
    /* The thread may not have heard yet. */
    return link->is_lost || has_hung_up(link);
}

/* A supervisor that takes nothing for as long as a handshake may last is as good as lost. */
tp_status link_send(struct link *link, Control__Frame frame, const struct descriptors *passed)
{
    uid_t user = link->connection.user;

    /* Anybody may have bound a path in /tmp, and would get our environment and our data. */
    if (user != geteuid() && user != 0)
        return error_set(TP_WRONG_OWNER, "the supervisor is another user's (uid %u)", user);
    (void)pthread_mutex_lock(&link->send_lock);
    tp_status status = wire_send(&link->connection.wire, frame, passed);
    if (wire_has_unsent(&link->connection.wire))
        (void)shutdown(link->connection.wire.socket, SHUT_RDWR);
    (void)pthread_mutex_unlock(&link->send_lock);
    return status == TP_CLOSED ? error_lost() : status;
}

static tp_status await_answer(struct link *link, const struct call *call)
{
    struct timespec until = clock_timespec(clock_after_ms(HANDSHAKE_TIMEOUT_MS));

    while (!call->answer.frame) {
        if (link->is_lost)
            return error_lost();
        if (pthread_cond_clockwait(&link->changed, &link->lock, CLOCK_MONOTONIC, &until) != 0 &&
            !call->answer.frame)
            return error_literal(TP_TIMEOUT, "the supervisor does not answer");
    }
    const Control__Frame *frame = call->answer.frame;
    return frame->body_case == CONTROL__FRAME__BODY_REFUSAL ? control_take_refusal(frame->refusal)
                                                            : TP_OK;
}

tp_status link_call(struct link *link, Control__Frame *frame, const struct descriptors *passed,
                    struct received *answer)
{
    struct call call = {0};

    (void)pthread_mutex_lock(&link->lock);
    frame->call = call.number = ++link->last_number;
    list_append(&link->calls, &call.link_of_calls);
    (void)pthread_mutex_unlock(&link->lock);

    tp_status status = link_send(link, *frame, passed);
    (void)pthread_mutex_lock(&link->lock);
    if (status == TP_OK)
        status = await_answer(link, &call);
    list_unlink(&call.link_of_calls);
    (void)pthread_mutex_unlock(&link->lock);
    if (status == TP_OK && answer)
        *answer = call.answer;
    else
        received_release(&call.answer);
    return status;
}

static tp_status tell(struct member *member, Control__Frame frame, const struct descriptors *passed)
{
    frame.pool = member->number;
    return link_send(member->link, frame, passed);
}

static bool leave_phase(struct member *member, unsigned phase, int64_t deadline)
{
    struct link *link = member->link;
    struct timespec until = clock_timespec(deadline);
    int error = 0;

    (void)pthread_mutex_lock(&link->lock);
    while (member->phase == phase && error == 0)
        error = pthread_cond_clockwait(&link->changed, &link->lock, CLOCK_MONOTONIC, &until);
    if (member->phase == phase)
        end_member(member, error_literal(TP_TIMEOUT, "the supervisor does not answer"));
    bool was_refused = member->refusal != TP_OK;
    (void)pthread_mutex_unlock(&link->lock);
    return !was_refused;
}

tp_status link_open_pool(struct link *link, struct member *member, Control__Frame order,
                         const struct descriptors *passed, int64_t deadline)
{
    (void)pthread_mutex_lock(&link->lock);
    member->link = link;
    member->number = ++link->last_number;
    list_append(&link->members, &member->link_of_members);
    (void)pthread_mutex_unlock(&link->lock);

    tp_status status = tell(member, order, passed);
    STEP("attach.asked");
    if (status != TP_OK) {
        (void)pthread_mutex_lock(&link->lock);
        if (member->phase == MEMBER_OPENING)
            end_member(member, status);
        (void)pthread_mutex_unlock(&link->lock);
    }
    if (leave_phase(member, MEMBER_OPENING, deadline))
        return TP_OK;

    /* It may be open over there all the same. */
    (void)tell(member, CONTROL_SIGNAL(CLOSE_POOL, close_pool), NULL);
    AUTO(free) char *text = STEAL(member->refusal_text);
    return error_set(member->refusal, "%s", text ? text : "out of memory");
}

void link_close_pool(struct member *member, int64_t deadline)
{
    recover_begin_close(member->pool, STOP_POOL_CLOSED);
    (void)tell(member, CONTROL_SIGNAL(CLOSE_POOL, close_pool), NULL);
    (void)leave_phase(member, MEMBER_OPEN, deadline);
}
