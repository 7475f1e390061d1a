/* Signals for processes that come and go. Each is sent through a pidfd that was opened while the
 * process was known to be the test's descendant, so it never reaches an heir of the number. */
#pragma once

#include "tests/fault/ledger.h"

struct victim {
    pid_t pid;
    int pidfd; /* -1 for nobody */
};

/* `parent` is a descendant of the test's, or has been one. */
struct victim pick_child(pid_t parent, unsigned *seed);
struct victim pick_process(pid_t pid);

/* These give up the victim, and tell whether there was one. The first notes it in the ledger. */
bool kill_victim(struct victim victim);
bool resume_victim(struct victim victim);

/* It spares a supervisor's child that has yet to exec: the supervisor waits for that in vfork, so
 * this would be to stop the supervisor. */
bool stop_victim(struct victim victim);
