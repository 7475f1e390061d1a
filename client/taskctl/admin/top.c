/* taskctl top */
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

#include "client/taskctl/admin/daemon.h"
#include "client/taskctl/admin/fields.h"
#include "client/taskctl/admin/screen.h"
#include "client/taskctl/admin/view.h"
#include "client/taskctl/buffer.h"
#include "client/taskctl/report.h"

enum {
    USUAL_INTERVAL_MS = 1000,
    LINES_AROUND_A_TABLE = 3,
};

static double growth(const json_t *now, const json_t *before, const char *field)
{
    return json_number_value(json_object_get(now, field)) -
           json_number_value(json_object_get(before, field));
}

static void set_ratio(json_t *pool, const char *field, double amount, double divisor)
{
    if (divisor > 0)
        (void)json_object_set_new(pool, field, json_real(amount / divisor));
}

static void add_pool_rates(json_t *pool, const json_t *before, double seconds)
{
    json_t *ended = json_object_get(pool, "ended");
    json_t *ended_before = json_object_get(before, "ended");
    double n_ended = sum_of(ended) - sum_of(ended_before);
    double n_finished = growth(pool, before, "finished");

    set_ratio(pool, "ended_per_second", n_ended, seconds);
    set_ratio(pool, "failed_per_second", n_ended - growth(ended, ended_before, "succeeded"),
              seconds);
    set_ratio(pool, "mean_queue_ms", 1000 * growth(pool, before, "queue_seconds"), n_finished);
    set_ratio(pool, "mean_run_ms", 1000 * growth(pool, before, "run_seconds"), n_finished);
}

/* To each pool that the earlier report has too. */
static void add_rates(json_t *report, const json_t *earlier)
{
    double ms =
        growth(json_object_get(report, "daemon"), json_object_get(earlier, "daemon"), "uptime_ms");
    json_auto_t *by_name = must_have(json_object());
    json_t *pool;
    size_t i;

    json_array_foreach (json_object_get(earlier, "pools"), i, pool)
        (void)json_object_set(by_name, text_of(pool, "name"), pool);
    json_array_foreach (json_object_get(report, "pools"), i, pool) {
        const json_t *before = json_object_get(by_name, text_of(pool, "name"));
        if (before)
            add_pool_rates(pool, before, ms / 1000);
    }
}

static void put_summary(const struct page *page, const json_t *report)
{
    static const struct column columns[] = {{"POOL", "name", AS_TEXT},
                                            {"STATE", "state", AS_STATE},
                                            {"READY", "ready", AS_NUMBER},
                                            {"QUEUED", "queued", AS_NUMBER},
                                            {"RUNNING", "running", AS_NUMBER},
                                            {"ENDED/S", "ended_per_second", AS_NUMBER},
                                            {"FAILED/S", "failed_per_second", AS_NUMBER},
                                            {"WAIT", "mean_queue_ms", AS_AGE},
                                            {"RUN", "mean_run_ms", AS_AGE},
                                            {"RESTARTS", "restarts", AS_NUMBER},
                                            {0}};

    view_daemon(page, report);
    view_resources(page, report);
    view_stalls(page, report);
    page_put_table(page, columns, json_object_get(report, "pools"), view_omitted(report, "pools"));
}

static size_t count_lines(const char *text)
{
    size_t count = 0;

    for (; (text = strchr(text, '\n')); text++)
        count++;
    return count;
}

/* The tasks get the lines that the rest leaves. */
static void draw(const json_t *report)
{
    size_t height = screen_height();
    struct page page = page_of_stdout(height / 4 + 1);
    struct buffer text = {0};

    page.stream = buffer_open_stream(&text);
    put_summary(&page, report);
    (void)fflush(page.stream);
    page.most_rows = height - MIN(height, count_lines(buffer_text(&text)) + LINES_AROUND_A_TABLE);
    view_tasks(&page, report);
    (void)fclose(page.stream);
    screen_draw(buffer_text(&text));
    buffer_deinit(&text);
}

static void print(const json_t *report, bool as_json)
{
    struct page page = page_of_stdout(USUAL_ROWS);

    if (as_json) {
        daemon_print_json(report);
    } else {
        put_summary(&page, report);
        view_tasks(&page, report);
        page_end_line(&page);
    }
    flush_stdout();
}

static tp_status watch(tp_admin *admin, const struct options *options, bool has_screen)
{
    int interval_ms = (int)MIN(options->interval_ms ?: USUAL_INTERVAL_MS, INT_MAX);
    json_auto_t *report = NULL;

    for (uint64_t n_looks = 1;; n_looks++) {
        json_auto_t *earlier = report;

        report = NULL;
        tp_status status = daemon_try_report(admin, options->pool, TP_REPORT_TASKS, &report);
        if (status != TP_OK)
            return status;
        add_rates(report, earlier);
        if (has_screen)
            draw(report);
        else
            print(report, options->json);
        if (n_looks == options->count || !screen_wait(interval_ms))
            return TP_OK;
    }
}

static int top(const struct options *options)
{
    if ((options->given & OPTION_INTERVAL) && options->interval_ms == 0)
        usage_error(&verb_top, "--interval takes a time of more than 0");

    tp_admin *admin = daemon_reach(options, 0);
    /* What is on the screen goes when we do, so counted looks are printed. */
    tp_status status = watch(admin, options, !options->json && !options->count && screen_enter());

    screen_leave();
    return daemon_leave(admin, status == TP_OK ? EXIT_SUCCESS : daemon_failure(admin, status));
}

const struct verb verb_top = {
    .name = "top",
    .synopsis = "[--pool NAME] [--interval T] [--count N] [--json]",
    .description =
        "Watch a daemon's pools and its longest-running tasks, until q is pressed.\n"
        "Rates, and the mean times in the queue (WAIT) and on a worker (RUN), are those\n"
        "since the last look. With --count, or without a terminal, each look is printed.\n",
    .epilogue = DAEMON_EXIT_STATUSES("no such pool") //
    "\n"
    "Examples:\n"
    "  taskctl top\n"
    "  taskctl top --pool thumbnails --interval 10s --json >>load.jsonl\n",
    .options = DAEMON_OPTIONS | OPTION_POOL | OPTION_INTERVAL | OPTION_COUNT,
    .explanations = daemon_explanations,
    .run = top,
};
