/* Part of lane.pml: client/station/take.c and run.c. One process is each worker of a seat in
 * turn. */

#define IS_THIS_LAP (lap[SLOT(ticket)] == LAP(ticket))
#define CLAIM claim[SLOT(ticket)]

inline post_on_board()
{
    holding[seat] = HOLDING(ticket, taker);
    desk[seat] = ticket
}

/* take_let_go and take_clear_desk. */
inline clear_desk()
{
    holding[seat] = 0;
    d_step {
        if
        :: desk[seat] == DOOMED && HAS(EXIT_IF_DOOMED) -> die(seat)
        :: else -> desk[seat] = IDLE
        fi
    }
}

inline move_on()
{
    ticket++;
    expected = 0;
    word = 0
}

inline run_task()
{
    d_step {
        has_started = !stop[SLOT(ticket)] && !(is_closed && HAS(CLOSED_CHECK));
        if
        :: has_started ->
           PROMISE(!IN(ran, ticket), started_twice);
           PROMISE(!IN(said_unstarted, ticket), unstarted_task_ran);
           PROMISE(!came_late, dead_clients_task_runs);
           ADD(ran, ticket);
           is_running[seat] = 1
        :: else
        fi;
        came_late = 0
    };
    d_step {
        ENTRY(seat, next_entry).ticket = ticket;
        ENTRY(seat, next_entry).has_started = has_started;
        ENTRY(seat, next_entry).taker = taker;
        next_entry++;
        ADD(published, ticket);
        in_hand[seat] = 0;
        is_running[seat] = 0;
        has_started = 0;
        move_on()
    };
    clear_desk()
}

inline report_unless_plausible()
{
    d_step {
        audit_is_mailed =
            audit_is_mailed || (WORD_LAP(word) != LAP(ticket) && IS_THIS_LAP && HAS(AUDIT_MAIL));
        move_on()
    }
}

inline try_to_claim()
{
    holding[seat] = (HAS(POST_BEFORE_CLAIM) -> HOLDING(ticket, taker) : 0);
    desk[seat] = (HAS(POST_BEFORE_CLAIM) -> ticket : IDLE);
    if
    :: atomic {
           CLAIM == expected || !HAS(CLAIM_SWAP) ->
           CLAIM = WORD(LAP(ticket), taker);
           ADD(claimed, ticket);
           in_hand[seat] = ticket;
           came_late = is_closed;
           expected = 0;
           if
           :: HAS(POST_BEFORE_CLAIM) -> goto posted
           :: else
           fi
       };
       post_on_board();
posted:
       run_task()
    :: d_step { CLAIM != expected && HAS(CLAIM_SWAP); word = CLAIM; expected = 0 };
       clear_desk();
       word = (HAS(LOSERS_SECOND_LOOK) -> CLAIM : word);
       report_unless_plausible()
    fi
}

#define IS_REFILLED (WORD_LAP(vacant[SLOT(ticket)]) >= LAP(ticket) && HAS(VACANT_CHECK))
#define HAS_COME (sequence[SLOT(ticket)] >= ticket)

/* take_next. The submitter's hint may carry a cursor past any ticket that has been claimed. */
inline serve()
{
    do
    :: d_step { HAS_COME && (!IS_THIS_LAP || IN(claimed, ticket)); move_on() }
    :: HAS_COME && IS_THIS_LAP ->
       if
       :: d_step { IS_REFILLED; move_on() }
       :: d_step { !IS_REFILLED; expected = vacant[SLOT(ticket)] };
          if
          :: CLAIM == expected -> try_to_claim()
          :: d_step { CLAIM != expected; word = CLAIM; expected = 0 }; report_unless_plausible()
          fi
       fi
    od
}

proctype worker(byte seat)
{
    byte taker, ticket, next_entry, expected, word;
    bit has_started, came_late;

    do
    :: d_step {
           !is_halted[seat] &&
           (granted_taker[seat] == sitter[seat] || !HAS(GRANT_BEFORE_SUCCESSOR));
           taker = sitter[seat];
           next_entry = granted_position[seat];
           ticket = FIRST_TICKET
       };
       { serve() } unless {
           d_step {
               is_halted[seat] || sitter[seat] != taker;
               taker = 0; ticket = 0; next_entry = 0; expected = 0; word = 0;
               has_started = 0; came_late = 0
           }
       }
    od
}
