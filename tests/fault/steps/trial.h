/* A play is a short piece of work for a few processes, with a list of the steps that it must reach.
 * A trial runs one, stops a party at one of those steps, kills that party or another, lets the rest
 * go on, and judges what comes of it. Each is a test, with a name such as
 *
 *   succeed:worker@claim.won:kill-supervisor:threads */
#pragma once

#include "tests/fault/steps/trap.h"

/* A task's play has the first three, and an object's the last three. */
enum party {
    CLIENT,
    WORKER,
    SUPERVISOR,
    ACTOR,
    PEER,
};

struct cut {
    enum party party;
    const char *step;
    unsigned facts; /* what holds when it has got there, in the terms of its play */
    int n_passes;   /* of the step, before the one that is meant */
};

#define AT(party, step, ...)              \
    {                                     \
        party, step, .facts = __VA_ARGS__ \
    }
#define CUTS(...) ((const struct cut[]){__VA_ARGS__, {0}})

struct trial {
    void (*run)(void);
    const void *play;
    const struct cut *cut;
    enum party victim;
    int setting;
};

/* Its number is the same in every process. */
extern const struct trial *trial;
extern size_t trial_number;

/* `file` names the suite. */
void add_trial(struct trial added, const char *play, const char *setting, const char *file);
void join_trial(size_t number);
bool is_tried(const char *step);

/* What a process holds, to be compared when all is over. */
struct holdings {
    pid_t pid;
    size_t n_descriptors;
    size_t n_mappings;
};

struct holdings holdings_of(pid_t pid);
void expect_holdings(struct holdings wanted);
