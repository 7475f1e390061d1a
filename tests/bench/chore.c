#include "tests/bench/chore.h"

#include "tests/bench/timing.h"

static const struct trial *current;
static uint64_t n_steps;
static uint64_t n_items;

static void step(void)
{
    n_items += current->chore->step(current);
    n_steps++;
}

void measure_chore(const struct trial *trial, double seconds)
{
    current = trial;
    if (trial->chore->start)
        trial->chore->start(trial);
    time_steps(NULL, step, seconds);
    if (trial->chore->stop)
        trial->chore->stop();
    report(NULL, 1e9 / steps_per_second() * (double)n_steps / (double)n_items, "ns");
}
