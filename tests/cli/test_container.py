#!/usr/bin/env -S python3 -B
"""What a container changes, staged in a mount namespace of the test's own."""
import os
import pathlib
import subprocess
import unittest

from support import BUILD, Case

OWN_MOUNTS = ["unshare", "--map-root-user", "--mount", "sh", "-ec"]
TINY_SHM = "mount -t tmpfs -o size=4k tiny /dev/shm"
FIXTURE_CGROUP = ("mount --bind cgroup /proc/$$/cgroup;"
                  "mount --bind mountinfo /proc/$$/mountinfo")


class Container(Case):
    def require(self, script):
        if subprocess.run([*OWN_MOUNTS, script],
                          capture_output=True).returncode:
            self.skipTest("no such mounts for this user")

    def run_with_tiny_shm(self, system_test):
        self.require(TINY_SHM)
        out, _ = self.finish(self.spawn(
            [*OWN_MOUNTS, f'{TINY_SHM}; "$0" >&2; ls -A /dev/shm',
             BUILD / "tests/system/suites"],
            env={**os.environ, "CK_RUN_CASE": system_test}))
        self.assertEqual(out, b"")

    def test_the_budget_can_be_filled_with_a_tiny_dev_shm(self):
        self.run_with_tiny_shm(
            "a_worker_can_resize_none_of_the_endpoints_that_fill_the_budget")

    def test_kills_during_set_up_leave_nothing_in_dev_shm(self):
        self.run_with_tiny_shm(
            "a_client_or_worker_killed_during_set_up_leaves_nothing")
        self.run_with_tiny_shm(
            "a_daemon_killed_during_set_up_restarts_unaided")

    def expect_default(self, words, *wrapper, **options):
        daemon, socket = self.start_daemon(*wrapper, **options)
        self.assertIn(f"Default workers: {words}",
                      self.taskctl("status", socket)[0].decode())
        daemon.terminate()
        self.finish(daemon)

    def test_status_names_a_narrow_affinity_mask(self):
        one = [min(os.sched_getaffinity(0))]
        self.expect_default("1, by affinity",
                            preexec_fn=lambda: os.sched_setaffinity(0, one))

    def test_status_names_a_quota_of_half_a_cpu(self):
        if len(os.sched_getaffinity(0)) == 1:
            self.skipTest("no quota is smaller than one CPU's mask")
        for name, text in [("cpu.max", "50000 100000"),
                           ("cpu.cfs_quota_us", "50000"),
                           ("cpu.cfs_period_us", "100000")]:
            self.write_script(f"quota/{name}", text + "\n", 0o644)
        for place, kind in [("0::/", "cgroup2 cgroup2 rw"),
                            ("4:cpu:/", "cgroup cgroup rw,cpu")]:
            pathlib.Path("cgroup").write_text(place + "\n")
            pathlib.Path("mountinfo").write_text(
                f"30 20 0:26 / {self.directory}/quota rw - {kind}\n")
            self.require(FIXTURE_CGROUP)
            self.expect_default("1, by cgroup", *OWN_MOUNTS,
                                FIXTURE_CGROUP + '; exec "$@"', "sh")


if __name__ == "__main__":
    unittest.main()
