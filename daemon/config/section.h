/* The three kinds of section, and their keys. */
#pragma once

#include "daemon/config/config.h"
#include "daemon/config/value.h"

/* What has been read so far. */
struct draft {
    struct config *config;
    struct pool_config *pool;     /* the last, while its section lasts */
    const char *directory;        /* the file's, which relative paths start from */
    struct bridge_settings *nats; /* what all bridges share, from [nats] on */
    struct identity *nats_user;
};

struct key {
    const char *name;
    enum shape shape;
    bool repeats;
    /* Called for each item of the value. */
    tp_status (*set)(struct draft *draft, const char *key, const char *item);
};

/* The keys, for an index from 0 on; then one with no name. */
struct key daemon_key(size_t index);
struct key pool_key(size_t index);
struct key nats_key(size_t index);

bool pool_key_suits_remote(const char *name);

tp_status pool_begin(struct draft *draft, const char *name);

/* Fills in the defaults, and checks what no one key shows. */
tp_status pool_finish(struct draft *draft);

tp_status draft_path(const struct draft *draft, const char *text, char **absolute);

/* Leaves NULL for the daemon's own. */
tp_status draft_user(const char *key, const char *name, struct identity **user);

tp_status nats_begin(struct draft *draft);
tp_status nats_finish(struct draft *draft);

/* The keys `export` and `remote`. Once the file has been read, the pool gets the rest. */
tp_status nats_set_subject(struct draft *draft, const char *key, const char *item);
tp_status nats_equip(const struct draft *draft, struct pool_config *pool);

bool order_has_code(const Control__OpenPool *order);
bool order_has_variable(const Control__OpenPool *order, const char *name);
tp_status order_add_variable(Control__OpenPool *order, const char *name, const char *value);
