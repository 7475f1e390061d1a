/* Claims, cancels, kills and deaths on one lane. Each step here is one access to shared memory in
 * client/task/, client/station/take.c and run.c, or proto/lane/watch.c. Those accesses are
 * sequentially consistent, or published by a release, so memory is plain here. Wake-ups are taken
 * for granted: wake.pml checks them.
 *
 * The digits of the shape are the seats, slots, tasks, cancels and faults. A cancel or a fault
 * comes at any step. A fault is that a worker, the submitter or the supervisor dies, that a worker
 * stops for good (as does a task that ignores its stop), or that a claim word is overwritten. */
#include "model.pml"

#define CLAIM_SWAP 1
#define WITHDRAWAL_SWAP 2
#define VACANT_CHECK 3
#define POST_BEFORE_CLAIM 4
#define DOOMED_SWAP 5
#define EXIT_IF_DOOMED 6
#define DRAIN_BEFORE_VERDICT 7
#define GRANT_BEFORE_SUCCESSOR 8
#define AUDIT_AT_DEATH 9
#define AUDIT_MAIL 10
#define HOLDINGS 11
#define WITHDRAWAL_AT_LOSS 12
#define CLOSED_CHECK 13
#define SKIP_USED_SLOT 14
#define LOSERS_SECOND_LOOK 15
#define TAKER_IN_HOLDING 16
#define DRAIN_BEFORE_SUCCESSOR 17

bit started_twice, unstarted_task_ran, result_lost, result_of_no_task, bystander_killed,
    task_hangs, dead_clients_task_runs;

#define N_SEATS DIGIT(10000)
#define N_SLOTS DIGIT(1000)
#define N_TASKS DIGIT(100)
#define N_CANCELS DIGIT(10)
#define N_FAULTS DIGIT(1)
#define MAX_SEATS 2
#define MAX_SLOTS 2

#define SLOT(t) ((t) % N_SLOTS)
#define LAP(t) ((t) / N_SLOTS)
#define FIRST_TICKET (2 * N_SLOTS)

#define WITHDRAWN 15
#define WORD(lap, taker) ((lap) * 16 + (taker))
#define WORD_LAP(word) ((word) / 16)
#define WORD_TAKER(word) ((word) % 16)
#define FIRST_TAKER(seat) (2 + (seat))
#define SUCCESSOR(taker) ((taker) + 2)
#define SEAT_OF(taker) ((taker) % 2)

#define IDLE 0
#define DOOMED 255

/* Requests. */
byte sequence[MAX_SLOTS], lap[MAX_SLOTS], vacant[MAX_SLOTS];
bit stop[MAX_SLOTS];
bit is_closed;
byte granted_taker[MAX_SEATS], granted_position[MAX_SEATS];

byte claim[MAX_SLOTS];

/* Results, in a ring for each seat that is too long to wrap. */
typedef Entry {
    byte taker;
    byte ticket;
    bit has_started
};
Entry entry[MAX_SEATS * 3];
#define ENTRY(seat, position) entry[(seat) * 3 + (position)]
byte holding[MAX_SEATS];
#define HOLDING(t, taker) ((t) * 16 + (HAS(TAKER_IN_HOLDING) -> (taker) : 0))

byte desk[MAX_SEATS];

/* Sockets. */
bit supervisor_is_rung, audit_is_mailed;
chan deaths = [4] of { byte };

/* The processes. */
byte sitter[MAX_SEATS];
bit is_halted[MAX_SEATS], is_dead[MAX_SEATS];
bit submitter_is_dead, supervisor_is_dead;
bit is_calm; /* no more faults or cancels come, which might end a hang */

/* What really happened, as sets of tickets. No process reads these but to check a promise. */
byte outstanding, asked, claimed, ran, published, said_unstarted;
byte in_hand[MAX_SEATS];
bit is_running[MAX_SEATS];
#define ONLY(t) BIT((t) - FIRST_TICKET)
#define IN(set, t) (set & ONLY(t))
#define ADD(set, t) set = set | ONLY(t)
#define REMOVE(set, t) set = set & ~ONLY(t)

inline die(seat)
{
    is_halted[seat] = 1;
    is_dead[seat] = 1
}

#include "lane-submitter.pml"
#include "lane-worker.pml"

inline replace(which)
{
    d_step {
        is_dead[which];
        deaths!sitter[which];
        sitter[which] = SUCCESSOR(sitter[which]);
        desk[which] = IDLE;
        overdue[which] = 0;
        in_hand[which] = 0;
        is_running[which] = 0;
        is_halted[which] = 0;
        is_dead[which] = 0
    }
}

#define SHOULD_STOP(t) (is_closed || lap[SLOT(t)] != LAP(t) || stop[SLOT(t)])

inline look_at(which)
{
    if
    :: desk[which] == IDLE || desk[which] == DOOMED
    :: d_step { desk[which] != IDLE && desk[which] != DOOMED; ticket = desk[which] };
       d_step { overdue[which] = (SHOULD_STOP(ticket) -> ticket : overdue[which]); ticket = 0 }
    fi
}

/* The grace period ends at any time. */
inline doom(which)
{
    if
    :: d_step { overdue[which] && desk[which] != overdue[which]; overdue[which] = 0 }
    :: d_step {
           overdue[which] && desk[which] == overdue[which];
           desk[which] = (HAS(DOOMED_SWAP) -> DOOMED : desk[which])
       };
       d_step {
           PROMISE(in_hand[which] == 0 || in_hand[which] == overdue[which], bystander_killed);
           overdue[which] = 0;
           die(which)
       }
    fi
}

/* watch.c and daemon/seat.c. `overdue` is a sitting whose grace period has begun. */
proctype supervisor() provided (!supervisor_is_dead)
{
    byte overdue[MAX_SEATS];
    byte ticket;

    do
    :: d_step { supervisor_is_rung; supervisor_is_rung = 0 }; look_at(0); look_at(1)
    :: doom(0)
    :: doom(1)
    :: replace(0)
    :: replace(1)
    :: d_step { submitter_is_dead && !is_closed; is_closed = 1; supervisor_is_rung = 1 }
    od
}

inline harm(seat)
{
    seat < N_SEATS && !is_halted[seat] -> is_halted[seat] = 1;
    if
    :: is_dead[seat] = 1
    :: skip
    fi
}

#define IS_STOPPED(seat) (is_halted[seat] && !is_dead[seat])
#define HELD_BY_STOPPED(seat) (IS_STOPPED(seat) && in_hand[seat] -> ONLY(in_hand[seat]) : 0)
#define ALL_ARE_STOPPED (IS_STOPPED(0) && (N_SEATS == 1 || IS_STOPPED(1)))

/* A stopped worker may hold up a task that nobody has cancelled. It may also hold up the report of
 * an overwritten claim. */
#define MAY_WAIT                                                        \
    (was_overwritten && (IS_STOPPED(0) || IS_STOPPED(1)) -> 255 :       \
     ~asked & (ALL_ARE_STOPPED -> 255 : HELD_BY_STOPPED(0) | HELD_BY_STOPPED(1)))

init
{
    byte n_faults;
    bit was_overwritten;

    atomic {
        READ_SWITCHES;
        for (n_faults : 0 .. N_SEATS - 1) {
            sitter[n_faults] = FIRST_TAKER(n_faults);
            seat_taker[n_faults] = FIRST_TAKER(n_faults);
            granted_taker[n_faults] = FIRST_TAKER(n_faults);
            run worker(n_faults)
        };
        next_ticket = FIRST_TICKET;
        n_faults = 0;
        run submitter();
        run supervisor()
    };
    do
    :: atomic {
           n_faults < N_FAULTS ->
           if
           :: harm(0)
           :: harm(1)
           :: submitter_is_dead = 1
           :: supervisor_is_dead = 1
           :: claim[0] = 0; was_overwritten = 1
           :: claim[N_SLOTS - 1] = 0; was_overwritten = 1
           fi;
           n_faults++
       }
    :: atomic { is_calm = 1; n_faults = 0; break }
    od;
    IN_THE_END(submitter_is_dead || (outstanding & ~MAY_WAIT) == 0, task_hangs);
    PROMISE(!submitter_is_dead || supervisor_is_dead || !(is_running[0] || is_running[1]),
            dead_clients_task_runs)
}
