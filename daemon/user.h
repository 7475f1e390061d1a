/* The users that have connected, and what each holds. Everything is charged to the user, so more
 * connections gain it nothing. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/customs.h"
#include "daemon/log.h"

struct holdings {
    uint64_t amounts[RESOURCE_COUNT];
    uint64_t descriptors; /* of ours, that those take */
};

/* It lasts as long as the daemon, since what it made can outlast its connections. */
struct user {
    uid_t uid;     /* first, as the key */
    char name[32]; /* for people */
    struct host *host;
    bool is_guest;          /* neither the daemon's owner nor root */
    struct user *sandboxes; /* once it has any */
    struct holdings held;
    struct customs customs;
    struct log_meter meter;
};

struct users {
    void *by_uid; /* a tree */
    struct holdings of_guests;
};

void users_deinit(struct users *users);

/* TP_WRONG_OWNER for one whom the configuration does not let in. */
tp_status users_check(const struct host *host, const struct identity *identity);
tp_status users_find(struct host *host, uid_t uid, struct user **found);

/* The account of the user's sandboxed workers, which is a guest's. */
tp_status user_find_sandboxes(struct user *user, struct user **found);

/* Half of what the other guests leave, so that something is always left for the next. */
uint64_t guests_share(uint64_t total, uint64_t of_guests, uint64_t own);

uint64_t user_quota(const struct user *user, enum resource resource);

/* Past a quota: TP_RESOURCE_EXHAUSTED, with its name. */
tp_status user_charge(struct user *user, enum resource resource, uint64_t amount);
void user_refund(struct user *user, enum resource resource, uint64_t amount);

/* For descriptors that are on their way through. Sets `*charged` to `count`, or refuses. */
tp_status user_recharge_descriptors(struct user *user, uint64_t *charged, uint64_t count);
