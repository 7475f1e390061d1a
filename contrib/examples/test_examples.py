#!/usr/bin/env python3
"""Runs each example as its reader would. The working directory is the top of the build."""
import os
import select
import socket
import subprocess
import tempfile
import time
import unittest
from pathlib import Path

EXAMPLES = Path("contrib/examples").resolve()
PATIENCE = 60
ENDLESS = b"1000000000000\n"


def run(name, *arguments):
    return subprocess.run([EXAMPLES / name, *arguments], capture_output=True, encoding="utf-8",
                          timeout=PATIENCE)


class ExampleTest(unittest.TestCase):
    def setUp(self):
        directory = tempfile.TemporaryDirectory()
        self.addCleanup(directory.cleanup)
        self.directory = Path(directory.name)


class Checksum(ExampleTest):
    def completions(self, path, status=0):
        result = run("checksum", path)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        lines = [line.split(maxsplit=2) for line in result.stdout.splitlines()]
        return sorted((rest.split(": ")[0], state, crc) for state, crc, rest in lines)

    def test_every_file_gets_its_sum_despite_a_crash_and_an_overrun(self):
        expected = [("(a task that crashes)", "outcome_unknown", "-"),
                    ("(a task that overruns)", "killed", "-")]
        (self.directory / "deeper").mkdir()
        os.mkfifo(self.directory / "fifo")
        for number in range(100):
            path = self.directory / ("deeper" if number % 2 else "") / f"file {number}"
            path.write_bytes(bytes([number]) * number ** 2)
            crc = subprocess.check_output(["cksum", path], text=True).split()[0]
            expected.append((str(path), "succeeded", crc))
        self.assertEqual(self.completions(self.directory), sorted(expected))

    def test_names_stay_text(self):
        (self.directory / os.fsdecode(b"a\x1b[2J\n\xff\xc2\x9b\\\xc3\xa9")).touch()
        name = rf"{self.directory}/a\x1b[2J\x0a\xff\xc2\x9b\x5cé"
        self.assertIn((name, "succeeded", "4294967295"), self.completions(self.directory))

    def test_a_missing_directory_fails(self):
        missing = self.directory / "missing"
        self.assertIn((str(missing), "unreadable", "-"), self.completions(missing, status=1))


class Epoll(ExampleTest):
    def start(self, limit_ms):
        self.path = self.directory / "socket"
        self.server = subprocess.Popen([EXAMPLES / "epoll", self.path, str(limit_ms)],
                                       stdout=subprocess.PIPE)
        self.addCleanup(self.server.communicate)
        self.addCleanup(self.server.kill)
        self.assertEqual(self.server.stdout.readline(), b"listening\n")

    def send(self, request):
        client = socket.socket(socket.AF_UNIX)
        self.addCleanup(client.close)
        client.settimeout(PATIENCE)
        client.connect(str(self.path))
        client.sendall(request)
        return client

    def ask(self, request):
        with self.send(request) as client:
            return client.recv(100)

    def test_answers_while_other_clients_are_slow(self):
        self.start(3600000)
        self.send(ENDLESS)
        halting = self.send(b"10")
        self.assertEqual(self.ask(b"100\r\n"), b"25\n")
        self.assertEqual(self.ask(b"ten\n"), b"not a number\n")
        self.assertEqual(self.ask(b"1" * 40), b"too long\n")
        halting.sendall(b"00")
        halting.shutdown(socket.SHUT_WR)
        self.assertEqual(halting.recv(100), b"168\n")

        self.server.terminate()
        self.assertEqual(self.server.wait(PATIENCE), 0)
        self.assertFalse(self.path.exists())

    def test_the_run_limit_stops_a_count(self):
        self.start(50)
        # On a loaded machine the task may get no turn within its grace period.
        self.assertIn(self.ask(ENDLESS), [b"deadline_exceeded\n", b"killed\n"])

    def test_a_full_pool_refuses_until_clients_hang_up(self):
        self.start(3600000)
        clients = [self.send(ENDLESS) for _ in range(5)]
        (refused,), _, _ = select.select(clients, [], [], PATIENCE)
        self.assertEqual(refused.recv(100), b"busy\n")

        for client in clients:
            client.close()
        deadline = time.monotonic() + PATIENCE
        while (reply := self.ask(b"10\n")) == b"busy\n" and time.monotonic() < deadline:
            continue
        self.assertEqual(reply, b"4\n")


class Filter(ExampleTest):
    def filter(self, text, content):
        path = self.directory / "file"
        path.write_bytes(content)
        result = subprocess.run([EXAMPLES / "filter", text, path], capture_output=True,
                                timeout=PATIENCE)
        return result.returncode, result.stdout, result.stderr

    def test_a_file_far_larger_than_its_endpoints(self):
        lines = [b"%d \xff\0%s" % (n * n, b"-" * (n % 97)) for n in range(500000)]
        lines[1000] = b"77 is larger than an endpoint" * 100000
        lines += [b"", b"77 has no newline"]
        for text in b"77", b"":
            expected = b"".join(b"%d:%s\n" % (number, line)
                                for number, line in enumerate(lines, 1) if text in line)
            status, out, err = self.filter(text, b"\n".join(lines))
            self.assertEqual((status, len(out), err), (0, len(expected), b""))
            self.assertTrue(out == expected)

    def test_no_match(self):
        self.assertEqual(self.filter("b", b"a\n"), (1, b"", b""))
        self.assertEqual(self.filter("b", b""), (1, b"", b""))

    def test_a_line_past_the_limit_of_a_value_fails(self):
        status, _, err = self.filter("a", b"a\n" + b"a" * (17 << 20))
        self.assertEqual(status, 2)
        self.assertIn(b"line 2: the value is too large", err)

    def test_an_unreadable_file_fails(self):
        result = run("filter", "a", self.directory)
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn("Is a directory", result.stderr)


class Pipeline(ExampleTest):
    def test_the_count_is_right_although_a_stage_is_killed(self):
        result = run("pipeline")
        self.assertEqual((result.returncode, result.stdout), (0, "148933 primes below 2000000\n"))
        self.assertRegex(result.stderr, "starting another stage: .*signal 9")
        self.assertIn("sending the unanswered jobs again", result.stderr)


class Module(ExampleTest):
    def match(self, *arguments):
        return run("match", EXAMPLES / ".libs/module.so", *arguments)

    def test_the_factory_makes_the_matcher(self):
        texts = [str(number) for number in range(50)]
        expected = ["yes" if set(text) <= set("13") else "no" for text in texts]
        result = self.match("^[13]+$", *texts)
        self.assertEqual((result.returncode, result.stdout.split()), (0, expected), result.stderr)

    def test_a_factory_that_fails_says_why(self):
        result = self.match("(", "text")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("bad pattern", result.stderr)


if __name__ == "__main__":
    # The examples must not reach a daemon that the user has running.
    os.environ.pop("TASKPOOL_SOCKET", None)
    os.environ.pop("XDG_RUNTIME_DIR", None)
    os.environ["LC_ALL"] = "C.UTF-8"
    unittest.main(verbosity=2)
