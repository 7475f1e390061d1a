#!/usr/bin/python3
"""A guest that takes all that it can of a named pool's clients leaves room for the next."""
import importlib
import os
import resource
import socket
import unittest

from exhaust_support import ShortageCase, support

sockets = importlib.import_module("socket_support")
pb = sockets.pb
NOBODY, NEIGHBOUR = 65534, 65533
MOST_CLIENTS = 4000
MOST_FILES = resource.getrlimit(resource.RLIMIT_NOFILE)[1]


@unittest.skipUnless(os.getuid() == 0, "only root can be another user")
@unittest.skipUnless(MOST_FILES >= 4 * MOST_CLIENTS, "the daemon needs 6 files for each client")
class Guests(ShortageCase):
    def connect(self, user):
        """As the library does."""
        connection = socket.socket(socket.AF_UNIX)
        self.addCleanup(connection.close)
        connection.settimeout(support.PATIENCE)
        os.seteuid(user)
        try:
            connection.connect("socket")
        finally:
            os.seteuid(0)
        self.ask(connection, "hello", hello={"protocol": 1})
        return connection

    def ask(self, connection, *kinds, **frame):
        """Gives the next frame of one of these kinds. Its descriptors are dropped."""
        connection.sendall(sockets.frame(pb.Frame(**frame).SerializeToString()))

        def read(size):
            return connection.recv(size, socket.MSG_WAITALL)
        while True:
            answer = pb.Frame.FromString(read(int.from_bytes(read(4), "little")))
            self.assertTrue(answer.ByteSize(), "the daemon has hung up")
            if answer.WhichOneof("body") in kinds:
                return answer

    def attach(self, connection, number):
        """Gives the refusal, if any."""
        answer = self.ask(connection, "pool_opened", "refusal", pool=number,
                          attach_pool={"name": b"mill"})
        return answer.refusal.message

    def test_one_guest_has_half_of_the_places_on_any_number_of_connections(self):
        resource.setrlimit(resource.RLIMIT_NOFILE, (MOST_FILES, MOST_FILES))
        self.directory.chmod(0o711)
        self.write_script("pools.conf", "[pool mill]\nbuiltin = yes\nworkers = 1\nadmission = 1\n"
                          "allow = *\n", 0o600)
        self.environment["LD_PRELOAD"] = str(support.BUILD / "tests/fault/.libs/exhaust-files.so")
        self.start_logging_daemon("--config=pools.conf")
        greedy = self.connect(NOBODY)
        for number in range(1, MOST_CLIENTS // 2 + 1):
            self.assertEqual(self.attach(greedy, number), b"")
        again = self.connect(NOBODY)
        self.assertIn(b"has its share of the clients of the pool 'mill', which is 2000",
                      self.attach(again, 1))
        self.assertEqual(self.attach(self.connect(NEIGHBOUR), 1), b"")
        self.assertEqual(self.taskctl("call", "--socket=socket", "--pool=mill", "echo", "7")[0],
                         b"7\n")
        for number in range(1, 11):
            self.ask(greedy, "pool_closed", pool=number, close_pool={})
        self.assertEqual(self.attach(again, 1), b"")


if __name__ == "__main__":
    unittest.main()
