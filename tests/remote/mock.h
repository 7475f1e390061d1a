/* A client of the test's server that overhears every subject, and publishes what it is given. */
#pragma once

#include "tests/remote/server.h"

enum {
    MOST_OVERHEARD = 4096
};

struct message {
    const char *subject;
    const char *reply;
    char *payload;
    size_t size;
};

extern struct message overheard[MOST_OVERHEARD];
extern size_t n_overheard;

void open_mock(void);
void close_mock(void);
void mock_publish(const struct message *message);

/* Returns once the server has dealt with all that the mock has said. */
void catch_up(void);
