#!/usr/bin/env python3
"""Follows the README, the tutorial and the guide to installing as their reader would.

A block whose first line is a comment with a file's name is saved under that name. In a `console`
block each line after "$ " is run, and must print what follows it, where "..." is any text, or by
itself any lines. It must succeed, unless `echo $?` comes next.

The working directory is the top of the build. With TEST_INSTALLED set, the taskpool that the
environment leads to is used in its place.
"""
import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from interface import PAGES, SOURCE

sys.path.append(str(SOURCE / "tests/cli"))
from support import BUILD, DAEMON, Case  # noqa: E402

DOCUMENTS = ["README.md", "docs/install.md", "docs/tutorial.md"]
STRICT = "-Wall -Wextra -Wpedantic -Werror $(pkg-config --cflags taskpool)"
SHOW_STATUS = "echo $?"
# Ends a command's output with its status, and leaves that for the next command.
MARK = r"""status=$?; printf '\0%d\0' $status; (exit $status)"""


def blocks(document, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", (SOURCE / document).read_text(), re.M | re.S)
    return [text for language, text in found if language in languages]


def save_files(document):
    for text in blocks(document, "c", "ini"):
        name = re.match(r"(?:/\*|#) (\w+\.\w+)", text)
        assert name, f"{document} does not name the file of:\n{text}"
        Path(name[1]).write_text(text)


def steps(document):
    """Each command, with the output that is shown for it."""
    return [step for text in blocks(document, "console")
            for step in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", text, re.M)]


def pattern_of(shown):
    lines = [r"(.*\n)*" if line == "...\n" else ".*".join(map(re.escape, line.split("...")))
             for line in shown.splitlines(keepends=True)]
    return rf"\A{''.join(lines)}\Z"


class Shown(Case):
    def setUp(self):
        super().setUp()
        self.environment = {**os.environ, "LC_ALL": "C.UTF-8"}
        if "TEST_INSTALLED" not in os.environ:
            self.use_the_build()

    def use_the_build(self):
        package = (BUILD / "client/taskpool.pc").read_text()
        for name, path in ("libdir", BUILD / ".libs"), ("includedir", SOURCE / "include"):
            package = re.sub(f"(?m)^{name}=.*", f"{name}={path}", package)
        Path("taskpool.pc").write_text(package)
        # A static program looks for the supervisor beside itself, and then where it is installed.
        Path("taskpoold").symlink_to(DAEMON)
        for name, path in [("PATH", BUILD), ("PKG_CONFIG_PATH", self.directory),
                           ("LIBRARY_PATH", BUILD), ("LD_RUN_PATH", BUILD / ".libs")]:
            self.environment[name] = ":".join(filter(None, [str(path), os.getenv(name)]))

    def type_in(self, steps):
        """All in one shell, so that variables and background jobs last."""
        commands = [command for command, _ in steps]
        self.assertTrue(commands)
        script = "".join(f"{command}\n{MARK}\n" for command in commands)
        shell = self.spawn(["bash", "-o", "pipefail", "-c", script + "exit 0"],
                           env=self.environment, stderr=subprocess.STDOUT)
        *parts, rest = self.finish(shell)[0].decode().split("\0")
        self.assertEqual((len(parts), rest), (2 * len(steps), ""))
        for (command, shown), following in zip(steps, [*commands[1:], None]):
            output, status, *parts = parts
            self.assertRegex(output, pattern_of(shown), command)
            if following != SHOW_STATUS:
                self.assertEqual(status, "0", command)

    def test_the_readme(self):
        save_files("README.md")
        self.type_in(steps("README.md"))

    def test_the_ways_to_link(self):
        save_files("README.md")
        self.type_in(steps("docs/install.md"))

    def test_the_tutorial(self):
        save_files("docs/tutorial.md")
        self.type_in(steps("docs/tutorial.md"))

    def test_the_program_of_the_overview_page(self):
        (program,) = PAGES["taskpool.7"].displays()
        Path("program.c").write_text(program)
        build = re.search(r"^\.Dl (.*)", PAGES["taskpool.7"].synopsis, re.M)[1]
        self.type_in([(build, ""), ("./a.out", "42\n")])

    def test_the_programs_compile_without_a_warning(self):
        for document in DOCUMENTS:
            save_files(document)
        self.type_in([(f"cc -std=c11 -fsyntax-only {STRICT} *.c", "")])

    def test_each_header_stands_alone_in_c_and_in_cplusplus(self):
        for header in SOURCE.glob("include/taskpool/*.h"):
            Path(f"{header.stem}.c").write_text(f"#include <taskpool/{header.name}>\n")
        self.type_in([(f"cc -std=c11 -fsyntax-only {STRICT} *.c", ""),
                      (f"c++ -std=c++11 -fsyntax-only {STRICT} -x c++ *.c", "")])

    def test_only_commands_that_install_go_untried(self):
        for document in DOCUMENTS:
            for text in blocks(document, "", "sh", "bash", "shell"):
                self.assertNotRegex(text, r"\b(taskctl|taskpoold|cc) ",
                                    f"in {document}, make this a console block")


if __name__ == "__main__":
    unittest.main(verbosity=2)
