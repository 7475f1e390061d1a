/* Scope-bound clean-up: declare with AUTO, return early, and STEAL what is to be kept. */
#pragma once

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#define AUTO(destructor) __attribute__((cleanup(destructor##_at)))

/* Lets AUTO take a destructor of `type`, which must accept NULL. */
#define DEFINE_CLEANUP(type, destructor)                     \
    static inline void destructor##_at(__typeof__(type) *at) \
    {                                                        \
        destructor(*at);                                     \
    }

#define STEAL(pointer)                          \
    __extension__({                             \
        __typeof__(pointer) stolen = (pointer); \
        (pointer) = NULL;                       \
        stolen;                                 \
    })

#define ARRAY_SIZE(array) (sizeof(array) / sizeof *(array))

#define ALWAYS_INLINE __attribute__((always_inline)) static inline
#define COLD __attribute__((cold, noinline))

/* For a static that is only copied from. Where gcc knows that a large struct is mostly zeros, it
 * clears it with a string instruction, which takes several times as long as the copy. */
#define TEMPLATE __attribute__((used))

static inline void free_at(void *at)
{
    free(*(void **)at);
}

/* Leaves -1 behind, and keeps errno. */
static inline void close_at(int *fd)
{
    int saved_errno = errno;

    if (*fd >= 0)
        (void)close(*fd);
    *fd = -1;
    errno = saved_errno;
}

static inline int steal_fd(int *fd)
{
    int stolen = *fd;

    *fd = -1;
    return stolen;
}
