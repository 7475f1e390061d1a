#include "client/taskctl/buffer.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "client/taskctl/report.h"

static void resize(struct buffer *buffer, size_t capacity)
{
    buffer->bytes = must_have(realloc(buffer->bytes, capacity));
    buffer->capacity = capacity;
}

static char *reserve(struct buffer *buffer, size_t room)
{
    if (!buffer->bytes || room > buffer->capacity - buffer->size)
        resize(buffer, MAX(buffer->size + room + 1, 2 * buffer->size));
    return buffer->bytes + buffer->size;
}

void buffer_append(struct buffer *buffer, const void *bytes, size_t size)
{
    memcpy(reserve(buffer, size), bytes, size);
    buffer->size += size;
}

static ssize_t write_to(void *buffer, const char *bytes, size_t size)
{
    static bool is_writing;

    /* An exit for lack of memory flushes the stream once more. */
    if (is_writing)
        return 0;
    is_writing = true;
    buffer_append(buffer, bytes, size);
    is_writing = false;
    return (ssize_t)size;
}

FILE *buffer_open_stream(struct buffer *buffer)
{
    return must_have(fopencookie(buffer, "w", (cookie_io_functions_t){.write = write_to}));
}

const char *buffer_text(struct buffer *buffer)
{
    *reserve(buffer, 1) = '\0';
    return buffer->bytes;
}

ssize_t buffer_read(struct buffer *buffer, int fd, size_t most)
{
    ssize_t size = read(fd, reserve(buffer, most), most);

    if (size > 0)
        buffer->size += (size_t)size;
    return size;
}

bool buffer_read_all(struct buffer *buffer, int fd, const char *name, size_t limit)
{
    while (buffer->size <= limit) {
        ssize_t size = buffer_read(buffer, fd, 256 * 1024);

        if (size == 0)
            return true;
        if (size < 0 && errno == EAGAIN)
            (void)poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, -1);
        else if (size < 0)
            fatal("cannot read %s: %m", name);
    }
    return false;
}

bool buffer_read_stdin(struct buffer *buffer, size_t limit)
{
    return buffer_read_all(buffer, STDIN_FILENO, "standard input", limit);
}

void buffer_drop_front(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (size > 0)
        memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void buffer_shrink_to_fit(struct buffer *buffer)
{
    if (buffer->size == 0)
        buffer_deinit(buffer);
    else
        resize(buffer, buffer->size);
}

void buffer_deinit(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
