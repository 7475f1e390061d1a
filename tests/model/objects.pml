/* How a change to a shared object wakes its other holders: client/endpoint/side.h and block.c,
 * proto/object/header.c and bells.h, client/runtime/switchboard.c and daemon/adapters.c. A channel,
 * a mutex and a wait group use the same words (client/object/line.c).
 *
 * One holder commits values, and may die at any step. In another a thread sleeps on its
 * connection's bell. In a third a lightweight task parks, and the pump follows the tallies for it.
 * The digits of the shape are the values, and whether there is such a thread, such a task, and a
 * death. */
#include "model.pml"

#define COMMITS_RELEASE 1
#define WAKERS_FENCE 2
#define SLEEPERS_FENCE 3
#define SLEEPERS_SWAP 4
#define TALLY_BEFORE_RING 5
#define CALL_BEFORE_ANY_CALL 6
#define ALL_RUNG_AT_DEATH 7

bit wake_up_lost, value_torn;

#define N_VALUES DIGIT(1000)
#define HAS_THREAD DIGIT(100)
#define HAS_FIBER DIGIT(10)
#define IS_MORTAL DIGIT(1)

/* The first two are slots, too. */
#define THREAD 0
#define FIBER 1
#define WRITER 2
#define N_THREADS 3

/* A sleeper's bit is set by a swap, whose store arm64 lets a later relaxed load overtake. So each
 * is a word of its own here, and goes through the buffer. */
#define SLEEPER(slot) (slot)
#define POSITION 2
#define CONTENTS 3
#define N_WORDS 4

#include "memory.pml"
#include "bell.pml"

/* The two connections' bells are bits of this one. */
Bell bells;

/* The pump's tallies, as whether each has moved since it was read. */
bit call, any_call;

bit writer_is_dead, death_is_told, fiber_is_enlisted;
byte n_done;

inline ring(slot)
{
    bells.moved = bells.moved | BIT(slot);
    bells.sleeping = bells.sleeping & ~BIT(slot)
}

inline note_call()
{
    if
    :: HAS(CALL_BEFORE_ANY_CALL) -> call = 1; any_call = 1
    :: else -> any_call = 1; call = 1
    fi
}

inline ring_slots(slots)
{
    if
    :: slots & BIT(THREAD) -> ring(THREAD)
    :: else
    fi;
    if
    :: (slots & BIT(FIBER)) && HAS(TALLY_BEFORE_RING) -> note_call(); ring(FIBER)
    :: (slots & BIT(FIBER)) && !HAS(TALLY_BEFORE_RING) -> ring(FIBER); note_call()
    :: else
    fi
}

#define SLEEPERS (memory[SLEEPER(THREAD)] * BIT(THREAD) | memory[SLEEPER(FIBER)] * BIT(FIBER))

proctype writer() provided (!writer_is_dead)
{
    byte n_committed, taken;

    do
    :: atomic {
           n_committed < N_VALUES -> n_committed++;
           STORE_RELAXED(WRITER, CONTENTS, n_committed)
       };
       if
       :: atomic { !HAS(COMMITS_RELEASE) -> STORE_RELAXED(WRITER, POSITION, n_committed) }
       :: atomic {
              HAS(COMMITS_RELEASE) -> store_and_fence(WRITER, POSITION, n_committed, WAKERS_FENCE)
          }
       fi;
       taken = SLEEPERS;
       if
       :: taken ->
          d_step {
              FENCE(WRITER);
              taken = (HAS(SLEEPERS_SWAP) -> SLEEPERS : taken);
              memory[SLEEPER(THREAD)] = 0;
              memory[SLEEPER(FIBER)] = 0
          };
          ring_slots(taken);
          taken = 0
       :: else
       fi
    od
}

#define HAS_CHANGED (memory[POSITION] != seen || death_is_told)

proctype reader(byte me)
{
    byte seen;

    do
    :: d_step { seen = memory[POSITION]; PROMISE(memory[CONTENTS] >= seen, value_torn) };
       if
       :: seen == N_VALUES || death_is_told -> break
       :: else
       fi;
       atomic {
           if
           :: me == THREAD -> READ_BELL(bells, THREAD)
           :: me == FIBER -> fiber_is_enlisted = 1
           fi
       };
       store_and_fence(me, SLEEPER(me), 1, SLEEPERS_FENCE);
       if
       :: me == THREAD -> sleep_unless(HAS_CHANGED, bells, THREAD)
       :: me == FIBER && HAS_CHANGED
       :: me == FIBER && !HAS_CHANGED -> !fiber_is_enlisted
       fi
    od;
    atomic { n_done++; seen = 0 }
}

proctype pump()
{
    do
    :: any_call = 0;
       if
       :: atomic { call -> call = 0 }; fiber_is_enlisted = 0
       :: !call
       fi;
       READ_BELL(bells, FIBER);
       sleep_unless(any_call, bells, FIBER)
    od
}

init
{
    atomic {
        READ_SWITCHES;
        run writer();
        run drain(WRITER);
        if
        :: HAS_THREAD -> run reader(THREAD); run drain(THREAD)
        :: else
        fi;
        if
        :: HAS_FIBER -> run reader(FIBER); run drain(FIBER); run pump()
        :: else
        fi
    };
    if
    :: atomic { IS_MORTAL -> writer_is_dead = 1 };
       /* tell_everybody: the dead one may have taken the sleepers' bits, and rung nobody. */
       d_step { FENCE(WRITER); death_is_told = 1 };
       ring_slots((HAS(ALL_RUNG_AT_DEATH) -> EVERYBODY : SLEEPERS))
    :: skip
    fi;
    IN_THE_END(n_done == HAS_THREAD + HAS_FIBER, wake_up_lost)
}
