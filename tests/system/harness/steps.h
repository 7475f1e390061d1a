/* Killing a program at a chosen point inside a call, by tracing it. */
#pragma once

#include "tests/system/harness/actors.h"

/* In the role of a victim: all that follows happens a step at a time. */
void begin_steps(void);

/* Starts a program, and returns once it has got that far. Later actors are threads. */
struct actor *start_victim(actor_role *role, const struct props *props);

/* These let it go on until it has changed the shared memory that the test has mapped, or entered or
 * left a system call, so many times. They kill it there, or once its role has returned, and tell
 * whether it was the former. */
bool kill_after_stores(struct actor *actor, int count);
bool kill_after_system_calls(struct actor *actor, int count);

/* The same, but it lives, and can be let go. */
bool pause_after_stores(struct actor *actor, int count);
/* At the door of the system call in which it would sleep on a bell. */
void pause_before_sleep(struct actor *actor);
void resume_victim(struct actor *actor);
