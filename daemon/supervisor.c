#include "daemon/supervisor.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "proto/base/cleanup.h"

#include "daemon/exporter.h"
#include "daemon/named.h"

enum {
    DRAIN_LOOK_MS = 10,
    TIME_TO_CLOSE_MS = 30000, /* asked of the manager, for grace periods after the draining */
};

static tp_status read_config(const struct settings *settings, struct config **config)
{
    const char *path = settings->config_path;
    WITHOUT_TICK;

    if (settings->config_may_be_missing && access(path, F_OK) < 0 && errno == ENOENT)
        path = NULL;
    return config_read(path, config);
}

static void apply_config(struct supervisor *supervisor)
{
    const struct settings *settings = &supervisor->settings;
    struct host *host = &supervisor->host;
    uint64_t memory = settings->memory != CONFIG_UNSET ? settings->memory : host->config->memory;

    if (memory == CONFIG_UNSET)
        memory = settings->usual_memory;
    host->objects.budget = (struct budget){.is_known = memory != CONFIG_UNSET, .bytes = memory};
    /* What a private supervisor's workers print is its program's own output. */
    host->log.output_rate = settings->is_private ? 0 : host->config->log_rate;
    if (!supervisor->peers.is_draining) {
        named_apply(&supervisor->peers);
        exporters_apply(&supervisor->peers);
    }
    peers_review_access(&supervisor->peers);
}

static tp_status replace_config(struct supervisor *supervisor)
{
    const struct settings *settings = &supervisor->settings;
    struct host *host = &supervisor->host;
    AUTO(config_free) struct config *config = NULL;

    if (!settings->config_path)
        return error_literal(TP_INVALID_CONFIGURATION, "the daemon was started without --config");
    if (supervisor->peers.is_draining)
        return error_literal(TP_SHUTTING_DOWN, "the supervisor is shutting down");
    tp_status status = read_config(settings, &config);
    if (status != TP_OK)
        return status;
    if (!settings->socket_path && supervisor->listener.owns_path &&
        strcmp(config->socket_path ?: "", host->config->socket_path ?: "") != 0)
        return error_set(TP_INVALID_CONFIGURATION, "%s: only a restart can move the socket",
                         settings->config_path);
    status = listener_set_access(&supervisor->listener, config);
    if (status != TP_OK)
        return status;
    config_free(host->config);
    host->config = STEAL(config);
    apply_config(supervisor);
    return TP_OK;
}

tp_status supervisor_reload(struct supervisor *supervisor)
{
    struct log *log = &supervisor->host.log;
    bool is_serving = !supervisor->peers.is_draining;

    if (is_serving)
        manager_notify(&supervisor->manager, "RELOADING=1\nMONOTONIC_USEC=%" PRId64,
                       clock_now() / MICROSECOND);
    tp_status status = replace_config(supervisor);
    if (status == TP_OK)
        log_own(log, LOG_NOTICE, "reloaded %s", supervisor->settings.config_path);
    else
        log_own(log, LOG_ERR, "not reloaded: %s", tp_last_error());
    if (is_serving)
        manager_notify(&supervisor->manager, "READY=1\nSTATUS=%s",
                       status == TP_OK ? "Serving" : "Serving, but the last reload was refused");
    return status;
}

static void on_drain(evutil_socket_t fd, short what, void *argument)
{
    struct supervisor *supervisor = argument;
    bool has_tasks = peers_have_tasks(&supervisor->peers);

    (void)fd, (void)what;
    if (has_tasks && !clock_has_passed(supervisor->drained_by)) {
        loop_set_timer(supervisor->on_drain,
                       clock_earlier(clock_after_ms(DRAIN_LOOK_MS), supervisor->drained_by));
        return;
    }
    if (has_tasks)
        log_own(&supervisor->host.log, LOG_WARNING, "stopping the tasks that are left");
    peers_shut_down(&supervisor->peers);
}

static int64_t drain_ms_of(const struct supervisor *supervisor)
{
    const struct settings *settings = &supervisor->settings;

    if (settings->is_private)
        return 0;
    return settings->drain_ms >= 0 ? settings->drain_ms : supervisor->host.config->drain_ms;
}

void supervisor_shut_down(struct supervisor *supervisor, const char *occasion)
{
    int64_t drain_ms = supervisor->peers.is_draining ? 0 : drain_ms_of(supervisor);

    if (supervisor->peers.is_shutting_down)
        return;
    listener_close(&supervisor->listener);
    peers_drain(&supervisor->peers);
    exporters_dismiss(&supervisor->host);
    log_own(&supervisor->host.log, LOG_NOTICE, "shutting down on %s; tasks have %.15g s to end",
            occasion, (double)drain_ms / 1000);
    manager_notify(&supervisor->manager,
                   "STOPPING=1\nSTATUS=Draining\nEXTEND_TIMEOUT_USEC=%" PRId64,
                   (drain_ms + TIME_TO_CLOSE_MS) * 1000);
    supervisor->drained_by = clock_after_ms(drain_ms);
    loop_set_timer(supervisor->on_drain, 0);
}

static void on_signal(evutil_socket_t signal, short what, void *argument)
{
    struct supervisor *supervisor = argument;
    char name[16];

    (void)what;
    (void)snprintf(name, sizeof name, "SIG%s", sigabbrev_np(signal));
    if (signal == SIGHUP && supervisor->settings.config_path)
        (void)supervisor_reload(supervisor);
    else
        supervisor_shut_down(supervisor, name);
}

static tp_status watch_signals(struct supervisor *supervisor)
{
    static const int signals[ARRAY_SIZE(supervisor->on_signals)] = {SIGTERM, SIGINT, SIGHUP};
    bool reloads = supervisor->settings.config_path != NULL;
    tp_status status = TP_OK;

    for (size_t i = 0; status == TP_OK && i < ARRAY_SIZE(signals); i++)
        if (signals[i] != SIGHUP || reloads || signal(SIGHUP, SIG_IGN) != SIG_IGN) /* nohup */
            status = loop_watch(supervisor->host.base, signals[i], EV_SIGNAL, on_signal, supervisor,
                                &supervisor->on_signals[i]);
    return status;
}

/* Once it is not watched a signal would kill us, with the last lines of the log unwritten. */
static void block_and_forget_signals(struct supervisor *supervisor)
{
    sigset_t watched;

    (void)sigemptyset(&watched);
    for (size_t i = 0; i < ARRAY_SIZE(supervisor->on_signals); i++) {
        if (!supervisor->on_signals[i])
            continue;
        (void)sigaddset(&watched, event_get_signal(supervisor->on_signals[i]));
        (void)sigprocmask(SIG_BLOCK, &watched, NULL);
        loop_forget(&supervisor->on_signals[i]);
    }
}

static tp_status listen_for_peers(struct supervisor *supervisor)
{
    struct listener *listener = &supervisor->listener;
    const struct config *config = supervisor->host.config;
    tp_status status =
        supervisor->manager.socket >= 0
            ? listener_adopt(listener, &supervisor->peers, supervisor->manager.socket)
            : listener_open(listener, &supervisor->peers,
                            supervisor->settings.socket_path ?: config->socket_path);

    if (status == TP_OK)
        status = listener_set_access(listener, config);
    if (status == TP_OK)
        status = manager_start_watchdog(&supervisor->manager, supervisor->host.base);
    if (status != TP_OK)
        return status;
    apply_config(supervisor);
    log_own(&supervisor->host.log, LOG_NOTICE, "listening on %s", listener->path);
    manager_notify(&supervisor->manager, "READY=1\nSTATUS=Serving");
    return TP_OK;
}

static tp_status serve(struct supervisor *supervisor)
{
    struct event_base *base = supervisor->host.base;

    peers_init(&supervisor->peers, &supervisor->host, supervisor->settings.administer);
    supervisor->on_drain = loop_new_timer(base, on_drain, supervisor);
    tp_status status = supervisor->on_drain ? watch_signals(supervisor) : error_no_memory();
    if (status != TP_OK)
        return status;
    if (supervisor->settings.is_private) {
        supervisor->peers.is_ending = true;
        apply_config(supervisor);
        status = peers_admit(&supervisor->peers, CONTROL_FD);
        if (status == TP_OK && list_is_empty(&supervisor->peers.list))
            return TP_WRONG_OWNER;
    } else {
        status = listen_for_peers(supervisor);
    }
    return status == TP_OK ? loop_run(base) : status;
}

/* Until it has succeeded there is no log. */
static tp_status prepare(struct supervisor *supervisor)
{
    const struct settings *settings = &supervisor->settings;
    /* A private supervisor's environment is its program's, and so is any manager named there. */
    tp_status status =
        settings->is_private || settings->only_checks ? TP_OK : manager_init(&supervisor->manager);

    if (status != TP_OK)
        return status;
    return host_init(&supervisor->host,
                     settings->is_private ? CONTROL_FD : supervisor->manager.socket,
                     settings->is_private);
}

tp_status supervisor_run(const struct settings *settings)
{
    struct supervisor supervisor = {
        .settings = *settings, .listener = {.lock = -1, .socket = -1}, .manager = {.socket = -1}};
    tp_status status = prepare(&supervisor);

    if (status != TP_OK) {
        (void)fprintf(stderr, "taskpoold: %s\n", tp_last_error());
        if (settings->is_private)
            wire_refuse_and_close(CONTROL_FD, status);
        manager_deinit(&supervisor.manager);
        return status;
    }
    status = read_config(settings, &supervisor.host.config);
    if (status == TP_OK && !settings->only_checks)
        status = serve(&supervisor);
    if (status != TP_OK && status != TP_CLOSED)
        log_own(&supervisor.host.log, LOG_ERR, "%s", tp_last_error());
    if (status != TP_OK && settings->is_private && !supervisor.peers.is_ending)
        wire_refuse_and_close(CONTROL_FD, status);

    listener_close(&supervisor.listener);
    block_and_forget_signals(&supervisor);
    loop_forget(&supervisor.on_drain);
    manager_deinit(&supervisor.manager);
    host_deinit(&supervisor.host);
    return status;
}
