/* Mutexes and wait groups, with a death at each step. */
#include "tests/fault/steps/object-trial.h"

static bool actor_has_died_owing(void)
{
    return trial->victim == ACTOR && (trial->cut->facts & OWING);
}

/* ---- mutexes ---- */

/* A mutex play's variant. */
enum {
    NOBODY_ELSE_DIES,
    AN_OWNER_DIES, /* whoever is killed */
    TEST_IS_OWNER,
};

static tp_status lock(struct handles *handles)
{
    tp_status status = tp_mutex_lock(handles->props.mutex, TP_FOREVER);

    if (status == TP_OK || status == TP_OWNER_DIED)
        expect_equal(object_stage()->n_owners++, 0);
    return status;
}

static tp_status unlock(struct handles *handles)
{
    object_stage()->n_owners--;
    return tp_mutex_unlock(handles->props.mutex);
}

static tp_status pass_through(struct handles *handles)
{
    tp_status status = lock(handles);

    if (status == TP_OK || status == TP_OWNER_DIED)
        expect_ok(unlock(handles));
    return status;
}

static tp_status act_locking(struct handles *handles)
{
    cue_object_trap();
    return pass_through(handles);
}

static tp_status act_unlocking(struct handles *handles)
{
    expect_ok(lock(handles));
    cue_object_trap();
    return unlock(handles);
}

static tp_status act_forsaking(struct handles *handles)
{
    expect_ok(tp_mutex_lock(handles->props.mutex, 0));
    cue_object_trap();
    if (OBJECT_PLAY->actor_dies)
        (void)raise(SIGKILL);
    tp_mutex_free(STEAL(handles->props.mutex));
    return TP_OK;
}

static void make_free_mutex(struct handles *own)
{
    own->props.mutex = make_mutex();
}

static void make_own_mutex(struct handles *own)
{
    make_free_mutex(own);
    expect_ok(lock(own));
}

static void make_forsaken_mutex(struct handles *own)
{
    make_free_mutex(own);

    MUTEX *mutex = attach_mutex(own->props.mutex);

    expect_ok(tp_mutex_lock(mutex, 0));
}

static int count_news_of_death(tp_status status)
{
    expect(status == TP_OK || status == TP_OWNER_DIED ||
           (status == TP_PROVIDER_FAILURE && trial->victim == SUPERVISOR));
    return status == TP_OWNER_DIED;
}

/* One owner hears of a death, and none hears of one that was not an owner's. */
static void judge_mutex(struct handles *own)
{
    int n_deaths = OBJECT_PLAY->variant == AN_OWNER_DIES || actor_has_died_owing();
    int n_told = 0;

    if (OBJECT_PLAY->variant == TEST_IS_OWNER)
        expect_ok(unlock(own));
    for (enum part part = ACTORS_PART; part <= PEERS_PART; part++)
        if (is_live(part) || object_stage()->parts[part].has_returned)
            n_told += count_news_of_death(await_part(part));
    if (trial->victim == SUPERVISOR) {
        expect(n_told <= n_deaths);
        expect_equal(pass_through(own), TP_PROVIDER_FAILURE);
        return;
    }
    n_told += count_news_of_death(pass_through(own));
    expect_equal(n_told, n_deaths);
    expect_ok(pass_through(own));
}

/* ---- wait groups, whose variant is their count ---- */

static void make_group(struct handles *own)
{
    own->props.group = make_wait_group(OBJECT_PLAY->variant);
}

static tp_status act_enrolling(struct handles *handles)
{
    cue_object_trap();

    tp_status status = tp_wait_group_enrol(handles->props.group);

    return status == TP_OK ? tp_wait_group_done(handles->props.group) : status;
}

static tp_status act_deserting(struct handles *handles)
{
    expect_ok(tp_wait_group_enrol(handles->props.group));
    cue_object_trap();
    tp_wait_group_free(STEAL(handles->props.group));
    return TP_OK;
}

static tp_status wait_for_all(struct handles *handles)
{
    return tp_wait_group_wait(handles->props.group, TP_FOREVER);
}

static tp_status begin_next_round(struct handles *handles)
{
    return tp_wait_group_add(handles->props.group, 1);
}

static void count_down(tp_wait_group *group, int count)
{
    for (int i = 0; i < count; i++)
        expect_ok(tp_wait_group_done(group));
    expect_invalid(tp_wait_group_done(group), "below zero");
}

static void expect_a_clean_round(tp_wait_group *group)
{
    expect_equal(tp_wait_group_wait(group, 0), TP_WOULD_BLOCK);
    count_down(group, 1);
    expect_ok(tp_wait_group_wait(group, 0));
}

static void judge_group(struct handles *own)
{
    bool deserts = OBJECT_PLAY->act == act_deserting;
    bool is_done = !deserts && (trial->victim != ACTOR || (trial->cut->facts & COMMITTED));
    int n_left = OBJECT_PLAY->variant - is_done;
    bool is_bereaved = deserts || (actor_has_died_owing() && n_left > 0);

    if (is_live(ACTORS_PART))
        expect_ok(await_part(ACTORS_PART));
    if (trial->victim == SUPERVISOR) {
        tp_status truth = is_bereaved ? TP_OWNER_DIED : TP_OK;

        expect(await_part(PEERS_PART) == TP_PROVIDER_FAILURE ||
               (await_part(PEERS_PART) == truth && (is_bereaved || n_left == 0)));
        return;
    }
    if (n_left > 0 && !is_bereaved) {
        expect(!object_stage()->parts[PEERS_PART].has_returned);
        count_down(own->props.group, n_left);
        n_left = 0;
    }
    if (is_live(PEERS_PART))
        expect_equal(await_part(PEERS_PART), is_bereaved ? TP_OWNER_DIED : TP_OK);
    if (!is_live(RIVALS_PART)) {
        count_down(own->props.group, n_left);
        expect_ok(begin_next_round(own));
    }
    expect_a_clean_round(own->props.group);
}

/* ---- plays ---- */

/* clang-format off */
static const struct object_play plays[] = {
    {"lock", make_free_mutex, act_locking, pass_through, NULL, judge_mutex, NOBODY_ELSE_DIES,
     .peer_comes_late = true,
     .cuts = CUTS(AT(ACTOR, "mutex.locked", OWING))},
    {"inherit_a_mutex", make_forsaken_mutex, act_locking, pass_through, NULL, judge_mutex,
     AN_OWNER_DIES, .peer_comes_late = true,
     .cuts = CUTS(AT(ACTOR, "mutex.locked", OWING),
                  AT(ACTOR, "mutex.death_heard", OWING))},
    {"wait_for_a_mutex", make_own_mutex, act_locking, pass_through, NULL, judge_mutex,
     TEST_IS_OWNER,
     .cuts = CUTS(AT(ACTOR, "wait.armed", NOT_BEGUN))},
    {"unlock", make_free_mutex, act_unlocking, pass_through, NULL, judge_mutex, NOBODY_ELSE_DIES,
     .cuts = CUTS(AT(ACTOR, "lock.opening", OWING),
                  AT(ACTOR, "lock.opened", COMMITTED),
                  WAKING(COMMITTED))},
    {"forsake_a_mutex", make_free_mutex, act_forsaking, pass_through, NULL, judge_mutex,
     AN_OWNER_DIES,
     .cuts = CUTS(AT(ACTOR, "lock.opening", OWING),
                  AT(ACTOR, "lock.opened", COMMITTED))},
    {"die_with_a_mutex", make_free_mutex, act_forsaking, pass_through, NULL, judge_mutex,
     AN_OWNER_DIES, .actor_dies = true,
     .cuts = CUTS(AT(SUPERVISOR, "hold.flagged", OWING),
                  AT(SUPERVISOR, "hold.unlocked", OWING))},

    {"be_done_first", make_group, act_enrolling, wait_for_all, NULL, judge_group, 2,
     .cuts = CUTS(AT(ACTOR, "group.enrolled", OWING),
                  AT(ACTOR, "group.counted", COMMITTED | OWING),
                  AT(ACTOR, "group.left", COMMITTED))},
    {"be_done_last", make_group, act_enrolling, wait_for_all, NULL, judge_group, 1,
     .cuts = CUTS(AT(ACTOR, "group.enrolled", OWING),
                  AT(ACTOR, "group.counted", COMMITTED | OWING),
                  AT(ACTOR, "group.left", COMMITTED),
                  WAKING(COMMITTED))},
    {"be_done_before_the_next_round", make_group, act_enrolling, wait_for_all, begin_next_round,
     judge_group, 1,
     .cuts = CUTS(WAKING(COMMITTED | CONTENDED))},
    {"desert_a_group", make_group, act_deserting, wait_for_all, NULL, judge_group, 1,
     .cuts = CUTS(AT(ACTOR, "group.deserted", OWING),
                  AT(ACTOR, "change.flagged", COMMITTED))},
};
/* clang-format on */

__attribute__((constructor)) static void add_plays(void)
{
    for (size_t i = 0; i < ARRAY_SIZE(plays); i++)
        add_object_trials(&plays[i], __FILE__);
}
