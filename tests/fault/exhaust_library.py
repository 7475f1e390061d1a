#!/usr/bin/python3
"""A program, its worker or its supervisor runs short. Every error names that, no task or value is
lost or repeated, and the same runtime serves again."""
import os
import unittest

from exhaust_support import PROGRAM, ShortageCase, support


class ProgramCase(ShortageCase):
    def play(self, *scenes):
        done = self.execute(PROGRAM, *scenes)
        self.assertEqual(done.returncode, 0, done)
        for error in done.stdout.splitlines():
            self.assert_explained(error)

    def assert_explained(self, error):
        self.assert_named(error)

    def sweep_scenes(self, victim, scenes, *wants):
        self.choose(victim)
        self.sweep(lambda: self.play(*scenes.split()), *wants)


class Library(ProgramCase):
    def test_with_a_pool_of_processes(self):
        self.sweep_scenes("exhaust-program", "process tasks crash objects",
                          "mapping", "thread", "process")

    def test_with_a_local_pool(self):
        self.sweep_scenes("exhaust-program", "local tasks", "mapping", "thread")


class Worker(ProgramCase):
    def test_of_one_thread(self):
        self.sweep_scenes("worker", "process tasks objects", "mapping", "thread")

    def test_of_lightweight_tasks(self):
        self.sweep_scenes("worker", "threads tasks", "mapping", "thread")


class Supervisor(ProgramCase):
    def test_from_its_start(self):
        self.sweep_scenes("taskpoold", "process crash objects", "mapping", "process")


class NamedPool(ProgramCase):
    def serve(self, victim):
        self.choose(victim)
        self.write_script("pools.conf", f'[pool mill]\nprogram = "{PROGRAM}"\nworkers = 1\n'
                          "grace = 10m\npass-environment = LD_PRELOAD TEST_SHORTAGE\n")
        self.environment["TASKPOOL_SOCKET"] = str(self.directory / "socket")
        self.daemon = self.start_logging_daemon("--config=pools.conf")
        self.play("named", "crash")

    def assert_explained(self, error):
        """A client that no worker can map is closed, and only the log says why."""
        if b"the pool was closed" in error or b"its pool has closed" in error:
            self.assertIn(b"no memory or descriptors for a client's lane",
                          (self.directory / "daemon.log").read_bytes())
        else:
            self.assert_named(error)

    def count_descriptors(self):
        return len(os.listdir(f"/proc/{self.daemon.pid}/fd"))

    def sweep_clients(self, victim, scenes, *wants):
        self.serve(victim)
        usual = self.count_descriptors()
        self.sweep(lambda: self.play("named", *scenes.split()), *wants)
        self.play("named", "crash")
        self.eventually(lambda: self.count_descriptors() <= usual, "the daemon to let go")
        self.daemon.terminate()
        self.assertEqual(self.daemon.wait(support.PATIENCE), 0)

    def test_its_client(self):
        self.sweep_clients("exhaust-program", "crash", "mapping")

    def test_its_worker(self):
        self.sweep_clients("worker", "tasks crash", "mapping")

    def test_its_daemon(self):
        self.sweep_clients("taskpoold", "crash objects", "mapping", "process")


if __name__ == "__main__":
    unittest.main()
