#include "daemon/bridge/export.h"

#include <sys/param.h>

#include "daemon/bridge/room.h"
#include "proto/control/control.h"
#include "proto/lane/layout.h"

#define REPORT_INTERVAL SECOND
#define TIME_TO_PART (10 * SECOND)
#define TIME_WITHOUT_SUPERVISOR (500 * MILLISECOND)

enum {
    MOST_CUSTOMERS = 4096,
    MOST_MISSED_LOOKS = 3,
    LARGEST_UNASKED = 4096, /* any record but a task */
};

static struct {
    struct bulletin *bulletin;
    struct list customers;
    struct jobs jobs;
    struct room room;
    struct pool_state pool;
    uint64_t last_session;
    int64_t now;
    uint32_t n_looks;
    int64_t looked_at; /* by the supervisor, as far as we know */
    int64_t leaves_by; /* once its pool has ended */

    /* What the callers were last told. */
    int64_t reported_at;
    uint64_t reported_as;
    bool was_closed;
} host;

#define for_each_customer(item) list_for_each (struct customer, item, &host.customers, session.link)

void export_init(struct bulletin *bulletin, tp_pool *pool)
{
    host.bulletin = bulletin;
    host.leaves_by = NEVER;
    host.looked_at = clock_now();
    list_init(&host.customers);
    room_init(&host.room);
    jobs_init(&host.jobs, pool);
}

static void drop_customer(struct customer *customer)
{
    tp_value *reason = NULL;

    (void)tp_value_new_string("its caller was lost", TP_TERMINATED, &reason);
    /* The newest first, or a worker that stops would start the next. */
    while (!list_is_empty(&customer->jobs)) {
        struct job *job = container_of(customer->jobs.previous, struct job, owners_link);
        list_unlink(&job->owners_link);
        job->owner = NULL;
        jobs_stop(job, STOP_CANCELLED, reason);
    }
    tp_value_free(reason);
    list_unlink(&customer->waiting_link);
    session_deinit(&customer->session);
    host.bulletin->n_sessions--;
    free(customer);
}

static void end_session(struct customer *customer, const char *why)
{
    session_say_end(&customer->session, why);
    drop_customer(customer);
}

static void lose_customer(struct customer *customer)
{
    char why[LONGEST_WHY + 1];

    (void)utf8_repair(why, sizeof why, tp_last_error(), strlen(tp_last_error()));
    uplink_notice("lost a caller: %s", why);
    end_session(customer, why);
}

void export_on_lost(const char *why)
{
    (void)why;
    for_each_customer(customer) drop_customer(customer);
}

/* An offer that nothing follows holds its place no longer than our own lease. */
static struct customer *add_customer(const struct message *offer)
{
    uint32_t lease_ms = MAX(MIN(offer->header->lease_ms, LONGEST_LEASE_MS), SHORTEST_LEASE_MS);
    struct customer *customer = calloc(1, sizeof *customer);

    if (!customer)
        return NULL;
    list_init(&customer->jobs);
    list_init(&customer->waiting_link);
    customer->lease_ms = lease_ms;
    host.bulletin->n_sessions++;
    if (session_init(&customer->session, &host.customers, offer, ++host.last_session,
                     MIN(lease_ms, host.bulletin->settings.lease_ms)) == TP_OK)
        return customer;
    drop_customer(customer);
    return NULL;
}

static void hear_offer(struct customer *customer, const struct message *offer)
{
    /* That has the supervisor try again where no worker would start. */
    if (tp_pool_health(host.jobs.pool) != TP_OK || host.pool.is_closed)
        return;
    if (customer)
        customer->session.owes_word |= customer->n_tasks == 0;
    else if (host.bulletin->n_sessions == MOST_CUSTOMERS)
        uplink_notice("turning callers away, past the limit of %d at once", MOST_CUSTOMERS);
    else if ((customer = add_customer(offer)))
        room_note_want(&host.room, customer);
}

static tp_status take_task(struct customer *customer, const struct record *task)
{
    if (customer->n_tasks >= customer->highest_limit)
        return error_literal(TP_INVALID_CONFIGURATION, "it sent a task without credit");
    bool is_admitted = room_admit(&host.room, customer, host.now);
    struct job *job = NULL;
    tp_status status =
        is_admitted ? jobs_submit(&host.jobs, task, host.now, &job) : TP_BACKPRESSURE;

    if (is_admitted && status == TP_BACKPRESSURE)
        room_note_refusal(&host.room, host.now);
    if (!job)
        return jobs_write_refusal(task->id, status, customer->session.outgoing);
    job->owner = customer;
    list_append(&customer->jobs, &job->owners_link);
    return TP_OK;
}

/* It may have crossed the answer. Stops mostly come in order, so each job moves out of the way. */
static void take_stop(struct customer *customer, const struct record *stop)
{
    list_for_each (struct job, job, &customer->jobs, owners_link) {
        if (job->id != stop->id)
            continue;
        list_move(&customer->jobs, &job->owners_link);
        jobs_stop(job, (unsigned)stop->stop, stop->has_reason ? stop->value : NULL);
        return;
    }
}

static tp_status obey(struct session *session, const struct record *record)
{
    struct customer *customer = container_of(session, struct customer, session);

    if (record->kind == RECORD_TASK)
        return take_task(customer, record);
    if (record->kind != RECORD_STOP)
        return error_literal(TP_INVALID_CONFIGURATION, "it sent an answer");
    take_stop(customer, record);
    return TP_OK;
}

static void hear_stream(struct customer *customer, const struct message *message)
{
    tp_status status = session_hear(&customer->session, message, obey);

    if (status == TP_OK && customer->n_tasks >= customer->highest_limit &&
        evbuffer_get_length(customer->session.incoming) > LARGEST_UNASKED)
        status = error_literal(TP_INVALID_CONFIGURATION, "it sent a task without credit");
    if (status != TP_OK) {
        lose_customer(customer);
        return;
    }
    customer->session.lease = customer->lease_ms * MILLISECOND;
    if (message->header->recalls)
        room_hand_back(&host.room, customer, host.now);
    if (message->header->wants_room)
        room_note_want(&host.room, customer);
}

void export_on_message(const uint8_t *bytes, size_t size, int64_t arrived_at)
{
    AUTO(message_release) struct message message;

    if (!message_read(&message, bytes, size, arrived_at))
        return;
    const Bridge__Header *header = message.header;
    struct customer *customer = (struct customer *)session_find(&host.customers, header->sender);
    bool is_ours = customer && customer->session.number == header->session;

    host.now = MAX(host.now, arrived_at);
    if (header->kind == BRIDGE__HEADER__KIND__OFFER)
        hear_offer(customer, &message);
    else if (header->kind == BRIDGE__HEADER__KIND__STREAM && is_ours)
        hear_stream(customer, &message);
    else if (header->kind == BRIDGE__HEADER__KIND__STREAM)
        session_disown(header);
    else if (header->kind == BRIDGE__HEADER__KIND__END && is_ours)
        drop_customer(customer);
}

static void answer_ended_jobs(void)
{
    for (struct job *job; (job = jobs_next_ended(&host.jobs));) {
        struct customer *customer = job->owner;
        tp_status status = customer ? job_write_answer(job, customer->session.outgoing) : TP_OK;

        host.room.n_ended += tp_completion_state(tp_task_completion(job->task)) != TP_LOST;
        if (customer) {
            list_unlink(&job->owners_link);
            customer->was_served = true;
        }
        jobs_release(&host.jobs, job);
        if (status != TP_OK)
            lose_customer(customer);
    }
}

static bool is_leaving(void)
{
    return host.pool.has_ended || atomic_load(&host.bulletin->is_dismissed);
}

/* One that has been stopped kills no task and reports no death, so a caller could wait for ever. */
static bool has_supervisor(void)
{
    uint32_t n_looks = atomic_load_explicit(&host.bulletin->n_looks, memory_order_relaxed);

    if (n_looks != host.n_looks)
        host.looked_at = host.now;
    host.n_looks = n_looks;
    return host.now <
           clock_add_ms(host.looked_at,
                        MOST_MISSED_LOOKS * bulletin_look_interval_ms(&host.bulletin->settings));
}

static void look_at_pool(void)
{
    host.pool = jobs_pool_state(&host.jobs);
    host.pool.is_closed |= is_leaving();
    if (!has_supervisor()) {
        host.pool.is_closed = true;
        for_each_customer(customer) end_session(customer, "its daemon has stopped");
    }
    if (host.pool.has_ended)
        host.leaves_by =
            clock_earlier(host.leaves_by, host.now + (host.pool.is_severed ? TIME_WITHOUT_SUPERVISOR
                                                                           : TIME_TO_PART));
}

static Bridge__Header with_load(Bridge__Header header, bool with_name)
{
    header.is_closed = host.pool.is_closed;
    header.places = host.room.places;
    header.running = host.jobs.n_running;
    if (with_name)
        header.name = control_text(host.bulletin->settings.host_name);
    return header;
}

static int64_t speak_to(struct customer *customer)
{
    struct session *session = &customer->session;

    if (session_check_lease(session, host.now) != TP_OK) {
        lose_customer(customer);
        return host.now;
    }
    session->owes_word |= host.pool.is_closed != host.was_closed;
    int64_t alarm = session_speak(
        session,
        with_load(HEADER(STREAM, .limit = customer->limit, .is_backed_up = customer->is_backed_up),
                  session->may_send_until == 0),
        host.bulletin->n_sessions, host.now);
    if (is_leaving() && list_is_empty(&customer->jobs) &&
        evbuffer_get_length(session->outgoing) == 0)
        end_session(customer, "its pool is no longer exported");
    return alarm;
}

static int64_t report_load(void)
{
    if (host.now - host.reported_at >= REPORT_INTERVAL || host.reported_as != uplink_id() ||
        host.was_closed != host.pool.is_closed) {
        message_send(EVERY_CALLER, with_load(HEADER(LOAD), true));
        host.reported_at = host.now;
        host.reported_as = uplink_id();
        host.was_closed = host.pool.is_closed;
    }
    host.bulletin->n_running = host.jobs.n_running;
    return host.reported_at + REPORT_INTERVAL;
}

int64_t export_attend(void)
{
    host.now = clock_now();
    look_at_pool();
    if (host.pool.is_closed)
        host.room.size = 0;
    int64_t alarm = uplink_attend();

    answer_ended_jobs();
    alarm =
        clock_earlier(alarm, room_look_at_queue(&host.room, &host.jobs, &host.customers, host.now));
    alarm = clock_earlier(alarm, room_measure(&host.room, &host.jobs, host.pool,
                                              host.bulletin->settings.tasks_per_worker, host.now));
    room_share(&host.room, &host.customers, host.jobs.n_running, host.now);
    for_each_customer(customer) alarm = clock_earlier(alarm, speak_to(customer));
    return clock_earlier(clock_earlier(alarm, report_load()), host.leaves_by);
}

void export_wait(int64_t deadline)
{
    jobs_wait(&host.jobs, uplink_has_news, deadline);
}

void export_wake(void)
{
    jobs_wake(&host.jobs);
}

bool export_is_done(void)
{
    return (is_leaving() && list_is_empty(&host.customers)) || host.now >= host.leaves_by;
}
