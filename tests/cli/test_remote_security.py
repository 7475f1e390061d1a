#!/usr/bin/env python3
"""TLS, credentials and secrets of the link between hosts."""
import json
import os
import pathlib
import shutil
import socket
import unittest
from unittest import mock

from credentials import Account, certify
from remote_support import (HAS_NATS, REMOTE, SERVER, SUBJECT, Farm, exported, nats_section,
                            skip_unless, write)
from support import descendants, read_proc, status_field

RIGHT = "right-s3cr3t"
WRONG = "wrong-s3cr3t"
NOBODY = 65534


class Secured(Farm):
    def setUp(self):
        super().setUp()
        self.url = f"tls://localhost:{self.port}"
        self.secrets = [RIGHT, WRONG]
        certify("authority")

    def serve(self, settings="", host="DNS:localhost", verify=False):
        certify("server", "authority", host)
        self.start_server(f"tls {{ cert_file: server.pem, key_file: server.key, timeout: 60, "
                          f"ca_file: authority.pem, verify: {verify} }}\n{settings}")

    def serve_for_token(self, **options):
        self.serve(f'authorization {{ token: "{RIGHT}", timeout: 60 }}', **options)
        return {"token_file": write("token", RIGHT + "\n")}

    def node(self, name, pools, **keys):
        return super().node(name, pools, **{"ca_file": "authority.pem", **keys})

    def expect_work(self, **keys):
        host, caller = self.node("east", exported(), **keys), self.node("caller", REMOTE, **keys)
        self.assertEqual(caller.call("echo", "7")["value"], 7)
        self.expect_no_secret(host, caller)
        return host, caller

    def expect_refusal(self, pattern, **keys):
        """Both roles are kept out, say why, and lose their task unstarted."""
        host = self.node("refused-host", exported(), **keys)
        caller = self.node("refused-caller", REMOTE, lease="100ms", **keys)
        for node in host, caller:
            self.assertRegex(node.await_refusal(), f"(?i){pattern}")
            self.eventually(lambda: node.await_refusal() in node.log.read_text(), "the log")
        done = caller.call("echo", status=125)
        self.assertEqual((done["state_name"], done["details"]["started"]), ("lost", False))
        self.expect_no_secret(host, caller, also=done["message"])
        return host, caller

    def expect_no_secret(self, *nodes, also=""):
        texts = [also]
        for node in nodes:
            texts += [node.text("status"), node.text("status", "--json"), node.text("metrics"),
                      node.log.read_text()]
            texts += [read_proc(pid, "cmdline") for pid in descendants(node.daemon.pid)]
        for secret in self.secrets:
            self.assertNotIn(secret, "".join(texts))


class Credentials(Secured):
    def test_a_token(self):
        self.expect_work(**self.serve_for_token())
        self.expect_refusal("auth", token_file=write("wrong", WRONG))

    def test_none_where_one_is_needed(self):
        self.serve_for_token()
        self.expect_refusal("auth")

    def test_a_password(self):
        self.serve(f'authorization {{ user: miller, password: "{RIGHT}", timeout: 60 }}')
        self.expect_work(login="miller", password_file=write("password", RIGHT))
        self.expect_refusal("auth", login="miller", password_file=write("wrong", WRONG))

    def test_a_client_certificate(self):
        self.serve(verify=True)
        certify("stranger")
        right, wrong = certify("right", "authority"), certify("wrong", "stranger")
        self.secrets = [pathlib.Path(keys["key_file"]).read_text().splitlines()[2]
                        for keys in (right, wrong)]
        self.expect_work(**right)
        self.expect_refusal("certificate|SSL|TLS|closed", **wrong)

    def test_a_credentials_file(self):
        account = Account()
        self.serve(account.server_settings() + "\nauthorization { timeout: 60 }")
        (right, wrong), self.secrets = zip(account.new_user(), Account().new_user())
        self.expect_work(credentials_file=write("right.creds", right))
        self.expect_refusal("auth", credentials_file=write("wrong.creds", wrong))

    def test_a_secret_as_an_editor_saves_it(self):
        self.serve_for_token()
        self.expect_work(token_file=write("saved", f"\ufeff{RIGHT}\r\n"))

    def test_a_secret_that_the_library_would_not_quote_is_refused(self):
        self.serve_for_token()
        self.expect_refusal("quote", token_file=write("quoted", f'{RIGHT}","name":"x'))

    def test_a_secret_that_is_put_right_needs_no_reload(self):
        self.serve_for_token()
        for node in self.expect_refusal("auth", token_file=write("changing", WRONG)):
            write("changing", RIGHT)
            node.await_link(state="connected")

    def test_a_user_who_may_not_use_the_subject_is_told(self):
        self.serve(f'authorization {{ timeout: 60, users: [{{ user: miller, password: "{RIGHT}", '
                   f'permissions: {{ publish: "other.>", subscribe: "other.>" }} }}] }}')
        host = self.node("east", exported(), login="miller", password_file=write("secret", RIGHT))
        self.eventually(lambda: "permission" in host.log.read_text().lower(), "the log")

    def test_the_pools_subjects_are_all_that_a_user_needs(self):
        self.serve(f'authorization {{ timeout: 60, users: [{{ user: miller, password: "{RIGHT}", '
                   f'permissions: {{ publish: "{SUBJECT}.>", subscribe: "{SUBJECT}.>" }} }}] }}')
        self.expect_work(login="miller", password_file=write("password", RIGHT))

    @unittest.skipUnless(os.getuid() == 0, "only root can be another user")
    def test_a_bridge_runs_as_its_user(self):
        keys = self.serve_for_token()
        for path in ".", "token", "authority.pem":
            os.chown(path, NOBODY, -1)
        for node in self.expect_work(user=NOBODY, **keys):
            self.assertEqual(status_field(node.await_link()["pid"], "Uid"), str(NOBODY))


class Server(Secured):
    def test_one_of_another_authority_is_refused(self):
        keys = self.serve_for_token()
        certify("stranger")
        self.expect_refusal("certificate|SSL|TLS", ca_file="stranger.pem", **keys)

    def test_one_that_the_system_does_not_trust_is_refused(self):
        keys = self.serve_for_token()
        caller = Farm.node(self, "caller", REMOTE, **keys)
        self.assertRegex(caller.await_refusal(), "(?i)certificate|SSL|TLS")

    def test_a_file_of_authorities_replaces_the_systems(self):
        keys = self.serve_for_token()
        certify("stranger")
        with mock.patch.dict(os.environ, SSL_CERT_FILE=os.path.abspath("authority.pem")):
            Farm.node(self, "east", exported(), **keys).await_link(state="connected")
            self.expect_refusal("certificate|SSL|TLS", ca_file="stranger.pem", **keys)

    def test_one_that_refuses_cannot_send_a_bridge_to_another(self):
        routes = self.reserve_port(), self.reserve_port()
        for (own, peer), token in (routes, RIGHT), (routes[::-1], WRONG):
            self.port = self.reserve_port()
            self.start_server(f'authorization {{ token: "{token}" }}\ncluster {{ name: farm, '
                              f'listen: "127.0.0.1:{own}", routes: ["nats://127.0.0.1:{peer}"] }}')
        self.url = f"nats://127.0.0.1:{self.port}"

        def names_the_other():
            with socket.create_connection(("127.0.0.1", self.port)) as connection:
                info = json.loads(connection.makefile().readline().removeprefix("INFO"))
            return len(info.get("connect_urls", [])) == 2

        self.eventually(names_the_other, "the cluster to form")
        caller = Farm.node(self, "caller", REMOTE, token_file=write("token", RIGHT))
        self.assertRegex(caller.await_refusal(), "(?i)auth")

    def test_one_of_another_name_is_refused(self):
        self.expect_refusal("name|certificate|SSL|TLS", **self.serve_for_token(host="DNS:other"))

    def test_an_address_is_checked_as_a_name_is(self):
        self.url = f"tls://127.0.0.1:{self.port}"
        self.expect_refusal("address|name|certificate|SSL|TLS", **self.serve_for_token())

    def test_a_certificate_may_be_for_an_address(self):
        self.url = f"tls://127.0.0.1:{self.port}"
        self.expect_work(**self.serve_for_token(host="IP:127.0.0.1"))

    def test_one_without_tls_is_refused(self):
        self.start_server(f'authorization {{ token: "{RIGHT}" }}')
        self.expect_refusal("secure|SSL|TLS", token_file=write("token", RIGHT))


class Configuration(Farm):
    """These only check files, so the servers that they name are never reached."""

    def refusal(self, section=REMOTE, **keys):
        return self.check(nats_section(**keys) + section, status=1)

    def test_a_server_off_loopback_needs_tls_and_a_credential(self):
        token = write("token", RIGHT)
        for host in ("b.example", "192.0.2.1", "[2001:db8::1]", "127.0.0.1.example",
                     "localhost.example"):
            with self.subTest(host):
                self.assertRegex(self.refusal(server=f"nats://{host}", token_file=token), "(?i)tls")
                self.assertIn("credential", self.refusal(server=f"tls://{host}"))
                self.refusal(server=f"{self.url} nats://{host}", token_file=token)
                self.check(nats_section(server=f"tls://{host}:4222", token_file=token) + REMOTE)

    def test_one_on_loopback_needs_neither(self):
        for host in "127.0.0.1", "127.9.9.9", "[::1]", "localhost":
            self.check(nats_section(server=f"nats://{host}:{self.port}") + REMOTE)

    def test_a_url_holds_neither_a_secret_nor_a_second_server(self):
        for url in (f"nats://{RIGHT}@127.0.0.1", f"nats://miller:{RIGHT}@127.0.0.1",
                    f"nats://127.0.0.1:{RIGHT}@b.example", f"{RIGHT}@127.0.0.1",
                    "nats://127.0.0.1:4222,nats://b.example"):
            with self.subTest(url):
                self.assertNotIn(RIGHT, self.refusal(server=url))

    def test_a_secret_cannot_stand_in_the_configuration(self):
        for key in "token", "password":
            self.assertNotIn(RIGHT, self.refusal(server=self.url, **{key: RIGHT}))

    def test_a_secret_that_others_can_read_is_refused(self):
        path = write("open", RIGHT, 0o644)
        for keys in ({"token_file": path}, {"login": "miller", "password_file": path},
                     {"credentials_file": path}, {"certificate_file": path, "key_file": path}):
            with self.subTest(keys):
                self.assertIn(path, self.refusal(server=self.url, **keys))

    def test_a_subject_has_no_wildcard_and_no_blank(self):
        for subject in "farm.*", "farm.>", "farm..work", ".farm", "farm.", '"farm work"', "x" * 999:
            for section in REMOTE, exported():
                with self.subTest(subject[:20]):
                    self.refusal(section.replace(SUBJECT, subject), server=self.url)

    def test_a_pool_needs_a_server_and_is_either_here_or_there(self):
        self.assertIn("nats", self.check(REMOTE, status=1))
        self.refusal(REMOTE + "builtin = yes\n", server=self.url)
        self.refusal(REMOTE + "export = other\n", server=self.url)


if __name__ == "__main__":
    skip_unless(HAS_NATS, "a build with NATS")
    skip_unless(SERVER and shutil.which("openssl"), "nats-server and openssl")
    unittest.main(verbosity=2)
