#include "tests/bench/echo.h"
#include "tests/bench/queue.h"
#include "tests/bench/stream.h"
#include "tests/bench/trial.h"
#include "tests/bench/values.h"

#define KIB ((size_t)1024)
#define MIB (1024 * KIB)

/* With one message in flight, a second worker would only slow a peer down. Ours always has two. */
#define CALL(name, how, with, count, bytes)                                                   \
    .subject = (name), .measure = (how), .echo = (with), .workers = (count), .size = (bytes), \
    .window = 1
#define OURS(how, with, bytes) CALL("taskpool", how, &(with), 2, bytes)
#define SOCKETPAIR(how, bytes) CALL("socketpair", how, &socketpair_echo, 1, bytes)
#define WINDOW(name, how, with) \
    .subject = (name), .measure = (how), .echo = (with), .workers = 2, .size = 64, .window = 256
#define NAMED_ROUNDTRIP(name, count, label)                                        \
    CALL(name, measure_roundtrip, &taskpool_wait_echo, 2, 64), .clients = (count), \
                                                               .variant = (label)
#define NAMED_THROUGHPUT(name, count, label) \
    WINDOW(name, measure_tasks, &taskpool_next_echo), .clients = (count), .variant = (label)
#define COMMAND(name, ...)                                                           \
    .subject = (name), .measure = measure_commands, .command = (const char *const[]) \
    {                                                                                \
        __VA_ARGS__, "/bin/true", NULL                                               \
    }
#define STREAM(name, with, bytes, label)                                                \
    .subject = (name), .variant = (label), .measure = measure_stream, .stream = (with), \
    .size = (bytes)
#define VALUES(name, how, count, label) \
    .subject = (name), .variant = (label), .measure = measure_values, .step = (how), .size = (count)
#define QUEUE(name, with, pairs, bytes, values, label)                                \
    .subject = (name), .variant = (label), .measure = measure_queue, .queue = (with), \
    .workers = 2 * (pairs), .size = (bytes), .capacity = (values)
#define PINGPONG(name, with) CALL(name, measure_roundtrip, with, 1, 64), .variant = "pingpong"
#define FIBERS(name)                                                                   \
    .subject = (name), .measure = measure_fibers, .pool = tp_pool_local, .workers = 1, \
    .tasks_per_worker = 2
#define PARKED(how, kind, count, label)                                                        \
    .subject = "taskpool", .variant = (label), .measure = (how), .pool = (kind), .workers = 2, \
    .window = (count), .tasks_per_worker = (count) / 2
#define REMOTE(name, how, with, count, in_flight)                                        \
    .subject = (name), .measure = (how), .echo = (with), .hosts = 1, .workers = (count), \
    .size = 64, .window = (in_flight)
#define SCALE(name, with, count, label)                                             \
    .subject = (name), .variant = (label), .measure = measure_flow, .echo = (with), \
    .hosts = (count), .workers = 8, .size = 64, .window = 256, .naps = true, .max_rounds = 3
/* clang-format off */
#define FLOWS(in_flight, label)                                                                \
    {REMOTE("taskpool", measure_flow, &taskpool_next_echo, 2, in_flight), .variant = (label)}, \
    {REMOTE("nats-c", measure_flow, NULL, 2, in_flight), .variant = (label)},                  \
    {REMOTE("nats-c-tuned", measure_flow, NULL, 2, in_flight), .variant = (label),             \
     .module = "nats-c", .is_tuned = true},                                                    \
    {REMOTE("nats", measure_flow, &nats_echo, 2, in_flight), .variant = (label)}
#define QUEUES(pairs, bytes, values, label)                            \
    {QUEUE("taskpool", &taskpool_queue, pairs, bytes, values, label)}, \
    {QUEUE("zeromq", NULL, pairs, bytes, values, label)}
#define CANCELS(how, kind, label)                                \
    {PARKED(how, kind, 1000, label "-1000"), .max_rounds = 3},   \
    {PARKED(how, kind, 10000, label "-10000"), .max_rounds = 3}, \
    {PARKED(how, kind, 20000, label "-20000"), .max_rounds = 3}
#define PARKED_IN(kind, label)                                     \
    {PARKED(measure_parked, kind, 10000, label), .max_rounds = 1}, \
    CANCELS(measure_cancel_scope, kind, label "/cancel-scope"),    \
    CANCELS(measure_cancel_each, kind, label "/cancel-each")
#define STREAMS(bytes, label)                                                  \
    {STREAM("taskpool", &taskpool_stream, bytes, label)},                      \
    {STREAM("pipe", &pipe_stream, bytes, label)},                              \
    {STREAM("socketpair", &socketpair_stream, bytes, label)},                  \
    {STREAM("zeromq", NULL, bytes, label)},                                    \
    {STREAM("floor", &floor_stream, bytes, label)},                            \
    {STREAM("taskpool", &taskpool_in_place_stream, bytes, label "-in-place")}, \
    {STREAM("floor", &floor_in_place_stream, bytes, label "-in-place")}
/* clang-format on */

static const char taskctl[] = BENCH_BUILDDIR "/taskctl";

const struct bench_case bench_cases[] = {
    {"roundtrip",
     {
         {OURS(measure_roundtrip, taskpool_wait_echo, 64)},
         {CALL("taskpool-fibers", measure_roundtrip, &taskpool_wait_echo, 2, 64),
          .tasks_per_worker = 64},
         {CALL("iceoryx", measure_roundtrip, NULL, 1, 64)},
         {CALL("floor", measure_roundtrip, &floor_echo, 1, 64)},
         {SOCKETPAIR(measure_roundtrip, 64)},
     }},
    {"roundtrip-onecore",
     {
         {OURS(measure_roundtrip_onecore, taskpool_wait_echo, 64)},
         {SOCKETPAIR(measure_roundtrip_onecore, 64)},
     }},
    {"roundtrip-busy",
     {
         {OURS(measure_roundtrip_busy, taskpool_wait_echo, 64)},
         {SOCKETPAIR(measure_roundtrip_busy, 64)},
     }},
    {"roundtrip-cold",
     {
         {OURS(measure_roundtrip_cold, taskpool_wait_echo, 64)},
         {SOCKETPAIR(measure_roundtrip_cold, 64)},
     }},
    {"throughput",
     {
         {WINDOW("taskpool", measure_tasks, &taskpool_next_echo)},
         {WINDOW("taskpool-fibers", measure_tasks, &taskpool_next_echo), .tasks_per_worker = 64},
         {WINDOW("zeromq", measure_tasks, NULL)},
         {WINDOW("floor", measure_tasks, &floor_echo)},
     }},
    {"epoll",
     {
         {WINDOW("taskpool", measure_tasks, &taskpool_epoll_echo)},
         {WINDOW("zeromq", measure_tasks, NULL)},
     }},
    {"named",
     {
         {NAMED_ROUNDTRIP("taskpool", 1, "roundtrip")},
         {NAMED_ROUNDTRIP("private", 0, "roundtrip")},
         {NAMED_ROUNDTRIP("taskpool", 201, "roundtrip-200-idle")},
         {NAMED_THROUGHPUT("taskpool", 1, "throughput")},
         {NAMED_THROUGHPUT("private", 0, "throughput")},
         {NAMED_THROUGHPUT("taskpool", 201, "throughput-200-idle")},
     }},
    {"clients",
     {
         {"taskpool", NULL, measure_clients, .workers = 2, .clients = 1000, .max_rounds = 1},
         {"taskpool", "8", measure_clients, .workers = 2, .clients = 8, .max_rounds = 1},
     }},
    {"large",
     {
         {OURS(measure_bytes, taskpool_reply_echo, 64 * KIB), .variant = "64KiB"},
         {SOCKETPAIR(measure_bytes, 64 * KIB), .variant = "64KiB"},
         {OURS(measure_bytes, taskpool_wait_echo, 64 * KIB), .variant = "64KiB-new-binary"},
         {OURS(measure_bytes, taskpool_reply_echo, MIB), .variant = "1MiB"},
         {SOCKETPAIR(measure_bytes, MIB), .variant = "1MiB"},
         {OURS(measure_bytes, taskpool_wait_echo, MIB), .variant = "1MiB-new-binary"},
         {OURS(measure_bytes, taskpool_reply_echo, 15 * MIB), .variant = "15MiB"},
         {SOCKETPAIR(measure_bytes, 15 * MIB), .variant = "15MiB"},
         {OURS(measure_bytes, taskpool_wait_echo, 15 * MIB), .variant = "15MiB-new-binary"},
     }},
    {"commands",
     {
         {COMMAND("taskpool", taskctl, "map", "-j", "2", "--")},
         {COMMAND("xargs", "xargs", "-P2", "-n1")},
         {COMMAND("parallel", "parallel", "--plain", "-j2", "--ungroup"), .max_rounds = 3},
     }},
    {"startup",
     {
         {"taskpool", NULL, measure_startup,
          .command = (const char *const[]){taskctl, "run", "--", "true", NULL}},
         {"timeout", NULL, measure_startup,
          .command = (const char *const[]){"timeout", "1", "true", NULL}},
     }},
    /* With one worker, the next result has to wait for the new one. */
    {"respawn",
     {
         {CALL("taskpool", measure_respawn, &taskpool_survivor_echo, 1, 64)},
         {"processpool", NULL, measure_respawn_processpool, .workers = 1},
         {OURS(measure_respawn, taskpool_survivor_echo, 64), .variant = "two-workers"},
         {"processpool", "two-workers", measure_respawn_processpool, .workers = 2},
     }},
    {"footprint",
     {
         {WINDOW("taskpool", measure_footprint, &taskpool_next_echo), .max_rounds = 1},
     }},
    {"stream",
     {
         STREAMS(64, "64B"),
         STREAMS(4 * KIB, "4KiB"),
         STREAMS(64 * KIB, "64KiB"),
         STREAMS(MIB, "1MiB"),
     }},
    {"records",
     {
         {"taskpool", NULL, measure_records, .stream = &taskpool_records},
         {"protobuf-c", NULL, measure_records, .stream = &protobuf_records},
         {"protobuf-c-tuned", NULL, measure_records, .stream = &protobuf_records,
          .tune = protobuf_tune},
         {"taskpool", "by-name", measure_records, .stream = &taskpool_records_by_name},
     }},
    {"threads",
     {
         {OURS(measure_roundtrip, taskpool_wait_echo, 64), .pool = tp_pool_local,
          .variant = "roundtrip"},
         {CALL("gthreadpool", measure_roundtrip, NULL, 1, 64), .variant = "roundtrip"},
         {CALL("libuv", measure_roundtrip, NULL, 1, 64), .variant = "roundtrip"},
         {WINDOW("taskpool", measure_tasks, &taskpool_next_echo), .pool = tp_pool_local,
          .variant = "throughput"},
         {WINDOW("gthreadpool", measure_tasks, NULL), .variant = "throughput"},
         {WINDOW("libuv", measure_tasks, NULL), .variant = "throughput"},
     }},
    {"values",
     {
         {VALUES("taskpool", taskpool_record, 1, "record")},
         {VALUES("protobuf-c", protobuf_record, 1, "record")},
         {VALUES("protobuf-c-tuned", protobuf_record, 1, "record"), .tune = protobuf_tune},
         {VALUES("taskpool", taskpool_record_by_name, 1, "record-by-name")},
         {VALUES("taskpool", taskpool_array, 100000, "array")},
         {VALUES("protobuf-c", protobuf_array, 100000, "array")},
         {VALUES("protobuf-c-tuned", protobuf_array, 100000, "array"), .tune = protobuf_tune},
         {VALUES("taskpool", taskpool_array_by_item, 100000, "array-by-item")},
         {VALUES("taskpool", taskpool_text, MIB, "text")},
         {VALUES("protobuf-c", protobuf_text, MIB, "text")},
         {VALUES("protobuf-c-tuned", protobuf_text, MIB, "text"), .tune = protobuf_tune},
         {VALUES("taskpool", taskpool_text_by_value, MIB, "text-by-value")},
     }},
    {"channel",
     {
         QUEUES(1, 64, 16384, NULL),
         {QUEUE("taskpool", &taskpool_queue, 1, 64, 16384, "new-binary"), .builds_values = true},
         {QUEUE("taskpool", &taskpool_queue, 1, 64, 256, "capacity-256")},
         {QUEUE("taskpool", &taskpool_queue, 1, 64, 1, "capacity-1")},
         QUEUES(4, 64, 16384, "4-to-4"),
         QUEUES(1, 4 * KIB, 256, "4KiB"),
         QUEUES(1, MIB, 4, "1MiB"),
         {PINGPONG("taskpool", &taskpool_channel_echo)},
         {PINGPONG("socketpair", &socketpair_echo)},
         {PINGPONG("zeromq", NULL)},
     }},
    {"fibers",
     {
         {FIBERS("taskpool"), .has_no_deadline = true},
         {FIBERS("taskpool"), .variant = "new-value-and-deadline", .builds_values = true},
         {.subject = "go", .measure = measure_goroutines},
     }},
    {"parked",
     {
         PARKED_IN(tp_pool_local, "local"),
         PARKED_IN(tp_pool_threads, "threads"),
         PARKED_IN(tp_pool_process, "process"),
     }},
    {"hub",
     {
         {QUEUE("taskpool", &taskpool_queue, 1, 64, 16384, NULL), .members = TP_MAX_HUB_MEMBERS},
         {QUEUE("lone-channel", &taskpool_queue, 1, 64, 16384, NULL)},
         {PINGPONG("taskpool", &taskpool_channel_echo), .members = TP_MAX_HUB_MEMBERS},
         {PINGPONG("lone-channel", &taskpool_channel_echo)},
         {FIBERS("taskpool"), .variant = "fibers", .members = TP_MAX_HUB_MEMBERS},
         {FIBERS("lone-channel"), .variant = "fibers"},
     }},
    {"crexx",
     {
#ifdef HAVE_CREXX
         {"taskpool", NULL, measure_rexx_roundtrip, .size = 64},
         {SOCKETPAIR(measure_roundtrip, 64)},
         {"taskpool", "local", measure_rexx_roundtrip, .size = 64, .pool = tp_pool_local},
         {"taskpool", "1MiB", measure_rexx_bytes, .size = MIB},
         {SOCKETPAIR(measure_bytes, MIB), .variant = "1MiB"},
         {"taskpool", "stream-64KiB", measure_rexx_stream, .size = 64 * KIB},
         {STREAM("socketpair", &socketpair_stream, 64 * KIB, "stream-64KiB")},
#else
         {"taskpool", NULL, skip_rexx, .max_rounds = 1},
#endif
     }},
    {"socket",
     {
         {OURS(measure_roundtrip, taskpool_socket_echo, 64), .variant = "roundtrip"},
         {CALL("gearman", measure_roundtrip, &gearman_echo, 1, 64), .variant = "roundtrip"},
         {CALL("nats", measure_roundtrip, &nats_echo, 1, 64), .variant = "roundtrip"},
         {WINDOW("taskpool", measure_tasks, &taskpool_socket_echo), .variant = "throughput"},
         {WINDOW("taskpool-protobuf-c", measure_tasks, &taskpool_protobuf_c_echo),
          .variant = "throughput"},
         {WINDOW("gearman", measure_tasks, &gearman_echo), .variant = "throughput"},
         {WINDOW("nats", measure_tasks, &nats_echo), .variant = "throughput"},
     }},
    {"remote-throughput",
     {
         FLOWS(256, NULL),
         FLOWS(4096, "4096-in-flight"),
     }},
    {"remote-roundtrip",
     {
         {REMOTE("taskpool", measure_roundtrip, &taskpool_wait_echo, 2, 1)},
         {REMOTE("nats-c", measure_roundtrip, NULL, 1, 1)},
         {REMOTE("nats", measure_roundtrip, &nats_echo, 1, 1)},
     }},
    {"remote-scale",
     {
         {SCALE("taskpool", &taskpool_nap_echo, 1, "1-host")},
         {SCALE("taskpool", &taskpool_nap_echo, 4, "4-hosts")},
         {SCALE("nats-c", NULL, 1, "1-host")},
         {SCALE("nats-c", NULL, 4, "4-hosts")},
     }},
    {0},
};
