/* How the supervisor learns of a deadline: post_on_board in client/station/take.c, and watch_look in
 * proto/lane/watch.c. A worker rings only for a deadline earlier than the alarm on its board.
 *
 * The shape is the number of tasks. Each has any deadline, and the last overruns its own. */
#include "model.pml"

#define WORKERS_FENCE 1
#define SUPERVISORS_ORDER 2
#define ALARM_RAISED 3
#define TIMER_FOR_ALARM 4

bit deadline_missed;

#define WORKER 0
#define SUPERVISOR 1
#define N_THREADS 2

#define DESK 0
#define ALARM 1
#define N_WORDS 2

#include "memory.pml"

#define END_OF_TIME 3
#define NEVER 255
#define IDLE 0
#define DOOMED 254
#define EARLIER(a, b) ((a) < (b) -> (a) : (b))

byte clock, deadline[5], timer = NEVER;
bit is_rung;

proctype worker()
{
    byte ticket = 1;

    do
    :: atomic {
           if
           :: deadline[ticket] = 1
           :: deadline[ticket] = 2
           :: deadline[ticket] = END_OF_TIME
           :: ticket < shape -> deadline[ticket] = END_OF_TIME + 1
           fi;
           store_and_fence(WORKER, DESK, ticket, WORKERS_FENCE)
       };
       if
       :: deadline[ticket] < LOAD(WORKER, ALARM) ->
          store_and_fence(WORKER, ALARM, deadline[ticket], ALWAYS);
          is_rung = 1
       :: else
       fi;
       d_step {
           ticket < shape && FENCE(WORKER) && memory[DESK] == ticket;
           memory[DESK] = IDLE;
           ticket++
       }
    od
}

proctype supervisor()
{
    byte now_seen, again_at, ticket;

    do
    :: d_step { is_rung || timer <= clock; is_rung = 0; now_seen = clock };
       again_at = LOAD(SUPERVISOR, ALARM);
       if
       :: again_at <= now_seen ->
          again_at = NEVER;
          if
          :: HAS(ALARM_RAISED) -> store_and_fence(SUPERVISOR, ALARM, NEVER, SUPERVISORS_ORDER)
          :: else
          fi
       :: else -> again_at = (HAS(TIMER_FOR_ALARM) -> again_at : NEVER)
       fi;
       ticket = memory[DESK];
       d_step {
           FENCE(SUPERVISOR);
           if
           :: ticket != IDLE && ticket != DOOMED ->
              memory[DESK] =
                  (deadline[ticket] <= now_seen && memory[DESK] == ticket -> DOOMED : memory[DESK]);
              again_at = EARLIER(again_at, deadline[ticket])
           :: else
           fi;
           timer = again_at;
           again_at = 0; now_seen = 0; ticket = 0
       }
    od
}

init
{
    atomic {
        READ_SWITCHES;
        memory[ALARM] = NEVER;
        run worker();
        run supervisor();
        run drain(WORKER);
        run drain(SUPERVISOR)
    };
    do
    :: clock < END_OF_TIME -> clock++
    :: break
    od;
    IN_THE_END(memory[DESK] == DOOMED || deadline[memory[DESK]] > clock, deadline_missed)
}
