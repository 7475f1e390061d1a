#!/usr/bin/env -S python3 -B
"""taskctl map passes output on whole, unmixed and in bounded memory."""
import collections
import fcntl
import gzip
import os
import random
import signal
import subprocess
import sys
import unittest

from support import (Case, MIB, lines, read_line, records, shell,
                     status_field)

# Seeded lines of one letter, in writes that ignore where lines end.
SCRIBBLER = """
import os, random, sys
letter = sys.argv[1]
rng = random.Random(letter)
texts = {fd: "\\n".join(letter * rng.choice([1, 70, 5000, 70000, 700000])
                        for _ in range(12)).encode() for fd in (1, 2)}
for fd, text in texts.items():
    with open(f"{letter}.{fd}", "wb") as copy:
        copy.write(text)
while texts:
    fd = rng.choice(list(texts))
    done = os.write(fd, texts[fd][:rng.choice([1, 100, 9000, 200000])])
    texts[fd] = texts[fd][done:]
    if not texts[fd]:
        del texts[fd]
"""


class Lines(Case):
    def scribble(self, *options):
        letters = "abcdefgh"
        streams = self.taskctl("map", "-j4", *options, sys.executable, "-c",
                               SCRIBBLER, feed=lines(*letters))
        for fd, got in enumerate(streams, 1):
            yield got, b"\n".join(
                (self.directory / f"{letter}.{fd}").read_bytes()
                for letter in letters)

    def test_are_never_mixed(self):
        for got, written in self.scribble():
            self.assertTrue(collections.Counter(got.split(b"\n"))
                            == collections.Counter(written.split(b"\n")))

    def test_keep_order(self):
        for got, written in self.scribble("--keep-order"):
            self.assertTrue(got == written)

    def test_come_while_the_command_runs(self):
        self.make_gate()
        process = self.start("map", *shell("echo early; cat gate"), feed=b"a")
        self.assertEqual(read_line(process.stdout), b"early\n")
        self.open_gate()
        self.finish(process)

    def test_an_unfinished_line_holds_nobody_up(self):
        self.make_gate()
        process = self.start("map", "-j2", *shell(
            'printf $1; [ $1 = quick ] || cat gate; echo " done"'))
        process.stdin.write(b"slow\n")
        self.await_named("cat")
        process.stdin.write(b"quick\n")
        self.assertEqual(read_line(process.stdout), b"quick done\n")
        self.open_gate()
        self.assertEqual(self.finish(process)[0], b"slow done\n")

    def test_keep_order_lets_later_commands_run(self):
        self.make_gate()
        process = self.start(
            "map", "-j2", "-k", *shell('[ $1 != 0 ] || cat gate; tee $1 <in'),
            feed=lines(*range(20)),
            preexec_fn=lambda: self.write_script("in", "x\n"))
        self.await_file("19")
        self.open_gate()
        self.assertEqual(self.finish(process)[0], b"x\n" * 20)

    def test_one_file_for_both_streams_keeps_their_order(self):
        out, _ = self.taskctl("map", *shell("echo 1; echo 2 >&2; echo 3"),
                              feed=b"a", stderr=subprocess.STDOUT)
        self.assertEqual(out, b"1\n2\n3\n")

    def test_last_words_before_a_crash(self):
        out, _ = self.taskctl("map", "-j1", *shell("printf $1; kill -KILL $$"),
                              feed=b"a\nb\n", status=123)
        self.assertEqual(out, b"a\nb")

    def test_binary_output_stays_in_one_piece(self):
        data = random.Random(1).randbytes(MIB)
        (self.directory / "data").write_bytes(data)
        out, _ = self.taskctl("map", "-j3", "gzip", "-nc", feed=b"data\n" * 6)
        self.assertTrue(gzip.decompress(out) == data * 6)

    def test_a_command_cannot_spoil_the_next_ones_pipe(self):
        out, _ = self.taskctl(
            "map", "-j1", sys.executable, "-c",
            "import os; print(os.get_blocking(1)); os.set_blocking(1, False)",
            feed=lines(*range(4)))
        self.assertEqual(out, b"True\n" * 4)


class Pressure(Case):
    def expect_stall(self, process, writers):
        written = sum(map(self.await_stall, self.await_named("yes", writers)))
        self.assertLess(written, 40 * MIB)
        if "SANITIZER" not in os.environ:
            self.assertLess(int(status_field(process.pid, "VmHWM")),
                            200 * 1024)
        self.assertEqual(os.listdir(), [])

    def test_a_stalled_reader_blocks_writers_and_a_gone_one_ends_them(self):
        for options in [], ["--keep-order"]:
            process = self.start("map", "-j3", *options, "yes",
                                 feed=lines(*range(9)))
            self.expect_stall(process, 3)
            process.stdout.close()
            self.assertIn(b"Broken pipe", process.stderr.read())
            self.assertEqual(process.wait(), 128 + signal.SIGPIPE)

    def test_output_that_waits_for_its_turn_is_bounded(self):
        process = self.start("map", "-j3", "-k", "sh", "-c",
                             feed=b"sleep 999\nyes\nyes\n")
        self.expect_stall(process, 2)
        process.terminate()
        self.finish(process, -signal.SIGTERM)

    def test_nothing_is_lost_past_the_budget(self):
        self.make_gate()
        process = self.start("map", "-j2", "-k", "sh", "-c", feed=lines(
            "cat gate; echo first", f"yes | head -c {50 * MIB}", "echo last"))
        self.await_stall(*self.await_named("head"))
        self.open_gate()
        self.assertTrue(self.finish(process)[0]
                        == b"first\n" + b"y\n" * (25 * MIB) + b"last\n")

    def test_a_signal_gets_through_a_stalled_reader(self):
        process = self.start("map", "yes", feed=b"a")
        self.await_stall(*self.await_named("yes"))
        process.send_signal(signal.SIGINT)
        self.assertIn(b"reader has stalled", process.stderr.read())
        self.assertEqual(process.wait(), -signal.SIGINT)

    def test_a_non_blocking_stream_loses_nothing(self):
        out, _ = self.taskctl("map", *shell(f"yes | head -c {8 * MIB}"),
                              feed=b"a",
                              preexec_fn=lambda: os.set_blocking(1, False))
        self.assertEqual(len(out), 8 * MIB)

    def test_much_output_widens_its_pipe_and_none_narrows_it(self):
        narrow, busy = 64 * 1024, 256 * 1024
        for size, before, after in ((100, narrow, narrow), (MIB, narrow, busy),
                                    (MIB, MIB, MIB)):
            process = self.start("map", "head", "/dev/zero", "-c")
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, before)
            with open(os.dup(process.stdout.fileno()), "rb") as pipe:
                process.stdin.write(lines(size))
                self.assertEqual(len(self.finish(process)[0]), size)
                self.assertEqual(fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ), after)

    def test_a_full_disk_is_reported_and_logged(self):
        with open("/dev/full", "wb") as full:
            _, err = self.taskctl("map", "--log=log", "echo", feed=b"a",
                                  stdout=full, status=125)
        self.assertIn(b"No space left", err)
        record, = records((self.directory / "log").read_text())
        self.assertNotEqual(record["state"], 1)

    def test_json_stops_an_endless_writer_and_goes_on(self):
        out, _ = self.taskctl("map", "--json", "-k", "{}", feed=b"yes\ntrue\n",
                              status=123)
        self.assertEqual([(line["state"], line.get("truncated"))
                          for line in records(out)], [(2, True), (1, None)])


if __name__ == "__main__":
    unittest.main()
