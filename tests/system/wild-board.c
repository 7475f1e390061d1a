/* One stray store to a worker's board, by a task that then returns as if nothing had happened.
 * Whichever word it hits, nothing that comes later hangs. */
#include "tests/system/harness/damage.h"
#include "tests/system/harness/named.h"

enum {
    WORDS = 16, /* the board's own, the first desk, and the state of the second */
    STRAY_STORES = 2 * WORDS,
};

static void store_one_word(char *start, const char *end)
{
    uint64_t *word = (uint64_t *)start + board()->manner % WORDS;

    expect((const char *)word < end);
    *word = board()->manner < WORDS ? 0 : UINT64_MAX;
    word_add(&board()->ready, 1);
}

TARGET(store_astray_on_the_board)
{
    job_arrive(request);
    for_each_mapping_of("boards", store_one_word);
    return TP_OK;
}

static void let_it_store(struct job *stray, int round)
{
    board()->manner = (uint32_t)round;
    job_proceed(stray);
    (void)state_of(stray->task);
    expect_equal(board()->ready, 1);
}

DEFINE_TEST(a_stray_store_lets_no_later_task_escape_its_run_limit, STRAY_STORES, (void)0)
{
    tp_pool *pool = open_pool_with(1, 4, POOL_OPTIONS(.grace_ms = TP_NO_GRACE));
    SCOPE *scope = collectall(pool, TP_FOREVER);

    let_it_store(job_start(scope, "store_astray_on_the_board"), round);
    expect_end(submit_with(scope, "stop_self", NULL, SUBMIT_OPTIONS(.run_limit_ms = MOMENT_MS)),
               KILLED("run_limit"));
}

DEFINE_NAMED_TEST(a_stray_store_keeps_no_pool_from_draining, STRAY_STORES, NAMED_LIGHT_PROCESSES)
{
    serve_pool(1, "");

    SCOPE *scope = new_client();
    struct job *stray = job_start(scope, "store_astray_on_the_board");

    expect(reload(named_daemon, ""));
    let_it_store(stray, round);
    eventually(children_of(named_daemon).count == 0);
}

DEFINE_NAMED_TEST(a_stray_store_keeps_no_replaced_worker_at_work, STRAY_STORES, NAMED_PROCESSES)
{
    serve_pool(1, "");

    SCOPE *scope = new_client();
    struct job *stray = job_start(scope, "store_astray_on_the_board");

    reload_pool(1, "umask = 077");
    expect(worker_of(scope) != stray->pid);
    let_it_store(stray, round);
    eventually(!is_alive(stray->pid));
}
