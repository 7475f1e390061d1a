/* Daemons of the trial's own. Every failure is fatal. */
#pragma once

#include <sys/types.h>

/* Returns once it listens, with the path of its socket. */
const char *daemon_start(const char *configuration, ...) __attribute__((format(printf, 1, 2)));

/* The first one's. */
pid_t daemon_pid(void);

/* Stops them all. */
void daemon_stop(void);

/* For a pool's workers. */
const char *own_program(void);
