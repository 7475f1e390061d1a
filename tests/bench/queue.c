/* As many values as a subject can pass from senders to receivers. */
#include "tests/bench/queue.h"

#include <err.h>
#include <string.h>
#include <sys/param.h>

#include "tests/bench/echo.h"
#include "tests/bench/timing.h"

enum {
    BATCH_BYTES = 16 * 1024
};

struct samples samples_new(const struct trial *trial)
{
    struct samples samples = {
        .size = trial->size,
        .in_order = trial->workers == 2,
        .batch = (unsigned)MAX(1, BATCH_BYTES / trial->size),
    };

    for (unsigned sample = 0; sample < N_SAMPLES; sample++)
        samples.bytes[sample] = new_message(sample, trial->size);
    return samples;
}

bool samples_check(struct samples *samples, const void *bytes, size_t size)
{
    if (size != samples->size)
        errx(1, "a value has %zu bytes instead of %zu", size, samples->size);

    unsigned sample =
        samples->in_order ? samples_next(samples) : *(const uint8_t *)bytes % N_SAMPLES;
    if (memcmp(bytes, samples->bytes[sample], size) != 0)
        errx(1, "the value that was received is not the one that was sent");
    if (++samples->uncounted < samples->batch)
        return false;
    samples->uncounted = 0;
    return true;
}

void measure_queue(const struct trial *trial, double seconds)
{
    const struct queue *subject =
        trial->queue ? trial->queue : find_in_module(trial, "module_queue");

    subject->start(trial);
    while (subject->n_received() == 0)
        sleep_ms(1);
    sleep_ms((long)(seconds * 1000 / 3));

    begin_timing();
    uint64_t count = subject->n_received();
    sleep_ms((long)(seconds * 1000));
    count = subject->n_received() - count;
    report(NULL, 1e9 * (double)count / (double)end_timing(), "values/s");
    if (subject->stop)
        subject->stop();
}
