/* Preloaded, it makes requests fail as exhaust-shortage.h says. */
#include "tests/fault/exhaust-shortage.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <stdbool.h>
#include <string.h>

#include "proto/control/control.h"

/* NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

static struct shortage *shortage;

__attribute__((constructor)) static void begin(void)
{
    struct shortage *shared = shortage_open();
    const char *name = getenv(WORKER_VARIABLE) ? "worker" : program_invocation_short_name;

    if (strcmp(shared->victim, name) == 0)
        shortage = shared;
}

static bool is_refused(enum want want)
{
    if (!shortage)
        return false;
    uint32_t number = ++shortage->n_requests;
    if (number < shortage->first || number > shortage->last)
        return false;
    shortage->n_refused[want]++;
    errno = want == WANT_THREAD || want == WANT_PROCESS ? EAGAIN : ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return is_refused(WANT_MEMORY) ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return is_refused(WANT_MEMORY) ? NULL : __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    return is_refused(WANT_MEMORY) ? NULL : __libc_realloc(old, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_refused(WANT_MEMORY) ? NULL : __libc_memalign(alignment, size);
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
    return is_refused(WANT_MAPPING) ? MAP_FAILED
                                    : NEXT(mmap64)(address, size, protection, flags, fd, offset);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                   void *argument)
{
    return is_refused(WANT_THREAD) ? errno
                                   : NEXT(pthread_create)(thread, attributes, run, argument);
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const arguments[],
                char *const environment[])
{
    return is_refused(WANT_PROCESS)
               ? errno
               : NEXT(posix_spawn)(pid, path, actions, attributes, arguments, environment);
}

/* The child of a real one would overwrite this function's frame. */
pid_t vfork(void)
{
    return is_refused(WANT_PROCESS) ? -1 : _Fork();
}
/* NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name) */
