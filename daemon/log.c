#include "daemon/log.h"

#include <event2/buffer.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/manager.h"
#include "proto/value/utf8.h"

enum {
    PAUSE_AT = 256 << 10,
    DROP_AT = 16 << 20, /* only the dead, who cannot be paused, can fill it this far */
    PATIENCE_AT_EXIT_MS = 2000,
    EVENT_RATE = 100,
};

static void begin_line(struct log *log, int priority, const char *tag)
{
    if (log->is_journal)
        (void)evbuffer_add_printf(log->backlog, "<%d>%s", priority, tag);
    else
        (void)evbuffer_add_printf(log->backlog, "taskpoold: %s", tag);
}

static void write_backlog(struct log *log, int timeout_ms)
{
    struct pollfd reader = {.fd = log->fd, .events = POLLOUT};

    /* What could not be opened afresh, such as a socket, takes this much once it polls writable. */
    while (evbuffer_get_length(log->backlog) > 0 && poll(&reader, 1, timeout_ms) > 0)
        if (evbuffer_write_atmost(log->backlog, log->fd, PIPE_BUF) < 0 && errno != EAGAIN)
            (void)evbuffer_drain(log->backlog, SIZE_MAX);
}

void log_flush(struct log *log, struct log_source *source)
{
    write_backlog(log, 0);
    size_t backlog = evbuffer_get_length(log->backlog);
    if (backlog < PAUSE_AT && log->n_dropped > 0) {
        begin_line(log, LOG_WARNING, "");
        (void)evbuffer_add_printf(log->backlog, "%zu lines were dropped, unread\n", log->n_dropped);
        log->n_dropped = 0;
    }
    if (evbuffer_get_length(log->backlog) > 0)
        (void)event_add(log->writable, NULL);

    if (backlog < PAUSE_AT) {
        list_for_each (struct log_source, paused, &log->paused, paused_link) {
            list_unlink(&paused->paused_link);
            (void)event_add(paused->readable, NULL);
        }
    } else if (source && list_is_empty(&source->paused_link)) {
        list_append(&log->paused, &source->paused_link);
        (void)event_del(source->readable);
    }
}

static void on_writable(evutil_socket_t fd, short what, void *log)
{
    (void)fd, (void)what;
    log_flush(log, NULL);
}

static void on_second(evutil_socket_t fd, short what, void *argument)
{
    struct log *log = argument;

    (void)fd, (void)what;
    list_for_each (struct log_meter, meter, &log->over, over_link)
        log_meter_settle(log, meter);
    log_flush(log, NULL);
}

/* O_NONBLOCK on stderr itself would be shared with whoever else has it. */
static int open_without_blocking(void)
{
    struct stat file;
    bool may_block =
        fstat(STDERR_FILENO, &file) == 0 && (S_ISFIFO(file.st_mode) || S_ISCHR(file.st_mode));
    int fd = may_block ? open("/proc/self/fd/2", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC) : -1;

    return fd >= 0 ? fd : STDERR_FILENO;
}

tp_status log_init(struct log *log, struct event_base *base, bool is_quiet)
{
    *log = (struct log){.fd = open_without_blocking(),
                        .backlog = evbuffer_new(),
                        .is_quiet = is_quiet,
                        .is_journal = manager_keeps_log(),
                        .on_second = loop_new_timer(base, on_second, log)};
    log->writable = loop_new_event(base, log->fd, EV_WRITE, on_writable, log);
    list_init(&log->paused);
    list_init(&log->over);
    log_meter_init(&log->events, "events: ");
    return log->backlog && log->writable && log->on_second ? TP_OK : error_no_memory();
}

void log_deinit(struct log *log)
{
    loop_forget(&log->writable);
    loop_forget(&log->on_second);
    if (log->backlog) {
        list_for_each (struct log_meter, meter, &log->over, over_link)
            log_meter_settle(log, meter);
        write_backlog(log, PATIENCE_AT_EXIT_MS);
        evbuffer_free(log->backlog);
    }
}

/* Of valid UTF-8: up to the first control character, C0 or C1. */
static size_t printable_prefix(const uint8_t *text, size_t size)
{
    size_t at = 0;

    while (at < size && (text[at] >= ' ' || text[at] == '\t') && text[at] != 0x7f &&
           !(text[at] == 0xc2 && text[at + 1] < 0xa0))
        at++;
    return at;
}

static void add_line(struct log *log, int priority, const char *tag, const char *bytes, size_t size)
{
    if (evbuffer_get_length(log->backlog) >= DROP_AT) {
        log->n_dropped++;
        return;
    }
    begin_line(log, priority, tag);
    for (const uint8_t *at = (const uint8_t *)bytes, *end = at + size, *valid = at; at < end;) {
        if (valid <= at || (*at & 0xc0) == 0x80)
            valid = at + utf8_valid_prefix(at, (size_t)(end - at));
        size_t plain = printable_prefix(at, (size_t)(valid - at));
        (void)evbuffer_add(log->backlog, at, plain);
        at += plain;
        if (at < end)
            (void)evbuffer_add_printf(log->backlog, "\\x%02x", *at++);
    }
    (void)evbuffer_add(log->backlog, "\n", 1);
}

void log_meter_init(struct log_meter *meter, const char *tag)
{
    *meter = (struct log_meter){0};
    (void)snprintf(meter->tag, sizeof meter->tag, "%s", tag);
    list_init(&meter->over_link);
}

void log_meter_settle(struct log *log, struct log_meter *meter)
{
    char text[80];

    list_unlink(&meter->over_link);
    if (meter->n_left_out == 0)
        return;
    (void)snprintf(text, sizeof text, "%" PRIu64 " lines were left out, past %" PRIu64 " a second",
                   meter->n_left_out, meter->n_lines);
    add_line(log, LOG_WARNING, meter->tag, text, strlen(text));
    meter->n_left_out = 0;
}

static bool is_within_rate(struct log *log, struct log_meter *meter, uint64_t rate)
{
    int64_t now = clock_now();

    if (now >= meter->until) {
        log_meter_settle(log, meter);
        meter->until = now + SECOND;
        meter->n_lines = 0;
    }
    if (meter->n_lines < rate) {
        meter->n_lines++;
        return true;
    }
    if (list_is_empty(&log->over))
        loop_set_timer(log->on_second, meter->until);
    if (meter->n_left_out++ == 0)
        list_append(&log->over, &meter->over_link);
    return false;
}

void log_output(struct log *log, struct log_meter *meter, const char *bytes, size_t size)
{
    if (log->output_rate == 0 || is_within_rate(log, meter, log->output_rate))
        add_line(log, LOG_INFO, meter->tag, bytes, size);
}

/* `meter` may be NULL. */
__attribute__((format(printf, 4, 0))) static void add_event(struct log *log, int priority,
                                                            struct log_meter *meter,
                                                            const char *format, va_list arguments)
{
    char text[ERROR_TEXT_SIZE];

    if ((log->is_quiet && priority > LOG_ERR) || (meter && !is_within_rate(log, meter, EVENT_RATE)))
        return;
    (void)vsnprintf(text, sizeof text, format, arguments);
    add_line(log, priority, "", text, strlen(text));
    log_flush(log, NULL);
}

void log_own(struct log *log, int priority, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_event(log, priority, NULL, format, arguments);
    va_end(arguments);
}

void log_event(struct log *log, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_event(log, LOG_WARNING, &log->events, format, arguments);
    va_end(arguments);
}

void log_metered(struct log *log, struct log_meter *meter, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    add_event(log, LOG_WARNING, meter, format, arguments);
    va_end(arguments);
}
