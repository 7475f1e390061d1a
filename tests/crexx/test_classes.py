#!/usr/bin/env python3
"""Runs each case of the *.cases files on the real VM, and one that opens a
pool of either kind on both.

A case is a label and the body of a Level B procedure. What follows "-->" is a
line that it must say. A statement after "!" must raise a signal, whose name,
status and message are then said.
"""
import functools
import os
import re

from rexx import (BUILD, CREXX, HERE, OURS, WORK, RexxCase, compile_text, main,
                  run_tool, scratch)

# The members that upstream documents.
MEMBERS = {
    "taskpool": "local process close queued running",
    "taskscope": "failfast collectall submit next join cancel finish abort "
                 "ask",
    "task": "wait",
    "completion": "available succeeded state has_value value error_code "
                  "message details",
    "taskwork": "run",
    "taskcontext": "timeout_remaining cancellation_requested trace_identity "
                   "endpoint",
    "channelvalue": "null_value boolean_value integer_value float_value "
                    "decimal_value string_value binary_value array_value "
                    "record_value as_boolean as_integer as_float as_decimal "
                    "as_string as_binary field schema version",
    "channelcodec": "schema version encode decode",
    "channel": "open start close",
    "channelrequest": "wait",
    "byteendpoint": "memory from_reference from_encoded_reference start_write "
                    "start_read half_close close",
    "transferbuffer": "allocate copy_from read write move_value seal",
}
# The first two need a C program, so test_programs.py runs them. The rest run
# for every "!", but the compiler copies them into their callers.
UNSEEN = {"taskpool.named", "taskpool.program", "taskcondition.name",
          "taskcondition.status", "taskcondition.message"}

FILES = {path.stem: re.findall(r"^(\w+):\n((?:  .*\n)+)", path.read_text(),
                               re.M)
         for path in sorted(HERE.glob("*.cases"))}
MEMBER = re.compile(r"^§(\w+\.\w+)\.(?:§factory\.)?([§\w]+)\(\) \.locals.*\n",
                    re.M)


def guarded(statement, variables):
    """The VM leaves the arguments of a call that raised in other registers,
    so they are put back."""
    used = sorted(variables & set(re.findall(r"\w+", statement)))
    return [*(f"kept_{name} = {name}" for name in used),
            "do", statement, "on signal failure, other as problem",
            "call report problem", "end",
            *(f"{name} = kept_{name}" for name in used)]


def procedure(name, body):
    lines, variables = [f"{name}: procedure = .void"], set()
    for line in body.splitlines():
        statement = line.split("-->")[0].strip()
        if statement.startswith("!"):
            lines += guarded(statement[1:], variables)
        else:
            lines.append(statement)
            variables.update(re.findall(r"^(\w+) = ", statement))
    return "\n".join([*lines, "return\n"])


@functools.cache
def program(file):
    calls = "".join(f'if words[1] == "{name}" then call {name}\n'
                    for name, _ in FILES[file])
    return compile_text(
        file, f"main: procedure = .int\narg words = .string[]\n{calls}"
        "return 0\n" + "".join(procedure(*case) for case in FILES[file]))


def runs():
    for file, cases in FILES.items():
        for name, body in cases:
            either = re.search("open_pool|POOL_KIND", body)
            for kind in ("process", "local") if either else ("",):
                yield file, name, kind, re.findall("--> (.*)", body)


class Cases(RexxCase):
    pass


def add_test(file, name, kind, wanted):
    def test(self):
        process = self.start_rexx(program(file), "-a", name, kind=kind)
        self.expect_lines(self.said(process), wanted)
    setattr(Cases, f"test_{name}_{kind}".rstrip("_"), test)


for run in runs():
    add_test(*run)


def traced(rxas):
    """Gives a module whose members say their names when they are called, and
    those names. A class's member counts as its interface's."""
    text = rxas.read_text()
    interfaces = dict(re.findall(r'"(\S+)"="(\S+)" \.implements', text))
    names = set()

    def announce(header):
        owner = interfaces.get(header[1], header[1])
        if not owner.startswith("rxtaskpool."):
            return header[0]
        name = f"{owner.split('.')[1]}.{header[2]}"
        if header[1] == owner and header[2] != "§factory":
            names.add(name)
        return f'{header[0]}   say "member {name}"\n'

    module = scratch() / f"traced_{rxas.stem}"
    module.with_suffix(".rxas").write_text(MEMBER.sub(announce, text))
    run_tool(f"{CREXX}/rxas", module.name)
    return module, names


class Members(RexxCase):
    def test_the_cases_run_every_member(self):
        classes = BUILD / "contrib/crexx/classes"
        modules, defined = zip(*map(traced, [
            WORK.with_suffix(".rxas"), classes / "values.rxas",
            classes / "channels.rxas", classes / "tasks.rxas"]))
        called = set()
        for file, name, kind, _ in runs():
            out, err = self.finish(self.spawn(
                [f"{CREXX}/rxvm", program(file), *modules, "library",
                 OURS / "rxtaskpool_plugin", "-a", name],
                env={**os.environ, "POOL_KIND": kind}))
            called.update(re.findall(r"member (\w+\.\w+)",
                                     (out + err).decode()))

        documented = {f"{owner}.{member}" for owner, members in MEMBERS.items()
                      for member in members.split()}
        self.assertEqual(documented - called, set())
        self.assertEqual(set().union(*defined) - called, UNSEEN)


if __name__ == "__main__":
    main()
