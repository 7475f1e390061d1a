#include "client/taskctl/sink.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/taskctl/buffer.h"
#include "client/taskctl/interrupt.h"
#include "client/taskctl/json/json.h"
#include "client/taskctl/report.h"

/* Blocks even where another program has made our stream non-blocking. */
static ssize_t write_some(int fd, const void *bytes, size_t size)
{
    ssize_t written = write(fd, bytes, size);

    if (written < 0 && errno == EAGAIN)
        return poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1) < 0 ? -1 : 0;
    return written;
}

size_t sink_write_some(struct sink *sink, const void *bytes, size_t size)
{
    size_t done = 0;
    int idle_ticks = 0;

    while (done < size && !sink->error_number) {
        ssize_t written = write_some(sink->fd, (const char *)bytes + done, size - done);

        if (written >= 0) {
            done += (size_t)written;
            idle_ticks = 0;
        } else if (errno != EINTR || interrupt_is_urgent() ||
                   ++idle_ticks > INTERRUPT_TICKS_PER_SECOND) {
            sink->error_number = errno;
        }
        (void)interrupt_forward();
    }
    return done;
}

bool sink_write(struct sink *sink, const void *bytes, size_t size)
{
    return sink_write_some(sink, bytes, size) == size;
}

bool sink_write_json(struct sink *sink, const json_t *json)
{
    struct buffer line = {0};
    FILE *stream = buffer_open_stream(&line);

    if ((sink->is_ascii ? json_print_ascii_line : json_print_line)(json, stream) < 0 ||
        fclose(stream) != 0)
        fatal("out of memory");

    bool is_written = sink_write(sink, line.bytes, line.size);

    buffer_deinit(&line);
    return is_written;
}

int sink_exit_status(const struct sink *sink, int exit_status)
{
    if (!sink->error_number)
        return exit_status;
    report("cannot write to %s: %s", sink->name,
           sink->error_number == EINTR ? "its reader has stalled" : strerror(sink->error_number));
    return sink->error_number == EPIPE ? EXIT_SIGNAL_BASE + SIGPIPE : EXIT_OWN_FAILURE;
}
