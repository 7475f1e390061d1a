#include "client/taskctl/options.h"

#include <getopt.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <taskpool.h>

#include "client/taskctl/limits.h"
#include "client/taskctl/report.h"

#define DIGITS "0123456789"

static const struct option all_options[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"socket", required_argument, NULL, OPTION_SOCKET},
    {"timeout", required_argument, NULL, OPTION_TIMEOUT},
    {"grace", required_argument, NULL, OPTION_GRACE},
    {"json", no_argument, NULL, OPTION_JSON},
    {"jobs", required_argument, NULL, OPTION_JOBS},
    {"null", no_argument, NULL, OPTION_NULL},
    {"keep-order", no_argument, NULL, OPTION_KEEP_ORDER},
    {"fail-fast", no_argument, NULL, OPTION_FAIL_FAST},
    {"log", required_argument, NULL, OPTION_LOG},
    {"resume", no_argument, NULL, OPTION_RESUME},
    {"module", required_argument, NULL, OPTION_MODULE},
    {"pool", required_argument, NULL, OPTION_POOL},
    {"capacity", required_argument, NULL, OPTION_CAPACITY},
    {"reference", required_argument, NULL, OPTION_REFERENCE},
    {"reference-fd", required_argument, NULL, OPTION_REFERENCE_FD},
    {"keep-open", no_argument, NULL, OPTION_KEEP_OPEN},
    {"read-only", no_argument, NULL, OPTION_READ_ONLY},
    {"write-only", no_argument, NULL, OPTION_WRITE_ONLY},
    {"count", required_argument, NULL, OPTION_COUNT},
    {"all", no_argument, NULL, OPTION_ALL},
    {"wait", no_argument, NULL, OPTION_WAIT},
    {"interval", required_argument, NULL, OPTION_INTERVAL},
    {0},
};

static const struct explanation explanations[] = {
    {OPTION_JOBS, "-j, --jobs N", "run N commands at a time (default: usable processors)"},
    {OPTION_NULL, "-0, --null", "inputs end with a NUL, as from find -print0"},
    {OPTION_KEEP_ORDER, "-k, --keep-order", "print output in the order of the input"},
    {OPTION_FAIL_FAST, "--fail-fast", "cancel the rest at the first task that does not succeed"},
    {OPTION_POOL, "--pool NAME", "use this named pool of a daemon's"},
    {OPTION_MODULE, "--module FILE", "take targets from this shared object"},
    {OPTION_TIMEOUT, "--timeout T", "stop a task that has run for T: 250ms, 1.5s, 2m, 1h or 30"},
    {OPTION_GRACE, "--grace T", "kill a stopped task that goes on for T (default 250ms)"},
    {OPTION_LOG, "--log FILE", "add a line of JSON to FILE for each ending"},
    {OPTION_RESUME, "--resume", "skip the inputs that have succeeded in that log"},
    {OPTION_JSON, "--json", "print each ending, with any output, as a line of JSON"},
    {OPTION_CAPACITY, "--capacity SIZE", "create: hold SIZE bytes, such as 64K (default 1M)"},
    {OPTION_REFERENCE, "--reference FILE", "take the reference from FILE"},
    {OPTION_REFERENCE_FD, "--reference-fd N", "take it from descriptor N"},
    {OPTION_KEEP_OPEN, "--keep-open", "write: do not end the stream"},
    {OPTION_READ_ONLY, "--read-only", "narrow: keep the right to read"},
    {OPTION_WRITE_ONLY, "--write-only", "narrow: keep the right to write"},
    {OPTION_SOCKET, "--socket PATH", "use the daemon at PATH (default $TASKPOOL_SOCKET)"},
    {0},
};

const char *option_name(unsigned ids)
{
    const struct option *option = all_options;

    while (option->name && !(ids & (unsigned)option->val))
        option++;
    return option->name;
}

void usage_error(const struct verb *verb, const char *format, ...)
{
    char mistake[512];
    va_list arguments;

    va_start(arguments, format);
    (void)vsnprintf(mistake, sizeof mistake, format, arguments);
    va_end(arguments);
    fatal("%s (see taskctl %s --help)", mistake, verb->name);
}

static int64_t parse_duration(const struct verb *verb, const char *option, const char *text)
{
    int64_t milliseconds;

    if (tp_parse_time(option, text, &milliseconds) != TP_OK)
        usage_error(verb, "%s", tp_last_error());
    return milliseconds;
}

int options_parse_number(const struct verb *verb, const char *option, const char *text, int least,
                         int most)
{
    long number = strtol(text, NULL, 10);

    if (!text[0] || text[strspn(text, DIGITS)] || number < least || number > most)
        usage_error(verb, "%s takes a number from %d to %d, not '%s'", option, least, most, text);
    return (int)number;
}

static size_t parse_capacity(const struct verb *verb, const char *text)
{
    uint64_t bytes;

    if (tp_parse_size("--capacity", text, &bytes) != TP_OK || bytes == 0 ||
        bytes > TP_MAX_ENDPOINT_CAPACITY)
        usage_error(verb,
                    "--capacity takes a size from 1 to %dM, such as 4096, 64K or 1M, not '%s'",
                    TP_MAX_ENDPOINT_CAPACITY >> 20, text);
    return (size_t)bytes;
}

static size_t parse_length(const struct verb *verb, const char *text)
{
    if (strcmp(text, "unbounded") == 0)
        return TP_UNBOUNDED;
    return (size_t)options_parse_number(verb, "--capacity, unless it is unbounded,", text, 0,
                                        TP_MAX_CHANNEL_CAPACITY);
}

/* Gives the options that are left to explain. */
static unsigned explain(const struct explanation *each, unsigned ids)
{
    for (; each->id; ids &= ~(unsigned)each->id, each++)
        if (ids & each->id)
            printf("  %-18s%s\n", each->spelling, each->text);
    return ids;
}

static _Noreturn void print_help(const struct verb *verb)
{
    printf("Usage: taskctl %s %s\n\n%s\n", verb->name, verb->synopsis, verb->description);
    explain(explanations,
            verb->explanations ? explain(verb->explanations, verb->options) : verb->options);
    if (verb->runs_a_command)
        limits_print_help();
    printf("%s%s", verb->options ? "\n" : "", verb->epilogue);
    flush_stdout();
    exit(EXIT_SUCCESS);
}

static void set_option(const struct verb *verb, enum option_id id, struct options *options)
{
    switch (id) {
    case OPTION_HELP:
        print_help(verb);
    case OPTION_SOCKET:
        options->socket_path = optarg;
        break;
    case OPTION_TIMEOUT:
        options->timeout_ms = parse_duration(verb, "--timeout", optarg);
        break;
    case OPTION_GRACE:
        options->grace_ms = parse_duration(verb, "--grace", optarg);
        if (options->grace_ms == 0)
            options->grace_ms = TP_NO_GRACE;
        break;
    case OPTION_INTERVAL:
        options->interval_ms = parse_duration(verb, "--interval", optarg);
        break;
    case OPTION_JSON:
        options->json = true;
        break;
    case OPTION_JOBS:
        options->jobs = (uint32_t)options_parse_number(verb, "-j", optarg, 1, TP_MAX_WORKERS);
        break;
    case OPTION_NULL:
        options->null_separated = true;
        break;
    case OPTION_KEEP_ORDER:
        options->keep_order = true;
        break;
    case OPTION_FAIL_FAST:
        options->fail_fast = true;
        break;
    case OPTION_LOG:
        options->log_path = optarg;
        break;
    case OPTION_RESUME:
        options->resume = true;
        break;
    case OPTION_MODULE:
        options->module = optarg;
        break;
    case OPTION_POOL:
        options->pool = optarg;
        break;
    case OPTION_CAPACITY:
        options->capacity = (verb == &verb_channel ? parse_length : parse_capacity)(verb, optarg);
        break;
    case OPTION_COUNT:
        options->count = (uint32_t)options_parse_number(verb, "--count", optarg, 1, INT_MAX);
        break;
    case OPTION_REFERENCE:
        options->reference_path = optarg;
        break;
    case OPTION_REFERENCE_FD:
        options->reference_fd = options_parse_number(verb, "--reference-fd", optarg, 0, INT_MAX);
        break;
    case OPTION_ALL:
    case OPTION_WAIT:
    case OPTION_KEEP_OPEN:
    case OPTION_READ_ONLY:
    case OPTION_WRITE_ONLY:
        break;
    }
}

static int id_of(int found)
{
    static const int letters[OPTION_HELP] = {
        ['h'] = OPTION_HELP, ['j'] = OPTION_JOBS, ['0'] = OPTION_NULL, ['k'] = OPTION_KEEP_ORDER};

    return found < OPTION_HELP ? letters[found] : found;
}

/* A negative number is an operand, as in `call echo -1`. */
static bool is_operand(const char *word)
{
    return word[0] != '-' || word[1] == '\0' || (word[1] >= '1' && word[1] <= '9') ||
           (word[1] == '0' && word[2] == '.');
}

static void parse_option(const struct verb *verb, int argc, char **argv, struct options *options)
{
    const char *word = argv[optind];
    int found = getopt_long(argc, argv, "+:hj:0k", all_options, NULL);
    unsigned id = (unsigned)id_of(found);

    if (found == ':')
        usage_error(verb, "%s needs a value", word);
    if (!(id & (verb->options | OPTION_HELP | OPTION_SOCKET)))
        usage_error(verb, "%s has no option %s", verb->name, word);
    options->given |= id;
    set_option(verb, id, options);
}

struct options options_parse(const struct verb *verb, int argc, char **argv)
{
    struct options options = {.verb = verb, .operands = (const char *const *)argv};
    bool options_have_ended = false;

    /* The operands are gathered at the front of argv, over words that have been read. */
    while (optind < argc) {
        if (options_have_ended || is_operand(argv[optind])) {
            argv[options.operand_count++] = argv[optind++];
            options_have_ended |= verb->runs_a_command;
        } else if (strcmp(argv[optind], "--") == 0) {
            options_have_ended = true;
            optind++;
        } else if (!verb->runs_a_command || !limits_take_flag(verb, argv, &options)) {
            parse_option(verb, argc, argv, &options);
        }
    }
    argv[options.operand_count] = NULL;
    if (verb->runs_a_command && options.operand_count == 0)
        usage_error(verb, "%s needs a command", verb->name);
    limits_admit_command(&options);
    return options;
}
