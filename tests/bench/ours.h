/* taskpool as a subject, through its public API alone. */
#pragma once

#include <err.h>

#include <taskpool.h>

#include "tests/bench/trial.h"

enum {
    DEADLINE_MS = 30000
};

extern const tp_target bench_targets[];

/* Writes its pid to the file that the request names, and waits to be killed. */
tp_status run_hang(tp_context *context, const tp_value *request, tp_value **result);

/* These write to the endpoint in the request until they are stopped. */
tp_status run_write_bytes(tp_context *context, const tp_value *request, tp_value **result);
tp_status run_write_by_name(tp_context *context, const tp_value *request, tp_value **result);
tp_status run_write_records(tp_context *context, const tp_value *request, tp_value **result);

/* These end when their channel is closed. */
tp_status run_send(tp_context *context, const tp_value *request, tp_value **result);
tp_status run_receive(tp_context *context, const tp_value *request, tp_value **result);
tp_status run_pong(tp_context *context, const tp_value *request, tp_value **result);

tp_status run_ping(tp_context *context, const tp_value *request, tp_value **result);

/* Receives from the channel that the request refers to. */
tp_status run_park(tp_context *context, const tp_value *request, tp_value **result);

/* What the subject that was started has opened. */
extern struct ours {
    tp_runtime *runtime;
    tp_pool *pool;
    tp_scope *scope;
} ours;

/* Opens the trial's pool, and a scope that is fail-fast or collects all. */
void ours_open(const struct trial *trial);
void ours_open_collectall(const struct trial *trial);
void ours_close(void);

/* For those: starts a daemon, has all clients but one attach and fall idle, and attaches. */
void named_open(const struct trial *trial);
void named_attach(const char *socket_path);

/* Likewise: starts the trial's hosts and a daemon that calls them, and attaches. */
void remote_open(const struct trial *trial, unsigned admission);

/* Exits if a task of the scope has ended. */
void ours_check_running(void);

/* Exits unless the task succeeded. */
const tp_value *result_of(const tp_completion *completion);

tp_channel *new_channel(tp_runtime *runtime, size_t capacity, bool local);

/* Exits with the library's sentence, unless the status is TP_OK. */
static inline void must(tp_status status)
{
    if (status != TP_OK)
        errx(1, "taskpool: %s", tp_last_error());
}
