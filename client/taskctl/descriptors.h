/* The descriptors that taskctl was started with, and those that it gives its commands. */
#pragma once

#include <stdbool.h>

#include "client/taskctl/options.h"

bool are_one_file(int first, int second);

/* Takes the size of each transfer. The first that would fill a pipe sets `is_busy` and widens it,
 * so that its ends wake each other less often. Any other kind of file is left as it is. */
void widen_busy_pipe(int fd, size_t size, bool *is_busy);

/* The words of the command, to be freed with command_words_free.
 *
 * A shell turns <(...) into /dev/fd/63, but a command has only three descriptors. So such a word
 * is made to name ours through /proc, which opens the same file. A daemon may have another /proc,
 * so with a socket named this is fatal. */
const char **command_words_new(const struct options *options);
void command_words_free(const char **words);
