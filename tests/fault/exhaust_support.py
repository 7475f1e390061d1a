"""Running a program again and again, while each of its requests for memory, a mapping, a thread or
a process fails in turn. See exhaust-shortage.h."""
import collections
import contextlib
import ctypes
import itertools
import mmap
import os
import pathlib
import resource
import subprocess
import sys

sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[1] / "cli"))
support = __import__("support")

PROGRAM = str(support.BUILD / "tests/fault/exhaust-program")
SHIM = str(support.BUILD / "tests/fault/.libs/exhaust-shortage.so")
WANTS = "memory", "mapping", "thread", "process"
SPELLS = 1, 8  # so that what handles a failure meets one as well
CAUSE = r"(out of|no|too much) memory|Cannot allocate memory|Resource temporarily unavailable"
SKIPPED = 77

if any(name in pathlib.Path(support.TASKCTL).read_bytes()
       for name in (b"__asan_init", b"__tsan_init")):
    print("a sanitizer has its own allocator, and needs all of the address space")
    sys.exit(SKIPPED)


def limited(**limits):
    """Options for a process that has these, soft and hard: limited(NOFILE=8)."""
    def apply():
        support.default_signals()
        for name, most in limits.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name}"), (most, most))
    return {"preexec_fn": apply}


class Shortage(ctypes.Structure):
    _fields_ = [("victim", ctypes.c_char * 32), ("first", ctypes.c_uint32),
                ("last", ctypes.c_uint32), ("n_requests", ctypes.c_uint32),
                ("n_refused", ctypes.c_uint32 * len(WANTS)), ("n_tasks", ctypes.c_uint32),
                ("runs", ctypes.c_uint8 * 4032)]


class ShortageCase(support.Case):
    def setUp(self):
        super().setUp()
        with open("shortage", "w+b") as file:
            file.truncate(ctypes.sizeof(Shortage))
            self.shortage = Shortage.from_buffer(mmap.mmap(file.fileno(), 0))
        self.environment = {"PATH": os.environ["PATH"], "LD_PRELOAD": SHIM,
                            "TEST_SHORTAGE": str(self.directory / "shortage"),
                            "XDG_RUNTIME_DIR": str(self.directory), "MALLOC_PERTURB_": "165"}

    def execute(self, *command, feed=b"", **options):
        return subprocess.run(command, input=feed, capture_output=True, env=self.environment,
                              timeout=support.PATIENCE, check=False, **options)

    def start_logging_daemon(self, *arguments):
        """On the path `socket`. Its log goes to a file, as it may outgrow a pipe."""
        log = self.directory / "daemon.log"
        with log.open("wb") as file:
            daemon = self.spawn([support.DAEMON, "--socket=socket", "--drain=0", *arguments],
                                env=self.environment, stderr=file)
        self.daemons.append(daemon)
        self.eventually(lambda: b"listening" in log.read_bytes(), "the daemon to listen")
        return daemon

    def choose(self, victim):
        """For the processes that start from now on."""
        self.shortage.victim = victim.encode()

    @contextlib.contextmanager
    def failing(self, first, spell):
        shortage = self.shortage
        shortage.n_requests = shortage.n_tasks = 0
        shortage.n_refused[:] = [0] * len(WANTS)
        ctypes.memset(shortage.runs, 0, len(shortage.runs))
        shortage.first, shortage.last = first, first + spell - 1
        with self.subTest(first=first, spell=spell):
            yield
            self.assertLessEqual(max(shortage.runs[:shortage.n_tasks + 1]), 1, "a task ran twice")
        shortage.last = 0

    def sweep(self, attempt, *wants):
        """Ends once an attempt has made too few requests to fail. Beside memory, `wants` must have
        been refused."""
        refused = collections.Counter()
        for spell in SPELLS:
            for first in itertools.count(1):
                with self.failing(first, spell):
                    attempt()
                if not any(self.shortage.n_refused):
                    break
                refused.update(dict(zip(WANTS, self.shortage.n_refused)))
        for want in "memory", *wants:
            self.assertGreater(refused[want], 0, want)

    def assert_named(self, text, cause=CAUSE):
        self.assertRegex(text.decode(errors="replace"), cause)
