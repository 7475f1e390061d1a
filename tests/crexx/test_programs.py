#!/usr/bin/env python3
"""The examples, Rexx beside C, and what takes a hand from outside."""
import functools
import itertools
import json
import os
import re
import shutil
import signal
from pathlib import Path

from rexx import (BUILD, CREXX, EXAMPLES, HERE, OURS, TOOL, WORK, RexxCase,
                  compile_text, main)
from support import named, read_line, read_proc, status_field

PEER = BUILD / "tests/crexx/peer"
VMS = ["rxvm", "rxbvm", "rxvme", "rxbvme"]
SHOWN = {
    "first": ["42"],
    "values": ["example.player 3 Ada 97", "5 hello", "answer=42"],
    "stream": ["1;4;9;16;25;36;49;64;81;100;121;144;"],
    "failures": ["TASK_FAILURE 9 ERROR: out of ink (failures.crexx:...)",
                 "the sibling succeeded: 0", "states: 1 8 1", "state: 9"],
}
MAIN_AND_TWIN = """
main: procedure = .int
  scope = .taskscope.collectall(open_pool(1), -1)
  twin = .tasktarget("deep..mirror", number(7))
  say scope.submit(twin, number(0)).wait(-1).value().as_string()
  say scope.submit(.tasktarget("mirror"), number(0)).wait(-1).message()
  return 0

mirror: class implements .taskwork
  _n = .int
  *: factory
    arg n = .int
    _n = n
    return
  run: method = .channelvalue
    arg request = .channelvalue, context = .taskcontext
    return text("twin" _n)
"""


@functools.cache
def driver():
    return compile_text("driver", (HERE / "driver.text").read_text())


class Programs(RexxCase):
    def start_driver(self, *words, **options):
        return self.start_rexx(driver(), WORK.parent / ".libs/rxtally", "-a",
                               *words, **options)

    def serve(self, config):
        (self.directory / "config").write_text(config)
        self.start_daemon(arguments=["--config", self.directory / "config"])
        os.environ["TASKPOOL_SOCKET"] = str(self.directory / "socket")


class Examples(Programs):
    def test_each_says_what_it_should(self):
        self.assertEqual({path.stem for path in EXAMPLES.iterdir()},
                         set(SHOWN))
        for name, wanted in SHOWN.items():
            with self.subTest(name):
                self.finish(self.spawn(
                    [TOOL, "compile", EXAMPLES / f"{name}.crexx"]))
                self.expect_lines(self.said(self.spawn([TOOL, "run", name])),
                                  wanted)

    def test_compiling_leaves_other_files_alone(self):
        Path("first.rxas").write_text("mine")
        self.finish(self.spawn([TOOL, "compile", EXAMPLES / "first.crexx"]))
        self.assertEqual(Path("first.rxas").read_text(), "mine")

    def test_the_guide_shows_the_first(self):
        guide = (HERE.parent.parent / "docs/crexx.md").read_text()
        self.assertIn(re.search(r"```rexx\n(.*?)```", guide, re.S)[1],
                      (EXAMPLES / "first.crexx").read_text())


class BesideC(Programs):
    FROM_C = ["42", "2 add takes integers", "hello from C"]

    def test_rexx_calls_a_program(self):
        self.assertEqual(self.said(self.start_driver("program", PEER)),
                         self.FROM_C)

    def test_rexx_calls_a_named_pool(self):
        self.serve(f'[pool sums]\nprogram = "{PEER}"\n')
        self.assertEqual(self.said(self.start_driver("named", "sums")),
                         self.FROM_C)
        _, err = self.finish(self.start_driver("named", "none"), 30)
        self.assertRegex(err, b"CHANNEL_ERROR: .*none.* status=4")

    def test_c_calls_rexx(self):
        self.expect_lines(self.said(self.spawn([PEER, TOOL, "serve", WORK])),
                          ["42", "CHANNEL_ERROR: ... status=1", "QUIET",
                           "lent"])

    def test_a_daemon_has_rexx_workers_of_either_kind(self):
        kinds = "processes", "threads"
        self.serve("".join(
            f'[pool {kind}]\nprogram = "{TOOL}"\narguments = serve "{WORK}"\n'
            f"kind = {kind}\nworkers = 2\n" for kind in kinds))
        for kind in kinds:
            out, _ = self.taskctl("call", "--pool", kind, "mirror", '[1, "a"]')
            self.assertEqual(json.loads(out), [1, "a"])
            self.assertIn(b"counter.doubled",
                          self.taskctl("pool", "targets", kind)[0])

    def test_a_worker_that_nobody_started_says_so(self):
        _, err = self.finish(self.spawn([TOOL, "serve", WORK]), 1)
        self.assertIn(b"not started as a worker", err)


class FromOutside(Programs):
    def test_a_killed_vm_costs_only_its_own_task(self):
        process = self.start_driver("victim")
        self.kill(int(read_line(process.stdout)))
        self.assertEqual(self.said(process), ["8 17 9", "1 1 1"])

    def test_workers_end_with_their_controller(self):
        process = self.start_driver("idle")
        read_line(process.stdout)
        self.assertEqual(len(named("rxvm")), 3)
        self.kill(process.pid)
        self.await_named("rxvm", 0)

    def test_a_threads_vm_leaves_signals_to_the_controller(self):
        process = self.start_driver("idle", kind="local")
        read_line(process.stdout)
        caught = int(status_field(process.pid, "SigCgt"), 16)
        self.assertEqual(caught & 0x7fffffff, 0)
        self.kill(process.pid, signal.SIGTERM)
        self.finish(process, -signal.SIGTERM)

    def test_each_thread_has_its_own_copy_of_a_plugin(self):
        self.assertEqual(self.said(self.start_driver("tally")), ["1 2 1 2"])

    def test_closed_pools_leave_nothing_behind(self):
        os.environ["TMPDIR"] = str(self.directory)
        self.addCleanup(os.environ.pop, "TMPDIR")
        process = self.start_driver("churn", kind="local")
        read_line(process.stdout)
        self.assertNotIn("memfd:rxtaskpool", read_proc(process.pid, "maps"))
        self.assertEqual(list(self.directory.glob("rxtaskpool*")), [])
        files = [os.readlink(fd)
                 for fd in Path(f"/proc/{process.pid}/fd").iterdir()]
        self.assertEqual([name for name in files if "rxtaskpool" in name], [])
        self.finish(process)

    def test_memory_stays_flat(self):
        def resident_kib():
            read_line(process.stdout)
            total = sum(int(status_field(pid, "RssAnon"))
                        for pid in named("rxvm"))
            process.stdin.write(b"\n")
            return total
        process = self.start_driver("batches")
        first, _, last = resident_kib(), resident_kib(), resident_kib()
        self.assertLess(last - first, 500)  # 40,000 tasks lie between
        self.finish(process)


class Launching(Programs):
    def start_vm(self, vm, kind):
        """With every module named relative to where it starts."""
        os.mkdir("modules")
        for module in driver(), WORK:
            shutil.copy(module.with_suffix(".rxbin"), "modules")
        return self.spawn(
            [vm, "-l", f"modules;{OURS};{CREXX}", "driver", "modules/work",
             "library", "rxtaskpool", "rxtaskpool_plugin", "-a", "elsewhere"],
            env={**os.environ, "POOL_KIND": kind})

    def test_workers_find_the_modules_from_another_directory(self):
        for vm, kind in itertools.product(VMS, ["process", "local"]):
            with self.subTest(vm=vm, kind=kind):
                shutil.rmtree("modules", ignore_errors=True)
                self.assertEqual(
                    self.said(self.start_vm(f"{CREXX}/{vm}", kind)), ["moved"])

    def test_a_factory_is_found_deep_in_a_linked_and_stripped_module(self):
        filler = "".join(f"p{i}: procedure = .int\narg a = .int\n"
                         f"return a * {i} + a / 3\n" for i in range(100))
        deep = compile_text("deep", filler + MAIN_AND_TWIN)
        self.finish(self.spawn([f"{CREXX}/rxlink", "-s", "-o", "linked",
                                deep.with_suffix(".rxbin"),
                                WORK.with_suffix(".rxbin"),
                                OURS / "rxtaskpool.rxbin",
                                f"{CREXX}/library.rxbin"]))
        for modules in [WORK, deep, "library", OURS / "rxtaskpool"], ["linked"]:
            self.expect_lines(
                self.said(self.spawn([f"{CREXX}/rxvm", *modules,
                                      OURS / "rxtaskpool_plugin"])),
                ["twin 7", "'mirror' could be ...mirror or ...mirror"])

    def test_an_unknown_host_is_refused(self):
        host = shutil.copy(f"{CREXX}/rxvm", self.directory / "editor")
        _, err = self.finish(self.start_vm(host, "process"), 30)
        self.assertRegex(err, b"not editor status=4")

    def test_a_local_pool_needs_the_vms_library(self):
        vm = shutil.copy(f"{CREXX}/rxvm", self.directory)
        _, err = self.finish(self.start_vm(vm, "local"), 30)
        self.assertRegex(err, b"libcrexxsaa.so: No such file.* status=4")


if __name__ == "__main__":
    main()
