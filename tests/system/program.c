/* Where targets come from: another executable, a script, a module or the built-in worker. */
#include <stdio.h>
#include <sys/stat.h>

#include "tests/system/harness/harness.h"

static int64_t version_in(tp_scope *scope)
{
    tp_task *task = submit(scope, "version", NULL);

    expect_end(task, SUCCEEDED);
    return integer_in(value_of(task));
}

static int64_t version_of(const tp_pool_options *options)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool_with(1, 1, options), TP_FOREVER);

    return version_in(scope);
}

static void replace_the_worker(tp_scope *scope)
{
    expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
}

#define expect_unavailable(options, part) \
    expect_error(try_pool(2, 2, options, &(tp_pool *){NULL}), TP_PROVIDER_UNAVAILABLE, part)

HOSTED_POOL_TEST(another_executable_gets_its_arguments_as_given)
{
    const char *arguments[] = {"two words", "", "$HOME *", NULL};
    tp_pool *pool =
        open_pool_with(1, 1, POOL_OPTIONS(.program = FIXTURE("program-2"), .arguments = arguments));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_equal(version_in(scope), 2);
    for (int i = 0; arguments[i]; i++)
        ck_assert_str_eq(text_in(value_of(submit(scope, "argument", integer_value(i + 1)))),
                         arguments[i]);
    expect_equal(tp_value_kind(value_of(submit(scope, "argument", integer_value(4)))),
                 TP_KIND_NULL);
}

HOSTED_POOL_TEST(a_program_is_found_on_the_callers_path_and_in_its_directory)
{
    expect(mkdir("first", 0700) == 0 && mkdir("second", 0700) == 0 && mkdir("third", 0700) == 0);
    write_file("first/tool", "not executable", 0600);
    expect(mkdir("second/tool", 0700) == 0);
    copy_file(FIXTURE("program-2"), "third/tool");
    copy_file(FIXTURE("program-1"), "tool");
    supervisor_pid();

    expect(setenv("PATH", "absent:first:second:third", 1) == 0);
    expect_equal(version_of(POOL_OPTIONS(.program = "tool")), 2);
    expect_equal(version_of(POOL_OPTIONS(.program = "./tool")), 1);
}

TEST(a_script_may_exec_the_worker)
{
    write_file("wrapper", "#!/bin/sh\nexec \"$1\" \"from $0\"\n", 0700);

    const char *arguments[] = {FIXTURE("program-1"), NULL};
    tp_pool *pool =
        open_pool_with(1, 1, POOL_OPTIONS(.program = "./wrapper", .arguments = arguments));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_text(text_in(value_of(submit(scope, "argument", integer_value(1)))), "/wrapper");
    replace_the_worker(scope);
    expect_equal(version_in(scope), 1);
}

NEARBY_POOL_TEST(a_module_has_its_targets_and_echo)
{
    copy_file(MODULE("module-1"), "targets.so");

    tp_pool *pool = open_pool_with(2, 2, POOL_OPTIONS(.module = "targets.so"));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_equal(version_in(scope), 1);
    expect_equal(integer_in(value_of(submit(scope, "echo", integer_value(5)))), 5);
    expect_end(submit(scope, "succeed", NULL), NO_TARGET);
}

NEARBY_POOL_TEST(the_built_in_worker_has_only_echo)
{
    tp_pool *pool = open_pool_with(1, 1, POOL_OPTIONS(.flags = TP_POOL_BUILTIN));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    expect_equal(size_of_binary(value_of(submit(scope, "echo", zeros_value(MIB)))), MIB);
    expect_end(submit(scope, "succeed", NULL), NO_TARGET);
}

static const struct {
    const char *old;
    const char *new;
    tp_pool_options options;
} upgrades[] = {
    {FIXTURE("program-1"), FIXTURE("program-2"), {sizeof(tp_pool_options), .program = "./file"}},
    {MODULE("module-1"), MODULE("module-2"), {sizeof(tp_pool_options), .module = "./file"}},
};

TEST_EACH(an_upgrade_by_rename_reaches_only_new_pools, upgrades)
{
    const tp_pool_options *options = &upgrades[round].options;

    copy_file(upgrades[round].old, "file");

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool_with(1, 1, options), TP_FOREVER);

    copy_file(upgrades[round].new, "file.new");
    expect(rename("file.new", "file") == 0);
    replace_the_worker(scope);
    expect_equal(version_in(scope), 1);
    expect_equal(version_of(options), 2);

    expect(unlink("file") == 0);
    replace_the_worker(scope);
    expect_equal(version_in(scope), 1);
}

TEST(a_module_overwritten_in_place_fails_the_respawn_with_that_cause)
{
    copy_file(MODULE("module-1"), "targets.so");

    tp_pool *pool = open_pool_with(1, 1, POOL_OPTIONS(.module = "./targets.so"));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    pid_t worker = children_of(supervisor_pid()).pids[0];

    stop_descendant(worker);
    copy_file(MODULE("module-2"), "targets.so");
    signal_descendant(worker, SIGKILL);

    tp_task *task = submit(scope, "version", NULL);

    expect_end(task, LOST("no_workers"));
    expect_text(message_of(task), "overwritten");
    expect_error(tp_pool_health(pool), TP_PROVIDER_UNAVAILABLE, "overwritten");
}

HOSTED_POOL_TEST(a_program_that_cannot_run_is_named_with_the_cause)
{
    write_file("plain", "text", 0600);
    write_file("garbage", "\177ELF but no more", 0700);
    write_file("orphan", "#!/no/such/interpreter\n", 0700);
    expect(mkdir("folder", 0700) == 0 && mkfifo("fifo", 0700) == 0);

    expect_unavailable(POOL_OPTIONS(.program = "./absent"), "absent");
    expect_text(tp_last_error(), strerror(ENOENT));
    expect_unavailable(POOL_OPTIONS(.program = "absent-from-the-path"), "absent-from-the-path");
    expect_unavailable(POOL_OPTIONS(.program = "./plain"), strerror(EACCES));
    expect_unavailable(POOL_OPTIONS(.program = "./garbage"), strerror(ENOEXEC));
    expect_unavailable(POOL_OPTIONS(.program = "./orphan"), "orphan");
    expect_unavailable(POOL_OPTIONS(.program = "./folder"), "folder");
    expect_unavailable(POOL_OPTIONS(.program = "./fifo"), "fifo");
    expect_workers(open_pool(1, 1), 1);
}

NEARBY_POOL_TEST(a_module_that_cannot_load_is_named_with_the_cause)
{
    write_file("garbage.so", format("%0200d", 0), 0600);
    expect(mkfifo("fifo.so", 0600) == 0);

    expect_unavailable(POOL_OPTIONS(.module = "./absent.so"), "absent.so");
    expect_text(tp_last_error(), strerror(ENOENT));
    expect_unavailable(POOL_OPTIONS(.module = "./garbage.so"), "garbage.so");
    expect_text(tp_last_error(), "ELF");
    expect_unavailable(POOL_OPTIONS(.module = "./fifo.so", .start_timeout_ms = 1000), "fifo.so");
    expect_that(!strstr(tp_last_error(), "1000 ms"), "%s", tp_last_error());
    expect_unavailable(POOL_OPTIONS(.module = MODULE("wall-clock")), "tp_module_targets");
    expect_workers(open_pool(1, 1), 1);
}

TEST(a_program_that_forgot_tp_worker_main_is_told_so)
{
    pid_t child = spawn_logged((const char *[]){FIXTURE("forgetful"), NULL}, "output");

    expect_equal(exit_status_of(child), TP_PROVIDER_UNAVAILABLE);
    expect_text(read_file("output"), "tp_worker_main");
    ck_assert_uint_le(board()->program_starts, 3);
}

TEST(a_program_that_is_no_worker_is_told_so)
{
    expect_unavailable(POOL_OPTIONS(.program = "true"), "tp_worker_main");
}

TARGET(use_own_pool)
{
    AUTO(tp_runtime_close) tp_runtime *own = NULL;
    tp_pool *pool;

    expect_ok(tp_runtime_open(NULL, &own));
    expect_ok(tp_pool_process(own, 1, 1, NULL, &pool));

    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);

    return tp_value_copy(value_of(submit(scope, "echo", request)), result);
}

NEARBY_POOL_TEST(a_task_may_open_a_pool_of_its_own)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    tp_task *task = submit(scope, "use_own_pool", integer_value(9));

    expect_end(task, SUCCEEDED);
    expect_equal(integer_in(value_of(task)), 9);
}

TARGET(run_a_program_with_targets)
{
    pid_t child = spawn_logged((const char *[]){FIXTURE("program-1"), NULL}, "output");

    return tp_value_new_integer(exit_status_of(child), result);
}

TEST(a_program_that_a_task_runs_is_no_worker)
{
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_equal(integer_in(value_of(submit(scope, "run_a_program_with_targets", NULL))), 0);
}

TEST(a_script_that_forgets_to_exec_still_has_its_worker_killed)
{
    write_file("wrapper", "#!/bin/sh\n\"$1\"\nexit\n", 0700);

    const char *arguments[] = {FIXTURE("program-1"), NULL};
    tp_pool *pool = open_pool_with(
        1, 1,
        POOL_OPTIONS(.program = "./wrapper", .arguments = arguments, .grace_ms = TP_NO_GRACE));
    AUTO(tp_scope_free) tp_scope *scope = collectall(pool, TP_FOREVER);
    struct job *job = job_start(scope, "succeed");

    expect_ok(tp_task_cancel(job->task, NULL));
    expect_job(job, KILLED("cancelled"));
    expect(!is_alive(job->pid));
    expect_equal(version_in(scope), 1);
}

TEST(a_bad_list_of_targets_is_named)
{
    board()->startup = STARTUP_TARGET_WITHOUT_RUN;
    expect_unavailable(POOL_OPTIONS(.program = FIXTURE("program-1")), "hollow");
    board()->startup = STARTUP_TARGET_TWICE;
    expect_unavailable(POOL_OPTIONS(.program = FIXTURE("program-1")), "version");
}
