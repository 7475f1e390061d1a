#pragma once

#include <check.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* tests/sanitizer/run sets it. */
static inline bool is_sanitized(void)
{
    return getenv("SANITIZER") != NULL;
}

static inline bool sanitizer_has_threads(void)
{
    return strcmp(getenv("SANITIZER") ?: "", "thread") == 0;
}

/* Ends a test whose remaining checks could mean nothing. The runner kills what it leaves. */
static inline void skip_under_sanitizer(const char *reason)
{
    if (!is_sanitized())
        return;
    (void)dprintf(STDOUT_FILENO, "skipped: %s: %s\n", tcase_name(), reason);
    _exit(EXIT_SUCCESS);
}
