#include "client/taskctl/map/output.h"

#include <string.h>
#include <unistd.h>

#include "client/taskctl/descriptors.h"

enum {
    LONG_LINE = 256 * 1024,
    HELD_BUDGET = 32 * 1024 * 1024,
};

void output_init(struct output *output, const struct options *options)
{
    *output = (struct output){
        .outlets = {{SINK_STDOUT, isatty(STDOUT_FILENO)}, {SINK_STDERR, isatty(STDERR_FILENO)}},
        .stream_count =
            !options->json && are_one_file(STDOUT_FILENO, STDERR_FILENO) ? 1 : STREAM_COUNT,
        .keeps_order = options->keep_order,
        .prints_json = options->json,
    };
    TAILQ_INIT(&output->jobs);
}

static size_t held_by(const struct job *job)
{
    return job->streams[STREAM_OUT].held.size + job->streams[STREAM_ERR].held.size;
}

static void update_charge(struct output *output, struct job *job)
{
    output->held_bytes -= job->charged;
    job->charged = sizeof *job + job->input_size + held_by(job);
    output->held_bytes += job->charged;
}

static bool may_write(const struct output *output, const struct job *job)
{
    if (output->keeps_order)
        return job == TAILQ_FIRST(&output->jobs);
    return !output->floor || output->floor == job;
}

bool output_has_room_for_job(const struct output *output)
{
    return output->held_bytes < HELD_BUDGET || output->waiting_count == 0;
}

void output_add_job(struct output *output, struct job *job)
{
    TAILQ_INSERT_TAIL(&output->jobs, job, output_link);
}

bool output_wants(const struct output *output, const struct job *job)
{
    return output->held_bytes < HELD_BUDGET || may_write(output, job);
}

/* How much of a stream can go now, given that its job may write. */
static size_t ready_size(const struct output *output, const struct job *job,
                         const struct job_stream *stream)
{
    bool continues_line = stream->is_mid_line && stream->whole_lines == 0;
    bool has_long_line = stream->held.size - stream->whole_lines >= LONG_LINE;

    if (job->has_ended || output->keeps_order || continues_line || has_long_line)
        return stream->held.size;
    return stream->whole_lines;
}

static void end_line(struct outlet *outlet)
{
    if (outlet->is_mid_line)
        (void)sink_write(&outlet->sink, "\n", 1);
    outlet->is_mid_line = false;
}

static void write_stream(struct output *output, struct job *job, int which)
{
    struct job_stream *stream = &job->streams[which];
    struct outlet *outlet = &output->outlets[which];
    size_t size = ready_size(output, job, stream);

    if (size == 0)
        return;
    if (outlet->is_terminal)
        progress_erase(output->progress);
    if (outlet->last_writer != job->index)
        end_line(outlet);
    widen_busy_pipe(outlet->sink.fd, size, &outlet->is_busy);
    job->has_lost_output |= !sink_write(&outlet->sink, stream->held.bytes, size);
    stream->is_mid_line = size > stream->whole_lines;
    outlet->is_mid_line = stream->is_mid_line && !stream->is_binary;
    outlet->last_writer = job->index;
    stream->whole_lines = 0;
    buffer_drop_front(&stream->held, size);
    if (size > 4 * LONG_LINE)
        buffer_shrink_to_fit(&stream->held);
}

static void write_json(struct output *output, struct job *job)
{
    struct outlet *outlet = &output->outlets[STREAM_OUT];
    json_t *line = job_to_json(job);

    capture_add_to_json(line, &job->streams[STREAM_OUT].held, &job->streams[STREAM_ERR].held,
                        job->is_cut);
    if (outlet->is_terminal)
        progress_erase(output->progress);
    job->has_lost_output |= !sink_write_json(&outlet->sink, line);
    json_decref(line);
}

static void retire(struct output *output, struct job *job)
{
    TAILQ_REMOVE(&output->jobs, job, output_link);
    output->held_bytes -= job->charged;
    output->waiting_count--;
    output->retire(output->owner, job);
}

/* Writes what is ready of a job that may write. */
static void take_turn(struct output *output, struct job *job)
{
    bool is_mid_line = false;

    for (int i = 0; i < STREAM_COUNT && !output->prints_json; i++) {
        write_stream(output, job, i);
        is_mid_line |= job->streams[i].is_mid_line;
    }
    if (output->prints_json && job->has_ended)
        write_json(output, job);
    output->floor = is_mid_line && !job->has_ended ? job : NULL;
    update_charge(output, job);
    if (job->has_ended)
        retire(output, job);
}

static void give_waiting_jobs_their_turns(struct output *output)
{
    struct job *next;

    for (struct job *job = TAILQ_FIRST(&output->jobs); job && may_write(output, job); job = next) {
        next = TAILQ_NEXT(job, output_link);
        take_turn(output, job);
    }
}

static void advance(struct output *output, struct job *job)
{
    bool was_first_in_order = job->has_ended && output->keeps_order;
    bool had_floor = output->floor != NULL;

    if (!may_write(output, job)) {
        update_charge(output, job);
        return;
    }
    take_turn(output, job);
    if (was_first_in_order || (had_floor && !output->floor))
        give_waiting_jobs_their_turns(output);
}

/* Looks at the bytes from `start` on, which are new. */
static void find_lines(struct job_stream *stream, size_t start)
{
    const char *fresh = stream->held.bytes + start;
    size_t size = stream->held.size - start;

    stream->is_binary = stream->is_binary || memchr(fresh, '\0', size);

    const char *newline = stream->is_binary ? NULL : memrchr(fresh, '\n', size);

    if (newline)
        stream->whole_lines = (size_t)(newline + 1 - stream->held.bytes);
}

void output_collect(struct output *output, struct job *job, int stream, struct capture *capture)
{
    struct buffer *held = &job->streams[stream].held;
    size_t start = held->size;

    capture_read(capture, held);
    if (held->size == start)
        return;
    if (output->prints_json)
        job->is_cut |= capture_enforce_limit(held, job->task);
    else
        find_lines(&job->streams[stream], start);
    advance(output, job);
}

void output_finish_job(struct output *output, struct job *job)
{
    output->waiting_count++;
    if (may_write(output, job)) {
        advance(output, job);
    } else if (held_by(job) == 0 && !output->prints_json) {
        retire(output, job);
    } else {
        for (int i = 0; i < STREAM_COUNT; i++)
            buffer_shrink_to_fit(&job->streams[i].held);
        update_charge(output, job);
    }
}

const struct sink *output_failed_sink(const struct output *output)
{
    for (int i = 0; i < STREAM_COUNT; i++)
        if (output->outlets[i].sink.error_number)
            return &output->outlets[i].sink;
    return NULL;
}

/* Where our own text goes. */
static int report_outlet(const struct output *output)
{
    return output->stream_count - 1;
}

bool output_is_mid_line(const struct output *output)
{
    return output->floor || output->outlets[report_outlet(output)].is_mid_line;
}

void output_end_line(struct output *output)
{
    end_line(&output->outlets[report_outlet(output)]);
}
