/* Each feature across its range, on inputs that nothing was tuned to. */
#include "tests/bench/chore.h"
#include "tests/bench/echo.h"

#define ECHO(name, how, with, count, bytes, in_flight, label)                                    \
    .subject = (name), .variant = (label), .measure = (how), .echo = (with), .workers = (count), \
    .size = (bytes), .window = (in_flight)
#define CHORE(name, what, count, label)                                                \
    .subject = (name), .variant = (label), .measure = measure_chore, .chore = &(what), \
    .size = (count)
#define ON_POOL(what, count, label) \
    CHORE("taskpool", what, count, label), .workers = 2, .window = 256
#define SHELL(name, job) .subject = (name), .variant = (job), .measure = measure_shell

/* clang-format off */
#define SIZES(bytes, label)                                                                     \
    {ECHO("taskpool", measure_roundtrip, &taskpool_reply_echo, 2, bytes, 1, label)},            \
    {ECHO("taskpool-socket", measure_roundtrip, &taskpool_socket_echo, 2, bytes, 1, label)},    \
    {ECHO("taskpool-protobuf-c", measure_roundtrip, &taskpool_protobuf_c_echo, 2, bytes, 1,     \
          label)},                                                                              \
    {ECHO("taskpool-remote", measure_roundtrip, &taskpool_reply_echo, 2, bytes, 1, label),      \
     .hosts = 1},                                                                               \
    {ECHO("socketpair", measure_roundtrip, &socketpair_echo, 1, (bytes) ? (bytes) : 1, 1, label)}
#define FLOWS(count, bytes, in_flight, label)                                                   \
    {ECHO("taskpool", measure_flow, &taskpool_next_echo, count, bytes, in_flight, label),       \
     .is_tight = true},                                                                         \
    {ECHO("zeromq", measure_flow, NULL, count, bytes, in_flight, label)}
#define SHAPES(what, count, bytes, label)                                                       \
    {ON_POOL(what, count, label)},                                                              \
    {ECHO("socketpair", measure_roundtrip, &socketpair_echo, 1, bytes, 1, label)}
#define WORK(tasks, loops, microseconds, label)                                                 \
    {ON_POOL(tasks, microseconds, label)},                                                      \
    {CHORE("floor", loops, microseconds, label)}
#define POOLS(kind, count, admission, least, least_count, label)                                \
    {CHORE("taskpool", pool_lives, 0, label), .pool = (kind), .workers = (count),               \
     .window = (admission)},                                                                    \
    {CHORE("floor", least, 0, label), .workers = (least_count)}
#define OBJECTS(what, count, bytes, label)                                                      \
    {CHORE("taskpool", what, count, label)},                                                    \
    {CHORE("floor", shared_memory_lives, bytes, label)}
#define SELECTS(count, label)                                                                   \
    {ON_POOL(our_select, count, label)},                                                        \
    {CHORE("poll", kernel_poll, count, label)}
/* clang-format on */

const struct bench_case sweep_cases[] = {
    {"sizes",
     {
         SIZES(0, "empty"),
         SIZES(100, "100B"),
         SIZES(3000, "3KB"),
         SIZES(200000, "200KB"),
         SIZES(5000000, "5MB"),
         SIZES(16777000, "16MiB"),
     }},
    {"shapes",
     {
         SHAPES(nested_echo, 1, 1300, "nested"),
         SHAPES(nested_echo, 5000, 6300000, "5000-nested"),
         SHAPES(integers_echo, 50, 1000, "50-integers"),
         SHAPES(integers_echo, 800000, 16000000, "800000-integers"),
         SHAPES(records_echo, 5, 700, "5-records"),
         SHAPES(records_echo, 100000, 13600000, "100000-records"),
     }},
    {"workers",
     {
         FLOWS(1, 100, 256, "1"),
         FLOWS(2, 100, 256, "2"),
         FLOWS(8, 100, 256, "8"),
         FLOWS(64, 100, 256, "64"),
     }},
    {"admission",
     {
         FLOWS(2, 40, 1, "1"),
         FLOWS(2, 40, 3, "3"),
         FLOWS(2, 40, 20, "20"),
         FLOWS(2, 40, 3000, "3000"),
         FLOWS(2, 40, 65535, "65535"),
         FLOWS(2, 3000, 20, "20-of-3KB"),
         FLOWS(2, 3000, 3000, "3000-of-3KB"),
     }},
    {"submitters",
     {
         {ON_POOL(submitting_threads, 1, "1")},
         {ON_POOL(submitting_threads, 2, "2")},
         {ON_POOL(submitting_threads, 4, "4")},
         {ON_POOL(submitting_threads, 8, "8")},
     }},
    {"scopes",
     {
         {ON_POOL(short_scopes, 1, "of-1"), .has_no_deadline = true},
         {ON_POOL(short_scopes, 1, "of-1-with-deadline")},
         {ON_POOL(short_scopes, 5, "of-5-with-deadline")},
         {ON_POOL(open_scopes, 500, "500-open")},
         {ON_POOL(open_scopes, 50000, "50000-open")},
         {ON_POOL(joined_children, 10000, "10000-joined")},
         {ON_POOL(joined_children, 1000000, "1000000-joined"), .max_rounds = 3},
     }},
    {"work",
     {
         WORK(busy_tasks, busy_loops, 1, "1us"),
         WORK(busy_tasks, busy_loops, 10, "10us"),
         WORK(busy_tasks, busy_loops, 100, "100us"),
         WORK(busy_tasks, busy_loops, 10000, "10ms"),
         WORK(mixed_tasks, mixed_loops, 3, "mix"),
     }},
    {"opening",
     {
         POOLS(tp_pool_process, 2, 16, process_lives, 2, "2-processes"),
         POOLS(tp_pool_process, 2, 65535, process_lives, 2, "2-processes-65535"),
         POOLS(tp_pool_process, 64, 256, process_lives, 64, "64-processes"),
         POOLS(tp_pool_threads, 8, 256, process_lives, 1, "8-threads"),
         POOLS(tp_pool_local, 8, 256, thread_lives, 8, "8-local-threads"),
         {CHORE("taskpool", attachments, 0, "named"), .workers = 2, .clients = 1},
         OBJECTS(endpoint_lives, 5000, 5000, "endpoint"),
         OBJECTS(endpoint_lives, 16000000, 16000000, "16MB-endpoint"),
         OBJECTS(channel_lives, 100, 32768, "channel"),
         OBJECTS(buffer_lives, 1000000, 1000000, "buffer"),
         {CHORE("taskpool", channel_lives, 100, "local-channel"), .pool = tp_pool_local},
     }},
    {"sync",
     {
         {ON_POOL(our_mutex, 0, "mutex")},
         {CHORE("pthread", robust_mutex, 0, "mutex")},
         SELECTS(3, "select-3"),
         SELECTS(500, "select-500"),
     }},
    {"shell",
     {
         {SHELL("taskpool", "map-1GiB"), .max_rounds = 3},
         {SHELL("taskpool-in-order", "map-1GiB"), .max_rounds = 3},
         {SHELL("xargs", "map-1GiB"), .max_rounds = 3},
         {SHELL("parallel", "map-1GiB"), .max_rounds = 3},
         {SHELL("taskpool", "pipe-1GiB"), .max_rounds = 3},
         {SHELL("cat", "pipe-1GiB"), .max_rounds = 3},
         {SHELL("taskpool", "channel-100000-lines"), .max_rounds = 3},
         {SHELL("jq", "channel-100000-lines"), .max_rounds = 3},
         {SHELL("taskpool", "value-100000-records"), .max_rounds = 3},
         {SHELL("jq", "value-100000-records"), .max_rounds = 3},
         {SHELL("taskpool", "call-100000-records"), .max_rounds = 3},
     }},
    {"long-map",
     {
         {SHELL("taskpool", "map-100000-lines"), .max_rounds = 1},
         {SHELL("xargs", "map-100000-lines"), .max_rounds = 1},
     }},
    {0},
};
