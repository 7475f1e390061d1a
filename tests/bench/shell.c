/* One run of a job of shell.sh, with a daemon at hand and its input made beforehand. */
#include <stdlib.h>

#include "tests/bench/daemon.h"
#include "tests/bench/process.h"
#include "tests/bench/timing.h"
#include "tests/bench/trial.h"

static void run(const char *socket_path, const char *job, const char *subject)
{
    static const char script[] = BENCH_SRCDIR "/tests/bench/shell.sh";
    const char *arguments[] = {"bash", script, BENCH_BUILDDIR, socket_path, job, subject, NULL};

    if (!wait_for_success(spawn_helper(arguments, -1, -1), job))
        exit(1);
}

void measure_shell(const struct trial *trial, double seconds)
{
    const char *socket_path = daemon_start("[pool echo]\nbuiltin = yes\n");

    (void)seconds;
    run(socket_path, "prepare", trial->variant);
    begin_timing();
    run(socket_path, trial->variant, trial->subject);
    report(NULL, (double)end_timing(), "ns");
    daemon_stop();
}
