#!/usr/bin/python3
"""A gateway, or the daemon that starts it, runs short. Its client gets right answers or hears the
cause, and another client is not disturbed."""
import importlib
import socket
import unittest

from exhaust_support import ShortageCase, support

sockets = importlib.import_module("socket_support")
TEXT = "x" * 100000


class Refused(Exception):
    pass


class Gateway(ShortageCase):
    def connect(self):
        connection = socket.socket(socket.AF_UNIX)
        connection.settimeout(support.PATIENCE)
        connection.connect("socket")
        return sockets.Client(connection)

    def exchange(self, client, packed):
        """Calls go one at a time, so the next answer is this one's or the connection's last."""
        try:
            client.socket.sendall(packed)
        except (BrokenPipeError, ConnectionResetError):
            pass
        answer = client.receive()
        self.assertIsNotNone(answer, "the connection ended without a word")
        if answer.HasField("error"):
            raise Refused(answer.error.message)
        if answer.HasField("completion") and answer.completion.state != 1:
            raise Refused(answer.completion.message)
        return answer

    def call(self, client, **body):
        return self.exchange(client, client.pack(**body)[1])

    def open_scope(self, client):
        self.exchange(client, sockets.HELLO)
        pool = self.call(client, attach_pool="mill").id
        return self.call(client, open_scope={"pool": pool}).id

    def echo(self, client, scope):
        value = sockets.pb.Value(array={"items": [{"text": TEXT}, {"integer": 7}]})
        done = self.call(client, submit={"scope": scope, "target": "echo", "request": value})
        self.assertEqual(done.completion.value, value)

    def use_a_channel(self, client):
        channel = self.call(client, new_channel={"capacity": 1}).id
        self.call(client, send={"to": channel, "value": {"text": TEXT}})
        self.assertEqual(self.call(client, receive=channel).value.text, TEXT)

    def attempt(self):
        client = self.connect()
        try:
            self.echo(client, self.open_scope(client))
            self.use_a_channel(client)
        except Refused as refusal:
            self.assert_named(str(refusal).encode())
        finally:
            client.close()
            self.eventually(lambda: len(support.children(self.daemon.pid)) == 2, "its gateway")

    def sweep_beside_a_bystander(self, victim, *wants):
        self.choose(victim)
        self.write_script("pools.conf", "[pool mill]\nbuiltin = yes\nworkers = 1\n")
        self.daemon = self.start_logging_daemon("--config=pools.conf")
        bystander = self.connect()
        self.addCleanup(bystander.close)
        scope = self.open_scope(bystander)
        self.sweep(self.attempt, *wants)
        self.echo(bystander, scope)

    def test_a_gateway(self):
        self.sweep_beside_a_bystander("taskpool-gateway", "mapping", "thread")

    def test_its_daemon(self):
        self.sweep_beside_a_bystander("taskpoold", "mapping", "process")


if __name__ == "__main__":
    unittest.main()
