/* Starting operations, keeping them going, and handing them over. */
#include <sys/param.h>

#include "client/endpoint/block.h"
#include "client/endpoint/operation.h"

static void lock(struct agenda *agenda)
{
    (void)pthread_mutex_lock(&agenda->lock);
}

static void unlock(struct agenda *agenda)
{
    (void)pthread_mutex_unlock(&agenda->lock);
}

static enum side side_of(const tp_operation *operation)
{
    return operation->kind == OPERATION_WRITE ? SIDE_WRITE : SIDE_READ;
}

static bool has_ended(const tp_operation *operation)
{
    return tp_completion_state(&operation->completion) != TP_STATE_NONE;
}

static bool has_waiting(const struct agenda *agenda)
{
    return !list_is_empty(&agenda->waiting[SIDE_READ]) ||
           !list_is_empty(&agenda->waiting[SIDE_WRITE]);
}

static void end(tp_operation *operation, tp_status status)
{
    struct agenda *agenda = operation->agenda;
    const struct hold *hold = &agenda->endpoint->hold;

    operation_complete(operation, status);
    list_move(&agenda->ready, &operation->queue_link);
    atomic_fetch_add(&agenda->n_ended, 1);
    if (agenda->is_watched)
        hold_ring(hold);
    agenda->is_watched = false;
}

static void step_side(struct agenda *agenda, enum side side)
{
    list_for_each (tp_operation, operation, &agenda->waiting[side], queue_link) {
        tp_status status = operation_step(operation, &agenda->obstacles[side]);
        if (status == TP_WOULD_BLOCK)
            return;
        end(operation, status);
    }
}

static void expire(struct agenda *agenda)
{
    int64_t now = clock_now();

    agenda->first_deadline = NEVER;
    for (enum side side = SIDE_READ; side <= SIDE_WRITE; side++) {
        list_for_each (tp_operation, operation, &agenda->waiting[side], queue_link) {
            if (operation->deadline <= now)
                end(operation, TP_TIMEOUT);
            else
                agenda->first_deadline = clock_earlier(agenda->first_deadline, operation->deadline);
        }
    }
}

/* Where the first of a side ends by other means, the next inherits its obstacle: both wait for a
 * byte. */
static void advance(struct agenda *agenda)
{
    step_side(agenda, SIDE_WRITE);
    step_side(agenda, SIDE_READ);
    if (clock_has_passed(agenda->first_deadline))
        expire(agenda);
}

static bool advance_chore(struct chore *chore, int64_t *deadline)
{
    struct agenda *agenda = container_of(chore, struct agenda, chore);

    lock(agenda);
    advance(agenda);
    bool goes_on = has_waiting(agenda);
    if (goes_on)
        *deadline = clock_earlier(*deadline, agenda->first_deadline);
    unlock(agenda);
    return goes_on;
}

static bool await_chore(struct chore *chore)
{
    struct agenda *agenda = container_of(chore, struct agenda, chore);
    bool has_changed = false;

    lock(agenda);
    for (enum side side = SIDE_READ; side <= SIDE_WRITE; side++) {
        if (list_is_empty(&agenda->waiting[side]))
            continue;
        obstacle_await(agenda->endpoint, &agenda->obstacles[side]);
        atomic_thread_fence(memory_order_seq_cst);
        has_changed |= obstacle_has_changed(agenda->endpoint, &agenda->obstacles[side]);
    }
    unlock(agenda);
    return has_changed;
}

static struct agenda *agenda_of(tp_endpoint *endpoint)
{
    struct agenda *known = atomic_load(&endpoint->agenda);
    struct agenda *agenda = known ? NULL : malloc(sizeof *agenda);

    if (!agenda)
        return known;
    *agenda = (struct agenda){.endpoint = endpoint,
                              .chore = {.bell_bits = endpoint->hold.bell_bits,
                                        .advance = advance_chore,
                                        .await = await_chore},
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .first_deadline = NEVER};
    list_init(&agenda->chore.link);
    list_init(&agenda->all);
    list_init(&agenda->waiting[SIDE_READ]);
    list_init(&agenda->waiting[SIDE_WRITE]);
    list_init(&agenda->ready);
    if (atomic_compare_exchange_strong(&endpoint->agenda, &known, agenda))
        return agenda;
    free(agenda);
    return known;
}

static void operation_free(tp_operation *operation)
{
    list_unlink(&operation->queue_link);
    list_unlink(&operation->link);
    atomic_fetch_sub(&operation->agenda->n_operations, 1);
    tp_value_free(operation->completion.details);
    free(operation->completion.message);
    free(operation->owned);
    free(operation);
}

void agenda_cancel(struct agenda *agenda)
{
    if (!agenda)
        return;
    lock(agenda);
    for (enum side side = SIDE_READ; side <= SIDE_WRITE; side++)
        list_for_each (tp_operation, operation, &agenda->waiting[side], queue_link)
            end(operation, TP_INTERRUPTED);
    unlock(agenda);
}

void agenda_free(struct agenda *agenda)
{
    if (!agenda)
        return;
    pump_dismiss(agenda->endpoint->hold.link, &agenda->chore);
    list_for_each (tp_operation, operation, &agenda->all, link)
        operation_free(operation);
    free(agenda);
}

/* The caller's bytes are good only until the start returns. */
static tp_status keep_the_rest(tp_operation *operation)
{
    struct transfer *transfer = &operation->transfer;
    size_t size = transfer->size - transfer->n_done;

    operation->owned = malloc(size + 1);
    if (!operation->owned)
        return error_no_memory();
    memcpy(operation->owned, transfer->bytes + transfer->n_done, size);
    operation->n_written_before = transfer->n_done;
    *transfer = (struct transfer){operation->owned, size, 0};
    return TP_WOULD_BLOCK;
}

/* True if it has to wait. */
static bool begin(struct agenda *agenda, tp_operation *operation)
{
    enum side side = side_of(operation);
    bool is_empty_write = side == SIDE_WRITE && operation->transfer.size == 0;
    tp_status status = is_empty_write ? TP_OK : TP_WOULD_BLOCK;

    advance(agenda);
    list_append(&agenda->all, &operation->link);
    if (list_is_empty(&agenda->waiting[side]))
        status = operation_step(operation, &agenda->obstacles[side]);
    if (status == TP_WOULD_BLOCK && !operation->is_poll && side == SIDE_WRITE)
        status = keep_the_rest(operation);
    if (status != TP_WOULD_BLOCK || operation->is_poll) {
        end(operation, status);
        return false;
    }
    list_append(&agenda->waiting[side], &operation->queue_link);
    agenda->first_deadline = clock_earlier(agenda->first_deadline, operation->deadline);
    return true;
}

static tp_status start(tp_endpoint *endpoint, tp_operation wanted, int64_t timeout_ms,
                       tp_operation **started)
{
    tp_status status = started ? adapter_check(endpoint, side_right(side_of(&wanted)), timeout_ms)
                               : error_null("the place for the operation");

    if (status != TP_OK)
        return status;
    struct agenda *agenda = wanted.agenda = agenda_of(endpoint);
    if (agenda && atomic_load(&agenda->n_operations) >= TP_MAX_OPERATIONS)
        return error_set(TP_RESOURCE_EXHAUSTED,
                         "an adapter has at most %d operations: release those that have ended",
                         TP_MAX_OPERATIONS);
    tp_operation *operation = agenda ? malloc(sizeof *operation) : NULL;
    if (!operation)
        return error_no_memory();
    atomic_fetch_add(&agenda->n_operations, 1);
    *operation = wanted;
    list_init(&operation->queue_link);
    operation->is_poll = timeout_ms == 0;
    operation->deadline = clock_after_ms(timeout_ms);
    *started = operation;

    lock(agenda);
    bool waits = begin(agenda, operation);
    unlock(agenda);
    if (waits && (status = pump_engage(endpoint->hold.link, &agenda->chore)) != TP_OK) {
        lock(agenda);
        if (!has_ended(operation))
            end(operation, status);
        unlock(agenda);
    }
    return TP_OK;
}

static tp_status start_reading(tp_endpoint *endpoint, enum operation_kind kind, size_t most,
                               int64_t timeout_ms, tp_operation **operation)
{
    if (most < 1 || most > TP_MAX_ENDPOINT_CAPACITY)
        return error_set(TP_INVALID_ARGUMENT, "a read is of 1 to %d bytes, not %zu",
                         TP_MAX_ENDPOINT_CAPACITY, most);
    return start(endpoint, (tp_operation){.kind = kind, .most = MIN(most, VALUE_MAX_PAYLOAD)},
                 timeout_ms, operation);
}

tp_status tp_endpoint_start_read(tp_endpoint *endpoint, size_t most, int64_t timeout_ms,
                                 tp_operation **operation)
{
    return start_reading(endpoint, OPERATION_READ, most, timeout_ms, operation);
}

tp_status tp_endpoint_start_drain(tp_endpoint *endpoint, size_t most, int64_t timeout_ms,
                                  tp_operation **operation)
{
    return start_reading(endpoint, OPERATION_DRAIN, most, timeout_ms, operation);
}

tp_status tp_endpoint_start_write(tp_endpoint *endpoint, const void *bytes, size_t size,
                                  int64_t timeout_ms, tp_operation **operation)
{
    if (!bytes && size > 0)
        return error_null("the source");
    return start(endpoint,
                 (tp_operation){.kind = OPERATION_WRITE, .transfer = {(uint8_t *)bytes, size, 0}},
                 timeout_ms, operation);
}

/* A wait for one operation, or with none given for the next to end. */
struct watcher {
    struct agenda *agenda;
    tp_operation *operation;
};

static tp_status watch_step(tp_endpoint *endpoint, void *job, struct obstacle *obstacle)
{
    struct watcher *watcher = job;
    struct agenda *agenda = watcher->agenda;
    tp_status status = TP_WOULD_BLOCK;

    lock(agenda);
    advance(agenda);
    if (!watcher->operation && !list_is_empty(&agenda->ready))
        watcher->operation = container_of(agenda->ready.next, tp_operation, queue_link);
    if (watcher->operation && has_ended(watcher->operation)) {
        list_unlink(&watcher->operation->queue_link);
        status = TP_OK;
    } else if (!has_waiting(agenda)) {
        status =
            error_literal(TP_NOTHING_OUTSTANDING, "the adapter has no operation left to hand over");
    } else if (obstacle->may_pause) {
        agenda->is_watched = true;
    }
    *obstacle = (struct obstacle){.may_pause = obstacle->may_pause,
                                  .awaited = AWAIT_OWN_PROCESS,
                                  .word = &agenda->n_ended,
                                  .seen = atomic_load(&agenda->n_ended),
                                  .state = atomic_load(&endpoint->header->state)};
    unlock(agenda);
    return status;
}

tp_status tp_endpoint_next(tp_endpoint *endpoint, int64_t wait_ms, tp_operation **operation)
{
    tp_status status =
        operation ? adapter_check(endpoint, 0, wait_ms) : error_null("the place for the operation");

    if (status != TP_OK)
        return status;
    struct watcher watcher = {.agenda = agenda_of(endpoint)};
    status = watcher.agenda ? block_until_done(endpoint, wait_ms, watch_step, &watcher)
                            : error_no_memory();
    if (status == TP_OK)
        *operation = watcher.operation;
    return status;
}

static tp_status check(const tp_operation *operation, int64_t wait_ms)
{
    return operation ? adapter_check(operation->agenda->endpoint, 0, wait_ms)
                     : error_null("the operation");
}

tp_status tp_operation_wait(tp_operation *operation, int64_t wait_ms,
                            const tp_completion **completion)
{
    tp_status status = check(operation, wait_ms);

    if (status == TP_OK)
        status = block_until_done(operation->agenda->endpoint, wait_ms, watch_step,
                                  &(struct watcher){operation->agenda, operation});
    if (completion)
        *completion = status == TP_OK ? &operation->completion : &completion_none;
    return status;
}

tp_status tp_operation_cancel(tp_operation *operation)
{
    tp_status status = check(operation, 0);

    if (status != TP_OK)
        return status;
    lock(operation->agenda);
    if (has_ended(operation))
        status = error_literal(TP_ALREADY_TERMINAL, "the operation has ended already");
    else
        end(operation, TP_INTERRUPTED);
    unlock(operation->agenda);
    return status;
}

tp_status tp_operation_release(tp_operation *operation)
{
    tp_status status = check(operation, 0);

    if (status != TP_OK)
        return status;
    struct agenda *agenda = operation->agenda;
    lock(agenda);
    if (has_ended(operation))
        operation_free(operation);
    else
        status =
            error_literal(TP_WOULD_BLOCK, "the operation has not ended: wait for it, or cancel it");
    unlock(agenda);
    return status;
}

void tp_operation_set_user_data(tp_operation *operation, void *user_data)
{
    if (operation)
        operation->user_data = user_data;
}

void *tp_operation_user_data(const tp_operation *operation)
{
    return operation ? operation->user_data : NULL;
}
