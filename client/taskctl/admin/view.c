#include "client/taskctl/admin/view.h"

#include <stdint.h>
#include <sys/param.h>

#include "client/taskctl/admin/fields.h"
#include "client/taskctl/report.h"

enum {
    USUAL_DEATHS = 5,
    USUAL_STDERR_LINES = 4,
};

size_t view_omitted(const json_t *report, const char *list)
{
    return (size_t)number_of(json_object_get(report, "omitted"), list);
}

static void put_table(const struct page *page, const struct column *columns, const json_t *report,
                      const char *list)
{
    page_put_table(page, columns, json_object_get(report, list), view_omitted(report, list));
}

static void put_after(const struct page *page, const char *lead, const json_t *record,
                      const char *field, enum format format)
{
    page_print(page, STYLE_PLAIN, "%s", lead);
    page_put_field(page, record, field, format);
}

void view_daemon(const struct page *page, const json_t *report)
{
    const json_t *daemon = json_object_get(report, "daemon");

    page_print(page, STYLE_BOLD, "taskpoold %lld at %s", number_of(daemon, "pid"),
               text_of(daemon, "socket"));
    put_after(page, ": ", daemon, "state", AS_STATE);
    put_after(page, ", up ", daemon, "uptime_ms", AS_AGE);
    put_after(page, ", version ", daemon, "version", AS_TEXT);
    page_end_line(page);
}

static void put_kinds(const struct page *page, json_t *kinds)
{
    const char *kind;
    const json_t *count;
    size_t n_kinds = 0;

    json_object_foreach (kinds, kind, count)
        if (json_integer_value(count) > 0)
            page_print(page, STYLE_PLAIN, "%s%s %lld", n_kinds++ ? ", " : " (", kind,
                       json_integer_value(count));
    page_print(page, STYLE_PLAIN, "%s", n_kinds ? ")" : "");
}

void view_resources(const struct page *page, const json_t *report)
{
    const json_t *daemon = json_object_get(report, "daemon");
    const json_t *objects = json_object_get(report, "objects");

    put_after(page, "Connections: ", daemon, "connections", AS_NUMBER);
    put_after(page, ". Own memory: ", daemon, "resident_bytes", AS_SIZE);
    page_print(page, STYLE_PLAIN, ". Default workers: %lld, by %s.",
               number_of(daemon, "default_workers"), text_of(daemon, "default_workers_source"));
    page_end_line(page);
    put_after(page, "Objects: ", objects, "count", AS_NUMBER);
    put_kinds(page, json_object_get(objects, "kinds"));
    put_after(page, ". Their memory: ", objects, "bytes", AS_SIZE);
    put_after(page, " of ", objects, "budget_bytes", AS_SIZE);
    page_print(page, STYLE_PLAIN, ".");
    page_end_line(page);
}

void view_stalls(const struct page *page, const json_t *report)
{
    const json_t *stalls = json_object_get(report, "stalls");
    size_t n_shown = MIN(json_array_size(stalls), page->most_rows);

    if (n_shown > 0)
        page_end_line(page);
    for (size_t i = 0; i < n_shown; i++) {
        const json_t *stall = json_array_get(stalls, i);

        page_print(page,
                   says(stall, "cause", "workers_busy") || says(stall, "cause", "hosts_busy")
                       ? STYLE_YELLOW
                       : STYLE_RED,
                   "! pool %s: ", text_of(stall, "pool"));
        page_put_field(page, stall, "message", AS_TEXT);
        page_end_line(page);
    }
    page_put_rest(page, json_array_size(stalls) - n_shown, view_omitted(report, "stalls"));
}

void view_pools(const struct page *page, const json_t *report)
{
    static const struct column columns[] = {{"POOL", "name", AS_TEXT},
                                            {"STATE", "state", AS_STATE},
                                            {"WORKERS", "workers", AS_NUMBER},
                                            {"READY", "ready", AS_NUMBER},
                                            {"CLIENTS", "clients", AS_NUMBER},
                                            {"QUEUED", "queued", AS_NUMBER},
                                            {"RUNNING", "running", AS_NUMBER},
                                            {"FINISHED", "finished", AS_NUMBER},
                                            {"RESTARTS", "restarts", AS_NUMBER},
                                            {"PROGRAM", "program", AS_TEXT},
                                            {0}};

    put_table(page, columns, report, "pools");
}

void view_tasks(const struct page *page, const json_t *report)
{
    static const struct column columns[] = {
        {"TASK", "id", AS_TEXT},         {"POOL", "pool", AS_TEXT},
        {"STATE", "state", AS_STATE},    {"AGE", "age_ms", AS_AGE},
        {"CLIENT", "client", AS_NUMBER}, {"WORKER", "worker", AS_NUMBER},
        {"TARGET", "target", AS_TEXT},   {0}};

    put_table(page, columns, report, "tasks");
}

static void view_oldest_queued(const struct page *page, const json_t *report)
{
    static const struct column columns[] = {
        {"OLDEST QUEUED", "id", AS_TEXT}, {"POOL", "pool", AS_TEXT},     {"AGE", "age_ms", AS_AGE},
        {"CLIENT", "client", AS_NUMBER},  {"TARGET", "target", AS_TEXT}, {0}};
    json_auto_t *rows = must_have(json_array());
    const json_t *pool;
    size_t i;

    json_array_foreach (json_object_get(report, "pools"), i, pool)
        if (json_is_object(json_object_get(pool, "oldest_queued")))
            (void)json_array_append(rows, json_object_get(pool, "oldest_queued"));
    page_put_table(page, columns, rows, 0);
}

static void view_links(const struct page *page, const json_t *report)
{
    static const struct column links[] = {{"LINK", "pool", AS_TEXT},
                                          {"ROLE", "role", AS_TEXT},
                                          {"STATE", "state", AS_STATE},
                                          {"BRIDGE", "pid", AS_NUMBER},
                                          {"SESSIONS", "sessions", AS_NUMBER},
                                          {"RUNNING", "running", AS_NUMBER},
                                          {"SUBJECT", "subject", AS_TEXT},
                                          {"SERVER", "server", AS_TEXT},
                                          {"LAST TROUBLE", "message", AS_TEXT},
                                          {0}};
    static const struct column hosts[] = {
        {"HOST", "name", AS_TEXT},         {"POOL", "pool", AS_TEXT},
        {"STATE", "state", AS_STATE},      {"PLACES", "places", AS_NUMBER},
        {"RUNNING", "running", AS_NUMBER}, {"OURS", "ours", AS_NUMBER},
        {"HEARD", "age_ms", AS_AGE},       {0}};

    put_table(page, links, report, "links");
    put_table(page, hosts, report, "hosts");
}

static void view_workers(const struct page *page, const json_t *report)
{
    static const struct column columns[] = {{"WORKER", "pid", AS_NUMBER},
                                            {"POOL", "pool", AS_TEXT},
                                            {"STATE", "state", AS_STATE},
                                            {"THREADS", "threads", AS_NUMBER},
                                            {"RUNNING", "running", AS_NUMBER},
                                            {"FINISHED", "finished", AS_NUMBER},
                                            {"MEMORY", "resident_bytes", AS_SIZE},
                                            {"AGE", "age_ms", AS_AGE},
                                            {0}};

    put_table(page, columns, report, "workers");
}

static void view_clients(const struct page *page, const json_t *report)
{
    static const struct column columns[] = {{"CLIENT", "pid", AS_NUMBER},
                                            {"POOL", "pool", AS_TEXT},
                                            {"STATE", "state", AS_STATE},
                                            {"USER", "user", AS_NUMBER},
                                            {"QUEUED", "queued", AS_NUMBER},
                                            {"RUNNING", "running", AS_NUMBER},
                                            {"UNCOLLECTED", "uncollected", AS_NUMBER},
                                            {"PROGRAM", "program", AS_TEXT},
                                            {0}};

    put_table(page, columns, report, "clients");
}

/* Where the last `n_lines` begin. */
static const char *last_lines(const char *text, const char *end, size_t n_lines)
{
    for (const char *at = end - 1; (at = memrchr(text, '\n', (size_t)(at - text)));)
        if (--n_lines == 0)
            return at + 1;
    return text;
}

/* Behind a bar, so that no line can pass for one of ours. */
static void put_stderr(const struct page *page, const json_t *tail, size_t n_lines)
{
    const char *text = json_string_value(tail);

    if (json_string_length(tail) == 0)
        return;
    const char *end = text + json_string_length(tail);
    for (const char *line = last_lines(text, end, n_lines), *stop; line < end; line = stop + 1) {
        stop = memchr(line, '\n', (size_t)(end - line)) ?: end;
        page_print(page, STYLE_DIM, "    | ");
        page_put(page, STYLE_PLAIN, line, (size_t)(stop - line));
        page_end_line(page);
    }
}

static void put_death(const struct page *page, const json_t *death, size_t n_lines)
{
    put_after(page, "", death, "age_ms", AS_AGE);
    put_after(page, " ago, pool ", death, "pool", AS_TEXT);
    put_after(page, ": ", death, "message", AS_TEXT);
    if (*text_of(death, "task")) {
        put_after(page, "; its task was ", death, "task", AS_TEXT);
        put_after(page, ", of the target ", death, "target", AS_TEXT);
    }
    if (number_of(death, "count") > 1)
        page_print(page, STYLE_PLAIN, " (%lld times)", number_of(death, "count"));
    page_end_line(page);
    put_stderr(page, json_object_get(death, "stderr"), n_lines);
}

static void view_deaths(const struct page *page, const json_t *report)
{
    const json_t *deaths = json_object_get(report, "deaths");
    bool shows_all = page->most_rows == SIZE_MAX;
    size_t n_shown = MIN(json_array_size(deaths), shows_all ? SIZE_MAX : USUAL_DEATHS);

    if (n_shown == 0)
        return;
    page_end_line(page);
    page_print(page, STYLE_BOLD, "RECENT DEATHS");
    page_end_line(page);
    for (size_t i = 0; i < n_shown; i++)
        put_death(page, json_array_get(deaths, i), shows_all ? SIZE_MAX : USUAL_STDERR_LINES);
    page_put_rest(page, json_array_size(deaths) - n_shown, view_omitted(report, "deaths"));
}

void view_lists(const struct page *page, const json_t *report)
{
    view_links(page, report);
    view_workers(page, report);
    view_clients(page, report);
    view_tasks(page, report);
    view_oldest_queued(page, report);
    view_deaths(page, report);
}
