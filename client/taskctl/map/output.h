/* Passes the commands' output on without mixing their lines, in bounded memory and with no file.
 *
 * Whole lines go out as they come. A job with a line too long to hold takes the floor: it alone
 * writes, to either stream, until that line ends. With --keep-order the earliest job always has
 * the floor. What the others print is held, and once the budget for that is spent they are not
 * read, and so wait. The job with the floor is always read, so the wait ends. */
#pragma once

#include "client/taskctl/map/job.h"
#include "client/taskctl/map/progress.h"
#include "client/taskctl/options.h"
#include "client/taskctl/sink.h"

struct outlet {
    struct sink sink;
    bool is_terminal;
    bool is_mid_line;
    bool is_busy;
    uint64_t last_writer; /* the index of a job */
};

struct output {
    struct outlet outlets[STREAM_COUNT];
    int stream_count; /* 1 where our two streams are one file, which keeps a command's in order */
    bool keeps_order;
    bool prints_json;
    TAILQ_HEAD(, job) jobs; /* in the order of the input */
    struct job *floor;
    size_t held_bytes;
    size_t waiting_count; /* jobs that have ended, and wait for their turn */
    struct progress *progress;
    /* Gets, and frees, each job that has ended and has nothing more to write. */
    void (*retire)(void *owner, struct job *job);
    void *owner;
};

/* The caller sets `progress`, `retire` and `owner`. */
void output_init(struct output *output, const struct options *options);

bool output_has_room_for_job(const struct output *output);
void output_add_job(struct output *output, struct job *job);

bool output_wants(const struct output *output, const struct job *job);

/* Takes what the pipe holds. It may retire other jobs, which have ended. */
void output_collect(struct output *output, struct job *job, int stream, struct capture *capture);

/* The job has ended, and its pipes have been emptied. */
void output_finish_job(struct output *output, struct job *job);

/* The stream that could not be written, or NULL. */
const struct sink *output_failed_sink(const struct output *output);

/* Whether text of ours on standard error would land in the middle of a command's line. */
bool output_is_mid_line(const struct output *output);
void output_end_line(struct output *output);
