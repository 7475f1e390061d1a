#include "tests/fault/steps/trial.h"

#include <err.h>
#include <stdio.h>

const struct trial *trial;
size_t trial_number;

static struct {
    struct trial trial;
    TTest test;
    char name[128];
} trials[2048];
static size_t trial_count;

void join_trial(size_t number)
{
    trial_number = number;
    trial = &trials[number].trial;
}

static void run_trial(int round)
{
    size_t number = 0;

    while (strcmp(trials[number].name, tcase_name()) != 0)
        number++;
    join_trial(number);
    label_directory(tcase_name(), round);
    trial->run();
}

void add_trial(struct trial added, const char *play, const char *setting, const char *file)
{
    static const char *const parties[] = {"client", "worker", "supervisor", "actor", "peer"};

    if (trial_count == ARRAY_SIZE(trials))
        errx(EXIT_FAILURE, "too many trials");

    char *name = trials[trial_count].name;

    (void)snprintf(name, sizeof trials->name, "%s:%s@%s%.*s:kill-%s:%s", play,
                   parties[added.cut->party], added.cut->step, added.cut->n_passes, "++++++++++++",
                   parties[added.victim], setting);
    trials[trial_count].trial = added;
    trials[trial_count].test = (TTest){name, run_trial, file, 1};
    add_test(&trials[trial_count++].test, 1);
}

bool is_tried(const char *step)
{
    for (size_t i = 0; i < trial_count; i++)
        if (strcmp(trials[i].trial.cut->step, step) == 0 &&
            trials[i].trial.victim == trials[i].trial.cut->party)
            return true;
    return false;
}

struct holdings holdings_of(pid_t pid)
{
    return (struct holdings){pid, count_descriptors(pid), count_mappings(pid, "/memfd:")};
}

void expect_holdings(struct holdings wanted)
{
    eventually(count_descriptors(wanted.pid) == wanted.n_descriptors);
    eventually(count_mappings(wanted.pid, "/memfd:") == wanted.n_mappings);
}
