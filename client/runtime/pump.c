#include "client/runtime/pump.h"

#include "proto/base/cleanup.h"
#include "proto/base/thread.h"

struct pump {
    struct link *link;
    pthread_t thread;
    size_t n_users; /* under the link's lock */

    pthread_mutex_t lock;
    struct list chores;
    bool has_news;
    bool is_over;
    bool was_lost;
};

static bool is_ready(void *waiter)
{
    struct pump *pump = waiter;

    (void)pthread_mutex_lock(&pump->lock);
    bool ready = pump->has_news || pump->link->is_lost != pump->was_lost;
    list_for_each (struct chore, chore, &pump->chores, link)
        ready |= chore->await(chore);
    (void)pthread_mutex_unlock(&pump->lock);
    return ready;
}

static void *work(void *argument)
{
    struct pump *pump = argument;
    /* It never spins, so its one look arms its chores as well. */
    struct listening listening = {.is_ready = is_ready, .subject = pump, .bell = pump->link->bell};
    struct wait wait = {.listening = &listening};

    (void)pthread_mutex_lock(&pump->lock);
    while (!pump->is_over) {
        pump->has_news = false;
        pump->was_lost = pump->link->is_lost;
        wait.deadline = NEVER;
        listening.bell_bits = bell_bit(BELL_BIT_PUMP);
        list_for_each (struct chore, chore, &pump->chores, link) {
            if (chore->advance(chore, &wait.deadline))
                listening.bell_bits |= chore->bell_bits;
            else
                list_unlink(&chore->link);
        }
        (void)pthread_mutex_unlock(&pump->lock);
        (void)wait_once(&wait);
        (void)pthread_mutex_lock(&pump->lock);
    }
    (void)pthread_mutex_unlock(&pump->lock);
    return NULL;
}

static tp_status start(struct link *link)
{
    AUTO(free) struct pump *pump = malloc(sizeof *pump);

    if (!pump)
        return error_no_memory();
    *pump = (struct pump){.link = link, .lock = PTHREAD_MUTEX_INITIALIZER};
    list_init(&pump->chores);
    tp_status status = thread_start_quiet(&pump->thread, work, pump);
    if (status == TP_OK)
        link->pump = STEAL(pump);
    return status;
}

/* Gives up the pump's lock. */
static void tell(struct pump *pump)
{
    pump->has_news = true;
    (void)pthread_mutex_unlock(&pump->lock);
    link_ring(pump->link, bell_bit(BELL_BIT_PUMP));
}

tp_status pump_engage(struct link *link, struct chore *chore)
{
    tp_status status = TP_OK;

    (void)pthread_mutex_lock(&link->lock);
    if (!chore->pump && (link->pump || (status = start(link)) == TP_OK)) {
        chore->pump = link->pump;
        chore->pump->n_users++;
    }
    (void)pthread_mutex_unlock(&link->lock);
    if (status != TP_OK)
        return status;
    (void)pthread_mutex_lock(&chore->pump->lock);
    list_move(&chore->pump->chores, &chore->link);
    tell(chore->pump);
    return TP_OK;
}

void pump_dismiss(struct link *link, struct chore *chore)
{
    struct pump *pump = chore->pump;

    if (!pump)
        return;
    (void)pthread_mutex_lock(&pump->lock);
    list_unlink(&chore->link);
    (void)pthread_mutex_unlock(&pump->lock);

    (void)pthread_mutex_lock(&link->lock);
    bool is_last = --pump->n_users == 0;
    if (is_last)
        link->pump = NULL;
    (void)pthread_mutex_unlock(&link->lock);
    if (!is_last)
        return;
    (void)pthread_mutex_lock(&pump->lock);
    pump->is_over = true;
    tell(pump);
    (void)pthread_join(pump->thread, NULL);
    free(pump);
}
