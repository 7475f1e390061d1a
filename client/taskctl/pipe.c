/* taskctl pipe: a stream between unrelated shells, through an endpoint that the daemon holds.
 *
 * A reader or a writer that fails exits with its adapter still open. The other side then hears of
 * a death, where a close would leave it waiting. */
#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/taskctl/held.h"
#include "client/taskctl/reference.h"
#include "client/taskctl/report.h"
#include "client/taskctl/sink.h"

enum {
    DEFAULT_CAPACITY = 1024 * 1024,
    /* The other side can work on each piece while we are in the kernel with the next. */
    PIECE_SIZE = 128 * 1024,
    EXIT_BROKEN = 1,
};

struct pipe {
    tp_runtime *runtime;
    tp_endpoint *endpoint;
};

static tp_endpoint *attach(const struct options *options, tp_runtime *runtime, tp_value *reference)
{
    tp_endpoint *endpoint;

    held_must_attach(options, tp_endpoint_from_reference(runtime, reference, &endpoint));
    tp_value_free(reference);
    return endpoint;
}

static tp_value *reference_to(tp_endpoint *endpoint, tp_direction rights)
{
    tp_value *reference;

    must_succeed(tp_endpoint_reference(endpoint, rights, &reference));
    return reference;
}

/* It keeps no other right, so that its death is that of a reader or of a writer, not of both. */
static struct pipe open_pipe(const struct options *options, tp_direction rights, bool stdin_is_data)
{
    tp_value *reference = held_read_reference(options, stdin_is_data);
    tp_runtime *runtime = held_reach_daemon(options);
    tp_endpoint *given = attach(options, runtime, reference);
    tp_direction held = tp_endpoint_rights(given);

    if ((held & rights) != rights) {
        /* A mistake is no death: the pipe stays as it was. */
        tp_endpoint_free(given);
        held_refuse_rights(options, held, rights);
    }
    if (held == rights)
        return (struct pipe){runtime, given};

    struct pipe pipe = {runtime, attach(options, runtime, reference_to(given, rights))};

    tp_endpoint_free(given);
    return pipe;
}

static int leave(struct pipe pipe)
{
    tp_endpoint_free(pipe.endpoint);
    tp_runtime_close(pipe.runtime);
    return EXIT_SUCCESS;
}

static int create(const struct options *options)
{
    tp_endpoint_options held = {.size = sizeof held, .flags = TP_OBJECT_HELD};
    size_t capacity = options->capacity > 0 ? options->capacity : DEFAULT_CAPACITY;
    struct pipe pipe = {.runtime = held_reach_daemon(options)};

    must_succeed(tp_endpoint_memory(pipe.runtime, TP_DUPLEX, capacity, &held, &pipe.endpoint));
    if (!reference_print(reference_to(pipe.endpoint, TP_DUPLEX))) {
        /* Without its reference, nobody could ever close it. */
        must_succeed(tp_endpoint_destroy(pipe.endpoint));
        leave(pipe);
        return EXIT_OWN_FAILURE;
    }
    return leave(pipe);
}

static int narrow(const struct options *options)
{
    tp_direction right = held_right_to_keep(options);
    struct pipe pipe = open_pipe(options, right, false);
    bool is_printed = reference_print(reference_to(pipe.endpoint, right));

    leave(pipe);
    return is_printed ? EXIT_SUCCESS : EXIT_OWN_FAILURE;
}

static int close_pipe(const struct options *options)
{
    struct pipe pipe = open_pipe(options, TP_DUPLEX, false);

    must_succeed(tp_endpoint_destroy(pipe.endpoint));
    return leave(pipe);
}

static void must_flow(tp_status status)
{
    if (status == TP_OK)
        return;
    report("the pipe is broken: %s", tp_last_error());
    exit(EXIT_BROKEN);
}

/* 0 at the end of the input, and -1 if there was nothing after all. */
static ssize_t read_input(void *bytes, size_t capacity)
{
    ssize_t size = read(STDIN_FILENO, bytes, capacity);

    if (size < 0 && errno != EAGAIN && errno != EINTR)
        fatal("cannot read standard input: %m");
    return size;
}

/* The end of the input needs no room, so a full or broken pipe must not keep us from finding it. */
static bool pass_on_by_copy(tp_endpoint *endpoint)
{
    char bytes[PIPE_BUF];
    ssize_t size = read_input(bytes, sizeof bytes);

    if (size > 0)
        must_flow(tp_endpoint_write(endpoint, bytes, (size_t)size, TP_FOREVER, NULL));
    return size != 0;
}

/* False at the end of the input. A reservation holds up other writers, so it is made only once
 * there is something to read. */
static bool pass_on_input(tp_endpoint *endpoint)
{
    void *bytes;
    size_t room;

    if (TEMP_FAILURE_RETRY(poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1)) < 0)
        fatal("cannot wait for standard input: %m");
    if (tp_endpoint_reserve(endpoint, 1, 0, &bytes, &room) != TP_OK)
        return pass_on_by_copy(endpoint);

    ssize_t size = read_input(bytes, MIN(room, PIECE_SIZE));

    must_flow(tp_endpoint_commit(endpoint, size > 0 ? (size_t)size : 0));
    return size != 0;
}

static int write_pipe(const struct options *options)
{
    struct pipe pipe = open_pipe(options, TP_WRITE, true);

    while (pass_on_input(pipe.endpoint))
        continue;
    if (!(options->given & OPTION_KEEP_OPEN))
        must_flow(tp_endpoint_half_close(pipe.endpoint, TP_WRITE));
    return leave(pipe);
}

static int read_pipe(const struct options *options)
{
    struct pipe pipe = open_pipe(options, TP_READ, false);
    struct sink sink = SINK_STDOUT;

    while (!sink.error_number) {
        const void *bytes;
        size_t size;
        tp_status status = tp_endpoint_peek(pipe.endpoint, 1, TP_FOREVER, &bytes, &size);

        if (status == TP_END_OF_STREAM)
            return leave(pipe);
        must_flow(status);
        /* What the output did not take stays in the pipe. */
        must_flow(tp_endpoint_consume(pipe.endpoint,
                                      sink_write_some(&sink, bytes, MIN(size, PIECE_SIZE))));
    }
    return sink_exit_status(&sink, EXIT_SUCCESS);
}

static int run_action(const struct options *options)
{
    static const struct action actions[] = {
        {"create", OPTION_CAPACITY, create},
        {"write", OPTIONS_OF_REFERENCE | OPTION_KEEP_OPEN, write_pipe},
        {"read", OPTIONS_OF_REFERENCE, read_pipe},
        {"narrow", OPTIONS_OF_NARROW, narrow},
        {"close", OPTIONS_OF_REFERENCE, close_pipe},
        {0},
    };

    return held_run_action(actions, "create, write, read, narrow or close", options);
}

const struct verb verb_pipe = {
    .name = "pipe",
    .synopsis = "create | write | read | narrow | close [OPTION...]",
    .description = "Stream between unrelated shells, through shared memory that a daemon holds.\n"
                   "\n"
                   "  create    make a pipe, and print its reference\n"
                   "  write     copy standard input to the pipe, and end its stream\n"
                   "  read      copy the pipe to standard output, until its stream ends\n"
                   "  narrow    print a reference with one right alone\n"
                   "  close     free the pipe, with any bytes that are still in it\n"
                   "\n"
                   "A reference is a secret, so it is never an argument. It comes from a file, a\n"
                   "descriptor or else $TASKPOOL_PIPE.\n",
    .epilogue = "Exit status: 0 success; 1 the other side died, or the pipe was closed; 125\n"
                "taskctl failed.\n"
                "\n"
                "Examples:\n"
                "  (umask 077; taskctl pipe create >photos.pipe)\n"
                "  tar c photos | taskctl pipe write --reference photos.pipe\n"
                "  taskctl pipe read --reference photos.pipe | tar x -C backup\n"
                "  taskctl pipe close --reference photos.pipe\n",
    .options = OPTION_SOCKET | OPTION_CAPACITY | OPTION_KEEP_OPEN | OPTIONS_OF_NARROW,
    .reference_variable = "TASKPOOL_PIPE",
    .run = run_action,
};
