/* Part of lane.pml. The program's threads and the library's take turns under the pool's lock, so
 * they are one process here. */
byte task_at[MAX_SLOTS], known_vacant[MAX_SLOTS];
byte seat_taker[MAX_SEATS], position[MAX_SEATS];
byte next_ticket, n_submitted, n_cancels;
bit is_severed;
hidden byte found; /* only within a d_step */

/* settle.c, and requests_retire. */
inline settle(t, settler, may_have_run)
{
    PROMISE(may_have_run || !IN(ran, t), unstarted_task_ran);
    said_unstarted = said_unstarted | (may_have_run -> 0 : ONLY(t));
    REMOVE(outstanding, t);
    REMOVE(asked, t);
    REMOVE(published, t);
    known_vacant[SLOT(t)] = (settler -> WORD(LAP(t), settler) : 0);
    task_at[SLOT(t)] = 0
}

inline settle_as_unknown(which)
{
    found = task_at[which];
    if
    :: found -> settle(found, 0, 1)
    :: else
    fi
}

#define HAS_ROOM (n_submitted < N_TASKS && (!task_at[0] || !task_at[N_SLOTS - 1]))
#define MUST_SKIP (task_at[SLOT(next_ticket)] && HAS(SKIP_USED_SLOT))

/* requests_publish. */
inline submit()
{
    d_step {
        HAS_ROOM && !MUST_SKIP;
        slot = SLOT(next_ticket);
        task_at[slot] = next_ticket;
        ADD(outstanding, next_ticket);
        if
        :: !known_vacant[slot] ->
           known_vacant[slot] = WORD(LAP(next_ticket) - 1, WITHDRAWN);
           claim[slot] = known_vacant[slot]
        :: else
        fi
    };
    d_step { stop[slot] = 0; vacant[slot] = known_vacant[slot] };
    lap[slot] = LAP(next_ticket);
    d_step { sequence[slot] = next_ticket; next_ticket++; n_submitted++; slot = 0 }
}

#define IS_QUEUED(which) (task_at[which] && claim[which] == known_vacant[which])

inline take_back(which)
{
    found = task_at[which];
    claim[which] = WORD(LAP(found), WITHDRAWN);
    settle(found, WITHDRAWN, 0);
    n_cancels = n_cancels + !supervisor_is_dead
}

/* requests_withdraw, where it succeeds. */
inline withdraw(which, is_wanted, protection)
{
    if
    :: d_step { is_wanted && IS_QUEUED(which) && HAS(protection); take_back(which) }
    :: is_wanted && IS_QUEUED(which) && !HAS(protection) -> d_step { take_back(which) }
    fi
}

#define MAY_CANCEL(which) \
    (!is_calm && n_cancels < N_CANCELS && task_at[which] && !IN(asked, task_at[which]))

/* stop_task. */
inline cancel(which)
{
    if
    :: withdraw(which, MAY_CANCEL(which), WITHDRAWAL_SWAP)
    :: d_step {
           MAY_CANCEL(which) && !IS_QUEUED(which);
           stop[which] = 1;
           ADD(asked, task_at[which]);
           n_cancels++
       };
       supervisor_is_rung = 1
    fi
}

#define NEXT_RESULT(seat) ENTRY(seat, position[seat])
#define HAS_RESULT(seat) \
    (seat < N_SEATS && position[seat] < 3 && NEXT_RESULT(seat).taker == seat_taker[seat])

/* collect_seat. It takes effect at its last look, which finds nothing. */
inline collect(seat)
{
    do
    :: HAS_RESULT(seat) ->
       found = NEXT_RESULT(seat).ticket;
       PROMISE(task_at[SLOT(found)] == found, result_of_no_task);
       settle(found, seat_taker[seat], NEXT_RESULT(seat).has_started);
       NEXT_RESULT(seat).taker = 0;
       NEXT_RESULT(seat).ticket = 0;
       NEXT_RESULT(seat).has_started = 0;
       position[seat]++
    :: else -> break
    od;
    skip
}

inline drain(protection)
{
    if
    :: HAS(protection) -> collect(0); collect(1)
    :: else
    fi
}

#define IS_ALIVE(seat) (seat < N_SEATS && seat_taker[seat] != casualty)
#define NAMES(which, taker) (taker && claim[which] == WORD(LAP(task_at[which]), taker))
#define IS_TAKEN_BY(seat, which) (IS_ALIVE(seat) && NAMES(which, seat_taker[seat]))
#define IS_IN_ORDER(which)                                                                    \
    (!task_at[which] || IS_QUEUED(which) || IS_TAKEN_BY(0, which) || IS_TAKEN_BY(1, which) || \
     (casualty && !HAS(AUDIT_AT_DEATH)))
#define HOLDS(seat, which) (IS_ALIVE(seat) && holding[seat] == HOLDING(task_at[which], seat_taker[seat]))
#define IS_HELD_BY_THE_LIVING(which) (HAS(HOLDINGS) && (HOLDS(0, which) || HOLDS(1, which)))

/* recover.c. `casualty` is the taker that has died, or 0. */
inline audit_task(which)
{
    if
    :: IS_IN_ORDER(which)
    :: !IS_IN_ORDER(which) && NAMES(which, casualty) -> condemn(which)
    :: !IS_IN_ORDER(which) && !NAMES(which, casualty) ->
       if
       :: IS_HELD_BY_THE_LIVING(which)
       :: else -> condemn(which)
       fi
    fi
}

inline condemn(which)
{
    d_step {
        drain(DRAIN_BEFORE_VERDICT);
        PROMISE(!task_at[which] || !IN(published, task_at[which]), result_lost);
        settle_as_unknown(which)
    }
}

/* requests_distrust_claims, and results_grant_seat for the successor. */
inline end_audit()
{
    d_step {
        known_vacant[0] = (task_at[0] -> known_vacant[0] : 0);
        known_vacant[1] = (task_at[1] -> known_vacant[1] : 0);
        if
        :: casualty ->
           seat_taker[SEAT_OF(casualty)] = SUCCESSOR(casualty);
           granted_taker[SEAT_OF(casualty)] = SUCCESSOR(casualty);
           granted_position[SEAT_OF(casualty)] = position[SEAT_OF(casualty)];
           casualty = 0
        :: else
        fi
    }
}

/* recover_sever. The workers may outlive the supervisor by any time. */
inline sever()
{
    do
    :: withdraw(0, true, WITHDRAWAL_AT_LOSS)
    :: withdraw(1, true, WITHDRAWAL_AT_LOSS)
    :: d_step {
           !IS_QUEUED(0) && !IS_QUEUED(1);
           collect(0);
           collect(1);
           settle_as_unknown(0);
           settle_as_unknown(1);
           is_severed = 1
       }
    od
}

proctype submitter() provided (!submitter_is_dead && !is_severed)
{
    byte slot, casualty;

    do
    :: submit()
    :: d_step { HAS_ROOM && MUST_SKIP; sequence[SLOT(next_ticket)] = next_ticket; next_ticket++ }
    :: cancel(0)
    :: cancel(1)
    :: d_step { HAS_RESULT(0); collect(0) }
    :: d_step { HAS_RESULT(1); collect(1) }
    :: if
       :: d_step { audit_is_mailed; audit_is_mailed = 0 }
       :: atomic { deaths?casualty -> d_step { drain(DRAIN_BEFORE_SUCCESSOR) } }
       fi;
       audit_task(0);
       audit_task(1);
       end_audit()
    :: supervisor_is_dead -> sever()
    od
}
