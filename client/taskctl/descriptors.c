#include "client/taskctl/descriptors.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/taskctl/report.h"

enum {
    DEFAULT_PIPE_SIZE = 64 * 1024,
    BUSY_PIPE_SIZE = 256 * 1024,
};

bool are_one_file(int first, int second)
{
    struct stat one;
    struct stat other;

    return fstat(first, &one) == 0 && fstat(second, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

void widen_busy_pipe(int fd, size_t size, bool *is_busy)
{
    if (*is_busy || size < DEFAULT_PIPE_SIZE)
        return;
    *is_busy = true;

    int capacity = fcntl(fd, F_GETPIPE_SZ);

    if (capacity > 0 && capacity < BUSY_PIPE_SIZE)
        (void)fcntl(fd, F_SETPIPE_SZ, BUSY_PIPE_SIZE);
}

/* The inherited descriptor past the first three that `path` names, or -1. Those that we opened
 * ourselves are close-on-exec. */
static int descriptor_named_by(const char *path)
{
    char digits[10];
    char excess;

    if (sscanf(path, "/dev/fd/%9[0-9]%c", digits, &excess) != 1 &&
        sscanf(path, "/proc/self/fd/%9[0-9]%c", digits, &excess) != 1)
        return -1;

    int fd = (int)strtol(digits, NULL, 10);

    return fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 ? fd : -1;
}

static bool names_a_socket(const struct options *options)
{
    const char *variable = getenv("TASKPOOL_SOCKET");

    return options->socket_path || (variable && variable[0]);
}

/* The path may follow something else, as in --file=/dev/fd/63, but not in a script. */
static char *redirect_word(const struct options *options, const char *word)
{
    const char *path = word + strcspn(word, "/ \t\n");
    int fd = descriptor_named_by(path);
    char *redirected;

    if (fd < 0)
        return must_have(strdup(word));
    if (options->confinement != UNCONFINED)
        fatal("a command in a sandbox cannot open %s: use a file, or its standard input", path);
    if (names_a_socket(options))
        fatal("a daemon's command cannot open %s: use a file, or name no socket", path);
    if (asprintf(&redirected, "%.*s/proc/%d/fd/%d", (int)(path - word), word, getpid(), fd) < 0)
        fatal("out of memory");
    return redirected;
}

const char **command_words_new(const struct options *options)
{
    const char **words = must_have(calloc((size_t)options->operand_count + 1, sizeof *words));

    for (int i = 0; i < options->operand_count; i++)
        words[i] = redirect_word(options, options->operands[i]);
    return words;
}

void command_words_free(const char **words)
{
    for (const char **word = words; *word; word++)
        free((char *)*word);
    free(words);
}
