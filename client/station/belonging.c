#include "client/station/belonging.h"

#include <errno.h>
#include <pthread.h>

static _Thread_local struct list belongings;
static pthread_key_t key;
static int key_error;

static void let_go_of_all(void *unused)
{
    (void)unused;
    while (!list_is_empty(&belongings)) {
        struct belonging *last = container_of(belongings.next, struct belonging, link);
        last->let_go(last, true);
    }
    belongings = (struct list){0};
}

static void make_key(void)
{
    key_error = pthread_key_create(&key, let_go_of_all);
}

struct list *belongings_of_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (belongings.next)
        return &belongings;
    (void)pthread_once(&once, make_key);
    errno = key_error != 0 ? key_error : pthread_setspecific(key, &belongings);
    if (errno != 0)
        return NULL;
    list_init(&belongings);
    return &belongings;
}
