/* A whole supervisor, whose programs and workers are all played by the input: their frames, their
 * deaths, and what they write in lanes and on boards. It starts no process. Each call gets its
 * answer, a bystander is still served, and no memory or descriptor is left at the end. */
#include "daemon/supervisor.h"
#include "daemon/admin/admin.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "daemon/keeper.h"
#include "daemon/program.h"
#include "proto/base/helper.h"
#include "tests/fuzz/rules.h"
#include "tests/fuzz/script.h"

#define CONFIGURATION                                                                   \
    "[daemon]\nmemory = 64M\nworkers-per-user = 6\n[pool p]\nbuiltin = yes\nworkers = " \
    "1\nadmission = 4\n"

enum {
    MOST_ACTORS = 12,
    MOST_STEPS = 40,
    SHARED_SIZE = 2048, /* as far as is written, of each piece of shared memory */
};

enum step {
    SEND,
    SEND_WITH_DIRECTORY,
    SEND_WITH_SOCKET,
    SEND_WITH_BUFFER,
    SCRIBBLE,
    RING,
    DIE,
    STEP_COUNT
};

struct actor {
    struct wire wire;
    struct child *child; /* a worker's or a gateway's, until it has been reaped */
    bool is_dead;
    struct descriptors given; /* the latest */
};

static struct actor actors[MOST_ACTORS];
static size_t n_actors;
static struct wire bystander;
static struct peers *peers;
static struct bytes script;
static char config_path[] = "/tmp/taskpool-fuzz-XXXXXX";

/* A step is its kind, its actor and what it needs. The named pool's first worker is actor 3. */
void fuzz_seeds(void)
{
    static const char *const scripts[] = {
        "0 0 { hello { protocol 1 } } 1 0 { pool 1 open_pool { kind 3 workers 1 admission 2 "
        "grace_ms 1 start_timeout_ms 9000 tasks_per_worker 2 limits { memory 9 recycle_after 1 } } "
        "} 0 4 { hello { protocol 1 targets x6100 } } 2 4 { connect { } } 4 0 0 512 7 64 "
        "4 4 6 64 7 64 5 0 3 0 0 { call 1 administer { lists 31 } } 6 4 0 0 { pool 1 close_pool { "
        "} }",
        "0 3 { hello { protocol 1 } } 0 0 { hello { protocol 1 } } 0 0 { pool 1 attach_pool { name "
        "'p } } 4 3 4 64 7 0x8000000000040 5 3 2 0 0 { call 1 administer { verb 2 subject 'p "
        "workers "
        "2 } } 0 0 { call 2 administer { lists 31 } } 0 0 { call 3 administer { verb 7 } }",
        "0 0 { hello { protocol 1 } } 0 1 { hello { protocol 1 } } 0 0 { call 1 create_object { "
        "rights 3 size 9 } } 0 1 { call 1 attach { provider 4 rights 2 identity $1 } } 2 1 { call "
        "2 "
        "attach { provider 4 rights 1 identity $0 } } 0 1 { call 3 end_stream { hold 1 } } 6 1 "
        "0 0 { call 4 release { hold 1 } }",
        "0 2 { hello { protocol 1 } } 0 2 { call 1 create_object { kind 3 rights 3 size 2 is_held "
        "1 "
        "} } 0 2 { call 2 ring { hold 1 size 70000 } } 0 2 { review_ring { hold 1 } } 0 2 { wake { "
        "hold 1 slots 1 } } 0 2 { call 3 destroy { hold 1 } } 3 2 { call 4 create_object { kind 2 "
        "rights 1 size 8 } }",
        "0 0 { hello { socket_only 1 } } 0 4 { hello { protocol 1 } } 0 3 { refusal { status 4 "
        "message 'no } } 0 4 { call 1 administer { verb 1 subject '0123456789abcdef-64 } }",
    };

    for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
        seed_script(&control__frame__descriptor, scripts[i]);
}

STAND_IN(tp_status, helper_find, UNUSED const char *name, UNUSED const char *from_sibling,
         UNUSED const char *installed, char path[PATH_MAX])
{
    (void)snprintf(path, PATH_MAX, "/bin/true");
    return TP_OK;
}

/* Each has our own number, so that nothing can reach another process. */
static tp_status add_child(const struct plumbing *plumbing, pid_t *pid)
{
    if (n_actors == MOST_ACTORS)
        return error_literal(TP_RESOURCE_EXHAUSTED, "no process is left");
    wire_init(&actors[n_actors++].wire, dup(plumbing->control));
    *pid = getpid();
    return TP_OK;
}

STAND_IN(tp_status, program_start, UNUSED const struct program *program,
         const struct plumbing *plumbing, UNUSED const struct rlimit *open_files, pid_t *pid)
{
    return add_child(plumbing, pid);
}

STAND_IN(tp_status, program_start_helper, UNUSED char **arguments,
         UNUSED const struct identity *user, const struct plumbing *plumbing,
         UNUSED const struct rlimit *open_files, pid_t *pid)
{
    return add_child(plumbing, pid);
}

STAND_IN(void, reaper_adopt, UNUSED struct reaper *reaper, struct child *child, pid_t pid)
{
    actors[n_actors - 1].child = child;
    child->pid = pid;
}

STAND_IN(void, reaper_kill, const struct child *child)
{
    for (size_t i = 0; i < n_actors; i++)
        actors[i].is_dead |= actors[i].child == child;
}

/* The loop's ticks of a millisecond would replace libFuzzer's timer. */
STAND_IN(int, setitimer, __itimer_which_t which, const struct itimerval *time,
         struct itimerval *before)
{
    return time->it_value.tv_sec > 0 ? REAL(setitimer)(which, time, before) : 0;
}

STAND_IN(tp_status, peers_admit, struct peers *admitting, int socket)
{
    peers = admitting;
    return REAL(peers_admit)(admitting, socket);
}

static void hear(struct actor *actor)
{
    struct received received = {0};

    for (; wire_receive(&actor->wire, &received) == TP_OK; received_release(&received)) {
        const Control__Frame *frame = received.frame;
        if (frame->body_case == CONTROL__FRAME__BODY_REFUSAL)
            expect(frame->refusal->status != TP_OK && frame->refusal->message.len > 0);
        if (frame->body_case == CONTROL__FRAME__BODY_ADMINISTERED &&
            frame->administered->report.len)
            expect(obeys_the_rules(
                (struct bytes){frame->administered->report.data, frame->administered->report.len}));
        for (size_t i = 0; frame->body_case == CONTROL__FRAME__BODY_ATTACHED && i < TP_DUPLEX; i++)
            remember_text(frame->attached->identities[i]);
        if (received.passed.count > 0) {
            descriptors_close(&actor->given);
            actor->given = received.passed;
            received.passed.count = 0;
        }
    }
}

static void bury(struct actor *actor)
{
    struct child *child = STEAL(actor->child);

    wire_deinit(&actor->wire);
    descriptors_close(&actor->given);
    if (child) {
        *child = (struct child){.status = W_EXITCODE(0, SIGKILL), .on_end = child->on_end};
        child->on_end(child);
    }
}

/* False once the supervisor has ended its loop. */
static bool turn(struct event_base *base)
{
    expect(event_base_loop(base, EVLOOP_NONBLOCK) >= 0);
    for (struct actor *actor = actors; actor < actors + n_actors; actor++)
        if (actor->is_dead)
            bury(actor);
        else
            hear(actor);
    return !list_is_empty(&peers->list) || !list_is_empty(&peers->host->pools);
}

static int new_buffer(void)
{
    int memory = memfd_create("buffer", MFD_ALLOW_SEALING);

    expect(ftruncate(memory, 64) == 0 &&
           fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_FUTURE_WRITE) == 0);
    return memory;
}

static void send_frame(struct actor *actor, enum step step)
{
    Control__Frame *frame = next_message(&script, &control__frame__descriptor);
    AUTO(descriptors_close) struct descriptors passed = {.count = step != SEND};

    if (step == SEND_WITH_DIRECTORY)
        passed.fds[0] = open("/", O_PATH);
    else if (step == SEND_WITH_BUFFER)
        passed.fds[0] = new_buffer();
    else if (step == SEND_WITH_SOCKET)
        expect_ok(passing_new_pair(SOCK_STREAM, passed.fds));
    AUTO(close) int other_end = step == SEND_WITH_SOCKET ? passed.fds[1] : -1;
    (void)wire_send(&actor->wire, *frame, step != SEND ? &passed : NULL);
    control__frame__free_unpacked(frame, NULL);
}

/* Only where the actor has been given the right to. */
static void write_shared(int fd)
{
    uint8_t bytes[SHARED_SIZE];
    ssize_t size = pread(fd, bytes, sizeof bytes, 0);

    scribble(&script, bytes, sizeof bytes);
    if (size > 0)
        (void)!pwrite(fd, bytes, (size_t)size, 0);
}

static void take_step(void)
{
    enum step step = next_small(&script) % STEP_COUNT;
    struct actor *actor = &actors[next_small(&script) % n_actors];
    size_t index = step == SCRIBBLE || step == RING ? next_small(&script) : 0;
    int given = index < actor->given.count ? actor->given.fds[index] : -1;

    if (step == SCRIBBLE) {
        write_shared(given);
    } else if (step == RING) {
        struct mail mail = {.ticket = lane_ticket_of(1), .kind = next_small(&script)};
        (void)send(given, &mail, sizeof mail, MSG_DONTWAIT | MSG_NOSIGNAL);
    } else if (step == DIE) {
        actor->is_dead = true;
    } else {
        send_frame(actor, step);
    }
}

static int connect_actor(void)
{
    int ends[2];

    expect_ok(passing_new_pair(SOCK_STREAM | SOCK_NONBLOCK, ends));
    wire_init(&actors[n_actors++].wire, ends[0]);
    return ends[1];
}

static void check_bystander(struct event_base *base)
{
    AUTO(received_release) struct received answer = {0};
    tp_status status;

    (void)wire_send_hello(&bystander);
    while ((status = wire_receive(&bystander, &answer)) == TP_WOULD_BLOCK)
        turn(base);
    expect(peers->is_shutting_down ||
           (status == TP_OK && answer.frame->body_case == CONTROL__FRAME__BODY_HELLO));
}

static void check_books(const struct host *host, const struct user *user)
{
    expect(host->users.of_guests.amounts[RESOURCE_CONNECTIONS] == 0);
    expect(user->held.amounts[RESOURCE_CONNECTIONS] == 0 &&
           user->held.amounts[RESOURCE_POOLS] == 0 && user->held.amounts[RESOURCE_WORKERS] == 0);
    /* Held objects stay. */
    expect(host->objects.tokens || (host->objects.charged == 0 && user->held.descriptors == 0));
}

STAND_IN(tp_status, loop_run, struct event_base *base)
{
    struct user *user;

    expect_ok(users_find(peers->host, geteuid(), &user));
    expect_ok(REAL(peers_admit)(peers, connect_actor()));
    expect_ok(peers_admit_worker(peers, connect_actor(), user, true, false));
    expect_ok(peers_admit_worker(peers, connect_actor(), user, false, true));
    for (int n_steps = 0; n_steps < MOST_STEPS && turn(base) && turn(base) && script.size;
         n_steps++)
        take_step();
    check_bystander(base);
    peers_shut_down(peers);
    do {
        for (size_t i = 0; i < n_actors; i++)
            actors[i].is_dead = true;
    } while (turn(base));
    check_books(peers->host, user);
    return TP_OK;
}

static void remove_config(void)
{
    (void)unlink(config_path);
}

static void prepare(void)
{
    AUTO(close) int file = mkstemp(config_path);

    expect(dprintf(file, CONFIGURATION) > 0 && atexit(remove_config) == 0);
    expect(signal(GATEWAY_SHUTDOWN_SIGNAL, SIG_IGN) != SIG_ERR);
}

void fuzz_one(struct bytes input)
{
    static size_t n_descriptors;
    int ends[2];

    if (n_descriptors == 0)
        prepare();
    /* The supervisor closes every descriptor above its own end. */
    closefrom(CONTROL_FD);
    expect(passing_new_pair(SOCK_STREAM, ends) == TP_OK && ends[0] == CONTROL_FD);
    wire_init(&bystander, dup2(ends[1], STDOUT_FILENO));
    script = input;
    n_actors = 0;
    memset(actors, 0, sizeof actors);
    forget_texts();
    expect_ok(supervisor_run(&(struct settings){.config_path = config_path,
                                                .administer = admin_answer,
                                                .memory = CONFIG_UNSET,
                                                .usual_memory = CONFIG_UNSET,
                                                .is_private = true}));
    (void)steal_fd(&bystander.socket);
    wire_deinit(&bystander);
    n_descriptors = n_descriptors ?: count_descriptors();
    expect(count_descriptors() == n_descriptors);
}
