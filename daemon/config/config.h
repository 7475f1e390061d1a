/* The configuration file, read and checked whole. See taskpool.conf(5). */
#pragma once

#include <sys/stat.h>

#include "daemon/config/access.h"
#include "proto/base/cleanup.h"
#include "proto/bridge/bulletin.h"
#include "proto/control/control.h"

enum {
    LONGEST_POOL_NAME = 63
};

/* What a user can hold. */
enum resource {
    RESOURCE_CONNECTIONS,
    RESOURCE_POOLS,
    RESOURCE_WORKERS,
    RESOURCE_OBJECTS,
    RESOURCE_MEMORY,
    RESOURCE_COUNT
};

#define CONFIG_UNSET UINT64_MAX

/* A [pool NAME]. It never changes, and a reference keeps it past the end of its `config`. */
struct pool_config {
    size_t n_references;
    char name[LONGEST_POOL_NAME + 1];
    /* Its admission is each client's allowance. Its path is absolute, and ends with a NUL. */
    Control__OpenPool *order;
    struct stat file; /* at that path, as it was when we read the configuration */
    char *directory;
    struct identity *user; /* NULL for the daemon's own */
    struct access allowed; /* besides the owner and root */
    int64_t run_limit_ms;  /* 0 for none; less than UINT32_MAX */

    struct bridge_settings *bridge; /* NULL unless it is exported or remote */
    struct identity *bridge_user;   /* an exported pool's; a remote pool's bridge is its worker */
};

struct config {
    char *socket_path;  /* or NULL */
    gid_t socket_group; /* or NO_GROUP */
    struct access allowed;
    uint64_t memory; /* or CONFIG_UNSET */
    int64_t drain_ms;
    uint64_t log_rate;               /* lines a second from one stream; 0 for any number */
    uint64_t quotas[RESOURCE_COUNT]; /* for each user; or CONFIG_UNSET */

    struct pool_config **pools; /* in the file's order */
    size_t n_pools;
    void *pool_names; /* a tree */
};

/* A NULL `path` gives the defaults. A mistake's text begins with "PATH:LINE: ". */
tp_status config_read(const char *path, struct config **made);
void config_free(struct config *config);

DEFINE_CLEANUP(struct config *, config_free)

/* Takes the pool, unless it fails. */
tp_status config_add_pool(struct config *config, struct pool_config *pool);

/* NULL if there is none. */
struct pool_config *config_find_pool(const struct config *config, const char *name);

/* A guest is whoever the daemon's list or any pool's allows. */
bool config_admits(const struct config *config, const struct identity *identity);
bool config_has_guests(const struct config *config);

const char *config_quota_key(enum resource resource);

struct pool_config *pool_config_get(struct pool_config *pool);
void pool_config_put(struct pool_config *pool);

/* Whether they differ in more than the number of workers and who is allowed. A program or module
 * that has been replaced on disk counts. */
bool pool_config_needs_restart(const struct pool_config *old, const struct pool_config *new);

bool pool_config_has_same_bridge(const struct pool_config *one, const struct pool_config *other);

static inline bool pool_config_is_exported(const struct pool_config *pool)
{
    return pool->bridge && pool->bridge->exports;
}

static inline bool pool_config_is_remote(const struct pool_config *pool)
{
    return pool->bridge && !pool->bridge->exports;
}
