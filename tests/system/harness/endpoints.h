/* Endpoints for tests: making them, passing them to other processes, and calls that block. */
#pragma once

#include "tests/system/harness/harness.h"

DEFINE_CLEANUP(tp_endpoint *, tp_endpoint_free)

#define ENDPOINT AUTO(tp_endpoint_free) tp_endpoint
#define ENDPOINT_OPTIONS(...) \
    (&(tp_endpoint_options){.size = sizeof(tp_endpoint_options), __VA_ARGS__})

/* Reads what is there without waiting, which is to be just this. */
#define expect_bytes(endpoint, text) expect_match(bytes_mismatch(endpoint, text))

/* A duplex one. */
tp_endpoint *open_endpoint(size_t capacity);

/* It lasts as long as the test. */
const tp_value *reference_to(tp_endpoint *endpoint, tp_direction rights);
tp_endpoint *attach(tp_endpoint *endpoint, tp_direction rights);

/* Puts a reference on the board, from which any process may take it. */
void publish(tp_endpoint *endpoint, tp_direction rights);
const tp_value *published(void);
tp_endpoint *attach_published(void);

/* Forks a peer with its own runtime on the test's daemon. It attaches with these rights, runs the
 * function (if any) and stays until it is killed. Returns once it has attached, and the function
 * has returned or blocked. */
pid_t start_peer(tp_endpoint *endpoint, tp_direction rights, void (*function)(tp_endpoint *));
void kill_peer(pid_t peer);

/* In a forked child. */
void join_daemon(void);

/* These must succeed without waiting. */
void put(tp_endpoint *endpoint, const char *text);
void fill(tp_endpoint *endpoint);
const char *bytes_mismatch(tp_endpoint *endpoint, const char *text);

/* Waits, checks the state, code and message against each other, and gives the status that a
 * blocking call would have given. */
tp_status status_of(tp_operation *operation);
const tp_completion *operation_completion(tp_operation *operation);

/* Every call that blocks on an empty endpoint, and every call that blocks on a full one. Those that
 * start an operation give it `wait_ms` as its timeout. */
typedef tp_status endpoint_call(tp_endpoint *endpoint, int64_t wait_ms);
enum {
    READING_CALLS = 5,
    WRITING_CALLS = 4,
    BLOCKING_CALLS = READING_CALLS + WRITING_CALLS,
};
extern endpoint_call *const blocking_calls[BLOCKING_CALLS];

/* Makes the endpoint such that this call would block, and gives the right that the call needs. */
tp_direction prepare_for_call(tp_endpoint *endpoint, int index);

/* Runs once for each of those calls, with its index in `round`. */
#define CALL_TEST(name) TEST_EACH(name, blocking_calls)

/* A call in a thread of its own. Starting one returns once it has blocked or returned. */
struct call *start_call(tp_status (*function)(void *), void *argument);
struct call *start_blocking(int index, tp_endpoint *endpoint);
bool has_returned(const struct call *call);
tp_status end_call(struct call *call);
