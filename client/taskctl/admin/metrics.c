/* taskctl metrics: Prometheus's text format, version 0.0.4. */
#include <stdlib.h>

#include "client/taskctl/admin/daemon.h"
#include "client/taskctl/admin/fields.h"
#include "client/taskctl/buffer.h"
#include "client/taskctl/report.h"

#define MS 1e-3

/* A field that is a record gives a sample for each of its own fields, named by `label`. */
struct metric {
    const char *name;
    const char *type; /* NULL for a further series of the family before it */
    const char *help;
    const char *field;
    double scale;       /* 0 is 1 */
    const char *label;  /* or NULL */
    const char *suffix; /* or NULL */
};

static const struct metric of_daemon[] = {
    {"uptime_seconds", "gauge", "Time since the daemon started.", "uptime_ms", .scale = MS},
    {"connections", "gauge", "Connected programs.", .field = "connections"},
    {"resident_bytes", "gauge", "The daemon's own resident memory.", .field = "resident_bytes"},
    {0},
};

static const struct metric of_objects[] = {
    {"objects", "gauge", "Shared objects.", "kinds", .label = "kind"},
    {"object_bytes", "gauge", "Memory charged for shared objects.", .field = "bytes"},
    {"object_budget_bytes", "gauge", "The most that may be charged.", .field = "budget_bytes"},
    {0},
};

static const struct metric of_pools[] = {
    {"workers", "gauge", "Workers that the pool should have.", .field = "workers"},
    {"workers_ready", "gauge", "Workers that have started, idle or busy.", .field = "ready"},
    {"worker_restarts_total", "counter",
     "Worker processes that died, were killed or did not start.", .field = "restarts"},
    {"worker_ends_total", "counter", "The same by cause, and those that were recycled.",
     "worker_ends", .label = "cause"},
    {"clients", "gauge", "Attached clients.", .field = "clients"},
    {"clients_not_collecting", "gauge", "Clients that leave their results lying.",
     .field = "clients_not_collecting"},
    {"tasks_queued", "gauge", "Tasks that wait for a worker.", .field = "queued"},
    {"tasks_running", "gauge", "Tasks on a worker.", .field = "running"},
    {"tasks_ended_total", "counter", "Tasks that have ended, as their clients have seen.", "ended",
     .label = "state"},
    {"oldest_queued_seconds", "gauge", "Age of the oldest queued task.", "longest_queued_ms",
     .scale = MS},
    {"oldest_running_seconds", "gauge", "Age of the oldest running task.", "longest_running_ms",
     .scale = MS},
    {"task_queue_seconds", "summary", "Time from submission to start.", "queue_seconds",
     .suffix = "_sum"},
    {"task_queue_seconds", .field = "finished", .suffix = "_count"},
    {"task_run_seconds", "summary", "Time from start to result.", "run_seconds", .suffix = "_sum"},
    {"task_run_seconds", .field = "finished", .suffix = "_count"},
    {0},
};

/* Escaped twice: for a terminal, and then for the format. `labels` are names and values in turn. */
static void put_labels(const char *const *labels)
{
    for (const char *const *label = labels; *label; label += 2) {
        struct buffer text = {0};
        FILE *stream = buffer_open_stream(&text);

        put_escaped(label[1], strlen(label[1]), stream);
        (void)fclose(stream);
        printf("%s%s=\"", label == labels ? "{" : ",", label[0]);
        for (const char *at = buffer_text(&text); *at; at++)
            printf("%s%c", *at == '\\' || *at == '"' ? "\\" : "", *at);
        printf("\"%s", label[2] ? "" : "}");
        buffer_deinit(&text);
    }
}

static void put_heading(const struct metric *metric)
{
    if (metric->type)
        printf("# HELP taskpool_%s %s\n# TYPE taskpool_%s %s\n", metric->name, metric->help,
               metric->name, metric->type);
}

static void put_sample(const struct metric *metric, const char *const *labels, double value)
{
    printf("taskpool_%s%s", metric->name, metric->suffix ?: "");
    put_labels(labels);
    printf(" %.15g\n", metric->scale > 0 ? value * metric->scale : value);
}

/* `pool` may be NULL. */
static void put_samples(const struct metric *metric, const json_t *record, const char *pool)
{
    const char *labels[5] = {pool ? "pool" : NULL, pool};
    const char **own_label = pool ? labels + 2 : labels;
    json_t *field = json_object_get(record, metric->field);
    const json_t *part;

    if (!metric->label) {
        put_sample(metric, labels, json_number_value(field));
        return;
    }
    own_label[0] = metric->label;
    json_object_foreach (field, own_label[1], part)
        put_sample(metric, labels, json_number_value(part));
}

static void put_metrics(const struct metric *metric, const json_t *record)
{
    for (; metric->name; metric++) {
        put_heading(metric);
        put_samples(metric, record, NULL);
    }
}

static void put_descriptions(const json_t *daemon, const json_t *named)
{
    static const struct metric info = {"info", "gauge", .help = "Which daemon this is."};
    static const struct metric pool_info = {"pool_info", "gauge", .help = "A named pool."};
    const json_t *pool;
    size_t i;

    put_heading(&info);
    put_sample(&info,
               (const char *[]){"socket", text_of(daemon, "socket"), "version",
                                text_of(daemon, "version"), NULL},
               1);
    put_heading(&pool_info);
    json_array_foreach (named, i, pool)
        put_sample(&pool_info,
                   (const char *[]){"pool", text_of(pool, "name"), "kind", text_of(pool, "kind"),
                                    "program", text_of(pool, "program"), NULL},
                   1);
}

/* Private pools come and go, and each name would be a new series for good. So they are one. */
static void put_report(const json_t *report)
{
    json_auto_t *named = must_have(json_array());
    json_t *pool;
    size_t i;

    json_array_foreach (json_object_get(report, "pools"), i, pool)
        if (!strchr(text_of(pool, "name"), '@'))
            (void)json_array_append(named, pool);
    put_descriptions(json_object_get(report, "daemon"), named);
    put_metrics(of_daemon, json_object_get(report, "daemon"));
    put_metrics(of_objects, json_object_get(report, "objects"));
    for (const struct metric *metric = of_pools; metric->name; metric++) {
        if (!metric->type)
            continue;
        put_heading(metric);
        for (i = 0; i <= json_array_size(named); i++) {
            pool = json_array_get(named, i) ?: json_object_get(report, "private_pools");
            const struct metric *series = metric;
            do
                put_samples(series++, pool, text_of(pool, "name"));
            while (series->name && !series->type);
        }
    }
}

static int metrics(const struct options *options)
{
    tp_admin *admin = daemon_reach(options, 0);
    json_auto_t *report = daemon_report(admin, NULL, 0);

    if (options->json)
        daemon_print_json(report);
    else
        put_report(report);
    return daemon_leave(admin, EXIT_SUCCESS);
}

const struct verb verb_metrics = {
    .name = "metrics",
    .synopsis = "[--json]",
    .description =
        "Print a daemon's figures in Prometheus's text format: tasks by state, queue and\n"
        "run time, workers, restarts and memory. All private pools count as one, named @.\n",
    .epilogue = DAEMON_EXIT_STATUSES("the daemon refused") //
    "\n"
    "Examples:\n"
    "  taskctl metrics | grep tasks_ended_total\n"
    "  taskctl metrics >taskpool.new && mv taskpool.new textfiles/taskpool.prom\n",
    .options = DAEMON_OPTIONS,
    .explanations = daemon_explanations,
    .run = metrics,
};
