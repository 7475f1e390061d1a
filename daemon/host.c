#include "daemon/host.h"

#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "proto/control/confinement.h"

/* Workers inherit our stdin. Holding on to the numbers that a worker's descriptors will have keeps
 * any other descriptor from getting one of them. */
static tp_status tidy_descriptors(int kept)
{
    closefrom(kept >= 0 ? kept + 1 : STDERR_FILENO + 1);
    (void)close(STDIN_FILENO);
    for (int fd = 0; fd <= WORKER_RULESET_FD; fd++) {
        int on_exec = fd > STDERR_FILENO ? O_CLOEXEC : 0;
        if (fcntl(fd, F_SETFD, on_exec ? FD_CLOEXEC : 0) < 0 &&
            open("/dev/null", O_RDWR | on_exec) != fd)
            return error_system(TP_INTERNAL_ERROR, "cannot open /dev/null");
    }
    return TP_OK;
}

/* The last two would stop us, in the background of a terminal. */
static void tidy_signals(void)
{
    sigset_t none;

    (void)sigemptyset(&none);
    (void)sigprocmask(SIG_SETMASK, &none, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    (void)signal(SIGTTOU, SIG_IGN);
    (void)signal(SIGTTIN, SIG_IGN);
}

static struct event_base *new_base(void)
{
    struct event_config *config = event_config_new();
    struct event_base *base = NULL;

    /* By default libevent keeps time by the coarse clock. */
    if (config && event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER |
                                                    EVENT_BASE_FLAG_IGNORE_ENV) == 0)
        base = event_base_new_with_config(config);
    if (config)
        event_config_free(config);
    return base;
}

tp_status host_init(struct host *host, int kept, bool is_quiet)
{
    *host = (struct host){0};
    list_init(&host->pools);
    list_init(&host->exporters);
    history_init(&host->history);
    tp_status status = tidy_descriptors(kept);
    if (status != TP_OK)
        return status;
    tidy_signals();
    (void)getrlimit(RLIMIT_NOFILE, &host->open_files);
    (void)setrlimit(RLIMIT_NOFILE,
                    &(struct rlimit){host->open_files.rlim_max, host->open_files.rlim_max});

    host->base = new_base();
    if (!host->base)
        return error_system(TP_INTERNAL_ERROR, "cannot make an event loop");
    status = log_init(&host->log, host->base, is_quiet);
    return status == TP_OK ? reaper_init(&host->reaper, host->base) : status;
}

void host_deinit(struct host *host)
{
    objects_deinit(&host->objects);
    history_deinit(&host->history);
    reaper_deinit(&host->reaper);
    log_deinit(&host->log);
    users_deinit(&host->users);
    config_free(host->config);
    if (host->base)
        event_base_free(host->base);
}
