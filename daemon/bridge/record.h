/* What a session's streams are made of. A record is its size (4 bytes), its kind (1) and its task's
 * id (4), and then as many numbers (8 each), texts and values as its kind has. A text is its size
 * (4) and bytes, with a NUL. A value is its size (4), tag (1) and payload. All are little-endian.
 */
#pragma once

#include <event2/buffer.h>

#include "proto/value/value.h"

enum record_kind {
    RECORD_TASK,
    RECORD_STOP,
    /* The host answers each task with one of these. */
    RECORD_RESULT,
    RECORD_FAILURE,
    RECORD_DECLINED, /* it never started, and never will here */
    RECORD_KIND_COUNT
};

#define NO_TIMEOUT UINT64_MAX

struct record {
    enum record_kind kind;
    uint32_t id; /* the caller's choice, and free again once it is answered */
    union {
        uint64_t numbers[2];
        struct {
            uint64_t timeout_ms, run_limit_ms;
        };
        struct {
            uint64_t stop, has_reason;
        };
        struct {
            uint64_t state, error_code;
        };
    };
    union {
        const char *texts[2];
        struct {
            const char *target, *trace;
        };
        const char *message;
    };
    const tp_value *value; /* the request, the reason or the result */
    union {
        const tp_value *arguments;
        const tp_value *details;
    };
};

/* A record that has been checked, and borrows from its stream. */
struct received_record {
    struct record record;
    tp_value views[2];
    size_t size;
};

/* A reference is a secret of this host's, and a capability means nothing on another. */
bool value_is_portable(const tp_value *value);

tp_status record_append(struct evbuffer *stream, const struct record *record);

/* TP_WOULD_BLOCK until the first record is whole. After TP_OK, record_consume must follow. */
tp_status record_peek(struct evbuffer *stream, struct received_record *received);
void record_consume(struct evbuffer *stream, struct received_record *received);
