/* A byte of a protobuf message can hardly change without breaking a length. So a fuzzer of
 * messages reads them in a form in which every input is well made, and packs them itself. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "tests/fuzz/fuzz.h"

/* Seeds are written in words, and parted by blanks: "0 { call 7 attach { identity $0 } }". A number
 * outside braces is for next_small. A text is 'word, x with hexadecimal digits, or $ with the
 * number of one that has been remembered. */
void seed_script(const ProtobufCMessageDescriptor *type, const char *words);

/* Small numbers take one byte, and the largest of each width take two. */
uint64_t next_small(struct bytes *input);

/* For protobuf_c_message_free_unpacked. */
void *next_message(struct bytes *input, const ProtobufCMessageDescriptor *type);

/* For what no fuzzer could guess, such as the identity in an answer. The last 8 are kept. */
void remember_text(ProtobufCBinaryData text);
void forget_texts(void);

struct bytes packed(const void *message);

/* After its length, as on the wire. */
struct bytes framed(const void *message);

/* Overwrites a few bytes, somewhere in `size`. */
void scribble(struct bytes *input, void *memory, size_t size);

size_t count_descriptors(void);
