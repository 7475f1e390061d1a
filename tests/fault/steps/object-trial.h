/* Plays on one shared object. The actor does what the play is about, and the peer waits for that;
 * each is a program or a task. The rival is a thread of the test's, which comes in at the step. */
#pragma once

#include "tests/fault/steps/trial.h"
#include "tests/system/harness/actors.h"

/* A cut's facts. */
enum {
    NOT_BEGUN = 0,
    CONTENDED = 1 << 0, /* the rival comes in */
    COMMITTED = 1 << 1, /* the actor's call has taken effect */
    BEGUN = 1 << 2,     /* it has read some of a value */
    OWING = 1 << 3,     /* it is an owner or a member, so its death must be told */
};

/* The steps of waking the peer. */
#define WAKING(facts)                                                \
    AT(ACTOR, "wake.begun", facts), AT(ACTOR, "wake.marked", facts), \
        AT(ACTOR, "bell.counted", facts)

struct handles {
    struct props props;
    tp_endpoint *endpoint;
};

typedef tp_status part_role(struct handles *handles);

struct object_play {
    const char *name;
    void (*set_up)(struct handles *own); /* puts an endpoint's reference on the board */
    part_role *act;                      /* it calls cue_object_trap */
    part_role *wait;                     /* may be NULL, like the next */
    part_role *rival;
    void (*judge)(struct handles *own);
    int variant;
    bool peer_comes_late; /* at the step */
    bool attaches_late;   /* the actor, to an endpoint */
    bool needs_program;   /* as its actor */
    bool actor_dies;      /* by itself */
    const struct cut *cuts;
};

#define OBJECT_PLAY ((const struct object_play *)trial->play)

enum part {
    ACTORS_PART,
    PEERS_PART,
    RIVALS_PART,
    SWEEPERS_PART, /* one more thread, for a judge */
    PARTS,
};

enum {
    MOST_LETTERS = 8
};

struct object_stage {
    size_t trial_number;
    board_word cue;
    board_word is_set;
    board_word is_over;
    struct {
        board_word go;
        board_word has_returned;
        tp_status status;
    } parts[PARTS];

    /* The plays' own records. */
    board_word n_owners;
    board_word n_sent[MOST_LETTERS];
    board_word n_received[MOST_LETTERS];
};

struct object_stage *object_stage(void);
void add_object_trials(const struct object_play *play, const char *file);

/* In the actor. It returns once the trap is set. */
void cue_object_trap(void);
tp_status attach_endpoint(tp_endpoint **endpoint);

/* For a judge. A part is live if it has been set going, and has not died. */
bool is_live(enum part part);
tp_status await_part(enum part part);
void start_sweeper(part_role *role, const struct handles *own);
