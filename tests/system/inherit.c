/* What a worker takes from the program that opened its pool, and what it does not. */
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/system/harness/harness.h"

TARGET(tell_variable)
{
    const char *value = getenv(text_in(request));

    return tp_value_new_string(value ? value : "unset", TP_TERMINATED, result);
}

TARGET(tell_directory)
{
    return tp_value_new_string(get_current_dir_name(), TP_TERMINATED, result);
}

TARGET(tell_umask)
{
    mode_t mask = umask(0);

    umask(mask);
    return tp_value_new_integer(mask, result);
}

TARGET(check_signals)
{
    struct sigaction action;
    sigset_t mask;

    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&mask, number) == 1 ||
            (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_DFL))
            return tp_context_fail(context, "signal %d is blocked, ignored or caught", number);
    return TP_OK;
}

TARGET(check_descriptors)
{
    for (int fd = 3; fd <= integer_in(request); fd++)
        if (fcntl(fd, F_GETFD) == 0)
            return tp_context_fail(context, "descriptor %d would pass to a child", fd);
    return TP_OK;
}

static const char *variable_in(tp_scope *scope, const char *name)
{
    return text_in(value_of(submit(scope, "tell_variable", string_value(name))));
}

TEST(workers_have_the_surroundings_that_their_pool_was_opened_in)
{
    expect(setenv("ONLY_THE_DAEMONS", "secret", 1) == 0);
    use_daemon();
    supervisor_pid();
    expect(unsetenv("ONLY_THE_DAEMONS") == 0 && setenv("THE_CLIENTS", "a=b\nc", 1) == 0);
    expect(mkdir("home", 0700) == 0 && chdir("home") == 0);
    umask(027);

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    const char *directory = get_current_dir_name();

    expect(setenv("THE_CLIENTS", "later", 1) == 0 && chdir("..") == 0);
    umask(077);
    for (int worker = 0; worker < 2; worker++) {
        ck_assert_str_eq(variable_in(scope, "THE_CLIENTS"), "a=b\nc");
        ck_assert_str_eq(variable_in(scope, "ONLY_THE_DAEMONS"), "unset");
        ck_assert_str_eq(text_in(value_of(submit(scope, "tell_directory", NULL))), directory);
        expect_equal(integer_in(value_of(submit(scope, "tell_umask", NULL))), 027);
        expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
    }
}

NEARBY_POOL_TEST(a_large_environment_arrives_whole)
{
    const char *value = format("%0100000d", 1);

    for (int i = 0; i < 8; i++)
        expect(setenv(format("LARGE_%d", i), value, 1) == 0);

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect(strcmp(variable_in(scope, "LARGE_7"), value) == 0);
}

TEST(a_pool_opens_from_a_deleted_directory)
{
    expect(mkdir("gone", 0700) == 0 && chdir("gone") == 0 && rmdir("../gone") == 0);
    expect_workers(open_pool(1, 1), 1);
}

TEST(workers_start_with_default_signals_and_an_empty_mask)
{
    const int ignored[] = {SIGPIPE, SIGINT, SIGHUP, SIGTERM, SIGRTMIN + 3};
    sigset_t all;

    for (size_t i = 0; i < ARRAY_SIZE(ignored); i++)
        expect(signal(ignored[i], SIG_IGN) != SIG_ERR);
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);

    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);

    expect_end(submit(scope, "check_signals", NULL), SUCCEEDED);
    expect_job(job_submit(scope, "abort"), UNKNOWN("crashed"));
}

TEST(stray_descriptors_reach_neither_supervisor_nor_worker)
{
    struct rlimit limit;
    int ends[2];

    expect(getrlimit(RLIMIT_NOFILE, &limit) == 0 && pipe(ends) == 0);
    limit.rlim_cur = limit.rlim_max;
    expect(setrlimit(RLIMIT_NOFILE, &limit) == 0);

    int high = dup2(ends[1], limit.rlim_max < 4096 ? (int)limit.rlim_max - 1 : 4095);
    AUTO(tp_scope_free) tp_scope *scope = collectall(open_pool(1, 1), TP_FOREVER);
    AUTO(close) int reader = ends[0];

    expect(close(high) == 0 && close(ends[1]) == 0);
    expect_equal(poll(&(struct pollfd){.fd = reader}, 1, 0), 1);
    expect_end(submit(scope, "check_descriptors", integer_value(high)), SUCCEEDED);
}

TEST(the_librarys_descriptors_close_on_exec)
{
    bool was_open[256];
    int descriptor;

    for (int fd = 0; fd < (int)ARRAY_SIZE(was_open); fd++)
        was_open[fd] = fcntl(fd, F_GETFD) >= 0;
    expect_ok(tp_pool_descriptor(open_pool(2, 2), &descriptor));
    for (int fd = 0; fd < (int)ARRAY_SIZE(was_open); fd++)
        expect(was_open[fd] || fcntl(fd, F_GETFD) != 0);
}
