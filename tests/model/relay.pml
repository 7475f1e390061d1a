/* How a result reaches a waiter that cannot hear the lane's bell, such as a lightweight task:
 * client/task/audience.c, and wake_relay in client/station/outbox.c. The pool is local, so its
 * worker relays by itself, with no system call to order its loads.
 *
 * The shape is the number of tasks. The waiter waits for the last. */
#include "model.pml"

#define RESULTS_FENCE 1
#define ARMING_ACQUIRED 2
#define RELAY_ARMS_AGAIN 3
#define LAST_LOOK 4

bit wake_up_lost;

#define WORKER 0
#define N_THREADS 1

#define RESULTS 0
#define N_WORDS 1

#include "memory.pml"

/* What is under the pool's lock is one step here. */
byte armings, n_collected;
bit is_relayed, has_changed, is_woken, is_done;

inline collect()
{
    has_changed = has_changed || n_collected != memory[RESULTS];
    n_collected = memory[RESULTS];
    is_woken = n_collected == shape
}

proctype worker()
{
    byte n_published, woken_relay;
    bit was_relayed;

    do
    :: n_published < shape ->
       n_published++;
       store_and_fence(WORKER, RESULTS, n_published, RESULTS_FENCE);
       /* After a relaxed load of the arming, arm64 may have made the next load as early as this. */
       was_relayed = is_relayed;
       if
       :: d_step { armings != woken_relay; woken_relay = armings };
          if
          :: (HAS(ARMING_ACQUIRED) -> is_relayed : was_relayed) ->
             d_step { FENCE(WORKER); armings = armings + HAS(RELAY_ARMS_AGAIN); collect() }
          :: else
          fi
       :: armings == woken_relay
       fi
    od
}

proctype waiter()
{
    do
    :: d_step { collect(); has_changed = 0 };
       if
       :: n_collected == shape -> break
       :: else
       fi;
       is_relayed = 1;
       armings++;
       if
       :: HAS(LAST_LOOK) && (has_changed || memory[RESULTS] != n_collected)
       :: else -> is_woken
       fi
    od;
    is_done = 1
}

init
{
    atomic { READ_SWITCHES; run worker(); run waiter(); run drain(WORKER) };
    IN_THE_END(is_done, wake_up_lost)
}
