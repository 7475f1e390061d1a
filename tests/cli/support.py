"""What the tests of taskctl share. They run in the build directory.

A test is a subreaper, so whatever it starts stays among its descendants.
Those are all that it signals, and it fails if it leaves any behind.
"""
import contextlib
import ctypes
import json
import os
import pathlib
import select
import signal
import subprocess
import tempfile
import time
import unittest

BUILD = pathlib.Path.cwd()
TASKCTL = str(BUILD / "taskctl")
DAEMON = str(BUILD / "taskpoold")
PIPE = subprocess.PIPE
MIB = 1 << 20
PATIENCE = 60  # seconds; only a failing test waits this long
LONG_GRACE = "--grace=10m"  # no obedient command is killed, whatever the load
PR_SET_CHILD_SUBREAPER = 36


def read_proc(pid, name):
    try:
        return pathlib.Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def skip_under_sanitizer(reason):
    if "SANITIZER" in os.environ:
        raise unittest.SkipTest(reason)


def status_field(pid, name):
    if name in ("VmSize", "VmRSS", "VmHWM", "VmData", "RssAnon"):
        skip_under_sanitizer("it measures private memory, most of which is the sanitizer's")
    for line in read_proc(pid, "status").splitlines():
        if line.startswith(name + ":"):
            return line.split()[1]
    return None


def is_alive(pid):
    return status_field(pid, "State") not in (None, "Z", "X")


def children(pid):
    try:
        threads = os.listdir(f"/proc/{pid}/task")
    except (FileNotFoundError, ProcessLookupError):
        return []
    return [int(child) for thread in threads
            for child in read_proc(pid, f"task/{thread}/children").split()]


def descendants(pid):
    return [each for child in children(pid)
            for each in [child, *descendants(child)]]


def named(name):
    """Our live descendants that go by this name."""
    return [pid for pid in descendants(os.getpid())
            if status_field(pid, "Name") == name and is_alive(pid)]


def reap_all():
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return True
    return False


def lines(*items):
    return b"".join(b"%s\n" % (item if isinstance(item, bytes)
                               else str(item).encode()) for item in items)


def records(text):
    return [json.loads(line) for line in text.splitlines()]


def shell(script):
    """A command that gets map's input as $1."""
    return ["sh", "-c", script, "sh"]


def read_line(stream):
    if not select.select([stream], [], [], PATIENCE)[0]:
        raise TimeoutError("no output came")
    return stream.readline()


def default_signals():
    for number in signal.SIGINT, signal.SIGQUIT, signal.SIGHUP:
        signal.signal(number, signal.SIG_DFL)


class Case(unittest.TestCase):
    def setUp(self):
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        directory = tempfile.TemporaryDirectory(prefix="taskctl-")
        self.addCleanup(directory.cleanup)
        self.addCleanup(os.chdir, BUILD)
        self.addCleanup(self.kill_descendants)
        self.directory = pathlib.Path(directory.name).resolve()
        os.chdir(self.directory)
        os.environ["XDG_RUNTIME_DIR"] = directory.name
        os.environ.pop("TASKPOOL_SOCKET", None)
        self.processes = []
        self.daemons = []

    def tearDown(self):
        for daemon in self.daemons:
            daemon.terminate()
        for process in self.processes:
            process.wait(PATIENCE)
        self.eventually(reap_all, "every process to end")

    def kill_descendants(self):
        for process in self.processes:
            process.kill()
            process.__exit__(None, None, None)
        while not reap_all():
            for pid in children(os.getpid()):
                os.kill(pid, signal.SIGKILL)

    def eventually(self, condition, what):
        """For what the kernel has no event for, such as a change in /proc."""
        give_up = time.monotonic() + PATIENCE
        while not (result := condition()):
            self.assertLess(time.monotonic(), give_up, f"waited for {what}")
            time.sleep(0.002)
        return result

    def await_named(self, name, count=1):
        self.eventually(lambda: len(named(name)) == count, f"{count} {name}")
        return named(name)

    def await_file(self, name):
        self.eventually(lambda: os.path.exists(name), name)

    def kill(self, pid, number=signal.SIGKILL):
        self.assertIn(pid, descendants(os.getpid()))
        os.kill(pid, number)

    def spawn(self, command, **options):
        options = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE,
                   "bufsize": 0, "start_new_session": True,
                   "preexec_fn": default_signals, **options}
        self.processes.append(subprocess.Popen(command, **options))
        return self.processes[-1]

    def start(self, *arguments, feed=None, **options):
        if feed is None:
            return self.spawn([TASKCTL, *arguments], **options)
        with tempfile.TemporaryFile() as file:
            file.write(feed)
            file.seek(0)
            return self.spawn([TASKCTL, *arguments], stdin=file, **options)

    def finish(self, process, status=0):
        """Checks the exit status, and gives stdout and stderr."""
        out, err = process.communicate(timeout=PATIENCE)
        self.assertEqual(process.returncode, status, err)
        return out, err

    def taskctl(self, *arguments, feed=b"", status=0, **options):
        return self.finish(self.start(*arguments, feed=feed, **options),
                           status)

    def start_daemon(self, *wrapper, program=DAEMON, arguments=(), **options):
        """Gives the daemon, and the option that reaches it."""
        path = self.directory / "socket"
        daemon = self.spawn([*wrapper, program, "--socket", path, *arguments],
                            **options)
        while b"listening" not in (line := read_line(daemon.stderr)):
            self.assertTrue(line, "the daemon did not start")
        self.daemons.append(daemon)
        return daemon, f"--socket={path}"

    def make_gate(self, name="gate"):
        """A command waits at it with `cat gate`."""
        os.mkfifo(name)

    def open_gate(self, name="gate"):
        def has_opened():
            with contextlib.suppress(OSError):
                os.close(os.open(name, os.O_WRONLY | os.O_NONBLOCK))
                return True
        self.eventually(has_opened, f"a command to reach {name}")

    def await_stall(self, pid):
        """Waits until a writer writes no more, and gives how much it wrote."""
        history = []

        def is_stalled():
            written = read_proc(pid, "io").split("wchar:")[1].split()[0]
            history.append((int(written), status_field(pid, "State")))
            return history[-100:] == [(int(written), "S")] * 100
        self.eventually(is_stalled, "the writer to block")
        return history[-1][0]

    def write_script(self, name, text, mode=0o755):
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(mode)
        return str(path)
