/* What the lanes of a named pool share. Its workers sleep on the hall's bell, and a client that
 * needs one calls there with its lane's number. Every client can write the hall, so a call is only
 * a hint. The roster is the truth about the lanes, and only the supervisor writes it. So a client
 * whose tasks stay queued has the supervisor call there, where no other can swallow that. */
#pragma once

#include <taskpool/pool.h>

#include "proto/base/step.h"
#include "proto/lane/bell.h"
#include "proto/lane/layout.h"

enum {
    N_LANE_NUMBERS = TP_MAX_CLIENTS + 1, /* 0 is a private pool's */
    BELL_BIT_WANTS_WORK = 31,            /* the seats take turns at the others */
};

struct hall {
    APART _Atomic uint32_t bell;
    _Atomic uint32_t any_call; /* a tally, like each of the calls */
    APART _Atomic uint32_t calls[N_LANE_NUMBERS];
};

struct roster {
    _Atomic uint32_t n_numbers;               /* more than any that has been used */
    _Atomic uint32_t serials[N_LANE_NUMBERS]; /* of the lane that has each now; 0 for none */
    APART _Atomic uint32_t any_call;          /* as in the hall; a worker watches the sum of both */
    APART _Atomic uint32_t calls[N_LANE_NUMBERS];
};

/* A worker's own, on its lane's bell or the hall's. */
static inline uint32_t seat_bit(uint32_t seat)
{
    return bell_bit(seat % BELL_BIT_WANTS_WORK);
}

/* Wakes `count` of the workers that sleep with any of `bits`. The rest hear it between tasks. */
static inline void hall_call(struct hall *hall, uint32_t number, uint32_t bits, int count)
{
    (void)tally_mark(&hall->calls[number]);
    STEP("hall.marked");
    (void)tally_mark(&hall->any_call);
    STEP("hall.called");
    bell_ring_some(&hall->bell, bits, count);
}

static inline void hall_call_one(struct hall *hall, uint32_t number)
{
    hall_call(hall, number, bell_bit(BELL_BIT_WANTS_WORK), 1);
}

/* A worker of a named pool has no descriptors for its lanes, or a thousand clients would use up all
 * that it may have. It mails the supervisor, which passes the mail on; and which answers MAIL_LANE
 * with this, and with the lane's requests, claims and results unless the serial is 0. */
struct lane_papers {
    uint64_t identity;
    uint32_t serial;
    uint32_t admission;
};
