/* A process between one node and the server, which passes NATS's messages on until one springs a
 * trap. */
#pragma once

#include "tests/remote/farm.h"

enum way {
    TO_SERVER,
    FROM_SERVER,
    WAYS,
};

enum mishap {
    DROP,   /* that message vanishes */
    STALL,  /* it waits, with all that comes behind it */
    GARBLE, /* the first byte of the text turns into one that UTF-8 does not have */
    CUT,    /* its connection ends, and the next is let through */
};

/* For a node that has not started yet. */
void start_relay(struct node *node);

/* For the first message that goes this way and holds the text. Every message holds "". */
void set_trap(enum way way, const char *text, enum mishap mishap);
void await_trap(enum way way);

/* Each way. A message that comes while another is held up passes with that one. */
void set_latency(int ms);

/* Stalls both ways at once. */
void stall_relay(void);

/* Lets all that has stalled go on. */
void resume_relay(void);

/* Ends every connection and refuses new ones, until the relay is mended. */
void cut_relay(void);
void mend_relay(void);

/* Cuts it for good. */
void end_relay(void);
