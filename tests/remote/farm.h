/* Daemons around the test's server. Hosts export a pool whose workers are the test program, and
 * callers have a remote pool on its subject. All share the board, so a test knows what really ran.
 *
 * When a test ends, each daemon that is left must exit cleanly, and must have kept its bridges
 * unless the test has harmed it. */
#pragma once

#include "tests/remote/server.h"

#define FARM_POOL "mill"
#define FARM_SUBJECT "farm.mill"

#define HOST_LOST UNKNOWN("host_lost")
#define NO_HOSTS LOST("no_hosts")

enum {
    /* For a test that waits for one to run out: still far more than any pause under load. */
    SHORT_LEASE_MS = 2500,
    /* What happens within a test's patience is not the work of this one. */
    LONG_LEASE_MS = 10 * PATIENCE_MS,
};

#define DEFINE_FARM_TEST(name, rounds, lease_ms)   \
    static void on_farm_##name(int round);         \
    DEFINE_TEST(name, rounds, open_farm(lease_ms)) \
    {                                              \
        on_farm_##name(round);                     \
        close_farm();                              \
    }                                              \
    static void on_farm_##name(UNUSED int round)

#define FARM_TEST(name) DEFINE_FARM_TEST(name, 1, LONG_LEASE_MS)
#define FARM_TEST_EACH(name, cases) DEFINE_FARM_TEST(name, ARRAY_SIZE(cases), LONG_LEASE_MS)
#define LEASE_TEST(name) DEFINE_FARM_TEST(name, 1, SHORT_LEASE_MS)
#define LEASE_TEST_EACH(name, cases) DEFINE_FARM_TEST(name, ARRAY_SIZE(cases), SHORT_LEASE_MS)

struct node {
    const char *name; /* of its host, and of its files */
    const char *socket;
    const char *url;      /* the server's, unless the test sets another */
    const char *drain;    /* 0, likewise */
    const char *sections; /* of its pools */
    pid_t daemon;         /* 0 while there is none */
    tp_runtime *runtime;
    bool is_harmed;
};

/* Starts the server. */
void open_farm(int lease_ms);
void close_farm(void);

struct node *new_node(const char *name);

/* Returns once it listens. */
void start_node(struct node *node);

/* These take the node's fields anew. */
void reload_node(struct node *node);
void restart_node(struct node *node, int signal_number);

/* Waits for the exit that this signal should bring. */
void end_node(struct node *node, int signal_number);

/* Unless the keys say otherwise, there is the grace period of open_pool. */
const char *export_section(const char *pool, uint32_t workers, const char *keys);
const char *remote_section(const char *pool, const char *keys);

/* These have FARM_POOL, and return once they are connected. */
struct node *start_host(const char *name, uint32_t workers, const char *keys);
struct node *start_caller(const char *name, const char *keys);
struct node *join_farm(struct node *node, const char *sections);

/* The node's own, which lasts until the test ends. */
tp_runtime *runtime_at(struct node *node);
tp_pool *attach_at(struct node *node, const char *pool);

/* A collect-all scope on FARM_POOL. */
tp_scope *scope_at(struct node *node);

/* The job's worker must be alive. */
struct node *host_of(const struct job *job);

/* Holds obedient jobs until one runs on this host, and lets the others end. */
struct job *start_on(struct node *host, tp_scope *scope);
