#include "client/runtime/switchboard.h"

#include "proto/base/cleanup.h"

/* NOLINTNEXTLINE(readability-non-const-parameter): other chores set it. */
static bool advance(struct chore *chore, int64_t *deadline)
{
    (void)deadline;
    switchboard_dispatch(container_of(chore, struct switchboard, chore));
    return true;
}

static bool await(struct chore *chore)
{
    return switchboard_has_calls(container_of(chore, struct switchboard, chore));
}

static tp_status make(struct link *link, int bells, uint32_t address)
{
    AUTO(free) struct switchboard *switchboard = malloc(sizeof *switchboard);

    if (!switchboard)
        return error_no_memory();
    *switchboard = (struct switchboard){.link = link,
                                        .chore = {.advance = advance, .await = await},
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
    tp_status status = memory_map(&switchboard->bells, bells, 0, BELLS_SIZE, true);
    if (status != TP_OK)
        return status;
    switchboard->bell = bells_at(switchboard->bells.bytes, address);
    list_init(&switchboard->chore.link);
    for (size_t i = 0; i < N_EXTENSIONS; i++) {
        list_init(&switchboard->extensions[i]);
        switchboard->calls[i] = tally_read(&switchboard->bell->calls[i]);
    }
    switchboard->any_call = tally_read(&switchboard->bell->any_call);
    link->bell = &switchboard->bell->rings;
    link->switchboard = STEAL(switchboard);
    return TP_OK;
}

tp_status switchboard_open(struct link *link, int bells, uint32_t address)
{
    (void)pthread_mutex_lock(&link->lock);
    tp_status status = link->switchboard ? TP_OK : make(link, bells, address);
    (void)pthread_mutex_unlock(&link->lock);
    return status;
}

void switchboard_free(struct switchboard *switchboard)
{
    if (!switchboard)
        return;
    pump_dismiss(switchboard->link, &switchboard->chore);
    memory_unmap(&switchboard->bells);
    free(switchboard);
}

void switchboard_subscribe(struct switchboard *switchboard, uint32_t address,
                           struct subscriber *subscriber)
{
    (void)pthread_mutex_lock(&switchboard->lock);
    list_append(&switchboard->extensions[address % N_EXTENSIONS], &subscriber->link);
    (void)pthread_mutex_unlock(&switchboard->lock);
}

void switchboard_unsubscribe(struct switchboard *switchboard, struct subscriber *subscriber)
{
    (void)pthread_mutex_lock(&switchboard->lock);
    list_unlink(&subscriber->link);
    (void)pthread_mutex_unlock(&switchboard->lock);
}

void switchboard_dispatch(struct switchboard *switchboard)
{
    (void)pthread_mutex_lock(&switchboard->lock);
    uint32_t any_call = tally_read(&switchboard->bell->any_call);
    bool is_lost = switchboard->link->is_lost;
    bool is_for_all = is_lost != switchboard->was_lost;

    for (size_t i = 0; i < N_EXTENSIONS; i++) {
        uint32_t calls = atomic_load_explicit(&switchboard->bell->calls[i], memory_order_acquire);
        if (calls == switchboard->calls[i] && !is_for_all)
            continue;
        switchboard->calls[i] = tally_read(&switchboard->bell->calls[i]);
        list_for_each (struct subscriber, subscriber, &switchboard->extensions[i], link)
            subscriber->hear(subscriber);
    }
    /* Last, so that whoever finds no calls left knows that they have been heard. */
    switchboard->was_lost = is_lost;
    atomic_store(&switchboard->any_call, any_call);
    (void)pthread_mutex_unlock(&switchboard->lock);
}

tp_status switchboard_relay(struct switchboard *switchboard, uint32_t bits)
{
    if ((bits & ~atomic_load(&switchboard->relayed_bits)) == 0)
        return TP_OK;
    atomic_fetch_or(&switchboard->chore.bell_bits, bits);
    tp_status status = pump_engage(switchboard->link, &switchboard->chore);
    if (status == TP_OK)
        atomic_fetch_or(&switchboard->relayed_bits, bits);
    return status;
}
