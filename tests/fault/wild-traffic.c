/* A worker or a client overwrites all the shared memory that it can write, again and again, while
 * other clients keep the ledger, letters go round on channels and endpoints, and `taskctl status`
 * reads the lanes. The bystanders' tasks are gentle, so no death excuses the loss of one. */
#include "tests/fault/chaos-victims.h"
#include "tests/fault/ledger-daemon.h"
#include "tests/fault/wild-couriers.h"
#include "tests/system/harness/damage.h"
#include "tests/system/harness/objects.h"

#define STATUS_LOG "status.log"
#define ON_DAEMON .socket = DAEMON_SOCKET

enum {
    BYSTANDERS = 3,
    BOUTS = 2,
    WILD_RUN_LIMIT_MS = 30,
};

struct scene {
    struct site site;
    struct circuit *sheltered;
    struct circuit *exposed;
    struct account *clients[16];
    size_t n_clients;
};

/* Clients inherit it. */
static const tp_value *exposed_references;

static struct scene open_scene(const struct venue *venues, size_t count, enum ink ink)
{
    ledger_open(1);
    board()->manner = ink;

    struct scene scene = {.site = open_site(venues, count)};

    scene.sheltered = start_circuit(false);
    scene.exposed = start_circuit(true);
    exposed_references = circuit_references(scene.exposed);
    return scene;
}

static void add_client(struct scene *scene, const struct venue *venues, size_t count)
{
    scene->clients[scene->n_clients++] = start_client(venues, count);
}

static void read_status(void)
{
    static const char *const forms[][2] = {{"status"}, {"status", "--json"}, {"metrics"}};
    static size_t turn;
    const char *const *form = forms[turn++ % ARRAY_SIZE(forms)];
    const char *program = BUILD_DIRECTORY "/taskctl";
    int status = exit_status_of(spawn_logged(
        (const char *[]){program, form[0], "--socket", DAEMON_SOCKET, form[1], NULL}, STATUS_LOG));

    expect_that(status == 0, "taskctl %s gave %d: %.500s", form[0], status, read_file(STATUS_LOG));
    expect_text(read_file(STATUS_LOG), "processes");
}

/* Overwriting every page takes long on a loaded machine, so patience lasts while it goes on. */
static void read_status_until(board_word *count, uint32_t wanted)
{
    do {
        uint32_t damage = board()->ready;

        eventually((read_status(), *count >= wanted || board()->ready != damage));
    } while (*count < wanted);
}

static void expect_progress(const struct scene *scene)
{
    for (size_t i = 0; i < scene->n_clients; i++)
        await_progress(scene->clients[i]);
    await_laps(scene->sheltered);
    await_laps(scene->exposed);
}

/* A worker that has survived its own damage rightly keeps its connection and what it attached. */
static void kill_attached_workers(pid_t daemon)
{
    struct pids workers = children_of(daemon);

    for (size_t i = 0; i < workers.count; i++) {
        const char *maps = try_read(format("/proc/%d/maps", workers.pids[i]));

        if (maps && strstr(maps, "/memfd:taskpool-bells"))
            kill_victim(pick_process(workers.pids[i]));
    }
}

static void close_scene(struct scene *scene)
{
    dismiss_clients(scene->clients, scene->n_clients);
    stop_circuit(scene->sheltered);
    stop_circuit(scene->exposed);
    reopen_runtime(NULL);
    kill_attached_workers(scene->site.daemon);
    close_site(&scene->site);
    expect(ledger_audit().by_state[TP_SUCCEEDED] > 0);
}

/* ---- a wild worker ---- */

static void submit_wild_task(const struct venue *venue, tp_pool *pool);

#define DEFILED .kind = VENUE_PROCESSES, .has_wild_workers = true, .meddle = submit_wild_task

/* The bystanders' come first. */
static const struct venue worker_venues[] = {
    {ON_DAEMON, .is_gentle = true, .name = "processes"},
    {ON_DAEMON, .is_gentle = true},
    {ON_DAEMON, .is_gentle = true, .kind = VENUE_THREADS, .is_lightweight = true},
    {DEFILED},
    {DEFILED, ON_DAEMON},
    {DEFILED, ON_DAEMON, .is_lightweight = true},
    {DEFILED, ON_DAEMON, .name = "defiled"},
    {DEFILED, ON_DAEMON, .name = "defiled-light", .is_lightweight = true},
};

enum ending {
    RETURNS,
    CRASHES,
    HANGS,
    ENDINGS,
};

/* Each venue's job counts its wild tasks, and is held while the test wants more. */
static struct job *job_of(const struct venue *venue)
{
    return &board()->jobs[venue - worker_venues];
}

static int64_t integer_at(const tp_value *array, size_t index)
{
    const tp_value *item;

    expect_ok(tp_value_item(array, index, &item));
    return integer_in(item);
}

TARGET(run_wild_in_traffic)
{
    const struct venue *venue = &worker_venues[integer_at(request, 0)];
    int64_t ending = integer_at(request, 1);
    const tp_value *references;
    tp_runtime *own;

    expect_ok(tp_value_item(request, 2, &references));
    if (venue->socket && tp_context_runtime(context, &own) == TP_OK)
        attach_circuit(own, references);
    for_each_shared_mapping(job_of(venue)->saw_stop++ == 0 ? overwrite_every_page : overwrite);
    word_add(&job_of(venue)->has_run_wild, 1);
    if (ending == CRASHES)
        abort();
    if (ending == HANGS)
        pause();
    return TP_OK;
}

static void submit_wild_task(const struct venue *venue, tp_pool *pool)
{
    uint32_t dice = ledger_dice(ledger()->n_entries, 0);
    enum ending ending = dice % ENDINGS;
    OWNED_VALUE *index = NULL;
    OWNED_VALUE *how = NULL;
    OWNED_VALUE *request = NULL;

    if (!job_of(venue)->held || dice / ENDINGS % 2 != 0)
        return;
    expect_ok(tp_value_new_integer(venue - worker_venues, &index));
    expect_ok(tp_value_new_integer(ending, &how));
    expect_ok(
        tp_value_new_array((const tp_value *[]){index, how, exposed_references}, 3, &request));
    (void)tp_pool_submit_detached(
        pool, "run_wild_in_traffic", request,
        SUBMIT_OPTIONS(.run_limit_ms = ending == HANGS ? WILD_RUN_LIMIT_MS : 0), TP_FOREVER);
}

/* A later death would wake a client that hangs, so each bout of damage is followed by a calm. */
static void have_workers_run_wild(const struct scene *scene, const struct venue *venue)
{
    struct job *job = job_of(venue);

    job->held = true;
    read_status_until(&job->has_run_wild, job->has_run_wild + 1);
    job->held = false;
    read_status();
    expect_progress(scene);
}

DEFINE_TEST(wild_workers_cost_their_pools_no_completion_and_others_nothing, INKS, (void)0)
{
    struct scene scene = open_scene(worker_venues, ARRAY_SIZE(worker_venues), round);

    add_client(&scene, worker_venues, BYSTANDERS);
    for (size_t i = BYSTANDERS; i < ARRAY_SIZE(worker_venues); i++) {
        const struct venue *venue = &worker_venues[i];

        add_client(&scene, venue, 1);
        if (venue->name)
            add_client(&scene, venue, 1);
        for (uint32_t bout = setting("WILD_BOUTS", BOUTS); bout > 0; bout--)
            have_workers_run_wild(&scene, venue);
        dismiss_clients(&scene.clients[1], scene.n_clients - 1);
        scene.n_clients = 1;
    }
    close_scene(&scene);
}

/* ---- a wild client ---- */

/* It goes on submitting and collecting, for as long as its own library lets it. */
static void run_wild_as_client(const struct venue *venue, tp_pool *pool)
{
    struct job *job = &board()->jobs[0];
    const tp_value *request = zeros_value(1000);
    tp_task *task;

    attach_circuit(runtime, exposed_references);
    /* The usual admission makes for gigabytes of pages. */
    for_each_shared_mapping(venue->admission && job->saw_stop++ == 0 ? overwrite_every_page
                                                                     : overwrite);
    for (;; let_time_pass(1)) {
        word_add(&job->has_run_wild, 1);
        (void)tp_pool_submit_detached(pool, "echo", request, NULL, 0);
        (void)tp_pool_next(pool, 0, &task);
        for_each_shared_mapping(overwrite);
    }
}

static const struct venue client_venues[] = {
    {ON_DAEMON, .is_gentle = true, .name = "processes"},
    {ON_DAEMON, .is_gentle = true, .name = "light", .is_lightweight = true},
    {ON_DAEMON, .is_gentle = true, .name = "threads", .kind = VENUE_THREADS},
    {ON_DAEMON, .is_gentle = true, .name = "narrow", .admission = 2},
    {ON_DAEMON, .is_gentle = true},
};

static void have_client_run_wild(const struct scene *scene, struct venue venue)
{
    board_word *n_passes = &board()->jobs[0].has_run_wild;

    *n_passes = 0;
    venue.is_for_wild_clients = true;
    venue.meddle = run_wild_as_client;

    struct account *client = start_client(&venue, 1);

    read_status_until(n_passes, 1);
    expect_progress(scene);
    read_status();
    kill_client(client);
    expect_progress(scene);
}

DEFINE_TEST(wild_clients_cost_the_others_nothing, INKS, (void)0)
{
    struct scene scene = open_scene(client_venues, ARRAY_SIZE(client_venues), round);

    for (size_t i = 0; i < ARRAY_SIZE(client_venues); i++) {
        add_client(&scene, &client_venues[i], 1);
        for (uint32_t bout = setting("WILD_BOUTS", BOUTS); bout > 0; bout--)
            have_client_run_wild(&scene, client_venues[i]);
        dismiss_clients(scene.clients, scene.n_clients--);
    }
    close_scene(&scene);
}
