#include "client/station/take.h"

#include <stdlib.h>
#include <unistd.h>

#include "proto/base/lock.h"
#include "proto/base/step.h"
#include "proto/lane/claim.h"

/* Before the claim, so that a worker stopped at any later step cannot outlive its deadline. */
static struct due post_on_board(const struct post *post, struct desk *desk, uint64_t ticket,
                                const struct request_slot *slot)
{
    struct board *board = post->board;
    uint32_t limit_ms = request_run_limit(slot, post->station->run_limit_ms);
    int64_t started_at = 0;

    if (limit_ms != 0) {
        started_at = clock_now();
        atomic_store_explicit(&desk->started_at, started_at, memory_order_relaxed);
    }
    atomic_store_explicit(take_holding(post, ticket), holding_word(ticket, post->taker),
                          memory_order_relaxed);
    STEP("claim.held");
    atomic_store_explicit(&desk->state, ticket, memory_order_release);
    STEP("claim.posted");

    struct due due = request_due(slot, started_at, limit_ms);
    if (due.at == NEVER)
        return due;
    /* Pairs with the supervisor's raising the alarm and then reading the state. */
    atomic_thread_fence(memory_order_seq_cst);
    int64_t alarm = atomic_load_explicit(&board->alarm, memory_order_relaxed);
    int64_t check = atomic_load_explicit(&board->alarm_check, memory_order_relaxed);
    if (due.at < alarm || check != (alarm ^ BOARD_ALARM_KEY)) {
        atomic_store_explicit(&board->alarm_check, due.at ^ BOARD_ALARM_KEY, memory_order_relaxed);
        atomic_store(&board->alarm, due.at);
        STEP("claim.alarmed");
        station_ring(post->station->rings_supervisor);
    }
    return due;
}

void take_clear_desk(struct desk *desk, uint64_t ticket)
{
    uint64_t state = ticket;

    if (atomic_compare_exchange_strong(&desk->state, &state, DESK_IDLE))
        return;
    if (state == DESK_DOOMED)
        _exit(EXIT_FAILURE);
    station_desert("a task has overwritten the worker's shared memory");
}

enum attempt {
    TAKEN,
    PASSED,
    REPORTED
};

static enum attempt try_to_take(const struct post *post, struct desk *desk, uint64_t ticket,
                                struct taken *taken)
{
    const struct lane *lane = &post->lane;
    const struct request_slot *slot = lane_slot(lane, ticket);
    _Atomic uint64_t *claim = lane_claim(lane, ticket);
    uint32_t lap = lane_lap(lane, ticket);

    /* Acquires the slot, which was filled before its lap. */
    if (atomic_load_explicit(&slot->lap, memory_order_acquire) != lap)
        return PASSED;
    /* The slot may be filled afresh under our eyes. Its new vacant word is then this lap's claim,
     * which must not be taken a second time. */
    uint64_t vacant = atomic_load_explicit(&slot->vacant, memory_order_relaxed);
    if (!claim_precedes(vacant, lap))
        return PASSED;

    /* Acquires, with a later lap's claim, that lap in the slot. */
    uint64_t word = atomic_load_explicit(claim, memory_order_acquire);
    if (word == vacant) {
        *taken = (struct taken){ticket, slot, post_on_board(post, desk, ticket, slot)};
        if (atomic_compare_exchange_strong(claim, &word, claim_word(lap, post->taker))) {
            /* Whoever orders a stop and then reads the desks sees ours, or we see its order. */
            fence_after_swap();
            return TAKEN;
        }
        STEP("claim.lost");
        take_let_go(post, ticket);
        take_clear_desk(desk, ticket);
        /* An audit may have passed over the task as ours: it sees us let go, or we see its word. */
        fence_after_swap();
        word = atomic_load(claim);
    }
    if (claim_is_of(word, lap, lane->n_seats) || atomic_load(&slot->lap) != lap)
        return PASSED;
    (void)post_mail(post, MAIL_AUDIT, ticket, -1);
    return REPORTED;
}

bool take_next(const struct post *post, struct desk *desk, uint64_t *cursor, struct taken *taken)
{
    for (uint32_t n_passed = 0; n_passed < post->lane.n_slots && take_may_succeed(post, *cursor);
         n_passed++) {
        enum attempt attempt = try_to_take(post, desk, (*cursor)++, taken);
        if (attempt != PASSED)
            return attempt == TAKEN;
        uint64_t first_queued =
            atomic_load_explicit(&post->lane.requests->first_queued, memory_order_relaxed);
        if (*cursor < first_queued && lane_number_of(first_queued) == post->lane.number)
            *cursor = first_queued;
    }
    return false;
}
