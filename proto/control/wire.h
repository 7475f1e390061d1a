/* Frames and their descriptors over a stream socket. Sending and receiving share no state, so one
 * thread may do each. */
#pragma once

#include "proto/base/list.h"
#include "proto/base/passing.h"
#include "proto/control/control.h"

enum {
    WIRE_RETRY_MS = 10, /* after a receive that lacked memory */
    WIRE_MOST_RETRIES = 100,
    WIRE_MAX_FRAME = 8 << 20 /* holds the largest arguments and environment that execve takes */
};

struct wire {
    int socket;
    uint32_t largest_input; /* WIRE_MAX_FRAME, unless it is lowered */
    uint32_t read_size;     /* 4 KiB, unless it is raised */
    int send_flags;         /* O_NONBLOCK is shared with whoever else has the socket */
    /* If set, it is the first to see the descriptors that arrive, and may fail the read. */
    tp_status (*screen)(void *screener, struct descriptors *passed);
    void *screener;
    struct list unsent;

    uint8_t *input;
    size_t input_start;
    size_t input_end;
    size_t input_capacity;
    /* One read can end a frame and begin the next, each with its descriptors. */
    struct descriptors batches[2];
    size_t n_batches;
};

struct received {
    Control__Frame *frame;
    struct descriptors passed;
};

/* Takes the socket, which may be -1. */
void wire_init(struct wire *wire, int socket);
void wire_deinit(struct wire *wire);

/* Forgets what is unsent and unread, and keeps the socket and the settings. */
void wire_clear(struct wire *wire);

/* What the socket does not take stays queued for wire_flush. `passed` may be NULL, and stays the
 * caller's. A small frame that the socket takes at once needs no memory. */
tp_status wire_send(struct wire *wire, Control__Frame frame, const struct descriptors *passed);
tp_status wire_send_hello(struct wire *wire);
/* Sends `status` with the last error's text. `refused` may be NULL. */
tp_status wire_send_refusal(struct wire *wire, const Control__Frame *refused, tp_status status);
tp_status wire_flush(struct wire *wire);

/* A refusal as the only word on a socket. It does not block. */
void wire_refuse_and_close(int socket, tp_status status);

static inline bool wire_has_unsent(const struct wire *wire)
{
    return !list_is_empty(&wire->unsent);
}

/* Never blocks. TP_WOULD_BLOCK if no whole frame is there, TP_CLOSED at the end of the stream,
 * TP_RESOURCE_EXHAUSTED for lack of memory, which loses nothing. Any other failure is a breach of
 * the protocol. */
tp_status wire_receive(struct wire *wire, struct received *received);

/* The same, but it waits up to `timeout_ms`, and then gives TP_TIMEOUT. It gives a lack of
 * memory a while to pass. */
tp_status wire_await(struct wire *wire, int timeout_ms, struct received *received);

/* The two halves of wire_receive, for messages other than frames. The first reads once, with
 * flags for recv. What the second gives is valid until then. */
tp_status wire_read(struct wire *wire, int flags);
tp_status wire_take_packed(struct wire *wire, ProtobufCBinaryData *packed);

/* What has been read and not taken. Another process's new wire can go on from there. */
static inline ProtobufCBinaryData wire_read_ahead(const struct wire *wire)
{
    return (ProtobufCBinaryData){wire->input_end - wire->input_start,
                                 wire->input ? wire->input + wire->input_start : NULL};
}

tp_status wire_unread(struct wire *wire, ProtobufCBinaryData bytes);

void received_release(struct received *received);

static inline void received_release_at(struct received *received)
{
    received_release(received);
}
