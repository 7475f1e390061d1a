#!/usr/bin/env -S python3 -B
"""taskctl map --log and --resume."""
import os
import random
import unittest

from support import Case, lines, read_line, records, shell

# Prints its input, and fails or waits where a file says so.
COMMAND = shell('echo "$1"; ! [ -e "wait$1" ] || cat gate; ! [ -e "fail$1" ]')


class Log(Case):
    def setUp(self):
        super().setUp()
        self.log = self.directory / "log"

    def map(self, feed, *options, status=0):
        return self.taskctl("map", "-j1", "--log=log", *options, *COMMAND,
                            feed=feed, status=status)[0]

    def await_records(self, count):
        self.eventually(lambda: self.log.exists() and
                        self.log.read_text().count("\n") >= count, "records")

    def test_resume_runs_what_has_not_succeeded(self):
        self.write_script("failb", "")
        self.map(b"a\nb\nc\n", "--resume", status=123)
        self.assertEqual([(line["input"], line["state"])
                          for line in records(self.log.read_text())],
                         [("a", 1), ("b", 2), ("c", 1)])
        os.remove("failb")
        self.assertEqual(self.map(b"d\nc\nb\na\n", "--resume"), b"d\nb\n")
        self.assertEqual(self.map(b"a\nb\nc\nd\n", "--resume"), b"")

    def test_resume_after_a_kill(self):
        self.make_gate()
        self.write_script("waitc", "")
        process = self.start("map", "-j1", "--log=log", *COMMAND,
                             feed=b"a\nb\nc\nd\n")
        self.await_records(2)
        process.kill()
        process.wait()
        os.remove("waitc")
        self.assertEqual(self.map(b"a\nb\nc\nd\n", "--resume"), b"c\nd\n")

    def test_kills_at_any_moment_lose_no_input(self):
        rng = random.Random(2)
        feed = lines(*range(600))
        printed = b""
        for round_number in range(5):
            process = self.start("map", "-j3", "-k", "--log=log", "--resume",
                                 "echo", feed=feed)
            self.await_records(round_number * 100 + rng.randrange(100))
            process.kill()
            printed += process.communicate()[0]
        printed += self.taskctl("map", "--log=log", "--resume", "echo",
                                feed=feed)[0]
        self.assertEqual(set(map(int, printed.split())), set(range(600)))
        self.assertEqual(len(records(self.log.read_text())), 600)

    def test_a_success_is_logged_only_with_its_output(self):
        self.make_gate()
        self.write_script("waita", "")
        self.write_script("waitc", "")
        process = self.start("map", "-j2", "-k", "--log=log", *COMMAND,
                             feed=b"a\nb\nc\n")
        self.assertEqual(read_line(process.stdout), b"a\n")
        self.await_named("cat", 2)
        self.assertEqual(self.log.read_text(), "")
        process.kill()

    def test_a_torn_last_line(self):
        self.map(b"a\nb\n")
        whole = self.log.read_bytes()
        second = whole.index(b"\n") + 1
        for text, rerun in [(whole[:second + 1], b"b\n"),
                            (whole[:second + 30], b"b\n"),
                            (whole[:-2], b"b\n"), (whole[:-1], b""),
                            (whole[:5], b"a\nb\n"), (whole + b"\0" * 9, b"")]:
            with self.subTest(text):
                self.log.write_bytes(text)
                self.assertEqual(self.map(b"a\nb\nc\n", "--resume"),
                                 rerun + b"c\n")
                self.assertEqual(len(records(self.log.read_text())), 3)

    def test_a_log_that_an_editor_saved(self):
        self.map(b"a\nb\n")
        self.log.write_bytes(b"\xef\xbb\xbf" + self.log.read_bytes().replace(
            b"\n", b"\r\n\r\n"))
        self.assertEqual(self.map(b"a\nb\nc\n", "--resume"), b"c\n")

    def test_lines_that_end_with_cr_are_not_taken_for_a_torn_one(self):
        self.map(b"a\nb\n")
        text = self.log.read_bytes().replace(b"\n", b"\r")
        self.log.write_bytes(text)
        self.map(b"a\n", "--resume", status=125)
        self.assertEqual(self.log.read_bytes(), text)

    def test_repeated_and_binary_inputs(self):
        feed = b"\xff\n\xfe\n\xff\n\xff\n"
        self.map(b"\xff\n\xff\n")
        self.assertEqual(self.map(feed, "--resume"), b"\xfe\n\xff\n")

    def test_a_fresh_run_keeps_but_supersedes_the_old_one(self):
        self.map(b"a\nb\n")
        old = self.log.read_bytes()
        self.assertEqual(self.map(b"a\n"), b"a\n")
        self.assertTrue(self.log.read_bytes().startswith(old))
        self.assertEqual(self.map(b"a\nb\n", "--resume"), b"b\n")

    def test_a_changed_command_is_refused(self):
        self.taskctl("map", "--log=log", "echo", "old", feed=b"a\n")
        before = self.log.read_bytes()
        out, err = self.taskctl("map", "--log=log", "--resume", "echo", "new",
                                feed=b"a\nb\n", status=125)
        self.assertEqual((out, self.log.read_bytes()), (b"", before))
        self.assertIn(b'another command, ["echo","old"]', err)

    def test_a_command_that_never_worked_may_be_mended(self):
        self.taskctl("map", "--log=log", "./typo", feed=b"a\n", status=123)
        self.assertEqual(self.map(b"a\n", "--resume"), b"a\n")

    def test_another_file_is_left_alone(self):
        for text in b"precious", b"a\nb\n", b'{"a":1}', b'{"a":', b"\0\1":
            for options in [], ["--resume"]:
                self.log.write_bytes(text)
                self.assertEqual(self.map(b"a\n", *options, status=125), b"")
                self.assertEqual(self.log.read_bytes(), text)

    def test_the_log_is_no_standard_stream(self):
        for stream in "stdin", "stdout", "stderr":
            with self.subTest(stream), open("both", "w+") as file:
                process = self.start("map", "--log=both", "echo",
                                     **{stream: file})
                _, err = self.finish(process, 125)
                file.seek(0)
                self.assertIn("a file of its own",
                              err.decode() if err else file.read())

    def test_one_map_at_a_time(self):
        process = self.start("map", "--log=log", *COMMAND)
        process.stdin.write(b"a\n")
        self.await_records(1)
        _, err = self.taskctl("map", "--log=log", *COMMAND, status=125)
        self.assertIn(b"in use", err)
        self.finish(process)

    def test_a_log_that_cannot_be_written_stops_the_map(self):
        out, err = self.taskctl("map", "-j1", "--log=/dev/full", "echo",
                                feed=lines(*range(9)), status=125)
        self.assertEqual(out, b"0\n")
        self.assertIn(b"/dev/full: No space left", err)


if __name__ == "__main__":
    unittest.main()
