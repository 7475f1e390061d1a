#!/usr/bin/python3
"""taskctl under the kernel's own limits, and with nowhere to write."""
import itertools
import os
import pathlib
import re
import resource
import unittest

from exhaust_support import limited, support

KIB, MIB = 1024, support.MIB
NOBODY = 65534


class Case(support.Case):
    def attempt(self, *arguments, feed=b"", **options):
        """Gives the exit status, stdout and stderr."""
        process = self.start(*arguments, feed=feed, **options)
        out, err = process.communicate(timeout=support.PATIENCE)
        return process.returncode, out, err


class FileSize(Case):
    def test_commands_run_under_it_and_have_it(self):
        out, _ = self.taskctl("run", "cat", "/proc/self/limits", **limited(FSIZE=256 * KIB))
        self.assertRegex(out, rb"file size +262144 +262144")
        inputs = support.lines(*(b"%020000d" % number for number in range(60)))
        out, _ = self.taskctl("map", "-j4", "-k", "echo", feed=inputs, **limited(FSIZE=MIB))
        self.assertEqual(out, inputs)

    def test_a_command_that_does_not_fit_costs_only_itself(self):
        out, err = self.taskctl("map", "-j1", "echo", feed=support.lines("a", "x" * 100000, "b"),
                                status=123, env={"PATH": os.defpath}, **limited(FSIZE=192 * KIB))
        self.assertEqual(out, b"a\nb\n")
        self.assertIn(b"ulimit -f", err)

    def test_a_refusal_names_the_size_that_will_do(self):
        for arguments in ("run", "echo", "7"), ("call", "echo", "7"):
            _, err = self.taskctl(*arguments, status=125, **limited(FSIZE=64 * KIB))
            needed = re.search(rb"needs a file of (\d+) KiB.* 64 KiB \(ulimit -f\)", err)
            self.assertTrue(needed, err)
            out, _ = self.taskctl(*arguments, **limited(FSIZE=int(needed[1]) * KIB))
            self.assertEqual(out, b"7\n")

    def test_a_log_that_reaches_it_can_be_resumed(self):
        inputs = [f"{number:050000}" for number in range(8)]
        command = "map", "-j1", "--log=log", "--resume", "true"
        _, err = self.taskctl(*command, feed=support.lines(*inputs), status=125,
                              **limited(FSIZE=256 * KIB))
        self.assertIn(b"log: File too large", err)
        self.taskctl(*command, feed=support.lines(*inputs))
        self.assertEqual([(record["input"], record["state"])
                          for record in support.records(pathlib.Path("log").read_text())],
                         [(each, 1) for each in inputs])

    def test_output_that_reaches_it_is_no_success(self):
        with open("out", "wb") as out:
            _, err = self.taskctl("map", "-j1", "--log=log", *support.shell("yes | head -c 300000"),
                                  feed=b"a", stdout=out, status=125, **limited(FSIZE=256 * KIB))
        self.assertIn(b"File too large", err)
        self.assertNotIn(1, [record["state"]
                             for record in support.records(pathlib.Path("log").read_text())])


class AddressSpace(Case):
    def test_commands_run_in_little(self):
        out, _ = self.taskctl("map", "-j8", "-k", "echo", feed=support.lines(*range(20)),
                              **limited(AS=64 * MIB))
        self.assertEqual(out, support.lines(*range(20)))

    def test_a_refusal_names_what_the_pool_reserves(self):
        _, err = self.taskctl("call", "echo", "7", status=125, **limited(AS=40 * MIB))
        needed = re.search(rb"40 MiB \(ulimit -v.*the whole pool reserves (\d+) MiB", err)
        self.assertTrue(needed, err)
        # The C library may reserve as much again for a second thread's heap.
        out, _ = self.taskctl("call", "echo", "7", **limited(AS=(int(needed[1]) + 128) * MIB))
        self.assertEqual(out, b"7\n")


class DescriptorsAndProcesses(Case):
    def test_any_limit_on_descriptors_gives_the_answer_or_its_name(self):
        for arguments in ("run", "echo", "a"), ("map", "-j2", "--log=log", "echo"):
            for allowed in itertools.count(4):
                status, out, err = self.attempt(*arguments, feed=b"a", **limited(NOFILE=allowed))
                if status == 0:
                    break
                self.assertIn(status, (123, 125), err)
                self.assertRegex(err, rb"open files|descriptors", allowed)
                self.assertEqual(out, b"")
            self.assertEqual(out, b"a\n")

    def test_no_processes_left(self):
        user = {"user": NOBODY} if os.getuid() == 0 else {}  # the limit does not bind root
        try:
            _, err = self.taskctl("run", "true", status=125, cwd="/", **limited(NPROC=1), **user)
        except PermissionError:
            self.skipTest("another user cannot reach the build")
        self.assertRegex(err, rb"cannot start .*taskpoold: Resource temporarily unavailable")

    def test_what_a_worker_leaves_is_killed_once_the_daemon_has_descriptors_again(self):
        daemon, socket = self.start_daemon()
        process = self.start("run", socket, *support.shell("setsid sleep 600 & wait"),
                             stdout=None, stderr=None)
        stray, = self.await_named("sleep")
        worker, = support.children(daemon.pid)
        usual = resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, (3, usual[1]))
        self.kill(worker)
        self.finish(process, status=125)
        self.eventually(lambda: support.children(daemon.pid) == [stray], "the stray to be alone")
        resource.prlimit(daemon.pid, resource.RLIMIT_NOFILE, usual)
        self.eventually(lambda: not support.is_alive(stray), "the stray's end")


class NowhereToWrite(Case):
    def closed_pipe(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        return writer

    def test_no_verb_succeeds_without_its_output(self):
        _, socket = self.start_daemon()
        for arguments in (("run", "--json", "true"), ("map", "--json", "true"),
                          ("call", "echo", "7"), ("status", socket), ("status", "--json", socket),
                          ("metrics", socket), ("--help",), ("map", "--help")):
            with self.subTest(arguments), open("/dev/full", "wb") as full:
                _, err = self.taskctl(*arguments, feed=b"a", stdout=full, status=125)
                self.assertIn(b"No space left", err)
                status, _, err = self.attempt(*arguments, feed=b"a", stdout=self.closed_pipe())
                self.assertTrue(status == -13 or status and b"Broken pipe" in err, (status, err))

    def test_a_log_whose_reader_has_gone_stops_the_map(self):
        log = self.closed_pipe()
        out, err = self.taskctl("map", "-j1", f"--log=/dev/fd/{log}", "echo", pass_fds=[log],
                                feed=support.lines(*range(9)), status=141)
        self.assertEqual(out, b"0\n")
        self.assertIn(b"Broken pipe", err)


if __name__ == "__main__":
    unittest.main()
