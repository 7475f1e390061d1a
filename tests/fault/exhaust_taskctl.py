#!/usr/bin/python3
"""taskctl, or what it starts, runs short. It gives the whole right answer, or fails and names the
cause."""
import json
import pathlib
import unittest

from exhaust_support import ShortageCase, support

DOCUMENT = b'{"list":[1,2.5,"three",null],"name":"%s"}\n' % (b"x" * 20000)  # past stdio's buffer


class TaskctlCase(ShortageCase):
    def attempt(self, *arguments, **options):
        """Gives the output, or None after a failure."""
        done = self.execute(support.TASKCTL, *arguments, **options)
        if done.returncode == 0:
            return done.stdout
        self.assertIn(done.returncode, (1, 125), done)
        self.assert_named(done.stderr + done.stdout)
        return None

    def sweep_output(self, wanted, *arguments, wants=(), victim="taskctl", **options):
        self.choose(victim)
        self.sweep(lambda: self.assertIn(self.attempt(*arguments, **options), (None, wanted)),
                   *wants)


class Commands(TaskctlCase):
    def test_run(self):
        self.sweep_output(b"word\n", "run", "echo", "word", wants=("mapping", "thread", "process"))

    def test_the_worker_of_run(self):
        self.sweep_output(b"word\n", "run", "echo", "word", victim="worker",
                          wants=("mapping", "process"))

    def test_run_as_json(self):
        def attempt():
            if (out := self.attempt("run", "--json", "echo", "word")) is not None:
                line = json.loads(out)
                self.assertEqual((line["state"], line["stdout"], line["value"]["exitStatus"]),
                                 (1, "word\n", 0))
        self.choose("taskctl")
        self.sweep(attempt)

    def test_a_map_that_fails_can_be_resumed(self):
        command = "map", "-j1", "--keep-order", "--log=log", "--resume", "echo"
        log = pathlib.Path("log")
        self.attempt(*command, feed=b"a\n")
        earlier = log.read_bytes()

        def attempt():
            log.write_bytes(earlier)
            done = self.execute(support.TASKCTL, *command, feed=b"a\nb\n")
            self.assertIn(done.returncode, (0, 123, 125), done)
            self.assertTrue(log.read_bytes().startswith(earlier), "a record was lost")
            successes = [record["input"] for record in support.records(log.read_text())
                         if record["state"] == 1]
            if done.returncode == 0:
                self.assertEqual((successes, done.stdout), (["a", "b"], b"b\n"))
            else:
                self.assert_named(done.stderr)
                self.assertIn((successes, done.stdout),
                              [(["a"], b""), (["a"], b"b\n"), (["a", "b"], b"b\n")])
        self.choose("taskctl")
        self.sweep(attempt)


class Values(TaskctlCase):
    def test_call(self):
        self.sweep_output(DOCUMENT, "call", "echo", "-", feed=DOCUMENT)

    def test_encode_and_decode(self):
        encoded = self.attempt("value", "encode", feed=DOCUMENT)
        self.sweep_output(encoded, "value", "encode", feed=DOCUMENT)
        self.sweep_output(DOCUMENT, "value", "decode", feed=encoded)


class Administration(TaskctlCase):
    def serve(self, victim):
        self.choose(victim)
        self.write_script("pools.conf", "[pool mill]\nbuiltin = yes\nworkers = 1\n")
        self.environment["TASKPOOL_SOCKET"] = str(self.directory / "socket")
        self.daemon = self.start_logging_daemon("--config=pools.conf")

    def test_status(self):
        def attempt():
            if (out := self.attempt("status")) is not None:
                self.assertIn(b"mill", out)
        self.serve("taskctl")
        self.sweep(attempt)

    def test_a_daemon_that_reports_and_reloads_keeps_its_pool(self):
        def attempt():
            if (out := self.attempt("status", "--json")) is not None:
                self.assertEqual([pool["name"] for pool in json.loads(out)["pools"]], ["mill"])
            self.attempt("reload")
            self.attempt("pool", "restart", "mill")
            self.shortage.last = 0
            self.assertEqual(self.attempt("call", "--pool=mill", "echo", "7"), b"7\n")
        self.serve("taskpoold")
        self.sweep(attempt)


if __name__ == "__main__":
    unittest.main()
