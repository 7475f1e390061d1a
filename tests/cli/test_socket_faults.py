#!/usr/bin/python3
"""Socket-only clients that die, stall, flood or send nonsense, and a daemon that shuts down."""
import os
import pathlib
import random
import select
import shutil
import signal
import socket
import struct
import sys
import unittest

from socket_support import GATEWAY, HELLO, SocketCase, frame, framed, pb
from support import BUILD, DAEMON, MIB, children, read_line, read_proc, status_field


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, content):
    return varint(number << 3 | 2) + varint(len(content)) + content


def submit_of(value, scope):
    submit = b"\x08" + varint(scope) + field(2, b"echo") + field(3, value)
    return frame(b"\x08\x63" + field(5, submit))


def nested(depth):
    """Arrays in arrays, in linear time."""
    headers, size = [], 0
    for number in [1, 7] * depth:
        headers.append(varint(number << 3 | 2) + varint(size))
        size += len(headers[-1])
    return b"".join(reversed(headers))


class FaultCase(SocketCase):
    def expect_log(self, part):
        while part not in (line := read_line(self.daemon.stderr)):
            self.assertTrue(line, f"the log ended without {part}")

    def expect_no_process_left(self):
        self.eventually(lambda: not children(self.daemon.pid), "the daemon's children to go")


class Deaths(FaultCase):
    def test_a_client_that_hangs_up_leaves_nothing(self):
        scope = self.client.open_scope()
        made = self.client.call(new_channel={})
        self.start_running(scope, "obey")
        self.client.submit(scope, "mark", "never")
        self.client.start(receive=made.id)
        self.client.sync()
        self.client.close()
        self.expect_no_process_left()
        self.assertFalse(os.path.exists("never"))
        self.expect_error(self.connect().ask(attach_object=made.references.read),
                          "STALE_CAPABILITY")

    def test_a_client_is_dead_though_another_process_has_its_socket(self):
        self.client.close()
        self.expect_no_process_left()
        with socket.socket(socket.AF_UNIX) as shared:
            script = (f"import socket; s = socket.socket(fileno={shared.fileno()});"
                      f"s.connect('socket'); s.sendall({HELLO + framed(id=1, open_pool={})});"
                      "input()")
            program = self.spawn([sys.executable, "-c", script], pass_fds=[shared.fileno()])
            self.eventually(lambda: len(children(self.daemon.pid)) > 1, "a gateway and a worker")
            program.kill()
            self.expect_no_process_left()

    def test_a_killed_gateway_costs_its_own_client_alone(self):
        self.start_running(self.client.open_scope(), "obey")
        [gateway] = self.await_named(GATEWAY)
        other = self.connect()
        self.kill(gateway)
        self.assertIsNone(self.client.receive())
        self.expect_log(b"gateway of the program with pid %d was killed" % os.getpid())
        self.await_named("taskpool-worker", 0)
        self.expect_service(other)

    def test_an_idle_gateway_does_not_wake(self):
        self.expect_service(self.client)
        self.client.start(receive=self.client.call(new_channel={}).id)
        [gateway] = self.await_named(GATEWAY)
        history = []

        def is_still():
            history.append([read_proc(gateway, f"task/{thread}/schedstat")
                            for thread in os.listdir(f"/proc/{gateway}/task")])
            return history[-100:] == history[-1:] * 100
        self.eventually(is_still, "the gateway to rest")


class Floods(FaultCase):
    def flood(self, body):
        """Sends until the gateway takes no more, and gives the ids of the whole calls."""
        [gateway] = self.await_named(GATEWAY)
        client, sent = self.client, []
        while len(sent) < 1000:
            number, left = client.pack(**body)
            while left:
                if select.select([], [client.socket], [], .3)[1]:
                    left = left[client.socket.send(left):]
                elif len(sent) >= 60 and status_field(gateway, "State") == "S":
                    self.assertLess(int(status_field(gateway, "RssAnon")) * 1024, 300 * MIB)
                    return sent
            sent.append(number)
        self.fail("the gateway takes calls without end")

    def test_a_client_that_does_not_read_stalls_itself_and_loses_nothing(self):
        scope = self.client.open_scope(self.client.open_pool(admission=4))
        value = {"binary": random.Random(5).randbytes(MIB)}
        tasks = self.flood({"submit": {"scope": scope, "target": "echo", "request": value}})
        self.expect_service()
        for task in tasks:
            self.assertTrue(self.expect_end(task, "SUCCEEDED").value.binary == value["binary"])

    def test_calls_that_wait_are_bounded_and_a_hang_up_is_heard(self):
        channel = self.client.call(new_channel={}).id
        self.flood({"send": {"to": channel, "value": {"binary": bytes(MIB)}}})
        self.client.close()
        self.expect_no_process_left()

    def test_a_flood_of_small_tasks_is_answered_in_full(self):
        scope = self.client.open_scope(self.client.open_pool(workers=2, admission=8))
        tasks = self.client.start_all([{"submit": {"scope": scope, "target": "echo"}}] * 30000)
        self.client.call(finish_scope=scope)
        self.assertEqual(sorted(self.client.early), list(tasks))

    def test_the_memory_of_large_calls_is_given_back(self):
        [gateway] = self.await_named(GATEWAY)
        scope = self.client.open_scope()
        before = int(status_field(gateway, "RssAnon")) * 1024
        for _ in range(2):
            self.expect_end(self.client.submit(scope, "echo", "x" * 10 * MIB), "SUCCEEDED")
        self.eventually(lambda: int(status_field(gateway, "RssAnon")) * 1024 < before + MIB,
                        "the gateway to shrink")
        self.expect_service()

    def test_half_a_call_holds_up_nobody(self):
        self.client.socket.sendall(struct.pack("<I", 30 * MIB) + b"\x08")
        self.expect_service()


class Nonsense(FaultCase):
    def test_a_breach_ends_the_connection_with_its_cause(self):
        channel = framed(id=1, new_channel={})
        for data, status, part in [
            (frame(b"\xff\xff\xff"), "INVALID_CONFIGURATION", "malformed"),
            (b"GET / HTTP/1.1\r\n\r\n", "INVALID_CONFIGURATION", "past the limit"),
            (framed(new_channel={}), "INVALID_CONFIGURATION", "no id"),
            (channel + channel, "INVALID_CONFIGURATION", "1 is in use, by a channel"),
            (channel + framed(id=2, receive=1) * 2, "INVALID_CONFIGURATION", "2 is in use"),
            (channel[:-1], "INVALID_CONFIGURATION", "cut short"),
            (frame(b"\x08\x01" + field(7, b"\x1a\x00" * 4 * MIB)), "RESOURCE_EXHAUSTED", "memory"),
        ]:
            with self.subTest(part):
                client = self.connect()
                client.socket.sendall(data)
                client.socket.shutdown(socket.SHUT_WR)
                self.expect_last_word(client, status, part)
                self.expect_log(b"dropped the socket-only program")
        self.expect_service(self.client)

    def test_a_bad_call_costs_only_itself(self):
        scope = self.client.open_scope()
        for data, status, part in [
            (framed(id=99), "INVALID_ARGUMENT", "no body"),
            (framed(id=99, hello={"socket_only": 1}), "INVALID_ARGUMENT", "second hello"),
            (frame(b"\x08\x63" + field(90, b"")), "UNSUPPORTED_OPERATION", "field 90 of Call"),
            (frame(b"\x08\x63" + field(7, field(90, b""))), "UNSUPPORTED_OPERATION", "OpenPool"),
            (frame(b"\x08\x63" + field(7, field(2, b"/\xff"))), "PROVIDER_UNAVAILABLE", "\ufffd"),
            (framed(id=99, submit={"scope": scope}), "INVALID_ARGUMENT", "name"),
            (framed(id=99, submit={"scope": scope, "target": "echo\0"}), "INVALID_ARGUMENT", "NUL"),
            (framed(id=99, submit={"scope": 99}), "STALE_CAPABILITY", "99"),
            (framed(id=99, cancel={"id": 99}), "INVALID_ARGUMENT", "cannot be cancelled"),
            (submit_of(nested(64), scope), "INVALID_ARGUMENT", "depth"),
            (submit_of(nested(100000), scope), "INVALID_ARGUMENT", "depth"),
            (submit_of(field(7, b"\x0a\x00" * 4 * MIB), scope), "INVALID_ARGUMENT", "members"),
            (submit_of(field(7, b"\x0a\x05"), scope), "INVALID_CONFIGURATION", "malformed"),
            (submit_of(b"\x08\x01\x10\x01", scope), "INVALID_CONFIGURATION", "more than one"),
            (submit_of(field(5, b"\xff"), scope), "INVALID_ARGUMENT", "UTF-8"),
        ]:
            with self.subTest(part):
                self.client.socket.sendall(data)
                self.expect_error(self.client.wait(99), status, part)
        self.client.call(finish_scope=scope)

    def test_damaged_values_are_answered_in_a_form_that_can_be_read(self):
        chance, scope = random.Random(8), self.client.open_scope()
        items = [{"integer": -5}, {"real": .5}, {"text": "é"}, {"decimal": "1.5"}, {"boolean": 1}]
        fields = {"a": pb.Value(array={"items": items}), "b": pb.Value()}
        value = pb.Value(record={"schema": "s", "version": 2, "fields": fields})
        statuses = set()
        for _ in range(3000):
            damaged = bytearray(value.SerializeToString(deterministic=True))
            damaged[chance.randrange(len(damaged))] = chance.randrange(256)
            self.client.socket.sendall(submit_of(damaged, scope))
            statuses.add((answer := self.client.wait(99)).error.status)
            if answer.HasField("completion"):
                self.assertEqual(answer.completion.state, answer.completion.SUCCEEDED)
        self.assertEqual(statuses, {pb.Error.OK, pb.Error.INVALID_ARGUMENT,
                                    pb.Error.INVALID_CONFIGURATION, pb.Error.UNSUPPORTED_OPERATION})

    def test_another_version_is_told_so(self):
        client = self.dial()
        client.socket.sendall(framed(hello={"socket_only": 2}))
        self.expect_last_word(client, "INCOMPATIBLE_VERSION", "protocol 2")

    def test_calls_at_random_each_get_one_answer(self):
        chance, client = random.Random(7), self.client
        pool = client.open_pool(admission=2)
        calls, handles = [pool], [pool]
        for _ in range(5000):
            handle, value = chance.choice(handles[-6:]), {"binary": bytes(chance.randrange(40))}
            body = chance.choice([
                {"open_scope": {"pool": pool, "fail_fast": chance.random() < .5}},
                {"new_endpoint": {"capacity": 50}},
                {"new_channel": {}},
                {"finish_scope": handle},
                {"close": {"handle": chance.choice(handles[1:][-6:] or [0])}},
                {"end": {"handle": handle}},
                *[{"cancel": {"id": chance.choice(calls[-20:])}},
                  {"submit": {"scope": handle, "target": chance.choice(["echo", "refuse"])}},
                  {"read": {"endpoint": handle}},
                  {"write": {"endpoint": handle, "data": value["binary"]}},
                  {"send": {"to": handle, "value": value}},
                  {"receive": handle}] * 5])
            calls.append(client.start(**body, wait_ms=chance.randrange(20)))
            if body.keys() & {"open_scope", "new_endpoint", "new_channel"}:
                handles.append(calls[-1])
        client.socket.shutdown(socket.SHUT_WR)
        answers = list(iter(client.receive, None))
        self.assertEqual(sorted(answer.id for answer in answers), calls[1:])
        self.assertNotIn(pb.Error.INTERNAL_ERROR, {answer.error.status for answer in answers})


class Shutdown(FaultCase):
    daemon_arguments = ["--drain=10m"]

    def begin_draining(self):
        self.daemon.terminate()
        self.expect_log(b"shutting down")

    def test_tasks_may_end_first(self):
        scope = self.client.open_scope()
        task = self.start_running(scope, "obey")
        self.begin_draining()
        self.expect_error(self.client.ask(open_pool={}), "SHUTTING_DOWN")
        self.expect_end(self.client.submit(scope, "echo"), "REJECTED", 18, "refused", started=False)
        pathlib.Path("running.go").touch()
        self.expect_end(task, "SUCCEEDED")
        self.expect_last_word(self.client, "SHUTTING_DOWN")
        self.finish(self.daemon)

    def test_every_call_that_is_left_is_answered(self):
        scope = self.client.open_scope(self.client.open_pool(admission=2))
        running = self.start_running(scope, "obey")
        queued, waiting = self.client.submit(scope, "mark"), self.client.submit(scope, "mark")
        finish = self.client.start(finish_scope=scope)
        reading = self.client.start(read={"endpoint": self.client.call(new_endpoint={}).id})
        self.client.sync()
        self.begin_draining()
        self.daemon.send_signal(signal.SIGINT)
        self.expect_end(running, "CLOSED", 8, "shutdown")
        self.expect_end(queued, "CLOSED", 8, "shutdown", started=False)
        self.expect_end(waiting, "REJECTED", 18, "refused", started=False)
        self.expect_error(self.client.wait(finish), "TASK_FAILURE")
        self.assertTrue(self.client.wait(reading).error.status)
        self.expect_last_word(self.client, "SHUTTING_DOWN")
        self.finish(self.daemon)

    def test_neither_a_stalled_client_nor_a_stopped_gateway_holds_it_up(self):
        [gateway] = self.await_named(GATEWAY)
        self.kill(gateway, signal.SIGSTOP)
        stalled = self.connect()
        stalled.submit(stalled.open_scope(), "echo", "x" * 4 * MIB)
        stalled.input.peek(1)
        self.begin_draining()
        self.finish(self.daemon)
        self.await_named(GATEWAY, 0)


class SlowStart(FaultCase):
    daemon_arguments = []
    GATEWAY_THAT_STARTS_ONCE_DISMISSED = f"""#!{sys.executable}
import os, select
control = select.poll()
control.register(3, select.POLLRDHUP)
open("starting", "w").close()
control.poll()
os.execv({str(BUILD / "taskpool-gateway")!r}, ["taskpool-gateway"])
"""

    def test_a_client_whose_gateway_is_starting_hears_of_a_shutdown(self):
        gateway = pathlib.Path("taskpool-gateway")
        gateway.write_text(self.GATEWAY_THAT_STARTS_ONCE_DISMISSED)
        gateway.chmod(0o700)
        daemon, _ = self.start_daemon(program=shutil.copy(DAEMON, self.directory))
        client = self.dial()
        client.socket.sendall(HELLO)
        self.await_file("starting")
        daemon.terminate()
        self.expect_last_word(client, "SHUTTING_DOWN")
        self.assertNotIn(b"pid", daemon.stderr.read())
        self.finish(daemon)


if __name__ == "__main__":
    unittest.main()
