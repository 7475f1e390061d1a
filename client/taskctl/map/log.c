#include "client/taskctl/map/log.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/taskctl/buffer.h"
#include "client/taskctl/descriptors.h"
#include "client/taskctl/json/json.h"
#include "client/taskctl/report.h"

enum {
    LONGEST_RECORD = 48 << 20 /* holds the most that execve takes, with every byte escaped */
};

static const char fresh_start_line[] = "{\"fresh_start\":true}\n";
static const char record_opening[] = "{\"index\":";

static char *to_text(const json_t *json)
{
    return must_have(json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT | JSON_SORT_KEYS));
}

/* Gives the count as it was. */
static json_int_t add_to_count(json_t *counts, const json_t *input, int change)
{
    char *key = to_text(input);
    json_int_t count = json_integer_value(json_object_get(counts, key));

    if (count + change > 0)
        json_put(counts, key, json_integer(count + change));
    else
        (void)json_object_del(counts, key);
    free(key);
    return count;
}

static void forget_successes(struct log *log)
{
    (void)json_object_clear(log->successes);
    json_decref(log->other_command);
    log->other_command = NULL;
}

/* False if it is none of ours. */
static bool replay_record(struct log *log, const json_t *record)
{
    json_t *state = json_object_get(record, "state");
    json_t *input = json_object_get(record, "input");
    json_t *command = json_object_get(record, "command");

    if (json_is_true(json_object_get(record, "fresh_start"))) {
        forget_successes(log);
        return true;
    }
    if (!json_is_integer(state) || !input || !json_is_array(command))
        return false;
    if (json_integer_value(state) != TP_SUCCEEDED)
        return true;
    if (!log->other_command && !json_equal(command, log->command))
        log->other_command = json_incref(command);
    (void)add_to_count(log->successes, input, 1);
    return true;
}

/* An editor may have left a byte-order mark, CRLF or blank lines. */
static bool replay_line(struct log *log, const char *line, size_t size, json_error_t *error)
{
    size_t start = strncmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

    if (start + strspn(line + start, " \t\r\n") == size)
        return true;

    json_t *record = json_loadb(line + start, size - start, JSON_ALLOW_NUL, error);
    bool is_ours = replay_record(log, record);

    if (record && !is_ours)
        (void)snprintf(error->text, sizeof error->text,
                       "it needs an integer state, an input and a command");
    json_decref(record);
    return is_ours;
}

/* A write that was cut short: the start of a record, or after a power cut perhaps NULs. */
static bool is_torn(const char *line, size_t size, const json_error_t *error)
{
    size_t length = strlen(line);

    if (length == size && json_error_code(error) == json_error_end_of_input_expected)
        return false;
    return line[size - 1] != '\n' &&
           (strncmp(line, record_opening, MIN(length, strlen(record_opening))) == 0 ||
            strncmp(line, fresh_start_line, length) == 0);
}

static _Noreturn void refuse_line(const struct log *log, size_t number, const char *line,
                                  const json_error_t *error)
{
    if (strncmp(line, "\xff\xfe", 2) == 0 || strncmp(line, "\xfe\xff", 2) == 0)
        fatal("%s is UTF-16, and a log is UTF-8", log->sink.name);
    if (strstr(line, "}\r{"))
        fatal("%s has lines that end with CR alone, and a log's end with LF", log->sink.name);
    fatal("%s is left as it is: line %zu is not from a log of taskctl map (%s)", log->sink.name,
          number, error->text);
}

struct extent {
    off_t size; /* less a torn last line */
    bool lacks_newline;
};

/* With its newline, if it has one. False at the end of the file. */
static bool read_line(const struct log *log, FILE *stream, size_t number, struct buffer *line)
{
    line->size = 0;
    for (int byte = 0; byte != '\n' && (byte = getc_unlocked(stream)) != EOF;) {
        if (line->size == LONGEST_RECORD)
            fatal("%s is left as it is: line %zu is longer than any in a log of taskctl map",
                  log->sink.name, number);
        buffer_append(line, &(char){(char)byte}, 1);
    }
    if (ferror(stream))
        fatal("cannot read %s: %m", log->sink.name);
    return line->size > 0;
}

static struct extent replay(struct log *log)
{
    FILE *stream = fopen(log->sink.name, "re");
    struct extent extent = {0};
    struct buffer line = {0};
    json_error_t error = {0};

    if (!stream)
        fatal("cannot read %s: %m", log->sink.name);
    for (size_t number = 1; read_line(log, stream, number, &line); number++) {
        const char *text = buffer_text(&line);

        if (replay_line(log, text, line.size, &error))
            extent = (struct extent){extent.size + (off_t)line.size, text[line.size - 1] != '\n'};
        else if (!is_torn(text, line.size, &error) || (number == 1 && !text[0]))
            refuse_line(log, number, text, &error);
    }
    (void)fclose(stream);
    buffer_deinit(&line);
    return extent;
}

/* Output would overwrite the records, and as input they would never end. */
static void refuse_shared_file(const struct log *log)
{
    static const char *const names[] = {"input", "output", "error"};

    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (are_one_file(log->sink.fd, fd))
            fatal("the log %s is standard %s too: give it a file of its own", log->sink.name,
                  names[fd]);
}

static void continue_file(struct log *log, bool resumes)
{
    refuse_shared_file(log);
    if (flock(log->sink.fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        fatal("%s is in use by another taskctl map", log->sink.name);

    struct extent extent = replay(log);

    if (resumes && log->other_command)
        fatal("cannot resume: %s records successes of another command, %s; give that command, or "
              "leave out --resume to run every input",
              log->sink.name, to_text(log->other_command));
    if (ftruncate(log->sink.fd, extent.size) < 0)
        fatal("cannot write to %s: %m", log->sink.name);
    if (extent.lacks_newline)
        (void)sink_write(&log->sink, "\n", 1);
    if (!resumes && extent.size > 0) {
        forget_successes(log);
        (void)sink_write(&log->sink, fresh_start_line, strlen(fresh_start_line));
    }
}

static json_t *command_to_json(const char *const *words)
{
    json_t *command = must_have(json_array());

    for (; *words; words++)
        if (json_array_append_new(command, json_from_bytes(*words, strlen(*words))) < 0)
            fatal("out of memory");
    return command;
}

void log_open(struct log *log, const struct options *options)
{
    struct stat status;

    *log = (struct log){.sink = {.fd = -1, .name = options->log_path}};
    if (!options->log_path)
        return;
    log->command = command_to_json(options->operands);
    log->successes = must_have(json_object());
    log->sink.fd = open(log->sink.name, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (log->sink.fd < 0 || fstat(log->sink.fd, &status) < 0)
        fatal("cannot open the log %s: %m", log->sink.name);
    if (S_ISREG(status.st_mode))
        continue_file(log, options->resume);
    else if (options->resume)
        fatal("cannot resume from %s, which is not a regular file", log->sink.name);
}

void log_close(struct log *log)
{
    if (log->sink.fd >= 0 && close(log->sink.fd) < 0 && !log->sink.error_number)
        log->sink.error_number = errno;
    json_decref(log->command);
    json_decref(log->successes);
    json_decref(log->other_command);
}

bool log_claim_success(struct log *log, const struct item *item)
{
    if (json_object_size(log->successes) == 0 || item->flaw)
        return false;

    json_t *input = must_have(json_from_bytes(item->text, item->size));
    bool has_succeeded = add_to_count(log->successes, input, -1) > 0;

    json_decref(input);
    return has_succeeded;
}

void log_record(struct log *log, const struct job *job)
{
    if (log->sink.fd < 0)
        return;

    json_t *record = job_to_json(job);

    json_put(record, "command", json_incref(log->command));
    (void)sink_write_json(&log->sink, record);
    json_decref(record);
}
