/* How the workers of a named pool hear its clients: proto/lane/hall.h, client/worker/rota.c and
 * call_roll in client/task/wake.c. A client's timer, which calls again for a queue that stands, is
 * left out, so that it cannot hide a lost call. Any task may run for ever.
 *
 * The digits of the shape are the workers, the first client's tasks, the second's, and the twist.
 * With twist 1 a worker or a client dies at any step. With twist 2 the first worker has just ended
 * a task of the first client's, and the other sleeps. */
#include "model.pml"

#define CALLERS_FENCE 1
#define LEAVERS_FENCE 2
#define CALL_ON_LEAVING 3
#define CALL_BEFORE_ANY_CALL 4
#define ANY_CALL_READ_FIRST 5
#define TALLY_BEFORE_RING 6
#define CALL_AT_DEATH 7

bit task_waits_in_vain;

#define N_WORKERS DIGIT(1000)
#define N_TASKS(lane) (lane == 0 -> DIGIT(100) : DIGIT(10))
#define IS_MORTAL (DIGIT(1) == 1)
#define IS_WARM (DIGIT(1) == 2)

/* A worker's thread has its seat's number. */
#define CLIENT(lane) (2 + (lane))
#define N_THREADS 4

#define SEQUENCE(lane) (lane)
#define AWAKE(lane, seat) (2 + 2 * (lane) + (seat))
#define N_WORDS 6

#include "memory.pml"
#include "bell.pml"

#define NO_LANE 2

Bell hall_bell;

/* Tallies, as the seats for which each has moved since they read it. */
byte calls[2], any_call;

byte n_claimed[2], n_outstanding[2];
bit has_mourned[2];
byte victim, mortal_worker, mortal_client;

inline mark(caller, which)
{
    if
    :: atomic { FENCE(caller) && HAS(CALL_BEFORE_ANY_CALL) -> calls[which] = EVERYBODY };
       any_call = EVERYBODY
    :: atomic { FENCE(caller) && !HAS(CALL_BEFORE_ANY_CALL) -> any_call = EVERYBODY };
       calls[which] = EVERYBODY
    fi
}

/* The kernel chooses whom. */
inline ring_one()
{
    hall_bell.moved = EVERYBODY;
    atomic {
        if
        :: hall_bell.sleeping & BIT(0) -> hall_bell.sleeping = hall_bell.sleeping & ~BIT(0)
        :: hall_bell.sleeping & BIT(1) -> hall_bell.sleeping = hall_bell.sleeping & ~BIT(1)
        :: else
        fi
    }
}

inline call_one(caller, which)
{
    if
    :: !HAS(TALLY_BEFORE_RING) -> ring_one(); mark(caller, which)
    :: mark(caller, which); ring_one()
    fi
}

#define IS_UP(seat) (seat < N_WORKERS && (seat != 0 || !has_mourned[lane]))
#define N_AWAKE (n_awake + (IS_UP(1) && memory[AWAKE(lane, 1)]))
#define HAS_ENOUGH (N_AWAKE >= n_outstanding[lane] || N_AWAKE == IS_UP(0) + IS_UP(1))

proctype client(byte lane) provided (_pid != victim)
{
    byte n_submitted, n_awake;

    do
    :: atomic {
           n_submitted < N_TASKS(lane) ->
           n_submitted++;
           n_outstanding[lane]++;
           store_and_fence(CLIENT(lane), SEQUENCE(lane), n_submitted, CALLERS_FENCE)
       };
       n_awake = IS_UP(0) && memory[AWAKE(lane, 0)];
       if
       :: d_step { HAS_ENOUGH; n_awake = 0 }
       :: d_step { !HAS_ENOUGH; n_awake = 0 }; call_one(CLIENT(lane), lane)
       fi
    :: atomic { victim == mortal_worker && !has_mourned[lane] -> has_mourned[lane] = 1 };
       if
       :: n_outstanding[lane] > 0 && HAS(CALL_AT_DEATH) ->
          mark(CLIENT(lane), lane);
          bell_ring(hall_bell, CLIENT(lane), EVERYBODY)
       :: else
       fi
    od
}

#define IS_QUEUED(lane) (memory[SEQUENCE(lane)] > n_claimed[lane])
#define CAN_TAKE (current != NO_LANE && IS_QUEUED(current))
#define HAS_CALLS (any_call & BIT(seat))
#define HAS_WORK (CAN_TAKE || waiting || HAS_CALLS)

inline hear(which)
{
    d_step {
        waiting = waiting | ((calls[which] & BIT(seat)) && current != which -> BIT(which) : 0);
        calls[which] = calls[which] & ~BIT(seat)
    }
}

inline hear_calls()
{
    if
    :: d_step { HAS_CALLS; any_call = any_call & ~BIT(seat) }; hear(0); hear(1)
    :: HAS_CALLS && !HAS(ANY_CALL_READ_FIRST) -> hear(0); hear(1); any_call = any_call & ~BIT(seat)
    :: !HAS_CALLS
    fi
}

inline show_awake()
{
    if
    :: current != NO_LANE -> STORE_RELEASE(seat, AWAKE(current, seat), 1)
    :: else
    fi
}

inline leave_current()
{
    store_and_fence(seat, AWAKE(current, seat), 0, LEAVERS_FENCE);
    if
    :: d_step { CAN_TAKE && HAS(CALL_ON_LEAVING); waiting = waiting | BIT(current) };
       call_one(seat, current)
    :: d_step { CAN_TAKE && !HAS(CALL_ON_LEAVING); waiting = waiting | BIT(current) }
    :: !CAN_TAKE
    fi
}

inline try_lane(which)
{
    if
    :: d_step { (waiting & BIT(which)) && !IS_QUEUED(which); waiting = waiting & ~BIT(which) }
    :: d_step { (waiting & BIT(which)) && IS_QUEUED(which); waiting = waiting & ~BIT(which) };
       if
       :: current != NO_LANE -> leave_current()
       :: else
       fi;
       atomic { current = which; show_awake(); break }
    fi
}

/* rota_turn. A turn may last for any number of tasks. */
inline turn()
{
    hear_calls();
    do
    :: try_lane(0)
    :: try_lane(1)
    :: !waiting || CAN_TAKE -> break
    od
}

#define STILL_WAITS(lane) (has_rested && (waiting & BIT(lane)) && IS_QUEUED(lane))

inline pass_on_call()
{
    if
    :: d_step { STILL_WAITS(0); has_rested = 0 }; call_one(seat, 0)
    :: d_step { STILL_WAITS(1); has_rested = 0 }; call_one(seat, 1)
    :: d_step { !STILL_WAITS(0) && !STILL_WAITS(1); has_rested = 0 }
    fi
}

inline rest()
{
    d_step { !CAN_TAKE && !waiting; has_rested = 1; READ_BELL(hall_bell, seat) };
    if
    :: current == NO_LANE
    :: atomic { current != NO_LANE && FENCE(seat) -> memory[AWAKE(current, seat)] = 0 }
    fi;
    sleep_unless(HAS_WORK, hall_bell, seat);
    atomic { show_awake() }
}

proctype worker(byte seat) provided (_pid != victim)
{
    byte current = (IS_WARM && seat == 0 -> 0 : NO_LANE), waiting;
    bit has_rested;

    do
    :: turn();
       if
       :: atomic { FENCE(seat) && CAN_TAKE -> n_claimed[current]++ };
          pass_on_call();
          if
          :: n_outstanding[current]--
          :: atomic { current = 0; waiting = 0; break }
          fi
       :: !CAN_TAKE && waiting
       :: rest()
       fi
    od
}

init
{
    atomic {
        READ_SWITCHES;
        memory[AWAKE(0, 0)] = IS_WARM;
        if
        :: N_WORKERS > 1 -> run worker(1); run drain(1)
        :: else
        fi;
        !IS_WARM || hall_bell.sleeping;
        run client(0);
        mortal_client = run client(1);
        mortal_worker = run worker(0);
        run drain(0);
        run drain(CLIENT(0));
        run drain(CLIENT(1))
    };
    if
    :: atomic {
           IS_MORTAL -> victim = mortal_worker;
           hall_bell.sleeping = hall_bell.sleeping & ~BIT(0)
       }
    :: atomic { IS_MORTAL -> victim = mortal_client }
    :: !IS_MORTAL
    fi;
    IN_THE_END(!hall_bell.sleeping || !(IS_QUEUED(0) || (IS_QUEUED(1) && victim != mortal_client)),
               task_waits_in_vain)
}
