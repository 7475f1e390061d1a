/* The test's own NATS server, on a port of the loopback interface. */
#pragma once

#include <netinet/in.h>
#include <stdio.h>

#include "tests/system/harness/harness.h"

/* It stays the test's while nothing listens there, so a server can come back to it. */
struct port {
    struct sockaddr_in address;
    int holder;
};

struct port reserve_port(void);
void release_port(struct port *port);
const char *url_of(const struct port *port);

/* -1 if nothing listens. */
int connect_to(const struct port *port);

/* Reads a line of the protocol and, if that announces one, its payload. Gives 0 at the end. */
size_t read_message(FILE *input, char **bytes);

extern struct server {
    struct port port;
    pid_t pid; /* 0 while there is none */
} server;

/* NULL if it is not installed. */
const char *server_program(void);

/* The settings are lines of its configuration. Returns once it listens. */
void start_server(const char *settings);
void kill_server(void);
