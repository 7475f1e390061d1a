/* Runs the subjects of each case in turn, round after round, so that a change in the machine's
 * speed meets them all, and prints the median of each figure. */
#include <dlfcn.h>
#include <err.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/ours.h"
#include "tests/bench/process.h"
#include "tests/bench/timing.h"
#include "tests/bench/trial.h"

enum {
    MAX_FIGURES = 5,
    MAX_ROUNDS = 99,
    MAX_SECONDS = 15, /* a trial must end within the deadline of our scope */
    PATIENCE_SECONDS = 180,
};

struct figure {
    const char *name;
    const char *unit;
    double values[MAX_ROUNDS];
};

/* Shared with the trial's process. */
struct result {
    unsigned n_rounds;
    unsigned n_figures;
    bool failed;
    struct figure figures[MAX_FIGURES];
};

static struct {
    const char *subject;
    const char *variant;
    unsigned rounds;
    double seconds;
    bool verbose;
} options = {.rounds = 7, .seconds = 0.15};

static struct result *current;

void report(const char *name, double value, const char *unit)
{
    if (current->n_figures == MAX_FIGURES)
        errx(1, "a trial has more than %d figures", MAX_FIGURES);

    struct figure *figure = &current->figures[current->n_figures++];
    figure->name = name;
    figure->unit = unit;
    figure->values[current->n_rounds] = value;
}

const void *find_in_module(const struct trial *trial, const char *symbol)
{
    char path[PATH_MAX];

    (void)snprintf(path, sizeof path, "%s/tests/bench/.libs/%s.so", BENCH_BUILDDIR,
                   trial->module ?: trial->subject);

    void *module = dlopen(path, RTLD_NOW);
    const void *found = module ? dlsym(module, symbol) : NULL;
    if (!found)
        errx(1, "%s (`make bench` builds it)", dlerror());
    return found;
}

static bool is_due(const struct trial *trial, const struct result *result)
{
    if (options.subject && strcmp(options.subject, trial->subject) != 0)
        return false;
    if (options.variant && strcmp(options.variant, trial->variant ?: "") != 0)
        return false;
    return !result->failed && (trial->max_rounds == 0 || result->n_rounds < trial->max_rounds);
}

static void run_trial(const struct trial *trial, struct result *result)
{
    result->n_figures = 0;

    pid_t pid = fork_helper();
    if (pid == 0) {
        alarm(PATIENCE_SECONDS + 10 * (unsigned)options.seconds);
        current = result;
        if (trial->tune)
            trial->tune();
        trial->measure(trial, options.seconds);
        if (cores_in_use() >= 0)
            report("cpu", cores_in_use(), "cores");
        end_helpers();
        _exit(0);
    }
    result->failed = !wait_for_success(pid, trial->subject);
    if (result->failed && trial->variant)
        warnx("that was the variant %s", trial->variant);
    result->n_rounds++;
}

static int compare_values(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;

    return (difference > 0) - (difference < 0);
}

static void print_row(const char *name, const struct trial *trial, struct figure *figure,
                      unsigned n_rounds)
{
    double *values = figure->values;

    qsort(values, n_rounds, sizeof *values, compare_values);
    printf("%s", name);
    if (trial->variant)
        printf("/%s", trial->variant);
    if (figure->name)
        printf("/%s", figure->name);
    printf("\t%s\t%.*f\t%s\n", trial->subject,
           values[n_rounds - 1] > 0 && values[n_rounds - 1] < 10 ? 2 : 0,
           (values[(n_rounds - 1) / 2] + values[n_rounds / 2]) / 2, figure->unit);
    if (fflush(stdout) != 0)
        err(1, "cannot write the results");
    if (options.verbose)
        (void)fprintf(stderr, "\t(from %.0f to %.0f)\n", values[0], values[n_rounds - 1]);
}

/* Returns how many trials ran, or -1 if one failed. */
static int run_case(const struct bench_case *bench_case)
{
    const struct trial *trials = bench_case->trials;
    struct result *results = map_shared(MAX_TRIALS * sizeof *results);
    bool failed = false;
    int n_trials = 0;

    for (unsigned round = 0; round < options.rounds; round++)
        for (size_t i = 0; trials[i].subject; i++)
            if (is_due(&trials[i], &results[i]))
                run_trial(&trials[i], &results[i]);

    for (size_t i = 0; trials[i].subject; i++) {
        n_trials += results[i].n_rounds > 0;
        failed |= results[i].failed;
        for (unsigned f = 0; !results[i].failed && f < results[i].n_figures; f++)
            print_row(bench_case->name, &trials[i], &results[i].figures[f], results[i].n_rounds);
    }
    munmap(results, MAX_TRIALS * sizeof *results);
    return failed ? -1 : n_trials;
}

static void list_cases(const char *heading, const struct bench_case *cases)
{
    (void)fputs(heading, stderr);
    for (; cases->name; cases++)
        (void)fprintf(stderr, " %s", cases->name);
    (void)fputc('\n', stderr);
}

static _Noreturn void usage(void)
{
    (void)fputs("usage: bench [-v] [-s SUBJECT] [-V VARIANT] [-r ROUNDS] [-t SECONDS] [CASE...]\n"
                "  -s  measure this subject alone\n"
                "  -V  and this variant\n"
                "  -r  how many times to measure each subject\n"
                "  -t  for how long each time\n"
                "  -v  show the range of each figure\n",
                stderr);
    list_cases("cases:", bench_cases);
    list_cases("sweeps:", sweep_cases);
    exit(2);
}

static bool has_case(const struct bench_case *cases, const char *name)
{
    while (cases->name && strcmp(cases->name, name) != 0)
        cases++;
    return cases->name != NULL;
}

static void check_name(const char *name)
{
    if (has_case(bench_cases, name) || has_case(sweep_cases, name) || strcmp(name, "sweeps") == 0)
        return;
    warnx("there is no case '%s'", name);
    usage();
}

static double parse_number(const char *text, double least, double most)
{
    char *end;
    double number = strtod(text, &end);

    if (*end || !(number >= least && number <= most))
        errx(2, "'%s' is not a number from %g to %g", text, least, most);
    return number;
}

static void parse_options(int argc, char **argv)
{
    for (int option; (option = getopt(argc, argv, "r:s:t:vV:")) != -1;) {
        if (option == 'r')
            options.rounds = (unsigned)parse_number(optarg, 1, MAX_ROUNDS);
        else if (option == 's')
            options.subject = optarg;
        else if (option == 'V')
            options.variant = optarg;
        else if (option == 't')
            options.seconds = parse_number(optarg, 0.001, MAX_SECONDS);
        else if (option == 'v')
            options.verbose = true;
        else
            usage();
    }
    for (int i = optind; i < argc; i++)
        check_name(argv[i]);
}

static bool is_named(const char *wanted, char **names)
{
    while (*names && strcmp(*names, wanted) != 0)
        names++;
    return *names != NULL;
}

static bool has_failed;
static bool has_run;

static void run_cases(const struct bench_case *cases, char **names, bool runs_all)
{
    for (; cases->name; cases++) {
        int n_trials = runs_all || is_named(cases->name, names) ? run_case(cases) : 0;
        has_failed |= n_trials < 0;
        has_run |= n_trials != 0;
    }
}

int main(int argc, char **argv)
{
    tp_worker_main(bench_targets);
    /* The floor under starting a worker. */
    if (argc == 2 && strcmp(argv[1], "--exit") == 0)
        return 0;
    parse_options(argc, argv);
    /* The trials pin, watch and kill their workers, so each has a supervisor of its own. */
    unsetenv("TASKPOOL_SOCKET");

    char **names = argv + optind;
    run_cases(bench_cases, names, !*names);
    run_cases(sweep_cases, names, is_named("sweeps", names));
    if (!has_run)
        errx(2, "these cases have no such subject and variant");
    return has_failed;
}
