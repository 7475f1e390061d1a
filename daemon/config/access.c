#include "daemon/config/access.h"

#include <grp.h>
#include <pwd.h>
#include <string.h>
#include <sys/socket.h>

#include "client/limits/parse.h"
#include "proto/base/cleanup.h"
#include "proto/base/error.h"

/* A number needs no account: a container's users often have none. */
static tp_status read_number(const char *kind, const char *name, id_t *id)
{
    uint64_t number;

    if (parse_count(kind, name, 0, (id_t)-2, &number) != TP_OK)
        return error_set(TP_INVALID_ARGUMENT, "there is no %s '%s'", kind, name);
    *id = (id_t)number;
    return TP_OK;
}

static tp_status find_user(const char *name, uid_t *uid)
{
    const struct passwd *account = getpwnam(name);

    if (!account)
        return read_number("user", name, uid);
    *uid = account->pw_uid;
    return TP_OK;
}

tp_status access_find_group(const char *name, gid_t *gid)
{
    const struct group *group = getgrnam(name);

    if (!group)
        return read_number("group", name, gid);
    *gid = group->gr_gid;
    return TP_OK;
}

tp_status access_add(struct access *access, const char *word)
{
    struct grant grant = {.kind = word[0] == '@' ? GRANT_GROUP : GRANT_USER};
    tp_status status = TP_OK;

    if (strcmp(word, "*") == 0)
        grant.kind = GRANT_EVERYBODY;
    else if (grant.kind == GRANT_GROUP)
        status = access_find_group(word + 1, &grant.id);
    else
        status = find_user(word, &grant.id);
    if (status != TP_OK)
        return status;
    struct grant *grown = reallocarray(access->grants, access->count + 1, sizeof *grown);
    if (!grown)
        return error_no_memory();
    grown[access->count++] = grant;
    access->grants = grown;
    return TP_OK;
}

static bool is_member(const struct identity *identity, gid_t gid)
{
    for (size_t i = 0; i < identity->n_groups; i++)
        if (identity->groups[i] == gid)
            return true;
    return identity->gid == gid;
}

bool access_allows(const struct access *access, const struct identity *identity)
{
    for (size_t i = 0; i < access->count; i++) {
        struct grant grant = access->grants[i];
        if (grant.kind == GRANT_EVERYBODY ||
            (grant.kind == GRANT_USER ? grant.id == identity->uid : is_member(identity, grant.id)))
            return true;
    }
    return false;
}

static struct identity *identity_new(uid_t uid, gid_t gid, size_t n_groups)
{
    struct identity *identity = malloc(sizeof *identity + n_groups * sizeof(gid_t));

    if (identity)
        *identity = (struct identity){.uid = uid, .gid = gid, .n_groups = n_groups};
    return identity;
}

struct identity *identity_copy(const struct identity *original)
{
    struct identity *identity = identity_new(original->uid, original->gid, original->n_groups);

    if (identity)
        memcpy(identity->groups, original->groups, original->n_groups * sizeof(gid_t));
    return identity;
}

tp_status identity_of_account(const char *name, struct identity **made)
{
    const struct passwd *account = getpwnam(name);
    int n_groups = 0;
    uid_t uid;

    if (!account && read_number("user", name, &uid) == TP_OK)
        account = getpwuid(uid);
    if (!account)
        return error_set(TP_INVALID_ARGUMENT, "there is no user '%s'", name);
    (void)getgrouplist(account->pw_name, account->pw_gid, NULL, &n_groups);
    AUTO(free)
    struct identity *identity = identity_new(account->pw_uid, account->pw_gid, (size_t)n_groups);
    if (!identity)
        return error_no_memory();
    if (getgrouplist(account->pw_name, account->pw_gid, identity->groups, &n_groups) < 0)
        return error_set(TP_INVALID_ARGUMENT, "cannot list the groups of '%s'", name);
    identity->n_groups = (size_t)n_groups;
    *made = STEAL(identity);
    return TP_OK;
}

tp_status identity_of_peer(int socket, pid_t *pid, struct identity **made)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    socklen_t groups_size = 0;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ||
        (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, NULL, &groups_size) < 0 && errno != ERANGE))
        return error_system(TP_INTERNAL_ERROR, "cannot tell who has connected");
    AUTO(free)
    struct identity *identity = identity_new(peer.uid, peer.gid, groups_size / sizeof(gid_t));
    if (!identity)
        return error_no_memory();
    if (groups_size > 0 &&
        getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, identity->groups, &groups_size) < 0)
        return error_system(TP_INTERNAL_ERROR, "cannot tell the groups of user %u", peer.uid);
    *pid = peer.pid;
    *made = STEAL(identity);
    return TP_OK;
}

bool identity_equals(const struct identity *one, const struct identity *other)
{
    if (!one || !other)
        return one == other;
    return one->uid == other->uid && one->gid == other->gid && one->n_groups == other->n_groups &&
           memcmp(one->groups, other->groups, one->n_groups * sizeof(gid_t)) == 0;
}
