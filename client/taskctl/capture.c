#include "client/taskctl/capture.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "client/taskctl/descriptors.h"
#include "client/taskctl/json/json.h"

enum {
    JSON_OUTPUT_LIMIT = 16 * 1024 * 1024,
};

static const char over_limit[] = "its output passed the 16 MiB that --json holds of each stream";

bool capture_open(struct capture *capture)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
        return false;
    *capture = (struct capture){.reader = ends[0], .writer = ends[1]};
    capture_reset(capture);
    return true;
}

void capture_close(struct capture *capture)
{
    (void)close(capture->reader);
    (void)close(capture->writer);
}

void capture_reset(const struct capture *capture)
{
    (void)fcntl(capture->writer, F_SETFL, 0);
}

void capture_read(struct capture *capture, struct buffer *output)
{
    int size = 0;

    if (ioctl(capture->reader, FIONREAD, &size) < 0 || size <= 0)
        return;
    (void)buffer_read(output, capture->reader, (size_t)size);
    widen_busy_pipe(capture->reader, (size_t)size, &capture->is_busy);
}

bool capture_enforce_limit(struct buffer *output, tp_task *task)
{
    if (output->size <= JSON_OUTPUT_LIMIT)
        return false;
    output->size = JSON_OUTPUT_LIMIT;
    if (task)
        (void)tp_task_cancel(task, NULL);
    return true;
}

void capture_fail_over_limit(struct ending *ending)
{
    ending_overrule(ending, TP_CODE_INVALID_RESULT, "invalid_result", over_limit);
}

static void add_stream(json_t *line, const char *name, const struct buffer *output)
{
    json_put(line, name, json_from_bytes(output->size ? output->bytes : "", output->size));
}

void capture_add_to_json(json_t *line, const struct buffer *out, const struct buffer *err,
                         bool is_cut)
{
    add_stream(line, "stdout", out);
    add_stream(line, "stderr", err);
    if (is_cut)
        json_put(line, "truncated", json_true());
}
