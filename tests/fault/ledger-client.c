#include "tests/fault/ledger-client.h"

#include <malloc.h>
#include <sys/wait.h>

#include "tests/fault/ledger-batch.h"
#include "tests/fault/ledger-tasks.h"

enum {
    ADMISSION = 48,
    TASKS_PER_LIGHT_WORKER = 8,
    LONGEST_VISIT = 64, /* in batches */
    HEAP_SLACK = 256 << 10,
};

static int64_t grace_of(const struct venue *venue)
{
    return venue->is_gentle ? 2 * PATIENCE_MS : 10;
}

static int tasks_per_worker_of(const struct venue *venue)
{
    return venue->is_lightweight ? TASKS_PER_LIGHT_WORKER : 1;
}

const char *venue_section(const struct venue *venue, uint32_t workers)
{
    return format("[pool %s]\nprogram = \"%s\"\npass-environment = " BOARD_VARIABLE "\nkind = %s\n"
                  "workers = %u\nadmission = %u\ntasks-per-worker = %d\ngrace = %dms\n",
                  venue->name, ledger_program(),
                  venue->kind == VENUE_THREADS ? "threads" : "processes", workers,
                  venue->admission ?: ADMISSION, tasks_per_worker_of(venue), (int)grace_of(venue));
}

static tp_status open_venue(struct visit *visit, unsigned *seed)
{
    static __typeof__(tp_pool_process) *const openers[] = {
        [VENUE_PROCESSES] = tp_pool_process,
        [VENUE_THREADS] = tp_pool_threads,
        [VENUE_LOCAL] = tp_pool_local,
        [VENUE_COMMANDS] = tp_pool_commands,
    };
    const struct venue *venue = visit->venue;

    expect_ok(tp_runtime_open(
        RUNTIME_OPTIONS(.socket_path = venue->socket, .flags = TP_RUNTIME_PRIVATE), &runtime));
    if (venue->name)
        return tp_pool_attach(runtime, venue->name, &visit->pool);
    if (!venue->socket && venue->kind != VENUE_LOCAL)
        visit->account->private_supervisor = supervisor_pid();
    return openers[venue->kind](
        runtime, 1 + random_below(seed, 3), 1 + random_below(seed, 2 * ADMISSION),
        POOL_OPTIONS(.grace_ms = grace_of(venue), .tasks_per_worker = tasks_per_worker_of(venue)),
        &visit->pool);
}

/* The first of a client's threads is the one that shows progress. */
struct stint {
    struct visit *visit;
    unsigned seed;
    uint32_t n_batches;
    board_word *progress;
};

static bool is_over(const struct visit *visit)
{
    tp_status health = tp_pool_health(visit->pool);

    return visit->account->is_dismissed || health == TP_PROVIDER_FAILURE ||
           health == TP_SHUTTING_DOWN;
}

static void *run_stint(void *argument)
{
    struct stint *stint = argument;

    for (uint32_t i = 0; i < stint->n_batches && !is_over(stint->visit); i++) {
        run_batch(stint->visit, &stint->seed, false);
        if (stint->progress)
            word_add(stint->progress, 1);
    }
    return NULL;
}

static void use_pool(struct visit *visit, unsigned *seed)
{
    uint32_t n_batches = 1 + random_below(seed, LONGEST_VISIT);
    struct stint first = {visit, (unsigned)rand_r(seed), n_batches, &visit->account->n_batches};
    struct stint second = {visit, (unsigned)rand_r(seed), n_batches / 2, NULL};

    visit->is_shared = !visit->venue->is_for_wild_clients && random_below(seed, 3) == 0;

    pthread_t thread = visit->is_shared ? start_thread(run_stint, &second) : pthread_self();

    run_stint(&first);
    if (visit->is_shared)
        join_thread(thread);
    if (!visit->venue->meddle)
        expect_equal(tp_pool_queued(visit->pool) + tp_pool_running(visit->pool), 0);
    if (random_below(seed, 2) == 0)
        run_batch(visit, seed, true);
    else
        (void)tp_pool_close(visit->pool);
}

/* A private pool does not open if one of its workers is killed as it starts. */
static bool may_be_shut_out(const struct visit *visit)
{
    return has_lost_supervisor(visit) ||
           (!visit->venue->name && ledger()->last_kill_ms >= visit->began_ms &&
            (strstr(tp_last_error(), "before it was ready") ||
             strstr(tp_last_error(), "died as the pool opened")));
}

static void pay_visit(const struct venue *venue, struct account *account, unsigned *seed)
{
    struct visit visit = {.venue = venue, .account = account, .began_ms = now_ms()};

    if (open_venue(&visit, seed) == TP_OK) {
        use_pool(&visit, seed);
    } else {
        expect_that(may_be_shut_out(&visit), "a pool did not open: %s", tp_last_error());
        let_time_pass(1);
    }
    account->private_supervisor = 0;
    expect_ok(tp_runtime_close(runtime));
}

static size_t heap_in_use(void)
{
    struct mallinfo2 heap = mallinfo2();

    return heap.uordblks + heap.hblkhd;
}

static void live_as_client(const struct venue *venues, size_t count, struct account *account)
{
    unsigned number = (unsigned)(account - ledger()->accounts);
    unsigned seed = ledger_dice(number, UINT32_MAX);
    size_t n_descriptors = count_descriptors(getpid());
    size_t n_mappings = count_mappings(getpid(), "/memfd:");
    size_t heap = heap_in_use();

    for (size_t turn = number; !account->is_dismissed; turn++) {
        pay_visit(&venues[turn % count], account, &seed);
        expect_equal(count_descriptors(getpid()), n_descriptors);
        expect_equal(count_mappings(getpid(), "/memfd:"), n_mappings);
        expect_that(waitpid(-1, NULL, WNOHANG) < 0, "a client is left with a child");
        eventually(count_threads(getpid()) == 1);
        expect_that(heap_in_use() < heap + HEAP_SLACK, "a client's heap has grown from %zu to %zu",
                    heap, heap_in_use());
    }
}

struct account *start_client(const struct venue *venues, size_t count)
{
    expect(ledger()->n_accounts < MAX_ACCOUNTS);
    (void)ledger_program(); /* before there are threads */

    struct account *account = &ledger()->accounts[ledger()->n_accounts++];
    account->is_wild = venues->is_for_wild_clients;

    pid_t pid = fork();

    expect(pid >= 0);
    if (pid == 0) {
        is_worker_process = true; /* so that it complains in the log */
        live_as_client(venues, count, account);
        _exit(EXIT_SUCCESS);
    }
    account->pid = pid;
    return account;
}

const char *complaint_in_log(void)
{
    const char *complaint = strstr(read_file(LOG), "tests/");

    return format("%.1000s", complaint ?: "it left no word");
}

void kill_client(struct account *client)
{
    client->is_killed = true;
    signal_descendant(client->pid, SIGKILL);

    int status = exit_status_of(client->pid);

    expect_that(status == 128 + SIGKILL || client->is_wild, "a client had died: %s",
                complaint_in_log());
}

void await_progress(struct account *client)
{
    bool has_grown = await_growth(&client->n_batches);

    expect_that(is_alive(client->pid), "a client has died: %s", complaint_in_log());
    expect_that(has_grown, "client %d hangs", client->pid);
}

void dismiss_clients(struct account *const *clients, size_t count)
{
    for (size_t i = 0; i < count; i++)
        clients[i]->is_dismissed = true;
    for (size_t i = 0; i < count; i++) {
        eventually(!is_alive(clients[i]->pid));
        expect_that(exit_status_of(clients[i]->pid) == 0, "a client has died: %s",
                    complaint_in_log());
    }
}
