/* One output stream of a command, read through a pipe.
 *
 * We keep the writing end too. A command's whole tree is gone before its task ends, so what the
 * pipe holds then is all there will be: nobody waits for an end of file, and the pipe can serve
 * the next command. */
#pragma once

#include <stdbool.h>

#include <jansson.h>

#include "client/taskctl/buffer.h"
#include "client/taskctl/ending.h"

/* Indexes of a command's two streams. */
enum {
    STREAM_OUT,
    STREAM_ERR,
    STREAM_COUNT
};

struct capture {
    int reader;
    int writer;
    bool is_busy;
};

/* False, with errno set, if there is no pipe to be had. */
bool capture_open(struct capture *capture);
void capture_close(struct capture *capture);

/* Undoes what the last command may have done to the writing end. */
void capture_reset(const struct capture *capture);

/* Appends all that the pipe holds now. */
void capture_read(struct capture *capture, struct buffer *output);

/* A JSON line holds only so much output. If there is more, this cancels the task (unless it is
 * NULL), cuts the output back and gives true. */
bool capture_enforce_limit(struct buffer *output, tp_task *task);

/* Makes a task fail whose output was cut. */
void capture_fail_over_limit(struct ending *ending);

void capture_add_to_json(json_t *line, const struct buffer *out, const struct buffer *err,
                         bool is_cut);
