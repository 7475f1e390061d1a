/* Users and groups, as the configuration names them and as the kernel reports them. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include <taskpool/status.h>

#define NO_GROUP ((gid_t)-1)

/* One allocation. */
struct identity {
    uid_t uid;
    gid_t gid;
    size_t n_groups;
    gid_t groups[]; /* the supplementary ones */
};

struct grant {
    enum {
        GRANT_USER,
        GRANT_GROUP,
        GRANT_EVERYBODY
    } kind;
    id_t id;
};

struct access {
    struct grant *grants;
    size_t count;
};

/* `word` is a user, a group after '@', or '*'. */
tp_status access_add(struct access *access, const char *word);
bool access_allows(const struct access *access, const struct identity *identity);

/* Each takes a name or a number. */
tp_status access_find_group(const char *name, gid_t *gid);
tp_status identity_of_account(const char *name, struct identity **made);

/* The peer's, from when it connected. `*pid` is 0 for one outside our PID namespace. */
tp_status identity_of_peer(int socket, pid_t *pid, struct identity **made);

/* Either may be NULL. */
bool identity_equals(const struct identity *one, const struct identity *other);

/* NULL without memory. */
struct identity *identity_copy(const struct identity *original);
