/* A blocking connection to a server, for clients that speak its protocol themselves. What is sent
 * gathers until a read would wait, so every subject batches alike. Every failure is fatal. */
#pragma once

#include <stddef.h>
#include <sys/socket.h>

/* Each process has one. This waits until the server, a helper, listens. */
void line_connect(const void *address, socklen_t size);
void line_close(void);

/* A port on the loopback interface, which stays ours until the trial ends. */
const char *line_reserve_port(void);
void line_connect_to_port(void);

/* Starts a server that Debian keeps in /usr/sbin, or that bootstrap has unpacked. */
void line_start_server(const char *const *arguments);

/* Room for so many bytes, which the caller fills. */
void *line_append(size_t size);
void line_send(const void *bytes, size_t size);

/* These are valid until the next. A line comes with a NUL in place of its CRLF. */
char *line_take(size_t size);
char *line_take_line(void);
