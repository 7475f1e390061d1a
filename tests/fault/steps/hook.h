/* What a step does in this build: it stops its process if the test has set a trap there. */
#pragma once

#include <sys/types.h>

#include "tests/system/harness/board.h"

/* Where a trap is, and whom it is for. */
struct snare {
    char step[32];
    pid_t pid;
    pid_t parent; /* for a process whose number is not known yet */
};

/* All the processes of a test share one. */
struct trap {
    struct snare snare;
    _Atomic int n_arrivals; /* until it springs; set last */
    board_word caught;      /* a process's number */
};

struct trap *trap(void);
