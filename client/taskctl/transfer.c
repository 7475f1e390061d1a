#include "client/taskctl/transfer.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/taskctl/interrupt.h"
#include "client/taskctl/json/json.h"
#include "client/taskctl/lines.h"
#include "client/taskctl/lookout.h"
#include "client/taskctl/report.h"
#include "client/taskctl/sink.h"

struct transfer {
    tp_channel *channel;
    const struct options *options;
    struct lookout lookout;
    uint64_t count; /* of the values that have passed */
};

/* What poll(2) finds, or 0 after a signal. */
static int await_stream(int fd, short event)
{
    struct pollfd stream = {.fd = fd, .events = event};

    if (poll(&stream, 1, -1) < 0 && errno != EINTR)
        fatal("cannot wait for a standard stream: %m");
    return stream.revents;
}

/* Reports why a send or a receive failed, and gives the status to exit with. */
static int explain(tp_status status, const char *awaited)
{
    switch (status) {
    case TP_INTERRUPTED:
        return EXIT_FAILURE;
    case TP_TIMEOUT:
        report("no %s came within the timeout", awaited);
        return EXIT_OUT_OF_TIME;
    case TP_CLOSED:
        report("the channel is closed");
        return EXIT_FAILURE;
    default:
        report("%s", tp_last_error());
        return status == TP_PROVIDER_FAILURE ? EXIT_FAILURE : EXIT_OWN_FAILURE;
    }
}

static int send_line(struct transfer *transfer, const struct line *line, uint64_t number)
{
    char error[1024];
    tp_value *value;

    if (!json_parse_line(line->text, line->size, number, &value, error, sizeof error)) {
        report("invalid JSON: %s", error);
        return EXIT_FAILURE;
    }

    tp_arm arm = {.kind = TP_ARM_SEND, .channel = transfer->channel, .value = value};
    tp_status status = lookout_wait(&transfer->lookout, &arm, transfer->options->timeout_ms);

    tp_value_free(value);
    return status == TP_OK ? EXIT_SUCCESS : explain(status, "room");
}

/* `unsent` follows the first line that is not done with. */
static int send_lines(struct transfer *transfer, struct lines *lines, uint64_t *unsent)
{
    for (struct line line;;) {
        bool has_line = lines_next(lines, &line);

        *unsent = lines->number + !has_line;
        if (has_line) {
            int exit_status = send_line(transfer, &line, lines->number);

            if (exit_status != EXIT_SUCCESS)
                return exit_status;
            transfer->count++;
        } else if (interrupt_forward()) {
            return EXIT_FAILURE;
        } else if (lines->is_at_end) {
            return EXIT_SUCCESS;
        } else if (await_stream(STDIN_FILENO, POLLIN) && !lines_refill(lines)) {
            report("cannot read standard input: %m");
            return EXIT_OWN_FAILURE;
        }
    }
}

int transfer_from_stdin(tp_runtime *runtime, tp_channel *channel, const struct options *options)
{
    struct transfer transfer = {.channel = channel, .options = options};
    struct lines lines = {.separator = '\n', .longest = JSON_MAX_TEXT_SIZE};
    uint64_t unsent;

    lookout_start(&transfer.lookout, runtime, -1);

    int exit_status = send_lines(&transfer, &lines, &unsent);

    if (exit_status != EXIT_SUCCESS)
        report("sent %" PRIu64 " value%s, and nothing from line %" PRIu64 " on", transfer.count,
               transfer.count == 1 ? "" : "s", unsent);
    buffer_deinit(&lines.unread);
    return lookout_stop(&transfer.lookout, exit_status);
}

/* A value cannot go back: the channel may be full or closed, and its order would change. */
static void rescue(const json_t *json)
{
    struct sink errors = SINK_STDERR;

    report("the value on the next line left the channel, and is not in the output:");
    errors.is_ascii = true;
    (void)sink_write_json(&errors, json);
}

/* It takes a value only once the output has room, and one at a time, so that few are ever in its
 * hands and a stalled reader keeps none from other receivers. */
static tp_status print_next(struct transfer *transfer, struct sink *output)
{
    tp_arm arm = {.kind = TP_ARM_RECEIVE, .channel = transfer->channel};
    int events = 0;

    while (!events && !interrupt_forward())
        events = await_stream(output->fd, POLLOUT);

    tp_status status = events & (POLLERR | POLLHUP)
                           ? TP_INTERRUPTED
                           : lookout_wait(&transfer->lookout, &arm, transfer->options->timeout_ms);

    if (status == TP_INTERRUPTED && !interrupt_forward())
        output->error_number = EPIPE;
    if (status != TP_OK)
        return status;

    json_auto_t *json = must_have(json_from_value(arm.received));

    tp_value_free(arm.received);
    if (!sink_write_json(output, json))
        rescue(json);
    return TP_OK;
}

static int print_values(struct transfer *transfer, struct sink *output)
{
    uint64_t wanted = transfer->options->count;

    for (; !output->error_number && (!wanted || transfer->count < wanted); transfer->count++) {
        tp_status status = print_next(transfer, output);

        if (status == TP_CLOSED && !wanted)
            break;
        if (status != TP_OK)
            return explain(status, "value");
    }
    return EXIT_SUCCESS;
}

int transfer_to_stdout(tp_runtime *runtime, tp_channel *channel, const struct options *options)
{
    struct transfer transfer = {.channel = channel, .options = options};
    struct sink output = SINK_STDOUT;

    lookout_start(&transfer.lookout, runtime, output.fd);

    int exit_status = print_values(&transfer, &output);

    return lookout_stop(&transfer.lookout, sink_exit_status(&output, exit_status));
}
