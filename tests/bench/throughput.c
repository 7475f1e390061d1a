/* As many messages as a subject can move. */
#include <sys/param.h>

#include "tests/bench/echo.h"
#include "tests/bench/timing.h"

enum {
    LONGEST_FLOW_SECONDS = 20 /* within the deadline of our scope */
};

static uint64_t batch;

static void exchange_batch(void)
{
    echo_exchange(batch);
}

static double messages_per_second(const struct trial *trial, double seconds)
{
    /* The window drains at the end of a batch, so a batch holds a great many windows. */
    batch = trial->window == 1 ? 1 : 256 * trial->window;
    echo_start(trial);
    time_steps(NULL, exchange_batch, seconds);
    echo_stop();
    return steps_per_second() * (double)batch;
}

void measure_tasks(const struct trial *trial, double seconds)
{
    report(NULL, messages_per_second(trial, 1.5 * seconds), "tasks/s");
}

static void feed_batch(void)
{
    echo_feed(batch);
}

/* The window stays full throughout, as it would take long to drain. Replies come in bursts, so it
 * takes a longer time to even them out. */
void measure_flow(const struct trial *trial, double seconds)
{
    batch = 32;
    echo_start(trial);
    echo_feed(2 * (uint64_t)trial->window);
    time_steps(NULL, feed_batch, MIN(4 * seconds, LONGEST_FLOW_SECONDS));
    echo_exchange(0);
    echo_stop();
    report(NULL, steps_per_second() * (double)batch, "tasks/s");
}

/* Counts each message once, though it travels both ways. */
void measure_bytes(const struct trial *trial, double seconds)
{
    report(NULL, messages_per_second(trial, seconds / 2) * (double)trial->size / 1e6, "MB/s");
}
