/* What a subject must do to be timed: have other processes, or threads, send a message back. */
#pragma once

#include <stdint.h>

#include "tests/bench/trial.h"

enum {
    N_MESSAGES = 2
};

struct echo {
    void (*start)(const struct trial *trial);
    void (*send)(unsigned message);
    /* Waits for any one reply, and shows it to check_reply. */
    void (*receive)(void);
    /* Optional: helpers are ended in any case. */
    void (*stop)(void);
};

extern const struct echo floor_echo;
extern const struct echo socketpair_echo;
extern const struct echo taskpool_wait_echo;
extern const struct echo taskpool_reply_echo;
extern const struct echo taskpool_next_echo;
extern const struct echo taskpool_nap_echo;
extern const struct echo taskpool_epoll_echo;
extern const struct echo taskpool_survivor_echo;
extern const struct echo taskpool_channel_echo;
extern const struct echo taskpool_socket_echo;
extern const struct echo taskpool_protobuf_c_echo;
extern const struct echo gearman_echo;
extern const struct echo nats_echo;
extern const struct echo module_echo;

/* They are sent in turn, so that a stale reply does not pass for a new one. */
extern unsigned char *messages[N_MESSAGES];
extern size_t message_size;

/* Bytes that start with their number. */
unsigned char *new_message(unsigned number, size_t size);

/* Exits unless every byte is that of a message which is still unanswered. */
void check_reply(const void *reply, size_t size);

void echo_start(const struct trial *trial);
void echo_stop(void);

/* Sends `count` messages and takes as many replies, with at most the trial's window in flight. */
void echo_exchange(uint64_t count);

/* The same, but the last ones stay in flight until the next call. */
void echo_feed(uint64_t count);
