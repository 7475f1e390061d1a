#include "tests/fault/steps/hook.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "proto/base/step.h"

static struct trap *mapped;

static void map_trap(void)
{
    mapped = map_scratch("trap", sizeof *mapped);
}

struct trap *trap(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, map_trap);
    return mapped;
}

static bool is_caught(struct trap *set, const char *name)
{
    return set->n_arrivals > 0 && strcmp(set->snare.step, name) == 0 &&
           (set->snare.pid == getpid() || set->snare.parent == getppid()) &&
           atomic_fetch_sub(&set->n_arrivals, 1) == 1;
}

void step_reach(const char *name)
{
    int saved_errno = errno;

    if (is_caught(trap(), name)) {
        word_add(&trap()->caught, getpid());
        /* Unlike kill, it does not return while another thread is yet to take the signal. */
        (void)raise(SIGSTOP);
    }
    errno = saved_errno;
}
