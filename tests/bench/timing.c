#include "tests/bench/timing.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    PRECISION_BITS = 11
};

/* A time is counted under its leading bits, in the row of how many bits were dropped. */
static uint32_t histogram[64 - PRECISION_BITS + 1][1 << PRECISION_BITS];
static uint64_t n_times;
static uint64_t total_ns;

static uint64_t began_at;
static double idle_before;
static double n_cores = -1;

uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void sleep_ms(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

/* The kernel counts idle time exactly, and busy time by sampling. It shows hundredths of a second.
 */
static double idle_seconds(void)
{
    FILE *file = fopen("/proc/stat", "re");
    char line[256];
    char *at = line + strlen("cpu");
    double ticks[5];

    if (!file || !fgets(line, sizeof line, file))
        err(1, "/proc/stat");
    (void)fclose(file);
    for (size_t i = 0; i < sizeof ticks / sizeof *ticks; i++)
        ticks[i] = strtod(at, &at);
    /* Idle, and idle while waiting for a disk. */
    return (ticks[3] + ticks[4]) / (double)sysconf(_SC_CLK_TCK);
}

void begin_timing(void)
{
    idle_before = idle_seconds();
    began_at = now_ns();
}

uint64_t end_timing(void)
{
    uint64_t elapsed = now_ns() - began_at;

    n_cores = (double)sysconf(_SC_NPROCESSORS_ONLN) -
              (idle_seconds() - idle_before) * 1e9 / (double)elapsed;
    return elapsed;
}

double cores_in_use(void)
{
    return n_cores;
}

void record_time(uint64_t ns)
{
    unsigned dropped = 0;

    total_ns += ns;
    for (; ns >> PRECISION_BITS; ns >>= 1)
        dropped++;
    histogram[dropped][ns]++;
    n_times++;
}

double time_percentile(unsigned percent)
{
    uint64_t seen = 0;

    for (unsigned dropped = 0; dropped <= 64 - PRECISION_BITS; dropped++)
        for (uint64_t leading = 0; leading < 1 << PRECISION_BITS; leading++)
            if ((seen += histogram[dropped][leading]) > n_times * percent / 100)
                return (double)(leading << dropped);
    errx(1, "nothing was timed");
}

/* Reads the clock once a step, so that no gap between steps goes unmeasured. */
static void repeat(void (*prepare)(void), void (*step)(void), double seconds)
{
    uint64_t now = now_ns();
    uint64_t end = now + (uint64_t)(seconds * 1e9);

    do {
        if (prepare) {
            prepare();
            now = now_ns();
        }

        uint64_t start = now;
        step();
        now = now_ns();
        record_time(now - start);
    } while (now < end);
}

void time_steps(void (*prepare)(void), void (*step)(void), double seconds)
{
    repeat(prepare, step, seconds / 5);
    memset(histogram, 0, sizeof histogram);
    n_times = total_ns = 0;
    begin_timing();
    repeat(prepare, step, seconds);
    (void)end_timing();
}

double steps_per_second(void)
{
    return 1e9 * (double)n_times / (double)total_ns;
}
