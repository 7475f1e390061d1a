#include "daemon/bridge/hosts.h"

static struct host_report *find_row(struct bulletin *bulletin, uint64_t id)
{
    for (struct host_report *host = bulletin->hosts; host < bulletin->hosts + bulletin->n_rows;
         host++)
        if (host->id == id)
            return host;
    return NULL;
}

static struct host_report *add_row(struct bulletin *bulletin, const Bridge__Header *header)
{
    struct host_report *host = find_row(bulletin, NOBODY);
    char name[PRINTABLE_NAME_SIZE];

    if (!host && bulletin->n_rows == MOST_HOSTS_SHOWN)
        return NULL;
    if (!host)
        host = &bulletin->hosts[bulletin->n_rows++];
    *host = (struct host_report){.id = header->sender, .is_closed = true};
    (void)message_text(name, header->name);
    (void)utf8_repair(host->name, sizeof host->name, name, strlen(name));
    return host;
}

void hosts_update(struct host_report *host, const struct message *message)
{
    host->heard_at = message->arrived_at;
    host->places = message->header->places;
    host->running = message->header->running;
    host->is_closed = message->header->is_closed != 0;
}

struct host_report *hosts_note(struct bulletin *bulletin, const struct message *message,
                               bool *is_news)
{
    const Bridge__Header *header = message->header;
    struct host_report *host = find_row(bulletin, header->sender) ?: add_row(bulletin, header);

    *is_news = host && host->is_closed && !header->is_closed;
    if (host)
        hosts_update(host, message);
    return host;
}

void hosts_forget(struct bulletin *bulletin, int64_t instant)
{
    for (struct host_report *host = bulletin->hosts; host < bulletin->hosts + bulletin->n_rows;
         host++)
        if (!host->has_session && host->heard_at < instant)
            host->id = NOBODY;
}

bool hosts_has_untried(const struct bulletin *bulletin)
{
    for (uint32_t i = 0; i < bulletin->n_rows; i++)
        if (bulletin->hosts[i].id != NOBODY && !bulletin->hosts[i].is_closed &&
            !bulletin->hosts[i].has_session)
            return true;
    return false;
}
