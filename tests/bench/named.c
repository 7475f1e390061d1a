/* A named pool, with one busy client or a crowd. */
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "tests/bench/accounts.h"
#include "tests/bench/daemon.h"
#include "tests/bench/echo.h"
#include "tests/bench/ours.h"
#include "tests/bench/process.h"
#include "tests/bench/timing.h"

enum {
    ADMISSION = 256,
    SHORTEST_CROWD_MS = 3000,
};

struct member {
    _Atomic uint64_t n_served;
    _Atomic uint64_t longest_wait_ns;
};

static struct crowd {
    _Atomic unsigned n_attached;
    _Atomic bool is_timed;
    _Atomic bool is_over;
    _Atomic unsigned n_finished;
    struct member members[];
} * crowd;

static const char *start_daemon(unsigned workers)
{
    return daemon_start("[pool bench]\nprogram = %s\nworkers = %u\nadmission = %u\n", own_program(),
                        workers, ADMISSION);
}

void named_attach(const char *socket_path)
{
    must(tp_runtime_open(&(tp_runtime_options){sizeof(tp_runtime_options), 0, socket_path},
                         &ours.runtime));
    must(tp_pool_attach(ours.runtime, "bench", &ours.pool));
}

static void submit_and_check(tp_scope *scope, const tp_value *request)
{
    const tp_completion *completion;
    tp_task *task;

    must(tp_scope_submit(scope, "echo", request, &task));
    must(tp_task_wait(task, TP_FOREVER, &completion));
    if (!tp_value_equal(result_of(completion), request))
        errx(1, "a reply differs from its request");
    must(tp_task_release(task));
}

/* Each has been served once, so the workers know its lane. Then it waits at the gate. */
static _Noreturn void be_member(const char *socket_path, unsigned index, int gate)
{
    struct member *member = &crowd->members[index];
    tp_value *request;
    char byte;

    named_attach(socket_path);
    must(tp_scope_collectall(ours.pool, TP_FOREVER, &ours.scope));
    must(tp_value_new_binary(new_message(index, 64), 64, &request));
    submit_and_check(ours.scope, request);
    crowd->n_attached++;
    if (read(gate, &byte, 1) != 1)
        _exit(0);
    for (uint64_t then = now_ns(), now; !crowd->is_over; then = now) {
        submit_and_check(ours.scope, request);
        now = now_ns();
        if (!crowd->is_timed)
            continue;
        member->n_served++;
        member->longest_wait_ns = MAX(member->longest_wait_ns, now - then);
    }
    crowd->n_finished++;
    _exit(0);
}

/* Gives the gate, which lets one through for each byte. */
static int gather_crowd(const char *socket_path, unsigned count)
{
    int gate[2];

    crowd = map_shared(sizeof *crowd + count * sizeof *crowd->members);
    if (pipe(gate) < 0)
        err(1, "pipe");
    for (unsigned index = 0; index < count; index++)
        if (fork_helper() == 0)
            be_member(socket_path, index, gate[0]);
    for (; crowd->n_attached < count; sleep_ms(10))
        check_helpers_running();
    return gate[1];
}

void named_open(const struct trial *trial)
{
    const char *socket_path = start_daemon(trial->workers);

    (void)gather_crowd(socket_path, trial->clients - 1);
    /* They check once, a moment after their last submit, that nothing is left queued. */
    sleep_ms(100);
    named_attach(socket_path);
}

static int by_service(const void *one, const void *other)
{
    uint64_t first = *(const uint64_t *)one;
    uint64_t second = *(const uint64_t *)other;

    return (first > second) - (first < second);
}

void measure_clients(const struct trial *trial, double seconds)
{
    unsigned count = trial->clients;
    int gate = gather_crowd(start_daemon(trial->workers), count);
    uint64_t *served = calloc(count, sizeof *served);
    uint64_t total = 0;
    uint64_t longest_wait_ns = 0;

    if (!served || write(gate, served, count) != count)
        err(1, "cannot open the gate");
    sleep_ms(500);
    uint64_t began = now_ns();
    crowd->is_timed = true;
    sleep_ms(MAX((long)(seconds * 1000), SHORTEST_CROWD_MS));
    crowd->is_timed = false;
    uint64_t elapsed = now_ns() - began;
    check_helpers_running();

    for (unsigned i = 0; i < count; i++) {
        total += served[i] = crowd->members[i].n_served;
        longest_wait_ns = MAX(longest_wait_ns, crowd->members[i].longest_wait_ns);
    }
    qsort(served, count, sizeof *served, by_service);
    if (served[0] == 0)
        errx(1, "a client was starved");
    report(NULL, (double)total * 1e9 / (double)elapsed, "tasks/s");
    uint64_t median = served[count / 2];
    report("least-served", 100.0 * (double)served[0] / (double)median, "%");
    report("longest-wait", (double)longest_wait_ns, "ns");
    report("supervisor", (double)private_kib(daemon_pid()), "KiB");
    free(served);
    for (crowd->is_over = true; crowd->n_finished < count;)
        sleep_ms(10);
    daemon_stop();
}
