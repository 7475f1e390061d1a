/* A whole run of a tool that starts /bin/true for each line of its input, start-up included. */
#include <err.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/bench/process.h"
#include "tests/bench/timing.h"
#include "tests/bench/trial.h"

enum {
    /* Every tool gets the same input, sized to keep the quick ones busy for long enough. */
    LINES_PER_SECOND = 6000
};

static int numbered_lines(unsigned count)
{
    int fd = memfd_create("lines", MFD_CLOEXEC);

    if (fd < 0)
        err(1, "memfd_create");
    for (unsigned line = 0; line < count; line++)
        if (dprintf(fd, "%u\n", line) < 0)
            err(1, "cannot write the input");
    lseek(fd, 0, SEEK_SET);
    return fd;
}

void measure_commands(const struct trial *trial, double seconds)
{
    unsigned count = (unsigned)(seconds * LINES_PER_SECOND);
    int input = numbered_lines(count);

    /* GNU parallel keeps a cache, which does not belong in the user's home. */
    setenv("PARALLEL_HOME", BENCH_BUILDDIR "/tests/bench/.libs", 1);

    begin_timing();
    if (!wait_for_success(spawn_helper(trial->command, input, STDERR_FILENO), trial->command[0]))
        exit(1);
    record_time(end_timing());
    report(NULL, steps_per_second() * count, "commands/s");
}
