/* The test's own processes. A test is a subreaper, so all that it starts stays among its
 * descendants, and those are all that it ever signals. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

struct pids {
    size_t count;
    pid_t pids[256];
};

/* Zombies count. */
struct pids children_of(pid_t parent);
struct pids descendants(void);
bool is_descendant(pid_t pid, pid_t ancestor);

/* False for a zombie. */
bool is_alive(pid_t pid);
bool all_are_dead(const struct pids *processes);

/* Also takes the number of a thread. */
bool is_asleep(pid_t pid);

void signal_descendant(pid_t pid, int signal_number);
void stop_descendant(pid_t pid);

/* Reaps what has ended, and tells whether that was all. */
bool reap_all(void);
void kill_descendants(void);

/* Returns once no descendant has run at all for this long. */
void await_stillness(int64_t ms);

/* Sets the soft limit, and gives the old one. */
size_t limit_descriptors(pid_t pid, size_t allowed);

size_t count_descriptors(pid_t pid);
size_t count_threads(pid_t pid);
size_t count_mappings(pid_t pid, const char *name_part);

/* A number from /proc/PID/status, such as "RssAnon" in KiB. */
int64_t status_field(pid_t pid, const char *name);

/* Runs a function in a forked child, and fails the test if it fails there. */
void run_in_child(void (*function)(void));

/* Returns once a forked child has run the function, if any. The child stays until it is killed. */
pid_t fork_lingering(void (*function)(void));

/* Starts a program with its stdout and stderr in a new file. */
pid_t spawn_logged(const char *const *arguments, const char *log_path);

/* Waits, and gives the exit status or 128 plus the signal. */
int exit_status_of(pid_t child);
