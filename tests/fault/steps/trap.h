/* Stopping a process at a step, and learning when the rest have done all that they can. */
#pragma once

#include "tests/system/harness/named.h"

/* The process passes the step so many times, and then stops there. */
void set_trap(const char *step, pid_t pid, int n_passes);
void set_trap_for_child(const char *step, pid_t parent, int n_passes);

/* Gives the process, once it has stopped. The test fails if none gets there. */
pid_t await_trap(void);
bool trap_has_sprung(void);
void resume(pid_t pid);

/* Returns once there has been an instant at which no other thread of the test, and none of its
 * descendants, could run. From there only a timer or the test starts anything. */
void await_calm(void);

/* As children_of, but for zombies. */
struct pids living_children(pid_t parent);

/* As serve_pool, with this program's workers. Gives the scope of its first client. */
tp_scope *serve_own_pool(uint32_t workers, const char *keys);
const char *with_own_program(const char *keys);
