/* An endpoint or a channel as a way for numbered letters, with a record of each that is sent and
 * each that arrives. It has room for two, unless they are large. */
#pragma once

#include "tests/fault/steps/object-trial.h"

/* A play's variant. */
enum conduit {
    BYTES,
    LOANS,
    VALUES,
    LARGE_VALUES, /* which stream through the endpoint */
    CHANNEL_VALUES,
    LARGE_CHANNEL_VALUES, /* for which the channel must grow */
};

#define SMALL_LETTER 64

bool conduit_is_channel(void);
bool letters_are_large(void);

void open_conduit(struct handles *own);

/* Closes what else the test holds of it. */
void leave_conduit(void);
tp_status end_conduit(struct handles *handles);

/* Letter 0 is always small. */
tp_status post_letter(struct handles *handles, uint32_t number, int64_t wait_ms);

/* The test fails unless the letter is whole. */
tp_status fetch_letter(struct handles *handles, int64_t wait_ms, uint32_t *number);

/* Until there is an error, which it gives. The test fails unless they come in order. */
tp_status fetch_letters(struct handles *handles, int64_t wait_ms);
