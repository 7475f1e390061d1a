#!/usr/bin/env -S python3 -B
"""taskctl map: its input, its commands, its failures and its summary."""
import os
import unittest

from support import (BUILD, Case, LONG_GRACE, lines, named, read_line, records,
                     shell, skip_under_sanitizer)

SHOW = ["-k", "printf", "[%s]\\n"]


class Input(Case):
    def test_lines_as_people_save_them(self):
        for feed in [b"a b\nc\n", b"a b\r\nc\r\n", b"\xef\xbb\xbfa b\nc\n",
                     b"\n\na b\n \t\n\r\nc\n\n", b"a b\nc"]:
            with self.subTest(feed):
                self.assertEqual(self.taskctl("map", *SHOW, feed=feed),
                                 (b"[a b]\n[c]\n", b""))

    def test_a_line_is_only_text(self):
        items = [b"$(touch x); `touch x`", b" 'q' \"q\" \\ * ", b"\xff", b"{}"]
        out, _ = self.taskctl("map", *SHOW, "{}", feed=lines(*items))
        self.assertEqual(out, lines(*[b"[%s]" % item for item in items]))
        self.assertEqual(os.listdir(), [])

    def test_a_line_never_becomes_shell_code(self):
        out, err = self.taskctl("map", "-k", "env", "sh", "-ec", "echo {}",
                                feed=b"a/b\n$(touch x)\n;touch x\nc\n",
                                status=123)
        self.assertEqual(out, b"a/b\nc\n")
        self.assertEqual(err.count(b"split, expand or run this input"), 2)
        self.assertEqual(os.listdir(), [])

    def test_the_script_is_found_behind_options(self):
        for words in ["-c --", "-c -e", "-c +x", "-co errexit", "-o errexit -c"]:
            with self.subTest(words):
                out, _ = self.taskctl("map", "sh", *words.split(), "echo {}",
                                      feed=b"a\nb; echo run", status=123)
                self.assertEqual(out, b"a\n")

    def test_a_shell_never_splits_or_expands_a_line(self):
        for name in "my", "file", "kept":
            self.write_script(name, "")
        for script in ["rm {}", 'rm "./"{/}', 'echo "$(rm {})"',
                       "# don't\nrm {}", r': \"; rm {}']:
            with self.subTest(script):
                self.taskctl("map", "sh", "-c", script, status=123,
                             feed=lines("my file", "k*", "kep?", "[k]ept"))
                self.assertCountEqual(os.listdir(), ["my", "file", "kept"])

    def test_quotes_in_a_script_admit_blanks_and_wildcards(self):
        out, _ = self.taskctl("map", "sh", "-c", """echo "<{}>" '{.}'""",
                              feed=b"a  *.c")
        self.assertEqual(out, b"<a  *.c> a  *\n")

    def test_a_whole_script_may_be_the_input(self):
        out, _ = self.taskctl("map", "sh", "-c", "{}", feed=b"echo a; echo b")
        self.assertEqual(out, b"a\nb\n")

    def test_null_separated_items_are_exact(self):
        out, _ = self.taskctl("map", "-0", *SHOW, feed=b"a\nb\r\0\0 \0c")
        self.assertEqual(out, b"[a\nb\r]\n[]\n[ ]\n[c]\n")

    def test_other_formats_are_refused_with_the_cause(self):
        for feed, cause in [("a\nb\n".encode("utf-16"), b"is UTF-16"),
                            ("a\nb\n".encode("utf-16-be"), b"UTF-16"),
                            (b"a\0b\0", b"use -0"), (b"a\rb\r", b"CR alone")]:
            with self.subTest(feed):
                out, err = self.taskctl("map", "echo", feed=feed, status=125)
                self.assertEqual(out, b"")
                self.assertIn(cause, err)

    def test_a_bad_line_costs_only_itself(self):
        longest = b"x" * 131071
        out, err = self.taskctl(
            "map", "-k", *shell("echo ${#1}"), status=123,
            feed=lines("a", longest + b"x", longest * 9, "b\0c", longest))
        self.assertEqual(out, b"1\n131071\n")
        self.assertEqual(err.count(b"longer than"), 2)
        self.assertIn(b"NUL", err)

    def test_none(self):
        self.assertEqual(self.taskctl("map", "false"), (b"", b""))

    def test_unreadable(self):
        directory = os.open(".", os.O_RDONLY)
        self.addCleanup(os.close, directory)
        _, err = self.finish(self.start("map", "true", stdin=directory), 125)
        self.assertIn(b"Is a directory", err)

    def test_is_read_as_it_comes(self):
        process = self.start("map", "echo")
        for line in b"one\n", b"two\n":
            process.stdin.write(line)
            self.assertEqual(read_line(process.stdout), line)
        self.finish(process)

    def test_commands_read_nothing(self):
        out, _ = self.taskctl("map", *shell("readlink /proc/$$/fd/0"),
                              feed=b"a\n")
        self.assertEqual(out, b"/dev/null\n")

    def test_placeholders(self):
        cases = {"d.x/a.tar.gz": "d.x/a.tar|a.tar.gz", "d.x/a": "d.x/a|a",
                 ".rc": ".rc|.rc", "d/..": "d/..|..", "d/e/": "d/e/|e",
                 "/": "/|/"}
        out, _ = self.taskctl("map", "-k", "echo", "{.}|{/}", "{x}{{}}",
                              feed=lines(*cases))
        self.assertEqual(out, lines(*[f"{parts} {{x}}{{{item}}}"
                                      for item, parts in cases.items()]))


class Jobs(Case):
    def expect_running(self, count, *options, **spawn_options):
        process = self.start("map", *options, "sleep",
                             feed=lines(*[999] * (count + 5)), **spawn_options)
        self.await_named("sleep", count)
        self.assertEqual(len(named("taskpool-worker")), count)
        process.terminate()
        process.communicate()

    def test_as_many_as_asked(self):
        self.expect_running(70, "-j", "70")

    def test_as_many_as_the_affinity_mask(self):
        one = [min(os.sched_getaffinity(0))]
        self.expect_running(1, preexec_fn=lambda: os.sched_setaffinity(0, one))

    def test_as_many_as_a_pool_has_by_default(self):
        out, _ = self.taskctl("call", "--module",
                              f"{BUILD}/tests/cli/.libs/module.so",
                              "default_workers")
        self.expect_running(int(out))

    def test_each_input_runs_once(self):
        out, _ = self.taskctl("map", "-j5", "echo", feed=lines(*range(2000)))
        self.assertEqual(sorted(map(int, out.split())), list(range(2000)))

    def test_json(self):
        out, _ = self.taskctl(
            "map", "--json", "-k", *shell('echo o$1; echo e >&2; exit $1'),
            feed=b"0\n3\n", status=123)
        self.assertEqual(
            [(line["index"], line["input"], line["state"], line["stdout"],
              line["stderr"], line["duration_ms"] > 0)
             for line in records(out)],
            [(0, "0", 1, "o0\n", "e\n", True),
             (1, "3", 2, "o3\n", "e\n", True)])

    def test_durations_hold_while_the_wall_clock_steps(self):
        skip_under_sanitizer("sleep cannot preload a library that needs the sanitizer's own")
        for step in "3600", "-3600":
            out, _ = self.taskctl(
                "map", "--json", "--timeout=10m", "sleep", feed=b"0.02\n" * 3,
                env={**os.environ, "TEST_CLOCK_STEP": step, "LD_PRELOAD":
                     f"{BUILD}/tests/system/fixtures/.libs/wall-clock.so"})
            self.assertEqual([20 <= line["duration_ms"] < 600000
                              for line in records(out)], [True] * 3)

    def test_the_timeout_is_each_tasks_own(self):
        out, _ = self.taskctl("map", "-j1", "--json", "--timeout=1",
                              LONG_GRACE, "sleep", feed=b"0\n999\n0\n",
                              status=123)
        self.assertEqual([line["state"] for line in records(out)], [1, 4, 1])

    def test_fail_fast(self):
        self.make_gate()
        process = self.start(
            "map", "-j2", "--fail-fast", LONG_GRACE,
            *shell('touch $1; [ $1 = 1 ] || exec sleep 999; cat gate; false'),
            feed=lines(*range(50)))
        self.await_named("sleep")
        self.open_gate()
        _, err = self.finish(process, 123)
        self.assertEqual(sorted(os.listdir()), ["0", "1", "gate"])
        self.assertEqual(err.decode().splitlines(), [
            "taskctl: '1': failed: sh exited with status 1",
            "taskctl: 2 of 2 tasks did not succeed: 1 failed, 1 cancelled",
            "taskctl: stopped early: no input past the first 2 was run"])


class Summary(Case):
    def test_names_each_failure_and_its_cause(self):
        _, err = self.taskctl("map", "-j1", "{}", status=123,
                              feed=b"true\nfalse\n./absent\n")
        self.assertEqual(err.decode().splitlines(), [
            "taskctl: 'false': failed: false exited with status 1",
            "taskctl: './absent': failed: cannot run ./absent: "
            "No such file or directory",
            "taskctl: 2 of 3 tasks did not succeed: 2 failed"])

    def test_escapes_users_text(self):
        item = "é\x1b]0;x\x07\n\u202e\x9b".encode() + b"\xff"
        _, err = self.taskctl("map", "-0", "{}", feed=item, status=123)
        self.assertIn(r"'é\x1b]0;x\x07\n\xe2\x80\xae\xc2\x9b\xff'",
                      err.decode())
        self.assertTrue(all(line.isprintable() and line.startswith("taskctl")
                            for line in err.decode().splitlines()))

    def test_points_out_a_trailing_space(self):
        _, err = self.taskctl("map", "ls", feed=b". \n", status=123)
        self.assertIn(b"'. ' (which ends with white space)", err)

    def test_is_bounded(self):
        _, err = self.taskctl("map", "false", feed=lines(*range(150)),
                              status=123)
        self.assertEqual(err.count(b"exited with status 1"), 100)
        self.assertIn(b"and 50 more", err)

    def test_starts_on_a_line_of_its_own(self):
        _, err = self.taskctl("map", *shell("printf cut >&2; false"),
                              feed=b"a", status=123)
        self.assertTrue(err.startswith(b"cut\ntaskctl: "))


if __name__ == "__main__":
    unittest.main()
