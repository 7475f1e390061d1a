#include <err.h>
#include <ftw.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "tests/system/harness/harness.h"

enum {
    TEST_TIMEOUT_SECONDS = 120,
    RUNNERS_PER_CPU = 2, /* the tests mostly wait */
};

static struct {
    const TTest *test;
    int rounds;
} tests[2048];
static size_t test_count;

/* Not under $TMPDIR, which may be too long for the path of a socket. */
static char directory[] = "/tmp/taskpool-test-XXXXXX";

void add_test(const TTest *test, int rounds)
{
    if (test_count == ARRAY_SIZE(tests))
        errx(EXIT_FAILURE, "too many tests");
    tests[test_count].test = test;
    tests[test_count++].rounds = rounds;
}

static void set_up(void)
{
    set_up_test(directory);
}

/* With TEST_STRIDE=N it runs every Nth round, and each test begins at another. */
static TCase *make_case(size_t index)
{
    const TTest *test = tests[index].test;
    int rounds = tests[index].rounds;
    size_t stride = MAX(strtoul(getenv("TEST_STRIDE") ?: "1", NULL, 10), 1);
    TCase *test_case = tcase_create(test->name);

    tcase_set_timeout(test_case, TEST_TIMEOUT_SECONDS);
    tcase_add_checked_fixture(test_case, set_up, tear_down_test);
    /* This one runs in the runner, to which the processes of a failed test fall. */
    tcase_add_unchecked_fixture(test_case, NULL, kill_descendants);
    for (size_t round = index % MIN(stride, (size_t)MAX(rounds, 1)); round < (size_t)rounds;
         round += stride)
        tcase_add_loop_test(test_case, test, (int)round, (int)round + 1);
    return test_case;
}

/* Shared by the runners. */
static struct {
    _Atomic size_t next_test;
    _Atomic int n_run;
    _Atomic int n_failed;
} * tally;

static void run_one(size_t index)
{
    const TTest *test = tests[index].test;
    AUTO(free) char *name = strndup(basename(test->file), strcspn(basename(test->file), "."));
    Suite *suite = suite_create(name);
    SRunner *runner = srunner_create(suite);

    suite_add_tcase(suite, make_case(index));
    srunner_set_fork_status(runner, CK_FORK);
    srunner_run_all(runner, CK_SILENT);
    tally->n_run += srunner_ntests_run(runner);
    tally->n_failed += srunner_ntests_failed(runner);
    if (srunner_ntests_failed(runner) > 0 ||
        (srunner_ntests_run(runner) > 0 && getenv("CK_VERBOSITY")))
        srunner_print(runner, CK_ENV);
    (void)fflush(stdout);
    srunner_free(runner);
}

static void start_runner(void)
{
    pid_t pid = fork();

    if (pid > 0)
        return;
    if (pid < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0)
        err(EXIT_FAILURE, "cannot start a runner");
    for (size_t i; (i = tally->next_test++) < test_count;)
        run_one(i);
    exit(EXIT_SUCCESS);
}

static void run_all(void)
{
    const char *jobs = getenv("TEST_JOBS");
    long n_runners =
        jobs ? strtol(jobs, NULL, 10) : RUNNERS_PER_CPU * (long)tp_default_workers(NULL);

    for (long i = 0; i < n_runners; i++)
        start_runner();
    for (int status; wait(&status) > 0;)
        tally->n_failed += status != 0;
    /* As Check would put it. */
    printf("%d%%: Checks: %d, Failures: %d, Errors: 0\n",
           tally->n_run > 0 ? 100 * (tally->n_run - tally->n_failed) / tally->n_run : 0,
           tally->n_run, tally->n_failed);
}

static int remove_entry(const char *path, UNUSED const struct stat *status, UNUSED int type,
                        UNUSED struct FTW *place)
{
    return remove(path);
}

int main(void)
{
    is_worker_process = true;
    tp_worker_main(all_targets());
    is_worker_process = false;

    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (tally == MAP_FAILED || !mkdtemp(directory) ||
        setrlimit(RLIMIT_CORE, &(struct rlimit){0}) < 0)
        err(EXIT_FAILURE, "cannot set up");
    run_all();
    if (tally->n_failed > 0)
        errx(EXIT_FAILURE, "the tests' files are in %s", directory);
    if (nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS) < 0)
        err(EXIT_FAILURE, "cannot remove %s", directory);
    if (tally->n_run == 0)
        errx(EXIT_FAILURE, "no test has that name");
    return EXIT_SUCCESS;
}
