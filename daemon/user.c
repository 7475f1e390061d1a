#include "daemon/user.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>

#include "daemon/host.h"
#include "proto/base/cleanup.h"
#include "proto/lane/lane.h"

static const struct {
    const char *plural;
    uint64_t usual_quota;
    uint64_t descriptors; /* that the daemon keeps for each */
} resources[RESOURCE_COUNT] = {
    [RESOURCE_CONNECTIONS] = {"connections", 16384, 2},
    [RESOURCE_POOLS] = {"pools", 16384, WORKER_DESCRIPTORS},
    [RESOURCE_WORKERS] = {"workers", 16384, 3},
    [RESOURCE_OBJECTS] = {"objects", 262144, 1},
    [RESOURCE_MEMORY] = {"bytes of shared memory", UINT64_MAX, 0},
};

static bool is_guest(uid_t uid)
{
    return uid != geteuid() && uid != getuid() && uid != 0;
}

tp_status users_check(const struct host *host, const struct identity *identity)
{
    if (!is_guest(identity->uid) || config_admits(host->config, identity))
        return TP_OK;
    return error_set(TP_WRONG_OWNER,
                     "this supervisor is user %u's, and does not allow user %u: see allow in "
                     "taskpool.conf(5)",
                     geteuid(), identity->uid);
}

static int by_uid(const void *one, const void *other)
{
    uid_t first = *(const uid_t *)one;
    uid_t second = *(const uid_t *)other;

    return (first > second) - (first < second);
}

static struct user *user_new(struct host *host, uid_t uid, bool is_sandbox)
{
    struct user *user = malloc(sizeof *user);
    char tag[LOG_TAG_SIZE];

    if (!user)
        return NULL;
    *user = (struct user){.uid = uid, .host = host, .is_guest = is_sandbox || is_guest(uid)};
    (void)snprintf(user->name, sizeof user->name, "user %u%s", uid, is_sandbox ? "'s sandbox" : "");
    (void)snprintf(tag, sizeof tag, "%s: ", user->name);
    log_meter_init(&user->meter, tag);
    return user;
}

tp_status users_find(struct host *host, uid_t uid, struct user **found)
{
    struct user **entry = tfind(&uid, &host->users.by_uid, by_uid);

    if (entry) {
        *found = *entry;
        return TP_OK;
    }
    AUTO(free) struct user *user = user_new(host, uid, false);
    if (!user || !tsearch(user, &host->users.by_uid, by_uid))
        return error_no_memory();
    *found = STEAL(user);
    return TP_OK;
}

tp_status user_find_sandboxes(struct user *user, struct user **found)
{
    if (!user->sandboxes && !(user->sandboxes = user_new(user->host, user->uid, true)))
        return error_no_memory();
    *found = user->sandboxes;
    return TP_OK;
}

static void user_free(void *argument)
{
    struct user *user = argument;

    if (user->sandboxes)
        user_free(user->sandboxes);
    customs_deinit(&user->customs);
    free(user);
}

void users_deinit(struct users *users)
{
    tdestroy(STEAL(users->by_uid), user_free);
}

uint64_t guests_share(uint64_t total, uint64_t of_guests, uint64_t own)
{
    return total > of_guests - own ? (total - (of_guests - own)) / 2 : 0;
}

static bool fits(uint64_t held, uint64_t more, uint64_t most)
{
    return more == 0 || (held <= most && more <= most - held);
}

uint64_t user_quota(const struct user *user, enum resource resource)
{
    const struct host *host = user->host;

    if (host->config->quotas[resource] != CONFIG_UNSET)
        return host->config->quotas[resource];
    if (resource == RESOURCE_MEMORY && user->is_guest)
        return guests_share(host->objects.budget.bytes, host->users.of_guests.amounts[resource],
                            user->held.amounts[resource]);
    return resources[resource].usual_quota;
}

static tp_status check_descriptors(const struct user *user, uint64_t more)
{
    const struct host *host = user->host;
    uint64_t share = guests_share(host->open_files.rlim_max, host->users.of_guests.descriptors,
                                  user->held.descriptors);

    if (!user->is_guest || fits(user->held.descriptors, more, share))
        return TP_OK;
    return error_set(TP_RESOURCE_EXHAUSTED,
                     "%s would pass its share of the daemon's open files, which is %" PRIu64,
                     user->name, share);
}

/* Modulo 2^64, so that it also takes away. */
static void add(struct user *user, enum resource resource, uint64_t amount, uint64_t descriptors)
{
    struct holdings *of_guests = &user->host->users.of_guests;

    user->held.amounts[resource] += amount;
    user->held.descriptors += descriptors;
    if (user->is_guest) {
        of_guests->amounts[resource] += amount;
        of_guests->descriptors += descriptors;
    }
}

tp_status user_charge(struct user *user, enum resource resource, uint64_t amount)
{
    uint64_t held = user->held.amounts[resource];
    uint64_t quota = user_quota(user, resource);
    uint64_t descriptors = amount * resources[resource].descriptors;

    if (!fits(held, amount, quota))
        return error_set(TP_RESOURCE_EXHAUSTED,
                         "%s may have %" PRIu64 " %s, has %" PRIu64 ", and asks for %" PRIu64
                         " more: see %s in taskpool.conf(5)",
                         user->name, quota, resources[resource].plural, held, amount,
                         config_quota_key(resource));
    tp_status status = check_descriptors(user, descriptors);
    if (status == TP_OK)
        add(user, resource, amount, descriptors);
    return status;
}

void user_refund(struct user *user, enum resource resource, uint64_t amount)
{
    add(user, resource, -amount, -amount * resources[resource].descriptors);
}

tp_status user_recharge_descriptors(struct user *user, uint64_t *charged, uint64_t count)
{
    tp_status status = count > *charged ? check_descriptors(user, count - *charged) : TP_OK;

    if (status == TP_OK) {
        add(user, RESOURCE_CONNECTIONS, 0, count - *charged);
        *charged = count;
    }
    return status;
}
