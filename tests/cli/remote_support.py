"""Daemons around a NATS server of the test's own, on the loopback interface."""
import json
import os
import pathlib
import re
import shutil
import socket
import subprocess
import sys

from staging import pool
from support import BUILD, DAEMON, Case

SKIPPED = 77
SUBJECT = "farm.work"
HAS_NATS = bool(re.search(r"^#define HAVE_NATS 1", (BUILD / "config.h").read_text(), re.M))
SERVER = shutil.which("nats-server", path=os.pathsep.join(
    [*os.get_exec_path(), "/usr/sbin", str(BUILD / "servers/usr/sbin")]))
REMOTE = f"[pool work]\nremote = {SUBJECT}\n"


def skip_unless(is_there, what):
    if not is_there:
        print(f"these tests need {what}")
        sys.exit(SKIPPED)


def exported(**keys):
    return pool(export=SUBJECT, **keys)


def write(name, text, mode=0o600):
    path = pathlib.Path(name)
    path.write_text(text)
    path.chmod(mode)
    return str(path.resolve())


def nats_section(**keys):
    return "[nats]\n" + "".join(f"{key.replace('_', '-')} = {value}\n"
                                for key, value in keys.items())


class Node:
    def __init__(self, case, name, sections):
        self.case = case
        self.log = case.directory / f"{name}.log"
        self.path = case.directory / ("socket" if name == "caller" else f"{name}.socket")
        config = write(f"{name}.conf", "[daemon]\ndrain = 0\n" + sections)
        with self.log.open("w") as log:
            self.daemon = case.spawn([DAEMON, "--socket", self.path, "--config", config],
                                     stdout=log, stderr=log)
        case.eventually(lambda: "listening" in self.log.read_text()
                        or self.daemon.poll() is not None, f"{name} to start")
        case.assertIn("listening", self.log.read_text())
        case.daemons.append(self.daemon)

    def start(self, verb, *arguments, **options):
        return self.case.start(verb, f"--socket={self.path}", *arguments, **options)

    def text(self, *arguments, status=0, **options):
        return self.case.finish(self.start(*arguments, **options), status)[0].decode()

    def call(self, *arguments, status=0):
        return json.loads(self.text("call", "--pool=work", "--json", *arguments, status=status))

    def report(self):
        return json.loads(self.text("status", "--json"))

    def await_report(self, condition, what):
        return self.case.eventually(lambda: condition(report := self.report()) and report, what)

    def await_link(self, **fields):
        """Gives the first link, once it has these."""
        return self.await_report(
            lambda report: report["links"] and fields.items() <= report["links"][0].items(),
            fields)["links"][0]

    def await_refusal(self):
        """Gives what the link says, once it has failed."""
        return self.await_report(
            lambda report: report["links"][0]["state"] == "down" and report["links"][0]["message"],
            "the link to fail")["links"][0]["message"]


class Farm(Case):
    def setUp(self):
        super().setUp()
        self.port = self.reserve_port()
        self.url = f"nats://127.0.0.1:{self.port}"

    def reserve_port(self):
        """A server can bind it too, as this socket never listens."""
        holder = socket.socket()
        self.addCleanup(holder.close)
        holder.bind(("127.0.0.1", 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        return holder.getsockname()[1]

    def start_server(self, settings=""):
        log = pathlib.Path(write(f"server-{self.port}.log", ""))
        config = write(f"server-{self.port}.conf", f"listen: 127.0.0.1:{self.port}\n{settings}\n")
        self.server = self.spawn([SERVER, "-c", config, "-l", log], stderr=subprocess.STDOUT)
        self.eventually(lambda: "Server is ready" in log.read_text()
                        or self.server.poll() is not None, "the server")
        self.assertIsNone(self.server.poll(), log.read_text())
        self.daemons.append(self.server)

    def node(self, name, pools, **keys):
        keys = {"server": self.url, "host_name": name, "lease": "10m", **keys}
        return Node(self, name, nats_section(**keys) + pools)

    def check(self, text, status=0):
        """Gives what `taskpoold --check` says. That connects to nothing."""
        process = self.spawn([DAEMON, "--check", "--config", write("checked.conf", text)])
        return self.finish(process, status)[1].decode()
