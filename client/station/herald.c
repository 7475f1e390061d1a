#include "client/station/herald.h"

#include <poll.h>
#include <sys/socket.h>

#include "proto/base/thread.h"
#include "proto/lane/bell.h"

void sleeper_ring(struct hearer *hearer)
{
    const struct sleeper *sleeper = container_of(hearer, struct sleeper, hearer);

    bell_ring(sleeper->bell, sleeper->bits);
}

void herald_alert(struct station *station)
{
    (void)pthread_mutex_lock(&station->lock);
    list_for_each (struct hearer, hearer, &station->hearers, link)
        hearer->alert(hearer);
    (void)pthread_mutex_unlock(&station->lock);
}

static void *listen_for_stops(void *argument)
{
    struct station *station = argument;
    struct pollfd readable = {.fd = station->supervisor.socket, .events = POLLIN};

    while (poll(&readable, 1, -1) < 0 || station_drain_supervisor(station))
        herald_alert(station);
    return NULL;
}

bool herald_add(struct station *station, struct hearer *hearer)
{
    (void)pthread_mutex_lock(&station->lock);
    list_append(&station->hearers, &hearer->link);
    if (!station->has_herald && !station_is_local(station))
        station->has_herald =
            thread_start_quiet(&station->herald, listen_for_stops, station) == TP_OK;
    bool is_heard = station->has_herald || station_is_local(station);
    (void)pthread_mutex_unlock(&station->lock);
    return is_heard;
}

void herald_remove(struct station *station, struct hearer *hearer)
{
    (void)pthread_mutex_lock(&station->lock);
    list_unlink(&hearer->link);
    (void)pthread_mutex_unlock(&station->lock);
}

void herald_dismiss(struct station *station)
{
    if (!station->has_herald)
        return;
    (void)shutdown(station->supervisor.socket, SHUT_RD);
    (void)pthread_join(station->herald, NULL);
}
