/* Tasks that compute for about `size` microseconds, beside bare loops that do the same sums. In a
 * mix, one in 500 is 1,000 times as long. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "tests/bench/chore.h"
#include "tests/bench/ours.h"

enum {
    ROUNDS_PER_MICROSECOND = 700, /* of five cycles each */
    MICROSECONDS_PER_STEP = 100000,
    MIX_PERIOD = 500,
    MIX_FACTOR = 1000,
    MOST_LOOPS = 2,
};

static struct {
    int64_t rounds;
    int64_t sum;
    tp_value *request;
} kinds[2];

static bool is_mixed;
static size_t n_tasks;
static _Atomic size_t n_claimed;

__attribute__((noinline)) static int64_t work(int64_t rounds)
{
    uint64_t sum = 1;

    while (rounds-- > 0)
        sum = (sum ^ sum >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return (int64_t)sum;
}

tp_status run_work(tp_context *context, const tp_value *request, tp_value **result)
{
    int64_t rounds;

    if (tp_value_as_integer(request, &rounds) != TP_OK)
        return tp_context_fail(context, "work takes an integer");
    return tp_value_new_integer(work(rounds), result);
}

/* Early in the period, so that a step does not end on one. */
static size_t kind_of(size_t index)
{
    return is_mixed && index % MIX_PERIOD == 1;
}

static void plan(const struct trial *trial)
{
    for (size_t i = 0; i <= is_mixed; i++) {
        kinds[i].rounds = (int64_t)trial->size * ROUNDS_PER_MICROSECOND * (i ? MIX_FACTOR : 1);
        kinds[i].sum = work(kinds[i].rounds);
        must(tp_value_new_integer(kinds[i].rounds, &kinds[i].request));
    }
    n_tasks = MICROSECONDS_PER_STEP / trial->size;
}

static void plan_mix(const struct trial *trial)
{
    is_mixed = true;
    plan(trial);
}

static void start(const struct trial *trial)
{
    plan(trial);
    ours_open(trial);
}

static void start_mix(const struct trial *trial)
{
    is_mixed = true;
    start(trial);
}

static void collect(void)
{
    tp_task *task;
    int64_t sum;

    must(tp_scope_next(ours.scope, TP_FOREVER, &task));
    must(tp_value_as_integer(result_of(tp_task_completion(task)), &sum));
    if (sum != *(const int64_t *)tp_task_user_data(task))
        errx(1, "a task's sum is wrong");
    must(tp_task_release(task));
}

static size_t run_tasks(const struct trial *trial)
{
    for (size_t i = 0; i < n_tasks; i++) {
        tp_submit_options options = {.size = sizeof options, .user_data = &kinds[kind_of(i)].sum};
        if (i >= trial->window)
            collect();
        must(tp_scope_submit_with(ours.scope, "work", kinds[kind_of(i)].request, &options,
                                  TP_FOREVER, NULL));
    }
    for (size_t i = 0; i < MIN(n_tasks, trial->window); i++)
        collect();
    return n_tasks;
}

/* They claim about 100 µs at a time, so that sharing the work costs nothing. */
static void *loop(void *argument)
{
    size_t run = 100 / ((const struct trial *)argument)->size + 1;

    for (size_t first; (first = atomic_fetch_add(&n_claimed, run)) < n_tasks;)
        for (size_t i = first; i < MIN(first + run, n_tasks); i++)
            if (work(*(volatile int64_t *)&kinds[kind_of(i)].rounds) != kinds[kind_of(i)].sum)
                errx(1, "a loop's sum is wrong");
    return NULL;
}

static size_t run_loops(const struct trial *trial)
{
    pthread_t threads[MOST_LOOPS];

    n_claimed = 0;
    for (size_t i = 0; i < MOST_LOOPS; i++)
        if (pthread_create(&threads[i], NULL, loop, (void *)trial) != 0)
            errx(1, "cannot start a thread");
    for (size_t i = 0; i < MOST_LOOPS; i++)
        pthread_join(threads[i], NULL);
    return n_tasks;
}

const struct chore busy_tasks = {start, run_tasks, ours_close};
const struct chore mixed_tasks = {start_mix, run_tasks, ours_close};
const struct chore busy_loops = {plan, run_loops, NULL};
const struct chore mixed_loops = {plan_mix, run_loops, NULL};
