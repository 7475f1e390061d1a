/* What a node's status says of its links and hosts. */
#pragma once

#include "tests/remote/farm.h"

DEFINE_CLEANUP(tp_admin *, tp_admin_close)

#define ADMIN AUTO(tp_admin_close) tp_admin

tp_admin *admin_of(const struct node *node);

/* Waits until every link is "connected", or every link is "down". */
void await_links(const struct node *node, const char *state);
int64_t count_restarts(const struct node *node);

/* A field of the node's first link. */
int64_t link_number(const struct node *node, const char *name);

/* Waits until there is one. */
pid_t bridge_of(const struct node *node);

/* A field of a host as the caller sees it, or -1 unless it sees it serving. */
int64_t host_number(const struct node *caller, const struct node *host, const char *name);
