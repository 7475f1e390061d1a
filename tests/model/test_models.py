#!/usr/bin/env -S python3 -B
"""Has Spin search every state of each model, and then, with one protection
taken out at a time, find the promise that it kept.

MODELS=deep adds larger shapes, which take gigabytes.
"""
import os
import pathlib
import re
import subprocess
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent
IS_DEEP = os.environ.get("MODELS") == "deep"

# Spin's reduction of partial orders does not suit `provided` and `timeout`.
COMPILE = ["cc", "-O1", "-w", "-DSAFETY", "-DNOREDUCE", "-DNOFAIR",
           "-DMEMLIM=8192", "-o", "pan", "pan.c"]
# The promises judge how a run ends, so any process may wait for ever.
SEARCH = ["./pan", "-E", "-n", "-m10000", "-w24" if IS_DEEP else "-w22"]
INCOMPLETE = re.compile(r"not completed|too small|MEMLIM|out of memory", re.I)


class Model:
    """`shapes` are searched whole. `protections` gives, for each switch, a
    shape that needs it and the promise that breaks without it."""

    deep_shapes = []

    @classmethod
    def setUpClass(cls):
        directory = tempfile.TemporaryDirectory(prefix="model-")
        cls.addClassCleanup(directory.cleanup)
        cls.directory = directory.name
        cls.source = HERE / f"{cls.__name__.lower()}.pml"
        for command in ["spin", "-a", cls.source], COMPILE:
            subprocess.run(command, cwd=cls.directory, check=True)

    def switches(self):
        """They are the first paragraph of definitions."""
        first = re.search(r"(^#define .*\n)+", self.source.read_text(), re.M)
        return dict(re.findall(r"#define (\w+) (\d+)", first[0]))

    def search(self, shape, without="0", *options):
        return subprocess.run(
            [*SEARCH, *options], cwd=self.directory, check=True, text=True,
            stdout=subprocess.PIPE,
            env={"SHAPE": str(shape), "WITHOUT": without}).stdout

    def expect_proof(self, report):
        self.assertIn("Full statespace search", report)
        self.assertIn("errors: 0\n", report)
        self.assertNotRegex(report, INCOMPLETE)

    def test_every_state_keeps_the_promises(self):
        for shape in self.shapes + self.deep_shapes * IS_DEEP:
            with self.subTest(shape):
                report = self.search(shape)
                self.expect_proof(report)
                count = re.search(r"(\S+) states, stored", report)[1]
                print(self.source.name, shape, count, "states", flush=True)

    def test_each_protection_is_needed(self):
        self.assertEqual(self.switches().keys(), self.protections.keys())
        for name, number in self.switches().items():
            with self.subTest(name):
                shape, promise = self.protections[name]
                self.assertIn(shape, self.shapes)
                self.assertRegex(self.search(shape, number),
                                 rf"assertion violated .*\|\|{promise}\)")


class Lane(Model, unittest.TestCase):
    shapes = [11211, 11222, 12302, 12310, 21111, 21201, 21210]
    deep_shapes = [12321, 21112]
    protections = {
        "CLAIM_SWAP": (21201, "started_twice"),
        "WITHDRAWAL_SWAP": (11211, "unstarted_task_ran"),
        "VACANT_CHECK": (21201, "started_twice"),
        "POST_BEFORE_CLAIM": (11211, "task_hangs"),
        "DOOMED_SWAP": (11211, "bystander_killed"),
        "EXIT_IF_DOOMED": (11211, "bystander_killed"),
        "DRAIN_BEFORE_VERDICT": (21111, "result_lost"),
        "GRANT_BEFORE_SUCCESSOR": (11211, "result_of_no_task"),
        "AUDIT_AT_DEATH": (11211, "task_hangs"),
        "AUDIT_MAIL": (11211, "task_hangs"),
        "HOLDINGS": (21111, "result_of_no_task"),
        "WITHDRAWAL_AT_LOSS": (11211, "unstarted_task_ran"),
        "CLOSED_CHECK": (11211, "dead_clients_task_runs"),
        "SKIP_USED_SLOT": (12310, "task_hangs"),
        "LOSERS_SECOND_LOOK": (21111, "task_hangs"),
        "TAKER_IN_HOLDING": (11222, "task_hangs"),
        "DRAIN_BEFORE_SUCCESSOR": (21111, "result_lost"),
    }


class Wake(Model, unittest.TestCase):
    shapes = [130, 220, 221, 222]
    deep_shapes = [230, 231, 232]
    protections = {
        "WORKERS_FENCE": (130, "wake_up_lost"),
        "ROLL_CALLS_FENCE": (130, "wake_up_lost"),
        "RESULTS_FENCE": (130, "wake_up_lost"),
        "WAITERS_FENCE": (130, "wake_up_lost"),
        "COUNT_BEFORE_FLAG": (130, "wake_up_lost"),
        "SLEEP_NUMBERS": (130, "wake_up_lost"),
        "CHECK_FOR_NEGLECT": (222, "wake_up_lost"),
        "WORKERS_RUNG_AT_DEATH": (221, "wake_up_lost"),
        "WAITERS_RUNG_AT_DEATH": (221, "wake_up_lost"),
    }


class Alarm(Model, unittest.TestCase):
    shapes = [3]
    deep_shapes = [4]
    protections = dict.fromkeys(
        ["WORKERS_FENCE", "SUPERVISORS_ORDER", "ALARM_RAISED",
         "TIMER_FOR_ALARM"], (3, "deadline_missed"))


class Relay(Model, unittest.TestCase):
    shapes = [4]
    protections = dict.fromkeys(
        ["RESULTS_FENCE", "ARMING_ACQUIRED", "RELAY_ARMS_AGAIN", "LAST_LOOK"],
        (4, "wake_up_lost"))

    def test_a_search_that_is_cut_short_is_no_proof(self):
        report = self.search(4, "0", "-m10")
        self.assertIn("errors: 0\n", report)
        self.assertRaises(AssertionError, self.expect_proof, report)


class Hall(Model, unittest.TestCase):
    shapes = [1210, 1221, 2101, 2112, 2200]
    deep_shapes = [2110, 2201]
    protections = {
        "CALLERS_FENCE": (1210, "task_waits_in_vain"),
        "LEAVERS_FENCE": (1210, "task_waits_in_vain"),
        "CALL_ON_LEAVING": (2112, "task_waits_in_vain"),
        "CALL_BEFORE_ANY_CALL": (1210, "task_waits_in_vain"),
        "ANY_CALL_READ_FIRST": (1210, "task_waits_in_vain"),
        "TALLY_BEFORE_RING": (1210, "task_waits_in_vain"),
        "CALL_AT_DEATH": (2101, "task_waits_in_vain"),
    }


class Objects(Model, unittest.TestCase):
    shapes = [1111, 2011, 2101, 2110]
    deep_shapes = [2111]
    protections = {
        "COMMITS_RELEASE": (2101, "value_torn"),
        "WAKERS_FENCE": (2101, "wake_up_lost"),
        "SLEEPERS_FENCE": (2101, "wake_up_lost"),
        "SLEEPERS_SWAP": (2110, "wake_up_lost"),
        "TALLY_BEFORE_RING": (2011, "wake_up_lost"),
        "CALL_BEFORE_ANY_CALL": (2011, "wake_up_lost"),
        "ALL_RUNG_AT_DEATH": (2101, "wake_up_lost"),
    }


if __name__ == "__main__":
    unittest.main()
