/* The socket of the one client: its calls come in, and our answers gather until they are flushed.
 */
#pragma once

#include <stdbool.h>

#include <taskpool/completion.h>

#include "daemon/gateway/messages.h"

/* ANSWER(id, DATA, data, bytes) */
#define ANSWER(number, CASE, member, content)                                          \
    (&(Control__Answer){.base = PROTOBUF_C_MESSAGE_INIT(&control__answer__descriptor), \
                        .id = (number),                                                \
                        .body_case = CONTROL__ANSWER__BODY_##CASE,                     \
                        .member = (content)})

/* `unread` is what the supervisor had read beyond the hello. */
tp_status client_init(int socket, ProtobufCBinaryData unread);

/* Reads once, if there is something. TP_CLOSED once the client has said all. */
tp_status client_read(void);

/* From what has been read; else TP_WOULD_BLOCK. Any other failure is a breach of the protocol. */
tp_status client_take_call(struct region *region, Control__Call **message);

void client_answer(const Control__Answer *answer);
void client_answer_value(uint64_t id, const tp_value *value);
void client_answer_completion(uint64_t id, const tp_completion *completion);

/* With the last error, unless the status is TP_OK. */
void client_answer_status(uint64_t id, tp_status status, uint64_t written);

/* Sends what the socket will take. */
void client_flush(void);
bool client_has_unsent(void);

/* It has left so much unread that nothing more is to be begun for it. */
bool client_is_behind(void);
bool client_is_gone(void);

/* Before a sleep: whether its calls are to end that. */
void client_watch(bool wants_calls);

/* Gives back what large calls took, a second after the last. Gives when to call it again. */
int64_t client_review_memory(void);
