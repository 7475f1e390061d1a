#include "daemon/customs.h"

#include <fcntl.h>

#include "proto/base/cleanup.h"
#include "proto/base/error.h"
#include "proto/base/thread.h"

/* None of these calls reaches the file's driver. */
static bool is_allowed(int fd)
{
    int family;
    socklen_t size = sizeof family;

    if (getsockopt(fd, SOL_SOCKET, SO_DOMAIN, &family, &size) == 0)
        return family == AF_UNIX;
    return (fcntl(fd, F_GETFL) & O_PATH) || fcntl(fd, F_GET_SEALS) >= 0;
}

static void *close_it(void *fd)
{
    (void)close((int)(intptr_t)fd);
    return NULL;
}

static void dispose_of(struct customs *customs, int fd)
{
    void *argument = (void *)(intptr_t)fd;

    if (thread_start_quiet(&customs->closers[customs->n_closers], close_it, argument) == TP_OK)
        customs->n_closers++;
    else
        (void)close_it(argument);
}

tp_status customs_check(struct customs *customs)
{
    for (size_t i = customs->n_closers; i-- > 0;)
        if (pthread_tryjoin_np(customs->closers[i], NULL) == 0)
            customs->closers[i] = customs->closers[--customs->n_closers];
    if (customs->n_closers + MAX_PASSED > ARRAY_SIZE(customs->closers))
        return error_set(TP_RESOURCE_EXHAUSTED,
                         "%zu descriptors that this user has passed are still being closed",
                         customs->n_closers);
    return TP_OK;
}

tp_status customs_screen(void *customs, struct descriptors *passed)
{
    tp_status status = TP_OK;

    for (size_t i = 0; i < passed->count; i++) {
        if (is_allowed(passed->fds[i]))
            continue;
        dispose_of(customs, steal_fd(&passed->fds[i]));
        status = error_literal(TP_INVALID_CONFIGURATION,
                               "a descriptor came that is no Unix socket, shared memory or path");
    }
    return status;
}

void customs_deinit(struct customs *customs)
{
    while (customs->n_closers > 0)
        (void)pthread_detach(customs->closers[--customs->n_closers]);
}
