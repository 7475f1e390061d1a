/* How a private pool sleeps and wakes: client/task/wake.c and await.c, client/worker/loop.c and
 * outbox.c, and sleep_on_bell in client/wait/wait.c. The holding back of wake-ups in a stream is
 * left out, since its timer could hide a lost one.
 *
 * The digits of the shape are the workers, the tasks and the twist. With twist 1 a worker dies at
 * any step, and has no successor. With twist 2 the first task cannot end until the second has
 * started, which must not wait for ever beside a worker that sleeps. Only that needs the timer of
 * is_queue_neglected: a submit may ring a worker whose last look has just found an earlier task. */
#include "model.pml"

#define WORKERS_FENCE 1
#define ROLL_CALLS_FENCE 2
#define RESULTS_FENCE 3
#define WAITERS_FENCE 4
#define COUNT_BEFORE_FLAG 5
#define SLEEP_NUMBERS 6
#define CHECK_FOR_NEGLECT 7
#define WORKERS_RUNG_AT_DEATH 8
#define WAITERS_RUNG_AT_DEATH 9

bit wake_up_lost;

#define N_WORKERS DIGIT(100)
#define N_TASKS DIGIT(10)
#define IS_MORTAL (DIGIT(1) == 1)
#define IS_CHAINED (DIGIT(1) == 2)

/* A worker's thread has its seat's number. */
#define PROGRAM 2
#define N_THREADS 3

#define SEQUENCE 0
#define WAITER_ASLEEP 1
#define ASLEEP(seat) (2 + (seat))
#define RESULTS(seat) (4 + (seat))
#define N_WORDS 6

#include "memory.pml"
#include "bell.pml"

Bell worker_bell, submitter_bell;
byte n_claimed;
bit has_task[2];
byte victim;

/* The submitter's, under its lock. */
byte n_outstanding, n_collected[2];
bit is_locked, is_down, has_changed, waiter_is_asleep, timer_is_set;

/* Sleeps are numbered so that each is rung once. Here a new sleep clears these instead. */
bit is_roused[2], is_same_sleep[2], has_roused_waiter[2];

#define HAS_WORK (memory[SEQUENCE] > n_claimed)

/* outbox_publish, which rings once for each sleep. */
inline publish()
{
    atomic {
        !IS_CHAINED || n_claimed > 1;
        n_published++;
        store_and_fence(seat, RESULTS(seat), n_published, RESULTS_FENCE);
        has_task[seat] = 0
    };
    if
    :: d_step { memory[WAITER_ASLEEP] && !has_roused_waiter[seat]; has_roused_waiter[seat] = 1 };
       bell_ring(submitter_bell, seat, EVERYBODY)
    :: !memory[WAITER_ASLEEP] || has_roused_waiter[seat]
    fi
}

inline rest()
{
    d_step { !HAS_WORK; READ_BELL(worker_bell, seat) };
    atomic {
        store_and_fence(seat, ASLEEP(seat), 1, WORKERS_FENCE);
        is_roused[seat] = is_roused[seat] && !HAS(SLEEP_NUMBERS);
        is_same_sleep[seat] = 0
    };
    if
    :: !HAS(COUNT_BEFORE_FLAG) && !HAS_WORK ->
       READ_BELL(worker_bell, seat);
       sleep_unless(false, worker_bell, seat)
    :: sleep_unless(HAS_WORK, worker_bell, seat)
    fi;
    STORE_RELEASE(seat, ASLEEP(seat), 0)
}

proctype worker(byte seat) provided (_pid != victim)
{
    byte n_published;

    do
    :: d_step { FENCE(seat) && HAS_WORK; n_claimed++; has_task[seat] = 1 };
       publish()
    :: rest()
    od
}

#define IS_UP(seat) (seat < N_WORKERS && (seat != 0 || !is_down))
#define HAS_RESULT(seat) (IS_UP(seat) && memory[RESULTS(seat)] != n_collected[seat])

inline collect(seat)
{
    n_outstanding = n_outstanding - (memory[RESULTS(seat)] - n_collected[seat]);
    n_collected[seat] = memory[RESULTS(seat)]
}

inline call_on(seat)
{
    if
    :: IS_UP(seat) && (!memory[ASLEEP(seat)] || is_roused[seat]) -> n_awake++
    :: IS_UP(seat) && memory[ASLEEP(seat)] && !is_roused[seat] && !sleeper ->
       sleeper = BIT(seat);
       is_same_sleep[seat] = 1
    :: else
    fi
}

inline submit()
{
    atomic {
        n_submitted < N_TASKS;
        is_locked = 1;
        n_outstanding++;
        n_submitted++;
        timer_is_set = IS_CHAINED && HAS(CHECK_FOR_NEGLECT);
        store_and_fence(PROGRAM, SEQUENCE, n_submitted, ROLL_CALLS_FENCE)
    };
    d_step { call_on(0) };
    atomic {
        call_on(1);
        sleeper = (n_awake < n_outstanding -> sleeper : 0);
        is_roused[sleeper / 2] = is_roused[sleeper / 2] || (sleeper && is_same_sleep[sleeper / 2]);
        is_same_sleep[0] = 0;
        is_same_sleep[1] = 0;
        n_awake = 0;
        is_locked = 0
    };
    if
    :: atomic { sleeper && FENCE(PROGRAM) -> worker_bell.moved = EVERYBODY };
       d_step { worker_bell.sleeping = worker_bell.sleeping & ~sleeper; sleeper = 0 }
    :: !sleeper
    fi
}

#define HAS_NEWS (HAS_RESULT(0) || HAS_RESULT(1) || has_changed)

/* wait_until_met. Each hold of the lock is one step. */
inline join()
{
    n_outstanding > 0 && (n_submitted == N_TASKS || !IS_CHAINED);
    do
    :: d_step {
           collect(0);
           collect(1);
           has_changed = 0;
           is_met = n_outstanding == 0;
           READ_BELL(submitter_bell, PROGRAM)
       };
       if
       :: atomic { is_met -> is_met = 0; submitter_bell.moved = EVERYBODY; break }
       :: atomic {
              !is_met ->
              waiter_is_asleep = 1;
              store_and_fence(PROGRAM, WAITER_ASLEEP, 1, WAITERS_FENCE);
              has_roused_waiter[0] = 0;
              has_roused_waiter[1] = 0
          }
       fi;
       sleep_unless(HAS_NEWS, submitter_bell, PROGRAM);
       atomic { waiter_is_asleep = 0; STORE_RELEASE(PROGRAM, WAITER_ASLEEP, 0) }
    od
}

proctype program()
{
    byte n_submitted, n_awake, sleeper;
    bit is_met;

    do
    :: submit()
    :: join()
    od
}

inline ring_all(which)
{
    which.moved = EVERYBODY;
    which.sleeping = 0
}

/* recover_worker_ended, on the library's thread. */
inline mourn()
{
    d_step {
        FENCE(0) && FENCE(PROGRAM) && !is_locked;
        collect(0);
        n_outstanding = n_outstanding - has_task[0];
        is_down = 1;
        has_changed = 1;
        if
        :: waiter_is_asleep && HAS(WAITERS_RUNG_AT_DEATH) ->
           ring_all(submitter_bell)
        :: else
        fi;
        if
        :: n_outstanding > 0 && HAS(WORKERS_RUNG_AT_DEATH) ->
           ring_all(worker_bell)
        :: else
        fi
    }
}

init
{
    byte mortal;

    atomic {
        READ_SWITCHES;
        run program();
        run drain(PROGRAM);
        mortal = run worker(0);
        run drain(0);
        if
        :: N_WORKERS > 1 -> run worker(1); run drain(1)
        :: else
        fi
    };
    if
    :: atomic { IS_MORTAL -> victim = mortal }; mourn()
    :: !IS_MORTAL
    fi;
    do
    :: d_step {
           timer_is_set && !is_locked;
           timer_is_set = 0;
           if
           :: HAS_WORK -> ring_all(worker_bell)
           :: else
           fi
       }
    :: IN_THE_END(n_outstanding == 0 && !waiter_is_asleep, wake_up_lost); break
    od
}
