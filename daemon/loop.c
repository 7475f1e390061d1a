/* Two things that libevent does not do for us.
 *
 * Whoever lets go of a socket last waits while it lingers, for as long as its maker likes. A peer
 * can leave that to us in any close or receive, also of a socket in which it has queued another.
 * A signal ends the wait, so an alarm ticks during each turn of the loop, and at no other time.
 *
 * Setting a timer can fail for lack of memory, when nothing can be done about it. So room for that
 * is made with the event. */
#include "daemon/loop.h"

#include <signal.h>
#include <sys/time.h>

#include "proto/base/cleanup.h"

enum {
    TICK_US = 1000,
    FEWEST_PLACES = 16,
};

struct errand {
    event_callback_fn callback;
    void *argument;
};

static bool is_ticking;
static size_t n_events;
static size_t n_places; /* in libevent's heap of timers, which never shrinks */

static void set_ticking(bool wanted)
{
    const struct timeval tick = {.tv_usec = wanted ? TICK_US : 0};

    if (is_ticking != wanted)
        (void)setitimer(ITIMER_REAL, &(struct itimerval){tick, tick}, NULL);
    is_ticking = wanted;
}

bool loop_pause_tick(void)
{
    bool was_ticking = is_ticking;

    set_ticking(false);
    return was_ticking;
}

void loop_resume_tick_at(const bool *was_ticking)
{
    int saved_errno = errno;

    set_ticking(*was_ticking);
    errno = saved_errno;
}

static void on_tick(int signal)
{
    (void)signal;
}

static void on_event(evutil_socket_t fd, short what, void *argument)
{
    const struct errand *errand = argument;

    set_ticking(true);
    errand->callback(fd, what, errand->argument);
}

static bool make_places(struct event_base *base, size_t count)
{
    size_t size = event_get_struct_event_size();
    AUTO(free) char *holders = calloc(count, size);
    size_t n_held = 0;

    for (; holders && n_held < count; n_held++) {
        struct event *holder = (void *)(holders + n_held * size);
        if (evtimer_assign(holder, base, on_event, NULL) < 0 ||
            event_add(holder, &(struct timeval){.tv_sec = 1}) < 0)
            break;
    }
    for (size_t i = 0; i < n_held; i++)
        (void)event_del((void *)(holders + i * size));
    if (n_held == count)
        n_places = count;
    return n_held == count;
}

struct event *loop_new_event(struct event_base *base, int fd, short what,
                             event_callback_fn callback, void *argument)
{
    if (n_events == n_places && !make_places(base, 2 * n_places + FEWEST_PLACES))
        return NULL;
    AUTO(free) struct errand *errand = malloc(sizeof *errand);
    struct event *event = errand ? event_new(base, fd, what, on_event, errand) : NULL;

    if (!event)
        return NULL;
    *STEAL(errand) = (struct errand){callback, argument};
    n_events++;
    return event;
}

tp_status loop_watch(struct event_base *base, int fd, short what, event_callback_fn callback,
                     void *argument, struct event **event)
{
    *event = loop_new_event(base, fd, (short)(what | EV_PERSIST), callback, argument);
    if (!*event || event_add(*event, NULL) < 0)
        return error_system(TP_RESOURCE_EXHAUSTED, "the supervisor cannot watch a descriptor");
    return TP_OK;
}

void loop_forget(struct event **event)
{
    if (!*event)
        return;
    free(event_get_callback_arg(*event));
    event_free(STEAL(*event));
    n_events--;
}

void loop_set_timer(struct event *timer, int64_t instant)
{
    if (instant == NEVER) {
        (void)event_del(timer);
        return;
    }
    (void)event_base_update_cache_time(event_get_base(timer));
    int64_t left = instant - clock_now();
    int64_t microseconds = left > 0 ? left / MICROSECOND + 1 : 0;
    struct timeval delay = {.tv_sec = microseconds / 1000000, .tv_usec = microseconds % 1000000};
    (void)event_add(timer, &delay);
}

tp_status loop_run(struct event_base *base)
{
    int outcome;

    (void)sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_tick, .sa_flags = SA_RESTART},
                    NULL);
    do {
        outcome = event_base_loop(base, EVLOOP_ONCE);
        set_ticking(false);
    } while (outcome == 0 && !event_base_got_break(base));
    return outcome < 0 ? error_system(TP_INTERNAL_ERROR, "the event loop failed") : TP_OK;
}
