/* A claim word says who has a task: a lap above, a taker below. While the task is queued the word
 * still holds what the slot's last task left there, so a submit writes nothing that workers swap.
 * One swap takes it from that to a worker, or to withdrawn, and so it stays until it is settled.
 *
 * A taker is one incarnation of a worker: a generation above, its seat below. Generations 0 and
 * 0xffff are never used, so neither zeros nor ones make a claim, or make a taken task look queued.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    TAKER_WITHDRAWN = 0xfffe,
    LAST_GENERATION = 0xfffe,
};

static inline uint32_t taker_first(uint32_t seat)
{
    return UINT32_C(1) << 16 | seat;
}

static inline uint32_t taker_seat(uint32_t taker)
{
    return taker & 0xffff;
}

/* A number comes round again only after every task of its last bearer has been settled, since each
 * successor waits for the submitter to do that. */
static inline uint32_t taker_successor(uint32_t taker)
{
    return taker >> 16 == LAST_GENERATION ? taker_first(taker_seat(taker)) : taker + (1 << 16);
}

static inline uint64_t claim_word(uint32_t lap, uint32_t taker)
{
    return (uint64_t)lap << 32 | taker;
}

/* What a worker shows for a ticket in its hands. What a dead one has left passes for nobody's. */
static inline uint64_t holding_word(uint64_t ticket, uint32_t taker)
{
    return ticket + ((uint64_t)taker << 32);
}

static inline uint32_t claim_taker(uint64_t word)
{
    return (uint32_t)word;
}

static inline bool claim_precedes(uint64_t word, uint32_t lap)
{
    return (int32_t)(lap - (uint32_t)(word >> 32)) > 0;
}

/* Whether the word can be this lap's task, taken or withdrawn. */
static inline bool claim_is_of(uint64_t word, uint32_t lap, uint32_t n_seats)
{
    uint32_t taker = claim_taker(word);
    uint32_t generation = taker >> 16;

    return word >> 32 == lap &&
           (taker == TAKER_WITHDRAWN ||
            (generation != 0 && generation <= LAST_GENERATION && taker_seat(taker) < n_seats));
}
