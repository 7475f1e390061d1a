#include "daemon/obituary.h"

#include <stdio.h>
#include <sys/param.h>

#include "proto/base/process.h"

enum {
    STDERR_IN_A_MESSAGE = 1024
};

const char *obituary_write(const Control__WorkerEnded *report, bool is_closing,
                           char text[ERROR_TEXT_SIZE])
{
    char how[PROCESS_END_TEXT_SIZE];

    if (report->cause == CONTROL__WORKER_ENDED__CAUSE__RECYCLED)
        return NULL;
    if (report->excess.len > 0)
        (void)snprintf(text, ERROR_TEXT_SIZE, "killed worker %d for its task: %.*s", report->pid,
                       CONTROL_PRINT(report->excess));
    else if (report->start_failure.len > 0)
        (void)snprintf(text, ERROR_TEXT_SIZE, "%.*s", CONTROL_PRINT(report->start_failure));
    else if (report->cause == CONTROL__WORKER_ENDED__CAUSE__CORRUPTED)
        (void)snprintf(text, ERROR_TEXT_SIZE,
                       "killed worker %d, which had overwritten its shared memory", report->pid);
    else if (report->cause == CONTROL__WORKER_ENDED__CAUSE__OVERFLOWED)
        (void)snprintf(text, ERROR_TEXT_SIZE, "worker %d crashed: a task overflowed its stack",
                       report->pid);
    else if (report->cause != CONTROL__WORKER_ENDED__CAUSE__DIED)
        (void)snprintf(text, ERROR_TEXT_SIZE,
                       "killed worker %d, whose task had outlasted its grace period", report->pid);
    else if (!is_closing || report->exit_status != 0)
        (void)snprintf(text, ERROR_TEXT_SIZE, "worker %d %s", report->pid,
                       process_describe_end(how, report->signal, report->exit_status));
    else
        return NULL;
    return text;
}

void obituary_explain_failure(const Control__WorkerEnded *report, char text[ERROR_TEXT_SIZE])
{
    const ProtobufCBinaryData *tail = &report->stderr_tail;
    size_t size = MIN(tail->len, STDERR_IN_A_MESSAGE);
    char line[STDERR_IN_A_MESSAGE + 1] = "";

    for (size_t i = 0; i < size; i++) {
        uint8_t byte = tail->data[tail->len - size + i];
        line[i] = (char)(byte < ' ' || byte == 0x7f ? ' ' : byte);
    }
    while (size > 0 && line[size - 1] == ' ')
        line[--size] = '\0';
    (void)snprintf(text, ERROR_TEXT_SIZE, "%.*s%s%s", CONTROL_PRINT(report->start_failure),
                   size > 0 ? "; its stderr ends: " : "", line);
}
