#!/usr/bin/python3
"""Remote pools, as taskctl and a client of the socket see them."""
import json
import os
import signal
import socket
import unittest

from remote_support import (HAS_NATS, REMOTE, SERVER, SUBJECT, Farm, exported, nats_section,
                            skip_unless)
from socket_support import MODULE, SOURCE, Client, SocketCase
from staging import table, touch
from support import BUILD, PATIENCE, named, read_proc


@unittest.skipIf(HAS_NATS, "this build has NATS")
class WithoutNats(Farm):
    def test_the_keys_are_refused_with_the_reason(self):
        for section in REMOTE, exported():
            self.assertRegex(self.check(nats_section(server=self.url) + section, status=1),
                             "needs NATS.*built without")


@unittest.skipUnless(HAS_NATS, "this build has no NATS")
class Served(Farm):
    def setUp(self):
        super().setUp()
        self.start_server()


class Call(Served):
    def setUp(self):
        super().setUp()
        self.host = self.node("east", exported())
        self.caller = self.node("caller", REMOTE)

    def test_a_value_goes_there_and_back(self):
        value = ["caf\u00e9", 1.5, None, [True]]
        self.assertEqual(
            json.loads(self.caller.text("call", "--pool=work", "echo", json.dumps(value))), value)
        workers = [worker["pid"] for worker in self.host.report()["workers"]]
        self.assertIn(self.caller.call("pid")["value"], workers)

    def test_each_ending_names_its_host(self):
        for target, state, status in (("refuse", "failed", 1), ("crash", "outcome_unknown", 125),
                                      ("missing", "rejected", 127)):
            done = self.caller.call(target, status=status)
            self.assertEqual((done["state_name"], done["details"]["host"]), (state, "east"))

    def test_the_timeout_holds_on_the_host(self):
        done = self.caller.call("--timeout=50ms", "park", status=124)
        self.assertEqual(done["state_name"], "deadline_exceeded")

    def test_an_exported_pool_runs_no_command(self):
        done = self.caller.call("command", json.dumps(["touch", "ran"]), status=127)
        self.assertEqual(done["details"]["cause"], "no_target")

    def test_an_administrator_at_either_end_can_cancel(self):
        for node in self.caller, self.host:
            call = self.caller.start("call", "--pool=work", "--json", "park")
            self.host.await_report(lambda report: report["pools"][0]["running"], "the task")
            node.text("cancel", node.await_report(lambda r: r["tasks"], "it")["tasks"][0]["id"])
            self.assertEqual(json.loads(call.communicate(timeout=PATIENCE)[0])["state_name"],
                             "cancelled")


class Status(Served):
    def test_it_shows_the_link_the_hosts_and_their_load(self):
        hosts = [self.node("east", exported(workers=1)), self.node("west", exported(workers=3))]
        caller, other = self.node("caller", REMOTE), self.node("other", REMOTE)
        calls = [node.start("call", "--pool=work", "gate") for node in [caller] * 3 + [other]]

        def load(report):
            return sorted((host["name"], host["state"], host["places"], host["running"])
                          for host in report["hosts"])

        full = [("east", "serving", 1, 1), ("west", "serving", 3, 3)]
        report = caller.await_report(lambda report: load(report) == full, "the load")
        self.assertEqual(sum(host["ours"] for host in report["hosts"]), 3)
        self.assertEqual(report["pools"][0]["running"], 3)
        link = caller.await_link(running=3)
        self.assertLessEqual({"pool": "work", "role": "remote", "subject": SUBJECT, "restarts": 0,
                              "server": self.url, "state": "connected"}.items(), link.items())
        self.assertIn(link["pid"], named("taskpool-bridge"))
        hosts[1].await_link(role="export", running=3, state="connected")

        text = caller.text("status")
        self.assertEqual([(row["SUBJECT"], row["STATE"]) for row in table(text, "LINK")],
                         [(SUBJECT, "connected")])
        self.assertEqual(sorted((row["HOST"], row["RUNNING"]) for row in table(text, "HOST")),
                         [("east", "1"), ("west", "3")])
        touch("open")
        for call in calls:
            self.finish(call)
        caller.await_report(lambda report: not any(row[3] for row in load(report)), "rest")

    def test_it_says_why_the_link_is_down_and_when_it_is_back(self):
        caller = self.node("caller", REMOTE)
        caller.await_link(state="connected")
        self.server.kill()
        self.server.wait()
        self.assertTrue(caller.await_refusal())
        self.assertRegex(caller.text("status"), "work .*down")
        self.start_server()
        self.assertEqual(caller.await_link(state="connected")["restarts"], 0)

    def test_it_counts_a_bridge_that_was_replaced(self):
        for node in self.node("east", exported()), self.node("caller", REMOTE):
            first = node.await_link(state="connected")["pid"]
            self.kill(first)
            self.assertNotEqual(node.await_link(state="connected", restarts=1)["pid"], first)

    def test_it_answers_while_the_bridge_is_stopped(self):
        caller = self.node("caller", REMOTE)
        bridge = caller.await_link(state="connected")["pid"]
        self.kill(bridge, signal.SIGSTOP)
        self.assertEqual(caller.report()["links"][0]["pid"], bridge)
        self.kill(bridge, signal.SIGCONT)

    def test_a_host_that_has_gone_leaves_it(self):
        host = self.node("east", exported())
        caller = self.node("caller", REMOTE, lease="2s")
        caller.await_report(lambda report: report["hosts"], "the host")
        host.daemon.kill()
        caller.await_report(lambda report: not report["hosts"], "the host to go")


class Processes(Served):
    def test_only_the_bridge_has_the_nats_library(self):
        host, caller = self.node("east", exported()), self.node("caller", REMOTE)
        worker = caller.call("pid")["value"]
        for pid in host.daemon.pid, caller.daemon.pid, worker:
            self.assertNotIn("libnats", read_proc(pid, "maps"))
        self.assertEqual(len(named("taskpool-bridge")), 2)

    def test_there_is_no_bridge_without_a_pool_that_needs_one(self):
        host = self.node("east", exported().replace(f"export = {SUBJECT}\n", ""))
        host.call("pid")
        self.assertEqual((named("taskpool-bridge"), host.report()["links"]), ([], []))


class Example(Served):
    def setUp(self):
        Farm.setUp(self)

    def run_example(self, *command, status=0):
        return self.finish(self.spawn([SOURCE / "contrib/examples/hosts.sh", *command], cwd=BUILD),
                           status)[0].decode()

    def test_it_calls_the_pool_and_shows_both_hosts(self):
        self.assertRegex(self.run_example(), r'(?s)\A"there and back"\n(?=.*east)(?=.*west)')

    def test_it_runs_a_command_and_leaves_nothing_behind(self):
        path = self.run_example("sh", "-c", 'taskctl call --pool far echo 1 >/dev/null && '
                                'printf %s "$TASKPOOL_SOCKET"; exit 7', status=7)
        self.assertTrue(path.endswith(".socket"))
        self.assertFalse(os.path.exists(os.path.dirname(path)))

    def test_an_interrupt_stops_all_that_it_started(self):
        example = self.spawn([SOURCE / "contrib/examples/hosts.sh", "sleep", "600.5"], cwd=BUILD)
        self.eventually(lambda: any("600.5" in read_proc(pid, "cmdline") for pid in named("sleep")),
                        "the command")
        os.killpg(example.pid, signal.SIGINT)
        self.finish(example, -signal.SIGINT)


class Socket(Served):
    expect_end = SocketCase.expect_end

    def setUp(self):
        super().setUp()
        self.node("east", exported(module=MODULE, workers=1))
        self.node("caller", REMOTE)
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(PATIENCE)
        connection.connect("socket")
        self.client = SocketCase.greet(self, Client(connection))
        self.addCleanup(self.client.close)
        self.scope = self.client.open_scope(self.client.call(attach_pool="work").id)

    def test_results_and_failures(self):
        tasks = [self.client.submit(self.scope, name, "x") for name in ("echo", "refuse", "die")]
        self.assertEqual(self.expect_end(tasks[0], "SUCCEEDED").value.text, "x")
        done = self.expect_end(tasks[1], "FAILED", 9, "failed")
        self.assertEqual(done.details.record.fields["host"].text, "east")
        self.expect_end(tasks[2], "OUTCOME_UNKNOWN", 17, "crashed")

    def test_a_cancel(self):
        running = self.client.submit(self.scope, "obey", "running")
        self.await_file("running")
        self.client.call(cancel={"id": running, "reason": {"text": "enough"}})
        self.assertIn("enough", self.expect_end(running, "CANCELLED", 3, "cancelled").message)


if __name__ == "__main__":
    skip_unless(SERVER or not HAS_NATS, "nats-server")
    unittest.main(verbosity=2)
