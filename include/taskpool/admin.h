/* Watching and steering a daemon, for its owner and root. See tp_admin(3). */
#ifndef TASKPOOL_ADMIN_H
#define TASKPOOL_ADMIN_H

#include <sys/types.h>

#include <taskpool/value.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The lists that a report may have, beside its pools and their stalls. */
#define TP_REPORT_WORKERS 1U
#define TP_REPORT_CLIENTS 2U
#define TP_REPORT_TASKS 4U
#define TP_REPORT_DEATHS 8U
#define TP_REPORT_TARGETS 16U
#define TP_REPORT_ALL 31U

/* A connection of its own, for one thread at a time. */
typedef struct tp_admin tp_admin;

typedef struct tp_admin_options {
    uint32_t size;
    uint32_t flags; /* none yet */
    const char *socket_path;
    int64_t timeout_ms; /* for each answer; 10,000 */
} tp_admin_options;

/* Finds a daemon as a runtime with TP_RUNTIME_SHARED does, and so never starts one.
 *
 * From this and every other call, TP_TIMEOUT says that the daemon did not answer, TP_CLOSED that it
 * has hung up, and TP_WRONG_OWNER that the caller may not administer it. */
tp_status tp_admin_open(const tp_admin_options *options, tp_admin **admin);
tp_status tp_admin_close(tp_admin *admin);

/* Which daemon it reached. The number is 0 for one outside this PID namespace. */
const char *tp_admin_socket(const tp_admin *admin);
pid_t tp_admin_pid(const tp_admin *admin);

/* A record of what the daemon is doing: about one pool, or with NULL about all. Here and below, a
 * pool that is unknown is TP_PROVIDER_UNAVAILABLE. */
tp_status tp_admin_report(tp_admin *admin, const char *pool, uint32_t lists, tp_value **report);

/* `task` is an id from a report. TP_UNKNOWN_TICKET if it is neither queued nor running. */
tp_status tp_admin_cancel(tp_admin *admin, const char *task);

/* For named pools. They return once the change has begun, and lose no task. */
tp_status tp_admin_resize(tp_admin *admin, const char *pool, uint32_t workers);
tp_status tp_admin_drain(tp_admin *admin, const char *pool);
tp_status tp_admin_resume(tp_admin *admin, const char *pool);
tp_status tp_admin_restart(tp_admin *admin, const char *pool);

/* If the daemon refuses its configuration, the last error says why, and nothing has changed. */
tp_status tp_admin_reload(tp_admin *admin);

/* Returns once the daemon has begun to drain. It answers reports until its last worker is gone. */
tp_status tp_admin_shut_down(tp_admin *admin);

#ifdef __cplusplus
}
#endif

#endif
