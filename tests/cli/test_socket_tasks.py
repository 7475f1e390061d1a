#!/usr/bin/python3
"""Pools, scopes and tasks, for a client that has only the socket."""
import fcntl
import os
import pathlib
import re
import signal
import socket
import sys
import termios
import unittest

from socket_support import (EXAMPLE, GATEWAY, GENERATED, HELLO, MODULE, SOURCE, Client,
                            SocketCase, framed, pb, status_of)
from support import BUILD, DAEMON, PATIENCE


def n_unread_by_peer(connection):
    return int.from_bytes(fcntl.ioctl(connection, termios.TIOCOUTQ, bytes(4)), sys.byteorder)


class Example(SocketCase):
    def run_example(self, *arguments, status=0):
        return self.finish(self.spawn([sys.executable, EXAMPLE, *arguments],
                                      env={"PYTHONPATH": GENERATED.name}), status)

    def test_it_runs(self):
        out, err = self.run_example("socket")
        self.assertRegex(out, rb"\ASUCCEEDED: hello\nREJECTED: .*missing.*\n"
                              rb"received 42\nread b'some bytes'\n\Z")
        self.assertEqual(err, b"")

    def test_it_names_a_failure(self):
        self.assertIn(b"No such file", self.run_example("nowhere", status=1)[1])


class Numbers(unittest.TestCase):
    def numbers_in(self, header, name):
        text = (SOURCE / "include/taskpool" / header).read_text()
        members = re.search(rf"typedef enum {name} {{(.*?)}}", text, re.S)[1]
        return [(word, int(number))
                for word, number in re.findall(r"TP_(?:STATE_)?(\w+) = (\d+)", members)]

    def test_they_are_those_of_the_library(self):
        self.assertEqual(pb.Error.Status.items(), self.numbers_in("status.h", "tp_status"))
        self.assertEqual(pb.Answer.Completion.State.items(),
                         self.numbers_in("completion.h", "tp_state"))


class States(SocketCase):
    def test_succeeded_failed_rejected_and_unknown(self):
        client, scope = self.client, self.client.open_scope()
        tasks = [client.submit(scope, name, "x") for name in ("refuse", "nothing", "die", "echo")]
        self.assertIn("it was refused", self.expect_end(tasks[0], "FAILED", 9, "failed").message)
        self.expect_end(tasks[1], "REJECTED", 4, "no_target", started=False)
        done = self.expect_end(tasks[2], "OUTCOME_UNKNOWN", 17, "crashed")
        self.assertEqual(done.details.record.fields["signal"].integer, 9)
        self.assertEqual(self.expect_end(tasks[3], "SUCCEEDED").value.text, "x")
        self.expect_error(client.ask(finish_scope=scope), "TASK_FAILURE", "it was refused")

    def test_cancelled(self):
        client, scope = self.client, self.client.open_scope()
        running = self.start_running(scope, "obey")
        queued = client.submit(scope, "mark", "never")
        client.call(cancel={"id": queued})
        self.expect_end(queued, "CANCELLED", 3, "cancelled", started=False)
        client.call(cancel={"id": running, "reason": {"text": "enough"}})
        self.assertIn("enough", self.expect_end(running, "CANCELLED", 3, "cancelled").message)
        self.expect_error(client.ask(cancel={"id": running}), "ALREADY_TERMINAL")
        self.assertFalse(os.path.exists("never"))

    def test_deadline_exceeded(self):
        client, pool = self.client, self.client.open_pool()
        task = client.submit(client.open_scope(pool), "obey", "first", run_limit_ms=20)
        self.expect_end(task, "DEADLINE_EXCEEDED", 6, "run_limit")
        task = client.submit(client.open_scope(pool, timeout_ms=0), "mark")
        self.expect_end(task, "REJECTED", 11, "refused", started=False)

    def test_closed(self):
        client, pool = self.client, self.client.open_pool(admission=2)
        scope = client.open_scope(pool)
        running = self.start_running(scope, "obey")
        queued, waiting = client.submit(scope, "mark"), client.submit(scope, "mark")
        client.call(close={"handle": pool})
        self.assertEqual(client.early.keys(), {running, queued, waiting})
        self.expect_end(running, "CLOSED", 8, "pool_closed")
        self.expect_end(queued, "CLOSED", 8, "pool_closed", started=False)
        for task in waiting, client.submit(scope, "mark"):
            self.expect_end(task, "REJECTED", 18, "refused", started=False)
        self.expect_error(client.ask(open_scope={"pool": pool}), "STALE_CAPABILITY")
        client.call(close={"handle": scope})
        self.await_named("taskpool-worker", 0)

    def test_lost_and_unknown_when_the_daemon_is_killed(self):
        client, scope = self.client, self.client.open_scope()
        running = self.start_running(scope, "hang")
        queued = client.submit(scope, "mark")
        receiving = client.start(receive=client.call(new_channel={}).id)
        client.sync()
        self.daemon.kill()
        self.expect_end(running, "OUTCOME_UNKNOWN", 17, "supervisor_lost")
        self.expect_end(queued, "LOST", 17, "supervisor_lost", started=False)
        self.expect_error(client.wait(receiving), "PROVIDER_FAILURE", "lost")
        self.expect_last_word(client, "PROVIDER_FAILURE", "lost")

    def test_killed(self):
        client = self.client
        task = self.start_running(client.open_scope(client.open_pool(grace_ms=0)), "hang")
        client.call(cancel={"id": task})
        self.expect_end(task, "KILLED", 7, "cancelled")

        scope = client.open_scope()
        task = self.start_running(scope, "hang", "second")
        client.call(cancel={"id": scope, "kill": True})
        self.expect_end(task, "KILLED", 7, "cancelled")


class Scopes(SocketCase):
    def test_finish_comes_after_every_completion(self):
        client, scope = self.client, self.client.open_scope()
        task = self.start_running(scope, "obey")
        finish = client.start(finish_scope=scope)
        self.expect_error(client.wait(client.submit(scope, "echo")), "STALE_CAPABILITY", "closed")
        self.expect_error(client.ask(cancel={"id": finish}), "INVALID_ARGUMENT")
        self.assertEqual(client.early, {})
        pathlib.Path("running.go").touch()
        client.result(finish)
        self.assertEqual(client.early.keys(), {task})

    def test_a_scope_that_is_finishing_can_be_cancelled(self):
        client, scope = self.client, self.client.open_scope()
        task = self.start_running(scope, "obey")
        finish = client.start(finish_scope=scope)
        client.call(cancel={"id": scope, "reason": {"text": "too slow"}})
        self.expect_end(task, "CANCELLED", 3, "cancelled")
        self.expect_error(client.wait(finish), "TASK_FAILURE", "too slow")

    def test_close_aborts(self):
        client, scope = self.client, self.client.open_scope()
        task = self.start_running(scope, "obey")
        client.call(close={"handle": scope})
        self.expect_end(task, "CANCELLED", 3, "cancelled")

    def test_fail_fast(self):
        client = self.client
        scope = client.open_scope(client.open_pool(workers=2), fail_fast=True)
        sibling = self.start_running(scope, "obey")
        self.expect_end(client.submit(scope, "refuse"), "FAILED", 9, "failed")
        self.expect_end(sibling, "CANCELLED", 3, "fail_fast")
        self.expect_end(client.submit(scope, "echo"), "REJECTED", 102, "refused", started=False)

    def test_handles_are_bounded_and_their_ids_come_free(self):
        client, pool = self.client, self.client.open_pool()
        *scopes, last = client.start_all([{"open_scope": {"pool": pool}}] * 65536)
        self.expect_error(client.wait(last), "RESOURCE_EXHAUSTED", "65536 handles")
        client.result(scopes[-1])
        client.call(finish_scope=scopes[-1])
        client.socket.sendall(framed(id=scopes[-1], open_scope={"pool": pool}))
        client.result(scopes[-1])


class Admission(SocketCase):
    def setUp(self):
        super().setUp()
        self.pool = self.client.open_pool(admission=1)
        self.blocker = self.start_running(self.client.open_scope(self.pool), "obey")
        self.scope = self.client.open_scope(self.pool)
        self.echo = {"scope": self.scope, "target": "echo"}

    def test_submits_wait_in_order(self):
        tasks = [self.client.submit(self.scope, "echo", str(number)) for number in range(200)]
        self.client.sync()
        self.assertEqual(self.client.early, {})
        self.client.call(cancel={"id": self.blocker})
        self.client.call(finish_scope=self.scope)
        self.assertEqual(list(self.client.early), [self.blocker, *tasks])
        self.assertEqual([self.expect_end(task, "SUCCEEDED").value.text for task in tasks],
                         [str(number) for number in range(200)])

    def test_scopes_are_served_in_turn(self):
        other = self.client.open_scope(self.pool)
        first = self.client.start_all([{"submit": self.echo}] * 100)
        self.client.submit(other, "obey", "late")
        self.client.call(cancel={"id": self.blocker})
        self.await_file("late")
        self.client.sync()
        self.client.result(first[0])
        self.client.sync()
        self.assertEqual(self.client.early.keys(), {self.blocker})

    def test_a_wait_can_be_bounded(self):
        for _ in "first", "behind another":
            self.expect_error(self.client.ask(submit=self.echo, wait_ms=0), "BACKPRESSURE")
            self.expect_error(self.client.ask(submit=self.echo, wait_ms=10), "TIMEOUT")
            self.client.start(submit=self.echo)

    def test_a_waiting_submit_can_be_cancelled(self):
        tasks = self.client.start_all([{"submit": self.echo}] * 3)
        for task in tasks[1], tasks[0]:
            self.client.call(cancel={"id": task})
            self.expect_error(self.client.wait(task), "INTERRUPTED")
        self.client.call(cancel={"id": self.blocker})
        self.expect_end(tasks[2], "SUCCEEDED")

    def test_a_stopped_scope_keeps_none_waiting(self):
        tasks = self.client.start_all([{"submit": self.echo}] * 3)
        self.client.call(cancel={"id": self.scope})
        for task in tasks:
            self.expect_end(task, "REJECTED", 102, "refused", started=False)
        scope = self.client.open_scope(self.pool, timeout_ms=50)
        for task in [self.client.submit(scope, "echo") for _ in range(3)]:
            self.expect_end(task, "REJECTED", 11, "refused", started=False)


class Pools(SocketCase):
    def test_workers_get_the_given_surroundings_and_no_others(self):
        os.symlink(MODULE, "module.so")
        pool = self.client.open_pool(module="module.so", environment=["A=1", "B=é"])
        task = self.client.submit(self.client.open_scope(pool), "surroundings",
                                  factory_arguments={"text": "made"}, trace_identity="trace")
        items = self.expect_end(task, "SUCCEEDED").value.array.items
        self.assertEqual([item.text for item in items if not item.text.startswith("TASKPOOL_")],
                         ["made", "trace", os.getcwd(), "A=1", "B=é"])

    def test_a_program_is_found_in_the_given_path(self):
        pool = self.client.call(open_pool={"program": "epoll", "arguments": ["unused"],
                                           "environment": [f"PATH={BUILD}/contrib/examples"]}).id
        scope = self.client.open_scope(pool)
        task = self.client.submit(scope, "count_primes", request={"integer": 100})
        self.assertEqual(self.expect_end(task, "SUCCEEDED").value.integer, 25)

    def test_threads_share_a_process(self):
        scope = self.client.open_scope(self.client.open_pool(threads=True, workers=2))
        self.start_running(scope, "obey", "one")
        self.start_running(scope, "obey", "other")
        self.await_named("taskpool-worker", 1)

    def test_limits_apply(self):
        scope = self.client.open_scope(self.client.open_pool(limits={"recycle_after": 1}))
        before = self.await_named("taskpool-worker")
        self.expect_end(self.client.submit(scope, "echo"), "SUCCEEDED")
        self.eventually(lambda: self.await_named("taskpool-worker") != before, "a fresh worker")

    def test_mistakes_are_named(self):
        for options, status, part in [
            ({"module": "/nowhere.so"}, "PROVIDER_UNAVAILABLE", "/nowhere.so"),
            ({"module": "here.so"}, "INVALID_ARGUMENT", "directory"),
            ({"program": "./here"}, "INVALID_ARGUMENT", "directory"),
            ({"limits": {"writable": [b"."]}}, "INVALID_ARGUMENT", "directory"),
            ({"directory": "here"}, "INVALID_ARGUMENT", "directory"),
            ({"directory": "/nowhere"}, "PROVIDER_UNAVAILABLE", "/nowhere"),
            ({"module": MODULE + "\0.so"}, "INVALID_ARGUMENT", "NUL"),
            ({"program": "/bin/true"}, "PROVIDER_UNAVAILABLE", "tp_worker_main"),
            ({"limits": {"memory": 1}}, "INVALID_CONFIGURATION", "memory"),
        ]:
            with self.subTest(options):
                self.expect_error(self.client.ask(open_pool=options), status, part)
        self.expect_service(self.client)


class Connections(SocketCase):
    def test_everything_can_be_sent_at_once_and_the_stream_ended(self):
        client = self.dial()
        submits = [framed(id=number, submit={"scope": 2, "target": "echo"})
                   for number in range(3, 2003)]
        client.socket.sendall(b"".join([HELLO, framed(id=1, open_pool={"admission": 4}),
                                        framed(id=2, open_scope={"pool": 1}), *submits]))
        client.socket.shutdown(socket.SHUT_WR)
        answers = list(iter(client.receive, None))
        self.assertEqual(sorted(answer.id for answer in answers), list(range(2003)))
        self.assertEqual({status_of(answer) for answer in answers}, {"OK"})
        self.assertEqual({answer.completion.state for answer in answers[3:]}, {1})

    def test_a_byte_at_a_time(self):
        client = self.dial()
        for byte in HELLO + framed(id=7, new_channel={}):
            client.socket.sendall(bytes([byte]))
        self.assertTrue(client.result(7).references.duplex)

    def test_large_requests_keep_their_bytes_as_more_are_read(self):
        client = self.client
        scope = client.open_scope(client.open_pool(admission=1))
        [gateway] = self.await_named(GATEWAY)
        texts = [letter * 40000 for letter in "abc"]
        first, packed = client.pack(submit={"scope": scope, "target": "echo",
                                            "request": {"text": "x" * 300000}})
        # After a short read, the gateway expects a lone call.
        client.socket.sendall(packed[:-1])
        self.eventually(lambda: n_unread_by_peer(client.socket) == 0, "a read")
        client.socket.sendall(packed[-1:])
        self.assertEqual(client.result(first).completion.value.text, "x" * 300000)
        self.kill(gateway, signal.SIGSTOP)
        tasks = client.start_all({"submit": {"scope": scope, "target": "echo",
                                             "request": {"text": text}}} for text in texts)
        self.kill(gateway, signal.SIGCONT)
        self.assertEqual([client.result(task).completion.value.text for task in tasks], texts)

    def test_a_private_supervisor_ends_with_its_client(self):
        ours, theirs = socket.socketpair()
        with theirs:
            supervisor = self.spawn(["sh", "-c", 'exec "$0" --private 3<&0 </dev/null', DAEMON],
                                    stdin=theirs)
        ours.settimeout(PATIENCE)
        self.clients.append(Client(ours))
        self.expect_service(self.greet(self.clients[-1]))
        self.clients[-1].close()
        self.assertEqual(self.finish(supervisor), (b"", b""))


if __name__ == "__main__":
    unittest.main()
