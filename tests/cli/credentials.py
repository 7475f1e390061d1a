"""Certificates and NATS's own credentials, which the tests make with openssl."""
import base64
import binascii
import hashlib
import json
import os
import pathlib
import subprocess

from remote_support import write

ED25519_KEY_PREFIX = bytes.fromhex("302e020100300506032b657004220420")  # PKCS #8, before the seed
SEED, OPERATOR, ACCOUNT, USER = (index << 3 for index in (18, 14, 0, 20))  # S, O, A and U
NO_LIMITS = {"subs": -1, "data": -1, "payload": -1}


def openssl(*arguments):
    return subprocess.run(["openssl", *arguments], check=True, capture_output=True).stdout


def certify(name, authority=None, host=None):
    """Makes NAME.pem and NAME.key. With no authority, it is one."""
    options = ["-CA", f"{authority}.pem", "-CAkey", f"{authority}.key",
               "-addext", "basicConstraints=CA:FALSE"] if authority else []
    if host:
        options += ["-addext", f"subjectAltName={host}"]
    openssl("req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc",
            "-subj", f"/CN={name}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *options)
    return {"certificate_file": os.path.abspath(f"{name}.pem"),
            "key_file": os.path.abspath(f"{name}.key")}


def with_checksum(raw):
    return base32(raw + binascii.crc_hqx(raw, 0).to_bytes(2, "little"))


def base32(raw):
    return base64.b32encode(raw).decode().rstrip("=")


def base64url(raw):
    return base64.urlsafe_b64encode(raw).decode().rstrip("=")


class Nkey:
    def __init__(self, role):
        secret = os.urandom(32)
        self.seed = with_checksum(bytes([SEED | role >> 5, role << 3 & 0xff]) + secret)
        self.file = f"{secret[:4].hex()}.der"
        pathlib.Path(self.file).write_bytes(ED25519_KEY_PREFIX + secret)
        public = openssl("pkey", "-inform", "DER", "-in", self.file, "-pubout", "-outform", "DER")
        self.public = with_checksum(bytes([role]) + public[-32:])

    def issue(self, subject, **nats):
        """A JSON web token about another key."""
        claims = {"iat": 1, "iss": self.public, "sub": subject.public, "name": nats["type"],
                  "jti": base32(hashlib.sha256(subject.public.encode()).digest()),
                  "nats": {"version": 2, **nats}}
        text = ".".join(base64url(json.dumps(part).encode())
                        for part in ({"typ": "JWT", "alg": "ed25519-nkey"}, claims))
        return text + "." + base64url(openssl("pkeyutl", "-sign", "-rawin", "-keyform", "DER",
                                              "-inkey", self.file, "-in", write("claims", text)))


class Account:
    def __init__(self):
        self.key = Nkey(ACCOUNT)

    def server_settings(self):
        operator = Nkey(OPERATOR)
        account = operator.issue(self.key, type="account", limits={
            **NO_LIMITS, "conn": -1, "leaf": -1, "imports": -1, "exports": -1, "wildcards": True})
        return (f'operator: "{write("operator.jwt", operator.issue(operator, type="operator"))}"\n'
                f'resolver: MEMORY\nresolver_preload: {{ {self.key.public}: "{account}" }}')

    def new_user(self):
        """Gives the text of a credentials file, and the secret in it."""
        user = Nkey(USER)
        token = self.key.issue(user, type="user", **NO_LIMITS)
        return (f"-----BEGIN NATS USER JWT-----\n{token}\n------END NATS USER JWT------\n\n"
                f"-----BEGIN USER NKEY SEED-----\n{user.seed}\n------END USER NKEY SEED------\n",
                user.seed)
