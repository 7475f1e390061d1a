/* Who may connect to a shared daemon, and what a guest may do there. */
#include <sys/stat.h>

#include "tests/system/harness/endpoints.h"
#include "tests/system/harness/service.h"

#define GUESTS "[daemon]\nallow = 65534, 65533\n"

static mode_t mode_of(const char *path)
{
    struct stat file;

    expect(stat(path, &file) == 0);
    return file.st_mode & ALLPERMS;
}

static void be_let_in(void)
{
    become(NOBODY);
    expect_ok(knock());
}

static void be_refused_by_the_kernel(void)
{
    become(NEIGHBOUR);
    expect_error(knock(), TP_PROVIDER_UNAVAILABLE, strerror(EACCES));
}

static void be_refused_by_the_daemon(void)
{
    become(NEIGHBOUR);
    expect_error(knock(), TP_WRONG_OWNER, "does not allow user 65533");
}

static const char *const grants[] = {
    "[daemon]\nallow = 65534",
    "[daemon]\nallow = @65534",
    "[daemon]\nallow = @65532",
    "[pool a]\nbuiltin = yes\nworkers = 1\nallow = 65534",
};

ROOT_TEST_EACH(a_grant_lets_in_those_it_names_and_no_others, grants)
{
    pid_t daemon = use_configured_daemon(grants[round]);

    run_in_child(be_let_in);
    run_in_child(be_refused_by_the_daemon);
    expect_text(read_file(DAEMON_LOG), "user 65533");
    stop_daemon(daemon);
}

ROOT_TEST(a_star_lets_in_everybody)
{
    use_configured_daemon("[daemon]\nallow = *");
    run_in_child(be_let_in);
}

ROOT_TEST(with_a_socket_group_the_kernel_refuses_the_rest)
{
    umask(0);
    use_configured_daemon("[daemon]\nallow = *\nsocket-group = 65532");
    run_in_child(be_let_in);
    run_in_child(be_refused_by_the_kernel);
}

TEST(the_sockets_mode_follows_the_configuration)
{
    umask(0);
    pid_t daemon = use_configured_daemon(format("[daemon]\nsocket-group = %d", getgid()));

    expect_equal(mode_of(DAEMON_SOCKET), 0600);
    expect(reload(daemon, format(GUESTS "socket-group = %d", getgid())));
    expect_equal(mode_of(DAEMON_SOCKET), 0660);
    expect(reload(daemon, GUESTS));
    expect_equal(mode_of(DAEMON_SOCKET), 0666);
    expect(reload(daemon, ""));
    expect_equal(mode_of(DAEMON_SOCKET), 0600);
    expect_equal(mode_of(DAEMON_SOCKET ".lock"), 0600);
}

TEST(guests_can_pass_through_the_default_directory)
{
    write_file(CONFIG, GUESTS, 0600);
    pid_t daemon = spawn_logged((const char *[]){DAEMON, "--config", CONFIG, NULL}, DAEMON_LOG);

    eventually(strstr(read_file(DAEMON_LOG), "listening"));
    expect_equal(mode_of("taskpool"), 0711);
    stop_daemon(daemon);
}

static void try_until_the_daemon_is_up(void)
{
    become(NOBODY);
    word_add(&board()->ready, 1);
    for (bool is_last = false; !is_last;) {
        is_last = board()->ready > 1;
        expect_equal(knock(), TP_PROVIDER_UNAVAILABLE);
        expect(strstr(tp_last_error(), strerror(EACCES)) ||
               strstr(tp_last_error(), strerror(ENOENT)));
    }
    expect_text(tp_last_error(), strerror(EACCES));
}

ROOT_TEST(by_default_another_user_is_refused_from_the_first_instant)
{
    umask(0);
    (void)board();
    expect(chmod(".", 0711) == 0);
    pid_t other = fork();

    if (other == 0) {
        try_until_the_daemon_is_up();
        _exit(0);
    }
    await_word(&board()->ready);
    for (int i = 0; i < 5; i++)
        stop_daemon(start_daemon(DAEMON_SOCKET));
    use_daemon();
    word_add(&board()->ready, 1);
    expect_equal(exit_status_of(other), 0);
}

static void ask_for_workers(void)
{
    tp_pool *pool;

    expect(clearenv() == 0); /* which might not fit a guest's frame */
    become(NOBODY);
    expect_error(tp_pool_process(runtime, 1, 1, NULL, &pool), TP_WRONG_OWNER, "guest");
    expect_error(tp_pool_threads(runtime, 1, 1, POOL_OPTIONS(.flags = TP_POOL_BUILTIN), &pool),
                 TP_WRONG_OWNER, "guest");
    expect_error(tp_pool_commands(runtime, 1, 1, NULL, &pool), TP_WRONG_OWNER, "guest");
    tp_endpoint_free(open_endpoint(1));
}

ROOT_TEST(a_guest_opens_no_pool_and_runs_no_command)
{
    pid_t daemon = use_configured_daemon(GUESTS);

    run_in_child(ask_for_workers);
    expect_equal(children_of(daemon).count, 0);
}

enum {
    ROUNDS = 500
};

/* Through one byte of room, so that each side must wake the other. */
static void read_as_nobody(void)
{
    become(NOBODY);
    tp_endpoint *endpoint = attach_published();

    word_add(&board()->ready, 1);
    for (int i = 0; i < ROUNDS; i++) {
        uint8_t byte;
        size_t size;
        expect_ok(tp_endpoint_read(endpoint, &byte, 1, PATIENCE_MS, &size));
        expect(size == 1 && byte == noise()[i]);
    }
    tp_endpoint_free(endpoint);
}

ROOT_TEST(a_guest_and_the_owner_wake_each_other_through_an_endpoint)
{
    use_configured_daemon(GUESTS);
    ENDPOINT *endpoint = open_endpoint(1);

    publish(endpoint, TP_READ);
    pid_t guest = fork();
    if (guest == 0) {
        read_as_nobody();
        _exit(0);
    }
    await_word(&board()->ready);
    int64_t start = now_ms();
    for (int i = 0; i < ROUNDS; i++) {
        if (i % 100 == 0)
            eventually(is_asleep(guest));
        expect_ok(tp_endpoint_write(endpoint, noise() + i, 1, PATIENCE_MS, &(size_t){0}));
    }
    expect_equal(exit_status_of(guest), 0);
    expect(now_ms() - start < PATIENCE_MS); /* no wait ran out in place of a wake-up */
}

/* The number of the file that this process has mapped as its bells. */
static uint32_t inode_of_bells(void)
{
    const char *name = strstr(read_file("/proc/self/maps"), "/memfd:taskpool-bells");

    expect(name);
    while (name[-1] == ' ')
        name--;
    while (name[-1] != ' ')
        name--;
    return (uint32_t)strtoul(name, NULL, 10);
}

static void note_bells(void)
{
    attach_published();
    board()->manner = inode_of_bells();
}

static void note_the_owners_bells(void)
{
    join_daemon();
    note_bells();
}

static void note_nobodys_bells(void)
{
    become(NOBODY);
    note_bells();
}

static void note_the_neighbours_bells(void)
{
    become(NEIGHBOUR);
    note_bells();
}

ROOT_TEST(no_guest_has_another_users_bells)
{
    void (*const peers[])(void) = {note_the_owners_bells, note_nobodys_bells, note_nobodys_bells,
                                   note_the_neighbours_bells};
    pid_t pids[ARRAY_SIZE(peers)];
    uint32_t inodes[ARRAY_SIZE(peers)];
    pid_t daemon = use_configured_daemon(GUESTS);
    ENDPOINT *endpoint = open_endpoint(1);

    publish(endpoint, TP_READ);
    for (size_t i = 0; i < ARRAY_SIZE(peers); i++) {
        pids[i] = fork_lingering(peers[i]);
        inodes[i] = board()->manner;
    }
    expect(inodes[0] == inode_of_bells() && inodes[1] == inodes[2]);
    expect(inodes[0] != inodes[1] && inodes[0] != inodes[3] && inodes[1] != inodes[3]);
    for (size_t i = 0; i < ARRAY_SIZE(peers); i++)
        kill_peer(pids[i]);
    eventually(count_mappings(daemon, "taskpool-bells") == 1);
}

static void await_the_loss_of_the_daemon(void)
{
    become(NOBODY);
    tp_endpoint *endpoint = open_endpoint(1);

    word_add(&board()->ready, 1);
    expect_equal(tp_endpoint_read(endpoint, &(char){0}, 1, PATIENCE_MS, &(size_t){0}),
                 TP_PROVIDER_FAILURE);
    expect_equal(knock(), TP_WRONG_OWNER);
}

ROOT_TEST(a_reload_drops_the_guests_that_it_no_longer_allows)
{
    pid_t daemon = use_configured_daemon(GUESTS);
    tp_pool *pool = open_pool(1, 1);
    pid_t guest = fork();

    if (guest == 0) {
        await_the_loss_of_the_daemon();
        _exit(0);
    }
    await_word(&board()->ready);
    expect(reload(daemon, GUESTS "drain = 1s"));
    expect(!strstr(read_file(DAEMON_LOG), "dropped"));
    expect(reload(daemon, "[daemon]\nallow = 65533"));
    expect_equal(exit_status_of(guest), 0);
    expect_workers(pool, 1);
}

TEST(a_bad_file_changes_nothing)
{
    pid_t daemon = use_configured_daemon("[daemon]\npools-per-user = 2");

    expect(!reload(daemon, GUESTS "pools-per-user = 0\nsurplus = 1"));
    expect_text(read_file(DAEMON_LOG), CONFIG ":4: unknown key 'surplus'");
    expect_equal(mode_of(DAEMON_SOCKET), 0600);
    expect_workers(open_pool(1, 1), 1);
}
