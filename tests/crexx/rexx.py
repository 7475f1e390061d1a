"""What the tests of the cREXX backend share. They run in the build directory,
and are skipped unless it was configured --with-crexx."""
import atexit
import functools
import os
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "cli"))
from support import BUILD, PATIENCE, Case  # noqa: E402

TOOL = BUILD / "taskpool-rexx"
OURS = BUILD / "crexx"
EXAMPLES = HERE.parent.parent / "contrib/crexx/examples"
CREXX = re.search(r"^CREXX_BIN = ?(.*)$", (BUILD / "Makefile").read_text(),
                  re.M)[1]
WORK = BUILD / "tests/crexx/work"
HEADER = "options levelb\nimport rxfnsb\nimport rxtaskpool\nimport work\n"


@functools.cache
def scratch():
    directory = tempfile.TemporaryDirectory(prefix="crexx-")
    atexit.register(directory.cleanup)
    return Path(directory.name)


def run_tool(*command):
    done = subprocess.run(command, cwd=scratch(), text=True,
                          capture_output=True, timeout=10 * PATIENCE)
    if done.returncode != 0:
        raise AssertionError(done.stdout + done.stderr)


def compile_text(name, text):
    """Gives the module, which may use work.crexx and the counting plugin."""
    (scratch() / f"{name}.text").write_text(HEADER + text)
    run_tool(f"{CREXX}/rxc", "-i", f"{OURS};{WORK.parent};{WORK.parent}/.libs",
             "-o", name, f"{name}.text")
    run_tool(f"{CREXX}/rxas", name)
    (scratch() / f"{name}.text").unlink()
    return scratch() / name


@unittest.skipUnless(CREXX, "configure was not given --with-crexx")
class RexxCase(Case):
    def start_rexx(self, *modules, kind="process", **options):
        return self.spawn([TOOL, "run", WORK, *modules],
                          env={**os.environ, "POOL_KIND": kind}, **options)

    def said(self, process):
        return self.finish(process)[0].decode().splitlines()

    def expect_lines(self, lines, wanted):
        """In what is wanted, "..." is any text."""
        def fits(line, pattern):
            parts = map(re.escape, pattern.split("..."))
            return re.fullmatch(".*".join(parts), line)
        shown = [pattern if fits(line, pattern) else line
                 for line, pattern in zip(lines, wanted)]
        self.assertEqual(shown + lines[len(wanted):], wanted)


def main():
    result = unittest.main(verbosity=2, exit=False).result
    sys.exit(1 if not result.wasSuccessful() else 0 if CREXX else 77)
