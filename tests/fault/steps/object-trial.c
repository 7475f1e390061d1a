#include "tests/fault/steps/object-trial.h"

/* What the actor and the peer are. Tasks do not outlive their supervisor. */
static const struct {
    const char *name;
    enum setting actor;
    enum setting peer;
} casts[] = {{"programs", PROGRAMS, PROGRAMS}, {"tasks", WORKERS, WORKER_FIBERS}};

static struct object_stage *stage;
static struct actor *actors[PARTS];
static part_role *sweep;

struct object_stage *object_stage(void)
{
    return stage;
}

void cue_object_trap(void)
{
    word_add(&stage->cue, 1);
    await_word(&stage->is_set);
}

tp_status attach_endpoint(tp_endpoint **endpoint)
{
    OWNED_VALUE *reference = posted_reference();
    tp_context *task = tp_context_current();

    return task ? tp_context_endpoint(task, reference, endpoint)
                : tp_endpoint_from_reference(runtime, reference, endpoint);
}

/* It keeps its handles to the end, so that it can be killed with them. */
static tp_status play_part(struct props *props)
{
    if (!stage) {
        stage = map_scratch("stage", sizeof *stage);
        join_trial(stage->trial_number);
    }

    const struct object_play *play = OBJECT_PLAY;
    part_role *const roles[PARTS] = {play->act, play->wait, play->rival, sweep};
    enum part part = (enum part)props->number;
    struct handles handles = {*props, NULL};

    if (!props->channel && !props->mutex && !props->group &&
        !(play->attaches_late && part == ACTORS_PART))
        expect_ok(attach_endpoint(&handles.endpoint));
    await_word(&stage->parts[part].go);

    stage->parts[part].status = roles[part](&handles);
    word_add(&stage->parts[part].has_returned, 1);
    await_word(&stage->is_over);
    tp_endpoint_free(handles.endpoint);
    *props = handles.props;
    return TP_OK;
}

static void start_part(enum part part, enum setting setting, struct props props)
{
    props.number = part;
    use_setting(setting);
    actors[part] = start_actor(play_part, &props);
}

static void set_going(enum part part)
{
    if (actors[part] && !stage->parts[part].go)
        word_add(&stage->parts[part].go, 1);
}

void start_sweeper(part_role *role, const struct handles *own)
{
    sweep = role;
    start_part(SWEEPERS_PART, THREADS, own->props);
    set_going(SWEEPERS_PART);
}

static bool has_died(enum part part)
{
    if (part == ACTORS_PART)
        return trial->victim == ACTOR || OBJECT_PLAY->actor_dies;
    return part == PEERS_PART && trial->victim == PEER;
}

bool is_live(enum part part)
{
    return stage->parts[part].go && !has_died(part);
}

tp_status await_part(enum part part)
{
    static const char *const names[PARTS] = {"actor", "peer", "rival", "sweeper"};
    board_word *has_returned = &stage->parts[part].has_returned;

    for (int64_t give_up = now_ms() + PATIENCE_MS; !*has_returned;
         word_sleep(has_returned, 0, PATIENCE_MS))
        expect_that(now_ms() < give_up, "the %s hangs: %.1500s", names[part], read_file(LOG));
    return stage->parts[part].status;
}

static pid_t pid_of(enum party party, pid_t daemon)
{
    return party == SUPERVISOR ? daemon : actors[party == ACTOR ? ACTORS_PART : PEERS_PART]->pid;
}

static pid_t run_to_the_step(const struct handles *own, pid_t daemon)
{
    const struct object_play *play = OBJECT_PLAY;

    start_part(ACTORS_PART, casts[trial->setting].actor, own->props);
    if (play->wait)
        start_part(PEERS_PART, casts[trial->setting].peer, own->props);
    if (trial->cut->facts & CONTENDED)
        start_part(RIVALS_PART, THREADS, own->props);
    set_going(ACTORS_PART);
    await_word(&stage->cue);
    if (!play->peer_comes_late)
        set_going(PEERS_PART);
    await_calm();
    set_trap(trial->cut->step, pid_of(trial->cut->party, daemon), trial->cut->n_passes);
    word_add(&stage->is_set, 1);

    pid_t stopped = await_trap();

    await_calm();
    set_going(PEERS_PART);
    set_going(RIVALS_PART);
    await_calm();
    return stopped;
}

static void end_part(enum part part)
{
    struct actor *actor = actors[part];

    if (!has_died(part)) {
        expect_actor(actor, TP_OK);
    } else if (actor->task) {
        expect_end(actor->task, UNKNOWN("crashed"));
        tp_scope_free(actor->scope);
    } else {
        expect_equal(exit_status_of(actor->pid), 128 + SIGKILL);
    }
}

static void expect_service_from_another_daemon(void)
{
    pid_t daemon = start_daemon(DAEMON_SOCKET);
    tp_channel *channel = make_full_channel(1);

    expect_number(channel, 1);
    tp_channel_free(channel);
    stop_daemon(daemon);
}

static void run(void)
{
    pid_t daemon = use_daemon_with("--memory", "8M");
    struct handles own = {0};

    await_calm();

    struct holdings at_first = holdings_of(daemon);

    stage = map_scratch("stage", sizeof *stage);
    stage->trial_number = trial_number;
    OBJECT_PLAY->set_up(&own);

    pid_t stopped = run_to_the_step(&own, daemon);
    pid_t victim = pid_of(trial->victim, daemon);

    signal_descendant(victim, SIGKILL);
    await_calm();
    if (stopped != victim)
        resume(stopped);
    OBJECT_PLAY->judge(&own);

    word_add(&stage->is_over, 1);
    for (enum part part = ACTORS_PART; part < PARTS; part++)
        if (actors[part])
            end_part(part);
    free_props(&own.props);
    tp_endpoint_free(own.endpoint);
    if (trial->victim == SUPERVISOR) {
        expect_service_from_another_daemon();
    } else {
        reopen_runtime(NULL);
        expect_holdings(at_first);
    }
}

static bool makes_sense(const struct object_play *play, enum party victim, size_t cast)
{
    if (casts[cast].actor != PROGRAMS &&
        (victim == SUPERVISOR || play->needs_program || play->actor_dies))
        return false;
    return !(victim == PEER && !play->wait) && !(victim == ACTOR && play->actor_dies);
}

void add_object_trials(const struct object_play *play, const char *file)
{
    for (const struct cut *cut = play->cuts; cut->step; cut++)
        for (enum party victim = SUPERVISOR; victim <= PEER; victim++)
            for (size_t cast = 0; cast < ARRAY_SIZE(casts); cast++)
                if (makes_sense(play, victim, cast))
                    add_trial((struct trial){run, play, cut, victim, (int)cast}, play->name,
                              casts[cast].name, file);
}
