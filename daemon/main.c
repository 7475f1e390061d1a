/* taskpoold: the supervisor. See taskpoold(8). */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include <taskpool/limits.h>

#include "daemon/admin/admin.h"
#include "daemon/supervisor.h"

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: taskpoold [--socket PATH] [--config FILE [--check]] [--memory SIZE] [--drain TIME]\n"
    "Supervises pools of worker processes, in the foreground.\n"
    "\n"
    "  --socket PATH  listen here, not at $TASKPOOL_SOCKET or $XDG_RUNTIME_DIR/taskpool/socket\n"
    "  --config FILE  read this, at the start and on SIGHUP; see taskpool.conf(5)\n"
    "  --optional-config FILE\n"
    "                 the same, but a missing file counts as an empty one\n"
    "  --check        only check the configuration, and say nothing if it is sound\n"
    "  --memory SIZE  the budget for shared objects, such as 512M or 4G; else\n"
    "                 $TASKPOOL_MEMORY, or a quarter of the memory that it may use\n"
    "  --drain TIME   how long tasks may go on after SIGTERM, such as 0, 30s or 2m; else 5s\n"
    "  --help         show this\n"
    "  --version      show the version\n"
    "\n"
    "SIGTERM drains, stops the tasks that are left, and exits. A second one cuts the drain "
    "short.\n";

static void insist_on(tp_status status)
{
    if (status == TP_OK)
        return;
    (void)fprintf(stderr, "taskpoold: %s\n", tp_last_error());
    exit(EXIT_USAGE);
}

static void take_option(struct settings *settings, int option)
{
    switch (option) {
    case 'h':
    case 'v':
        exit(fputs(option == 'h' ? usage : "taskpoold " PACKAGE_VERSION "\n", stdout) < 0 ||
             fflush(stdout) != 0);
    case 's':
        settings->socket_path = optarg;
        break;
    case 'c':
    case 'o':
        settings->config_path = optarg;
        settings->config_may_be_missing = option == 'o';
        break;
    case 'k':
        settings->only_checks = true;
        break;
    case 'm':
        insist_on(tp_parse_size("--memory", optarg, &settings->memory));
        break;
    case 'd':
        insist_on(tp_parse_time("--drain", optarg, &settings->drain_ms));
        break;
    case 'p':
        settings->is_private = true;
        break;
    default:
        exit(EXIT_USAGE);
    }
}

static struct settings read_settings(int argc, char **argv)
{
    static const struct option options[] = {{"socket", required_argument, NULL, 's'},
                                            {"config", required_argument, NULL, 'c'},
                                            {"optional-config", required_argument, NULL, 'o'},
                                            {"check", no_argument, NULL, 'k'},
                                            {"memory", required_argument, NULL, 'm'},
                                            {"drain", required_argument, NULL, 'd'},
                                            {"private", no_argument, NULL, 'p'},
                                            {"help", no_argument, NULL, 'h'},
                                            {"version", no_argument, NULL, 'v'},
                                            {0}};
    struct settings settings = {.memory = CONFIG_UNSET,
                                .usual_memory = CONFIG_UNSET,
                                .drain_ms = -1,
                                .administer = admin_answer};
    const char *memory = getenv("TASKPOOL_MEMORY");

    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        take_option(&settings, option);
    if (optind < argc) {
        (void)fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
    if (settings.only_checks && !settings.config_path)
        insist_on(error_literal(TP_INVALID_ARGUMENT, "--check needs --config FILE"));
    if (settings.memory == CONFIG_UNSET && memory && *memory)
        insist_on(tp_parse_size("$TASKPOOL_MEMORY", memory, &settings.usual_memory));
    return settings;
}

int main(int argc, char **argv)
{
    struct settings settings = read_settings(argc, argv);

    return supervisor_run(&settings) == TP_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
