/* Bytes that grow at the end. All zeros is an empty buffer. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
};

void buffer_append(struct buffer *buffer, const void *bytes, size_t size);

/* A stream that appends. Unlike open_memstream's, it cannot drop bytes in silence. */
FILE *buffer_open_stream(struct buffer *buffer);

/* Valid until the buffer changes. */
const char *buffer_text(struct buffer *buffer);

/* Appends what one read(2) of at most `most` bytes brings, and gives what that gives. */
ssize_t buffer_read(struct buffer *buffer, int fd, size_t most);

/* False if there are more than `limit` bytes. Failing to read them is fatal. */
bool buffer_read_all(struct buffer *buffer, int fd, const char *name, size_t limit);
bool buffer_read_stdin(struct buffer *buffer, size_t limit);

void buffer_drop_front(struct buffer *buffer, size_t size);
void buffer_shrink_to_fit(struct buffer *buffer);
void buffer_deinit(struct buffer *buffer);
