/* From Rexx to Rexx on the real VM, which a program in Rexx times in batches. */
#include <err.h>
#include <stdlib.h>

#include "tests/bench/process.h"
#include "tests/bench/timing.h"
#include "tests/bench/trial.h"

/* The median time of one step, in nanoseconds. */
static double time_rexx(const struct trial *trial, const char *what, double seconds)
{
    static const char tool[] = BENCH_BUILDDIR "/taskpool-rexx";
    static const char program[] = BENCH_BUILDDIR "/tests/bench/crexx";
    char size[32];
    char duration[32];
    char line[32];
    pid_t pid;

    (void)snprintf(size, sizeof size, "%zu", trial->size);
    (void)snprintf(duration, sizeof duration, "%.0f", 1000 * seconds);

    const char *const command[] = {tool, "run", program, "-a", what, size, duration, NULL};
    FILE *output = read_helper(command, &pid);

    while (fgets(line, sizeof line, output))
        record_time(strtoull(line, NULL, 10));
    if (!wait_for_success(pid, trial->subject))
        errx(1, "%s gave no times (`make bench` builds it)", program);
    (void)fclose(output);
    return time_percentile(50);
}

void measure_rexx_roundtrip(const struct trial *trial, double seconds)
{
    report(NULL, time_rexx(trial, trial->pool == tp_pool_local ? "local" : "process", seconds),
           "ns");
}

void measure_rexx_bytes(const struct trial *trial, double seconds)
{
    report(NULL, 1e3 * (double)trial->size / time_rexx(trial, "process", seconds), "MB/s");
}

void measure_rexx_stream(const struct trial *trial, double seconds)
{
    report(NULL, 1e3 * (double)trial->size / time_rexx(trial, "stream", seconds), "MB/s");
}

void skip_rexx(const struct trial *trial, double seconds)
{
    (void)trial;
    (void)seconds;
    warnx("the case crexx is skipped: configure was not given --with-crexx");
}
